"""Reading a model file, which may come from anyone."""

import zipfile
from contextlib import suppress
from dataclasses import replace
from os import PathLike
from pathlib import Path
from tokenize import TokenError

import numpy as np
from pydantic import ValidationError

from topicsound.corpus.corpus import Corpus
from topicsound.corpus.domain import DomainCheck, set_domain_check
from topicsound.corpus.ingestion_report import IngestionReport
from topicsound.corpus.word_filter import WordFilter
from topicsound.diagnostics import Message
from topicsound.embeddings.encoding import parse_encoder_name
from topicsound.errors import InputError
from topicsound.io.corruption import CORRUPTION_ERRORS
from topicsound.models.base import MAX_TOPICS
from topicsound.models.consensus_fit import ConsensusFit
from topicsound.models.fit import Fit
from topicsound.models.saved_fit import SavedCuratedFit, SavedFit, SavedModel
from topicsound.models.topic_mapping import NO_TARGET, TopicMapping, TopicSplit
from topicsound.storage.model_file.archive import MAX_ARCHIVE_BYTES, ArrayReader
from topicsound.storage.model_file.header import FORMAT_VERSION, HEADER_ARRAY, MAX_HEADER_BYTES, VERSION_ARRAY, Header
from topicsound.storage.model_file.runs import create_run_model, read_run, read_word_weights
from topicsound.validation import validate_value

_ZIP_SIGNATURE = b"PK\x03\x04"
_MAX_DOMAIN_LENGTHS = 64
_MAX_DETAIL_CHARS = 200
_EXPORT_HINT = Message("A model file is the model.npz that {command:export} writes.")


def load_model(path: str | PathLike[str], *, encoder: str | None = None) -> Fit:
    """Load a model file. It runs no code from the file, and reads no path that the file names.

    Parameters
    ----------
    path
        The ``model.npz`` of an export, or a file from `save_model`.
    encoder
        The sentence-transformer that embeds new texts, as "hf:NAME", if the model was trained on its embeddings.

    Returns
    -------
    Fit
        The model, with its topics' names, labels and themes. It has no `doc_topic`, and its `corpus` is empty.

    Raises
    ------
    InputError
        If the file is not a model file, is corrupt or too large, or has a later format version.
    """
    path = validate_value("path", path, Path)
    encoder_name = parse_encoder_name(encoder)
    if encoder is not None and not encoder_name:
        raise InputError(Message("{param:encoder} is {value!r}; expected hf:NAME.", value=encoder), parameter="encoder")
    _check_file(path)
    try:
        with zipfile.ZipFile(path) as archive:
            reader = ArrayReader(archive)
            header = _read_header(reader, path)
            if encoder and not header.inference.encoder:
                message = Message("This model uses no sentence-transformer. Omit {param:encoder}.")
                raise InputError(message, parameter="encoder")
            return _read_fit(reader, header, encoder_name)
    except InputError:
        raise
    except (*CORRUPTION_ERRORS, TokenError, SyntaxError, TypeError) as error:  # NumPy parses a header as Python
        template = "{path} is a truncated or corrupt model file ({detail}). Copy it again, or export the model again."
        raise InputError(Message(template, path=path, detail=_describe_error(error))) from None


def check_replaceable(path: Path) -> None:
    """Raise an `InputError` if `path` exists and is not a model file."""
    if not path.exists():
        return
    if path.is_file():
        with suppress(*CORRUPTION_ERRORS), zipfile.ZipFile(path) as archive:
            if VERSION_ARRAY in ArrayReader(archive):
                return
    raise InputError(f"{path} exists and is not a model file. Move it, or specify another name.", parameter="path")


def _check_file(path: Path) -> None:
    if not path.is_file():
        problem = "is not a regular file" if path.exists() else "does not exist"
        raise InputError(Message("{path} {problem}. {hint}", path=path, problem=problem, hint=_EXPORT_HINT))
    _check_size(path, path.stat().st_size)
    with path.open("rb") as file:
        if file.read(len(_ZIP_SIGNATURE)) != _ZIP_SIGNATURE:
            raise _make_foreign_file_error(path)


def _check_size(path: Path, byte_count: int) -> None:
    if byte_count > MAX_ARCHIVE_BYTES:
        raise InputError(f"{path} holds {byte_count:,} bytes; a model file has at most {MAX_ARCHIVE_BYTES:,}.")


def _make_foreign_file_error(path: Path) -> InputError:
    return InputError(Message("{path} is not a model file. {hint}", path=path, hint=_EXPORT_HINT))


def _describe_error(error: Exception) -> str:
    if not isinstance(error, ValidationError):
        return str(error)[:_MAX_DETAIL_CHARS]
    details = error.errors()[0]
    location = ".".join(map(str, [HEADER_ARRAY, *details["loc"]]))
    return f"{location}: {details['msg'].removeprefix('Value error, ')}"[:_MAX_DETAIL_CHARS]


def _read_header(reader: ArrayReader, path: Path) -> Header:
    if VERSION_ARRAY not in reader:
        raise _make_foreign_file_error(path)
    if (version := int(reader.read_array(VERSION_ARRAY, np.int64, [], minimum=1))) > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {version}, but this release reads versions up to {FORMAT_VERSION}. "
            "Upgrade topicsound."
        )
    _check_size(path, reader.decompressed_bytes)
    return Header.model_validate_json(
        reader.read_array(HEADER_ARRAY, np.uint8, [range(MAX_HEADER_BYTES + 1)]).tobytes()
    )


def _read_fit(reader: ArrayReader, header: Header, encoder: str | None) -> SavedFit:
    corpus = _read_corpus(reader, header)
    record, topics = header.model, header.topics
    model = SavedModel(
        record.n_topics,
        source_name=record.name,
        source_label=record.label,
        parameters=record.parameters,
        n_words=corpus.n_words,
    )
    run_model = create_run_model(header.inference, model, encoder)
    runs = [
        Fit(run_model, seed, corpus, read_run(reader, f"run_{index}/", run_model, corpus.n_words))
        for index, seed in enumerate(record.seeds)
    ]
    fit = runs[0]
    if record.is_consensus:
        labels = reader.read_array("consensus_topics", np.int64, [len(runs), record.n_topics], 0, record.n_topics - 1)
        fit = ConsensusFit(run_model, None, corpus, {"labels": labels}, members=runs)
    numbers = [topic.number for topic in topics]
    shares = reader.read_array("topic_shares", np.float64, [len(topics)], 0, 1)
    if header.split_count is not None:
        mapping = _read_mapping(reader, header, header.split_count)
        fit = SavedCuratedFit(run_model, fit.seed, corpus, {}, base=fit, mapping=mapping, numbers=numbers, sizes=shares)
    topic_word = read_word_weights(reader, "topic_word/", np.float32, len(topics), corpus.n_words)
    if not ((topic_word["minima"] > 0) | topic_word["mask"].any(axis=1)).all():
        raise ValueError("a topic has no words")
    return SavedFit(
        model,
        fit.seed,
        corpus,
        {**topic_word, "topic_shares": shares},
        names={topic.number: topic.name for topic in topics if topic.name is not None},
        labels={topic.number: topic.label for topic in topics if topic.label is not None},
        themes={topic.number: topic.theme for topic in topics if topic.theme is not None},
        theme_labels=header.theme_labels,
        numbers=numbers,
        inference_fit=fit,
        required_encoder=None if encoder else header.inference.encoder,
    )


def _read_corpus(reader: ArrayReader, header: Header) -> Corpus:
    """Create a corpus without documents, which encodes new texts and checks their domain as the original did."""
    n_words = len(header.vocabulary)
    ignored_words = np.flatnonzero(reader.read_array("ignored_words", np.bool_, [n_words]))
    origin = {"text": header.text_columns, "id": header.id_column}
    corpus = Corpus(
        tokens=np.empty(0, np.int32),
        offsets=np.zeros(1, np.int64),
        vocabulary=header.vocabulary,
        ids=[],
        titles=[],
        account=replace(IngestionReport.create_without_drops(0), origin=origin),
        pipeline=header.pipeline,
        word_filter=WordFilter(tuple(ignored_words.tolist()), keeps_generic_words=True),
    )
    check = None
    if header.domain_check:
        lengths = reader.read_array("domain/lengths", np.float64, [range(1, _MAX_DOMAIN_LENGTHS + 1)], minimum=1)
        if (np.diff(lengths) <= 0).any():
            raise ValueError("the array 'domain/lengths' is not increasing")
        check = DomainCheck(
            word_weights=reader.read_array("domain/word_weights", np.float32, [n_words], minimum=0),
            lengths=lengths,
            thresholds=reader.read_array("domain/thresholds", np.float64, [len(lengths)]),
            counts_unknown_terms=header.domain_check == "all terms",
        )
    set_domain_check(corpus, check)
    return corpus


def _read_mapping(reader: ArrayReader, header: Header, split_count: int) -> TopicMapping:
    n_words, column_count = len(header.vocabulary), header.model.n_topics
    splits = []
    for prefix in (f"split_{index}/" for index in range(split_count)):
        sizes = reader.read_array(f"{prefix}sizes", np.float64, [range(1, 2 * MAX_TOPICS - column_count)], 1e-30, 1)
        split = TopicSplit(
            columns=reader.read_array(f"{prefix}columns", np.int64, [range(1, column_count + 1)], 0, column_count - 1),
            word_odds=reader.read_array(f"{prefix}word_odds", np.float64, [n_words], 0, np.inf),
            topic_word=reader.read_array(f"{prefix}topic_word", np.float64, [len(sizes), n_words], 0, 1),
            sizes=sizes,
        )
        splits.append(split)
        column_count += len(sizes)
    targets = reader.read_array("curation/targets", np.int64, [column_count], NO_TARGET, len(header.topics) - 1)
    if len(np.setdiff1d(targets, [NO_TARGET])) != len(header.topics):
        raise ValueError("the array 'curation/targets' omits a topic")
    return TopicMapping(splits, targets)
