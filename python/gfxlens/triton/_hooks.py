"""`check` and `schedule` as steps of Triton's pipeline.

Triton has one `add_stages_inspection_hook`, and calls it in two ways. Without arguments, at each
launch, it asks for a key for the cache on disk and a hash for the one in memory. With the back end,
the stages, the options, the language and the capability, it lets the hook replace stages.
"""

import hashlib
import re
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

import triton

from .. import _gaps, _native
from .._errors import GfxlensError, GfxlensWarning, ReportError
from .._functions import Names, Profile, Silicon, schedule
from .._inputs import StrPath, Text, read_config
from .._reports import CheckReport, MemoryReport
from ..records import Finding

# From the output of a stage and the kernel's metadata, to the output that takes its place.
_Step: TypeAlias = Callable[[Any, dict[str, Any]], Any]

# Before 3.6 there is no such hook. 3.6 never asks it for a key, so a cached kernel gets past it.
_FIRST_TRITON = (3, 7)

_OVERRIDE_WARNING = (
    "gfxlens's hook does nothing while kernels are overridden, since Triton replaces a stage after "
    "the hook has seen it. Any hook also changes the hash under which overrides are looked for. "
    "Remove it, and call gfxlens.check(gfxlens.triton.source(kernel))"
)


def _require_hooks(instead: str) -> None:
    version = tuple(map(int, re.findall(r"\d+", triton.__version__)[:2]))
    runtime = getattr(getattr(triton, "knobs", None), "runtime", None)
    if version < _FIRST_TRITON or not hasattr(runtime, "add_stages_inspection_hook"):
        raise GfxlensError(
            f"gfxlens's hooks need Triton 3.7 or later, and cannot work in this Triton "
            f"{triton.__version__}: kernels would get past them unseen. Upgrade Triton, or call "
            f"{instead} on each compiled kernel"
        )


class CheckError(ReportError):
    """The check hook has found an error in a kernel. `report` is the report that has it."""

    __module__ = "gfxlens.triton"


class Hook:
    """What an `install_` function returns. As a context manager, it removes itself at the end."""

    __module__ = "gfxlens.triton"

    def __init__(self, stage: str, step: _Step, options: object) -> None:
        self._stage, self._step = stage, step
        self._key = f"gfxlens-{_native.VERSION}-{stage}-{options!r}"
        self._hash = hashlib.sha256(self._key.encode()).hexdigest()
        self._is_removed = False
        self._previous = triton.knobs.runtime.add_stages_inspection_hook
        triton.knobs.runtime.add_stages_inspection_hook = self

    def remove(self) -> None:
        """Later compilations are as without it. Other hooks stay, whenever they were installed."""
        # A later hook may hold on to this one, which from now on only passes calls along.
        self._is_removed = True
        runtime = triton.knobs.runtime
        while isinstance(top := runtime.add_stages_inspection_hook, Hook) and top._is_removed:
            runtime.add_stages_inspection_hook = top._previous

    def __enter__(self) -> "Hook":
        return self

    def __exit__(self, *exception: object) -> None:
        self.remove()

    def __call__(
        self,
        backend: Any = None,
        stages: dict[str, _Step] | None = None,
        options: Any = None,
        language: Any = None,
        capability: Any = None,
    ) -> tuple[str, str] | None:
        if stages is None:
            key, digest = ("", "") if self._previous is None else self._previous()
            return (key, digest) if self._is_removed else self._keys(key, digest)
        if self._previous is not None:
            self._previous(backend, stages, options, language, capability)
        if self._is_removed or backend.target.backend != "hip":
            return None
        if triton.knobs.compilation.override or getattr(options, "ir_override", None):
            warnings.warn(_OVERRIDE_WARNING, GfxlensWarning, stacklevel=1)
        else:
            stage = stages[self._stage]
            stages[self._stage] = lambda code, metadata: self._step(stage(code, metadata), metadata)
        return None

    def _keys(self, key: str, digest: str) -> tuple[str, str]:
        # What was compiled without the step must not be taken for what had it.
        mode = "-idle" if triton.knobs.compilation.override else ""
        return f"{key}{self._key}{mode}", f"{digest}{self._hash}{mode}"


def install_check_hook(
    *,
    profile: Profile = "compiler",
    silicon: Silicon = "b0",
    allow: Names = (),
    deny: Names = (),
    config: StrPath | None = None,
    races: bool = False,
) -> Hook:
    """Runs `gfxlens.check` on each AMD GPU kernel that Triton compiles from now on.

    An error raises `CheckError`, and the kernel is not cached. Other findings, and code that could
    not be checked, give a warning. The verdict is kept as `kernel.metadata.gfxlens_check`.
    With `races`, `gfxlens.memory` runs too, with Triton's workgroup size and LDS; its verdict is
    `kernel.metadata.gfxlens_memory`.
    `config` is read now. Raises `GfxlensError` with a Triton before 3.7.
    """
    _require_hooks("gfxlens.check(gfxlens.triton.source(kernel))")
    allow, deny = (
        sorted([names] if isinstance(names, str) else names or ()) for names in (allow, deny)
    )
    options = {"profile": profile, "silicon": silicon, "allow": allow, "deny": deny}
    given = options | {"config": read_config(config), "jobs": 1}
    # A bad option shows here, not in the first compilation.
    _native.check([], given)

    def step(hsaco: bytes, metadata: dict[str, Any]) -> bytes:
        name = metadata.get("name", "kernel")
        launch = given | {"dynamic_lds_bytes": metadata.get("shared")}
        fields, gaps, _ = _native.check([(f"{name}.hsaco", hsaco)], launch)
        metadata["gfxlens_check"] = _judge(name, CheckReport(**fields), gaps)
        if races:
            launch["workgroup_size"] = metadata["num_warps"] * metadata["warp_size"]
            fields, gaps, _ = _native.memory([(f"{name}.hsaco", hsaco)], launch)
            metadata["gfxlens_memory"] = _judge(name, MemoryReport(**fields), gaps)
        return hsaco

    waivers = None if config is None else Path(config).read_bytes()
    return Hook("hsaco", step, (options, waivers, races))


def _judge(name: str, report: CheckReport | MemoryReport, gaps: list[str]) -> str:
    """Raises for an error, warns of the rest, and returns the verdict."""
    # Triton reports that at the launch, with the one exception that its autotuner survives.
    faults = [finding for finding in report.findings if finding["rule"] != "cannot-launch"]
    faults.sort(key=lambda finding: finding["severity"] != "error")
    lines = [_describe(finding) for finding in faults]
    if faults and faults[0]["severity"] == "error":
        raise CheckError(_gaps.join(lines), report)
    lines += [f"{name} was not wholly checked: {gap}" for gap in gaps]
    if lines:
        warnings.warn(_gaps.join(lines), GfxlensWarning, stacklevel=1)
    return report.verdict


def _describe(finding: Finding) -> str:
    line = finding["source_line"]
    place = f"{finding['source_file']}:{line}: " if line else ""
    fix = f"; insert {', '.join(finding['fix'])}" if finding["fix"] else ""
    rule = f"{finding['severity']}[{finding['rule']}]"
    return f"{place}{rule} in {finding['name']}: {finding['message']}{fix}"


def install_schedule_hook(
    *,
    effort: int | None = None,
    cross_barriers: bool = False,
    keep_memory_order: bool = False,
    no_acquires: bool = False,
    rename: bool = False,
    min_gain_percent: float | None = None,
) -> Hook:
    """Runs `gfxlens.schedule` on each gfx1250 kernel that Triton compiles from now on.

    The gains are modelled, and no rewritten kernel has run on a GPU: validate yours. The records of
    the loops are kept as `kernel.metadata.gfxlens_schedule`. A listing that cannot be read is left
    as it is, with a warning. Raises `GfxlensError` with a Triton before 3.7.
    """
    options: dict[str, Any] = dict(locals())
    _require_hooks('gfxlens.schedule(gfxlens.Text(kernel.asm["amdgcn"]))')
    # A bad option shows here, not in the first compilation.
    schedule(Text("s_endpgm"), gpu="gfx1250", **options)

    def step(listing: str, metadata: dict[str, Any]) -> str:
        if not metadata["arch"].startswith("gfx1250"):
            return listing
        try:
            size = metadata["num_warps"] * metadata["warp_size"]
            launch = {"workgroup_size": size, "dynamic_lds_bytes": metadata.get("shared")}
            report = schedule(Text(listing), jobs=1, **options | launch)
        except GfxlensError as error:
            message = f"{metadata['name']} was not scheduled: {error}"
            warnings.warn(message, GfxlensWarning, stacklevel=1)
            return listing
        metadata["gfxlens_schedule"] = report.loops
        return str(report.listing)

    return Hook("amdgcn", step, options)
