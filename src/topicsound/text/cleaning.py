"""The cleaning steps that precede tokenisation, for both training texts and new texts."""

import polars as pl

from topicsound.text.boilerplate import remove_boilerplate
from topicsound.text.markup import remove_markup


def clean_texts(texts: pl.Series) -> pl.Series:
    """Remove markup and boilerplate. Nulls become empty strings."""
    return remove_boilerplate(remove_markup(texts.fill_null("")))


def prepend_headings(texts: pl.Series, headings: pl.Series | None) -> pl.Series:
    """Prepend each heading to its text, and end both with a full stop so that no phrase or sentence spans them."""
    if headings is None:
        return texts + " ."
    # One expression copies the texts once, whereas each operator would copy them again.
    return pl.select(
        pl.concat_str(remove_markup(headings.fill_null("")), pl.lit(" . "), texts, pl.lit(" ."))
    ).to_series()
