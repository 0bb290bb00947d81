"""GLDA and GLDAW. They have no joint distribution, so their transitions are compared with a plain-Python reference."""

from collections import Counter, defaultdict
from functools import partial

import numpy as np
import pytest
from chains import (
    ASYMMETRIC_ALPHA,
    DOCUMENT_LISTS,
    SIX_TOKEN_DOCUMENTS,
    assert_counts_match_assignments,
    compute_posterior_p_value,
    count_assignments,
    list_scheduled_tokens,
)
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import topicsound as ts
from topicsound.models.gibbs.blocks import build_schedule
from topicsound.models.gibbs.variants import DeferredGranulatedChain, DeferredUrnChain, GranulatedChain, UrnChain
from topicsound.models.trainable import TrainingResult

ALPHA = [0.3, 0.9]
BETA = 0.4
NEIGHBOURS = np.array([[1, 2], [2, -1], [-1, -1]])


@pytest.mark.parametrize(
    "chain_class",
    [partial(UrnChain, neighbours=NEIGHBOURS, weight=0.0), partial(GranulatedChain, window=0)],
    ids=["GLDAW with weight 0", "GLDA with window 0"],
)
def test_disabled_extension_samples_lda_posterior(chain_class):
    assert compute_posterior_p_value(SIX_TOKEN_DOCUMENTS, ASYMMETRIC_ALPHA, 0.4, 3, 6, chain_class) > 1e-3


@pytest.mark.parametrize(
    "chain_class",
    [partial(UrnChain, neighbours=NEIGHBOURS, weight=1.0), partial(GranulatedChain, window=1)],
    ids=["GLDAW with weight 1", "GLDA with window 1"],
)
def test_enabled_extension_departs_from_lda_posterior(chain_class):
    assert compute_posterior_p_value(SIX_TOKEN_DOCUMENTS, ASYMMETRIC_ALPHA, 0.4, 3, chain_class=chain_class) < 1e-9


def compute_conditional(topics, token, docs, words, neighbour_weight=0):
    """Compute the distribution of one token's topic from a recount of all other tokens."""
    doc_counts = np.zeros(2)
    word_topic = np.zeros((3, 2))
    for other in set(range(len(topics))) - {token}:
        if docs[other] == docs[token]:
            doc_counts[topics[other]] += 1
        word_topic[words[other], topics[other]] += 1
        for neighbour in NEIGHBOURS[words[other]]:
            if neighbour >= 0:
                word_topic[neighbour, topics[other]] += neighbour_weight
    weights = (doc_counts + ALPHA) * (word_topic[words[token]] + BETA) / (word_topic.sum(axis=0) + 3 * BETA)
    return weights / weights.sum()


def compute_iteration_distribution(initial_state, list_transitions):
    """Compute the distribution of states after one iteration, which applies one transition for each token."""
    probabilities = {initial_state: 1.0}
    for token in range(len(initial_state)):
        next_probabilities = Counter()
        for state, probability in probabilities.items():
            for next_state, transition_probability in list_transitions(state, token, initial_state):
                next_probabilities[next_state] += probability * transition_probability
        probabilities = next_probabilities
    return probabilities


def assert_transitions_match(chain, list_transitions):
    """Test the chain's transition counts. `list_transitions` gives the next states and their probabilities."""
    transition_counts = defaultdict(Counter)
    for _ in range(30_000):
        initial_state = tuple(chain.state.topics.tolist())
        chain.run_iteration()
        transition_counts[initial_state][tuple(chain.state.topics.tolist())] += 1
    chi_square = 0
    degrees_of_freedom = 0
    for initial_state, observed in transition_counts.items():
        probabilities = compute_iteration_distribution(initial_state, list_transitions)
        assert observed.keys() <= probabilities.keys()
        expected = {state: probability * observed.total() for state, probability in probabilities.items()}
        tested_states = [state for state, count in expected.items() if count > 5]
        chi_square += sum((observed[state] - expected[state]) ** 2 / expected[state] for state in tested_states)
        # The total constrains the counts only if every state is tested.
        degrees_of_freedom += min(len(tested_states), len(probabilities) - 1)
    assert degrees_of_freedom > 30
    assert stats.chi2.sf(chi_square, degrees_of_freedom) > 1e-3


def create_five_token_chain(chain_class, **arguments):
    corpus = ts.Corpus.from_tokens([["a", "b", "c", "a"], ["b"]])
    return chain_class(corpus, np.array(ALPHA), BETA, 0, build_schedule(corpus, 1), **arguments)


def reassign_tokens(state, tokens, new_topic):
    return tuple(new_topic if token in tokens else topic for token, topic in enumerate(state))


def test_gldaw_transitions_match_reversible_urn():
    chain = create_five_token_chain(UrnChain, neighbours=NEIGHBOURS, weight=0.7)
    docs, words = list_scheduled_tokens(chain)

    def list_transitions(state, token, _initial_state):
        for topic, probability in enumerate(compute_conditional(state, token, docs, words, 0.7)):
            yield reassign_tokens(state, [token], topic), probability

    assert_transitions_match(chain, list_transitions)


def test_glda_transitions_match_published_procedure():
    chain = create_five_token_chain(GranulatedChain, window=1)
    docs, words = list_scheduled_tokens(chain)

    def list_transitions(state, token, _initial_state):
        doc_tokens = [other for other in range(5) if docs[other] == docs[token]]
        for anchor in doc_tokens:
            window_tokens = [other for other in doc_tokens if abs(other - anchor) <= 1]
            for topic, probability in enumerate(compute_conditional(state, anchor, docs, words)):
                yield reassign_tokens(state, window_tokens, topic), probability / len(doc_tokens)

    assert_transitions_match(chain, list_transitions)


def count_word_topics(topics, words):
    return count_assignments(words, topics, (3, 2))


@pytest.mark.parametrize("window", [1, 2])
def test_deferred_glda_transitions_use_word_counts_from_before_group(window):
    chain = DeferredGranulatedChain(ts.Corpus.from_tokens([list("abcab")]), np.array(ALPHA), BETA, 0, window=window)
    _, words = list_scheduled_tokens(chain)

    def list_transitions(state, _token, initial_state):
        word_topic = count_word_topics(initial_state, words)
        for anchor in range(5):
            doc_counts = np.bincount(np.delete(state, anchor), minlength=2)
            word_counts = word_topic[words[anchor]] - np.eye(2)[initial_state[anchor]]
            weights = (doc_counts + ALPHA) * (word_counts + BETA) / (word_topic.sum(axis=0) + 3 * BETA)
            for topic, probability in enumerate(weights / weights.sum()):
                yield reassign_tokens(state, range(anchor - window, anchor + window + 1), topic), probability / 5

    assert_transitions_match(chain, list_transitions)


def test_deferred_gldaw_transitions_use_neighbour_counts_from_before_iteration():
    corpus = ts.Corpus.from_tokens([list("abcab")])
    chain = DeferredUrnChain(corpus, np.array(ALPHA), BETA, 0, neighbours=NEIGHBOURS, weight=2.0)
    _, words = list_scheduled_tokens(chain)
    adjacency = np.array([[word in row for row in NEIGHBOURS] for word in range(3)], int)

    def list_transitions(state, token, initial_state):
        other_topics = np.delete(state, token)
        word_topic = count_word_topics(other_topics, np.delete(words, token)) + BETA
        word_topic += 2 * adjacency @ count_word_topics(initial_state, words)
        weights = (np.bincount(other_topics, minlength=2) + ALPHA) * word_topic[words[token]] / word_topic.sum(axis=0)
        for topic, probability in enumerate(weights / weights.sum()):
            yield reassign_tokens(state, [token], topic), probability

    assert_transitions_match(chain, list_transitions)


@given(DOCUMENT_LISTS, st.integers(2, 40), st.integers(0, 50), st.integers(1, 5))
def test_deferred_counts_match_assignments(documents, n_topics, window, repeat_count):
    corpus = ts.Corpus.from_tokens([words * repeat_count for words in documents] * 2)
    arguments = (corpus, np.full(n_topics, 0.1), 0.1, 0)
    neighbours = np.roll(np.arange(corpus.n_words), 1)[:, None]
    glda_chain = DeferredGranulatedChain(*arguments, window=window)
    for chain in (glda_chain, DeferredUrnChain(*arguments, neighbours=neighbours, weight=0.3)):
        for _ in range(3):
            chain.run_iteration()
            assert_counts_match_assignments(chain)


@pytest.fixture(scope="module")
def large_corpus():
    return ts.synthetic_corpus(2000, n_topics=4, n_words=300, lengths=(50, 60), seed=1).corpus


@pytest.mark.parametrize("model_class", [ts.GLDA, ts.GLDAW])
def test_only_default_fit_of_version_3_defers_counts_and_it_resumes_exactly(model_class, large_corpus):
    def train(**options):
        return model_class(4, iterations=10, **options).fit(large_corpus)

    fit = train()
    assert not np.array_equal(fit.doc_topic, train(algorithm=2).doc_topic)
    assert np.array_equal(train(plain=True).doc_topic, train(plain=True, algorithm=2).doc_topic)
    outcome = None
    while not isinstance(outcome, TrainingResult):
        outcome = fit.model.resume_training(
            fit.training_corpus, 0, checkpoint=outcome, timeout_seconds=0, on_work=lambda work: None
        )
    assert np.array_equal(fit.model.compute_doc_topic(outcome.arrays), fit.doc_topic)


@given(DOCUMENT_LISTS, st.integers(2, 40), st.integers(1, 64), st.integers(0, 50))
def test_glda_counts_match_assignments(documents, n_topics, block_size, window):
    corpus = ts.Corpus.from_tokens(documents)
    chain = GranulatedChain(corpus, np.full(n_topics, 0.1), 0.1, 0, build_schedule(corpus, block_size), window=window)
    for _ in range(3):
        chain.run_iteration()
        assert_counts_match_assignments(chain)


def assert_urn_matches_assignments(chain, neighbours):
    assert_counts_match_assignments(chain)
    adjacency = np.array([[word in row for word in range(len(neighbours))] for row in neighbours], int)
    assert np.array_equal(chain.urn.word_topic, adjacency.T @ chain.state.word_topic)
    assert np.array_equal(chain.urn.topic_totals, chain.urn.word_topic.sum(axis=0))


@given(DOCUMENT_LISTS, st.integers(2, 40), st.integers(1, 64), st.integers(0, 99))
def test_gldaw_counts_match_assignments(documents, n_topics, block_size, seed):
    corpus = ts.Corpus.from_tokens(documents)
    generator = np.random.default_rng(seed)
    neighbours = np.full((corpus.n_words, 4), -1)
    for word, row in enumerate(neighbours):
        other_words = generator.permutation(np.delete(np.arange(corpus.n_words), word))[: generator.integers(5)]
        row[: len(other_words)] = other_words
    schedule = build_schedule(corpus, block_size)
    chain = UrnChain(corpus, np.full(n_topics, 0.1), 0.1, seed, schedule, neighbours=neighbours, weight=0.3)
    for _ in range(3):
        chain.run_iteration()
        assert_urn_matches_assignments(chain, neighbours)


def test_urn_counts_of_rare_neighbour_exceed_uint16_without_overflow():
    corpus = ts.Corpus.from_tokens([["a", "b", "c"]] * 50_000 + [["d"]])
    neighbours = np.array([[3], [3], [3], [0]])
    chain = UrnChain(corpus, np.array([1, 1.0]), 0.1, 0, neighbours=neighbours, weight=1.0)
    chain.run_iteration()
    assert chain.urn.word_topic.max() > 65_535
    assert_urn_matches_assignments(chain, neighbours)


def test_gldaw_with_weight_0_is_identical_to_lda(corpus):
    gldaw_fit = ts.GLDAW(6, neighbour_weight=0, iterations=20).fit(corpus)
    lda_fit = ts.LDA(6, beta=0.1, iterations=20).fit(corpus)
    assert np.array_equal(gldaw_fit.doc_topic, lda_fit.doc_topic)
    assert np.array_equal(gldaw_fit.topic_word, lda_fit.topic_word)


def test_gldaw_topic_word_counts_include_neighbour_counts(corpus):
    fit = ts.GLDAW(4, neighbours=3, iterations=10, plain=True).fit(corpus)
    frequencies = np.bincount(corpus.tokens)
    neighbour_counts = np.bincount(fit.arrays["neighbours"].ravel(), np.repeat(frequencies, 3), corpus.n_words)
    assert fit.model.neighbour_weight == 1
    assert fit.topic_word_counts.sum(axis=0) == pytest.approx(frequencies + neighbour_counts)
