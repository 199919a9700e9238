"""From lines of assembly to instructions as the code generator holds them."""

import ctypes
import mmap
import re
import struct
from collections.abc import Callable
from ctypes import c_uint, c_uint32, c_uint64, c_void_p
from dataclasses import dataclass
from enum import IntEnum
from itertools import takewhile
from typing import Any

from isa_tables.llvm import Llvm
from triton.backends.amd import compiler

ENCODER = "(anonymous namespace)::AMDGPUMCCodeEmitter"


class Kind(IntEnum):
    """MCOperand's kinds."""

    REGISTER = 1
    IMMEDIATE = 2
    EXPRESSION = 5


@dataclass(frozen=True)
class Instruction:
    opcode: int
    operands: tuple[tuple[int, int], ...]  # a kind and a value


def read_pointer(address: int) -> int:
    return c_uint64.from_address(address).value


def intercept(
    llvm: Llvm, owner: str, method: str, types: list[Any], first: Callable[..., None]
) -> Any:
    """Makes a virtual method call `first` before it runs. The caller must keep the result alive."""
    symbol = f"{owner}::{method}("
    original = llvm.function(symbol, *types)

    def replacement(*arguments: int) -> Any:
        first(*arguments)
        return original(*arguments)

    callback = type(original)(replacement)
    table = f"vtable for {owner}"
    slot = llvm.address(table) + 8 * llvm.array(table, "Q").index(llvm.address(symbol))
    page, size = c_void_p(slot & -mmap.PAGESIZE), ctypes.c_size_t(mmap.PAGESIZE)
    ctypes.CDLL(None).mprotect(page, size, mmap.PROT_READ | mmap.PROT_WRITE)
    c_uint64.from_address(slot).value = ctypes.cast(callback, c_void_p).value or 0
    return callback


class Lifter:
    """Runs the library's own assembler, and records what it hands to the encoder."""

    def __init__(self, llvm: Llvm) -> None:
        self.llvm = llvm
        self.opcodes = {name: opcode for opcode, name in enumerate(llvm.opcode_names)}
        self._encoded: list[Instruction] = []
        types = [None, *[c_void_p] * 5]
        self._hook = intercept(llvm, ENCODER, "encodeInstruction", types, self._record)

    def name(self, instruction: Instruction) -> str:
        return self.llvm.opcode_names[instruction.opcode]

    def parse(self, lines: list[str]) -> list[Instruction]:
        """As they are encoded: the VGPR numbers have eight bits."""
        self._encoded = []
        text = re.sub(r"(?m)^(s_c?branch\w*) .*", r"\1 .Lx", "\n".join(lines))
        compiler.assemble_amdgcn(f".Lx:\n{text}\n", "gfx1250", "")
        if len(self._encoded) != len(lines):
            raise ValueError("expected one instruction on each line")
        return self._encoded

    def lift(self, lines: list[str]) -> list[Instruction]:
        """As pseudo instructions, with `s_set_vgpr_msb` applied."""
        msb, lifted = 0, []
        for real in self.parse(lines):
            lifted.append(self._lift(real, msb))
            if self.name(lifted[-1]) == "S_SET_VGPR_MSB":
                msb = real.operands[0][1] & 0xFF
        return lifted

    def _record(self, _encoder: int, instruction: int, *_: int) -> None:
        count = c_uint32.from_address(instruction + 24).value
        operands = ctypes.string_at(read_pointer(instruction + 16), 16 * count)
        opcode = c_uint32.from_address(instruction).value
        self._encoded.append(Instruction(opcode, tuple(struct.iter_unpack("<B7xq", operands))))

    def _pseudo_of(self, real: int) -> int:
        llvm, names = self.llvm, self.llvm.opcode_names

        def likeness(pseudo: int) -> tuple[bool, int, int]:
            same_operands = len(llvm.desc(pseudo).operands) == len(llvm.desc(real).operands)
            pairs = takewhile(
                lambda pair: pair[0] == pair[1], zip(names[real], names[pseudo], strict=False)
            )
            same_start = "".join(letter for letter, _ in pairs).rstrip("_")
            return same_operands, len(same_start), -len(names[pseudo])

        is_plain = re.compile("(?!.*(_soft|_term|_PSEUDO))").match
        pseudos = [pseudo for pseudo in llvm.pseudos.get(real, []) if is_plain(names[pseudo])]
        return max(pseudos or [real], key=likeness)

    def _lift(self, real: Instruction, msb: int) -> Instruction:
        llvm = self.llvm
        opcode = self._pseudo_of(real.opcode)
        name, infos, fields = llvm.opcode_names[opcode], llvm.desc(opcode).operands, {}
        if msb:
            fields = llvm.msb_fields(opcode)
        pseudo_register = llvm.function("llvm::AMDGPU::mc2PseudoReg(", c_uint, c_uint)
        operands = []
        for (kind, value), info in zip(real.operands, infos, strict=False):
            if kind == Kind.REGISTER:
                value = pseudo_register(value & 0xFFFFFFFF)
                if info.name_id in fields and llvm.register_names[value].startswith("VGPR"):
                    value += 256 * (msb >> 2 * fields[info.name_id] & 3)
            operands.append((kind, value))
        if re.match("S_(MOVK|ADDK|MULK)_I32", name):
            operands[-1] = Kind.IMMEDIATE, ctypes.c_int16(operands[-1][1]).value

        ties = [
            (at, i.tied_to) for at, i in enumerate(infos[: len(operands)]) if i.tied_to is not None
        ]
        if "_twoaddr" in name and any(operands[at] != operands[to] for at, to in ties):
            opcode, ties = self.opcodes[name.replace("_twoaddr", "_threeaddr")], []
        for at, to in ties:
            operands[at] = operands[to]
        return Instruction(opcode, tuple(operands))
