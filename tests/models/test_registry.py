"""Model lookup, the cost of importing the registry, and extension by a new model."""

import subprocess
import sys
from typing import Annotated

import numpy as np
import pytest

import topicsound as ts
from topicsound.models.base import normalize_rows
from topicsound.models.imported import ImportedModel
from topicsound.models.registry import MODELS, get_model_class, get_model_rank, get_stored_model_class
from topicsound.models.trainable import TrainableModel, TrainingResult
from topicsound.option_fields import Option
from topicsound.validation import Range, define_validated_dataclass


@define_validated_dataclass
class RoundRobinModel(TrainableModel):
    """A minimal model, which assigns the documents to the topics in turn."""

    name = "round-robin"
    current_algorithm = 3

    smoothing: Annotated[float, Range(0, 1), Option("The pseudo-count.", "LIST", arity="list")] = 0.5

    def train(self, corpus, seed, on_work):
        memberships = np.eye(self.n_topics)[np.arange(len(corpus)) % self.n_topics]
        return {
            "memberships": memberships,
            "counts": memberships.T @ corpus.build_count_matrix(),
            "topic_shares": corpus.lengths @ memberships / corpus.n_tokens,
            "beta": np.array(self.smoothing),
            "trace": np.array([[1.0, 0.0]]),
        }

    def compute_doc_topic(self, arrays):
        return normalize_rows(arrays["memberships"].copy(), self.smoothing)

    def compute_topic_word_counts(self, arrays):
        return arrays["counts"].copy()


def test_get_model_class_ignores_case_and_separators():
    assert get_model_class("W-LDA") is ts.WLDA
    assert get_model_class("wtm_gmm") is ts.WTMGMM


@pytest.mark.parametrize("name", ["lsa", "imported"])
def test_get_model_class_rejects_untrainable_name(name):
    with pytest.raises(ts.InputError, match=f"'{name}'.*lda, glda"):
        get_model_class(name)


def test_get_stored_model_class_includes_imported():
    assert get_stored_model_class("imported") is ImportedModel
    assert get_stored_model_class("wtm-gmm") is ts.WTMGMM
    with pytest.raises(ts.InputError, match="'lsa'"):
        get_stored_model_class("lsa")


def test_added_model_is_found_and_ranks_before_imported(monkeypatch):
    monkeypatch.setitem(MODELS, RoundRobinModel.name, RoundRobinModel)
    assert get_model_class("round_robin") is get_stored_model_class("round-robin") is RoundRobinModel
    models = [ts.LDA(2), ts.GLDA(2), RoundRobinModel(2), ImportedModel(2, tool="other")]
    assert [get_model_rank(model) for model in models] == [0, 1, len(MODELS) - 1, len(MODELS) + 1]


def test_minimal_model_inherits_fitting_inference_and_estimates():
    corpus = ts.Corpus.from_tokens([["a", "b"], ["c", "d"]] * 3)
    model = RoundRobinModel(2, smoothing=0.1)
    fit = model.fit(corpus)
    assert model.algorithm == 3
    assert list(model.get_hyperparameters()) == ["iterations", "plain", "smoothing"]
    assert repr(model) == "RoundRobinModel(n_topics=2, iterations=100, plain=False, smoothing=0.1)"
    assert fit.top_words(2) == [["a", "b"], ["c", "d"]]
    assert fit.transform([["c"], ["a", "b"]]).argmax(axis=1).tolist() == [1, 0]
    assert model.estimate_resources(corpus).disk_bytes == fit.doc_topic.nbytes + fit.topic_word.nbytes
    assert model.estimate_training_seconds(corpus) > 0
    result = model.resume_training(corpus, 0, checkpoint=None, timeout_seconds=0, on_work=lambda work: None)
    assert isinstance(result, TrainingResult)


def test_listing_hyperparameters_imports_no_numerical_library():
    code = (
        "import sys\n"
        "from topicsound.models.registry import MODELS\n"
        "assert all(model.get_hyperparameters() for model in MODELS.values())\n"
        "print(sorted(sys.modules.keys() & {'numpy', 'scipy', 'polars', 'numba', 'torch'}))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
