"""Compiles loop bodies in Triton. usage: cures.py FOLDER, which holds jobs.json.

A job has a `name`, a `gpu`, a `body` that computes `y`, and perhaps an `option`.
"""

import ast
import importlib
import json
import sys
import textwrap
from pathlib import Path

import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

HEADER = """\
import triton
import triton.language as tl
from triton.language.extra import libdevice
"""

KERNEL = """
@triton.jit
def {name}(Y, X, U, W, H, d, m, stride, scale, n):
    total = tl.zeros((1024,), tl.float32)
    k = 0
    while k < n:
        k = 2 * k + 1
        i = k * 1024 + tl.arange(0, 1024)
        x, u, wide = tl.load(X + i), tl.load(U + i), tl.load(W + i)
{body}
        tl.store(Y.to(tl.pointer_type(y.dtype)) + k * y.numel + tl.arange(0, y.numel), y)
    {tail}
"""

POINTERS = {"Y": "*i8", "X": "*fp32", "U": "*i32", "W": "*i64", "H": "*fp16"}
NUMBERS = {"d": "fp32", "m": "i32", "stride": "i64", "scale": "fp64", "n": "i32"}


def source_of(job: dict[str, str]) -> str:
    add = 'tl.atomic_add(X + tl.arange(0, 1024), total, sem="relaxed")'
    body = textwrap.indent(job["body"], " " * 8)
    return KERNEL.format(name=job["name"], body=body, tail=add if "total" in body else "")


def main() -> None:
    folder = Path(sys.argv[1])
    jobs = json.loads((folder / "jobs.json").read_text())
    (folder / "bodies.py").write_text(HEADER + "".join(map(source_of, jobs)))
    sys.path.insert(0, str(folder))
    kernels = importlib.import_module("bodies")
    aligned = {(at,): [["tt.divisibility", 16]] for at in range(len(POINTERS))}
    for job in jobs:
        key, _, value = (job["option"] or "").partition("=")
        source = ASTSource(getattr(kernels, job["name"]), POINTERS | NUMBERS, attrs=aligned)
        target = GPUTarget("hip", job["gpu"], 64 if job["gpu"].startswith("gfx9") else 32)
        options = {key: ast.literal_eval(value)} if key else {}
        compiled = triton.compile(source, target=target, options=options)
        (folder / f"{job['name']}.amdgcn").write_text(compiled.asm["amdgcn"])


if __name__ == "__main__":
    main()
