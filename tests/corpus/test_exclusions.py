import numpy as np
import polars as pl
import pytest

import topicsound as ts
from topicsound.corpus.conditions import match_records
from topicsound.corpus.exclusions import exclude_records

METADATA = {
    "Pub Date": ["2019-05-01", "2020-01-02", None, "2021"],
    "type": ["Article; Early Access", "EDITORIAL", "", "Article"],
    "amount": ["1,200.50", "300", None, "15"],
}


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("pub_date < 2021", [0, 1]),
        ("Pub Date=2020", [1]),
        ("type = article", [0, 3]),
        ("type == 'Article; Early Access'", [0]),
        ("type != Article", [1]),
        ("type ~ early acc", [0]),
        ("type =", [2]),
        ("type !=", [0, 1, 3]),
        ("amount >= 300", [0, 1]),
        ("amount > 1,000", [0]),
        ("title ~ W2", [2]),
    ],
)
def test_condition_matches_records(condition, expected):
    corpus = ts.Corpus.from_tokens([[f"w{index}"] for index in range(4)], metadata=METADATA)

    assert np.flatnonzero(match_records(corpus, condition, "exclude_where")).tolist() == expected


def test_remaining_renewal_replaces_its_excluded_document(records):
    grants = records[:40].select("id", "abstract", year=pl.lit(2015))
    renewals = [grants[:1].with_columns(id=pl.lit(f"R{year}"), year=year) for year in (2016, 2017)]
    corpus = ts.read(pl.concat([grants, *renewals]))
    ids = corpus.with_copies()[0]
    assert (len(corpus), corpus.copies.ids) == (40, ["R2016", "R2017"])

    reasons = np.array([("early" if record_id in grants["id"][:2] else None) for record_id in ids])
    remaining, rows = exclude_records(corpus, reasons)

    assert (remaining.ids[0], remaining.metadata["year"][0], remaining.copies.ids) == ("R2016", 2016, ["R2017"])
    assert rows.tolist() == [0, *range(2, 40)]
    assert remaining.account.count_dropped_by_reason() == {"early": 2, "duplicate text": 1}
    assert remaining.account.dropped[0].duplicate_of == "R2016"
    assert remaining.texts.load_table(remaining.ids).height == 39
