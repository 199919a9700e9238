"""What the functions return: the top level of each command's JSON, as attributes."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, fields
from typing import ClassVar, Generic, Literal, NoReturn, TypeVar, overload

from . import records
from ._inputs import Text

_Record = TypeVar("_Record")


@dataclass(frozen=True, kw_only=True, repr=False)
class _Report(Generic[_Record]):
    """It stands for its list of records, so that pandas takes it as it is."""

    _LIST: ClassVar[str]

    def _records(self) -> list[_Record]:
        found: list[_Record] = getattr(self, self._LIST)
        return found

    def __iter__(self) -> Iterator[_Record]:
        return iter(self._records())

    def __len__(self) -> int:
        return len(self._records())

    @overload
    def __getitem__(self, at: int) -> _Record: ...
    @overload
    def __getitem__(self, at: slice) -> list[_Record]: ...
    def __getitem__(self, at: int | slice) -> _Record | list[_Record]:
        return self._records()[at]

    # A notebook prints this, and a library can have 400,000 kernels.
    def __repr__(self) -> str:
        def brief(value: object) -> str:
            if isinstance(value, Text):
                return f"<{len(value)} characters>"
            return f"<list of {len(value)}>" if isinstance(value, list) and value else repr(value)

        parts = (f"{each.name}={brief(getattr(self, each.name))}" for each in fields(self))
        return f"{type(self).__name__}({', '.join(parts)})"


class _Judgement:
    _ANSWER: ClassVar[str] = "verdict"

    # `assert verify(a, b)` and `assert not verify(a, b)` would both read as "it is sound".
    def __bool__(self) -> NoReturn:
        raise TypeError(f"a {type(self).__name__} is neither true nor false; test .{self._ANSWER}")


@dataclass(frozen=True, kw_only=True, repr=False)
class Noticing(_Report[_Record]):
    skipped: list[records.Notice]
    warnings: list[records.Notice]


@dataclass(frozen=True, kw_only=True, repr=False)
class Walk(Noticing[_Record]):
    code_objects: int
    kernels_read: int
    kernels_selected: int
    other_targets: list[str]


@dataclass(frozen=True, kw_only=True, repr=False)
class ScanReport(Walk[records.Kernel]):
    """The result of `scan`. Iterating gives its `kernels`."""

    _LIST = "kernels"
    kernels: list[records.Kernel]

    def to_json(self) -> Text:
        """A saved scan, as `scan --format json` writes and `diff` reads it."""
        return Text(json.dumps({"schema": 1} | vars(self)))


@dataclass(frozen=True, kw_only=True, repr=False)
class RegsReport(Walk[records.Pressure]):
    """The result of `regs`. Iterating gives its `kernels`."""

    _LIST = "kernels"
    kernels: list[records.Pressure]


@dataclass(frozen=True, kw_only=True, repr=False)
class CheckReport(_Judgement, Walk[records.Finding]):
    """The result of `check`. Iterating gives its `findings`."""

    _LIST = "findings"
    verdict: Literal["clean", "errors", "cannot_tell"]
    findings: list[records.Finding]
    waived: list[records.Finding]
    error_count: int
    warning_count: int
    note_count: int
    by_rule: dict[str, int]
    waived_count: int
    allowed_count: int
    unused_waivers: list[int]
    kernels_checked: int
    functions_checked: int
    instructions_checked: int
    not_covered: list[records.NotCovered]


@dataclass(frozen=True, kw_only=True, repr=False)
class TimelineReport(Walk[records.Loop]):
    """The result of `timeline`. Iterating gives its `loops`."""

    _LIST = "loops"
    loops: list[records.Loop]
    model: str
    kernels_analysed: int
    matrix_instructions_outside_loops: int


@dataclass(frozen=True, kw_only=True, repr=False)
class DiffReport(_Judgement, Noticing[records.Change]):
    """The result of `diff`. Iterating gives its `changes`."""

    _LIST = "changes"
    verdict: Literal["pass", "fail", "cannot_tell"]
    changes: list[records.Change]
    kernels_matched: int
    kernels_resized: int
    vanished_targets: list[str]
    unused_budgets: list[int]
    unused_waivers: list[int]
    uncompared: list[str]


@dataclass(frozen=True, kw_only=True, repr=False)
class TargetsReport(_Judgement, Noticing[records.Target]):
    """The result of `targets`. Iterating gives its `targets`."""

    _LIST = "targets"
    _ANSWER = "answers"
    targets: list[records.Target]
    answers: list[records.Answer]


@dataclass(frozen=True, kw_only=True, repr=False)
class ScheduleReport(_Report[records.ScheduledLoop]):
    """The result of `schedule`, with the new `listing`. Iterating gives its `loops`."""

    _LIST = "loops"
    listing: Text
    loops: list[records.ScheduledLoop]
    unread: list[records.UnreadFunction]


@dataclass(frozen=True, kw_only=True, repr=False)
class VerifyReport(_Judgement, _Report[records.Difference]):
    """The result of `verify`. Iterating gives its `differences`."""

    _LIST = "differences"
    verdict: Literal["sound", "unsound", "cannot_tell"]
    differences: list[records.Difference]
    unverified: list[str]
    functions_compared: int
    changed_blocks: int
    old_findings: int
