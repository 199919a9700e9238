"""Six Triton kernels that took no part in fitting the timeline. They have never run on a GPU."""

import triton
import triton.language as tl


@triton.jit
def convolution(
    X: tl.tensor, W: tl.tensor, Y: tl.tensor, height: tl.tensor, width: tl.tensor
) -> None:
    """3x3 with 64 channels in and 96 out, as an implicit GEMM with masked borders."""
    pixel = tl.program_id(0) * 128 + tl.arange(0, 128)
    row, column = pixel // width, pixel % width
    channel, feature = tl.arange(0, 64), tl.arange(0, 128)
    total = tl.zeros((128, 128), tl.float32)
    for tap in range(9):
        y, x = row + tap // 3 - 1, column + tap % 3 - 1
        inside = (y >= 0) & (y < height) & (x >= 0) & (x < width)
        patch = tl.load(X + (y * width + x)[:, None] * 64 + channel[None, :], inside[:, None], 0.0)
        weights = W + (tap * 96 + feature)[None, :] * 64 + channel[:, None]
        total = tl.dot(patch, tl.load(weights, feature[None, :] < 96, 0.0), total)
    tl.store(
        Y + pixel[:, None] * 96 + feature[None, :], total.to(tl.float16), feature[None, :] < 96
    )


@triton.jit
def expert_gemm(
    X: tl.tensor, W: tl.tensor, Y: tl.tensor, Tokens: tl.tensor, depth: tl.tensor
) -> None:
    """One expert of a mixture: a few gathered rows times a wide matrix."""
    token = tl.load(Tokens + tl.program_id(0) * 32 + tl.arange(0, 32))
    n, k = tl.arange(0, 256), tl.arange(0, 32)
    total = tl.zeros((32, 256), tl.float32)
    for start in range(0, depth, 32):
        rows = tl.load(X + token[:, None] * depth + (start + k)[None, :])
        total = tl.dot(rows, tl.load(W + (start + k)[:, None] * 256 + n[None, :]), total)
    tl.store(Y + token[:, None] * 256 + n[None, :], total.to(tl.bfloat16))


@triton.jit
def linear_attention(
    Q: tl.tensor, K: tl.tensor, V: tl.tensor, Y: tl.tensor, length: tl.tensor
) -> None:
    """By chunks, with a decaying state and a store in the loop."""
    t, d = tl.arange(0, 32), tl.arange(0, 64)
    state = tl.zeros((64, 64), tl.float32)
    for start in range(0, length, 32):
        at = (tl.program_id(0) * length + start + t)[:, None] * 64 + d[None, :]
        q, k, v = tl.load(Q + at), tl.load(K + at), tl.load(V + at)
        scores = tl.where(t[:, None] >= t[None, :], tl.dot(q, k.T), 0.0)
        result = tl.dot(scores.to(v.dtype), v, tl.dot(q, state.to(q.dtype)))
        tl.store(Y + at, result.to(v.dtype))
        state = tl.dot(k.T, v, state * 0.97)


@triton.jit
def fused_mlp(X: tl.tensor, Up: tl.tensor, Down: tl.tensor, Y: tl.tensor, wide: tl.tensor) -> None:
    """Two GEMMs with SiLU between them."""
    d, h = tl.arange(0, 128), tl.arange(0, 32)
    rows = (tl.program_id(0) * 64 + tl.arange(0, 64))[:, None] * 128 + d[None, :]
    x = tl.load(X + rows)
    total = tl.zeros((64, 128), tl.float32)
    for start in range(0, wide, 32):
        hidden = tl.dot(x, tl.load(Up + (start + h)[None, :] * 128 + d[:, None]))
        down = tl.load(Down + (start + h)[:, None] * 128 + d[None, :])
        total = tl.dot((hidden * tl.sigmoid(hidden)).to(x.dtype), down, total)
    tl.store(Y + rows, total.to(x.dtype))


@triton.jit
def nearest_centroid(X: tl.tensor, Centroids: tl.tensor, Best: tl.tensor, count: tl.tensor) -> None:
    """An integer GEMM with a running argmax."""
    row, d = tl.program_id(0) * 128 + tl.arange(0, 128), tl.arange(0, 128)
    x = tl.load(X + row[:, None] * 128 + d[None, :])
    top, best = tl.full((128,), -(1 << 30), tl.int32), tl.zeros((128,), tl.int32)
    for start in range(0, count, 32):
        centroids = tl.load(Centroids + (start + tl.arange(0, 32))[None, :] * 128 + d[:, None])
        score, index = tl.max(tl.dot(x, centroids, out_dtype=tl.int32), 1, return_indices=True)
        top, best = tl.maximum(top, score), tl.where(score > top, start + index, best)
    tl.store(Best + row, best)


@triton.jit
def split_k(A: tl.tensor, B: tl.tensor, C: tl.tensor, depth: tl.tensor, share: tl.tensor) -> None:
    """An 8-bit GEMM over a share of K, fed by tensor copies."""
    a = tl.make_tensor_descriptor(A, [4096, depth], [depth, 1], [64, 64])
    b = tl.make_tensor_descriptor(B, [256, depth], [depth, 1], [256, 64])
    row, first = tl.program_id(0) * 64, tl.program_id(1) * share
    total = tl.zeros((64, 256), tl.float32)
    for start in range(first, first + share, 64):
        total = tl.dot(a.load([row, start]), b.load([0, start]).T, total)
    tl.atomic_add(C + (row + tl.arange(0, 64))[:, None] * 256 + tl.arange(0, 256)[None, :], total)


# Each kernel with the types of its pointers, its warps and its stages.
CASES = [
    (convolution, ["fp16"] * 3, 4, 2),
    (expert_gemm, ["bf16"] * 3 + ["i32"], 4, 3),
    (linear_attention, ["bf16"] * 4, 2, 2),
    (fused_mlp, ["fp16"] * 4, 4, 1),
    (nearest_centroid, ["i8", "i8", "i32"], 4, 2),
    (split_k, ["fp8e5"] * 2 + ["fp32"], 4, 3),
]
