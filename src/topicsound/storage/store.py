"""A study's directory: one corpus, one immutable file per run, cached scores and saved state."""

import math
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from topicsound._internal.parallel import ProgressCallback
from topicsound._internal.task_pool import map_tasks
from topicsound.corpus.corpus import Corpus
from topicsound.corpus.filters import CorpusFilter, apply_filter
from topicsound.corpus.generic_words import get_ignored_generic_words, list_generic_words
from topicsound.corpus.ingestion_report import build_dropped_table
from topicsound.corpus.word_filter import WordFilter
from topicsound.diagnostics import Message
from topicsound.errors import InputError
from topicsound.io.atomic import read_json, remove_temporary_files, write_json
from topicsound.io.corruption import translate_read_errors
from topicsound.io.locks import acquire_lock
from topicsound.io.tables import write_table
from topicsound.io.write_errors import WriteDeniedError
from topicsound.models.base import DIGEST_SUFFIX, Arrays, Model
from topicsound.models.consensus_fit import ConsensusFit
from topicsound.models.fit import Fit
from topicsound.models.gibbs.base import get_training_sample_size
from topicsound.models.registry import get_model_rank, get_stored_model_class
from topicsound.storage.array_files import ArrayFiles
from topicsound.storage.corpus import REBUILD_CORPUS_HINT, load_corpus, save_corpus
from topicsound.storage.earlier_corpus import resolve_stored_corpus
from topicsound.storage.embeddings import EmbeddingFiles
from topicsound.storage.filters import FILTER_FILE, load_filter, save_filter
from topicsound.storage.marker import check_same_corpus, read_study_fingerprint, write_marker
from topicsound.storage.metadata_merge import merge_stored_metadata
from topicsound.storage.records import ConfigurationRecord, compute_configuration_key, compute_digest
from topicsound.storage.runs import RunFiles
from topicsound.storage.score_cache import ScoreCache
from topicsound.storage.state import DROPPED_RECORDS_FILE, GENERIC_WORDS_FILE, StateFiles

_RECORD_FILE = "setting.json"
_SEEDS_KEY = "seeds"

type FileStamp = tuple[int, int, int] | None


class Store:
    """The files of an existing study."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.fingerprint = read_study_fingerprint(path)
        self._filter_stamp = _get_file_stamp(path / FILTER_FILE)
        self.embeddings = EmbeddingFiles(path / "vectors")
        self.runs = RunFiles(path / "runs", path / "scores" / "checked.json")
        self.score_cache = ScoreCache(path / "scores")
        self.state = StateFiles(path)
        self.curation_arrays = ArrayFiles(path / "curation")
        self._consensus_files = ArrayFiles(path / "consensus")

    @classmethod
    def create(cls, path: Path, corpus: Corpus) -> Store:
        """Create a study, or reopen the study of this corpus. Stored metadata columns are updated or kept.

        A study that an earlier version prepared from the same records keeps its own documents, terms and pipeline.
        """
        corpus = resolve_stored_corpus(path, corpus)
        check_same_corpus(path, corpus.fingerprint)  # before the lock file is created in the directory
        check_study_writable(path, "Preparing a corpus")
        with acquire_lock(path / ".corpus.lock"):
            has_current_pipeline = corpus.pipeline is not None and corpus.pipeline.version > 1
            write_marker(path, corpus.fingerprint, has_current_pipeline=has_current_pipeline)
            corpus = merge_stored_metadata(corpus, path)
            remove_temporary_files(path / "corpus")
            save_corpus(corpus, path / "corpus")
            _save_word_filter(path, corpus.word_filter)
        store = cls(path)
        store.prepared_corpus = replace(corpus, word_filter=WordFilter())
        write_table(build_dropped_table(store.corpus.account), path / DROPPED_RECORDS_FILE)
        if (path / GENERIC_WORDS_FILE).exists():  # `corpus` may have changed which words are kept
            write_table(list_generic_words(store.corpus), path / GENERIC_WORDS_FILE)
        return store

    @property
    def name(self) -> str:
        """The name of the study's directory. Undecodable bytes are replaced."""
        return self.path.resolve().name.encode(errors="replace").decode()

    @cached_property
    def corpus_filter(self) -> CorpusFilter:
        return load_filter(self.path)

    @cached_property
    def corpus(self) -> Corpus:
        """The prepared corpus after `corpus_filter`."""
        return apply_filter(self.prepared_corpus, self.corpus_filter)

    @cached_property
    def corpus_digest(self) -> str:
        """Identifies the ids and the tokens of `corpus`."""
        removed, excluded_ids = self.corpus_filter.words.removed, self.corpus_filter.excluded_ids
        return (
            compute_digest([self.fingerprint, removed, excluded_ids]) if removed or excluded_ids else self.fingerprint
        )

    def refresh(self) -> Store:
        """Return this store, or a new one if the study's filter has been saved since it was opened."""
        if _get_file_stamp(self.path / FILTER_FILE) == self._filter_stamp:
            return self
        return self.with_filter(load_filter(self.path))

    def save_filter(self) -> None:
        """Save `corpus_filter`, with the tables of the dropped records and the generic words, if it has changed."""
        if save_filter(self.path, self.corpus_filter):
            write_table(build_dropped_table(self.corpus.account), self.path / DROPPED_RECORDS_FILE)
            write_table(list_generic_words(self.corpus), self.path / GENERIC_WORDS_FILE)

    def with_filter(self, corpus_filter: CorpusFilter) -> Store:
        """Open the study with another filter, which is not saved."""
        store = Store(self.path)
        store.prepared_corpus = self.prepared_corpus
        store.corpus_filter = corpus_filter
        return store

    @cached_property
    def prepared_corpus(self) -> Corpus:
        directory = self.path / "corpus"
        corpus = load_corpus(directory)
        if corpus.fingerprint != self.fingerprint:
            message = Message(
                "{directory} is not the corpus that this study was created with. {hint}",
                directory=directory,
                hint=REBUILD_CORPUS_HINT,
            )
            raise InputError(message)
        return corpus

    def load_sources[AnyModel: Model](self, models: Iterable[AnyModel]) -> list[AnyModel]:
        """Load the models' word vectors and document embeddings, and drop repeated models."""
        return self.embeddings.load_sources(models, self.prepared_corpus, self.corpus)

    def get_configuration(self, model: Model) -> ConfigurationRecord:
        """Get the record of a model, which has no seeds if the study lacks it. Its sources must be loaded."""
        corpus_digest = self._get_training_digest(model)
        key = compute_configuration_key(model, corpus_digest)
        with suppress(InputError):
            return replace(self._load_configuration(key), model=model)
        # A corrupt record is treated as absent, so that saving it again repairs it.
        return ConfigurationRecord(key, model, (), self.runs.list_seeds(key), corpus_digest)

    def find_trained_configuration(self, model: Model) -> ConfigurationRecord | None:
        """Find the runs of a model's hyperparameters, by its own algorithm version or else the latest earlier one."""
        (model,) = self.load_sources([model])
        records = (
            self.get_configuration(model.replace(algorithm=version)) for version in range(model.algorithm, 0, -1)
        )
        return next((record for record in records if record.trained_seeds), None)

    def list_configurations(self, *, of_any_filter: bool = False) -> list[ConfigurationRecord]:
        """List the planned configurations of the current filter, by model class and then by hyperparameters."""
        paths = (self.path / "runs").glob(f"*/{_RECORD_FILE}")
        records = [self._load_configuration(path.parent.name) for path in paths]
        if not of_any_filter:
            records = [record for record in records if record.corpus_digest == self._get_training_digest(record.model)]
        models = {record.model for record in records}
        # Once the current algorithm is planned, it takes over the untrained seeds of an outdated one.
        records = [
            replace(record, planned_seeds=record.trained_seeds)
            if record.model.is_outdated and record.model.replace(algorithm=record.model.current_algorithm) in models
            else record
            for record in records
        ]
        return sorted(records, key=lambda record: _get_sort_key(record.model))

    def save_configuration(self, record: ConfigurationRecord) -> None:
        """Save a configuration and its planned seeds."""
        model = record.model
        contents = {
            "model": model.name,
            "algorithm": model.algorithm,
            "parameters": model.get_parameters(),
            "seeds": record.planned_seeds,
        }
        if record.corpus_digest != self.fingerprint:
            contents["corpus"] = record.corpus_digest
        write_json(self.path / "runs" / record.key / _RECORD_FILE, contents)

    @contextmanager
    def lock_runs(self, on_progress: ProgressCallback | None) -> Iterator[None]:
        """Allow one process at a time to add runs. Another one waits, and then finds them trained."""
        check_study_writable(self.path, "Adding runs")
        on_wait = partial(on_progress, "Waiting for another process on this study", 0) if on_progress else None
        with acquire_lock(self.path / ".runs.lock", on_wait):
            remove_temporary_files(self.path / "runs")
            self.runs.verify_runs()
            yield

    def save_run(self, record: ConfigurationRecord, seed: int, arrays: Arrays) -> None:
        self.runs.save_run(record.format_run_name(seed), arrays)

    def load_run(self, record: ConfigurationRecord, seed: int) -> Fit:
        return Fit(record.model, seed, self.corpus, self.runs.load_run(record.format_run_name(seed)))

    def load_runs(self, record: ConfigurationRecord, seeds: Sequence[int]) -> list[Fit]:
        arrays = map_tasks(self.runs.load_run, map(record.format_run_name, seeds))
        return [Fit(record.model, seed, self.corpus, run) for seed, run in zip(seeds, arrays, strict=True)]

    def save_consensus(self, run_name: str, consensus: ConsensusFit) -> None:
        seeds = np.array([member.seed for member in consensus.members])
        self._consensus_files.save_arrays(run_name, {**consensus.arrays, _SEEDS_KEY: seeds})

    def load_consensus(self, record: ConfigurationRecord, run_name: str) -> ConsensusFit | None:
        """Load a consensus, or return None if it or one of its runs is missing."""
        arrays = dict(self._consensus_files.load_arrays(run_name) or {})
        seeds = arrays.pop(_SEEDS_KEY, np.empty(0)).tolist()
        if not seeds or not set(record.trained_seeds).issuperset(seeds):
            return None
        members = self.load_runs(record, seeds)
        return ConsensusFit(record.model, None, self.corpus, arrays, members=members)

    def has_run(self, run_name: str) -> bool:
        """Whether the study has a run, or the configuration of a consensus."""
        with suppress(KeyError, InputError):
            return bool(self.find_run(run_name.partition("/curation-")[0]))
        return False

    def find_run(self, run_name: str) -> tuple[ConfigurationRecord, int | None]:
        """Find the configuration and the seed of a name, or raise `KeyError`.

        The seed is None for the name of a consensus, and for a configuration's key.
        """
        match = re.fullmatch(r"([a-z0-9_-]{1,80})(?:/seed-([0-9]{1,19})|/consensus-[0-9a-f]{1,20})?", run_name)
        if not match or not (self.runs.has_run(run_name) if match[2] else self.runs.list_seeds(match[1])):
            raise KeyError(f"there is no run {run_name[:80]}")
        return self._load_configuration(match[1]), int(match[2]) if match[2] else None

    def load_fit(self, run_name: str) -> Fit:
        """Load a run or a stored consensus, or raise `KeyError`. Only its topics are valid if it had another filter."""
        record, seed = self.find_run(run_name)
        if fit := self.load_consensus(record, run_name) if seed is None else self.load_run(record, seed):
            return fit
        raise KeyError(f"there is no consensus {run_name[:80]}")

    def get_revision(self) -> frozenset[tuple[Path, FileStamp]]:
        """Get a value that changes whenever a run, a saved option, the selection or a topic name changes."""
        paths = [*self.path.glob("runs/*/*"), *self.state.list_paths(), self.path / FILTER_FILE]
        return frozenset((path, _get_file_stamp(path)) for path in paths)

    def _get_training_digest(self, model: Model) -> str:
        """Identify the tokens on which `model` is trained. Without any filtering, it is the corpus's fingerprint."""
        return self.corpus_digest if model.get_training_corpus(self.corpus) is self.corpus else self._reduced_digest

    @cached_property
    def _reduced_digest(self) -> str:
        return compute_digest([self.corpus_digest, get_ignored_generic_words(self.corpus).tolist()])

    def _load_configuration(self, key: str) -> ConfigurationRecord:
        path = self.path / "runs" / key / _RECORD_FILE
        with translate_read_errors(path, "Repeat the sweep that created it, with the same options; the runs are kept."):
            contents = read_json(path)
            name, algorithm, parameters, planned_seeds = (
                contents[field] for field in ("model", "algorithm", "parameters", "seeds")
            )
        for field in [name.removesuffix(DIGEST_SUFFIX) for name in parameters if name.endswith(DIGEST_SUFFIX)]:
            digest = parameters.pop(f"{field}{DIGEST_SUFFIX}")
            parameters[field] = self.embeddings.load_attachment(field, digest, parameters[field], self.prepared_corpus)
        model = get_stored_model_class(name)(**parameters, algorithm=algorithm)
        trained_seeds = self.runs.list_seeds(key)
        planned_seeds = tuple(sorted({*planned_seeds, *trained_seeds}))
        return ConfigurationRecord(key, model, planned_seeds, trained_seeds, contents.get("corpus", self.fingerprint))


def check_study_writable(path: Path, action: str) -> None:
    """Raise a `WriteDeniedError` if `path` is a read-only directory. `action` is the subject of its message."""
    if path.is_dir() and not os.access(path, os.W_OK):
        raise WriteDeniedError(
            f"{action} writes to the study, but {path} is read-only. Make it writable, or use a writable copy."
        )


def _save_word_filter(study_path: Path, words: WordFilter) -> None:
    """Give a study the filter of the corpus that it is opened with, unless that is the default."""
    if words.removed or words.kept or words.keeps_generic_words:
        stored = load_filter(study_path)
        removed = tuple(sorted({*stored.words.removed, *words.removed}))
        words = replace(words, removed=removed, specificity=stored.words.specificity)
        save_filter(study_path, replace(stored, words=words))


def _get_file_stamp(path: Path) -> FileStamp:
    with suppress(FileNotFoundError):
        status = path.stat()
        return status.st_ino, status.st_size, status.st_mtime_ns
    return None


def _get_sort_key(model: Model) -> list[Any]:
    """None sorts before any value, newer algorithm versions before older ones, and samples before all documents."""
    values = (() if value is None else (value,) for value in model.get_parameters().values())
    return [get_model_rank(model), model.label, get_training_sample_size(model) or math.inf, *values, -model.algorithm]
