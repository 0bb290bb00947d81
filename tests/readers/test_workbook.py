"""Workbooks with cells far from their table."""

import struct
import zipfile

import pytest
import xlsxwriter
from exports import get_note

import topicsound as ts

ROWS = [["id", "text"], ["p", "Copper ingots from a wreck"], ["q", "Pollen cores from a lake"]]


def write_workbook(path, distant_cells):
    with xlsxwriter.Workbook(path) as workbook:
        sheet = workbook.add_worksheet()
        for row_index, row in enumerate(ROWS):
            sheet.write_row(row_index, 0, row)
        for cell in distant_cells:
            sheet.write(*cell)
    return path


def test_read_skips_stray_cell(tmp_path):
    corpus = ts.read(write_workbook(tmp_path / "a.xlsx", [(1_048_575, 16_383, "x")]))
    assert (corpus.ids, corpus.account.records, corpus.metadata.width) == (["p", "q"], 2, 0)
    assert get_note(corpus.account.notes, "stray_cells_skipped").values["row_count"] == 1


def test_read_keeps_distant_record_and_column(tmp_path):
    cells = [(900_000, 0, "r"), (900_000, 1, "Comets beyond the planets"), (0, 9000, "site"), (2, 9000, "Van")]
    corpus = ts.read(write_workbook(tmp_path / "a.xlsx", cells))
    assert (corpus.ids, corpus.metadata["site"].to_list()) == (["p", "q", "r"], [None, "Van", None])


def test_read_rejects_almost_empty_rectangle(tmp_path):
    with pytest.raises(ts.InputError, match="5,000 rows and 4,999 columns"):
        ts.read(write_workbook(tmp_path / "a.xlsx", [(index, index, 1) for index in range(3, 5000)]))


def test_read_rejects_binary_sheet_with_distant_cell(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.xlsb", "w") as archive:
        archive.writestr("[Content_Types].xml", "<Types/>")
        archive.writestr("xl/worksheets/sheet1.bin", b"\x94\x01\x10" + struct.pack("<4I", 0, 99_999, 0, 999))
    with pytest.raises(ts.InputError, match="100,000 rows and 1,000 columns"):
        ts.read(tmp_path / "a.xlsb")
