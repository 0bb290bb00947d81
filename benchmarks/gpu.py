"""Check every CUDA path against the CPU, and time both. Each check runs in its own process, on generated corpora."""

import argparse
import string
import subprocess
import sys
import tempfile
import warnings
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl
import torch
from harness import format_speed_up, measure_wall_time, print_header, print_row
from scale import generate_corpus
lazy from transformers import BertConfig, BertModel, BertTokenizer

import topicsound as ts
from topicsound.embeddings.encoding import embed_texts

TOPIC_COUNT = 50
TIMEOUT_SECONDS = 480
MAX_LIKELIHOOD_LOSS = 0.03  # in nats per token


def create_corpus(n_documents):
    """Generate a corpus whose vocabulary grows with its size, as a real one's does."""
    corpus = generate_corpus(n_documents, int(130 * n_documents**0.5), TOPIC_COUNT)
    return ts.filter_corpus(corpus, generic_words="keep")


def print_comparison(label, cpu_seconds, gpu_seconds, result, *, has_passed):
    verdict = "ok" if has_passed else "FAILED"
    speed_up = format_speed_up(gpu_seconds, cpu_seconds)
    print_row(label, f"{cpu_seconds:.3g}", f"{gpu_seconds:.3g}", speed_up, result, verdict)
    return has_passed


def are_runs_identical(first, second):
    return all(np.array_equal(array, second.arrays[key]) for key, array in first.arrays.items())


def check_neural(device, sizes):
    """Train each neural model briefly, against one core. The device must repeat its run beside another one."""
    small_corpus, large_corpus = create_corpus(sizes[0]), create_corpus(sizes[-1])
    cases = [(small_corpus, 5, False), (small_corpus, 2, True), (large_corpus, 2, False)]
    model_classes = (partial(ts.ETM, embeddings="scratch"), ts.GSM, ts.WLDA, ts.WTMGMM)
    for (corpus, epoch_count, plain), model_class in product(cases, model_classes):
        model = model_class(TOPIC_COUNT, iterations=epoch_count, plain=plain)
        concurrent_fits = model.replace(device=device).fit_many(corpus, 2)
        gpu_seconds, gpu_fit = measure_wall_time(model.replace(device=device).fit, corpus)
        cpu_seconds, cpu_fit = measure_wall_time(model.fit, corpus)
        expected, actual = cpu_fit.log_likelihood, gpu_fit.log_likelihood
        is_repeated = are_runs_identical(gpu_fit, concurrent_fits[0])
        label = f"{model.label}{', plain' * plain}, {len(corpus):,} documents, {epoch_count} epochs"
        result = f"log-likelihood {actual:.4f}, CPU {expected:.4f}{', not repeated' * (not is_repeated)}"
        has_passed = is_repeated and actual > expected - MAX_LIKELIHOOD_LOSS
        yield print_comparison(label, cpu_seconds, gpu_seconds, result, has_passed=has_passed)


def check_graphs(device, sizes):
    """Build the semantic graph, against all cores."""
    for n_documents in sizes:
        for n_topics in (TOPIC_COUNT, 400):
            doc_topic = np.random.default_rng(0).dirichlet(np.full(n_topics, 5 / n_topics), n_documents)
            for name in (device, "cpu"):
                ts.metrics.semantic_graph(doc_topic[:1000], device=name)  # compiles the kernels
            gpu_seconds, actual = measure_wall_time(ts.metrics.semantic_graph, doc_topic, device=device)
            cpu_seconds, expected = measure_wall_time(ts.metrics.semantic_graph, doc_topic)
            label = f"Graph, {n_documents:,} documents, K = {n_topics}"
            yield print_comparison(
                label, cpu_seconds, gpu_seconds, "same bits", has_passed=not (actual != expected).nnz
            )


def check_transformer(device, sizes):
    """Embed texts, against all cores, with random weights in the shape of MiniLM, which needs no download."""
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *string.ascii_lowercase]
    letters = np.random.default_rng(0).choice(vocabulary[5:], (sizes[0] // 10, 200))
    texts = pl.DataFrame({"heading": "a", "text": [" ".join(row) for row in letters]})
    config = BertConfig(hidden_size=384, num_hidden_layers=6, intermediate_size=1536, vocab_size=len(vocabulary))
    results = {}
    with tempfile.TemporaryDirectory() as directory:
        BertModel(config).save_pretrained(directory)
        BertTokenizer({word: index for index, word in enumerate(vocabulary)}).save_pretrained(directory)
        for name in (device, "cpu"):
            embed_texts(directory, texts[:32], name)  # loads the model
            results[name] = measure_wall_time(embed_texts, directory, texts, name)
    error = np.linalg.norm(results[device].result - results["cpu"].result) / np.linalg.norm(results["cpu"].result)
    label, result = f"Sentence-transformer, {len(texts):,} texts", f"relative error {error:.1e}"
    yield print_comparison(label, results["cpu"].seconds, results[device].seconds, result, has_passed=error < 1e-4)


CHECKS = {name.removeprefix("check_"): check for name, check in list(globals().items()) if name.startswith("check_")}


def run_check_in_subprocess(name, arguments):
    """Return whether a check passes. Its traceback, if any, goes to standard error."""
    command = [sys.executable, Path(__file__), "--in-process", "--checks", name, "--device", arguments.device]
    try:
        return not subprocess.call([*command, "--sizes", *map(str, arguments.sizes)], timeout=TIMEOUT_SECONDS)
    except subprocess.TimeoutExpired:
        return False


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--checks", nargs="+", default=list(CHECKS), choices=CHECKS, help="the checks to run")
    parser.add_argument("--device", default="cuda", help="the device to check")
    parser.add_argument("--sizes", nargs="+", type=int, default=[10_000, 200_000], help="the numbers of documents")
    parser.add_argument("--in-process", action="store_true", help="run the checks in this process, without a header")
    arguments = parser.parse_args()
    if arguments.in_process:
        warnings.filterwarnings("ignore", ".*topics are unused")  # a few epochs do not separate the topics
        outcomes = [passed for name in arguments.checks for passed in CHECKS[name](arguments.device, arguments.sizes)]
        sys.exit(not all(outcomes))
    if arguments.device != "cpu":
        print(torch.cuda.get_device_name(arguments.device), end=", ")
    print_header(["check", "CPU s", "GPU s", "speed-up", "result", "verdict"], packages=["torch"])
    failed_checks = [name for name in arguments.checks if not run_check_in_subprocess(name, arguments)]
    sys.exit(f"These checks failed or timed out: {', '.join(failed_checks)}." if failed_checks else 0)


if __name__ == "__main__":
    main()
