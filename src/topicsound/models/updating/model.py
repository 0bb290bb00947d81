"""The model of runs that continue an earlier study's runs."""

from typing import Annotated, Any, ClassVar

from pydantic import PlainValidator
lazy import numpy as np
lazy from numpy.typing import NDArray

from topicsound._internal.formatting import format_count
from topicsound.models.alpha import MAX_PRIOR, MIN_PRIOR
from topicsound.models.base import MAX_TOPICS, Arrays, Model, ResourceEstimate
from topicsound.models.lda import LDA
from topicsound.models.seed_words import validate_seed_words
from topicsound.validation import Range, define_validated_dataclass
lazy from topicsound.corpus.corpus import Corpus

_DESCRIBED_KEYS = ("model", "n_topics", "alpha_sum", "alpha_per_topic", "beta", "algorithm")


@define_validated_dataclass
class UpdatedModel(Model):
    """LDA whose chains started from an earlier model's topics, and from any new ones. Its runs have LDA's arrays.

    Attributes
    ----------
    topic_numbers
        The number of each topic. The earlier model's come first.
    new_topics
        The numbers of the topics that the earlier model lacks.
    seed_words
        Those of the earlier model, which steer the same topics.
    keeps_generic_words
        Whether generic words are modelled, as they are by a plain or an imported earlier model.
    earlier_run, earlier_label, earlier_document_count
        The earlier model's run name, its description, and the size of its corpus.
    """

    name: ClassVar[str] = "updated"
    current_algorithm: ClassVar[int] = 1

    alpha_sum: Annotated[float, Range(MIN_PRIOR, MAX_PRIOR * MAX_TOPICS)]
    beta: Annotated[float, Range(MIN_PRIOR, MAX_PRIOR)]
    keeps_generic_words: bool = False
    topic_numbers: tuple[int, ...]
    new_topics: tuple[int, ...] = ()
    seed_words: Annotated[Any, PlainValidator(validate_seed_words)] = None
    earlier_run: str
    earlier_label: str
    earlier_document_count: int

    @property
    def label(self) -> str:
        return "Updated LDA"

    @property
    def lda(self) -> LDA:
        """The configuration with the same priors and topics, from a random start."""
        return LDA(
            self.n_topics,
            alpha_sum=self.alpha_sum,
            beta=self.beta,
            plain=self.keeps_generic_words,
            seed_words=self.seed_words,
        )

    def list_topic_numbers(self) -> list[int]:
        return list(self.topic_numbers)

    def list_new_topics(self) -> list[int]:
        return list(self.new_topics)

    def get_seeded_topics(self, arrays: Arrays) -> dict[int, str]:
        return self.lda.get_seeded_topics(arrays)

    def get_training_corpus(self, corpus: Corpus) -> Corpus:
        return self.lda.get_training_corpus(corpus)

    def describe(self) -> dict[str, Any]:
        return {key: value for key, value in super().describe().items() if key in _DESCRIBED_KEYS}

    def describe_training(self, arrays: Arrays) -> str:
        additions = "The added documents held no new topic."
        if self.new_topics:
            additions = (
                f"It also started from {format_count(len(self.new_topics), 'new topic')} "
                f"({', '.join(map(str, self.new_topics))}), found in the added documents."
            )
        if self.seed_words:
            additions += f" Seed words steered {len(self.seed_words)} of the topics, as in that study."
        return (
            f"by collapsed Gibbs sampling, for {int(arrays['trace'][-1, 0]):,} iterations with beta {self.beta:g}, "
            f"starting from the topics of an earlier study of {self.earlier_document_count:,} documents "
            f"({self.earlier_label}). {additions} A topic's support is from the runs that first found it."
        )

    def estimate_resources(self, corpus: Corpus) -> ResourceEstimate:
        return self.lda.estimate_resources(corpus)

    def compute_doc_topic(self, arrays: Arrays) -> NDArray[np.float64]:
        return self.lda.compute_doc_topic(arrays)

    def compute_topic_word_counts(self, arrays: Arrays) -> NDArray[np.float64]:
        return self.lda.compute_topic_word_counts(arrays)
