"""Times each command beside an older binary, and two threads beside one.

Build first: cargo build --release
"""

import argparse
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from libraries import LIBRARIES, TOOLS
from measure import Command, cpu_seconds, median_cpu_seconds

DEFAULT_LIBRARIES = ["bitsandbytes-linux", "cupy-rocm-7-0"]
COMMANDS = ["scan", "check", "regs", "timeline", "report", "diff"]
THREADED_COMMANDS = ["check", "regs", "timeline", "report"]

# Findings and skipped parts are no failure of a benchmark.
EXIT_CODES = (0, 1, 2)


def command_line(binary: Path, command: str, path: Path, *options: str) -> Command:
    """`diff` compares the input with itself."""
    more: dict[str, Command] = {"report": ["-o", "-"], "diff": [path]}
    return [binary, command, path, *more.get(command, []), *options]


def compare_cpu(old: Path, new: Path, names: list[str], gpu: str, runs: int) -> None:
    print("| Library | Command | Old, CPU s | New, CPU s | New / old |")
    print("|---|---|--:|--:|--:|")
    for name in names:
        folder = LIBRARIES[name].folder()
        for command in COMMANDS:
            lines = [
                command_line(each, command, folder, "--gpu", gpu, "-j1") for each in (old, new)
            ]
            before, after = median_cpu_seconds(lines, runs, EXIT_CODES)
            times = f"{before:.2f} | {after:.2f} | {after / before:.2f}"
            print(f"| {name} | {command} | {times} |", flush=True)


def wall_seconds(command: Command) -> float:
    start = time.perf_counter()
    cpu_seconds(command, EXIT_CODES)
    return time.perf_counter() - start


def compare_threads(binary: Path, names: list[str], gpu: str, runs: int) -> None:
    """On the largest code object of the libraries."""
    with tempfile.TemporaryDirectory() as scratch:
        for name in names:
            extract: Command = [binary, "extract", LIBRARIES[name].folder(), "--gpu", gpu]
            subprocess.run([*extract, "-o", Path(scratch, name)], check=True, capture_output=True)
        files = (path for path in Path(scratch).rglob("*") if path.is_file())
        largest = max(files, key=lambda path: path.stat().st_size)
        print(f"\n{largest.relative_to(scratch)}, {largest.stat().st_size / 1e6:.1f} MB\n")
        print("| Command | -j 1, wall s | -j 2, wall s | Speed-up |")
        print("|---|--:|--:|--:|")
        for command in THREADED_COMMANDS:
            lines = [command_line(binary, command, largest, jobs) for jobs in ("-j1", "-j2")]
            rounds = [[wall_seconds(line) for line in lines] for _ in range(runs)]
            one, two = (statistics.median(times) for times in zip(*rounds, strict=True))
            print(f"| {command} | {one:.3f} | {two:.3f} | {one / two:.2f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("old", type=Path, help="the binary of an earlier release")
    parser.add_argument("names", nargs="*", help=f"of {', '.join(LIBRARIES)}")
    parser.add_argument("--gfxlens", type=Path, default=TOOLS.parent / "target/release/gfxlens")
    parser.add_argument("--gpu", default="gfx942")
    parser.add_argument("--runs", type=int, default=5, help="the median of this many is shown")
    arguments = parser.parse_args()
    names = arguments.names or DEFAULT_LIBRARIES
    for name in names:
        if name not in LIBRARIES:
            parser.error(f"unknown library {name}")
    for binary in (arguments.old, arguments.gfxlens):
        if not binary.is_file():
            parser.error(f"{binary} is missing")
    old, new = arguments.old.resolve(), arguments.gfxlens.resolve()
    compare_cpu(old, new, names, arguments.gpu, arguments.runs)
    compare_threads(new, names, arguments.gpu, arguments.runs)


if __name__ == "__main__":
    main()
