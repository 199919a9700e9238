"""Reads compiled AMD GPU kernels. Needs no GPU: every figure is computed or modelled.

Each function does what the command of its name does, and its report has the fields of that
command's JSON. `gfxlens.records` has the types of the records, and `gfxlens.triton` works on
Triton's kernels.
"""

from . import records
from ._errors import GfxlensError, GfxlensWarning, IncompleteError
from ._functions import (
    advise,
    assembly,
    baseline,
    check,
    diff,
    extract,
    fix,
    memory,
    regs,
    scan,
    schedule,
    show,
    sweep,
    targets,
    timeline,
    verify,
)
from ._inputs import Source, Text
from ._native import VERSION as _VERSION
from ._native import occupancy
from ._reports import (
    AdviseReport,
    CheckReport,
    DiffReport,
    ExtractReport,
    FixReport,
    MemoryReport,
    RegsReport,
    ScanReport,
    ScheduleReport,
    ShowReport,
    SweepReport,
    TargetsReport,
    TimelineReport,
    VerifyReport,
)

__version__: str = _VERSION

__all__ = [
    "AdviseReport",
    "CheckReport",
    "DiffReport",
    "ExtractReport",
    "FixReport",
    "GfxlensError",
    "GfxlensWarning",
    "IncompleteError",
    "MemoryReport",
    "RegsReport",
    "ScanReport",
    "ScheduleReport",
    "ShowReport",
    "Source",
    "SweepReport",
    "TargetsReport",
    "Text",
    "TimelineReport",
    "VerifyReport",
    "__version__",
    "advise",
    "assembly",
    "baseline",
    "check",
    "diff",
    "extract",
    "fix",
    "memory",
    "occupancy",
    "records",
    "regs",
    "scan",
    "schedule",
    "show",
    "sweep",
    "targets",
    "timeline",
    "verify",
]
