"""The subcommands that relate two studies."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Any

import typer

import topicsound as ts
lazy from topicsound.cli import options as flags
lazy from topicsound.cli.formatting import format_corpus_summary
lazy from topicsound.cli.options import declare_option
lazy from topicsound.cli.printing import NO_METAVAR, format_table, print_result
lazy from topicsound.cli.studies import open_study
lazy from topicsound.option_fields import get_option_values


def update_study(
    study_path: flags.StudyPath,
    files: flags.InputFiles,
    output: Annotated[Path, declare_option("The new study's directory.", "NEW_STUDY", "--output", "-o")],
    source: flags.SourceFlags,
    execution: flags.JobsFlag,
    as_json: flags.JsonFlag = False,
) -> None:
    """Add records, in a new study with the same topic numbers, names and curation. STUDY is not changed."""
    with open_study(study_path, execution) as study:
        updated = study.update(files, output, **get_option_values(source))
        topics = updated.topics().to_dicts()
        report_path = updated.report()
    summary = updated.corpus.summary()
    new_topics = [topic for topic in topics if topic["new"]]
    lines = [
        *format_corpus_summary(summary, output),
        "",
        f"Topics that keep their numbers: {len(topics) - len(new_topics):,}. New topics: {len(new_topics):,}.",
        *(f"  {topic['topic']} {topic['label']}: {topic['top_words']}" for topic in new_topics),
        "",
        f"Report: {report_path}",
    ]
    result = {"corpus": summary, "new_topics": new_topics, "report": str(report_path)}
    print_result(result, lines, as_json=as_json)


def compare_studies(
    study_path: flags.StudyPath,
    other_path: Annotated[Path, typer.Argument(metavar="OTHER_STUDY", help="The other study's directory.")],
    themes: Annotated[bool, declare_option("Align the themes instead of the topics.", NO_METAVAR, "--themes")] = False,
    as_json: flags.JsonFlag = False,
) -> None:
    """Align the topics of two studies by their words."""
    kind = "theme" if themes else "topic"
    with open_study(study_path) as study:
        pairs = study.compare(ts.Study(other_path), level=kind).to_dicts()

    def format_side(pair: dict[str, Any], prefix: str) -> tuple[str, str]:
        if pair[f"{prefix}{kind}"] is None:
            return "", "-"
        return f"{pair[f'{prefix}share']:.1%}", f"{pair[f'{prefix}{kind}']} {pair[f'{prefix}label']}"

    rows = [
        (*format_side(pair, ""), pair["relation"], f"{pair['similarity']:.2f}", *format_side(pair, "other_"))
        for pair in pairs
    ]
    header = ("share", kind, "relation", "similarity", "other share", f"other {kind}")
    counts = dict(Counter(pair["relation"] for pair in pairs).most_common())
    lines = format_table(header, rows, left_aligned=[kind, "relation", header[-1]])
    lines += ["", ", ".join(f"{count:,} {relation}" for relation, count in counts.items()) + "."]
    print_result({"pairs": pairs, "counts": counts}, lines, as_json=as_json)
