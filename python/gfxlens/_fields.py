# Generated from the Rust records. Do not edit; run
# GFXLENS_REFRESH=1 cargo test -p gfxlens --lib python_types
"""The top level of each command's JSON."""

from dataclasses import dataclass
from typing import Literal

from . import records


@dataclass(frozen=True, kw_only=True, repr=False)
class ScanFields:
    kernels: list[records.Kernel]
    code_objects: int
    kernels_read: int
    kernels_selected: int
    other_targets: list[str]
    skipped: list[records.Notice]
    warnings: list[records.Notice]
    launches: records.LaunchSummary | None


@dataclass(frozen=True, kw_only=True, repr=False)
class RegsFields:
    kernels: list[records.Pressure]
    code_objects: int
    kernels_read: int
    kernels_selected: int
    other_targets: list[str]
    skipped: list[records.Notice]
    warnings: list[records.Notice]
    launches: records.LaunchSummary | None


@dataclass(frozen=True, kw_only=True, repr=False)
class AdviseFields:
    advice: list[records.KernelAdvice]
    waived: list[records.KernelAdvice]
    by_kind: list[records.KindTotal]
    kernels_analysed: int
    stubs: int
    kernels_with_calls: int
    kernels_without_timeline: int
    kernels_without_addresses: int
    left_out: list[records.AdvisedKernel]
    unused_waivers: list[int]
    code_objects: int
    kernels_read: int
    kernels_selected: int
    other_targets: list[str]
    skipped: list[records.Notice]
    warnings: list[records.Notice]
    launches: records.LaunchSummary | None


@dataclass(frozen=True, kw_only=True, repr=False)
class CheckFields:
    findings: list[records.Finding]
    waived: list[records.Finding]
    verdict: Literal["clean", "errors", "cannot_tell"]
    error_count: int
    warning_count: int
    note_count: int
    by_rule: dict[str, int]
    patterns: list[records.Pattern]
    hidden_note_count: int
    known_count: int
    stale_baseline_entries: int
    waived_count: int
    allowed_count: int
    unused_waivers: list[int]
    kernels_checked: int
    functions_checked: int
    instructions_checked: int
    not_covered: list[records.NotCovered]
    code_objects: int
    kernels_read: int
    kernels_selected: int
    other_targets: list[str]
    skipped: list[records.Notice]
    warnings: list[records.Notice]
    launches: records.LaunchSummary | None


@dataclass(frozen=True, kw_only=True, repr=False)
class MemoryFields:
    kernels: list[records.KernelMemory]
    findings: list[records.Finding]
    waived: list[records.Finding]
    unused_arguments: list[str]
    verdict: Literal["clean", "errors", "cannot_tell"]
    error_count: int
    warning_count: int
    note_count: int
    by_rule: dict[str, int]
    patterns: list[records.Pattern]
    hidden_note_count: int
    known_count: int
    stale_baseline_entries: int
    waived_count: int
    allowed_count: int
    unused_waivers: list[int]
    kernels_checked: int
    functions_checked: int
    instructions_checked: int
    not_covered: list[records.NotCovered]
    code_objects: int
    kernels_read: int
    kernels_selected: int
    other_targets: list[str]
    skipped: list[records.Notice]
    warnings: list[records.Notice]
    launches: records.LaunchSummary | None


@dataclass(frozen=True, kw_only=True, repr=False)
class FixFields:
    insertions: list[records.Insertion]
    findings: list[records.Unmended]
    verdict: Literal["clean", "errors", "cannot_tell"]
    error_count: int
    warning_count: int
    note_count: int
    by_rule: dict[str, int]
    patterns: list[records.Pattern]
    hidden_note_count: int
    known_count: int
    stale_baseline_entries: int
    waived_count: int
    allowed_count: int
    unused_waivers: list[int]
    kernels_checked: int
    functions_checked: int
    instructions_checked: int
    not_covered: list[records.NotCovered]
    code_objects: int
    kernels_read: int
    kernels_selected: int
    other_targets: list[str]
    skipped: list[records.Notice]
    warnings: list[records.Notice]
    launches: records.LaunchSummary | None


@dataclass(frozen=True, kw_only=True, repr=False)
class TimelineFields:
    loops: list[records.Loop]
    model: str
    kernels_analysed: int
    matrix_instructions_outside_loops: int
    traces: list[records.Trace]
    code_objects: int
    kernels_read: int
    kernels_selected: int
    other_targets: list[str]
    skipped: list[records.Notice]
    warnings: list[records.Notice]
    launches: records.LaunchSummary | None


@dataclass(frozen=True, kw_only=True, repr=False)
class DiffFields:
    verdict: Literal["pass", "fail", "cannot_tell"]
    changes: list[records.Change]
    kernels_matched: int
    kernels_resized: int
    renames: list[records.Rename]
    vanished_targets: list[str]
    unused_budgets: list[int]
    unused_waivers: list[int]
    uncompared: list[str]
    remarks: list[str]
    skipped: list[records.Notice]
    warnings: list[records.Notice]


@dataclass(frozen=True, kw_only=True, repr=False)
class TargetsFields:
    targets: list[records.Target]
    answers: list[records.Answer]
    skipped: list[records.Notice]
    warnings: list[records.Notice]


@dataclass(frozen=True, kw_only=True, repr=False)
class ScheduleFields:
    loops: list[records.ScheduledLoop]
    unread: list[records.UnreadFunction]
    renamed: list[records.RenamedKernel]


@dataclass(frozen=True, kw_only=True, repr=False)
class VerifyFields:
    verdict: Literal["sound", "unsound", "cannot_tell"]
    differences: list[records.Difference]
    unverified: list[str]
    functions_compared: int
    changed_blocks: int
    old_findings: int
    renamed_functions: int
    remarks: list[str]


@dataclass(frozen=True, kw_only=True, repr=False)
class ShowFields:
    kernels: list[records.ShownFunction]
    code_objects: int
    kernels_read: int
    kernels_selected: int
    other_targets: list[str]
    skipped: list[records.Notice]
    warnings: list[records.Notice]
    launches: records.LaunchSummary | None


@dataclass(frozen=True, kw_only=True, repr=False)
class ExtractFields:
    files: list[records.ExtractedFile]
    code_objects: int
    kernels_read: int
    kernels_selected: int
    other_targets: list[str]
    skipped: list[records.Notice]
    warnings: list[records.Notice]
    launches: records.LaunchSummary | None


@dataclass(frozen=True, kw_only=True, repr=False)
class SweepFields:
    variants: list[records.Variant]
    shortlist: list[int]
    model: str
    compilers: list[str]
    compute_units: int | None
    assumed_product: str | None
    not_cached: list[str]
    skipped: list[records.Notice]
    warnings: list[records.Notice]
