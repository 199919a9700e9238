"""Turns what the library says a report lacks into an exception or a warning.

As with the command's exit code, an omission is an exception unless the answer is a definite "no".
"""

import math
import warnings
from collections.abc import Iterable, Sequence
from typing import TypeVar

from ._errors import GfxlensWarning, IncompleteError
from .records import Kernel

_Report = TypeVar("_Report")

_MAX_LINES = 10


def conclude(
    report: _Report, gaps: Sequence[str], remarks: Sequence[str] = (), *, is_no: bool = False
) -> _Report:
    """The warning points at the caller of the function that calls this."""
    if gaps and not is_no:
        raise IncompleteError(join([*gaps, *remarks]), report)
    if gaps or remarks:
        warnings.warn(join([*gaps, *remarks]), GfxlensWarning, stacklevel=3)
    return report


def join(lines: Sequence[str]) -> str:
    """Names from files can hold control characters, and these messages reach terminals."""
    shown = [
        "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line)
        for line in lines[:_MAX_LINES]
    ]
    more = len(lines) - len(shown)
    return "\n".join([*shown, f"and {more} more"] if more else shown)


def unapplied(
    kernels: Iterable[Kernel], shape: int | Sequence[int] | None, lds_bytes: int | None
) -> list[str]:
    """The launch options that some kernels overrule. They are not meant for what a trace gives."""
    size = math.prod(shape) if isinstance(shape, Sequence) else shape
    sizes = others = 0
    for kernel in kernels:
        if kernel["measured_workgroup_size"] is None:
            sizes += size not in (None, kernel["workgroup_size"])
        if kernel["measured_dynamic_lds_bytes"] is None:
            others += lds_bytes not in (None, kernel["dynamic_lds_bytes"])
    remarks = [
        (sizes, "workgroup_size", "have a fixed size or a lower maximum"),
        (others, "dynamic_lds_bytes", "have it from Triton's JSON"),
    ]
    return [f"{name} was not applied to kernels that {why}: {n}" for n, name, why in remarks if n]


def unused(config: object, what: str, places: Iterable[int]) -> list[str]:
    return [f"{config}: {what} number {at + 1} is not used" for at in places]
