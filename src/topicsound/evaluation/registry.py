"""The metrics that a study reports, in the order of its tables and figures."""

from topicsound.evaluation.definitions import coherence, entropy, graphs, perplexity, stability
from topicsound.evaluation.spec import MetricSpec

METRICS: dict[str, MetricSpec] = {
    metric.name: metric
    for metric in (
        stability.SELECTION_SCORE,
        stability.REPRODUCIBLE_TOPICS,
        graphs.RGS,
        stability.NET_TOPICS,
        graphs.SCALE_FREE_VARIABILITY,
        graphs.VARIABILITY,
        stability.STABLE_TOPICS,
        stability.MATCHED_HELLINGER,
        coherence.C_NPMI,
        coherence.C_V,
        coherence.C_UCI,
        coherence.U_MASS,
        coherence.TOPIC_DIVERSITY,
        entropy.RENYI,
        stability.COLLAPSED_TOPICS,
        perplexity.PERPLEXITY,
    )
}
