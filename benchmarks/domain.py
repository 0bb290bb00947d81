"""Measure the fraction of each corpus that passes the domain check of another, and of its own held-out records.

The check depends on the training corpus and not on the topics, so no model is trained. A tenth of each corpus is held
out before the pipeline and the vocabulary are fitted. NAME:N trains on only N of the other records. The constants of
the word weights were chosen on the rows of vispub, wos_archaeology and wos_archaeology:2000, with at most 1,000 records
of each column. The other rows are an independent test.
"""

from pathlib import Path

import polars as pl
from harness import create_parser, print_header, print_row

import topicsound as ts
from topicsound.corpus.domain import get_domain_check
from topicsound.corpus.new_documents import encode_texts

TEST_CORPORA = ["wos_archaeology", "vispub", "uspto_cpc", "nber", "nih_nhlbi", "arxiv_cs", "20newsgroups"]
TRAINING_CORPORA = [
    *("wos_archaeology", "wos_archaeology:2000", "vispub"),
    *("uspto_cpc", "nber", "nih_nhlbi", "arxiv_cs:5000", "20newsgroups:5000", "nber:300", "uspto_cpc:100"),
]
FIRST_LATER_YEAR = 2020


def split_records(corpus_directory: Path, name: str) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Split a corpus at random into nine tenths for training and one tenth that is held out."""
    records = pl.read_parquet(corpus_directory / f"{name}.parquet").sample(fraction=1.0, shuffle=True, seed=0)
    records = records.select(pl.selectors.by_name("id", "title", "text", "year", require_all=False))
    return records[records.height // 10 :], records[: records.height // 10]


def format_pass_rate(corpus: ts.Corpus, records: pl.DataFrame, text: str = "text", heading: str = "title") -> str:
    if text not in records.columns:
        return "-"
    documents = encode_texts(corpus, records[text], records.get_column(heading, default=None))
    return f"{get_domain_check(corpus).score_documents(documents).is_in_domain[documents.n_terms > 0].mean():.1%}"


def main() -> None:
    parser = create_parser(__doc__, TRAINING_CORPORA)
    parser.add_argument("--max-records", type=int, default=2000, help="the number of records of each other corpus")
    arguments = parser.parse_args()
    splits = {name: split_records(arguments.corpus_directory, name) for name in TEST_CORPORA}
    other_records = {name: pl.concat(split[::-1]).head(arguments.max_records) for name, split in splits.items()}
    print_header(["training corpus", "held out", "titles alone", "without titles", *TEST_CORPORA])
    for label in arguments.corpora:
        name, _, record_count = label.partition(":")
        training_records, held_out = splits[name]
        corpus = ts.read(training_records.head(int(record_count or training_records.height)))
        held_out = held_out.head(3000)
        print_row(
            label,
            format_pass_rate(corpus, held_out),
            format_pass_rate(corpus, held_out, text="title", heading=""),
            format_pass_rate(corpus, held_out, heading=""),
            *("" if other == name else format_pass_rate(corpus, other_records[other]) for other in TEST_CORPORA),
        )
    if "nber" in arguments.corpora:
        records = pl.concat(splits["nber"])
        is_later = pl.col("year") >= FIRST_LATER_YEAR
        pass_rate = format_pass_rate(ts.read(records.filter(~is_later)), records.filter(is_later))
        print(f"\nnber from {FIRST_LATER_YEAR}, under the earlier years: {pass_rate}")


if __name__ == "__main__":
    main()
