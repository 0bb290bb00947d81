"""Options are validated once, and convert to flags and back without loss."""

import pickle

import numpy as np
import pytest
import typer
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

import topicsound as ts
from topicsound.cli.options import ScoreFlags, SweepFlags, expand_option_groups
from topicsound.command_syntax import format_flags, get_flag_values, render_for_command_line
from topicsound.diagnostics import Diagnostic, Message, deserialize_message, serialize_message
from topicsound.option_parsers import parse_topic_counts
from topicsound.options import ReadOptions, ScoreOptions, SweepOptions

score_options = st.builds(
    ScoreOptions,
    reference=st.none() | st.lists(st.text("ab :,'é", min_size=1), min_size=1, max_size=3),
    sample=st.none() | st.integers(20, 10**9),
    edges_per_node=st.none() | st.floats(0.01, 10_000),
    min_share=st.floats(0, 1),
    perplexity=st.booleans(),
)
sweep_options = st.builds(
    SweepOptions,
    models=st.none() | st.lists(st.sampled_from(["lda", "wtm-gmm"]), min_size=1),
    topics=st.none() | st.lists(st.integers(2, 10_000), min_size=1),
    seeds=st.none() | st.integers(1, 20) | st.lists(st.integers(0, 2**63 - 1), min_size=1),
    budget=st.none() | st.integers(1, 10**6),
    dry_run=st.booleans(),
)


@given(score_options, sweep_options)
def test_options_round_trip_through_flags(expected_scoring, expected_sweep):
    parsed = []

    def record_options(scoring: ScoreFlags, sweep: SweepFlags):
        parsed.extend([scoring, sweep])

    app = typer.Typer()
    app.command()(expand_option_groups(record_options))
    arguments = format_flags(get_flag_values(expected_scoring) | get_flag_values(expected_sweep))
    CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert parsed == [expected_scoring, expected_sweep]


@pytest.mark.parametrize("value", [0, 2.5, True, "many", float("nan"), [3]])
def test_invalid_value_names_parameter_in_each_syntax(value):
    with pytest.raises(ts.InputError, match=r"^`min_docs` is .* from 1 to") as error_info:
        ReadOptions(min_docs=value)
    error = pickle.loads(pickle.dumps(error_info.value))
    assert error.parameter == "min_docs"
    assert render_for_command_line(error.message).startswith(f"--min-docs is {value!r};")


def test_numpy_scalars_are_converted():
    options = ReadOptions(min_docs=np.int64(3), max_share=np.float32(0.5), lemmas=np.False_)
    assert [type(value) for value in (options.min_docs, options.max_share, options.lemmas)] == [int, float, bool]


def test_budget_accepts_seconds_and_durations():
    durations = (5, 1e-5, "90s", "10 min", "1h30m", "0.5H")
    assert [SweepOptions(budget=duration).budget for duration in durations] == [5, 1e-5, 90, 600, 5400, 1800]


@pytest.mark.parametrize("duration", ["", "0", "-1m", "10 months"])
def test_budget_rejects_invalid_duration(duration):
    with pytest.raises(ts.InputError, match=f"`budget` is '{duration}'"):
        SweepOptions(budget=duration)


def test_parse_topic_counts_expands_ranges():
    assert parse_topic_counts("2..4, 7;10..30:10") == [2, 3, 4, 7, 10, 20, 30]


def test_nested_message_renders_in_each_syntax():
    hint = Message("Pass {param:text=['a b', 'c']} and {param:lemmas=False} to {command:sweep {path}}.", path="out")
    diagnostic = Diagnostic("example", "{count:,} failed. {hint}", severity="info", count=1200, hint=hint)
    restored = deserialize_message(serialize_message(diagnostic))
    assert (restored.code, restored.severity) == ("example", "info")
    assert restored == "1,200 failed. Pass `text=['a b', 'c']` and `lemmas=False` to `Study.sweep()`."
    assert render_for_command_line(restored) == (
        "1,200 failed. Pass --text 'a b' --text c and --no-lemmas to `topicsound sweep out`."
    )


@given(st.text("{}:!=.[] param'\\é"))
def test_message_values_are_never_interpreted(text):
    message = Message("<{text}> {command:run {text}}", text=text)
    assert message.startswith(f"<{text}> ")
    assert render_for_command_line(message).startswith(f"<{text}> `topicsound run")


def test_stored_template_cannot_access_attributes():
    with pytest.raises(KeyError):
        deserialize_message({"template": "{param.__class__}", "values": {}})
