"""The output files of `Study.infer` and `topicsound.infer`."""

from functools import partial
from pathlib import Path
from typing import NamedTuple

import polars as pl

from topicsound.analysis.inference import Inference
from topicsound.exporters.output_paths import check_table_path
from topicsound.io.atomic import write_text
from topicsound.io.manifest import OutputManifest, StudyIdentity
from topicsound.io.tables import write_table


class InferenceOutputs(NamedTuple):
    """The names of the output files, and the manifest of their directory."""

    manifest: OutputManifest
    proportions_file: str
    coverage_file: str
    topics_file: str
    comparison_table_file: str
    comparison_page_file: str


def plan_inference_outputs(
    path: Path, study_directory: Path | None, study: StudyIdentity, compare: bool
) -> InferenceOutputs:
    """Name the files beside `path`, and check that each may be written, before any inference runs.

    Without a study, whose exports would say what the columns mean, the files include a list of the topics.
    """
    check_table_path(path, study_directory)
    result_files = [path.name, f"{path.stem}-coverage{path.suffix}"]
    comparison_files = [f"{path.stem}-comparison{path.suffix}", f"{path.stem}-comparison.html"]
    topics_file = f"{path.stem}-topics{path.suffix}"
    file_names = [*result_files, *(comparison_files if compare else ()), *(() if study_directory else [topics_file])]
    manifest = OutputManifest(path.parent, file_names, "infer", study)
    return InferenceOutputs(manifest, *[*result_files, topics_file, *comparison_files])


def write_inference(
    outputs: InferenceOutputs,
    inference: Inference,
    comparison_html: str | None,
    run_name: str,
    topics: pl.DataFrame | None = None,
) -> list[Path]:
    """Write the files. Without a comparison, remove that of an earlier call, which would not match the new files."""
    manifest = outputs.manifest
    manifest.write(outputs.proportions_file, partial(write_table, inference.table()), run_name)
    manifest.write(outputs.coverage_file, partial(write_table, inference.coverage), run_name)
    if topics is not None:
        manifest.write(outputs.topics_file, partial(write_table, topics), run_name)
    if comparison_html is None or inference.comparison is None:
        manifest.remove(outputs.comparison_table_file)
        manifest.remove(outputs.comparison_page_file)
    else:
        manifest.write(outputs.comparison_table_file, partial(write_table, inference.comparison), run_name)
        manifest.write(outputs.comparison_page_file, partial(write_text, text=comparison_html), run_name)
    return manifest.written
