"""Plot the results of vazquez.py and koltcov.py as SVG files. It requires the extra `figures`, and Chrome."""

import argparse
from pathlib import Path
from typing import NamedTuple

import kaleido
import polars as pl
from plotly.graph_objects import Figure
from plotly.subplots import make_subplots

from topicsound.report.figures import SYMBOLS, get_colour

CORPUS = pl.col("corpus")
LABEL = pl.col("label")
ALPHA_SUM = pl.col("alpha_sum")
LABEL_WITH_ALPHA = pl.format("{}, alpha sum {}", LABEL, ALPHA_SUM.cast(pl.String).str.strip_suffix(".0"))
IS_SYNTHETIC = CORPUS.str.starts_with("generated")
HAS_DEFAULT_PRUNING = ~CORPUS.str.contains("level")
HAS_ENOUGH_POINTS = pl.col("n_topics").n_unique().over(CORPUS) > 2

KOLTCOV_MODEL_LABELS = ["LDA", "GLDAW", "ETM", "GSM", "W-LDA", "WTM-GMM"]
GIBBS_MODEL_LABELS = ["LDA", "GLDAW", "refined LDA", "refined GLDAW"]
LEGEND_ORDER = [*KOLTCOV_MODEL_LABELS, "refined LDA", "refined GLDAW", "plain", "learned priors", "refined"]

GRAPH_METRICS = {"variability": "V", "scale_free_variability": "Scale-free V", "rgs": "RGS"}
KOLTCOV_METRICS = {"paper_coherence": "u_mass", "stable_topics": "Stable topics", "renyi": "Rényi entropy"}
ABSOLUTE_STABILITY_METRICS = {
    "reproducible_topics": "Reproducible topics",
    "relative_hellinger": "Hellinger: matched ÷ different topics",
    "scale_free_variability": "Scale-free V",
}


class FigureSpec(NamedTuple):
    """A grid of plots against the number of topics, with one row per corpus and one column per metric."""

    row_filter: pl.Expr
    """Selects the rows of the results table."""
    series_name: pl.Expr
    metric_titles: dict[str, str]
    """The title of each metric, by its column in the results table."""


FIGURES_BY_PAPER = {
    "vazquez": {
        "generated": FigureSpec(IS_SYNTHETIC & HAS_ENOUGH_POINTS, LABEL_WITH_ALPHA, GRAPH_METRICS),
        "real": FigureSpec(
            ~IS_SYNTHETIC & (LABEL != "learned priors"), LABEL_WITH_ALPHA, GRAPH_METRICS | {"paper_coherence": "c_v"}
        ),
        "priors": FigureSpec(
            ~IS_SYNTHETIC & (LABEL != "refined") & ALPHA_SUM.is_in([0.1, 5.0]), LABEL_WITH_ALPHA, GRAPH_METRICS
        ),
    },
    "koltcov": {
        "models": FigureSpec(LABEL.is_in(KOLTCOV_MODEL_LABELS) & HAS_DEFAULT_PRUNING, LABEL, KOLTCOV_METRICS),
        "absolute": FigureSpec(
            LABEL.is_in(GIBBS_MODEL_LABELS) & HAS_DEFAULT_PRUNING, LABEL, ABSOLUTE_STABILITY_METRICS
        ),
    },
}


def read_results(path: Path) -> pl.DataFrame:
    """Read a results table, and add "relative_hellinger" if it has the within-run distance."""
    results = pl.read_csv(path, infer_schema_length=None)
    if "hellinger_apart" in results:
        results = results.with_columns(relative_hellinger=pl.col("matched_hellinger") / pl.col("hellinger_apart"))
    return results


def build_figure(results: pl.DataFrame, spec: FigureSpec) -> Figure:
    """Plot `results`, which `spec.row_filter` has selected."""
    results = results.with_columns(series=spec.series_name).sort("n_topics")
    corpus_names = results["corpus"].unique().sort().to_list()
    series_names = results.sort(LABEL.cast(pl.Enum(LEGEND_ORDER)), ALPHA_SUM)["series"].unique(maintain_order=True)
    figure = make_subplots(
        len(corpus_names),
        len(spec.metric_titles),
        row_titles=corpus_names,
        column_titles=list(spec.metric_titles.values()),
        x_title="Topics",
        vertical_spacing=0.06,
    )
    for row, corpus_name in enumerate(corpus_names, 1):
        for column, metric in enumerate(spec.metric_titles, 1):
            for series_index, series_name in enumerate(series_names):
                series = results.filter(series=series_name)
                points = series.filter(corpus=corpus_name)
                figure.add_scatter(
                    x=points["n_topics"].to_list(),
                    y=points[metric].to_list(),
                    name=series_name,
                    mode="lines+markers",
                    marker={
                        "color": get_colour(series_index),
                        "symbol": SYMBOLS[series_index % len(SYMBOLS)],
                        "size": 5,
                    },
                    # Only the first plot that contains a series adds it to the legend.
                    showlegend=column == 1 and corpus_name == series["corpus"].min(),
                    row=row,
                    col=column,
                )
    return figure.update_annotations(font_size=13).update_layout(
        template="plotly_white",
        width=1000,
        height=130 + 230 * len(corpus_names),
        margin={"l": 50, "r": 30, "t": 90, "b": 60},
        legend={"orientation": "h", "yref": "container", "y": 0.99, "yanchor": "top"},
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results_directory", type=Path, help="the directory that contains vazquez.csv or koltcov.csv")
    parser.add_argument("output_directory", type=Path, help="the directory for the SVG files")
    arguments = parser.parse_args()
    render_tasks = []
    for paper, specs in FIGURES_BY_PAPER.items():
        results_path = arguments.results_directory / f"{paper}.csv"
        if not results_path.exists():
            continue
        results = read_results(results_path)
        for figure_name, spec in specs.items():
            selected_rows = results.filter(spec.row_filter)
            if not selected_rows.is_empty():
                output_path = arguments.output_directory / f"{paper}-{figure_name}.svg"
                render_tasks.append({"fig": build_figure(selected_rows, spec), "path": output_path})
    if not render_tasks:
        parser.error(
            f"results_directory {arguments.results_directory} has no rows to plot. Run vazquez.py or koltcov.py first."
        )
    arguments.output_directory.mkdir(parents=True, exist_ok=True)
    kaleido.write_fig_from_object_sync(render_tasks, kopts={"mathjax": False}, cancel_on_error=True)


if __name__ == "__main__":
    main()
