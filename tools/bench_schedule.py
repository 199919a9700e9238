"""Schedules the loops of the corpus, and lets AMD's simulator judge the gain.

Each output is also assembled, by Triton and by $GFXLENS_CLANG if that names a clang 23 or later.
The code objects must pass `verify` against those of the input, and `check`.
Build first: cargo build --release
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from compare_timeline import golden, unpack
from libraries import TOOLS
from measure import Command, cpu_seconds
from oracle.loops import hot_loop

JUDGE = ["amdgpu-static-sim-scoreboard=true", "amdgpu-static-sim-is-cache=false"]
FAST = [
    "amdgpu-static-sim-vmem-latency=50",
    "amdgpu-static-sim-ds-read-latency=20",
    "amdgpu-static-sim-va-vdst-multiplier=1",
]


def simulated(files: list[Path], settings: list[str], *flags: str) -> list[int]:
    """LLVM's options are global, so each set of them needs a process."""
    command: Command = [
        sys.executable,
        "-m",
        "oracle",
        *(f"--set={s}" for s in settings),
        *flags,
        *files,
    ]
    return [
        json.loads(line)["cycles"]
        for line in subprocess.check_output(command, cwd=TOOLS).splitlines()
    ]


def assembled(listing: Path) -> list[Path]:
    from triton.backends.amd import compiler  # It takes a second to load.

    objects = [listing.with_suffix(".triton.o")]
    objects[0].write_bytes(compiler.assemble_amdgcn(listing.read_text(), "gfx1250", ""))
    if clang := os.environ.get("GFXLENS_CLANG"):
        objects.append(listing.with_suffix(".clang.o"))
        target = ["--no-default-config", "--target=amdgcn-amd-amdhsa", "-mcpu=gfx1250"]
        subprocess.run(
            [clang, *target, "-c", "-x", "assembler", listing, "-o", objects[1]], check=True
        )
    return objects


def schedule(gfxlens: Path, listing: Path, output: Path, flags: list[str]) -> Any:
    """The record of its hottest loop."""
    command: Command = [gfxlens, "schedule", listing, "-o", output, "--format=json", *flags]
    loops = json.loads(subprocess.check_output(command))["loops"]
    for before, after in zip(assembled(listing), assembled(output), strict=True):
        subprocess.run([gfxlens, "verify", before, after], check=True, stdout=subprocess.DEVNULL)
        subprocess.run(
            [gfxlens, "check", "--no-config", after], check=True, stdout=subprocess.DEVNULL
        )
    return max(loops, key=lambda loop: loop["matrix_instructions"])


def gain(ratios: list[float]) -> str:
    return f"{1 - statistics.geometric_mean(ratios):.1%}"


def compare(gfxlens: Path, folder: Path, title: str, names: list[str], flags: list[str]) -> None:
    inputs = [folder / f"{name}.amdgcn" for name in names]
    outputs = [folder / f"{name}.out.amdgcn" for name in names]
    loops = [schedule(gfxlens, *pair, flags) for pair in zip(inputs, outputs, strict=True)]

    def ratios(settings: list[str], *options: str) -> list[float]:
        cycles = simulated(inputs + outputs, settings, *options)
        return [after / before for before, after in zip(cycles, cycles[len(names) :], strict=False)]

    judged = ratios(JUDGE)
    by_isa = [loop["after"]["cycles"] / loop["before"]["cycles"] for loop in loops]
    gains = [
        gain(each) for each in (judged, ratios(JUDGE, "--refit"), ratios(JUDGE + FAST), by_isa)
    ]
    print(f"| {title} | {len(names)} | {' | '.join(gains)} | {1 - max(judged):.1%} |", flush=True)


def times(gfxlens: Path, folder: Path) -> None:
    def seconds(listing: Path) -> float:
        return cpu_seconds([gfxlens, "schedule", listing, "-o", os.devnull])

    each = [seconds(folder / f"{name}.amdgcn") for name in golden("corpus")]
    print(f"CPU seconds for a kernel: median {statistics.median(each):.2f}, most {max(each):.2f}")
    text = (folder / "attn_f16_128x64_d128.gfx1250-coexec.amdgcn").read_text()
    *body, branch = hot_loop(text).body
    large = folder / "large.s"
    head = [line for line in text.splitlines() if "amdgcn_target" in line or "s_setreg" in line]
    large.write_text("\n".join([*head, f"{branch.split()[-1]}:", *body * 10, branch, "s_endpgm"]))
    print(f"CPU seconds for a block of {10 * len(body):,} instructions: {seconds(large):.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gfxlens", type=Path, default=TOOLS.parent / "target/release/gfxlens")
    parser.add_argument("--only", help="a part of the loops' names; nothing is timed then")
    arguments = parser.parse_args()
    gfxlens = arguments.gfxlens.resolve()
    print("| Loops | | Gain | Refitted | Fast memory | ISA counters | Least gain |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        unpack(folder)
        for flags in [], ["--cross-barriers"]:
            for group, build in ("corpus", "coexec"), ("corpus", "default"), ("held-out", ""):
                names = [
                    n for n in golden(group) if n.endswith(build) and (arguments.only or "") in n
                ]
                if names:
                    compare(gfxlens, folder, " ".join([build or group, *flags]), names, flags)
        if not arguments.only:
            times(gfxlens, folder)


if __name__ == "__main__":
    main()
