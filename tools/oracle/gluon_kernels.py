"""Six gfx1250 kernels in Gluon. They have never run on a GPU.

Each takes four warps, sizes that are multiples of its tiles, and weights with K innermost.
"""

from typing import Any

from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.amd import gfx1250
from triton.experimental.gluon.language.amd.gfx1250 import async_copy, tdm

SQUARE, ROWS = [[0, 1], [1, 0]], [[1, 0], [2, 0]]  # how the warps share a tile
K32 = gl.constexpr(gl.amd.AMDWMMALayout(3, True, SQUARE, instr_shape=[16, 16, 32]))
K64 = gl.constexpr(gl.amd.AMDWMMALayout(3, True, SQUARE, instr_shape=[16, 16, 64]))
K128 = gl.constexpr(gl.amd.AMDWMMALayout(3, True, SQUARE, instr_shape=[16, 16, 128]))
BY_ROWS = gl.constexpr(gl.amd.AMDWMMALayout(3, True, ROWS, instr_shape=[16, 16, 32]))
COPY = gl.constexpr(gl.BlockedLayout([1, 8], [4, 8], [4, 1], [1, 0]))


@gluon.constexpr_function
def padded(rows: int, columns: int, padding: int) -> Any:
    return gl.PaddedSharedLayout.with_identity_for([[columns, padding]], [rows, columns], [1, 0])


@gluon.jit
def offsets(M: gl.constexpr, N: gl.constexpr, stride: gl.tensor, layout: gl.constexpr) -> Any:
    rows = gl.arange(0, M, gl.SliceLayout(1, layout))
    return rows[:, None] * stride + gl.arange(0, N, gl.SliceLayout(0, layout))[None, :]


@gluon.jit
def ring(
    base: gl.tensor,
    rows: gl.tensor,
    columns: gl.tensor,
    M: gl.constexpr,
    N: gl.constexpr,
    DEPTH: gl.constexpr,
) -> Any:
    """A descriptor of a matrix, and room in LDS for DEPTH of its tiles."""
    element: gl.constexpr = base.dtype.element_ty
    layout: gl.constexpr = padded(M, N, 128 // element.primitive_bitwidth)
    matrix = tdm.make_tensor_descriptor(base, (rows, columns), (columns, 1), (M, N), layout)
    return matrix, gl.allocate_shared_memory(element, [DEPTH, M, N], layout)


@gluon.jit
def left(tile: gl.shared_memory_descriptor, layout: gl.constexpr, WIDTH: gl.constexpr) -> Any:
    return tile.load(gl.DotOperandLayout(0, layout, WIDTH))


@gluon.jit
def right(tile: gl.shared_memory_descriptor, layout: gl.constexpr, WIDTH: gl.constexpr) -> Any:
    return tile.permute([1, 0]).load(gl.DotOperandLayout(1, layout, WIDTH))


@gluon.jit
def store(Y: gl.tensor, stride: gl.tensor, y: gl.tensor) -> None:
    Y += gl.program_id(0) * y.shape[0] * stride + gl.program_id(1) * y.shape[1]
    at = offsets(y.shape[0], y.shape[1], stride, y.type.layout)
    gfx1250.buffer_store(y.to(Y.dtype.element_ty), Y, at)


@gluon.jit
def tdm_gemm(
    A: gl.tensor, B: gl.tensor, Y: gl.tensor, m: gl.tensor, n: gl.tensor, k: gl.tensor
) -> None:
    """Tensor copies run two tiles ahead."""
    row, column = gl.program_id(0) * 256, gl.program_id(1) * 128
    a, a_tiles = ring(A, m, k, 256, 64, 3)
    b, b_tiles = ring(B, n, k, 128, 64, 3)
    for first in gl.static_range(2):
        tdm.async_load(a, [row, first * 64], a_tiles.index(first))
        tdm.async_load(b, [column, first * 64], b_tiles.index(first))
    y = gl.zeros([256, 128], gl.float32, K32)
    for step in range(k // 64):
        tdm.async_load(a, [row, (step + 2) * 64], a_tiles.index((step + 2) % 3))
        tdm.async_load(b, [column, (step + 2) * 64], b_tiles.index((step + 2) % 3))
        tdm.async_wait(4)
        x = left(a_tiles.index(step % 3), K32, 8)
        y = gfx1250.wmma(x, right(b_tiles.index(step % 3), K32, 8), y)
    tdm.async_wait(0)
    store(Y, n, y)


@gluon.jit
def prefetched_gemm(A: gl.tensor, B: gl.tensor, Y: gl.tensor, n: gl.tensor, k: gl.tensor) -> None:
    """Async copies fill LDS, and the operands of the next step are read during this one."""
    at = offsets(128, 64, k, COPY)
    A += gl.program_id(0) * 128 * k
    B += gl.program_id(1) * 128 * k
    a_tiles = gl.allocate_shared_memory(gl.bfloat16, [2, 128, 64], padded(128, 64, 8))
    b_tiles = gl.allocate_shared_memory(gl.bfloat16, [2, 128, 64], padded(128, 64, 8))
    for first in gl.static_range(2):
        async_copy.global_to_shared(a_tiles.index(first), A + first * 64 + at)
        async_copy.global_to_shared(b_tiles.index(first), B + first * 64 + at)
        async_copy.commit_group()
    async_copy.wait_group(1)
    x, w = left(a_tiles.index(0), K32, 8), right(b_tiles.index(0), K32, 8)
    y = gl.zeros([128, 128], gl.float32, K32)
    for step in range(1, k // 64):
        ahead = gl.minimum(step * 64 + 64, k - 64)
        async_copy.global_to_shared(a_tiles.index((step + 1) % 2), A + ahead + at)
        async_copy.global_to_shared(b_tiles.index((step + 1) % 2), B + ahead + at)
        async_copy.commit_group()
        async_copy.wait_group(1)
        next_x = left(a_tiles.index(step % 2), K32, 8)
        next_w = right(b_tiles.index(step % 2), K32, 8)
        y = gfx1250.wmma(x, w, y)
        x, w = next_x, next_w
    async_copy.wait_group(0)
    store(Y, n, gfx1250.wmma(x, w, y))


@gluon.jit
def tdm_attention(
    Q: gl.tensor, K: gl.tensor, V: gl.tensor, Y: gl.tensor, length: gl.tensor
) -> None:
    """128 queries, 64 keys a step and heads of 128, with two buffers for keys and values."""
    operand: gl.constexpr = gl.DotOperandLayout(0, BY_ROWS, 8)
    q = gfx1250.buffer_load(Q + gl.program_id(0) * 128 * 128, offsets(128, 128, 128, operand))
    keys, k_tiles = ring(K, length, 128, 64, 128, 2)
    values, v_tiles = ring(V, length, 128, 64, 128, 2)
    tdm.async_load(keys, [0, 0], k_tiles.index(0))
    tdm.async_load(values, [0, 0], v_tiles.index(0))
    top = gl.full([128], float("-inf"), gl.float32, gl.SliceLayout(1, BY_ROWS))
    total = gl.zeros([128], gl.float32, gl.SliceLayout(1, BY_ROWS))
    y = gl.zeros([128, 128], gl.float32, BY_ROWS)
    for step in range(length // 64):
        tdm.async_load(keys, [step * 64 + 64, 0], k_tiles.index((step + 1) % 2))
        tdm.async_load(values, [step * 64 + 64, 0], v_tiles.index((step + 1) % 2))
        tdm.async_wait(3)
        scores = gl.zeros([128, 64], gl.float32, BY_ROWS)
        scores = gfx1250.wmma(q, right(k_tiles.index(step % 2), BY_ROWS, 8), scores)
        scale: gl.constexpr = 0.12751743  # log2(e) / sqrt(128)
        new_top = gl.maximum(top, gl.max(scores, 1) * scale)
        weights = gl.exp2(scores * scale - new_top[:, None])
        decay = gl.exp2(top - new_top)
        top, total = new_top, total * decay + gl.sum(weights, 1)
        tdm.async_wait(2)
        v = v_tiles.index(step % 2).load(gl.DotOperandLayout(1, BY_ROWS, 8))
        y = gfx1250.wmma(gl.convert_layout(weights.to(v.dtype), operand), v, y * decay[:, None])
    tdm.async_wait(0)
    store(Y, 128, y / total[:, None])


@gluon.jit
def microscaled_gemm(
    A: gl.tensor,
    B: gl.tensor,
    A_SCALES: gl.tensor,
    B_SCALES: gl.tensor,
    Y: gl.tensor,
    m: gl.tensor,
    n: gl.tensor,
    k: gl.tensor,
) -> None:
    """MXFP8 times MXFP4. The scales go straight to registers."""
    row, column = gl.program_id(0) * 128, gl.program_id(1) * 128
    a, a_tiles = ring(A, m, k, 128, 256, 2)
    b, b_tiles = ring(B, n, k // 2, 128, 128, 2)
    of_a: gl.constexpr = gfx1250.get_wmma_scale_layout(gl.DotOperandLayout(0, K128, 16), [128, 8])
    of_b: gl.constexpr = gfx1250.get_wmma_scale_layout(gl.DotOperandLayout(1, K64, 16), [128, 8])
    tdm.async_load(a, [row, 0], a_tiles.index(0))
    tdm.async_load(b, [column, 0], b_tiles.index(0))
    y = gl.zeros([128, 128], gl.float32, K128)
    for step in range(k // 256):
        tdm.async_load(a, [row, step * 256 + 256], a_tiles.index((step + 1) % 2))
        tdm.async_load(b, [column, step * 128 + 128], b_tiles.index((step + 1) % 2))
        x_scale = gfx1250.buffer_load(A_SCALES + (step * m + row) * 8, offsets(128, 8, 8, of_a))
        w_scale = gfx1250.buffer_load(B_SCALES + (step * n + column) * 8, offsets(128, 8, 8, of_b))
        tdm.async_wait(2)
        x, w = left(a_tiles.index(step % 2), K128, 16), right(b_tiles.index(step % 2), K64, 16)
        y = gfx1250.wmma_scaled(x, x_scale, "e4m3", w, w_scale, "e2m1", y)
    tdm.async_wait(0)
    store(Y, n, y)


@gluon.jit
def dequantising_gemm(
    A: gl.tensor, B: gl.tensor, SCALES: gl.tensor, Y: gl.tensor, n: gl.tensor, k: gl.tensor
) -> None:
    """Weights in int8 with a scale for each 64. The next tile waits in registers."""
    A += gl.program_id(0) * 64 * k
    B += gl.program_id(1) * 128 * k
    a_at, b_at = offsets(64, 64, k, COPY), offsets(128, 64, k, COPY)
    columns = gl.arange(0, 128, gl.SliceLayout(0, gl.DotOperandLayout(1, K32, 8)))
    a_tile = gl.allocate_shared_memory(gl.float16, [64, 64], padded(64, 64, 8))
    b_tile = gl.allocate_shared_memory(gl.int8, [128, 64], padded(128, 64, 16))
    a, b = gfx1250.buffer_load(A, a_at), gfx1250.buffer_load(B, b_at)
    y = gl.zeros([64, 128], gl.float32, K32)
    for step in range(k // 64):
        a_tile.store(a)
        b_tile.store(b)
        scale = gfx1250.buffer_load(SCALES + step * n + gl.program_id(1) * 128, columns)
        ahead = gl.minimum(step * 64 + 64, k - 64)
        a, b = gfx1250.buffer_load(A + ahead, a_at), gfx1250.buffer_load(B + ahead, b_at)
        w = right(b_tile, K32, 8).to(gl.float16) * scale[None, :]
        y = gfx1250.wmma(left(a_tile, K32, 8), w, y)
    store(Y, n, y)


@gluon.jit
def gated_fp8_gemm(
    A: gl.tensor,
    GATE: gl.tensor,
    UP: gl.tensor,
    SCALES: gl.tensor,
    Y: gl.tensor,
    m: gl.tensor,
    n: gl.tensor,
    k: gl.tensor,
) -> None:
    """Both projections of SwiGLU, with a scale for each row and 128 of K."""
    row, column = gl.program_id(0) * 128, gl.program_id(1) * 64
    a, a_tiles = ring(A, m, k, 128, 128, 2)
    g, g_tiles = ring(GATE, n, k, 64, 128, 2)
    u, u_tiles = ring(UP, n, k, 64, 128, 2)
    tdm.async_load(a, [row, 0], a_tiles.index(0))
    tdm.async_load(g, [column, 0], g_tiles.index(0))
    tdm.async_load(u, [column, 0], u_tiles.index(0))
    rows = row + gl.arange(0, 128, gl.SliceLayout(1, K128))
    zero = gl.zeros([128, 64], gl.float32, K128)
    gate, up = zero, zero
    for step in range(k // 128):
        tdm.async_load(a, [row, step * 128 + 128], a_tiles.index((step + 1) % 2))
        tdm.async_load(g, [column, step * 128 + 128], g_tiles.index((step + 1) % 2))
        tdm.async_load(u, [column, step * 128 + 128], u_tiles.index((step + 1) % 2))
        scale = gfx1250.buffer_load(SCALES + step * m, rows)[:, None]
        tdm.async_wait(3)
        x = left(a_tiles.index(step % 2), K128, 16)
        gate += gfx1250.wmma(x, right(g_tiles.index(step % 2), K128, 16), zero) * scale
        up += gfx1250.wmma(x, right(u_tiles.index(step % 2), K128, 16), zero) * scale
    tdm.async_wait(0)
    store(Y, n, gate / (1 + gl.exp(-gate)) * up)


# Each kernel with the types of its pointers.
GLUON_CASES = [
    (tdm_gemm, ["fp16"] * 3),
    (prefetched_gemm, ["bf16"] * 3),
    (tdm_attention, ["bf16"] * 4),
    (microscaled_gemm, ["u8"] * 4 + ["bf16"]),
    (dequantising_gemm, ["fp16", "i8", "fp16", "fp16"]),
    (gated_fp8_gemm, ["fp8e4nv"] * 3 + ["fp32", "bf16"]),
]
