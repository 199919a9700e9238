from collections.abc import Mapping
from typing import Any, Literal, TypeAlias, final, overload

from ._inputs import NativeSource, StrPath
from .records import Occupancy, OccupancyWithSteps

VERSION: str

# The fields of the JSON, why they are not the whole answer, and what deserves a warning.
_Outcome: TypeAlias = tuple[dict[str, Any], list[str], list[str]]

@final
class Config:
    def __new__(cls, path: StrPath) -> Config: ...

def main(args: list[str]) -> int: ...
def scan(sources: list[NativeSource], given: Mapping[str, object]) -> _Outcome: ...
def show(sources: list[NativeSource], given: Mapping[str, object]) -> _Outcome: ...
def assembly(sources: list[NativeSource], given: Mapping[str, object]) -> _Outcome: ...
def extract(sources: list[NativeSource], folder: str, given: Mapping[str, object]) -> _Outcome: ...
def regs(sources: list[NativeSource], given: Mapping[str, object]) -> _Outcome: ...
def check(sources: list[NativeSource], given: Mapping[str, object]) -> _Outcome: ...
def fix(source: NativeSource, given: Mapping[str, object]) -> _Outcome: ...
def timeline(sources: list[NativeSource], given: Mapping[str, object]) -> _Outcome: ...
def targets(sources: list[NativeSource], given: Mapping[str, object]) -> _Outcome: ...
def baseline(sources: list[NativeSource], given: Mapping[str, object]) -> _Outcome: ...
def diff(old: NativeSource, new: NativeSource, given: Mapping[str, object]) -> _Outcome: ...
def verify(before: NativeSource, after: NativeSource, given: Mapping[str, object]) -> _Outcome: ...
def schedule(source: NativeSource, given: Mapping[str, object]) -> dict[str, Any]: ...
@overload
def occupancy(
    gpu: str,
    *,
    vgprs: int | None = None,
    arch_vgprs: int | None = None,
    agprs: int | None = None,
    sgprs: int | None = None,
    lds_bytes: int | None = None,
    workgroup_size: int | None = None,
    wave_size: int | None = None,
    cu_mode: bool = False,
    steps: Literal[True],
) -> OccupancyWithSteps: ...
@overload
def occupancy(
    gpu: str,
    *,
    vgprs: int | None = None,
    arch_vgprs: int | None = None,
    agprs: int | None = None,
    sgprs: int | None = None,
    lds_bytes: int | None = None,
    workgroup_size: int | None = None,
    wave_size: int | None = None,
    cu_mode: bool = False,
    steps: bool = False,
) -> Occupancy: ...
