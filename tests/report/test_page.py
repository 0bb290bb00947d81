"""The report's HTML, without a browser."""

import io
import json
import re
import shlex
import shutil
from dataclasses import replace
from html.parser import HTMLParser
from urllib.request import urlopen

import openpyxl
import pytest

import topicsound as ts
from topicsound.corpus.demo import generate_demo_records
from topicsound.diagnostics import Message
from topicsound.evaluation.reference_kinds import REFERENCE_KINDS
from topicsound.evaluation.registry import METRICS
from topicsound.models.updating.model import UpdatedModel


class ParsedPage(HTMLParser):
    """A page's start tags, its visible text, and its plots by title."""

    def __init__(self, html):
        super().__init__()
        self.start_tags = []
        self.text = ""
        self.plots = {}
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.start_tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        tag, attributes = self.start_tags[-1] if self.start_tags else ("", {})
        if tag not in ("script", "style"):
            self.text += data
        elif attributes == {"type": "application/json"} and data.strip().startswith("{"):
            figure = json.loads(data)
            self.plots[figure["title"]] = figure["plot"]


def parse_report(study):
    return ParsedPage(study.report().read_text("utf-8"))


@pytest.fixture(scope="module")
def page(scored_study, tmp_path_factory):
    return parse_report(ts.Study(shutil.copytree(scored_study.path, tmp_path_factory.mktemp("report") / "study")))


@pytest.fixture
def single_run_study(empty_study):
    empty_study.sweep(topics=2, alpha_sum=1, seeds=1, iterations=11)
    return empty_study


def test_report_contains_reasons_and_top_words(page, scored_study):
    top_words = [", ".join(words) for words in scored_study.fit().top_words(10)]
    assert [text for text in scored_study.recommend().reasons + top_words if text not in page.text] == []


def test_report_leads_with_themes_and_findings_before_trust_and_evidence(page, scored_study):
    texts = [
        *scored_study.themes()["label"][:1],
        "Main findings",
        "is growing",
        "Confidence in the topics",
        "Recommended",
    ]
    positions = [page.text.index(text) for text in texts]
    assert positions == sorted(positions)


def test_findings_have_several_kinds_and_mention_no_topic_twice(report_study):
    html = (report_study.path / "report.html").read_text("utf-8").partition('id="findings"')[2].partition("</ul>")[0]

    links = re.findall(r'href="#(topic-\d+)"', html)

    assert len(links) == len(set(links)) >= 2
    assert {"Largest", "Specialisation"} <= set(re.findall(r"<span>(\w+)", html))


def test_method_states_priors_seeds_curation_and_exclusions(study):
    study.choose(n_topics=8, alpha_sum=5)
    summary = study.curate(merge=[1, 2], split=3, exclude_where="year < 2008")

    method = " ".join(parse_report(study).text.rpartition("We scored")[2].split())

    assert "alpha 0.625 per topic, which is an alpha sum of 5, and that on a topic's words beta 0.01." in method
    assert "with the random seeds 0, 1, 2, 3." in method
    assert "merged topics 1 and 2; split topic 3 into topics 8 and 9" in method
    assert f"excluded {summary['excluded_records']} records with year < 2008" in method
    assert "topicsound curate study --file curation.toml topicsound report study" in method


def test_report_offers_tables_for_a_paper(page, scored_study):
    links = [attributes for _, attributes in page.start_tags if "download" in attributes]
    downloads = {link["download"]: urlopen(link["href"]).read() for link in links}

    workbook = openpyxl.load_workbook(io.BytesIO(downloads["paper_tables.xlsx"]))

    labels = set(scored_study.topics()["label"])
    assert labels <= {value for sheet in workbook for row in sheet.values for value in row}
    assert all(label in downloads["paper_tables.tex"].decode() for label in labels)


@pytest.mark.parametrize("seed_words", ["none", {"Cells": ["lithium", "cathode"]}])
def test_report_flags_seeded_topic_and_reproduces_choice(seed_words, records, run_cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    records.select("id", "abstract").write_csv("papers.csv")
    (tmp_path / "seed-words.txt").write_text("Cells: lithium, cathode")
    study = ts.Study("first", ts.read("papers.csv"))
    for words in ("none", "seed-words.txt"):
        study.sweep(topics=4, alpha_sum=1, seeds=1, iterations=20, seed_words=words)
    model = study.choose(ts.LDA(4, alpha_sum=1, iterations=20, seed_words=seed_words)).model

    text = " ".join((page_text := parse_report(study).text).split())

    assert ("stability is partly imposed: Cells." in text) == (seed_words != "none")
    assert ("(Cells: cathode, lithium)" in text) == (seed_words != "none")
    for command in re.findall(r"topicsound (\w+ .*study.*)", page_text)[:-1]:
        assert run_cli(*shlex.split(command))[0] == 0, command
    assert len(ts.Study("study").score().settings) == 2
    assert ts.Study("study").fit().model == model


def test_report_of_update_lists_new_topics_and_its_command(single_run_study, tmp_path, monkeypatch):
    updated = single_run_study.update(generate_demo_records(30, seed=1), tmp_path / "updated")
    monkeypatch.setattr(UpdatedModel, "list_new_topics", lambda _: [1])

    text = " ".join(parse_report(updated).text.split())

    assert f"new since the earlier study: {updated.topics()['label'][1]}." in text
    assert "starting from the topics of an earlier study of 300 documents" in text
    assert "topicsound update EARLIER_STUDY NEW_EXPORTS -o study topicsound score" in text


def test_report_plots_score_of_every_seed(page, study):
    expected_points = [
        (result.model.n_topics, value)
        for result in study.score(["references", "keywords"]).settings
        for value in result.rgs_by_reference["keywords"].by_seed
    ]

    seed_traces = [trace for trace in page.plots["Agreement with keywords (RGS)"]["data"] if "text" in trace]

    assert len(seed_traces) == 2
    points = [point for trace in seed_traces for point in zip(trace["x"], trace["y"], strict=True)]
    assert sorted(points) == sorted(expected_points)


def test_report_plots_selection_metrics_first_and_all_other_metrics(page):
    titles = list(page.plots)
    assert titles[titles.index("How topics split") + 1 :][:4] == [
        METRICS["selection_score"].label,
        METRICS["reproducible_topics"].label,
        "Agreement with references (RGS)",
        "Agreement with keywords (RGS)",
    ]
    assert {name for name, metric in METRICS.items() if metric.label not in page.plots} == {"rgs", "perplexity"}


def test_variability_is_compared_only_at_equal_seed_counts(study):
    assert "V" in study.score().text_table.header
    study.sweep(topics=5, alpha_sum=1, iterations=50, seeds=2)
    assert "V" not in study.score().text_table.header
    plots = parse_report(study).plots
    for seed_count, topic_counts in (2, {5}), (4, {3, 8, 16}):
        traces = plots[f"Variability (V) with {seed_count} seeds"]["data"]
        assert {x for trace in traces if trace["name"] != "recommended" for x in trace["x"]} == topic_counts


def test_report_describes_reference_kind_from_registry(study, monkeypatch):
    monkeypatch.setitem(REFERENCE_KINDS, "jaccard", replace(REFERENCE_KINDS["jaccard"], description="a new index"))
    assert "edges, weighted by a new index." in parse_report(study).text


def test_report_references_no_external_resource(page):
    attributes = [pair for _, tag_attributes in page.start_tags for pair in tag_attributes.items()]
    urls = [value for name, value in attributes if name in ("src", "href")]
    assert urls
    assert all(url.startswith(("#", "data:")) for url in urls)


def test_report_flags_unconverged_single_run(single_run_study):
    page = parse_report(single_run_study)
    assert "not converged with 2 topics" in page.text
    assert "Confidence in the topics: unknown" in page.text


def test_report_renders_messages_in_command_line_syntax_and_escapes_them(single_run_study):
    note = Message("Lower {param:min_docs} for {column}, and run {command:sweep}.", column="<b>")
    single_run_study._load_selected_run().scores.notes.append(note)

    page = parse_report(single_run_study)

    assert "Lower --min-docs for <b>, and run `topicsound sweep`." in page.text
    assert "increase --iterations" in page.text
    assert "Study." not in page.text


def test_report_states_that_outdated_configuration_cannot_be_reproduced(single_run_study, monkeypatch):
    assert "cannot reproduce" not in parse_report(single_run_study).text
    stored_version = ts.LDA.current_algorithm
    monkeypatch.setattr(ts.LDA, "current_algorithm", stored_version + 1)

    text = parse_report(ts.Study(single_run_study.path)).text

    _, _, statement = text.partition("cannot reproduce")
    assert f"2 topics (alpha sum 1, outdated algorithm version {stored_version})" in statement
    assert "topicsound sweep study --topics 2 --models lda --iterations 11 --alpha-sum 1 --seeds 1\n" in text


def test_notebook_representations_escape_user_text(injection_study):
    study, payloads = injection_study
    inference = study.infer({"text": ["a b"]})
    displayed_objects = [study, study.corpus, study.fit(), study.score("=cites"), study.recommend(), inference]

    page = ParsedPage("".join(displayed._repr_html_() for displayed in displayed_objects))

    assert {tag for tag, _ in page.start_tags} == {"p", "table", "thead", "tbody", "tr", "th", "td", "span"}
    assert all(payload in page.text for payload in payloads)
