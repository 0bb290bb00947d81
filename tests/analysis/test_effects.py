"""Regressions from a formula, with statsmodels as the oracle."""

import json
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.multitest import multipletests

import topicsound as ts
from topicsound.analysis.effects.estimation import estimate_effects
from topicsound.analysis.effects.regression import ClusteredRegression
from topicsound.corpus.corpus import DuplicateRecords

RECORD_COUNT = 240
TOPIC_NUMBERS = [0, 2, 5]
RNG = np.random.default_rng(0)
COLUMNS = {
    "year": RNG.integers(2000, 2020, RECORD_COUNT),
    "agency": RNG.choice(["a", "b", "c"], RECORD_COUNT, p=[0.5, 0.3, 0.2]),
    "amount": RNG.integers(1000, 2_000_000, RECORD_COUNT),
    "project": RNG.integers(0, 60, RECORD_COUNT),
}
DOC_TOPIC = RNG.dirichlet([0.5] * 3, RECORD_COUNT) + np.outer(COLUMNS["year"] - 2010, [0.01, -0.01, 0])


def regress(formula, *, copy_rows=(), runs=(), cluster=None, **columns):
    """Regress `DOC_TOPIC` on `COLUMNS` and `columns`. The last records are copies of the documents at `copy_rows`."""
    metadata = pl.DataFrame(COLUMNS | columns)
    document_count = RECORD_COUNT - len(copy_rows)
    corpus = ts.Corpus.from_tokens([["tide"]] * document_count, metadata=metadata.head(document_count))
    copy_ids = [f"copy {index}" for index in range(len(copy_rows))]
    corpus = replace(corpus, copies=DuplicateRecords(copy_ids, copy_rows, metadata.tail(len(copy_rows))))
    level = SimpleNamespace(
        kind="topic", numbers=TOPIC_NUMBERS, names={}, labels=list("xyz"), fit=SimpleNamespace(corpus=corpus)
    )
    findings = SimpleNamespace(
        level=level, doc_topic=DOC_TOPIC[:document_count], map_run_doc_topics=lambda function: list(map(function, runs))
    )
    return estimate_effects(findings, formula, cluster_column=cluster)


def fit_oracle(formula, column, *, rows=slice(None), groups=range(RECORD_COUNT), **columns):
    model = smf.ols(f"y ~ {formula}", pd.DataFrame(COLUMNS | columns | {"y": DOC_TOPIC[rows, column]}))
    return model.fit(), model.fit(cov_type="cluster", cov_kwds={"groups": np.array(groups)}, use_t=True)


def get_estimates(effects):
    return effects.table["estimate"].to_numpy()


@pytest.mark.parametrize(
    "formula",
    ["year + C(agency)", "C(agency) * center(year)", "C(agency) / log(amount)", "bs(year, df=4) + scale(amount)"],
)
def test_coefficients_and_errors_match_statsmodels(formula):
    table = regress(formula).table
    oracle_formula = formula.replace("log", "np.log").replace("scale(amount)", "standardize(amount, ddof=1)")
    for column, number in enumerate(TOPIC_NUMBERS):
        classical, clustered = fit_oracle(oracle_formula, column)
        rows = table.filter(topic=number).sort("estimate")
        order = np.argsort(classical.params.to_numpy())
        np.testing.assert_allclose(rows["estimate"], classical.params.iloc[order], rtol=1e-6)
        np.testing.assert_allclose(rows["clustered_standard_error"], clustered.bse.iloc[order], rtol=1e-6)
        expected_errors = np.maximum(classical.bse, clustered.bse).iloc[order]
        np.testing.assert_allclose(rows["standard_error"], expected_errors, rtol=1e-6)


def test_intervals_and_joint_tests_match_statsmodels_with_named_clusters():
    effects = regress("C(agency) + year", cluster="Project")
    assert effects.cluster_count == len(set(COLUMNS["project"]))
    for column, number in enumerate(TOPIC_NUMBERS):
        classical, clustered = fit_oracle("C(agency) + year", column, groups=COLUMNS["project"])
        widest = clustered.t_test(np.eye(4), cov_p=np.diag(np.maximum(classical.bse, clustered.bse) ** 2))
        rows = effects.table.filter(topic=number)
        np.testing.assert_allclose(rows.select("low", "high"), widest.conf_int(), rtol=1e-6)
        np.testing.assert_allclose(rows["p_value"], widest.pvalue, rtol=1e-5)
        tests = [clustered.f_test(np.eye(4)[1:3], cov_p=fit.cov_params()) for fit in (classical, clustered)]
        assert stats.kurtosis(classical.resid) < 0  # so the degrees of freedom need no correction
        expected_p_value = max(test.pvalue for test in tests)
        assert effects.joint_tests.filter(topic=number)["joint_p_value"].item() == pytest.approx(expected_p_value)
    agency_rows = effects.table.filter(term="C(agency)")
    np.testing.assert_allclose(agency_rows["q_value"], multipletests(agency_rows["p_value"], method="fdr_bh")[1])


def test_copies_keep_their_metadata_and_share_a_cluster():
    copy_rows = [*range(40), *range(40)]
    rows = [*range(160), *copy_rows]
    effects = regress("year", copy_rows=copy_rows)
    _, clustered = fit_oracle("year", 0, rows=rows, groups=rows)
    assert (effects.record_count, effects.cluster_count) == (240, 160)
    np.testing.assert_allclose(effects.table.filter(topic=0)["estimate"], clustered.params)
    np.testing.assert_allclose(effects.table.filter(topic=0)["clustered_standard_error"], clustered.bse)


def test_repeating_every_text_does_not_narrow_intervals():
    years = np.tile(COLUMNS["year"][:60], 4)
    errors = regress("year", copy_rows=[*range(60)] * 3, year=years).table["standard_error"]
    single_errors = regress("year", year=[*map(int, years[:60]), *[None] * 180]).table["standard_error"]
    np.testing.assert_allclose(errors, single_errors, rtol=0.02)


def test_small_groups_rarely_differ_by_chance():
    """With the clustered errors alone, over 10% of these differences are significant."""
    doc_topic = np.random.default_rng(1).dirichlet([0.02] * 400, 1000)
    indices = np.arange(1000)
    matrix = np.column_stack([np.ones(1000), indices < 12])
    result = ClusteredRegression(matrix, indices, indices, [np.array([0]), np.array([1])]).fit(doc_topic)
    assert (result.errors.compute_p_values(result.coefficients)[1] < 0.05).mean() < 0.05
    assert (np.abs(result.coefficients[1]) > 1.96 * result.clustered_errors[1]).mean() > 0.1


def test_joint_test_of_many_small_groups_is_calibrated():
    """Without the correction for kurtosis, 17% of these tests are significant."""
    doc_topic = np.random.default_rng(2).dirichlet([0.03] * 300, 2000)
    indices = np.arange(2000)
    matrix = np.column_stack([np.ones(2000), indices[:, None] // 10 == np.arange(20)])
    result = ClusteredRegression(matrix, indices, indices, [np.array([0]), np.arange(1, 21)]).fit(doc_topic)
    assert 0.01 < (result.joint_p_values[1] < 0.05).mean() < 0.08


def test_runs_count_only_if_they_show_the_same_effect():
    without_first_topic = DOC_TOPIC * [0, 1, 1]
    table = regress("year", runs=[DOC_TOPIC, 2 * DOC_TOPIC, -DOC_TOPIC, without_first_topic]).table.filter(term="year")
    assert table.select("effect_runs", "runs").rows() == [(2, 4), (3, 4), (0, 4)]
    assert table["run_sd"][0] == pytest.approx(table["estimate"][0] * np.std([1, 2, -1], ddof=1))
    assert regress("year").table["runs"].count() == 0


@pytest.mark.parametrize(
    "formula",
    [
        "~ Start Date + Total Cost + Funder",
        "year + `total_cost` + C('FUNDERS')",
        '“start date” + I("Total Cost" * 1) + C(funder, reference=A)',
    ],
)
def test_text_columns_and_other_spellings_give_the_same_estimates(formula):
    columns = {
        "Start Date": [f"{year}-03-01" for year in COLUMNS["year"]],
        "year": [f" {year}" for year in COLUMNS["year"]],
        "Total Cost": [f"{'-' * (amount < 50_000)}${abs(amount - 50_000):,}" for amount in COLUMNS["amount"].tolist()],
        "funders": [[agency] for agency in COLUMNS["agency"].tolist()],
    }
    expected = regress("year + I(amount - 50000) + C(agency)")
    np.testing.assert_allclose(get_estimates(regress(formula, **columns)), get_estimates(expected))


def test_record_with_several_levels_is_divided_between_them():
    countries = np.where(COLUMNS["project"] < 10, np.char.add(COLUMNS["agency"], "; z"), COLUMNS["agency"])
    table = regress("C(countries, reference='B')", country=countries).table.filter(topic=0)
    share = np.where(COLUMNS["project"] < 10, 0.5, 1)
    weights = {name: share * (COLUMNS["agency"] == name) for name in "ac"} | {"z": 1 - share}
    classical, _ = fit_oracle("a + c + z", 0, **weights)
    assert dict(table[1:].select("level", "estimate").rows()) == pytest.approx(dict(classical.params[1:]))
    assert table.filter(level="z").select("reference", "records").row(0) == ("b", (share < 1).sum())


def test_has_gives_one_indicator_per_level():
    has_a, has_z = COLUMNS["project"] % 3 == 0, COLUMNS["project"] < 10
    funders = [["a"] * a + ["z"] * z for a, z in zip(has_a.tolist(), has_z.tolist(), strict=True)]
    table = regress("has(funders, missing=none)", funders=funders).table.filter(topic=0)
    indicators = {"a": has_a, "z": has_z, "none": ~has_a & ~has_z}
    classical, _ = fit_oracle("a + z + none", 0, **{name: 1.0 * mask for name, mask in indicators.items()})
    assert dict(table[1:].select("level", "estimate").rows()) == pytest.approx(dict(classical.params[1:]))


def test_dropped_records_are_counted_by_cause():
    columns = {
        "agency": ["", "n/a", *COLUMNS["agency"][2:]],
        "amount": [0, 5, 0, 0, None, *map(int, COLUMNS["amount"][5:])],
    }
    effects = regress("agency + log(amount)", **columns)
    assert (effects.record_count, effects.dropped_counts) == (235, {"agency": 2, "log(amount)": 3})
    assert "log1p" in effects.notes[1]
    effects = regress("C(agency, missing=unfunded, min_records=2)", **columns)
    assert effects.table.filter(level="unfunded")["records"].to_list() == [2] * 3


def test_rare_levels_are_pooled():
    agencies = [f"rare {index}" for index in range(30)] + COLUMNS["agency"][30:].tolist()
    effects = regress("agency", agency=agencies)
    assert effects.table.filter(topic=0)["level"].to_list() == [None, "b", "c", "(other)"]
    assert effects.notes[0].values["count"] == 30
    assert regress("C(agency, levels=1)").table.filter(topic=0)["level"].to_list() == [None, "(other)"]


def test_empty_interaction_cell_is_omitted():
    effects = regress("agency * is_late", is_late=(COLUMNS["year"] > 2009) & (COLUMNS["agency"] != "c"))
    assert effects.table.filter(topic=0, term="agency:is_late")["level"].to_list() == ["b : true"]
    assert "agency:is_late[c : true]" in effects.notes[0]


def test_names_and_values_stay_text():
    name, value = "exit(1) + {x} \\ _0", "__import__('os').abort() {param:x}"
    columns = {name: np.where(COLUMNS["agency"] == "a", value, "=1+1")}
    table = regress(f'C(`{name}`, reference="{value}")', **columns).table
    assert table.select("level", "reference").row(-1) == ("=1+1", value)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("", "has no term"),
        ("year +", "not valid"),
        ("share ~ year", "left-hand side"),
        ("year - 1", "intercept"),
        ("year**2", r"poly\(year, 2\)"),
        ("yaer", "no column 'yaer'"),
        ("log(agency)", "does not contain numbers"),
        ("C(agency, reference=q)", "levels are: a; b; c"),
        ("C(agency, base=a)", "unknown argument"),
        ("bs(year, df=25)", "distinct values"),
        ("bs(year, 1e9)", "expected an integer"),
        ("C(amount)", "no level has 10 records"),
        ("year + I(2 * year)", "earlier terms determine"),
        ("log(-amount)", "leaves no record"),
        ("C(project, min_records=1) * C(year)", "over 250 coefficients"),
        ("*".join("abcdefghij"), "fewer terms"),
        ("cost", "'12 or 13', which is not a number"),
        ("__import__('os').abort()", "the functions are"),
        ("I(year.__class__)", "no column"),
        ("I((year).real)", "not valid|not supported"),
        ("I((year)(1))", "not supported"),
        ("{year}", "the character"),
    ],
)
def test_invalid_formula_raises(formula, message):
    with pytest.raises(ts.InputError, match=message):
        regress(formula, cost=["12 or 13", *map(str, COLUMNS["amount"][1:])])


def test_cluster_column_that_links_all_records_raises():
    with pytest.raises(ts.InputError, match="links all records"):
        regress("year", cluster="database", database=["Scopus"] * RECORD_COUNT)


@settings(max_examples=100)
@given(
    st.lists(
        st.sampled_from([*"+-*/:(),=<.'01 ", "year", "agency", "C(", "I(", "bs(", "log(", "df=", "1e999"]), max_size=9
    )
)
def test_any_formula_gives_estimates_or_an_input_error(tokens):
    try:
        effects = regress("".join(tokens))
    except ts.InputError:
        return
    assert np.isfinite(get_estimates(effects)).all()


def test_command_prints_and_writes_the_effects_of_a_study(study, run_cli, tmp_path):
    output_path = tmp_path / "effects.csv"
    arguments = ("effects", study.path, "--formula", "year + C(countries) + bs(log(funding), 3)")
    exit_code, stdout, stderr = run_cli(*arguments, "-o", output_path)
    assert exit_code == 0, stderr
    table = pl.read_csv(output_path)
    strongest = table.filter(term="year").sort("p_value").row(0, named=True)
    assert f"{100 * strongest['estimate']:+#.3g}" in stdout
    assert "bs(log(funding), 3): the joint test" in stdout
    # The proportions sum to 1, so the topics' effects cancel.
    assert table.filter(term="year")["estimate"].sum() == pytest.approx(0, abs=1e-9)

    result = json.loads(run_cli(*arguments, "--themes", "--json")[1])
    assert {row["theme"] for row in result["effects"]} == set(study.themes()["theme"])
    with pytest.raises(ts.InputError, match="a file of the study"):
        study.effects("year", study.path / "names.csv")
