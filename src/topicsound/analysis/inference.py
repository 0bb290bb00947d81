"""Inference of the topic proportions of new records."""

import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypedDict

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.special import bdtrc

from topicsound._internal.html import render_html_table
from topicsound.corpus import ingestion_report
from topicsound.corpus.corpus import Corpus
from topicsound.corpus.coverage import diagnose_abstract_coverage
from topicsound.corpus.domain import FALSE_POSITIVE_RATE, DomainCheck, get_domain_check
from topicsound.corpus.frames import deduplicate_names
from topicsound.corpus.new_documents import EncodedDocuments, encode_texts
from topicsound.corpus.records import Records
from topicsound.diagnostics import Diagnostic, Message
from topicsound.errors import InputError
from topicsound.io.corruption import translate_read_errors
from topicsound.models.fit import Fit
from topicsound.storage.corpus import REBUILD_CORPUS_HINT
from topicsound.storage.domain_checks import load_cached_domain_check
from topicsound.text.ragged import filter_offsets

TOO_FEW_KNOWN_WORDS = "too few known words"
ONLY_IGNORED_WORDS = "only generic words or stop words"
OUT_OF_DOMAIN = "outside the model's domain"
DOMAIN_WARNING_CODE = "out_of_domain_corpus"
_MIN_KNOWN_WORD_COUNT = 3
_MIN_KNOWN_WORD_FRACTION = 0.2
# Later years of a field fail the domain check somewhat more often than the training documents do.
_EXPECTED_OUT_OF_DOMAIN_FRACTION = 0.05
_MIN_OUT_OF_DOMAIN_FRACTION = 0.15
_MAX_P_VALUE = 0.01
# Of the readers' informational notes, only these show which text the topic proportions were inferred from.
_REPORTED_INFO_CODES = ("layout_detected", "text_columns_detected")
_IRRELEVANT_WARNING_CODES = ("missing_references",)  # inference uses no references


class InferenceSummary(TypedDict):
    """The result of `Inference.summary`."""

    records: int
    documents: int
    """The number of records with topic proportions."""
    without: dict[str, int]
    """The number of records without topic proportions, by reason."""
    known_share: float
    """The fraction of all records' terms that are in the model's vocabulary."""
    out_of_domain: int | None
    """The number of records that fail the domain check, or None if no record could be checked."""
    notes: list[str]
    files: list[str]


@dataclass(frozen=True, eq=False, repr=False)
class Inference:
    """The topic proportions of new records. Matrices and tables have one row per record, in input order.

    Attributes
    ----------
    doc_topic
        The topic proportions, with shape (records, topics). The row of an excluded record is NaN.
    coverage
        Each record's ``id``, its number of ``words`` after preprocessing, the number of ``known_words`` that are in
        the vocabulary, their fraction ``known_share``, and the ``reason`` if the record is excluded. Then come
        ``domain_score``, the weight of its subject words relative to the median training document's, and
        ``in_domain``, which is false if 97% of the training documents score higher at the same length.
    metadata
        The records' other columns.
    notes
        Diagnostics about reading the records, and a warning if too many of them are outside the model's domain.
    documents
        The records' tokens, in the model's vocabulary.
    topic_numbers
        The number of each column of `doc_topic`.
    comparison
        If it was requested, each topic's prevalence in the study's records and in the new ones, overall and by year.
    files
        The files that were written.
    """

    doc_topic: NDArray[np.float64]
    coverage: pl.DataFrame
    metadata: pl.DataFrame
    notes: list[str]
    documents: EncodedDocuments
    topic_numbers: Sequence[int]
    comparison: pl.DataFrame | None = None
    files: Sequence[Path] = ()

    def __repr__(self) -> str:
        return f"Inference({self.coverage.height:,} records, {self.has_proportions.sum():,} with topic proportions)"

    def _repr_html_(self) -> str:
        summary = self.summary()
        rows = [
            ("records read", summary["records"]),
            ("with topic proportions", summary["documents"]),
            *summary["without"].items(),
        ]
        if summary["out_of_domain"] and OUT_OF_DOMAIN not in summary["without"]:
            rows.append((OUT_OF_DOMAIN, summary["out_of_domain"]))
        caption = f"The model's vocabulary covers {summary['known_share']:.0%} of the words"
        return render_html_table(caption, ("", "count"), rows)

    @property
    def has_proportions(self) -> NDArray[np.bool_]:
        """The mask of the records that have topic proportions, with shape (records,)."""
        return self.coverage["reason"].is_null().to_numpy()

    @property
    def domain_warning(self) -> Diagnostic | None:
        """The note that far more records fail the domain check than would in the model's own field, if they do."""
        return next((n for n in self.notes if isinstance(n, Diagnostic) and n.code == DOMAIN_WARNING_CODE), None)

    def select_in_domain(self) -> Inference:
        """Remove the topic proportions of the records that fail the domain check.

        Returns
        -------
        Inference
            A copy with the same rows, in which those records are excluded and have a ``reason``.
        """
        is_removed = self.coverage["reason"].is_null() & self.coverage["in_domain"].eq_missing(False)
        return replace(
            self,
            doc_topic=np.where(is_removed.to_numpy()[:, None], np.nan, self.doc_topic),
            coverage=self.coverage.with_columns(
                reason=pl.when(is_removed).then(pl.lit(OUT_OF_DOMAIN)).otherwise("reason")
            ),
        )

    def table(self) -> pl.DataFrame:
        """Tabulate the topic proportions.

        Returns
        -------
        polars.DataFrame
            The columns ``id``, ``topic_0``, ``topic_1`` and so on. The proportions of an excluded record are null.
        """
        return build_topic_matrix_table("id", self.coverage["id"], self.doc_topic, self.topic_numbers).fill_nan(None)

    def summary(self) -> InferenceSummary:
        """Summarise the inference.

        Returns
        -------
        dict
            The numbers of "records", of "documents" with topic proportions, and of records "without" them by reason;
            the fraction of known words, "known_share"; the number of records "out_of_domain"; and the "notes" and
            "files".
        """
        in_domain = self.coverage["in_domain"]
        return InferenceSummary(
            records=self.coverage.height,
            documents=int(self.has_proportions.sum()),
            without=dict(Counter(self.coverage["reason"].drop_nulls()).most_common()),
            known_share=len(self.documents.tokens) / max(1, int(self.documents.n_terms.sum())),
            out_of_domain=int((~in_domain).sum()) if in_domain.count() else None,
            notes=self.notes,
            files=[str(path) for path in self.files],
        )


def build_topic_matrix_table(
    key_column: str,
    keys: Sequence[str] | pl.Series,
    matrix: NDArray[np.float64],
    numbers: Sequence[int],
    kind: str = "topic",
) -> pl.DataFrame:
    """Convert a matrix of shape (keys, topics) to a table with `key_column`, ``topic_0``, ``topic_1`` and so on."""
    table = pl.DataFrame(matrix, [f"{kind}_{number}" for number in numbers], orient="row")
    return table.insert_column(0, pl.Series(key_column, keys, pl.String))


def load_domain_check(fit: Fit, study_path: Path | None = None) -> DomainCheck | None:
    """Get the check of the fit's corpus, whose calibration reads raw texts. The study at `study_path` caches it."""
    with translate_read_errors(Path("texts.parquet"), REBUILD_CORPUS_HINT):
        return load_cached_domain_check(study_path, fit.corpus) if study_path else get_domain_check(fit.corpus)


def infer_topic_proportions(fit: Fit, records: Records, jobs: int | None, study_path: Path | None = None) -> Inference:
    fields = records.fields
    if fields.is_empty():
        raise InputError("The new files have a header but no records. Export them again.")
    documents = encode_texts(fit.corpus, fields["text"], fields["heading"])
    coverage = _build_coverage_table(fit.training_corpus, fields, documents)
    coverage = _add_domain_columns(coverage, load_domain_check(fit, study_path), documents)
    doc_topic = fit.transform_encoded(documents, jobs)
    doc_topic[coverage["reason"].is_not_null().to_numpy()] = np.nan
    notes = [*filter(_is_reported, records.notes), *diagnose_abstract_coverage(records, {})]
    if warning := _diagnose_domain(coverage["in_domain"]):
        notes.append(warning)
        warnings.warn(warning, skip_file_prefixes=(str(Path(__file__).parents[1]),))
    return Inference(doc_topic, coverage, records.metadata, notes, documents, fit.topic_numbers)


def _add_domain_columns(coverage: pl.DataFrame, check: DomainCheck | None, documents: EncodedDocuments) -> pl.DataFrame:
    """The columns are null without a check, and for a record that has no text of its own in the model's language."""
    if check is None:
        return coverage.with_columns(domain_score=pl.lit(None, pl.Float64), in_domain=pl.lit(None, pl.Boolean))
    scores, is_in_domain = check.score_documents(documents)
    reason = pl.col("reason")
    is_checked = pl.when(reason.is_null() | reason.is_in([TOO_FEW_KNOWN_WORDS, ONLY_IGNORED_WORDS]))
    return coverage.with_columns(
        domain_score=is_checked.then(pl.Series(scores)),
        in_domain=is_checked.then((pl.col("known_share") >= _MIN_KNOWN_WORD_FRACTION) & pl.Series(is_in_domain)),
    )


def _diagnose_domain(in_domain: pl.Series) -> Diagnostic | None:
    checked_count, failed_count = in_domain.count(), int((~in_domain).sum())
    if not failed_count or failed_count < _MIN_OUT_OF_DOMAIN_FRACTION * checked_count:
        return None
    if bdtrc(failed_count - 1, checked_count, _EXPECTED_OUT_OF_DOMAIN_FRACTION) > _MAX_P_VALUE:
        return None
    return Diagnostic(
        DOMAIN_WARNING_CODE,
        "{failed_count:,} of {checked_count:,} records ({fraction:.0%}) are outside the model's domain, against "
        "{expected:.0%} of the records of its own field. Their topic proportions are not meaningful, and a comparison "
        "omits them. {remedy}",
        failed_count=failed_count,
        checked_count=checked_count,
        fraction=failed_count / checked_count,
        expected=FALSE_POSITIVE_RATE,
        remedy=Message(
            "The model does not fit this corpus: check {param:text}, or train a model on these records."
            if 2 * failed_count > checked_count
            else "The coverage table marks them, and {param:in_domain_only} removes their proportions."
        ),
    )


def _is_reported(note: str) -> bool:
    if not isinstance(note, Diagnostic):
        return True
    return (
        note.code not in _IRRELEVANT_WARNING_CODES if note.severity == "warning" else note.code in _REPORTED_INFO_CODES
    )


def _build_coverage_table(corpus: Corpus, fields: pl.DataFrame, documents: EncodedDocuments) -> pl.DataFrame:
    """Count each record's known words, and state the first reason, if any, that excludes the record."""
    known_counts = np.diff(documents.offsets)
    known_fractions = known_counts / documents.n_terms.clip(1)
    min_known_count = min(_MIN_KNOWN_WORD_COUNT, corpus.pipeline.min_words if corpus.pipeline else 1)
    is_modelled = ~np.isin(documents.tokens, corpus.word_filter.removed)
    has_modelled_words = np.diff(filter_offsets(is_modelled, documents.offsets)) > 0
    is_duplicate = ~pl.struct("own_id", "text", "heading").is_first_distinct() & pl.col("own_id").is_not_null()
    masks_by_reason = {
        ingestion_report.NO_TEXT: (fields["text"].is_null() & fields["heading"].is_null()).to_numpy(),
        ingestion_report.DUPLICATE: fields.select(is_duplicate).to_series().to_numpy(),
        ingestion_report.OTHER_LANGUAGE: documents.is_foreign,
        TOO_FEW_KNOWN_WORDS: (known_counts < min_known_count) | (known_fractions < _MIN_KNOWN_WORD_FRACTION),
        ONLY_IGNORED_WORDS: ~has_modelled_words,
    }
    reasons = np.select(list(masks_by_reason.values()), list(masks_by_reason), "")
    return pl.DataFrame(
        {
            "id": pl.Series(deduplicate_names(fields["id"]), dtype=pl.String),
            "words": documents.n_terms,
            "known_words": known_counts,
            "known_share": known_fractions,
            "reason": pl.Series(reasons, dtype=pl.String).replace("", None),
        }
    )
