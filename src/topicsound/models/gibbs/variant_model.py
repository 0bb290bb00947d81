"""The base class of GLDA and GLDAW, which select between an exact chain and one with deferred counts."""

from typing import ClassVar

from topicsound.models.gibbs.base import EXACT_ALGORITHM, GibbsModel
from topicsound.validation import define_validated_dataclass
lazy from topicsound.corpus.corpus import Corpus
lazy from topicsound.models.gibbs.partition import count_parts


@define_validated_dataclass
class GibbsVariant(GibbsModel):
    """Version 3 defers some counts on large corpora."""

    current_algorithm: ClassVar[int] = 3

    @property
    def _allows_deferred_counts(self) -> bool:
        return not self.plain and self.algorithm != EXACT_ALGORITHM

    def _defers_counts(self, corpus: Corpus) -> bool:
        """A corpus that is too small for LDA's approximate sampler is also too small for deferred counts."""
        return self._allows_deferred_counts and count_parts(corpus) > 1
