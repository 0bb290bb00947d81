"""Deduplication merges the records of one work, and keeps distinct works."""

import polars as pl
import pytest
from exports import WORKS

import topicsound as ts

TITLES = [work.title for work in WORKS]
ABSTRACTS = [work.abstract for work in WORKS]


def test_read_keeps_distinct_records_with_same_id_in_different_files(tmp_path):
    paths = [tmp_path / f"{index}.csv" for index in range(3)]
    for path, abstract in zip(paths, ABSTRACTS, strict=True):
        pl.DataFrame({"id": [1], "title": ["Editorial"], "text": [abstract]}).write_csv(path)
    assert ts.read(paths).ids == ["1", "1 (2)", "1 (3)"]


def test_read_merges_same_doi_only_if_text_matches():
    chapters = {"doi": ["10.5555/book"] * 3, "title": TITLES, "text": ABSTRACTS}
    assert len(ts.read(chapters)) == 3
    duplicate_chapter = {
        "doi": ["https://doi.org/10.5555/BOOK"],
        "title": [TITLES[0].upper()],
        "text": [ABSTRACTS[0].partition(",")[0]],
        "year": [2001],
    }
    corpus = ts.read([duplicate_chapter, chapters])
    assert corpus.account.count_dropped_by_reason() == {"duplicate": 1}
    assert corpus.token_lists() == ts.read(chapters).token_lists()
    assert corpus.metadata["year"].to_list() == [2001, None, None]


@pytest.mark.parametrize("identifier", ["id", "doi"])
@pytest.mark.parametrize("file_count", [1, 3])
def test_read_keeps_distinct_texts_with_same_identifier_and_title(identifier, file_count, tmp_path):
    paragraphs = pl.DataFrame({identifier: "10.5555/report", "title": "Yearbook of the valley", "text": ABSTRACTS})
    for index, rows in enumerate(paragraphs.iter_slices(len(ABSTRACTS) // file_count)):
        rows.write_csv(tmp_path / f"{index}.csv")
    corpus = ts.read(sorted(tmp_path.iterdir()))
    assert len(set(corpus.ids)) == len(ABSTRACTS)
    assert not corpus.account.dropped


def test_read_keeps_texts_with_same_words_in_different_order():
    texts = ["The miners sold tin to the smiths for salt.", "For tin the smiths sold salt to the miners."]
    assert len(ts.read({"id": [1, 1], "title": [TITLES[0]] * 2, "text": texts})) == 2


@pytest.mark.parametrize("version", [None, ABSTRACTS[0][:70], ABSTRACTS[0].replace("coast", "shore")])
def test_read_merges_versions_of_text_with_same_id_and_title(version):
    corpus = ts.read({"id": [1, 1], "title": [TITLES[0]] * 2, "text": [version, ABSTRACTS[0]]})
    assert corpus.account.count_dropped_by_reason() == {"duplicate": 1}


def test_empty_record_does_not_join_distinct_texts():
    corpus = ts.read({"id": [1] * 4, "title": [TITLES[0]] * 4, "text": [None, *ABSTRACTS]})
    assert corpus.account.count_dropped_by_reason() == {"no text": 1}


def test_read_merges_exports_of_one_work_with_different_abstracts(tmp_path):
    for index, abstract in enumerate(ABSTRACTS[:2]):
        record = f"TY  - JOUR\nTI  - {TITLES[0]}\nDO  - 10.5555/axes\nAB  - {abstract}\nER  - \n"
        (tmp_path / f"{index}.ris").write_text(record, "utf-8")
    assert ts.read(sorted(tmp_path.iterdir())).account.count_dropped_by_reason() == {"duplicate": 1}


def test_duplicate_texts_are_trained_once_and_exported_separately(records, tmp_path):
    renewals = records[:2].with_columns(id="renewal of " + pl.col("id"), year=pl.lit(2030, pl.Int64))
    corpus = ts.read(pl.concat([records, renewals, records[5:6]]))
    assert corpus.fingerprint == ts.read(records).fingerprint
    assert corpus.account.count_dropped_by_reason() == {"duplicate text": 2, "duplicate": 1}
    ts.Study(tmp_path / "study", corpus).sweep(topics=4, seeds=1, iterations=10)
    ts.Study(tmp_path / "study").export(tmp_path / "export")
    doc_topic = pl.read_csv(tmp_path / "export" / "doc_topic.csv")
    metadata = pl.read_csv(tmp_path / "export" / "metadata.csv")
    assert doc_topic["id"].to_list() == metadata["id"].to_list()
    assert doc_topic["id"][:3].to_list() == ["demo-0001", "renewal of demo-0001", "demo-0002"]
    assert doc_topic.height == len(records) + 2
    assert doc_topic.row(0)[1:] == doc_topic.row(1)[1:]
    assert metadata["year"][:2].to_list() == [records["year"][0], 2030]


def test_fingerprint_ignores_empty_and_repeated_records(records):
    repeated_records = records[:100]
    empty_records = repeated_records.with_columns(abstract=pl.lit(""), id="e" + pl.col("id"))
    assert ts.read(pl.concat([records, repeated_records, empty_records])).fingerprint == ts.read(records).fingerprint
