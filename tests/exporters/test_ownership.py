"""The output of one study never replaces that of another, and discloses no directory."""

import json
import shutil

import numpy as np
import polars as pl
import pytest

import topicsound as ts
from topicsound.report import images

MANIFEST_FILE = ".topicsound-files.json"


def create_study(directory, source, topic_count=2):
    study = ts.Study(directory, ts.read(source))
    study.sweep(topics=topic_count, alpha_sum=1, seeds=1, iterations=5)
    return study


def read_files(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


def remove_study_records(directory):
    """Convert a manifest to the layout that names only the run."""
    manifest = json.loads((directory / MANIFEST_FILE).read_bytes())
    for entry in manifest["files"].values():
        del entry["study"]
    (directory / MANIFEST_FILE).write_text(json.dumps(manifest))


@pytest.fixture
def first_study(records, tmp_path):
    return create_study(tmp_path / "first", records[:60])


@pytest.fixture(params=["export", "infer", "figures"])
def write_output(request, records, tmp_path, monkeypatch):
    def render_images(requested_images, directory):
        for image in requested_images:
            (directory / image.file_name).write_text(str(image.figure.plot))

    monkeypatch.setattr(images, "_render_images", render_images)
    monkeypatch.setattr(images, "import_optional_dependency", lambda *_: None)
    return {
        "export": lambda study: study.export(tmp_path / "out", only=["doc_topic", "corpus"]),
        "infer": lambda study: study.infer(records[:5], tmp_path / "out/new.csv"),
        "figures": lambda study: study.report(figures=tmp_path / "out"),
    }[request.param]


@pytest.mark.parametrize("names_study", [True, False])
def test_only_same_study_overwrites_output(first_study, write_output, records, tmp_path, names_study):
    write_output(first_study)
    if not names_study:
        remove_study_records(tmp_path / "out")
    expected = read_files(tmp_path / "out")

    with pytest.raises(ts.InputError, match="another study, 'first'" if names_study else "another study"):
        write_output(create_study(tmp_path / "second", records[60:120]))

    assert read_files(tmp_path / "out") == expected
    write_output(ts.Study(shutil.move(first_study.path, tmp_path / "moved")))


def test_study_of_same_texts_is_another_study_unless_it_is_identical(first_study, records, tmp_path):
    first_study.export(tmp_path / "out", only="metadata")
    other_runs = create_study(tmp_path / "runs", records[:60], topic_count=3)
    other_metadata = create_study(tmp_path / "metadata", records[:60].with_columns(year=1987))

    for study in (other_runs, other_metadata):
        with pytest.raises(ts.InputError, match="another study"):
            study.export(tmp_path / "out", only="metadata")
    create_study(tmp_path / "identical", records[:60]).export(tmp_path / "out", only="metadata")


def test_export_is_not_added_to_corpus_file_of_another_study(first_study, records, tmp_path):
    first_study.export(tmp_path / "out", only="corpus")
    remove_study_records(tmp_path / "out")

    with pytest.raises(ts.InputError, match=r"corpus\.tsv.*another study"):
        create_study(tmp_path / "second", records[60:120]).export(tmp_path / "out", only="topics")
    first_study.export(tmp_path / "out", only="topics")


def test_output_contains_no_absolute_path(records, tmp_path):
    directory = tmp_path / "confidential"
    for name in ("texts", "run"):
        (directory / name).mkdir(parents=True)
    for index, text in enumerate(records["abstract"][:60]):
        (directory / f"texts/{index}.txt").write_text(text)
    text_paths = sorted(directory.glob("texts/*"))
    study = ts.Study(directory / "study", ts.read(text_paths))
    generator = np.random.default_rng(0)
    lines = [" ".join([word, *map(str, generator.normal(size=4))]) for word in study.corpus.vocabulary]
    (directory / "vectors.txt").write_text("\n".join(lines))
    study.sweep("gldaw", topics=2, alpha_sum=1, seeds=2, iterations=5, vectors=str(directory / "vectors.txt"))
    study.export(directory / "run", only=["doc_topic", "topic_word"])
    study.import_files(directory / "run")

    for model in ("gldaw", "imported"):
        study.choose(model)
        study.export(directory / model)
        study.infer(text_paths[:20], directory / model / "new.csv", compare=True)
        for path in [study.report(), *(directory / model).iterdir()]:
            assert b"confidential" not in path.read_bytes(), path
    assert pl.read_csv(directory / "gldaw/scores.csv")["vectors"][0] == "vectors.txt"
