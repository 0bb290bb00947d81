"""Training plans: the sequence of phases that a chain passes through, as immutable data.

The plain plan is the papers' method: a fixed number of iterations, and an estimate from the last sample.

The refined plan depends less on the seed. A plain chain often stays in a mode where one true topic is split and two
others are fused. With extra topics, every true topic gets at least one, and merging then removes the splits. A small
beta also fixes each rare word in the topic where it first accumulated. Tempering, with larger priors, releases it. The
samples taken after each return to the target priors therefore differ, and their mean depends little on the seed.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

lazy from topicsound.corpus.corpus import Corpus

PRIOR_UPDATE_INTERVAL = 10
MAX_BATCH_SIZE = 8
"""A cycle tempers, re-equilibrates and samples. The estimate is the mean over the last two batches of cycles."""
_MIN_BATCH_SIZE = 3
_FULL_PLAN_TOKENS_PER_ITERATION = 5000  # 5 million tokens at the default of 1,000 iterations
_DEFAULT_ITERATIONS = 1000

_PLAIN_TRACE_POINTS = 20
_PLAIN_MAX_BURN_IN_ITERATIONS = 200

# These three phases shrink in proportion if a run may use fewer than NOMINAL_ITERATIONS.
_INITIAL_ITERATIONS = 100
_ITERATIONS_PER_MERGE_ROUND = 8
_BURN_IN_ITERATIONS = 50
_MERGE_ROUNDS = 10

_TEMPERED_ITERATIONS = 15
_EQUILIBRATION_ITERATIONS = 4
_SAMPLING_ITERATIONS = 8
_CYCLE_ITERATIONS = _TEMPERED_ITERATIONS + _EQUILIBRATION_ITERATIONS + _SAMPLING_ITERATIONS
_MERGE_ITERATIONS = _MERGE_ROUNDS * _ITERATIONS_PER_MERGE_ROUND

NOMINAL_ITERATIONS = (
    _INITIAL_ITERATIONS + _MERGE_ITERATIONS + _BURN_IN_ITERATIONS + 2 * MAX_BATCH_SIZE * _CYCLE_ITERATIONS
)
"""The length of a refined run with full batches that converges at the first test."""
EXTRA_TOPICS_FRACTION = (_INITIAL_ITERATIONS + _MERGE_ITERATIONS / 2) / NOMINAL_ITERATIONS
"""The approximate fraction of those iterations that run with the extra topics."""

_MIN_ITERATIONS_FOR_EXTRA_TOPICS = 50
_MAX_TOPICS_FOR_EXTRA_TOPICS = 1000
_TEMPERED_BETA_FRACTION = 0.15  # of the mean count of a word in a topic
_INITIAL_ALPHA_FRACTION = 0.2  # of the mean document length


class Priors(NamedTuple):
    """Symmetric Dirichlet priors."""

    alpha_sum: float
    beta: float


@dataclass(frozen=True)
class Phase:
    """Consecutive iterations that are treated alike. A phase without iterations still performs its entry actions.

    Attributes
    ----------
    merge_count
        On entry, this many pairs of topics are merged.
    priors
        On entry, after any merges, the chain takes these priors. None keeps the current ones.
    starts_batch
        On entry, the current accumulators become the previous ones, and new ones start at zero.
    accumulates
        After each iteration, the counts are added to the current accumulators.
    records_trace
        After the last iteration, the log-likelihood is appended to the trace.
    tests_convergence
        After that, training stops if the last batch has barely improved on the one before.
    """

    iteration_count: int
    merge_count: int = 0
    priors: Priors | None = None
    starts_batch: bool = False
    accumulates: bool = False
    records_trace: bool = False
    tests_convergence: bool = False


@dataclass(frozen=True)
class TrainingPlan:
    """The phases of a run that does not converge. Convergence only truncates them.

    Attributes
    ----------
    sample_count
        The number of samples in the estimate. It does not depend on where the run stops, because all batches of a plan
        that tests convergence have the same size.
    learn_priors_after
        The priors are re-estimated only after this many iterations. None keeps them fixed.
    batch_size
        The number of cycles in each batch that a test of convergence compares.
    """

    phases: tuple[Phase, ...]
    sample_count: int
    learn_priors_after: int | None
    batch_size: int = MAX_BATCH_SIZE

    def locate_iteration(self, iteration: int) -> tuple[int, int]:
        """Return the index of the phase, and the step within it, that follow `iteration` completed iterations."""
        step = iteration
        for phase_index, phase in enumerate(self.phases):
            if step < phase.iteration_count:
                return phase_index, step
            step -= phase.iteration_count
        raise ValueError(f"iteration is {iteration}, but the plan ends after {iteration - step} iterations.")

    def is_prior_update_due(self, iteration: int) -> bool:
        """Return whether the priors are re-estimated after this iteration, which counts from 1."""
        if self.learn_priors_after is None:
            return False
        return iteration > self.learn_priors_after and iteration % PRIOR_UPDATE_INTERVAL == 0


def count_initial_topics(n_topics: int, iterations: int) -> int:
    """Count the topics that a refined run starts with."""
    if iterations < _MIN_ITERATIONS_FOR_EXTRA_TOPICS or n_topics > _MAX_TOPICS_FOR_EXTRA_TOPICS:
        return n_topics
    return n_topics + min(max(2 * n_topics, 10), 100)


def choose_batch_size(token_count: int, iterations: int) -> int:
    """Choose fewer cycles per batch for a large corpus, unless `iterations` is raised in proportion to its size."""
    max_token_count = _FULL_PLAN_TOKENS_PER_ITERATION * max(iterations, _DEFAULT_ITERATIONS)
    return min(MAX_BATCH_SIZE, max(_MIN_BATCH_SIZE, MAX_BATCH_SIZE * max_token_count // max(token_count, 1)))


def count_nominal_iterations(batch_size: int) -> int:
    """Count the iterations that a refined run needs for its first test of convergence, rounded up."""
    return math.ceil(NOMINAL_ITERATIONS * batch_size / MAX_BATCH_SIZE)


def build_plain_plan(iterations: int, *, learn_priors: bool) -> TrainingPlan:
    """Plan exactly `iterations` iterations, with trace points at equal intervals that end at the last one."""
    interval = max(PRIOR_UPDATE_INTERVAL, iterations // _PLAIN_TRACE_POINTS)
    interval_count, remainder = divmod(iterations, interval)
    phases = [Phase(remainder, records_trace=True)] if remainder else []
    phases += [Phase(interval, records_trace=True) for _ in range(interval_count)]
    burn_in_iterations = min(_PLAIN_MAX_BURN_IN_ITERATIONS, iterations // 4)
    return TrainingPlan(tuple(phases), sample_count=1, learn_priors_after=burn_in_iterations if learn_priors else None)


def build_refined_plan(
    corpus: Corpus,
    n_topics: int,
    iterations: int,
    priors: Priors,
    *,
    learn_priors: bool,
    batch_size: int = MAX_BATCH_SIZE,
) -> TrainingPlan:
    """Plan at most `iterations` iterations: extra topics, merging, burn-in, and batches of sampling cycles.

    The first three shrink in proportion to `batch_size`.
    """
    scale = min(batch_size / MAX_BATCH_SIZE, iterations / NOMINAL_ITERATIONS)
    phases = _plan_merging(corpus, n_topics, count_initial_topics(n_topics, iterations), priors, scale)
    merge_end = _count_iterations(phases)

    # Tempering would overwrite learned priors, so it applies only to fixed ones.
    tempered_priors = Priors(2 * priors.alpha_sum, _compute_tempered_beta(corpus, n_topics, priors.beta))
    phases.append(Phase(int(scale * _BURN_IN_ITERATIONS), priors=priors if learn_priors else tempered_priors))

    def plan_batch(cycle_count: int, cycle_length: int = _CYCLE_ITERATIONS) -> list[Phase]:
        sample_count = max(1, cycle_length * _SAMPLING_ITERATIONS // _CYCLE_ITERATIONS)
        if learn_priors or cycle_length < _CYCLE_ITERATIONS:
            cycle = [Phase(cycle_length - sample_count, priors=None if learn_priors else priors)]
        else:
            cycle = [
                Phase(_TEMPERED_ITERATIONS, priors=tempered_priors),
                Phase(_EQUILIBRATION_ITERATIONS, priors=priors),
            ]
        cycle.append(Phase(sample_count, accumulates=True, records_trace=True))
        batch = cycle * cycle_count
        batch[0] = replace(batch[0], starts_batch=True)
        return batch

    # The first two batches divide the remaining iterations. Later batches run only at their full size.
    remaining = iterations - _count_iterations(phases)
    first_cycle_count = min(batch_size, max(1, remaining // (2 * _CYCLE_ITERATIONS)))
    first_batch = plan_batch(first_cycle_count, min(_CYCLE_ITERATIONS, remaining))
    remaining -= _count_iterations(first_batch)
    later_batch = []
    later_batch_count = 0
    if remaining >= _CYCLE_ITERATIONS:
        later_batch = plan_batch(min(batch_size, remaining // _CYCLE_ITERATIONS))
        later_batch[-1] = replace(later_batch[-1], tests_convergence=iterations >= count_nominal_iterations(batch_size))
        later_batch_count = max(1, remaining // (batch_size * _CYCLE_ITERATIONS))

    return TrainingPlan(
        phases=tuple(phases + first_batch + later_batch * later_batch_count),
        sample_count=sum(phase.iteration_count for phase in first_batch + later_batch if phase.accumulates),
        learn_priors_after=merge_end if learn_priors else None,
        batch_size=batch_size,
    )


def _plan_merging(corpus: Corpus, n_topics: int, initial_topic_count: int, priors: Priors, scale: float) -> list[Phase]:
    """Plan the iterations with extra topics, and the rounds that merge them down to `n_topics`."""
    extra_topic_count = initial_topic_count - n_topics
    if not extra_topic_count:
        return []
    initial_priors = compute_initial_priors(corpus, initial_topic_count, priors)
    phases = [Phase(int(scale * _INITIAL_ITERATIONS), priors=initial_priors)]
    for remaining_rounds in range(_MERGE_ROUNDS, 0, -1):
        # The last merges are the least certain, so later rounds make fewer of them.
        merge_count = math.ceil(extra_topic_count * 2 / (remaining_rounds + 1))
        extra_topic_count -= merge_count
        phases.append(Phase(int(scale * _ITERATIONS_PER_MERGE_ROUND), merge_count=merge_count, priors=initial_priors))
    return phases


def compute_initial_priors(corpus: Corpus, initial_topic_count: int, priors: Priors) -> Priors:
    """Compute the priors of the iterations with extra topics."""
    # A large beta would empty the extra topics, unless a large alpha keeps them in use.
    return Priors(
        max(priors.alpha_sum, _INITIAL_ALPHA_FRACTION * corpus.n_tokens / len(corpus)),
        _compute_tempered_beta(corpus, initial_topic_count, priors.beta),
    )


def _compute_tempered_beta(corpus: Corpus, n_topics: int, beta: float) -> float:
    return max(beta, _TEMPERED_BETA_FRACTION * corpus.n_tokens / (n_topics * corpus.n_words))


def _count_iterations(phases: list[Phase]) -> int:
    return sum(phase.iteration_count for phase in phases)
