"""The manual's examples run."""

import re
import shlex
from pathlib import Path

import polars as pl

DOCS_DIRECTORY = Path(__file__).parents[1] / "docs"


def read_code_blocks(page_name, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS_DIRECTORY / page_name).read_text("utf-8"), re.DOTALL)


def test_python_examples_run(records, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    records.with_columns(pl.col(pl.List(pl.String)).list.join("; ")).write_csv("papers.csv")
    namespace = {}
    for page_name in ("python.md", "vectors.md", "importing.md", "model_file.md"):
        for example in read_code_blocks(page_name, "python"):
            exec(example, namespace)
    assert len(namespace["scores"].settings) == 8
    assert (tmp_path / "tables" / "doc_topic.csv").exists()


def test_tutorial_commands_run(run_cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    outputs = {}
    for line in "".join(read_code_blocks("tutorial.md", "sh")).splitlines():
        program, subcommand, *arguments = shlex.split(line)
        exit_code, stdout, stderr = run_cli(subcommand, *arguments)
        assert (program, exit_code) == ("topicsound", 0), stderr
        outputs[subcommand] = stdout + stderr
    assert "Training 6 runs of 8 topics: 100%" in outputs["demo"]
    assert all("Recommended: LDA with 8 topics" in outputs[subcommand] for subcommand in ("demo", "score"))
    assert re.search("Climate +climate", outputs["topics"])
    page = (DOCS_DIRECTORY / "tutorial.md").read_text("utf-8")
    for path in re.findall(r"`((?:study|tables|grants)/[^`]+)`", page):
        assert (tmp_path / path).exists()
