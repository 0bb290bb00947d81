"""Hyphenated compounds that contain a function word, such as "near-infrared", which are kept as one word."""

from collections.abc import Collection

import numpy as np
import polars as pl

from topicsound.text.ragged import concatenate_ranges
from topicsound.text.words import WordSequences, encode_strings

_MAX_COMPOUND_PARTS = 5


def find_compounds(words: WordSequences, stop_words: Collection[str]) -> pl.DataFrame:
    """Find the runs of hyphenated tokens that include a stop word.

    The table has the ``start``, ``length``, ``form`` and ``token`` of each, and the ``key`` that it shares with its
    plural.
    """
    hyphens = np.flatnonzero(words.is_hyphenated)
    first_hyphens = np.flatnonzero(np.diff(hyphens, prepend=-2) > 1)
    starts = hyphens[first_hyphens]
    lengths = np.diff(first_hyphens, append=len(hyphens)) + 1
    positions = concatenate_ranges(starts, lengths)
    is_stop_word = words.unique_tokens.is_in([*stop_words, *(f"{word}s" for word in stop_words)]).to_numpy()
    runs = np.repeat(np.arange(len(starts)), lengths)
    has_stop_word = np.bincount(runs, is_stop_word[words.codes[positions]], len(starts)) > 0
    is_selected = (has_stop_word & (lengths <= _MAX_COMPOUND_PARTS))[runs]
    positions = positions[is_selected]
    parts = pl.DataFrame(
        {
            "start": starts[runs[is_selected]],
            "form": words.unique_forms.gather(words.form_codes[positions]),
            "token": words.unique_tokens.gather(words.codes[positions]),
        }
    )
    compounds = parts.group_by("start", maintain_order=True).agg("form", "token", length=pl.len().cast(pl.Int64))
    compounds = compounds.with_columns(pl.col("form", "token").list.join("-"))
    return compounds.with_columns(key=pl.col("token").str.strip_suffix("s"))


def select_frequent_compounds(words: WordSequences, compounds: pl.DataFrame, min_docs: int) -> list[str]:
    """Select the keys of the compounds that occur in `min_docs` texts. Pruning would remove the others entirely."""
    occurrences = compounds.with_columns(text=words.find_texts(compounds["start"].to_numpy()))
    frequencies = occurrences.group_by("key").agg(pl.n_unique("text"))
    return frequencies.filter(pl.col("text") >= min_docs)["key"].sort().to_list()


def join_compounds(words: WordSequences, compounds: pl.DataFrame, keys: Collection[str]) -> WordSequences:
    """Replace the tokens of each compound whose key is in `keys` by one token."""
    compounds = compounds.filter(pl.col("key").is_in(list(keys)))
    if compounds.is_empty():
        return words
    starts = compounds["start"].to_numpy()
    new_forms, new_form_codes = encode_strings(compounds["form"])
    tokens = pl.concat([words.unique_tokens, compounds["token"]]).unique(maintain_order=True)
    new_token_codes = compounds["token"].cast(pl.Enum(tokens)).to_physical().to_numpy().astype(np.int32)
    new_form_token_codes = np.empty(len(new_forms), np.int32)
    new_form_token_codes[new_form_codes] = new_token_codes

    is_kept = np.ones(len(words.codes), bool)
    removed_counts = compounds["length"].to_numpy() - 1
    is_kept[concatenate_ranges(starts + 1, removed_counts)] = False
    joined = words.filter_tokens(is_kept)
    new_starts = starts - (np.cumsum(removed_counts) - removed_counts)
    joined.codes[new_starts] = new_token_codes
    joined.form_codes[new_starts] = len(words.unique_forms) + new_form_codes
    joined.is_hyphenated[new_starts] = False
    return joined._replace(
        unique_tokens=tokens,
        unique_forms=pl.concat([words.unique_forms, new_forms], rechunk=True),
        form_token_codes=np.concatenate([words.form_token_codes, new_form_token_codes]),
    )
