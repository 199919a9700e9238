"""CPU time and memory of commands, on Linux."""

import os
import resource
import statistics
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path

Command = Sequence[str | Path]

LLVM_BIN = Path(os.environ.get("LLVM_BIN", "/usr/lib/llvm-22/bin"))


def usage_of(command: Command, exit_codes: Sequence[int] = (0,)) -> resource.struct_rusage:
    """What one run uses, its children included."""
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in exit_codes:
        raise subprocess.CalledProcessError(process.returncode, command)
    return usage


def cpu_seconds(command: Command, exit_codes: Sequence[int] = (0,)) -> float:
    """User and system time of one run."""
    usage = usage_of(command, exit_codes)
    return usage.ru_utime + usage.ru_stime


def peak_resident_bytes(command: Command) -> int:
    return usage_of(command).ru_maxrss * 1024


def median_cpu_seconds(
    commands: Sequence[Command], runs: int, exit_codes: Sequence[int] = (0,)
) -> list[float]:
    """The commands take turns, so that a busy moment falls on all of them alike."""
    rounds = [[cpu_seconds(command, exit_codes) for command in commands] for _ in range(runs)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def median_wall_seconds(command: Command, runs: int) -> float:
    """From spawning the process to its end."""

    def once() -> float:
        start = time.perf_counter()
        cpu_seconds(command)
        return time.perf_counter() - start

    return statistics.median(once() for _ in range(runs))


def peak_heap_mib(command: Command) -> float:
    """The most anonymous resident memory, sampled each millisecond. Mapped files do not count."""
    peak_kib = 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            for line in Path(f"/proc/{process.pid}/status").read_text().splitlines():
                if line.startswith("RssAnon:"):
                    peak_kib = max(peak_kib, int(line.split()[1]))
            time.sleep(0.001)
    return peak_kib / 1024
