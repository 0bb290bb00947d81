import json

import numpy as np
import polars as pl
import pytest

import topicsound as ts
from topicsound.corpus.synthetic import draw_tokens

PREVALENCES = np.array([0.44, 0.2, 0.16, 0.1, 0.1])
LARGEST, CITED, SPECIALTY, GROWING, EMERGING = range(5)


def generate_corpus(has_effects, seed):
    """Generate documents that lengthen from 8 to 56 tokens. Topic k has the words "tk..", and all share "s.."."""
    generator = np.random.default_rng(seed)
    years = np.append(np.repeat(np.arange(2010, 2019), 200), np.full(40, 2019))
    countries = generator.choice(["Large", "Small"], len(years), p=[0.8, 0.2])
    means = np.tile(PREVALENCES, (len(years), 1))
    if has_effects:
        means[:, GROWING] *= 1.15 ** (years - 2014)
        means[:, EMERGING] *= np.where(years >= 2016, 2, 0.02)
        means[:, SPECIALTY] *= np.where(countries == "Small", 2.5, 1)
    doc_topic = np.array([generator.dirichlet(mean / mean.sum()) for mean in means])
    topic_word = np.hstack([np.kron(np.eye(5), np.full(20, 0.75 / 20)), np.full((5, 10), 0.025)])
    vocabulary = np.array([f"t{topic}{word:02}" for topic in range(5) for word in range(20)] + list("abcdefghij"))
    tokens, offsets = draw_tokens(doc_topic, topic_word, 8 + 6 * (years - 2010).clip(0, 8), generator)
    citations = generator.poisson((2020 - years) * (1 + 2 * has_effects * doc_topic[:, CITED]))
    metadata = {"year": years, "country": countries, "times_cited": citations}
    return ts.Corpus.from_tokens(
        [words.tolist() for words in np.split(vocabulary[tokens], offsets[1:-1])], metadata=metadata
    )


def train_study(path, corpus, **arguments):
    study = ts.Study(path, corpus, jobs=1)
    study.sweep(topics=5, generic_words="keep", **{"seeds": 3, "iterations": 150, **arguments})
    return study


def find_topic_numbers(study):
    """List the number of each planted topic."""
    planted_topics = [next(word[1] for word in words if len(word) > 1) for words in study.fit().top_words(20)]
    return np.argsort(planted_topics).tolist()


@pytest.fixture(scope="module")
def planted_study(tmp_path_factory):
    return train_study(tmp_path_factory.mktemp("effects"), generate_corpus(True, 0), alpha_sum=1)


@pytest.fixture(scope="module")
def null_study(tmp_path_factory):
    return train_study(tmp_path_factory.mktemp("null"), generate_corpus(False, 1), alpha_sum=5)


def test_lengthening_documents_cause_no_trend(null_study):
    topic = find_topic_numbers(null_study)[LARGEST]
    years = null_study.corpus.metadata["year"].to_numpy()
    assert null_study.fit().doc_topic[years == 2010, topic].mean() < 0.36, "the model's own proportions must be biased"

    trends = null_study.trends().filter(topic=topic)

    assert ((trends["low"] < 0.44) & (trends["high"] > 0.44)).sum() >= 9
    assert {finding.kind for finding in null_study.findings(group="country").main_findings} == {"largest"}


@pytest.mark.parametrize("model", ["nmf", "embedding-clusters"])
def test_shortened_documents_have_same_prevalence(model, null_study, tmp_path):
    corpus = null_study.corpus
    study = train_study(tmp_path, corpus, models=model, seeds=1, iterations=30)
    documents = [words for words in corpus.token_lists() if len(words) == 56]

    def estimate_prevalence(length):
        texts = [" ".join(words[start : start + length]) for words in documents for start in range(0, 56, length)]
        comparison = study.infer({"text": texts}, compare=True).comparison
        return comparison.filter(corpus="new", year="all")["share"].to_numpy()

    assert estimate_prevalence(7) == pytest.approx(estimate_prevalence(56))


def test_main_findings_are_the_planted_effects(planted_study):
    numbers = find_topic_numbers(planted_study)

    summary = planted_study.findings(group="country")

    first_findings = {finding.kind: finding for finding in reversed(summary.main_findings)}
    kinds = ["largest", "highly_cited", "specialization", "growing", "emerging"]
    assert [first_findings[kind].number for kind in kinds] == numbers
    assert (first_findings["emerging"].year, first_findings["specialization"].group) == (2016, "Small")
    for finding in map(first_findings.get, kinds):
        assert finding.low < finding.estimate < finding.high
        assert finding.label in finding.statement
        assert finding.sentence.endswith("in 3 of 3 individual runs.")
    assert "from 2010 to 2018" in first_findings["growing"].statement
    assert [note.code for note in summary.notes] == ["incomplete_years_omitted"]


def test_specialization_matches_hand_calculation(planted_study):
    trends = planted_study.trends(year="none", group="country")
    topic_weight = pl.col("share") * pl.col("weight")
    fraction = topic_weight / topic_weight.sum().over("topic")
    expected = trends.select(
        fraction=fraction, index=fraction * pl.col("weight").sum().over("topic") / pl.col("weight")
    )

    table = planted_study.specialization(group="country")

    assert table["fraction_of_topic"].to_numpy() == pytest.approx(expected["fraction"].to_numpy())
    assert table["activity_index"].to_numpy() == pytest.approx(expected["index"].to_numpy())


def test_theme_shares_are_sums_of_topic_shares(planted_study):
    topics = planted_study.indicators().join(planted_study.topics().select("topic", "theme"), on="topic")
    expected = topics.group_by("theme").agg(pl.sum("share")).sort("theme")

    themes = planted_study.indicators(level="theme")

    assert themes["theme"].equals(expected["theme"])
    assert themes["share"].to_numpy() == pytest.approx(expected["share"].to_numpy())


def test_indicators_without_metadata_or_other_runs_are_null(planted, tmp_path):
    study = train_study(tmp_path, planted.corpus, alpha_sum=1, seeds=1, iterations=20)

    table = study.indicators()

    assert [column.name for column in table if column.count()] == ["topic", "label", "share", "share_low", "share_high"]
    assert "run" not in str(study.findings())
    with pytest.raises(ts.InputError, match="`group`"):
        study.specialization()
    with pytest.raises(ts.InputError, match="level"):
        study.indicators(level="themes and topics")


def test_export_writes_indicator_parts(planted_study, tmp_path):
    planted_study.export(tmp_path, only=["indicators", "theme_indicators", "theme_trends"], format="parquet")

    assert pl.read_parquet(tmp_path / "indicators.parquet").equals(planted_study.indicators())
    assert pl.read_parquet(tmp_path / "theme_indicators.parquet").equals(planted_study.indicators(level="theme"))
    assert pl.read_parquet(tmp_path / "theme_trends.parquet").equals(planted_study.trends(level="theme"))
    with pytest.raises(ts.InputError, match="'specialization' requires a `group`"):
        planted_study.export(tmp_path, only="specialization")


def test_indicators_command(planted_study, run_cli):
    exit_code, output, _ = run_cli("indicators", planted_study.path)
    assert exit_code == 0
    assert "2016 (3/3 runs)" in output
    assert planted_study.findings().main_findings[0].sentence in output

    _, output, _ = run_cli("indicators", planted_study.path, "--themes", "--group", "country", "--json")
    result = json.loads(output)
    assert result["indicators"] == planted_study.indicators(level="theme").to_dicts()
    assert {row["value"] for row in result["specialization"]} == {"Large", "Small"}


def test_growth_beyond_the_limit_is_stated_as_a_bound(tmp_path):
    subjects = [[f"{letter}{index}" for index in range(8)] * 3 for letter in "abc"]
    documents = [*subjects[:2] * 100, *subjects * 60]
    corpus = ts.Corpus.from_tokens(documents, metadata={"year": [2020] * 200 + [2021] * 180})
    study = ts.Study(tmp_path, corpus)
    study.sweep(topics=3, alpha_sum=1, seeds=2, iterations=60)

    (finding,) = (finding for finding in study.findings().main_findings if finding.kind == "growing")

    assert "rose by 900% or more a year from 2020 to 2021." in finding.sentence
