"""Training and scoring on a real scheduler with two worker processes, on loopback."""

import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
from distributed import Client

import topicsound as ts
from topicsound.execution import dask_session
from topicsound.tuning import trainer

LOOPBACK_FLAGS = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
GRID = {"models": ["lda", "gldaw"], "topics": [4, 8], "alpha_sum": 1, "seeds": 3, "iterations": 200}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """A client and the worker processes, whose working directory contains no study."""
    directory = tmp_path_factory.mktemp("cluster")
    processes = []

    def start_process(*arguments):
        command = [sys.executable, "-m", "dask", *arguments, "--scheduler-file", "address.json", *LOOPBACK_FLAGS]
        environment = os.environ | {"OMP_NUM_THREADS": "1"}
        processes.append(subprocess.Popen(command, cwd=directory, stderr=subprocess.DEVNULL, env=environment))

    try:
        start_process("scheduler", "--port", "0")
        for _ in range(2):
            start_process("worker", "--nthreads", "1", "--no-nanny", "--memory-limit", "3GB")
        with Client(scheduler_file=str(directory / "address.json"), timeout=120, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
            yield SimpleNamespace(client=client, workers=processes[1:])
    finally:
        for process in processes:
            process.kill()
            process.wait()


def list_listening_addresses():
    return {connection.laddr for connection in psutil.Process().net_connections() if connection.status == "LISTEN"}


@pytest.mark.extended
def test_killed_worker_changes_no_result(cluster, corpus, tmp_path, monkeypatch):
    local_study = ts.Study(tmp_path / "local", corpus)
    remote_study = ts.Study(tmp_path / "remote", corpus, scheduler=cluster.client)
    local_study.sweep(**GRID)
    broadcast_values = []
    register_plugin = cluster.client.register_plugin

    def record_plugin(plugin, name):
        broadcast_values.append(plugin.value)
        return register_plugin(plugin, name=name)

    monkeypatch.setattr(trainer, "CHECKPOINT_INTERVAL_SECONDS", 0.02)
    monkeypatch.setattr(cluster.client, "register_plugin", record_plugin)
    with ThreadPoolExecutor() as pool:
        sweep = pool.submit(remote_study.sweep, **GRID)
        while not any(remote_study.path.glob("runs/*/seed-*.npz")) and not sweep.done():
            time.sleep(0.005)
        cluster.workers[0].kill()
        assert remote_study.status()["missing"] > 0
        assert (sweep.result().trained, sweep.result().failures) == (12, [])
    assert sorted(type(value).__name__ for value in broadcast_values) == ["Corpus", "WordVectors"]
    (broadcast_corpus,) = (value for value in broadcast_values if isinstance(value, ts.Corpus))
    assert broadcast_corpus.metadata.width == 0
    assert set(broadcast_corpus.ids).isdisjoint(corpus.ids)

    for result in local_study.score().settings:
        for seed in result.seeds:
            expected, actual = (study.fit(result.model, seed).arrays for study in (local_study, remote_study))
            assert all(np.array_equal(expected[name], actual[name]) for name in expected)
    broadcast_values.clear()
    assert remote_study.score().to_dict() == local_study.score().to_dict()
    assert sorted(type(value).__name__ for value in broadcast_values) == ["Corpus", "Reference", "WordVectors"]
    broadcast_values.clear()
    assert remote_study.validate().to_dict() == local_study.validate().to_dict()
    assert [len(value) for value in broadcast_values if isinstance(value, ts.Corpus)] == [150, 150]
    plugins = cluster.client.run(lambda dask_worker: [name for name in dask_worker.plugins if "topicsound" in name])
    assert list(plugins.values()) == [[]]


def test_command_line_search_on_cluster_matches_local_search(run_cli, cluster, records, tmp_path):
    records.write_parquet(tmp_path / "papers.parquet")
    addresses_before = list_listening_addresses()
    arguments = ["run", tmp_path / "papers.parquet", "--iterations", 60, "--json", "-o"]
    local_result = json.loads(run_cli(*arguments, tmp_path / "local")[1])
    remote_result = json.loads(
        run_cli(*arguments, tmp_path / "remote", "--scheduler", cluster.client.scheduler.address)[1]
    )
    assert remote_result["settings"] == local_result["settings"]
    assert list_listening_addresses() == addresses_before


def test_workers_match_embeddings_with_documents_without_receiving_ids(cluster, corpus, tmp_path):
    embeddings = ts.DocumentEmbeddings(corpus.ids, np.random.default_rng(0).normal(size=(len(corpus), 4)))
    model = ts.EmbeddingClusters(3, document_embeddings=embeddings)
    study = ts.Study(tmp_path, corpus, scheduler=cluster.client)
    assert study.sweep(model, seeds=1).failures == []
    assert np.array_equal(study.fit(model, 0).doc_topic, model.fit(corpus).doc_topic)
    assert set(dask_session._strip_metadata(embeddings, b"key").ids).isdisjoint(corpus.ids)


def test_worker_with_other_source_code_is_rejected(cluster, corpus, tmp_path, monkeypatch):
    monkeypatch.setattr(dask_session, "_get_build_id", lambda: "0.0.0 (00000000)")
    result = ts.Study(tmp_path, corpus, scheduler=cluster.client).sweep(topics=3, alpha_sum=1, seeds=1)
    assert "this machine has 0.0.0 (00000000)" in result.failures[0].error


@pytest.mark.parametrize("address", ["", "nonsense://"])
def test_invalid_scheduler_address_raises(address, corpus, tmp_path):
    with pytest.raises(ts.InputError, match=f"{address}.*scheduler|scheduler.*''") as error_info:
        ts.Study(tmp_path, corpus, scheduler=address).sweep(topics=3)
    assert error_info.value.parameter == "scheduler"
