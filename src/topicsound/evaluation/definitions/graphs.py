"""Metrics of the runs' semantic graphs (Vázquez et al., 2022)."""

from typing import NamedTuple

import numpy as np

from topicsound.evaluation.run_set import RunSet
from topicsound.evaluation.score import Score
from topicsound.evaluation.spec import MetricGroup, MetricSpec, ScoreDetails
from topicsound.metrics import reference_similarity, shuffled_similarity
from topicsound.metrics.graph_variability import GraphVariability, compute_graph_variability


class _Agreement(NamedTuple):
    similarities: list[float]
    permutation_baseline: float


def compare_with_reference(runs: RunSet) -> _Agreement:
    assert runs.reference
    reference = runs.reference.graph
    pairs = runs.map_graphs(
        lambda graph: (reference_similarity(graph, reference), shuffled_similarity(graph, reference))
    )
    similarities, baselines = zip(*pairs, strict=True)
    return _Agreement(list(similarities), float(np.mean(baselines)))


def _compute_rgs(runs: RunSet) -> Score:
    return Score.from_seed_values(runs.compute_once(compare_with_reference).similarities)


def _compute_permutation_baseline(runs: RunSet) -> ScoreDetails:
    return {"shuffled": runs.compute_once(compare_with_reference).permutation_baseline}


def _compare_graphs(runs: RunSet) -> GraphVariability:
    return compute_graph_variability(runs.iterate_graphs())


def compute_scale_free_variability(runs: RunSet) -> Score:
    return Score.from_seed_values(runs.compute_once(_compare_graphs).mean_cosine_distances, runs_per_term=2)


def _compute_variability(runs: RunSet) -> Score:
    return Score(runs.compute_once(_compare_graphs).variability)


def _count_edges(runs: RunSet) -> ScoreDetails:
    return {"edges": runs.compute_once(_compare_graphs).edge_counts}


RGS = MetricSpec(
    name="rgs",
    label="Agreement with metadata (RGS)",
    description="The cosine between the model's graph of similar documents and the graph of shared references "
    "(bibliographic coupling), keywords or classes.",
    direction="higher",
    compute=_compute_rgs,
    group=MetricGroup.REFERENCE,
    short_label="RGS",
    compute_details=_compute_permutation_baseline,
)
SCALE_FREE_VARIABILITY = MetricSpec(
    name="scale_free_variability",
    label="Scale-free variability",
    description="One minus the mean cosine between the document graphs of two runs. It is 0 if all seeds give the "
    "same graph, and 1 if their graphs share no edge.",
    direction="lower",
    compute=compute_scale_free_variability,
    group=MetricGroup.GRAPHS,
    short_label="scale-free V",
)
VARIABILITY = MetricSpec(
    name="variability",
    label="Variability (V)",
    description="The mean standard deviation of the graph's edge weights across seeds. It also falls as topic "
    "proportions become more uniform, and rises with the number of seeds.",
    direction="lower",
    compute=_compute_variability,
    group=MetricGroup.GRAPHS,
    short_label="V",
    format=".4f",
    ranks_configurations=False,
    depends_on_seed_count=True,
    compute_details=_count_edges,
)
