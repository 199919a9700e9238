"""Compiles the kernels of this folder into tests/data/timeline.

The Triton kernels are built with both of LLVM's schedulers, and those in Gluon and HIP with their
compilers' defaults. HIP needs clang 23, which $GFXLENS_CLANG names.
"""

import argparse
import os
import subprocess
import tempfile
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource
from triton.experimental.gluon import GluonASTSource

from .gluon_kernels import GLUON_CASES
from .kernels import CASES
from .soft_cap import VARIANTS, capped_attention

TOOLS = Path(__file__).resolve().parent.parent
FOLDER = TOOLS.parent / "tests/data/timeline"
HIP_KERNELS = [
    "staged_gemm", "norm_projection", "alibi_attention", "convolution", "int8_gemm", "int4_gemm",
]  # fmt: skip


def listing(
    kernel: Any, pointers: list[str], warps: int, stages: int, constants: Sequence[object] = ()
) -> str:
    counts = len(kernel.arg_names) - len(pointers) - len(constants)
    types = [f"*{name}" for name in pointers] + ["i32"] * counts
    # What Triton would infer at a launch with aligned tensors under 2 GiB.
    aligned, small = ["tt.divisibility", 16], ["tt.pointer_range", 32]
    hints = {(at,): [aligned, small] if "*" in t else [aligned] for at, t in enumerate(types)}
    signature = dict(zip(kernel.arg_names, types + ["constexpr"] * len(constants), strict=True))
    values = dict(zip(kernel.arg_names[len(types) :], constants, strict=True))
    source = (GluonASTSource if kernel.is_gluon() else ASTSource)(kernel, signature, values, hints)
    options = {"num_warps": warps, "num_stages": stages}
    text: str = triton.compile(source, GPUTarget("hip", "gfx1250", 32), options).asm["amdgcn"]
    # The line tables name folders of the machine that compiled.
    return text.replace(str(Path(triton.__file__).parent), "triton").replace(str(TOOLS), "tools")


def build(name: str, cases: dict[str, Any]) -> None:
    with zipfile.ZipFile(FOLDER / f"{name}.zip", "w") as archive:
        for scheduler, switch in [("coexec", "1"), ("default", "0")]:
            with tempfile.TemporaryDirectory() as cache:
                os.environ.update(TRITON_CACHE_DIR=cache, TRITON_HIP_USE_COEXEC_SCHEDULER=switch)
                for title, case in cases.items():
                    member = zipfile.ZipInfo(f"{title}.gfx1250-{scheduler}.amdgcn")
                    archive.writestr(member, listing(*case), zipfile.ZIP_DEFLATED, 9)


def soft_caps() -> dict[str, Any]:
    cases = {}
    for element, warps, stages, constants in VARIANTS:
        title = "{}_{}x{}x{}_".format(*constants) + element
        cases[title] = capped_attention, [element] * 4, warps, stages, constants
    return cases


def hip_listing(name: str) -> str:
    command = [os.environ.get("GFXLENS_CLANG", "clang-23"), "--no-default-config", "-x", "hip"]
    command += ["--offload-arch=gfx1250", "--offload-device-only", "-nogpulib", "-nogpuinc"]
    command += ["-O3", "-S", "-fno-ident", "-fuse-cuid=none", f"-DKERNEL={name}", "-o", "-"]
    return subprocess.check_output([*command, "hip_kernels.hip"], cwd=TOOLS / "oracle", text=True)


def build_gluon_and_hip() -> None:
    listings = {f"hip_{name}": hip_listing(name) for name in HIP_KERNELS}
    os.environ.pop("TRITON_HIP_USE_COEXEC_SCHEDULER", None)
    with tempfile.TemporaryDirectory() as cache:
        os.environ.update(TRITON_CACHE_DIR=cache)
        for kernel, pointers in GLUON_CASES:
            listings[f"gluon_{kernel.__name__}"] = listing(kernel, pointers, warps=4, stages=1)
    with zipfile.ZipFile(FOLDER / "gluon-and-hip.zip", "w") as archive:
        for title, text in sorted(listings.items()):
            member = zipfile.ZipInfo(f"{title}.gfx1250.amdgcn")
            archive.writestr(member, text, zipfile.ZIP_DEFLATED, 9)


def main() -> None:
    sets = {
        "held-out": lambda: build("held-out", {case[0].__name__: case for case in CASES}),
        "soft-cap": lambda: build("soft-cap", soft_caps()),
        "gluon-and-hip": build_gluon_and_hip,
    }
    parser = argparse.ArgumentParser("python3 -m oracle.build", description=__doc__)
    parser.add_argument("--only", choices=sets, help="build this set alone")
    only = parser.parse_args().only
    for name in [only] if only else sets:
        sets[name]()


if __name__ == "__main__":
    main()
