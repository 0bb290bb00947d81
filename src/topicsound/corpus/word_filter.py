"""The words of a vocabulary that models ignore."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class WordSpecificity(NamedTuple):
    """Both arrays have shape (words,)."""

    scores: NDArray[np.float64]
    """The mean cosine between the latent vectors of the documents of two tokens of the word, if they differ."""
    is_generic: NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class WordFilter:
    """Words are given by their indices in the vocabulary.

    Attributes
    ----------
    removed
        The words that have been removed from the tokens, and that are removed from new documents too.
    kept
        The words that are modelled even if they are generic.
    keeps_generic_words
        Whether every generic word is modelled.
    specificity
        A study stores it. If None, it is computed from the corpus on first use.
    """

    removed: tuple[int, ...] = ()
    kept: tuple[int, ...] = ()
    keeps_generic_words: bool = False
    specificity: WordSpecificity | None = None
