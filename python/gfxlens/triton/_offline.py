"""Compiles with no GPU and no torch."""

import contextlib
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NoReturn

import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import CompiledKernel
from triton.runtime import Autotuner, Heuristics, JITFunction, KernelInterface, driver

from .. import _native
from .._errors import GfxlensError


class Tensor:
    """Stands in for a contiguous, aligned tensor. `dtype` is Triton's, such as `tl.float16`."""

    def __init__(self, dtype: tl.dtype, shape: Sequence[int] = (1,)) -> None:
        self.dtype, self.shape, self.address = dtype, tuple(shape), 0

    def __repr__(self) -> str:
        return f"Tensor({self.dtype}, {self.shape})"

    def stride(self, dim: int | None = None) -> Any:
        strides = tuple(math.prod(self.shape[at + 1 :]) for at in range(len(self.shape)))
        return strides if dim is None else strides[dim]

    def size(self, dim: int | None = None) -> Any:
        return self.shape if dim is None else self.shape[dim]

    def numel(self) -> int:
        return math.prod(self.shape)

    def element_size(self) -> int:
        # The second is torch's name.
        bits: int = getattr(self.dtype, "primitive_bitwidth", None) or 8 * self.dtype.itemsize
        return math.ceil(bits / 8)

    def data_ptr(self) -> int:
        return self.address

    def ptr_range(self) -> int:
        """Triton uses buffer instructions for a tensor below 2 GiB."""
        return self.numel() * self.element_size()


class _Driver:
    """It answers what a compilation asks."""

    def __init__(self, target: GPUTarget) -> None:
        self._target = target

    def get_current_target(self) -> GPUTarget:
        return self._target

    # A kernel keeps its target and its compiled forms for each device.
    def get_current_device(self) -> str:
        return f"gfxlens:{self._target}"

    def get_current_stream(self, device: object = None) -> int:
        return 0

    def get_benchmarker(self) -> Any:
        def refuse(*args: object, **kwargs: object) -> NoReturn:
            raise GfxlensError("nothing can be timed without a GPU")

        return refuse


def target_of(gpu: str) -> GPUTarget:
    return GPUTarget("hip", *_native.device(gpu))


@contextlib.contextmanager
def offline(target: GPUTarget) -> Iterator[None]:
    """Triton has one driver for all threads, which is replaced meanwhile."""
    # Reading `active` would look for a GPU, in the Tritons in which it is a property.
    slot = "_active" if hasattr(driver, "_active") else "active"
    previous = getattr(driver, slot)
    setattr(driver, slot, _Driver(target))
    try:
        yield
    finally:
        setattr(driver, slot, previous)


def layers(kernel: KernelInterface) -> list[Any]:
    """Its decorators from the outside in, and last the function that is compiled."""
    found = [kernel]
    while not isinstance(found[-1], JITFunction):
        if not isinstance(found[-1], KernelInterface):
            raise TypeError(
                "kernel must be a function with @triton.jit, and TRITON_INTERPRET must be off; "
                f"it is a {type(kernel).__name__}"
            )
        found.append(found[-1].fn)
    return found


def autotuner_of(kernel: KernelInterface) -> Autotuner | None:
    return next((layer for layer in layers(kernel) if isinstance(layer, Autotuner)), None)


@dataclass(frozen=True)
class Launch:
    """`kernel[grid](*args, **keywords)`."""

    kernel: KernelInterface
    args: tuple[Any, ...]
    keywords: Mapping[str, Any]
    grid: Any = None

    @property
    def function(self) -> JITFunction:
        return layers(self.kernel)[-1]

    def named(self) -> dict[str, Any]:
        """Its arguments and options by name, with the kernel's defaults."""
        defaults = {each.name: each.default for each in self.function.params if each.has_default}
        positional = dict(zip(self.function.arg_names, self.args, strict=False))
        return defaults | positional | dict(self.keywords)

    def with_values(self, values: Mapping[str, Any]) -> "Launch":
        args, keywords = list(self.args), {**self.keywords, **values}
        for at, name in enumerate(self.function.arg_names[: len(args)]):
            args[at] = keywords.pop(name, args[at])
        return replace(self, args=tuple(args), keywords=keywords)

    def resolved(self) -> "Launch":
        """With tensors for the types that stand for them, and with what the heuristics add."""
        named = self.named()
        pointers = [each.name for each in self.function.params if not each.is_constexpr]
        types = [name for name in pointers if type(named.get(name)).__name__ == "dtype"]
        launch = self.with_values({name: Tensor(named[name]) for name in types})
        for layer in layers(self.kernel):
            for name, heuristic in layer.values.items() if isinstance(layer, Heuristics) else ():
                launch = launch.with_values({name: heuristic(launch.named())})
        return launch

    def compile(self, target: GPUTarget) -> CompiledKernel:
        with offline(target):
            compiled = self.function.warmup(*self.args, grid=None, **self.keywords)
        if compiled is None:
            raise GfxlensError(f"{self.function.__name__}: a jit_cache_hook has stopped it")
        return compiled


def compile(kernel: KernelInterface, /, *args: Any, gpu: str, **kwargs: Any) -> CompiledKernel:
    """Compiles `kernel[grid](*args, **kwargs)` for `gpu`, such as "MI300X", and launches nothing.

    A tensor may be one of torch on any device, a `Tensor`, or just its type: `tl.float16`.
    Heuristics apply. An autotuner is passed over, so give the values that it would choose.
    """
    target = target_of(gpu)
    with offline(target):
        return Launch(kernel, args, kwargs).resolved().compile(target)
