"""Inputs and assertions for the tests of the Gibbs chains."""

import numpy as np
from hypothesis import strategies as st
from oracles import compute_enumeration_p_value

import topicsound as ts
from topicsound.models.gibbs.blocks import build_schedule
from topicsound.models.gibbs.chain import Chain

SIX_TOKEN_DOCUMENTS = [["a", "b", "a"], [], ["b", "c"], ["c"]]
ASYMMETRIC_ALPHA = [0.3, 0.7, 1.4]
DOCUMENT_LISTS = st.lists(st.lists(st.sampled_from("abcdefghij"), max_size=40), min_size=1, max_size=30).filter(any)


def list_scheduled_tokens(chain):
    """Return the document rows and the words of a chain's tokens, in the order of `chain.state.topics`."""
    token_count = len(chain.state.topics)
    return chain.schedule.rows[:token_count].tolist(), chain.schedule.words[:token_count].tolist()


def compute_posterior_p_value(documents, alpha, beta, block_size, thinning=3, chain_class=Chain):
    """Test a chain's visit counts against LDA's enumerated posterior."""
    corpus = ts.Corpus.from_tokens(documents)
    chain = chain_class(corpus, np.array(alpha), beta, seed=0, schedule=build_schedule(corpus, block_size))
    docs, words = list_scheduled_tokens(chain)
    return compute_enumeration_p_value(chain, docs, words, corpus.n_words, thin=thinning)


def count_assignments(rows, topics, shape):
    table = np.zeros(shape, int)
    np.add.at(table, (rows, topics), 1)
    return table


def assert_counts_match_assignments(chain):
    chain.get_tables()  # a sparse chain then updates its document-topic table
    state = chain.state
    docs, words = list_scheduled_tokens(chain)
    assert state.topics.max() < chain.n_topics
    assert np.array_equal(state.word_topic, count_assignments(words, state.topics, state.word_topic.shape))
    assert np.array_equal(state.doc_topic, count_assignments(docs, state.topics, state.doc_topic.shape))
    assert np.array_equal(state.topic_totals, np.bincount(state.topics, minlength=len(state.topic_totals)))
