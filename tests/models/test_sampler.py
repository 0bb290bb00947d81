"""The compiled kernel samples LDA's posterior, and keeps its counts consistent with its assignments."""

import hashlib
import inspect
import os
import platform
import subprocess
import sys
from itertools import pairwise

import numba
import numpy as np
import pytest
from chains import (
    ASYMMETRIC_ALPHA,
    DOCUMENT_LISTS,
    SIX_TOKEN_DOCUMENTS,
    assert_counts_match_assignments,
    compute_posterior_p_value,
    list_scheduled_tokens,
)
from hypothesis import given
from hypothesis import strategies as st
from oracles import compute_log_joint

import topicsound as ts
from topicsound.models.gibbs import chain as chain_module
from topicsound.models.gibbs import kernel
from topicsound.models.gibbs.blocks import build_schedule
from topicsound.models.gibbs.chain import Chain, compute_log_likelihood

# If this changes, stored runs are no longer reproducible: increase `current_algorithm` of every Gibbs model.
PINNED_TRAJECTORY_DIGEST = "f53b0e6173ff510a"


@pytest.mark.parametrize(
    ("documents", "alpha", "beta", "block_size"),
    [
        pytest.param(SIX_TOKEN_DOCUMENTS, ASYMMETRIC_ALPHA, 0.4, 1, id="single tokens"),
        pytest.param(SIX_TOKEN_DOCUMENTS, ASYMMETRIC_ALPHA, 0.4, 3, id="blocks"),
        pytest.param([["a"], ["b"]], np.linspace(0.2, 3, 37), 0.1, 2, id="topics in three vectors"),
    ],
)
def test_chain_samples_enumerated_posterior(documents, alpha, beta, block_size):
    assert compute_posterior_p_value(documents, alpha, beta, block_size) > 1e-3


def test_chain_is_exact_when_blocks_exhaust_their_attempts():
    # Two iterations in three change nothing here, so independent samples require more thinning.
    assert compute_posterior_p_value([[word] for word in "abcdef"], [0.5, 1.5], 0.3, 6, thinning=15) > 1e-3


@pytest.mark.parametrize(
    ("original", "mutation"),
    [
        pytest.param("len(state.word_topic) * beta", "beta", id="no vocabulary size"),
        pytest.param("return uniform < 1.0 - acceptance_probability", "return False", id="no rejection"),
    ],
)
@pytest.mark.extended
def test_enumeration_detects_mutated_kernel(original, mutation, monkeypatch):
    source = inspect.getsource(kernel)
    assert source.count(original) == 1
    mutant_globals = {"__name__": "mutant", "njit": numba.njit(error_model="numpy")}
    exec(source.replace(original, mutation).replace("@compile_kernel", "@njit"), mutant_globals)
    monkeypatch.setattr(chain_module, "sample_all_blocks", mutant_globals["sample_all_blocks"])
    assert compute_posterior_p_value(SIX_TOKEN_DOCUMENTS, ASYMMETRIC_ALPHA, 0.4, 3) < 1e-9


def test_every_position_in_full_block_samples_independently_from_prior():
    # With a huge beta the words carry no information, so the topic of a one-token document follows alpha.
    corpus = ts.Corpus.from_tokens([[f"w{doc}"] for doc in range(64)])
    alpha = np.arange(1.0, 51)
    chain = Chain(corpus, alpha, 1e6, seed=0, schedule=build_schedule(corpus, 64))
    samples = np.empty((4000, 64), int)
    for sample in samples:
        chain.run_iteration()
        sample[:] = chain.state.topics
    expected = len(samples) * alpha / alpha.sum()
    chi_squares = [((np.bincount(topics, minlength=50) - expected) ** 2 / expected).sum() for topics in samples.T]
    assert np.mean(chi_squares) == pytest.approx(49, abs=4)
    assert np.abs(np.corrcoef(samples.T) - np.eye(64)).max() < 0.07


@given(DOCUMENT_LISTS, st.integers(2, 70), st.integers(1, 64), st.sampled_from([1e-8, 0.01, 1e6]), st.integers(0, 99))
def test_counts_match_assignments_after_each_iteration(documents, n_topics, block_size, prior, seed):
    corpus = ts.Corpus.from_tokens(documents)
    chain = Chain(corpus, np.full(n_topics, prior), prior, seed, build_schedule(corpus, block_size))
    for _ in range(3):
        chain.run_iteration()
        assert_counts_match_assignments(chain)


@given(DOCUMENT_LISTS, st.integers(1, 64))
def test_schedule_covers_each_token_once_without_repeats_in_block(documents, block_size):
    corpus = ts.Corpus.from_tokens(documents)
    schedule = build_schedule(corpus, block_size)
    rows = schedule.rows[: corpus.n_tokens]
    words = schedule.words[: corpus.n_tokens]
    for document, row in zip(documents, schedule.doc_rows, strict=True):
        assert sorted(corpus.vocabulary[word] for word in words[rows == row]) == sorted(document)
    for start, end in pairwise(schedule.block_starts):
        assert 0 < end - start == len(set(rows[start:end])) == len(set(words[start:end])) <= block_size


def test_chains_on_one_corpus_use_one_schedule(planted):
    first_chain, second_chain = (Chain(planted.corpus, np.ones(2), 0.1, seed) for seed in range(2))
    assert first_chain.schedule is second_chain.schedule


@given(DOCUMENT_LISTS, st.booleans())
def test_log_likelihood_matches_oracle(documents, is_symmetric):
    corpus = ts.Corpus.from_tokens(documents)
    alpha = np.full(4, 0.3) if is_symmetric else np.array([0.1, 0.5, 1, 2])
    chain = Chain(corpus, alpha, 0.2, seed=0)
    docs, words = list_scheduled_tokens(chain)
    expected = compute_log_joint(docs, words, chain.state.topics.tolist(), alpha, 0.2, corpus.n_words) / corpus.n_tokens
    assert compute_log_likelihood(chain.copy_counts(), alpha, 0.2) == pytest.approx(expected, abs=1e-9)


def test_counts_exceed_uint16_without_overflow():
    corpus = ts.Corpus.from_tokens([["a"] * 140_000, *([["b", "c"]] * 20)])
    chain = Chain(corpus, np.array([0.1, 0.1]), 0.01, seed=0)
    for _ in range(3):
        chain.run_iteration()
    assert chain.state.word_topic.max() > 65_535
    assert chain.state.doc_topic.max() > 65_535
    assert_counts_match_assignments(chain)
    fit = ts.LDA(2, iterations=10).fit(corpus)
    assert fit.topic_word[0, 0] > 0.999


def test_chain_uses_and_improves_1000_topics(planted):
    chain = Chain(planted.corpus, np.full(1000, 0.05), 0.01, seed=0)
    initial_log_likelihood = compute_log_likelihood(chain.copy_counts(), chain.alpha, chain.beta)
    for _ in range(10):
        chain.run_iteration()
    assert_counts_match_assignments(chain)
    assert (chain.state.topic_totals[:1000] > 0).sum() > 900
    assert chain.state.topic_totals[992:1000].any()  # the last, partly filled vector
    assert compute_log_likelihood(chain.copy_counts(), chain.alpha, chain.beta) > initial_log_likelihood + 0.5


def test_generate_random_bits_matches_numpy_sfc64():
    generators = [np.random.SFC64(seed) for seed in range(16)]
    generator_state = np.array([generator.state["state"]["state"] for generator in generators]).T.copy()
    generate_bits = numba.njit(lambda state, output: kernel.generate_random_bits(state, output))
    output = np.zeros(16, np.uint64)
    for _ in range(20):
        generate_bits(generator_state, output)
        assert output.tolist() == [generator.random_raw() for generator in generators]


def compute_trajectory_digest():
    documents = [[f"w{(doc * 7 + index * index) % 211}" for index in range(20 + doc % 37)] for doc in range(500)]
    chain = Chain(ts.Corpus.from_tokens(documents), np.full(37, 0.1), 0.01, seed=5)
    for _ in range(20):
        chain.run_iteration()
    return hashlib.sha256(chain.state.topics.tobytes()).hexdigest()[:16]


def test_pinned_trajectory():
    assert compute_trajectory_digest() == PINNED_TRAJECTORY_DIGEST


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="compiles for an x86 processor")
@pytest.mark.extended
def test_pinned_trajectory_on_baseline_x86_with_bounds_checks(tmp_path):
    code = "import hashlib, numpy as np, topicsound as ts\nfrom topicsound.models.gibbs.chain import Chain\n"
    code += inspect.getsource(compute_trajectory_digest) + "print(compute_trajectory_digest())"
    numba_variables = {"CPU_NAME": "x86-64", "CPU_FEATURES": "", "BOUNDSCHECK": "1", "CACHE_DIR": str(tmp_path)}
    environment = os.environ | {f"NUMBA_{name}": value for name, value in numba_variables.items()}
    output = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    assert output.strip() == PINNED_TRAJECTORY_DIGEST
