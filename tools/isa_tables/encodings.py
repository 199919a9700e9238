"""Turns a probe into rows for the decoder. crates/isa/tables/README.md describes them."""

import dataclasses
import re
from collections.abc import Iterator
from dataclasses import dataclass

from . import names
from .names import CPOL, FI, MODIFIERS, OFFSET, SRC0
from .probe import Operand, Probe
from .unused import VOP3_SOURCE_SHIFTS, bits_of

# The modifiers in which the decoder keeps what is spelt in several ways.
SOURCE_MODIFIER_FIELDS = {"neg_lo": "neg", "neg_hi": "abs"}

DPP8_MARKER = 0xE9
DPP8_MARKER_WITH_FI = 0xEA
SDWA_HAS_SGPR_RESULT = 1 << 47
VCC_CODE = 106


@dataclass(frozen=True, order=True)
class Encoding:
    keys: str
    base: int
    # Size, mask and fields: what many opcodes have in common.
    layout: str

    @property
    def mask(self) -> int:
        return int(self.layout.split()[1], 16)


def lowest_bit(bits: int) -> int:
    return (bits & -bits).bit_length() - 1


def runs(bits: dict[int, int]) -> str:
    """`v@p/n` puts the n bits from position p at bit v of the value."""
    found: list[list[int]] = []
    for bit, flip in sorted(bits.items()):
        position = lowest_bit(flip)
        if found and (found[-1][0] + found[-1][2], found[-1][1] + found[-1][2]) == (bit, position):
            found[-1][2] += 1
        else:
            found.append([bit, position, 1])
    return "+".join(f"{bit}@{position}/{length}" for bit, position, length in found)


def register_field(probe: Probe, operand: Operand) -> str:
    assert operand.registers is not None
    kind, *others = operand.kind_flips
    flips = {other: operand.kind_flips[other] for other in others}
    if "a" in flips and not flips["a"]:
        # The second data operand of a DS instruction follows the first into the AGPRs.
        flips["a"] = next(flip for o in probe.operands if (flip := o.kind_flips.get("a")))
    if kind == "v":
        # A whole VGPR can be of a class that also has halves, which its opcode never names.
        flips = {name: flip for name, flip in flips.items() if name not in "lh"}
    if operand.constant_flip:
        # A scalar code has eight adjacent bits. Whatever else a constant flips means "no VGPR".
        top_bit = operand.bits[6] << 1
        if kind != "s":
            flips.setdefault("s", operand.constant_flip & ~top_bit)
        flips = {name: flip for name, flip in (flips | {"c": top_bit}).items() if flip}
    switches = [f"{name}{lowest_bit(flip)}" for name, flip in sorted(flips.items()) if flip]
    dwords = 1 if "GWS" in probe.classes else operand.registers.dwords
    return ":".join([kind, str(dwords), runs(operand.bits), *switches])


def is_signed(probe: Probe, operand: Operand) -> bool:
    width = len(operand.bits)
    is_wide = width == 24 or (width == 21 and "SMEM" in probe.classes)
    return operand.info.name_id == OFFSET and (
        is_wide or bool(probe.classes & {"GLOBAL", "SCRATCH"})
    )


def source_modifiers(probe: Probe) -> list[str]:
    """A field for each of `neg`, `abs`, `op_sel` and so on, with a bit for each source."""
    fields: dict[str, dict[int, int]] = {}
    for each in probe.source_bits:
        if flip := probe.operands[each.operand].bits.get(each.bit):
            name = SOURCE_MODIFIER_FIELDS.get(each.spelling, each.spelling)
            fields.setdefault(name, {})[each.source] = flip
    return [f"{name}=unsigned:1:{runs(bits)}" for name, bits in sorted(fields.items())]


def any_source_field(probe: Probe, operand: Operand) -> tuple[str, int] | None:
    """A source's field takes every scalar code, although LLVM allows only some in it."""
    assert operand.registers is not None
    kind = next(iter(operand.kind_flips))
    is_source = names.OPERANDS.get(operand.info.name_id) in ("src0", "src1", "src2")
    if not is_source or operand.is_output or operand.constant_flip or 6 not in operand.bits:
        return None
    start, dwords = lowest_bit(operand.bits[6]) - 6, operand.registers.dwords
    if probe.desc.classes & {"SDWA", "DPP", "MAI", "WMMA", "SWMMAC"}:
        return None
    if kind == "s" and probe.classes & {"SALU", "VALU"} and len(probe.mnemonics) == 1:
        return f"s:{dwords}:0@{start}/8", 0xFF << start
    has_nine_bits = start in (VOP3_SOURCE_SHIFTS if probe.size_bytes == 8 else (0,))
    if kind == "v" and dwords == 1 and has_nine_bits and probe.base >> start + 8 & 1:
        return f"v:1:0@{start}/8:s{start + 8}", 0x1FF << start
    return None


def is_scaled_mfma(probe: Probe) -> bool:
    return probe.mnemonics[0].startswith("v_mfma_scale_")


def encodings(probe: Probe, unused_bits: int) -> Iterator[Encoding]:
    mnemonic = probe.mnemonics[0]
    formats = re.search(r"_(f[468]_f[468])_", probe.name)
    # These share their bits with another opcode: the formats are fields, and so is M0.
    is_twin = (formats and formats[1] != "f8_f8") or "_M0_" in probe.name
    # An untyped buffer instruction does not use its format, which LLVM reads as 0 or 1.
    is_twin = is_twin or probe.name.endswith("_format")
    if is_twin or not probe.is_decoded:
        return

    mask = (1 << 8 * probe.size_bytes) - 1
    base = probe.base
    fields: dict[tuple[int, int], str] = {}
    modifiers = source_modifiers(probe)
    # What turns on `fi` in DPP8, which keeps that in its marker.
    marker_flip = 0
    for operand in probe.operands:
        name_id = operand.info.name_id
        if operand.registers is None and name_id == FI and len(operand.bits) == 9:
            # DPP8 keeps its marker, which also tells `fi`, where the first source would be.
            base |= DPP8_MARKER << lowest_bit(operand.bits[0])
            marker_flip = (DPP8_MARKER ^ DPP8_MARKER_WITH_FI) << lowest_bit(operand.bits[0])
            unused_bits &= ~bits_of(operand)
            continue
        if name_id == CPOL and probe.classes & {"ATOMIC_RET", "ATOMIC_NORET"} and 0 in operand.bits:
            # From gfx12 on, the bit that tells the returning form is one of the cache policy's.
            operand = dataclasses.replace(operand, bits=dict(operand.bits))
            returning_bit = operand.bits.pop(0)
            base |= returning_bit if probe.returns else 0
        mask &= ~bits_of(operand)
        kind = "signed" if is_signed(probe, operand) else "unsigned"
        if not operand.bits:
            continue
        if operand.registers is None and name_id == SRC0 and "barrier" in mnemonic:
            # The barrier instructions take a scalar code, as other instructions' sources do.
            base, mask = base & ~0xFF, mask & ~0xFF
            fields[operand.place or (0, 0)] = "s:1:0@0/8"
        elif operand.place and operand.registers:
            field, bits = any_source_field(probe, operand) or (register_field(probe, operand), 0)
            fields[operand.place] = field
            mask &= ~bits
        elif operand.place:
            for place in filter(None, (operand.place, operand.second_place)):
                fields[place] = f"{kind}:1:{runs(operand.bits)}"
        elif operand.registers is None and name_id in MODIFIERS:
            modifiers.append(f"{MODIFIERS[name_id]}={kind}:1:{runs(operand.bits)}")
    modifiers += [f"{name}=unsigned:1::k1" for name in sorted(probe.fixed_modifiers)]

    if is_scaled_mfma(probe):
        # Earlier LLVM also puts SGPRs and constants in the two scale operands.
        for piece, shift in zip((4, 5), VOP3_SOURCE_SHIFTS, strict=False):
            fields[0, piece] += f":s{shift + 8}"
            mask &= ~(1 << shift + 8)
    # Both halves of a VOPD pair may name the one constant.
    for half, name in enumerate(probe.mnemonics):
        if piece := {"v_dual_fmamk_f32": 2, "v_dual_fmaak_f32": 3}.get(name, 0):
            fields[half, piece] = next(
                text for text in fields.values() if text.startswith("unsigned")
            )

    has_scalar_result = fields.get((0, 0), "").startswith("s:") and probe.desc.outputs > 0
    mask &= ~unused_bits
    variants = [(base, fields, modifiers)]
    if marker_flip:
        variants.append((base ^ marker_flip, fields, [*modifiers, "fi=unsigned:1::k1"]))
    if re.match(r"v_cmp.*_sdwa", mnemonic) and has_scalar_result:
        to_vcc = f"{fields[0, 0].rpartition(':')[0]}::k{VCC_CODE}"
        variants.append((base & ~SDWA_HAS_SGPR_RESULT, fields | {(0, 0): to_vcc}, modifiers))
    keys = "::".join(probe.key(half) for half in range(len(probe.mnemonics)))
    for bits, operands, rest in variants:
        listed = [f"{half}.{piece}={text}" for (half, piece), text in sorted(operands.items())]
        yield Encoding(keys, bits, " ".join([str(probe.size_bytes), f"{mask:x}", *listed, *rest]))
