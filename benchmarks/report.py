"""Measure a study's report: its size, the time to write it, and the time until it responds in Chromium.

    python benchmarks/report.py STUDY [--group COLUMN]

The study is copied. The first report has no cached labels or scores by period, and the second has them.
"""

import argparse
import shutil
import statistics
import tempfile
from pathlib import Path

from harness import measure_cli_command, measure_wall_time, print_header, print_row
from playwright.sync_api import Browser, Page, sync_playwright

_OPENING_COUNT = 3
_WAIT_FOR_PAINT = "new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)))"


def open_first_theme(page: Page, report_path: Path) -> None:
    """Load the page, click a theme, and wait until its panel has been painted."""
    page.goto(report_path.as_uri(), wait_until="commit")
    page.locator("#theme-table a").first.click()
    page.locator("#top-documents li").first.wait_for()
    page.evaluate(_WAIT_FOR_PAINT)


def search_word(page: Page, word: str) -> None:
    page.fill("#search", word)
    page.locator("#search-results > *").first.wait_for()


def zoom_map(page: Page) -> None:
    page.evaluate(f"document.querySelector('[data-zoom-key]').click(), {_WAIT_FOR_PAINT}")


def measure_interactions(browser: Browser, report_path: Path) -> list[float]:
    """Measure the seconds to respond after opening, to answer the first search, and to redraw the map."""
    page = browser.new_page()
    seconds = [
        measure_wall_time(open_first_theme, page, report_path).seconds,
        measure_wall_time(search_word, page, page.locator("#open-title").inner_text()).seconds,
        measure_wall_time(zoom_map, page).seconds,
    ]
    page.close()
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("study", type=Path, help="the directory of a trained study")
    parser.add_argument("--group", help="a metadata column for the report to compare")
    arguments = parser.parse_args()
    flags = ["--group", arguments.group] if arguments.group else []
    with tempfile.TemporaryDirectory() as directory, sync_playwright() as playwright:
        study = shutil.copytree(arguments.study, Path(directory, arguments.study.name))
        for cache_directory in ("scores", "curation"):
            shutil.rmtree(study / cache_directory, ignore_errors=True)
        measure_cli_command("score", study)
        writing_seconds = [measure_cli_command("report", study, *flags).seconds for _ in range(2)]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        repeats = [measure_interactions(browser, study / "report.html") for _ in range(_OPENING_COUNT)]
        megabytes = (study / "report.html").stat().st_size / 1e6
    print_header(["study", "MB", "first report s", "second report s", "response s", "first search s", "map redraw s"])
    seconds = [*writing_seconds, *map(statistics.median, zip(*repeats, strict=True))]
    print_row(arguments.study.name, f"{megabytes:.1f}", *(f"{value:.2f}" for value in seconds))


if __name__ == "__main__":
    main()
