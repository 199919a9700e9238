"""A driver that loads and launches nothing, and kernels for it. The rest of Triton is real."""

import itertools

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource
from triton.runtime.jit import MockTensor

GFX942 = GPUTarget("hip", "gfx942", 64)
GFX1250 = GPUTarget("hip", "gfx1250", 32)
CUDA = GPUTarget("cuda", 80, 32)

MATMUL_ARGUMENTS = (*[MockTensor(tl.float16)] * 3, 1024)


class MockDriver:
    # A kernel keeps its target and its compiled forms for each device.
    _devices = itertools.count()

    def __init__(self):
        self.target, self.device, self.utils = GFX942, next(self._devices), self
        self.launched = []

    def get_current_target(self):
        return self.target

    def get_current_device(self):
        return self.device

    def get_current_stream(self, device):
        return 0

    def get_device_properties(self, device):
        return {"max_shared_mem": 65536}

    def load_binary(self, name, code, shared, device):
        # Without a module, nothing is unloaded after this driver is gone.
        return None, None, 0, 0, 1024

    def launcher_cls(self, source, metadata):
        return lambda *arguments: self.launched.append(metadata.hash)

    def get_benchmarker(self):
        def benchmark(launch, quantiles):
            launch()
            return [1.0] * len(quantiles)

        return benchmark


@triton.jit
def matmul(A, B, C, n, TILE: tl.constexpr, DEPTH: tl.constexpr):
    tl.static_assert(TILE >= 32)
    rows, depth = tl.arange(0, TILE), tl.arange(0, DEPTH)
    total = tl.zeros([TILE, TILE], tl.float32)
    for k in range(0, n, DEPTH):
        a = tl.load(A + rows[:, None] * n + (k + depth)[None, :])
        b = tl.load(B + (k + depth)[:, None] * TILE + rows[None, :])
        total = tl.dot(a, b, total)
    tl.store(C + rows[:, None] * TILE + rows[None, :], total.to(tl.float16))


def compile_matmul(target, tile=64, depth=64, **options):
    signature = dict.fromkeys("ABC", "*fp16") | {"n": "i32"}
    constants = {"TILE": tile, "DEPTH": depth}
    signature |= dict.fromkeys(constants, "constexpr")
    aligned = {(at,): [["tt.divisibility", 16]] for at in range(4)}
    return triton.compile(ASTSource(matmul, signature, constants, aligned), target, options)
