"""The parts of an export, and the functions that produce each of them from the selected run."""

import threading
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from topicsound.analysis.findings import Findings
from topicsound.analysis.graphs import HybridGraphBuilder, build_document_graph
from topicsound.analysis.inference import build_topic_matrix_table
from topicsound.analysis.levels import TopicLevel
from topicsound.analysis.paper_tables import build_paper_tables
from topicsound.analysis.periods import build_period_table
from topicsound.analysis.selected_run import SelectedRun
from topicsound.corpus.generic_words import list_generic_words
from topicsound.corpus.ingestion_report import build_dropped_table
from topicsound.corpus.quantities import extract_years
from topicsound.diagnostics import Message
from topicsound.exporters.model_file import export_model
from topicsound.exporters.networks import Network, build_node_table, write_gexf
from topicsound.exporters.paper_tables import get_paper_table_writers
from topicsound.exporters.pyldavis import write_pyldavis_arguments
from topicsound.exporters.tables import build_metadata_table
from topicsound.exporters.vosviewer import write_vosviewer
from topicsound.metrics.inputs import Graph
from topicsound.options import ReportOptions
from topicsound.storage.model_file.writing import MODEL_FILE_REQUIREMENT, supports_model_file

type TableBuilder = Callable[[], pl.DataFrame]
type FindingsGetter = Callable[[str], Findings]
type FileWriter = Callable[[Path], None]

TABLE_PARTS = (
    "doc_topic",
    "topics",
    "doc_theme",
    "themes",
    "topic_word",
    "metadata",
    "scores",
    "families",
    "dropped",
    "generic_words",
    "graph",
    "trends",
    "indicators",
    "specialization",
    "theme_trends",
    "theme_indicators",
    "theme_specialization",
    "periods",
    "doc_certainty",
    "doc_topic_sd",
    "consensus_graph",
    "hybrid_graph",
    "intrusion",
)
FIXED_FILE_NAMES = {
    "gephi": "graph.gexf",
    "vosviewer": "vosviewer.json",
    "pyldavis": "pyldavis.npz",
    "model": "model.npz",
    "paper_tables": "paper_tables.xlsx",
    "paper_latex": "paper_tables.tex",
    "corpus": "corpus.tsv",
}
PARTS = (*TABLE_PARTS, *FIXED_FILE_NAMES)
COMPANION_PARTS = {"paper_tables": "paper_latex"}
"""The part that is always written with each key."""
GRAPH_PARTS = ("graph", "consensus_graph", "hybrid_graph", "gephi", "vosviewer")
"""In the order of building: the last two reuse the edges of "hybrid_graph"."""
BULK_PARTS = ("doc_topic", "topic_word", "metadata", "doc_certainty", "doc_topic_sd", "pyldavis", "model")
"""The large parts that need none of the findings, and can be written while those are estimated."""
PART_REQUIREMENTS = {
    **dict.fromkeys(
        ("trends", "theme_trends"), Message("a column of years, or a {param:group} saved by {command:report}")
    ),
    **dict.fromkeys(("specialization", "theme_specialization"), Message("a {param:group} saved by {command:report}")),
    "model": MODEL_FILE_REQUIREMENT,
    "families": "runs of two model families",
    "periods": "two periods of years with 100 documents each",
    **dict.fromkeys(("doc_certainty", "doc_topic_sd", "consensus_graph"), "two seeds"),
}
"""What a study must have for each part that is not always available."""

_MAX_NETWORK_EDGES_PER_NODE = 10  # neither Gephi nor VOSviewer can lay out many more
_NETWORK_WRITERS = {"gephi": write_gexf, "vosviewer": write_vosviewer}


def get_table_builders(
    selected_run: SelectedRun,
    options: ReportOptions,
    get_findings: FindingsGetter,
    *,
    include_periods: bool,
) -> dict[str, TableBuilder]:
    """Get a function for each available table. Periods must be scored to be known, so they are optional."""
    fit = selected_run.cached_fit
    corpus = selected_run.corpus
    record_ids, document_indices, metadata = corpus.with_copies()

    def build_record_table(level: TopicLevel, matrix: NDArray[np.float64]) -> pl.DataFrame:
        return build_topic_matrix_table("id", record_ids, matrix[document_indices], level.numbers, level.kind)

    builders: dict[str, TableBuilder] = {
        "doc_topic": lambda: build_record_table(selected_run.topics, fit.doc_topic),
        "doc_theme": lambda: build_record_table(selected_run.themes, selected_run.themes.fit.doc_topic),
        "themes": selected_run.build_theme_table,
        "topics": selected_run.build_topic_table,
        "topic_word": lambda: build_topic_matrix_table("word", corpus.vocabulary, fit.topic_word.T, fit.topic_numbers),
        "metadata": lambda: build_metadata_table(pl.Series("id", record_ids, pl.String), metadata),
        "scores": selected_run.scores.table,
        "dropped": partial(build_dropped_table, corpus.account),
        "generic_words": lambda: list_generic_words(corpus).with_columns(kept=~pl.col("word").is_in(fit.ignored_words)),
        "intrusion": selected_run.create_intrusion_sheet,
    }
    if selected_run.scores.families:
        builders["families"] = selected_run.scores.family_table
    builders |= _get_findings_builders(selected_run, options, partial(get_findings, "topic"))
    theme_builders = _get_findings_builders(selected_run, options, partial(get_findings, "theme"))
    builders |= {f"theme_{part}": builder for part, builder in theme_builders.items()}
    if include_periods and (periods := selected_run.score_periods(options.year)):
        builders["periods"] = partial(build_period_table, periods)
    if consensus := selected_run.consensus:
        builders |= {
            "doc_certainty": lambda: pl.DataFrame(
                {"id": record_ids, "certainty": consensus.certainty[document_indices]}
            ),
            "doc_topic_sd": lambda: build_record_table(selected_run.topics, consensus.share_sd),
        }
    return builders


def _get_findings_builders(
    selected_run: SelectedRun, options: ReportOptions, get_findings: Callable[[], Findings]
) -> dict[str, TableBuilder]:
    builders: dict[str, TableBuilder] = {"indicators": lambda: get_findings().indicators}
    if extract_years(selected_run.corpus.metadata, options.year) is not None or options.group:
        builders["trends"] = lambda: get_findings().build_trend_table()
    if options.group:
        builders["specialization"] = lambda: get_findings().specialization
    return builders


def get_file_writers(
    selected_run: SelectedRun, options: ReportOptions, get_findings: FindingsGetter
) -> dict[str, FileWriter]:
    """Get a function for each part that has a fixed format and requires a run, except `GRAPH_PARTS`."""
    fit = selected_run.cached_fit
    writers: dict[str, FileWriter] = {
        "pyldavis": partial(write_pyldavis_arguments, fit),
        **get_paper_table_writers(
            lambda: build_paper_tables(get_findings("topic"), get_findings("theme"), selected_run, options)
        ),
    }
    if supports_model_file(fit):
        writers["model"] = lambda path: export_model(selected_run.curated.copy_fit(), path)
    return writers


def get_graph_builders(selected_run: SelectedRun) -> dict[str, Callable[[], Graph]]:
    """Get a function for each available part in `GRAPH_PARTS`."""
    fit = selected_run.cached_fit
    edges_per_node, min_share = (selected_run.scores.graph[name] for name in ("edges_per_node", "min_share"))
    hybrid_builder = HybridGraphBuilder(fit, min_share)
    build_network_graph = cache(partial(hybrid_builder.build_graph, min(_MAX_NETWORK_EDGES_PER_NODE, edges_per_node)))
    builders: dict[str, Callable[[], Graph]] = {
        "graph": lambda: build_document_graph(fit.corpus, fit.doc_topic, edges_per_node, min_share),
        "hybrid_graph": partial(hybrid_builder.build_graph, edges_per_node),
        **dict.fromkeys(_NETWORK_WRITERS, build_network_graph),
    }
    if consensus := selected_run.consensus:
        builders["consensus_graph"] = partial(consensus.graph, edges_per_node)
    return builders


def get_graph_writers(selected_run: SelectedRun, options: ReportOptions) -> dict[str, Callable[[Graph, Path], None]]:
    """Get a function for each part in `GRAPH_PARTS` that has a fixed format."""
    fit = selected_run.cached_fit

    @cache
    def build_nodes() -> pl.DataFrame:
        years = extract_years(fit.corpus.metadata, options.year)
        return build_node_table(fit, selected_run.format_topic_labels(), years)

    def write_network(part: str, graph: Graph, path: Path) -> None:
        with lock:
            nodes = build_nodes()
        _NETWORK_WRITERS[part](Network(nodes, graph), path)

    lock = threading.Lock()
    return {part: partial(write_network, part) for part in _NETWORK_WRITERS}
