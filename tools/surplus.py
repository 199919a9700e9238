"""A second opinion on whether a nop or wait guards a register.

It runs a listing's text along a few concrete paths with plain queues, where `check` solves a data
flow over decoded instructions. It knows only the instructions of the corpus.
"""

import random
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache

PATHS = 4
OLD_NAMES = {"vmcnt": "loadcnt", "lgkmcnt": "dscnt"}
DRAINS_XCNT = ("s_set_vgpr_msb", "s_barrier", "s_cbranch", "s_branch", "s_setreg", "s_sendmsg")
VMEM = ("buffer_", "global_", "scratch_")

Registers = frozenset[str]


@dataclass
class Entry:
    """The registers that may not be touched, or not be written, until `counter` retires it."""

    at: int
    counter: str
    order: str
    written: Registers
    read: Registers
    age: int = 0
    later: list[str] = field(default_factory=list)


@cache
def registers(line: str) -> tuple[Registers, Registers]:
    """Those written and those read, in halves."""
    written: set[str] = set()
    read: set[str] = set()
    for part in re.sub(r"v[\[\d][^ ,]* /\*(.*?)\*/", r"\1", line).split("::"):
        name, _, rest = part.strip().partition(" ")
        has_result = not re.search("store|write|_lds|prefetch|^s_cmp", name) and " lds" not in rest
        for index, operand in enumerate(rest.split(", ")):
            for file, first, last, half in re.findall(
                r"\b([vsa])\[?(\d+):?(\d*)\.?([lh]?)", operand
            ):
                numbers = range(int(first), int(last or first) + 1)
                names = {f"{file}{n}{h}" for n in numbers for h in half or "lh"}
                (written if has_result and index == 0 else read).update(names)
    return frozenset(written), frozenset(read)


@cache
def waits(line: str) -> list[tuple[str, int]]:
    name, _, rest = line.partition(" ")
    if name == "s_wait_loadcnt_dscnt":
        return [("loadcnt", int(rest, 0) >> 8), ("dscnt", int(rest, 0) & 63)]
    if "(" in rest:
        fields = re.findall(r"(?:depctr_)?(\w+)\((\d+)\)", rest)
        return [(OLD_NAMES.get(counter, counter), int(count)) for counter, count in fields]
    return [(name.removeprefix("s_wait_"), int(rest.split()[-1], 0))]


def path(lines: list[str], seed: int) -> Iterator[int]:
    """Takes each branch at most once. The first path takes just the back edges."""
    labels = {line[:-1]: at for at, line in enumerate(lines) if line.endswith(":")}
    chance, at, taken = random.Random(seed), 0, set[int]()
    for _ in range(4 * len(lines)):
        yield at
        if lines[at] == "s_endpgm":
            return
        target = labels.get(lines[at].rpartition(" ")[2], at + 1)
        jumps = at not in taken and (chance.random() < 0.5 if seed else target < at)
        taken.update([at] if jumps else [])
        at = target if jumps or lines[at].startswith("s_branch") else at + 1


def pipe(name: str) -> str:
    is_trans = re.match("v_(s_)?(exp|log|rcp|rsq|sqrt|sin|cos|tanh)", name)
    return "xdl" if "wmma" in name else "trans" if is_trans else "core"


def issued(at: int, line: str, gpu: str) -> list[Entry]:
    name, (written, read) = line.split()[0], registers(line)
    nothing: Registers = frozenset()
    if name.startswith("v_"):
        return [Entry(at, "va_vdst", pipe(name), written, read)] if gpu == "gfx1250" else []
    if name.startswith("s_load"):
        return [Entry(at, "kmcnt" if gpu.startswith("gfx12") else "dscnt", "", written, nothing)]
    if not name.startswith(("ds_", *VMEM)) or "prefetch" in name:
        return []
    is_copy, is_lds = "async" in name, name.startswith("ds_")
    is_store = "store" in name and "gfx9" not in gpu
    counter = (
        "dscnt" if is_lds else "asynccnt" if is_copy else "storecnt" if is_store else "loadcnt"
    )
    entries = [Entry(at, counter, "all", written, nothing)]
    if gpu == "gfx1250":
        vgprs = frozenset(name for name in read if name[0] == "v")
        entries += [
            Entry(at, "vm_vsrc", re.sub("scratch", "global", name.split("_")[0]), nothing, vgprs)
        ]
        entries += [] if is_lds or is_copy else [Entry(at, "xcnt", "all", nothing, read)]
    return entries


def grow_older(entry: Entry, new: Entry, name: str, gpu: str) -> bool:
    """Whether it can still be outstanding."""
    if entry.counter != new.counter or not entry.order:
        return True
    count = 2 if "wmma_scale" in name else 1
    entry.later += [new.order] * count
    is_behind = (entry.order, new.order) in [(new.order, new.order), ("xdl", "core")]
    is_second_wmma = (entry.order, new.order) == ("core", "xdl") and entry.later.count(
        "xdl"
    ) > count
    entry.age += count * (is_behind or is_second_wmma)
    if entry.counter == "va_vdst":
        return len(entry.later) < 15
    return entry.age < {"vm_vsrc": 7, "dscnt": 15 if "gfx9" in gpu else 63}.get(entry.counter, 63)


def clashes(lines: list[str], seed: int) -> set[tuple[int, int, str]]:
    """Each producer and consumer that no wait parts, with the counter."""
    gpu = "gfx" + lines[0].rpartition("gfx")[2].strip('"')
    found: set[tuple[int, int, str]] = set()
    queue: list[Entry] = []
    for at in path(lines, seed):
        line = lines[at]
        if line.startswith(DRAINS_XCNT):
            queue = [entry for entry in queue if entry.counter != "xcnt"]
        for counter, count in waits(line) if line.startswith("s_wait") else []:
            done = [entry for entry in queue if entry.counter == counter and entry.age >= count]
            # What has completed has also read its sources.
            whole = {entry.at for entry in done} if counter not in ("vm_vsrc", "xcnt") else set()
            running = {
                entry.at for entry in queue if entry.counter == counter and entry.age < count
            }
            gone = {id(entry) for entry in done}
            queue = [
                e for e in queue if id(e) not in gone and (e.at in running or e.at not in whole)
            ]
        if not re.match(r"\w+ .|v_nop", line):
            continue
        written, read = registers(line)
        is_vmem, is_lds = line.startswith(VMEM), line.startswith("ds_")
        for entry in queue:
            is_exempt = {"va_vdst": not (is_vmem or is_lds), "xcnt": is_vmem}.get(entry.counter)
            is_in_order = is_vmem and entry.counter == "loadcnt" and not gpu.startswith("gfx12")
            overwrites = written & (entry.written | entry.read) and not is_in_order
            if not is_exempt and (overwrites or read & entry.written):
                found.add((entry.at, at, entry.counter))
            if entry.counter == "va_vdst" and line.startswith("v_"):
                entry.written, entry.read = entry.written - written, entry.read - written
        for new in issued(at, line, gpu):
            queue = [entry for entry in queue if grow_older(entry, new, line, gpu)] + [new]
    return found


@cache
def own_clashes(lines: tuple[str, ...], seed: int) -> set[tuple[int, int, str]]:
    return clashes(list(lines), seed)


def guards_a_register(lines: list[str], at: int, replacement: str) -> bool:
    mutant = [*lines[:at], replacement, *lines[at + 1 :]]
    return any(clashes(mutant, seed) - own_clashes(tuple(lines), seed) for seed in range(PATHS))


def reason(lines: list[str], at: int, kind: str, replacement: str) -> str | None:
    """Why the wait or nop at `at` guards no register, or None if it may."""
    before, after = lines[at - 1], lines[at + 1]
    if kind == "v_nop":
        return "in the entry prologue" if after.startswith("global_prefetch") else None
    if kind == "s_nop":
        if "MSG_DEALLOC_VGPRS" in after:
            return "before the VGPRs are freed"
        if "_store" in before and "_store" in after:
            return "between two stores"
        return "after a packed instruction (a note)" if before.startswith("v_pk_") else None
    if kind in ("sa_sdst", "va_sdst", "va_vcc") or guards_a_register(lines, at, replacement):
        return None
    following = (
        line for line in lines[at + 1 :] if re.match("s_barrier|ds_|buffer_|global_", line)
    )
    is_fence = kind not in ("va_vdst", "vm_vsrc", "xcnt") and "barrier" in next(following, "")
    return (
        "for a copy to LDS"
        if kind in ("asynccnt", "tensorcnt")
        else "a fence"
        if is_fence
        else "surplus"
    )
