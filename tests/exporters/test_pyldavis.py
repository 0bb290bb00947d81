"""The manual's pyLDAvis example in headless Chromium, without network access."""

import re
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

pyldavis_urls = pytest.importorskip("pyLDAvis.urls")

CHROMIUM_PATH = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
MANUAL_PATH = Path(__file__).parents[2] / "docs" / "using.md"
LOCAL_PATH_BY_URL = {
    pyldavis_urls.D3_URL: pyldavis_urls.D3_LOCAL,
    pyldavis_urls.LDAVIS_URL: pyldavis_urls.LDAVIS_LOCAL,
    pyldavis_urls.LDAVIS_CSS_URL: pyldavis_urls.LDAVIS_CSS_LOCAL,
}
pytestmark = pytest.mark.skipif(not CHROMIUM_PATH, reason="requires Chromium on PATH")


@pytest.fixture
def example_page(study, tmp_path, monkeypatch):
    """The page that the example writes, with pyLDAvis's local scripts. A script error fails the test."""
    monkeypatch.chdir(tmp_path)
    study.export("tables", only="pyldavis")
    code_blocks = re.findall(r"```python\n(.*?)```", MANUAL_PATH.read_text("utf-8"), re.DOTALL)
    (example,) = (block for block in code_blocks if "pyLDAvis" in block)
    exec(example, {})
    path = tmp_path / "topics.html"
    html = path.read_text("utf-8")
    for url, local_path in LOCAL_PATH_BY_URL.items():
        html = html.replace(url, Path(local_path).as_uri())
    path.write_text(html, "utf-8")
    errors = []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM_PATH).new_context(offline=True).new_page()
        page.on("pageerror", lambda error: errors.append(error.message))
        page.goto(path.as_uri())
        yield page
    assert errors == []


def test_example_shows_and_highlights_each_topic_under_its_number(example_page, study):
    fit = study.fit()
    topic_count = fit.model.n_topics
    circles = example_page.locator("circle.dot")
    expect(circles).to_have_count(topic_count)

    for topic, (top_word,) in enumerate(fit.top_words(1)):
        circle = example_page.locator(f"circle[id$='-topic{topic or topic_count}']")
        circle.dispatch_event("click")
        expect(example_page.get_by_text(f"Terms for Topic {topic or topic_count} (")).to_be_visible()
        term = example_page.locator("text.terms").first
        expect(term).to_have_text(top_word)

        term.dispatch_event("mouseover")
        dominant_topic = fit.topic_word_counts[:, fit.vocabulary.index(top_word)].argmax()
        # The radii are animated, so their order is final only after the transition.
        example_page.wait_for_function(
            "() => [...document.querySelectorAll('circle.dot')].every(circle => !circle.__transition)"
        )
        radius_by_id = dict(circles.evaluate_all("circles => circles.map(c => [c.id, c.r.baseVal.value])"))
        assert max(radius_by_id, key=radius_by_id.get).endswith(f"-topic{dominant_topic or topic_count}")
        term.dispatch_event("mouseout")
