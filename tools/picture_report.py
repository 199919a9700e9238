"""Takes the README's picture of the report. Build first: cargo build --release"""

import shutil
import subprocess
import tempfile
from pathlib import Path

from libraries import TOOLS, parse_arguments
from playwright.sync_api import sync_playwright


def main() -> None:
    gfxlens, _ = parse_arguments(__doc__)
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as scratch:
        report = Path(scratch) / "report.html"
        command = [str(gfxlens), "report", "samples/triton-cache", "-o", str(report)]
        subprocess.run(command, cwd=TOOLS.parent, check=True)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1400, "height": 1425})
        page.goto(f"{report.as_uri()}#kernel/gfx942/090dfe")
        page.locator(".row.selected").first.wait_for()
        page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
        page.screenshot(path=TOOLS.parent / "docs" / "report.png")


if __name__ == "__main__":
    main()
