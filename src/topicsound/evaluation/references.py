"""References: the graphs, built from metadata columns, that a study's semantic graphs are compared with."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, NotRequired, TypedDict

import numpy as np
from numpy.typing import NDArray

from topicsound.corpus.corpus import Corpus
from topicsound.corpus.sampling import sample_document_indices
from topicsound.corpus.tokens import count_words
from topicsound.diagnostics import Diagnostic, Message
from topicsound.errors import InputError, UndefinedScoreError
from topicsound.evaluation.graph_density import get_default_edges_per_node
from topicsound.evaluation.reference_columns import ColumnMatrix, build_column_matrix, find_default_reference_columns
from topicsound.evaluation.reference_kinds import GraphBuildResult, parse_reference_name, resolve_reference_kind
from topicsound.metrics import reference_similarity, tfidf_graph
from topicsound.metrics.reference_graph import ReferenceGraph
from topicsound.text.ragged import compute_offsets, concatenate_ranges

NO_REFERENCE = "none"
_MIN_DOCUMENT_COUNT = 10


class ReferenceSummary(TypedDict):
    """The description of a reference in a study's results."""

    name: str
    kind: str
    documents: int
    documents_without: int
    edges: int
    edges_per_node: float
    rgs_tfidf: NotRequired[float | None]
    """The result of `compute_tfidf_baseline`. It is set in the scores of a whole study."""


@dataclass(frozen=True)
class Reference:
    """A column's graph on a sample of documents.

    Attributes
    ----------
    name
        The column, with the suffix that requested a kind, if any.
    kind
        A key of `REFERENCE_KINDS`.
    document_indices, edges_per_node
        The documents and the density with which the runs' graphs must be built for the comparison.
    graph
        The graph on `document_indices`, in that order.
    digest
        A hash of all the inputs of the graph.
    missing_document_count
        The number of the corpus's documents that are excluded because they have no value in the column.
    """

    name: str
    kind: str
    document_indices: NDArray[np.int64]
    edges_per_node: float
    graph: ReferenceGraph
    digest: str
    missing_document_count: int

    def describe(self) -> ReferenceSummary:
        return ReferenceSummary(
            name=self.name,
            kind=self.kind,
            documents=len(self.document_indices),
            documents_without=self.missing_document_count,
            edges=self.graph.n_edges,
            edges_per_node=self.edges_per_node,
        )


def compute_tfidf_baseline(corpus: Corpus, reference: Reference, jobs: int | None) -> float | None:
    """Compute the RGS of the TF-IDF graph of the reference's documents, or return None if it is undefined."""
    lengths = corpus.lengths[reference.document_indices]
    tokens = corpus.tokens[concatenate_ranges(corpus.offsets[reference.document_indices], lengths)]
    counts = count_words(tokens, compute_offsets(lengths), corpus.n_words)
    try:
        return reference_similarity(tfidf_graph(counts, reference.edges_per_node, jobs=jobs), reference.graph)
    except UndefinedScoreError:
        return None


class _SelectionKey(NamedTuple):
    names: tuple[str, ...] | None
    sample: int | None
    edges_per_node: float | None


class ReferenceBuilder:
    """Builds the references of one corpus, and caches its column matrices and selections.

    Parsing a column of a million citations takes seconds, and a search requests the references at every step.
    """

    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus
        self._column_matrices: dict[str, ColumnMatrix] = {}
        self._selections: dict[_SelectionKey, tuple[list[Reference], list[Diagnostic]]] = {}

    def select_references(
        self, names: Sequence[str] | None, sample: int | None, edges_per_node: float | None
    ) -> tuple[list[Reference], list[Diagnostic]]:
        """Build the references in `names`, and return them with their diagnostics, in new lists.

        If `names` is None, the reference is the first usable column of cited references, keywords or classes. A
        column in `names` that is missing or unusable raises an `InputError`.
        """
        key = _SelectionKey(None if names is None else tuple(names), sample, edges_per_node)
        if key not in self._selections:
            if names is None:
                references, diagnostics = self._select_default_reference(sample, edges_per_node)
            else:
                references = self._build_named_references(names, sample, edges_per_node)
                diagnostics = []
            self._selections[key] = references, diagnostics + self._diagnose_derived_columns(references)
        references, diagnostics = self._selections[key]
        return list(references), list(diagnostics)

    def build_reference(
        self, name: str, sample: int | None, edges_per_node: float | None, eligible: NDArray[np.bool_] | None = None
    ) -> Reference:
        """Build a reference on at most `sample` of the documents that have a value and are in the mask `eligible`.

        `name` is the exact name of a column, with an optional kind suffix. Raises an `UndefinedScoreError` if there
        are too few such documents, or if the column does not distinguish between them.
        """
        column, requested_kind = parse_reference_name(name)
        matrix = self._get_column_matrix(column)
        kind = resolve_reference_kind(column, matrix.column_type, requested_kind)
        has_value = matrix.document_mask
        is_candidate = has_value if eligible is None else has_value & eligible
        document_indices = sample_document_indices(self._corpus, is_candidate, sample)
        _check_document_count(column, len(document_indices))

        edges_per_node = edges_per_node or get_default_edges_per_node(len(document_indices))
        result = kind.build_graph(column, matrix.doc_item[document_indices], edges_per_node)
        _check_distinguishes_documents(column, result)
        digest = hashlib.sha256(f"{kind.name} {edges_per_node}".encode())
        for array in (document_indices, *result.input_arrays):
            digest.update(array.tobytes())
        return Reference(
            name=name,
            kind=kind.name,
            document_indices=document_indices,
            edges_per_node=min(edges_per_node, result.graph.n_edges / len(document_indices)),
            graph=result.graph,
            digest=digest.hexdigest(),
            missing_document_count=int((~has_value).sum()),
        )

    def get_document_mask(self, name: str) -> NDArray[np.bool_]:
        """Get the mask, of shape (documents,), of the documents that have a value for the reference `name`."""
        return self._get_column_matrix(parse_reference_name(name).column).document_mask

    def _get_column_matrix(self, column: str) -> ColumnMatrix:
        if column not in self._column_matrices:
            self._column_matrices[column] = build_column_matrix(self._corpus.metadata[column])
        return self._column_matrices[column]

    def _build_named_references(
        self, names: Sequence[str], sample: int | None, edges_per_node: float | None
    ) -> list[Reference]:
        references = []
        for name in dict.fromkeys(names):
            if name.lower() == NO_REFERENCE and name not in self._corpus.metadata.columns:
                continue
            column, requested_kind = parse_reference_name(name)
            column = self._corpus.resolve_column(column, "reference")
            resolved_name = f"{column}:{requested_kind.name}" if requested_kind else column
            references.append(self.build_reference(resolved_name, sample, edges_per_node))
        return references

    def _select_default_reference(
        self, sample: int | None, edges_per_node: float | None
    ) -> tuple[list[Reference], list[Diagnostic]]:
        diagnostics: list[Diagnostic] = []
        for column in find_default_reference_columns(self._corpus):
            try:
                return [self.build_reference(column, sample, edges_per_node)], diagnostics
            except InputError as error:
                diagnostics.append(Diagnostic("reference_unusable", "{reason}", column=column, reason=error.message))
        return [], diagnostics + _diagnose_missing_reference(self._corpus.account.advice)

    def _diagnose_derived_columns(self, references: list[Reference]) -> list[Diagnostic]:
        return [
            Diagnostic(
                "reference_derived_from_text",
                "The database derived {name!r} from the text automatically, so agreement with it is partly circular. "
                "Cited references or author keywords are independent evidence.",
                name=reference.name,
            )
            for reference in references
            if reference.name.removesuffix(f":{reference.kind}") in self._corpus.account.derived
        ]


def _diagnose_missing_reference(export_hints: Sequence[str]) -> list[Diagnostic]:
    """Report that no column is usable, followed by the database's `export_hints` or by a generic hint."""
    diagnostics = [
        Diagnostic(
            "reference_missing",
            "No cited references, keywords or classes were usable, so agreement with metadata is not scored.",
        )
    ]
    if not export_hints:
        export_hints = [Message("Export them with the records, or name their column with {param:reference}.")]
    for hint in export_hints:
        if isinstance(hint, Diagnostic):
            diagnostics.append(hint)
        else:
            diagnostics.append(Diagnostic("reference_export_hint", "{hint}", severity="info", hint=hint))
    return diagnostics


def _check_document_count(column: str, document_count: int) -> None:
    if document_count < _MIN_DOCUMENT_COUNT:
        message = Message(
            "Column {column!r} has a value in only {document_count} documents; a reference requires {minimum}. "
            "Export the records again with that field, or name another column with {param:reference}.",
            column=column,
            document_count=document_count,
            minimum=_MIN_DOCUMENT_COUNT,
        )
        raise UndefinedScoreError(message, parameter="reference")


def _check_distinguishes_documents(column: str, result: GraphBuildResult) -> None:
    if not result.graph.n_edges:
        cause = "no two of them have a value in common"
    elif result.is_uniform:
        cause = "all pairs of them have the same similarity"
    else:
        return
    message = Message(
        "Column {column!r} does not distinguish between documents: {cause}. "
        "Separate its items with semicolons, or name another column with {param:reference}.",
        column=column,
        cause=cause,
    )
    raise UndefinedScoreError(message, parameter="reference")
