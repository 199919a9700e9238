"""Compiles a flash-attention kernel in four configurations into triton-cache/. Needs no GPU.

The listing for gfx1250 goes to attention.amdgcn. Run it from this folder with triton==3.9.0.
"""

import json
import os
import shutil
import tempfile
from pathlib import Path

import triton
import triton.language as tl
from triton._C.libtriton import amd
from triton.backends.amd.compiler import assemble_amdgcn
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

# GPU, wave size, and the tile's BM, BN and D.
CONFIGURATIONS = [
    ("gfx942", 64, 128, 64, 128),
    ("gfx942", 64, 64, 128, 64),
    ("gfx950", 64, 128, 64, 128),
    ("gfx1250", 32, 128, 64, 128),
]


@triton.jit
def fa(
    Q: tl.tensor,
    K: tl.tensor,
    V: tl.tensor,
    Out: tl.tensor,
    n: tl.tensor,
    scale: tl.tensor,
    BM: tl.constexpr,
    BN: tl.constexpr,
    D: tl.constexpr,
) -> None:
    rm = tl.program_id(0) * BM + tl.arange(0, BM)
    rn = tl.arange(0, BN)
    rd = tl.arange(0, D)
    q = tl.load(Q + rm[:, None] * D + rd[None, :])
    m = tl.full([BM], -1e30, tl.float32)
    total = tl.zeros([BM], tl.float32)
    acc = tl.zeros([BM, D], tl.float32)
    for j in range(0, n, BN):
        k = tl.load(K + (j + rn)[None, :] * D + rd[:, None])
        s = tl.dot(q, k) * scale
        mn = tl.maximum(m, tl.max(s, 1))
        p = tl.exp2(s - mn[:, None])
        alpha = tl.exp2(m - mn)
        total = total * alpha + tl.sum(p, 1)
        v = tl.load(V + (j + rn)[:, None] * D + rd[None, :])
        acc = tl.dot(p.to(tl.float16), v, acc * alpha[:, None])
        m = mn
    tl.store(Out + rm[:, None] * D + rd[None, :], (acc / total[:, None]).to(tl.float16))


def without_paths(listing: str) -> str:
    """The line tables name folders of the machine that compiled."""
    listing = listing.replace(str(Path(triton.__file__).parent), "triton")
    listing = listing.replace(str(Path(__file__).resolve().parent), "samples")
    # Readers put the folder of the compilation before each relative one.
    return listing.replace('.asciz\t"samples"', '.asciz\t"."')


def link(listing: str, gpu: str, output: Path) -> None:
    with tempfile.NamedTemporaryFile() as relocatable:
        Path(relocatable.name).write_bytes(assemble_amdgcn(listing, gpu, ""))
        amd.link_hsaco(relocatable.name, str(output))


def compile_into(folder: Path, gpu: str, wave_size: int, tile: dict[str, int]) -> None:
    signature = dict.fromkeys(["Q", "K", "V", "Out"], "*fp16") | {"n": "i32", "scale": "fp32"}
    signature |= dict.fromkeys(tile, "constexpr")
    aligned = {(index,): [["tt.divisibility", 16]] for index in range(5)}
    kernel = triton.compile(
        ASTSource(fa, signature, tile, attrs=aligned),
        target=GPUTarget("hip", gpu, wave_size),
        options={"num_warps": 4, "num_stages": 2},
    )
    folder.mkdir(parents=True)
    listing = without_paths(kernel.asm["amdgcn"])
    link(listing, gpu, folder / "fa.hsaco")
    if gpu == "gfx1250":
        Path("attention.amdgcn").write_text(listing)
    metadata = json.loads(Path(kernel.metadata_group["fa.json"]).read_text())
    del metadata["extern_libs"]
    (folder / "fa.json").write_text(json.dumps(metadata) + "\n")


def main() -> None:
    cache = Path("triton-cache")
    shutil.rmtree(cache, ignore_errors=True)
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["TRITON_CACHE_DIR"] = scratch
        for index, (gpu, wave_size, bm, bn, d) in enumerate(CONFIGURATIONS, 1):
            tile = {"BM": bm, "BN": bn, "D": d}
            compile_into(cache / f"{index}-{gpu}-{bm}x{bn}x{d}", gpu, wave_size, tile)


if __name__ == "__main__":
    main()
