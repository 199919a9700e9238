"""Finds out how one opcode is printed and encoded.

Printed with a distinct register in each operand, it shows where each operand stands. Encoded with
one operand varied at a time, it shows the bit fields.
"""

import re
from dataclasses import dataclass, field

from .llvm import Desc, OperandInfo, Reg, RegisterClass, Subtarget, Value
from .modifiers import SourceBit, source_bits, temporal_hint_kind
from .names import FIXED_MODIFIERS, IMM, OFFSET, SDATA, SIMM16, SRC0, SRC1

PRINTED_IMMEDIATES = {SRC0, OFFSET, SRC1, SIMM16, SDATA, IMM}

# Odd scalar codes that an operand of even-aligned registers may still take.
ODD_SPECIALS = {"SGPR_NULL", "SGPR_NULL64", "M0", "VCC_HI"}

# The encoder asserts on a wider offset.
GFX8_SMEM_OFFSET_BITS = 20


@dataclass
class Operand:
    info: OperandInfo
    is_output: bool
    registers: RegisterClass | None
    # The VOPD half and the comma-separated piece in which it is printed.
    place: tuple[int, int] | None = None
    # Both halves of a VOPD pair can print the one constant.
    second_place: tuple[int, int] | None = None
    # For each bit of the value, the bits of the instruction that it flips.
    bits: dict[int, int] = field(default_factory=dict)
    # What flips for the first register of each kind, and for the constant 0.
    kind_flips: dict[str, int] = field(default_factory=dict)
    constant_flip: int = 0
    msb_field: int | None = None

    @property
    def is_lane_mask(self) -> bool:
        """Of the scalar classes, only these depend on the mode."""
        kinds = self.registers.numbered.keys() if self.registers else set()
        return self.info.by_hardware_mode and kinds == {"s"}


@dataclass
class Probe:
    name: str
    desc: Desc
    # Flags of an encodable opcode are partly guessed by TableGen; its pseudos have the true ones.
    pseudos: dict[str, Desc]
    is_xdl: bool
    text: str
    size_bytes: int
    # The encoding with every operand at its lowest value.
    base: int
    operands: list[Operand]
    source_bits: list[SourceBit]
    temporal_hint_kind: str

    @property
    def mnemonics(self) -> list[str]:
        return [half.split()[0] for half in self.text.split(" :: ")]

    @property
    def classes(self) -> frozenset[str]:
        return self.desc.classes.union(*(pseudo.classes for pseudo in self.pseudos.values()))

    @property
    def returns(self) -> bool:
        """An atomic whose returning form shares its mnemonic with the other one."""
        is_atomic = "_atomic" in self.mnemonics[0] and "DS" not in self.classes
        return is_atomic and self.desc.outputs > 0

    @property
    def is_decoded(self) -> bool:
        """The registers of image and graphics instructions depend on their modifiers."""
        return not re.match(r"image_|exp|.*attr0", self.text)

    @property
    def fixed_modifiers(self) -> set[str]:
        """Those that LLVM makes a part of the opcode."""
        fixed = FIXED_MODIFIERS & set(self.text.split())
        # On gfx9, an offset of 0 beside an SGPR has other bits than no offset.
        has_offset = "_SGPR_IMM_" in self.name and self.name.endswith("gfx9")
        return fixed | ({"has_offset"} if has_offset else set())

    def key(self, half: int) -> str:
        return f"{self.mnemonics[half]}/{len(pieces(self.text)[half])}" + "/ret" * self.returns


def pieces(text: str) -> list[list[str]]:
    """For each VOPD half, the operands between its top-level commas."""
    halves = []
    for half in text.split(" :: "):
        found, depth = [""], 0
        for char in half.partition(" ")[2]:
            depth += (char in "([") - (char in ")]")
            if char == "," and depth == 0:
                found.append("")
            else:
                found[-1] += char
        halves.append([piece.strip() for piece in found if piece])
    return halves


def probe(target: Subtarget, opcode: int, family: str) -> Probe:
    llvm = target.llvm
    desc = llvm.desc(opcode)
    operands = []
    for index, info in enumerate(desc.operands):
        number = target.register_class_of(info)
        registers = llvm.register_class(number) if number >= 0 else None
        operands.append(Operand(info, index < desc.outputs, registers))

    values = distinct_values(target, operands)
    target.load(opcode, values)
    text, size_bytes = target.text(), len(target.code())
    locate(target, operands, values, text)

    name_ids = [info.name_id for info in desc.operands]
    pseudos = llvm.pseudos.get(opcode, [])
    result = Probe(
        name=llvm.opcode_names[opcode],
        desc=desc,
        pseudos={llvm.opcode_names[pseudo]: llvm.desc(pseudo) for pseudo in pseudos},
        is_xdl=any(map(llvm.is_xdl, pseudos)),
        text=with_suffix(text, llvm.opcode_names[opcode]),
        size_bytes=size_bytes,
        base=0,
        operands=operands,
        source_bits=list(source_bits(target, name_ids, values)),
        temporal_hint_kind=temporal_hint_kind(target, name_ids),
    )
    if result.is_decoded:
        lowest = [
            lowest_value(operand, value) for operand, value in zip(operands, values, strict=True)
        ]
        target.load(opcode, lowest)
        FieldFinder(target, result, lowest, family).run()
    uses_vgprs = desc.classes & {"VALU", "DS", "FLAT", "MUBUF", "MTBUF"} or " :: " in text
    if family == "gfx125" and uses_vgprs:
        fields = llvm.msb_fields(opcode)
        for operand in operands:
            operand.msb_field = fields.get(operand.info.name_id)
    return result


def with_suffix(text: str, opcode_name: str) -> str:
    """LLVM prints all encodings of a few opcodes alike, but its assembler takes suffixes."""
    mnemonic = re.match(r"v_(nop|clrexcp|pipeflush|cvt_pk_f16_(fp8|bf8))\b", text)
    suffix = re.search(r"(_e64)?_dpp|_sdwa|_e64", opcode_name)
    return text.replace(mnemonic[0], mnemonic[0] + suffix[0]) if mnemonic and suffix else text


def distinct_values(target: Subtarget, operands: list[Operand]) -> list[Value]:
    values: list[Value] = []
    taken: set[tuple[bool, int]] = set()
    for operand in operands:
        if operand.registers is None:
            values.append(0)
        elif operand.info.tied_to is not None:
            values.append(values[operand.info.tied_to])
        elif not operand.registers.numbered:
            values.append(target.real_register(operand.registers.special[0]))
        else:
            kind, numbered = next(iter(operand.registers.numbered.items()))
            span = range(operand.registers.dwords)
            covered = ((n, {(kind == "s", n + dword) for dword in span}) for n in sorted(numbered))
            unused = ((n, cover) for n, cover in covered if not cover & taken)
            distinct = (
                (n, set[tuple[bool, int]]()) for n in sorted(numbered) if numbered[n] not in values
            )
            number, cover = next(unused, None) or next(distinct)
            taken |= cover
            values.append(numbered[number])
    return values


def lowest_value(operand: Operand, otherwise: Value) -> Value:
    if operand.registers is None or not operand.registers.numbered:
        return otherwise
    numbered = next(iter(operand.registers.numbered.values()))
    return numbered[min(numbered)]


def locate(target: Subtarget, operands: list[Operand], values: list[Value], text: str) -> None:
    printed = {(h, p): piece for h, half in enumerate(pieces(text)) for p, piece in enumerate(half)}
    for operand, value in zip(operands, values, strict=True):
        if isinstance(value, Reg):
            # Some opcodes print a low half without its suffix.
            name = re.escape(target.llvm.printed_name(value).removesuffix(".l"))
            occurs = re.compile(rf"(?<![\w.]){name}(?![\w\[])").search
            operand.place = next((place for place, piece in printed.items() if occurs(piece)), None)

    if text.startswith("ds_gws") and operands[0].registers:
        # Where VGPR tuples are aligned, its operand is a pair of which the first is printed.
        operands[0].place = (0, 0)

    free = set(printed) - {operand.place for operand in operands}
    for index, operand in enumerate(operands):
        if operand.registers is None and operand.info.name_id in PRINTED_IMMEDIATES and free:
            target.set(index, 1)
            changed = pieces(target.text())
            target.set(index, 0)
            for h, p in sorted(free):
                # A change behind the piece's first word is a modifier, as in `off offset:1`.
                is_off = re.match(r"off\b|gds|\w+:", printed[h, p])
                if changed[h][p : p + 1] != [printed[h, p]] and not is_off:
                    operand.second_place = (h, p) if operand.place else None
                    operand.place = operand.place or (h, p)


class FieldFinder:
    def __init__(self, target: Subtarget, result: Probe, lowest: list[Value], family: str) -> None:
        self.target, self.result, self.lowest, self.family = target, result, lowest, family

    def run(self) -> None:
        self.result.base = self.encoded()
        for index, operand in enumerate(self.result.operands):
            if operand.info.tied_to is not None:
                continue
            if operand.registers is None:
                self.find_immediate(index, operand)
            elif operand.registers.numbered:
                self.find_register(index, operand, operand.registers)
            self.flip(index, self.lowest[index])

    def encoded(self) -> int:
        # A large constant makes the encoder append a literal.
        return int.from_bytes(self.target.code()[: self.result.size_bytes], "little")

    def flip(self, index: int, value: Value) -> int:
        for other, operand in enumerate(self.result.operands):
            if index in (other, operand.info.tied_to):
                self.target.set(other, value)
        return self.encoded() ^ self.result.base

    def find_immediate(self, index: int, operand: Operand) -> None:
        width = 64 if self.result.size_bytes == 12 and operand.info.takes_constants else 32
        if self.family == "gfx8" and "SMEM" in self.result.classes:
            width = GFX8_SMEM_OFFSET_BITS
        flips = {bit: self.flip(index, 1 << bit) for bit in range(width)}
        operand.bits = {bit: flip for bit, flip in flips.items() if flip}

    def find_register(self, index: int, operand: Operand, registers: RegisterClass) -> None:
        for kind, numbered in registers.numbered.items():
            operand.kind_flips[kind] = self.flip(index, numbered[min(numbered)])
        numbered = next(iter(registers.numbered.values()))
        for bit in range(8):
            if 1 << bit in numbered and (flip := self.flip(index, numbered[1 << bit])):
                operand.bits[bit] = flip

        if operand.info.takes_constants and not operand.is_output:
            # The constants 0 to 64 have the scalar codes 128 to 192.
            operand.constant_flip = self.flip(index, 0)
            for bit in range(7):
                if flip := self.flip(index, 1 << bit) ^ operand.constant_flip:
                    operand.bits.setdefault(bit, flip)
        if "s" in registers.numbered and 0 not in operand.bits:
            self.find_lowest_scalar_bit(index, operand, registers)

    def find_lowest_scalar_bit(
        self, index: int, operand: Operand, registers: RegisterClass
    ) -> None:
        llvm = self.target.llvm
        for special in registers.special:
            real = self.target.real_register(special)
            code = llvm.register_encodings[real.id]
            if llvm.register_names[special.id] in ODD_SPECIALS and code & 1:
                flip = self.flip(index, real) ^ operand.kind_flips["s"]
                for bit in range(1, 7):
                    flip ^= operand.bits.get(bit, 0) if code >> bit & 1 else 0
                if flip:
                    operand.bits[0] = flip
