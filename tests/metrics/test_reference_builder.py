import pickle
from dataclasses import replace

import numpy as np
import pytest

import topicsound as ts
from topicsound import metrics
from topicsound.diagnostics import Diagnostic
from topicsound.evaluation.references import ReferenceBuilder

N_DOCUMENTS = 60
MISSING_LABEL_COUNT = 12


def create_corpus(**metadata):
    return ts.Corpus.from_tokens([[f"word{index}"] for index in range(N_DOCUMENTS)], metadata=metadata)


@pytest.fixture
def builder(doc_topic_factory):
    corpus = create_corpus(
        keywords=[[f"field{index % 4}", f"method{index % 7}"] for index in range(N_DOCUMENTS)],
        label=[None if index < MISSING_LABEL_COUNT else f"class{index % 3}" for index in range(N_DOCUMENTS)],
        proportions=doc_topic_factory(0, N_DOCUMENTS, 4).tolist(),
    )
    return ReferenceBuilder(corpus)


@pytest.mark.parametrize(
    ("name", "expected_kind"),
    [
        ("keywords", "jaccard"),
        ("keywords:dot", "dot"),
        ("label", "dot"),
        ("label:jaccard", "jaccard"),
        ("proportions", "theta"),
        ("proportions:dot", "dot"),
    ],
)
def test_reference_has_resolved_kind_and_survives_pickling(builder, doc_topic_factory, name, expected_kind):
    reference = builder.build_reference(name, None, 3)
    assert reference.kind == expected_kind
    restored = pickle.loads(pickle.dumps(reference))
    graph = metrics.semantic_graph(doc_topic_factory(1, len(reference.document_indices), 4), 3)
    assert metrics.reference_similarity(graph, restored.graph) == metrics.reference_similarity(graph, reference.graph)


def test_build_reference_rejects_jaccard_index_of_vectors(builder):
    with pytest.raises(ts.InputError, match="Remove the suffix ':jaccard'"):
        builder.build_reference("proportions:jaccard", None, 3)


def test_reference_summary_counts_documents_without_value(builder):
    assert builder.build_reference("label", None, 3).describe() == {
        "name": "label",
        "kind": "dot",
        "documents": N_DOCUMENTS - MISSING_LABEL_COUNT,
        "documents_without": MISSING_LABEL_COUNT,
        "edges": 3 * (16 * 15 // 2),
        "edges_per_node": 3,
    }


def test_build_reference_uses_only_eligible_documents_with_value(builder):
    indices = np.arange(N_DOCUMENTS)
    assert np.array_equal(builder.get_document_mask("label:jaccard"), indices >= MISSING_LABEL_COUNT)
    reference = builder.build_reference("label", None, None, eligible=indices < 30)
    assert sorted(reference.document_indices) == list(range(MISSING_LABEL_COUNT, 30))


def test_select_references_caches_references_and_returns_new_lists(builder):
    references, diagnostics = builder.select_references(["label"], None, None)
    first_reference = references.pop()
    diagnostics.append("appended by the caller")
    references, diagnostics = builder.select_references(("label",), None, None)
    assert references[0] is first_reference
    assert diagnostics == []
    assert len(builder.select_references(["label"], 20, None)[0][0].document_indices) == 20


def test_select_references_returns_nothing_for_none(builder):
    assert builder.select_references(["none"], None, None) == ([], [])


def test_select_references_skips_unusable_default_column():
    corpus = create_corpus(keywords=["same"] * N_DOCUMENTS, label=["a", "b"] * (N_DOCUMENTS // 2))
    (reference,), (diagnostic,) = ReferenceBuilder(corpus).select_references(None, None, None)
    assert reference.name == "label"
    assert (diagnostic.code, diagnostic.values["column"]) == ("reference_unusable", "keywords")


def test_select_references_reports_export_hints_without_usable_column():
    corpus = create_corpus(title=["text"] * N_DOCUMENTS)
    hints = ["Export {all} fields.", Diagnostic("database_hint", "Export the full record.")]
    corpus = replace(corpus, account=replace(corpus.account, advice=hints))
    references, diagnostics = ReferenceBuilder(corpus).select_references(None, None, None)
    assert references == []
    assert [diagnostic.code for diagnostic in diagnostics] == [
        "reference_missing",
        "reference_export_hint",
        "database_hint",
    ]
    assert diagnostics[1:] == hints


@pytest.mark.parametrize(
    ("values", "pattern"),
    [
        (["same"] * N_DOCUMENTS, "'field' .* same similarity"),
        ([f"unique{index}" for index in range(N_DOCUMENTS)], "'field' .* no two"),
        (["a"] * 9 + [None] * (N_DOCUMENTS - 9), "'field' .* only 9 documents"),
    ],
)
def test_select_references_rejects_unusable_named_column(values, pattern):
    with pytest.raises(ts.UndefinedScoreError, match=pattern):
        ReferenceBuilder(create_corpus(field=values)).select_references(["field"], None, None)
