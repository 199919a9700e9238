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
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from compare_timeline import DATA, golden, unpack
from libraries import TOOLS
from measure import Command, cpu_seconds
from oracle.loops import hot_loop

JUDGE = ["amdgpu-static-sim-scoreboard=true", "amdgpu-static-sim-is-cache=false"]
FAST = [
    "amdgpu-static-sim-vmem-latency=50",
    "amdgpu-static-sim-ds-read-latency=20",
    "amdgpu-static-sim-va-vdst-multiplier=1",
]


# With so much LDS one workgroup fits, and its waves may share all the VGPRs.
ONE_WAVE = ["--dynamic-lds=320k"]

FLAG_SETS = [[], ["--cross-barriers"], ["--rename"], ["--rename", "--cross-barriers"]]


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
    # A code object has no JSON of Triton's beside it.
    scan: Command = [gfxlens, "scan", listing, "--format=json"]
    kernel = json.loads(subprocess.check_output(scan))["kernels"][0]
    launch = [f"--dynamic-lds={kernel['dynamic_lds_bytes'] or 0}"]
    if kernel["workgroup_size_source"] == "triton":
        launch.append(f"--workgroup-size={kernel['workgroup_size']}")
    launch = [flag for flag in flags if flag in ONE_WAVE] or launch
    for before, after in zip(assembled(listing), assembled(output), strict=True):
        verify: Command = [gfxlens, "verify", before, after, *launch]
        subprocess.run(verify, check=True, stdout=subprocess.DEVNULL)
        subprocess.run(
            [gfxlens, "check", "--no-config", after], check=True, stdout=subprocess.DEVNULL
        )
    return max(loops, key=lambda loop: loop["matrix_instructions"])


def gain(ratios: list[float]) -> str:
    return f"{1 - statistics.geometric_mean(ratios):.1%}"


def compare(gfxlens: Path, folder: Path, title: str, names: list[str], flags: list[str]) -> None:
    inputs = [folder / f"{name}.amdgcn" for name in names]
    outputs = [folder / f"{name}.out.amdgcn" for name in names]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        loops = list(pool.map(lambda old, new: schedule(gfxlens, old, new, flags), inputs, outputs))

    def ratios(settings: list[str], *options: str) -> list[float]:
        cycles = simulated(inputs + outputs, settings, *options)
        return [after / before for before, after in zip(cycles, cycles[len(names) :], strict=False)]

    judged = ratios(JUDGE)
    by_isa = [loop["after"]["cycles"] / loop["before"]["cycles"] for loop in loops]
    gains = [
        gain(each) for each in (judged, ratios(JUDGE, "--refit"), ratios(JUDGE + FAST), by_isa)
    ]
    spread = [f"{1 - ratio:.1%}" for ratio in (max(judged), statistics.median(judged), min(judged))]
    print(f"| {title} | {len(names)} | {' | '.join(gains + spread)} |", flush=True)


def grown(axis: str, count: int) -> str:
    """A listing with `count` kernels, loops in one kernel, or blocks in one loop."""
    body = "".join(
        f"ds_load_b32 v{n}, v0 offset:{4 * n}\ns_wait_dscnt 0\nv_add_f32 v9, v9, v{n}\n"
        for n in (1, 2)
    )

    def loop(label: str, code: str) -> str:
        return f".L{label}:\n{code}s_cbranch_scc1 .L{label}\n"

    def function(name: str, code: str) -> str:
        return f".type {name},@function\n{name}:\ns_wait_idle\n{code}s_endpgm\n.size {name}, 4\n"

    blocks = "".join(f"s_cbranch_vccz .Lb{n}\n{body}.Lb{n}:\n" for n in range(count))
    texts = {
        "kernels": "".join(function(f"k{n}", loop(f"l{n}", body)) for n in range(count)),
        "loops": function("k", "".join(loop(f"l{n}", body) for n in range(count))),
        "blocks": function("k", loop("l", blocks)),
    }
    return f'.amdgcn_target "amdgcn-amd-amdhsa--gfx1250"\n{texts[axis]}'


def times(gfxlens: Path, folder: Path) -> None:
    def seconds(listing: Path, *flags: str) -> float:
        return cpu_seconds([gfxlens, "schedule", listing, "-o", os.devnull, *flags])

    for flags in FLAG_SETS[0], FLAG_SETS[-1]:
        each = [seconds(folder / f"{name}.amdgcn", *flags) for name in golden("corpus")]
        median = statistics.median(each)
        print(f"CPU seconds for a kernel, {flags}: median {median:.2f}, most {max(each):.2f}")
    for axis in "kernels", "loops", "blocks":
        paths = [folder / f"{axis}-{count}.s" for count in (100, 1_000)]
        for path, count in zip(paths, (100, 1_000), strict=True):
            path.write_text(grown(axis, count))
        few, many = (seconds(path, "--effort=200") for path in paths)
        print(f"CPU seconds for 100 and 1,000 {axis}: {few:.2f} and {many:.2f}")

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
    print("| Loops | | Gain | Refitted | Fast memory | ISA counters | Least | Median | Most |")
    print("|---" + "|--:" * 8 + "|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        unpack(folder)
        with zipfile.ZipFile(DATA / "timeline/gluon-and-hip.zip") as archive:
            archive.extractall(folder)
            written = [name.removesuffix(".amdgcn") for name in archive.namelist()]
        groups = {
            "coexec": [name for name in golden("corpus") if name.endswith("coexec")],
            "default": [name for name in golden("corpus") if name.endswith("default")],
            "Gluon and HIP": written,
        }
        for flags in FLAG_SETS:
            for title, group in groups.items():
                if names := [name for name in group if (arguments.only or "") in name]:
                    compare(gfxlens, folder, " ".join([title, *flags]), names, flags)
        if not arguments.only:
            for launch in folder.glob("*.json"):
                launch.rename(launch.with_suffix(".aside"))
            for title in "coexec", "default":
                compare(
                    gfxlens, folder, f"{title}, any VGPRs", groups[title], ["--rename", *ONE_WAVE]
                )
            for launch in folder.glob("*.aside"):
                launch.rename(launch.with_suffix(".json"))

            times(gfxlens, folder)


if __name__ == "__main__":
    main()
