"""Conversion of an external run to the arrays that a study stores."""

import hashlib
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from topicsound._internal.formatting import format_count
from topicsound.corpus.corpus import Corpus
from topicsound.diagnostics import Diagnostic
from topicsound.importers.document_alignment import align_documents
from topicsound.importers.factors import rescale_factor_matrices
from topicsound.importers.likelihood import (
    check_estimated_topics,
    compute_log_likelihood,
    estimate_topic_word,
    validate_log_likelihood,
)
from topicsound.importers.records import (
    MATRIX_TOOL_NAME,
    ExternalRun,
    validate_external_topic_count,
    validate_weight_matrix,
)
from topicsound.importers.vocabulary_alignment import align_vocabulary
from topicsound.models.base import Arrays
from topicsound.models.fold_in import fold_in_documents
from topicsound.models.imported import DEFAULT_ALPHA_SUM, ImportedModel
from topicsound.validation import validate_value

_DIGEST_DECIMALS = 2  # coarse enough that a run has the same digest in every file format


class ConvertedRun(NamedTuple):
    model: ImportedModel
    arrays: Arrays
    warnings: list[Diagnostic]


def convert_run(run: ExternalRun, corpus: Corpus, name: str | None, alpha_sum: float | None) -> ConvertedRun:
    """Validate a run, align it with the corpus's documents and vocabulary, and estimate the parts that it lacks."""
    run = _validate_matrices(run)
    if run.tool == MATRIX_TOOL_NAME:
        run = rescale_factor_matrices(run, corpus)
    run = _drop_empty_topics(run)
    validate_external_topic_count(run.doc_topic.shape[1], run.source)
    name = validate_value("name", name, str | None)
    model = ImportedModel(run.doc_topic.shape[1], tool=name or run.tool, alpha_sum=alpha_sum)
    doc_topic, is_missing, document_warnings = align_documents(run, corpus)
    warnings = [*run.warnings, *document_warnings]
    counts = corpus.build_count_matrix()
    supplied_doc_topic, supplied_counts = doc_topic[~is_missing], counts[~is_missing]

    if run.topic_word is None:
        topic_word = estimate_topic_word(supplied_doc_topic, supplied_counts)
        warnings.append(
            Diagnostic(
                "import_topic_word_estimated",
                "No word weights were supplied for {source}, so they were estimated from its topic proportions.",
                source=run.source,
            )
        )
        warnings += check_estimated_topics(supplied_doc_topic, topic_word, supplied_counts, run.source)
    else:
        topic_word, vocabulary_warnings = align_vocabulary(run, supplied_doc_topic, corpus)
        warnings += vocabulary_warnings
    validate_log_likelihood(supplied_doc_topic, topic_word, supplied_counts, run.source)

    alpha = run.alpha
    if alpha is None:
        alpha = np.full(model.n_topics, (alpha_sum or DEFAULT_ALPHA_SUM) / model.n_topics)
    if is_missing.any():
        missing_documents = corpus.select(np.flatnonzero(is_missing))
        doc_topic[is_missing] = fold_in_documents(
            missing_documents.tokens, missing_documents.offsets, topic_word, alpha
        )
        warnings.append(
            Diagnostic(
                "import_documents_inferred",
                "The topic proportions of {documents} are missing from {source}, and were inferred from its topics.",
                documents=format_count(len(missing_documents), "document"),
                source=run.source,
            )
        )

    log_likelihood = compute_log_likelihood(doc_topic, topic_word, counts)
    topic_numbers = np.array(run.topic_numbers or range(model.n_topics))
    arrays = _build_arrays(doc_topic, topic_word, alpha, topic_numbers, log_likelihood, corpus)
    return ConvertedRun(model, arrays, warnings)


def _validate_matrices(run: ExternalRun) -> ExternalRun:
    """Convert the run's matrices to dense arrays."""
    run = run._replace(doc_topic=validate_weight_matrix(run.doc_topic, f"topic proportions of {run.source}"))
    if run.topic_word is None:
        return run
    description = f"word weights of {run.topic_word_source or run.source}"
    return run._replace(topic_word=validate_weight_matrix(run.topic_word, description))


def _drop_empty_topics(run: ExternalRun) -> ExternalRun:
    """Drop the topics without word weights, such as the components of an NMF that regularisation sets to zero."""
    if run.topic_word is None or len(run.topic_word) != run.doc_topic.shape[1]:
        return run
    has_words = run.topic_word.any(axis=1)
    if has_words.all():
        return run
    warning = Diagnostic(
        "import_topics_empty",
        "Dropped {topics} of {source} whose word weights are all 0.",
        topics=format_count(int((~has_words).sum()), "topic"),
        source=run.source,
    )
    return run.select_topics(np.flatnonzero(has_words))._replace(warnings=(*run.warnings, warning))


def _build_arrays(
    doc_topic: NDArray[np.float64],
    topic_word: NDArray[np.float64],
    alpha: NDArray[np.float64],
    topic_numbers: NDArray[np.int64],
    log_likelihood: float,
    corpus: Corpus,
) -> Arrays:
    """Build the stored arrays, with the topics in descending order of prevalence."""
    topic_sizes = corpus.lengths @ doc_topic
    topic_order = np.argsort(-topic_sizes, kind="stable")
    stored_doc_topic = doc_topic[:, topic_order].astype(np.float32)
    digest = hashlib.sha256(stored_doc_topic.round(_DIGEST_DECIMALS).tobytes()).hexdigest()
    return {
        "doc_topic": stored_doc_topic,
        "topic_word": topic_word[topic_order].astype(np.float32),
        "topic_sizes": topic_sizes[topic_order],
        "topic_shares": topic_sizes[topic_order] / topic_sizes.sum(),
        "their_numbers": topic_numbers[topic_order],
        "alpha": alpha[topic_order],
        "beta": np.array(0.0),
        "trace": np.array([[1, log_likelihood]]),
        "digest": np.array(digest),
    }
