import numpy as np
import polars as pl
import pytest

from topicsound.analysis.citation_impact import estimate_citation_impact, normalize_citations
from topicsound.analysis.facets import WeightedRecords
from topicsound.analysis.weighted_means import Proportions
from topicsound.corpus.quantities import extract_citation_counts


def normalize(metadata, weights=None):
    weights = np.ones(metadata.height) if weights is None else np.array(weights, float)
    records = WeightedRecords(np.arange(metadata.height), weights, metadata.height)
    return normalize_citations(extract_citation_counts(metadata), metadata["year"], metadata, records)


def test_scores_match_hand_calculation():
    metadata = pl.DataFrame(
        [
            (2010, "Article", "30"),
            (2010, "article; Early Access", "0"),
            (2010, "Article", "0"),
            (2010, "Review", "90"),
            (2010, "Review", "30"),
            (2020, "Article", "0"),
            (2020, "Article", None),
            (None, "Article", "500"),
        ],
        schema=["year", "Document Type", "times_cited"],
        orient="row",
    )
    first_topic = np.array([1, 0.5, 0, 0, 1, 0.5, 1, 1])

    citations = normalize(metadata)
    impact = estimate_citation_impact(citations, Proportions(np.column_stack([first_topic, 1 - first_topic])))

    assert citations.scores.tolist() == [3, 0, 0, 1.5, 0.5, 1]
    assert impact.values == pytest.approx([(3 + 0.5 + 0.5) / 3, (1.5 + 0.5) / 3])


def test_weights_apply_to_expected_counts():
    metadata = pl.DataFrame({"year": [2010] * 3, "citations": [8, 0, 100]})
    assert normalize(metadata, [1, 3, 0]).scores.tolist() == [4, 0]


def test_uncited_corpus_has_no_scores():
    assert normalize(pl.DataFrame({"year": [2010, 2011], "citations": [0, 0]})) is None


def test_intervals_have_nominal_coverage_for_skewed_counts():
    generator = np.random.default_rng(0)
    is_covered = []
    for _ in range(60):
        years = generator.integers(2010, 2020, 800)
        counts = generator.poisson((2020 - years) * generator.lognormal(0, 1.2, 800))
        citations = normalize(pl.DataFrame({"year": years, "times_cited": counts}))
        impact = estimate_citation_impact(citations, Proportions(generator.dirichlet([0.08] * 12, 800)))
        is_covered += ((impact.lower_bounds < 1) & (impact.upper_bounds > 1)).tolist()

    assert 0.92 < np.mean(is_covered) < 0.99


@pytest.mark.parametrize(
    ("columns", "expected_counts"),
    [
        ({"Cited by": ["3", "", None]}, [3, 0, 0]),
        ({"citations": [3, 0, None]}, [3, 0, np.nan]),
        ({"times_cited": ["3", None, None], "database": ["A", "A", "B"]}, [3, 0, np.nan]),
        ({"Times Cited": ["1,250", "1.250", "12.0", "1 250", "1.000", "0"]}, [1250, 1250, 12, 1250, 1000, 0]),
        ({"cited_by_count": ["4", "5", "6", "-1", "unknown"]}, [4, 5, 6, np.nan, np.nan]),
        ({"citations": ["Smith 2001", "Jones 2002"]}, None),
        ({"citations": [["W1"], ["W2"]]}, None),
        ({"citations": [None, None]}, None),
        ({"title": ["a"]}, None),
    ],
)
def test_extract_citation_counts(columns, expected_counts):
    np.testing.assert_equal(extract_citation_counts(pl.DataFrame(columns)), expected_counts)
