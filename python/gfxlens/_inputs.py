"""What an argument stands for. Its type decides, never its content."""

import errno
import io
import os
import re
import stat
from collections.abc import Iterable
from pathlib import Path
from typing import IO, Any, TypeAlias

from . import _native


class Text(str):
    """The content of a listing or of a saved scan. Any other `str` is a path."""

    __module__ = "gfxlens"
    __slots__ = ()


StrPath: TypeAlias = str | os.PathLike[str]
Source: TypeAlias = StrPath | Text | bytes | bytearray | memoryview | IO[bytes] | IO[str]
Sources: TypeAlias = Source | Iterable[Source]
NativeSource: TypeAlias = str | tuple[str, bytes]

# A code object may have no line break either, but it has NULs.
_LINE = re.compile(rb"[^\0\n]*\n?")


def one(source: object, role: str) -> NativeSource:
    """Content is reported under the name of its open file, or else as the file `<role>`."""
    name = f"<{role}>"
    if hasattr(source, "read"):
        if isinstance(own := getattr(source, "name", None), str | bytes | os.PathLike):
            name = os.fsdecode(own)
            if _is_whole_file(source, name):
                return name
            name = name.encode(errors="replace").decode()
        content = source.read()
        source = Text(content) if isinstance(content, str) else content
    if isinstance(source, Text):
        return name, source.encode(errors="surrogateescape")
    if isinstance(source, bytes | bytearray | memoryview):
        return name, bytes(source)
    if not isinstance(source, str | os.PathLike):
        found = type(source).__name__
        hint = "; use gfxlens.triton.source(kernel)" if hasattr(source, "asm") else ""
        raise TypeError(f"{role} must be a path, bytes or gfxlens.Text, not {found}{hint}")
    path = os.fsdecode(source)
    try:
        os.stat(path)  # noqa: PTH116 (to pathlib, "" is the current folder)
    except OSError:
        if "\n" not in path:
            raise
        message = f"{role} is no file: a str is a path, and a listing is gfxlens.Text(listing)"
        raise FileNotFoundError(errno.ENOENT, message) from None
    return path


def _is_whole_file(file: Any, path: str) -> bool:
    """Whether `file` would give just what `path` holds. With a path, Triton's JSON is found too."""
    buffered = getattr(file, "buffer", file)
    # A compressed file has the name and descriptor of what it inflates, but is no FileIO.
    if not isinstance(raw := getattr(buffered, "raw", buffered), io.FileIO):
        return False
    try:
        opened = os.fstat(raw.fileno())
        is_same = stat.S_ISREG(opened.st_mode) and os.path.samestat(opened, Path(path).stat())
        return is_same and raw.readable() and file.tell() == 0
    except (OSError, ValueError):
        return False


def several(sources: Sources) -> list[NativeSource]:
    is_one = isinstance(sources, str | os.PathLike | bytes | bytearray | memoryview)
    if is_one or hasattr(sources, "read") or not isinstance(sources, Iterable):
        return [one(sources, "input")]
    found = [one(each, f"input {at}") for at, each in enumerate(sources)]
    if not found:
        raise ValueError("there is no input")
    # Checked one by one, the lines of a faulty listing would each be clean.
    if len(found) > 1 and all(_is_line(each) for each in found):
        raise TypeError("each input is a single line; join the lines of a file into one")
    return found


def _is_line(source: NativeSource) -> bool:
    return isinstance(source, tuple) and _LINE.fullmatch(source[1]) is not None


def read_config(path: StrPath | None) -> _native.Config | None:
    if path is None:
        return None
    os.stat(path)  # noqa: PTH116
    return _native.Config(path)
