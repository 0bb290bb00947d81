"""A connection to a Dask scheduler, and the serialisation of tasks for its workers."""

import hashlib
import io
import itertools
import pickle
import secrets
import threading
import uuid
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextlib import ExitStack, suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import distributed
from threadpoolctl import threadpool_limits

from topicsound.corpus.corpus import Corpus
from topicsound.corpus.ingestion_report import IngestionReport
from topicsound.diagnostics import Message
from topicsound.embeddings.documents import DocumentEmbeddings
from topicsound.embeddings.word_vectors import WordVectors
from topicsound.errors import InputError
from topicsound.execution.dask_workers import WorkerMonitor

_CONNECT_TIMEOUT_SECONDS = 10


class _Broadcast(NamedTuple):
    plugin_name: str
    value: object
    """Referenced so that its id is not reused."""


class _BroadcastPlugin(distributed.WorkerPlugin):
    def __init__(self, value: object) -> None:
        self.value = value


class DaskSession:
    """Connects on first use, and registers its cleanup on `stack`.

    Large objects are sent as worker plugins, which the scheduler also sends to workers that join later. Corpora,
    word vectors and document embeddings are always sent that way.
    """

    def __init__(self, scheduler: Any, stack: ExitStack) -> None:
        self.monitor = WorkerMonitor()
        self._scheduler = scheduler
        self._stack = stack
        self._lock = threading.RLock()
        self._id_secret = secrets.token_bytes(16)
        self._task_counter = itertools.count()
        self._broadcasts: dict[object, _Broadcast] = {}
        self._client = scheduler if isinstance(scheduler, distributed.Client) else None

    @property
    def client(self) -> Any:
        with self._lock:
            if self._client is None:
                self._client = self._stack.enter_context(self._create_client())
            return self._client

    def submit_task(self, task: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        """Submit a task, whose future gives its result and the work that it reported. Earlier tasks run first."""
        buffer = io.BytesIO()
        pickler = pickle.Pickler(buffer)
        pickler.persistent_id = self._get_plugin_name  # type: ignore[method-assign]
        pickler.dump((task, arguments))
        return self.client.submit(
            _run_on_worker,
            _get_build_id(),
            buffer.getvalue(),
            key=_make_unique_name(),
            priority=-next(self._task_counter),
        )

    def broadcast(self, value: object) -> str:
        """Send `value` to every worker unless it was sent before, and return the name of its plugin."""
        key = value if isinstance(value, WordVectors | DocumentEmbeddings) else id(value)
        with self._lock:
            if key not in self._broadcasts:
                name = _make_unique_name()
                payload = _strip_metadata(value, self._id_secret)
                self.client.register_plugin(_BroadcastPlugin(payload), name=name)
                self._stack.callback(self._unregister_plugin, name)
                self._broadcasts[key] = _Broadcast(name, value)
            return self._broadcasts[key].plugin_name

    def _get_plugin_name(self, value: object) -> str | None:
        is_broadcast = isinstance(value, Corpus | WordVectors | DocumentEmbeddings) or id(value) in self._broadcasts
        return self.broadcast(value) if is_broadcast else None

    def _create_client(self) -> Any:
        try:
            return distributed.Client(self._scheduler, timeout=_CONNECT_TIMEOUT_SECONDS, set_as_default=False)
        except (OSError, ValueError, TypeError) as error:
            message = Message(
                "No Dask scheduler responds at {address} ({detail}). Start one, or correct {param:scheduler}.",
                address=self._scheduler,
                detail=str(error),
            )
            raise InputError(message, parameter="scheduler") from None

    def _unregister_plugin(self, name: str) -> None:
        # These errors mean that the cluster has shut down.
        with suppress(OSError, CancelledError, RuntimeError, distributed.client.ClosedClientError):
            self.client.unregister_worker_plugin(name)


def _make_unique_name() -> str:
    return f"topicsound-{uuid.uuid4().hex}"


def _strip_metadata(value: object, secret: bytes) -> object:
    """Remove the titles and metadata, which workers do not need, and replace the ids by keyed hashes."""
    if not isinstance(value, Corpus | DocumentEmbeddings):
        return value
    ids = [hashlib.blake2s(ascii(name).encode(), key=secret, digest_size=12).hexdigest() for name in value.ids]
    if isinstance(value, DocumentEmbeddings):
        return DocumentEmbeddings(ids, value.matrix)
    report = IngestionReport.create_without_drops(len(value))
    return Corpus(value.tokens, value.offsets, value.vocabulary, ids, ids, report, word_filter=value.word_filter)


@cache
def _get_build_id() -> str:
    """Identify the installed code by its version and a digest of its source files."""
    paths = sorted(Path(__file__).parents[1].rglob("*.py"), key=Path.as_posix)
    digest = hashlib.sha256("".join(path.read_text("utf-8") for path in paths).encode()).hexdigest()
    return f"{version('topicsound')} ({digest[:8]})"


def _run_on_worker(client_build_id: str, payload: bytes) -> tuple[Any, float]:
    """Run a pickled task, and return its result and the work that it reported."""
    if client_build_id != _get_build_id():
        raise InputError(
            f"A worker has topicsound {_get_build_id()}, but this machine has {client_build_id}. "
            "Install the same version on both."
        )
    worker = distributed.get_worker()
    task_key = worker.get_current_task()
    total_work = 0.0

    def add_work(work: float) -> None:
        nonlocal total_work
        if getattr(worker.state.tasks.get(task_key), "state", None) == "cancelled":
            raise CancelledError
        total_work += work

    unpickler = pickle.Unpickler(io.BytesIO(payload))
    unpickler.persistent_load = lambda name: worker.plugins[name].value  # type: ignore[method-assign]
    threadpool_limits(1)  # as in local scoring; it is not restored, since other tasks may be running
    task, arguments = unpickler.load()
    return task(*arguments, add_work), total_work
