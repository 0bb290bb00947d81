"""Import of tables and of MALLET's files."""

import gzip
import shutil
import subprocess

import numpy as np
import polars as pl
import pytest

import topicsound as ts

MALLET_DOC_TOPICS = {
    "dense": "0\ta%20b\t0.75\t0.25\n1\tc\t0.25\t0.75\n",
    "sparse": (
        "#doc name topic proportion ...\n"
        "0\tfile:/x/c.txt\t1\t0.75\t0\t0.25\t\n"
        "1\tfile:/x/a%20b.txt\t0\t0.75\t1\t0.25\t\n"
    ),
}
MALLET_TOPIC_WORDS = {
    "weights": b"0\taxe\t2.01\n0\tpot\t0.01\n1\taxe\t0.01\n1\tpot\t1.01\n",
    "counts": b"0 pot 1:1\n1 axe 0:2\n",
    "state": gzip.compress(
        b"#doc source pos typeindex type topic\n#alpha : 0.5 0.5 \n#beta : 0.01\n"
        b"0 NA 0 0 axe 0\n0 NA 1 0 axe 0\n1 a b 0 1 pot 1\n"
    ),
}


@pytest.fixture
def two_document_study(tmp_path):
    """The study of the documents in `MALLET_DOC_TOPICS`."""
    return ts.Study(tmp_path / "study", ts.Corpus.from_tokens([["axe", "axe"], ["pot"]], ids=["a b", "c"]))


@pytest.mark.parametrize("table_format", ["csv", "parquet", "xlsx"])
def test_exported_run_round_trips_and_is_stored_once(table_format, run_cli, injection_study, tmp_path):
    source_study, _ = injection_study
    export_directory = tmp_path / "export"
    source_study.export(
        export_directory, format=table_format, only=["doc_topic", "doc_topic_sd", "topic_word", "topics"]
    )
    study = ts.Study(tmp_path / "study", source_study.corpus)
    _, first_stdout, _ = run_cli("import", study.path, export_directory)
    _, second_stdout, _ = run_cli("import", study.path, export_directory)
    assert first_stdout.startswith("Imported: matrices with 7 topics, as seed 0")
    assert second_stdout.startswith("Already stored")
    expected_fit = source_study.fit()
    assert study.fit().doc_topic == pytest.approx(expected_fit.doc_topic, rel=1e-6)
    # Exported word probabilities have 9 decimals.
    assert study.fit().topic_word == pytest.approx(expected_fit.topic_word, rel=1e-6, abs=1e-9)


def test_tables_may_have_decimal_commas_and_one_row_per_topic(empty_study, native_fit, tmp_path):
    doc_topic = pl.DataFrame(native_fit.doc_topic, list("abcdefgh"))
    doc_topic = doc_topic.insert_column(0, pl.Series("paper", native_fit.corpus.ids))
    doc_topic.write_csv(tmp_path / "proportions.csv", separator=";", decimal_comma=True)
    pl.DataFrame(native_fit.topic_word, native_fit.vocabulary).with_row_index("topic").write_csv(tmp_path / "words.csv")
    empty_study.import_files(doc_topic=tmp_path / "proportions.csv", topic_word=tmp_path / "words.csv")
    assert empty_study.fit().top_words() == native_fit.top_words()
    assert empty_study.fit().doc_topic == pytest.approx(native_fit.doc_topic, rel=1e-6)


@pytest.mark.parametrize("doc_topic_layout", MALLET_DOC_TOPICS)
@pytest.mark.parametrize("topic_word_format", MALLET_TOPIC_WORDS)
def test_mallet_formats_give_equal_matrices(doc_topic_layout, topic_word_format, two_document_study, tmp_path):
    (tmp_path / "proportions").write_text(MALLET_DOC_TOPICS[doc_topic_layout])
    (tmp_path / "words").write_bytes(MALLET_TOPIC_WORDS[topic_word_format])
    (run,) = two_document_study.import_files(doc_topic=tmp_path / "proportions", topic_word=tmp_path / "words")
    fit = two_document_study.fit(run.model)
    assert fit.doc_topic.tolist() == [[0.75, 0.25], [0.25, 0.75]]
    assert fit.topic_word == pytest.approx(np.array([[2.01 / 2.02, 0.01 / 2.02], [0.01 / 1.02, 1.01 / 1.02]]))


@pytest.mark.parametrize(
    ("invalid_text", "expected_pattern"),
    [
        pytest.param("0\ta%20b\t0.75\t0.25\n1\tc\t0.25\n", "is 1 for document 1 and 2 for", id="truncated_line"),
        pytest.param("#doc name topic proportion ...\n", "no topic proportions", id="header_only"),
        pytest.param("id,topic_0,topic_1\na b,0.75,0.25\nc,low,0.75\n", "contains 'low'", id="non_numeric_cell"),
        pytest.param("id,topic_0\na b,1\nc,1\n", "fewer than 2 topic columns", id="one_topic"),
        pytest.param("id,topic_0,topic_1\na b,0.75,0.25\n", "1 of the study's 2 documents", id="missing_document"),
    ],
)
def test_invalid_file_prevents_storing_any_run(invalid_text, expected_pattern, two_document_study, tmp_path):
    (tmp_path / "valid.txt").write_text(MALLET_DOC_TOPICS["dense"])
    (tmp_path / "invalid.txt").write_text(invalid_text)
    with pytest.raises(ts.InputError, match=expected_pattern):
        two_document_study.import_files(doc_topic=[tmp_path / "valid.txt", tmp_path / "invalid.txt"])
    assert not two_document_study.status()["settings"]


def test_missing_files_error_uses_syntax_of_interface(two_document_study, run_cli, tmp_path):
    with pytest.raises(ts.InputError, match="`doc_topic` and `topic_word`"):
        two_document_study.import_files(tmp_path)
    exit_code, _, stderr = run_cli("import", two_document_study.path, tmp_path)
    assert exit_code != 0
    assert "--doc-topic and --topic-word" in stderr


@pytest.mark.skipif(not shutil.which("mallet"), reason="requires MALLET on PATH")
def test_mallet_output_imports_without_warnings(empty_study, compute_agreement, tmp_path):
    empty_study.export(tmp_path, only="corpus")
    import_command = r"import-file --input corpus.tsv --output corpus.mallet --keep-sequence --token-regex \S+"
    train_command = (
        "train-topics --input corpus.mallet --num-topics 8 --num-iterations 200 --random-seed 1 "
        "--output-doc-topics proportions --topic-word-weights-file weights --word-topic-counts-file counts "
        "--output-state state.gz"
    )
    for command in (import_command, train_command):
        subprocess.run(["mallet", *command.split()], cwd=tmp_path, check=True, capture_output=True)
    runs = [
        empty_study.import_files(doc_topic=tmp_path / "proportions", topic_word=tmp_path / name, name=name)[0]
        for name in ("weights", "counts", "state.gz")
    ]
    assert not any(run.warnings for run in runs)
    assert compute_agreement(runs[0]) > 0.9
    expected_topic_word = empty_study.fit(runs[0].model).topic_word
    for run in runs[1:]:
        assert empty_study.fit(run.model).topic_word == pytest.approx(expected_topic_word)


@pytest.mark.parametrize("suffix", ["", ".txt"])
@pytest.mark.parametrize("separator", [",", ";"])
def test_table_without_table_suffix_or_known_column_names_is_imported(suffix, separator, two_document_study, tmp_path):
    doc_topic_path, topic_word_path = tmp_path / f"theta{suffix}", tmp_path / f"phi{suffix}"
    doc_topic_path.write_text("paper,tools,vessels\nc,0.25,0.75\na b,0.75,0.25\n".replace(",", separator))
    topic_word_path.write_text("lemma,tools,vessels\naxe,0.9,0.2\npot,0.1,0.8\n".replace(",", separator))
    two_document_study.import_files(doc_topic=doc_topic_path, topic_word=topic_word_path)
    fit = two_document_study.fit()
    assert fit.doc_topic == pytest.approx(np.array([[0.75, 0.25], [0.25, 0.75]]))
    assert fit.top_words(1) == [["axe"], ["pot"]]


@pytest.mark.parametrize("prefix", ["topic.", "V", "X"])
def test_r_topic_columns_are_matched_by_number(prefix, two_document_study, tmp_path):
    (tmp_path / "doc_topic.csv").write_text(
        f'"","id","{prefix}2","{prefix}1","note"\n"1","a%20b",0.25,0.75,"x"\n"2","c",0.75,0.25,"y"\n'
    )
    (tmp_path / "topic_word.csv").write_text(f'"word","{prefix}1","{prefix}2"\n"axe",1,1e-53\n"pot",0,1\n')
    two_document_study.import_files(tmp_path)
    fit = two_document_study.fit()
    assert fit.doc_topic.tolist() == [[0.75, 0.25], [0.25, 0.75]]
    assert fit.top_words(1) == [["axe"], ["pot"]]


def test_words_match_after_a_spreadsheet_respells_them(tmp_path):
    study = ts.Study(tmp_path / "study", ts.Corpus.from_tokens([["café", "true"], ["o'neil"]], ids=["a", "b"]))
    (tmp_path / "doc_topic.csv").write_text("id,topic_0,topic_1\na,1,0\nb,0,1\n")
    topic_word_path = tmp_path / "topic_word.csv"
    topic_word_path.write_text("word,topic_0,topic_1\ncafe\u0301,3,0\nTRUE,1,0\no’neil,0,4\n", "utf-8")
    (run,) = study.import_files(tmp_path)
    assert run.warnings == []
    assert study.fit().topic_word.max(axis=0).tolist() == [0.75, 1, 0.25]
    topic_word_path.write_text("word,topic_0,topic_1\naxe,3,0\npot,1,4\n")
    with pytest.raises(ts.InputError, match=r"Only 0% .*topic_word\.csv"):
        study.import_files(tmp_path)
