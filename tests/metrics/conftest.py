import numpy as np
import pytest


@pytest.fixture(scope="session")
def doc_topic_factory():
    """A function that samples topic proportions from a symmetric Dirichlet distribution."""

    def sample_doc_topic(seed, n_documents, n_topics, concentration=0.2):
        return np.random.default_rng(seed).dirichlet(np.full(n_topics, concentration), n_documents)

    return sample_doc_topic
