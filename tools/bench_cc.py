"""Times `cc` beside stock clang, which is clang-22 unless $GFXLENS_CLANG names another.

Build first: cargo build --release
"""

import argparse
import os
import shutil
import tempfile
from pathlib import Path

from libraries import TOOLS
from measure import Command, median_cpu_seconds

RUNS = 7
ATTRIBUTES = (
    "__attribute__((amdgpu_tools_insert_nops, amdgpu_tools_num_reserved_vgpr(8),"
    " amdgpu_tools_num_reserved_sgpr(4)))"
)
OPTIONS = [
    "--amdgpu-tools-insert-nops",
    "--amdgpu-tools-num-reserved-vgpr=8",
    "--amdgpu-tools-num-reserved-sgpr=4",
]
# Each source, how the definition of its kernel starts, and its arguments.
SOURCES = [
    (
        "attention.hip",
        "__global__ __attribute__",
        "-x hip -nogpulib -nogpuinc --offload-arch=gfx942",
    ),
    ("runtime.hip", "__global__ void", "-x hip @debian-hip.rsp --offload-arch=gfx90a"),
    ("flow.cl", "kernel void", "-target amdgcn-amd-amdhsa -nogpulib -mcpu=gfx942"),
]


def compare(gfxlens: Path, name: str, start: str, flags: str) -> None:
    lines = Path(name).read_text().splitlines(keepends=True)
    plain = "".join(line for line in lines if "amdgpu_tools_" not in line)
    Path(name).write_text(plain)
    Path(f"marked-{name}").write_text(plain.replace(start, f"{ATTRIBUTES} {start}"))
    clang = os.environ.get("GFXLENS_CLANG", "clang-22")
    stock = [clang, "--no-default-config", *flags.split(), "-O2", "-c", "-o", "out.o"]
    commands: list[Command] = [
        [*stock, name],
        [gfxlens, "cc", *stock, name],
        [gfxlens, "cc", *OPTIONS, *stock, name],
        [gfxlens, "cc", *stock, f"marked-{name}"],
    ]
    base, *others = median_cpu_seconds(commands, RUNS)
    ratios = " | ".join(f"{seconds / base:.2f}" for seconds in others)
    print(f"| {name} | {base * 1e3:.0f} ms | {ratios} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gfxlens", type=Path, default=TOOLS.parent / "target/release/gfxlens")
    gfxlens = parser.parse_args().gfxlens.resolve()
    print("| Source | Stock clang | Nothing requested | Options | Attributes |")
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(shutil.copytree(TOOLS.parent / "tests/data/cc", scratch, dirs_exist_ok=True))
        for source in SOURCES:
            compare(gfxlens, *source)


if __name__ == "__main__":
    main()
