"""`python -m gfxlens.sweep`."""

import argparse
import ast
import dataclasses
import importlib
import json
import re
import runpy
import signal
import sys
import warnings
from pathlib import Path
from typing import Any

import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import make_backend
from triton.runtime import KernelInterface

from .. import _native
from .._errors import GfxlensError, GfxlensWarning, IncompleteError
from .._gaps import join
from ._offline import Launch, Tensor, autotuner_of, layers, offline, target_of
from ._sweeping import sweep
from ._workers import describe

_CANNOT_TELL = 2
_SIGNALLED = 128

# The options of a cache entry that a user may have chosen.
_LIKE_OPTIONS = [
    "num_warps",
    "num_stages",
    "num_ctas",
    "waves_per_eu",
    "matrix_instr_nonkdim",
    "kpack",
]

# An argument of a kernel in Triton's IR: its name, the type pointed to or its own, its attributes.
_IR_ARGUMENT = re.compile(r"%(\w+): (?:!tt\.ptr<(\w+)[^>]*>|(\w+))( \{[^}]*\})?")
_IR_TYPES = {
    "f8E4M3FN": "fp8e4nv",
    "f8E4M3FNUZ": "fp8e4b8",
    "f8E5M2": "fp8e5",
    "f8E5M2FNUZ": "fp8e5b16",
}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m gfxlens.sweep",
        description="Compiles the configurations of a Triton kernel with no GPU, compares them, "
        "and shortlists those worth measuring.",
        epilog="EXPR is as in `gfxlens sweep --help`, and can also use the kernel's arguments. "
        "A score needs a grid, --trips and --iteration-flops.",
    )
    add = parser.add_argument
    many: dict[str, Any] = {"nargs": "+", "action": "extend", "default": []}
    add("case", metavar="FILE:NAME", help="a function that launches the kernel, or the kernel")
    add("--gpu", required=True, help="a product or a GPU, such as MI300X or gfx942")
    add("--vary", metavar="NAME=A,B", help="[default: the autotuner's configurations]", **many)
    add("--set", metavar="NAME=A", help="of the function or kernel; *fp16 is a tensor", **many)
    add(
        "--like",
        metavar="ENTRY",
        type=Path,
        help="take options and types from a folder of Triton's cache",
    )
    add("--where", metavar="EXPR", action="append", default=[], help="only where this holds")
    add("-k", "--kernel", metavar="NAME", help="which launch to catch [default: the first]")
    add("--grid", metavar="EXPR", help="the number of workgroups [default: the launch's]")
    add("--trips", metavar="EXPR", help="how often the source runs the main loop")
    add("--iteration-flops", metavar="EXPR", help="a workgroup's matrix operations in one trip")
    add("--iteration-bytes", metavar="EXPR", help="the bytes that it loads in one trip")
    add("--compute-units", metavar="N", type=int, help="[default: those of the product]")
    add("--shortlist", metavar="FILE", help="write those worth measuring to FILE, as JSON")
    add("-j", "--jobs", metavar="N", type=int, help="[default: one for each core]")
    add(
        "--timeout",
        metavar="SECONDS",
        type=float,
        default=_native.DEFAULT_TIMEOUT,
        help="for one compilation [default: %(default)s]",
    )
    add("--no-cache", action="store_true", help="compile what is in Triton's cache too")
    add("--format", choices=["text", "csv", "json"], default="text")
    return parser


def _load(reference: str) -> Any:
    place, _, name = reference.rpartition(":")
    if not place:
        raise GfxlensError(
            f"expected FILE:NAME or MODULE:NAME, such as bench.py:case, not {reference}"
        )
    if place.endswith(".py") or Path(place).is_file():
        sys.path.insert(0, str(Path(place).resolve(strict=True).parent))
        names = runpy.run_path(place, run_name=Path(place).stem)
    else:
        names = vars(importlib.import_module(place))
    if name not in names:
        raise GfxlensError(f"{place} defines no {name}")
    return names[name]


def _value(value: Any) -> Any:
    """`True`, `0.5` and `None` are Python's, `tl.float16` is Triton's, and `*fp16` is a tensor."""
    if not isinstance(value, str):
        return value
    if value.startswith("*"):
        name = re.sub(r"^u(?=\d)", "uint", re.sub(r"^i(?=\d)", "int", value[1:]))
        if name not in tl.dtype.SINT_TYPES + tl.dtype.UINT_TYPES + tl.dtype.FP_TYPES:
            raise GfxlensError(f"{value} is no tensor; there are *fp16, *bf16, *i32 and the like")
        return Tensor(tl.dtype(name))
    if value.startswith("tl.") and hasattr(tl, value[3:]):
        return getattr(tl, value[3:])
    try:
        return ast.literal_eval(value)
    except (SyntaxError, ValueError):
        return value


def _like(entry: Path, kernel: Any, target: GPUTarget, is_scored: bool) -> dict[str, Any]:
    """An entry has options, types and alignment, but no values."""
    if not isinstance(kernel, KernelInterface):
        raise GfxlensError("--like needs the kernel itself, not a function that launches it")
    name = layers(kernel)[-1].__name__
    found = sorted((entry.parent if entry.is_file() else entry).rglob(f"{name}.ttir"))
    if len(found) != 1:
        raise GfxlensError(
            f"--like needs one entry with a {name}.ttir, and {entry} has {len(found)}"
        )
    saved = json.loads(found[0].with_suffix(".json").read_bytes())
    known = {each.name for each in dataclasses.fields(make_backend(target).parse_options({}))}
    values = {
        option: saved[option] for option in _LIKE_OPTIONS if option in saved and option in known
    }
    head = next(
        (line for line in found[0].read_text().splitlines() if "tt.func public" in line), ""
    )
    for argument, pointee, scalar, attributes in _IR_ARGUMENT.findall(head):
        is_aligned = "tt.divisibility" in attributes
        if argument not in layers(kernel)[-1].arg_names:
            continue
        if pointee:
            tensor = _value("*" + _IR_TYPES.get(pointee, re.sub(r"^f(?=\d)", "fp", pointee)))
            tensor.shape = (1 if "tt.pointer_range" in attributes else 1 << 31,)
            tensor.address = 0 if is_aligned else tensor.element_size()
            values[argument] = tensor
        elif scalar.startswith(("f", "bf")):
            values[argument] = 1.0
        elif scalar == "i32" and not is_scored:
            # Any integer of this alignment gives the same code, but a score needs the real one.
            values[argument] = 16 if is_aligned else 17
    return values


def _require_arguments(kernel: Any, given: dict[str, Any]) -> None:
    if not isinstance(kernel, KernelInterface):
        return
    tuner = autotuner_of(kernel)
    known = {*Launch(kernel, (), given).named(), *(tuner.configs[0].kwargs if tuner else ())}
    known.update(name for layer in layers(kernel) for name in getattr(layer, "values", ()))
    if missing := [name for name in layers(kernel)[-1].arg_names if name not in known]:
        raise GfxlensError(f"these arguments still need --set or --vary: {', '.join(missing)}")


def _show_progress(done: int, of: int) -> None:
    print(f"\r{done} of {of} configurations\r", end="", file=sys.stderr, flush=True)


def _sweep(options: argparse.Namespace) -> Any:
    target, lists, constants = target_of(options.gpu), {}, {}
    for name, values in map(_native.parse_list, options.vary):
        if name in lists:
            raise GfxlensError(f"{name} is given twice")
        lists[name] = [_value(each) for each in values]
    for text in options.set:
        name, values = _native.parse_list(text.replace(",", "\\,"))
        constants[name] = _value(values[0])
    with offline(target):
        case = _load(options.case)
    if options.like:
        uses_values = bool(options.grid or options.trips or options.where)
        constants = _like(options.like, case, target, uses_values) | constants
    _require_arguments(case, constants | lists)
    passed_on = [
        "gpu",
        "grid",
        "trips",
        "iteration_flops",
        "iteration_bytes",
        "where",
        "compute_units",
        "shortlist",
        "jobs",
        "timeout",
    ]
    try:
        return sweep(
            case,
            lists or None,
            kwargs=constants,
            name=options.kernel,
            cache=not options.no_cache,
            progress=_show_progress if sys.stderr.isatty() else None,
            **{name: getattr(options, name) for name in passed_on},
        )
    finally:
        print("\x1b[K" * sys.stderr.isatty(), end="", file=sys.stderr)


def main() -> int:
    options, status, report = _parser().parse_args(), 0, None
    # The workers are ended on the way out.
    for ending in signal.SIGTERM, signal.SIGHUP:
        if signal.getsignal(ending) == signal.SIG_DFL:
            signal.signal(ending, lambda number, _: sys.exit(_SIGNALLED + number))
    # What the user's code prints must not end up in the table.
    out, sys.stdout = sys.stdout, sys.stderr
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", GfxlensWarning)
        try:
            report = _sweep(options)
        except KeyboardInterrupt:
            return _SIGNALLED + signal.SIGINT
        except Exception as error:
            is_ours = isinstance(error, GfxlensError | ValueError | OSError)
            cause = str(error) if is_ours else f"{options.case}: {describe(error)}"
            print(f"error: {join(cause.splitlines())}", file=sys.stderr)
            status, report = (
                _CANNOT_TELL,
                error.report if isinstance(error, IncompleteError) else None,
            )
    for warning in caught:
        print(f"warning: {warning.message}", file=sys.stderr)
    if report is not None:
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        forms = {"text": report.text, "csv": report.csv, "json": report.to_json() + "\n"}
        print(forms[options.format], end="", file=out, flush=True)
    return status
