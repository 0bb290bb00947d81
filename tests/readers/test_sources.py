"""Directories, archives and plain text files."""

import gzip
import io
import zipfile

import pytest
from exports import WORKS, format_csv, format_scopus_csv, format_wos_text, get_note, write_export

import topicsound as ts


def build_zip(contents_by_name):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for file_name, content in contents_by_name.items():
            archive.writestr(file_name, content)
    return buffer.getvalue()


def test_read_expands_archives_directories_and_glob_patterns(tmp_path):
    directory = tmp_path / "all"
    exports = {"a.txt": format_wos_text(WORKS[:2]), "in/b.csv.gz": gzip.compress(format_scopus_csv(WORKS[2:]).encode())}
    expected_corpus = ts.read([write_export(directory, file_name, content) for file_name, content in exports.items()])
    unrelated_files = {"README.txt": "Searched in May.", "scan.pdf": "%PDF", "__MACOSX/._a.txt": "\0"}
    for file_name, content in unrelated_files.items():
        write_export(directory, file_name, content)
    for source in (directory, write_export(tmp_path, "all.zip", build_zip(exports | unrelated_files))):
        corpus = ts.read(source)
        assert (corpus.fingerprint, len(corpus)) == (expected_corpus.fingerprint, 3)
        note = get_note(corpus.account.notes, "files_skipped")
        assert (note.severity, note.values["file_count"]) == ("warning", 2)
    assert ts.read(str(directory / "a*.txt")).ids == expected_corpus.ids[:2]


def test_read_treats_each_text_file_as_document(tmp_path):
    paths = [
        write_export(tmp_path, f"group {work.number % 2}/{work.number}.txt", f"Abstract\n\n{work.abstract}\n")
        for work in WORKS
    ]
    write_export(tmp_path, "group 0/empty.txt", "")
    corpus = ts.read(tmp_path)
    assert corpus.ids == ["group 0/2.txt", "group 1/1.txt", "group 1/3.txt"]
    assert corpus.metadata["folder"].to_list() == ["group 0", "group 1", "group 1"]
    assert corpus.account.count_dropped_by_reason() == {"no text": 1}
    assert len(ts.read(paths)) == 3
    year_rows = [{"filename": f"group 1/{number}.txt", "year": 2000 + number} for number in range(9)]
    write_export(tmp_path, "years.csv", format_csv(year_rows))
    assert ts.read(tmp_path).metadata["year"].to_list() == [None, "2001", "2003"]


def test_read_treats_each_line_of_single_text_file_as_document(tmp_path):
    assert len(ts.read(write_export(tmp_path, "lines.txt", "\n".join(work.abstract for work in WORKS)))) == 3


def test_read_joins_tables_of_cordis_archive(tmp_path):
    rows_by_name = {
        "csv/project.csv": [
            {"id": work.number, "acronym": "X", "title": work.title, "objective": work.abstract} for work in WORKS
        ],
        "csv/euroSciVoc.csv": [
            {"projectID": number, "euroSciVocPath": path} for number, path in [(1, "/a/b"), (1, "/c"), (3, "/c")]
        ],
        "csv/topics.csv": [{"projectID": work.number, "title": "A call"} for work in WORKS],
        "csv/webItem.csv": [{"language": "en", "uri": "x"}],
    }
    archive = build_zip({file_name: format_csv(rows, delimiter=";") for file_name, rows in rows_by_name.items()})
    corpus = ts.read(write_export(tmp_path, "h.zip", archive))
    assert corpus.titles == [work.title for work in WORKS]
    assert corpus.metadata["classes"].to_list() == [["/a/b", "/c"], None, ["/c"]]


@pytest.mark.parametrize(
    ("data", "pattern"),
    [
        (gzip.compress(format_scopus_csv().encode())[:-20], "corrupt"),
        (build_zip({"a.csv": format_scopus_csv()})[:-30], "corrupt"),
        (build_zip({}), "empty archive"),
        (gzip.compress(gzip.compress(gzip.compress(gzip.compress(b"text\nbronze")))), "3 levels"),
        (gzip.compress(b" " * 10**6), "200 times"),
        (build_zip({"a.csv": b" " * 10**6}), "200 times"),
        (build_zip({"a.gz": gzip.compress(b" " * 10**7)}), "200 times"),
        (build_zip({"[Content_Types].xml": "<Types/>"}), "as a workbook"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_read_rejects_invalid_archive(data, pattern, tmp_path, monkeypatch):
    monkeypatch.setattr("topicsound.readers.sources._RATIO_EXEMPT_BYTES", 1000)
    with pytest.raises(ts.InputError, match=pattern):
        ts.read(write_export(tmp_path, "compressed", data))


def test_read_distinguishes_texts_from_missing_files():
    with pytest.raises(ts.InputError, match="look like texts"):
        ts.read(["Bronze axes from graves near the river.", "Galaxies and their spiral arms"])
    with pytest.raises(ts.InputError, match="cannot be read"):
        ts.read(["my first export of last May.csv", "my other export of last May.csv"])
