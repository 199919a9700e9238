"""The exceptions, and the warning."""

from typing import Any


class GfxlensError(Exception):
    """An input or a `gfxlens.toml` that cannot be used. The message names its place and cause."""

    __module__ = "gfxlens"


class ReportError(GfxlensError):
    def __init__(self, message: str, report: Any) -> None:
        super().__init__(message)
        self.report = report

    # Pools of processes send exceptions back by pickle.
    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (str(self), self.report), self.__dict__


class IncompleteError(ReportError):
    """There is no answer, as when the command exits with 2. `report` has what could be read."""

    __module__ = "gfxlens"


class GfxlensWarning(UserWarning):
    """Something was not analysed, or looks wrong."""

    __module__ = "gfxlens"
