"""Import of every model class of tomotopy. Its own accessors are the oracle."""

import numpy as np
import pytest

import topicsound as ts

tomotopy = pytest.importorskip("tomotopy")

HYPERPARAMETERS = {
    "LDAModel": {"k": 8, "tw": "idf"},
    "CTModel": {"k": 4},
    "DMRModel": {"k": 8},
    "GDMRModel": {"k": 8, "degrees": [1]},
    "SLDAModel": {"k": 8, "vars": "l"},
    "LLDAModel": {"k": 8},
    "PLDAModel": {"latent_topics": 4, "topics_per_label": 2},
    "PTModel": {"k": 8, "p": 30},
    "MGLDAModel": {"k_g": 6, "k_l": 2},
    "HPAModel": {"k1": 2, "k2": 6},
    "PAModel": {"k1": 6, "k2": 6},
    "HDPModel": {"initial_k": 10},
    "HLDAModel": {"depth": 3},
    "DTModel": {"k": 4, "t": 2, "lr_a": 0.1},
}


def get_document_arguments(class_name, index):
    return {
        "DMRModel": {"metadata": str(index % 2)},
        "GDMRModel": {"numeric_metadata": [index]},
        "SLDAModel": {"y": [index % 2]},
        "LLDAModel": {"labels": ["a"] if index % 9 == 0 else []},
        "PLDAModel": {"labels": [str(index % 2)]},
        "DTModel": {"timepoint": int(index >= 100)},
    }.get(class_name, {})


def train_model(class_name, corpus):
    """Train on the documents in reverse order, without the three most frequent words."""
    model = getattr(tomotopy, class_name)(seed=1, rm_top=3, **HYPERPARAMETERS[class_name])
    for index, words in enumerate(corpus.token_lists()[::-1]):
        model.add_doc(words, **get_document_arguments(class_name, index))
    model.train(20, workers=1)
    return model


@pytest.mark.filterwarnings("ignore:.*LLDAModel` is deprecated")
@pytest.mark.parametrize("class_name", sorted(HYPERPARAMETERS.keys() - {"HLDAModel", "DTModel"}))
def test_model_keeps_its_topics_and_proportions(class_name, corpus, import_model):
    model = train_model(class_name, corpus)
    run = import_model(model, ids=corpus.ids[::-1])
    topics = np.flatnonzero(model.get_count_by_topics()).tolist()
    accessor_name = "get_sub_topic_dist" if class_name == "PAModel" else "get_topic_dist"
    expected = np.array([getattr(document, accessor_name)() for document in model.docs])[::-1, topics]
    run.assert_has_top_words({topic: model.get_topic_words(topic) for topic in topics})
    assert run.doc_topic == pytest.approx(expected / expected.sum(axis=1, keepdims=True), abs=1e-5)
    assert run.warning_codes == []
    assert (len(topics) < model.k) == (class_name == "HDPModel")


def test_hlda_levels_are_mapped_to_live_topics(corpus, import_model):
    model = train_model("HLDAModel", corpus)
    run = import_model(model, ids=corpus.ids[::-1])
    topics = [topic for topic in range(model.k) if model.is_live_topic(topic)]
    run.assert_has_top_words({topic: model.get_topic_words(topic) for topic in topics})
    token_topics = [np.array(document.topics) for document in model.docs]
    expected = np.array([[np.sum(assigned == topic) for topic in topics] for assigned in token_topics])[::-1]
    assert run.doc_topic == pytest.approx(expected / expected.sum(axis=1, keepdims=True), abs=0.03)


def test_dynamic_topics_are_averaged_over_timepoints(corpus, import_model):
    model = train_model("DTModel", corpus)
    run = import_model(model, ids=corpus.ids[::-1])
    expected_doc_topic = np.array([document.get_topic_dist() for document in model.docs])[::-1]
    assert run.doc_topic == pytest.approx(expected_doc_topic, abs=1e-5)
    for topic, (early_count, late_count) in enumerate(np.transpose(model.get_count_by_topics())):
        late_probabilities = dict(model.get_topic_words(topic, 1, top_n=corpus.n_words))
        for word, probability in model.get_topic_words(topic, 0):
            expected = (early_count * probability + late_count * late_probabilities[word]) / (early_count + late_count)
            assert run.word_probabilities[topic][word] == pytest.approx(expected, rel=1e-3)


def test_model_without_training_documents_is_rejected(corpus, empty_study):
    untrained_model = tomotopy.LDAModel(k=2)
    untrained_model.add_doc(["axe"])
    with pytest.raises(ts.InputError, match="not trained"):
        empty_study.import_run(untrained_model, ids=corpus.ids)
    reloaded_model = tomotopy.LDAModel.loads(train_model("LDAModel", corpus).saves(full=False))
    with pytest.raises(ts.InputError, match="full=True"):
        empty_study.import_run(reloaded_model, ids=corpus.ids)
