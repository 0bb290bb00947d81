"""Import of gensim's models. Its own accessors are the oracle."""

import numpy as np
import pytest

import topicsound as ts

gensim = pytest.importorskip("gensim")
models = gensim.models

FAST_TRAINING = {"num_topics": 4, "iterations": 10, "eval_every": None, "random_state": 1}


@pytest.fixture(scope="module")
def dictionary(corpus):
    return gensim.corpora.Dictionary(corpus.token_lists())


@pytest.fixture(scope="module")
def bags(corpus, dictionary):
    return [dictionary.doc2bow(words) for words in corpus.token_lists()]


@pytest.fixture(scope="module")
def lda_without_words(bags):
    return models.LdaModel(bags, passes=3, **FAST_TRAINING)


def build_dense_matrix(sparse_rows, column_count):
    return gensim.matutils.corpus2dense(sparse_rows, column_count).T


def assert_matches_lda(run, model, dictionary, bags):
    topic_terms = {topic: model.get_topic_terms(topic) for topic in range(model.num_topics)}
    run.assert_has_top_words(
        {topic: [(dictionary[index], weight) for index, weight in terms] for topic, terms in topic_terms.items()}
    )
    expected = build_dense_matrix(model.get_document_topics(bags, minimum_probability=0), model.num_topics)
    assert np.abs(run.doc_topic - expected).mean() < 0.02  # gensim's inference is randomised


def test_lda_defaults_to_study_documents(lda_without_words, corpus, dictionary, bags, import_model, empty_study):
    model = models.LdaMulticore(id2word=dictionary, workers=1, **FAST_TRAINING)
    model.state = lda_without_words.state  # its own training takes seconds to poll its workers
    model.sync_state()
    assert_matches_lda(import_model(model, ids=corpus.ids[::-1]), model, dictionary, bags)
    assert not empty_study.import_run(model, documents=bags, ids=corpus.ids).is_new


@pytest.mark.parametrize("attribute", [None, "token2id"])
def test_lda_without_id2word_uses_vocabulary(attribute, lda_without_words, dictionary, bags, import_model):
    vocabulary = dict(sorted(dictionary.token2id.items())) if attribute else dictionary
    assert_matches_lda(import_model(lda_without_words, vocabulary=vocabulary), lda_without_words, dictionary, bags)


def test_lda_without_id2word_is_rejected_if_word_order_differs(lda_without_words, corpus, bags, empty_study):
    with pytest.raises(ts.InputError, match=r"another order.*`vocabulary`"):
        empty_study.import_run(lda_without_words)
    with pytest.raises(ts.InputError, match="vocabulary is in the order"):
        empty_study.import_run(lda_without_words, documents=bags, ids=corpus.ids)


def test_token_lists_are_rejected_as_documents(lda_without_words, corpus, dictionary, empty_study):
    with pytest.raises(ts.InputError, match="doc2bow"):
        empty_study.import_run(lda_without_words, documents=corpus.token_lists(), ids=corpus.ids, vocabulary=dictionary)


def test_hdp_keeps_the_topics_that_documents_use(dictionary, bags, import_model):
    model = models.HdpModel(bags, dictionary, max_chunks=6, chunksize=50, tau=1, T=40, K=5, random_state=1)
    document_topics = list(model[bags])
    topics = sorted({topic for pairs in document_topics for topic, _ in pairs})
    assert len(topics) < 40
    run = import_model(model)
    top_words = {topic: list(zip(dictionary.values(), model.get_topics()[topic], strict=True)) for topic in topics}
    run.assert_has_top_words(top_words)
    assert run.doc_topic == pytest.approx(build_dense_matrix(document_topics, 40)[:, topics], abs=0.02)

    lda_run = import_model(model.suggested_lda_model(), name="suggested")
    for topic, probabilities in zip(topics, run.word_probabilities, strict=True):
        assert lda_run.word_probabilities[topic] == pytest.approx(probabilities, rel=1e-4)


def test_ensemble_has_its_stable_topics(lda_without_words, dictionary, bags, import_model):
    ensemble = models.EnsembleLda("lda", 1, corpus=bags, id2word=dictionary, **FAST_TRAINING)
    ensemble.add_model([lda_without_words] * 3)  # its topics recur, so they are stable
    ensemble.recluster(eps=0.01, min_samples=1, min_cores=1)
    assert_matches_lda(import_model(ensemble), ensemble.generate_gensim_representation(), dictionary, bags)
    ensemble.recluster(eps=1e-9, min_samples=5)
    with pytest.raises(ts.InputError, match="no stable topics"):
        import_model(ensemble)


def test_nmf_proportions_are_fractions_of_the_reconstruction(dictionary, bags, import_model):
    model = models.Nmf(bags, 8, dictionary, passes=5, random_state=1)
    run = import_model(model)
    run.assert_has_top_words({topic: model.show_topic(topic) for topic in range(8)})
    weights = build_dense_matrix([model.get_document_topics(bag, 0, normalize=False) for bag in bags], 8)
    parts = np.einsum("dk,kw->dk", weights, model.get_topics(normalize=False))
    assert np.abs(run.doc_topic - parts / parts.sum(axis=1, keepdims=True)).mean() < 0.005


def test_author_topic_proportions_are_means_over_authors(corpus, dictionary, bags, import_model):
    doc2author = {index: [f"a{index // 2}", f"b{index}"] for index in range(len(bags))}
    model = models.AuthorTopicModel(bags, id2word=dictionary, doc2author=doc2author, **FAST_TRAINING)
    run = import_model(model, ids=corpus.ids)
    run.assert_has_top_words({topic: model.show_topic(topic) for topic in range(4)})
    expected = [
        build_dense_matrix([model.get_author_topics(author, 0) for author in authors], 4).mean(axis=0)
        for authors in doc2author.values()
    ]
    assert run.doc_topic == pytest.approx(np.array(expected), abs=1e-5)


@pytest.mark.filterwarnings("ignore:divide by zero:RuntimeWarning")
def test_dynamic_topics_are_averaged_over_time_slices(tmp_path):
    corpus = ts.Corpus.from_tokens([["axe"] * 6 + ["adze"] * 3, ["pot"] * 6 + ["jar"] * 3] * 2)
    dictionary = gensim.corpora.Dictionary(corpus.token_lists())
    bags = [dictionary.doc2bow(words) for words in corpus.token_lists()]
    model = models.LdaSeqModel(
        bags, [2, 2], dictionary, num_topics=2, random_state=1, em_min_iter=1, em_max_iter=1, passes=5
    )
    study = ts.Study(tmp_path, corpus)
    study.import_run(model, ids=corpus.ids)
    topics = study.fit().arrays["their_numbers"]
    assert study.fit().top_words(2) == [[word for word, _ in model.print_topic(topic, 0, 2)] for topic in topics]
    assert study.fit().doc_topic == pytest.approx(np.array([model.doc_topics(row)[topics] for row in range(4)]))


def test_lsi_is_rejected(dictionary, bags, empty_study):
    with pytest.raises(ts.InputError, match=r"LsiModel.*negative.*Train Nmf"):
        empty_study.import_run(models.LsiModel(bags[:20], 3, dictionary))
