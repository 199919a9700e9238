"""What an argument stands for. Its type decides, never its content."""

import errno
import os
from collections.abc import Iterable
from typing import TypeAlias

from . import _native


class Text(str):
    """The content of a listing or of a saved scan. Any other `str` is a path."""

    __module__ = "gfxlens"
    __slots__ = ()


StrPath: TypeAlias = str | os.PathLike[str]
Source: TypeAlias = StrPath | Text | bytes | bytearray | memoryview
Sources: TypeAlias = Source | Iterable[Source]
NativeSource: TypeAlias = str | tuple[str, bytes]


def one(source: object, role: str) -> NativeSource:
    """Content is reported as the file `<role>`."""
    if isinstance(source, Text):
        return f"<{role}>", source.encode(errors="surrogateescape")
    if isinstance(source, bytes | bytearray | memoryview):
        return f"<{role}>", bytes(source)
    if not isinstance(source, str | os.PathLike):
        found = type(source).__name__
        raise TypeError(f"{role} must be a path, bytes or gfxlens.Text, not {found}")
    path = os.fsdecode(source)
    try:
        os.stat(path)  # noqa: PTH116 (to pathlib, "" is the current folder)
    except OSError:
        if "\n" not in path:
            raise
        message = f"{role} is no file: a str is a path, and a listing is gfxlens.Text(listing)"
        raise FileNotFoundError(errno.ENOENT, message) from None
    return path


def several(sources: Sources) -> list[NativeSource]:
    is_one = isinstance(sources, str | os.PathLike | bytes | bytearray | memoryview)
    if is_one or not isinstance(sources, Iterable):
        return [one(sources, "input")]
    found = [one(each, f"input {at}") for at, each in enumerate(sources)]
    if not found:
        raise ValueError("there is no input")
    return found


def read_config(path: StrPath | None) -> _native.Config | None:
    if path is None:
        return None
    os.stat(path)  # noqa: PTH116
    return _native.Config(path)
