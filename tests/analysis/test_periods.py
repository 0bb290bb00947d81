from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import topicsound as ts
from topicsound.analysis import periods
from topicsound.evaluation.registry import METRICS


@pytest.fixture(scope="module")
def drifting_study(corpus, tmp_path_factory):
    """A study with three periods. The documents of the last one are random words."""
    generator = np.random.default_rng(0)
    documents = corpus.token_lists()[:200] + [list(generator.choice(corpus.vocabulary, 70)) for _ in range(100)]
    metadata = {"year": np.repeat([2000, 2010, 2020], 100), "references": corpus.metadata["references"]}
    study = ts.Study(tmp_path_factory.mktemp("drifting"), ts.Corpus.from_tokens(documents, metadata=metadata))
    study.sweep(topics=8, alpha_sum=1, seeds=3, iterations=100)
    return study


def test_split_into_periods_groups_from_latest_year():
    years = pl.Series([2000] * 30 + [2001] * 100 + [2005] * 60 + [2007] * 60 + [None])

    masks = periods.split_into_periods(years)

    assert [(label, mask.sum()) for label, mask in masks.items()] == [("2000–2001", 130), ("2005–2007", 120)]


def test_report_warns_only_about_period_without_structure(drifting_study):
    table = drifting_study.periods()
    assert table["period"].to_list() == ["2000", "2010", "2020"]
    assert table["rgs"][2] < table["rgs"][0] / 2

    diagnostics = periods.diagnose_periods(drifting_study._load_selected_run().score_periods(None))

    assert [(diagnostic.code, diagnostic.values["period"]) for diagnostic in diagnostics] == [
        ("low_period_agreement", "2020"),
        ("low_period_stability", "2020"),
    ]
    html = drifting_study.report().read_text("utf-8").replace("&#39;", "'")
    assert all(diagnostic in html for diagnostic in diagnostics)


@pytest.mark.parametrize("metric_name", ["rgs", "scale_free_variability"])
def test_period_scores_are_cached_until_metric_version_changes(metric_name, drifting_study, monkeypatch):
    drifting_study.periods()
    monkeypatch.setattr(periods, "compute_period_scores", lambda *arguments: [])
    assert ts.Study(drifting_study.path).periods().height == 3

    monkeypatch.setitem(METRICS, metric_name, replace(METRICS[metric_name], version=1000))

    assert ts.Study(drifting_study.path).periods().is_empty()
