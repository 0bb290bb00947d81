"""The comparison of model families."""

import numpy as np
import pytest

import topicsound as ts


@pytest.fixture(scope="module")
def searched_study(corpus, tmp_path_factory):
    study = ts.Study(tmp_path_factory.mktemp("families"), corpus)
    study.sweep(["nmf", "embedding-clusters"])
    return study


def test_search_gives_every_family_leader_all_seeds(searched_study):
    assert searched_study.score().family_table().select("n_topics", "seeds").rows() == [(8, 8), (8, 8)]


def test_family_rows_describe_the_best_configuration_of_each(searched_study):
    scores = searched_study.score()
    table = scores.family_table()
    assert table["family"][0] == scores.recommended.model.label
    for row in table.iter_rows(named=True):
        results = [result for result in scores.settings if result.model.label == row["family"]]
        best = max(results, key=lambda result: result["selection_score"])
        runs = [searched_study.fit(best.model, seed) for seed in best.seeds]
        distinct_fractions = [len({word for words in run.top_words(10) for word in words}) / 80 for run in runs]
        assert row["topic_diversity"] == pytest.approx(np.mean(distinct_fractions))
        assert (row["rgs"], row["c_npmi"]) == (best["rgs"], best["c_npmi"])
        assert row["recurrence"] == best["reproducible_topics"] / 8
        assert row["cpu_seconds"] > 0


def test_family_table_is_shown_and_exported(searched_study, run_cli, tmp_path):
    assert "The best configuration of each model family" in run_cli("score", searched_study.path)[1]
    assert 'id="family-table"' in searched_study.report().read_text("utf-8")
    (path,) = searched_study.export(tmp_path, only="families")
    assert len(path.read_text("utf-8").splitlines()) == 3


def test_imported_family_does_not_change_the_best_lda(study):
    assert study.score().families == []
    best_lda = study.recommend().model
    for n_topics in 3, 8:
        for fit in ts.NMF(n_topics).fit_many(study.corpus, 2):
            study.import_run(fit.doc_topic, ids=study.corpus.ids, topic_word=fit.topic_word, name="NMF")
    summaries = {summary.family: summary for summary in study.score().families}
    assert summaries.keys() == {"LDA", "NMF (imported)"}
    assert summaries["NMF (imported)"].cpu_seconds is None
    assert study.fit("lda").model == best_lda
