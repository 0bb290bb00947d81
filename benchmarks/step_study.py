"""The steps of `steps.py` that have no peer, in the order in which a study takes them. Each may use all cores."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from step_timer import N_TOPICS, SEED_COUNT, StepTimer, build_sweep_command

import topicsound as ts

_NEURAL_EPOCHS = 1


def time_study_steps(timer: StepTimer) -> None:
    path = ts.Study(timer.directory / "study", ts.read(timer.records_path, text="text")).path
    options = {"n_topics": N_TOPICS, "iterations": timer.iterations}
    for model_class in (ts.LDA, ts.GLDA, ts.GLDAW, ts.NMF, ts.EmbeddingClusters):
        model = model_class(**options)
        _time_sweep(timer, model.label, timer.copy_study(path), model, seed_count=1)
    _time_sweep(timer, "ETM, 1 epoch", timer.copy_study(path), ts.ETM(N_TOPICS, iterations=_NEURAL_EPOCHS), 1)
    _time_sweep(timer, f"LDA, {SEED_COUNT} seeds", path, ts.LDA(**options), SEED_COUNT)
    _time_analyses(timer, path)
    _time_new_records(timer, path)


def _time_sweep(timer: StepTimer, name: str, path: Path, model: Any, seed_count: int) -> None:
    command = build_sweep_command(timer.copy_study(path), model, seed_count)
    timer.time_step(name, lambda: ts.Study(path).sweep([model], seeds=seed_count), *command)


def _time_method(
    timer: StepTimer, path: Path, name: str, call: Callable[[ts.Study], Any], command: str, *arguments: object
) -> Any:
    """Time `call` on the newly opened study at `path`, and the command on a copy of that study."""
    return timer.time_step(name, lambda: call(ts.Study(path)), command, timer.copy_study(path), *arguments).result


def _time_analyses(timer: StepTimer, path: Path) -> None:
    directory = timer.directory
    time_method = partial(_time_method, timer, path)
    time_method("score", lambda study: study.score("references"), "score", "--reference", "references")
    study = ts.Study(path)
    fits = [study.fit(seed=seed) for seed in range(SEED_COUNT)]
    consensus = timer.time_step("consensus", lambda: ts.build_consensus(fits).doc_topic).result
    counts = study.corpus.build_count_matrix()
    timer.time_step("hybrid graph", lambda: ts.metrics.hybrid_graph(consensus, counts))
    time_method("topics, with labels", ts.Study.topics, "topics")
    time_method("themes", ts.Study.themes, "themes")
    time_method("validate", ts.Study.validate, "validate")
    timer.time_step("trends", lambda: ts.Study(path).trends())
    time_method("indicators", ts.Study.indicators, "indicators")
    time_method("effects", lambda study: study.effects("year"), "effects", "--formula", "year")
    time_method("similar", lambda study: study.similar("bronze age pottery"), "similar", "bronze age pottery")
    time_method("report", ts.Study.report, "report")
    time_method("export", lambda study: study.export(directory / "python"), "export", "-o", directory / "cli")
    edits = ["--merge", "3,7", "--split", 4, "--drop", 12]
    curated_path = timer.copy_study(path)
    _time_method(timer, curated_path, "curate", lambda s: s.curate(merge=[3, 7], split=4, drop=12), "curate", *edits)


def _time_new_records(timer: StepTimer, path: Path) -> None:
    directory, records = timer.directory, timer.new_records_path
    time_method = partial(_time_method, timer, path)
    inputs = [records, "--text", "text", "-o"]
    time_method(
        "infer",
        lambda study: study.infer(records, directory / "python.csv", text="text"),
        *["infer", *inputs, directory / "cli.csv"],
    )
    model_path = ts.save_model(ts.Study(path).fit(), directory / "model.npz")
    timer.time_step(
        "infer from a model file",
        lambda: ts.infer(model_path, records, directory / "python_model.csv", text="text"),
        *["infer", model_path, *inputs, directory / "cli_model.csv"],
    )
    updated_path = directory / "python_update"
    time_method(
        "update",
        lambda study: study.update(records, updated_path, text="text"),
        *["update", *inputs, directory / "cli_update"],
    )
    time_method("compare", lambda study: study.compare(updated_path), "compare", timer.copy_study(updated_path))
