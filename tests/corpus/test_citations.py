import polars as pl
import pytest

from topicsound.corpus.citation_keys import compute_citation_keys
from topicsound.corpus.citations import split_citations


def compute_keys(*references):
    return compute_citation_keys(pl.Series(references)).to_list()


@pytest.mark.parametrize(
    "variants",
    [
        ("Elm EF, 1998, METAL LETT, V12, P45", "ELM E. F., 1998, Metal Letters, V12, P45, DOI 10.5555/a"),
        (
            "Elm E, 1998, X, DOI DOI 10.5555/A",
            "[Anonymous], 1999, Y, DOI [10.5555/a, 10.5555/b]",
            "https://doi.org/10.5555/a",
        ),
        (
            "Müller K, 1977, OUTLINE THEORY TRADE",
            "Muller Karl, 1977, Outline of a Theory of Trade",
            "Müller K., Outline of a theory of trade, (1977)",
        ),
        ("Elm E, 2020, TREE NOTES, V60, DOI 10.5555/c", "Elm E., Oak F., Dating beams, Tree Notes, 60, (2020)"),
        ("https://openalex.org/W12", "W12"),
    ],
)
def test_citation_keys_match_variants_of_one_work(variants):
    assert len(set(compute_keys(*variants)) - {None}) == 1
    assert None not in compute_keys(*variants)


@pytest.mark.parametrize(
    "references",
    [
        ("Elm E, 1998, METAL LETT, V12, P45", "Elm E, 1998, METAL LETT, V12, P46"),
        ("Elm E, 2020, SCI REP, V10, DOI 10.5555/a", "Elm E, 2020, SCI REP, V10, DOI 10.5555/b"),
        ("Elm E., Deep learning for trees, (2020)", "Elm E., Deep learning for tides, (2020)"),
        ("Elm E., Oaks, part one, J, 3, pp. 1-9, (2020)", "Elm E., Oaks, part two, J, 3, pp. 10-19, (2020)"),
        ("10.5555/a.1", "10.5555/a.2", "1.5", "15"),
    ],
)
def test_citation_keys_distinguish_similar_works(references):
    assert len(set(compute_keys(*references)) - {None}) == len(references)


def test_citation_keys_are_null_for_placeholders():
    placeholders = "[Anonymous], 2009, THESIS", "[No title captured]", "Elm E, 2009, [No title captured]", "(2012)"
    assert compute_keys(*placeholders) == [None] * 4


def test_split_citations_separates_undated_reference():
    cell = "Elm E., A web page; Oak F., Tin; lead, J, 1, pp. 2-3, (2001)"
    assert split_citations(pl.Series([cell, None])).to_list() == [cell.split("; ", 1), None]
