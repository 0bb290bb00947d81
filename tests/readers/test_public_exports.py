"""Real exports give the counts that were computed from them without a bibliographic parser."""

import csv
import io
import re

import numpy as np
import pytest
from exports import count_shared_references

import topicsound as ts
from topicsound.options import SourceOptions
from topicsound.readers.read import read_records

# The independent counts include cells that contain "n/a" as abstracts.
PLACEHOLDER_COUNTS = {"nih_reporter/nhlbi_2026.csv": 5, "nih_reporter/awards_resaved.csv": 555}


@pytest.fixture(scope="module")
def exports_directory(public_corpora):
    return public_corpora.parent / "exports"


def test_read_matches_independent_counts(exports_directory):
    catalog = (exports_directory.parent / "SOURCES.md").read_text("utf-8")
    rows = re.findall(r"^\| (\w+/\S+) \| (\d+) \| (\d+) \| (\S+) \|", catalog, re.MULTILINE)
    assert len(rows) == len(list(exports_directory.glob("*/*")))
    for file_name, record_count, abstract_count, reference_count in rows:
        report = ts.read(exports_directory / file_name).account
        expected_counts = (
            int(record_count),
            int(abstract_count) - PLACEHOLDER_COUNTS.get(file_name, 0),
            int(reference_count.replace("-", "0")),
        )
        assert (report.records, report.with_abstract, report.with_references) == expected_counts, file_name


def compute_coupling(corpus, dois):
    """Return the number of shared references of each pair of the documents with `dois`."""
    corpus_dois = corpus.metadata["doi"].to_list()
    coupling = np.array(count_shared_references(corpus.select([corpus_dois.index(doi) for doi in dois])))
    return coupling[np.triu_indices(len(dois), 1)]


def test_scopus_and_wos_agree_on_works_and_coupling(exports_directory):
    paths = [
        exports_directory / "scopus_csv/dendroprovenance.csv",
        exports_directory / "wos_plaintext/dendroprovenance.txt",
    ]
    scopus, wos = map(ts.read, paths)
    shared_dois = sorted(set(scopus.metadata["doi"].drop_nulls()) & set(wos.metadata["doi"]))
    merged = ts.read(paths)
    assert merged.metadata["doi"].drop_nulls().is_unique().all()
    assert len(merged) <= len(scopus) + len(wos) - len(shared_dois)
    assert np.corrcoef(compute_coupling(scopus, shared_dois), compute_coupling(wos, shared_dois))[0, 1] > 0.9


def test_wos_plain_text_and_tsv_give_same_corpus(exports_directory):
    from_text = ts.read(exports_directory / "wos_plaintext/wosfile.txt")
    from_tsv = ts.read(exports_directory / "wos_tab/wosfile_utf16.txt")
    assert from_text.fingerprint == from_tsv.fingerprint
    assert count_shared_references(from_text) == count_shared_references(from_tsv)


@pytest.mark.parametrize(
    ("file_name", "record_start", "field", "name"),
    [
        (
            "scopus_csv/consolidation_example.csv",
            None,
            "funders",
            "National Key Research and Development Program of China",
        ),
        ("wos_plaintext/dendroprovenance.txt", "\nPT ", "institutions", "University of Arizona"),
        ("pubmed_xml/cpfe.xml", "<PubmedArticle>", "funders", "NIAAA NIH HHS"),
        ("dimensions_csv/publications_2025_no_title_row.csv", None, "institutions", "University of Alberta"),
    ],
)
def test_organization_count_matches_text_search(exports_directory, file_name, record_start, field, name):
    path = exports_directory / file_name
    text = path.read_text("utf-8-sig")
    if record_start:
        records = [" ".join(record.split()) for record in text.split(record_start)]
    else:
        rows = csv.DictReader(io.StringIO(text))
        records = [row.get("Funding Details", row.get("Authors Affiliations")) for row in rows]
    metadata = read_records(path, SourceOptions()).metadata
    assert metadata[field].list.contains(name).sum() == sum(name in record for record in records) > 1
