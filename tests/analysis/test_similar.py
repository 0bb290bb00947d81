import numpy as np
import oracles
import polars as pl
import pytest

import topicsound as ts


def test_similar_for_single_run_ranks_by_mean_hybrid_weight(study):
    study.choose(n_topics=8, seed=0)
    ids = study.corpus.ids
    consensus = study.consensus()
    doc_topics = [fit.doc_topic for fit in (consensus.fit, *consensus.others)]
    counts = oracles.count_words(study.corpus.token_lists())
    weights = np.mean([oracles.compute_hybrid_weights(doc_topic, counts)[4] for doc_topic in doc_topics], axis=0)
    expected_indices = np.argsort(-weights)[1:6]

    table = study.similar(ids[4], 5)

    assert table["id"].to_list() == [ids[index] for index in expected_indices]
    assert table["similarity"].to_list() == pytest.approx(weights[expected_indices])


def test_similar_to_short_text_finds_documents_of_its_topic(scored_study):
    fit = scored_study.fit()
    topic = next(topic for topic, words in enumerate(fit.top_words(5)) if "lithium" in words)

    indices = [fit.corpus.ids.index(document_id) for document_id in scored_study.similar("Lithium batteries")["id"]]

    assert (fit.doc_topic[indices].argmax(axis=1) == topic).all()


def test_similar_to_single_word_ranks_other_documents_by_topic(scored_study):
    fit = scored_study.fit()
    topic = next(topic for topic, words in enumerate(fit.top_words(5)) if "lithium" in words)

    ranked_ids = scored_study.similar("lithium", len(fit.corpus))["id"]

    indices = np.array([fit.corpus.ids.index(document_id) for document_id in ranked_ids])
    has_word = np.array(["lithium" in words for words in fit.corpus.token_lists()])[indices]
    assert has_word[:10].all()
    assert fit.doc_topic[indices[~has_word][0], topic] == pytest.approx(
        fit.doc_topic[indices[~has_word], topic].max(), abs=0.1
    )


def test_similar_to_text_of_document_has_weight_near_one(scored_study, records):
    record = records.row(7, named=True)

    best = scored_study.similar(f"{record['title']}. {record['abstract']}", 1).row(0, named=True)

    assert (best["id"], best["similarity"]) == (record["id"], pytest.approx(1, abs=0.02))


@pytest.mark.parametrize("query", ["demo-9999", "battery.003", "zebras and giraffes"])
def test_similar_rejects_mistyped_id_or_unknown_words(query, scored_study):
    with pytest.raises(ts.InputError, match=f"{query}' is not the id") as error_info:
        scored_study.similar(query)
    assert error_info.value.parameter == "query"


def test_similar_resolves_doi_url(records, tmp_path):
    study = ts.Study(tmp_path, ts.read(records.with_columns(id="10.1000/battery." + pl.col("id"))))
    study.sweep(topics=2, alpha_sum=1, seeds=1, iterations=5)
    assert study.similar("https://doi.org/10.1000/BATTERY.demo-0003").equals(study.similar(study.corpus.ids[2]))
