import pytest

from topicsound.report.score_figures import build_metric_figures


def test_rgs_figures_show_tfidf_baseline_of_each_reference(scored_study):
    scores = scored_study.score(["references", "keywords"])

    figures = build_metric_figures(scores, ["rgs"])

    for figure, reference in zip(figures, scores.references, strict=True):
        traces = {trace["name"]: trace for trace in figure.plot["data"]}
        assert traces["TF-IDF"]["x"] == traces["shuffled metadata"]["x"] == [3, 8, 16]
        assert traces["TF-IDF"]["y"] == pytest.approx([reference["rgs_tfidf"]] * 3, rel=1e-3)
        assert "TF-IDF" in figure.caption
