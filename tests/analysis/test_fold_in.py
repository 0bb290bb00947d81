"""The kernel that infers the topic proportions of new documents under fixed topics."""

import numpy as np
import pytest

from topicsound.models.fold_in import fold_in_documents


def compute_reference_fold_in(tokens, topic_word, alpha):
    """Iterate the zero-order collapsed variational update (CVB0) to its fixed point."""
    responsibilities = (topic_word[:, tokens] * alpha[:, None]).T
    for _ in range(500):
        responsibilities /= responsibilities.sum(axis=1, keepdims=True)
        for index, word in enumerate(tokens):
            weights = topic_word[:, word] * (np.delete(responsibilities, index, axis=0).sum(axis=0) + alpha)
            responsibilities[index] = weights / weights.sum()
    return (responsibilities.sum(axis=0) + alpha) / (len(tokens) + alpha.sum())


@pytest.mark.parametrize("n_topics", [2, 16, 37])
def test_fold_in_converges_to_reference_fixed_point(n_topics):
    generator = np.random.default_rng(n_topics)
    topic_word = generator.dirichlet(np.full(30, 0.3), n_topics)
    alpha = generator.uniform(0.3, 1, n_topics)
    tokens = generator.integers(30, size=25).astype(np.int32)

    empty_proportions, proportions = fold_in_documents(tokens, np.array([0, 0, 25]), topic_word, alpha)

    assert empty_proportions == pytest.approx(alpha / alpha.sum())
    assert proportions == pytest.approx(compute_reference_fold_in(tokens, topic_word, alpha), abs=2e-3)
