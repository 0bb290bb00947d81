"""Preparing a study again updates its metadata, and keeps the columns that the new input lacks."""

import shutil
from pathlib import Path

import polars as pl
import pytest

import topicsound as ts

FIXTURE_DIRECTORY = Path(__file__).parents[1] / "fixtures" / "format_1"


def prepare_corpus(directory, records):
    ts.Study(directory, ts.read(records))
    return ts.Study(directory).corpus


def list_notes(corpus, code):
    return [note for note in corpus.account.notes if getattr(note, "code", None) == code]


def get_values_by_id(corpus, column):
    ids, _, metadata = corpus.with_copies()
    return dict(zip(ids, metadata[column], strict=True))


@pytest.mark.parametrize("year_column", ["YEAR", "Publication Year"])
def test_corrected_columns_replace_stored_ones_in_saved_options(study, records, year_column):
    study.report(year="year", group="country")
    corrected = records.drop("year", "country").with_columns(pl.lit(1987).alias(year_column), Country=pl.lit("Peru"))

    corpus = prepare_corpus(study.path, corrected)

    assert not {"year", "country"} & set(corpus.metadata.columns)
    assert not list_notes(corpus, "stored_columns_kept")
    assert set(ts.Study(study.path).trends()["value"]) == {"1987", "Peru"}


def test_kept_columns_are_reported_and_counted(records, tmp_path):
    prepare_corpus(tmp_path, records.with_columns(batch=7))
    corpus = prepare_corpus(tmp_path, records)

    (note,) = list_notes(corpus, "stored_columns_kept")
    assert note.values["columns"] == "batch"
    assert corpus.account.coverage["batch"] == len(corpus)


def test_duplicate_records_keep_their_own_values(records, tmp_path):
    def append_renewals(*ids):
        return pl.concat([records, *(records[:1].with_columns(id=pl.lit(record_id)) for record_id in ids)])

    prepare_corpus(tmp_path, append_renewals("z1", "z2").with_row_index("amount"))
    amounts = get_values_by_id(prepare_corpus(tmp_path, append_renewals("z3", "z2", "z1")), "amount")

    assert [int(amounts[record_id]) for record_id in (records["id"][0], "z1", "z2")] == [0, 300, 301]
    assert amounts["z3"] is None


@pytest.mark.parametrize("replacement", ["the lava", "the near-lava"], ids=["same terms", "other terms"])
def test_format_1_study_receives_corrected_columns(tmp_path, replacement):
    directory = shutil.copytree(FIXTURE_DIRECTORY / "study", tmp_path / "study")
    records = pl.read_csv(FIXTURE_DIRECTORY / "records.csv.gz")
    records = records.with_columns(pl.col("abstract").str.replace_all("the lava", replacement))
    expected = get_values_by_id(prepare_corpus(directory, records.with_row_index("amount")), "amount")

    for _ in range(2):
        corpus = prepare_corpus(directory, records.drop("year").with_columns(Year=1987))

    assert corpus.pipeline.version == 1
    assert "year" not in corpus.metadata
    assert get_values_by_id(corpus, "amount") == expected
    assert len(list_notes(corpus, "stored_columns_kept")) == 1
