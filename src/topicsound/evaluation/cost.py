"""Estimates of the time and the memory that scoring takes."""

from topicsound.corpus.corpus import Corpus
from topicsound.evaluation.graph_density import get_default_edges_per_node
from topicsound.evaluation.spec import MetricGroup
from topicsound.models.base import Model
from topicsound.models.trainable import TrainableModel
from topicsound.options import DEFAULT_GRAPH_SAMPLE

_MAX_GRAPH_BYTES_IN_MEMORY = 256_000_000  # beyond this, the variability metrics spill graphs to a temporary file
_MIN_SECONDS = 1e-3


def estimate_seconds_per_run(group: MetricGroup, corpus: Corpus, model: Model, document_count: int) -> float:
    """Estimate the time of one group's metrics, for graphs of `document_count` documents. It weights progress."""
    graph_seconds = 2e-10 * document_count**2 + _MIN_SECONDS
    match group:
        case MetricGroup.RUNS | MetricGroup.DERIVED:
            return 1e-7 * corpus.n_words * model.n_topics
        case MetricGroup.GRAPHS:
            return graph_seconds
        case MetricGroup.REFERENCE:
            return 1.5 * graph_seconds
        case MetricGroup.RETRAINING:
            return model.estimate_training_seconds(corpus) if isinstance(model, TrainableModel) else _MIN_SECONDS


def estimate_scoring_bytes(
    corpus: Corpus, model: Model, seed_count: int, document_count: int, edges_per_node: float
) -> int:
    """Estimate the peak memory of scoring one configuration, with graphs of `document_count` documents."""
    n_topics = model.n_topics
    edge_count = document_count * min(edges_per_node, document_count / 2)
    run_bytes = seed_count * 4 * model.estimate_resources(corpus).disk_bytes
    topic_bytes = (12 * seed_count + 24) * n_topics * corpus.n_words + 40 * n_topics**2
    stored_graph_bytes = 2 * min(_MAX_GRAPH_BYTES_IN_MEMORY, 12 * seed_count * edge_count)  # shared and spooled
    graph_bytes = 30 * edge_count + 20 * document_count * n_topics + stored_graph_bytes
    return int(run_bytes + 8 * len(corpus) * n_topics + max(topic_bytes, graph_bytes))


def estimate_peak_bytes(corpus: Corpus, model: Model, seed_count: int) -> int:
    """Estimate the peak memory of training a configuration and then scoring it with the default options."""
    document_count = min(len(corpus), DEFAULT_GRAPH_SAMPLE)
    edges_per_node = get_default_edges_per_node(document_count)
    scoring_bytes = estimate_scoring_bytes(corpus, model, seed_count, document_count, edges_per_node)
    return max(model.estimate_resources(corpus).training_bytes, scoring_bytes)
