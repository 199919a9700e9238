"""What LLVM's wait pass and hazard passes add to a loop that has its waits and nops already.

Each is given the loop afresh, between the code before and behind it, so that what one adds hides
nothing from the other. The result is read before `s_set_vgpr_msb` and the hints are inserted.
"""

import functools
import re
from collections import Counter
from collections.abc import Iterator
from ctypes import c_bool, c_uint32, c_void_p
from dataclasses import dataclass, field, replace

from .lift import Instruction, Kind, intercept, read_pointer
from .loops import BRANCH, Loop
from .simulator import (
    FIRST_BLOCK_OFFSET,
    INSTRUCTION_LIST_OFFSET,
    NEXT_OFFSET,
    WAIT_PASS,
    Simulator,
    generate_code,
    placeholder_for,
)

BEHIND_WAIT_PASS = "(anonymous namespace)::SIModeRegisterLegacy"
HAZARD_PASS = "(anonymous namespace)::PostRAHazardRecognizerLegacy"
BEHIND_HAZARD_PASSES = "(anonymous namespace)::AMDGPULowerVGPREncodingLegacy"

DESC_OFFSET, OPERANDS_OFFSET = 16, 32  # within MachineInstr
IMMEDIATE_OFFSET = 16  # within MachineOperand

REPLAY_MODE = re.compile(r"s_setreg_imm32_b32 hwreg\(HW_REG_WAVE_MODE, 25, 1\), 1")
HINT = re.compile("S_DELAY_ALU|S_CLAUSE|S_SET_VGPR_MSB|BUNDLE")
WAIT = re.compile(r"S_WAITCNT_DEPCTR|S_WAIT_\w+CNT")

# The lowest bit and the mask of each field of `s_wait_alu`.
ALU_FIELDS = {
    "va_vdst": (12, 15), "va_sdst": (9, 7), "va_ssrc": (8, 1), "hold_cnt": (7, 1),
    "vm_vsrc": (2, 7), "va_vcc": (1, 1), "sa_sdst": (0, 1),
}  # fmt: skip


@dataclass(frozen=True)
class Addition:
    kind: str  # a counter, a field of `s_wait_alu`, `v_nop` or `s_nop`
    at: int  # the instruction that needs it, as an index into the body and the code behind it
    had: int | None
    wanted: int

    @property
    def count(self) -> int:
        return self.wanted - (self.had or 0) if self.kind.endswith("_nop") else 1


@dataclass
class Gap:
    """The waits and nops before an instruction."""

    waits: dict[str, int] = field(default_factory=dict)
    nops: Counter[str] = field(default_factory=Counter)
    opcode: int = 0
    at: int = 0


def counts(name: str, value: int) -> dict[str, int]:
    if name == "S_WAITCNT_DEPCTR":
        fields = [(kind, value >> low & mask, mask) for kind, (low, mask) in ALU_FIELDS.items()]
        return {kind: count for kind, count, mask in fields if count != mask}
    first, *second = re.findall("[a-z]+cnt", name.lower())
    return {first: value >> 8 & 63, second[0]: value & 63} if second else {first: value}


class LatePasses(Simulator):
    def __init__(self) -> None:
        super().__init__([])
        self._results: dict[str, list[Instruction]] = {}
        types = [c_bool, c_void_p, c_void_p]
        for name in BEHIND_WAIT_PASS, HAZARD_PASS, BEHIND_HAZARD_PASSES:
            visit = functools.partial(self._visit, name)
            self._hooks.append(intercept(self.llvm, name, "runOnMachineFunction", types, visit))

    def additions(self, loop: Loop) -> list[Addition]:
        drain, back, end = self.lifter.lift(["s_wait_xcnt 0", "s_cbranch_scc1 .Lx", "s_endpgm"])
        # A branch drains xcnt, and the way to the loop is taken as one straight line.
        way = [re.sub("^(s_c?branch|s_endpgm).*", "s_wait_xcnt 0", line) for line in loop.lead_in]
        # LLVM opens a kernel with one of these after its wait pass, which would see a store in it.
        way = [line for line in way if not re.match("global_(wb|prefetch)", line)]
        if not loop.body or not BRANCH.match(loop.body[-1]):
            raise ValueError("there is no loop")
        code = self.lifter.lift([*way, *loop.body, *loop.behind])
        split = len(code) - len(loop.behind)
        blocks = [code[: len(way)], code[len(way) : split], [*code[split:], end]]

        name = self.lifter.name
        # The wait pass deletes an `s_wait_alu` that only the back edge needs before it sees that
        # edge, and then adds another. So it gets two iterations in a straight line.
        line = [*blocks[0], *blocks[1], *blocks[1], *blocks[2]]
        # `s_set_vgpr_msb` drains xcnt too, which that pass cannot know.
        line = [drain if name(each) == "S_SET_VGPR_MSB" else each for each in line]
        # Nor does it ever meet a `v_nop`, which it would count as a write of the core pipe.
        without_nops = [each for each in line if not re.match("[SV]_NOP", name(each))]
        empty = [[], [back], [end]]
        self._results = {}
        self._pending = {
            WAIT_PASS: self._without_hints([[], [back], without_nops]),
            BEHIND_WAIT_PASS: empty,
            HAZARD_PASS: self._without_hints(blocks),
            BEHIND_HAZARD_PASSES: empty,
        }
        generate_code(placeholder_for(loop))

        found = list(self._compare(blocks[1] + blocks[2], self._results[BEHIND_HAZARD_PASSES]))
        for each in self._compare(line, self._results[BEHIND_WAIT_PASS][1:]):
            if (at := each.at - len(way)) >= 0:
                found.append(replace(each, at=at if at < len(blocks[1]) else at - len(blocks[1])))
        # Of what both iterations get in one place, the stricter counts.
        strictest = {(a.at, a.kind): a for a in sorted(found, key=lambda a: (a.at, -a.wanted))}
        replays = not way or any(map(REPLAY_MODE.match, way))
        return [each for each in strictest.values() if replays or each.kind != "xcnt"]

    def _without_hints(self, blocks: list[list[Instruction]]) -> list[list[Instruction]]:
        return [[i for i in block if not HINT.match(self.lifter.name(i))] for block in blocks]

    def _compare(self, given: list[Instruction], result: list[Instruction]) -> Iterator[Addition]:
        # The last is the placeholder's `s_endpgm`, before which LLVM may free the VGPRs.
        before = self._gaps(given)[:-1]
        after = self._gaps(result)[: len(before)]
        if [gap.opcode for gap in before] != [gap.opcode for gap in after]:
            raise ValueError("LLVM changed more than waits and nops")
        for old, new in zip(before, after, strict=True):
            for kind, count in new.waits.items():
                if kind not in old.waits or count < old.waits[kind]:
                    yield Addition(kind, old.at, old.waits.get(kind), count)
            for kind in new.nops - old.nops:
                yield Addition(kind, old.at, old.nops.get(kind), new.nops[kind])

    def _gaps(self, code: list[Instruction]) -> list[Gap]:
        gaps = [Gap()]
        for at, each in enumerate(code):
            name, gap = self.lifter.name(each), gaps[-1]
            if WAIT.match(name):
                for kind, count in counts(name, each.operands[0][1]).items():
                    gap.waits[kind] = min(count, gap.waits.get(kind, count))
            elif name.startswith("V_NOP"):
                gap.nops["v_nop"] += 1
            elif name == "S_NOP":
                gap.nops["s_nop"] += each.operands[0][1] + 1
            elif not HINT.match(name):
                gap.opcode, gap.at = each.opcode, at
                gaps.append(Gap())
        return gaps[:-1]

    def _visit(self, name: str, this: int, function: int) -> None:
        loop = read_pointer(read_pointer(function + FIRST_BLOCK_OFFSET) + NEXT_OFFSET)
        self._results[name] = [*self._read(loop), *self._read(read_pointer(loop + NEXT_OFFSET))]
        self._fill(name, this, function)

    def _read(self, block: int) -> Iterator[Instruction]:
        """Only waits and `s_nop` come with their operand."""
        node = end = block + INSTRUCTION_LIST_OFFSET
        while (node := read_pointer(node + NEXT_OFFSET)) != end:
            opcode = c_uint32.from_address(read_pointer(node + DESC_OFFSET)).value
            name = self.llvm.opcode_names[opcode]
            if WAIT.match(name) or name == "S_NOP":
                value = read_pointer(read_pointer(node + OPERANDS_OFFSET) + IMMEDIATE_OFFSET)
                yield Instruction(opcode, ((Kind.IMMEDIATE, value),))
            else:
                yield Instruction(opcode, ())
