"""Compiles a kernel that scales each row of a matrix, for an MI300X. Needs no GPU."""

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource


@triton.jit
def scale_rows(X: tl.tensor, Scales: tl.tensor, n: tl.tensor, width: tl.tensor) -> None:
    for start in range(0, n, 1024):
        at = start + tl.arange(0, 1024)
        row = at // width
        tl.store(X + at, tl.load(X + at) * tl.load(Scales + row))


signature = {"X": "*fp32", "Scales": "*fp32", "n": "i32", "width": "i32"}
constants: dict[str, int] = {}
signature |= dict.fromkeys(constants, "constexpr")
triton.compile(ASTSource(scale_rows, signature, constants), GPUTarget("hip", "gfx942", 64))
