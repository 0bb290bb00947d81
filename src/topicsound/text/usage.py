"""Evidence from letter case and context on whether a written form is an acronym, a proper name or a noun."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from topicsound.text.ragged import count_codes, find_codes, sum_segments
from topicsound.text.words import WordSequences

UPPERCASE_PATTERN = r"^[^\p{Ll}]*\p{Lu}[^\p{Ll}]*$"
MIXED_CASE_PATTERN = r"[\p{L}\p{N}]\p{Lu}"  # also matches uppercase words
UNIT_SYMBOL_PATTERN = r"^\p{Ll}\p{Lu}$"  # "mL" and "pH" are not the acronyms "ML" and "PH"
_UPPERCASE_WORD_PATTERN = r"^[^\p{Ll}]*\p{Lu}{2}[^\p{Ll}]*$"
# A sentence is in uppercase or in title case if such words outnumber its lowercase words by more than this factor.
_CASE_DOMINANCE_RATIO = 2

# Articles, and other words that precede nouns but not finite verbs.
_DETERMINERS_BY_LANGUAGE = {
    "en": "the a an their its our his her your of in on for from with by",
    "es": "el la los las un una unos unas del al su sus cada de en",
    "pt": "o a os as um uma do da dos das no na nos nas ao à aos às pelo pela pelos pelas seu sua seus suas cada de em "
    "deste desta desse dessa neste nesta nesse nessa num numa com",
    "fr": "le la les un une des du au aux son sa ses leur leurs ce cet cette ces chaque de",
    "it": "il lo la i gli le un uno una del della dei delle al alla nel nella sul sulla ogni di in",
    "ca": "el la els les un una del dels al als cada de",
    "gl": "o a os as un unha do da dos das no na ao polo pola cada de",
    "nl": "de het een",
    "de": "der die das den dem des ein eine einen einem einer eines im am zum zur vom",
}


class SentenceCases:
    """The letter case of each sentence of some texts, which tells whether the case of its words is informative."""

    def __init__(self, words: WordSequences) -> None:
        self._words = words
        self._is_mixed_case_form = words.match_forms(MIXED_CASE_PATTERN)
        terminator_positions = find_codes(words.form_codes, words.match_tokens(".!?。"))
        self._offsets = np.concatenate([[0], terminator_positions + 1, [len(words.codes)]])
        # Title case leaves short function words in lowercase. Scripts without case (Lo) count as lowercase.
        patterns = (_UPPERCASE_WORD_PATTERN, r"[\p{Ll}\p{Lo}]", r"^\p{Lu}\p{Ll}", r"^\p{Ll}.{3}")
        features = np.column_stack([words.match_forms(pattern) for pattern in patterns]).astype(np.int32)
        uppercase, lowercase, capitalized, long_lowercase = sum_segments(words.form_codes, self._offsets, features).T
        self._is_uppercase = uppercase > _CASE_DOMINANCE_RATIO * lowercase
        self._is_title_case = capitalized > _CASE_DOMINANCE_RATIO * long_lowercase + 1

    def classify_positions(self, positions: NDArray[np.integer]) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """Return whether the sentence at each position is in uppercase, and whether it is in title case."""
        sentences = np.searchsorted(self._offsets, positions, side="right") - 1
        return self._is_uppercase[sentences], self._is_title_case[sentences]

    def match_acronyms(self, positions: NDArray[np.integer]) -> NDArray[np.bool_]:
        """Return whether the token at each position has an inner uppercase letter, in a sentence in mixed case."""
        is_acronym = self._is_mixed_case_form[self._words.form_codes[positions]]
        is_acronym[is_acronym] = ~self.classify_positions(positions[is_acronym])[0]
        return is_acronym


def count_form_usage(words: WordSequences, cases: SentenceCases, languages: Sequence[str]) -> pl.DataFrame:
    """Count the occurrences of each written ``form`` of a ``word`` in the contexts that indicate its word class.

    The table has one row for each of ``words.unique_forms``, and these counts:

    count
        All occurrences.
    after_determiner
        Those that follow a lowercase or capitalised determiner.
    in_mixed_case
        Those that contain an uppercase letter, in a sentence that is not in uppercase.
    in_parentheses
        Those of ``in_mixed_case`` that are the only token between parentheses.
    in_sentence
        Those of ``in_mixed_case`` that neither start a sentence nor are in a sentence in title case.
    isolated
        Those of ``in_sentence`` whose adjacent tokens contain no uppercase letter.
    """
    form_codes = words.form_codes
    form_count = len(words.unique_forms)
    has_uppercase = words.match_forms(r"\p{Lu}")
    positions = find_codes(form_codes, has_uppercase)
    is_uppercase_sentence, is_title_case_sentence = cases.classify_positions(positions)
    positions = positions[~is_uppercase_sentence]
    # Every text ends with a full stop, which therefore also precedes the first position.
    previous_forms = form_codes[positions - 1]
    next_forms = form_codes[positions + 1]
    is_initial = words.match_tokens('.!?:"“«')[previous_forms]
    is_in_sentence = ~is_initial & ~is_title_case_sentence[~is_uppercase_sentence]
    is_isolated = is_in_sentence & ~has_uppercase[previous_forms] & ~has_uppercase[next_forms]
    is_parenthesized = words.match_tokens("(")[previous_forms] & words.match_tokens(")")[next_forms]

    determiners = [word for language in languages for word in _DETERMINERS_BY_LANGUAGE.get(language, "").split()]
    is_determiner = words.unique_forms.is_in([*determiners, *map(str.capitalize, determiners)]).to_numpy()

    def count_forms(selected_positions: NDArray[np.int64]) -> NDArray[np.int64]:
        return np.bincount(form_codes[selected_positions], minlength=form_count)

    return pl.DataFrame(
        {
            "form": words.unique_forms,
            "word": words.get_form_tokens(),
            "count": count_codes(form_codes, words.offsets, form_count)[0],
            "after_determiner": count_forms(find_codes(form_codes[:-1], is_determiner) + 1),
            "in_mixed_case": count_forms(positions),
            "in_parentheses": count_forms(positions[is_parenthesized]),
            "in_sentence": count_forms(positions[is_in_sentence]),
            "isolated": count_forms(positions[is_isolated]),
        }
    )
