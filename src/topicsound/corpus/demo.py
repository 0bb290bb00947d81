"""Synthetic records for the demo: English abstracts, references and keywords from eight planted topics."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from topicsound.corpus.synthetic import draw_tokens
from topicsound.text.ragged import split_segments

# The words of each planted topic, in descending order of probability.
DEMO_TOPIC_WORDS = {
    "astronomy": "galaxy star telescope orbit planet redshift supernova luminosity nebula spectrum cluster halo comet "
    "gravity photon quasar dust survey cosmic radio binary dwarf eclipse pulsar mass accretion satellite asteroid",
    "oncology": "tumour cancer patient therapy cell mutation biopsy metastasis chemotherapy survival trial dose gene "
    "immune receptor lesion screening relapse protein tissue radiation prognosis antibody marker cohort remission",
    "climate": "climate warming ocean ice carbon rainfall glacier drought temperature emission atmosphere monsoon sea "
    "cloud aerosol forecast arctic flood permafrost wind storm satellite humidity methane season circulation",
    "machine learning": "network training neural dataset classifier gradient layer accuracy transformer loss benchmark "
    "embedding inference label attention optimiser feature overfitting token encoder cluster prediction supervised",
    "archaeology": "excavation pottery burial settlement bronze stone artefact radiocarbon tomb neolithic tool site "
    "bone hearth ritual roman cave trade ornament sediment village flint survey temple inscription layer",
    "batteries": "battery lithium electrode cathode anode electrolyte capacity voltage charge cycle ion graphite cell "
    "coating storage dendrite sodium conductivity polymer separator oxide discharge density carbon cobalt",
    "economics": "market price wage inflation firm labour tax income trade policy bank credit growth household demand "
    "unemployment investment productivity debt tariff currency poverty auction pension forecast subsidy",
    "ecology": "species habitat forest population predator biodiversity bird soil plant pollinator wetland insect "
    "migration nest prey canopy invasive conservation grassland seed river grazing extinction reef season",
}
_BACKGROUND_WORDS = (
    "study results method analysis data evidence effect approach measure sample model estimate compare change"
)
_BACKGROUND_WORD_WEIGHT = 0.015
_FUNCTION_WORDS = ("the", "of the", "and", "in", "with", "for a", "on the", "from", "is", "to the")
_COUNTRIES = ["Brazil", "India", "Kenya", "Spain"]
_CITED_WORKS_PER_TOPIC = 80
_ALPHA_PER_TOPIC = 0.15
_RISING_TOPIC = list(DEMO_TOPIC_WORDS).index("machine learning")
_DECLINING_TOPIC = list(DEMO_TOPIC_WORDS).index("archaeology")


def generate_demo_records(n_documents: int = 1200, seed: int = 0) -> pl.DataFrame:
    """Generate records with the columns id, title, abstract, year, references, keywords, country and funding."""
    rng = np.random.default_rng(seed)
    vocabulary, topic_word = _build_word_distributions()
    cited_works, topic_work = _build_citation_distributions()
    doc_topic = rng.dirichlet(np.full(len(DEMO_TOPIC_WORDS), _ALPHA_PER_TOPIC), n_documents)

    def sample_items(
        items: list[str], topic_item: NDArray[np.float64], min_count: int, max_count: int
    ) -> list[list[str]]:
        """Sample each document's items with replacement, from the mixture of its topics' item distributions."""
        tokens, offsets = draw_tokens(doc_topic, topic_item, rng.integers(min_count, max_count + 1, n_documents), rng)
        return split_segments([items[token] for token in tokens], offsets)

    titles = [_compose_sentence(words, rng) for words in sample_items(vocabulary, topic_word, 4, 6)]
    abstracts = [_compose_sentence(words, rng) + "." for words in sample_items(vocabulary, topic_word, 50, 90)]
    sorted_years = np.sort(rng.integers(2005, 2026, n_documents))
    references = [sorted(set(works)) for works in sample_items(cited_works, topic_work, 15, 35)]
    keywords = [sorted(set(words)) for words in sample_items(vocabulary, topic_word, 3, 6)]
    # Years are assigned by the rank of this score, which plants one rising and one declining trend.
    recency_scores = doc_topic[:, _RISING_TOPIC] - doc_topic[:, _DECLINING_TOPIC] + rng.normal(0, 0.6, n_documents)
    countries = [sorted(set(names)) for names in sample_items(_COUNTRIES, _build_country_distributions(), 1, 2)]
    return pl.DataFrame(
        {
            "id": [f"demo-{seed * 10_000 + index + 1:04}" for index in range(n_documents)],
            "title": titles,
            "abstract": abstracts,
            "year": sorted_years[np.argsort(np.argsort(recency_scores))],
            "references": references,
            "keywords": keywords,
            "country": countries,
            "funding": rng.lognormal(12, 0.8, n_documents).round(-3).astype(int),
        }
    )


def _build_word_distributions() -> tuple[list[str], NDArray[np.float64]]:
    """Build the vocabulary, and for each topic a Zipf distribution over its words plus the background words."""
    word_lists = [words.split() for words in DEMO_TOPIC_WORDS.values()]
    background_words = _BACKGROUND_WORDS.split()
    vocabulary = sorted(set(background_words).union(*word_lists))
    topic_word = np.zeros((len(word_lists), len(vocabulary)))
    for weights, words in zip(topic_word, word_lists, strict=True):
        weights[np.searchsorted(vocabulary, words)] = 1 / np.arange(4, len(words) + 4)
        weights[np.searchsorted(vocabulary, background_words)] = _BACKGROUND_WORD_WEIGHT
    return vocabulary, topic_word / topic_word.sum(axis=1, keepdims=True)


def _build_citation_distributions() -> tuple[list[str], NDArray[np.float64]]:
    """Build the cited works, and for each topic a Zipf distribution over works that no other topic cites."""
    works = [
        f"{topic.capitalize()}, work {index + 1}"
        for topic in DEMO_TOPIC_WORDS
        for index in range(_CITED_WORKS_PER_TOPIC)
    ]
    weights = 1 / np.arange(5, _CITED_WORKS_PER_TOPIC + 5)
    return works, np.kron(np.eye(len(DEMO_TOPIC_WORDS)), weights / weights.sum()).astype(np.float64)


def _build_country_distributions() -> NDArray[np.float64]:
    """Build each topic's distribution over the countries, such that each country specialises in two topics."""
    weights = 0.3 + np.kron(np.eye(len(_COUNTRIES)), [1, 1]).T
    return weights / weights.sum(axis=1, keepdims=True)


def _compose_sentence(words: list[str], rng: np.random.Generator) -> str:
    """Join the words into a sentence, with random function words before every second word."""
    function_words = rng.choice(_FUNCTION_WORDS, len(words))
    parts = [f"{function_words[index]} {word}" if index % 2 else word for index, word in enumerate(words)]
    return " ".join(parts).capitalize()
