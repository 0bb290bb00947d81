"""Models as values: validation, identity, algorithm versions and declared hyperparameters."""

import dataclasses
import inspect
import json
import pickle

import pytest

import topicsound as ts
from topicsound.models.base import ResourceEstimate
from topicsound.models.imported import ImportedModel
from topicsound.models.registry import MODELS

for_every_model = pytest.mark.parametrize("model_class", MODELS.values(), ids=MODELS)

GIBBS_PARAMETERS = '"n_topics": 5, "iterations": 1000, "plain": false, "alpha_sum": 5.0'
NEURAL_PARAMETERS = '"n_topics": 5, "iterations": 300, "plain": false'


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        (ts.LDA(5, beta=1), GIBBS_PARAMETERS + ', "beta": 1.0, "learn_priors": false'),
        (ts.GLDA(5), GIBBS_PARAMETERS + ', "beta": 0.1, "learn_priors": false, "window": 1'),
        (
            ts.GLDAW(5),
            GIBBS_PARAMETERS
            + ', "beta": 0.1, "learn_priors": false, "vectors": "corpus", "neighbours": 10, "neighbour_weight": 0.1',
        ),
        (ts.ETM(5), NEURAL_PARAMETERS + ', "embeddings": "tuned", "vectors": "corpus"'),
        (ts.ETM(5, embeddings="Scratch"), NEURAL_PARAMETERS + ', "embeddings": "scratch", "vectors": null'),
        (ts.GSM(5, device="cuda"), NEURAL_PARAMETERS),
        (ts.WLDA(5), NEURAL_PARAMETERS + ', "alpha_sum": 0.5'),
        (ts.WTMGMM(5), NEURAL_PARAMETERS + ', "mixture": "refitted"'),
        (ImportedModel(5, tool=" My  tool", alpha_sum=2), '"n_topics": 5, "tool": "My tool", "alpha_sum": 2.0'),
    ],
    ids=lambda value: getattr(value, "name", ""),
)
def test_get_parameters_keeps_the_json_that_run_keys_hash(model, expected):
    assert json.dumps(model.get_parameters()) == "{" + expected + "}"


@for_every_model
def test_model_is_hashable_picklable_and_rebuilt_from_parameters(model_class):
    model = model_class(5, iterations=7)
    copies = [pickle.loads(pickle.dumps(model)), model_class(**model.get_parameters()), model.replace()]
    assert {model, *copies} == {model}
    assert model != model.replace(iterations=8)
    assert json.loads(json.dumps(model.describe()))["iterations"] == 7
    with pytest.raises(dataclasses.FrozenInstanceError):
        model.iterations = 1


def test_device_is_not_part_of_identity():
    assert {ts.GSM(5, device="CUDA:1"), ts.GSM(5)} == {ts.GSM(5)}
    assert ts.GSM(5, device="CUDA:1").replace(iterations=3).device == "cuda:1"


@pytest.mark.parametrize("model_class", [ts.LDA, ts.GLDA, ts.GLDAW, ts.WLDA])
def test_alpha_conventions_give_equal_models(model_class):
    assert model_class(50, alpha_sum=5) == model_class(n_topics=50, alpha_per_topic=0.1)
    assert model_class(3, alpha_sum=0.3) == model_class(3, alpha_per_topic=0.1)
    assert model_class(4, alpha_sum=2).alpha_per_topic == 0.5
    assert model_class(4).replace(alpha_per_topic=0.5).alpha_sum == 2


@for_every_model
def test_constructor_rejects_ambiguous_alpha(model_class):
    with pytest.raises(ts.InputError, match=r"`alpha_sum` or `alpha_per_topic`"):
        model_class(5, alpha=0.1)


@for_every_model
def test_constructor_rejects_unknown_keyword(model_class):
    with pytest.raises(TypeError, match="gamma"):
        model_class(5, gamma=1)


@for_every_model
@pytest.mark.parametrize("n_topics", [1, 2.5, 10_001, True])
def test_constructor_rejects_invalid_topic_count(model_class, n_topics):
    with pytest.raises(ts.InputError, match=f"`n_topics` is {n_topics}.* 2 to 10,000"):
        model_class(n_topics)


@pytest.mark.parametrize(
    ("model_class", "arguments", "pattern"),
    [
        (ts.LDA, {"alpha_sum": 1, "alpha_per_topic": 2}, "`alpha_sum` is 1 and `alpha_per_topic` is 2"),
        (ts.LDA, {"alpha_sum": 0}, "`alpha_sum` is 0"),
        (ts.LDA, {"beta": float("nan")}, "`beta` is nan"),
        (ts.LDA, {"iterations": 0}, "`iterations` is 0"),
        (ts.GLDA, {"window": -1}, "`window` is -1"),
        (ts.GLDAW, {"neighbour_weight": 101}, "`neighbour_weight` is 101"),
        (ts.ETM, {"embeddings": "scratch", "vectors": "glove.txt"}, "`vectors` .*`embeddings='scratch'`"),
        (ts.GSM, {"device": "gpu"}, "`device` is 'gpu'"),
        (ts.WTMGMM, {"mixture": "learned"}, "`mixture` is 'learned'"),
        (ImportedModel, {"tool": " "}, "`name` is ''"),
    ],
)
def test_constructor_error_names_parameter_and_value(model_class, arguments, pattern):
    with pytest.raises(ts.InputError, match=pattern):
        model_class(5, **arguments)


def test_outdated_algorithm_is_part_of_identity_but_not_of_parameters():
    current = ts.LDA(5)
    outdated = ts.LDA(5, algorithm=1)
    assert len({current, outdated, outdated.replace(algorithm=outdated.current_algorithm)}) == 2
    assert outdated.get_parameters() == current.get_parameters()
    assert outdated.replace(beta=1).is_outdated
    assert outdated.describe() == current.describe() | {"algorithm": 1}
    assert "algorithm=1" in repr(outdated)
    assert not current.is_outdated
    assert "algorithm" not in repr(current)
    assert "algorithm" not in current.describe()


@for_every_model
def test_constructor_rejects_newer_algorithm(model_class):
    assert model_class(5).algorithm == model_class.current_algorithm
    with pytest.raises(ts.InputError, match=r"algorithm version 99.*Upgrade topicsound"):
        model_class(5, algorithm=99)


def test_get_hyperparameters_lists_types_and_defaults_in_order():
    hyperparameters = ts.GLDAW.get_hyperparameters()
    assert [(name, field.value_type, field.default) for name, field in hyperparameters.items()] == [
        ("iterations", int, 1000),
        ("plain", bool, False),
        ("alpha_sum", float, None),
        ("alpha_per_topic", float, None),
        ("beta", float, 0.1),
        ("learn_priors", bool, False),
        ("training_sample", int, None),
        ("vectors", str, None),
        ("neighbours", int, 10),
        ("neighbour_weight", float, None),
    ]
    assert list(ts.WLDA.get_hyperparameters()) == ["iterations", "plain", "alpha_sum", "alpha_per_topic"]


@for_every_model
def test_signature_and_docstring_cover_every_hyperparameter(model_class):
    parameters = inspect.signature(model_class).parameters
    assert parameters["n_topics"].kind is inspect.Parameter.POSITIONAL_OR_KEYWORD
    for name, field in model_class.get_hyperparameters().items():
        assert parameters[name].default == field.default
        assert name in model_class.__doc__


def test_etm_drops_vectors_only_with_scratch_embeddings():
    scratch_values = {"embeddings": "scratch", "vectors": "glove.txt"}
    frozen_values = {"embeddings": "frozen", "vectors": "glove.txt"}
    assert ts.ETM.drop_unused_hyperparameters(scratch_values) == {"embeddings": "scratch"}
    assert ts.ETM.drop_unused_hyperparameters(frozen_values) == frozen_values


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        (ts.LDA(2, plain=True), ResourceEstimate(2460, 12)),
        (ts.LDA(2), ResourceEstimate(3000, 24)),
        (ts.GSM(2), ResourceEstimate(62_800, 2080, 400_000_000)),
        (ImportedModel(2, tool="other"), ResourceEstimate(0, 80)),
    ],
    ids=["plain", "refined", "neural", "imported"],
)
def test_estimate_resources_matches_hand_calculation(model, expected):
    corpus = ts.Corpus.from_tokens([list("abcde") * 4] * 5)  # 5 documents, 5 words and 100 tokens
    assert model.estimate_resources(corpus) == expected
