"""A study in format 1 resumes from its own files, although reading them now gives other terms."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import polars as pl
import pytest

import topicsound as ts
from topicsound.storage.corpus import save_corpus

FIXTURE_DIRECTORY = Path(__file__).parents[1] / "fixtures" / "format_1"


@pytest.fixture
def fixture_records():
    return pl.read_csv(FIXTURE_DIRECTORY / "records.csv.gz")


@pytest.fixture
def study_directory(tmp_path):
    return shutil.copytree(FIXTURE_DIRECTORY / "study", tmp_path / "study")


def edit_abstracts(records, abstract, record_id=None):
    is_edited = pl.lit(True) if record_id is None else pl.col("id") == record_id
    return records.with_columns(abstract=pl.when(is_edited).then(abstract).otherwise("abstract"))


@pytest.fixture
def hyphenated_records(fixture_records):
    """Records that version 1 converts to the stored terms, and in which version 2 finds a compound."""
    return edit_abstracts(fixture_records, pl.col("abstract").str.replace_all("the lava", "the near-lava"))


def read_stored_json(study_directory, name):
    return json.loads((study_directory / name).read_bytes())


def test_same_records_resume_with_stored_corpus(study_directory, hyphenated_records):
    stored = ts.Study(study_directory).corpus
    corpus = ts.read(hyphenated_records.with_columns(batch=1))
    assert "near-lava" in corpus.vocabulary

    for _ in range(2):
        study = ts.Study(study_directory, corpus)

    assert study.sweep([ts.LDA(4)], seeds=2).trained == 0
    reopened = ts.Study(study_directory).corpus
    assert (reopened.fingerprint, reopened.pipeline) == (stored.fingerprint, stored.pipeline)
    assert "batch" in reopened.metadata.columns
    assert [getattr(note, "code", None) for note in reopened.account.notes].count("stored_corpus_kept") == 1


@pytest.mark.parametrize("has_same_terms", [True, False])
def test_resumed_study_stays_in_format_1(study_directory, fixture_records, hyphenated_records, has_same_terms):
    ts.Study(study_directory, ts.read(fixture_records if has_same_terms else hyphenated_records))

    assert read_stored_json(study_directory, "topicsound.json")["format"] == 1
    expected = read_stored_json(FIXTURE_DIRECTORY / "study", "corpus/corpus.json")["pipeline"]
    assert read_stored_json(study_directory, "corpus/corpus.json")["pipeline"] == expected


def test_prose_that_version_1_removed_does_not_prevent_resuming(study_directory, hyphenated_records):
    abstract = pl.col("abstract") + " Published by Monks, the opera and the sonata have the rhythm of a drum."
    study = ts.Study(study_directory, ts.read(edit_abstracts(hyphenated_records, abstract, "d010")))

    assert study.corpus.pipeline.version == 1


@pytest.mark.parametrize(
    ("record_id", "abstract"),
    [
        ("d010", pl.col("abstract") + " It has a violin."),
        ("d010", pl.col("abstract").str.replace(r"^The \w+", "The")),
        ("copy", pl.lit("The violin of the choir of the opera of the drum of the flute.")),
        ("empty", pl.lit("The violin of the choir of the opera of the drum of the flute.")),
    ],
)
def test_changed_text_is_another_corpus(study_directory, hyphenated_records, record_id, abstract):
    with pytest.raises(ts.InputError, match="another corpus"):
        ts.Study(study_directory, ts.read(edit_abstracts(hyphenated_records, abstract, record_id)))


@pytest.mark.parametrize("options", [{"min_docs": 3}, {"stop_words": ["fern"]}, {"lemmas": False}])
def test_changed_option_is_another_corpus(study_directory, hyphenated_records, options):
    with pytest.raises(ts.InputError, match="another corpus"):
        ts.Study(study_directory, ts.read(hyphenated_records, **options))


@pytest.mark.parametrize("rows", [slice(1, None), slice(None, None, -1)])
def test_other_records_or_order_are_another_corpus(study_directory, hyphenated_records, rows):
    with pytest.raises(ts.InputError, match="another corpus"):
        ts.Study(study_directory, ts.read(hyphenated_records[rows]))


def test_version_1_pipeline_maps_into_its_vocabulary(study_directory):
    stored = ts.Study(study_directory).corpus
    save_corpus(replace(stored, pipeline=replace(stored.pipeline, acronyms=["us"])), study_directory / "corpus")
    pipeline = ts.Study(study_directory).corpus.pipeline

    assert pipeline.apply(["Near-lava QUASARS, StarS and vitamin D for us"]) == [
        ["lava", "quasar", "star", "vitamin", "us"]
    ]


def test_new_study_has_format_2(tmp_path, corpus):
    ts.Study(tmp_path, corpus)

    assert read_stored_json(tmp_path, "topicsound.json")["format"] == 2
    assert ts.Study(tmp_path).corpus.pipeline.version == 2
