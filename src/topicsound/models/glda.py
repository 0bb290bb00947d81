"""GLDA of Koltcov et al. (2024), reconstructed from the paper because its sampler is not public."""

from typing import Annotated, ClassVar

lazy import numpy as np
lazy from numpy.typing import NDArray

from topicsound.models.base import Arrays
from topicsound.models.gibbs.base import Beta
from topicsound.models.gibbs.variant_model import GibbsVariant
from topicsound.models.trainable import simplify_signature
from topicsound.option_fields import Option
from topicsound.validation import Range, define_validated_dataclass
lazy from topicsound.corpus.corpus import Corpus
lazy from topicsound.models.gibbs.anchor_groups import has_small_groups
lazy from topicsound.models.gibbs.chain import Chain
lazy from topicsound.models.gibbs.variants import DeferredGranulatedChain, GranulatedChain


@simplify_signature
@define_validated_dataclass
class GLDA(GibbsVariant):
    """Granulated LDA: a random anchor token samples a topic, and the tokens around it are assigned the same topic.

    Parameters
    ----------
    n_topics, iterations, plain, alpha_sum, alpha_per_topic, beta, learn_priors, training_sample, algorithm
        As in `LDA`, except that the default `beta` is 0.1. On a large corpus, version 3 of the algorithm updates the
        word counts after each group of 32 documents unless it is `plain`, and version 2 after each anchor.
    window
        The number of tokens on each side of an anchor that take its topic. With 0, GLDA samples LDA's posterior.

    Raises
    ------
    InputError
        If a value is invalid.
    """

    name: ClassVar[str] = "glda"
    requires_token_order: ClassVar[bool] = True

    beta: Beta = 0.1
    window: Annotated[
        int, Range(0, 1000), Option("The number of tokens on each side of an anchor.", "LIST", arity="list")
    ] = 1

    def describe_training(self, arrays: Arrays) -> str:
        return (
            f"{super().describe_training(arrays)} Each anchor assigned its topic to a window of {self.window} on each "
            "side, in a reconstruction of GLDA from its paper."
        )

    def _estimate_token_nanoseconds(self, n_topics: int) -> float:
        window_nanoseconds = 2 + 3 * self.window if self._allows_deferred_counts else 10 + 8 * self.window
        return super()._estimate_token_nanoseconds(n_topics) + window_nanoseconds

    def _create_chain(self, corpus: Corpus, alpha: NDArray[np.float64], seed: int) -> Chain:
        is_deferred = self._defers_counts(corpus) and has_small_groups(corpus)
        return (DeferredGranulatedChain if is_deferred else GranulatedChain)(
            corpus, alpha, self.beta, seed, window=self.window
        )
