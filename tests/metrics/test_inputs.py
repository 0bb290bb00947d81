"""The metrics' handling of other containers and of wrong types."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import topicsound as ts

UNIFORM = np.full((2, 2), 0.5)


@pytest.mark.parametrize("value", [None, 5, "axe", {"a": "axe"}, pd.DataFrame({"label": ["axe", "pot"]})])
@pytest.mark.parametrize(
    "compute_metric",
    [
        ts.metrics.variability,
        ts.metrics.stable_topics,
        ts.metrics.jaccard_graph,
        ts.metrics.dot_graph,
        lambda value: ts.metrics.reproducible_topics(value, [UNIFORM] * 2),
        lambda value: ts.metrics.renormalised_entropy(value, 0.1),
        lambda value: ts.metrics.perplexity(UNIFORM, UNIFORM, value),
    ],
)
def test_metric_rejects_wrong_type(compute_metric, value):
    with pytest.raises(ts.InputError):
        compute_metric(value)


def test_reproducible_topics_rejects_unequal_run_counts():
    with pytest.raises(ts.InputError, match="one matrix per run"):
        ts.metrics.reproducible_topics([np.eye(2)] * 2, [np.eye(2)] * 3)


@pytest.mark.parametrize(
    "classes",
    [
        pd.Series(["axe", None, "axe", None], dtype="string"),
        np.array([1, np.nan, 1, np.nan], np.float32),
        pl.DataFrame({"axe": [1, 0, 1, 0]}),
    ],
    ids=["pandas NA", "float32 NaN", "Polars frame"],
)
def test_dot_graph_links_only_documents_with_shared_class(classes):
    graph = ts.metrics.dot_graph(classes, 1).to_sparse()
    assert np.argwhere(graph.toarray()).tolist() == [[0, 2]]
