"""Measure how closely an independent default study reproduces the delivered model, against an earlier release.

Each corpus gets two default studies with different random states, and two more on different 80% samples. The earlier
release gets a default study, and two of five seeds each with the same number of topics and alpha. Finished studies are
kept in the work directory, so the benchmark can be resumed.
"""

from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl
from delivered_models import DeliveredModel, compute_recurrences, deliver_model
from harness import create_parser, print_header, print_row

import topicsound as ts
from topicsound.evaluation.references import ReferenceBuilder

CORPORA = ["wos_archaeology", "uspto_cpc", "nber", "20newsgroups"]
COLUMNS = ("corpus", "model", "K", "alpha sum", "core topics", "their proportions", "their recurrence", "by words")
SCORE_COLUMNS = ("all topics' recurrence", "scale-free V", "RGS", "c_npmi", "CPU s")
GRAPH_DOCUMENTS = 6000
SUPPORT_BOUNDS = (0, 0.2, 0.4, 0.55, 0.7, 0.85, 0.95, 1)


class CorpusScorer:
    """Scores exported models on the same documents and reference."""

    def __init__(self, records_path: Path) -> None:
        corpus = ts.read(records_path)
        (self._reference, *_), _ = ReferenceBuilder(corpus).select_references(None, GRAPH_DOCUMENTS, None)
        self._ids = [corpus.ids[index] for index in self._reference.document_indices]

    def compute_variability(self, models: list[DeliveredModel]) -> float:
        common_ids = set.intersection(*(set(model.doc_topic["id"]) for model in models))
        ids = [record_id for record_id in self._ids if record_id in common_ids]
        edges_per_node = self._reference.edges_per_node * len(ids) / len(self._ids)
        graphs = [ts.metrics.semantic_graph(model.get_proportions(ids), edges_per_node) for model in models]
        return ts.metrics.scale_free_variability(graphs)

    def compute_rgs(self, model: DeliveredModel) -> float:
        """A document that another release dropped gets uniform proportions."""
        table = pl.DataFrame({"id": self._ids}).join(model.doc_topic, "id", how="left", maintain_order="left")
        doc_topic = table.drop("id").fill_null(1 / len(model.topics)).to_numpy()
        graph = ts.metrics.semantic_graph(doc_topic, self._reference.edges_per_node)
        return ts.metrics.reference_similarity(graph, self._reference.graph)


def print_models(name: str, label: str, models: list[DeliveredModel], scorer: CorpusScorer, *, is_sample: bool) -> None:
    cells = dict.fromkeys((*COLUMNS[4:], *SCORE_COLUMNS), "")
    if len(models) == 2:
        recurrences = np.concatenate(compute_recurrences(*models))
        cells["all topics' recurrence"] = f"{recurrences.mean():.2f}"
        cells["scale-free V"] = f"{scorer.compute_variability(models):.3f}"
        if "status" in models[0].topics.columns:
            prevalence = np.mean([model.get_proportions().mean(axis=0)[model.is_core].sum() for model in models])
            cells["core topics"] = ", ".join(str(model.is_core.sum()) for model in models)
            cells["their proportions"] = f"{prevalence:.0%}"
            is_core = np.concatenate([model.is_core for model in models])
            cells["their recurrence"] = f"{recurrences[is_core].mean():.3f}"
            cells["by words"] = f"{np.concatenate(compute_recurrences(*models, by_words=True))[is_core].mean():.3f}"
    if not is_sample:
        cells["RGS"] = f"{np.mean([scorer.compute_rgs(model) for model in models]):.3f}"
    cells["c_npmi"] = f"{np.mean([model.topics['c_npmi'].mean() for model in models]):.3f}"
    cells["CPU s"] = f"{np.mean([model.cpu_seconds for model in models]):.0f}"
    topic_counts = ", ".join(str(len(model.topics)) for model in models)
    print_row(name, label, topic_counts, ", ".join(f"{model.alpha_sum:g}" for model in models), *cells.values())


def deliver_sample_model(records_path: Path, directory: Path, random_state: int) -> DeliveredModel:
    directory.mkdir(parents=True, exist_ok=True)
    sample_path = directory / "sample.parquet"
    pl.read_parquet(records_path).sample(fraction=0.8, seed=random_state).write_parquet(sample_path)
    return deliver_model(sample_path, directory, "--random-state", random_state)


def print_calibration(supports: np.ndarray, recurrences: np.ndarray, word_recurrences: np.ndarray) -> None:
    print_header(["support", "topics", "mean support", "mean recurrence", "by words"])
    bins = np.digitize(supports, SUPPORT_BOUNDS[1:-1])
    for index, (low, high) in enumerate(pairwise(SUPPORT_BOUNDS)):
        if (mask := bins == index).any():
            means = (f"{values[mask].mean():.2f}" for values in (supports, recurrences, word_recurrences))
            print_row(f"{low} to {high}", mask.sum(), *means)


def main() -> None:
    parser = create_parser(__doc__, CORPORA)
    parser.add_argument("work_directory", type=Path, help="a directory for the studies")
    parser.add_argument("--baseline", type=Path, help="the src directory of an earlier release")
    parser.add_argument("--no-samples", action="store_true", help="omit the studies of 80%% samples")
    arguments = parser.parse_args()
    print_header([*COLUMNS, *SCORE_COLUMNS])
    supports, recurrences, word_recurrences = [], [], []
    for name in arguments.corpora:
        records_path = arguments.corpus_directory / f"{name}.parquet"
        directory = arguments.work_directory / name
        scorer = CorpusScorer(records_path)
        models = [deliver_model(records_path, directory / f"state-{n}", "--random-state", n) for n in (1, 2)]
        print_models(name, "default", models, scorer, is_sample=False)
        supports += [model.topics["support"].to_numpy() for model in models]
        recurrences += compute_recurrences(*models)
        word_recurrences += compute_recurrences(*models, by_words=True)
        if not arguments.no_samples:
            sample_models = [deliver_sample_model(records_path, directory / f"sample-{n}", n) for n in (1, 2)]
            print_models(name, "default, 80% samples", sample_models, scorer, is_sample=True)
        if source := arguments.baseline:
            flags = "--topics", len(models[0].topics), "--alpha-sum", models[0].alpha_sum, "--seeds"
            baseline_models = [
                deliver_model(records_path, directory / f"baseline-{n}", *flags, seeds, source=source)
                for n, seeds in enumerate(("0,1,2,3,4", "5,6,7,8,9"))
            ]
            print_models(name, "baseline, same K", baseline_models, scorer, is_sample=False)
            default_model = deliver_model(records_path, directory / "baseline-default", source=source)
            print_models(name, "baseline, default", [default_model], scorer, is_sample=False)
    print()
    print_calibration(*map(np.concatenate, (supports, recurrences, word_recurrences)))


if __name__ == "__main__":
    main()
