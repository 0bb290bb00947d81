"""Gibbs sampling from given topics and proportions, which keeps the order of the topics."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from topicsound._internal.jit import compile_kernel
from topicsound._internal.parallel import WorkCallback
from topicsound.corpus.corpus import Corpus
from topicsound.models.base import Arrays
from topicsound.models.gibbs.factory import create_lda_chain
from topicsound.models.gibbs.plan import Priors, TrainingPlan, build_refined_plan
from topicsound.models.gibbs.run_arrays import pack_run
from topicsound.models.gibbs.seeding import SeededChain
from topicsound.models.gibbs.trainer import GibbsTrainer

_PLANNED_ITERATIONS = 170  # of a refined plan, whose sampling cycles take 108


def continue_run(
    corpus: Corpus,
    doc_topic: NDArray[np.float64],
    topic_word: NDArray[np.float64],
    priors: Priors,
    pseudo_counts: sparse.coo_array | None,
    seed: int,
    on_work: WorkCallback,
) -> Arrays:
    """Draw each token's topic from the two matrices, and average later samples.

    `pseudo_counts` is the prior of any seeded topics, with shape (words, topics). `on_work` receives a total of 1.
    """
    n_topics = len(topic_word)
    alpha = np.full(n_topics, priors.alpha_sum / n_topics)
    chain = create_lda_chain(corpus, alpha, priors.beta, seed, pseudo_counts)
    schedule = chain.schedule
    row_topic = doc_topic[np.argsort(schedule.doc_rows)].astype(np.float32)
    uniforms = (np.random.SFC64(seed).random_raw(corpus.n_tokens) >> np.uint64(40)).astype(np.float32) * np.float32(
        2**-24
    )
    word_topic = np.ascontiguousarray((topic_word / topic_word.max(axis=0).clip(1e-300)).T, np.float32)
    chain.assign_topics(_draw_topics(schedule.rows, schedule.words, row_topic, word_topic, uniforms), alpha)

    plan = _plan_cycles(corpus, n_topics, priors)
    iteration_count = sum(phase.iteration_count for phase in plan.phases)
    trainer = GibbsTrainer(chain, plan)
    state = trainer.create_initial_state()
    while not state.is_finished:
        trainer.run_step(state)
        on_work(1 / iteration_count)
    estimate = trainer.compute_estimate(state)
    if isinstance(chain, SeededChain):
        estimate = chain.remove_pseudo_counts(estimate)
    return pack_run(chain, estimate, np.arange(n_topics))


def _plan_cycles(corpus: Corpus, n_topics: int, priors: Priors) -> TrainingPlan:
    """Plan the sampling cycles of a refined run, without the phases that find the topics."""
    plan = build_refined_plan(corpus, n_topics, _PLANNED_ITERATIONS, priors, learn_priors=False)
    first_index = next(index for index, phase in enumerate(plan.phases) if phase.starts_batch)
    return replace(plan, phases=plan.phases[first_index:])


@compile_kernel
def _draw_topics(
    rows: NDArray[np.uint32],
    words: NDArray[np.uint32],
    row_topic: NDArray[np.float32],
    word_topic: NDArray[np.float32],
    uniforms: NDArray[np.float32],
) -> NDArray[np.uint16]:
    """Draw one topic for each of `uniforms`, with a weight that is the product of its row's and its word's."""
    n_topics = row_topic.shape[1]
    topics = np.empty(len(uniforms), np.uint16)
    cumulative_weights = np.empty(n_topics, np.float32)
    for token in range(len(uniforms)):
        total = np.float32(0)
        for topic in range(n_topics):
            total += row_topic[rows[token], topic] * word_topic[words[token], topic]
            cumulative_weights[topic] = total
        threshold = uniforms[token] * total
        selected = 0
        for topic in range(n_topics - 1):
            selected += cumulative_weights[topic] <= threshold
        topics[token] = selected
    return topics
