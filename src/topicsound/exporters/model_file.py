"""Saving a model file, and inference with a model outside a study."""

import hashlib
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import polars as pl

from topicsound.analysis.inference import Inference, infer_topic_proportions, load_domain_check
from topicsound.diagnostics import Message
from topicsound.errors import InputError
from topicsound.exporters.inference import plan_inference_outputs, write_inference
from topicsound.io.manifest import StudyIdentity
from topicsound.models.fit import Fit
from topicsound.option_fields import document_options
from topicsound.options import SourceOptions
from topicsound.readers.read import read_new_records
from topicsound.storage.model_file.reading import check_replaceable, load_model
from topicsound.storage.model_file.writing import write_model_file
from topicsound.validation import validate_value


def export_model(fit: Fit, path: Path) -> None:
    write_model_file(fit, load_domain_check(fit), path)


def save_model(fit: Fit, path: str | PathLike[str]) -> Path:
    """Write a model file, which has the topics and the text pipeline, but no document, id or metadata.

    Parameters
    ----------
    fit
        Any trained model. That of `Study.fit` has the study's names, labels, themes and curation.
    path
        The file to write, such as "model.npz". An existing model file is replaced.

    Returns
    -------
    pathlib.Path
        The path of the file.

    Raises
    ------
    InputError
        If `path` is another kind of file, or the model exceeds the format's limits.
    """
    if not isinstance(fit, Fit):
        message = Message(
            "{param:fit} is a {type_name}; expected a Fit, as from Study.fit.", type_name=type(fit).__name__
        )
        raise InputError(message, parameter="fit")
    output_path: Path = validate_value("path", path, Path)
    check_replaceable(output_path)
    export_model(fit, output_path)
    return output_path


@document_options(SourceOptions)
def infer(
    model: Fit | str | PathLike[str],
    source: Any,
    output: str | PathLike[str] | None = None,
    *,
    in_domain_only: bool = False,
    jobs: int | None = None,
    **options: Any,
) -> Inference:
    """Infer the topic proportions of new records, as `Study.infer` does, but without a study.

    Parameters
    ----------
    model
        A fit, or the path of a model file.
    source
        Anything that `topicsound.read` accepts.
    output
        A CSV, Parquet or XLSX file for the proportions. The coverage and the list of topics are written beside it.
    in_domain_only
        Whether the records that fail the domain check get no proportions.
    jobs
        The number of cores to use; all by default. It changes no result.

    Returns
    -------
    Inference
        The proportions, and the vocabulary coverage and the domain check of each record.

    Raises
    ------
    InputError
        If the model or the records cannot be read, or a file that was not written for this model would be overwritten.
    """
    fit = model if isinstance(model, Fit) else load_model(validate_value("model", model, Path))
    digest = hashlib.sha256(fit.topic_word.tobytes()).hexdigest()[:20]
    outputs = None
    if output is not None:
        name = f"{fit.model.label} with {fit.n_topics} topics"
        identity = StudyIdentity(digest, name, "", has_run=digest.__eq__, hash_corpus_file=str)
        outputs = plan_inference_outputs(validate_value("output", output, Path), None, identity, compare=False)
    inference = infer_topic_proportions(fit, read_new_records(fit.corpus, source, SourceOptions(**options)), jobs)
    if in_domain_only:
        inference = inference.select_in_domain()
    if outputs is None:
        return inference
    return replace(inference, files=write_inference(outputs, inference, None, digest, _tabulate_topics(fit)))


def _tabulate_topics(fit: Fit) -> pl.DataFrame:
    schema = {
        "topic": pl.Int64,
        "name": pl.String,
        "label": pl.String,
        "theme": pl.Int64,
        "theme_label": pl.String,
        "top_words": pl.String,
    }
    rows = []
    for number, words in zip(fit.topic_numbers, fit.top_words(), strict=True):
        theme = fit.themes.get(number)
        theme_label = None if theme is None else fit.theme_labels.get(theme)
        rows.append((number, fit.names.get(number), fit.labels.get(number), theme, theme_label, ", ".join(words)))
    return pl.DataFrame(rows, schema, orient="row")
