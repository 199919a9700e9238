"""Compares the timeline with AMD's simulator on gfx1250.

The simulator's figures are the committed ones. With --rerun it must first reproduce them.
"""

import argparse
import csv
import json
import statistics
import subprocess
import tempfile
import zipfile
from pathlib import Path
from typing import Any

from libraries import TOOLS
from oracle.loops import Loop, hot_loop

DATA = TOOLS.parent / "tests/data"
NOTABLE_DIFFERENCE = 0.15


def unpack(folder: Path) -> None:
    for archive in ["corpus.zip", "timeline/held-out.zip", "timeline/soft-cap.zip"]:
        zipfile.ZipFile(DATA / archive).extractall(folder)


def golden(name: str, column: str = "cycles") -> dict[str, int]:
    rows = csv.DictReader((DATA / f"timeline/{name}.csv").read_text().splitlines())
    return {row["name"]: int(row[column]) for row in rows}


def hottest(gfxlens: Path, listing: Path) -> Any:
    options = ["--counters", "simulator", "--format", "json"]
    loops = json.loads(subprocess.check_output([gfxlens, "timeline", listing, *options]))["loops"]
    return loops[0] if loops and loops[0]["matrix_cycles"] else None


def rerun_simulator(folder: Path) -> None:
    from oracle.simulator import NO_FETCH, Simulator  # Only this needs Triton.

    simulator = Simulator([NO_FETCH])
    loops = golden("corpus") | golden("held-out") | golden("soft-cap")
    for name, cycles in loops.items():
        found = simulator.score(hot_loop((folder / f"{name}.amdgcn").read_text())).cycles
        # In the compiler's own run, the loop's block may also hold the branch that leaves it.
        if found not in (cycles, cycles - 1):
            raise SystemExit(f"{name}: the simulator gives {found}, not {cycles}")
    probes = subprocess.check_output(["zstd", "-dc", DATA / "timeline/probes.jsonl.zst"])
    for probe in map(json.loads, probes.splitlines()):
        if simulator.score(Loop(None, [], probe["loop"])).cycles != probe["cycles"]:
            raise SystemExit(f"{probe['name']}: the simulator does not give {probe['cycles']}")
    print(f"The simulator reproduces {len(loops)} loops and {len(probes.splitlines())} probes")


def report(title: str, pairs: dict[str, tuple[float, float]]) -> None:
    errors = {name: ours / theirs - 1 for name, (ours, theirs) in pairs.items()}
    sizes = [abs(error) for error in errors.values()]
    print(
        f"{title}: {len(sizes)} loops, median {statistics.median(sizes):.2%}, most {max(sizes):.2%}"
    )
    for name, error in errors.items():
        if abs(error) > NOTABLE_DIFFERENCE:
            print(f"  {name}: {pairs[name][0]} against {pairs[name][1]:.0f} cycles")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gfxlens", type=Path, default=TOOLS.parent / "target/release/gfxlens")
    parser.add_argument("--rerun", action="store_true")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        unpack(folder)
        if arguments.rerun:
            rerun_simulator(folder)
        groups = [(group, "cycles") for group in ["corpus", "held-out", "soft-cap"]]
        for group, column in [*groups, ("soft-cap", "cycles_with_scoreboard")]:
            pairs: dict[str, tuple[float, float]] = {
                name: (hottest(arguments.gfxlens, folder / f"{name}.amdgcn")["cycles"], cycles)
                for name, cycles in golden(group, column).items()
            }
            report(f"AMD's simulator, {group}, {column}", pairs)


if __name__ == "__main__":
    main()
