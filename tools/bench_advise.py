"""Times `advise` on the kernels of one GPU in real libraries, with two threads.

Build first: cargo build --release
"""

import json
import subprocess
import time

from libraries import parse_arguments
from measure import Command, usage_of

GPU = "gfx942"


def main() -> None:
    gfxlens, libraries = parse_arguments(__doc__)
    print("| Library | Kernels | Without the costly analyses | Advice | Wall s | CPU s | MiB |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for library in libraries:
        command: Command = [gfxlens, "advise", library.folder(), "--gpu", GPU, "--jobs", "2"]
        output = subprocess.run([*command, "--format", "json"], capture_output=True, check=False)
        report = json.loads(output.stdout)
        if not report["kernels_selected"]:
            continue
        start = time.perf_counter()
        usage = usage_of(command, exit_codes=(0, 2))
        wall, cpu = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
        counts = [report["kernels_selected"], len(report["left_out"]), len(report["advice"])]
        cells = [*(f"{n:,}" for n in counts), f"{wall:.1f}", f"{cpu:.1f}", usage.ru_maxrss >> 10]
        print(f"| {library.name} | {' | '.join(map(str, cells))} |", flush=True)


if __name__ == "__main__":
    main()
