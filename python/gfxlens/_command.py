"""The `gfxlens` command, in the interpreter's process."""

import signal
import sys

from . import _native


def main() -> int:
    """The console script."""
    return _run(sys.argv)


def main_as_module() -> int:
    # Clang's linker wrapper runs the program in place of lld, and `__main__.py` cannot be run.
    program = _find_script() if sys.argv[1:2] == ["cc"] else "gfxlens"
    return _run([program, *sys.argv[1:]])


def _run(arguments: list[str]) -> int:
    # Python's handler only sets a flag, which nothing would read before the command ends.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.main(arguments)


def _find_script() -> str:
    import importlib.metadata
    import shutil

    for distribution in importlib.metadata.distributions(name="gfxlens"):
        for file in distribution.files or []:
            if file.name in ("gfxlens", "gfxlens.exe") and shutil.which(str(file.locate())):
                return str(file.locate())
    return shutil.which("gfxlens") or "gfxlens"
