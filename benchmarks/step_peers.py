"""The steps of `steps.py` that other libraries also compute. Each runs on one core."""

from functools import partial

import numpy as np
import pandas as pd
import peer_job
import polars as pl
import pyLDAvis
from gensim.corpora import Dictionary
from harness import limit_to_one_core
from step_timer import N_TOPICS, SEED_COUNT, Peer, StepTimer, build_sweep_command

import topicsound as ts
from topicsound.evaluation.graph_density import get_default_edges_per_node
from topicsound.options import DEFAULT_GRAPH_SAMPLE

_MAX_NEW_DOCUMENTS = 2000
_PEER_INFERENCE_ITERATIONS = 10


@limit_to_one_core()
def time_steps_with_peers(timer: StepTimer) -> None:
    path, cli_study = timer.records_path, timer.directory / "plain_cli_study"
    corpus = timer.time_step(
        "prepare",
        lambda: ts.Study(timer.directory / "plain_study", ts.read(path, text="text")).corpus,
        *["prepare", path, "-o", cli_study, "--text", "text"],
        peer=Peer("gensim", lambda: peer_job.prepare_texts(pl.read_csv(path)["text"])),
    ).result
    study = ts.Study(timer.directory / "plain_study")
    documents = corpus.token_lists()
    model = ts.LDA(N_TOPICS, iterations=timer.iterations, plain=True)
    peer_model = timer.time_step(
        "LDA, plain",
        lambda: study.sweep([model], seeds=1),
        *build_sweep_command(cli_study, model, seed_count=1),
        peer=Peer("tomotopy", lambda: peer_job.train_lda(documents, N_TOPICS, 0, timer.iterations)),
    ).peer_result
    fit = study.fit(model, 0)
    fits = [fit, *model.fit_many(corpus, range(1, SEED_COUNT))]
    _time_graph_metrics(timer, corpus, fits)
    _time_topic_metrics(timer, fits, documents)

    new_documents = documents[:_MAX_NEW_DOCUMENTS]

    def infer_with_tomotopy() -> object:
        peer_documents = [peer_model.make_doc(words) for words in new_documents]
        return peer_model.infer(peer_documents, _PEER_INFERENCE_ITERATIONS, workers=1, together=True)

    peer = Peer("tomotopy", infer_with_tomotopy)
    timer.time_step("transform", lambda: fit.transform(new_documents), peer=peer, is_stateless=True)
    study.score()
    _time_outputs(timer, study, fit)


def _time_graph_metrics(timer: StepTimer, corpus: ts.Corpus, fits: list[ts.Fit]) -> None:
    time_step = partial(timer.time_step, is_stateless=True)
    node_count = min(len(corpus), DEFAULT_GRAPH_SAMPLE)
    edges_per_node = get_default_edges_per_node(node_count)
    doc_topics = [fit.doc_topic[:node_count] for fit in fits]
    reference_sets = [set(cell.split("; ")) for cell in corpus.metadata["references"].fill_null("")[:node_count]]
    graphs, peer_graphs = time_step(
        "semantic graphs",
        lambda: [ts.metrics.semantic_graph(matrix, edges_per_node) for matrix in doc_topics],
        peer=Peer("NumPy", lambda: [peer_job.build_semantic_graph(matrix, edges_per_node) for matrix in doc_topics]),
    )
    reference = time_step(
        "Jaccard graph",
        lambda: ts.metrics.jaccard_graph(reference_sets, edges_per_node),
        peer=Peer("SciPy", lambda: peer_job.build_jaccard_graph(reference_sets, edges_per_node)),
    ).result
    time_step(
        "variability",
        lambda: ts.metrics.variability(graphs),
        peer=Peer("SciPy", lambda: peer_job.compute_variability(peer_graphs)),
    )
    time_step(
        "RGS",
        lambda: ts.metrics.reference_similarity(graphs[0], reference),
        peer=Peer("SciPy", lambda: peer_job.compute_rgs(graphs[0], reference)),
    )


def _time_topic_metrics(timer: StepTimer, fits: list[ts.Fit], documents: list[list[str]]) -> None:
    time_step = partial(timer.time_step, is_stateless=True)
    topic_words = [fit.topic_word for fit in fits]
    time_step(
        "stable topics",
        lambda: ts.metrics.stable_topics(topic_words),
        peer=Peer("NumPy", lambda: peer_job.count_stable_topics(topic_words)),
    )
    time_step(
        "Rényi entropy",
        lambda: ts.metrics.renyi_entropy(topic_words[0]),
        peer=Peer("NumPy", lambda: peer_job.compute_renyi_entropy(topic_words[0])),
    )
    topics = fits[0].top_words()
    peer_texts = peer_job.PreparedTexts(documents, Dictionary(documents))
    for metric in peer_job.COHERENCE_METRICS:
        timer.time_step(
            metric,
            partial(ts.metrics.coherence, topics, fits[0].corpus, metric),
            peer=Peer("gensim", partial(peer_job.compute_coherence, topics, peer_texts, metric)),
        )


def _time_outputs(timer: StepTimer, study: ts.Study, fit: ts.Fit) -> None:
    corpus = fit.corpus
    directory = timer.directory
    pyldavis_arguments = (fit.topic_word, fit.doc_topic, corpus.lengths, corpus.vocabulary, np.bincount(corpus.tokens))
    timer.time_step(
        "report of one run",
        study.report,
        peer=Peer("pyLDAvis", lambda: pyLDAvis.prepare(*pyldavis_arguments, n_jobs=1)),
    )
    timer.time_step(
        "export of the proportions",
        lambda: study.export(directory / "python_doc_topic", only="doc_topic"),
        *["export", study.path, "-o", directory / "cli_doc_topic", "--only", "doc_topic"],
        peer=Peer("pandas", lambda: pd.DataFrame(fit.doc_topic, corpus.ids).to_csv(directory / "peer_doc_topic.csv")),
    )
