"""The stored form of an unfinished Gibbs run.

A checkpoint has the arrays of `Chain.export_state`, and these:

- "done": the number of completed iterations.
- "trace": rows of iteration and log-likelihood per token.
- "work_left": `Checkpoint.remaining_work`.
- "sum_word_topic" and "sum_doc_topic": the accumulators, once the first batch has started.
- "sum_earlier_word_topic" and "sum_earlier_doc_topic": the previous batch's, once the second batch has started.

The phase and the step are not stored, because the plan determines them from the number of iterations.
"""

import numpy as np

from topicsound.models.base import Arrays
from topicsound.models.gibbs.chain import Chain
from topicsound.models.gibbs.trainer import Accumulators, GibbsTrainer, SamplerState, TracePoint
from topicsound.models.trainable import Checkpoint

_ACCUMULATOR_KEYS = ("sum_word_topic", "sum_doc_topic")
_PREVIOUS_ACCUMULATOR_KEYS = ("sum_earlier_word_topic", "sum_earlier_doc_topic")


def create_checkpoint(chain: Chain, state: SamplerState, remaining_work: float) -> Checkpoint:
    """Capture a run between two steps. The arrays are not copied, so the run must not continue in this chain."""
    return Checkpoint(
        {
            **chain.export_state(),
            **_pack_accumulators(state.previous_accumulators, _PREVIOUS_ACCUMULATOR_KEYS),
            **_pack_accumulators(state.accumulators, _ACCUMULATOR_KEYS),
            "done": np.array(state.iteration),
            "trace": np.array(state.trace),
            "work_left": np.array(remaining_work),
        }
    )


def restore_checkpoint(checkpoint: Checkpoint, trainer: GibbsTrainer) -> SamplerState:
    """Restore the trainer's chain, and return the state to continue from. `checkpoint` is not modified."""
    arrays = checkpoint.arrays
    trainer.chain.restore_state(arrays)
    iteration = int(arrays["done"])
    phase_index, step = trainer.plan.locate_iteration(iteration)
    return SamplerState(
        phase_index=phase_index,
        step=step,
        iteration=iteration,
        accumulators=_unpack_accumulators(arrays, _ACCUMULATOR_KEYS),
        previous_accumulators=_unpack_accumulators(arrays, _PREVIOUS_ACCUMULATOR_KEYS),
        trace=[TracePoint(int(row[0]), float(row[1])) for row in arrays["trace"]],
    )


def _pack_accumulators(accumulators: Accumulators | None, keys: tuple[str, str]) -> Arrays:
    return {} if accumulators is None else dict(zip(keys, accumulators, strict=True))


def _unpack_accumulators(arrays: Arrays, keys: tuple[str, str]) -> Accumulators | None:
    return Accumulators(*(arrays[key].copy() for key in keys)) if keys[0] in arrays else None
