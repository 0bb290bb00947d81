import polars as pl
import pytest

from topicsound.corpus.items import explode_items


@pytest.mark.parametrize(
    "cells",
    [
        [["Deep learning", "AI"], ["ai"], None],
        ["Deep  learning; AI;", "AI", ""],
        ["deep learning|ai", "ai", "n/a"],
        ["deep learning, ai", "ai", None],
        ["['Deep learning', 'AI']", '["ai"]', "[]"],
    ],
)
def test_explode_items_parses_keyword_formats(cells):
    items = explode_items(pl.Series("keywords", cells))
    assert items.select("doc", "item", "weight").rows() == [(0, "deep learning", 0.5), (0, "ai", 0.5), (1, "ai", 1)]


def test_explode_items_does_not_split_references_at_commas():
    items = explode_items(pl.Series("references", ["Binford L, 1962, AM ANTIQ", "Childe V, 1950, TOWN PLAN REV"]))
    assert items.height == 2


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["Paris, TX", "Paris, KY", "Waco, TX"], ["Paris, TX", "Paris, KY", "Waco, TX"]),
        (["Lyon, France", "France"], ["Lyon, France", "France"]),
        (["Chad, Mali", "Mali, Togo", "Chad"], ["Chad", "Mali", "Mali", "Togo", "Chad"]),
        (["Chad,Mali", "Togo"], ["Chad", "Mali", "Togo"]),
        (["Arts &amp; Crafts; M&amp;amp;A", "Caf&#233;"], ["Arts & Crafts", "M&A", "Café"]),
        (["R&D; Q&notes; Trade"], ["R&D", "Q&notes", "Trade"]),
        ([["Oil &amp; Gas"]], ["Oil & Gas"]),
        (["EMEA", "NA", "APAC", "n/a"], ["EMEA", "NA", "APAC"]),
        (["EU", "NA", "eu"], ["EU", "NA", "eu"]),
        (["Europe", "NA", "Asia"], ["Europe", "Asia"]),
        (["YES", "NA", "NO"], ["YES", "NO"]),
        (["Na; Ca", "nan"], ["Na", "Ca"]),
        (["7.0", "7", "12.0"], ["7", "7", "12"]),
        (["7.0", "7.5"], ["7.0", "7.5"]),
    ],
)
def test_explode_items_keeps_labels_whole(cells, expected):
    assert explode_items(pl.Series("group", cells))["surface_form"].str.strip_chars().to_list() == expected
