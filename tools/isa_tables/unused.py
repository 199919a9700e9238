"""The bits that an opcode does not use. The GPU ignores them; assemblers fill them differently."""

import functools
import operator
import re
from collections import defaultdict

from . import names
from .probe import Operand, Probe

FORMATS = {
    "SOP1", "SOP2", "SOPC", "SOPK", "SOPP", "VOP1", "VOP2", "VOPC", "VOP3", "VOP3P", "MAI", "DPP",
    "SDWA", "SMEM", "DS", "MUBUF", "MTBUF", "FLAT",
}  # fmt: skip

# Fields of a format that some of its opcodes leave out.
VECTOR_FIELDS = {names.VDST, names.VDATA, names.VADDR, names.ADDR, names.DATA0, names.DATA1}
OTHER_FIELDS = {
    names.SRC0, names.SRC1, names.SRC2, names.SRSRC, names.SOFFSET, names.OFFSET, names.CPOL,
    names.SADDR, names.SDST, names.SIMM16, names.SDATA, names.SBASE,
}  # fmt: skip
SOURCES = (names.SRC0, names.SRC1, names.SRC2)

VOP3_SOURCE_SHIFTS = (32, 41, 50)


def bits(*runs: int | tuple[int, int]) -> int:
    """Single bits, and runs from their lowest to their highest bit."""
    pairs = (run if isinstance(run, tuple) else (run, run) for run in runs)
    return sum((2 << high) - (1 << low) for low, high in pairs)


# Bits without a meaning, unless the opcode has a field there: by family, format and length. They
# are those that LLVM's disassembler ignores, which a test of the decoder confirms.
RESERVED: list[tuple[str, set[str], int | None, int]] = [
    ("gfx[89]", {"MUBUF"}, None, bits(15, 17, 25, 53, 54)),
    ("gfx[89]", {"MTBUF"}, None, bits(53)),
    ("gfx[89]", {"SMEM"}, None, bits((13, 16), (32, 63))),
    ("gfx8", {"SDWA"}, None, bits(46, 47, 55, 63)),
    ("gfx10", {"MUBUF"}, None, bits(17, 53)),
    ("gfx11", {"MUBUF"}, None, bits((15, 17))),
    ("gfx1[01]", {"SMEM"}, None, bits((13, 17), (53, 56))),
    ("gfx1[01]", {"FLAT"}, None, bits(25)),
    ("gfx1[012]5?", {"DS"}, None, bits(16)),
    ("gfx13", {"MUBUF"}, None, bits(55)),
    ("gfx125?", {"MUBUF", "MTBUF"}, None, bits((8, 13), (23, 25), 40, (55, 61))),
    ("gfx125?", {"FLAT"}, None, bits((8, 13), 22, 23, (40, 47), 63)),
    ("gfx125?", {"SMEM"}, None, bits(19, 25, 56)),
    (".*", {"SOPK"}, 8, bits((16, 22))),
    (".*", {"DPP"}, 8, bits(49, 50)),
    (".*", {"DPP"}, 12, bits(81, (84, 87))),
    (".*", {"SDWA"}, None, bits((40, 44), 54, 62)),
    ("gfx10", {"SDWA"}, None, bits(45, 46)),
    (".*", {"LDSDIR"}, None, bits((8, 15))),
    (".*", {"VINTERP"}, None, bits(23, 40, (58, 60))),
    ("gfx12", {"VINTERP"}, None, bits(21, 22)),
    (".*", {"MAI"}, 16, bits(15)),
]

LONG_VOPD_RESERVED = bits((9, 11), 47)
SMEM_SOFFSET_ENABLE = bits(14)
SMEM_GLC = bits(16)

# op_sel, and op_sel_hi of VOP3P. Not every opcode selects halves.
VOP3_SELECTS = bits((11, 14))
VOP3P_SELECTS = bits((11, 14), 59, 60)

# What tells one tensor instruction from another: the encoding, the opcode, and whether the third
# and fourth descriptors are `null`. The rest of the image format has no meaning here.
TENSOR_BITS = bits((14, 21), (26, 31), (80, 95))


def bits_of(operand: Operand) -> int:
    flips = [*operand.bits.values(), *operand.kind_flips.values()]
    return functools.reduce(operator.or_, flips, operand.constant_flip)


def format_of(probe: Probe) -> object:
    """LLVM has no flag for VOPD pairs, and its DPP and SDWA opcodes none for VOP1 or VOPC."""
    is_extended = probe.classes & {"DPP", "SDWA"} and probe.size_bytes == 8
    short_format = max(probe.base >> 25 & 0x3F, 0x3D) if is_extended else 0
    return probe.desc.classes & FORMATS, probe.size_bytes, len(probe.mnemonics), short_format


def require_distinct(patterns: list[tuple[str, int, int]]) -> None:
    """Each has its name, bits and mask. No bit may be ignored that tells two of them apart."""
    seen: dict[tuple[int, int], tuple[str, int]] = {}
    for name, base, mask in patterns:
        other_name, other_base = seen.setdefault((mask, base & mask), (name, base))
        if other_base != base:
            raise SystemExit(f"{name} and {other_name} differ only in bits that are ignored")


class UnusedFields:
    """Learns the fields of each format from all the opcodes of a GPU."""

    def __init__(self, probes: list[Probe], family: str) -> None:
        self.family = family
        self.fields: dict[object, dict[int, int]] = defaultdict(lambda: defaultdict(int))
        self.used_by_mnemonic: dict[str, set[int]] = defaultdict(set)
        for probe in probes:
            for operand in probe.operands:
                # In a memory instruction, one bit chooses the AGPRs for several fields.
                shared = 0 if "MAI" in probe.classes else operand.kind_flips.get("a", 0)
                self.fields[format_of(probe)][operand.info.name_id] |= bits_of(operand) & ~shared
                self.used_by_mnemonic[probe.mnemonics[0]].add(operand.info.name_id)

    def of(self, probe: Probe) -> int:
        if "TENSOR_CNT" in probe.classes and probe.mnemonics[0].startswith("tensor_"):
            return ~TENSOR_BITS
        own = {operand.info.name_id for operand in probe.operands}
        own_names = {names.OPERANDS.get(name_id) for name_id in own}
        # A scalar field that another form of the mnemonic uses may say `off`, to choose this form.
        absent = (VECTOR_FIELDS - own) | (OTHER_FIELDS - self.used_by_mnemonic[probe.mnemonics[0]])
        if probe.classes & {"VALU"}:
            # A VALU's scalar result lies over the modifiers of the opcodes that have none.
            absent -= {names.SDST}
            # That of a comparison lies in the field of the vector result.
            absent -= {names.VDST} if names.SDST in own else set()
        absent |= {
            name_id
            for name_id, source in names.SOURCE_MODIFIERS.items()
            if source < len(SOURCES) and SOURCES[source] in absent
        }
        unused = 0
        for name_id, field in self.fields[format_of(probe)].items():
            unused |= field if name_id in absent else 0
        for families, wanted, size_bytes, reserved in RESERVED:
            is_meant = re.fullmatch(families, self.family) and wanted & probe.desc.classes
            if is_meant and size_bytes in (None, probe.size_bytes):
                unused |= reserved
        if len(probe.mnemonics) == 2 and probe.size_bytes == 12 and "const" not in own_names:
            unused |= LONG_VOPD_RESERVED
        return (unused | self._of_vop3(probe)) & ~self._selectors(probe)

    def _selectors(self, probe: Probe) -> int:
        """What tells the forms of a mnemonic apart, although others have reserved bits there."""
        if "SMEM" in probe.classes and probe.desc.operands and self.family in ("gfx8", "gfx9"):
            has_offset = names.OFFSET in self.used_by_mnemonic[probe.mnemonics[0]]
            is_atomic = "_atomic" in probe.mnemonics[0]
            return (
                SMEM_SOFFSET_ENABLE * (has_offset and self.family == "gfx9") | SMEM_GLC * is_atomic
            )
        return SMEM_GLC * ("SMEM" in probe.classes and "_atomic" in probe.mnemonics[0])

    @staticmethod
    def _of_vop3(probe: Probe) -> int:
        mnemonic, unused = probe.mnemonics[0], 0
        if re.match(r"v_cmpx.*_e64", mnemonic) and probe.desc.outputs == 0:
            unused |= 0xFF
        if mnemonic.startswith("v_accvgpr_") and probe.size_bytes == 8:
            unused |= bits(15, 59)
        if "MAI" in probe.classes and probe.name.endswith("_vi"):
            # Only from gfx90a on does this bit choose between VGPRs and AGPRs.
            unused |= bits(15)
        is_vop3 = probe.classes & {"VOP3", "VOP3P"} or re.match("v_(read|write)lane", mnemonic)
        # A scaled matrix instruction is two of these words.
        for start in range(0, 8 * probe.size_bytes - 63, 64) if is_vop3 else []:
            is_packed = probe.classes & {"VOP3P", "MAI"}
            unused |= (VOP3P_SELECTS if is_packed else VOP3_SELECTS) << start
            used = functools.reduce(operator.or_, map(bits_of, probe.operands), 0)
            for shift in (start + source for source in VOP3_SOURCE_SHIFTS):
                if not used >> shift & 0x1FF and probe.base >> shift & 0x1FF in (0, 0x80):
                    unused |= 0x1FF << shift
        return unused
