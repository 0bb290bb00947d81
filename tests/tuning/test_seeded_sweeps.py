"""A study delivers a model with the seed words of its last sweep."""

import json

import pytest

import topicsound as ts
from topicsound.evaluation.confidence import assess_topic_confidence
from topicsound.evaluation.support import TopicSupport


@pytest.fixture(scope="module")
def seed_words(corpus):
    top_words = ts.LDA(8, iterations=150).fit(corpus).top_words(4)
    return {f"Subject {topic}": words for topic, words in enumerate(top_words[:5])}


def get_names(study):
    fit = study.fit()
    return set(fit.model.get_seeded_topics(fit.arrays).values())


def test_seed_words_apply_until_they_are_replaced(study, seed_words):
    unseeded = study.score().recommended.model
    study.choose(n_topics=3)
    with pytest.warns(UserWarning, match="seed words changed"):
        study.sweep(topics=5, alpha_sum=1, seeds=2, iterations=60, seed_words=seed_words)
    scores = study.score()
    assert get_names(study) == seed_words.keys()
    assert scores.recommended.confidence.level == "unknown"
    assert unseeded in [result.model for result in scores.settings]

    assert study.sweep(topics=6, alpha_sum=1, seeds=2, iterations=60).settings[0].seed_words
    study.sweep(ts.LDA(4, iterations=60, seed_words={"Other": seed_words["Subject 0"]}), seeds=2)
    assert get_names(study) == {"Other"}
    assert study.sweep(seed_words="none").trained == 0
    assert study.fit().model == unseeded
    assert study.sweep(topics=5, alpha_sum=1, seeds=2, iterations=60, seed_words=seed_words).trained == 0


def test_command_line_search_leaves_room_for_seeded_topics(empty_study, seed_words, run_cli, tmp_path):
    lines = [f"{name}: {', '.join(words)}, zzz" for name, words in seed_words.items()]
    (path := tmp_path / "seeds.txt").write_text("\n".join(lines))
    arguments = ("--seed-words", path, "--seeds", 2, "--iterations", 60, "--json")
    exit_code, stdout, stderr = run_cli("sweep", empty_study.path, *arguments)
    assert exit_code == 0
    assert stderr.count("the vocabulary lacks 1: 'zzz'") == len(seed_words)
    assert min(setting["n_topics"] for setting in json.loads(stdout)["settings"]) == len(seed_words)
    assert get_names(empty_study) == seed_words.keys()
    with pytest.warns(UserWarning, match="zzz"):
        result = empty_study.sweep(random_state=1)
    assert result.searched
    assert all(model.seed_words for model in result.settings)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"models": ["lda", "glda"]}, "applies only to lda, but `models` includes glda"),
        ({"models": ts.LDA(8)}, "Pass `seed_words` to their constructors"),
        ({"topics": [4, 8]}, "has 5 topics, but `n_topics` is 4"),
        ({"seed_words": {"Pottery": ["zzz"]}}, "None of the words of 'Pottery'"),
    ],
)
def test_invalid_seeded_sweep_changes_nothing(empty_study, seed_words, arguments, message):
    with pytest.raises(ts.InputError, match=message):
        empty_study.sweep(**{"seed_words": seed_words, **arguments})
    assert not (empty_study.path / "seed_words.json").exists()


def test_confidence_ignores_seeded_topics(scored_study):
    result = scored_study.score(["references", "keywords"]).recommended.configuration
    values = ([0.9] * 3 + [0.1] * 2, [1] * 5, ["core"] * 3 + ["unstable"] * 2, [0.3] * 3 + [0.05] * 2)
    assert assess_topic_confidence(result, TopicSupport(*values)).level == "moderate"
    assert assess_topic_confidence(result, TopicSupport(*values, ["A", "B", "C", None, None])).level == "low"
