"""The complete pipeline with tomotopy, gensim and NumPy: `python peer_job.py FILE OUTPUT ITERATIONS K:ALPHA:SEEDS...`.

The pipeline uses all cores, with one task per run in a process pool. Its functions are also the peers of single steps.
"""

import json
import multiprocessing
import sys
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
import tomotopy
from gensim.corpora import Dictionary
from gensim.models import CoherenceModel
from gensim.models.phrases import Phrases
from gensim.parsing.preprocessing import STOPWORDS
from gensim.utils import simple_preprocess
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from simplemma.strategies import DictionaryLookupStrategy
from threadpoolctl import threadpool_limits

COHERENCE_METRICS = ("c_npmi", "c_v", "u_mass")
ALPHA_SUM = 5

_BLOCK_SIZE = 1024
_MAX_GRAPH_DOCUMENTS = 20_000
_CANDIDATE_EDGE_MARGIN = 1.15


class PreparedTexts(NamedTuple):
    documents: list[list[str]]
    dictionary: Dictionary


class Matrices(NamedTuple):
    doc_topic: np.ndarray
    topic_word: np.ndarray


class Configuration(NamedTuple):
    n_topics: int
    alpha_sum: float
    seed_count: int


class _EdgeList(NamedTuple):
    rows: np.ndarray
    columns: np.ndarray
    weights: np.ndarray


class _RunResult(NamedTuple):
    graph: sparse.csr_array
    topic_word: np.ndarray


# Forked workers inherit this, so the corpus is not pickled for every task.
_worker_texts: PreparedTexts


def prepare_texts(texts: pl.Series) -> PreparedTexts:
    """Tokenise, remove stop words, lemmatise, detect phrases in two passes, and prune the vocabulary."""
    look_up_lemma = DictionaryLookupStrategy().get_lemma
    min_count = min(10, max(2, len(texts) // 200))

    @cache
    def get_lemma(word: str) -> str:
        return sys.intern((look_up_lemma(word, "en") or word).lower())

    documents = [
        [get_lemma(word) for word in simple_preprocess(text, max_len=40) if word not in STOPWORDS] for text in texts
    ]
    for _ in range(2):
        phrases = Phrases(documents, min_count=min_count, threshold=0.45, scoring="npmi").freeze()
        documents = [phrases[words] for words in documents]
    dictionary = Dictionary(documents)
    dictionary.filter_extremes(no_below=min_count, no_above=0.6, keep_n=None)
    return PreparedTexts([[word for word in words if word in dictionary.token2id] for words in documents], dictionary)


def train_lda(
    documents: list[list[str]], n_topics: int, seed: int, iterations: int, alpha_sum: float = ALPHA_SUM
) -> tomotopy.LDAModel:
    model = tomotopy.LDAModel(k=n_topics, alpha=alpha_sum / n_topics, eta=0.01, seed=seed)
    model.optim_interval = 0
    for words in documents:
        model.add_doc(words)
    model.train(iterations, workers=1)
    return model


def extract_matrices(model: tomotopy.LDAModel) -> Matrices:
    """Extract a model's distributions, with the words in alphabetical order."""
    doc_topic = np.array([document.get_topic_dist() for document in model.docs])
    topic_word = np.array([model.get_topic_word_dist(topic) for topic in range(model.k)])
    return Matrices(doc_topic, topic_word[:, np.argsort(list(model.used_vocabs))])


def compute_coherence(topics: list[list[str]], texts: PreparedTexts, metric: str) -> list[float]:
    """Compute the coherence of each topic, in one pass over the documents."""
    model = CoherenceModel(
        topics=topics, texts=texts.documents, dictionary=texts.dictionary, coherence=metric, processes=1
    )
    return model.get_coherence_per_topic()


def select_top_edges(
    rows: np.ndarray, columns: np.ndarray, weights: np.ndarray, node_count: int, edges_per_node: float
) -> sparse.csr_array:
    """Build a graph of the ``edges_per_node * node_count`` edges with the largest weights, including ties."""
    edge_budget = min(len(weights), round(edges_per_node * node_count))
    is_kept = weights >= np.partition(weights, -edge_budget)[-edge_budget]
    return sparse.csr_array((weights[is_kept], (rows[is_kept], columns[is_kept])), shape=(node_count, node_count))


def estimate_weight_threshold(root_proportions: np.ndarray, edges_per_node: float) -> float:
    """Estimate from sampled pairs the weight that admits 15% more edges than the graph needs."""
    rng = np.random.default_rng(0)
    node_count = len(root_proportions)
    row_sample = root_proportions[rng.choice(node_count, min(node_count, 2000), replace=False)]
    column_sample = root_proportions[rng.choice(node_count, min(node_count, 4000), replace=False)]
    edge_fraction = _CANDIDATE_EDGE_MARGIN * 2 * edges_per_node / node_count
    self_pair_fraction = 1 / node_count
    return float(np.quantile(row_sample @ column_sample.T, max(0, 1 - edge_fraction - self_pair_fraction)))


def build_semantic_graph(
    doc_topic: np.ndarray, edges_per_node: float, map_function: Callable[..., Iterable[_EdgeList]] = map
) -> sparse.csr_array:
    """Build the graph from float32 products of cache-sized blocks, filtered by an estimated weight threshold."""
    root_proportions = np.sqrt(doc_topic).astype(np.float32)
    node_count = len(root_proportions)
    threshold = estimate_weight_threshold(root_proportions, edges_per_node)

    def collect_edges(row_start: int) -> _EdgeList:
        row_block = root_proportions[row_start : row_start + _BLOCK_SIZE]
        edge_lists = []
        for column_start in range(row_start, node_count, _BLOCK_SIZE):
            weights = row_block @ root_proportions[column_start : column_start + _BLOCK_SIZE].T
            if column_start == row_start:
                weights = np.triu(weights, 1)
            flat_indices = np.flatnonzero(weights >= threshold)
            rows, columns = np.divmod(flat_indices.astype(np.int32), weights.shape[1])
            edge_lists.append(_EdgeList(rows + row_start, columns + column_start, weights.ravel()[flat_indices]))
        return _concatenate_edges(edge_lists)

    candidates = _concatenate_edges(list(map_function(collect_edges, range(0, node_count, _BLOCK_SIZE))))
    return select_top_edges(*candidates, node_count, edges_per_node)


def build_jaccard_graph(item_sets: list[set[str]], edges_per_node: float) -> sparse.csr_array:
    item_indices: dict[str, int] = {}
    columns = [item_indices.setdefault(item, len(item_indices)) for items in item_sets for item in items]
    set_sizes = np.array([len(items) for items in item_sets])
    row_offsets = np.concatenate([[0], set_sizes.cumsum()])
    incidence = sparse.csr_array((np.ones(len(columns), np.float32), columns, row_offsets))
    intersections = sparse.triu(incidence @ incidence.T, 1).tocoo()
    weights = intersections.data / (set_sizes[intersections.row] + set_sizes[intersections.col] - intersections.data)
    return select_top_edges(intersections.row, intersections.col, weights, len(item_sets), edges_per_node)


def compute_variability(graphs: list[sparse.csr_array]) -> float:
    mean = _average_graphs(graphs)
    mean_square = _average_graphs([graph.power(2) for graph in graphs])
    return 2 * np.sqrt((mean_square - mean.power(2)).data.clip(0)).sum() / graphs[0].shape[0] ** 2


def compute_rgs(graph: sparse.csr_array, reference: sparse.csr_array) -> float:
    return graph.multiply(reference).sum() / np.linalg.norm(graph.data) / np.linalg.norm(reference.data)


def count_stable_topics(topic_words: list[np.ndarray]) -> float:
    """Count the topics that match at 90% symmetric KL similarity, averaged over all pairs of runs."""
    log_topic_words = [np.log(topic_word) for topic_word in topic_words]
    match_counts = []
    for (first, log_first), (second, log_second) in combinations(zip(topic_words, log_topic_words, strict=True), 2):
        negative_entropies = (first * log_first).sum(axis=1)[:, None] + (second * log_second).sum(axis=1)
        divergences = negative_entropies - first @ log_second.T - log_first @ second.T
        match_counts.append((divergences[linear_sum_assignment(divergences)] <= 0.1 * divergences.max()).sum())
    return float(np.mean(match_counts))


def compute_renyi_entropy(topic_word: np.ndarray) -> float:
    n_topics, n_words = topic_word.shape
    is_above_uniform = topic_word > 1 / n_words
    energy = -np.log(topic_word[is_above_uniform].sum() / n_topics)
    return float((energy - n_topics * np.log(is_above_uniform.mean())) / (n_topics - 1))


def _concatenate_edges(edge_lists: list[_EdgeList]) -> _EdgeList:
    return _EdgeList(*(np.concatenate(arrays) for arrays in zip(*edge_lists, strict=True)))


def _average_graphs(graphs: list[sparse.csr_array]) -> sparse.csr_array:
    return sum(graphs[1:], graphs[0]) / len(graphs)


def _run_training_task(
    configuration: Configuration, seed: int, iterations: int, edges_per_node: float, output_directory: Path
) -> _RunResult:
    n_topics, alpha_sum, _ = configuration
    doc_topic, topic_word = extract_matrices(train_lda(_worker_texts.documents, n_topics, seed, iterations, alpha_sum))
    np.savez(output_directory / f"{n_topics}-{alpha_sum}-{seed}.npz", doc_topic=doc_topic, topic_word=topic_word)
    return _RunResult(build_semantic_graph(doc_topic[:_MAX_GRAPH_DOCUMENTS], edges_per_node), topic_word)


def _run_coherence_task(topics: list[list[str]], metric: str) -> float:
    return float(np.mean(compute_coherence(topics, _worker_texts, metric)))


def _score_runs(runs: list[_RunResult], reference: sparse.csr_array) -> dict[str, float]:
    """Compute every metric except coherence for the runs of one configuration."""
    return {
        "variability": float(compute_variability([run.graph for run in runs])),
        "rgs": float(np.mean([compute_rgs(run.graph, reference) for run in runs])),
        "stable_topics": count_stable_topics([run.topic_word for run in runs]),
        "renyi": float(np.mean([compute_renyi_entropy(run.topic_word) for run in runs])),
    }


def run_pipeline(
    path: str, output_directory: Path, iterations: int, configurations: list[Configuration]
) -> list[dict[str, float]]:
    """Prepare the Parquet file at `path`, train and save the runs, and return the scores of each configuration."""
    global _worker_texts
    records = pl.read_parquet(path)
    texts = records.select(pl.concat_str("title", "text", separator=". ", ignore_nulls=True)).to_series()
    documents, dictionary = prepare_texts(texts)
    records = records.filter([bool(words) for words in documents])
    _worker_texts = PreparedTexts([words for words in documents if words], dictionary)
    edges_per_node = min(100, len(records) // 50)
    vocabulary = np.array(sorted(dictionary.token2id))
    reference_sets = [set(cell or ()) for cell in records["references"].head(_MAX_GRAPH_DOCUMENTS).to_list()]
    reference = build_jaccard_graph(reference_sets, edges_per_node)
    labels = {"ids": records["id"].cast(pl.String).to_list(), "words": vocabulary.tolist()}
    (output_directory / "labels.json").write_text(json.dumps(labels))

    scores = {}
    coherence_futures = {}
    with threadpool_limits(1), ProcessPoolExecutor(mp_context=multiprocessing.get_context("fork")) as pool:
        run_futures = {
            configuration: [
                pool.submit(_run_training_task, configuration, seed, iterations, edges_per_node, output_directory)
                for seed in range(configuration.seed_count)
            ]
            for configuration in sorted(configurations, reverse=True)  # the cores then finish at about the same time
        }
        for configuration, futures in run_futures.items():
            runs = [future.result() for future in futures]
            scores[configuration] = _score_runs(runs, reference)
            # One task scores the topics of all seeds, so that they share one pass over the documents.
            top_word_indices = np.vstack([np.argsort(-run.topic_word, axis=1)[:, :10] for run in runs])
            topics = vocabulary[top_word_indices].tolist()
            for metric in COHERENCE_METRICS:
                coherence_futures[configuration, metric] = pool.submit(_run_coherence_task, topics, metric)
    for (configuration, metric), future in coherence_futures.items():
        scores[configuration][metric] = future.result()
    return [scores[configuration] for configuration in configurations]


def main() -> None:
    path, output_directory, iterations, *grid = sys.argv[1:]
    fields = (entry.split(":") for entry in grid)
    configurations = [Configuration(int(topics), float(alpha_sum), int(seeds)) for topics, alpha_sum, seeds in fields]
    print(json.dumps(run_pipeline(path, Path(output_directory), int(iterations), configurations)))


if __name__ == "__main__":
    main()
