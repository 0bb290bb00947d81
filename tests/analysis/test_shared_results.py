"""Shortcuts and parallel loops give the results of the direct computation."""

import base64
import json
import shutil
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from scipy.stats import false_discovery_control, rankdata
from stub_fits import create_stub_fit

import topicsound as ts
from topicsound._internal import task_pool
from topicsound.analysis import relevance
from topicsound.analysis.findings import Findings
from topicsound.analysis.weighted_means import compute_q_values
from topicsound.models.fit import top_k_indices
from topicsound.options import ReportOptions
from topicsound.report import assets


@given(st.integers(0, 999), st.integers(1, 12), st.floats(0, 0.01))
def test_top_k_indices_match_a_stable_sort(seed, k, density):
    rng = np.random.default_rng(seed)
    values = rng.integers(5, size=2000) * (rng.random(2000) < density) + 0.01
    assert top_k_indices(values, k).tolist() == np.argsort(-values, kind="stable")[:k].tolist()


@given(st.integers(0, 999), st.floats(0, 0.9))
def test_q_values_match_scipy(seed, missing_fraction):
    rng = np.random.default_rng(seed)
    p_values = np.where(rng.random((9, 20)) < missing_fraction, np.nan, rng.random((9, 20)).round(2) ** 3)
    expected = p_values.copy()
    expected[~np.isnan(p_values)] = false_discovery_control(p_values[~np.isnan(p_values)])
    np.testing.assert_allclose(compute_q_values(p_values), expected)


@given(st.integers(0, 999), st.floats(-1, 1))
def test_frex_candidates_contain_the_top_words(seed, correlation):
    first, second = np.random.default_rng(seed).normal(size=(2, 2500))
    probabilities, exclusivities = first.round(1), (correlation * first + 0.1 * second).round(1)
    expected = np.argsort(-1 / (1 / rankdata(probabilities) + 1 / rankdata(exclusivities)), kind="stable")[:10]
    assert relevance._find_top_frex_words(probabilities, exclusivities, 10).tolist() == expected.tolist()


def test_relevance_rankings_match_the_definition():
    corpus = ts.Corpus.from_tokens([[f"w{word:03}" for word in range(300)]] * 4)
    fit = create_stub_fit(np.eye(4), np.random.default_rng(0).dirichlet(np.full(300, 0.5), 4), corpus)
    weights = np.linspace(0, 1, 11)
    scores = np.log(fit.topic_word[1]) - np.outer(weights, np.log(fit.topic_shares @ fit.topic_word))
    assert relevance.WordRelevance(fit).rank_words(1, weights, 15) == np.argsort(-scores)[:, :15].tolist()


@pytest.mark.parametrize("length", [0, 98, 99, 1000])
def test_compressed_chunks_form_one_zlib_stream(monkeypatch, length):
    monkeypatch.setattr(assets, "_CHUNK_BYTES", 100)
    url = assets.encode_compressed_json("x" * length)
    assert json.loads(zlib.decompress(base64.b64decode(url.partition(",")[2]))) == "x" * length


@pytest.mark.parametrize("edits", [{}, {"drop": [1], "merge": [[2, 3]]}])
def test_theme_findings_from_the_topics_equal_separate_ones(study, edits):
    study.choose(n_topics=16, alpha_sum=1)
    study.curate(**edits)
    selected_run, options = study._load_selected_run(), ReportOptions(group="country")
    shared = Findings(selected_run, selected_run.themes, options, Findings(selected_run, selected_run.topics, options))
    separate = Findings(selected_run, selected_run.themes, options)

    assert_frame_equal(shared.indicators, separate.indicators)
    assert_frame_equal(shared.specialization, separate.specialization)


def test_report_does_not_depend_on_jobs(study, monkeypatch):
    monkeypatch.setattr(task_pool, "_BLOCK_ROW_COUNT", 100)
    pages = []
    for jobs in (1, 5):
        for name in ("scores", "consensus", "curation"):
            shutil.rmtree(study.path / name, ignore_errors=True)
        pages.append([line for line in ts.Study(study.path, jobs=jobs).report().open() if ".xlsx" not in line])
    assert pages[0] == pages[1]
