"""Writing a model file."""

import zipfile
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topicsound.corpus.domain import DomainCheck
from topicsound.errors import InputError
from topicsound.io.arrays import write_arrays
from topicsound.models.base import Arrays
from topicsound.models.consensus_fit import ConsensusFit
from topicsound.models.curated_fit import CuratedFit
from topicsound.models.fit import Fit
from topicsound.models.imported import ImportedModel
from topicsound.models.saved_fit import SavedFit, pack_word_weights
from topicsound.storage.model_file.archive import MAX_ARCHIVE_BYTES
from topicsound.storage.model_file.header import (
    FORMAT_VERSION,
    HEADER_ARRAY,
    MAX_CELLS,
    MAX_HEADER_BYTES,
    VERSION_ARRAY,
    Header,
    ModelRecord,
    TopicRecord,
)
from topicsound.storage.model_file.runs import describe_inference, pack_run
from topicsound.text.portable_pipeline import create_portable_pipeline
from topicsound.validation import to_tuple

MODEL_FILE_REQUIREMENT = f"a built-in method of inference, and at most {MAX_CELLS:,} topics times words"


def supports_model_file(fit: Fit) -> bool:
    cell_count = max(fit.n_topics, fit.model.n_topics) * fit.corpus.n_words
    return cell_count <= MAX_CELLS and describe_inference(fit.model) is not None


def write_model_file(fit: Fit, domain_check: DomainCheck | None, path: Path) -> None:
    """Write a fit's topics and the arrays of its inference. The same fit always gives the same bytes."""
    if isinstance(fit, SavedFit):
        raise InputError("This model was loaded from a model file. Copy that file instead.")
    if not supports_model_file(fit):
        raise InputError(f"A model file requires {MODEL_FILE_REQUIREMENT}.")
    base = fit.base_fit
    runs = base.members if isinstance(base, ConsensusFit) else [base]
    header = _build_header(fit, [run.seed for run in runs], domain_check)
    arrays: dict[str, NDArray[Any]] = {
        VERSION_ARRAY: np.array(FORMAT_VERSION, np.int64),
        HEADER_ARRAY: np.frombuffer(header.model_dump_json().encode(), np.uint8),
        "ignored_words": np.isin(np.arange(fit.corpus.n_words), base.training_corpus.word_filter.removed),
        "topic_shares": np.asarray(fit.topic_shares, np.float64),
        **_add_prefix("topic_word/", pack_word_weights(fit.topic_word.astype(np.float32))),
    }
    for index, run in enumerate(runs):
        arrays |= _add_prefix(f"run_{index}/", pack_run(run))
    if isinstance(base, ConsensusFit):
        arrays["consensus_topics"] = base.arrays["labels"].astype(np.int64)
    if isinstance(fit, CuratedFit):
        arrays["curation/targets"] = fit.mapping.targets.astype(np.int64)
        for index, split in enumerate(fit.mapping.splits):
            arrays[f"split_{index}/columns"] = np.asarray(split.columns, np.int64)
            for name in ("word_odds", "topic_word", "sizes"):
                arrays[f"split_{index}/{name}"] = np.asarray(getattr(split, name), np.float64)
    if domain_check:
        for name in ("word_weights", "lengths", "thresholds"):
            arrays[f"domain/{name}"] = getattr(domain_check, name)
    if (
        sum(array.nbytes for array in arrays.values()) > MAX_ARCHIVE_BYTES
        or len(arrays[HEADER_ARRAY]) > MAX_HEADER_BYTES
    ):
        raise InputError(
            f"The model exceeds the {MAX_ARCHIVE_BYTES >> 30} GiB of a model file. "
            "Choose a single run, or use fewer topics or words."
        )
    write_arrays(path, arrays, zipfile.ZIP_DEFLATED)  # which every version of NumPy reads


def _build_header(fit: Fit, seeds: list[Any], domain_check: DomainCheck | None) -> Header:
    model, corpus = fit.model, fit.corpus
    inference = describe_inference(model)
    assert inference, "supports_model_file must hold"
    # A hyperparameter that is a text may be a path, and an imported model's label may be the name of a directory.
    parameters: dict[str, Any] = {
        name: value for name, value in model.get_parameters().items() if isinstance(value, int | float)
    }
    return Header(
        created_by=f"topicsound {version('topicsound')}",
        model=ModelRecord(
            name=model.name,
            label="Imported model" if isinstance(model, ImportedModel) else model.label,
            n_topics=parameters.pop("n_topics"),
            parameters=parameters,
            seeds=list(map(int, seeds)),
            is_consensus=isinstance(fit.base_fit, ConsensusFit),
        ),
        inference=inference,
        split_count=len(fit.mapping.splits) if isinstance(fit, CuratedFit) else None,
        topics=[
            TopicRecord(
                number=number, name=fit.names.get(number), label=fit.labels.get(number), theme=fit.themes.get(number)
            )
            for number in map(int, fit.topic_numbers)
        ],
        theme_labels=dict(fit.theme_labels),
        vocabulary=corpus.vocabulary,
        pipeline=create_portable_pipeline(corpus.pipeline, corpus.vocabulary) if corpus.pipeline else None,
        text_columns=list(to_tuple(corpus.account.origin.get("text")) or ()),
        id_column=corpus.account.origin.get("id"),
        domain_check=("all terms" if domain_check.counts_unknown_terms else "known terms") if domain_check else None,
    )


def _add_prefix(prefix: str, arrays: Arrays) -> Arrays:
    return {f"{prefix}{name}": array for name, array in arrays.items()}
