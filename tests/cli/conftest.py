import polars as pl
import pytest


@pytest.fixture(scope="session")
def papers_csv(records, tmp_path_factory):
    path = tmp_path_factory.mktemp("input") / "papers.csv"
    records.with_columns(pl.col(pl.List(pl.String)).list.join("; ")).write_csv(path)
    return path
