import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.stats.multitest import multipletests

from topicsound.analysis.facets import WeightedRecords, build_year_facet
from topicsound.analysis.growth import (
    MAX_GROWTH_FACTOR,
    count_outlying_years,
    detect_emergence,
    estimate_growth,
    find_incomplete_years,
)
from topicsound.analysis.weighted_means import Estimates, Proportions


def build_facet(years, document_indices=None, weights=None):
    document_indices = np.arange(len(years)) if document_indices is None else document_indices
    weights = np.ones(len(years)) if weights is None else weights
    return build_year_facet(pl.Series(years), WeightedRecords(document_indices, weights, document_indices.max() + 1))


def sample_years(prevalence_by_year, documents_per_year=300, seed=0):
    """Sample two topics, of which the first has `prevalence_by_year` from the year 2000."""
    generator = np.random.default_rng(seed)
    means = np.repeat(prevalence_by_year, documents_per_year).clip(1e-6)
    values = generator.beta(means, 1 - means) + generator.normal(0, 0.03, len(means))
    years = 2000 + np.arange(len(prevalence_by_year)).repeat(documents_per_year)
    return build_facet(years), Proportions(np.column_stack([values, 1 - values]))


def test_growth_matches_statsmodels_with_weights_and_repeated_texts():
    generator = np.random.default_rng(0)
    first_years = generator.integers(2005, 2020, 3000)
    doc_topic = np.array([generator.dirichlet([0.1 * 1.06 ** (year - 2005), 0.5, 0.6]) for year in first_years])
    documents = np.concatenate([np.arange(3000), np.arange(1000), np.arange(500)])
    years = first_years[documents] + generator.integers(0, 2, len(documents))
    weights = generator.integers(1, 4, len(documents))

    growth = estimate_growth(build_facet(years, documents, weights), Proportions(doc_topic))

    groups = documents.repeat(weights)
    for topic in range(3):
        model = sm.GLM(doc_topic[groups, topic], sm.add_constant(years.repeat(weights) - 2012), sm.families.Poisson())
        result = model.fit(cov_type="cluster", cov_kwds={"groups": groups, "use_correction": False})
        assert growth.values[topic] == pytest.approx(np.expm1(result.params[1]), abs=1e-7)
        bounds = [growth.lower_bounds[topic], growth.upper_bounds[topic]]
        assert bounds == pytest.approx(np.expm1(result.conf_int()[1]), abs=0.05 * result.bse[1])


def test_repeating_every_text_does_not_narrow_interval():
    facet, proportions = sample_years(np.linspace(0.1, 0.2, 5), 50)
    documents = np.tile(np.arange(250), 4)

    repeated = estimate_growth(build_facet(2000 + documents // 50, documents), proportions)

    assert repeated.lower_bounds == pytest.approx(estimate_growth(facet, proportions).lower_bounds)


def test_topic_of_last_year_only_is_growing():
    growth = estimate_growth(*sample_years([0] * 9 + [0.2]))

    assert 0.5 < growth.lower_bounds[0] <= growth.values[0] <= growth.upper_bounds[0] <= MAX_GROWTH_FACTOR - 1 + 1e-9
    assert growth.p_values[0] < 1e-6


def test_absent_topic_has_no_growth_rate():
    growth = estimate_growth(build_facet([2000, 2001, 2002] * 5), Proportions(np.tile([0.0, 1.0], (15, 1))))

    assert np.isnan([growth.values[0], growth.q_values[0]]).all()
    assert growth.q_values[1] > 0.9


@given(st.lists(st.floats(0, 1), min_size=1, max_size=30))
def test_q_values_match_statsmodels(p_values):
    padded = np.array([np.nan, *p_values])

    q_values = Estimates(padded, padded, padded, padded, 0).q_values

    assert np.isnan(q_values[0])
    assert q_values[1:] == pytest.approx(multipletests(p_values, method="fdr_bh")[1])


@pytest.mark.parametrize(
    ("prevalence_by_year", "expected_year"),
    [
        pytest.param([0] * 6 + [0.2, 0.15, 0.1, 0.02], 2006, id="burst"),
        pytest.param([0] * 5 + [0.08, 0.12, 0.16, 0.2, 0.24], 2005, id="ramp"),
        pytest.param([0.05] * 5 + [0.15] * 5, 2005, id="step"),
        pytest.param([0] * 9 + [0.15], 2009, id="last year"),
        pytest.param([0.05] * 5 + [0.4] + [0.05] * 4, np.nan, id="special issue"),
        pytest.param(0.1 * 2 ** np.linspace(0, 1, 10), np.nan, id="steady growth"),
        pytest.param([0.3] * 5 + [0.1] * 6 + [0.3] * 3, np.nan, id="recovery"),
        pytest.param([0.02, 0.3], np.nan, id="two years"),
    ],
)
def test_emergence_year(prevalence_by_year, expected_year):
    np.testing.assert_equal(detect_emergence(*sample_years(prevalence_by_year)).years, [expected_year, np.nan])


@pytest.mark.parametrize(
    ("record_counts", "expected_years"),
    [
        ([90, 100, 110, 30], [2003]),
        ([90, 100, 110, 50, 2], [2003, 2004]),
        ([90, 100, 110, 95], []),
        ([100, 100, 300, 130], []),
        ([300, 200, 140, 100, 70], []),
        ([100, 100, 20], []),
    ],
)
def test_find_incomplete_years(record_counts, expected_years):
    years = 2000 + np.arange(len(record_counts)).repeat(record_counts)
    assert find_incomplete_years(build_facet(years)) == expected_years


@pytest.mark.parametrize(("early_record_count", "expected_count"), [(0, 0), (2, 1), (20, 0)])
def test_count_outlying_years(early_record_count, expected_count):
    years = [1900] * early_record_count + [2005] + list(range(2010, 2020)) * 20
    assert count_outlying_years(build_facet(years)) == expected_count


def test_single_document_is_no_emergence():
    values = np.append(np.zeros(200), 1)
    facet = build_facet([*np.repeat([2000, 2001], 100), 2002])
    assert np.isnan(detect_emergence(facet, Proportions(np.column_stack([values, 1 - values]))).years).all()
