"""The selection of the class of LDA's chain."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from topicsound.corpus.corpus import Corpus
from topicsound.models.gibbs.chain import Chain
from topicsound.models.gibbs.partition import count_parts
from topicsound.models.gibbs.partitioned_chain import PartitionedChain
from topicsound.models.gibbs.seeding import SeededChain, SeededPartitionedChain


def create_lda_chain(
    corpus: Corpus,
    alpha: NDArray[np.float64],
    beta: float,
    seed: int,
    pseudo_counts: sparse.coo_array | None,
    *,
    is_exact: bool = False,
    is_sparse: bool = False,
) -> Chain:
    """Create a chain that uses several cores, unless `is_exact` or the corpus is too small to divide."""
    is_exact = is_exact or count_parts(corpus) == 1
    if pseudo_counts is None:
        return (Chain if is_exact else PartitionedChain)(corpus, alpha, beta, seed, is_sparse=is_sparse)
    chain_class = SeededChain if is_exact else SeededPartitionedChain
    return chain_class(corpus, alpha, beta, seed, pseudo_counts=pseudo_counts, is_sparse=is_sparse)
