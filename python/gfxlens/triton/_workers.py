"""Compiles in forked processes, so that a crash or a hang costs only one configuration.

A fork has the kernel and its arguments as they are, and spares importing and hashing Triton again.
"""

import contextlib
import faulthandler
import importlib
import math
import os
import selectors
import signal
import socket
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple, NoReturn

from triton.backends.compiler import GPUTarget

from ._kernels import source
from ._offline import Launch

_MAX_MESSAGE_CHARACTERS = 400
_LOG_BYTES = 64 << 10

# A worker ends itself so long after its timeout, in case its parent was killed.
_ORPHAN_SECONDS = 10
_DAY_SECONDS = 86_400


class Outcome(NamedTuple):
    code: bytes | None = None
    error: str | None = None
    cached: bool = False


class _Worker(NamedTuple):
    place: int
    pid: int
    folder: Path
    deadline: float


def describe(error: BaseException) -> str:
    """Triton wraps the cause, and puts an excerpt of the source before its message."""
    while error.__cause__:
        error = error.__cause__
    message = getattr(error, "error_message", None) or str(error)
    lines = [line.strip() for line in message.splitlines() if any(map(str.isalnum, line))]
    return ": ".join([type(error).__name__, *lines[-1:]])[:_MAX_MESSAGE_CHARACTERS]


def compile_all(
    launches: Mapping[int, Launch],
    target: GPUTarget,
    *,
    jobs: int | None,
    timeout: float | None,
    cache: bool,
    progress: Callable[[int, int], None] | None,
) -> dict[int, Outcome]:
    _warm_up()
    jobs = jobs or len(os.sched_getaffinity(0))
    waiting, outcomes = list(launches)[::-1], dict[int, Outcome]()
    with (
        tempfile.TemporaryDirectory(prefix="gfxlens-sweep-", ignore_cleanup_errors=True) as scratch,
        selectors.DefaultSelector() as selector,
    ):
        running: dict[socket.socket, _Worker] = {}

        def assign(line: socket.socket, pid: int) -> None:
            place = waiting.pop()
            deadline = time.monotonic() + (timeout or math.inf)
            running[line] = _Worker(place, pid, Path(scratch, str(place)), deadline)
            running[line].folder.mkdir()
            # If the worker is gone, the next wait shows that.
            with contextlib.suppress(OSError):
                line.send(str(place).encode())

        try:
            while waiting or running:
                if progress:
                    progress(len(outcomes), len(launches))
                while waiting and len(running) < jobs:
                    # The line closes when the worker ends, however it does.
                    line, far_end = socket.socketpair()
                    selector.register(line, selectors.EVENT_READ, line)
                    # No Ctrl-C may come between the fork and the note of its number.
                    mask = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
                    try:
                        if (pid := os.fork()) == 0:
                            line.close()
                            _serve(far_end, launches, target, Path(scratch), timeout, cache)
                        assign(line, pid)
                    finally:
                        far_end.close()
                        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
                patience = min(each.deadline for each in running.values()) - time.monotonic()
                ready = {key.data for key, _ in selector.select(min(patience, _DAY_SECONDS))}
                for line, worker in list(running.items()):
                    if line in ready and waiting and _has_answered(line):
                        outcomes[worker.place] = _read(worker, 0)
                        assign(line, worker.pid)
                    elif line in ready or worker.deadline <= time.monotonic():
                        selector.unregister(line)
                        status = _end(line, running.pop(line))
                        late = Outcome(error=f"timed out after {timeout or 0:g} s")
                        outcomes[worker.place] = _read(worker, status) if line in ready else late
        finally:
            for line, worker in running.items():
                _end(line, worker)
    return outcomes


def _has_answered(line: socket.socket) -> bool:
    with contextlib.suppress(ConnectionResetError):
        return bool(line.recv(1))
    return False


def _warm_up() -> None:
    """Triton hashes its own files once in a process, which takes longer than most compilations."""
    importlib.import_module("triton.compiler.code_generator")
    for name in "triton.runtime.cache", "triton.compiler.compiler":
        getattr(importlib.import_module(name), "triton_key", str)()


def _serve(
    line: socket.socket,
    launches: Mapping[int, Launch],
    target: GPUTarget,
    scratch: Path,
    timeout: float | None,
    cache: bool,
) -> NoReturn:
    """Compiles what the parent names. It ends at a failure, which may leave Triton in any state."""
    try:
        os.setpgid(0, 0)
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_SETMASK, [])
        # It has a stream of its own, on which a crash here would look like one of the parent.
        faulthandler.disable()
        while place := line.recv(32):
            signal.alarm(math.ceil(min(timeout, _DAY_SECONDS)) + _ORPHAN_SECONDS if timeout else 0)
            if not _work(launches[int(place)], target, scratch / place.decode(), cache):
                break
            line.send(b".")
    finally:
        os._exit(1)


def _work(launch: Launch, target: GPUTarget, folder: Path, cache: bool) -> bool:
    try:
        # A notebook's streams are no files, and work only in its own process.
        sys.stdout = sys.stderr = log = (folder / "log").open("a", buffering=1)
        for stream in 1, 2:
            os.dup2(log.fileno(), stream)
        tempfile.tempdir = str(folder)
        if not cache:
            os.environ["TRITON_ALWAYS_COMPILE"] = "1"
            launch.function.device_caches.clear()
        start = (folder / "log").stat().st_mtime
        compiled = launch.compile(target)
        files = getattr(compiled, "metadata_group", {}).values()
        is_cached = files and all(os.stat(each).st_mtime < start for each in files)  # noqa: PTH116
        (folder / "part").write_bytes(source(compiled))
        (folder / "part").rename(folder / ("cached" if is_cached else "compiled"))
    except Exception as error:
        (folder / "error").write_text(describe(error), errors="replace")
        return False
    return True


def _end(line: socket.socket, worker: _Worker) -> int:
    """Kills the worker and all that it has started, and returns its exit code."""
    for kill in os.kill, os.killpg:
        with contextlib.suppress(ProcessLookupError):
            kill(worker.pid, signal.SIGKILL)
    line.close()
    return os.waitstatus_to_exitcode(os.waitpid(worker.pid, 0)[1])


def _read(worker: _Worker, status: int) -> Outcome:
    folder = worker.folder
    for name in "cached", "compiled":
        if (folder / name).exists():
            return Outcome((folder / name).read_bytes(), cached=name == "cached")
    if (folder / "error").exists():
        how = (folder / "error").read_text()
    else:
        how = f"crashed with signal {-status}" if status < 0 else f"exit code {status}"
    # MLIR and LLVM print the cause, and raise only that a pass has failed.
    with (folder / "log").open(errors="replace") as log:
        lines = log.read(_LOG_BYTES).splitlines()
    causes = [line.strip() for line in lines if "error:" in line.lower() or "Assertion" in line]
    return Outcome(error=": ".join([how, *causes[:1]])[:_MAX_MESSAGE_CHARACTERS])
