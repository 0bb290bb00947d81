import warnings
from typing import NamedTuple

import numpy as np
import pytest

import topicsound as ts


@pytest.fixture(scope="session")
def native_fit(scored_study):
    """A run with 300 documents and 8 topics. It models all words, as another tool's run would."""
    return scored_study.fit().model.fit(ts.filter_corpus(scored_study.corpus, generic_words="keep"))


@pytest.fixture
def compute_agreement(empty_study, native_fit):
    """A function that scores a run imported into `empty_study` against `native_fit`, topic by topic.

    The score is the smaller of two medians over matched topics: of the Bhattacharyya coefficient of their word
    distributions, and of the correlation of their proportions.
    """

    def compute_agreement(run):
        imported_fit = empty_study.fit(run.model, run.seed)
        coefficients = np.sqrt(native_fit.topic_word) @ np.sqrt(imported_fit.topic_word).T
        correlations = [
            np.corrcoef(native_fit.doc_topic[:, topic], imported_fit.doc_topic[:, matched_topic])[0, 1]
            for topic, matched_topic in enumerate(coefficients.argmax(axis=1))
        ]
        return min(np.median(coefficients.max(axis=1)), np.median(correlations))

    return compute_agreement


class StoredRun(NamedTuple):
    """An imported run, with its topics in the library's order."""

    topics: list[int]
    doc_topic: np.ndarray
    word_probabilities: list[dict[str, float]]
    warning_codes: list[str]

    def assert_has_top_words(self, top_words_by_topic):
        """Check that each topic's (word, weight) pairs are its top words, in proportion to their weights."""
        assert self.topics == list(top_words_by_topic)
        for probabilities, pairs in zip(self.word_probabilities, top_words_by_topic.values(), strict=True):
            weights = np.array([weight for _, weight in pairs])
            actual = np.array([probabilities[word] for word, _ in pairs])
            assert actual / max(probabilities.values()) == pytest.approx(weights / weights.max(), abs=1e-3)


@pytest.fixture
def import_model(empty_study):
    """A function that imports a model into `empty_study`, and reads the stored run."""

    def import_model(model, **arguments):
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            run = empty_study.import_run(model, **arguments)
        fit = empty_study.fit(run.model, run.seed)
        topic_order = np.argsort(fit.arrays["their_numbers"])
        return StoredRun(
            fit.arrays["their_numbers"][topic_order].tolist(),
            fit.doc_topic[:, topic_order],
            [dict(zip(fit.vocabulary, row, strict=True)) for row in fit.topic_word[topic_order]],
            [warning.code for warning in run.warnings],
        )

    return import_model
