"""The neural models' hyperparameters, stopping rule, failures and use of PyTorch."""

import subprocess
import sys

import numpy as np
import pytest
import torch

import topicsound as ts
from topicsound.models.neural.config import NetworkConfig

pytestmark = pytest.mark.filterwarnings("ignore:.*topics are unused")


def run_cli_without_pytorch(*arguments):
    # SciPy fails if sys.modules["torch"] is None, so an import hook hides the package instead.
    code = """
import runpy, sys
class BlockPyTorch:
    def find_spec(self, name, *_):
        if name == "torch":
            raise ModuleNotFoundError(name)
sys.meta_path.insert(0, BlockPyTorch())
runpy.run_module("topicsound", run_name="__main__")
"""
    return subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True)


def test_refitted_mixture_departs_from_fixed_after_third_epoch(corpus):
    def compute_log_likelihood(mixture, epochs):
        return ts.WTMGMM(4, mixture=mixture, iterations=epochs).fit(corpus).log_likelihood

    assert compute_log_likelihood("fixed", 3) == compute_log_likelihood("refitted", 3)
    assert compute_log_likelihood("fixed", 5) != compute_log_likelihood("refitted", 5)


def test_frozen_embeddings_keep_topics_in_span_of_vectors(corpus):
    matrix = np.random.default_rng(0).normal(size=(corpus.n_words, 6))
    basis = np.column_stack([matrix, np.ones(corpus.n_words)])
    vectors = ts.WordVectors(corpus.vocabulary, matrix)

    def compute_max_residual(embeddings):
        fit = ts.ETM(3, embeddings=embeddings, vectors=vectors, iterations=5, plain=True).fit(corpus)
        return np.linalg.lstsq(basis, np.log(fit.topic_word.T))[1].max()

    assert compute_max_residual("frozen") < 1e-8
    assert compute_max_residual("tuned") > 1e-4


@pytest.mark.parametrize("embeddings", ["frozen", "scratch"])
def test_etm_recovers_topics_with_other_embeddings(embeddings, corpus):
    expected_words = {"galaxy", "tumour", "climate", "network", "excavation", "battery", "market", "species"}
    top_words = ts.ETM(8, embeddings=embeddings).fit(corpus).top_words(5)
    assert len(expected_words & {word for words in top_words for word in words}) >= 7


def test_default_training_stops_at_convergence_and_records_environment(corpus):
    fit = ts.GSM(8).fit(corpus)
    assert fit.converged
    assert 20 < len(fit.trace) < 300
    assert fit.arrays["device"] == "cpu"
    assert fit.arrays["threads"] == 1


def test_plain_training_runs_every_epoch(corpus):
    assert len(ts.WLDA(8, iterations=40, plain=True).fit(corpus).trace) == 40


def test_divergence_raises_training_error(corpus, monkeypatch):
    unstable_config = NetworkConfig(hidden_sizes=(8,), input_encoding="counts", batch_size=50, learning_rate=1e9)
    monkeypatch.setattr(ts.GSM, "published_config", unstable_config)
    with pytest.raises(ts.TrainingError, match="diverged in epoch 1"):
        ts.GSM(4, plain=True).fit(corpus)


def test_fit_warns_about_collapsed_topics(corpus):
    with pytest.warns(UserWarning, match="WLDA, seed 0: 3 of 4 topics are unused"):
        fit = ts.WLDA(4, plain=True, iterations=1).fit(corpus)
    assert fit.collapsed_topics == [1, 2, 3]
    assert fit.model.get_fit_warning(fit).code == "collapsed_topics"


def test_training_preserves_pytorch_global_state(corpus):
    thread_count = torch.get_num_threads()
    generator_state = torch.get_rng_state()
    ts.GSM(4, iterations=2).fit_many(corpus, 3, jobs=2)
    assert torch.get_num_threads() == thread_count
    assert torch.equal(torch.get_rng_state(), generator_state)


def test_without_pytorch_report_succeeds_and_sweep_names_extra(corpus, tmp_path):
    ts.Study(tmp_path, corpus).sweep("gsm", topics=4, iterations=3, seeds=2)
    report_process = run_cli_without_pytorch("report", tmp_path)
    assert report_process.returncode == 0, report_process.stderr
    sweep_process = run_cli_without_pytorch("sweep", "--models", "etm", tmp_path)
    assert sweep_process.returncode == 2
    assert 'pip install ".[neural]"' in sweep_process.stderr


def test_fit_rejects_unavailable_device(corpus):
    with pytest.raises(ts.InputError, match="`device` is 'cuda:63'"):
        ts.ETM(4, device="cuda:63").fit(corpus)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="requires a CUDA device")
@pytest.mark.parametrize("model_class", [ts.ETM, ts.GSM, ts.WLDA, ts.WTMGMM])
def test_cuda_run_is_reproducible_and_matches_cpu_likelihood(model_class, corpus):
    first_fit, second_fit = model_class(8, device="cuda").fit_many(corpus, [0, 0])
    assert np.array_equal(first_fit.doc_topic, second_fit.doc_topic)
    assert first_fit.log_likelihood == pytest.approx(model_class(8).fit(corpus).log_likelihood, rel=0.02)
