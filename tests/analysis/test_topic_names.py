import polars as pl
import pytest

import topicsound as ts

NAMES = {topic: f"name {topic}" for topic in range(8)}


def get_top_word_by_name(study):
    fit = study.fit()
    return {name: fit.top_words(1)[topic][0] for topic, name in fit.names.items()}


def test_topic_has_same_number_and_name_in_all_outputs(study, tmp_path):
    table = study.topics({7: "Seventh"})
    study.export(tmp_path / "out", only=["topics", "topic_word"])
    top_words = study.fit().top_words(10)[7]

    assert study.fit().names == {7: "Seventh"}
    assert table.row(7)[:2] == pl.read_csv(tmp_path / "out/topics.csv").row(7)[:2] == (7, "Seventh")
    assert pl.read_csv(tmp_path / "out/topic_word.csv").top_k(1, by="topic_7")["word"][0] == top_words[0]
    assert f"<strong>Seventh</strong><br>{', '.join(top_words)}" in study.report().read_text("utf-8")


def test_names_transfer_to_matching_topics_and_are_restored(study):
    study.choose(n_topics=8, alpha_sum=1, seed=0)
    study.topics(NAMES)
    expected_top_words = get_top_word_by_name(study)
    for seed in (1, 2, 3):
        study.choose(n_topics=8, alpha_sum=5, seed=seed)
        study.report()
        assert get_top_word_by_name(study) == expected_top_words

    study.choose(n_topics=3)
    assert len(study.fit().names) < 3
    assert "belong to topics of another run" in study.report().read_text("utf-8")

    study.choose(n_topics=8, alpha_sum=1, seed=0)
    assert study.fit().names == NAMES


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("topic,name\n2,Céramique\n", "utf-8"),
        ("My names\r\n\r\nTopic;Label;remark\r\n2;Céramique;keep\r\n;;\r\n", "cp1252"),
        ("NAME\tTOPIC\nCéramique\ttopic_2\n", "utf-16"),
    ],
)
def test_rows_without_run_refer_to_run_last_shown(text, encoding, study):
    path = study.path / "names.csv"
    study.report()
    expected_top_words = {"Céramique": study.fit().top_words(1)[2][0]}
    path.write_bytes(text.encode(encoding))
    study.choose(n_topics=8, seed=1)
    study.report()
    assert get_top_word_by_name(study) == expected_top_words

    study.choose(n_topics=16)
    study.report()
    path.write_bytes(text.encode(encoding))  # a spreadsheet that was still open saves the file again
    study.choose()
    study.report()
    assert get_top_word_by_name(study) == expected_top_words
    assert ("keep" in path.read_text("utf-8")) == ("keep" in text)


@pytest.mark.parametrize(
    ("text", "pattern"),
    [
        ("topic,name\n99,a\n", "topic 99.*0 to 7"),
        ("topic,name\n1,a\n1,b\n", "two names for topic 1"),
        ("topic,name\none,a\n", "topic is 'one'"),
        ("topic,title\n1,a\n", "no column 'name'"),
        ("topic,name,run\n1,a,../x/seed-1\n", r"run '\.\./x/seed-1'"),
    ],
)
def test_invalid_names_file_raises_and_is_not_modified(text, pattern, study):
    (study.path / "names.csv").write_text(text)
    with pytest.raises(ts.InputError, match=pattern):
        study.report()
    assert (study.path / "names.csv").read_text() == text


def test_topics_rejects_number_out_of_range(study):
    with pytest.raises(ts.InputError, match=r"`names` is 8.*0 to 7"):
        study.topics({8: "Ninth"})


def test_names_transfer_to_another_study_by_top_words(study, records, tmp_path):
    study.topics(NAMES)
    top_words = study.fit().top_words(10)
    other_study = ts.Study(tmp_path / "other", ts.read(records, stop_words=[words[0] for words in top_words]))
    other_study.sweep(topics=8, alpha_sum=1, seeds=[5], iterations=150)
    names_text = (study.path / "names.csv").read_text("utf-8") + '0,Cutlery,"spoon, fork",lda-9-0/seed-0\n'
    (other_study.path / "names.csv").write_text(names_text, "utf-8")

    with pytest.warns(UserWarning, match="Cutlery") as warning_records:
        table = other_study.topics()

    assert [record.message.args[0].code for record in warning_records] == ["unmatched_topic_names"]
    for name, words in table.select("name", "top_words").rows():
        assert top_words[int(name[-1])][1] in words.split(", ")
