"""Seed words steer named topics, and a subject that the corpus lacks is marked."""

import itertools
import math
import warnings
from collections import Counter

import numpy as np
import pytest
from chains import ASYMMETRIC_ALPHA, DOCUMENT_LISTS, SIX_TOKEN_DOCUMENTS, count_assignments, list_scheduled_tokens
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, stats

import topicsound as ts
from topicsound.corpus.synthetic import draw_tokens
from topicsound.corpus.word_filter import WordFilter, WordSpecificity
from topicsound.evaluation.support import assess_topics
from topicsound.models.gibbs.blocks import build_schedule
from topicsound.models.gibbs.seeding import SeededChain
from topicsound.models.seed_terms import get_seed_terms
from topicsound.models.trainable import Checkpoint

RARE_WORDS = ["t8w0", "t8w2", "t8w5"]
UNRELATED_WORDS = ["t0w1", "t1w1", "t2w1", "t3w1"]
SEED_WORDS = {"Rare": RARE_WORDS, "Absent": UNRELATED_WORDS}


@pytest.fixture(scope="module")
def rare_proportions():
    return np.where(np.arange(800) % 80 == 0, 0.4, 0.0)


@pytest.fixture(scope="module")
def rare_corpus(rare_proportions):
    """Eight common topics, and topic 8 with a prevalence of 0.5%. Each has 20 words of its own."""
    rng = np.random.default_rng(0)
    common = rng.dirichlet(np.full(8, 0.1), 800) * (1 - rare_proportions[:, None])
    word_weights = 1 / np.arange(3, 23)
    topic_word = np.kron(np.eye(9), word_weights / word_weights.sum())
    tokens, _ = draw_tokens(np.column_stack([common, rare_proportions]), topic_word, np.full(800, 40), rng)
    return ts.Corpus.from_tokens([[f"t{word // 20}w{word % 20}" for word in row] for row in tokens.reshape(800, 40)])


@pytest.fixture(scope="module")
def seeded_fits(rare_corpus):
    with pytest.warns(UserWarning, match="not found: 'Absent'"):
        return ts.LDA(8, iterations=200, seed_words=SEED_WORDS).fit_many(rare_corpus, 3, jobs=1)


def get_columns(fit):
    return {name: column for column, name in fit.model.get_seeded_topics(fit.arrays).items()}


def compute_asymmetric_log_joint(docs, words, topics, alpha, word_prior):
    """Add the tokens to Pólya urns one at a time. The documents' normalisers are constant, and are omitted."""
    word_topic, doc_topic, log_joint = word_prior.copy(), Counter(), 0.0
    for doc, word, topic in zip(docs, words, topics, strict=True):
        log_joint += math.log((doc_topic[doc, topic] + alpha[topic]) * word_topic[word, topic])
        log_joint -= math.log(word_topic[:, topic].sum())
        word_topic[word, topic] += 1
        doc_topic[doc, topic] += 1
    return log_joint


def test_seeded_chain_samples_enumerated_posterior_of_asymmetric_prior():
    corpus = ts.Corpus.from_tokens(SIX_TOKEN_DOCUMENTS)
    pseudo_counts = np.array([[2, 0, 0], [0, 0, 0], [1, 1, 0]])
    schedule = build_schedule(corpus, 3)
    chain = SeededChain(
        corpus, np.array(ASYMMETRIC_ALPHA), 0.4, 0, schedule, pseudo_counts=sparse.coo_array(pseudo_counts[:, :2])
    )
    visits = Counter()
    for iteration in range(60_000):
        chain.run_iteration()
        if iteration % 3 == 0:
            visits[tuple(chain.state.topics.tolist())] += 1
    states = list(itertools.product(range(3), repeat=6))
    observed = np.array([visits[state] for state in states])

    def compute_p_value(word_prior):
        tokens = list_scheduled_tokens(chain)
        joint = np.exp([compute_asymmetric_log_joint(*tokens, state, chain.alpha, word_prior) for state in states])
        expected = joint / joint.sum() * observed.sum()
        bins = np.unique(np.where(expected < 10, -1, np.arange(len(states))), return_inverse=True)[1]
        return stats.chisquare(np.bincount(bins, observed), np.bincount(bins, expected)).pvalue

    assert compute_p_value(pseudo_counts + 0.4) > 1e-3
    assert compute_p_value(0 * pseudo_counts + 0.4) < 1e-9


@given(DOCUMENT_LISTS, st.sampled_from([1, 70_000]), st.integers(0, 99))
def test_copied_counts_omit_pseudo_counts(documents, pseudo_count, seed):
    corpus = ts.Corpus.from_tokens(documents)
    pseudo_counts = sparse.coo_array(np.full((corpus.n_words, 2), pseudo_count))
    chain = SeededChain(corpus, np.ones(3), 0.1, seed, pseudo_counts=pseudo_counts)
    chain.run_iteration()
    expected = count_assignments(list_scheduled_tokens(chain)[1], chain.state.topics, (corpus.n_words, 3))
    assert np.array_equal(chain.copy_counts().word_topic.toarray(), expected)
    assert np.array_equal(chain.state.word_topic[:, :3], expected + np.array([pseudo_count, pseudo_count, 0]))


def test_seeding_recovers_rare_topic_that_unseeded_model_misses(rare_corpus, rare_proportions, seeded_fits):
    unseeded = ts.LDA(8, iterations=200).fit(rare_corpus)
    assert np.corrcoef(rare_proportions, unseeded.doc_topic.T)[0, 1:].max() < 0.5
    assert unseeded.model.get_seeded_topics(unseeded.arrays) == {}
    for fit in [*seeded_fits, ts.build_consensus(seeded_fits)]:
        column = get_columns(fit)["Rare"]
        assert np.corrcoef(rare_proportions, fit.doc_topic[:, column])[0, 1] > 0.9
        assert all(word.startswith("t8") for word in fit.top_words()[column])
        assert np.all(np.diff(fit.topic_shares) <= 0)


def test_absent_subject_is_marked_and_has_no_support(seeded_fits):
    consensus = ts.build_consensus(seeded_fits)
    columns = get_columns(consensus)
    support = assess_topics(consensus, seeded_fits)
    assert support.support[columns["Absent (not found)"]] == 0
    assert support.statuses[columns["Absent (not found)"]] != "core"
    assert support.statuses[columns["Rare"]] == "core"
    for fit, labels in zip(seeded_fits, consensus.arrays["labels"], strict=True):
        assert np.flatnonzero(labels == columns["Rare"]).tolist() == [get_columns(fit)["Rare"]]


@pytest.mark.filterwarnings("ignore:.*not found")
@pytest.mark.parametrize("options", [{}, {"plain": True}, {"learn_priors": True}])
def test_estimates_count_each_token_once_even_without_free_topics(rare_corpus, options):
    seed_words = {"A": ["t0w0", "t0w1"], "B": ["t1w0", "t1w1"], "C": ["t2w0", "t2w1"]}
    fits = ts.LDA(3, iterations=60, seed_words=seed_words, **options).fit_many(rare_corpus, 2, jobs=1)
    assert np.allclose(fits[0].topic_word_counts.sum(axis=0), np.bincount(rare_corpus.tokens))
    consensus = ts.build_consensus(fits)
    for column, words in zip(get_columns(consensus).values(), seed_words.values(), strict=True):
        assert consensus.topic_word[:, rare_corpus.vocabulary.index(words[0])].argmax() == column


def test_run_depends_on_neither_checkpoints_nor_order_of_documents_and_words(rare_corpus):
    model = ts.LDA(4, iterations=60, seed_words={"Rare": RARE_WORDS, "common": "t0w0, t0w1"})
    assert model == ts.LDA(4, iterations=60, seed_words={"common": ["T0W1", "t0w0"], "Rare": RARE_WORDS[::-1]})
    expected = model.fit(rare_corpus)
    outcome = None
    while outcome is None or isinstance(outcome, Checkpoint):
        outcome = model.resume_training(rare_corpus, 0, checkpoint=outcome, timeout_seconds=0, on_work=lambda _: None)
    assert all(np.array_equal(outcome.arrays[key], array) for key, array in expected.arrays.items())
    assert np.array_equal(model.fit(rare_corpus.select(np.arange(800)[::-1])).topic_word, expected.topic_word)


def test_entries_match_inflections_and_phrases():
    texts = [
        f"A kiln will fire the sherd of a bronze {noun} of any age." for noun in ("axe", "pin", "cup", "sword") * 5
    ]
    corpus = ts.read(
        {"text": [f"{text} Site {index}." for index, text in enumerate(texts)]},
        language="en",
        phrases=False,
        max_share=1,
    )
    vocabulary = [{"age": "bronze_age", "axe": "bronze_axe"}.get(word, word) for word in corpus.vocabulary]
    object.__setattr__(corpus, "vocabulary", vocabulary)
    seed_words = {"A": ["Kilns", "bronze", "kettle"], "B": ["Bronze-Ages", "fire a sherd", "sherd fire"]}
    topics = get_seed_terms(corpus, ts.LDA(3, seed_words=seed_words).seed_words)
    words = np.array(vocabulary)
    assert {
        entry: [set(words[list(terms)]) for terms in match] for topic in topics for entry, match in topic.items()
    } == {
        "kilns": [{"kiln"}],
        "bronze": [{"bronze", "bronze_axe"}],
        "kettle": [],
        "bronze-ages": [{"bronze_age"}],
        "fire a sherd": [{"fire"}, {"sherd"}],
        "sherd fire": [],
    }


def test_generic_seed_words_are_modelled(rare_corpus):
    is_generic = np.isin(rare_corpus.vocabulary, ["t8w0", "t8w2", "t7w0"])
    corpus = rare_corpus.select(slice(None))
    object.__setattr__(corpus, "word_filter", WordFilter(specificity=WordSpecificity(1.0 - is_generic, is_generic)))
    fit = ts.LDA(6, iterations=100, seed_words={"Rare": ["t8w0", "t8w2"]}).fit(corpus)
    assert fit.ignored_words == ["t7w0"]
    assert {"t8w0", "t8w2"} < set(fit.top_words()[get_columns(fit)["Rare"]])


def test_unknown_words_warn_and_topic_without_known_word_is_error(rare_corpus):
    with pytest.warns(UserWarning, match="4 seed words of 'Rare', the vocabulary lacks 1: 'kiln'"):
        ts.LDA(4, iterations=60, seed_words={"Rare": [*RARE_WORDS, "kiln"]}).fit(rare_corpus)
    with pytest.raises(ts.InputError, match=r"None of the words of 'Pottery'.*'kiln'"):
        ts.LDA(4, seed_words={"Rare": RARE_WORDS, "Pottery": ["kiln"]}).fit(rare_corpus)


def test_one_known_word_of_many_is_not_found(rare_corpus):
    with warnings.catch_warnings(action="ignore"):
        seed_words = {"Pottery": ["kiln", "sherd", "t1w0"], "Single": ["t0w0"]}
        fit = ts.LDA(8, iterations=60, seed_words=seed_words).fit(rare_corpus)
    assert get_columns(fit).keys() == {"Pottery (not found)", "Single"}


@pytest.mark.parametrize(
    ("seed_words", "message"),
    [
        (["kiln", "sherd"], "expected a file, or a dict"),
        ({"A": [1]}, "expected a file, or a dict"),
        ({" ": ["kiln"]}, "expected a file, or a dict"),
        ({"A": []}, "'A' in `seed_words` has no words"),
        ({"A": "a", "B": "b", "C": "c"}, "has 3 topics, but `n_topics` is 2"),
        ({"A": list(map(str, range(10_001)))}, "the limit is 10,000"),
    ],
)
def test_invalid_seed_words_are_rejected(seed_words, message):
    with pytest.raises(ts.InputError, match=message):
        ts.LDA(2, seed_words=seed_words)


def test_unseeded_parameters_omit_seed_words():
    assert "seed_words" not in ts.LDA(5, seed_words={}).get_parameters()
