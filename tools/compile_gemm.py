"""Compiles one configuration of samples/gemm.py for gfx942 with Triton 3.2, for `gfxlens sweep`.

Usage: compile_gemm.py BM BN BK NUM_WARPS MATRIX_INSTR_NONKDIM OUT
"""

import json
import runpy
import sys
from pathlib import Path

import triton
from triton.backends.compiler import AttrsDescriptor, GPUTarget
from triton.compiler import ASTSource

SAMPLE = Path(__file__).resolve().parents[1] / "samples/gemm.py"


def main(arguments: list[str]) -> None:
    *numbers, out = arguments
    bm, bn, bk, num_warps, nonkdim = map(int, numbers)
    signature = dict.fromkeys("ABC", "*fp16") | dict.fromkeys("MNK", "i32")
    aligned = AttrsDescriptor.from_hints(dict.fromkeys(range(len(signature)), 16))
    gemm = runpy.run_path(str(SAMPLE))["gemm"]
    source = ASTSource(gemm, signature, {"BM": bm, "BN": bn, "BK": bk}, aligned)
    options = {"num_warps": num_warps, "matrix_instr_nonkdim": nonkdim}
    options |= {"num_stages": 2, "kpack": 2, "waves_per_eu": 0}
    kernel = triton.compile(source, GPUTarget("hip", "gfx942", 64), options)
    # The JSON has the dynamic LDS. Later Tritons also put their version there.
    metadata = kernel.metadata._asdict() | {"triton_version": triton.__version__}
    Path(f"{out}.json").write_text(json.dumps(metadata, default=vars))
    Path(f"{out}.hsaco").write_bytes(kernel.asm["hsaco"])


if __name__ == "__main__":
    main(sys.argv[1:])
