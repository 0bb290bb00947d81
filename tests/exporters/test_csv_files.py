"""The encoding of exported CSV files, and their protection against formula injection."""

import csv

import polars as pl
from hypothesis import example, given
from hypothesis import strategies as st

from topicsound.io.tables import write_table
from topicsound.readers.edited_tables import read_edited_table


def test_write_table_escapes_formulas(tmp_path):
    formulas = ["=1+1", "+a", "-a", "@SUM(A1)", " =a", "\tx", "'=a"]
    plain_texts = ["a=b", "'quoted"]

    write_table(pl.DataFrame({"=name": formulas + plain_texts, "number": -1}), tmp_path / "table.csv")

    header, *rows = csv.reader((tmp_path / "table.csv").read_text("utf-8-sig").splitlines())
    assert header == ["'=name", "number"]
    assert rows == [[f"'{text}", "-1"] for text in formulas] + [[text, "-1"] for text in plain_texts]


CELL_TEXTS = st.text("'=+-@ a", min_size=1).map("{}x".format)


@example(texts=[" '=x"])
@given(st.lists(CELL_TEXTS, min_size=1))
def test_read_edited_table_inverts_formula_escaping(tmp_path, texts):
    write_table(pl.DataFrame({"id": texts, "n": 1}), tmp_path / "table.csv")
    cells = read_edited_table(tmp_path / "table.csv", ["id"])["id"]
    assert cells.str.strip_chars().to_list() == [text.strip() for text in texts]


def test_write_table_starts_csv_with_byte_order_mark(tmp_path):
    write_table(pl.DataFrame({"name": ["Gmińska"]}), tmp_path / "table.csv")
    assert (tmp_path / "table.csv").read_bytes() == "name\nGmińska\n".encode("utf-8-sig")
