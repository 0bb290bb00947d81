"""The methods of `Study` that write files and apply the model to new input."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from topicsound.diagnostics import Message
from topicsound.errors import InputError
from topicsound.io.atomic import write_text
from topicsound.option_fields import document_options
from topicsound.options import ReportOptions, ScoreOptions, SourceOptions
from topicsound.storage.state import REPORT_FILE
from topicsound.storage.store import check_study_writable
from topicsound.study.base import FilePath, FilePaths, StudyBase
from topicsound.validation import to_tuple, validate_value
lazy from topicsound.analysis.comparison import compare_prevalence
lazy from topicsound.analysis.inference import Inference
lazy from topicsound.analysis.intrusion import IntrusionResult, score_intrusion_sheets
lazy from topicsound.exporters.export import export_study
lazy from topicsound.exporters.identity import identify_study
lazy from topicsound.exporters.inference import plan_inference_outputs, write_inference
lazy from topicsound.readers.read import read_new_records
lazy from topicsound.readers.sources import resolve_paths
lazy from topicsound.report.images import check_image_export, save_images
lazy from topicsound.report.page import render_comparison, render_report


class OutputMethods(StudyBase):
    @document_options(ReportOptions)
    def report(self, *, figures: FilePath | None = None, **options: Any) -> Path:
        """Write ``report.html``, a self-contained page, in the study's directory.

        The columns are saved for later reports and exports. Pass "none" to clear one.

        Parameters
        ----------
        figures
            A directory in which to save every figure as SVG and PNG. It requires the extra ``figures``, and Chrome.

        Returns
        -------
        pathlib.Path
            The path of the report.

        Raises
        ------
        InputError
            If the study has no trained run, or a column is missing or unusable.
        """
        check_study_writable(self.path, "Creating the report")
        report_options = self._resolve_report_options(**options)
        if figures is not None:
            figures = validate_value("figures", figures, Path)
            check_image_export()
        with self._use_cores():
            selected_run = self._load_selected_run()
            page = render_report(selected_run, self._store.state.load_options(ScoreOptions), report_options)
        self._store.state.save_options(report_options)
        selected_run.save_topic_names()
        selected_run.curated.save_dropped_records()
        write_text(self.path / REPORT_FILE, page.html)
        if figures is not None:
            save_images(page.figures, Path(figures), identify_study(self._store), selected_run.run_name)
        return self.path / REPORT_FILE

    def export(
        self, output_directory: FilePath, *, format: str = "csv", only: str | Sequence[str] | None = None
    ) -> list[Path]:
        """Write the selected model's tables and graphs.

        Parameters
        ----------
        output_directory
            It is created if necessary.
        format
            The format of the tables: "csv", "parquet" or "xlsx".
        only
            The parts to write, such as "doc_topic" or "gephi". By default, all except "corpus". Graphs of over 10
            million edges are then omitted too, with a warning.

        Returns
        -------
        list of pathlib.Path
            The files that were written.

        Raises
        ------
        InputError
            If a part is unknown or unavailable, or a file that was not written for this study would be overwritten.
        OSError
            If a file cannot be written. A graph that fails does not prevent the other parts.
        """
        output_directory = validate_value("output_directory", output_directory, Path)
        if output_directory.resolve() == self.path.resolve():
            message = Message(
                "{param:output_directory} is the study itself. Specify another directory, such as {example}.",
                example=self.path / "tables",
            )
            raise InputError(message, parameter="output_directory")
        options = self._resolve_report_options()
        with self._use_cores():
            return export_study(self._store, self._load_selected_run, options, output_directory, format, to_tuple(only))

    @document_options(SourceOptions)
    def infer(
        self,
        source: Any,
        output: FilePath | None = None,
        *,
        compare: bool = False,
        year: str | None = None,
        in_domain_only: bool = False,
        **options: Any,
    ) -> Inference:
        """Infer the topic proportions of new records. The columns default to those that the study was read with.

        Parameters
        ----------
        source
            Anything that `topicsound.read` accepts.
        output
            A CSV, Parquet or XLSX file for the proportions. The coverage and the comparison are written beside it.
        compare
            Whether to compare topic prevalence with that of the study's records, overall and by year.
        year
            The new records' column of years. It implies `compare`.
        in_domain_only
            Whether the records that fail the domain check get no proportions.

        Returns
        -------
        Inference
            The proportions, the vocabulary coverage and the domain check of each record, and any comparison.

        Raises
        ------
        InputError
            If the records cannot be read, or a file that was not written for this study would be overwritten.
        """
        compare = compare or year is not None
        outputs = None
        if output is not None:
            outputs = plan_inference_outputs(
                validate_value("output", output, Path), self.path, identify_study(self._store), compare
            )
        records = read_new_records(self.corpus, source, SourceOptions(**options))
        selected_run = self._load_selected_run()
        jobs = self._execution.jobs
        inference = selected_run.infer_topics(records, jobs)
        if in_domain_only:
            inference = inference.select_in_domain()
        comparison_html = None
        if compare:
            compared = inference.select_in_domain() if inference.domain_warning else inference
            comparison = compare_prevalence(selected_run.topics, compared, self._resolve_report_options().year, year)
            comparison_html = render_comparison(selected_run, compared, comparison).html
            inference = replace(inference, comparison=comparison.to_table())
        if outputs is None:
            return inference
        return replace(inference, files=write_inference(outputs, inference, comparison_html, selected_run.run_name))

    def similar(self, query: str, n: int = 10) -> pl.DataFrame:
        """Find the documents whose words and topic proportions are most similar to those of a document or a text.

        Parameters
        ----------
        query
            The id or the DOI of one of the study's documents, or any text.
        n
            The number of documents.

        Returns
        -------
        polars.DataFrame
            One row per document, most similar first.

        Raises
        ------
        InputError
            If `query` identifies no document and has no word of the vocabulary.
        """
        return self._load_selected_run().find_similar(str(validate_value("query", query, str | int)), n)

    def score_intrusion(self, sheets: FilePaths) -> IntrusionResult:
        """Score a word-intrusion test.

        Parameters
        ----------
        sheets
            Completed copies of the exported intrusion sheet.

        Returns
        -------
        dict
            The "precision" with its 95% "interval", and the counts for each of the "topics".

        Raises
        ------
        InputError
            If a sheet has no answers, an invalid answer, or a question that this study did not export.
        """
        return score_intrusion_sheets(
            self._store, resolve_paths(sheets), lambda: self._load_selected_run().generate_intrusion_questions()
        )
