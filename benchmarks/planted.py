"""Synthetic corpora with a known number of topics."""

from typing import NamedTuple

import numpy as np
import polars as pl

import topicsound as ts
from topicsound.corpus.ingestion_report import IngestionReport
from topicsound.corpus.synthetic import draw_tokens

_KEYWORDS_PER_TOPIC = 8
_TOPICAL_KEYWORDS_PER_DOCUMENT = 3
_NOISE_KEYWORDS_PER_DOCUMENT = 2


class CorpusDesign(NamedTuple):
    n_topics: int
    is_skewed: bool
    """Whether prevalence is proportional to 1 / (rank + 2). The largest of 50 topics is then 17 times the smallest."""
    mean_document_length: int
    has_keywords: bool
    """Whether each document has five keywords, of which two are uniformly random."""
    seed: int

    def generate_corpus(self) -> ts.Corpus:
        rng = np.random.default_rng(self.seed)
        mean_length = self.mean_document_length
        n_documents = max(500, 5000 * self.n_topics // mean_length)
        n_words = 500 + 40 * self.n_topics
        topic_weights = 1 / (np.arange(self.n_topics) + 3) if self.is_skewed else np.ones(self.n_topics)
        doc_topic = rng.dirichlet(rng.uniform(0.5, 4) * topic_weights / topic_weights.sum(), n_documents)
        # Word frequencies follow a Zipf-Mandelbrot law, as in real text, so all topics share the frequent words.
        word_weights = 1 / (np.arange(n_words) + 20)
        topic_word = rng.dirichlet(0.05 * n_words * word_weights / word_weights.sum(), self.n_topics)
        lengths = rng.integers(mean_length // 2, mean_length * 3 // 2 + 1, n_documents)
        tokens, offsets = draw_tokens(doc_topic, topic_word, lengths, rng)

        metadata = pl.DataFrame()
        if self.has_keywords:
            topical_keywords = draw_keywords(doc_topic, _KEYWORDS_PER_TOPIC, _TOPICAL_KEYWORDS_PER_DOCUMENT, rng)
            noise_shape = (n_documents, _NOISE_KEYWORDS_PER_DOCUMENT)
            noise_keywords = rng.integers(0, _KEYWORDS_PER_TOPIC * self.n_topics, noise_shape)
            keywords = np.hstack([topical_keywords, noise_keywords])
            metadata = pl.DataFrame({"keywords": [[f"k{keyword}" for keyword in row] for row in keywords]})
        return build_corpus(tokens, offsets, metadata, word_digits=5)


def create_designs(topic_counts: list[int], first_seed: int) -> list[CorpusDesign]:
    """Create one design per topic count. The factors alternate, so each level occurs with few and with many topics."""
    return [
        CorpusDesign(
            n_topics=n_topics,
            is_skewed=index % 2 == 1,
            mean_document_length=30 if index // 2 % 2 else 150,
            has_keywords=index // 4 % 2 == index % 2,
            seed=first_seed + index,
        )
        for index, n_topics in enumerate(topic_counts)
    ]


def draw_keywords(
    doc_topic: np.ndarray, keywords_per_topic: int, keywords_per_document: int, rng: np.random.Generator
) -> np.ndarray:
    """Draw keyword indices of shape (documents, keywords_per_document). The topics have disjoint, uniform keywords."""
    n_documents, n_topics = doc_topic.shape
    topic_keyword = np.kron(np.eye(n_topics), np.full(keywords_per_topic, 1 / keywords_per_topic))
    keywords, _ = draw_tokens(doc_topic, topic_keyword, np.full(n_documents, keywords_per_document), rng)
    return keywords.reshape(n_documents, keywords_per_document)


def build_corpus(tokens: np.ndarray, offsets: np.ndarray, metadata: pl.DataFrame, *, word_digits: int) -> ts.Corpus:
    """Build a corpus of the words that occur in `tokens`. Each is named by its index, padded to `word_digits`."""
    word_indices, compact_tokens = np.unique(tokens, return_inverse=True)
    ids = [str(index) for index in range(len(offsets) - 1)]
    return ts.Corpus(
        tokens=compact_tokens,
        offsets=offsets,
        vocabulary=[f"w{index:0{word_digits}}" for index in word_indices],
        ids=ids,
        titles=ids,
        account=IngestionReport.create_without_drops(len(ids)),
        metadata=metadata,
    )
