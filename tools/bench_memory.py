"""Times `memory` on the corpus beside `check`, shows how it scales, and counts what it resolves."""

import json
import statistics
import subprocess
import tempfile
import time
import zipfile
from collections import Counter
from pathlib import Path
from typing import Any

from compare_timeline import DATA
from libraries import parse_arguments
from measure import Command, cpu_seconds, median_cpu_seconds, peak_resident_bytes

RUNS = 3
ANY_VERDICT = (0, 1, 2)


def report(gfxlens: Path, *arguments: str | Path) -> Any:
    command: Command = [gfxlens, "memory", "--no-config", "--format=json", *arguments]
    return json.loads(subprocess.run(command, capture_output=True, check=False).stdout)


def print_coverage(name: str, gfxlens: Path, *arguments: str | Path) -> None:
    start = time.perf_counter()
    found = report(gfxlens, *arguments)
    seconds = time.perf_counter() - start
    kernels = found["kernels"]

    def share(part: str, whole: str) -> str:
        counts = [sum(kernel[field] or 0 for kernel in kernels) for field in (part, whole)]
        return f"{counts[0] / max(counts[1], 1):.1%} of {counts[1]:,}"

    places = {(it["severity"], it["file"], it["target"], it["name"]) for it in found["findings"]}
    with_finding = Counter(place[0] for place in places)
    cells = [
        f"{len(kernels):,}",
        share("lds_instructions_resolved", "lds_instructions"),
        share("lds_instructions_race_checked", "lds_instructions").split()[0],
        share("global_instructions_resolved", "global_instructions"),
        f"{with_finding['error']}, {with_finding['warning']}",
        f"{seconds:.1f}",
    ]
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


def print_speed(gfxlens: Path, folder: Path) -> None:
    times = [
        median_cpu_seconds([[gfxlens, command, path] for command in ("memory", "check")], RUNS)
        for path in sorted(folder.glob("*.hsaco"))
    ]
    own = [1000 * each[0] for each in times]
    ratio = statistics.median(each[0] / each[1] for each in times)
    print(
        f"A corpus kernel: {statistics.median(own):.0f} CPU ms in the median, {max(own):.0f} at "
        f"most; {ratio:.1f} times `check`"
    )
    for tiles in (500, 1000, 2000, 4000, 2**31):
        command: Command = [gfxlens, "memory", DATA / "memory/transpose.s", f"--arg=2={tiles}"]
        seconds = cpu_seconds([*command, "--workgroup-size=32,8"], ANY_VERDICT)
        mib = peak_resident_bytes([*command, "--allow=L1,L2"]) / 2**20
        print(f"{tiles} trips: {1000 * seconds:.0f} CPU ms, {mib:.0f} MiB")


def main() -> None:
    gfxlens, libraries = parse_arguments(__doc__)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        zipfile.ZipFile(DATA / "corpus.zip").extractall(folder)
        print_speed(gfxlens, folder)
        print("| Input | Kernels | LDS | Searched for races | Global | With errors, warnings | s |")
        print_coverage("Corpus", gfxlens, *sorted(folder.glob("*.hsaco")))
    for library in libraries:
        print_coverage(library.name, gfxlens, library.folder(), "--gpu=gfx942")


if __name__ == "__main__":
    main()
