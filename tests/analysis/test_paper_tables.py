"""The contents of the tables for a paper."""

import openpyxl
import pytest

from topicsound.analysis.findings import Findings
from topicsound.analysis.paper_tables import build_paper_tables
from topicsound.options import ReportOptions


def build_tables(study, **options):
    selected_run = study._load_selected_run()
    report_options = ReportOptions(**options)
    topics, themes = (
        Findings(selected_run, level, report_options) for level in (selected_run.topics, selected_run.themes)
    )
    tables = build_paper_tables(topics, themes, selected_run, report_options)
    return topics, {table.name: table for table in tables}


def get_column(table, header):
    return next(column for column in table.columns if column.header == header)


def test_tables_have_the_findings_of_the_curated_model(study):
    study.choose(n_topics=16, alpha_sum=1)
    study.curate(drop=[1])
    study.topics({2: "Pottery"})
    findings, tables = build_tables(study, group="country")
    kinds = ["s", " indicators", " specialisation"]
    assert list(tables) == [level + kind for kind in kinds for level in ("Theme", "Topic")]
    topics = tables["Topics"]
    assert get_column(topics, "No.").values[:2] == [0, 2]
    assert get_column(topics, "Topic").values[1] == "Pottery"
    assert sum(get_column(topics, "Prevalence (%)").values) == pytest.approx(100)
    themes = zip(*(get_column(tables["Themes"], header).values for header in ("No.", "Topics")), strict=True)
    theme_by_topic = {int(topic): theme for theme, members in themes for topic in members.split(", ")}
    assert get_column(topics, "Theme").values == [theme_by_topic[topic] for topic in findings.level.numbers]

    row = findings.indicators.row(1, named=True)
    cells = [column.format_cells()[1].replace("−", "-") for column in tables["Topic indicators"].columns]
    interval = f"{100 * row['growth_rate_low']:z.1f} to {100 * row['growth_rate_high']:z.1f}"
    assert cells[:4] == ["2", "Pottery", f"{100 * row['growth_rate']:z.1f}", interval]

    group, _, number, _, activity_index, *_ = (column.values[0] for column in tables["Topic specialisation"].columns)
    expected = findings.specialization.filter(value=group).sort("activity_index_low")[-1]
    assert (number, activity_index) == expected.select("topic", "activity_index").row(0)


def test_tables_without_metadata_are_omitted(scored_study):
    _, tables = build_tables(scored_study, year="none")
    assert "Topics" in tables
    assert tables.keys() <= {"Themes", "Topics"}


def test_export_writes_both_files_and_keeps_text(injection_study, tmp_path):
    study, payloads = injection_study
    workbook_path, latex_path = study.export(tmp_path, only="paper_tables")
    cells = [cell for sheet in openpyxl.load_workbook(workbook_path) for row in sheet for cell in row]
    assert {payloads[1], payloads[2]} <= {cell.value for cell in cells}
    assert {cell.data_type for cell in cells} == {"s", "n"}
    assert r"& \$x\$ &" in latex_path.read_text("utf-8")
