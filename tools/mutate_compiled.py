"""Compiles varied kernels with clang 22 for gfx8 to RDNA2, and mutates each nop and wait.

Whether a mutant guards a register is decided from the text alone, before `check` sees it:
a nop or a wait for the ALUs always does, but for the cases of `surplus.reason`. A wait for memory
does if, without it, some path touches a register that a load is still writing.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from libraries import TOOLS
from mutate_corpus import Mutant, caught, mutants, statements
from surplus import Registers, path, reason, registers

GPUS = ("gfx801", "gfx803", "gfx900", "gfx906", "gfx908", "gfx90c", "gfx1010", "gfx1012", "gfx1030")
MEMORY_COUNTERS = ("vmcnt", "lgkmcnt", "vscnt", "expcnt")
PATHS = 8
SOURCES = TOOLS.parent / "tests/data/check"

# A counter, and whether the access keeps its order there.
Queue = tuple[str, bool]


def compiled(source: str, gpu: str, flags: list[str]) -> str:
    command = ["clang-22", "-target", "amdgcn-amd-amdhsa", f"-mcpu={gpu}", "-nogpulib", "-S", "-w"]
    command += ["-cl-std=CL2.0", *flags, str(SOURCES / source), "-o", "-"]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def kernels(listing: str) -> Iterator[str]:
    """Each as a listing of its own."""
    head, *functions = listing.split("; -- Begin function")
    target = re.findall(r"\s\.amdgcn_target.*\n", head)[0]
    for function in functions:
        if ".amdhsa_kernel" in function:
            yield target + function.partition("\n")[2]


@cache
def queues(line: str, major: int) -> tuple[list[Queue], Registers]:
    """Those that an instruction enters, and what it writes when it leaves them."""
    name = line.partition(" ")[0]
    returns = re.search("_load_|_read|_rtn_|permute|swizzle|atomic.* glc", line)
    results = registers(line)[0] if returns else frozenset()
    vector = [("vmcnt", True)] if returns or major < 10 else []
    if name.startswith(("s_load", "s_buffer_load")):
        return [("lgkmcnt", False)], results
    if name.startswith("ds_"):
        return [("lgkmcnt", True)], results
    if name.startswith("flat_"):
        vector = [("vmcnt", False)] if major == 9 else vector
        return [*vector, ("lgkmcnt", major >= 10)], results
    is_access = re.match("(global|buffer|scratch)_(load|store|atomic)", name)
    return (vector, results) if is_access else ([], frozenset())


def clashes(lines: list[str], major: int, seed: int) -> set[tuple[int, int, str]]:
    """Each load, with an instruction that touches its result too early and the counter."""
    capacity = {"vmcnt": 15 if major == 8 else 63, "lgkmcnt": 15 if major < 10 else 63}
    entered: Counter[Queue] = Counter()
    loads: list[tuple[int, Queue, int, Registers]] = []
    found = set()

    def retire(counter: str, count: int) -> None:
        loads[:] = [
            (at, queue, place, results)
            for at, queue, place, results in loads
            if queue[0] != counter or (entered[queue] - place if queue[1] else 0) < count
        ]

    for at in path(lines, seed):
        line = lines[at]
        if line.startswith("s_waitcnt "):
            for counter, count in re.findall(r"(\w+)\((\d+)\)", line):
                retire(counter, int(count))
            continue
        (written, read), (own, results) = registers(line), queues(line, major)
        for load, queue, _, loaded in loads:
            lands_later = queue in own and queue == ("vmcnt", True) and results
            if loaded & read or (loaded & written and not lands_later):
                found.add((load, at, queue[0]))
        for queue in own:
            entered[queue] += 1
            retire(queue[0], capacity[queue[0]])
            loads += [(at, queue, entered[queue], results)] if results else []
    return found


def guarding(lines: list[str], major: int, batch: list[Mutant]) -> list[Mutant]:
    own = [clashes(lines, major, seed) for seed in range(PATHS)]

    def guards(mutant: Mutant) -> bool:
        if mutant.kind == "s_nop":
            return reason(lines, mutant.at, mutant.kind, mutant.line) is None
        if mutant.kind not in MEMORY_COUNTERS:
            return True
        text = [*lines[: mutant.at], mutant.line, *lines[mutant.at + 1 :]]
        return any(clashes(text, major, seed) - own[seed] for seed in range(PATHS))

    return list(filter(guards, batch))


def check(gfxlens: Path, listing: str) -> tuple[int, Counter[str]]:
    """The exit code, and the findings by severity."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "k.s").write_text(listing)
        command: list[str | Path] = [gfxlens, "check", folder, "--format=json", "--no-config"]
        done = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    return done.returncode, Counter(
        each["severity"] for each in json.loads(done.stdout)["findings"]
    )


def measure(gfxlens: Path, gpu: str, levels: list[str], show: bool) -> Counter[str]:
    major, counts = int(gpu[3:-2]), Counter[str]()
    sizes = [[], ["-mwavefrontsize64"]] if major >= 10 else [[]]
    for flags in ([f"-O{level}", *size] for level in levels for size in sizes):
        listings = [compiled(source, gpu, flags) for source in ("varied.cl", "mixed.cl")]
        for code, severities in (check(gfxlens, listing) for listing in listings):
            counts += severities + Counter(failed=int(code != 0))
        # A kernel that calls cannot be cut out of its listing.
        for kernel in (each for each in kernels(listings[0]) if "s_swappc" not in each):
            lines, tail = statements(kernel)
            every = list(mutants(lines))
            batch = guarding(lines, major, every)
            counts.update(kernels=1, mutants=len(every))
            for mutant, is_caught in zip(batch, caught(gfxlens, lines, tail, batch), strict=True):
                group = "waits" if mutant.kind in MEMORY_COUNTERS else "nops"
                counts.update({group: 1, f"{group} caught": int(is_caught)})
                if show and not is_caught:
                    around = " | ".join(lines[mutant.at - 3 : mutant.at + 3])
                    print(f"{gpu} {flags} {lines[1]} {mutant.kind} -> '{mutant.line}': {around}")
    return counts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gfxlens", type=Path, default=TOOLS.parent / "target/release/gfxlens")
    parser.add_argument("--levels", default="1,3", help="of optimisation")
    parser.add_argument("--show", action="store_true", help="print the missed mutants")
    parser.add_argument("gpus", nargs="*", default=GPUS)
    arguments = parser.parse_args()
    print("| GPU | Kernels | Errors | Mutants | Nops and ALU waits | Waits for loads | Caught |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    is_good = True
    for gpu in arguments.gpus:
        counts = measure(arguments.gfxlens, gpu, arguments.levels.split(","), arguments.show)
        groups = [
            f"{counts[f'{group} caught']:,} of {counts[group]:,}" for group in ("nops", "waits")
        ]
        share = (counts["nops caught"] + counts["waits caught"]) / (
            counts["nops"] + counts["waits"]
        )
        cells = [gpu, counts["kernels"], counts["error"], f"{counts['mutants']:,}", *groups]
        print("|", " | ".join(map(str, cells)), f"| {share:.1%} |", flush=True)
        is_good &= share >= 0.99 and not counts["failed"]
    return int(not is_good)


if __name__ == "__main__":
    sys.exit(main())
