"""Studies that are read-only, and files that another program has open."""

import errno
import os
import shutil
from pathlib import Path

import polars as pl
import pytest

import topicsound as ts

REFERENCES = ["references", "keywords"]  # the saved options of `scored_study`


@pytest.fixture(params=[errno.EACCES, errno.EROFS], ids=["permissions", "file system"])
def read_only_study(request, scored_study, tmp_path, monkeypatch):
    """A copy with new modification times and no cached scores. Writes fail by a mock, since root ignores modes."""
    directory = shutil.copytree(scored_study.path, tmp_path / "read-only", copy_function=shutil.copyfile)
    for path in directory.glob("runs/*"):
        if not path.name.startswith("lda-8-"):
            shutil.rmtree(path)
    shutil.rmtree(directory / "scores")
    open_path, access = Path.open, os.access

    def open_for_reading(path, mode="r", *arguments, **keywords):
        if path.is_relative_to(directory) and "r" not in mode:
            raise OSError(request.param, os.strerror(request.param))
        return open_path(path, mode, *arguments, **keywords)

    monkeypatch.setattr(Path, "open", open_for_reading)
    monkeypatch.setattr(
        os, "access", lambda path, mode, **_: (path, mode) != (directory, os.W_OK) and access(path, mode)
    )
    return ts.Study(directory)


@pytest.fixture
def lock_file(monkeypatch):
    """A function that makes `os.replace` fail for a file name, as it does on Windows while the file is open."""
    replace = os.replace

    def lock_file(file_name):
        def replace_unless_locked(source, target):
            if Path(target).name == file_name:
                raise PermissionError(errno.EACCES, "Access is denied")
            replace(source, target)

        monkeypatch.setattr(os, "replace", replace_unless_locked)

    return lock_file


def test_read_only_study_can_be_read(read_only_study, records, tmp_path):
    study = read_only_study

    assert study.status()["trained"] == 8
    assert study.score(REFERENCES).recommended.model.n_topics == study.topics().height == 8
    assert study.similar(study.corpus.ids[0], 3).height == 3
    assert len(study.infer(records[:20], tmp_path / "new.csv", compare=True).files) == 4
    study.export(tmp_path / "tables")
    sheet = pl.read_csv(tmp_path / "tables/intrusion.csv")
    top_word_sets = [{word.replace("_", " ") for word in words} for words in study.fit().top_words(5)]
    question_sets = map(set, sheet.select(pl.col("^word_.$")).rows())
    intruders = [(words - next(top for top in top_word_sets if top < words)).pop() for words in question_sets]
    sheet.with_columns(odd_one_out=pl.Series(intruders)).write_csv(tmp_path / "answers.csv")
    assert study.score_intrusion(tmp_path / "answers.csv")["precision"] == 1

    sheet.with_columns(word_1="word_2", word_2="word_1", odd_one_out=1).write_csv(tmp_path / "other.csv")
    with pytest.raises(ts.InputError, match="did not export"):
        study.score_intrusion(tmp_path / "other.csv")


def test_read_only_study_rejects_commands_that_write(read_only_study, corpus, run_cli):
    path = read_only_study.path
    for command, *options in (
        ["report"],
        ["validate"],
        ["sweep", "--seeds", 5],
        ["choose", "--seed", 1],
        ["topics", "--name", "0=Clay"],
        ["score", "--reference", "keywords"],
    ):
        exit_code, _, error_text = run_cli(command, path, *options)
        assert (exit_code, "writable copy" in " ".join(error_text.split())) == (1, True), command
    with pytest.raises(PermissionError, match="read-only"):
        ts.Study(path, corpus)
    with pytest.warns(UserWarning, match="saved options"):
        read_only_study.score()


def test_open_names_file_prevents_only_a_change_of_names(study, lock_file, tmp_path):
    study.topics({0: "Clay"})
    contents = (study.path / "names.csv").read_bytes()
    lock_file("names.csv")

    study.topics({0: "Clay"})
    fit = study.fit()
    study.choose(fit.model, seed=1)
    assert "Clay" in study.topics()["name"]
    study.export(tmp_path / "tables", only="topics")
    with pytest.raises(PermissionError, match=r"names\.csv.*Close it"):
        study.topics({1: "Iron"})

    assert (study.path / "names.csv").read_bytes() == contents
    assert not list(study.path.glob("*.part"))


def test_open_table_prevents_only_a_change_of_its_contents(study, corpus, lock_file, tmp_path):
    (path,) = study.export(tmp_path / "tables", only="topics")
    contents = path.read_bytes()
    lock_file("topics.csv")
    study.export(path.parent, only="topics")
    study.topics({0: "Clay"})

    with pytest.raises(PermissionError, match=r"topics\.csv.*Close it"):
        study.export(path.parent, only="topics")
    assert path.read_bytes() == contents

    lock_file("dropped.csv")
    ts.Study(study.path, corpus).export(path.parent, only="topics")
    assert pl.read_csv(path)["name"][0] == "Clay"
