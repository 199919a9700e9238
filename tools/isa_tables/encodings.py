"""Turns a probe into rows for the decoder. crates/isa/tables/README.md describes them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from .probe import CPOL, FI, OFFSET, SRC0, Operand, Probe

# The modifiers that the decoder reports, by LLVM's number for the operand's name.
MODIFIERS = {
    6: "offset", 7: "cache_policy", 14: "gds", 21: "offset0", 22: "offset1", 31: "src0", 66: "src1",
    71: "src2", 32: "clamp", 33: "omod", 63: "row_mask", 64: "bank_mask", 65: "bound_ctrl",
    67: "dst_sel", 68: "dst_unused", 69: "src0_sel", 70: "src1_sel", 74: "bitop3", 75: "byte_sel",
    76: "scale_sel", 82: "cbsz", 83: "blgp", 84: "abid", 90: "index_key",
    93: "index_key", 94: "index_key",
    91: "matrix_a_reuse", 92: "matrix_b_reuse", 95: "matrix_a_fmt", 96: "matrix_b_fmt",
    125: "src0", 127: "src1", 139: "src2", 129: "src4", 131: "src5", 135: "src6",
}  # fmt: skip

DPP8_MARKERS = (0xE9, 0xEA)
VOP3_SOURCE_SHIFTS = (32, 41, 50)
SDWA_HAS_SGPR_RESULT = 1 << 47
VCC_CODE = 106
THIRD_SOURCE_OP_SEL = 3 << 13


@dataclass(frozen=True, order=True)
class Encoding:
    keys: str
    base: int
    # Size, mask and fields: what many opcodes have in common.
    layout: str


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


def meant_bits(probe: Probe, operand: Operand) -> dict[int, int]:
    """Some VOP3P opcodes have the field of `op_sel_hi`, but the assembler does not offer it."""
    is_source = MODIFIERS[operand.info.name_id] in ("src0", "src1", "src2")
    is_offered = "op_sel_hi" in probe.text or "_mix" in probe.mnemonics[0]
    is_fixed = is_source and "VOP3P" in probe.classes and not is_offered
    return {bit: flip for bit, flip in operand.bits.items() if not (is_fixed and bit == 3)}


def is_scaled_mfma(probe: Probe) -> bool:
    return probe.mnemonics[0].startswith("v_mfma_scale_")


def encodings(probe: Probe) -> Iterator[Encoding]:
    mnemonic = probe.mnemonics[0]
    formats = re.search(r"_(f[468]_f[468])_", probe.name)
    # These share their bits with another opcode: the formats are fields, and so is M0.
    is_twin = (
        (formats and formats[1] != "f8_f8") or "_M0_" in probe.name or mnemonic == "v_mul_lo_i32"
    )
    if is_twin or not probe.is_decoded:
        return

    mask = (1 << 8 * probe.size_bytes) - 1
    bases = [probe.base]
    fields: dict[tuple[int, int], str] = {}
    modifiers = []
    for operand in probe.operands:
        name_id = operand.info.name_id
        if operand.registers is None and name_id == FI and len(operand.bits) == 9:
            # DPP8 keeps its marker, which also tells `fi`, where the first source would be.
            bases = [probe.base | marker << lowest_bit(operand.bits[0]) for marker in DPP8_MARKERS]
            continue
        if name_id == CPOL and probe.classes & {"ATOMIC_RET", "ATOMIC_NORET"} and 0 in operand.bits:
            # From gfx12 on, the bit that tells the returning form is one of the cache policy's.
            returning_bit = operand.bits.pop(0)
            bases = [probe.base | returning_bit if probe.returns else probe.base]
        for flip in [*operand.bits.values(), *operand.kind_flips.values(), operand.constant_flip]:
            mask &= ~flip
        kind = "signed" if is_signed(probe, operand) else "unsigned"
        if not operand.bits:
            continue
        if operand.registers is None and name_id == SRC0 and "barrier" in mnemonic:
            # The barrier instructions take a scalar code, as other instructions' sources do.
            bases, mask = [probe.base & ~0xFF], mask & ~0xFF
            fields[operand.place or (0, 0)] = "s:1:0@0/8"
        elif operand.place and operand.registers:
            fields[operand.place] = register_field(probe, operand)
        elif operand.place:
            for place in filter(None, (operand.place, operand.second_place)):
                fields[place] = f"{kind}:1:{runs(operand.bits)}"
        elif operand.registers is None and name_id in MODIFIERS:
            modifiers.append(f"{MODIFIERS[name_id]}={kind}:1:{runs(meant_bits(probe, operand))}")
    modifiers += ["gds=unsigned:1::k1"] if probe.text.endswith(" gds") else []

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
    mask &= ~unused_bits(probe, bases[0], mask, has_scalar_result)
    variants = [(base, fields) for base in bases]
    if re.match(r"v_cmp.*_sdwa", mnemonic) and has_scalar_result:
        to_vcc = f"{fields[0, 0].rpartition(':')[0]}::k{VCC_CODE}"
        variants.append((probe.base & ~SDWA_HAS_SGPR_RESULT, fields | {(0, 0): to_vcc}))
    keys = "::".join(probe.key(half) for half in range(len(probe.mnemonics)))
    for base, operands in variants:
        listed = [f"{half}.{piece}={text}" for (half, piece), text in sorted(operands.items())]
        yield Encoding(
            keys, base, " ".join([str(probe.size_bytes), f"{mask:x}", *listed, *modifiers])
        )


def unused_bits(probe: Probe, base: int, mask: int, has_scalar_result: bool) -> int:
    """Fields that the hardware ignores, and that LLVM's versions fill in differently."""
    unused = 0
    if re.match(r"v_cmpx.*_e64", probe.mnemonics[0]) and not has_scalar_result:
        unused |= 0xFF
    if is_scaled_mfma(probe):
        unused |= THIRD_SOURCE_OP_SEL
    is_vop3 = probe.classes & {"VOP3", "VOP3P"} or probe.mnemonics[0] in (
        "v_readlane_b32",
        "v_writelane_b32",
    )
    if is_vop3 and probe.size_bytes >= 8:
        for start in range(0, 8 * probe.size_bytes - 63, 64):
            for shift in (start + source for source in VOP3_SOURCE_SHIFTS):
                if mask >> shift & 0x1FF == 0x1FF and base >> shift & 0x1FF in (0, 0x80):
                    unused |= 0x1FF << shift
    return unused
