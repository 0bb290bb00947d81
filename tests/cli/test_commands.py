"""The subcommands' results, messages and exit codes."""

import html
import json
import re
import shlex
import shutil

import pytest

import topicsound as ts
from topicsound.cli.printing import format_table

GRID_FLAGS = ["--topics", "4,8", "--alpha-sum", "1", "--seeds", "3", "--iterations", "60"]


def test_separate_steps_equal_run(run_cli, papers_csv, tmp_path):
    def run_for_json(*arguments):
        exit_code, stdout, _ = run_cli(*arguments, "--json")
        assert exit_code == 0
        return json.loads(stdout)

    expected = run_for_json("run", papers_csv, "-o", tmp_path / "run", *GRID_FLAGS)
    study_path = tmp_path / "steps"
    summary = run_for_json("prepare", papers_csv, "-o", study_path)
    assert [summary[key] for key in ("records", "with_abstract", "with_references", "documents")] == [300] * 4
    assert run_for_json("sweep", study_path, *GRID_FLAGS, "--dry-run")["to_train"] == 6
    assert run_for_json("status", study_path)["trained"] == 0
    assert run_for_json("sweep", study_path, *GRID_FLAGS)["trained"] == 6
    scores = run_for_json("score", study_path)
    assert (scores["settings"], scores["recommended"]) == (expected["settings"], expected["recommended"])
    documented_keys = "model n_topics alpha_sum seeds variability rgs stable_topics renyi c_npmi u_mass c_v by_seed"
    assert all(scores["settings"][0][key] is not None for key in [*documented_keys.split(), "rgs_by_reference"])
    assert run_for_json("report", study_path)["report"] == str(study_path / "report.html")
    exported_paths = run_for_json("export", study_path, "-o", tmp_path / "tables")["files"]
    assert str(tmp_path / "tables" / "doc_topic.csv") in exported_paths
    assert "Runs trained: 6. Missing: 0." in run_cli("status", study_path)[1]


@pytest.mark.parametrize(
    ("flags", "pattern"),
    [
        (["--text", "body"], "'body'.*--text|--text.*'body'"),
        (["--reference", "cites"], "'cites'.*--reference|--reference.*'cites'"),
        (["--min-docs", "290"], "lower --min-docs"),
        (["--min-docs", "2.5"], "--min-docs is '2.5'"),
        (["--topics", "1,5"], "--topics is 1;.* from 2 to 10,000"),
        (["--topics", "ten"], "--topics contains 'ten'"),
        (["--topics", "500"], "--topics includes 500.* 300 documents"),
        (["--alpha", "1"], "--alpha-sum or --alpha-per-topic"),
        (["--beta", "0.1,small"], "--beta is 'small'"),
        (["--window", "2"], "--window.* glda.*--models"),
        (["--models", "lsa"], "'lsa'"),
        (["--seeds", "0"], "--seeds is 0"),
        (["--budget", "soon"], "--budget is 'soon'"),
        (["--group", "city"], "'city'.*--group|--group.*'city'"),
        (["--weight", "title"], "'title'.*number"),
        (["--year", "country"], "'country'.*year"),
        (["--jobs", "0"], "--jobs is 0"),
        (["--sample", "few"], "--sample is 'few'"),
        (["--topics", "2..200", "--seeds", "1000"], "398,000 runs.* 100,000"),
    ],
)
def test_invalid_flag_exits_with_2_before_writing(flags, pattern, run_cli, papers_csv, tmp_path):
    exit_code, stdout, stderr = run_cli("run", papers_csv, "-o", tmp_path / "study", *flags)
    assert (exit_code, stdout) == (2, "")
    assert re.search(pattern, stderr), stderr
    assert not (tmp_path / "study").exists()


def test_diagnostics_name_flags_in_terminal_and_json_but_parameters_in_python(run_cli, scored_study, study):
    (caution,) = (caution for caution in scored_study.recommend().cautions if caution.code == "few_seeds")
    assert "`seeds`" in caution
    expected = caution.replace("`seeds`", "--seeds")
    assert expected in run_cli("score", study.path)[1]
    assert expected in json.loads(run_cli("score", study.path, "--json")[1])["recommended"]["cautions"]


def test_single_seed_note_precedes_training(run_cli, papers_csv, tmp_path):
    exit_code, _, stderr = run_cli("run", papers_csv, "-o", tmp_path, *GRID_FLAGS, "--seeds", "1")
    assert exit_code == 0
    assert stderr.index("with --seeds 1, variability and stable topics") < stderr.index("Training")


def test_tiny_corpus_is_prepared_but_not_swept(run_cli, tmp_path):
    (tmp_path / "one.csv").write_text("id,text\n1,bronze axe\n2,\n")
    exit_code, stdout, _ = run_cli("prepare", tmp_path / "one.csv", "-o", tmp_path / "study", "--json")
    assert (exit_code, json.loads(stdout)["dropped"]) == (0, {"no text": 1})
    exit_code, _, stderr = run_cli("sweep", tmp_path / "study")
    assert exit_code == 2
    assert "too small" in stderr


def test_failed_runs_exit_with_1(run_cli, papers_csv, tmp_path, monkeypatch):
    monkeypatch.setattr(ts.LDA, "resume_training", lambda *arguments, **keywords: 1 / 0)
    exit_code, stdout, _ = run_cli("run", papers_csv, "-o", tmp_path, *GRID_FLAGS)
    assert exit_code == 1
    assert stdout.count("ZeroDivisionError") == 6


@pytest.mark.parametrize("subcommand", ["run", "infer", "import", "intrusion"])
def test_help_shows_no_placeholder_for_boolean_flags(subcommand, run_cli):
    stdout = run_cli(subcommand, "--help")[1]
    assert "--json" in stdout
    assert not [line for line in stdout.splitlines() if ("bool" in line and "--help" not in line) or "...}" in line]


def test_table_keeps_markup_as_text_and_one_line_per_row():
    rows = [(7, "[bold]a[/] :smile:"), (10, "b\nc\x1b[2J")]
    assert format_table(["n", "title"], rows, left_aligned=["title"]) == [
        " n  title",
        " 7  [bold]a[/] :smile:",
        "10  b c [2J",
    ]


def test_reported_commands_reproduce_study(run_cli, papers_csv, tmp_path, monkeypatch):
    def read_reported_commands(study_path):
        page = (study_path / "report.html").read_text("utf-8")
        return html.unescape(re.search(r'<pre id="commands">(.*?)</pre>', page, re.DOTALL)[1])

    monkeypatch.chdir(tmp_path)
    input_path = shutil.copy(papers_csv, tmp_path / "it's $(mine).csv")
    run_cli("run", input_path, "-o", "first", "--no-phrases", "--min-docs", 4, *GRID_FLAGS, "--plain")
    run_cli(
        "sweep", "first", "--models", "gldaw", "--topics", 5, "--alpha-sum", 2, "--seeds", "3,9", "--iterations", 30
    )
    run_cli("score", "first", "--reference", "keywords", "--sample", "all")
    run_cli("choose", "first", "--topics", 4)
    run_cli("validate", "first")
    run_cli("report", "first", "--group", "country", "--weight", "funding")
    commands = read_reported_commands(tmp_path / "first")
    assert str(tmp_path) not in commands
    for command in commands.splitlines():
        assert run_cli(*shlex.split(command)[1:])[0] == 0
    original = ts.Study("first")
    reproduced = ts.Study("study")
    assert reproduced.trends().equals(original.trends())
    assert reproduced.topics()["replicated"].equals(original.topics()["replicated"])
    assert reproduced.score("keywords").to_dict() == original.score("keywords").to_dict()
    assert read_reported_commands(tmp_path / "study") == commands
