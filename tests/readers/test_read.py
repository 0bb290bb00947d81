"""A table gives the same corpus in every format and dialect, or an error that names the cause."""

import csv
import inspect
import io
import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from exports import WORKS, get_note, write_export

import topicsound as ts
from topicsound.options import SourceOptions
from topicsound.readers.read import read_records

HEADER = ["id", "title", "abstract", "keywords"]
ROWS = [
    ["007", "Café trade", 'Merchants sold coffee, tea; and "exotic" spices in the société.', "trade; coffee"],
    ["8", "Bronze tools", "The smiths cast bronze axes\nin the workshops of Nîmes.", "bronze; tools"],
    ["9", "Glaciers", "Melting glaciers feed the rivers of the valley.", "ice"],
]
FRAME = pl.DataFrame(ROWS, HEADER, orient="row")
PROSE = "The smiths cast bronze axes in their workshops all year long"


def format_rows(rows=ROWS, header=HEADER, **dialect):
    buffer = io.StringIO()
    csv.writer(buffer, **dialect).writerows([header, *rows])
    return buffer.getvalue()


def read_content(directory, content, **options):
    return ts.read(write_export(directory, "records.csv", content), **options)


@pytest.fixture(scope="module")
def expected_corpus():
    return ts.read(FRAME)


def test_read_extracts_ids_tokens_and_metadata(expected_corpus):
    assert expected_corpus.ids == ["007", "8", "9"]
    assert expected_corpus.token_lists()[1] == [
        "bronze",
        "tools",
        "smiths",
        "cast",
        "bronze",
        "axes",
        "workshops",
        "nîmes",
    ]
    assert expected_corpus.metadata["keywords"].to_list() == ["trade; coffee", "bronze; tools", "ice"]


FILE_VARIANTS = {
    "commas": format_rows(),
    "semicolons": format_rows(delimiter=";"),
    "tabs": format_rows(delimiter="\t"),
    "pipes": format_rows(delimiter="|"),
    "all fields quoted": format_rows(quoting=csv.QUOTE_ALL),
    "CR line terminators": format_rows(lineterminator="\r", quoting=csv.QUOTE_ALL),
    "byte order mark": format_rows().encode("utf-8-sig"),
    "UTF-16": format_rows(delimiter="\t").encode("utf-16"),
    "cp1252": format_rows().encode("cp1252"),
    "upper-case header": format_rows(header=[f" {name.upper()} " for name in HEADER]),
    "preamble": "Export of 3 May, all fields\n\n" + format_rows(),
    "preamble with a column name": "Searched in title, abstract\n" + format_rows(delimiter=";"),
    "separator declaration": "sep=;\n" + format_rows(delimiter=";"),
    "empty rows": format_rows([[], ROWS[0], [""] * 4, *ROWS[1:], []]),
    "repeated header": format_rows([ROWS[0], HEADER, *ROWS[1:]]),
    "empty last column": format_rows([[*row, ""] for row in ROWS], [*HEADER, ""]),
    "JSON Lines": "\n\n".join(json.dumps(dict(zip(HEADER, row, strict=True))) for row in ROWS),
}


@pytest.mark.parametrize("variant", FILE_VARIANTS)
def test_read_gives_same_corpus_for_file_variants(variant, expected_corpus, tmp_path):
    corpus = read_content(tmp_path, FILE_VARIANTS[variant])
    assert corpus.fingerprint == expected_corpus.fingerprint
    assert corpus.account.records == 3
    assert corpus.metadata.rows() == expected_corpus.metadata.rows()


def test_read_gives_same_corpus_for_frames_and_multiple_files(expected_corpus, tmp_path):
    paths = [tmp_path / "a [1].parquet", tmp_path / "b.csv"]
    FRAME[:2].write_parquet(paths[0])
    FRAME[2:].rename(str.upper).write_csv(paths[1])
    for source in (paths, FRAME.lazy(), pd.DataFrame(ROWS, columns=HEADER).set_index("id"), FRAME.to_dict()):
        corpus = ts.read(source)
        assert corpus.fingerprint == expected_corpus.fingerprint
        assert corpus.metadata.equals(expected_corpus.metadata)


def test_read_keeps_long_field(tmp_path):
    corpus = read_content(tmp_path, format_rows([[*ROWS[0][:3], "x; " * 100_000]]))
    assert len(corpus.metadata["keywords"][0]) == 300_000


@pytest.mark.parametrize(
    ("content", "options", "pattern"),
    [
        (format_rows(), {"text": "body"}, "(?=.*`text`)(?=.*'body').*id, title, abstract"),
        (format_rows(), {"id": "doi"}, "(?=.*`id`).*'doi'"),
        ("a,b\n1,2\n", {}, "`text`: a, b"),
        ("", {}, "is empty"),
        ('{"text": "a"}\n{"text": \n', {}, "not a JSON record"),
        ('{"text": ' + "[" * 100_000, {}, "nested too deeply"),
        (b"PAR1 and no more", {}, "corrupt Parquet"),
        (f"a,b\n{PROSE},{PROSE}\n", {}, "several columns of text"),
        (f"1,{PROSE}\n2,{PROSE}\n", {}, "no header row"),
        (b"%PDF-1.7", {}, "is a PDF"),
        (format_rows(), {"encoding": "klingon"}, "`encoding` is 'klingon'"),
        (format_rows(), {"language": "english"}, "language.*english"),
        (format_rows(), {"max_share": 60}, "`max_share` is 60"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_read_rejects_invalid_input(content, options, pattern, tmp_path):
    with pytest.raises(ts.InputError, match=pattern):
        read_content(tmp_path, content, **options)


def test_read_rejects_missing_file_and_empty_directory(tmp_path):
    with pytest.raises(ts.InputError, match=r"absent\.csv cannot be read"):
        ts.read(tmp_path / "absent.csv")
    with pytest.raises(ts.InputError, match="no files"):
        ts.read(tmp_path)


def test_read_rejects_file_over_size_limit(tmp_path, monkeypatch):
    monkeypatch.setattr("topicsound.readers.sources.MAX_FILE_BYTES", 100)
    with pytest.raises(ts.InputError, match="larger than"):
        read_content(tmp_path, format_rows())


def test_read_detects_and_reports_prose_column(tmp_path):
    content = f"Export of 3 May, all fields\nref,who,pitch\n1,A. Smith,{PROSE}\n2,B. Jones,{PROSE} too\n"
    corpus = read_content(tmp_path, content)
    assert corpus.pipeline.columns == ["pitch"]
    assert corpus.account.records == 2
    note = get_note(corpus.account.notes, "text_columns_detected")
    assert (note.severity, note.values) == ("info", {"columns": "'pitch'"})
    assert get_note(corpus.account.notes, "preamble_skipped").values["line_count"] == 1


def test_read_does_not_take_record_with_cell_abstract_as_header(tmp_path):
    content = f"kind,pitch\nArticle,{PROSE * 3}\nAbstract,{PROSE * 4}\nArticle,{PROSE * 5}\n"
    assert read_content(tmp_path, content).account.records == 3


def test_read_skips_preamble_and_unrelated_sheet_of_workbook(expected_corpus, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as workbook:
        workbook.add_worksheet("Notes").write_column(0, 0, ["Searched on", "3 May"])
        sheet = workbook.add_worksheet("Papers")
        for row_index, row in enumerate([["All papers"], [], HEADER, ROWS[0], [], [8, *ROWS[1][1:]], ROWS[2]], 1):
            sheet.write_row(row_index, 1, row)
    corpus = ts.read(tmp_path / "book.xlsx")
    assert corpus.fingerprint == expected_corpus.fingerprint
    assert get_note(corpus.account.notes, "table_skipped").values["table"].endswith("[Notes]")


def test_read_documents_its_options():
    assert inspect.signature(ts.read).parameters["lemmas"].default is True
    assert "\nmin_docs\n" in ts.read.__doc__


def test_read_records_origin_without_directories(tmp_path):
    corpus = ts.read(
        [write_export(tmp_path, "a.csv", format_rows()), FRAME],
        text="abstract",
        join=write_export(tmp_path, "years.csv", "id,year\n8,2020\n"),
        language=["EN-gb", "fr"],
        lemmas=False,
        stop_words=["coffee"],
        synonyms=write_export(tmp_path, "synonyms.txt", "# Metals\nmetal, bronze\n"),
        min_docs=1,
    )
    assert corpus.account.origin == {
        "source": ["a.csv", "FILE"],
        "text": ["abstract"],
        "join": ["years.csv"],
        "language": "en,fr",
        "no_lemmas": True,
        "stop_words": ["FILE"],
        "synonyms": ["synonyms.txt"],
        "min_docs": 1,
    }
    assert set(corpus.vocabulary) & {"metal", "bronze", "coffee"} == {"metal"}
    assert ts.read(FRAME, join=[], stop_words=[], synonyms={}).account.origin == {"source": ["FILE"]}


@pytest.mark.parametrize(
    ("options", "fallback_text", "fallback_id", "expected_text", "expected_id"),
    [
        ({}, ["keywords"], "title", ["keywords"], "Café trade"),
        ({}, ["keywords"], "absent", ["keywords"], "007"),
        ({}, ["keywords", "absent"], "title", ["title", "abstract"], "Café trade"),
        ({}, [], "title", ["title", "abstract"], "Café trade"),
        ({"text": "abstract"}, ["absent"], "title", ["abstract"], "Café trade"),
        ({"id": "keywords"}, ["absent"], "title", ["title", "abstract"], "trade; coffee"),
    ],
)
def test_read_records_uses_fallback_columns_if_present(options, fallback_text, fallback_id, expected_text, expected_id):
    records = read_records(FRAME, SourceOptions(**options), fallback_text=fallback_text, fallback_id=fallback_id)
    assert records.text_columns == expected_text
    assert records.fields["id"][0] == expected_id


@pytest.mark.parametrize("fallback_text", ["TI", "title"])
def test_read_records_resolves_fallback_by_export_or_standard_name(fallback_text, tmp_path):
    records = read_records(
        write_export(tmp_path, "tab.txt"), SourceOptions(), fallback_text=[fallback_text], fallback_id="doi"
    )
    assert records.text_columns == ["title"]
    assert records.fields["id"].to_list() == [work.doi for work in WORKS]


def test_read_converts_numpy_arrays_nested_in_cells():
    cells = [{"ranks": np.arange(2000)}, {"ranks": "unknown"}]
    corpus = ts.read(pd.DataFrame({"text": ["bronze axes", "iron tools"], "details": cells}), min_words=1)
    assert json.loads(corpus.metadata["details"][0]) == {"ranks": list(range(2000))}
