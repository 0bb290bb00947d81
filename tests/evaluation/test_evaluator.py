"""A study's scores are the metrics of its runs, and are cached."""

from dataclasses import replace

import numpy as np
import oracles
import polars as pl
import pytest

import topicsound as ts
from topicsound.evaluation.references import ReferenceBuilder, compute_tfidf_baseline
from topicsound.evaluation.registry import METRICS
from topicsound.evaluation.score import Score

GRID = {"topics": [4, 8], "alpha_sum": 1, "iterations": 60, "seeds": 3}


def train_study(corpus, directory, **overrides):
    study = ts.Study(directory, corpus)
    study.sweep(**GRID | overrides)
    return study


def fail_if_called(*arguments):
    pytest.fail("a cached value was computed again")


def test_scores_match_reference_implementations(scored_study, records, corpus):
    result = scored_study.recommend().configuration
    fits = [scored_study.fit(result.model, seed) for seed in result.seeds]
    graphs = [oracles.build_semantic_graph(fit.doc_topic, 6) for fit in fits]
    assert result["variability"] == pytest.approx(oracles.compute_variability(graphs))
    for column in ("references", "keywords"):
        reference = oracles.build_jaccard_graph([set(items) for items in records[column]], 6)
        expected_rgs = [oracles.compute_cosine(graph, reference) for graph in graphs]
        assert result.rgs_by_reference[column].by_seed == pytest.approx(expected_rgs)
    assert result["rgs"] == result.rgs_by_reference["references"].value
    documents = corpus.token_lists()
    expected_u_mass = np.mean(
        [oracles.compute_coherence(words, documents, "u_mass", 0) for words in fits[1].top_words(10)]
    )
    assert result.scores["u_mass"].by_seed[1] == pytest.approx(expected_u_mass)


def test_tfidf_baseline_matches_oracle_and_is_cached(study, monkeypatch):
    has_keywords = np.arange(len(study.corpus)) % 3 > 0
    keywords = pl.when(pl.Series(has_keywords)).then("keywords")
    corpus = replace(study.corpus, metadata=study.corpus.metadata.with_columns(keywords))
    study = ts.Study(study.path, corpus)
    selected = corpus.select(has_keywords)
    cosines = oracles.compute_tfidf_cosines(oracles.count_words(selected.token_lists()))
    reference = oracles.build_jaccard_graph(list(map(set, selected.metadata["keywords"])), 4)
    expected = oracles.compute_cosine(oracles.keep_strongest_edges(cosines, 4), reference)

    assert study.score("keywords").to_dict()["references"][0]["rgs_tfidf"] == pytest.approx(expected)
    monkeypatch.setattr("topicsound.evaluation.evaluator.compute_tfidf_baseline", fail_if_called)
    assert ts.Study(study.path).score("keywords").references[0]["rgs_tfidf"] == pytest.approx(expected)


def test_tfidf_baseline_is_null_without_common_words():
    documents = [[f"word{index}"] for index in range(20)]
    corpus = ts.Corpus.from_tokens(documents, metadata={"label": ["a", "b"] * 10})
    assert compute_tfidf_baseline(corpus, ReferenceBuilder(corpus).build_reference("label", None, None), 1) is None


def test_planted_topic_count_is_recommended(scored_study):
    assert scored_study.recommend().model.n_topics == 8


def test_true_topic_proportions_serve_as_reference(planted, tmp_path):
    study = train_study(planted.corpus, tmp_path, topics=[2, 5, 12], iterations=150)
    recommendation = study.score("true_theta").recommended
    assert recommendation.model.n_topics == 5
    expected = oracles.compute_cosine(
        oracles.build_semantic_graph(study.fit(seed=0).doc_topic, 12),
        oracles.build_semantic_graph(planted.doc_topic, 12),
    )
    assert recommendation.configuration.scores["rgs"].by_seed[0] == pytest.approx(expected)


def test_documents_without_reference_metadata_are_excluded_and_counted(records, tmp_path):
    label = pl.when(pl.int_range(pl.len()) >= 100).then(pl.col("references").list.first()).str.extract("^(.*),")
    labelled_records = records.with_columns(label=label)
    study = train_study(ts.read(labelled_records), tmp_path)
    scores = study.score("label")
    assert (scores.references[0]["kind"], scores.references[0]["documents_without"]) == ("dot", 100)
    labels = labelled_records["label"].to_numpy()[100:]
    same_label = np.triu(labels[:, None] == labels, 1).astype(float)
    expected = oracles.compute_cosine(oracles.build_semantic_graph(study.fit(seed=0).doc_topic[100:], 4), same_label)
    assert scores.recommended.configuration.scores["rgs"].by_seed[0] == pytest.approx(expected)


def test_row_order_changes_no_score(records, corpus, tmp_path):
    shuffled_corpus = ts.read(records.sample(fraction=1, shuffle=True, seed=0))
    expected = train_study(corpus, tmp_path / "original").score(sample=200)
    assert train_study(shuffled_corpus, tmp_path / "shuffled").score(sample=200).to_dict() == expected.to_dict()


def test_scores_are_cached_until_runs_or_reference_change(records, corpus, tmp_path, monkeypatch):
    study = train_study(corpus, tmp_path)
    first_scores = study.score()
    with monkeypatch.context() as patch:
        patch.setattr("topicsound.storage.store.Store.load_run", fail_if_called)
        assert study.score().to_dict() == first_scores.to_dict()
    study = ts.Study(tmp_path, ts.read(records.with_columns(pl.col("references").reverse())))
    assert study.score().settings[1]["rgs"] < first_scores.settings[1]["rgs"] / 3
    study.sweep(seeds=4)
    assert study.score().settings[0]["variability"] != first_scores.settings[0]["variability"]


def test_new_metric_version_recomputes_only_that_metric(study, monkeypatch):
    expected = study.score().table().with_columns(c_uci=42.0)
    for name, spec in METRICS.items():
        monkeypatch.setitem(METRICS, name, replace(spec, compute=fail_if_called))
    updated = replace(METRICS["c_uci"], version=METRICS["c_uci"].version + 1, compute=lambda runs: Score(42.0))
    monkeypatch.setitem(METRICS, "c_uci", updated)
    assert study.score().table().equals(expected)


def test_single_seed_gives_null_score_with_reason(corpus, tmp_path):
    scores = train_study(corpus, tmp_path, seeds=1).score()
    result = scores.to_dict()["settings"][0]
    assert (result["variability"], result["stable_topics"]) == (None, None)
    assert "two" in result["variability_reason"]
    assert "unknown_variability" in [caution.code for caution in scores.recommended.cautions]


def test_perplexity_is_computed_only_on_request(corpus, tmp_path):
    study = train_study(corpus, tmp_path, topics=[2, 8])
    assert "perplexity" not in study.score().settings[0].scores
    two_topics, eight_topics = study.score(perplexity=True).settings
    assert 1 < eight_topics["perplexity"] < two_topics["perplexity"] < corpus.n_words


def test_getters_never_retrain_for_perplexity(corpus, tmp_path, monkeypatch):
    study = train_study(corpus, tmp_path, topics=4)
    expected = study.score(perplexity=True).settings[0]["perplexity"]
    study.sweep(**GRID)
    monkeypatch.setattr(ts.LDA, "train", fail_if_called)
    study.export(tmp_path / "tables", only="scores")
    assert pl.read_csv(tmp_path / "tables" / "scores.csv")["perplexity"].to_list() == [expected, None]
    assert "`perplexity=True`" in study.recommend().configuration.scores["perplexity"].reason


def test_random_tokens_are_diagnosed_as_unstructured(tmp_path):
    generator = np.random.default_rng(0)
    documents = [[f"w{word}" for word in generator.integers(300, size=60)] for _ in range(400)]
    corpus = ts.Corpus.from_tokens(documents, metadata={"label": generator.integers(5, size=400)})
    cautions = train_study(corpus, tmp_path, alpha_sum=5).score().recommended.cautions
    assert {"no_structure", "weak_reference"} <= {caution.code for caution in cautions}


@pytest.mark.parametrize(
    ("reference", "pattern"), [("absent", "'absent'"), ("constant", "'constant'"), ("empty", " 0 ")]
)
def test_unusable_reference_raises(reference, pattern, records, tmp_path):
    corpus = ts.read(records.with_columns(constant=pl.lit("x"), empty=pl.lit(None, pl.String)))
    with pytest.raises(ts.InputError, match=pattern) as error_info:
        train_study(corpus, tmp_path).score(reference)
    assert error_info.value.parameter == "reference"


def test_machine_derived_keywords_are_flagged(records, tmp_path):
    frame = records.rename({"keywords": "keywords.display_name", "references": "referenced_works"})
    sparse_references = pl.when(pl.int_range(pl.len()) < 30).then("referenced_works")
    study = train_study(ts.read(frame.with_columns(sparse_references)), tmp_path, topics=4, seeds=2, iterations=10)
    assert "derived 'keywords' from the text" in study.report().read_text("utf-8").replace("&#39;", "'")
    assert not study.score("referenced_works").notes
