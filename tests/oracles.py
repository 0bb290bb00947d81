"""Brute-force reference implementations of the metrics and of LDA's posterior. They use no code from the package."""

import itertools
import math
from collections import Counter

import numpy as np
from scipy import stats

SMOOTHING = 1e-12
TIE_TOLERANCE = 1e-12
MIN_EXPECTED_VISITS = 5  # below this count, the chi-square approximation is unreliable


def compute_log_joint(documents, words, topics, alpha, beta, n_words):
    """Compute ln p(words, topics) of LDA by adding the tokens to Pólya urns one at a time."""
    doc_topic_counts = Counter()
    word_topic_counts = Counter()
    document_lengths = Counter()
    topic_counts = Counter()
    log_probability = 0.0
    for document, word, topic in zip(documents, words, topics, strict=True):
        topic_weight = doc_topic_counts[document, topic] + alpha[topic]
        log_probability += math.log(topic_weight / (document_lengths[document] + sum(alpha)))
        log_probability += math.log((word_topic_counts[word, topic] + beta) / (topic_counts[topic] + n_words * beta))
        doc_topic_counts[document, topic] += 1
        word_topic_counts[word, topic] += 1
        document_lengths[document] += 1
        topic_counts[topic] += 1
    return log_probability


def compute_enumeration_p_value(chain, documents, words, n_words, sample_count=20_000, thin=3):
    """Compute the chi-square p-value of a chain's state counts against the exact posterior, pooling rare states."""
    states = list(itertools.product(range(len(chain.alpha)), repeat=len(words)))
    joint = np.exp([compute_log_joint(documents, words, state, chain.alpha, chain.beta, n_words) for state in states])
    expected = joint / joint.sum() * sample_count
    visit_counts = Counter()
    for _ in range(sample_count):
        for _ in range(thin):
            chain.run_iteration()
        visit_counts[tuple(chain.state.topics.tolist())] += 1
    observed = np.array([visit_counts[state] for state in states])
    is_rare = expected < MIN_EXPECTED_VISITS
    if is_rare.any():
        observed = np.append(observed[~is_rare], observed[is_rare].sum())
        expected = np.append(expected[~is_rare], expected[is_rare].sum())
    return stats.chisquare(observed, expected).pvalue


def keep_strongest_edges(weights, edges_per_node):
    """Keep the highest weights in the upper triangle of a dense matrix, and their ties."""
    upper_triangle = np.triu(weights, 1)
    sorted_weights = np.sort(weights[np.triu_indices(len(weights), 1)])[::-1]
    if not len(sorted_weights):
        return upper_triangle
    edge_count = min(max(round(edges_per_node * len(weights)), 1), len(sorted_weights))
    return np.where(upper_triangle >= sorted_weights[edge_count - 1] - TIE_TOLERANCE, upper_triangle, 0)


def build_semantic_graph(doc_topic, edges_per_node):
    return keep_strongest_edges(np.sqrt(doc_topic) @ np.sqrt(doc_topic).T, edges_per_node)


def count_words(token_lists):
    vocabulary = sorted({word for words in token_lists for word in words})
    return np.array([[counter[word] for word in vocabulary] for counter in map(Counter, token_lists)])


def compute_tfidf_cosines(counts):
    document_frequencies = np.maximum((counts > 0).sum(axis=0), 1)
    vectors = np.log(1 + counts) * np.log((len(counts) + 1) / document_frequencies)
    vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-300)
    return vectors @ vectors.T


def compute_hybrid_weights(doc_topic, counts):
    cosines = compute_tfidf_cosines(counts)
    return 0.84 * cosines**2 + 0.085 * cosines + 0.075 * np.sqrt(doc_topic) @ np.sqrt(doc_topic).T


def build_hybrid_graph(doc_topic, counts, edges_per_node):
    return keep_strongest_edges(compute_hybrid_weights(doc_topic, counts), edges_per_node)


def build_jaccard_graph(item_sets, edges_per_node):
    weights = [[len(first & second) / max(len(first | second), 1) for second in item_sets] for first in item_sets]
    return keep_strongest_edges(np.array(weights), edges_per_node)


def compute_cosine(first, second):
    return (first * second).sum() / math.sqrt((first * first).sum() * (second * second).sum())


def compute_variability(graphs):
    return np.std([graph + graph.T for graph in graphs], axis=0).mean()


def compute_coherence(top_words, documents, metric, window_size):
    if metric == "u_mass":
        windows = [set(tokens) for tokens in documents]
    else:
        windows = [
            set(tokens[start : start + window_size])
            for tokens in documents
            for start in range(max(len(tokens) - window_size + 1, 1))
        ]

    def compute_probability(*words):
        return sum(window.issuperset(words) for window in windows) / len(windows)

    def compute_smoothed_joint(first, second):
        return compute_probability(first, second) + SMOOTHING

    def compute_log_conditional(first, second):
        return math.log(compute_smoothed_joint(first, second) / compute_probability(first))

    def compute_pmi(first, second):
        independent_joint = compute_probability(first) * compute_probability(second)
        return math.log(compute_smoothed_joint(first, second) / independent_joint)

    def compute_npmi(first, second):
        return compute_pmi(first, second) / -math.log(compute_smoothed_joint(first, second))

    if metric == "c_v":
        word_vectors = np.array([[compute_npmi(first, second) for second in top_words] for first in top_words])
        return np.mean([compute_cosine(vector, word_vectors.sum(axis=0)) for vector in word_vectors])
    score_pair = {"u_mass": compute_log_conditional, "c_uci": compute_pmi, "c_npmi": compute_npmi}[metric]
    return np.mean([score_pair(first, second) for first, second in itertools.combinations(top_words, 2)])


def find_matched_topics(first_run, second_run, threshold=90):
    """Return whether each topic of `first_run` reaches `threshold` in the best of all one-to-one assignments."""
    divergences = np.array([[stats.entropy(p, q) + stats.entropy(q, p) for q in second_run] for p in first_run])
    similarities = 100 * (1 - divergences / divergences.max())
    topics = range(len(first_run))
    assignments = [similarities[topics, permutation] for permutation in itertools.permutations(topics)]
    return max(assignments, key=lambda scores: ((scores >= threshold).sum(), scores.sum())) >= threshold


def compute_matched_hellinger(first_run, second_run):
    def compute_distance(p, q):
        return np.linalg.norm(np.sqrt(p) - np.sqrt(q)) / math.sqrt(2)

    return min(
        np.mean(list(map(compute_distance, first_run, permutation, strict=True)))
        for permutation in itertools.permutations(second_run)
    )
