"""The library's results as lines of text."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from topicsound._internal.formatting import format_bytes
from topicsound.cli.printing import format_table
from topicsound.cli.progress import format_duration
from topicsound.diagnostics import Message
lazy from topicsound.analysis.inference import DOMAIN_WARNING_CODE, InferenceSummary
lazy from topicsound.analysis.intrusion import IntrusionResult
lazy from topicsound.corpus.corpus import CorpusSummary
lazy from topicsound.corpus.domain import FALSE_POSITIVE_RATE
lazy from topicsound.embeddings.encoding import parse_encoder_name
lazy from topicsound.evaluation.results import Scores
lazy from topicsound.models.base import DIGEST_SUFFIX
lazy from topicsound.models.labels import format_configuration_label
lazy from topicsound.storage.state import DROPPED_RECORDS_FILE, GENERIC_WORDS_FILE
lazy from topicsound.storage.status import StudyStatus
lazy from topicsound.tuning.results import SweepResult

_MAX_COVERAGE_FIELDS = 12
_GENERIC_WORD_EXAMPLE_COUNT = 8


def format_corpus_summary(summary: CorpusSummary, study_path: Path) -> list[str]:
    lines = [
        f"Read {summary['records']:,} records: {summary['with_abstract']:,} with an abstract, "
        f"{summary['with_references']:,} with references.",
        f"Kept {summary['documents']:,} documents, "
        f"with {summary['tokens']:,} tokens of {summary['vocabulary']:,} distinct words.",
    ]
    if summary["dropped"]:
        dropped_path = study_path / DROPPED_RECORDS_FILE
        lines.append(f"Dropped {_format_counts(summary['dropped'])}; they are listed in {dropped_path}.")
    if summary["coverage"] and summary["documents"]:
        fields = [f"{name[:40]} {count * 100 // summary['documents']}%" for name, count in summary["coverage"].items()]
        if len(fields) > _MAX_COVERAGE_FIELDS:
            fields[_MAX_COVERAGE_FIELDS:] = [f"and {len(fields) - _MAX_COVERAGE_FIELDS} more (see --json)"]
        lines.append(f"Documents that have each field: {', '.join(fields)}.")
    return [*lines, *summary["notes"]]


def format_sweep_result(result: SweepResult, study_path: Path) -> list[str]:
    lines = [
        f"Word vectors from {coverage['name']} cover {coverage['words']:.0%} of the words "
        f"and {coverage['tokens']:.0%} of the tokens."
        for coverage in result.vectors
    ]
    if result.generic_words:
        examples = ", ".join(result.generic_words[:_GENERIC_WORD_EXAMPLE_COUNT])
        lines.append(f"Generic words that the models ignore: {len(result.generic_words):,}, such as {examples}.")
    if result.estimated_seconds is not None:
        return [*lines, *_format_dry_run(result, result.estimated_seconds)]
    if result.generic_words:
        lines.append(f"They are listed in {study_path / GENERIC_WORDS_FILE}. To keep some, pass --keep-words.")
    lines.append(f"Runs trained: {result.trained:,}. Already stored: {result.reused:,}.")
    if result.out_of_time:
        lines.append("The budget ended before the sweep was complete. Repeat the command to continue.")
    for failure in result.failures:
        label = format_configuration_label(failure.model, result.settings)
        lines.append(f"Failed: {label}, seed {failure.seed}: {failure.error}")
    if result.failures:
        lines.append("Repeat the command to retry the failed runs.")
    return lines


def _format_dry_run(result: SweepResult, seconds: float) -> list[str]:
    lines = [f"  {format_configuration_label(model, result.settings)}" for model in result.settings]
    if result.searched:
        lines.insert(0, "The estimates are for a typical search that starts with these configurations:")
    encoders = {parse_encoder_name(getattr(model, "document_embeddings", None)) for model in result.settings}
    duration = f", in about {format_duration(seconds)}" if result.to_train else ""
    return [
        *lines,
        f"Runs to train: {result.to_train:,}{duration}. Already stored: {result.reused:,}.",
        f"They need about {format_bytes(result.estimated_memory_bytes or 0)} of memory "
        f"and {format_bytes(result.estimated_disk_bytes or 0)} of disk space.",
        *(f"Embedding the documents with {name} takes additional time." for name in sorted(filter(None, encoders))),
    ]


def format_scores(scores: Scores) -> list[str]:
    table = scores.text_table
    recommendation = scores.recommended
    lines = format_table(table.header, table.rows, left_aligned=["configuration"])
    lines[1 + table.recommended_index] += "  <"
    if scores.references and (baseline := scores.references[0].get("rgs_tfidf")) is not None:
        lines.append(f"For comparison, the graph of TF-IDF cosines has an RGS of {baseline:.3f}.")
    if scores.families:
        header, rows, _ = scores.family_text_table
        lines += ["", "The best configuration of each model family:"]
        lines += format_table(header, rows, left_aligned=["family"])
    if best_labels := scores.best_labels_by_metric:
        lines += ["", "The best configuration on each metric alone:"]
        lines += [f"  {metric}: {label}" for metric, label in best_labels.items()]
    lines += ["", recommendation.headline]
    for subject, confidence in (
        ("the topics", recommendation.confidence),
        ("their number", recommendation.count_confidence),
    ):
        lines.append(f"Confidence in {subject}: {confidence.level}. {confidence.explanation}")
    lines += _format_bullets(recommendation.reasons)
    if warnings := [*recommendation.cautions, *scores.notes]:
        lines += ["Warnings:", *_format_bullets(warnings)]
    return lines


def format_status(status: StudyStatus, study_path: Path) -> list[str]:
    lines = [*format_corpus_summary(status["corpus"], study_path), ""]
    if configurations := status["settings"]:
        count_columns = ["seeds", "missing"]
        names = dict.fromkeys(name for configuration in configurations for name in configuration)
        header = [name for name in names if name not in count_columns and not name.endswith(DIGEST_SUFFIX)]
        header += count_columns
        rows = [[_format_cell(configuration.get(name)) for name in header] for configuration in configurations]
        lines += [*format_table(header, rows), ""]
    lines.append(f"Runs trained: {status['trained']:,}. Missing: {status['missing']:,}.")
    lines += [f"{run_name} will be trained again: {error}" for run_name, error in status["failures"].items()]
    if status["missing"] or status["searching"] or not status["trained"]:
        return [*lines, f"Next: topicsound sweep {study_path}"]
    return [*lines, f"Report: {status['report']}" if status["report"] else f"Next: topicsound report {study_path}"]


def format_inference_summary(summary: InferenceSummary) -> list[str]:
    lines = [
        *(note for note in summary["notes"] if getattr(note, "code", None) != DOMAIN_WARNING_CODE),  # on stderr
        f"Records read: {summary['records']:,}. With topic proportions: {summary['documents']:,}. "
        f"The model's vocabulary covers {summary['known_share']:.0%} of their words.",
    ]
    if summary["without"]:
        lines.append(f"Without topic proportions: {_format_counts(summary['without'])}.")
    if summary["out_of_domain"] is not None:
        lines.append(
            f"Outside the model's domain: {summary['out_of_domain']:,}. "
            f"About {FALSE_POSITIVE_RATE:.0%} of the records of its own field are flagged too."
        )
    return [*lines, *summary["files"]]


def format_intrusion_result(result: IntrusionResult) -> list[str]:
    low, high = result["interval"]
    lines = [
        f"The intruder was identified in {result['precision']:.0%} of {result['answers']:,} answers "
        f"(95% interval {low:.0%} to {high:.0%}); guessing gives {result['chance']:.0%}. "
        f"Unanswered: {result['unanswered']:,}."
    ]
    failed_topics = [
        f"{topic['topic']} ({topic['right']} of {topic['answers']})"
        for topic in result["topics"]
        if 2 * topic["right"] < topic["answers"]
    ]
    if failed_topics:
        lines.append(f"Topics where most answers were wrong: {', '.join(failed_topics)}.")
    return [*lines, f"The sheets belong to the run {result['run']}."]


def _format_bullets(messages: Iterable[str]) -> list[str]:
    return [Message("  - {text}", text=message) for message in messages]


def _format_counts(counts_by_reason: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} ({reason})" for reason, count in counts_by_reason.items())


def _format_cell(value: object) -> str:
    if value is None:
        return "-"
    return f"{value:.4g}" if isinstance(value, float) else str(value)
