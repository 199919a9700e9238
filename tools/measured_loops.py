"""Reads a folder of loops that ran on real GPUs, and writes each as a listing.

The folder has `loops.csv`, a row for each loop with its launch and its cycles, and `loops/NAME.s`
or, for a traced loop, `loops/NAME.csv` with the instructions of one iteration. `rdna/` has the same
for Radeons, and `elsewhere.csv` for code that is only in its own repository.
"""

import csv
import re
from dataclasses import dataclass
from pathlib import Path

MEMORY_SHARE = 0.2
DEFAULT_LATENCY = 320
# The RDNA microbenchmarks hit the nearest cache.
HIT_LATENCY = 77
SGEMM_WORKGROUP_WAVES = 4


@dataclass
class Loop:
    name: str
    gpu: str
    kind: str
    family: str
    listing: Path
    cycles: float
    waves_per_simd: int
    workgroup_waves: int
    stagger: int = 0
    simds: int = 4
    mode: str = "cu"
    wave_size: int = 64
    global_latency: int = DEFAULT_LATENCY


def rows(path: Path) -> list[dict[str, str]]:
    return list(csv.DictReader(path.read_text().splitlines()))


def listing(gpu: str, body: list[str]) -> str:
    lines = [f'.amdgcn_target "amdgcn-amd-amdhsa--{gpu}"', ".text", "kernel:", ".Lloop:", *body]
    return "\n".join([*lines, ".Lexit:", "s_endpgm", ""])


def straighten(steps: list[tuple[str, bool]]) -> list[str]:
    """One path through a loop. Each step is an instruction, and whether it is a taken branch."""
    body = []
    for number, (text, is_taken) in enumerate(steps):
        mnemonic = text.split()[0]
        if number == len(steps) - 1:
            body.append(f"{mnemonic} .Lloop")
        elif is_taken:
            body += [f"s_branch .Lnext{number}", f".Lnext{number}:"]
        else:
            body.append(f"{mnemonic} .Lexit" if "branch" in mnemonic else text)
    return body


def cdna(folder: Path, scratch: Path) -> list[Loop]:
    loops = []
    for row in rows(folder / "loops.csv"):
        name, gpu = row["name"], row["gpu"]
        path = folder / f"loops/{name}.s"
        if not path.exists():
            traced = rows(path.with_suffix(".csv"))
            path = scratch / path.name
            steps = [(step["instruction"], step["taken"] == "1") for step in traced]
            path.write_text(listing(gpu, straighten(steps)))
        is_memory = float(row["memory_share"] or 0) >= MEMORY_SHARE
        kind = "micro" if row["family"] == "micro" else "memory" if is_memory else "compute"
        cycles = float(row["cycles_median"] or row["cycles_mean"])
        launch = (int(row[key]) for key in ("waves_per_simd", "waves_per_workgroup", "stagger"))
        family = row["family"] if kind != "micro" else ""
        waves, workgroup, stagger = launch
        loops.append(Loop(name, gpu, kind, family, path, cycles, waves, workgroup, stagger))
    return loops


def rdna(folder: Path) -> list[Loop]:
    def loop(row: dict[str, str]) -> Loop:
        simds, waves = int(row["simds"]), int(row["waves_per_simd"])
        # Versions are those of one family with equal waves. The halo loops do different work.
        family = f"{row['family']} {waves}" if row["family"] not in ("", "halo") else ""
        return Loop(
            row["name"],
            row["gpu"],
            "one SIMD" if simds == 1 else "whole unit",
            family,
            folder / f"loops/{row['name']}.s",
            float(row["cycles_mean"]),
            waves,
            int(row["waves_per_workgroup"]),
            simds=simds,
            mode=row["mode"],
            wave_size=int(row["wave_size"]),
            global_latency=HIT_LATENCY,
        )

    return [loop(row) for row in rows(folder / "loops.csv")]


def one_iteration(source: str, header: str, inner: str, trips: int) -> list[tuple[str, bool]]:
    """Follows the branches from `header` back to it. Only those that close a loop are taken."""
    lines = [text for line in source.splitlines() if (text := re.split(";|//", line)[0].strip())]
    lines = [text for text in lines if text.endswith(":") or not text.startswith(".")]
    steps: list[tuple[str, bool]] = []
    at = lines.index(f"{header}:") + 1
    while lines[at] != f"{header}:":
        text, target = lines[at], lines[at].split()[-1]
        is_jump = text.startswith("s_branch")
        is_branch = text.startswith("s_cbranch")
        if is_branch and target == inner:
            trips -= 1
        goes_back = is_branch and target != inner and lines.index(f"{target}:") < at
        is_taken = is_jump or goes_back or (is_branch and target == inner and trips > 0)
        if not text.endswith(":"):
            steps.append((text, is_taken))
        at = lines.index(f"{target}:") if is_taken else at + 1
    last = max(number for number, (_, is_taken) in enumerate(steps) if is_taken)
    return steps[last + 1 :] + steps[: last + 1]


def sgemm(folder: Path, repository: Path, scratch: Path) -> list[Loop]:
    loops = []
    for row in rows(folder / "elsewhere.csv"):
        if not row["name"].startswith("sgemm"):
            continue
        header, _, rest = row["loop"].partition(", with ")
        trips, _, inner = rest.partition(" trips of ")
        steps = one_iteration(
            (repository / row["path"]).read_text(), header, inner, int(trips or 0)
        )
        path = scratch / f"{row['name']}.s"
        path.write_text(listing(row["gpu"], straighten(steps)))
        waves = int(row["waves_per_simd"])
        cycles = float(row["simd_cycles"]) * waves
        loop = Loop(
            row["name"], row["gpu"], "SGEMM", "sgemm", path, cycles, waves, SGEMM_WORKGROUP_WAVES
        )
        loop.simds, loop.mode, loop.wave_size = 2, row["mode"], 32
        loops.append(loop)
    return loops
