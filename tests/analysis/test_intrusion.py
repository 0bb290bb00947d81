import polars as pl
import pytest

import topicsound as ts


@pytest.fixture
def sheet(study, tmp_path):
    (path,) = study.export(tmp_path / "out", only="intrusion")
    return pl.read_csv(path)


def list_question_words(sheet):
    return sheet.select(pl.col("^word_.$")).rows()


def find_intruders(sheet, fit):
    top_word_sets = [{word.replace("_", " ") for word in words} for words in fit.top_words(5)]
    question_sets = map(set, list_question_words(sheet))
    return [(words - next(top for top in top_word_sets if top < words)).pop() for words in question_sets]


def test_score_intrusion_counts_answers_by_word_and_by_number(run_cli, study, sheet, tmp_path):
    intruders = find_intruders(sheet, study.fit())
    assert len(intruders) == 8
    correct_path = tmp_path / "correct.xlsx"
    sheet.with_columns(odd_one_out=pl.Series(intruders).str.to_uppercase()).reverse().write_excel(correct_path)
    incorrect_path = tmp_path / "incorrect.csv"
    questions = zip(list_question_words(sheet)[:4], intruders[:4], strict=True)
    incorrect_numbers = [(words.index(intruder) + 1) % 6 + 1 for words, intruder in questions]
    sheet.with_columns(odd_one_out=pl.Series(incorrect_numbers + [None] * 4)).write_csv(incorrect_path, separator=";")
    study.choose(n_topics=3)  # the answer key does not depend on the selected run

    result = study.score_intrusion([correct_path, incorrect_path, incorrect_path])

    assert (result["answers"], result["unanswered"], result["precision"]) == (12, 4, 8 / 12)
    assert "100% of 8 answers" in run_cli("intrusion", study.path, correct_path)[1]


@pytest.mark.parametrize(
    ("cells", "pattern"),
    [
        ({"odd_one_out": "zebra"}, "answer is 'zebra'"),
        ({"odd_one_out": "7"}, "answer is '7'"),
        ({"odd_one_out": None}, "no answers"),
        ({"question": "Q123"}, "question 'Q123'"),
    ],
)
def test_score_intrusion_rejects_invalid_sheet(cells, pattern, study, sheet, tmp_path):
    sheet.with_columns(**{name: pl.lit(value) for name, value in cells.items()}).write_csv(tmp_path / "answers.csv")
    with pytest.raises(ts.InputError, match=pattern):
        study.score_intrusion(tmp_path / "answers.csv")
