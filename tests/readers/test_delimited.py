"""Parsing of delimited files that do and do not conform to RFC 4180."""

import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

import topicsound as ts
from topicsound.readers.delimited import parse_delimited


def parse_rows(text):
    return parse_delimited(text.encode(), "a.csv", {"id", "text"}).frame.rows()


@given(
    cells=st.lists(st.text('ab é,;"\t\r\n|', min_size=1).map("x{}x".format), min_size=1, max_size=5),
    separator=st.sampled_from(",;|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    line_terminator=st.sampled_from(["\n", "\r\n", "\r"]),
)
def test_parse_delimited_inverts_csv_writer(cells, separator, quoting, line_terminator):
    rows = [(str(index), cell) for index, cell in enumerate(cells)]
    buffer = io.StringIO()
    writer = csv.writer(buffer, delimiter=separator, quoting=quoting, lineterminator=line_terminator)
    writer.writerows([("id", "text"), *rows])
    assert parse_rows(buffer.getvalue()) == rows


@pytest.mark.parametrize(
    ("text", "expected_rows"),
    [
        ('id,text\n1,a 5" disc\n2,b\n3,c"\n', [("1", 'a 5" disc'), ("2", "b"), ("3", 'c"')]),
        ('id, text\n1, "a, b"\n2," c"\n', [("1", "a, b"), ("2", " c")]),
        ('id,text\n1,a,,\n2,""\n3,c, \n', [("1", "a"), ("2", None), ("3", "c")]),
        ("id,text,,\n1,a\n", [("1", "a")]),
        ('id,text\n \n"",""\n\u00a0, \n1,a', [("1", "a")]),
        ('"id","text"\n1,a\n\ufeff"id","text"\n2,b\n', [("1", "a"), ("2", "b")]),
        ('id\ttext\n1\t"Lost\n2\tdelta\n3\t5" disc"\n', [("1", '"Lost'), ("2", "delta"), ("3", '5" disc"')]),
        ('id\ttext\n1\t"Lost\n2\tcities"\n', [("1", '"Lost'), ("2", 'cities"')]),
        ('id\ttext\n1\t"a ""b"""\nid\ttext\n', [("1", 'a "b"')]),
        ('id\ttext\n1\t"a\nb"\n', [("1", "a\nb")]),
        ('"id","text","n"\n"1","a "b", c","2"\n', [("1", 'a "b", c', "2")]),
        ('"id",text,n\n"1","a "b"","2"\n', [("1", 'a "b"', "2")]),
        ('"id";"text";"n"\n"1";"a ""b"";c "d" e";"2"\n', [("1", 'a "b";c "d" e', "2")]),
        ('"id";"text";"n"\n"1";"a "b";c "d"";"2"\n"2";"e";"3"', [("1", 'a "b";c "d"', "2"), ("2", "e", "3")]),
        ('"id";"text";"n"\n"1";"a "b"\nc ""d""\ne";"2"\n', [("1", 'a "b"\nc "d"\ne', "2")]),
        (
            "text,Funding Text 1,EID\na,b,c,,2-s2.0-1\nd,e,2-s2.0-2\n",
            [("a", "b c", "2-s2.0-1"), ("d", "e", "2-s2.0-2")],
        ),
        (
            "text,Funding Text 1,EID,\na,b,c,2-s2.0-1\nd,e,2-s2.0-2,\n",
            [("a", "b c", "2-s2.0-1"), ("d", "e", "2-s2.0-2")],
        ),
        ("x^2,text\n4,a\n", [("4", "a")]),
        ("text\na, b\n", [("a, b",)]),
        ("id,text", []),
    ],
    ids=[
        "quote in unquoted field",
        "space after separator",
        "surplus blank fields",
        "unnamed last columns",
        "blank rows",
        "concatenated files",
        "TSV with literal quotes",
        "TSV with quotes on two lines",
        "quoted TSV with repeated header",
        "TSV with line break in field",
        "unescaped quotes",
        "unescaped quote before closing quote",
        "escaped quote before separator",
        "unescaped quote before separator",
        "quotes before line breaks",
        "surplus funding texts",
        "surplus funding texts with padded header",
        "zlib signature",
        "one column",
        "header only",
    ],
)
def test_parse_delimited_handles_irregular_input(text, expected_rows):
    assert parse_rows(text) == expected_rows


@pytest.mark.parametrize("line_terminator", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("record", "pattern"),
    [
        ("2,one, two,x", "4 fields and the header has 3"),
        ("2,short", "2 fields and the header has 3"),
        ('2,"truncated,x', "unbalanced quotes"),
        ('2,"a" b,x', "unbalanced quotes"),
    ],
)
def test_parse_delimited_locates_malformed_record(record, pattern, line_terminator):
    lines = ["Export of 3 May", "id,text,note", '1,"two', 'lines",x', record, "3,next,x"]
    with pytest.raises(ts.InputError, match=f"a.csv, line 5: .*{pattern}"):
        parse_rows(line_terminator.join(lines))


@pytest.mark.parametrize(
    "text",
    ['"id","text","n"\n"1\n"2","b","c"\n', "text,Funding Text 1,EID\na,b,2-s2.0-1,note\n"],
    ids=["truncated first field", "surplus field after EID"],
)
def test_parse_delimited_rejects_repair_that_misaligns_fields(text):
    with pytest.raises(ts.InputError, match=r"a\.csv, line 2"):
        parse_rows(text)


def test_parse_delimited_rejects_too_many_cells(monkeypatch):
    monkeypatch.setattr("topicsound.readers.table.MAX_CELLS", 10)
    assert len(parse_rows("id,text\n" + "1,a\n" * 4)) == 4
    with pytest.raises(ts.InputError, match="over 10 cells"):
        parse_rows("id,text\n" + "1,a\n" * 5)
