import json
import shutil
import tempfile
import warnings
from contextlib import suppress
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import topicsound as ts

TOPICS = st.integers(0, 9)
EDITS = st.one_of(
    st.fixed_dictionaries({"merge": st.lists(TOPICS, min_size=2, max_size=3, unique=True)}),
    st.fixed_dictionaries({"split": st.sampled_from([0, 1, 8])}),
    st.fixed_dictionaries({"drop": TOPICS}),
    st.fixed_dictionaries({"exclude_topics": TOPICS}),
    st.fixed_dictionaries({"exclude_where": st.sampled_from(["year < 2012", "year >= 2022"])}),
    st.fixed_dictionaries({"themes": st.integers(1, 5)}),
    st.fixed_dictionaries({"move": st.dictionaries(TOPICS, st.integers(0, 6), min_size=1, max_size=2)}),
    st.fixed_dictionaries(
        {"name": st.dictionaries(TOPICS, st.sampled_from(["A", 'b "\\', ""]), min_size=1, max_size=2)}
    ),
    st.fixed_dictionaries({"theme_name": st.just({0: "A"})}),
    st.fixed_dictionaries({"undo": st.sampled_from([True, 1, 2])}),
)
PARTS = ("doc_topic", "doc_theme", "topics", "themes", "topic_word", "metadata", "dropped", "doc_topic_sd")


def export_tables(study, directory):
    return {path.stem: pl.read_parquet(path) for path in study.export(directory, format="parquet", only=PARTS)}


def get_column(fit, topic):
    return fit.doc_topic[:, fit.topic_numbers.index(topic)]


@settings(max_examples=7, deadline=None, derandomize=True, phases=[Phase.generate])
@given(st.lists(EDITS, min_size=3, max_size=7))
def test_tables_agree_after_any_edits_and_reset_restores_them(scored_study, records, edits):
    with tempfile.TemporaryDirectory() as name, warnings.catch_warnings(action="ignore", category=UserWarning):
        directory = Path(name)
        study = ts.Study(shutil.copytree(scored_study.path, directory / "study"), jobs=1)
        study.choose(n_topics=8)
        original = export_tables(study, directory / "original")
        for edit in edits:
            with suppress(ts.InputError):
                study.curate(**edit)

        study = ts.Study(study.path, jobs=1)
        tables = export_tables(study, directory / "edited")
        topics, themes, doc_topic = tables["topics"], tables["themes"], tables["doc_topic"]
        columns = [f"topic_{topic}" for topic in topics["topic"]]
        inferred = study.infer(records[:5]).table()
        for table in (doc_topic, tables["doc_topic_sd"], tables["topic_word"], inferred):
            assert table.columns[1:] == columns
        for table in (doc_topic, tables["doc_theme"], inferred):
            np.testing.assert_allclose(table.drop("id").to_numpy().sum(axis=1), 1)
        np.testing.assert_allclose(tables["topic_word"].drop("word").to_numpy().sum(axis=0), 1)
        np.testing.assert_allclose(topics["record_share"], doc_topic.drop("id").to_numpy().mean(axis=0))
        for theme in themes.iter_rows(named=True):
            members = topics.filter(theme=theme["theme"])
            assert theme["topics"] == ", ".join(map(str, members["topic"]))
            assert theme["word_share"] == pytest.approx(members["word_share"].sum())
            expected = doc_topic.select(f"topic_{topic}" for topic in members["topic"]).to_numpy().sum(axis=1)
            np.testing.assert_allclose(tables["doc_theme"][f"theme_{theme['theme']}"], expected)
        assert themes["word_share"].sum() == pytest.approx(1)
        assert pl.concat([topics["label"], themes["label"]]).is_unique().all()
        assert doc_topic["id"].to_list() == tables["metadata"]["id"].to_list() == study.corpus.with_copies()[0]
        assert len(study.corpus) + tables["dropped"].height == len(records)
        assert set(study.trends()["topic"]) == set(topics["topic"])

        study.curate(reset=True)
        for part, table in export_tables(study, directory / "reset").items():
            assert table.equals(original[part]), part


@pytest.fixture
def study(study):
    study.choose(n_topics=8)
    return study


def test_merge_and_drop_match_hand_calculation(study, records):
    original = study.fit()
    texts = records["abstract"][:4].to_list()

    study.curate(merge=[5, 2], drop=0)

    def convert(matrix):
        expected = np.delete(matrix, [0, 2], axis=1)
        expected[:, 3] += matrix[:, 2]
        return expected / (1 - matrix[:, :1])

    fit = study.fit()
    assert fit.topic_numbers == [1, 3, 4, 5, 6, 7]
    np.testing.assert_allclose(fit.doc_topic, convert(original.doc_topic))
    np.testing.assert_allclose(fit.transform(texts), convert(original.transform(texts)))
    expected_words = np.average(original.topic_word[[2, 5]], axis=0, weights=original.topic_shares[[2, 5]])
    np.testing.assert_allclose(fit.topic_word[3], expected_words)
    assert study.consensus().share_sd.shape == fit.doc_topic.shape
    assert study.consensus().recurrence.tolist() == study.topics()["support"].to_list()


def test_split_separates_two_merged_topics(study):
    original = study.fit()

    study.curate(merge=[1, 4], split=1)

    fit = study.fit()
    parts = np.column_stack([get_column(fit, 8), get_column(fit, 9)])
    np.testing.assert_allclose(parts.sum(axis=1), original.doc_topic[:, [1, 4]].sum(axis=1))
    correlations = np.corrcoef(parts.T, original.doc_topic[:, [1, 4]].T)[:2, 2:]
    assert sorted(correlations.argmax(axis=1)) == [0, 1]
    assert correlations.max(axis=1).min() > 0.97
    assert np.corrcoef(fit.transform(study.corpus)[:, -1], parts[:, 1])[0, 1] > 0.97


def test_edit_keeps_labels_of_other_topics(study):
    labels = study.curate()["topics"]

    edited = study.curate(merge=[0, 1], name={2: labels[3]})["topics"]

    assert edited[2] == labels[3] != edited[3]
    assert [edited[topic] for topic in range(4, 8)] == [labels[topic] for topic in range(4, 8)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"merge": [1, 99]}, "no topic 99; the topics are 0 to 2, 4 to 7"),
        ({"merge": [1, 1]}, "at least two different"),
        ({"drop": 3}, "Topic 3 has been merged into topic 2"),
        ({"drop": [0, 1, 2, 4, 5, 6]}, "At least 2 topics"),
        ({"themes": 8}, "expected 1 to 7"),
        ({"theme_name": {40: "x"}}, "no theme 40"),
        ({"name": "Pottery"}, "expected the form 7=Pottery"),
        ({"undo": 2}, "expected 1 to 1"),
        ({"exclude_where": "year > 1000"}, "would leave 0 documents"),
        ({"exclude_where": "country = Atlantis"}, "No remaining record"),
        ({"exclude_where": "year 2000"}, "no operator"),
        ({"drop": 0, "exclude": ["unknown"]}, "No id"),
    ],
)
def test_invalid_edit_saves_nothing(study, options, message):
    study.curate(merge=[2, 3])
    contents = (study.path / "curation.toml").read_bytes()

    with pytest.raises(ts.InputError, match=message):
        study.curate(**options)

    assert (study.path / "curation.toml").read_bytes() == contents


def test_undo_refuses_to_orphan_later_edit(study):
    study.curate(split=0, name={8: "Part"})

    with pytest.raises(ts.InputError, match=r"edit 2 \(named topic 8.*no topic 8"):
        study.curate(undo=1)

    assert study.curate(undo=[1, 2])["edits"] == []


def test_exclusions_are_counted_with_reasons(study, records):
    largest_topics = study.fit().doc_topic.argmax(axis=1)
    ids = np.array(study.corpus.ids)
    is_early = study.corpus.metadata["year"].to_numpy() < 2012
    excluded_id = ids[~is_early & (largest_topics != 2)][0]

    study.curate(exclude=[excluded_id], exclude_where="Year<2012", exclude_topics=2)

    assert study.corpus.ids == ids[~is_early & (largest_topics != 2) & (ids != excluded_id)].tolist()
    expected = {
        "excluded by id": 1,
        "excluded where Year<2012": is_early.sum(),
        "excluded by topic (2)": (~is_early & (largest_topics == 2)).sum(),
    }
    assert study.status()["corpus"]["dropped"].items() >= expected.items()
    assert excluded_id in pl.read_csv(study.path / "dropped.csv", infer_schema=False)["id"]
    assert study.fit(seed=1).doc_topic.shape == (len(study.corpus), 8)
    assert set(study.similar(study.corpus.ids[0], 300)["id"]) < set(study.corpus.ids)


def test_names_of_edited_topics_are_saved_in_curation(study):
    study.topics({1: "Kept", 2: "Second"})
    study.curate(merge=[0, 2], split=3)

    study.topics({8: "Part", 4: "Plain"})

    assert ts.Study(study.path).fit().names == {0: "Second", 1: "Kept", 4: "Plain", 8: "Part"}
    study.curate(reset=True)
    assert study.fit().names == {1: "Kept", 2: "Second", 4: "Plain"}
    assert "Part" in (study.path / "curation.previous.toml").read_text()


def test_command_line_edits_and_lists(run_cli, study):
    exit_code, output, _ = run_cli("curate", study.path, "--merge", "3,7", "--drop", 0, "--move", "1, 2=9")
    assert (exit_code, "1. Merged topics 3 and 7" in output) == (0, True)

    result = json.loads(run_cli("curate", study.path, "--undo", 2, "--theme-name", "9=New", "--json")[1])

    assert [edit["description"] for edit in result["edits"]] == [
        "merged topics 3 and 7",
        "moved topics 1 and 2 to theme 9",
        'named theme 9 "New"',
    ]
    assert json.loads(run_cli("themes", study.path, "--json")[1])["themes"][-1]["topics"] == "1, 2"
    assert "New" in run_cli("themes", study.path)[1]


def test_intrusion_sheet_of_curated_model_is_scored_without_stored_key(study, tmp_path):
    study.curate(merge=[0, 1], drop=2)
    (path,) = study.export(tmp_path / "tables", only="intrusion")
    shutil.rmtree(study.path / "intrusion")
    pl.read_csv(path).with_columns(odd_one_out=1).write_csv(tmp_path / "answers.csv")

    result = study.score_intrusion(tmp_path / "answers.csv")

    assert [topic["topic"] for topic in result["topics"]] == [0, 3, 4, 5, 6, 7]


def test_periods_omit_excluded_records(study):
    assert study.periods()["documents"].sum() == 300

    study.curate(exclude_where="year < 2007")

    assert study.periods()["documents"].sum() == len(study.corpus) < 300
