"""The confidence in a model's topics and in their number, and the warnings that apply to its configuration."""

from collections.abc import Iterator, Sequence

from topicsound._internal.formatting import format_count
from topicsound.diagnostics import Diagnostic
from topicsound.evaluation.comparison import MIN_REPRODUCIBLE_TOPICS, filter_by_metric, find_best
from topicsound.evaluation.configuration_scores import ConfigurationScores
from topicsound.evaluation.results import Confidence
from topicsound.evaluation.selection import is_clearly_higher
from topicsound.evaluation.support import MIN_CORE_SUPPORT, TopicSupport
from topicsound.evaluation.training_samples import filter_by_training_sample, find_sample_counterpart
from topicsound.models.gibbs.base import get_training_sample_size
from topicsound.models.labels import format_configuration_label, is_same_family
from topicsound.models.seed_words import get_seed_words
from topicsound.models.trainable import TrainableModel

_MIN_PRECISE_SEED_COUNT = 5
_MIN_DOCUMENTS_PER_TOPIC = 20
_MODERATE_CORE_PREVALENCE = 0.5
_HIGH_CORE_PREVALENCE = 0.8
_MIN_DEFINITE_REPRODUCIBLE_FRACTION = 0.9
_MIN_LARGER_TOPIC_RATIO = 1.25
_MAX_LARGER_TOPIC_RATIO = 2.5
_MAX_RELATIVE_COHERENCE_GAP = 0.25
_MAX_ABSOLUTE_COHERENCE_GAP = 0.01
_REPRODUCIBLE = "reproducible_topics"


def assess_topic_confidence(result: ConfigurationScores, support: TopicSupport) -> Confidence:
    """Rate the reliability of a delivered model's topics. It depends on no other configuration."""
    if not result.has_score(_REPRODUCIBLE):
        return Confidence("unknown", "There is only one run, so the reproducibility of its topics is unknown.")
    seeded_count = sum(name is not None for name in support.seeded_names)
    support = support.select_free_topics()
    if seeded_count and len(support.statuses) < MIN_REPRODUCIBLE_TOPICS:
        return Confidence(
            "unknown",
            "Seed words partly impose the stability of their topics, and there are too few free topics to measure it. "
            + _describe_agreement(result),
        )
    core_count = support.count_topics("core")
    prevalence = round(support.core_prevalence, 2)
    explanation = (
        f"Core topics, which have a support of at least {MIN_CORE_SUPPORT} in {len(result.seeds)} runs, make up "
        f"{core_count} of the {len(support.statuses)} {'free ' if seeded_count else ''}topics and {prevalence:.0%} of "
        f"{'their' if seeded_count else 'the topic'} proportions. "
    )
    if seeded_count:
        explanation += (
            f"The rating omits {format_count(seeded_count, 'seeded topic')}, since seed words partly impose stability. "
        )
    other_counts = {
        "unstable topic": support.count_topics("unstable"),
        "generic topic": support.count_topics("generic"),
    }
    if others := [format_count(count, noun) for noun, count in other_counts.items() if count]:
        explanation += f"The model also has {' and '.join(others)}. "
    explanation += _describe_agreement(result)
    if core_count < MIN_REPRODUCIBLE_TOPICS or prevalence < _MODERATE_CORE_PREVALENCE:
        return Confidence("low", explanation)
    is_high = (
        prevalence >= _HIGH_CORE_PREVALENCE and result.exceeds_baseline and len(result.seeds) >= _MIN_PRECISE_SEED_COUNT
    )
    return Confidence("high" if is_high else "moderate", explanation)


def _describe_agreement(result: ConfigurationScores) -> str:
    if not result.has_score("rgs"):
        return "No metadata is available to validate the topics."
    reference = next(iter(result.rgs_by_reference))
    if result.exceeds_baseline and result.permutation_baseline:
        ratio = result.get_score("rgs") / result.permutation_baseline
        return f"The runs' mean agreement with {reference} is {ratio:.1f} times that of shuffled metadata."
    return f"The runs' agreement with {reference} is too close to that of shuffled metadata to validate the topics."


def assess_count_confidence(result: ConfigurationScores, results: Sequence[ConfigurationScores]) -> Confidence:
    """Rate the evidence that the corpus has exactly this configuration's number of topics."""
    confidence = _compare_topic_counts(result, filter_by_training_sample(results, result))
    if confidence.level != "unknown" or not (counterpart := find_sample_counterpart(results, result)):
        return confidence
    level, explanation = _compare_topic_counts(counterpart, filter_by_training_sample(results, counterpart))
    size = get_training_sample_size(counterpart.model)
    return Confidence(level, f"The numbers were compared on a sample of {size:,} documents. {explanation}")


def _compare_topic_counts(result: ConfigurationScores, results: Sequence[ConfigurationScores]) -> Confidence:
    n_topics = result.model.n_topics
    if not result.has_score(_REPRODUCIBLE):
        return Confidence("unknown", "There is only one run, so the reproducible topics cannot be counted.")
    count = result.get_score(_REPRODUCIBLE)
    larger = [
        other
        for other in filter_by_metric(results, _REPRODUCIBLE)
        if is_same_family(other.model, result.model) and other.model.n_topics > n_topics
    ]
    if count < MIN_REPRODUCIBLE_TOPICS:
        return Confidence("low", f"On average, only {count:.1f} of the {n_topics} topics are reproducible.")
    if not larger:
        return Confidence("unknown", f"No model with more than {n_topics} topics was trained with several seeds.")

    # With many times too many topics, some of them reproduce the noise of the sample.
    tried_counts = sorted(other.model.n_topics for other in larger)
    nearest_count = next((tried for tried in tried_counts if tried >= _MIN_LARGER_TOPIC_RATIO * n_topics), 0)
    max_count = max(tried for tried in tried_counts if tried <= max(nearest_count, _MAX_LARGER_TOPIC_RATIO * n_topics))
    rival = find_best([other for other in larger if other.model.n_topics <= max_count], _REPRODUCIBLE)
    comparison = (
        f"Two single runs have {count:.1f} of their {n_topics} topics in common on average. With more topics, up to "
        f"{max_count}, the highest such count is {rival.get_score(_REPRODUCIBLE):.1f} of {rival.model.n_topics}."
    )
    rival_bound = rival.get_score(_REPRODUCIBLE) - 2 * rival.scores[_REPRODUCIBLE].standard_error
    if not _is_fully_reproducible(result) or rival_bound >= n_topics + 1:
        if rival_bound > n_topics or is_clearly_higher(rival.scores[_REPRODUCIBLE], result.scores[_REPRODUCIBLE]):
            conclusion = (
                f"The corpus has finer structure, so {n_topics} is a level of detail rather than a true number."
            )
        else:
            conclusion = "Not all topics recur, and additional ones do not clearly raise the count."
        return Confidence("low", f"{comparison} {conclusion}")
    if get_seed_words(result.model):
        return Confidence("moderate", f"{comparison} These counts include seeded topics, which recur partly by design.")
    if not nearest_count:
        return Confidence("moderate", f"{comparison} Only slightly larger numbers were tried.")
    return Confidence("high", f"{comparison} Nearly all topics recur, and additional ones do not.")


def _is_fully_reproducible(result: ConfigurationScores) -> bool:
    return (result[_REPRODUCIBLE] or 0) >= _MIN_DEFINITE_REPRODUCIBLE_FRACTION * result.model.n_topics


def diagnose_configuration(
    result: ConfigurationScores, results: Sequence[ConfigurationScores], document_count: int
) -> list[Diagnostic]:
    """List the warnings about using this configuration. `results` are all configurations of the study."""
    return [
        *_diagnose_seeds(result),
        *_diagnose_topic_count(result, results, document_count),
        *_diagnose_coherence(result, results),
        *_diagnose_training(result),
    ]


def _diagnose_seeds(result: ConfigurationScores) -> Iterator[Diagnostic]:
    variability = result.scores["scale_free_variability"]
    if variability.value is None:
        template = "The variability between seeds is unknown. {reason}"
        yield Diagnostic("unknown_variability", template, reason=variability.reason)
    elif len(result.seeds) < _MIN_PRECISE_SEED_COUNT:
        template = "With {count} seeds, the estimates of stability are imprecise. Increase {param:seeds}."
        yield Diagnostic("few_seeds", template, count=len(result.seeds))


def _diagnose_coherence(result: ConfigurationScores, results: Sequence[ConfigurationScores]) -> Iterator[Diagnostic]:
    """Frequent words make a model stable but incoherent. Coherence is comparable only at similar numbers of topics."""
    rivals = [
        other
        for other in filter_by_metric(results, "c_npmi")
        if not is_same_family(other.model, result.model)
        and 2 / 3 <= other.model.n_topics / result.model.n_topics <= 3 / 2
    ]
    if not rivals or not result.has_score("c_npmi"):
        return
    rival = find_best(rivals, "c_npmi")
    value, best = result.get_score("c_npmi"), rival.get_score("c_npmi")
    if best - value > max(_MAX_RELATIVE_COHERENCE_GAP * abs(best), _MAX_ABSOLUTE_COHERENCE_GAP):
        yield Diagnostic(
            "low_coherence",
            "Its coherence (c_npmi) is {value:.3f}, against {best:.3f} for {label}. Read the topics of both.",
            value=value,
            best=best,
            label=format_configuration_label(rival.model, [other.model for other in results]),
        )


def _diagnose_topic_count(
    result: ConfigurationScores, results: Sequence[ConfigurationScores], document_count: int
) -> Iterator[Diagnostic]:
    n_topics = result.model.n_topics
    is_small_corpus = document_count < _MIN_DOCUMENTS_PER_TOPIC * n_topics
    if is_small_corpus:
        yield Diagnostic(
            "few_documents_per_topic",
            "With {document_count:,} documents for {n_topics} topics, small changes to the records or the stop words "
            "could change the topics and their number. Comparing seeds does not measure that sensitivity.",
            document_count=document_count,
            n_topics=n_topics,
        )
    tried = sorted({other.model.n_topics for other in results if is_same_family(other.model, result.model)})
    if len(tried) == 1:
        template = "Only {n_topics} topics were tried. Compare other numbers with {param:topics}."
        yield Diagnostic("single_topic_count", template, n_topics=n_topics)
    elif n_topics == tried[-1] and not is_small_corpus:
        template = "{n_topics} is the largest number of topics tried. Add larger values to {param:topics}."
        yield Diagnostic("largest_topic_count", template, n_topics=n_topics)
    elif n_topics == tried[0] > max(2, len(get_seed_words(result.model))) and not _is_fully_reproducible(result):
        template = "{n_topics} is the smallest number of topics tried. Add smaller values to {param:topics}."
        yield Diagnostic("smallest_topic_count", template, n_topics=n_topics)
    if (collapsed_count := result["collapsed_topics"] or 0) >= 0.5:
        template = "About {count:.0f} of the topics are unused or duplicate another topic. Fewer topics may suffice."
        yield Diagnostic("collapsed_topics", template, count=collapsed_count)


def _diagnose_training(result: ConfigurationScores) -> Iterator[Diagnostic]:
    model = result.model
    if isinstance(model, TrainableModel) and result.still_rising:
        yield Diagnostic(
            "not_converged",
            "Some runs did not converge within {iterations:,} iterations, so the likelihood may be still rising. "
            "For a final model, increase {param:iterations}.",
            iterations=model.iterations,
        )
    if model.is_outdated:
        yield Diagnostic(
            "outdated_algorithm",
            "These runs were trained with version {version} of the algorithm, and this release has version {current}. "
            "They remain valid, but repeating the sweep trains a separate configuration with different results.",
            version=model.algorithm,
            current=model.current_algorithm,
        )
