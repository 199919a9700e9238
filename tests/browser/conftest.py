"""Opens reports in headless Chromium. A console message or a request fails the test."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")) / "debug/gfxlens"


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    assert chromium, "needs Chromium"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def open_report(browser, tmp_path):
    trouble = []

    def open_report(*arguments, status=0, **context):
        path = tmp_path / "report.html"
        command = [BINARY, "report", *arguments, "--no-config", "-o", path]
        assert subprocess.run(command, cwd=ROOT, check=False).returncode == status
        page = browser.new_page(viewport={"width": 1440, "height": 900}, **context)
        page.on("console", lambda message: trouble.append(message.text))
        page.on("pageerror", lambda error: trouble.append(error.stack))
        page.on("request", lambda sent: sent.url == path.as_uri() or trouble.append(sent.url))
        page.goto(path.as_uri())
        return page

    yield open_report
    for context in browser.contexts:
        context.close()
    assert not trouble
