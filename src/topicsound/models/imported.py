"""The model of runs that another tool trained."""

from typing import Annotated, ClassVar

from pydantic import BeforeValidator
lazy import numpy as np
lazy from numpy.typing import NDArray

from topicsound.diagnostics import Message
from topicsound.errors import InputError
from topicsound.models.alpha import MAX_PRIOR, MIN_PRIOR
from topicsound.models.base import MAX_TOPICS, Arrays, Model, ResourceEstimate, normalize_rows
from topicsound.validation import Range, define_validated_dataclass
lazy from topicsound.corpus.corpus import Corpus

DEFAULT_ALPHA_SUM = 1.0
"""The prior that an imported run stores for new documents if the tool's prior is unknown."""

_MAX_TOOL_NAME_LENGTH = 60
_STORED_VALUE_BYTES = 4  # both tables are stored as float32


def _validate_tool_name(tool: object) -> str:
    name = " ".join(str(tool).split())
    if not 0 < len(name) <= _MAX_TOOL_NAME_LENGTH:
        message = Message(
            "{param:name} is {value!r}; expected 1 to {max_length} characters.",
            value=name[:80],
            max_length=_MAX_TOOL_NAME_LENGTH,
        )
        raise InputError(message, parameter="name")  # the import functions take the tool's name as `name`
    return name


@define_validated_dataclass
class ImportedModel(Model):
    """The known part of an external tool's configuration. Runs with equal models are seeds of one configuration.

    Attributes
    ----------
    tool
        The name of the tool, or of the set of runs.
    alpha_sum
        The tool's prior on topic proportions, or None if it is unknown.
    """

    name: ClassVar[str] = "imported"
    current_algorithm: ClassVar[int] = 1

    tool: Annotated[str, BeforeValidator(_validate_tool_name)]
    alpha_sum: Annotated[float, Range(MIN_PRIOR, MAX_PRIOR * MAX_TOPICS)] | None = None

    @property
    def label(self) -> str:
        return self.tool

    def describe_training(self, arrays: Arrays) -> str:
        return f"by {self.tool}, and its topic proportions were imported into topicsound."

    def estimate_resources(self, corpus: Corpus) -> ResourceEstimate:
        cell_count = self.n_topics * (len(corpus) + corpus.n_words)
        return ResourceEstimate(training_bytes=0, disk_bytes=_STORED_VALUE_BYTES * cell_count)

    def compute_doc_topic(self, arrays: Arrays) -> NDArray[np.float64]:
        return normalize_rows(arrays["doc_topic"].astype(np.float64, order="C"))

    def compute_topic_word_counts(self, arrays: Arrays) -> NDArray[np.float64]:
        return arrays["topic_word"].astype(np.float64, order="C") * arrays["topic_sizes"][:, None]

    def compute_topic_word(self, arrays: Arrays) -> NDArray[np.float64]:
        return normalize_rows(arrays["topic_word"].astype(np.float64, order="C"))
