"""Saving the report's figures as SVG and PNG files."""

import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

lazy import kaleido

from topicsound._internal.dependencies import import_optional_dependency
from topicsound.corpus.frames import deduplicate_names
from topicsound.errors import InputError
from topicsound.io.atomic import open_atomic
from topicsound.io.manifest import OutputManifest, StudyIdentity
from topicsound.report.figures import Figure, PlotlyJson

_SCALE_BY_FORMAT = {"svg": 1, "png": 3}


class _Image(NamedTuple):
    file_name: str
    figure: Figure
    format: str


def check_image_export() -> None:
    """Raise an `InputError` if the optional renderer is not installed."""
    import_optional_dependency("kaleido", "figures", "Saving figures")


def save_images(figures: Sequence[Figure], output_directory: Path, study: StudyIdentity, run_name: str) -> list[Path]:
    """Save each figure in both formats. No file is written unless all figures are rendered."""
    file_stems = deduplicate_names(figure.file_stem for figure in figures)
    images = [
        _Image(f"{file_stem}.{image_format}", figure, image_format)
        for file_stem, figure in zip(file_stems, figures, strict=True)
        for image_format in _SCALE_BY_FORMAT
    ]
    manifest = OutputManifest(output_directory, [image.file_name for image in images], "report", study)
    with tempfile.TemporaryDirectory() as temporary_directory:
        _render_images(images, Path(temporary_directory))
        for image in images:
            manifest.write(image.file_name, partial(_copy_file, Path(temporary_directory, image.file_name)), run_name)
    return manifest.written


def _copy_file(source: Path, target: Path) -> None:
    with open_atomic(target) as file:
        file.write(source.read_bytes())


def _add_title(figure: Figure) -> PlotlyJson:
    plot = figure.plot or {}
    return {**plot, "layout": plot["layout"] | figure.build_title_layout()}


def _render_images(images: Sequence[_Image], directory: Path) -> None:
    requests = [
        {
            "fig": _add_title(image.figure),
            "path": directory / image.file_name,
            "opts": {
                "format": image.format,
                **image.figure.saved_size,
                "scale": _SCALE_BY_FORMAT[image.format],
            },
        }
        for image in images
    ]
    try:
        # MathJax would be downloaded, and would interpret the dollar signs in labels.
        kaleido.write_fig_from_object_sync(requests, kopts={"mathjax": False}, cancel_on_error=True)
    except kaleido.errors.ChromeNotFoundError:
        raise InputError(
            "Saving figures requires Chrome or Chromium. Install one, or use the buttons below the report's figures."
        ) from None
