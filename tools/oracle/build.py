"""Compiles kernels.py and soft_cap.py with both of LLVM's schedulers into tests/data/timeline."""

import os
import tempfile
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

from .kernels import CASES
from .soft_cap import VARIANTS, capped_attention

TOOLS = Path(__file__).resolve().parent.parent
FOLDER = TOOLS.parent / "tests/data/timeline"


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
    source = ASTSource(kernel, signature, values, hints)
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


def main() -> None:
    build("held-out", {case[0].__name__: case for case in CASES})
    build("soft-cap", soft_caps())


if __name__ == "__main__":
    main()
