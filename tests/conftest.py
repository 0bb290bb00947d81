import gc
import os
import shutil
import sys
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from small_grid import SMALL_GRID

import topicsound as ts
from topicsound.cli.main import main
from topicsound.corpus.demo import generate_demo_records

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=25, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

INJECTION_PAYLOADS = [
    '"></script><img src=x onerror=alert(1)>',
    "=1+1",
    "{=A1}",
    "<!--<script>",
    "<b>&amp;%{x}\x01",
    "@a",
    "$x$",
]


# One worker compiles the samplers while the other tests the readers. Files with few but slow tests follow.
FIRST_FILES = (
    "test_docs.py",
    *("test_databases.py", "test_fuzz.py", "test_fields.py", "test_cleaning.py", "test_terms.py", "test_languages.py"),
    *("test_read.py", "test_decoding.py", "test_public_exports.py", "test_corpus.py"),
    *("test_browser.py", "test_process.py", "test_dask.py"),
)


def pytest_configure(config):
    """Set up the process that starts the workers, whose environment they and their subprocesses inherit."""
    # By default, the idle threads of OpenMP and OpenBLAS spin on the core that the other worker needs.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    config.option.loadscopereorder = False  # `pytest_collection_modifyitems` orders the files
    gc.set_threshold(100_000)  # imports and compilation allocate millions of objects that stay alive


def pytest_collection_modifyitems(items):
    """Run `FIRST_FILES` and then the largest ones first, so that no worker is idle for long at the end."""
    test_counts = Counter(item.path for item in items)
    ranks = {name: rank for rank, name in enumerate(FIRST_FILES)}
    items.sort(key=lambda item: (ranks.get(item.path.name, len(ranks)), -test_counts[item.path], item.path))


def pytest_collection_finish():
    """Exclude the imported libraries' millions of objects from garbage collection, which would scan them repeatedly."""
    gc.freeze()


@pytest.fixture(scope="session")
def records():
    return generate_demo_records(300)


@pytest.fixture(scope="session")
def corpus(records):
    return ts.read(records)


@pytest.fixture(scope="session")
def planted():
    """A synthetic corpus with planted topics."""
    return ts.synthetic_corpus(600, n_topics=5, n_words=300, beta=0.05, lengths=(40, 80), seed=1)


@pytest.fixture(scope="session")
def scored_study(corpus, tmp_path_factory):
    """A trained and scored study. Tests must not modify it."""
    study = ts.Study(tmp_path_factory.mktemp("scored") / "étude 1", corpus)
    study.sweep(topics=[3, 8, 16], alpha_sum=[1, 5], seeds=4, iterations=150)
    study.score(["references", "keywords"])
    return study


@pytest.fixture
def study(scored_study, tmp_path):
    """A copy of `scored_study` that a test may modify."""
    return ts.Study(shutil.copytree(scored_study.path, tmp_path / "copy"))


@pytest.fixture
def empty_study(corpus, tmp_path):
    return ts.Study(tmp_path / "study", corpus)


@pytest.fixture(scope="session")
def baseline_scores(corpus, tmp_path_factory):
    """The scores of `SMALL_GRID` after a sweep without faults."""
    study = ts.Study(tmp_path_factory.mktemp("baseline"), corpus)
    study.sweep(**SMALL_GRID)
    return study.score().to_dict()


@pytest.fixture(scope="session")
def injection_study(corpus, tmp_path_factory):
    """A study whose ids, titles, words, groups and topic names are HTML or formulas unless they are escaped."""

    def get_payload(index):
        return INJECTION_PAYLOADS[index % len(INJECTION_PAYLOADS)]

    injected_words = {word: get_payload(index) + word for index, word in enumerate(corpus.vocabulary)}
    injected_corpus = ts.Corpus.from_tokens(
        [[injected_words[word] for word in words] for words in corpus.token_lists()],
        ids=[f"{get_payload(index)}{index}" for index in range(len(corpus))],
        metadata={
            INJECTION_PAYLOADS[0]: [[get_payload(index)] for index in range(len(corpus))],
            "year": corpus.metadata["year"],
            "=cites": corpus.metadata["references"],
        },
    )
    study = ts.Study(tmp_path_factory.mktemp("injection") / "<i>", injected_corpus)
    study.sweep(topics=[4, 7], alpha_sum=1, seeds=2, iterations=60)
    study.score("=cites")
    study.choose(n_topics=7)
    study.topics(dict(enumerate(INJECTION_PAYLOADS)))
    study.validate()
    study.report(group=INJECTION_PAYLOADS[0])
    return study, INJECTION_PAYLOADS


@pytest.fixture
def run_cli(monkeypatch, capfd):
    """A function that runs the command line in this process, and returns its exit code, stdout and stderr."""

    def run_cli(*arguments):
        monkeypatch.setattr(sys, "argv", ["topicsound", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit_info:
            main()
        return exit_info.value.code, *capfd.readouterr()

    return run_cli


@pytest.fixture(scope="session")
def public_corpora():
    directory = Path(__file__).parents[2] / "shared" / "data" / "corpora"
    if not directory.is_dir():
        pytest.skip(f"the public corpora are not in {directory}")
    return directory
