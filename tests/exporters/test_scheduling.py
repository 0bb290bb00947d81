from functools import partial
from threading import Event

import pytest

from topicsound.exporters.scheduling import run_export_tasks

TIMEOUT_SECONDS = 30


def raise_error(error):
    raise error


def test_graph_is_built_during_tables_and_written_after_them():
    events = []
    is_built = Event()

    def build_graph():
        is_built.set()
        return partial(events.append, "graph")

    table_tasks = [lambda: events.append(is_built.wait(TIMEOUT_SECONDS)), partial(events.append, "table")]

    assert run_export_tasks([table_tasks], {"graph": build_graph}, is_concurrent=True) == {}
    assert events == [True, "table", "graph"]


def test_builders_wait_for_earlier_files_unless_concurrent():
    events = []

    def build_graph(name):
        events.append(f"build {name}")
        return partial(events.append, f"write {name}")

    builders = {name: partial(build_graph, name) for name in "ab"}
    run_export_tasks([[partial(events.append, "table")]], builders, is_concurrent=False)

    assert events == ["table", "build a", "write a", "build b", "write b"]


def test_failed_table_prevents_later_files():
    events = []
    table_tasks = [partial(raise_error, OSError("disk full")), partial(events.append, "table")]

    with pytest.raises(OSError, match="disk full"):
        run_export_tasks([table_tasks], {"graph": lambda: partial(events.append, "graph")}, is_concurrent=True)

    assert events == []


def test_graph_errors_are_returned_in_order_of_builders():
    events = []
    write_error, build_error = OSError(), MemoryError()
    builders = {
        "first": lambda: partial(raise_error, write_error),
        "second": partial(raise_error, build_error),
        "third": lambda: partial(events.append, "third"),
    }

    errors = run_export_tasks([], builders, is_concurrent=True)

    assert list(errors.items()) == [("first", write_error), ("second", build_error)]
    assert events == ["third"]
