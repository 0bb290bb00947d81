"""Grids of several models and hyperparameters."""

import pytest

import topicsound as ts
from topicsound.models.imported import ImportedModel
from topicsound.models.labels import format_series_label
from topicsound.models.registry import MODELS


def test_all_models_are_scored_and_reported_together(empty_study):
    assert empty_study.sweep(list(MODELS), topics=[4, 8], iterations=6, seeds=3).trained == (3 * 2 + 6) * 2 * 3
    scores = empty_study.score(perplexity=True)
    assert list(dict.fromkeys(scores.table()["model"])) == list(MODELS)
    assert all(score.value is not None for result in scores.settings for score in result.scores.values())
    page = empty_study.report().read_text("utf-8")
    assert all(f">{model_class(2).label}" in page for model_class in MODELS.values())
    assert "100% of the words" in page
    assert "by renormalisation" in page


def test_each_model_takes_only_its_own_hyperparameters(empty_study):
    grid = {"neighbour_weight": [0.1, 1], "embeddings": ["frozen", "scratch"], "alpha_sum": 2, "vectors": "corpus"}
    result = empty_study.sweep(["lda", "GLDAW", "etm", "W-LDA"], topics=4, iterations=5, seeds=1, **grid, dry_run=True)
    assert [format_series_label(model, result.settings) for model in result.settings] == [
        "LDA, alpha sum 2",
        "GLDAW, alpha sum 2, neighbour weight 0.1",
        "GLDAW, alpha sum 2, neighbour weight 1",
        "ETM, embeddings frozen, vectors corpus",
        "ETM, embeddings scratch",
        "WLDA, alpha sum 2",
    ]


@pytest.mark.parametrize(
    ("arguments", "parameter", "pattern"),
    [
        ({"window": 2}, "window", "`window`.* of glda"),
        ({"models": "gsm", "beta": 0.1}, "beta", "`beta`.* of lda, glda, gldaw"),
        ({"models": "etm", "embeddings": "scratch", "vectors": "corpus"}, "vectors", "`vectors`"),
        ({"models": "etm", "embeddings": "thawed"}, "embeddings", "'thawed'.*'tuned', 'frozen' or 'scratch'"),
        ({"device": "cuda:63"}, "device", "'cuda:63'"),
        ({"models": "gldaw", "vectors": "absent.txt"}, "vectors", "absent.txt"),
        ({"n_topic": 5}, "n_topic", "'n_topic'"),
        ({"alpha": 5}, "alpha", "`alpha_sum` or `alpha_per_topic`"),
        ({"models": ts.LDA(3), "topics": 5}, "topics", r"`topics` is \[5\]"),
        ({"models": [ts.LDA(3), "glda"]}, "topics", "`topics` is not set"),
        ({"models": ImportedModel(3, tool="other")}, "models", "only other can train"),
        ({"topics": []}, "topics", "`topics` is empty"),
        ({"beta": []}, "beta", "`beta` is empty"),
    ],
)
def test_sweep_rejects_invalid_or_unused_argument(arguments, parameter, pattern, empty_study):
    with pytest.raises(ts.InputError, match=pattern) as error_info:
        empty_study.sweep(**arguments)
    assert error_info.value.parameter == parameter
    assert empty_study.status()["settings"] == []
