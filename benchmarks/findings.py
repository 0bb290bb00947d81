"""The coverage, false discoveries and power of the indicators, on planted corpora that are fitted end to end.

Each corpus has 11 years, over which its documents triple in length, and four countries with different lengths. A tenth
of its texts are repeated. In a "null" corpus nothing else depends on the year or the country. In a "doubling" corpus
one topic doubles from 5% to 10%, one country specialises in a second topic, and a third topic is cited more often.

The studies are kept, so an interrupted command resumes and a repeated one trains nothing.
"""

import argparse
import warnings
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from harness import print_header, print_row
from planted import build_corpus
from scipy.optimize import brentq, linear_sum_assignment

import topicsound as ts
from topicsound.corpus.corpus import DuplicateRecords
from topicsound.corpus.synthetic import draw_tokens

_PREVALENCES = np.array([0.35, 0.17, 0.13, 0.10, 0.08, 0.07, 0.05, 0.05])
_CITED_TOPIC, _SPECIALTY_TOPIC, _DOUBLING_TOPIC = 3, 4, 7
_WORD_COUNT = 800
_YEARS = np.arange(2010, 2021)
_YEAR_PROBABILITIES = np.full(len(_YEARS), 1 / len(_YEARS))
_COUNTRIES = np.array(["A", "B", "C", "D"])
_COUNTRY_PROBABILITIES = np.array([0.5, 0.3, 0.15, 0.05])
_COUNTRY_LENGTH_FACTORS = np.array([1, 1.3, 0.6, 1])
_SPECIALIZED_COUNTRY = 2
_SPECIALIZATION_FACTOR = 1.9
_FIRST_YEAR_LENGTH = 15
_REPEATED_FRACTION = 0.1
_DOCUMENT_COUNTS = {"null": 1500, "doubling": 5000}


class PlantedCorpus(NamedTuple):
    corpus: ts.Corpus
    topic_word: np.ndarray
    prevalence: np.ndarray
    """The population's, with shape (years, countries, topics)."""
    citation_scores: np.ndarray


def generate_corpus(scenario: str, seed: int) -> PlantedCorpus:
    rng = np.random.default_rng([seed, scenario == "null"])
    document_count = _DOCUMENT_COUNTS[scenario]
    prevalence = np.tile(_PREVALENCES, (len(_YEARS), len(_COUNTRIES), 1))
    citation_effect = 0.0
    if scenario == "doubling":
        prevalence[:, _SPECIALIZED_COUNTRY, _SPECIALTY_TOPIC] *= _SPECIALIZATION_FACTOR
        doubling = _PREVALENCES[_DOUBLING_TOPIC] * 2 ** np.linspace(0, 1, len(_YEARS))[:, None]
        prevalence[..., _DOUBLING_TOPIC] = 0
        prevalence *= ((1 - doubling) / prevalence.sum(axis=2))[..., None]
        prevalence[..., _DOUBLING_TOPIC] = doubling
        citation_effect = 1.5

    # Word frequencies follow a Zipf-Mandelbrot law, as in real text, so all topics share the frequent words.
    word_weights = 1 / (np.arange(_WORD_COUNT) + 20)
    topic_word = rng.dirichlet(0.1 * _WORD_COUNT * word_weights / word_weights.sum(), len(_PREVALENCES))
    concentration = rng.uniform(0.5, 2)
    years = rng.choice(len(_YEARS), document_count, p=_YEAR_PROBABILITIES)
    countries = rng.choice(len(_COUNTRIES), document_count, p=_COUNTRY_PROBABILITIES)
    doc_topic = np.array([rng.dirichlet(concentration * mean) for mean in prevalence[years, countries]])
    mean_lengths = _FIRST_YEAR_LENGTH * np.linspace(1, 3, len(_YEARS))[years] * _COUNTRY_LENGTH_FACTORS[countries]
    tokens, offsets = draw_tokens(doc_topic, topic_word, rng.poisson(mean_lengths).clip(3), rng)

    repeated_rows = np.flatnonzero(rng.random(document_count) < _REPEATED_FRACTION)
    copy_rows = np.repeat(repeated_rows, rng.integers(1, 5, len(repeated_rows)))
    citation_rates = 2 * (len(_YEARS) - years) * (1 + citation_effect * doc_topic[:, _CITED_TOPIC])
    citations = rng.poisson(citation_rates * rng.lognormal(-0.5, 1, document_count))
    metadata = pl.DataFrame({"year": _YEARS[years], "country": _COUNTRIES[countries], "times_cited": citations})
    copy_ids = [f"copy{index}" for index in range(len(copy_rows))]
    corpus = build_corpus(tokens, offsets, metadata, word_digits=3)
    corpus = replace(corpus, copies=DuplicateRecords(copy_ids, copy_rows.tolist(), metadata[copy_rows]))
    citation_scores = compute_true_citation_scores(prevalence, concentration, citation_effect)
    return PlantedCorpus(corpus, topic_word[:, np.unique(tokens)], prevalence, citation_scores)


def compute_true_citation_scores(prevalence: np.ndarray, concentration: float, effect: float) -> np.ndarray:
    """The expected count is proportional to 1 + effect * proportion, so the Dirichlet's moments give the scores."""
    cited = prevalence[..., [_CITED_TOPIC]]
    is_cited_topic = np.arange(prevalence.shape[2]) == _CITED_TOPIC
    products = prevalence * (concentration * cited + is_cited_topic) / (concentration + 1)
    year_scores = (_COUNTRY_PROBABILITIES @ (prevalence + effect * products)) / (
        1 + effect * _COUNTRY_PROBABILITIES @ cited
    )
    return _YEAR_PROBABILITIES @ year_scores / (_YEAR_PROBABILITIES @ (_COUNTRY_PROBABILITIES @ prevalence))


def compute_true_growth_rate(prevalence_by_year: np.ndarray) -> float:
    """Solve the Poisson regression's equation in the population."""
    years = _YEARS - _YEARS.mean()

    def compute_residual(slope: float) -> float:
        fitted_mean_year = np.average(years, weights=_YEAR_PROBABILITIES * np.exp(slope * years))
        return fitted_mean_year - np.average(years, weights=_YEAR_PROBABILITIES * prevalence_by_year)

    return np.expm1(brentq(compute_residual, -1, 1))


def measure_study(study: ts.Study, planted: PlantedCorpus) -> dict[str, np.ndarray]:
    """List, for each measure, whether each of the study's estimates meets it."""
    _, true_topics = linear_sum_assignment(-np.sqrt(study.fit().topic_word) @ np.sqrt(planted.topic_word).T)
    prevalence = planted.prevalence[..., true_topics]
    by_year = _COUNTRY_PROBABILITIES @ prevalence
    by_country = np.tensordot(_YEAR_PROBABILITIES, prevalence, 1)
    overall = _YEAR_PROBABILITIES @ by_year
    trends = study.trends(group="country").sort("column", "value", "topic")
    indicators = study.indicators()
    specialization = study.specialization(group="country").sort("value", "topic")

    def check_coverage(table: pl.DataFrame, prefix: str, truth: np.ndarray) -> np.ndarray:
        return (table[f"{prefix}low"].to_numpy() <= truth.ravel()) & (
            truth.ravel() <= table[f"{prefix}high"].to_numpy()
        )

    true_growth_rates = np.array([compute_true_growth_rate(column) for column in by_year.T])
    is_growing = indicators["trend"].eq_missing("growing").to_numpy()
    is_specialized = (specialization["activity_q_value"] < 0.05).to_numpy().reshape(by_country.shape)
    is_cited = (indicators["citation_q_value"] < 0.05).to_numpy()
    return {
        "coverage: prevalence by year": check_coverage(trends.filter(column="year"), "", by_year),
        "coverage: prevalence by country": check_coverage(trends.filter(column="country"), "", by_country),
        "coverage: overall prevalence": check_coverage(indicators, "share_", overall),
        "coverage: growth rate": check_coverage(indicators, "growth_rate_", true_growth_rates),
        "coverage: activity index": check_coverage(specialization, "activity_index_", by_country / overall),
        "coverage: citation score": check_coverage(
            indicators, "normalized_citation_score_", planted.citation_scores[true_topics]
        ),
        "studies with any growing topic": np.array([is_growing.any()]),
        "studies with any growing or declining topic": np.array([indicators["trend"].count() > 0]),
        "studies with any emergence": np.array([indicators["emergence_year"].count() > 0]),
        "studies with any specialisation": np.array([is_specialized.any()]),
        "studies with any citation effect": np.array([is_cited.any()]),
        "found: growth of topic 7": is_growing[true_topics == _DOUBLING_TOPIC],
        "found: specialisation in topic 4": is_specialized[_SPECIALIZED_COUNTRY, true_topics == _SPECIALTY_TOPIC],
        "found: citations of topic 3": is_cited[true_topics == _CITED_TOPIC],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("study_directory", type=Path, help="the directory in which the studies are kept")
    parser.add_argument("--null", type=int, default=60, help="the number of corpora without any effect")
    parser.add_argument("--doubling", type=int, default=30, help="the number of corpora with effects")
    parser.add_argument("--first-seed", type=int, default=1000, help="seeds below 1000 were used in development")
    parser.add_argument("--model", default="lda")
    parser.add_argument("--alpha-sum", type=float, default=1, help="for LDA; the default is that of a search")
    arguments = parser.parse_args()
    hyperparameters = {"alpha_sum": arguments.alpha_sum} if arguments.model == "lda" else {}
    configuration_name = "-".join(map(str, [arguments.model, *hyperparameters.values()]))

    warnings.simplefilter("ignore", UserWarning)
    print_header(["corpora", "measure", "count", "fraction"])
    for scenario in _DOCUMENT_COUNTS:
        outcomes = defaultdict(list)
        for seed in range(arguments.first_seed, arguments.first_seed + getattr(arguments, scenario)):
            planted = generate_corpus(scenario, seed)
            path = arguments.study_directory / f"{configuration_name}-{scenario}-{seed}"
            study = ts.Study(path, planted.corpus, jobs=1)
            study.sweep(models=arguments.model, topics=len(_PREVALENCES), seeds=8, **hyperparameters)
            for measure, values in measure_study(study, planted).items():
                outcomes[measure] += values.tolist()
        for measure, values in outcomes.items():
            if not measure.startswith("found" if scenario == "null" else "studies"):
                print_row(scenario, measure, f"{sum(values):,} of {len(values):,}", f"{np.mean(values):.1%}")


if __name__ == "__main__":
    main()
