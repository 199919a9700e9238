"""What `gfxlens sweep` adds to the CPU time of its compilers, and how busy it keeps the cores.

Build first: cargo build --release. With the Python package installed, Triton's form is timed too.
"""

import argparse
import importlib.util
import itertools
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

from measure import LLVM_BIN, Command, cpu_seconds

ROOT = Path(__file__).resolve().parents[1]
RUNS = 3

HIP = {"ROWS": [1, 2, 3, 4], "COLUMNS": [1, 2, 3, 4], "WARPS": [1, 4]}
CLANG = [str(LLVM_BIN / "clang"), "-x", "hip", "--offload-arch=gfx942", "--cuda-device-only"]
CLANG += ["-nogpulib", "-nogpuinc", "-O3", "-c", str(ROOT / "samples/gemm.hip"), "-o", "{out}"]
CLANG += [f"-D{name}={{{name}}}" for name in HIP]
HIP_LAUNCH = ["--workgroup-size=64*WARPS", "--grid=4096*4096/(256*ROWS*COLUMNS*WARPS)"]
HIP_LAUNCH += ["--trips=4096/16", "--iteration-flops=2*16*16*16*ROWS*COLUMNS*WARPS"]

TRITON = {"BM": [64, 128], "BN": [64, 128], "BK": [32, 64], "num_warps": [4, 8]}
TRITON_LAUNCH = ["--trips=K/BK", "--iteration-flops=2*BM*BN*BK", "--iteration-bytes=2*(BM+BN)*BK"]
TRITON_ALONE = """
import runpy, triton.language as tl, gfxlens.triton
gemm = runpy.run_path({path!r})["gemm"]
for values in {configurations!r}:
    gfxlens.triton.compile(gemm, *[tl.float16] * 3, *[4096] * 3, gpu="gfx942", **values)
"""


def configurations(lists: dict[str, list[int]]) -> list[dict[str, int]]:
    return [dict(zip(lists, each, strict=True)) for each in itertools.product(*lists.values())]


def vary(lists: dict[str, list[int]]) -> list[str]:
    return ["--vary", *(f"{name}={','.join(map(str, each))}" for name, each in lists.items())]


def compare(name: str, alone: list[Command], sweep: Command, scratch: Path) -> None:
    """Each run has an empty cache, and is then repeated with the full one."""
    rounds = []
    for _ in range(RUNS):
        os.environ["TRITON_CACHE_DIR"] = tempfile.mkdtemp(dir=scratch)
        theirs = sum(map(cpu_seconds, alone))
        os.environ["TRITON_CACHE_DIR"] = os.environ["XDG_CACHE_HOME"] = tempfile.mkdtemp(
            dir=scratch
        )
        start = time.perf_counter()
        ours = cpu_seconds(sweep)
        rounds.append((theirs, ours, ours / (time.perf_counter() - start), cpu_seconds(sweep)))
    theirs, ours, cores, again = map(statistics.median, zip(*rounds, strict=True))
    figures = f"{theirs:.2f} | {ours:.2f} | {ours / theirs - 1:+.1%} | {cores:.2f} | {again:.2f}"
    print(f"| {name} | {figures} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gfxlens", type=Path, default=ROOT / "target/release/gfxlens")
    gfxlens = parser.parse_args().gfxlens
    cores = len(os.sched_getaffinity(0))
    header = f"Alone, CPU s | Swept, CPU s | Added | Busy cores of {cores} | From the cache, CPU s"
    print(f"| Compiler | {header} |")
    print("|---|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        scratch, all_values = Path(folder), configurations(HIP)
        alone: list[Command] = [
            [part.format(out=scratch / "out", **values) for part in CLANG] for values in all_values
        ]
        command: Command = [gfxlens, "sweep", *vary(HIP), *HIP_LAUNCH, "--", *CLANG]
        compare(f"clang, {len(all_values)} configurations", alone, command, scratch)
        if importlib.util.find_spec("gfxlens") and importlib.util.find_spec("triton"):
            sample, all_values = str(ROOT / "samples/gemm.py"), configurations(TRITON)
            script = TRITON_ALONE.format(path=sample, configurations=all_values)
            command = [sys.executable, "-m", "gfxlens.sweep", f"{sample}:case", "--gpu=MI300X"]
            command = [*command, *vary(TRITON), *TRITON_LAUNCH]
            compare(
                f"Triton, {len(all_values)} configurations",
                [[sys.executable, "-c", script]],
                command,
                scratch,
            )


if __name__ == "__main__":
    main()
