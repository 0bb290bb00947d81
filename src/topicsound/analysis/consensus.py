"""The agreement between a model and the runs of its configuration."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from topicsound.analysis.graphs import build_mean_graph
from topicsound.diagnostics import Message
from topicsound.errors import UndefinedScoreError
from topicsound.evaluation.support import compute_match_scores
from topicsound.metrics.inputs import Graph
from topicsound.metrics.matching import solve_assignment
from topicsound.models.consensus_fit import ConsensusFit
from topicsound.models.fit import Fit, map_fits


@dataclass(frozen=True, eq=False)
class Consensus:
    """A consensus model compared with its runs, or one run compared with those that differ only in their seed.

    Attributes
    ----------
    fit
        The model. All results use its topic numbers.
    others
        The runs to compare it with. Their dense matrices are computed one run at a time, and are not cached.
    curated_support
        For a curated model, it computes `recurrence`.
    """

    fit: Fit
    others: Sequence[Fit]
    curated_support: Callable[[], Sequence[float | None]] | None = field(default=None, repr=False)
    _permutation_by_run: dict[Fit, NDArray[np.int64]] = field(default_factory=dict, init=False, repr=False)

    def __post_init__(self) -> None:
        if not self.others:
            message = Message(
                "A consensus requires at least two seeds, but the configuration has one. "
                "Run {command:sweep} with more, as in {param:seeds=5}."
            )
            raise UndefinedScoreError(message)

    @property
    def _runs(self) -> Sequence[Fit]:
        base = self.fit.base_fit
        return self.others if isinstance(base, ConsensusFit) else [base, *self.others]

    @cached_property
    def recurrence(self) -> NDArray[np.float64]:
        """The support of each topic, from 0 to 1, with shape (topics,)."""
        if self.curated_support is not None:
            return np.array(self.curated_support())
        return compute_match_scores(self.fit, self.others).mean(axis=0)

    @property
    def topic_permutations(self) -> list[NDArray[np.int64]]:
        """For each other run, the number of the topic that matches each topic of ``fit.base_fit``.

        The one-to-one matching maximises the sum of the Bhattacharyya coefficients of the word distributions.
        """
        return list(map_fits(self._match_topics, self.others))

    def iterate_aligned_doc_topics(self) -> Iterator[NDArray[np.float64]]:
        """Compute the topic proportions of the other runs, one run at a time.

        Yields
        ------
        numpy.ndarray
            A new array of shape (documents, topics), with the topics in the order of `fit`.
        """
        return map(self._compute_aligned_doc_topic, self.others)

    def align_doc_topics(self, doc_topics: Iterable[NDArray[np.float64]]) -> Iterator[NDArray[np.float64]]:
        """Convert topic proportions from the other runs' topics to those of ``fit.base_fit``.

        Parameters
        ----------
        doc_topics
            One matrix of shape (documents, topics) for each of `others`.

        Yields
        ------
        numpy.ndarray
            A new array of the same shape.
        """
        return map(self.align_run_columns, self.others, doc_topics, strict=True)

    def align_run_columns(self, run: Fit, matrix: NDArray[np.float64]) -> NDArray[np.float64]:
        """Convert a matrix from the topics of one run to those of ``fit.base_fit``.

        Parameters
        ----------
        run
            One of `others`.
        matrix
            It has a column for each topic of `run`.

        Returns
        -------
        numpy.ndarray
            A new array of the same shape.
        """
        if isinstance(base := self.fit.base_fit, ConsensusFit):
            return base.align_member_columns(self.others.index(run), matrix)
        return matrix.take(self._match_topics(run), axis=1)

    def _match_topics(self, run: Fit) -> NDArray[np.int64]:
        if run not in self._permutation_by_run:
            coefficients = np.sqrt(self.fit.base_fit.topic_word) @ np.sqrt(run.compute_topic_word()).T
            self._permutation_by_run[run] = solve_assignment(coefficients)[1]
        return self._permutation_by_run[run]

    def _compute_aligned_doc_topic(self, run: Fit) -> NDArray[np.float64]:
        return self.fit.convert_doc_topic(self.align_run_columns(run, run.compute_doc_topic()))

    @property
    def share_sd(self) -> NDArray[np.float64]:
        """The standard deviation of each topic proportion over all seeds, with shape (documents, topics)."""
        deviation_sum = np.zeros(self.fit.doc_topic.shape)
        squared_deviation_sum = np.zeros(self.fit.doc_topic.shape)
        for deviations in self.iterate_aligned_doc_topics():
            deviations -= self.fit.doc_topic
            deviation_sum += deviations
            squared_deviation_sum += deviations**2
        run_count = len(self._runs)
        return np.sqrt((squared_deviation_sum - deviation_sum**2 / run_count).clip(0) / (run_count - 1))

    @cached_property
    def certainty(self) -> NDArray[np.float64]:
        """The overlap of each document's topic proportions with those of another run, with shape (documents,).

        The overlap is the sum over topics of the smaller proportion. It is averaged over the other runs.
        """
        doc_topic = self.fit.doc_topic

        def compute_overlaps(run: Fit) -> NDArray[np.float64]:
            aligned = self._compute_aligned_doc_topic(run)
            return np.minimum(doc_topic, aligned, out=aligned).sum(axis=1)

        return np.mean(list(map_fits(compute_overlaps, self.others)), axis=0)

    def graph(self, edges_per_node: float = 100) -> Graph:
        """Build the semantic graph whose edge weights are averaged over all seeds.

        The result depends neither on the matching of topics nor on their curation, but lacks the excluded records.

        Parameters
        ----------
        edges_per_node
            The number of edges to keep, per document. Ties with the weakest edge add at most 10%, or 100 edges.

        Returns
        -------
        scipy.sparse.csr_array
            The upper triangle of the adjacency matrix, with shape (documents, documents).

        Raises
        ------
        InputError
            If `edges_per_node` is not a positive number.
        """
        rows = slice(None) if self.fit.rows is None else self.fit.rows
        base = self.fit.base_fit
        concatenated = np.empty((len(self.fit.corpus), len(self._runs) * base.n_topics))
        columns_by_run = np.hsplit(concatenated, len(self._runs))
        for run, columns in zip(self._runs, columns_by_run, strict=True):
            np.divide(run.compute_doc_topic()[rows], len(self._runs), out=columns)
        if isinstance(base, ConsensusFit):
            merged = base.doc_topic[rows]
        else:
            merged = sum(self.align_doc_topics(columns_by_run[1:]), columns_by_run[0])
        return build_mean_graph(self.fit.corpus, concatenated, merged, edges_per_node)
