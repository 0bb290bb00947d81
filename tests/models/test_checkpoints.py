"""Checkpoints of Gibbs runs."""

import math

import numpy as np
import pytest

import topicsound as ts
from topicsound.models.trainable import Checkpoint, TrainingResult

SEED = 3


@pytest.fixture(scope="module")
def small_corpus(corpus):
    return corpus.select(range(60))


def resume_run(model, corpus, checkpoint, timeout_seconds=0, on_work=lambda work: None):
    return model.resume_training(corpus, SEED, checkpoint=checkpoint, timeout_seconds=timeout_seconds, on_work=on_work)


def create_checkpoint_after(model, corpus, iteration_count):
    checkpoint = None
    for _ in range(iteration_count):
        checkpoint = resume_run(model, corpus, checkpoint)
    return checkpoint


def assert_arrays_equal(actual, expected):
    assert actual.keys() == expected.keys()
    for key, array in expected.items():
        np.testing.assert_array_equal(actual[key], array, err_msg=key, strict=True)


@pytest.mark.parametrize(
    "model",
    [
        pytest.param(ts.LDA(4, iterations=45, plain=True, learn_priors=True), id="plain with learned priors"),
        pytest.param(ts.LDA(4, iterations=130, learn_priors=True), id="refined with learned priors"),
        pytest.param(ts.LDA(12, iterations=900, alpha_sum=0.1), id="refined at full length"),
        pytest.param(ts.LDA(4, iterations=60), id="merge rounds without iterations"),
        pytest.param(ts.GLDA(4, iterations=100), id="glda"),
        pytest.param(ts.GLDAW(4, iterations=100), id="gldaw"),
    ],
)
def test_resuming_after_every_iteration_gives_identical_run(model, small_corpus):
    expected_fit = model.fit(small_corpus, SEED)
    estimated_work = model.estimate_training_seconds(small_corpus)
    reported_work = []
    checkpoint_count = 0
    outcome = resume_run(expected_fit.model, small_corpus, None, on_work=reported_work.append)
    while isinstance(outcome, Checkpoint):
        checkpoint_count += 1
        assert sum(reported_work) + outcome.remaining_work == pytest.approx(estimated_work)
        outcome = resume_run(expected_fit.model, small_corpus, outcome, on_work=reported_work.append)
    assert checkpoint_count == expected_fit.trace[-1, 0] - 1
    assert_arrays_equal(outcome.arrays, expected_fit.arrays)
    assert sum(reported_work) == pytest.approx(estimated_work)


def test_resuming_does_not_modify_checkpoint(small_corpus):
    model = ts.GLDA(4, iterations=100)
    checkpoint = create_checkpoint_after(model, small_corpus, 80)
    original_arrays = {key: array.copy() for key, array in checkpoint.arrays.items()}
    assert isinstance(resume_run(model, small_corpus, checkpoint, math.inf), TrainingResult)
    assert_arrays_equal(checkpoint.arrays, original_arrays)


def test_checkpoint_keeps_its_stored_keys(small_corpus):
    checkpoint = create_checkpoint_after(ts.GLDA(4, iterations=100), small_corpus, 80)
    assert checkpoint.arrays["done"] == 80
    assert checkpoint.arrays.keys() == {
        *("topics", "generator", "alpha", "beta", "anchors"),
        *("sum_word_topic", "sum_doc_topic", "sum_earlier_word_topic", "sum_earlier_doc_topic"),
        *("done", "trace", "work_left"),
    }
