"""Compares `timeline` with loops that ran on real GPUs. measured_loops.py describes their folder.

Build first: cargo build --release --bins --examples
"""

import argparse
import itertools
import json
import statistics
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import measured_loops
from libraries import TOOLS
from measured_loops import Loop

Modelled = tuple[Loop, Any]
PAIR_DIFFERENCE = 0.05


def model(gfxlens: Path, loop: Loop) -> Modelled:
    options = {
        "--waves": loop.waves_per_simd,
        "--workgroup-size": loop.workgroup_waves * loop.wave_size,
        "--stagger": loop.stagger,
        "--simds": loop.simds,
        "--wave-size": loop.wave_size,
        "--global-latency": loop.global_latency,
        "--format": "json",
    }
    words = [str(word) for option in options.items() for word in option]
    mode = ["--cu-mode"] if loop.mode == "cu" else []
    output = subprocess.check_output([gfxlens, "timeline", loop.listing, *words, *mode])
    (record,) = json.loads(output)["loops"]
    return loop, record


def spread(errors: list[float]) -> str:
    sizes = [abs(error) for error in errors]
    return f"{statistics.median(sizes):.1%}, {max(sizes):.1%}"


def errors(modelled: list[Modelled], field: str = "cycles") -> list[float]:
    return [record[field] / loop.cycles - 1 for loop, record in modelled]


def grouped(modelled: list[Modelled], key: Callable[[Loop], str]) -> dict[str, list[Modelled]]:
    groups = defaultdict(list)
    for loop, record in modelled:
        groups[key(loop)].append((loop, record))
    return groups


def print_pairs(modelled: list[Modelled]) -> None:
    """Versions are compared by their cycles for the same work."""
    right, wrong = 0, []
    for family, members in grouped(modelled, lambda loop: loop.family).items():
        for (a, a_record), (b, b_record) in itertools.combinations(members if family else [], 2):
            a_work = a.waves_per_simd * (a_record["matrix_cycles"] or 1)
            b_work = b.waves_per_simd * (b_record["matrix_cycles"] or 1)
            measured = a.cycles / a_work / (b.cycles / b_work)
            ours = a_record["cycles"] / a_work / (b_record["cycles"] / b_work)
            if max(measured, 1 / measured) <= 1 + PAIR_DIFFERENCE:
                continue
            if (measured - 1) * (ours - 1) > 0:
                right += 1
            else:
                wrong.append(f"{a.name} and {b.name}")
    print(f"The faster of two versions: {right} of {right + len(wrong)}")
    for pair in wrong:
        print(f"  not for {pair}")


def print_accuracy(modelled: list[Modelled]) -> None:
    print("| GPU | Kind | Loops | Median and worst error | Within 3% | In the range |")
    print("|---|---|--:|--:|--:|--:|")
    by_kind = grouped(modelled, lambda loop: f"all | {loop.kind}")
    by_gpu = grouped(modelled, lambda loop: f"{loop.gpu} | {loop.kind}")
    for name, group in [*by_kind.items(), *sorted(by_gpu.items())]:
        close = sum(abs(error) <= 0.03 for error in errors(group))
        held = sum(r["cycles"] <= loop.cycles <= r["cycles_slow_memory"] for loop, r in group)
        print(f"| {name} | {len(group)} | {spread(errors(group))} | {close} | {held} |")
    bounds = [max(record["unit_cycles"].values()) / loop.cycles - 1 for loop, record in modelled]
    print(f"\nThe highest bound, against its measurement: {max(bounds):+.1%}")
    estimated = [each for each in modelled if each[1]["cycles_estimate"]]
    for kind, group in grouped(estimated, lambda loop: loop.kind).items():
        print(
            f"The estimate, {kind}, {len(group)} loops: {spread(errors(group, 'cycles_estimate'))}"
        )
    print_pairs(modelled)


def print_rules(example: Path, modelled: list[Modelled]) -> None:
    found: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for loop, record in modelled:
        launch = [loop.simds, loop.waves_per_simd, loop.workgroup_waves, loop.stagger]
        words = [loop.listing, loop.gpu, *launch, loop.wave_size, loop.mode, loop.global_latency]
        output = subprocess.check_output([example, *map(str, words)], text=True)
        cycles = {
            rule: int(count) for rule, count in (line.split(",") for line in output.splitlines())
        }
        if cycles["none"] != record["cycles"]:
            raise SystemExit(f"{loop.name}: the example gives {cycles['none']}, unlike the command")
        for rule, count in cycles.items():
            found[rule][loop.kind].append(count / loop.cycles - 1)
    kinds = [kind for kind in found["none"] if kind != "memory"]
    print(f"\n| Rule left out | {' | '.join(kinds)} |\n|---|{'--:|' * len(kinds)}")
    for rule, by_kind in found.items():
        if rule == "none" or by_kind != found["none"]:
            print(f"| {rule} | {' | '.join(spread(by_kind[kind]) for kind in kinds)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sgemm", type=Path, help="a clone of seb-v/fp32_sgemm_amd")
    parser.add_argument("--gfxlens", type=Path, default=TOOLS.parent / "target/release/gfxlens")
    parser.add_argument("--each", action="store_true", help="print every loop")
    parser.add_argument("--rules", action="store_true", help="leave out each rule in turn")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        scratch, radeons = Path(name), arguments.folder / "rdna"
        sgemm = measured_loops.sgemm(radeons, arguments.sgemm, scratch) if arguments.sgemm else []
        families = {
            "CDNA": measured_loops.cdna(arguments.folder, scratch),
            "RDNA": measured_loops.rdna(radeons) + sgemm,
        }
        for family, loops in families.items():
            print(f"\n## {family}\n")
            modelled = [model(arguments.gfxlens, loop) for loop in loops]
            for loop, record in modelled if arguments.each else []:
                cycles, slow = record["cycles"], record["cycles_slow_memory"]
                figures = f"{loop.cycles:6.0f} {cycles:6} {cycles / loop.cycles - 1:+7.1%} {slow:6}"
                print(f"{loop.name:26} {loop.kind:10} {figures} {record['limiting_unit']}")
            print_accuracy(modelled)
            if arguments.rules:
                print_rules(arguments.gfxlens.parent / "examples/timeline_rules", modelled)


if __name__ == "__main__":
    main()
