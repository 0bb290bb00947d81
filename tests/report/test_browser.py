"""The report in a headless browser. The tests are in one module, so that they share one browser."""

import io
import re
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from playwright.sync_api import expect

import topicsound as ts
from topicsound.analysis.relevance import rank_words_by_frex
from topicsound.report.images import save_images
from topicsound.storage.edits import parse_edit

DESKTOP_WIDTH = 1200
PHONE_WIDTH = 360
FIND_LAYOUT_FAULTS = Path(__file__).with_name("find_layout_faults.js").read_text("utf-8")
AWKWARD_NAMES = ["Say \"no\" \\ C:\\new\\u0041 '''", "<img src=x onerror=alert(1)>&amp;\x7f", "Керамика 陶器 فخار 🏺"]
at_both_widths = pytest.mark.parametrize(
    "width", [DESKTOP_WIDTH, pytest.param(PHONE_WIDTH, marks=pytest.mark.extended)]
)


@pytest.fixture
def open_report(open_page, report_study):
    return lambda *arguments, **options: open_page(report_study.path / "report.html", *arguments, **options)


@pytest.fixture(scope="module")
def topics(report_study):
    return report_study.topics()


@pytest.fixture
def chromium_only(browser):
    if browser.browser_type.name != "chromium":
        pytest.skip("requires Chromium's DevTools protocol")


def find_topic(topics, word):
    return topics.filter(pl.col("top_words").str.contains(word)).row(0, named=True)


def get_listed_words(page):
    return page.locator("#top-words button").all_text_contents()


def format_terms(terms):
    return [term.replace("_", " ") for term in terms]


def draw_plots(page, selector="body"):
    """Expand the sections in an element, and scroll to each plot until it is drawn."""
    page.eval_on_selector_all(f"{selector} details, details:is({selector})", "all => all.forEach(e => e.open = true)")
    for plot in page.locator(f"{selector} .plot").all():
        plot.evaluate("element => element.scrollIntoView()")
        plot.locator(".main-svg").first.wait_for()


def search_for(page, query):
    page.fill("#search", "")
    page.locator("#search-results > *").first.wait_for(state="detached")
    page.fill("#search", query)
    page.locator("#search-results > *").first.wait_for()
    return page.locator("#matching-topics a").all_text_contents()


def count_map_colours(page, event_name="none"):
    """Count the map's coloured pixels after an event. Faded points and labels are nearly grey."""
    return page.evaluate(
        """async (eventName) => {
            await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
            dispatchEvent(new Event(eventName));
            const canvas = document.getElementById("map-canvas");
            const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
            let count = 0;
            for (let i = 0; i < data.length; i += 4) count += Math.abs(data[i] - data[i + 2]) > 30;
            return count;
        }""",
        event_name,
    )


@at_both_widths
def test_drill_down_changes_address_and_back_reverses_it(open_report, report_study, topics, width):
    topic = topics.row(5, named=True)
    theme_label = report_study.curate()["themes"][topic["theme"]]
    fit = report_study.fit()
    page = open_report(width=width)
    title = page.locator("#open-title")

    page.locator("#theme-table").get_by_text(theme_label, exact=True).click()
    expect(title).to_have_text(theme_label)
    assert page.url.endswith(f"#theme-{topic['theme']}")
    expected_labels = topics.filter(theme=topic["theme"])["label"]
    assert sorted(page.locator("#panel .topic-list a").all_text_contents()) == sorted(expected_labels)

    page.locator("#panel .topic-list").get_by_text(topic["label"], exact=True).click()
    expect(title).to_have_text(topic["label"])
    expect(title).to_be_in_viewport()
    assert page.url.endswith("#topic-5")
    page.get_by_role("button", name="Show more").click()
    titles = page.locator("#top-documents li bdi").all_text_contents()
    assert len(titles) > 10
    rows = np.argsort(-fit.doc_topic[:, 5], kind="stable")[: len(titles)]
    assert titles == fit.corpus.metadata["title"].gather(rows).to_list()

    page.locator("nav").get_by_text("Method").click()
    expect(page.locator("#method")).to_be_in_viewport()
    assert page.url.endswith("#topic-5/method")
    for expected_label in (topic["label"], theme_label):
        page.evaluate("history.back()")
        expect(title).to_have_text(expected_label)
    page.evaluate("history.back()")
    expect(page.locator("#outline")).to_be_visible()
    expect(page.locator("#panel")).to_be_hidden()


def test_shared_link_opens_topic_with_its_words_and_trend(open_report, download_file, report_study, topics):
    fit = report_study.fit()

    page = open_report("#topic-2")

    expect(page.locator("#open-title")).to_have_text(topics["label"][2])
    expect(page.locator("#open-title")).to_be_in_viewport()
    assert get_listed_words(page) == format_terms(fit.top_words(15)[2])
    page.locator("#relevance").fill("10")
    lift = fit.topic_word[2] / (fit.topic_shares @ fit.topic_word)
    assert get_listed_words(page) == format_terms(
        fit.vocabulary[word] for word in np.argsort(-lift, kind="stable")[:15]
    )
    page.select_option("#ranking", "frex")
    assert get_listed_words(page) == format_terms(fit.vocabulary[word] for word in rank_words_by_frex(fit, 15)[2])
    expect(page.locator("#matched-topics li")).to_have_count(2)

    draw_plots(page, "#topic-plots")
    expected_prevalence = report_study.trends().filter(column="year", topic=2)["share"].to_list()
    assert page.evaluate("document.querySelector('#topic-plots .plot').data[1].y") == pytest.approx(
        expected_prevalence, abs=1e-5
    )
    file_name, svg = download_file(page.locator("#topic-plots").get_by_role("button", name="SVG").first)
    assert file_name.startswith(f"topic-2-{topics['label'][2].split()[0].lower().strip(',')}")
    assert f"Topic 2, {topics['label'][2]}: share by year" in ElementTree.fromstring(svg).itertext()
    _, png = download_file(page.locator("#topic-plots").get_by_role("button", name="PNG").first)
    assert png.startswith(b"\x89PNG")

    page.evaluate("location.hash = '#topic-99'")
    expect(page.locator("#unknown-key")).to_be_visible()


@at_both_widths
def test_search_finds_inflections_of_entire_words_and_lists_labels(open_report, topics, width):
    page = open_report(width=width)
    results = page.locator("#search-results")
    queries = {"strokes": "stroke", "steady-state": "lithium", "PARKINSON’S": "stroke", "pre-training": "neural"}

    for query, top_word in queries.items() if width == DESKTOP_WIDTH else [("batteries", "lithium")]:
        assert find_topic(topics, top_word)["label"] in search_for(page, query), query
        assert page.evaluate(FIND_LAYOUT_FAULTS, "#explorer") == []
    assert search_for(page, "art") == []  # titles contain "heart"
    expect(results).to_contain_text("Nothing matches")
    assert search_for(page, "lithi") == []
    results.get_by_role("button", name="lithium").click()
    page.press("#search", "Enter")
    expect(page.locator("#open-title")).to_have_text(find_topic(topics, "lithium")["label"])
    search_for(page, "demo-0007")
    expect(results.locator(".documents li")).to_have_count(1)


def test_map_responds_to_keyboard_and_mouse(open_report, download_file, report_study):
    page = open_report("#map")
    canvas = page.locator("#map-canvas")
    box = canvas.bounding_box()
    all_colour_count = count_map_colours(page)

    canvas.press("Enter")
    selected_title = page.locator("#map-status bdi").text_content()
    assert selected_title in report_study.corpus.metadata["title"]
    for key in ["+", "+", *["ArrowLeft"] * 8, "Enter"]:
        canvas.press(key)
    expect(canvas).to_have_attribute("data-zoom", "2.56")
    expect(page.locator("#map-status bdi")).not_to_have_text(selected_title)
    canvas.press("0")
    expect(canvas).to_have_attribute("data-zoom", "1.00")

    documents = page.evaluate("import('data').then(({ data }) => data.documents)")
    scale = 0.96 * min(box["width"], box["height"]) / documents["coordinateRange"]
    x = box["x"] + box["width"] / 2 + scale * (documents["x"][9] - documents["coordinateRange"] / 2)
    y = box["y"] + box["height"] / 2 + scale * (documents["y"][9] - documents["coordinateRange"] / 2)
    page.mouse.move(x, y)
    for _ in range(6):
        page.mouse.wheel(0, -100)
    expect(canvas).to_have_attribute("data-zoom", re.compile(r"^\d\d\."))
    page.mouse.down()
    page.mouse.move(x + 40, y - 30, steps=2)
    page.mouse.up()
    page.mouse.move(x + 41, y - 30)
    expect(page.locator("#map-tooltip")).to_have_text(report_study.corpus.metadata["title"][9])

    page.get_by_role("button", name="Reset").click()
    page.locator("#map-legend a").last.click()
    expect(page).to_have_url(re.compile(r"#theme-\d+/map$"))
    assert count_map_colours(page) < all_colour_count / 2
    assert download_file(page.locator("#map-download"))[1].startswith(b"\x89PNG")


def test_map_zooms_with_two_fingers(chromium_only, open_report):
    page = open_report("#map", width=PHONE_WIDTH)
    box = page.locator("#map-canvas").bounding_box()
    session = page.context.new_cdp_session(page)

    for event_type, offsets in ("touchStart", (-20, 20)), ("touchMove", (-60, 60)), ("touchEnd", ()):
        points = [{"x": box["x"] + 160 + offset, "y": box["y"] + 160, "id": int(offset > 0)} for offset in offsets]
        session.send("Input.dispatchTouchEvent", {"type": event_type, "touchPoints": points})

    expect(page.locator("#map-canvas")).to_have_attribute("data-zoom", "3.00")


@at_both_widths
def test_downloaded_curation_gives_study_what_page_shows(
    open_report, download_file, report_study, topics, tmp_path, width
):
    page = open_report("#topic-1", width=width)

    def submit_form(button_name, **values):
        for element_id, value in values.items():
            control = page.locator(f"#edit-{element_id.replace('_', '-')}")
            control.select_option(value) if element_id in ("merge", "move") else control.fill(value)
        page.locator("#editor").get_by_role("button", name=button_name).click()

    def open_item(key):
        page.evaluate("key => new Promise(done => { onhashchange = () => done(); location.hash = key })", key)

    page.click("#edit-toggle")
    submit_form("Rename", name=topics["label"][2].upper())
    expect(page.locator("#edit-bar")).to_be_hidden()  # another topic has that name
    submit_form("Rename", name=f"  {AWKWARD_NAMES[0]} ")
    submit_form("Merge", merge="3")
    page.click("#edit-undo")
    submit_form("Merge", merge="4")
    open_item("topic-0")
    submit_form("Merge", merge="7")  # topic 0 takes its name
    submit_form("Move", move="new", theme_name=AWKWARD_NAMES[1])
    open_item("topic-6")
    submit_form("Move", move="3")
    open_item(f"theme-{topics['theme'][1]}")
    submit_form("Rename", name=AWKWARD_NAMES[2])
    expect(page.locator("#edit-count")).to_have_text("6 edits")
    assert page.evaluate(FIND_LAYOUT_FAULTS, "#explorer") == page.evaluate(FIND_LAYOUT_FAULTS, "#edit-bar") == []
    file_name, content = download_file(page.locator("#edit-download"))
    shown = pl.DataFrame(
        page.evaluate(
            """import("model").then((model) => model.listTopics().map(({ number, label, theme, prevalence }) =>
                ({ topic: number, label, theme: theme.number, share: prevalence })))"""
        )
    )
    assert all(name in page.locator("#outline").text_content() for name in AWKWARD_NAMES)

    study = ts.Study(shutil.copytree(report_study.path, tmp_path / "study"))
    (study.path / file_name).write_bytes(content)

    assert study.topics().select("topic", "label", "theme").rows() == shown.drop("share").rows()
    assert shown["topic"].to_list() == [0, 1, 2, 3, 5, 6]
    assert shown["label"][:2].to_list() == [topics["name"][7], AWKWARD_NAMES[0]]
    assert study.indicators()["share"].to_list() == pytest.approx(shown["share"].to_list(), abs=2e-3)
    theme_labels = study.curate()["themes"]
    assert [theme_labels[3], theme_labels[topics["theme"][1]]] == AWKWARD_NAMES[1:]
    assert study.curate()["edits"][0] == report_study.curate()["edits"][0]


def test_page_and_study_agree_after_any_sequence_of_edits(open_report, report_study):
    page = open_report()
    selected_run = report_study._load_selected_run()

    @given(st.data())
    @settings(max_examples=15)
    def check_edits(data):
        state = selected_run.apply_curation(selected_run.curation).state
        edits = []
        for index in range(data.draw(st.integers(1, 6))):
            first, second = data.draw(st.permutations(state.topic_numbers))[:2]
            candidates = [
                {"merge": [first, second]},
                {"move": [first], "theme": data.draw(st.integers(0, 4))},
                {"topic": first, "name": f"Name {index}"},
                {"theme": state.themes[first], "name": f"Name {index}"},
            ]
            edits.append(data.draw(st.sampled_from(candidates)))
            state.apply_edit(parse_edit(edits[-1]))

        rows = page.evaluate(
            """(edits) => import("model").then(({ applyEdits, listTopics }) => (applyEdits(edits),
                listTopics().map(({ number, name, theme }) => [number, name, theme.number, theme.name])))""",
            edits,
        )

        themes = [state.themes[topic] for topic in state.topic_numbers]
        pairs = zip(state.topic_numbers, themes, strict=True)
        assert rows == [[topic, state.names.get(topic), theme, state.theme_names.get(theme)] for topic, theme in pairs]

    check_edits()


@pytest.mark.parametrize("width", [DESKTOP_WIDTH, PHONE_WIDTH])
def test_no_text_is_clipped_or_overlaps(open_report, topics, width):
    page = open_report(f"#topic-{find_topic(topics, 'pneumono')['topic']}", width=width)
    page.click("#edit-toggle")
    draw_plots(page)

    assert page.evaluate(FIND_LAYOUT_FAULTS, "body") == []
    page.locator("#theme-table a").first.click()
    expect(page.locator("#panel .topic-list")).to_be_visible()
    assert page.evaluate(FIND_LAYOUT_FAULTS, "#explorer") == []
    page.get_by_role("link", name="All themes", exact=True).click()
    expect(page.locator("#outline")).to_be_visible()
    assert page.evaluate(FIND_LAYOUT_FAULTS, "#explorer") == []

    page.add_style_tag(content="#outline li { height: 2px; padding: 0 } #outline h3 { height: 9px; overflow: hidden }")
    assert {fault.split(":")[0] for fault in page.evaluate(FIND_LAYOUT_FAULTS, "#outline")} == {"clipped", "overlap"}


def test_heat_map_keeps_headers_and_states_weights_and_omissions(open_report):
    page = open_report(width=PHONE_WIDTH)
    page.set_viewport_size({"width": PHONE_WIDTH, "height": 320})
    page.get_by_text("Topics by institution").first.click()
    heatmap = page.get_by_role("region", name="Topics by institution")

    offsets = heatmap.evaluate("element => (element.scrollTo(1e4, 1e4), [element.scrollLeft, element.scrollTop])")

    assert min(offsets) > 50
    box = heatmap.bounding_box()
    assert heatmap.locator("thead th").last.bounding_box()["y"] == pytest.approx(box["y"], abs=1)
    assert heatmap.locator("tbody th").last.bounding_box()["x"] == pytest.approx(box["x"], abs=1)
    caption = heatmap.locator("~ figcaption")
    expect(caption).to_contain_text("Records are weighted by funding.")
    expect(caption).to_contain_text(re.compile(r"omits 4 of 24 groups \(College \d+, College"))


def test_splits_highlight_open_topic_and_are_exported(open_report, download_file, topics):
    page = open_report("#topic-3")
    draw_plots(page, "#splits")
    get_ring_positions = """() => {
        const { data } = document.querySelector("#splits .plot");
        const ring = data.find((trace) => trace.name === "open topic");
        return data.find((trace) => trace.customdata).y.indexOf(ring.y[0]);
    }"""
    assert page.evaluate(get_ring_positions) == 3

    box = page.locator("#splits .trace:has(.textpoint)").last.locator(".point").nth(6).bounding_box()
    page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, delay=100)
    expect(page.locator("#open-title")).to_have_text(topics["label"][6])
    draw_plots(page, "#splits")
    page.wait_for_function(f"() => ({get_ring_positions})() === 6")

    _, svg = download_file(page.locator("#splits").get_by_role("button", name="SVG"))
    assert b"rgb(213, 94, 0)" in svg
    table = pl.read_csv(io.BytesIO(download_file(page.get_by_text("Table of the splits"))[1]))
    assert table["token_fraction"].sum() == pytest.approx(1, abs=0.01)
    assert set(table["target_topic"]) == {f"{number} {label}" for number, label in topics["topic", "label"].rows()}


@at_both_widths
def test_print_has_open_topic_and_entire_figures_without_search(chromium_only, open_report, topics, tmp_path, width):
    page = open_report(width=width)
    all_colour_count = count_map_colours(page)
    search_for(page, "demo-0007")
    page.evaluate("location.hash = '#topic-3'")
    expect(page.locator("#open-title")).to_be_visible()
    assert count_map_colours(page) < all_colour_count / 10

    assert count_map_colours(page, "beforeprint") == all_colour_count

    page.set_viewport_size({"width": 680, "height": 1000})  # A4 without its margins
    page.emulate_media(media="print")
    layout_faults = page.evaluate(FIND_LAYOUT_FAULTS, "body")
    figure_texts = page.eval_on_selector_all(
        "figure:has(.plot)", "all => all.map((e) => ['h4', 'figcaption'].map((tag) => e.querySelector(tag).innerText))"
    )
    page.emulate_media(media="null")
    assert layout_faults == []
    assert page.locator(".plot:not(:has(.main-svg)), details:not([open])").count() == 0
    if not shutil.which("pdftotext"):
        pytest.skip("requires pdftotext on PATH")
    page.pdf(path=tmp_path / "report.pdf", format="A4")
    output = subprocess.run(["pdftotext", "-raw", tmp_path / "report.pdf", "-"], capture_output=True, check=True).stdout
    pages = [re.sub(r"\s", "", text) for text in output.decode().split("\f")]
    assert any("Topic3" in text and topics["label"][3].replace(" ", "") in text for text in pages)
    assert len(figure_texts) > 15
    for texts in figure_texts:
        heading, caption = (re.sub(r"\s", "", text) for text in texts)
        assert any(heading in text and caption[-25:] in text for text in pages), heading


def test_user_text_stays_text_and_validation_is_shown(open_page, injection_study):
    study, payloads = injection_study
    validation = study.validate()
    assert 0 < len(validation.replicated_topics) < len(validation.topics)

    page = open_page(study.path / "report.html", width=PHONE_WIDTH)

    assert validation.summary in page.locator("#recommendation").text_content()
    assert "halves of 150 and 150" in page.locator("#validation-method").text_content()
    for row, cell in zip(validation.table().to_dicts(), page.locator(".replication-cell").all(), strict=True):
        page.evaluate("topic => location.hash = `topic-${topic}`", row["topic"])
        page.wait_for_function(
            "text => document.getElementById('open-title')?.textContent === text", arg=payloads[row["topic"]]
        )
        assert get_listed_words(page) == format_terms(study.fit().top_words(15)[row["topic"]])
        assert cell.text_content().startswith("yes" if row["replicated"] else "no")
        assert ("not replicated" in page.locator("#panel header").text_content()) != row["replicated"]
        words = page.locator("#half-matches li").nth(1).locator("bdi").all_text_contents()
        assert words == format_terms(row["half_2_words"].split(", ")[:8])
    search_for(page, payloads[0])
    draw_plots(page, ":is(#topic-plots, #splits)")
    assert page.locator("body img, body b, h1 i").count() == 0
    assert f"4 {payloads[4]}" in page.locator("#splits .textpoint").all_text_contents()
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE_WIDTH


@pytest.mark.parametrize(
    ("topic_mixing", "source_topics"),
    [
        pytest.param([[1, 0], [0, 1]], [0, 1], id="two topics"),
        pytest.param([[0.5, 0.5, 0, 0], [0, 0, 1, 0]], [0, 0, 1, 1], id="duplicate and unused topics"),
    ],
)
def test_report_renders_degenerate_model_without_metadata(topic_mixing, source_topics, open_page, corpus, tmp_path):
    study = ts.Study(tmp_path, ts.Corpus.from_tokens(corpus.token_lists()))
    fit = ts.LDA(2, iterations=30).fit(study.corpus)
    study.import_run(fit.doc_topic @ topic_mixing, ids=study.corpus.ids, topic_word=fit.topic_word[source_topics])

    page = open_page(study.report(), f"#topic-{len(source_topics) - 1}")

    assert len(get_listed_words(page)) == 15
    expect(page.locator("#outline li")).to_have_count(len(source_topics))
    expect(page.locator("#edit-merge")).to_have_count(int(len(source_topics) > 2))
    assert "Trends" not in page.locator("nav").text_content()


def test_comparison_page_has_overall_figure_and_one_per_topic(open_page, report_study, records, tmp_path):
    page = open_page(report_study.infer(records.head(100), tmp_path / "new.csv", compare=True).files[-1])

    expect(page.locator("figure")).to_have_count(9)
    draw_plots(page, ".full-width")
    assert page.evaluate(FIND_LAYOUT_FAULTS, ".full-width") == []


def test_report_saves_figures_as_svg_and_png(chromium_only, run_cli, report_study, tmp_path, monkeypatch):
    def save_some_images(figures, *arguments):
        """Each image takes a fraction of a second."""
        save_images(
            [figure for figure in figures if figure.title.endswith(("free variability", "by year"))], *arguments
        )

    monkeypatch.setattr("topicsound.study.outputs.save_images", save_some_images)
    study_path = shutil.copytree(report_study.path, tmp_path / "study")
    output_directory = tmp_path / "figures"

    exit_code, _, stderr = run_cli("report", study_path, "--group", "none", "--figures", output_directory)

    assert exit_code == 0, stderr
    svg = ElementTree.parse(output_directory / "scale-free-variability.svg").getroot()
    expected_texts = {"Scale-free variability", "number of topics", "alpha sum 1", "recommended"}
    assert expected_texts <= {text.strip() for text in svg.itertext()}
    assert (output_directory / "topics-by-year.png").read_bytes().startswith(b"\x89PNG")
