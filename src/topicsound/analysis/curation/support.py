"""The support and the replication of curated topics, from those of the trained topics that they consist of."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from topicsound.analysis.curation.state import CurationState
from topicsound.analysis.half_matches import HalfMatches
from topicsound.evaluation.support import TopicSupport, get_topic_status
from topicsound.models.fit import Fit


def convert_support(support: TopicSupport, state: CurationState, fit: Fit) -> TopicSupport:
    """Average over the trained topics by prevalence. A split's part has its topic's support times its own."""
    if fit.mapping is None:
        return support
    sizes = np.array(support.prevalences).clip(1e-12)
    is_generic = np.array([status == "generic" for status in support.statuses])
    # Rows: the support, the number of other runs, and the generic fraction. Columns: the working columns.
    values = np.array([support.support, support.other_run_counts, is_generic], np.float64)
    for split, part_supports in zip(state.splits, state.split_supports, strict=True):
        part_values = np.tile(_average_columns(values, sizes, split.columns)[:, None], len(split.sizes))
        part_values[:2] *= part_supports
        values = np.hstack([values, part_values])
        sizes = np.append(sizes, sizes[split.columns].sum() * split.sizes)
    rows = [_average_columns(values, sizes, fit.mapping.targets == column).tolist() for column in range(fit.n_topics)]
    supports = [None if np.isnan(value) else value for value, _, _ in rows]
    are_generic = [generic_fraction > 0.5 for _, _, generic_fraction in rows]
    return TopicSupport(
        support=supports,
        other_run_counts=[None if np.isnan(count) else round(count) for _, count, _ in rows],
        statuses=list(map(get_topic_status, supports, are_generic, strict=True)),
        prevalences=fit.doc_topic.mean(axis=0).tolist(),
    )


def _average_columns(
    values: NDArray[np.float64], sizes: NDArray[np.float64], columns: NDArray[np.int64 | np.bool_]
) -> NDArray[np.float64]:
    return np.average(values[:, columns], axis=1, weights=sizes[columns])


def convert_half_matches(matches: HalfMatches, fit: Fit) -> HalfMatches:
    """Give a merged topic the matches of its least replicated member. A split's parts have not been validated."""
    if fit.mapping is None:
        return matches
    topics = []
    for column in range(fit.n_topics):
        columns = np.flatnonzero(fit.mapping.targets == column).tolist()
        members = [matches.topics[index] for index in columns] if columns[-1] < len(matches.topics) else []
        topics.append(
            min(filter(None, members), key=lambda member: (member.is_replicated, min(member.scores)), default=None)
        )
    return replace(matches, topics=topics)
