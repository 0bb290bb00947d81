"""The word-intrusion test of Chang et al. (2009), in which experts identify the word that is not from a topic."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, TypedDict

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.special import betaincinv

from topicsound.corpus.frames import find_column, require_column
from topicsound.errors import InputError
from topicsound.evaluation.delivery import DeliveredModel
from topicsound.models.fit import Fit, top_k_indices
from topicsound.readers.edited_tables import read_edited_table
from topicsound.storage.intrusion import IntrusionQuestion, load_answer_keys
from topicsound.storage.records import compute_digest
from topicsound.storage.store import Store
from topicsound.text.words import fold_text

_TOPIC_WORDS_PER_QUESTION = 5
_WORDS_PER_QUESTION = _TOPIC_WORDS_PER_QUESTION + 1
_CANDIDATES_PER_TOPIC = 10
_MAX_INTRUDER_PROBABILITY_RATIO = 0.1  # of its probability in the question's topic to that in its source topic
_QUESTION_COLUMN = "question"
_WORD_COLUMNS = [f"word_{number}" for number in range(1, _WORDS_PER_QUESTION + 1)]
_ANSWER_COLUMN = "odd_one_out"
_BLANK_ANSWERS = ("", "?", "-", "n/a")
_TAIL_PROBABILITY = 0.025
_MAX_QUOTED_CELL_LENGTH = 40


class _SheetRow(NamedTuple):
    code: str
    answer: str
    words: list[str]
    """Empty unless the sheet has every column of words."""


class TopicIntrusionResult(TypedDict):
    topic: int
    answers: int
    right: int


class IntrusionResult(TypedDict):
    """The result of `Study.score_intrusion`."""

    run: str
    answers: int
    unanswered: int
    precision: float
    """The fraction of the answers that identified the intruder."""
    interval: list[float]
    """The 95% Jeffreys interval of the precision."""
    chance: float
    """The expected precision of random answers."""
    topics: list[TopicIntrusionResult]


def generate_intrusion_questions(fit: Fit, run_name: str) -> list[IntrusionQuestion]:
    """Generate a question for each topic that has an intruder, in a random order that `run_name` determines."""
    generator = np.random.default_rng(int(compute_digest(run_name), 16))
    top_word_indices = np.array([top_k_indices(weights, _CANDIDATES_PER_TOPIC) for weights in fit.topic_word])
    questions = []
    for topic in generator.permutation(len(top_word_indices)).tolist():
        intruder = _sample_intruder(fit.topic_word, top_word_indices, topic, generator)
        if intruder is None:
            continue
        word_indices = generator.permutation([*top_word_indices[topic, :_TOPIC_WORDS_PER_QUESTION], intruder]).tolist()
        number = fit.topic_numbers[topic]
        code = _compute_question_code(run_name, number)
        words = [fit.vocabulary[index] for index in word_indices]
        questions.append(IntrusionQuestion(code, run_name, number, words, word_indices.index(intruder)))
    return questions


def _compute_question_code(run_name: str, topic: int) -> str:
    return f"Q{compute_digest([run_name, topic])[:8]}"


def _sample_intruder(
    topic_word: NDArray[np.float64], top_word_indices: NDArray[np.int64], topic: int, generator: np.random.Generator
) -> int | None:
    """Sample a top word of another topic, so that it cannot be identified by its rarity.

    Return None if all such words are also probable in `topic`, or if the vocabulary is too small for a question.
    """
    source_probabilities = np.take_along_axis(topic_word, top_word_indices, axis=1).clip(1e-300)
    is_improbable = topic_word[topic, top_word_indices] / source_probabilities < _MAX_INTRUDER_PROBABILITY_RATIO
    candidates = np.setdiff1d(top_word_indices[is_improbable], top_word_indices[topic])
    if not len(candidates) or top_word_indices.shape[1] < _TOPIC_WORDS_PER_QUESTION:
        return None
    return int(generator.choice(candidates))


def tabulate_questions(questions: Sequence[IntrusionQuestion]) -> pl.DataFrame:
    """Lay out the sheet that experts complete. It contains neither the topics nor the answers."""
    schema = dict.fromkeys([_QUESTION_COLUMN, *_WORD_COLUMNS, _ANSWER_COLUMN], pl.String)
    rows = [(question.code, *(word.replace("_", " ") for word in question.words), None) for question in questions]
    return pl.DataFrame(rows, schema, orient="row")


def score_intrusion_sheets(
    store: Store, paths: Sequence[Path], generate_selected_questions: Callable[[], list[IntrusionQuestion]]
) -> IntrusionResult:
    """Compute the fraction of the answers that identified the intruder, overall and for each topic."""
    rows_by_path = {path: _read_sheet(path) for path in {path.resolve(): path for path in paths}.values()}
    questions = {question.code.lower(): question for question in load_answer_keys(store.path)}
    unknown_rows = [row for rows in rows_by_path.values() for row in rows if row.code.lower() not in questions]
    questions |= _regenerate_questions(store, unknown_rows, generate_selected_questions)
    outcomes_by_topic: dict[int, list[bool]] = defaultdict(list)
    run_names = set()
    unanswered_count = 0
    for path, rows in rows_by_path.items():
        for code, answer, _ in rows:
            if (question := questions.get(code.lower())) is None:
                raise InputError(
                    f"{path} has the question {code[:_MAX_QUOTED_CELL_LENGTH]!r}, which this study did not export. "
                    "Score the sheet with the study that exported it."
                )
            if answer.lower() in _BLANK_ANSWERS:
                unanswered_count += 1
                continue
            outcomes_by_topic[question.topic].append(_parse_answer(answer, question, path) == question.intruder_index)
            run_names.add(question.run_name)
    if not run_names:
        raise InputError(f"The sheets have no answers. Enter each row's intruder, or its number, in {_ANSWER_COLUMN}.")
    if len(run_names) > 1:
        listing = ", ".join(sorted(run_names))
        raise InputError(f"The sheets belong to different runs ({listing}). Score each run's sheets separately.")

    topics = [
        TopicIntrusionResult(topic=topic, answers=len(outcomes), right=sum(outcomes))
        for topic, outcomes in sorted(outcomes_by_topic.items())
    ]
    answer_count = sum(topic["answers"] for topic in topics)
    precision = sum(topic["right"] for topic in topics) / answer_count
    return IntrusionResult(
        run=run_names.pop(),
        answers=answer_count,
        unanswered=unanswered_count,
        precision=precision,
        # The answers to one question are not independent, so the sample size is the number of questions.
        interval=_compute_jeffreys_interval(precision, sample_size=len(topics)),
        chance=1 / _WORDS_PER_QUESTION,
        topics=topics,
    )


def _regenerate_questions(
    store: Store, rows: Sequence[_SheetRow], generate_selected_questions: Callable[[], list[IntrusionQuestion]]
) -> dict[str, IntrusionQuestion]:
    """Generate the questions of `rows` again, by their lower-case codes. A read-only study saves no answer key."""
    words_by_code = {row.code.lower(): row.words for row in rows}
    questions = {}
    for question in [*_iterate_run_questions(store, words_by_code), *generate_selected_questions()] if rows else ():
        # Another version of NumPy may draw other words. A spreadsheet may convert one word to a date or a number.
        pairs = zip(words_by_code.get(question.code.lower(), ()), question.words, strict=False)
        if sum(sheet_word != word.replace("_", " ") for sheet_word, word in pairs) <= 1:
            questions[question.code.lower()] = question
    return {code: question for code, question in questions.items() if code in words_by_code}


def _iterate_run_questions(store: Store, codes: Collection[str]) -> Iterator[IntrusionQuestion]:
    """Generate the questions of each run that has any of the lower-case `codes`."""
    for record in store.list_configurations():
        for seed in [*record.trained_seeds, *([None] if len(record.trained_seeds) > 1 else [])]:
            model = DeliveredModel(store, record, seed)
            topics = record.model.list_topic_numbers()
            if any(_compute_question_code(model.run_name, topic).lower() in codes for topic in topics):
                yield from generate_intrusion_questions(model.fit, model.run_name)


def _compute_jeffreys_interval(proportion: float, sample_size: int) -> list[float]:
    """Compute the 95% interval of a binomial proportion. It reaches 0 or 1 if the proportion does."""
    successes = proportion * sample_size
    failures = (1 - proportion) * sample_size
    quantiles = [_TAIL_PROBABILITY if successes else 0, 1 - _TAIL_PROBABILITY if failures else 1]
    return betaincinv(successes + 0.5, failures + 0.5, quantiles).tolist()


def _read_sheet(path: Path) -> list[_SheetRow]:
    names = [_QUESTION_COLUMN, _ANSWER_COLUMN]
    sheet = read_edited_table(path, names)
    columns = [require_column(sheet.columns, name, None, str(path)) for name in names]
    word_columns = [column for name in _WORD_COLUMNS if (column := find_column(sheet.columns, [name]))]
    if len(word_columns) == _WORDS_PER_QUESTION:
        columns += word_columns
    cells = sheet.select(pl.col(name).cast(pl.String).fill_null("").str.strip_chars() for name in columns)
    return [_SheetRow(code, answer, words) for code, answer, *words in cells.iter_rows()]


def _parse_answer(answer: str, question: IntrusionQuestion, path: Path) -> int:
    """Convert an answer, which is one of the question's words or its number from 1, to an index."""
    normalized_answer, *normalized_words = fold_text(pl.Series([answer, *question.words])).str.replace_all(
        r"[_\s]+", " "
    )
    if normalized_answer in normalized_words:
        return normalized_words.index(normalized_answer)
    for number in range(1, len(question.words) + 1):
        if normalized_answer in (f"{number}", f"{number}.0", f"word {number}"):
            return number - 1
    raise InputError(
        f"{path}, question {question.code}: the answer is {answer[:_MAX_QUOTED_CELL_LENGTH]!r}; "
        f"expected one of the question's words, or a number from 1 to {len(question.words)}."
    )
