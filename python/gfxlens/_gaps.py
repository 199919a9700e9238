"""What a report leaves out, and whether that is an exception or a warning.

As with the command's exit code, a gap is an exception unless the answer is a definite "no".
"""

import warnings
from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

from ._errors import GfxlensWarning, IncompleteError
from ._reports import CheckReport, Noticing, TargetsReport, TimelineReport, Walk
from .records import Kernel, Notice

_Report = TypeVar("_Report")

_MAX_LINES = 10

# The kinds that are no fault of the input. One that is added later is thus never passed over.
_BENIGN = {
    "bitcode",
    "graphics",
    "moved_to_kpack",
    "no_gpu_code",
    "no_model",
    "not_covered",
    "spirv",
    "unknown_gpu",
}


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


def _describe(notices: Iterable[Notice]) -> list[str]:
    def place(notice: Notice) -> str:
        bundle = f"bundle {notice['bundle']}" if notice["bundle"] else None
        file = "!".join(filter(None, [notice["file"], notice["member"]]))
        return ", ".join(filter(None, [file, bundle, notice["target"]]))

    return [f"{place(notice)}: {notice['reason']}" for notice in notices]


def damage(report: Noticing[Any]) -> list[str]:
    return _describe(each for each in report.skipped if each["kind"] not in _BENIGN)


def remarks(report: Noticing[Any]) -> list[str]:
    # `check` has been told to accept what is not covered, or else has it among its gaps.
    skipped = [each for each in report.skipped if each["kind"] in _BENIGN - {"not_covered"}]
    # Libraries have code objects without kernels as a matter of course.
    return _describe(skipped + [each for each in report.warnings if each["kind"] != "no_kernels"])


def unapplied(kernels: Iterable[Kernel], size: int | None, lds_bytes: int | None) -> list[str]:
    """The launch options that some kernels overrule."""
    sizes = sum(size not in (None, kernel["workgroup_size"]) for kernel in kernels)
    others = sum(lds_bytes not in (None, kernel["dynamic_lds_bytes"]) for kernel in kernels)
    remarks = [
        (sizes, "workgroup_size", "have a fixed size or a lower maximum"),
        (others, "dynamic_lds_bytes", "have it from Triton's JSON"),
    ]
    return [f"{name} was not applied to kernels that {why}: {n}" for n, name, why in remarks if n]


def unused(config: object, what: str, places: Iterable[int]) -> list[str]:
    return [f"{config}: {what} number {at + 1} is not used" for at in places]


def _no_kernel(report: Noticing[Any]) -> list[str]:
    empty = _describe(each for each in report.warnings if each["kind"] == "no_kernels")
    return damage(report) or empty or ["no input holds a kernel"]


def of_walk(report: Walk[Any]) -> list[str]:
    if report.kernels_selected:
        return damage(report)
    if report.kernels_read:
        return [f"`kernel` matches none of the {report.kernels_read} read", *damage(report)]
    if report.other_targets and not report.code_objects:
        others = ", ".join(report.other_targets)
        return [f"nothing here loads on that GPU; there is code for {others}", *damage(report)]
    return _no_kernel(report)


def of_check(report: CheckReport, allow: str | Sequence[str] = ()) -> list[str]:
    allowed = [allow] if isinstance(allow, str) else allow or ()
    if "not-covered" in (each.lower().replace("_", "-") for each in allowed):
        return of_walk(report)
    return of_walk(report) + [
        f"the '{each['family']}' rules were not applied to {each['functions']} of the functions "
        f"for {each['gpu']}; allow='not-covered' accepts that"
        for each in report.not_covered
    ]


def of_timeline(report: TimelineReport, *, has_labels: bool) -> list[str]:
    if gaps := of_walk(report):
        return gaps
    if not report.kernels_analysed:
        return ["no kernel could be modelled"]
    if has_labels and not report.loops:
        return ["`loop` names no loop that is modelled"]
    if all(loop["lower_bounds"] is None for loop in report):
        return [
            f"{loop['file']}: {loop['name']}, {loop['label']}: {loop['not_modelled']}"
            for loop in report
        ]
    return []


def of_targets(report: TargetsReport) -> list[str]:
    has_kernels = any(target["kernels"] for target in report)
    return (damage(report) if has_kernels else _no_kernel(report)) + [
        f"{answer['input']}: cannot tell whether it loads. {' '.join(answer['reasons'])}"
        for answer in report.answers
        if answer["loads"] == "unknown"
    ]
