"""Writing a study's tables, graphs and other files to a directory."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache, partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import polars as pl

from topicsound.analysis.findings import Findings
from topicsound.analysis.selected_run import SelectedRun
from topicsound.corpus.demo import generate_demo_records
from topicsound.diagnostics import Diagnostic, Message
from topicsound.errors import InputError
from topicsound.exporters.edge_files import build_edge_table, write_edge_csv
from topicsound.exporters.external_formats import write_mallet_corpus
from topicsound.exporters.identity import identify_study
from topicsound.exporters.parts import (
    BULK_PARTS,
    COMPANION_PARTS,
    FIXED_FILE_NAMES,
    GRAPH_PARTS,
    PART_REQUIREMENTS,
    PARTS,
    FileWriter,
    get_file_writers,
    get_graph_builders,
    get_graph_writers,
    get_table_builders,
)
from topicsound.exporters.scheduling import Task, run_export_tasks
from topicsound.exporters.tables import build_metadata_table, cast_numeric_columns
from topicsound.io.manifest import OutputManifest
from topicsound.io.tables import TABLE_FORMATS, fits_in_worksheet, write_table
from topicsound.io.write_errors import WriteError
from topicsound.metrics.edge_budget import compute_edge_budget
from topicsound.options import ReportOptions
from topicsound.storage.store import Store
from topicsound.validation import validate_choice

_DEFAULT_PARTS = tuple(part for part in PARTS if part != "corpus")
_NO_RUN = ""  # in the manifest, for a file that is valid for every run
_MAX_DEFAULT_EDGE_COUNT = 10_000_000  # larger graphs would take most of an export's time
_MAX_CONCURRENT_EDGE_COUNT = 25_000_000  # a larger graph could take the memory that the other parts need


class _OutputFile(NamedTuple):
    name: str
    writer: FileWriter


def export_study(
    store: Store,
    load_selected_run: Callable[[], SelectedRun],
    options: ReportOptions,
    output_directory: Path,
    table_format: str,
    only: Sequence[str] | None,
) -> list[Path]:
    """Write the parts in `only`, or else the available default parts. The part "corpus" alone requires no run."""
    table_format = validate_choice("format", str(table_format).removeprefix("."), TABLE_FORMATS)
    parts = [validate_choice("only", part, PARTS) for part in only or _DEFAULT_PARTS]
    parts += [COMPANION_PARTS[part] for part in parts if part in COMPANION_PARTS]
    file_names = {part: _get_file_name(part, table_format) for part in parts}
    _check_not_table_path(output_directory)
    manifest = OutputManifest(output_directory, file_names.values(), "export", identify_study(store))
    manifest.check_no_other_study()
    if corpus_file_name := file_names.pop("corpus", None):
        manifest.write(corpus_file_name, partial(write_mallet_corpus, store.corpus), _NO_RUN)
    if not file_names:
        return manifest.written

    selected_run = load_selected_run()
    selected_run.save_topic_names()

    @cache
    def get_findings(level: str) -> Findings:
        topic_findings = None if level == "topic" else get_findings("topic")
        return Findings(selected_run, selected_run.get_level(level), options, topic_findings)

    table_builders = get_table_builders(selected_run, options, get_findings, include_periods="periods" in parts)
    file_writers = get_file_writers(selected_run, options, get_findings)
    graph_builders = get_graph_builders(selected_run)
    graph_writers = get_graph_writers(selected_run, options)
    for part in [part for part in file_names if part not in {*table_builders, *file_writers, *graph_builders}]:
        if only:
            raise _make_unavailable_part_error(part)
        del file_names[part]
    edge_budget = compute_edge_budget(len(selected_run.corpus), selected_run.scores.graph["edges_per_node"])
    if not only and edge_budget > _MAX_DEFAULT_EDGE_COUNT:
        _omit_graphs(file_names, manifest, edge_budget)

    def prepare_table(part: str, table: pl.DataFrame) -> _OutputFile:
        if part == "metadata" and table_format != "csv":
            table = cast_numeric_columns(table)
        exceeds_worksheet = table_format == "xlsx" and not fits_in_worksheet(table)
        return _OutputFile(f"{part}.csv" if exceeds_worksheet else file_names[part], partial(write_table, table))

    def prepare_output(part: str) -> _OutputFile:
        if part in file_writers:
            return _OutputFile(file_names[part], file_writers[part])
        if part in table_builders:
            return prepare_table(part, table_builders[part]())
        graph = graph_builders[part]()
        if part in graph_writers:
            return _OutputFile(file_names[part], partial(graph_writers[part], graph))
        if table_format == "csv":
            return _OutputFile(file_names[part], partial(write_edge_csv, graph, selected_run.corpus.ids))
        return prepare_table(part, build_edge_table(graph, selected_run.corpus.ids))

    def prepare_task(part: str) -> Task:
        return partial(manifest.write, *prepare_output(part), run_name)

    def write_part(part: str) -> None:
        prepare_task(part)()

    # A graph may be the only part that exceeds the memory or the disk, so the graphs are written last.
    graph_names = {part: _list_possible_names(part, file_names[part]) for part in GRAPH_PARTS if part in file_names}
    other_parts = [part for part in file_names if part not in graph_names]

    def iterate_final_names() -> Iterator[str]:
        for names in graph_names.values():
            yield from names
        for part in other_parts:  # with XLSX, a file's name is known only once its table is built
            yield prepare_output(part).name if table_format == "xlsx" else file_names[part]

    run_name = selected_run.run_name
    manifest.check_no_stale_files(run_name, iterate_final_names())
    if len(file_names) > 1:
        _ = selected_run.cached_fit.doc_topic  # two threads would otherwise both compute it
    errors = run_export_tasks(
        [
            [partial(write_part, part) for part in other_parts if (part in BULK_PARTS) is is_bulk]
            for is_bulk in (False, True)
        ],
        {part: partial(prepare_task, part) for part in graph_names},
        is_concurrent=edge_budget <= _MAX_CONCURRENT_EDGE_COUNT,
    )
    graph_file_names = list(chain.from_iterable(graph_names.values()))
    _remove_stale_files(manifest, graph_file_names, run_name)
    if errors:
        raise _make_graph_error(errors)
    ordered_names = [name for part in other_parts for name in _list_possible_names(part, file_names[part])]
    ranks = {name: rank for rank, name in enumerate([*ordered_names, *graph_file_names])}
    return sorted(manifest.written, key=lambda path: ranks.get(path.name, -1))


def _omit_graphs(file_names: dict[str, str], manifest: OutputManifest, edge_budget: int) -> None:
    """Delete the graphs from `file_names`, except those that the directory already has, which must stay current."""
    omitted_parts = [
        part
        for part in GRAPH_PARTS
        if part in file_names and not any(map(manifest.has_file, _list_possible_names(part, file_names[part])))
    ]
    for part in omitted_parts:
        del file_names[part]
    if omitted_parts:
        template = (
            "The graphs have up to {edge_count:,} edges and take long to build, so they are omitted. "
            "To add them, export again with {param:only={parts!r}}."
        )
        diagnostic = Diagnostic("graphs_omitted", template, edge_count=edge_budget, parts=omitted_parts)
        warnings.warn(diagnostic, stacklevel=4)


def _remove_stale_files(manifest: OutputManifest, file_names: Sequence[str], run_name: str) -> None:
    for file_name in file_names:
        if manifest.get_run_name(file_name) not in (run_name, None):
            with suppress(WriteError):  # an open file, for which the write has failed too
                manifest.remove(file_name)


def _make_graph_error(errors_by_part: Mapping[str, BaseException]) -> WriteError:
    message = Message("All parts were written except these graphs.")
    for part, error in errors_by_part.items():
        if isinstance(error, MemoryError):
            template = "{part}: Out of memory. Call {command:score} with a lower {param:edges_per_node}."
            failure = Message(template, part=part)
        else:
            failure = Message("{part}: {error}", part=part, error=getattr(error, "message", str(error)))
        message = Message("{message} {failure}", message=message, failure=failure)
    return WriteError(message)


def _list_possible_names(part: str, file_name: str) -> list[str]:
    return [file_name, f"{part}.csv"] if file_name.endswith(".xlsx") else [file_name]


def _get_file_name(part: str, table_format: str) -> str:
    if part == "intrusion" and table_format == "parquet":
        return f"{part}.csv"  # experts complete it in a spreadsheet
    return FIXED_FILE_NAMES.get(part, f"{part}.{table_format}")


def _check_not_table_path(output_directory: Path) -> None:
    suffix = output_directory.suffix.lower().removeprefix(".")
    if suffix in TABLE_FORMATS and not output_directory.is_dir():
        message = Message(
            "{param:output_directory} is {path}, which is a file name, but an export is a directory. "
            "Specify a directory, and pass {param:format={suffix!r}}.",
            path=output_directory,
            suffix=suffix,
        )
        raise InputError(message, parameter="output_directory")


def _make_unavailable_part_error(part: str) -> InputError:
    message = Message(
        "The part {part!r} requires {requirement}, which this study lacks. Remove it from {param:only}.",
        part=part,
        requirement=PART_REQUIREMENTS[part],
    )
    return InputError(message, parameter="only")


def write_samples(output_directory: Path) -> None:
    """Write the tutorial's input files: the demo's papers, and grants without references."""
    records_by_file_name = {
        "papers.csv": generate_demo_records(),
        "grants.csv": generate_demo_records(400, seed=1).drop("references"),
    }
    manifest = OutputManifest(output_directory, records_by_file_name, "demo", None)
    for file_name, records in records_by_file_name.items():
        table = build_metadata_table(records["id"], records.drop("id"))
        manifest.write(file_name, partial(write_table, table), _NO_RUN)
