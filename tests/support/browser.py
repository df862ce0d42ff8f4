"""A headless browser. As a program, it takes the picture of the report that the README shows."""

import contextlib
import shutil
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from ansible_collections.gpulab.cuda.plugins.plugin_utils._report.files import in_folder, rebuild
from support.sample_report import sample_fleet


@contextlib.contextmanager
def headless_browser():
    program = shutil.which("google-chrome") or shutil.which("chromium")
    assert program, "No browser was found. Run: sudo tools/setup.sh integration"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


def report_address(folder, records):
    rebuild(in_folder(folder), records)
    return Path(folder, "index.html").as_uri()


if __name__ == "__main__":
    with headless_browser() as browser, tempfile.TemporaryDirectory() as scratch:
        page = browser.new_page(viewport={"width": 1400, "height": 860})
        page.goto(report_address(scratch, sample_fleet()))
        page.screenshot(path=sys.argv[1])
