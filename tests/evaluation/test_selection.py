"""The selection rule and the verdict, on constructed scores."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

import topicsound as ts
from topicsound.evaluation.configuration_scores import ConfigurationScores
from topicsound.evaluation.explanation import recommend_configuration
from topicsound.evaluation.score import Score
from topicsound.evaluation.selection import add_selection_score, find_challenger, get_base_topic_count
from topicsound.evaluation.support import TopicSupport
from topicsound.tuning.proposals import propose_topic_counts

BASELINE = 0.01


def make_result(
    n_topics,
    reproducible,
    rgs=0.3,
    *,
    error=0.0,
    c_npmi=0.1,
    alpha_sum=1,
    converged=True,
    model=None,
    seed_count=5,
    document_count=8000,
):
    def make_score(value, standard_error=0.0):
        return Score(value, [value] * seed_count, standard_error)

    undefined = Score(reason="It has one run.")
    scores = {
        "rgs": Score(reason="No reference.") if rgs is None else make_score(rgs),
        "scale_free_variability": make_score(0.3) if seed_count > 1 else undefined,
        "reproducible_topics": make_score(reproducible, error) if seed_count > 1 else undefined,
        "c_npmi": make_score(c_npmi),
        "collapsed_topics": make_score(0),
    }
    result = ConfigurationScores(
        model=model or ts.LDA(n_topics, alpha_sum=alpha_sum),
        seeds=list(range(10, 10 + seed_count)),
        scores=scores,
        rgs_by_reference={} if rgs is None else {"references": scores["rgs"]},
        shuffled_by_reference={} if rgs is None else {"references": BASELINE},
        traces=[[[750, -7.0], [1000, -7.0]]] * seed_count,
        converged=converged,
    )
    return add_selection_score(result, document_count, 1000)


def get_support(result):
    """Equally prevalent topics, of which the reproducible ones are core."""
    n_topics = result.model.n_topics
    core_count = int(result["reproducible_topics"] or 0)
    statuses = ["core"] * core_count + ["unstable"] * (n_topics - core_count)
    return TopicSupport([0.0] * n_topics, [0] * n_topics, statuses, [1 / n_topics] * n_topics)


def get_recommendation(*results, document_count=8000):
    return recommend_configuration(list(results), document_count, get_support)


def list_caution_codes(recommendation):
    return [caution.code for caution in recommendation.cautions]


def test_challenger_trails_only_by_its_standard_errors():
    leader = make_result(50, 44, error=0.3, seed_count=8)
    challenger = make_result(30, 27, error=1.2, seed_count=2)
    others = [
        make_result(20, 19, error=1.2, seed_count=2),
        make_result(30, 27, error=2, seed_count=2, model=ts.NMF(30)),
    ]
    assert get_recommendation(leader, challenger, *others).model == leader.model
    assert find_challenger([leader, challenger, *others], leader) is challenger
    assert find_challenger([leader, *others], leader) is None


@st.composite
def draw_result(draw):
    n_topics = draw(st.sampled_from([2, 5, 12, 30, 50, 75]))
    model_class = draw(st.sampled_from([ts.LDA, ts.GLDA]))
    return make_result(
        n_topics,
        n_topics * draw(st.sampled_from([0, 0.3, 0.7, 0.9, 1])),
        draw(st.sampled_from([0.005, 0.0105, 0.1, 0.11, 0.3])),
        error=draw(st.sampled_from([0, 0.5, 2])),
        c_npmi=draw(st.sampled_from([-0.1, 0.05, 0.2])),
        model=model_class(n_topics, alpha_sum=draw(st.sampled_from([1, 5])), beta=draw(st.sampled_from([0.01, 0.1]))),
        seed_count=draw(st.sampled_from([1, 2, 8])),
    )


RESULT_LISTS = st.lists(draw_result(), min_size=2, max_size=9, unique_by=lambda result: result.model)


@given(RESULT_LISTS)
def test_added_configuration_changes_winner_only_to_itself(results):
    winners = [get_recommendation(*results[:count]).model for count in range(1, len(results) + 1)]
    for previous, winner, added in zip(winners, winners[1:], results[1:], strict=False):
        assert winner in (previous, added.model)


@given(RESULT_LISTS, st.randoms())
def test_winner_does_not_depend_on_order(results, random):
    assert get_recommendation(*random.sample(results, len(results))).model == get_recommendation(*results).model


@given(RESULT_LISTS)
def test_verdict_states_the_figures_of_the_table(results):
    recommendation = get_recommendation(*results)
    scores = sorted((result["selection_score"] for result in results if len(result.seeds) > 1), reverse=True)
    assert recommendation.configuration["selection_score"] == next(iter(scores), None)
    if len(scores) > 1:
        values = recommendation.reasons[0].values
        assert (values["value"], values["next_value"]) == (f"{scores[0]:.1f}", f"{scores[1]:.1f}")
    assert recommendation.topics_range[0] <= recommendation.model.n_topics <= recommendation.topics_range[1]


@given(RESULT_LISTS)
def test_confidence_in_topics_depends_on_no_other_configuration(results):
    recommendation = get_recommendation(*results)
    assert recommendation.confidence == get_recommendation(recommendation.configuration).confidence


@given(st.integers(2, 100), st.floats(0, 1), st.floats(0, 1), st.floats(0, 0.5), st.floats(0, 0.5))
def test_score_never_falls_with_reproducibility_or_agreement(n_topics, first, second, first_rgs, second_rgs):
    worse = make_result(n_topics, n_topics * min(first, second), min(first_rgs, second_rgs))
    better = make_result(n_topics, n_topics * max(first, second), max(first_rgs, second_rgs))
    assert better["selection_score"] >= worse["selection_score"]


def test_score_matches_worked_example_and_its_explanation():
    result = make_result(50, 44, 0.2, error=1.5)
    assert result["selection_score"] == pytest.approx((44 - 3 - 30 / 3 - 20 * 0.9) * 20)
    (reason,) = (reason for reason in get_recommendation(result).reasons if reason.code == "score_terms")
    count, error, cost, lift = map(float, re.findall(r"\b\d+\.\d\b", reason))
    assert (count - error - cost) * lift == pytest.approx(result["selection_score"])


def test_base_topic_count_grows_with_root_of_corpus_size():
    assert [get_base_topic_count(count) for count in (20, 300, 1200, 8000, 21_000, 200_000)] == [2, 6, 12, 30, 50, 150]


def test_gradual_structure_selects_base_count_with_low_confidence_in_it():
    recommendation = get_recommendation(*(make_result(count, 0.85 * count) for count in (10, 30, 50, 75)))
    assert recommendation.model.n_topics == 30
    assert (recommendation.confidence.level, recommendation.count_confidence.level) == ("high", "low")
    assert re.search(r"25\.5 of their 30 .* 63\.8 of 75", recommendation.count_confidence.explanation)


@pytest.mark.parametrize("true_count", [7, 60])
def test_definite_structure_is_selected_on_both_sides_of_base_count(true_count):
    results = [
        make_result(count, true_count if count >= true_count else count / 2) for count in (4, 30, 100, true_count)
    ]
    recommendation = get_recommendation(*results)
    assert (recommendation.model.n_topics, recommendation.count_confidence.level) == (true_count, "high")


def test_confidence_in_number_requires_a_larger_one():
    assert get_recommendation(make_result(5, 5), make_result(12, 12)).count_confidence.level == "unknown"
    assert get_recommendation(make_result(12, 12), make_result(13, 12)).count_confidence.level == "moderate"


def test_larger_number_that_reproduces_the_same_topics_is_no_finer_structure():
    recommendation = get_recommendation(make_result(42, 40.9, error=0.2), make_result(75, 42))
    assert recommendation.count_confidence.level == "high"


def test_far_larger_number_counts_only_without_a_nearer_one():
    results = [make_result(13, 13), make_result(100, 23)]
    assert get_recommendation(*results).count_confidence.level == "low"
    assert get_recommendation(*results, make_result(30, 13)).count_confidence.level == "high"


def test_noisy_estimate_does_not_beat_precise_one():
    precise, noisy = make_result(30, 25, error=0.5, seed_count=8), make_result(30, 26, error=1.5, alpha_sum=5)
    recommendation = get_recommendation(precise, noisy)
    assert (recommendation.model, recommendation.tied) == (precise.model, [noisy.model])


def test_single_runs_rank_last_and_among_themselves_by_rgs():
    single_runs = [make_result(10, None, 0.2, seed_count=1), make_result(20, None, 0.4, seed_count=1)]
    recommendation = get_recommendation(*single_runs)
    assert (recommendation.model.n_topics, recommendation.confidence.level) == (20, "unknown")
    recommendation = get_recommendation(*single_runs, make_result(5, 4, 0.1))
    assert (recommendation.model.n_topics, list_caution_codes(recommendation)[0]) == (5, "single_runs")


def test_metric_defined_for_one_configuration_selects_nothing():
    first, second = make_result(5, 4), make_result(10, 8)
    first.scores["stable_topics"] = Score(3)
    second.scores["stable_topics"] = Score(reason="It has two seeds.")
    assert {"rgs", "stable_topics"} & get_recommendation(first, second).alone.keys() == {"rgs"}


def test_growing_reproducible_fraction_proposes_more_topics():
    results = [make_result(5, 0, error=1), make_result(12, 0.5, error=1), make_result(30, 7.5, error=1)]
    assert propose_topic_counts(results, results[0], 500) == [75]


def test_more_coherent_model_is_a_caution():
    recommendation = get_recommendation(make_result(10, 8), make_result(12, 12, c_npmi=0.02, model=ts.GLDA(12)))
    assert "low_coherence" in list_caution_codes(recommendation)


def test_tie_selects_simplest_model_class_and_smallest_alpha():
    results = [make_result(10, 8, model=ts.ETM(10)), make_result(10, 8, alpha_sum=5), make_result(10, 8)]
    recommendation = get_recommendation(*results)
    assert (recommendation.model, len(recommendation.tied)) == (ts.LDA(10, alpha_sum=1), 2)


def test_reference_at_permutation_baseline_is_ignored():
    recommendation = get_recommendation(make_result(8, 7, 0.0109), make_result(9, 7.5, 0.001))
    assert (recommendation.model.n_topics, list_caution_codes(recommendation)[0]) == (9, "weak_reference")
    assert "too close to that of shuffled" in recommendation.confidence.explanation
    assert list_caution_codes(get_recommendation(make_result(8, 7, None)))[0] == "no_reference"


def test_recommend_warns_of_grid_boundary_and_non_convergence():
    recommendation = get_recommendation(make_result(5, 4), make_result(10, 9, converged=False))
    assert list_caution_codes(recommendation) == ["largest_topic_count", "not_converged"]


def test_fewer_topics_are_advised_only_if_some_do_not_recur():
    assert list_caution_codes(get_recommendation(make_result(8, 6), make_result(12, 6))) == ["smallest_topic_count"]
    assert list_caution_codes(get_recommendation(make_result(8, 8), make_result(12, 8))) == []


def test_small_corpus_gets_no_advice_to_add_topics():
    results = [make_result(5, 4), make_result(20, 16)]
    assert list_caution_codes(get_recommendation(*results, document_count=111)) == ["few_documents_per_topic"]
    assert list_caution_codes(get_recommendation(*results)) == ["largest_topic_count"]
