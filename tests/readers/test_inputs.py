"""Names of the input files, and text files with a metadata table."""

from pathlib import Path

import pytest
from exports import write_export

import topicsound as ts
from topicsound.readers.input_names import compute_input_names

TEXTS = ["Copper ingots from a wreck", "Pollen cores from a lake", "Comets beyond the planets"]


def write_texts(directory):
    return [write_export(directory, f"page{index}.txt", text) for index, text in enumerate(TEXTS)]


@pytest.mark.parametrize(
    ("paths", "expected"),
    [
        (["/home/kim/work/a/x.csv", "/home/kim/work/b/c/x.csv"], ["a/x.csv", "b/c/x.csv"]),
        (["/home/kim/work/x.csv", "/mnt/disk/y.csv"], ["x.csv", "y.csv"]),
        (["/home/kim/work/x.csv", "/home/lee/data/x.csv"], ["work/x.csv", "data/x.csv"]),
    ],
)
def test_compute_input_names_omits_outer_directories(paths, expected, monkeypatch):
    monkeypatch.setenv("HOME", "/home/kim")
    assert list(compute_input_names(map(Path, paths)).values()) == expected


def test_read_stores_no_absolute_path(tmp_path):
    side_table = write_export(tmp_path, "sites.csv", "All sites\nid,site\npage0.txt,Nîmes\n".encode("cp1252"))
    corpus = ts.read([*write_texts(tmp_path / "pages"), side_table])
    assert corpus.ids == ["page0.txt", "page1.txt", "page2.txt"]
    assert corpus.metadata["site"].to_list() == ["Nîmes", None, None]
    assert tmp_path.name not in repr((corpus.account, corpus.metadata.rows()))


def test_read_distinguishes_files_with_same_name(tmp_path):
    corpus = ts.read([write_export(tmp_path, f"{index}/a.csv", f"text\n{TEXTS[index]}\n") for index in range(2)])
    assert corpus.account.origin["source"] == ["0/a.csv", "1/a.csv"]
    assert corpus.ids == ["0/a.csv:1", "1/a.csv:1"]


@pytest.mark.parametrize("reference", ["page{}.txt", "page{}", "C:\\scans\\pages\\page{}.txt"])
@pytest.mark.parametrize("is_directory", [True, False])
def test_read_joins_table_that_describes_text_files(reference, is_directory, tmp_path):
    directory = tmp_path / "pages"
    paths = write_texts(directory)
    rows = "".join(f"{reference.format(index)},Box {index}\n" for index in (2, 0, 1))
    paths.append(write_export(directory, "catalogue.csv", f"scan,summary\n{rows}"))
    corpus = ts.read(directory if is_directory else paths)
    assert corpus.titles == TEXTS
    assert corpus.metadata["summary"].to_list() == ["Box 0", "Box 1", "Box 2"]


def test_read_skips_text_file_that_is_named_like_a_cell(tmp_path):
    write_export(tmp_path, "survey.txt", "The survey ran in May.")
    rows = "".join(f"{kind},{text}\n" for kind, text in zip(["survey", "dig", "dig"], TEXTS, strict=True))
    write_export(tmp_path, "papers.csv", f"kind,text\n{rows}")
    assert ts.read(tmp_path).titles == TEXTS
