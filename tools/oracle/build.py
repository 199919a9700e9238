"""Compiles kernels.py with both of LLVM's schedulers into tests/data/timeline/held-out.zip."""

import os
import tempfile
import zipfile
from pathlib import Path
from typing import Any

import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

from .kernels import CASES

TOOLS = Path(__file__).resolve().parent.parent
ARCHIVE = TOOLS.parent / "tests/data/timeline/held-out.zip"


def listing(kernel: Any, pointers: list[str], warps: int, stages: int) -> str:
    types = [f"*{name}" for name in pointers] + ["i32"] * (len(kernel.arg_names) - len(pointers))
    # What Triton would infer at a launch with aligned tensors under 2 GiB.
    aligned, small = ["tt.divisibility", 16], ["tt.pointer_range", 32]
    hints = {(at,): [aligned, small] if "*" in t else [aligned] for at, t in enumerate(types)}
    source = ASTSource(kernel, dict(zip(kernel.arg_names, types, strict=True)), {}, hints)
    options = {"num_warps": warps, "num_stages": stages}
    text: str = triton.compile(source, GPUTarget("hip", "gfx1250", 32), options).asm["amdgcn"]
    # The line tables name folders of the machine that compiled.
    return text.replace(str(Path(triton.__file__).parent), "triton").replace(str(TOOLS), "tools")


def main() -> None:
    with zipfile.ZipFile(ARCHIVE, "w") as archive:
        for scheduler, switch in [("coexec", "1"), ("default", "0")]:
            with tempfile.TemporaryDirectory() as cache:
                os.environ.update(TRITON_CACHE_DIR=cache, TRITON_HIP_USE_COEXEC_SCHEDULER=switch)
                for case in CASES:
                    member = zipfile.ZipInfo(f"{case[0].__name__}.gfx1250-{scheduler}.amdgcn")
                    archive.writestr(member, listing(*case), zipfile.ZIP_DEFLATED, 9)


if __name__ == "__main__":
    main()
