"""Runs `gfxlens regs` on real libraries.

Every word must decode and, in a kernel without calls, the peak must fit the registers in use.
"""

import json
import subprocess
import sys
from collections import Counter
from pathlib import Path

from libraries import Library, parse_arguments


def check(gfxlens: Path, library: Library) -> Counter[str]:
    counts: Counter[str] = Counter()
    command: list[str | Path] = [gfxlens, "regs", library.folder(), "--format", "json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout is not None
        # Each record has a line of its own, and the whole document would not fit in memory.
        for line in process.stdout:
            if '"peak_live_vgprs"' not in line:
                continue
            kernel = json.loads(line.strip().strip(","))
            peak = kernel["peak_live_vgprs"]
            counts["kernels"] += 1
            counts["instructions"] += kernel["instructions"] or 0
            if peak is None or (not kernel["has_calls"] and peak > kernel["vgprs"]):
                counts["faults"] += 1
                print(kernel["file"], kernel["target"], kernel["name"], peak, kernel["vgprs"])
    counts["faults"] += counts["kernels"] != library.kernels
    return counts


def main() -> None:
    gfxlens, libraries = parse_arguments(__doc__)
    total: Counter[str] = Counter()
    for library in libraries:
        counts = check(gfxlens, library)
        print(
            library.name,
            *(f"{count} {noun}" for noun, count in counts.items()),
            sep=", ",
            flush=True,
        )
        total += counts
    print(f"{total['kernels']} kernels in all, {total['faults']} faults")
    sys.exit(1 if total["faults"] else 0)


if __name__ == "__main__":
    main()
