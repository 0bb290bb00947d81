"""A study stores the word vectors of its runs."""

import numpy as np
import pytest

import topicsound as ts
from topicsound.models.labels import format_series_label

ONE_RUN = {"topics": 4, "iterations": 5, "seeds": 1}


def write_vectors(path, words, seed=0):
    rows = np.random.default_rng(seed).normal(size=(len(words), 5))
    path.write_text("".join(f"{word} {' '.join(map(str, row))}\n" for word, row in zip(words, rows, strict=True)))
    return path


def test_vectors_are_identified_by_content_and_outlive_their_file(corpus, empty_study, tmp_path):
    path = write_vectors(tmp_path / "a.txt", corpus.vocabulary[::2])
    grid = {"models": "gldaw", "alpha_sum": 1, **ONE_RUN}
    first_result = empty_study.sweep(**grid, vectors=path)
    assert first_result.vectors[0]["words"] == pytest.approx(0.5, abs=0.01)
    assert empty_study.sweep(**grid, vectors=path.rename(tmp_path / "b.txt")).trained == 0
    second_result = empty_study.sweep(**grid, vectors=write_vectors(path, corpus.vocabulary[::2], seed=1))
    assert second_result.trained == 1

    expected = ts.GLDAW(4, alpha_sum=1, iterations=5, vectors=path).fit(corpus, seed=1)
    for vector_file in tmp_path.glob("*.txt"):
        vector_file.unlink()
    study = ts.Study(empty_study.path)
    models = study.sweep(seeds=2).settings
    assert np.array_equal(study.fit(second_result.settings[0], 1).doc_topic, expected.doc_topic)
    assert len({format_series_label(model, models) for model in models}) == 2


def test_learned_vectors_are_reused_by_reopened_study(empty_study, monkeypatch):
    empty_study.sweep("gldaw", **ONE_RUN)
    monkeypatch.setattr("topicsound.embeddings.sources.learn_vectors", None)
    assert ts.Study(empty_study.path).sweep(["gldaw", "etm"], **ONE_RUN).trained == 1
