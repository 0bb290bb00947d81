"""The comparison of topic prevalence between a study's records and new records."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from topicsound.analysis.facets import WeightedRecords, build_overall_facet, build_year_facet
from topicsound.analysis.inference import Inference
from topicsound.analysis.levels import TopicLevel
from topicsound.analysis.trends import Trend, estimate_trend
from topicsound.analysis.unmixing import Unmixer
from topicsound.analysis.weighted_means import Proportions
from topicsound.corpus.corpus import Corpus
from topicsound.corpus.frames import require_column
from topicsound.corpus.quantities import NO_COLUMN, extract_years
from topicsound.diagnostics import Message
from topicsound.errors import InputError
from topicsound.text.ragged import filter_offsets


class EncodedRecords(NamedTuple):
    """Documents in the layout of `Corpus.tokens` and `Corpus.offsets`, and each record's document and year."""

    tokens: NDArray[np.int32]
    offsets: NDArray[np.int64]
    document_indices: NDArray[np.int64]
    years: pl.Series | None


class CorpusPrevalence(NamedTuple):
    overall: Trend
    """It has a single group."""
    by_year: Trend | None


@dataclass(frozen=True, eq=False)
class PrevalenceComparison:
    """The prevalence of one run's topics in two corpora."""

    study: CorpusPrevalence
    new: CorpusPrevalence
    topic_names: dict[int, str]
    topic_numbers: list[int]

    @property
    def differences(self) -> NDArray[np.float64]:
        """Each topic's overall prevalence in the new records, minus that in the study's records."""
        return self.new.overall.prevalence[0] - self.study.overall.prevalence[0]

    def to_table(self) -> pl.DataFrame:
        """Convert the comparison to a table with one row per corpus, year or "all", and topic."""
        estimate_columns = ("records", "topic", "name", "share", "low", "high")
        return pl.concat(
            trend.to_table(self.topic_names, self.topic_numbers).select(
                pl.lit(corpus_label).alias("corpus"), pl.col("value").alias("year"), *estimate_columns
            )
            for corpus_label, prevalence in (("study", self.study), ("new", self.new))
            for trend in prevalence
            if trend is not None
        )


def compare_prevalence(
    level: TopicLevel, inference: Inference, study_year_column: str | None, new_year_column: str | None
) -> PrevalenceComparison:
    """Compare new records with the study's. A difference in their lengths causes no difference in prevalence."""
    new_records = _select_new_records(inference, new_year_column, study_year_column)
    study_records = _select_study_records(level.fit.corpus, study_year_column)
    unmixer = Unmixer(level.fit, level.consensus)
    return PrevalenceComparison(
        study=_estimate_prevalence(study_records, unmixer),
        new=_estimate_prevalence(new_records, unmixer),
        topic_names=dict(level.names),
        topic_numbers=level.numbers,
    )


def _select_study_records(corpus: Corpus, year_column: str | None) -> EncodedRecords:
    _, document_indices, metadata = corpus.with_copies()
    return EncodedRecords(corpus.tokens, corpus.offsets, document_indices, extract_years(metadata, year_column))


def _select_new_records(inference: Inference, year_column: str | None, study_year_column: str | None) -> EncodedRecords:
    """Select the records that have topic proportions. `year_column` defaults to the study's, if they have it."""
    record_mask = inference.has_proportions
    if not record_mask.any():
        message = Message(
            "No new record has topic proportions, so there is nothing to compare. "
            "Check {param:text} and the language of the records."
        )
        raise InputError(message)
    columns = inference.metadata.columns
    if not year_column:
        year_column = study_year_column if study_year_column in columns else None
    elif year_column.lower() != NO_COLUMN:
        year_column = require_column(columns, year_column, "year", "The new records' metadata")
    years = extract_years(inference.metadata, year_column)

    documents = inference.documents
    token_mask = np.repeat(record_mask, np.diff(documents.offsets))
    return EncodedRecords(
        tokens=documents.tokens[token_mask],
        offsets=filter_offsets(token_mask, documents.offsets)[np.append(record_mask, True)],
        document_indices=np.arange(record_mask.sum()),
        years=None if years is None else years.filter(record_mask),
    )


def _estimate_prevalence(records: EncodedRecords, unmixer: Unmixer) -> CorpusPrevalence:
    word_frequencies = unmixer.compute_word_frequencies(records.tokens, records.offsets)
    proportions = Proportions(unmixer.compute_doc_topic(word_frequencies), unmixer.estimate_prior_bias())
    weights = np.ones(len(records.document_indices))
    weighted_records = WeightedRecords(records.document_indices, weights, len(records.offsets) - 1)
    facets = [build_overall_facet(weighted_records)]
    if records.years is not None and records.years.count():
        facets.append(build_year_facet(records.years, weighted_records))
    trends = [estimate_trend(facet, proportions) for facet in facets]
    return CorpusPrevalence(overall=trends[0], by_year=trends[1] if len(trends) > 1 else None)
