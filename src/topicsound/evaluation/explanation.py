"""The recommendation: the selected configuration, with the reasons for it and the warnings about it."""

from collections.abc import Callable, Iterator, Sequence

from topicsound.diagnostics import Diagnostic
from topicsound.evaluation.comparison import filter_by_metric, find_best, has_structure
from topicsound.evaluation.confidence import assess_count_confidence, assess_topic_confidence, diagnose_configuration
from topicsound.evaluation.configuration_scores import ConfigurationScores
from topicsound.evaluation.delivery import has_consensus
from topicsound.evaluation.registry import METRICS
from topicsound.evaluation.results import Recommendation
from topicsound.evaluation.selection import (
    find_statistical_ties,
    get_ranking_metric,
    rank_configurations,
    select_configuration,
)
from topicsound.evaluation.support import TopicSupport
from topicsound.evaluation.training_samples import (
    filter_by_training_sample,
    find_sample_counterpart,
    list_sample_rivals,
)
from topicsound.models.gibbs.base import get_training_sample_size
from topicsound.models.labels import format_configuration_label
from topicsound.models.seed_words import diagnose_missing_subjects, get_seed_words

_RANKING_LABELS = {
    "selection_score": "selection score",
    "rgs": "agreement with the metadata (RGS)",
    "c_npmi": "coherence (c_npmi)",
}

LabelFormatter = Callable[[Sequence[ConfigurationScores]], str]


def recommend_configuration(
    results: list[ConfigurationScores], document_count: int, get_support: Callable[[ConfigurationScores], TopicSupport]
) -> Recommendation:
    """Select a configuration. `get_support` assesses the topics of the model that a configuration delivers."""
    # A user who passes seed words asks for those topics, so other configurations do not compete.
    requested = [result for result in results if get_seed_words(result.model)] or results
    selected = select_configuration(requested)
    candidates = filter_by_training_sample(requested, selected)
    ranked = rank_configurations(candidates)
    models = [result.model for result in results]

    def format_labels(subset: Sequence[ConfigurationScores]) -> str:
        return "; ".join(format_configuration_label(result.model, models) for result in subset)

    tied = find_statistical_ties(candidates, selected)
    rank_reasons = list(_explain_rank(ranked, tied, format_labels))
    if len(candidates) < len(requested):
        sample_reasons, sample_tied = _explain_samples(requested, selected, format_labels)
        rank_reasons = [*(rank_reasons if len(ranked) > 1 else ()), *sample_reasons]
        tied += sample_tied
    tied_topic_counts = [result.model.n_topics for result in (selected, *tied)]
    clear_structure = has_structure(candidates)
    is_consensus = has_consensus(selected.model, len(selected.seeds))
    support = get_support(selected)
    return Recommendation(
        configuration=selected,
        seed=selected.medoid_seed,
        is_consensus=is_consensus,
        reasons=[
            *rank_reasons,
            *_explain_seeding(len(results) - len(requested)),
            *_explain_score(selected, document_count),
            *_explain_delivery(selected, is_consensus=is_consensus),
        ],
        cautions=[
            *filter(None, [diagnose_missing_subjects(filter(None, support.seeded_names))]),
            *_diagnose_selection(ranked, clear_structure, format_labels),
            *diagnose_configuration(selected, results, document_count),
        ],
        tied=[result.model for result in tied],
        topics_range=(min(tied_topic_counts), max(tied_topic_counts)),
        clear_structure=clear_structure,
        confidence=assess_topic_confidence(selected, support),
        count_confidence=assess_count_confidence(selected, results),
        alone={
            name: find_best(results, name).model
            for name, spec in METRICS.items()
            if spec.ranks_configurations and len(filter_by_metric(results, name)) > 1
        },
    )


def _make_reason(code: str, template: str, **values: object) -> Diagnostic:
    return Diagnostic(code, template, severity="info", **values)


def _explain_seeding(unseeded_count: int) -> Iterator[Diagnostic]:
    if unseeded_count:
        template = (
            "Only configurations with the study's seed words compete. To return to the others ({count}), call "
            "{command:sweep} with {param:seed_words='none'}."
        )
        yield _make_reason("seeded_only", template, count=unseeded_count)


def _explain_samples(
    results: Sequence[ConfigurationScores], selected: ConfigurationScores, format_labels: LabelFormatter
) -> tuple[list[Diagnostic], list[ConfigurationScores]]:
    """Explain the configurations that were trained on other documents, and list those that tie on a sample."""
    counterpart = find_sample_counterpart(results, selected)
    ranked = rank_configurations(list_sample_rivals(results, counterpart)) if counterpart else []
    if len(ranked) < 2 or ranked[0] is not counterpart:
        template = "Configurations that were trained on fewer documents do not compete."
        return [_make_reason("same_documents_only", template)], []
    tied = find_statistical_ties(ranked, ranked[0])
    template = "It leads on a sample of {size:,} documents, and was then trained on all."
    reason = _make_reason("sample_leader", template, size=get_training_sample_size(ranked[0].model))
    return [reason, *_explain_rank(ranked, tied, format_labels, " on the sample")], tied


def _explain_rank(
    ranked: Sequence[ConfigurationScores],
    tied: Sequence[ConfigurationScores],
    format_labels: LabelFormatter,
    scope: str = "",
) -> Iterator[Diagnostic]:
    metric = get_ranking_metric(ranked[0])
    comparable = [result for result in filter_by_metric(ranked, metric) if get_ranking_metric(result) == metric]
    if len(ranked) == 1:
        yield _make_reason("only_configuration", "It is the only trained configuration.")
    elif len(comparable) > 1:
        value, next_value = (format(result[metric], METRICS[metric].format) for result in comparable[:2])
        yield _make_reason(
            metric,
            "Its {metric}, {value}, is the highest of {count} configurations. The next is {next_value}, for {label}.",
            metric=_RANKING_LABELS[metric] + scope,
            value=value,
            count=len(comparable),
            next_value=next_value,
            label=format_labels(comparable[1:2]),
        )
    if tied:
        template = "These configurations score within two standard errors of it: {labels}."
        yield _make_reason("tied", template, labels=format_labels(tied))


def _explain_score(selected: ConfigurationScores, document_count: int) -> Iterator[Diagnostic]:
    if (terms := selected.selection_terms) is None:
        return
    reproducible = selected.scores["reproducible_topics"]
    template = (
        "Its selection score starts from the {count:.1f} topics that one run shares with another on average. It "
        "subtracts two standard errors, {error:.1f}, and a cost of {cost:.1f} for {n_topics} topics. On "
        "{document_count:,} documents, each topic beyond {base_count} costs more."
    )
    if terms.lift:
        template += (
            " The remainder is multiplied by {lift:.1f}: the agreement with {reference} (RGS {rgs:.3f}), relative to "
            "that of shuffled metadata ({baseline:.4f})."
        )
    yield _make_reason(
        "score_terms",
        template,
        count=reproducible.value,
        error=2 * reproducible.standard_error,
        cost=terms.cost,
        n_topics=selected.model.n_topics,
        document_count=document_count,
        base_count=terms.base_topic_count,
        lift=terms.lift,
        reference=next(iter(selected.rgs_by_reference), None),
        rgs=selected["rgs"],
        baseline=selected.permutation_baseline,
    )


def _explain_delivery(selected: ConfigurationScores, *, is_consensus: bool) -> Iterator[Diagnostic]:
    run_count = len(selected.seeds)
    if is_consensus:
        template = "The model is the consensus of its {count} runs: each topic is the mean of their matching topics."
        yield _make_reason("consensus", template, count=run_count)
    elif run_count > 2 and selected.has_score("scale_free_variability"):
        template = "Seed {seed} is the most typical of the {count} runs: its document graph is closest to the others."
        yield _make_reason("medoid_seed", template, seed=selected.medoid_seed, count=run_count)


def _diagnose_selection(
    ranked: Sequence[ConfigurationScores], clear_structure: bool | None, format_labels: LabelFormatter
) -> Iterator[Diagnostic]:
    selected = ranked[0]
    if clear_structure is False:
        yield Diagnostic(
            "no_structure",
            "No clear structure: runs with different seeds have no distinct topics in common. "
            "Do not rely on these topics.",
        )
    if len(selected.seeds) > 1 and (unscored := [result for result in ranked if len(result.seeds) == 1]):
        template = "These configurations have one run, so they have no selection score and rank last: {labels}."
        yield Diagnostic("single_runs", template, labels=format_labels(unscored))
    if selected.exceeds_baseline:
        return
    basis = "agreement between seeds" if selected.selection_terms else "coherence"
    if selected.has_score("rgs"):
        yield Diagnostic(
            "weak_reference",
            "It does not agree with the metadata clearly better than with shuffled metadata, so its rank is based on "
            "{basis}. That is weaker evidence.",
            basis=basis,
        )
    else:
        template = "There is no reference, so the selection is based on {basis}. That is weaker evidence."
        yield Diagnostic("no_reference", template, basis=basis)
