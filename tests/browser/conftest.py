"""Opens reports in Chromium or Firefox. A console message or a request fails the test."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")) / "debug/gfxlens"
# scripts/test-firefox sets it.
FIREFOX = os.environ.get("GFXLENS_TEST_FIREFOX")


@pytest.fixture(scope="module")
def launch():
    """Gives a browser on a system whose theme is `scheme`."""
    browsers = {}
    with sync_playwright() as playwright:

        def start(scheme):
            if FIREFOX:
                preferences = {"ui.systemUsesDarkTheme": int(scheme == "dark")}
                return playwright.firefox.launch(
                    channel="moz-firefox", executable_path=FIREFOX, firefox_user_prefs=preferences
                )
            chromium = shutil.which("chromium")
            assert chromium, "needs Chromium"
            return playwright.chromium.launch(executable_path=chromium)

        yield lambda scheme: browsers.get(scheme) or browsers.setdefault(scheme, start(scheme))


@pytest.fixture
def open_report(launch, tmp_path):
    trouble, pages = [], []

    def open_report(*arguments, status=0, scheme="light", width=1440, height=900):
        path = tmp_path / f"report{len(pages)}.html"
        config = [] if "--config" in arguments else ["--no-config"]
        command = [BINARY, "report", *arguments, *config, "-o", path]
        assert subprocess.run(command, cwd=ROOT, check=False).returncode == status
        viewport = {"width": width, "height": height}
        page = launch(scheme).new_page(viewport=viewport, color_scheme=scheme)
        pages.append(page)
        page.set_default_timeout(15_000)
        page.on("console", lambda message: trouble.append(message.text))
        page.on("pageerror", lambda error: trouble.append(error.stack or error.message))
        own = (path.as_uri(), "data:")
        page.on("request", lambda sent: sent.url.startswith(own) or trouble.append(sent.url))
        page.goto(path.as_uri())
        return page

    yield open_report
    for page in pages:
        page.context.close()
    assert not trouble


@pytest.fixture
def trace_of(tmp_path):
    """Writes the totals of a thread trace of one loop, as rocprofv3 does."""

    def trace_of(name, file="totals.csv"):
        path = tmp_path / file
        path.write_text(
            "CodeObj,Vaddr,Instruction,Hitcount,Latency,Stall,Idle,Source\n"
            f"1,0,; {name},0,0,0,0,\n"
            '1,0,"global_load_dword v1, v[2:3], off",10,40,0,0,<b>.hip:1\n'
            "1,8,s_waitcnt vmcnt(0),10,7000,7000,0,<b>.hip:2\n"
            "1,12,s_cbranch_scc1 65532,10,40,0,0,<b>.hip:3\n"
            "1,16,s_endpgm,1,4,0,0,<b>.hip:4\n"
        )
        return path

    return trace_of


@pytest.fixture
def whole_report(open_report, trace_of):
    """Opens a report that has every view and every card."""

    def whole_report(**page):
        reports = "tests/data/reports"
        return open_report(
            *["samples/triton-cache", "tests/data/memory/transpose.s", f"{reports}/asm_mfma.s"],
            *[f"{reports}/spill.waves8.co", "--baseline", f"{reports}/spill.waves4.co"],
            *[trace_of("sums"), trace_of("other", "other.csv"), "--profile", "strict"],
            **page,
        )

    return whole_report
