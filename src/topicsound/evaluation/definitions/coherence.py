"""Coherence and diversity of the topics' top words."""

from functools import partial
from itertools import batched, chain

from topicsound.evaluation.run_set import RunSet
from topicsound.evaluation.score import Score
from topicsound.evaluation.spec import MetricSpec
from topicsound.metrics import coherence

TOP_WORD_COUNT = 10


def _list_top_words(runs: RunSet) -> list[list[str]]:
    return list(chain(*runs.map_runs(lambda fit: fit.top_words(TOP_WORD_COUNT))))


def _compute_coherence(measure: str, runs: RunSet) -> Score:
    by_topic = coherence(runs.compute_once(_list_top_words), runs.corpus, measure)
    return Score.from_seed_values(by_topic.reshape(len(runs.fits), -1).mean(axis=1))


def _compute_topic_diversity(runs: RunSet) -> Score:
    top_words = runs.compute_once(_list_top_words)
    words_by_run = [list(chain(*topics)) for topics in batched(top_words, runs.model.n_topics, strict=True)]
    return Score.from_seed_values(len(set(words)) / len(words) for words in words_by_run)


TOPIC_DIVERSITY = MetricSpec(
    name="topic_diversity",
    label="Distinct top words",
    description="The fraction of distinct words among the top 10 words of all topics. It is low if the topics repeat "
    "each other, which can raise their coherence.",
    direction="higher",
    compute=_compute_topic_diversity,
    ranks_configurations=False,
)
C_NPMI = MetricSpec(
    name="c_npmi",
    label="Coherence (c_npmi)",
    description="The mean normalised pointwise mutual information (NPMI) of a topic's top 10 words, in sliding "
    "windows of 10 words.",
    direction="higher",
    compute=partial(_compute_coherence, "c_npmi"),
    short_label="c_npmi",
)
C_V = MetricSpec(
    name="c_v",
    label="Coherence (c_v)",
    description="The mean cosine between the NPMI vectors of a topic and of each of its top 10 words, in sliding "
    "windows of 110 words.",
    direction="higher",
    compute=partial(_compute_coherence, "c_v"),
)
C_UCI = MetricSpec(
    name="c_uci",
    label="Coherence (c_uci)",
    description="The mean pointwise mutual information of a topic's top 10 words, in sliding windows of 10 words.",
    direction="higher",
    compute=partial(_compute_coherence, "c_uci"),
    ranks_configurations=False,
)
U_MASS = MetricSpec(
    name="u_mass",
    label="Coherence (u_mass)",
    description="The mean log probability that a document contains one of a topic's top 10 words, given that it "
    "contains a higher-ranked one.",
    direction="higher",
    compute=partial(_compute_coherence, "u_mass"),
)
