"""What the assembler takes in each printed operand. crates/isa/tables/README.md has the letters."""

import re

from .names import LITERAL_TYPES, NARROW_TYPES, SRC0
from .probe import Operand, Probe, pieces

# The special registers of a class, by LLVM's names for them.
SPECIALS = {
    "c": r"VCC",
    "e": r"EXEC",
    "m": r"M0",
    "n": r"SGPR_NULL",
    "f": r"FLAT_SCR|XNACK_MASK|TBA|TMA",
    "d": r"LDS_DIRECT",
}
SIGNS = {"neg": "-", "abs": "|", "sext": "x"}

# Operands that are no register and no number, by how they are printed.
WORDS = {
    "o": r"off\b",
    "C": r"vcc",
    "m1": r"m0",
    "T": r"mrt0",
    "A": r"attr0",
    "P": r"p10",
}


def register_kind(probe: Probe, index: int, operand: Operand, printed: str) -> str:
    registers = operand.registers
    assert registers is not None
    numbered = registers.numbered
    letters = [kind for kind in "vlas" if kind in numbered]
    # Some opcodes print a half without its suffix.
    letters += "v" * ("l" in numbered and ".l" not in printed)
    letters += [
        letter
        for letter, pattern in SPECIALS.items()
        if any(re.match(pattern, name) for name in registers.special_names)
    ]
    vector = next((numbered[kind] for kind in "vla" if kind in numbered), None)
    if vector is not None:
        letters += "u" * (1 not in vector) + "b" * (128 not in vector)
    if operand.info.takes_constants and not operand.is_output:
        kind = operand.info.operand_type
        letters += "i" + "k" * (kind in LITERAL_TYPES) + "h" * (kind in NARROW_TYPES)
    # The modifiers of a source are the operand before it.
    for each in probe.source_bits:
        if each.operand == index - 1 and each.spelling in SIGNS:
            has_field = each.bit in probe.operands[each.operand].bits or not probe.is_decoded
            letters += SIGNS[each.spelling] * (has_field or each.spelling == "sext")
    letters += "w" * operand.is_lane_mask
    # Where VGPR tuples are aligned, the operand of GWS is a pair of which the first is printed.
    dwords = 1 if "GWS" in probe.classes else registers.dwords
    return "".join(dict.fromkeys(letters)) + str(dwords)


def signature(probe: Probe, half: int) -> tuple[str, ...]:
    """The kind of each operand, and then the modifiers that are a part of this opcode."""
    printed = pieces(probe.text)[half]
    kinds = [
        next((word for word, pattern in WORDS.items() if re.match(pattern, text)), "?")
        for text in printed
    ]
    for index, operand in enumerate(probe.operands):
        place = operand.second_place if half == 1 and operand.second_place else operand.place
        if place is None or place[0] != half or kinds[place[1]] in ("T", "A", "P"):
            continue
        if operand.registers is None:
            is_barrier = operand.info.name_id == SRC0 and "barrier" in probe.text
            kinds[place[1]] = "i1" if is_barrier else "N"
        elif kinds[place[1]] in ("?", "C", "m1"):
            kinds[place[1]] = register_kind(probe, index, operand, printed[place[1]])
    if kinds[:1] == ["T"]:
        # A source of an export is printed only if it is enabled.
        kinds[1:] = ["ov1"] * 4
    elif probe.text.startswith("image_"):
        # The address may be a list of any registers.
        kinds[1] = kinds[1].rstrip("0123456789")
    elif len(probe.mnemonics) == 2:
        # Both halves may name the one constant.
        kinds = ["N" if kind == "?" else kind for kind in kinds]
    fixed = probe.fixed_modifiers - {"has_offset"} if probe.is_decoded else set()
    return (*kinds, *(f"+{name}" for name in sorted(fixed)))


def column(signatures: set[tuple[str, ...]], is_graphics: bool) -> str:
    """The widths of an image instruction's operands depend on its modifiers, and are left open."""
    if is_graphics and len(signatures) > 1:
        signatures = {tuple(map(open_width, zip(*signatures, strict=True)))}
    return ";".join(sorted(",".join(each) or "." for each in signatures))


def open_width(kinds: tuple[str, ...]) -> str:
    if len(set(kinds)) == 1:
        return kinds[0]
    letters = set("".join(kinds)) - set("0123456789")
    widths = {re.sub(r"\D", "", kind) for kind in kinds}
    return "".join(sorted(letters)) + (widths.pop() if len(widths) == 1 else "")
