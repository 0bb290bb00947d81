"""The sampled softmax against the full one, and sparse updates against torch.optim."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import topicsound as ts
from topicsound.models.neural.batches import build_batch
from topicsound.models.neural.config import PUBLISHED_ETM, TUNED
from topicsound.models.neural.network import NetworkContext
from topicsound.models.neural.optimizer import Adam
from topicsound.models.neural.priors import DirichletPrior
from topicsound.models.neural.variational import VariationalNetwork
from topicsound.models.neural.wasserstein import WassersteinNetwork
from topicsound.models.neural.word_sampling import WordSample, WordSampler

pytestmark = pytest.mark.filterwarnings("ignore:.*topics are unused")

CPU = torch.device("cpu")


class FixedOffset:
    """Replaces the generator, so that a test can integrate over the offset of a systematic sample."""

    value = 0.0

    def random(self):
        return self.value


@pytest.fixture
def low_threshold(monkeypatch):
    monkeypatch.setattr("topicsound.models.neural.base.MIN_WORD_SAMPLING_DOCUMENTS", 2)


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.lists(st.integers(0, 30), min_size=1, max_size=12), st.data())
def test_every_word_has_expected_weight_of_one(word_totals, data):
    entry_words = np.array(data.draw(st.lists(st.integers(0, len(word_totals) - 1), min_size=1, max_size=6)))
    offset = FixedOffset()
    sampler = WordSampler(np.array(word_totals), 4, offset)
    weight_sums = np.zeros(len(word_totals))
    for index in range(64):  # every inclusion probability is a multiple of 1/16
        offset.value = (index + 0.5) / 64
        sample = sampler.draw_sample(entry_words)
        assert len(set(sample.words)) == len(sample.words)
        assert set(sample.words[: sample.observed_count]) == set(entry_words)
        np.testing.assert_array_equal(sample.words[sample.entry_indices], entry_words)
        weight_sums[sample.words] += sample.weights
    np.testing.assert_allclose(weight_sums / 64, 1)


@pytest.mark.parametrize("vocabulary_size", [1000, 100_000])
def test_sample_size_does_not_grow_with_vocabulary(vocabulary_size):
    sampler = WordSampler(np.full(vocabulary_size, 5), vocabulary_size // 100, np.random.default_rng(0))
    assert len(sampler.draw_sample(np.array([0])).words) == pytest.approx(500 / 4, abs=2)


@pytest.mark.parametrize("is_wasserstein", [False, True])
def test_weighted_word_equals_its_copies_in_full_softmax(is_wasserstein):
    counts = np.zeros((6, 9))
    counts[:, 4:] = np.random.default_rng(0).poisson(2, (6, 5)) + 1
    word_counts = sparse.csr_array(counts)
    # Word 0, with a weight of 3, stands for the identical words 0, 1 and 2.
    sample = WordSample(np.array([4, 5, 6, 7, 8, 3, 0]), np.array([1.0] * 6 + [3.0]), 5, word_counts.indices - 4)

    def compute_gradients(word_sample):
        context = NetworkContext(TUNED, 4, 50, np.linspace(-1, 1, 9), np.random.default_rng(1), CPU)
        if is_wasserstein:
            network = WassersteinNetwork(context, prior=DirichletPrior(4, 1))
        else:
            network = VariationalNetwork(context)
        for table in network.parameters:
            if len(table) == 9:
                table.data[1:3] = table.data[0]
        loss = network.compute_loss(build_batch(word_counts, "counts", np.ones(9), torch.float32, CPU, word_sample))
        gradients = [item.to_dense() for item in torch.autograd.grad(loss.objective, network.parameters)]
        return loss, [torch.cat([item[:3].sum(0, True), item[3:]]) if len(item) == 9 else item for item in gradients]

    torch.testing.assert_close(compute_gradients(sample), compute_gradients(None))


@pytest.mark.parametrize("gathers_rows", [False, True], ids=["CPU kernel", "tensor operations"])
@pytest.mark.parametrize("config", [TUNED, PUBLISHED_ETM], ids=["default", "weight decay"])
def test_sparse_update_matches_pytorch_and_leaves_other_rows(config, gathers_rows, monkeypatch):
    if gathers_rows:
        monkeypatch.setattr(Adam, "_update_rows_in_place", Adam._update_gathered_rows)
    generator = np.random.default_rng(0)
    initial = torch.tensor(generator.normal(size=(7, 19)), dtype=torch.float32)
    rows = torch.tensor([5, 0, 3])
    table, expected = initial.clone().requires_grad_(), initial[rows]
    scale = torch.ones((), requires_grad=True)
    optimizer = Adam([table, scale], config)
    first_moment, second_moment, step_count = torch.zeros(3, 19), torch.zeros(3, 19), torch.zeros(())
    for _ in range(5):
        gradient = torch.tensor(generator.normal(0, 1e-6, (3, 19)), dtype=torch.float32)
        optimizer.run_step((torch.nn.functional.embedding(rows, table, sparse=True) * gradient).sum() + scale)
        torch.optim._functional.adam(
            *([tensor] for tensor in (expected, gradient, first_moment, second_moment)),
            [],
            [step_count],
            amsgrad=False,
            maximize=False,
            beta1=0.9,
            beta2=0.999,
            eps=1e-8,
            lr=config.learning_rate,
            weight_decay=config.weight_decay,
        )
    torch.testing.assert_close(table.detach(), initial.index_copy(0, rows, expected))


@pytest.mark.parametrize("model", [ts.ETM(8, embeddings="frozen"), ts.GSM(8), ts.WTMGMM(8)], ids=lambda m: m.name)
def test_sampled_run_is_repeatable_and_reaches_full_likelihood(model, corpus, low_threshold):
    model = model.replace(iterations=4)
    sampled, repeated, full = (variant.fit(corpus) for variant in (model, model, model.replace(algorithm=1)))
    np.testing.assert_array_equal(sampled.topic_word, repeated.topic_word)
    assert sampled.log_likelihood != full.log_likelihood
    assert sampled.log_likelihood == pytest.approx(full.log_likelihood, abs=0.05)
    assert "sampled softmax" in model.describe_training(sampled.arrays)
    assert "sampled softmax" not in model.describe_training(full.arrays)


@pytest.mark.parametrize("plain", [False, True])
def test_small_corpus_and_plain_model_use_full_softmax(plain, corpus, request):
    if plain:
        request.getfixturevalue("low_threshold")
    actual, expected = (ts.WLDA(4, iterations=1, plain=plain, algorithm=version).fit(corpus) for version in (2, 1))
    np.testing.assert_array_equal(actual.topic_word, expected.topic_word)


def test_study_in_format_1_continues_with_full_softmax(tmp_path, low_threshold):
    study = ts.Study(shutil.copytree(Path(__file__).parents[1] / "fixtures/format_1/study", tmp_path / "study"))
    directories = set(study.path.glob("runs/*"))

    study.sweep(ts.GSM(4, iterations=5), seeds=2)

    assert set(study.path.glob("runs/*")) == directories
    (path,) = study.path.glob("runs/gsm-*/seed-1.npz")
    with np.load(path) as arrays:
        assert "sampled_softmax" not in arrays
