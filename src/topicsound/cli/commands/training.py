"""The subcommands that create a study, add runs to it and score them."""

from pathlib import Path
from typing import Annotated

import typer

import topicsound as ts
lazy from topicsound.cli import options as flags
lazy from topicsound.cli.formatting import format_corpus_summary, format_scores, format_status, format_sweep_result
lazy from topicsound.cli.options import declare_option
lazy from topicsound.cli.printing import print_lines, print_result
lazy from topicsound.cli.studies import (
    apply_filter_flags,
    get_sweep_arguments,
    open_study,
    read_corpus,
    warn_about_few_seeds,
)
lazy from topicsound.diagnostics import Message
lazy from topicsound.option_fields import get_option_values


def prepare_study(
    files: flags.InputFiles,
    output: flags.NewStudyPath,
    reading: flags.ReadFlags,
    filtering: flags.ReadFilterFlags,
    as_json: flags.JsonFlag = False,
) -> None:
    """Read files into a study's corpus, and report which records were kept and dropped."""
    corpus, filtering = read_corpus(files, reading, filtering, output)
    study = ts.Study(output, corpus)
    apply_filter_flags(study, filtering)
    summary = study.corpus.summary()
    print_result(summary, format_corpus_summary(summary, output), as_json=as_json)


def sweep_study(
    study_path: flags.StudyPath,
    filtering: flags.FilterFlags,
    sweep: flags.SweepFlags,
    execution: flags.ExecutionFlags,
    as_json: flags.JsonFlag = False,
) -> None:
    """Search for the best configuration, or train the specified ones. Without options, continue the study."""
    with open_study(study_path, execution) as study:
        warn_about_few_seeds(sweep)
        result = study.sweep(**get_sweep_arguments(sweep), **get_option_values(filtering))
    print_result(result.to_dict(), format_sweep_result(result, study_path), as_json=as_json)
    raise typer.Exit(1 if result.failures else 0)


def score_study(
    study_path: flags.StudyPath,
    scoring: flags.ScoreFlags,
    execution: flags.ExecutionFlags,
    as_json: flags.JsonFlag = False,
) -> None:
    """Score every trained configuration, and recommend one."""
    with open_study(study_path, execution) as study:
        scores = study.score(**get_option_values(scoring))
    print_result(scores.to_dict(), format_scores(scores), as_json=as_json)


def show_status(study_path: flags.StudyPath, as_json: flags.JsonFlag = False) -> None:
    """Show the corpus, and the runs that are trained or missing."""
    status = ts.Study(study_path).status()
    print_result(status, format_status(status, study_path), as_json=as_json)


def import_runs(
    study_path: flags.StudyPath,
    directories: Annotated[
        list[Path] | None, typer.Argument(metavar="DIRECTORY", help="Directories with the files of one run each.")
    ] = None,
    doc_topic: Annotated[
        list[Path] | None, declare_option("A run's topic proportions, with document ids; repeatable.", "FILE")
    ] = None,
    topic_word: Annotated[
        list[Path] | None, declare_option("That run's word weights, or MALLET's state file; repeatable.", "FILE")
    ] = None,
    name: Annotated[
        str | None, declare_option("Runs with one name and number of topics are seeds of one configuration.", "NAME")
    ] = None,
    alpha_sum: Annotated[float | None, declare_option("The sum of the runs' alpha, for their label.", "X")] = None,
    as_json: flags.JsonFlag = False,
) -> None:
    """Add runs that MALLET or another tool trained, to score and report them like any other."""
    runs = ts.Study(study_path).import_files(
        directories or (), doc_topic=doc_topic or (), topic_word=topic_word or (), name=name, alpha_sum=alpha_sum
    )
    print_lines((Message("Warning: {text}", text=warning) for run in runs for warning in run.warnings), to_stderr=True)
    lines = [
        f"{'Imported' if run.is_new else 'Already stored'}: "
        f"{run.model.label} with {run.model.n_topics} topics, as seed {run.seed}."
        for run in runs
    ]
    lines.append(f"Next: topicsound score {study_path}")
    print_result({"runs": [run.to_dict() for run in runs]}, lines, as_json=as_json)
