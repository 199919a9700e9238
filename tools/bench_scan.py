"""Times `gfxlens scan --format csv` beside peer-scan.sh, the same table from LLVM's tools.

Build first: cargo build --release --bins --examples
"""

import os
from pathlib import Path

from libraries import TOOLS, Library, parse_arguments
from measure import Command, median_cpu_seconds, median_wall_seconds, peak_heap_mib

RUNS = 3


def scan(gfxlens: Path, path: Path) -> Command:
    return [gfxlens, "scan", path, "--format", "csv", "--jobs", "2"]


def compare_with_inflating(gfxlens: Path, library: Library) -> None:
    folder = library.folder()
    plugin = max(folder.rglob("*.so"), key=lambda path: path.stat().st_size)
    floor: Command = [gfxlens.parent / "examples" / "inflate_only", plugin]
    inflating, ours = median_cpu_seconds([floor, scan(gfxlens, folder)], 3 * RUNS)
    print(
        f"\n{library.name}: {ours / inflating:.1f} times the {inflating:.2f} s of inflating alone"
    )
    for label, path in [("unpacked", folder), ("as a wheel", library.package())]:
        print(f"{library.name}, {label}: {peak_heap_mib(scan(gfxlens, path)):.0f} MiB of heap")


def main() -> None:
    gfxlens, libraries = parse_arguments(__doc__)
    os.environ.setdefault("LLVM_BIN", "/usr/lib/llvm-22/bin")
    print("| Library | Kernels | LLVM's tools, CPU s | gfxlens, CPU s | Ratio |")
    print("|---|--:|--:|--:|--:|")
    for library in libraries:
        folder = library.folder()
        commands: list[Command] = [["bash", TOOLS / "peer-scan.sh", folder], scan(gfxlens, folder)]
        peer, ours = median_cpu_seconds(commands, RUNS)
        times = f"{peer:.2f} | {ours:.3f} | {peer / ours:.0f}"
        print(f"| {library.name} | {library.kernels:,} | {times} |", flush=True)
    for library in libraries:
        if library.name == "jax-rocm7-pjrt":
            compare_with_inflating(gfxlens, library)
    sample = TOOLS.parent / "samples" / "triton-cache"
    seconds = median_wall_seconds(scan(gfxlens, sample), 200)
    print(f"start-up and a scan of the sample: {seconds * 1e3:.1f} ms")


if __name__ == "__main__":
    main()
