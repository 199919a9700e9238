"""A tiled GEMM to sweep: see docs/sweep.md. A and B are both contiguous along K."""

import triton
import triton.language as tl


@triton.jit
def gemm(
    A: tl.tensor,
    B: tl.tensor,
    C: tl.tensor,
    M: tl.tensor,
    N: tl.tensor,
    K: tl.tensor,
    BM: tl.constexpr,
    BN: tl.constexpr,
    BK: tl.constexpr,
) -> None:
    # Neighbouring workgroups take tiles from a band of 8 rows, and so share cache lines.
    in_band = 8 * tl.cdiv(N, BN)
    first_row = tl.program_id(0) // in_band * 8
    height = tl.minimum(tl.cdiv(M, BM) - first_row, 8)
    place = tl.program_id(0) % in_band
    rows = (first_row + place % height) * BM + tl.arange(0, BM)
    columns = place // height * BN + tl.arange(0, BN)
    depth = tl.arange(0, BK)
    a = A + (rows % M)[:, None] * K + depth[None, :]
    b = B + (columns % N)[None, :] * K + depth[:, None]
    total = tl.zeros([BM, BN], tl.float32)
    for _ in range(0, tl.cdiv(K, BK)):
        total = tl.dot(tl.load(a), tl.load(b), total)
        a += BK
        b += BK
    inside = (rows[:, None] < M) & (columns[None, :] < N)
    tl.store(C + rows[:, None] * N + columns[None, :], total.to(tl.float16), inside)


def case(M: int = 4096, N: int = 4096, K: int = 4096) -> None:
    """Launches it once. Where there is no GPU, a type stands for a tensor."""

    def grid(meta: dict[str, int]) -> tuple[int]:
        return (triton.cdiv(M, meta["BM"]) * triton.cdiv(N, meta["BN"]),)

    gemm[grid](tl.float16, tl.float16, tl.float16, M, N, K, BM=128, BN=128, BK=64)
