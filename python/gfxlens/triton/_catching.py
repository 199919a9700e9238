"""Catches the launch that a function makes, instead of running it."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from triton.runtime import Autotuner, Heuristics, JITFunction

from .._errors import GfxlensError
from ._offline import Launch


# What follows the launch would read its results, and `except Exception` must not keep it going.
class _Caught(BaseException):
    pass


def parameters_of(case: Callable[..., object], names: Mapping[str, Any]) -> dict[str, Any]:
    """Those of `names` that the function takes."""
    parameters = inspect.signature(case).parameters
    takes_all = any(each.kind == each.VAR_KEYWORD for each in parameters.values())
    return {name: value for name, value in names.items() if takes_all or name in parameters}


def catch(
    case: Callable[..., object], args: Sequence[Any], names: Mapping[str, Any], wanted: str | None
) -> Launch:
    """The first launch of a kernel whose name contains `wanted`. Those before it do nothing."""
    launches: list[Launch] = []

    def run(kernel: Any, /, *args: Any, grid: Any, warmup: bool = False, **keywords: Any) -> None:
        launches.append(Launch(kernel, args, keywords, grid))
        if (wanted or "") in launches[-1].function.__name__:
            raise _Caught

    originals = {kind: kind.run for kind in (Autotuner, Heuristics, JITFunction)}
    try:
        for kind in originals:
            kind.run = run
        case(*args, **parameters_of(case, names))
    except _Caught:
        return launches[-1]
    finally:
        for kind, original in originals.items():
            kind.run = original
    others = ", ".join(dict.fromkeys(each.function.__name__ for each in launches))
    what = f"kernel named {wanted}, only {others}" if others else "Triton kernel"
    raise GfxlensError(f"{getattr(case, '__name__', case)} launches no {what}")
