"""Clusters of document embeddings from every source, alone and in a study."""

import pickle
import shutil

import numpy as np
import polars as pl
import pytest
from scipy import sparse
from sklearn.linear_model import Ridge
from sklearn.metrics import adjusted_rand_score

import topicsound as ts
from topicsound.embeddings import encoding
from topicsound.models.tfidf.clustering import regress_on_words
from topicsound.storage import document_embeddings as stored_embeddings

GRID = {"models": "embedding-clusters", "topics": 3, "seeds": 2}


@pytest.fixture(scope="module")
def groups(corpus):
    """They are unrelated to the documents' words, so only the embeddings can reveal them."""
    return np.arange(len(corpus)) % 3


@pytest.fixture(scope="module")
def matrix(groups):
    return (5 + np.eye(8)[groups] + np.random.default_rng(0).normal(0, 0.1, (len(groups), 8))).astype(np.float32)


@pytest.fixture(scope="module")
def encoder_source(records, tmp_path_factory):
    """A static embedding model with random word vectors."""
    sentence_transformers = pytest.importorskip("sentence_transformers")
    tokenizers = pytest.importorskip("tokenizers")
    words = ["?", *sorted({word for text in pl.DataFrame(records)["abstract"] for word in text.split()})]
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel(dict(zip(words, range(len(words)), strict=True)), "?"))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
    weights = np.random.default_rng(0).normal(size=(len(words), 16)).astype(np.float32)
    module = sentence_transformers.sentence_transformer.modules.StaticEmbedding(tokenizer, weights)
    directory = tmp_path_factory.mktemp("encoder") / "static"
    sentence_transformers.SentenceTransformer(modules=[module]).save(str(directory), create_model_card=False)
    return f"hf:{directory}"


def test_given_embeddings_determine_the_clusters(corpus, groups, matrix):
    fit = ts.build_consensus(ts.EmbeddingClusters(3, document_embeddings=matrix).fit_many(corpus, 2))
    assert adjusted_rand_score(groups, fit.doc_topic.argmax(axis=1)) == 1
    assert fit.transform_embeddings(matrix) == pytest.approx(fit.doc_topic, abs=0.01)
    with pytest.raises(ts.InputError, match="has 5 columns; expected 8"):
        fit.transform_embeddings(matrix[:, :5])
    with pytest.raises(ts.InputError, match="not given document embeddings"):
        ts.EmbeddingClusters(3).fit(corpus).transform_embeddings(matrix)


def test_embeddings_are_matched_by_id_in_any_subset_and_order(corpus, matrix):
    rows = np.random.default_rng(0).permutation(len(corpus))[:200]
    model = ts.EmbeddingClusters(3, document_embeddings=ts.DocumentEmbeddings(corpus.ids[::-1], matrix[::-1]))
    order = np.argsort(rows)
    expected = ts.EmbeddingClusters(3, document_embeddings=matrix[rows[order]]).fit(corpus.select(rows[order]))
    assert np.array_equal(model.fit(corpus.select(rows)).doc_topic[order], expected.doc_topic)


def test_every_file_layout_gives_the_same_configuration(empty_study, corpus, matrix, tmp_path):
    assert empty_study.sweep(**GRID, document_embeddings=matrix).trained == 2
    np.save(tmp_path / "rows.npy", matrix)
    pl.DataFrame({"title": corpus.titles, "ID": corpus.ids, "embedding": matrix}).write_parquet(tmp_path / "a.parquet")
    wide_table = pl.DataFrame(matrix).with_columns(id=pl.Series(corpus.ids), year=2020)[::-1, ::-1]
    wide_table.write_csv(tmp_path / "wide.csv", separator=";", decimal_comma=True)
    for name in "rows.npy", "a.parquet", "wide.csv":
        result = empty_study.sweep(**GRID, document_embeddings=tmp_path / name)
        assert (result.trained, result.reused) == (0, 2)


def test_search_resumes_without_the_file_of_embeddings(empty_study, groups, matrix, tmp_path, run_cli):
    np.save(path := tmp_path / "rows.npy", matrix)
    assert run_cli("sweep", empty_study.path, "--models", GRID["models"], "--document-embeddings", path)[0] == 0
    path.unlink()
    assert empty_study.sweep(random_state=1).trained
    assert adjusted_rand_score(groups, empty_study.fit().doc_topic.argmax(axis=1)) == 1


@pytest.mark.parametrize(
    ("get_source", "message"),
    [
        (lambda ids, matrix: matrix[1:], "have 299 rows, but the corpus has 300 documents"),
        (lambda ids, matrix: matrix[:, 0], "expected one row for each document"),
        (lambda ids, matrix: np.where(np.arange(300)[:, None] == 6, np.nan, matrix), "Row 7 "),
        (lambda ids, matrix: ts.DocumentEmbeddings(ids[2:], matrix[2:]), "lack 2 of the 300 documents"),
        (lambda ids, matrix: ts.DocumentEmbeddings([ids[1], *ids[1:]], matrix), "repeat the id"),
        (lambda ids, matrix: ts.DocumentEmbeddings(ids[1:], matrix), "300 rows, but 299 ids"),
        (lambda ids, matrix: "missing.npy", "There is no file missing.npy"),
    ],
)
def test_invalid_embeddings_are_rejected_before_training(empty_study, corpus, matrix, get_source, message):
    with pytest.raises(ts.InputError, match=message):
        empty_study.sweep(**GRID, document_embeddings=get_source(corpus.ids, matrix))
    assert empty_study.status()["settings"] == []


def test_study_embeds_each_stored_text_once(empty_study, encoder_source, records, monkeypatch):
    embedded_ids = []

    def embed_until_interrupted(name, texts, *arguments):
        if len(embedded_ids) == 256 and not empty_study.path.joinpath("interrupted").exists():
            empty_study.path.joinpath("interrupted").touch()
            raise KeyboardInterrupt
        embedded_ids.extend(texts["id"])
        return encoding.embed_texts(name, texts, *arguments)

    monkeypatch.setattr(stored_embeddings, "embed_texts", embed_until_interrupted)
    study = ts.Study(empty_study.path)
    assert study.sweep(**GRID, document_embeddings=encoder_source, dry_run=True).to_train == 2
    assert embedded_ids == []
    with pytest.raises(KeyboardInterrupt):
        study.sweep(**GRID, document_embeddings=encoder_source)
    study.sweep(**GRID, document_embeddings=encoder_source)
    ts.Study(study.path).sweep("embedding-clusters", topics=4, seeds=2, document_embeddings=encoder_source)
    assert sorted(embedded_ids) == sorted(study.corpus.ids)

    fit = study.fit()
    assert fit.model.describe()["document_embeddings"] == "hf:static"
    assert study.infer(records).doc_topic == pytest.approx(fit.doc_topic, abs=0.01)
    assert fit.transform([""]) == pytest.approx(1 / fit.model.n_topics)
    assert np.corrcoef(fit.transform(study.corpus).ravel(), fit.doc_topic.ravel())[0, 1] > 0.7
    direct_fit = ts.EmbeddingClusters(3, document_embeddings=encoder_source).fit(empty_study.corpus)
    assert direct_fit.doc_topic == pytest.approx(
        study.fit(direct_fit.model.replace(document_embeddings=encoder_source), 0).doc_topic, abs=1e-4
    )


def test_missing_texts_are_reported_and_restored_by_preparing_again(scored_study, corpus, tmp_path):
    study = ts.Study(shutil.copytree(scored_study.path, tmp_path / "copy"))
    (study.path / "corpus" / "texts.parquet").unlink()
    with pytest.raises(ts.InputError, match="needs the documents' texts"):
        study.sweep(**GRID, document_embeddings="hf:any")
    ts.Study(study.path, corpus)
    assert encoding.load_document_texts(ts.Study(study.path).corpus).equals(encoding.load_document_texts(corpus))


def test_pickled_corpus_has_no_texts(corpus):
    text = encoding.load_document_texts(corpus)["text"][0]
    assert text.encode() not in pickle.dumps(corpus)
    assert pickle.loads(pickle.dumps(corpus)).texts.load_table(corpus.ids) is None


def test_regression_on_words_approximates_ridge():
    generator = np.random.default_rng(0)
    doc_word = sparse.random_array((200, 50), density=0.1, rng=generator, format="csr")
    scores = generator.normal(size=(200, 3)).astype(np.float32)
    expected = Ridge(alpha=1, fit_intercept=False).fit(doc_word.toarray(), scores).coef_.T
    assert regress_on_words(doc_word, scores) == pytest.approx(expected, abs=0.005)
