"""The Typer application, with its subcommands."""

from collections.abc import Callable, Collection
from typing import Annotated

import typer

import topicsound as ts
from topicsound.cli.commands import analysis, curation, effects, indicators, pipeline, training, updating
from topicsound.cli.printing import NO_METAVAR, print_lines
lazy from topicsound.cli.options import expand_option_groups

COMMANDS: dict[str, Callable[..., None]] = {
    "demo": pipeline.run_demo,
    "run": pipeline.run_pipeline,
    "prepare": training.prepare_study,
    "sweep": training.sweep_study,
    "score": training.score_study,
    "status": training.show_status,
    "report": analysis.write_report,
    "topics": curation.list_topics,
    "themes": curation.list_themes,
    "curate": curation.curate_topics,
    "indicators": indicators.show_indicators,
    "choose": analysis.choose_run,
    "validate": analysis.validate_topics,
    "update": updating.update_study,
    "compare": updating.compare_studies,
    "effects": effects.estimate_effects,
    "export": analysis.export_tables,
    "infer": analysis.infer_topics,
    "similar": analysis.find_similar_documents,
    "import": training.import_runs,
    "intrusion": analysis.score_intrusion_sheets,
}


def create_app(arguments: Collection[str]) -> typer.Typer:
    """Create the application. Only the subcommands in `arguments` get their options, which take time to generate."""
    app = typer.Typer(
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_handle_global_options)
    for name, command in COMMANDS.items():
        app.command(name, help=command.__doc__)(expand_option_groups(command) if name in arguments else lambda: None)
    return app


def _print_version(is_requested: bool) -> None:
    if is_requested:
        print_lines([f"topicsound {ts.__version__}"])
        raise typer.Exit


def _handle_global_options(
    version: Annotated[
        bool,
        typer.Option(
            "--version", metavar=NO_METAVAR, callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    """Train topic models over many configurations and seeds, score them, and get one that you can defend."""
