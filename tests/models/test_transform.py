"""The arguments of `Fit.transform` and `Fit.transform_tokens`."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

import topicsound as ts

TEXTS = ["axe axe adze", "", "kiln glaze café"]
NULLABLE_TEXTS = [text or None for text in TEXTS]
TOKEN_LISTS = [text.split() for text in TEXTS]
VALID_INPUTS = {
    "iterator": lambda: iter(TEXTS),
    "None": lambda: NULLABLE_TEXTS,
    "NaN": lambda: [text or np.nan for text in TEXTS],
    "bytes": lambda: [text.encode() for text in TEXTS],
    "surrogate": lambda: [text + " \ud83d" for text in TEXTS],
    "dict of texts": lambda: dict(zip("cba", NULLABLE_TEXTS, strict=True)),
    "dict of one column": lambda: {"text": TEXTS},
    "dict of one dict": lambda: pd.DataFrame({"text": TEXTS}).to_dict(),
    "string array": lambda: np.array(TEXTS),
    "column vector": lambda: np.array(TEXTS)[:, None],
    "pandas series": lambda: pd.Series(NULLABLE_TEXTS, index=[5, 3, 1], dtype="string"),
    "pandas frame": lambda: pd.DataFrame({"text": NULLABLE_TEXTS}, index=pd.Index([5, 3, 1], name="id")),
    "pandas token lists": lambda: pd.Series([np.array(words) if words else np.nan for words in TOKEN_LISTS]),
    "Polars series": lambda: pl.Series(NULLABLE_TEXTS),
    "Polars lazy frame": lambda: pl.LazyFrame({"text": NULLABLE_TEXTS}),
    "Polars token lists": lambda: pl.Series([words or None for words in TOKEN_LISTS]),
    "token iterators": lambda: map(iter, TOKEN_LISTS),
}
INVALID_INPUTS = {
    "string": "axe adze",
    "bytes": b"axe adze",
    "None": None,
    "set": set(TEXTS),
    "numbers": [1.5, 2.5],
    "Latin-1": ["café".encode("latin-1")],
    "records": [{"text": "axe"}],
    "bags of words": [[(0, 2)]],
    "dense counts": np.ones((2, 5), int),
    "sparse counts": sparse.csr_array(np.ones((2, 5))),
    "two columns": pd.DataFrame({"title": TEXTS, "text": TEXTS}),
    "dict of two lists": {"title": TEXTS, "text": TEXTS},
    "tuples of texts": [("Axes", "axe adze " * 20)],
}


@pytest.fixture(scope="module")
def fit():
    return ts.LDA(2, iterations=20).fit(ts.Corpus.from_tokens([["axe", "adze"], ["kiln", "glaze", "café"]] * 10))


@pytest.mark.parametrize("name", VALID_INPUTS)
def test_transform_result_is_independent_of_container(name, fit):
    assert np.array_equal(fit.transform(VALID_INPUTS[name]()), fit.transform(TOKEN_LISTS))


@pytest.mark.parametrize("name", INVALID_INPUTS)
def test_transform_rejects_invalid_documents(name, fit):
    with pytest.raises(ts.InputError, match=r"[Dd]ocument"):
        fit.transform(INVALID_INPUTS[name])


@pytest.mark.parametrize(
    ("tokens", "offsets", "parameter"),
    [
        ([0, 5], [0, 2], "tokens"),
        ([0, -1], [0, 2], "tokens"),
        ([0, 2**32], [0, 2], "tokens"),
        ([0.5], [0, 1], "tokens"),
        (["axe"], [0, 1], "tokens"),
        ([[0], [1, 2]], [0, 1], "tokens"),
        ([0, 1], [0, 3], "offsets"),
        ([0, 1], np.array([0, 2, 1], np.uint8), "offsets"),
        ([0, 1], [], "offsets"),
    ],
)
def test_transform_tokens_rejects_invalid_indices(tokens, offsets, parameter, fit):
    with pytest.raises(ts.InputError) as error_info:
        fit.transform_tokens(tokens, offsets)
    assert error_info.value.parameter == parameter


def test_transform_tokens_accepts_slice_of_offsets(fit):
    doc_topic = fit.transform_tokens(fit.corpus.tokens.tolist(), fit.corpus.offsets[1:4])
    assert np.array_equal(doc_topic, fit.transform(fit.corpus)[1:3])
