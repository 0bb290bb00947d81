"""The ranking of the combinations of phrases that could label a topic or a theme."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from functools import cache
from itertools import combinations, product, starmap

import numpy as np
from numpy.typing import NDArray

from topicsound.analysis.labels.phrases import Phrases
from topicsound.analysis.labels.scoring import PhraseScorer
from topicsound.models.fit import Fit, top_k_indices

_CONSIDERED_COUNT = 200
_CANDIDATE_COUNT = 24
_MAX_CANDIDATES_PER_LEMMA = 8
_USED_PHRASE_FACTOR = 0.4
_COVERAGE_EXPONENT = 0.65  # below 1, so that covering two topics is better than covering one twice
_MAX_LEMMA_CHARS = 44
_STEM_CHARS = 5
_MIN_COMPOUND_PART_CHARS = 4
_MIN_JOINED_FRACTION = 0.4

# Costs are relative to the score of the best phrase.
_PHRASE_COST = 0.17
_SINGLE_WORD_COST = 0.15
_EXTRA_WORD_COST = 0.15
_FREE_WORD_COUNT = 3  # and one more for a theme


class LabelRanker:
    """Ranks labels of one or two phrases, or of up to three for a theme with three topics or more."""

    def __init__(self, fit: Fit, phrases: Phrases) -> None:
        self._prevalences = fit.topic_shares
        self._scorer = PhraseScorer(fit, phrases)
        self._lemmas: list[str] = phrases.lemmas.to_list()
        self._frequencies = dict(zip(self._lemmas, phrases.phrase_doc.sum(axis=1), strict=True))

    def score_phrases(self, topics: Sequence[int], *, is_theme: bool) -> NDArray[np.float64]:
        """Compute the input of `rank_labels` that does not depend on the other labels."""
        return self._scorer.score_phrases(topics, is_theme=is_theme) if self._lemmas else np.empty((0, len(topics)))

    def rank_labels(
        self, topics: Sequence[int], scores: NDArray[np.float64], used_phrases: Collection[int], *, is_theme: bool
    ) -> Iterator[list[int]]:
        """Yield the phrases of each label for the union of `topics`, starting with the best. It modifies `scores`."""
        if not self._lemmas:
            return
        scores[list(used_phrases)] *= _USED_PHRASE_FACTOR
        topic_weights = np.sqrt(self._prevalences[topics]).clip(1e-9)

        def compute_coverages(topic_scores: NDArray[np.float64]) -> NDArray[np.float64]:
            return np.average(topic_scores**_COVERAGE_EXPONENT, 1, topic_weights) ** (1 / _COVERAGE_EXPONENT)

        coverages = compute_coverages(scores)
        if not len(candidates := self._select_candidates(coverages)):
            return
        label_phrase = _list_combinations(len(candidates), 3 if len(topics) > 2 else 2)
        word_counts = label_phrase @ np.array([len(self._lemmas[phrase].split()) for phrase in candidates])
        costs = (
            _PHRASE_COST * label_phrase.sum(axis=1)
            + _SINGLE_WORD_COST * (word_counts == 1)
            + _EXTRA_WORD_COST * (word_counts - _FREE_WORD_COUNT - is_theme).clip(0)
        )
        values = compute_coverages(label_phrase @ scores[candidates]) - costs * coverages.max()
        for index in np.argsort(-values, kind="stable"):
            label = candidates[label_phrase[index]].tolist()
            lemmas = [self._lemmas[phrase] for phrase in label]
            if sum(map(len, lemmas)) <= _MAX_LEMMA_CHARS and not any(
                starmap(self._is_redundant, combinations(lemmas, 2))
            ):
                yield label

    def _select_candidates(self, coverages: NDArray[np.float64]) -> NDArray[np.int64]:
        """Select the best phrases, with a limit on those that have one lemma, so that they can be combined."""
        lemma_counts: Counter[str] = Counter()
        candidates = []
        for phrase in top_k_indices(coverages, _CONSIDERED_COUNT).tolist():
            lemmas = self._lemmas[phrase].split()
            if coverages[phrase] > 0 and all(lemma_counts[lemma] < _MAX_CANDIDATES_PER_LEMMA for lemma in lemmas):
                lemma_counts.update(lemmas)
                candidates.append(phrase)
        return np.array(candidates[:_CANDIDATE_COUNT], np.int64)

    def _is_redundant(self, first: str, second: str) -> bool:
        """Return whether two phrases have related words, or are usually one phrase, as "COVID-19 pandemic" is."""
        joined_frequency = max(
            self._frequencies.get(joined, 0) for joined in (f"{first} {second}", f"{second} {first}")
        )
        if joined_frequency > _MIN_JOINED_FRACTION * min(self._frequencies[first], self._frequencies[second]):
            return True
        return any(starmap(_are_related, product(first.split(), second.split())))


@cache
def _list_combinations(phrase_count: int, max_size: int) -> NDArray[np.bool_]:
    """List the non-empty subsets of at most `max_size` phrases, as a mask of shape (subsets, phrases)."""
    phrases = range(phrase_count)
    subsets = [subset for size in range(1, max_size + 1) for subset in combinations(phrases, size)]
    return np.array([[phrase in subset for phrase in phrases] for subset in subsets])


def _are_related(first: str, second: str) -> bool:
    """Return whether two lemmas share a stem, as "tax" and "taxation" do, or one contains the other."""
    shorter, longer = sorted([first, second], key=len)
    return longer.startswith(shorter[:_STEM_CHARS]) or (len(shorter) >= _MIN_COMPOUND_PART_CHARS and shorter in longer)
