"""The methods of `Study` that estimate prevalence, indicators and effects."""

import warnings
from pathlib import Path
from typing import Any

import polars as pl

from topicsound.option_fields import document_options
from topicsound.options import ReportOptions
from topicsound.study.base import FilePath, StudyBase
from topicsound.validation import validate_value
lazy from topicsound.analysis.effects.estimation import Effects, estimate_effects
lazy from topicsound.analysis.findings import FindingsSummary
lazy from topicsound.analysis.periods import build_period_table
lazy from topicsound.exporters.effects import prepare_effects_writer


class FindingMethods(StudyBase):
    @document_options(ReportOptions)
    def trends(self, *, level: str = "topic", **options: Any) -> pl.DataFrame:
        """Estimate each topic's prevalence by year and by group. Omitted options are those of the last report.

        Parameters
        ----------
        level
            "topic" or "theme".

        Returns
        -------
        polars.DataFrame
            One row per group and topic, with the prevalence ("share") and its 95% interval ("low", "high").

        Raises
        ------
        InputError
            If a column is missing or unusable.
        """
        with self._use_cores():
            return self._create_findings(level, **options).build_trend_table()

    @document_options(ReportOptions)
    def indicators(self, *, level: str = "topic", **options: Any) -> pl.DataFrame:
        """Estimate each topic's growth, emergence and citation impact. Omitted options are those of the last report.

        Parameters
        ----------
        level
            "topic" or "theme".

        Returns
        -------
        polars.DataFrame
            One row per topic, with "growth_rate", "emergence_year", "normalized_citation_score" and their evidence.

        Raises
        ------
        InputError
            If a column is missing or unusable.
        """
        with self._use_cores():
            return self._create_findings(level, **options).indicators

    @document_options(ReportOptions)
    def specialization(self, *, level: str = "topic", **options: Any) -> pl.DataFrame:
        """Estimate how much each group specialises in each topic. Omitted options are those of the last report.

        Parameters
        ----------
        level
            "topic" or "theme".

        Returns
        -------
        polars.DataFrame
            One row per group and topic, with "activity_index", its 95% interval, and "fraction_of_topic".

        Raises
        ------
        InputError
            If there is no `group`, or a column is missing or unusable.
        """
        with self._use_cores():
            return self._create_findings(level, **options).build_specialization_table()

    @document_options(ReportOptions)
    def findings(self, *, level: str = "topic", **options: Any) -> FindingsSummary:
        """List the most notable results in plain language. Omitted options are those of the last report.

        Parameters
        ----------
        level
            "topic" or "theme".

        Returns
        -------
        FindingsSummary
            The ranked `main_findings`, with the tables that they come from.

        Raises
        ------
        InputError
            If a column is missing or unusable.
        """
        with self._use_cores():
            return self._create_findings(level, **options).summarize()

    def effects(
        self, formula: str, output: FilePath | None = None, *, level: str = "topic", cluster: str | None = None
    ) -> Effects:
        """Regress each topic's prevalence on metadata columns, with errors clustered by text.

        Parameters
        ----------
        formula
            The covariates, such as ``"year + C(country)"``. docs/effects.md has the syntax.
        output
            A CSV, Parquet or XLSX file for the coefficients.
        level
            "topic" or "theme".
        cluster
            A column whose values link dependent records, such as the id of a project or of a patent family.

        Returns
        -------
        Effects
            Its `table` has one row per coefficient and topic, and `joint_tests` one per factor or spline and topic.

        Raises
        ------
        InputError
            If the formula is invalid, a column is missing or unusable, or `output` may not be written.
        """
        formula = validate_value("formula", formula, str)
        cluster = validate_value("cluster", cluster, str | None)
        selected_run = self._load_selected_run()
        write_output = None
        if output is not None:
            output_path = validate_value("output", output, Path)
            write_output = prepare_effects_writer(output_path, self._store, selected_run.run_name)
        year_column = self._resolve_report_options().year
        with self._use_cores():
            findings = self._create_findings(level)
            effects = estimate_effects(findings, formula, cluster_column=cluster, year_column=year_column)
        for note in effects.notes:
            if note.severity == "warning":
                warnings.warn(note, stacklevel=2)
        if write_output:
            write_output(effects.table)
        return effects

    def periods(self, year: str | None = None) -> pl.DataFrame:
        """Score the selected configuration separately on each period of years.

        Parameters
        ----------
        year
            The column of years or dates. By default, that of the last report.

        Returns
        -------
        polars.DataFrame
            One row per period, with its scale-free variability and RGS. It is empty below two periods.

        Raises
        ------
        InputError
            If the column is missing or has no years.
        """
        report_options = self._resolve_report_options(year=year)
        with self._use_cores():
            return build_period_table(self._load_selected_run().score_periods(report_options.year))
