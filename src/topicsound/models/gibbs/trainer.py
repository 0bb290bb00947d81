"""The state machine that advances a chain through a training plan, one iteration at a time."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from topicsound.models.gibbs.chain import Chain
from topicsound.models.gibbs.counts import Counts
from topicsound.models.gibbs.hyperparameters import estimate_alpha, estimate_beta
from topicsound.models.gibbs.merging import compute_merge_mapping
from topicsound.models.gibbs.plan import Phase, TrainingPlan

_CONVERGENCE_TOLERANCE = 0.001  # the relative gain in mean log-likelihood from one batch to the next


class TracePoint(NamedTuple):
    iteration: int
    log_likelihood: float


class Accumulators(NamedTuple):
    """The chain's dense count tables, summed over the samples of one batch."""

    word_topic: NDArray[Any]
    doc_topic: NDArray[Any]


@dataclass
class SamplerState:
    """The progress of a run. Together with the chain, it determines the rest of the run.

    Between two steps, the entry actions of the current phase have been performed, and it has an iteration left.

    Attributes
    ----------
    phase_index
        The index of the current phase in the plan.
    step
        The number of iterations completed in the current phase.
    iteration
        The number of iterations completed in all phases.
    accumulators, previous_accumulators
        The sums of the current batch and of the one before it, or None if that batch does not exist.
    """

    phase_index: int = 0
    step: int = 0
    iteration: int = 0
    accumulators: Accumulators | None = None
    previous_accumulators: Accumulators | None = None
    trace: list[TracePoint] = field(default_factory=list)
    has_converged: bool = False
    is_finished: bool = False


class Estimate(NamedTuple):
    """The result of a run. `counts` are sums over `sample_count` samples."""

    counts: Counts
    sample_count: int
    trace: list[TracePoint]
    has_converged: bool


@dataclass(frozen=True)
class GibbsTrainer:
    """Applies a plan to a chain. All progress is in the chain and in the `SamplerState` that the methods receive."""

    chain: Chain
    plan: TrainingPlan

    def create_initial_state(self) -> SamplerState:
        """Prepare a new chain for its first iteration, and return the corresponding state."""
        state = SamplerState(phase_index=-1)
        self._enter_next_phase(state)
        return state

    def run_step(self, state: SamplerState) -> None:
        """Run one iteration, and update `state` in place. It must not be finished."""
        chain = self.chain
        phase = self.plan.phases[state.phase_index]
        chain.run_iteration()
        state.iteration += 1
        state.step += 1
        if self.plan.is_prior_update_due(state.iteration):
            counts = chain.copy_counts()
            chain.alpha = estimate_alpha(counts, chain.alpha)
            chain.beta = estimate_beta(counts, chain.beta)
        if phase.accumulates:
            assert state.accumulators is not None
            chain.accumulate_tables(*state.accumulators)
        if state.step == phase.iteration_count:
            self._finish_phase(phase, state)

    def compute_estimate(self, state: SamplerState) -> Estimate:
        """Sum the last two batches of a finished run, or take the last sample if the plan has no batches."""
        if state.accumulators is None:
            counts = self.chain.copy_counts()
        else:
            previous_totals = state.previous_accumulators or (0, 0)
            totals = (current + previous for current, previous in zip(state.accumulators, previous_totals, strict=True))
            counts = Counts(*map(self.chain.compress_table, totals))
        return Estimate(counts, self.plan.sample_count, state.trace, state.has_converged)

    def _finish_phase(self, phase: Phase, state: SamplerState) -> None:
        if phase.records_trace:
            state.trace.append(TracePoint(state.iteration, self.chain.compute_log_likelihood()))
        state.has_converged = phase.tests_convergence and _has_converged(state.trace, self.plan.batch_size)
        state.is_finished = state.has_converged or state.phase_index == len(self.plan.phases) - 1
        if not state.is_finished:
            self._enter_next_phase(state)

    def _enter_next_phase(self, state: SamplerState) -> None:
        """Perform the entry actions of the following phases, up to the first one that has an iteration."""
        state.step = 0
        while True:
            state.phase_index += 1
            phase = self.plan.phases[state.phase_index]
            if phase.merge_count:
                self._merge_topics(phase.merge_count)
            if phase.priors is not None:
                self.chain.alpha = np.full(self.chain.n_topics, phase.priors.alpha_sum / self.chain.n_topics)
                self.chain.beta = phase.priors.beta
            if phase.starts_batch:
                state.previous_accumulators = state.accumulators
                state.accumulators = Accumulators(*map(self.chain.allocate_accumulator, self.chain.get_tables()))
            if phase.iteration_count:
                return

    def _merge_topics(self, merge_count: int) -> None:
        chain = self.chain
        chain.relabel_topics(
            compute_merge_mapping(chain.compute_merge_gains(), merge_count), chain.alpha[:-merge_count]
        )


def _has_converged(trace: list[TracePoint], batch_size: int) -> bool:
    """Compare the mean log-likelihoods of the last two batches. The trace has one point for each cycle."""
    log_likelihoods = [point.log_likelihood for point in trace[-2 * batch_size :]]
    previous_mean = float(np.mean(log_likelihoods[:batch_size]))
    current_mean = float(np.mean(log_likelihoods[batch_size:]))
    return current_mean - previous_mean < _CONVERGENCE_TOLERANCE * abs(current_mean)
