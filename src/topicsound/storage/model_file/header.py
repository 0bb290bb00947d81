"""The part of a model file that is stored as JSON."""

import re
from itertools import chain
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from topicsound.embeddings.word_vectors import MAX_DIMENSION
from topicsound.models.base import MAX_TOPICS
from topicsound.text.pipeline import PIPELINE_VERSION
from topicsound.text.portable_pipeline import PortablePipeline

FORMAT_VERSION = 1
VERSION_ARRAY = "topicsound_model_version"
HEADER_ARRAY = "header"
MAX_HEADER_BYTES = 2**27
MAX_CELLS = 250_000_000
"""The limit on the number of topics times the number of words, since inference builds that matrix."""

_MAX_RUNS = 1000
_MAX_PHRASE_PASSES = 16

InferenceMethod = Literal["fold-in", "nmf", "embedding-clusters", "etm", "gsm", "wlda", "wtm-gmm"]
Name = Annotated[str, Field(max_length=200)]
Number = Annotated[int, Field(ge=0, le=10**9)]


class _Record(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid", frozen=True, allow_inf_nan=False)


class ModelRecord(_Record):
    """The trained model, before curation."""

    name: Name
    label: Name
    n_topics: Annotated[int, Field(ge=2, le=MAX_TOPICS)]
    parameters: dict[Name, bool | int | float]
    seeds: Annotated[list[Annotated[int, Field(ge=0)]], Field(min_length=1, max_length=_MAX_RUNS)]
    is_consensus: bool


class InferenceRecord(_Record):
    """How a run infers topic proportions. `method` is "fold-in", or the name of a model that has its own method."""

    method: InferenceMethod
    algorithm: Number = 1
    plain: bool = False
    embedding_dimension: Annotated[int, Field(ge=2, le=MAX_DIMENSION)] | None = None
    encoder: Annotated[str, Field(pattern=r"^hf:[\w./-]{1,200}$")] | None = None


class TopicRecord(_Record):
    number: Number
    name: str | None
    label: str | None
    theme: Number | None


class Header(_Record):
    """docs/model_file.md describes the fields."""

    created_by: Name
    model: ModelRecord
    inference: InferenceRecord
    split_count: Annotated[int, Field(ge=0, le=MAX_TOPICS)] | None
    topics: Annotated[list[TopicRecord], Field(min_length=1, max_length=MAX_TOPICS)]
    theme_labels: dict[int, str]
    vocabulary: Annotated[list[str], Field(min_length=1)]
    pipeline: PortablePipeline | None
    text_columns: list[str]
    id_column: str | None
    domain_check: Literal["all terms", "known terms"] | None

    @model_validator(mode="after")
    def _check_consistency(self) -> Self:
        if len(set(self.vocabulary)) < len(self.vocabulary):
            raise ValueError("the vocabulary repeats a word")
        if len({topic.number for topic in self.topics}) < len(self.topics):
            raise ValueError("two topics have the same number")
        if self.split_count is None and len(self.topics) != self.model.n_topics:
            raise ValueError(f"it lists {len(self.topics):,} of {self.model.n_topics:,} topics")
        if len(self.model.seeds) > 1 and not self.model.is_consensus:
            raise ValueError("a single run has several seeds")
        if max(self.model.n_topics, len(self.topics)) * len(self.vocabulary) > MAX_CELLS:
            raise ValueError(f"the number of topics times the number of words exceeds {MAX_CELLS:,}")
        if self.pipeline:
            _check_pipeline(self.pipeline)
        return self


def _check_pipeline(pipeline: PortablePipeline) -> None:
    """Check the values that select a file or a library, and those that reach kernels without bounds checks."""
    if not 1 <= pipeline.version <= PIPELINE_VERSION:
        raise ValueError(f"the pipeline has version {pipeline.version}; expected 1 to {PIPELINE_VERSION}")
    if not all(re.fullmatch("[a-z]{2}", language) for language in pipeline.languages):
        raise ValueError("a language is not a two-letter code")
    if pipeline.segmenter not in (None, "zh", "ja"):
        raise ValueError("the segmenter is not 'zh' or 'ja'")
    if len(pipeline.phrase_rules) > _MAX_PHRASE_PASSES:
        raise ValueError(f"the pipeline has more than {_MAX_PHRASE_PASSES} passes of phrase rules")
    if any(len(rule) < 2 for rule in chain(pipeline.expression_rules, *pipeline.phrase_rules)):
        raise ValueError("a merge rule has no n-gram")
    if any(len(rule) != 3 for rule in pipeline.label_rules):
        raise ValueError("a label rule does not have three terms")
    if not all(pipeline.long_forms.values()):
        raise ValueError("an acronym has no long form")
