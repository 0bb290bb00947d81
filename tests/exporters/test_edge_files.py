from unittest.mock import patch

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from topicsound.exporters.edge_files import build_edge_table, write_edge_csv
from topicsound.io.tables import write_table


@given(
    ids=st.lists(st.text("a1 ,\"\n\r\t=-'é＝", max_size=5), min_size=1, max_size=12),
    seed=st.integers(0, 10**6),
    chunk_edge_count=st.sampled_from([5, 1000]),
)
def test_edge_csv_equals_csv_of_edge_table(tmp_path, ids, seed, chunk_edge_count):
    weights = np.random.default_rng(seed).uniform(-0.5, 1.2, (len(ids), len(ids))).clip(0, 1) ** 9
    graph = sparse.csr_array(np.triu(weights, 1))
    write_table(build_edge_table(graph, ids), tmp_path / "expected.csv")

    with patch("topicsound.exporters.edge_files._CHUNK_EDGE_COUNT", chunk_edge_count):
        write_edge_csv(graph, ids, tmp_path / "actual.csv")

    assert (tmp_path / "actual.csv").read_bytes() == (tmp_path / "expected.csv").read_bytes()
