"""Rendering the report and the comparison page from their templates."""

import platform
import warnings
from collections.abc import Mapping
from datetime import date
from functools import cache, partial
from importlib.metadata import version
from typing import Any, NamedTuple

import jinja2

from topicsound._internal.formatting import format_count
from topicsound._internal.task_pool import run_concurrently
from topicsound.analysis.comparison import PrevalenceComparison
from topicsound.analysis.facets import diagnose_facets
from topicsound.analysis.findings import METHOD_DESCRIPTION
from topicsound.analysis.inference import Inference
from topicsound.analysis.paper_tables import build_paper_tables
from topicsound.analysis.periods import diagnose_periods
from topicsound.analysis.selected_run import SelectedRun
from topicsound.analysis.validation import format_replication
from topicsound.command_syntax import render_for_command_line
from topicsound.corpus.generic_words import list_generic_words
from topicsound.diagnostics import Message
from topicsound.evaluation.configuration_scores import MAX_CONVERGED_GAIN
from topicsound.evaluation.definitions import entropy, graphs, stability
from topicsound.evaluation.reference_kinds import REFERENCE_KINDS
from topicsound.evaluation.registry import METRICS
from topicsound.evaluation.selection import SELECTION_METRICS
from topicsound.evaluation.support import MIN_CORE_SUPPORT
from topicsound.io.latex import render_latex
from topicsound.io.printed_tables import render_workbook
from topicsound.models.labels import format_configuration_label
from topicsound.options import ReportOptions, ScoreOptions
from topicsound.report.analyses import compute_analyses
from topicsound.report.assets import (
    JSON_OPTIONS,
    Download,
    build_csv_download,
    build_import_map,
    encode_compressed_json,
    encode_plotly_source,
)
from topicsound.report.commands import build_reproduction_commands
from topicsound.report.explorer import build_theme_items, build_topic_items
from topicsound.report.facts import EXPLANATION_BY_FLAG, list_flags
from topicsound.report.figures import THEME_COLOURS, Figure
from topicsound.report.heatmaps import build_prevalence_heatmaps
from topicsound.report.overview import build_overview
from topicsound.report.score_figures import build_metric_figures, build_period_figures
from topicsound.report.split_figure import build_split_figure, tabulate_splits
from topicsound.report.topic_map import build_topic_map
from topicsound.report.training_figures import build_convergence_figures, build_entropy_curve_figures
from topicsound.report.trend_figures import (
    build_corpus_difference_figure,
    build_corpus_time_series_figures,
    build_trending_topic_figures,
)
from topicsound.storage.curation import format_curation
from topicsound.storage.edits import MAX_NAME_LENGTH
from topicsound.tuning.results import compute_vector_coverages

_CITED_PACKAGES = ("topicsound", "numpy", "scipy", "numba", "simplemma")
_METRICS_BY_CITATION = {
    "Vázquez et al. (2022)": (graphs.RGS, graphs.VARIABILITY),
    "Koltcov et al. (2024)": (stability.STABLE_TOPICS, entropy.RENYI),
}


class Page(NamedTuple):
    html: str
    """A self-contained document."""
    figures: list[Figure]
    """The figures that have a plot, except those of the topic explorer."""


def render_report(selected_run: SelectedRun, score_options: ScoreOptions, report_options: ReportOptions) -> Page:
    """Render the report. Diagnostics about records that trends exclude are also issued as Python warnings."""
    corpus = selected_run.corpus
    scores = selected_run.scores
    analyses, _ = run_concurrently(lambda: compute_analyses(selected_run, report_options), encode_plotly_source)
    topics, periods, splits = analyses.topics, analyses.periods, analyses.splits
    topic_findings, theme_findings = analyses.topic_findings, analyses.theme_findings
    facet_warnings = diagnose_facets(topic_findings.facets, corpus, report_options)
    for warning in facet_warnings:
        warnings.warn(warning, stacklevel=3)
    weight_column = report_options.weight
    other_metrics = [name for name in METRICS if name not in SELECTION_METRICS]
    figures = {
        "trending_topics": build_trending_topic_figures(topic_findings),
        "theme_heatmaps": build_prevalence_heatmaps(theme_findings, weight_column),
        "topic_heatmaps": build_prevalence_heatmaps(topic_findings, weight_column),
        "topic_map": [build_topic_map(topics, analyses.similarities)],
        "splits": [build_split_figure(splits, selected_run.topics.numbers)] if splits else [],
        "selection_metrics": build_metric_figures(scores, SELECTION_METRICS),
        "other_metrics": [*build_metric_figures(scores, other_metrics), *build_entropy_curve_figures(scores)],
        "periods": build_period_figures(periods),
        "convergence": build_convergence_figures(scores),
    }
    paper_tables = build_paper_tables(topic_findings, theme_findings, selected_run, report_options)
    report_data = {
        "themes": build_theme_items(selected_run, analyses, weight_column),
        "topics": build_topic_items(selected_run, analyses, weight_column),
        "documents": analyses.document_data,
        "explanationByFlag": EXPLANATION_BY_FLAG,
        "themeColours": THEME_COLOURS,
        "curation": {"text": format_curation(selected_run.curation), "maxNameLength": MAX_NAME_LENGTH},
    }
    return _render_page(
        "report.html",
        selected_run,
        figures,
        corpus=corpus,
        corpus_summary=corpus.summary(),
        scores=scores,
        report_options=report_options,
        overview=build_overview(selected_run, topic_findings, theme_findings),
        topics=topics,
        list_flags=partial(list_flags, selected_run.flagged_topics),
        validation=selected_run.load_validation(),
        periods=periods,
        warnings=[
            *selected_run.diagnose_configuration(),
            *selected_run.diagnose_topic_names(),
            *diagnose_periods(periods),
            *facet_warnings,
            *scores.notes,
        ],
        report_data_url=encode_compressed_json(report_data),
        search_data=analyses.search_data,
        listed_document_count=len(analyses.document_indices),
        paper_tables=[
            Download("Excel (XLSX)", "paper_tables.xlsx", render_workbook(paper_tables)),
            Download("LaTeX", "paper_tables.tex", render_latex(paper_tables).encode()),
        ],
        split_table=splits and build_csv_download("Table of the splits (CSV)", "splits.csv", tabulate_splits(splits)),
        min_core_support=MIN_CORE_SUPPORT,
        max_converged_gain=MAX_CONVERGED_GAIN,
        commands=build_reproduction_commands(selected_run, score_options, report_options),
        **_build_method_context(selected_run),
    )


def _build_method_context(selected_run: SelectedRun) -> dict[str, Any]:
    """Build the variables that only the sections Corpus and Method use."""
    corpus = selected_run.base_fit.corpus
    models = [result.model for result in selected_run.scores.settings]
    ignored_words = set(selected_run.base_fit.ignored_words)
    generic_words = list_generic_words(corpus).to_dicts() if ignored_words else []
    return {
        "selection_metric": stability.SELECTION_SCORE,
        "findings_method": METHOD_DESCRIPTION,
        "generic_words": [row for row in generic_words if row["word"] in ignored_words],
        "added_stop_words": [corpus.vocabulary[word] for word in corpus.word_filter.removed],
        "metrics_by_citation": _METRICS_BY_CITATION,
        "reference_kinds": REFERENCE_KINDS,
        "vector_coverages": compute_vector_coverages(models, corpus),
        "outdated_labels": [format_configuration_label(model, models) for model in models if model.is_outdated],
    }


def render_comparison(selected_run: SelectedRun, inference: Inference, comparison: PrevalenceComparison) -> Page:
    """Render the page that compares topic prevalence in new records with that in the study's records."""
    topic_labels = selected_run.format_topic_labels()
    figures = {
        "overall": [build_corpus_difference_figure(comparison, topic_labels)],
        "by_year": build_corpus_time_series_figures(comparison, topic_labels),
    }
    return _render_page(
        "comparison.html",
        selected_run,
        figures,
        inference_summary=inference.summary(),
        study_record_count=int(comparison.study.overall.facet.record_counts[0]),
    )


def _render_page(
    template_name: str, selected_run: SelectedRun, figures: Mapping[str, list[Figure]], **context: Any
) -> Page:
    template = _get_environment().get_template(template_name)
    html = template.render(
        selected_run=selected_run,
        figures=figures,
        today=date.today().isoformat(),
        versions={package: version(package) for package in _CITED_PACKAGES},
        python_version=platform.python_version(),
        plotly_url=encode_plotly_source(),
        import_map=build_import_map(),
        **context,
    )
    return Page(html, [figure for section in figures.values() for figure in section if figure.plot])


@cache
def _get_environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("topicsound.report", "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_render_if_message,
    )
    environment.filters["format_count"] = format_count
    environment.filters["format_integer"] = "{:,}".format
    environment.filters["format_percent"] = lambda fraction, digits=0: f"{fraction:.{digits}%}"
    environment.filters["format_replication"] = format_replication
    environment.policies["json.dumps_kwargs"] = JSON_OPTIONS
    return environment


def _render_if_message(value: object) -> object:
    """Format a message in command-line syntax. The result is a plain string, which Jinja then escapes."""
    return render_for_command_line(value) if isinstance(value, Message) else value
