"""The subcommands that use a study's selected model."""

import re
from pathlib import Path
from typing import Annotated, Any

import typer

import topicsound as ts
lazy from topicsound.cli import options as flags
lazy from topicsound.cli.formatting import format_inference_summary, format_intrusion_result
lazy from topicsound.cli.options import declare_option
lazy from topicsound.cli.printing import NO_METAVAR, format_table, print_result
lazy from topicsound.cli.studies import open_study
lazy from topicsound.errors import InputError
lazy from topicsound.models.labels import format_full_label
lazy from topicsound.option_fields import get_option_values
lazy from topicsound.option_parsers import split_list

_MAX_TITLE_LENGTH = 100


def write_report(
    *,
    study_path: flags.StudyPath,
    reporting: flags.ReportFlags,
    figures: Annotated[
        Path | None, declare_option("Also save every figure there, as SVG and PNG.", "DIRECTORY")
    ] = None,
    execution: flags.JobsFlag,
    as_json: flags.JsonFlag = False,
) -> None:
    """Write STUDY/report.html. The specified columns are saved for later reports and exports."""
    with open_study(study_path, execution) as study:
        report_path = study.report(**get_option_values(reporting), figures=figures)
    lines = [f"Report: {report_path}"]
    if figures:
        lines.append(f"Figures: {figures}")
    print_result({"report": str(report_path)}, lines, as_json=as_json)


def choose_run(
    study_path: flags.StudyPath,
    model: Annotated[str | None, declare_option("A model such as lda, or the name of imported runs.", "NAME")] = None,
    topics: Annotated[int | None, declare_option("The number of topics.", "N")] = None,
    alpha_sum: Annotated[float | None, declare_option("The sum of alpha over the topics.", "X")] = None,
    where: Annotated[
        list[str] | None, declare_option("Any other hyperparameter, as in beta=0.1; repeatable.", "NAME=VALUE")
    ] = None,
    seed: Annotated[int | None, declare_option("The seed of a single run. Default: the consensus.", "N")] = None,
    as_json: flags.JsonFlag = False,
) -> None:
    """Use another trained configuration than the recommended one. Without options, follow the recommendation."""
    assignments = _parse_assignments("--where", where, r"(?!seed\b)[a-z_-]+", "beta=0.1")
    criteria: dict[str, Any] = {name.replace("-", "_"): value for name, value in assignments.items()}
    named_criteria = {"n_topics": topics, "alpha_sum": alpha_sum, "model": model}
    criteria |= {name: value for name, value in named_criteria.items() if value is not None}
    with open_study(study_path) as study:
        fit = study.choose(seed=seed, **criteria)
    prefix = "Chosen" if criteria or seed is not None else "Following the recommendation"
    lines = [f"{prefix}: {format_full_label(fit.model)}, {fit.origin}.", f"Next: topicsound report {study_path}"]
    print_result({**fit.model.describe(), "seed": fit.seed}, lines, as_json=as_json)


def validate_topics(
    study_path: flags.StudyPath, execution: flags.ExecutionFlags, as_json: flags.JsonFlag = False
) -> None:
    """Fit the model on two disjoint halves of the documents, and show which topics both halves find."""
    with open_study(study_path, execution) as study:
        validation = study.validate()
    header, rows = validation.text_table
    lines = format_table(header, rows, left_aligned=["status", "replicated", *header[-3:]])
    lines += ["", validation.summary, *validation.notes, f"Next: topicsound report {study_path}"]
    print_result(validation.to_dict(), lines, as_json=as_json)


def export_tables(
    *,
    study_path: flags.StudyPath,
    output: Annotated[Path, declare_option("The directory to write to.", "DIRECTORY", "--output", "-o")],
    format: Annotated[str, declare_option("The tables' format: csv, parquet or xlsx. Default: csv.", "NAME")] = "csv",
    only: Annotated[
        list[str] | None,
        declare_option("The parts to write, as in doc_topic,gephi. Default: all but corpus and large graphs.", "LIST"),
    ] = None,
    execution: flags.JobsFlag,
    as_json: flags.JsonFlag = False,
) -> None:
    """Write the model's tables, its network for Gephi and VOSviewer, and a word-intrusion sheet."""
    with open_study(study_path, execution) as study:
        paths = [str(path) for path in study.export(output, format=format, only=split_list(",".join(only or ())))]
    lines = list(paths)
    if format.lower() == "xlsx" and any(path.endswith(".csv") for path in paths):
        lines.append("Tables that exceed a worksheet's limits were written as CSV.")
    print_result({"files": paths}, lines, as_json=as_json)


def infer_topics(
    *,
    model_path: Annotated[Path, typer.Argument(metavar="STUDY_OR_MODEL", help="A study's directory, or a model file.")],
    files: flags.InputFiles,
    output: Annotated[
        Path, declare_option("A CSV, Parquet or XLSX file for the proportions.", "FILE", "--output", "-o")
    ],
    compare: Annotated[
        bool, declare_option("Also compare topic prevalence with the study's, by year.", NO_METAVAR, "--compare")
    ] = False,
    year: Annotated[str | None, declare_option("The new records' column of years, for the comparison.", "COL")] = None,
    in_domain_only: Annotated[
        bool,
        declare_option("Give no proportions to records outside the model's domain.", NO_METAVAR, "--in-domain-only"),
    ] = False,
    encoder: Annotated[
        str | None, declare_option("The sentence-transformer of a model file that needs one.", "hf:NAME")
    ] = None,
    source: flags.SourceFlags,
    execution: flags.JobsFlag,
    as_json: flags.JsonFlag = False,
) -> None:
    """Infer the topic proportions of new records. The columns default to those that the study was read with."""
    options = {"in_domain_only": in_domain_only, **get_option_values(source)}
    if model_path.is_file() or (model_path.suffix.lower() == ".npz" and not model_path.exists()):
        if compare or year is not None:
            raise InputError("--compare and --year need the study's records, which a model file lacks. Omit them.")
        model = ts.load_model(model_path, encoder=encoder)
        summary = ts.infer(model, files, output, jobs=execution.jobs, **options).summary()
    elif encoder is not None:
        raise InputError("--encoder applies only to a model file; a study uses its own. Omit it.")
    else:
        with open_study(model_path, execution) as study:
            summary = study.infer(files, output, compare=compare, year=year, **options).summary()
    print_result(summary, format_inference_summary(summary), as_json=as_json)


def find_similar_documents(
    study_path: flags.StudyPath,
    query: Annotated[list[str], typer.Argument(metavar="ID_OR_TEXT", help="A document's id or DOI, or any text.")],
    count: Annotated[int, declare_option("The number of documents. Default: 10.", "N", "--count", "-n")] = 10,
    as_json: flags.JsonFlag = False,
) -> None:
    """List the documents that are most similar to one of the study's documents, or to a text."""
    with open_study(study_path) as study:
        matches = study.similar(" ".join(query), count).to_dicts()
    rows = [(f"{row['similarity']:.3f}", row["topic"], row["id"], row["title"][:_MAX_TITLE_LENGTH]) for row in matches]
    lines = format_table(("similarity", "topic", "id", "title"), rows, left_aligned=["title"])
    print_result({"similar": matches}, lines, as_json=as_json)


def score_intrusion_sheets(
    study_path: flags.StudyPath,
    sheets: Annotated[list[Path], typer.Argument(metavar="SHEET", help="Completed copies of the exported sheet.")],
    as_json: flags.JsonFlag = False,
) -> None:
    """Score experts' answers to the word-intrusion sheet."""
    result = ts.Study(study_path).score_intrusion(sheets)
    print_result(result, format_intrusion_result(result), as_json=as_json)


def _parse_assignments(flag: str, texts: list[str] | None, key_pattern: str, example: str) -> dict[str, str]:
    assignments = {}
    for text in texts or ():
        if not (match := re.fullmatch(rf"\s*({key_pattern})\s*=(.*)", text, re.DOTALL)):
            raise InputError(f"{flag} is {text[:60]!r}; expected the form {example}.")
        assignments[match[1]] = match[2].strip()
    return assignments
