"""Runs the simulator on a loop.

The simulator is a code generator pass, which reads no text. So a placeholder kernel is compiled,
and its body is replaced just before the pass runs. The offsets are those of the one build that
`isa_tables.llvm` accepts.
"""

import functools
import json
import os
import re
import struct
import tempfile
from ctypes import c_bool, c_char_p, c_int, c_void_p
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from isa_tables.llvm import Llvm
from triton.backends.amd import compiler

from .lift import Instruction, Kind, Lifter, intercept, read_pointer
from .loops import BRANCH, Loop, instructions, statements

NO_FETCH = "amdgpu-static-sim-is-cache=false"
TRACE = ["amdgpu-static-sim-verbose", "debug-only=amdgpu-static-simulator"]

SIMULATOR_PASS = "(anonymous namespace)::AMDGPUStaticSimulatorLegacy"
WAIT_PASS = "(anonymous namespace)::SIInsertWaitcntsLegacy"

PLACEHOLDER = """
define amdgpu_kernel void @k(i32 inreg %n) #0 {
entry:
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%j, %loop]
  call void asm sideeffect "s_nop 0", ""()
  %j = add i32 %i, 1
  %more = icmp ne i32 %j, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
attributes #0 = { "amdgpu-expert-scheduling-mode"="true" "amdgpu-flat-work-group-size"="1,128" }
"""
EXPERT_MODE = re.compile(r"s_setreg_imm32_b32 hwreg\(HW_REG_WAVE_SCHED_MODE, 0, 2\), 2")

# What LLVM's late passes insert. Waits on asynccnt and tensorcnt order memory, so they stay.
FILLER = re.compile(
    "S_DELAY_ALU|S_SET_VGPR_MSB|S_WAITCNT_DEPCTR|S_CLAUSE|[SV]_NOP|S_WAIT_(X|DS|LOAD|STORE|KM)CNT"
)

FIRST_BLOCK_OFFSET = 0x138  # within MachineFunction
NEXT_OFFSET = 8  # within a list node
INSTRUCTION_LIST_OFFSET = 0x30  # within MachineBasicBlock
BLOCK_OPERAND = 4  # a kind of MachineOperand


@dataclass(frozen=True)
class Score:
    cycles: int  # of the second iteration
    metrics: dict[str, Any]
    annotated: str


def placeholder_for(loop: Loop) -> str:
    """In the scheduling mode of the loop's kernel. A bare loop is taken to be in expert mode."""
    is_expert = not loop.lead_in or any(map(EXPERT_MODE.match, loop.lead_in))
    return PLACEHOLDER if is_expert else PLACEHOLDER.replace('"true"', '"false"')


def generate_code(ir: str) -> str:
    text: str = compiler.compile_amdgpu(
        ir,
        compiler.get_amd_codegen_target_triple("gfx1250"),
        "gfx1250",
        "",
        flags=compiler.get_llvm_flags("gfx1250"),
        enable_fp_fusion=True,
        disable_optimization=False,
        canonicalize_gep=False,
        disabled_passes="",
        dump_ir=False,
        enable_timing=False,
    )
    return text


class Simulator:
    """At most one in a process: LLVM's options are global."""

    def __init__(self, options: list[str]) -> None:
        self.llvm = Llvm()
        self.lifter = Lifter(self.llvm)
        argv = [b"oracle", *(f"-{option}".encode() for option in options)]
        parse = self.llvm.function("LLVMParseCommandLineOptions", None, c_int, c_void_p, c_char_p)
        parse(len(argv), (c_char_p * len(argv))(*argv), b"")
        self._pending: dict[str, list[list[Instruction]]] = {}
        types = [c_bool, c_void_p, c_void_p]
        self._hooks = [
            intercept(
                self.llvm, name, "runOnMachineFunction", types, functools.partial(self._fill, name)
            )
            for name in (WAIT_PASS, SIMULATOR_PASS)
        ]

    def compile(self, ir: str) -> Score:
        """The compiler's own run on LLVM IR. The figures are those of the longest loop."""
        with tempfile.TemporaryDirectory() as folder:
            report = Path(folder, "report.json")
            os.environ["AMDGPU_ENABLE_STATIC_SIM"] = os.environ["AMDGPU_STATIC_SIM_INLINE"] = "1"
            os.environ["AMDGPU_GPU_CSIM_JSON"] = str(report)
            text = generate_code(ir)
            blocks = json.loads(report.read_text())["blocks"]
        loops = [block["metrics"] for block in blocks if block["in_loop"]]
        metrics = max(loops, key=lambda loop: loop["cycles"])
        return Score(metrics["cycles"], metrics, text)

    def score(self, loop: Loop, refit: bool = False) -> Score:
        """With `refit`, only the order is judged: LLVM inserts its own waits, nops and hints."""
        lines = loop.body if BRANCH.match(loop.body[-1]) else [*loop.body, "s_cbranch_scc1 .Lx"]
        body = self.lifter.lift(lines)
        if refit:
            self._pending = {WAIT_PASS: [[], self._with_drained_barriers(self._bare(body))]}
        else:
            lead_in = [line for line in loop.lead_in if not re.match("s_c?branch|s_endpgm", line)]
            self._pending = {SIMULATOR_PASS: [self.lifter.lift(lead_in), body]}
        whole = self.compile(placeholder_for(loop) if refit else PLACEHOLDER)
        printed = whole.annotated.partition(".LBB0_1:")[2].partition("; %bb.2")[0]
        if self._essence(instructions(statements(printed)), refit) != self._essence(lines, refit):
            raise ValueError("the simulator was not given the instructions of the loop")
        return Score(whole.cycles, whole.metrics, printed)

    def _bare(self, body: list[Instruction]) -> list[Instruction]:
        return [each for each in body if not FILLER.match(self.lifter.name(each))]

    def _with_drained_barriers(self, body: list[Instruction]) -> list[Instruction]:
        drain = Instruction(self.lifter.opcodes["S_WAIT_DSCNT_soft"], ((Kind.IMMEDIATE, 0),))
        drained = []
        for each in body:
            is_barrier = self.lifter.name(each).startswith("S_BARRIER_SIGNAL")
            drained += [drain, each] if is_barrier else [each]
        return drained

    def _essence(self, lines: list[str], refit: bool) -> list[object]:
        """What must survive the way through the code generator."""
        # `op_sel` only repeats what `.l` and `.h` say.
        has_half = re.compile(r"\d\.[lh]\b").search
        lines = [re.sub(r" op_sel:\S+", "", line) if has_half(line) else line for line in lines]
        if refit:  # LLVM may swap two sources to save an `s_set_vgpr_msb`.
            bare = self._bare(self.lifter.lift(lines))
            return [
                sorted(v for kind, v in each.operands if kind == Kind.REGISTER) for each in bare
            ]
        return [
            (each.opcode, [(k, v & 0xFFFFFFFF) for k, v in each.operands if k != Kind.EXPRESSION])
            for each in self.lifter.parse(lines)
        ]

    def _fill(self, name: str, _pass: int, function: int) -> None:
        erase = self.llvm.function("llvm::MachineInstr::eraseFromParent(", None, c_void_p)
        block = read_pointer(function + FIRST_BLOCK_OFFSET)
        for body in self._pending.pop(name, []):
            end = block + INSTRUCTION_LIST_OFFSET
            while read_pointer(end + NEXT_OFFSET) != end:
                erase(read_pointer(end + NEXT_OFFSET))
            for instruction in body:
                self._append(function, block, instruction)
            block = read_pointer(block + NEXT_OFFSET)

    def _append(self, function: int, block: int, instruction: Instruction) -> None:
        llvm, pointer = self.llvm, c_void_p
        create = llvm.function("llvm::MachineFunction::CreateMachineInstr(", *[pointer] * 4, c_bool)
        add = llvm.function(
            "llvm::MachineInstr::addOperand(llvm::MachineFunction&",
            None,
            pointer,
            pointer,
            c_char_p,
        )
        insert = llvm.function(
            "llvm::MachineBasicBlock::insert(llvm::ilist_iterator<", *[pointer] * 4
        )
        desc = llvm.desc(instruction.opcode)
        created = create(function, desc.address, None, False)
        for at, (kind, value) in enumerate(instruction.operands):
            if kind == Kind.REGISTER:
                operand = struct.pack("<II24x", (at < desc.outputs) << 24, value)
            elif kind == Kind.EXPRESSION and "branch" in desc.flags:
                operand = struct.pack("<I12xQ8x", BLOCK_OPERAND, block)
            else:  # A symbol becomes some literal.
                operand = struct.pack(
                    "<I12xq8x", 1, value if kind == Kind.IMMEDIATE else 0x12345678
                )
            add(created, function, operand)
        insert(block, block + INSTRUCTION_LIST_OFFSET, created)
