"""The subcommands that list and edit the topics and the themes of a study's selected model."""

from typing import Annotated

lazy from topicsound.analysis.validation import format_replication
lazy from topicsound.cli import options as flags
lazy from topicsound.cli.options import declare_option
lazy from topicsound.cli.printing import NO_METAVAR, format_table, print_result
lazy from topicsound.cli.studies import open_study
lazy from topicsound.curation_options import CurationOptions
lazy from topicsound.option_fields import get_option_values
lazy from topicsound.storage.state import CURATION_FILE, TOPIC_NAMES_FILE

_FLAG_COLUMNS = ("replicated", "seeded", "new")


def list_topics(
    study_path: flags.StudyPath,
    name: Annotated[list[str] | None, declare_option("Name a topic, as in 7=Pottery; repeatable.", "N=NAME")] = None,
    frex: Annotated[
        bool, declare_option("Rank the words by FREX, which favours exclusive ones.", NO_METAVAR, "--frex")
    ] = False,
    as_json: flags.JsonFlag = False,
) -> None:
    """List the topics, and name them. The names are stored in STUDY/names.csv, which you can also edit."""
    names = CurationOptions(name=name).name  # type: ignore[arg-type]
    with open_study(study_path) as study:
        topics = study.topics(names).to_dicts()
    flag_columns = [column for column in _FLAG_COLUMNS if column in topics[0]]
    rows = [
        (
            row["topic"],
            row["theme"],
            f"{row['word_share']:.1%}",
            f"{row['record_share']:.1%}",
            "-" if row["support"] is None else f"{row['support']:.2f}",
            row["status"] or "-",
            *("-" if row[column] is None else format_replication(row[column]) for column in flag_columns),
            row["label"],
            row["frex_words" if frex else "top_words"],
        )
        for row in topics
    ]
    text_columns = ["status", *flag_columns, "label", "FREX words" if frex else "top words"]
    header = ("topic", "theme", "by tokens", "by records", "support", *text_columns)
    lines = [*format_table(header, rows, left_aligned=text_columns), "", f"Names: {study_path / TOPIC_NAMES_FILE}"]
    print_result({"topics": topics}, lines, as_json=as_json)


def list_themes(study_path: flags.StudyPath, as_json: flags.JsonFlag = False) -> None:
    """List the themes, each with its topics."""
    with open_study(study_path) as study:
        themes, topics = study.themes().to_dicts(), study.topics().to_dicts()
    rows = []
    for theme in themes:
        rows.append((theme["theme"], "", f"{theme['record_share']:.1%}", theme["label"]))
        rows += [
            ("", topic["topic"], f"{topic['record_share']:.1%}", f"  {topic['label']}")
            for topic in topics
            if topic["theme"] == theme["theme"]
        ]
    lines = format_table(("theme", "topic", "by records", "label"), rows, left_aligned=["label"])
    lines += ["", f"For another number of themes: topicsound curate {study_path} --themes N"]
    print_result({"themes": themes}, lines, as_json=as_json)


def curate_topics(study_path: flags.StudyPath, options: flags.CurationFlags, as_json: flags.JsonFlag = False) -> None:
    """Merge, split, drop, name and regroup topics, or exclude records. Without options, list the edits."""
    with open_study(study_path) as study:
        summary = study.curate(**get_option_values(options))
    lines = []
    for number, edit in enumerate(summary["edits"], 1):
        lines.append(f"{number:>3}. {edit['description'][0].upper()}{edit['description'][1:]}")
        resulting_topics = [topic for topic in edit.get("into", edit.get("merge", ())) if topic in summary["topics"]]
        lines += [f"       {topic}: {summary['topics'][topic]}" for topic in resulting_topics]
    lines += [
        *([""] if lines else ["The model has no edits."]),
        f"Topics: {len(summary['topics']):,}. Themes: {len(summary['themes']):,}. Records: {summary['records']:,}.",
        *([f"Edits: {study_path / CURATION_FILE}"] if summary["edits"] else []),
        f"Next: topicsound report {study_path}",
    ]
    print_result(summary, lines, as_json=as_json)
