"""A function for each command that reads inputs. Each hands its keywords on by `locals()`."""

import codecs
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, TypeAlias

from . import _gaps, _native
from ._inputs import Source, Sources, StrPath, Text, one, read_config, several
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
from .records import MemoryConstants

Names: TypeAlias = str | Sequence[str]
Paths: TypeAlias = StrPath | Sequence[StrPath]
Size: TypeAlias = int | tuple[int, ...] | list[int]
Frames: TypeAlias = Literal["own", "innermost", "outermost"]
Profile: TypeAlias = Literal["compiler", "strict"]
Silicon: TypeAlias = Literal["a0", "b0"]


def scan(
    inputs: Sources,
    /,
    *,
    gpu: str | None = None,
    kernel: Names = (),
    workgroup_size: Size | None = None,
    dynamic_lds_bytes: int | None = None,
    launches: StrPath | None = None,
    demangle: bool = False,
    search_embedded: bool = False,
    include_dirs: Paths = (),
    defsym: Mapping[str, int] | None = None,
    jobs: int | None = None,
) -> ScanReport:
    """The resources, occupancy, limiter and next step of every kernel.

    An input is a path, bytes or `Text`; there may be one or an iterable of them. `gpu` selects
    the code that would load there, and `kernel` the names that contain one of its patterns.
    `workgroup_size` and `dynamic_lds_bytes` apply where the files do not state the launch.
    `launches` is the kernel trace of rocprofv3 as CSV, with real launches and measured times.
    `include_dirs` and `defsym` are an assembler's `-I` and `--defsym`, for listings.

    Raises `IncompleteError` if an input is damaged, or no kernel is selected.
    """
    fields, gaps, remarks = _native.scan(several(inputs), locals())
    report = ScanReport(**fields)
    remarks += _gaps.unapplied(report, workgroup_size, dynamic_lds_bytes)
    return _gaps.conclude(report, gaps, remarks)


def show(
    inputs: Sources,
    /,
    *,
    at: int | str | None = None,
    args: bool = False,
    mix: bool = False,
    frames: Frames = "own",
    gpu: str | None = None,
    kernel: Names = (),
    demangle: bool = False,
    search_embedded: bool = False,
    include_dirs: Paths = (),
    defsym: Mapping[str, int] | None = None,
    jobs: int | None = None,
) -> ShowReport:
    """The instructions, blocks and loops of each kernel, and of the functions that it may call.

    Instead of the whole code, `at` explains one instruction, `args` lists the arguments and `mix`
    counts the instructions by class. `at` is an address, or a text such as "+132" or "line:42".
    The rest is as in `regs`. After an unknown word, the error's `report` has all the code.
    """
    fields, gaps, remarks = _native.show(several(inputs), locals())
    return _gaps.conclude(ShowReport(**fields), gaps, remarks)


def assembly(
    inputs: Sources,
    /,
    *,
    gpu: str | None = None,
    kernel: Names = (),
    search_embedded: bool = False,
    include_dirs: Paths = (),
    defsym: Mapping[str, int] | None = None,
    jobs: int | None = None,
) -> Text:
    """One code object as a listing that assembles again, as `show --format asm` prints it.

    Raises `IncompleteError` if the listing would not work like the code object. The error's
    `report` is then the listing, or an empty text if there is none.
    """
    fields, gaps, remarks = _native.assembly(several(inputs), locals())
    return _gaps.conclude(Text(fields["text"] or ""), gaps, remarks)


def extract(
    inputs: Sources,
    /,
    folder: StrPath,
    *,
    force: bool = False,
    gpu: str | None = None,
    kernel: Names = (),
    search_embedded: bool = False,
    include_dirs: Paths = (),
    defsym: Mapping[str, int] | None = None,
    jobs: int | None = None,
) -> ExtractReport:
    """Writes the code objects of the inputs into `folder`, which is made if it is missing.

    Raises `FileExistsError` and writes nothing if a file is in the way, unless `force` is set.
    The rest is as in `scan`.
    """
    fields, gaps, remarks = _native.extract(several(inputs), os.fsdecode(folder), locals())
    return _gaps.conclude(ExtractReport(**fields), gaps, remarks)


def advise(
    inputs: Sources,
    /,
    *,
    kind: Names = (),
    thorough: bool = False,
    config: StrPath | None = None,
    frames: Frames = "own",
    gpu: str | None = None,
    kernel: Names = (),
    workgroup_size: Size | None = None,
    dynamic_lds_bytes: int | None = None,
    launches: StrPath | None = None,
    demangle: bool = False,
    search_embedded: bool = False,
    include_dirs: Paths = (),
    defsym: Mapping[str, int] | None = None,
    jobs: int | None = None,
) -> AdviseReport:
    """For each kernel, what to change, the weightiest first.

    `kind` keeps only these kinds of advice. `thorough` runs the costly analyses however many
    kernels there are; without it, `left_out` names those that did not get them. `config` is a
    `gfxlens.toml` with waivers. The rest is as in `regs`.
    """
    given = locals() | {"config": read_config(config)}
    fields, gaps, remarks = _native.advise(several(inputs), given)
    report = AdviseReport(**fields)
    remarks += _gaps.unused(config, "advise.waiver", report.unused_waivers)
    return _gaps.conclude(report, gaps, remarks)


def regs(
    inputs: Sources,
    /,
    *,
    frames: Frames = "own",
    annotate: bool = False,
    gpu: str | None = None,
    kernel: Names = (),
    workgroup_size: Size | None = None,
    dynamic_lds_bytes: int | None = None,
    launches: StrPath | None = None,
    demangle: bool = False,
    search_embedded: bool = False,
    include_dirs: Paths = (),
    defsym: Mapping[str, int] | None = None,
    jobs: int | None = None,
) -> RegsReport:
    """Which source lines hold the registers at the peak?

    `frames` says which line an inlined instruction is charged to, and `annotate` adds every
    instruction. The rest is as in `scan`; code that is not understood raises too.
    """
    fields, gaps, remarks = _native.regs(several(inputs), locals())
    report = RegsReport(**fields)
    remarks += _gaps.unapplied(report, workgroup_size, dynamic_lds_bytes)
    return _gaps.conclude(report, gaps, remarks)


def check(
    inputs: Sources,
    /,
    *,
    profile: Profile = "compiler",
    silicon: Silicon = "b0",
    allow: Names = (),
    deny: Names = (),
    config: StrPath | None = None,
    baseline: StrPath | None = None,
    save_baseline: StrPath | None = None,
    frames: Frames = "own",
    gpu: str | None = None,
    kernel: Names = (),
    workgroup_size: Size | None = None,
    dynamic_lds_bytes: int | None = None,
    launches: StrPath | None = None,
    demangle: bool = False,
    search_embedded: bool = False,
    include_dirs: Paths = (),
    defsym: Mapping[str, int] | None = None,
    jobs: int | None = None,
) -> CheckReport:
    """Is the wave size wrong, or is a nop or a wait missing? The verdict is "clean" or "errors".

    `allow` takes rules to drop, and "not-covered"; `deny` takes rules to make errors, and
    "warnings". `config` is a `gfxlens.toml` with waivers. `save_baseline` accepts every error and
    writes it to that file; with the file as `baseline`, only new errors count. The rest is as in
    `regs`.

    Raises `IncompleteError` if there is no error, but not everything was checked.
    """
    if baseline is not None:
        os.stat(baseline)  # noqa: PTH116
    given = locals() | {"config": read_config(config)}
    fields, gaps, remarks = _native.check(several(inputs), given)
    report = CheckReport(**fields)
    remarks += _gaps.unused(config, "check.waiver", report.unused_waivers)
    return _gaps.conclude(report, gaps, remarks, is_no=report.verdict == "errors")


def memory(
    inputs: Sources,
    /,
    *,
    args: Mapping[int | str, float] | None = None,
    group_id: Size = 0,
    lanes: bool = False,
    allow: Names = (),
    deny: Names = (),
    config: StrPath | None = None,
    baseline: StrPath | None = None,
    save_baseline: StrPath | None = None,
    frames: Frames = "own",
    gpu: str | None = None,
    kernel: Names = (),
    workgroup_size: Size | None = None,
    dynamic_lds_bytes: int | None = None,
    launches: StrPath | None = None,
    demangle: bool = False,
    search_embedded: bool = False,
    include_dirs: Paths = (),
    defsym: Mapping[str, int] | None = None,
    jobs: int | None = None,
) -> MemoryReport:
    """Races in LDS, bank conflicts and cache lines, from the addresses of one workgroup.

    `args` gives arguments by position from 0, or by name; the others take trial values. `lanes`
    adds each lane's address and bank. A race is an error only if the workgroup's size is known,
    and "clean" is no proof. The rest is as in `check`.

    Raises `IncompleteError` if there is no error, but not everything was looked at, or if one of
    `args` fits no kernel.
    """
    if baseline is not None:
        os.stat(baseline)  # noqa: PTH116
    given = locals() | {"config": read_config(config)}
    given["args"] = [f"{key}={value}" for key, value in (args or {}).items()]
    fields, gaps, remarks = _native.memory(several(inputs), given)
    report = MemoryReport(**fields)
    gaps += [f"no kernel takes the argument {text}" for text in report.unused_arguments]
    remarks += _gaps.unused(config, "check.waiver", report.unused_waivers)
    return _gaps.conclude(report, gaps, remarks, is_no=report.verdict == "errors")


def fix(
    listing: Source,
    /,
    *,
    profile: Profile = "compiler",
    silicon: Silicon = "b0",
    allow: Names = (),
    deny: Names = (),
    config: StrPath | None = None,
    frames: Frames = "own",
    gpu: str | None = None,
    kernel: Names = (),
    workgroup_size: Size | None = None,
    dynamic_lds_bytes: int | None = None,
    demangle: bool = False,
    include_dirs: Paths = (),
    defsym: Mapping[str, int] | None = None,
) -> FixReport:
    """Writes the missing nops and waits into a listing, as `check --fix` does.

    It writes no file: the result is the report's `listing`, and the verdict is about that. The
    keywords are those of `check`.

    Raises `GfxlensError` if the input is not one listing, and `IncompleteError` as `check` does.
    """
    given = locals() | {"config": read_config(config)}
    fields, gaps, remarks = _native.fix(one(listing, "listing"), given)
    is_utf16 = fields["listing"].startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = fields["listing"].decode("utf-16" if is_utf16 else "utf-8", errors="surrogateescape")
    fields["listing"] = Text(text)
    report = FixReport(**fields)
    remarks += _gaps.unused(config, "check.waiver", report.unused_waivers)
    return _gaps.conclude(report, gaps, remarks, is_no=report.verdict == "errors")


def timeline(
    inputs: Sources,
    /,
    *,
    loop: Names = (),
    waves: int | None = None,
    stagger: int | None = None,
    cu_mode: bool | None = None,
    wave_size: int | None = None,
    simds: int | None = None,
    lds_conflict_ways: int | None = None,
    counters: Literal["isa", "simulator"] = "isa",
    memory: Literal["default", "fast"] = "default",
    memory_constants: MemoryConstants | None = None,
    frames: Frames = "own",
    annotate: bool = False,
    gpu: str | None = None,
    kernel: Names = (),
    workgroup_size: Size | None = None,
    dynamic_lds_bytes: int | None = None,
    launches: StrPath | None = None,
    demangle: bool = False,
    search_embedded: bool = False,
    include_dirs: Paths = (),
    defsym: Mapping[str, int] | None = None,
    jobs: int | None = None,
) -> TimelineReport:
    """How long does each loop take, which unit limits it, and why? A model, not a measurement.

    `loop` selects by label. `waves` (on each SIMD) to `lds_conflict_ways` replace what the files
    show. `memory` names the set of constants, and `memory_constants` changes some of them. The
    rest is as in `regs`; it raises too if nothing could be modelled.

    An input may be a thread trace or PC samples of rocprofv3. Its loops then have `measured`, and
    its totals are in `traces`.
    """
    fields, gaps, remarks = _native.timeline(several(inputs), locals())
    report = TimelineReport(**fields)
    return _gaps.conclude(report, gaps, remarks)


def baseline(
    inputs: Sources,
    /,
    *,
    gpu: str | None = None,
    kernel: Names = (),
    workgroup_size: Size | None = None,
    dynamic_lds_bytes: int | None = None,
    launches: StrPath | None = None,
    search_embedded: bool = False,
    include_dirs: Paths = (),
    defsym: Mapping[str, int] | None = None,
    jobs: int | None = None,
) -> Text:
    """What `diff` needs of a build, as `scan --format baseline` prints it.

    The arguments are those of `scan`. Raises `IncompleteError` as that does, with the text as the
    error's `report`.
    """
    fields, gaps, remarks = _native.baseline(several(inputs), locals())
    return _gaps.conclude(Text(fields["text"]), gaps, remarks)


def diff(
    old: Source | ScanReport,
    new: Source | ScanReport,
    /,
    *,
    config: StrPath | None = None,
    deny: Names = (),
    max_code_changes: int = 20,
    gpu: str | None = None,
    kernel: Names = (),
    workgroup_size: Size | None = None,
    dynamic_lds_bytes: int | None = None,
    launches: StrPath | None = None,
    demangle: bool = False,
    search_embedded: bool = False,
    include_dirs: Paths = (),
    defsym: Mapping[str, int] | None = None,
    jobs: int | None = None,
) -> DiffReport:
    """What changed between two builds, baselines or saved scans? The verdict is "pass" or "fail".

    `config` is a `gfxlens.toml` with budgets and waivers. `deny` names the changes of code that
    fail too: "slower_loop", "new_idiom" or "new_conflict". The first `max_code_changes` changes
    get the source lines that hold their registers; with 0, code is compared only if the verdict
    needs it. The rest is as in `scan`.

    Raises `IncompleteError` if there is no regression, but not everything was compared.
    """
    given = locals() | {"config": read_config(config)}
    old, new = (side.to_json() if isinstance(side, ScanReport) else side for side in (old, new))
    fields, gaps, remarks = _native.diff(one(old, "old"), one(new, "new"), given)
    report = DiffReport(**fields)
    remarks += _gaps.unused(config, "diff.budget", report.unused_budgets)
    remarks += _gaps.unused(config, "diff.waiver", report.unused_waivers)
    return _gaps.conclude(report, gaps, remarks, is_no=report.verdict == "fail")


def targets(
    inputs: Sources,
    /,
    *,
    gpu: str | None = None,
    search_embedded: bool = False,
    include_dirs: Paths = (),
    defsym: Mapping[str, int] | None = None,
    jobs: int | None = None,
) -> TargetsReport:
    """Which GPUs do the inputs hold code for? With `gpu`, `answers` says whether each loads there.

    Raises `IncompleteError` if something could not be read, unless an input surely does not load.
    """
    fields, gaps, remarks = _native.targets(several(inputs), locals())
    report = TargetsReport(**fields)
    is_no = any(answer["loads"] in ("no", "partly") for answer in report.answers)
    return _gaps.conclude(report, gaps, remarks, is_no=is_no)


def schedule(
    listing: Source,
    /,
    *,
    effort: int | None = None,
    cross_barriers: bool = False,
    keep_memory_order: bool = False,
    no_acquires: bool = False,
    rename: bool = False,
    min_gain_percent: float | None = None,
    workgroup_size: Size | None = None,
    dynamic_lds_bytes: int | None = None,
    gpu: str | None = None,
    kernel: Names = (),
    include_dirs: Paths = (),
    defsym: Mapping[str, int] | None = None,
    jobs: int | None = None,
) -> ScheduleReport:
    """Reorders the loops of a gfx1250 listing, and verifies the result. The gains are modelled.

    It writes no file: the result is the report's `listing`. `effort` is the number of moves to
    try in each kernel. docs/schedule.md says what the switches permit.

    Raises `GfxlensError` if the input is not one listing, or has no kernel that is asked for.
    """
    fields = _native.schedule(one(listing, "listing"), locals())
    fields["listing"] = Text(fields["listing"].decode(errors="surrogateescape"))
    report = ScheduleReport(**fields)
    unread = [f"{each['name']} was left alone: {each['reason']}" for each in report.unread]
    return _gaps.conclude(report, [], unread)


def verify(
    before: Source,
    after: Source,
    /,
    *,
    profile: Profile = "compiler",
    silicon: Silicon = "b0",
    no_acquires: bool = False,
    workgroup_size: Size | None = None,
    dynamic_lds_bytes: int | None = None,
    gpu: str | None = None,
    include_dirs: Paths = (),
    defsym: Mapping[str, int] | None = None,
) -> VerifyReport:
    """Is one listing or code object a reordering of another? The verdict is "sound" or "unsound".

    Raises `IncompleteError` if there is no difference, but not everything was compared.
    """
    fields, gaps, remarks = _native.verify(one(before, "before"), one(after, "after"), locals())
    report = VerifyReport(**fields)
    return _gaps.conclude(report, gaps, remarks, is_no=report.verdict == "unsound")


def sweep(
    command: Sequence[StrPath],
    /,
    vary: Mapping[str, Iterable[object]] | None = None,
    *,
    constants: Mapping[str, object] | None = None,
    where: Names = (),
    gpu: str | None = None,
    compute_units: int | None = None,
    kernel: Names = (),
    workgroup_size: Size | str | None = None,
    dynamic_lds_bytes: int | str | None = None,
    grid: int | str | None = None,
    trips: int | str | None = None,
    iteration_flops: int | str | None = None,
    iteration_bytes: int | str | None = None,
    shortlist: StrPath | None = None,
    jobs: int | None = None,
    timeout: float | None = _native.DEFAULT_TIMEOUT,
    cache: StrPath | bool = True,
) -> SweepReport:
    """Runs a compiler for each combination of `vary`, and compares the results. `print` the `text`.

    In the arguments of `command`, `{NAME}` stands for a value and `{out}` for the file to write.
    `where` and the launch are expressions over the names of `vary` and `constants`. A score needs
    `grid`, `trips` and `iteration_flops`. `shortlist` is a file to write, and `cache` may be a
    folder. A configuration that fails has an `error`; if all do, it raises `IncompleteError`.
    """
    if isinstance(command, str):
        raise TypeError("command must be a list of arguments, since no shell is used")
    given = locals()
    if isinstance(workgroup_size, list):
        given["workgroup_size"] = tuple(workgroup_size)
    fields, gaps, remarks = _native.sweep_command(list(map(os.fsdecode, command)), given)
    return _gaps.conclude(sweep_report(fields), gaps, remarks)


def sweep_report(fields: dict[str, Any]) -> SweepReport:
    fields.update(text=Text(fields["text"]), csv=Text(fields["csv"]))
    return SweepReport(**fields)
