"""The subcommands that run every step, from records to a report."""

from pathlib import Path
from typing import Any

import typer

import topicsound as ts
lazy from topicsound.cli import options as flags
lazy from topicsound.cli.formatting import format_corpus_summary, format_scores, format_sweep_result
lazy from topicsound.cli.printing import print_lines, print_result
lazy from topicsound.cli.progress import show_progress
lazy from topicsound.cli.studies import apply_filter_flags, get_sweep_arguments, read_corpus, warn_about_few_seeds
lazy from topicsound.corpus.corpus import Corpus
lazy from topicsound.corpus.demo import generate_demo_records
lazy from topicsound.exporters.export import write_samples
lazy from topicsound.job import Job, validate_job
lazy from topicsound.option_fields import get_option_values
lazy from topicsound.options import ReportOptions, ScoreOptions, SweepOptions


def run_demo(
    *, output: flags.NewStudyPath = Path("topicsound-demo"), execution: flags.JobsFlag, as_json: flags.JsonFlag = False
) -> None:
    """Run every step on a generated corpus with eight known topics."""
    corpus = ts.read(generate_demo_records())
    write_samples(ts.Study(output, corpus).path)
    job = Job(SweepOptions(), ScoreOptions(), ReportOptions(group=("country",)), execution)
    _run_job(corpus, output, job, as_json=as_json)


def run_pipeline(
    files: flags.InputFiles,
    output: flags.NewStudyPath,
    reading: flags.ReadFlags,
    filtering: flags.ReadFilterFlags,
    sweep: flags.SweepFlags,
    scoring: flags.ScoreFlags,
    reporting: flags.ReportFlags,
    execution: flags.ExecutionFlags,
    as_json: flags.JsonFlag = False,
) -> None:
    """Prepare, sweep, score and report. Repeating the command resumes it."""
    corpus, filtering = read_corpus(files, reading, filtering, output)
    _run_job(corpus, output, Job(sweep, scoring, reporting, execution, filtering), as_json=as_json)


def _run_job(corpus: Corpus, study_path: Path, job: Job, *, as_json: bool) -> None:
    job, diagnostics = validate_job(corpus, job)
    study = ts.Study(study_path, corpus, **get_option_values(job.execution))
    sweep_arguments = get_sweep_arguments(job.sweep)
    if job.sweep.dry_run:
        sweep_arguments |= get_option_values(job.filtering)
    else:
        apply_filter_flags(study, job.filtering)
    print_lines([*format_corpus_summary(study.corpus.summary(), study_path), *diagnostics], to_stderr=True)
    warn_about_few_seeds(job.sweep)
    score_arguments = get_option_values(job.scoring)
    with show_progress() as study.progress:
        sweep_result = study.sweep(**sweep_arguments, scoring=score_arguments)
        result: dict[str, Any] = {"corpus": study.corpus.summary(), "sweep": sweep_result.to_dict()}
        lines = format_sweep_result(sweep_result, study_path)
        if not job.sweep.dry_run and sweep_result.trained + sweep_result.reused:
            scores = study.score(**score_arguments)
            report_path = study.report(**get_option_values(job.reporting))
            result |= {**scores.to_dict(), "report": str(report_path)}
            lines += ["", *format_scores(scores), "", f"Report: {report_path}"]
            if job.sweep.topics and scores.recommended.model not in sweep_result.settings:
                lines.append(
                    "A configuration from an earlier sweep scored better. "
                    f"To use one from this sweep: topicsound choose {study_path} --topics N"
                )
    print_result(result, lines, as_json=as_json)
    raise typer.Exit(1 if sweep_result.failures else 0)
