import json
import shutil

import numpy as np
import polars as pl
import pytest

import topicsound as ts
from topicsound.corpus.demo import generate_demo_records
from topicsound.options import SourceOptions
from topicsound.readers.extension import extend_corpus

NEW_WORDS = ["quarantine", "lockdown", "coronavirus", "ventilator", "respirator", "contagion", "epidemic", "curfew"]


def read_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def generate_added_records(new_subject_count):
    records = generate_demo_records(120, seed=5).with_columns(id="added-" + pl.col("id"), year=pl.lit(2026))
    generator = np.random.default_rng(0)
    abstracts = [" and the ".join(generator.choice(NEW_WORDS, 40)) for _ in range(new_subject_count)]
    return records.with_columns(abstract=pl.Series([*abstracts, *records["abstract"][new_subject_count:]]))


@pytest.fixture(scope="module")
def earlier(scored_study, tmp_path_factory):
    study = ts.Study(shutil.copytree(scored_study.path, tmp_path_factory.mktemp("earlier") / "study"))
    study.choose(n_topics=8)
    study.topics({2: "From the table"})
    study.curate(merge=[0, 1], split=0, drop=7, themes=3, move={3: 5}, name={9: "Part"}, theme_name={5: "Custom"})
    study.curate(exclude_where="country = Kenya")
    return study


@pytest.fixture(scope="module")
def updated(earlier, records):
    shutil.rmtree(earlier.path / "scores")
    files = read_files(earlier.path)
    repeated = records[:30].with_columns(funding=pl.lit(1), keywords=None)
    study = earlier.update([generate_added_records(20), repeated], earlier.path.with_name("updated"))
    assert read_files(earlier.path) == files
    return ts.Study(study.path)


def test_numbers_labels_themes_and_curation_carry_over(earlier, updated):
    columns = ["topic", "name", "label", "theme"]
    topics = updated.topics()

    assert topics.filter(~pl.col("new")).select(columns).equals(earlier.topics().select(columns))
    assert updated.fit().theme_labels == earlier.fit().theme_labels
    assert "Kenya" not in updated.corpus.metadata["country"].explode()
    pairs = earlier.compare(updated).drop_nulls("topic")
    assert pairs["topic"].equals(pairs["other_topic"], check_names=False)
    assert set(pairs["relation"]) == {"same"}


def test_earlier_documents_keep_their_proportions(earlier, updated):
    rows = [updated.corpus.ids.index(document_id) for document_id in earlier.corpus.ids]

    differences = updated.fit().doc_topic[rows, :-1] - earlier.fit().doc_topic

    assert np.abs(differences).sum(axis=1).mean() < 0.15


def test_new_subject_becomes_flagged_topic_with_unused_number(earlier, updated):
    (topic,) = updated.topics().filter("new").to_dicts()

    assert (topic["topic"], topic["status"]) == (10, "core")
    assert len(set(topic["top_words"].split(", ")) & set(NEW_WORDS)) == 8
    assert earlier.compare(updated.path).filter(relation="new")["other_topic"].to_list() == [10]
    shares = updated.trends().filter(topic=10).sort("value")["share"]
    assert shares[-1] > 0.1 > 5 * shares[:-1].max()


def test_repeated_records_keep_their_ids_and_take_new_metadata(earlier, updated, records):
    corpus = updated._store.prepared_corpus

    assert (corpus.account.records, corpus.account.count_dropped_by_reason()) == (450, {"duplicate": 30})
    assert corpus.ids[:300] == records["id"].to_list()
    assert corpus.metadata["funding"][:31].to_list() == [1] * 30 + [records["funding"][30]]
    assert corpus.metadata["keywords"][:300].equals(records["keywords"])


def test_updated_study_supports_later_steps(updated, tmp_path):
    study = ts.Study(shutil.copytree(updated.path, tmp_path / "copy"))
    study.curate(reset=True)
    study.topics({10: "Epidemics"})
    texts = {"abstract": [" ".join(NEW_WORDS * 3)]}

    second = study.update(generate_demo_records(60, seed=9).with_columns(id="z" + pl.col("id")), tmp_path / "second")

    assert second.fit().topic_numbers == [*range(8), 10]
    assert not second.topics()["new"].any()
    assert second.fit().names == {2: "From the table", 10: "Epidemics"}
    (model_path,) = second.export(tmp_path / "tables", only="model")
    assert ts.infer(ts.load_model(model_path), texts).table().equals(second.infer(texts).table())
    assert second.infer(texts).table()["topic_10"][0] > 0.8
    assert second.validate().replicated_topics


@pytest.mark.parametrize("selection", [{"model": "nmf"}, {"model": "lda", "seed": 1}])
def test_any_selected_model_of_tokens_can_be_updated(planted, tmp_path, selection):
    documents = planted.corpus.token_lists()
    study = ts.Study(tmp_path / "earlier", ts.Corpus.from_tokens(documents[:400]))
    study.sweep(selection["model"], topics=5, seeds=2, iterations=100)
    study.choose(**selection)

    updated = study.update(ts.Corpus.from_tokens(documents[390:], ids=range(390, 600)), tmp_path / "updated")

    assert updated.corpus.token_lists() == documents
    assert updated.fit().seed == selection.get("seed")
    assert study.compare(updated).select("topic", "other_topic", "relation").rows() == [
        (k, k, "same") for k in range(5)
    ]


def test_command_numbers_records_without_ids_after_earlier_ones(run_cli, records, tmp_path):
    table = records.select("title", "abstract", "year")
    table[:200].write_csv(tmp_path / "first.csv")
    table[150:].write_csv(tmp_path / "second.csv")
    (tmp_path / "stop.txt").write_text("pottery")
    study_path, output = tmp_path / "earlier", tmp_path / "updated"
    run_cli("prepare", tmp_path / "first.csv", "-o", study_path)
    run_cli("sweep", study_path, "--topics", 8, "--alpha-sum", 1, "--seeds", 2, "--stop-words", tmp_path / "stop.txt")

    result = json.loads(run_cli("update", study_path, tmp_path / "second.csv", "-o", output, "--json")[1])

    assert (result["corpus"]["documents"], result["corpus"]["dropped"]) == (300, {"duplicate": 50})
    assert result["new_topics"] == []
    assert ts.Study(output).corpus.ids == [str(number) for number in [*range(1, 201), *range(251, 351)]]
    assert "pottery" in ts.Study(output).fit().ignored_words
    assert "8 same." in run_cli("compare", study_path, output)[1]
    for path, message in ((output, "is a study already"), (study_path / "sub", "in the earlier study")):
        exit_code, _, error = run_cli("update", study_path, tmp_path / "second.csv", "-o", path)
        assert (exit_code, message in " ".join(error.split())) == (2, True)


def test_study_without_texts_names_the_remedy(study, records, tmp_path):
    (study.path / "corpus" / "texts.parquet").unlink()

    with pytest.raises(ts.InputError, match="Read the same files into its study again"):
        study.update(records, tmp_path / "updated")

    assert not (tmp_path / "updated").exists()


def test_comparison_reports_merged_and_split_topics(earlier, study):
    study.choose(n_topics=8)
    other = ts.Study(shutil.copytree(study.path, study.path.with_name("other")))
    other.curate(merge=[2, 3], drop=5)

    pairs = study.compare(other)

    assert pairs.filter(relation="merged").select("topic", "other_topic").rows() in ([(2, 2)], [(3, 2)])
    assert pairs.filter(relation="absent")["topic"].to_list() == [5]
    assert other.compare(study)["relation"].value_counts().filter(relation="split")["count"].item() == 1


def test_records_excluded_by_topic_stay_excluded(study, records, tmp_path):
    study.choose(n_topics=3)
    study.curate(split=0, parts=4, exclude_topics=[1, 3, 4])

    updated = study.update(generate_added_records(0), tmp_path / "updated")

    assert "exclude_ids" in updated.curate()["edits"][-1]
    assert set(updated.corpus.ids) & set(records["id"]) <= set(study.corpus.ids)


def test_another_database_only_fills_gaps(records):
    table = records[:40].select("id", "title", "abstract", doi="10.1234/" + pl.col("id"), times_cited=pl.lit(7))
    scopus_table = table[:5].select(Title="title", Abstract="abstract", DOI="doi", EID="2-s2.0-" + pl.col("id"))
    scopus_table = scopus_table.with_columns(pl.lit(9).alias("Cited by"), pl.lit("J").alias("Source title"), Year=2020)

    corpus = extend_corpus(ts.read(table), scopus_table, SourceOptions())

    assert corpus.ids == table["id"].to_list()
    assert (corpus.metadata["times_cited"].cast(pl.Int64).max(), corpus.metadata["year"].count()) == (7, 5)


def test_small_seeded_topic_keeps_its_size_and_words(tmp_path):
    added = generate_added_records(4)
    study = ts.Study(tmp_path / "earlier", ts.read([generate_demo_records(200), added], min_docs=2))
    study.sweep(topics=5, alpha_sum=1, seeds=2, iterations=150, seed_words={"Epidemics": NEW_WORDS[:4]})
    (before,) = study.topics().filter("seeded").to_dicts()

    updated = study.update(added, tmp_path / "updated")

    (after,) = ts.Study(updated.path).topics().filter("seeded").to_dicts()
    assert (after["topic"], after["name"]) == (before["topic"], "Epidemics")
    assert after["record_share"] == pytest.approx(before["record_share"], rel=0.2)
    assert before["record_share"] < 0.03
