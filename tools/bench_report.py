"""The size of each library's report, and how long its page takes to respond in Chromium.

Build first: cargo build --release
"""

import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from libraries import parse_arguments
from playwright.sync_api import Page, sync_playwright

TITLES = ["Library", "Kernels", "MB", "Write, s", "Load, s", "Sort, s", "Filter, s", "Open, s"]


def seconds(page: Page, act: Callable[[], object], result: str) -> float:
    """Until the selector `result` matches and a frame has been drawn."""
    start = time.perf_counter()
    act()
    page.wait_for_selector(result)
    page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
    return time.perf_counter() - start


def responses(page: Page, report: Path) -> list[float]:
    return [
        seconds(page, lambda: page.goto(report.as_uri()), ".kernels"),
        seconds(page, page.get_by_role("button", name="Kernel", exact=True).click, "[aria-sort]"),
        seconds(page, lambda: page.get_by_label("Filter").fill("e*r"), ".kernels"),
        seconds(page, lambda: page.evaluate("location.hash = 'kernel/0'"), "canvas"),
    ]


def main() -> None:
    gfxlens, libraries = parse_arguments(__doc__)
    print(f"| {' | '.join(TITLES)} |\n|---{'|--:' * (len(TITLES) - 1)}|")
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as scratch:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for library in libraries:
            report, folder = Path(scratch) / f"{library.name}.html", library.folder()
            start = time.perf_counter()
            command = [gfxlens, "report", folder, "--no-config", "-o", report]
            subprocess.run(list(map(str, command)), capture_output=True, check=True)
            writing = time.perf_counter() - start
            times = " | ".join(f"{each:.2f}" for each in responses(browser.new_page(), report))
            size = f"{library.kernels:,} | {report.stat().st_size / 1e6:.1f}"
            print(f"| {library.name} | {size} | {writing:.1f} | {times} |")


if __name__ == "__main__":
    main()
