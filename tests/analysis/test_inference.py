import numpy as np
import polars as pl
import pytest
from exports import WORKS, format_wos_text, write_export
from fields_of_study import generate_field_records

import topicsound as ts
from topicsound.corpus.demo import generate_demo_records

BATTERY_TEXT = "Lithium batteries with graphite anodes and zebras"


def test_infer_is_independent_of_batch_threads_and_reloading(scored_study, records, monkeypatch):
    doc_topic = scored_study.infer(records).doc_topic
    assert np.array_equal(ts.Study(scored_study.path).infer(records[17]).doc_topic[0], doc_topic[17])
    monkeypatch.setattr("topicsound.models.fit._TOKENS_PER_THREAD", 100)
    assert np.array_equal(scored_study.fit().transform(scored_study.corpus, jobs=7), doc_topic)
    assert np.abs(doc_topic - scored_study.fit().doc_topic).sum(axis=1).mean() < 0.03


def test_infer_calibrates_domain_check_once_per_study(study, records, monkeypatch):
    expected = ts.infer(study.fit(), records).coverage
    for path in study.path.glob("scores/domain-*"):
        path.write_bytes(b"corrupt")
    assert ts.Study(study.path).infer(records).coverage.equals(expected)
    monkeypatch.delattr("topicsound.corpus.domain._calibrate_domain_check")
    assert ts.Study(study.path).infer(records).coverage.equals(expected)


def test_infer_writes_proportions_or_reason_for_every_record(run_cli, scored_study, tmp_path):
    lines = [
        "ID;Abstract",
        f"=a;{BATTERY_TEXT}",
        "b;",
        "c;Zebras and giraffes drink lithium",
        "d;La batería de los coches que se venden en el país es de litio y no dura",
        f"=a;{BATTERY_TEXT}",
    ]
    (tmp_path / "new.csv").write_text("\n".join(lines), "cp1252")

    exit_code, stdout, _ = run_cli("infer", scored_study.path, tmp_path / "new.csv", "-o", tmp_path / "out.csv")

    assert exit_code == 0
    assert "Records read: 5. With topic proportions: 1." in stdout
    proportions = pl.read_csv(tmp_path / "out.csv")
    assert proportions.columns == ["id", *(f"topic_{topic}" for topic in range(8))]
    assert proportions["topic_0"].is_null().to_list() == [False, True, True, True, True]
    coverage = pl.read_csv(tmp_path / "out-coverage.csv")
    assert coverage.row(0)[:5] == ("'=a", 5, 4, 0.8, None)
    assert coverage["in_domain"].is_null().to_list() == [False, True, False, True, True]
    assert coverage["reason"][1:].to_list() == ["no text", "too few known words", "other language", "duplicate"]


def test_infer_does_not_overwrite_its_input(run_cli, scored_study, tmp_path):
    path = tmp_path / "new.csv"
    path.write_text(f"abstract\n{BATTERY_TEXT}\n")

    exit_code, _, stderr = run_cli("infer", scored_study.path, path, "-o", path)

    assert exit_code == 2
    assert "not written by topicsound" in stderr
    assert BATTERY_TEXT in path.read_text()


def test_infer_keeps_truncated_file_warning(scored_study, tmp_path):
    path = write_export(tmp_path, "savedrecs.txt", format_wos_text(WORKS).removesuffix("EF"))

    with pytest.warns(UserWarning, match="3 of 3 records"):
        severities = {note.code: note.severity for note in scored_study.infer(path).notes}

    assert severities == {"layout_detected": "info", "truncated_file": "warning", "out_of_domain_corpus": "warning"}


def test_infer_defaults_to_study_columns_only_if_present(records, tmp_path):
    renamed = records.select(code="id", body="abstract", abstract=pl.lit("zebra"))
    study = ts.Study(tmp_path, ts.read(renamed, text="body", id="code"))
    study.sweep(topics=2, alpha_sum=1, seeds=1, iterations=5)

    same_layout = study.infer(renamed.head(3))
    other_layout = study.infer(records.select("id", "abstract").head(3))

    assert same_layout.coverage["id"].to_list() == records["id"][:3].to_list()
    assert same_layout.has_proportions.all()
    assert other_layout.table().equals(same_layout.table())


def test_comparison_of_identical_records_is_equal(scored_study, records):
    table = scored_study.infer(records, compare=True).comparison
    assert table.filter(corpus="new").drop("corpus").equals(table.filter(corpus="study").drop("corpus"))


def test_comparison_detects_only_oversampled_topic(scored_study):
    battery_records = generate_demo_records(600, seed=3).filter(pl.col("title").str.contains("(?i)batter|lithium"))

    table = scored_study.infer(battery_records, compare=True).comparison

    study_rows = table.filter(corpus="study", year="all")
    new_rows = table.filter(corpus="new", year="all")
    (topic,) = (new_rows["low"] > study_rows["high"]).arg_true()
    assert "lithium" in scored_study.fit().top_words(5)[topic]


def test_infer_does_not_overwrite_exported_file(study, records, tmp_path):
    study.export(tmp_path, only="doc_topic")
    with pytest.raises(ts.InputError, match=r"doc_topic\.csv.*export step"):
        study.infer(records, tmp_path / "doc_topic.csv")


def test_infer_removes_stale_comparison(scored_study, records, tmp_path):
    for compare in (True, False):
        scored_study.infer(records, tmp_path / "new.csv", compare=compare)
        assert (tmp_path / "new-comparison.html").exists() == compare


@pytest.fixture(scope="module")
def field_study(tmp_path_factory):
    study = ts.Study(tmp_path_factory.mktemp("field"), ts.read(generate_field_records(400, field=0, seed=0)))
    study.sweep(topics=3, alpha_sum=1, seeds=1, iterations=10)
    return study


@pytest.fixture(scope="module")
def mixed_records():
    return pl.concat([generate_field_records(140, field=0, seed=1), generate_field_records(60, field=1, seed=2)])


@pytest.mark.filterwarnings("error")
def test_own_field_has_no_warning_and_is_compared_in_full(field_study):
    inference = field_study.infer(generate_field_records(300, field=0, seed=1), compare=True)
    assert 0 < inference.summary()["out_of_domain"] < 20
    assert inference.comparison.filter(corpus="new", year="all")["records"].unique().to_list() == [300]


@pytest.mark.filterwarnings("error")
def test_single_record_of_another_field_is_flagged_without_a_warning(field_study, mixed_records):
    assert field_study.infer(mixed_records[-1]).coverage["in_domain"].to_list() == [False]


def test_flagged_records_keep_their_proportions_but_are_not_compared(field_study, mixed_records):
    with pytest.warns(UserWarning, match="of 200 records .* outside the model's domain.*`in_domain_only`") as caught:
        inference = field_study.infer(mixed_records, compare=True)

    in_domain = inference.coverage["in_domain"]
    assert caught[0].filename == __file__
    assert (in_domain[:140].mean() > 0.9, in_domain[140:].mean() < 0.1) == (True, True)
    assert inference.has_proportions.all()
    expected = field_study.infer(mixed_records.filter(in_domain), compare=True)
    assert inference.comparison.equals(expected.comparison)


def test_in_domain_only_removes_the_proportions_of_flagged_records(run_cli, field_study, mixed_records, tmp_path):
    mixed_records.tail(80).write_csv(tmp_path / "new.csv")

    arguments = (tmp_path / "new.csv", "-o", tmp_path / "out.csv", "--in-domain-only")
    exit_code, stdout, stderr = run_cli("infer", field_study.path, *arguments)

    coverage = pl.read_csv(tmp_path / "out-coverage.csv")
    assert exit_code == 0
    assert (stdout + stderr).count("The model does not fit this corpus") == 1
    assert f"Outside the model's domain: {(~coverage['in_domain']).sum()}." in stdout
    assert pl.read_csv(tmp_path / "out.csv")["topic_0"].is_not_null().equals(coverage["in_domain"])
    assert coverage.filter(~pl.col("in_domain"))["reason"].unique().to_list() == ["outside the model's domain"]
