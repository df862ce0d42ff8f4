"""The report's page, in a real browser."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

from ansible_collections.gpulab.cuda.plugins.plugin_utils._report.files import write_fleet
from ansible_collections.gpulab.cuda.plugins.plugin_utils._report.record import Run, host_record


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("google-chrome") or shutil.which("chromium")
    assert program, "No browser was found. Run: sudo tools/setup.sh integration"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


def test_the_page_shows_a_host(browser, tmp_path):
    write_fleet(tmp_path, [host_record("node1", Run(unreachable="no route"), "2026-01-01T00:00:00Z")])
    page = browser.new_page()
    page.goto((tmp_path / "index.html").as_uri())
    assert "node1" in page.inner_text("table")
