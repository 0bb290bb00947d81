"""The XLSX and LaTeX forms of captioned tables."""

import io
import re

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from topicsound.io.latex import escape_latex, render_latex
from topicsound.io.printed_tables import PrintedColumn, PrintedTable, render_workbook

TEXTS = ["=1+1", "{=A1}", "http://example.org", "007"]
TABLE = PrintedTable(
    "Topics",
    "=A1 & B",
    [
        PrintedColumn("@label", TEXTS, stretch=1),
        PrintedColumn("Growth", [1.26, -0.01, -3.0, None], 1),
        PrintedColumn("q", [0.0009, 0.0123, 1.0, None], 3, minimum=0.001),
    ],
    "=B2 100%",
)
ALLOWED_COMMANDS = re.compile(
    r"\\[&%$#_{}]|\\text(?:backslash|asciitilde|asciicircum|asciigrave|quotedbl|less|greater|bar)\{\}|\{[][*]\}"
    r"|\\(?:allowbreak|kern0pt)\{\}|\\ensuremath\{(?:-|\\[A-Za-z]+)\}|\\(?:script|cjk)text\{[^\x00-\x7f]+\}"
)


def test_workbook_has_rounded_numbers_and_no_formulas():
    data = render_workbook([TABLE])
    sheet = openpyxl.load_workbook(io.BytesIO(data))["Topics"]
    assert [cell.value for cell in sheet["A"]] == ["Table 1. =A1 & B", "@label", *TEXTS, "=B2 100%"]
    assert {(cell.data_type, cell.hyperlink) for cell in sheet["A"]} == {("s", None)}
    assert [cell.value for cell in sheet["B"][2:6]] == [1.3, 0, -3, None]
    assert (sheet["C3"].value, sheet["C3"].number_format) == (0.0009, '[<0.001]"<0.001";0.000')
    assert data == render_workbook([TABLE])


def test_latex_has_rounded_rows():
    lines = render_latex([TABLE]).splitlines()
    assert r"=1+1 & 1.3 & \textless{}0.001 \\" in lines
    assert r"\{=A1\} & 0.0 & 0.012 \\" in lines
    assert r"http://example.org & \ensuremath{-}3.0 & 1.000 \\" in lines
    assert r"\caption{=A1 \& B}\label{tab:topics}\\" in lines


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[1] *a", "{[}1{]} {*}a"),
        ("\\input{x}\n\n^^5c", r"\textbackslash{}input\{x\} \textasciicircum{}\textasciicircum{}5c"),
        ("a--b", r"a-\kern0pt{}-b"),
        ("TGF-β, Łódź", r"TGF-\ensuremath{\beta}, Łódź"),
        ("море 海", r"\scripttext{море} \cjktext{海}\allowbreak{}"),
    ],
)
def test_escape_latex(text, expected):
    assert escape_latex(text) == expected


@given(st.text(st.sampled_from('\\{}$&#^_~%[]*"`<>|\n\r\0a-') | st.characters()))
def test_escaped_text_has_no_special_character_outside_known_commands(text):
    assert not re.search(r'[\\{}$&#^_~%[\]*"`<>|\x00-\x1f]', ALLOWED_COMMANDS.sub("", escape_latex(text)))


def test_other_scripts_get_fonts_and_a_pdflatex_definition():
    assert "scripttext" not in render_latex([TABLE])
    document = render_latex([TABLE._replace(caption="Я")])
    assert document.index(r"\DeclareRobustCommand{\scripttext}") < document.index(r"\begin{document}")
    assert r"\DeclareUnicodeCharacter{042F}" in document
