import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import topicsound as ts
from topicsound.corpus.demo import generate_demo_records
from topicsound.models.registry import MODELS

pytestmark = pytest.mark.filterwarnings("ignore:.*topics are unused", "ignore:No word weights")
FIXTURE_DIRECTORY = Path(__file__).parents[1] / "fixtures"


@pytest.fixture(scope="module")
def new_records():
    return pl.concat(
        [generate_demo_records(20, seed=5).select("abstract"), pl.DataFrame({"abstract": ["Zebras", None]})]
    )


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.npz"


def read_decompressed_bytes(path):
    with zipfile.ZipFile(path) as archive:
        return b"".join(name.encode() + archive.read(name) for name in archive.namelist())


def assert_same_inference(fit, path, records):
    loaded = ts.load_model(ts.save_model(fit, path))
    inference, expected = ts.infer(loaded, records), ts.infer(fit, records)
    assert expected.has_proportions.any()
    assert inference.table().equals(expected.table())
    assert inference.coverage.equals(expected.coverage)
    assert np.array_equal(loaded.transform(fit.corpus), fit.transform(fit.corpus))
    np.testing.assert_allclose(loaded.topic_word, fit.topic_word, rtol=1e-6, atol=1e-30)
    for name in ("topic_numbers", "names", "labels", "themes", "theme_labels", "ignored_words", "origin", "seed"):
        assert getattr(loaded, name) == getattr(fit, name), name
    return loaded


@pytest.mark.parametrize("model_class", MODELS.values(), ids=MODELS)
def test_every_model_infers_the_same_proportions(model_class, corpus, new_records, path):
    loaded = assert_same_inference(model_class(4, iterations=3).fit(corpus), path, new_records)
    assert loaded.model.describe().items() >= {"model": model_class.name, "n_topics": 4, "iterations": 3}.items()


@pytest.mark.parametrize("model", [ts.LDA(3, iterations=3, plain=True), ts.WLDA(3, iterations=1, plain=True)], ids=repr)
def test_consensus_without_pipeline_infers_the_same_proportions(model, corpus, path):
    token_corpus = ts.Corpus.from_tokens(corpus.token_lists()[:40])
    records = {"text": [" ".join(words) for words in corpus.token_lists()[40:50]]}
    assert_same_inference(ts.build_consensus(model.fit_many(token_corpus, 2)), path, records)
    assert ts.infer(path, records).summary()["out_of_domain"] is None


def test_curated_study_infers_the_same_proportions(study, new_records, path):
    study.curate(merge=[1, 2], split=[0], exclude_topics=5, drop=4, name={3: "=Named"}, exclude_where="year < 2008")
    study.curate(split=max(study.fit().topic_numbers))
    loaded = assert_same_inference(study.fit(), path, new_records)
    assert ts.infer(path, new_records).table().equals(study.infer(new_records).table())
    assert loaded.names == {3: "=Named"}
    assert {0, 2, 4, 5}.isdisjoint(loaded.topic_numbers)


def test_seeded_model_infers_the_same_proportions(corpus, new_records, path):
    model = ts.LDA(4, iterations=5, seed_words={"Batteries": ["lithium", "anode"]})
    assert_same_inference(ts.build_consensus(model.fit_many(corpus, 2)), path, new_records)


def test_updated_study_infers_the_same_proportions(study, new_records, path):
    study.curate(merge=[1, 2], split=0, name={3: "Named"})
    added_records = generate_demo_records(40, seed=9).with_columns(id="added-" + pl.col("id"))
    updated = study.update(added_records, path.with_name("updated"))
    loaded = assert_same_inference(updated.fit(), path, new_records)
    assert (loaded.model.label, loaded.names) == ("Updated LDA", {3: "Named"})
    assert updated.fit().model.earlier_run.encode() not in read_decompressed_bytes(path)


@pytest.mark.parametrize("model_name", ["lda", "gldaw", "etm", "imported"])
def test_format_1_study_infers_the_same_proportions(model_name, path):
    study = ts.Study(shutil.copytree(FIXTURE_DIRECTORY / "format_1" / "study", path.with_name("study")))
    model = next(
        record.model
        for record in study._store.list_configurations()
        if record.model.name == model_name and 0 in record.trained_seeds
    )
    assert_same_inference(study.fit(model, 0), path, FIXTURE_DIRECTORY / "format_1" / "new_records.csv")


def test_format_version_1_gives_its_stored_results():
    expected = pl.read_csv(FIXTURE_DIRECTORY / "model_file_1" / "expected.csv")
    model = ts.load_model(FIXTURE_DIRECTORY / "model_file_1" / "model.npz")
    inference = ts.infer(model, expected.select("id", "title", "abstract"))
    result = inference.table().join(inference.coverage, "id")
    assert_frame_equal(result, expected.drop("title", "abstract"), abs_tol=1e-5)
    assert model.names == {1: "Merged"}


def test_command_line_writes_the_tables_of_the_study(run_cli, study, new_records, path):
    directory = path.parent
    new_records.write_csv(directory / "new.csv")
    assert run_cli("export", study.path, "-o", directory, "--only", "model")[0] == 0
    summaries = []
    for source, name in ((study.path, "expected"), (path, "out"), (path, "out")):
        exit_code, stdout, _ = run_cli(
            "infer", source, directory / "new.csv", "-o", directory / f"{name}.csv", "--json"
        )
        assert exit_code == 0
        summaries.append(json.loads(stdout) | {"files": None})

    assert summaries[0] == summaries[2]
    for suffix in (".csv", "-coverage.csv"):
        assert (directory / f"out{suffix}").read_bytes() == (directory / f"expected{suffix}").read_bytes()
    columns = ["topic", "label", "theme", "top_words"]
    assert pl.read_csv(directory / "out-topics.csv", columns=columns).equals(study.topics().select(columns))
    exit_code, _, stderr = run_cli("infer", path, directory / "new.csv", "-o", directory / "out.csv", "--compare")
    assert (exit_code, "which a model file lacks" in stderr) == (2, True)


def test_file_has_no_document_id_metadata_or_path(records, tmp_path, path):
    directory = tmp_path / "secretdirectory"
    directory.mkdir()
    is_first = pl.int_range(pl.len()) == 0
    records.select(
        id="secretid-" + pl.col("id"),
        title=pl.when(is_first).then(pl.lit("Secretwords and a secretword")).otherwise("title"),
        abstract=pl.col("abstract") + "\nLicensed to Secretlicensee only",
        secretcolumn=pl.format("secretvalue{}", "year"),
    ).write_csv(directory / "secretfile.csv")
    study = ts.Study(directory / "secretstudy", ts.read(directory / "secretfile.csv"))
    corpus = study.corpus
    matrix = np.random.default_rng(0).normal(size=(len(corpus), 6)).astype(np.float32)
    embeddings = ts.DocumentEmbeddings(corpus.ids, matrix, "secretname", str(directory))
    vectors = ts.WordVectors(corpus.vocabulary, np.eye(corpus.n_words), "secretvectors")
    models = [ts.EmbeddingClusters(3, document_embeddings=embeddings), ts.GLDAW(3, iterations=3, vectors=vectors)]
    study.import_run(ts.LDA(3, iterations=5).fit(corpus).doc_topic, ids=corpus.ids, name="secrettool")
    study.curate(exclude=corpus.ids[:2], exclude_where="secretcolumn = secretvalue2010")
    assert all(secret in str(vars(corpus.pipeline)) for secret in ("secretword", "Secretlicensee"))

    for fit in (study.fit(), *(model.fit(corpus) for model in models)):
        contents = read_decompressed_bytes(ts.save_model(fit, path))
        assert b"lithium" in contents
        assert b"secret" not in contents.lower()
        assert matrix[0].tobytes() not in contents
        with np.load(path, allow_pickle=False) as archive:
            assert not any({len(corpus), len(fit.corpus)} & set(archive[name].shape) for name in archive)


def test_sentence_transformer_is_loaded_only_on_request(corpus, path, monkeypatch):
    matrix = np.random.default_rng(0).normal(size=(len(corpus), 6)).astype(np.float32)
    embeddings = ts.DocumentEmbeddings(corpus.ids, matrix, encoder="owner/encoder")
    fit = ts.EmbeddingClusters(3, document_embeddings=embeddings).fit(corpus)
    encoder_names = []
    monkeypatch.setattr(
        "topicsound.models.fit.embed_texts", lambda name, *_, **__: encoder_names.append(name) or matrix[:1]
    )
    loaded = ts.load_model(ts.save_model(fit, path))

    with pytest.raises(ts.InputError, match="pass `encoder='hf:owner/encoder'`"):
        loaded.transform(["A text"])
    assert np.array_equal(loaded.transform_embeddings(matrix), fit.transform_embeddings(matrix))
    assert np.array_equal(ts.load_model(path, encoder="hf:copy").transform(["A text"]), fit.transform(["A text"]))
    assert encoder_names == ["copy", "owner/encoder"]


@pytest.mark.parametrize("attribute", ["doc_topic", "topic_word_counts", "beta", "trace", "log_likelihood"])
def test_attributes_of_training_raise(attribute):
    with pytest.raises(ts.InputError, match=f"has no documents.*{attribute}"):
        getattr(ts.load_model(FIXTURE_DIRECTORY / "model_file_1" / "model.npz"), attribute)


def test_saving_is_repeatable_and_replaces_only_a_model_file(scored_study, path):
    expected = ts.save_model(scored_study.fit(), path).read_bytes()
    assert ts.save_model(scored_study.fit(), path).read_bytes() == expected
    np.savez(path, values=np.arange(3))
    with pytest.raises(ts.InputError, match="exists and is not a model file"):
        ts.save_model(scored_study.fit(), path)
    assert np.load(path).files == ["values"]
