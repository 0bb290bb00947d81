import csv

import pytest
import xlsxwriter

import topicsound as ts

EXPECTED = {"Pottery": ["kiln", "firing temperature", "céramique"], "Stone tools": ["flint", "blade"]}
GRIDS = {
    "rows": [["Pottery", *EXPECTED["Pottery"]], ["Stone tools", "flint", "blade", ""]],
    "columns": [["Pottery", "Stone tools"], ["kiln", "flint"], ["firing temperature", "blade"], ["céramique", ""]],
    "lists": [["Pottery", "kiln, firing temperature, céramique"], ["Stone tools", "flint; blade"]],
    "header": [
        ["Seeds", "", ""],
        ["Notes", "Topic", "Seed words"],
        ["see: page 3", "Pottery", "kiln, firing temperature, céramique"],
        ["", "Stone tools", "flint\nblade"],
    ],
    "long": [
        ["topic", "word"],
        *(["Pottery", "kiln"], ["", "firing temperature"], ["Stone tools", "flint"]),
        *(["pottery", "céramique"], ["Stone tools", "blade"]),
    ],
    "lines": [["Pottery: kiln, firing temperature, céramique"], ["Stone tools: flint, blade"]],
}


def read_topics(path):
    return ts.LDA(5, seed_words=path).seed_words


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        "# Subjects\r\nStone tools :  flint,blade,\r\n\r\nPottery: Kiln; “firing  temperature”; ce\u0301ramique.\r\n",
        "1. Pottery: kiln,\n   firing temperature, céramique\n2. Stone tools: flint, blade # lithics",
        "```text\n* **Pottery:** kiln, firing temperature, céramique\n* **Stone tools**: flint, blade\n```",
        "Pottery:\n- kiln\n- firing temperature\n- céramique\nStone tools:\nflint\nblade\n",
        'Pottery = ["kiln", "firing temperature", "céramique"]\n"Stone tools" = ["flint", "blade"]',
    ],
)
def test_typed_lines(tmp_path, text, encoding):
    (path := tmp_path / "seeds.txt").write_bytes(text.encode(encoding))
    assert read_topics(str(path)) == read_topics(EXPECTED)


@pytest.mark.parametrize("layout", GRIDS)
@pytest.mark.parametrize("delimiter", [",", ";", "\t", None])
def test_spreadsheets(tmp_path, layout, delimiter):
    path = tmp_path / ("seeds.csv" if delimiter else "seeds.xlsx")
    if delimiter:
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file, delimiter=delimiter).writerows(GRIDS[layout])
    else:
        with xlsxwriter.Workbook(path) as workbook:
            sheet = workbook.add_worksheet()
            for index, row in enumerate(GRIDS[layout]):
                sheet.write_row(index + 1, 1, row)
    assert read_topics(path) == read_topics(EXPECTED)


def test_name_may_contain_comma_and_colon(tmp_path):
    (path := tmp_path / "seeds.txt").write_text("Aim 1: Health, care: nurse\nAim 2: Mortar: 1:3 mix, lime")
    assert dict(read_topics(path)) == {"Aim 1: Health, care": ("nurse",), "Aim 2: Mortar": ("1:3 mix", "lime")}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# Nothing\n", "has no seed words"),
        ("Pottery: kiln\nflint, blade\n", "line 2: 'flint, blade' has no colon"),
        ("Pottery: kiln\n: flint\n", "line 2: the topic has no name"),
        ("Pottery:\nStone: flint\n", "'Pottery' in `seed_words` has no words"),
        ("pottery,kiln,sherd\nstone,flint,blade\n", "unclear which cells are the topics' names"),
        ("topic\nPottery\nStone tools\n", "no column 'words'"),
        ("A: " + "kiln, " * 200_000, "larger than 1,048,576 bytes"),
    ],
    ids=range(7),
)
def test_malformed_files_name_the_cause(tmp_path, text, message):
    (path := tmp_path / "seeds.txt").write_text(text)
    with pytest.raises(ts.InputError, match=message):
        read_topics(path)
