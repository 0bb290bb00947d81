"""Memory planning and stall detection, on a loopback cluster whose workers are threads of this process."""

from concurrent.futures import ThreadPoolExecutor

import dask
import pytest
from distributed import Client, LocalCluster, get_worker
from distributed.core import Status

import topicsound as ts
from topicsound.execution import dask_workers
from topicsound.execution.dask import DaskExecutor
from topicsound.execution.resources import INTERPRETER_BYTES

MEMORY_LIMIT_BYTES = 2_000_000_000
# The workers share the test process's memory, so their memory monitors must not run.
CLUSTER_CONFIG = {"distributed.worker.memory.monitor-interval": "1h", "distributed.worker.memory.pause": 0.5}


@pytest.fixture
def client(monkeypatch, tmp_path):
    monkeypatch.setattr(dask_workers, "REFRESH_INTERVAL_SECONDS", 0)
    with dask.config.set(CLUSTER_CONFIG | {"distributed.scheduler.work-stealing": False}):
        cluster = LocalCluster(
            n_workers=2,
            threads_per_worker=2,
            processes=False,
            protocol="tcp",
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            memory_limit=MEMORY_LIMIT_BYTES,
            local_directory=tmp_path,
        )
    with cluster, Client(cluster, set_as_default=False) as client:
        yield client


def get_worker_address(on_work):
    return get_worker().address


def set_worker_status(client, addresses, status):
    client.run(lambda dask_worker: setattr(dask_worker, "status", status), workers=addresses)


def run_address_task(executor):
    """Run a task, which is cancelled after 150 polls so that a failing test terminates."""
    polls = iter(range(150))
    return executor.run_task(get_worker_address, on_work=lambda _: next(polls))


def test_plan_uses_pause_threshold_of_workers(client):
    usable_bytes = MEMORY_LIMIT_BYTES // 2 - INTERPRETER_BYTES
    with DaskExecutor(client).connect() as executor:
        assert executor.compute_max_concurrency(usable_bytes // 2, "A run", "") == 4
        assert executor.compute_max_concurrency(usable_bytes, "A run", "") == 2
        with pytest.raises(ts.InputError, match="A run on the largest worker needs"):
            executor.compute_max_concurrency(usable_bytes + 1, "A run", "")


def test_task_times_out_if_all_workers_are_paused(client, monkeypatch):
    monkeypatch.setattr(dask_workers, "PAUSED_TIMEOUT_SECONDS", 0.1)
    set_worker_status(client, None, Status.paused)
    with DaskExecutor(client).connect() as executor, pytest.raises(ConnectionError, match="paused"):
        run_address_task(executor)


def test_task_on_paused_worker_moves_to_running_worker(client, monkeypatch):
    paused_address, running_address = client.nthreads()
    submit = client.submit

    def submit_to_paused_worker(*arguments, **options):
        monkeypatch.setattr(client, "submit", submit)
        return submit(*arguments, **options, workers=[paused_address])

    # The worker stops starting tasks, but the scheduler assigns it one before receiving its status.
    client.run(lambda dask_worker: setattr(dask_worker.state, "running", False), workers=[paused_address])
    monkeypatch.setattr(client, "submit", submit_to_paused_worker)
    with DaskExecutor(client).connect() as executor, ThreadPoolExecutor() as pool:
        result = pool.submit(run_address_task, executor)
        while not client.processing()[paused_address] and not result.done():
            pass
        set_worker_status(client, [paused_address], Status.paused)
        assert result.result() == running_address


def test_wait_for_workers_times_out(client):
    client.retire_workers(list(client.nthreads()))
    with (
        dask.config.set({"distributed.scheduler.no-workers-timeout": "100ms"}),
        DaskExecutor(client).connect() as executor,
        pytest.raises(ConnectionError, match="no worker"),
    ):
        executor.count_cores()


def test_wait_for_workers_stops_if_client_closes(client):
    client.retire_workers(list(client.nthreads()))
    executor = DaskExecutor(client, on_progress=lambda *_: client.close())
    with executor.connect() as executor, pytest.raises(ConnectionError, match="closed"):
        executor.count_cores()
