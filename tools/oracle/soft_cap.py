"""Attention with its scores capped by tanh, in several spellings. It has never run on a GPU."""

import triton
import triton.language as tl
from triton.language.extra import libdevice


@triton.jit
def tanh(x: tl.tensor, HOW: tl.constexpr) -> tl.tensor:
    if HOW == "libdevice":
        y = libdevice.tanh(x)
    elif HOW == "exp":
        e = tl.exp(2 * x)
        y = (e - 1) / (e + 1)
    elif HOW == "sigmoid":
        y = 2 * tl.sigmoid(2 * x) - 1
    elif HOW == "fast":
        y = 1 - libdevice.fast_dividef(2.0, tl.exp2(2.88539 * x) + 1)
    else:
        y = tl.inline_asm_elementwise("v_tanh_f32 $0, $1", "=v,v", [x], tl.float32, True, 1)
    return y


@triton.jit
def capped_attention(
    Q: tl.tensor,
    K: tl.tensor,
    V: tl.tensor,
    Y: tl.tensor,
    length: tl.tensor,
    HOW: tl.constexpr,
    ROWS: tl.constexpr,
    KEYS: tl.constexpr,
    DEPTH: tl.constexpr,
    CAUSAL: tl.constexpr,
) -> None:
    row, d = tl.program_id(0) * ROWS + tl.arange(0, ROWS), tl.arange(0, DEPTH)
    q = tl.load(Q + row[:, None] * DEPTH + d[None, :])
    top, weight = tl.full((ROWS,), -1e30, tl.float32), tl.zeros((ROWS,), tl.float32)
    total = tl.zeros((ROWS, DEPTH), tl.float32)
    for start in range(0, length, KEYS):
        key = start + tl.arange(0, KEYS)
        scores = tl.dot(q, tl.load(K + key[None, :] * DEPTH + d[:, None]))
        scores = 50 * tanh(scores * 0.0025, HOW)
        if CAUSAL:
            scores = tl.where(row[:, None] >= key[None, :], scores, -1e30)
        new_top = tl.maximum(top, tl.max(scores, 1))
        p, decay = tl.exp(scores - new_top[:, None]), tl.exp(top - new_top)
        v = tl.load(V + key[:, None] * DEPTH + d[None, :])
        total = tl.dot(p.to(v.dtype), v, total * decay[:, None])
        top, weight = new_top, weight * decay + tl.sum(p, 1)
    tl.store(Y + row[:, None] * DEPTH + d[None, :], (total / weight[:, None]).to(q.dtype))


# The type of the tensors, the warps, the stages, and the constants in their order.
VARIANTS = [
    ("bf16", 4, 2, ("libdevice", 64, 32, 64, False)),
    ("fp16", 4, 1, ("libdevice", 64, 64, 128, True)),
    ("fp16", 4, 2, ("exp", 64, 64, 64, False)),
    ("bf16", 4, 2, ("exp", 128, 32, 128, True)),
    ("bf16", 4, 2, ("sigmoid", 128, 64, 64, False)),
    ("fp8e5", 4, 2, ("sigmoid", 64, 64, 128, True)),
    ("fp16", 2, 2, ("fast", 64, 64, 64, True)),
    ("bf16", 4, 2, ("inline", 128, 64, 128, False)),
]
