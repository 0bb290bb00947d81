"""The Rényi entropy of the topic-word distributions (Koltcov et al., 2024)."""

import numpy as np

from topicsound.evaluation.run_set import RunSet
from topicsound.evaluation.score import Score
from topicsound.evaluation.spec import MetricSpec, ScoreDetails
from topicsound.metrics import renormalised_entropy, renyi_entropy
from topicsound.models.fit import Fit

_MIN_RELATIVE_PREVALENCE = 0.1  # as a fraction of 1 / n_topics


def _compute_renyi_entropy(runs: RunSet) -> Score:
    return Score.from_seed_values(runs.map_runs(lambda fit: renyi_entropy(fit.topic_word)))


def _compute_entropy_curve(runs: RunSet) -> ScoreDetails:
    """Average the runs' entropies by renormalisation, at each smaller number of topics.

    A refined run leaves surplus topics almost empty. They are dropped first, since merging them is uninformative.
    """

    def compute_curve(fit: Fit) -> dict[int, float]:
        is_used = fit.topic_shares * fit.model.n_topics >= _MIN_RELATIVE_PREVALENCE
        return renormalised_entropy(fit.topic_word_counts[is_used], fit.beta)

    curves = runs.map_runs(compute_curve)
    topic_counts = min(curves, key=len)
    return {"entropy_curve": [(count, float(np.mean([curve[count] for curve in curves]))) for count in topic_counts]}


RENYI = MetricSpec(
    name="renyi",
    label="Rényi entropy",
    description="The Rényi entropy of the topic-word distributions. Koltcov et al. take its minimum as the best "
    "number of topics.",
    direction="lower",
    compute=_compute_renyi_entropy,
    short_label="Rényi",
    format=".2f",
    compute_details=_compute_entropy_curve,
)
