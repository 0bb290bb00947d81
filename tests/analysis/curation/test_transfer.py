import numpy as np
import pytest

import topicsound as ts


def list_word_sets(study):
    fit = study.fit()
    return {topic: set(words) for topic, words in zip(fit.topic_numbers, fit.top_words(), strict=True)}


def test_curated_model_stays_selected_when_recommendation_changes(empty_study):
    empty_study.sweep(topics=3, alpha_sum=1, seeds=2, iterations=100)
    empty_study.curate(merge=[0, 1])
    expected = empty_study.fit().doc_topic

    empty_study.sweep(topics=8, alpha_sum=1, seeds=2, iterations=100)

    assert empty_study.score().recommended.model.n_topics == 8
    with pytest.warns(UserWarning, match="because it has been curated"):
        np.testing.assert_array_equal(empty_study.fit().doc_topic, expected)
    with pytest.warns(UserWarning, match="apply to the matching|no match"):
        assert empty_study.choose().model.n_topics == empty_study.topics().height == 8


@pytest.mark.filterwarnings("ignore:The edits of curation.toml were made on another model")
def test_edits_follow_their_topics_after_training_with_another_filter(empty_study):
    study = empty_study
    study.sweep(topics=8, alpha_sum=1, seeds=2, iterations=150)
    study.curate(merge=[1, 6], split=2, drop=0, move={3: 20, 8: 20}, name={1: "Merged", 9: "Part"})
    study.curate(theme_name={20: "Custom"}, exclude_where="year < 2011")
    before = list_word_sets(study)

    study.sweep(exclude=study.corpus.ids[:60])

    after, fit = list_word_sets(study), study.fit()
    matches = {topic: max(after, key=lambda other: len(before[topic] & after[other])) for topic in before}
    assert sorted(matches.values()) == fit.topic_numbers
    assert any(topic != match for topic, match in matches.items())
    assert fit.names == {matches[1]: "Merged", matches[9]: "Part"}
    assert {topic for topic, theme in fit.themes.items() if theme == 20} == {matches[3], matches[8]}
    assert (fit.theme_labels[20], study.corpus.metadata["year"].min()) == ("Custom", 2011)

    study.curate(name={matches[4]: "Later"})
    assert ts.Study(study.path).curate()["notes"] == []
    assert list_word_sets(study) == after


@pytest.mark.filterwarnings("ignore:The(se)? edits of curation.toml")
def test_edit_of_another_model_names_backup_of_unmatched_edits(study):
    study.choose(n_topics=8)
    study.curate(reset=True, drop=1)
    study.curate(reset=True, exclude_topics=7)
    expected_ids = study.corpus.ids
    study.choose(n_topics=3)

    with pytest.warns(UserWarning, match=r"lacks these edits.*dropped topic 7.*curation.previous-2.toml"):
        study.curate(name={0: "Later"})

    study.choose(n_topics=8)
    study.curate(file=study.path / "curation.previous-2.toml")
    assert study.corpus.ids == expected_ids
