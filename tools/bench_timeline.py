"""Times `timeline` on whole files beside llvm-mca on their loops alone, and the model by itself.

Build first: cargo build --release --bins --examples
"""

import re
import statistics
import subprocess
import tempfile
from pathlib import Path

from compare_timeline import golden, hottest, unpack
from libraries import parse_arguments
from measure import LLVM_BIN, Command, median_cpu_seconds
from oracle.loops import hot_loop

RUNS = 5


def mca_command(listing: Path) -> Command:
    """llvm-mca needs the loop cut out, which is saved beside the listing."""
    body = listing.with_suffix(".loop")
    body.write_text("\n".join(hot_loop(listing.read_text()).body) + "\n")
    gpu = re.split("[.-]", listing.name)[1]
    halves = ["-mattr=+real-true16"] if gpu == "gfx1250" else []
    return [LLVM_BIN / "llvm-mca", "-mtriple=amdgcn-amd-amdhsa", f"-mcpu={gpu}", *halves, body]


def compare(gfxlens: Path, name: str, listings: list[Path]) -> None:
    times = []
    for listing in listings:
        ours: list[Command] = [
            [gfxlens, "timeline", listing.with_suffix(s)] for s in (".amdgcn", ".hsaco")
        ]
        times.append(median_cpu_seconds([mca_command(listing), *ours], RUNS))
    cells = [f"{1000 * statistics.median(column):.1f}" for column in zip(*times, strict=True)]
    for column in (1, 2):
        ratios = [row[0] / row[column] for row in times]
        cells.append(f"{statistics.median(ratios):.0f} ({min(ratios):.0f})")
    print(f"| {name} | {len(listings)} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    gfxlens = parse_arguments(__doc__)[0]
    print(
        "| GPU | Loops | llvm-mca, ms | Listing, ms | Code object, ms "
        "| Ratio, listing | Ratio, code object |"
    )
    print("|---|--:|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        unpack(folder)
        gfx1250 = [folder / f"{name}.amdgcn" for name in golden("corpus")]
        compare(gfxlens, "gfx1250", gfx1250)
        cdna = [path for path in sorted(folder.glob("*.gfx9*.amdgcn")) if hottest(gfxlens, path)]
        compare(gfxlens, "gfx942, gfx950", cdna)
        subprocess.run([gfxlens.parent / "examples/timeline_speed", *gfx1250], check=True)


if __name__ == "__main__":
    main()
