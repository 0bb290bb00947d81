"""The words that the explorer shows for each topic: its own rankings, and its matches in other runs."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from topicsound._internal.task_pool import map_tasks
from topicsound.analysis.relevance import WordRelevance, rank_words_by_frex
from topicsound.analysis.selected_run import SelectedRun
from topicsound.models.fit import Fit, map_fits, top_k_indices

MATCHED_TOPIC_WORD_COUNT = 8
_LIFT_WEIGHTS = np.linspace(0, 1, 11)
_RANKED_WORD_COUNT = 15
_MAX_OTHER_SEEDS = 8


class MatchedTopic(NamedTuple):
    label: str
    top_words: Sequence[str]


def build_word_data(fit: Fit, relevance: WordRelevance) -> list[dict[str, Any]]:
    """List each topic's words with P(word | topic) and P(topic | word), and each ranking as indices into them."""
    frex_rankings = rank_words_by_frex(fit, _RANKED_WORD_COUNT)
    return map_tasks(
        lambda index: _build_topic_word_data(fit, relevance, index, frex_rankings[index]), range(fit.n_topics)
    )


def _build_topic_word_data(
    fit: Fit, relevance: WordRelevance, index: int, frex_ranking: Sequence[int]
) -> dict[str, Any]:
    rankings = relevance.rank_words(index, _LIFT_WEIGHTS, _RANKED_WORD_COUNT)
    words = dict.fromkeys(word for ranking in (*rankings, frex_ranking) for word in ranking)
    row_by_word = {word: row for row, word in enumerate(words)}
    probabilities = (relevance.word_given_topic[index], relevance.topic_given_word[index])
    return {
        "words": [[fit.vocabulary[word], *(float(f"{table[word]:.3g}") for table in probabilities)] for word in words],
        "rankings": [[row_by_word[word] for word in ranking] for ranking in rankings],
        "frexRanking": [row_by_word[word] for word in frex_ranking],
    }


def list_matched_topics(selected_run: SelectedRun) -> list[list[MatchedTopic]]:
    """For each topic, list its match in each of the first other runs. A merged or split topic has none."""
    state = selected_run.curated.state
    matched_topics: list[list[MatchedTopic]] = [[] for _ in state.topic_numbers]
    if consensus := selected_run.consensus:
        others = consensus.others[:_MAX_OTHER_SEEDS]
        run_words = map_fits(_list_top_words, others)
        for other, top_words, permutation in zip(others, run_words, consensus.topic_permutations, strict=False):
            for matches, number in zip(matched_topics, state.topic_numbers, strict=True):
                column, *other_columns = state.columns[number]
                if not other_columns and column < len(permutation):
                    matches.append(MatchedTopic(f"Seed {other.seed}", top_words[permutation[column]]))
    return matched_topics


def _list_top_words(run: Fit) -> list[list[str]]:
    """`Fit.top_words` would keep the run's dense matrix in memory."""
    rankings = (top_k_indices(weights, MATCHED_TOPIC_WORD_COUNT) for weights in run.compute_topic_word())
    return [[run.vocabulary[word] for word in ranking] for ranking in rankings]
