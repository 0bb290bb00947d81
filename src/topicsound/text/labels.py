"""Terms that consist of a head word and a label, which is a letter or a number: "hepatitis B", "T cell", "type 2"."""

from collections.abc import Collection

import numpy as np
import polars as pl
from numpy.typing import NDArray

from topicsound.text.ragged import find_codes
from topicsound.text.terms import BOUNDARY, MergeRules, TermSequences
from topicsound.text.words import WORD_PATTERN

# Head words that take labels in any corpus. Other head words need evidence from the corpus.
_HEADS_BEFORE_NUMBER = frozenset(
    """chromosome class clase classe cromosoma fase genotype grade grado grau interleukin phase serotype stade stage
    stadium subtype tier tipo trisomy typ type тип""".split()  # noqa: SIM905
)
_HEADS_BEFORE_LETTER = _HEADS_BEFORE_NUMBER | frozenset(
    """apolipoprotein célula cellule cyclin epatite hepatite hepatitis hépatite immunoglobulin influenza linfocito
    linfócito troponin vitamin vitamina vitamine витамин гепатит""".split()  # noqa: SIM905
)
_HEADS_AFTER_LETTER = frozenset(("cell", "chromosome", "lymphocyte", "ray", "wave"))
# A head word outside these lists needs the label in this fraction of its occurrences,
_MIN_UPPERCASE_LABEL_FRACTION = 0.1
# or, if the label is a number or in lowercase, in this fraction and in this many documents.
_MIN_LABEL_FRACTION = 0.2
_MIN_LABEL_DOCUMENTS = 5

_LETTER_PATTERN = r"^[\p{Latin}\p{Greek}\p{Cyrillic}]$"
_NUMBER_PATTERN = r"^(?:[0-9]{1,2}|i{2,3}|iv|[1-4][abc])$"
_ROMAN_NUMERAL_PATTERN = r"^(?:i{1,3}|iv|v)$"
_CONJUNCTIONS = (",", "/", "&", "and", "or", "vs", "versus", "und", "oder", "et", "ou", "en", "y", "e", "и")
_MAX_COORDINATION_LABELS = 6


def find_label_pairs(terms: TermSequences, stop_words: Collection[str]) -> pl.DataFrame:
    """Find each occurrence of a label with a candidate head word.

    The table has the label's ``position``, the pair's ``first`` and ``second`` term, the ``start`` and ``length`` of
    the span that it would replace, and the features that `select_label_rules` needs. The other labels of a
    coordination, as in "hepatitis A, B and C", have spans of length 1.
    """
    words = terms.words
    vocabulary = pl.Series(terms.vocabulary, dtype=pl.String)
    is_letter = np.append(vocabulary.str.contains(_LETTER_PATTERN).to_numpy(), False)
    is_label = is_letter | np.append(vocabulary.str.contains(_NUMBER_PATTERN).to_numpy(), False)
    is_roman = np.append(vocabulary.str.contains(_ROMAN_NUMERAL_PATTERN).to_numpy(), False)
    is_stop_word = np.append(vocabulary.is_in([*stop_words, "a", "i"]).to_numpy(), False)
    is_head = np.append(vocabulary.str.contains(WORD_PATTERN).to_numpy(), False) & ~is_stop_word & ~is_label

    positions = find_codes(terms.codes, is_label)
    is_capitalized_form = words.match_forms(r"^\p{Lu}")
    is_uppercase = is_capitalized_form[words.form_codes[terms.word_positions[positions]]]
    is_candidate = is_uppercase | ~is_stop_word[terms.codes[positions]]  # "vitamin A", but not "gave it a"
    positions = positions[is_candidate]
    label_codes = terms.codes[positions]
    labels = pl.DataFrame(
        {
            "position": positions,
            "label": vocabulary.gather(label_codes),
            "is_uppercase": is_uppercase[is_candidate],
            "is_letter": is_letter[label_codes],
            "is_roman": is_roman[label_codes],
            "is_stop_word": is_stop_word[label_codes],
        }
    )

    def get_codes(shift: int | NDArray[np.int64]) -> NDArray[np.int32]:
        return terms.codes.take(positions + shift, mode="clip")

    def match_tokens(shift: int, tokens: Collection[str]) -> NDArray[np.bool_]:
        word_positions = terms.word_positions.take(positions + shift, mode="clip")
        return words.unique_tokens.is_in(list(tokens)).to_numpy()[words.codes[word_positions]]

    def match_capitalized(shift: int) -> NDArray[np.bool_]:
        return is_capitalized_form[words.form_codes[terms.word_positions.take(positions + shift, mode="clip")]]

    def pair_with_head(shift: int, mask: NDArray[np.bool_], distances: NDArray[np.int64] | None = None) -> pl.DataFrame:
        head_codes = get_codes(shift if distances is None else shift * distances)
        mask = mask & is_head[head_codes]
        pairs = labels.filter(mask).with_columns(head=vocabulary.gather(head_codes[mask]), head_code=head_codes[mask])
        if shift < 0:
            is_listed = _match_heads(_HEADS_BEFORE_NUMBER) | (_match_heads(_HEADS_BEFORE_LETTER) & pl.col("is_letter"))
        else:
            is_listed = _match_heads(_HEADS_AFTER_LETTER) & ~pl.col("is_stop_word")
        return pairs.with_columns(
            first="head" if shift < 0 else "label",
            second="label" if shift < 0 else "head",
            start=pl.col("position") - int(shift < 0 and distances is None),
            length=pl.lit(2 if distances is None else 1, pl.Int64),
            is_head_first=shift < 0,
            is_listed=is_listed,
        )

    # The digits of a longer number, and the initial in "John F. Kennedy" or "E. coli", are followed by a full stop.
    is_before_stop = match_tokens(1, ["."]) & (get_codes(2) != BOUNDARY)
    is_before_stop &= match_capitalized(-1) | ~match_capitalized(2)
    is_number = is_label & ~is_letter
    is_decimal = match_tokens(1, [".", ","]) & is_number[label_codes] & is_number[get_codes(2)]
    is_enumeration = match_tokens(1, [","]) & (
        match_tokens(-1, [","]) | (match_tokens(3, _CONJUNCTIONS) & (is_number[get_codes(4)] | is_number[get_codes(5)]))
    )
    is_decimal &= ~is_enumeration
    is_quantity = is_decimal | match_tokens(1, ["%"])
    labels = labels.with_columns(is_initial=is_before_stop)
    adjacent_pairs = [pair_with_head(-1, ~is_quantity), pair_with_head(1, is_letter[label_codes])]
    coordinated_pairs = []
    for direction in (-1, 1):
        distances = _measure_coordinations(terms, labels, direction)
        is_coordinated = (distances > 1) & ~is_quantity & (is_letter[label_codes] | (direction < 0))
        coordinated_pairs.append(pair_with_head(direction, is_coordinated, distances))
    pairs = pl.concat([*adjacent_pairs, pl.concat(coordinated_pairs).filter("is_listed")])
    # A label that has a listed head word takes no other. A stop word that precedes a word is not its label.
    is_excluded = pl.col("is_listed").any().over("position") | (pl.col("is_stop_word") & ~pl.col("is_head_first"))
    return pairs.filter(pl.col("is_listed") | ~is_excluded)


def _match_heads(heads: Collection[str]) -> pl.Expr:
    """Match the ``head`` column with `heads` and their plurals, which are the terms if a corpus has no singular."""
    return pl.col("head").is_in([*heads, *(f"{head}s" for head in heads)])


def _measure_coordinations(terms: TermSequences, labels: pl.DataFrame, direction: int) -> NDArray[np.int64]:
    """Measure the distance in `direction` from each label to the first token outside its coordination.

    Coordinated labels are all letters, all Roman numerals or all small numbers. One or two conjunctions separate them.
    """
    words = terms.words
    is_conjunction = words.unique_tokens.is_in(_CONJUNCTIONS).to_numpy()
    is_comma = (words.unique_tokens == ",").to_numpy()
    positions = labels["position"].to_numpy()
    is_letter, is_roman, is_stop_word = (labels[name].to_numpy() for name in ("is_letter", "is_roman", "is_stop_word"))
    is_count = labels["label"].str.contains("^[0-9]{2}$").to_numpy()

    def get_tokens(shift: int) -> NDArray[np.int32]:
        return words.codes[terms.word_positions.take(positions + direction * shift, mode="clip")]

    is_after_comma = is_comma[get_tokens(1)]
    has_conjunction = is_conjunction[get_tokens(1)] & ~is_count
    has_serial_comma = is_conjunction[get_tokens(2)] & (is_after_comma != is_comma[get_tokens(2)])
    indices = np.arange(len(positions))
    linked_indices = indices.copy()
    for gap, mask in ((3, has_conjunction & has_serial_comma), (2, has_conjunction)):
        others = np.searchsorted(positions, positions + direction * gap).clip(max=len(positions) - 1)
        is_same_kind = (is_letter[others] == is_letter) | (is_roman[others] & is_roman)
        is_sentence_like = is_stop_word & is_after_comma  # "type B, I think"
        is_linked = mask & (positions[others] == positions + direction * gap) & is_same_kind & ~is_sentence_like
        linked_indices[is_linked] = others[is_linked]
    for _ in range(_MAX_COORDINATION_LABELS):
        indices = linked_indices[indices]
    return np.abs(positions[indices] - positions) + 1


def select_label_rules(terms: TermSequences, pairs: pl.DataFrame, min_docs: int) -> MergeRules:
    """Select the frequent pairs of `find_label_pairs`, and return their merge rules in order of precedence."""
    # "A", "I" and a possible initial are labels only if the head word takes an unambiguous label too.
    is_unambiguous = pl.col("is_listed") | ~(pl.col("is_initial") | pl.col("is_stop_word"))
    pairs = pairs.filter(is_unambiguous | (pl.col("is_head_first") & pl.col("is_uppercase")))
    head_counts = terms.count_terms()[0][pairs["head_code"].to_numpy()]
    candidates = (
        pairs.with_columns(text=terms.find_texts(pairs["position"].to_numpy()), head_count=head_counts)
        .group_by("first", "second")
        .agg(
            pl.first("is_listed", "is_head_first"),
            is_unambiguous=is_unambiguous.any(),
            count=pl.len(),
            fraction=pl.len() / pl.first("head_count"),
            frequency=pl.n_unique("text"),
            is_uppercase=(pl.col("is_uppercase") & (pl.col("is_letter") | pl.col("is_roman"))).mean() > 0.5,
        )
    )
    is_associated = (pl.col("is_uppercase") & (pl.col("fraction") >= _MIN_UPPERCASE_LABEL_FRACTION)) | (
        (pl.col("fraction") >= _MIN_LABEL_FRACTION) & (pl.col("frequency") >= _MIN_LABEL_DOCUMENTS)
    )
    selected = candidates.filter(pl.col("frequency") >= min_docs, pl.col("is_listed") | is_associated)
    has_unambiguous_label = pl.col("is_unambiguous").any().over("first")
    selected = selected.filter(has_unambiguous_label)
    ranking = selected.sort("count", "is_head_first", "first", "second", descending=[True, True, False, False])
    return [[first, second, f"{first}_{second}"] for first, second in ranking.select("first", "second").iter_rows()]


def match_label_rules(terms: TermSequences, pairs: pl.DataFrame, rules: MergeRules) -> pl.DataFrame:
    """Find the matches of `rules` among the pairs of `find_label_pairs`, in the layout of `match_rules`."""
    rows = [(first, second, terms.intern_term(term)) for first, second, term in rules]
    schema = {"first": pl.String, "second": pl.String, "code": pl.Int64}
    rule_table = pl.DataFrame(rows, schema, orient="row").with_row_index("rule")
    matches = pairs.join(rule_table, on=["first", "second"]).sort(
        "length", "rule", "start", descending=[True, False, False]
    )
    return matches.unique("position", keep="first", maintain_order=True).select("start", "length", "code")
