import os
import shutil

import polars as pl
import pytest
from playwright.sync_api import sync_playwright

import topicsound as ts

DOWNLOAD_POLL_COUNT = 300
LONG_WORD = "pneumonoultramicroscopicvolcanoconiosis"
LONG_NAME = "Electrochemical energy storage for stationary and automotive applications, including recycling"
# Words that the search must find in other spellings, by the word of the demo's records that they replace.
WORD_REPLACEMENTS = {
    "tumour": "stroke",
    "voltage": "steady-state",
    "biopsy": "Parkinson's",
    "metastasis": "heart",
    "pottery": LONG_WORD,
    "gradient": "pretraining",
}


@pytest.fixture(scope="session")
def report_study(records, tmp_path_factory):
    """A study with a report, years, citations, weights, many groups and long texts. Tests must not modify it."""
    row = pl.int_range(pl.len())
    table = records.with_columns(
        pl.col("title", "abstract").str.replace_many(WORD_REPLACEMENTS, ascii_case_insensitive=True),
        citations=row % 7 + 30 * pl.col("title").str.contains("galaxy"),
        institution=pl.when(row % 3 > 0)
        .then(pl.format("National Institute for Advanced Interdisciplinary Research of {}", pl.col("country").list[0]))
        .otherwise(pl.format("College {}", row % 20)),
    ).with_columns(title=pl.col("title") + " of the" * 30 + " end")
    study = ts.Study(tmp_path_factory.mktemp("report") / "study", ts.read(table))
    study.sweep(topics=[4, 8], alpha_sum=1, seeds=2, iterations=80)
    study.choose(n_topics=8)
    study.curate(themes=3)
    study.topics({7: LONG_NAME})
    study.report(group="institution", weight="funding")
    return study


@pytest.fixture(scope="module")
def download_directory(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(scope="module")
def browser(download_directory):
    """Chromium, or Firefox through WebDriver BiDi if the environment variable REPORT_BROWSER is "firefox"."""
    is_firefox = os.environ.get("REPORT_BROWSER") == "firefox"
    names = ("firefox", "firefox-esr") if is_firefox else ("chromium", "chromium-browser", "google-chrome")
    if not (path := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip(f"requires {names[0]} on PATH")
    with sync_playwright() as playwright:
        browser_type = playwright.firefox if is_firefox else playwright.chromium
        channel = "moz-firefox" if is_firefox else None
        browser = browser_type.launch(executable_path=path, channel=channel, downloads_path=download_directory)
        yield browser
        browser.close()


@pytest.fixture
def download_file(browser, download_directory):
    """A function that clicks a button, and returns the name and the content of the file that this saves."""

    def download_file(button):
        if browser.browser_type.name == "chromium":
            with button.page.expect_download() as download:
                button.click()
            return download.value.suggested_filename, download.value.path().read_bytes()
        button.click()  # Firefox reports no event for the download of a blob
        for _ in range(DOWNLOAD_POLL_COUNT):
            button.page.wait_for_timeout(100)
            paths = list(download_directory.iterdir())
            if len(paths) == 1 and (content := paths[0].read_bytes()) and paths[0].suffix != ".part":
                paths[0].unlink()
                return paths[0].name, content
        pytest.fail(f"{download_directory} has no complete download")

    return download_file


@pytest.fixture(scope="module")
def shared_page(browser):
    """One tab, whose process keeps the compiled scripts, and the list of its unexpected events."""
    page = browser.new_page()
    unexpected_events = []

    def record_remote_request(request):
        if not request.url.startswith(("file:", "blob:", "data:", "about:")):
            unexpected_events.append(request.url)

    def record_dialog(dialog):
        unexpected_events.append(f"{dialog.type}: {dialog.message}")
        dialog.accept()

    page.on("console", lambda message: unexpected_events.append(message.text))
    page.on("pageerror", lambda error: unexpected_events.append(error.message))
    page.on("dialog", record_dialog)
    page.on("request", record_remote_request)
    return page, unexpected_events


@pytest.fixture
def open_page(shared_page):
    """A function that opens a file. Any console message, script error, dialog or network request fails the test."""
    page, unexpected_events = shared_page
    unexpected_events.clear()

    def open_page(path, fragment="", *, width=1200):
        page.set_viewport_size({"width": width, "height": 900})
        page.goto(path.as_uri() + fragment)
        ready_selector = "body[data-ready]" if path.name == "report.html" else "figcaption .actions"
        page.locator(ready_selector).first.wait_for()
        return page

    yield open_page
    page.goto("about:blank")
    assert unexpected_events == []
