"""Opening studies and reading corpora on behalf of the subcommands."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import topicsound as ts
from topicsound.cli.printing import print_lines
from topicsound.cli.progress import show_progress
from topicsound.errors import InputError
from topicsound.option_fields import get_option_values
from topicsound.options import ExecutionOptions, FilterOptions, ReadOptions, SweepOptions
lazy from topicsound.corpus.corpus import Corpus
lazy from topicsound.readers.filters import read_stop_words
lazy from topicsound.storage.corpus import load_corpus, load_stored_pipeline
lazy from topicsound.storage.earlier_corpus import resolve_stored_corpus
lazy from topicsound.storage.marker import check_study_directory
lazy from topicsound.study.study import Study


@contextmanager
def open_study(path: Path, execution: ExecutionOptions | None = None) -> Iterator[Study]:
    """Open a study that shows its progress until the context exits."""
    with show_progress() as on_progress:
        yield Study(path, **get_option_values(execution or ExecutionOptions()), progress=on_progress)


def read_corpus(
    files: list[Path], options: ReadOptions, filtering: FilterOptions, study_path: Path
) -> tuple[Corpus, FilterOptions]:
    """Read a corpus, after checking that `study_path` could hold its study.

    If an earlier version prepared that study from the same records, the result is the study's stored corpus. An
    existing study is read with the stop words that it was created with, and further ones are moved to the filter.
    """
    corpus_directory = study_path / "corpus"
    pipeline = load_stored_pipeline(corpus_directory) if check_study_directory(study_path) else None
    if isinstance(options.stop_words, Path) and str(options.stop_words).casefold() == "none":
        options, filtering = replace(options, stop_words=()), replace(filtering, stop_words=())
    elif pipeline and options.stop_words:
        with warnings.catch_warnings(action="ignore"):  # the file is read again
            stop_words = set(read_stop_words(options.stop_words, pipeline.segmenter))
        if stop_words.issuperset(pipeline.stop_words):
            filtering = replace(filtering, stop_words=tuple(sorted(stop_words.difference(pipeline.stop_words))))
        if stop_words > set(pipeline.stop_words):
            options = replace(options, stop_words=())
    stored_stop_words = tuple(pipeline.stop_words) if pipeline and not options.stop_words else ()
    options = replace(options, stop_words=options.stop_words or stored_stop_words)
    corpus = resolve_stored_corpus(study_path, ts.read(files, **get_option_values(options)))
    if stored_stop_words:
        with suppress(InputError, KeyError):  # the stored corpus is corrupt, or has no file name
            file_names = load_corpus(corpus_directory).account.origin["stop_words"]
            origin = {**corpus.account.origin, "stop_words": file_names}
            corpus = replace(corpus, account=replace(corpus.account, origin=origin))
    return corpus, filtering


def apply_filter_flags(study: Study, filtering: FilterOptions) -> None:
    """Save the filter, unless no flag changes it. Empty stop words need no saving while the study has none."""
    has_stop_words = bool(filtering.stop_words or study.corpus.word_filter.removed)
    if (filtering if has_stop_words else replace(filtering, stop_words=None)) != FilterOptions():
        study.filter(**get_option_values(filtering))


def get_sweep_arguments(options: SweepOptions) -> dict[str, Any]:
    """Convert options to the keyword arguments of `Study.sweep`, where hyperparameters are not nested."""
    arguments = get_option_values(options)
    return arguments.pop("hyperparameters") | arguments


def warn_about_few_seeds(options: SweepOptions) -> None:
    if options.seeds and (count := len(options.seeds)) < 3:
        metrics = "variability and stable topics" if count == 1 else "stable topics"
        note = f"Note: with --seeds {count}, {metrics} cannot be computed. Every metric is defined from --seeds 3."
        print_lines([note], to_stderr=True)
