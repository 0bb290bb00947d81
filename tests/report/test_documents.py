"""The documents that the report embeds."""

import numpy as np
import polars as pl

import topicsound as ts
from topicsound.report import documents


def test_large_corpus_is_sampled_with_top_documents_of_each_topic(scored_study, monkeypatch):
    fit = scored_study.fit()
    assert len(documents.select_documents(fit)) == len(fit.corpus)
    monkeypatch.setattr(documents, "MAX_DOCUMENTS", 50)

    indices = documents.select_documents(fit)

    assert 50 < len(indices) <= 50 + 10 * fit.n_topics
    for proportions, ranking in zip(fit.doc_topic.T, documents.rank_documents(fit, indices), strict=True):
        rows = ranking["documentRows"]
        assert indices[rows[:10]].tolist() == np.argsort(-proportions, kind="stable")[:10].tolist()


def test_titles_are_entire_and_excerpts_end_with_a_word(records):
    long_title = "A <i>long</i> title " * 20 + "ends here"
    table = records.with_columns(title=pl.Series([long_title, None, *records["title"][2:]]))

    titles = documents._complete_titles(ts.read(table))

    assert titles[0] == "A long title " * 20 + "ends here"
    assert titles[1].endswith("…")
    assert records["abstract"][1].startswith(f"{titles[1][:-1]} ")
    assert titles[2:].to_list() == records["title"][2:].to_list()
