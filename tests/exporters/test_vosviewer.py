"""The cluster numbers of VOSviewer's file."""

import json

import polars as pl
import pytest
from scipy import sparse

from topicsound.exporters.networks import Network
from topicsound.exporters.vosviewer import write_vosviewer


@pytest.mark.parametrize(
    ("topics", "expected_clusters", "expected_last_label"),
    [
        ([0, 7, 999], [1, 8, 1000], "999"),
        ([1000, 7, 1500, 7], [2, 1, 3, 1], "1500"),
        (range(1, 1001), range(1, 1001), "1000"),
        (range(1002), [*range(1, 1001), 1000, 1000], "Other topics"),
    ],
)
def test_cluster_numbers_do_not_exceed_1000(topics, expected_clusters, expected_last_label, tmp_path):
    nodes = pl.DataFrame({"topic": topics}).with_row_index("node", 1)
    nodes = nodes.with_columns(title=pl.lit("Axes"), topic_label=pl.col("topic").cast(str), share=0.5, year=2020)
    write_vosviewer(Network(nodes, sparse.csr_array((len(topics), len(topics)))), tmp_path / "network.json")

    network = json.loads((tmp_path / "network.json").read_text())["network"]
    assert [item["cluster"] for item in network["items"]] == list(expected_clusters)
    assert [cluster["cluster"] for cluster in network["clusters"]] == sorted(set(expected_clusters))
    assert network["clusters"][-1]["label"] == expected_last_label
