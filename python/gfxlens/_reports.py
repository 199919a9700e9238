"""What the functions return: the top level of each command's JSON, as attributes."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, fields
from typing import Any, ClassVar, Generic, NoReturn, TypeVar, overload

from . import _fields, records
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
    @overload
    def __getitem__(self, at: str) -> Any: ...
    def __getitem__(self, at: int | slice | str) -> Any:
        """A record by its place, or a field by its name, as in the JSON."""
        if not isinstance(at, str):
            return self._records()[at]
        if at not in vars(self):
            raise KeyError(
                f"{at}: the fields of a {type(self).__name__} are {', '.join(vars(self))}"
            )
        return vars(self)[at]

    def to_json(self) -> Text:
        """What the command prints with `--format json`. That of a scan is a saved scan."""
        own = {name: value for name, value in vars(self).items() if not isinstance(value, Text)}
        return Text(json.dumps({"schema": 1} | own))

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
class ScanReport(_Report[records.Kernel], _fields.ScanFields):
    """The result of `scan`. Iterating gives its `kernels`."""

    _LIST = "kernels"


@dataclass(frozen=True, kw_only=True, repr=False)
class ShowReport(_Report[records.ShownFunction], _fields.ShowFields):
    """The result of `show`. Iterating gives its `kernels`."""

    _LIST = "kernels"


@dataclass(frozen=True, kw_only=True, repr=False)
class ExtractReport(_Report[records.ExtractedFile], _fields.ExtractFields):
    """The result of `extract`. Iterating gives its `files`."""

    _LIST = "files"


@dataclass(frozen=True, kw_only=True, repr=False)
class AdviseReport(_Report[records.KernelAdvice], _fields.AdviseFields):
    """The result of `advise`. Iterating gives its `advice`."""

    _LIST = "advice"


@dataclass(frozen=True, kw_only=True, repr=False)
class RegsReport(_Report[records.Pressure], _fields.RegsFields):
    """The result of `regs`. Iterating gives its `kernels`."""

    _LIST = "kernels"


@dataclass(frozen=True, kw_only=True, repr=False)
class CheckReport(_Judgement, _Report[records.Finding], _fields.CheckFields):
    """The result of `check`. Iterating gives its `findings`."""

    _LIST = "findings"


@dataclass(frozen=True, kw_only=True, repr=False)
class FixReport(_Judgement, _Report[records.Unmended], _fields.FixFields):
    """The result of `fix`, with the new `listing`. Iterating gives the `findings` that are left."""

    _LIST = "findings"
    listing: Text


@dataclass(frozen=True, kw_only=True, repr=False)
class MemoryReport(_Judgement, _Report[records.KernelMemory], _fields.MemoryFields):
    """The result of `memory`, with its `findings`. Iterating gives its `kernels`."""

    _LIST = "kernels"


@dataclass(frozen=True, kw_only=True, repr=False)
class TimelineReport(_Report[records.Loop], _fields.TimelineFields):
    """The result of `timeline`. Iterating gives its `loops`."""

    _LIST = "loops"


@dataclass(frozen=True, kw_only=True, repr=False)
class DiffReport(_Judgement, _Report[records.Change], _fields.DiffFields):
    """The result of `diff`. Iterating gives its `changes`."""

    _LIST = "changes"


@dataclass(frozen=True, kw_only=True, repr=False)
class TargetsReport(_Judgement, _Report[records.Target], _fields.TargetsFields):
    """The result of `targets`. Iterating gives its `targets`."""

    _LIST = "targets"
    _ANSWER = "answers"


@dataclass(frozen=True, kw_only=True, repr=False)
class ScheduleReport(_Report[records.ScheduledLoop], _fields.ScheduleFields):
    """The result of `schedule`, with the new `listing`. Iterating gives its `loops`."""

    _LIST = "loops"
    listing: Text


@dataclass(frozen=True, kw_only=True, repr=False)
class VerifyReport(_Judgement, _Report[records.Difference], _fields.VerifyFields):
    """The result of `verify`. Iterating gives its `differences`."""

    _LIST = "differences"


@dataclass(frozen=True, kw_only=True, repr=False)
class SweepReport(_Report[records.Variant], _fields.SweepFields):
    """The result of `sweep`. Iterating gives its `variants`; `text` and `csv` are its tables."""

    _LIST = "variants"

    text: Text
    csv: Text
