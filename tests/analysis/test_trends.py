from collections import Counter, defaultdict

import numpy as np
import polars as pl
import pytest

import topicsound as ts
from topicsound.analysis.facets import WeightedRecords, build_facets, build_year_facet, resolve_report_options
from topicsound.analysis.trends import estimate_trend
from topicsound.analysis.unmixing import Unmixer
from topicsound.analysis.weighted_means import Proportions
from topicsound.options import ReportOptions


def build_equal_sized_years(year_count, weights):
    indices = np.arange(len(weights))
    years = pl.Series(indices // (len(weights) // year_count))
    return build_year_facet(years, WeightedRecords(indices, weights, len(weights)))


def test_prevalence_is_weighted_fractional_mean_over_records(records, tmp_path):
    renewals = records.head(20).with_columns(id=pl.col("id") + "r", year=pl.col("year") + 1, country=pl.lit(["KENYA"]))
    grants = pl.concat([records, renewals]).with_columns(funding=pl.when(pl.col("id") != "demo-0030").then("funding"))
    study = ts.Study(tmp_path, ts.read(grants))
    study.sweep(topics=3, alpha_sum=1, seeds=2, iterations=20)
    unmixer = Unmixer(study.fit(), None)
    doc_topic = unmixer.compute_doc_topic(unmixer.compute_word_frequencies(study.corpus.tokens, study.corpus.offsets))
    proportions_by_id = dict(zip(study.corpus.ids, doc_topic, strict=True))
    topic_weights = defaultdict(float)
    record_counts = Counter()
    for grant in grants.drop_nulls("funding").to_dicts():
        for country in map(str.title, grant["country"]):
            proportions = proportions_by_id[grant["id"].removesuffix("r")]
            topic_weights[country] += grant["funding"] / len(grant["country"]) * proportions
            record_counts[country] += 1

    table = study.trends(year="none", group="Country", weight="funding")

    assert set(table["value"]) == set(topic_weights)
    for row in table.to_dicts():
        weights = topic_weights[row["value"]]
        assert row["share"] == pytest.approx(weights[row["topic"]] / weights.sum())
        assert row["weight"] == pytest.approx(weights.sum())
        assert row["records"] == record_counts[row["value"]]
        assert row["low"] < row["share"] < row["high"]


@pytest.mark.parametrize(("group_size", "is_weighted"), [(8, False), (60, True), (400, False)])
def test_intervals_have_nominal_coverage(group_size, is_weighted):
    generator = np.random.default_rng(0)
    group_count = 300
    alpha = np.linspace(0.03, 0.2, 12)
    doc_topic = generator.dirichlet(alpha, group_size * group_count)
    weights = generator.lognormal(0, 1, len(doc_topic)) if is_weighted else np.ones(len(doc_topic))

    trend = estimate_trend(build_equal_sized_years(group_count, weights), Proportions(doc_topic))

    true_prevalence = alpha / alpha.sum()
    assert 0.93 < ((trend.lower_bound <= true_prevalence) & (true_prevalence <= trend.upper_bound)).mean() < 0.995


@pytest.mark.parametrize("group_fraction", [0.03, 0.3, 0.9])
def test_activity_intervals_have_nominal_coverage(group_fraction):
    generator = np.random.default_rng(0)
    is_member = np.arange(1000) < 1000 * group_fraction
    facet = build_year_facet(pl.Series(1 - is_member), WeightedRecords(np.arange(1000), np.ones(1000), 1000))
    means = generator.dirichlet(np.full(10, 10), 2)
    true_index = means[0] / (group_fraction * means[0] + (1 - group_fraction) * means[1])
    is_covered = []

    for _ in range(60):
        doc_topic = np.concatenate(list(map(generator.dirichlet, means, facet.record_counts, strict=True)))
        trend = estimate_trend(facet, Proportions(doc_topic))
        is_covered.append((trend.activity_lower_bound[0] < true_index) & (true_index < trend.activity_upper_bound[0]))

    assert 0.92 < np.mean(is_covered) < 0.985


def test_level_bias_widens_only_opposite_side_of_prevalence_interval():
    facet = build_equal_sized_years(2, np.ones(400))
    doc_topic = np.random.default_rng(0).dirichlet([0.7, 0.3], 400)

    unbiased, biased = (estimate_trend(facet, Proportions(doc_topic, bias)) for bias in (0, np.array([-0.02, 0.02])))

    assert (biased.upper_bound[:, 0] > unbiased.upper_bound[:, 0] + 0.01).all()
    assert biased.lower_bound[:, 0] == pytest.approx(unbiased.lower_bound[:, 0])
    assert biased.activity_upper_bound == pytest.approx(unbiased.activity_upper_bound)


def test_omitted_groups_count_towards_overall_prevalence(monkeypatch):
    monkeypatch.setattr("topicsound.analysis.facets.MAX_GROUPS", 1)
    doc_topic = np.repeat([[0.8, 0.2], [0.2, 0.8]], 5, axis=0)

    trend = estimate_trend(build_equal_sized_years(2, np.ones(10)), Proportions(doc_topic))

    assert trend.activity_index[0] == pytest.approx([1.6, 0.4])
    assert trend.fraction_of_topic[0] == pytest.approx([0.8, 0.2])
    assert np.isnan(trend.activity_p_value).all(), "five records are too few to test"


def test_resolve_report_options_keeps_overrides_and_clears_columns(corpus):
    saved = ReportOptions(year="year", group=["country"], weight="funding")

    assert resolve_report_options(corpus, saved, ReportOptions()) == saved
    assert resolve_report_options(corpus, saved, ReportOptions(group=["Keywords", "keywords"])).group == ("keywords",)
    cleared = resolve_report_options(corpus, saved, ReportOptions(year="None", group="none", weight="none"))
    assert cleared == ReportOptions(year="none", group=(), weight=None)


def test_build_facets_rejects_weights_in_several_currencies(records):
    currency = pl.when(pl.col("year") > 2015).then(pl.lit("GBP")).otherwise(pl.lit("JPY"))
    corpus = ts.read(records.with_columns(Currency=currency, funding_USD="funding"))

    assert build_facets(corpus, ReportOptions(weight="funding_USD"))[0].weights.sum() == records["funding"].sum()
    with pytest.raises(ts.InputError, match=r"'funding' mixes.*'funding_USD' for `weight`"):
        build_facets(corpus, ReportOptions(weight="funding"))


def test_build_facets_rejects_amounts_as_years(records):
    corpus = ts.read(records.with_columns(cost=pl.int_range(300) * 1000 + 183805))
    with pytest.raises(ts.InputError, match="'cost' has no four-digit years"):
        build_facets(corpus, ReportOptions(year="cost"))


def test_report_warns_about_records_without_group(records, tmp_path):
    funder = pl.when(pl.int_range(pl.len()) % 3 > 0).then(pl.lit("A"))
    study = ts.Study(tmp_path, ts.read(records.with_columns(funder=funder)))
    study.sweep(topics=3, alpha_sum=1, seeds=1, iterations=20)

    with pytest.warns(UserWarning, match="funder excludes 100 of 300") as warning_records:
        html = study.report(group="funder").read_text("utf-8")

    (diagnostic,) = warning_records[0].message.args
    assert diagnostic.code == "records_excluded_from_facet"
    assert diagnostic in html
