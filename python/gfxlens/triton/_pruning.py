"""Drops the autotuner's configurations that spill or cannot launch, before any is timed."""

import inspect
import logging
import os
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import triton
from triton import Config
from triton.compiler.errors import CompileTimeAssertionFailure
from triton.runtime import Autotuner, KernelInterface, OutOfResources, driver

from .._errors import GfxlensWarning, IncompleteError
from .._gaps import join
from ._kernels import analyse

Lazy: TypeAlias = KernelInterface | Callable[[], KernelInterface]

_log = logging.getLogger("gfxlens.triton")


class _Flaw(NamedTuple):
    can_launch: bool
    reason: str


def pruner(kernel: Lazy, /, *, max_vgpr_spills: int | None = 0) -> Callable[..., list[Config]]:
    """An `early_config_prune` that drops the configurations which spill or cannot launch.

    Triton does not tell that function which kernel is being tuned. So give the kernel, or in its
    own decorator `lambda: name`. With `max_vgpr_spills=None`, any spills are accepted. The default
    can drop the fastest configuration, since that may spill a little: see `shortlist`.

    It compiles each configuration, which the autotuner then finds in its cache. If none would be
    left, it warns and keeps those that can launch, or else all.
    """
    require_kernel(kernel)
    if max_vgpr_spills is not None and max_vgpr_spills < 0:
        raise ValueError(f"max_vgpr_spills must be at least 0, not {max_vgpr_spills}")

    # Positional only, since a kernel's own keywords may have these names.
    def prune(configs: list[Config], named_args: dict[str, Any], /, **kwargs: Any) -> list[Config]:
        if not is_on_amd_gpu():
            return configs
        tuned = _tuned(kernel if isinstance(kernel, KernelInterface) else kernel())
        flaws = [_flaw(tuned, each, named_args, kwargs, max_vgpr_spills) for each in configs]
        return _survivors(_name(tuned), list(zip(configs, flaws, strict=True)))

    return prune


def require_kernel(kernel: Lazy) -> None:
    if not isinstance(kernel, KernelInterface) and (
        not callable(kernel) or inspect.signature(kernel).parameters
    ):
        raise TypeError(f"kernel must be a kernel or `lambda: kernel`, not {type(kernel).__name__}")


def is_on_amd_gpu() -> bool:
    return not _is_interpreted() and driver.active.get_current_target().backend == "hip"


def _is_interpreted() -> bool:
    # Triton has had `knobs` since 3.4.
    if hasattr(triton, "knobs"):
        return bool(triton.knobs.runtime.interpret)
    return os.getenv("TRITON_INTERPRET") == "1"


def _tuned(kernel: KernelInterface) -> KernelInterface:
    """What the autotuner runs. Heuristics inside it still apply; those outside already have."""
    layer = kernel
    while isinstance(layer, KernelInterface):
        if isinstance(layer, Autotuner):
            return layer.fn
        layer = layer.fn
    return kernel


def _name(kernel: KernelInterface) -> str:
    return _name(kernel.fn) if isinstance(kernel, KernelInterface) else str(kernel.__name__)


def _flaw(
    tuned: KernelInterface,
    config: Config,
    named_args: dict[str, Any],
    kwargs: dict[str, Any],
    max_vgpr_spills: int | None,
) -> _Flaw | None:
    keywords = kwargs | config.all_kwargs()
    # It may set the block shapes of descriptors. `Autotuner.run` calls it, but not `.warmup`.
    if config.pre_hook and "warmup" in keywords:
        config.pre_hook(named_args | keywords)
    keywords.pop("warmup", None)
    try:
        compiled = tuned.warmup(*named_args.values(), **{"grid": None} | keywords)
    except (CompileTimeAssertionFailure, OutOfResources) as error:
        # The autotuner passes over these too.
        return _Flaw(False, f"does not compile ({type(error).__name__})")
    # A `jit_cache_hook` has stopped the compilation.
    if compiled is None:
        return None
    try:
        record = analyse(compiled)
    except IncompleteError as error:
        warnings.warn(f"[{config}] is kept unexamined: {error}", GfxlensWarning, stacklevel=1)
        return None
    if record["workgroups_per_unit"] == 0:
        needs = f"{record['workgroup_size']} work-items, {record['vgprs']} VGPRs"
        return _Flaw(False, f"cannot launch with {needs} and {record['dynamic_lds_bytes']} B LDS")
    if max_vgpr_spills is not None and (record["vgpr_spills"] or 0) > max_vgpr_spills:
        return _Flaw(True, f"spills {record['vgpr_spills']} VGPRs")
    return None


def _survivors(name: str, judged: list[tuple[Config, _Flaw | None]]) -> list[Config]:
    reasons = [f"[{config}] {flaw.reason}" for config, flaw in judged if flaw]
    if kept := [config for config, flaw in judged if not flaw]:
        for reason in reasons:
            _log.info("%s: pruned, since %s", name, reason)
        return kept
    kept = [config for config, flaw in judged if flaw and flaw.can_launch]
    outcome = "those that can launch are kept" if kept else "all are kept"
    heading = f"{name}: every configuration spills or cannot launch, so {outcome}"
    warnings.warn(join([heading, *reasons]), GfxlensWarning, stacklevel=1)
    return kept or [config for config, _ in judged]
