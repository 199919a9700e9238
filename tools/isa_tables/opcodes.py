"""Folds probes into what an instruction reads and writes, under the name that it is printed by."""

import re
from dataclasses import dataclass

from . import names
from .names import OLD, SDST_IN, SIMM16, SRC0, VDST_IN
from .probe import Operand, Probe, pieces
from .signatures import column, signature

IMPLICIT = {
    "EXEC": "exec", "EXEC_LO": "exec", "VCC": "vcc", "VCC_LO": "vcc", "SCC": "scc", "M0": "m0",
    "MODE": "mode", "FLAT_SCR": "flat_scratch", "ASYNCcnt": "asynccnt", "TENSORcnt": "tensorcnt",
}  # fmt: skip

# Inputs that only carry the part of the old result which is not overwritten.
KEEPS_OLD_VALUE = {OLD, VDST_IN, SDST_IN}

# The strongest role wins where an operand, or the opcodes under one name, have several.
ROLE_ORDER = "-cikbRWPX"

ENCODINGS_WITHOUT_FLAG = {"SOP1", "SOP2", "SOPC", "SOPK", "SOPP", "VOP1", "VOP2", "VOPC"}

# Flags that LLVM does not have, with the mnemonics that get them.
OWN_FLAGS = {
    "matrix": r"v_(mfma|smfmac|wmma|swmmac)_(?!ld_)",
    "sparse": r"v_(smfmac|swmmac)_",
    "get_pc": r"s_get_?pc",
}

MATRIX_OPERANDS = {"src0": "a", "src1": "b", "src2": "c"}

SUFFIX = re.compile(r"(_e32|_e64)?(_dpp|_sdwa)?$")


@dataclass
class Piece:
    role: str = "-"
    msb_field: str = ""
    half: str = ""
    name: str = ""
    number_format: str = ""

    def merge(self, other: "Piece") -> None:
        is_both = {self.role, other.role} in ({"R", "W"}, {"R", "P"})
        self.role = "X" if is_both else max(self.role, other.role, key=ROLE_ORDER.index)
        self.msb_field = self.msb_field or other.msb_field
        self.half = self.half or other.half
        self.name = self.name or other.name
        self.number_format = self.number_format or other.number_format

    def __str__(self) -> str:
        number_format = f":{self.number_format}" if self.number_format else ""
        return f"{self.name or 'other'}={self.role}{self.msb_field}{self.half}{number_format}"


@dataclass
class Opcode:
    size_bytes: int
    modifiers: set[str]
    pieces: list[Piece]
    reads: set[str]
    writes: set[str]
    flags: set[str]
    signatures: set[tuple[str, ...]]

    def merge(self, other: "Opcode") -> None:
        for mine, theirs in zip(self.pieces, other.pieces, strict=True):
            mine.merge(theirs)
        # A pair lists the implicit registers of both of its halves.
        combine = set.intersection if "VOPD" in self.flags else set.union
        self.reads, self.writes = (
            combine(self.reads, other.reads),
            combine(self.writes, other.writes),
        )
        self.flags |= other.flags
        self.modifiers |= other.modifiers
        self.signatures |= other.signatures
        self.size_bytes = min(self.size_bytes, other.size_bytes)

    def columns(self) -> str:
        flags = {flag.upper() for flag in self.flags - ENCODINGS_WITHOUT_FLAG}
        lists = [
            [str(piece) for piece in self.pieces],
            *map(sorted, (self.reads, self.writes, flags, self.modifiers)),
        ]
        joined = (",".join(items) or "." for items in lists)
        return " ".join(
            [str(self.size_bytes), *joined, column(self.signatures, "GRAPHICS" in flags)]
        )


def fold(probes: list[Probe], family: str) -> dict[str, Opcode]:
    stems = [(SUFFIX.sub("", probe.mnemonics[0]), probe) for probe in probes]
    described = {stem for stem, probe in stems if probe.pseudos}
    with_effects = {
        stem for stem, probe in stems if any("sidefx" in p.flags for p in probe.pseudos.values())
    }
    opcodes: dict[str, Opcode] = {}
    for stem, probe in stems:
        for half, mnemonic in enumerate(probe.mnemonics):
            opcode = describe(probe, half)
            # An opcode without a pseudo has a guessed side effect; its siblings know better.
            if stem in described and stem not in with_effects:
                opcode.flags.discard("sidefx")
            correct(opcode, mnemonic, family)
            if (known := opcodes.setdefault(probe.key(half), opcode)) is not opcode:
                known.merge(opcode)
    return opcodes


def describe(probe: Probe, half: int) -> Opcode:
    descs = list(probe.pseudos.values()) or [probe.desc]
    flags = set(probe.classes).union(*(desc.flags for desc in descs)) - {"pseudo"}
    flags |= {"xdl"} if probe.is_xdl else set()
    # The printer leaves out a default, so it shows zeros only where the default is ones.
    flags |= {"op_sel_hi"} if "op_sel_hi:[0" in probe.text and "MAI" not in flags else set()
    flags |= {"VOPD", "VALU"} if len(probe.mnemonics) == 2 else set()
    if len(probe.mnemonics) == 2 and "_e96" not in probe.name:
        flags.add("VOPD_Y" if half else "VOPD_X")
    if any(info.early_clobber for desc in [probe.desc, *descs] for info in desc.operands):
        flags.add("early")
    flags |= {f"TH_{probe.temporal_hint_kind}"} & {"TH_STORE", "TH_ATOMIC"}
    flags |= set() if probe.is_decoded else {"graphics"}
    flags |= {flag for flag, pattern in OWN_FLAGS.items() if re.match(pattern, probe.mnemonics[0])}
    return Opcode(
        size_bytes=probe.size_bytes,
        modifiers=describe_modifiers(probe, half),
        pieces=describe_pieces(probe, half, flags),
        reads={IMPLICIT[name] for desc in descs for name in desc.implicit_reads},
        writes={IMPLICIT[name] for desc in descs for name in desc.implicit_writes},
        flags=flags,
        signatures={signature(probe, half)},
    )


def describe_modifiers(probe: Probe, half: int) -> set[str]:
    """A list has the source of each entry, as in `op_sel:013`; 3 is the result."""
    if not probe.is_decoded:
        return set()
    unprinted = (operand for operand in probe.operands if not operand.place and operand.bits)
    found = {names.MODIFIERS.get(operand.info.name_id, "") for operand in unprinted} - {""}
    found |= probe.fixed_modifiers
    if len(probe.mnemonics) == 2 and (half == 0 or "bitop" not in probe.mnemonics[half]):
        found.discard("bitop3")
    entries: dict[str, list[str]] = {}
    for bit in probe.source_bits:
        if bit.entry:
            entries.setdefault(bit.spelling, ["-"] * bit.entry[1])[bit.entry[0]] = str(bit.source)
        elif bit.source // 4 == half:
            found.add(bit.spelling)
    return found | {f"{name}:{''.join(sources)}" for name, sources in entries.items()}


def name_of(probe: Probe, operand: Operand) -> str:
    name_id, mnemonic = operand.info.name_id, probe.mnemonics[0]
    name = names.OPERANDS.get(name_id, "")
    if re.match(OWN_FLAGS["matrix"], mnemonic):
        is_sparse = re.match(OWN_FLAGS["sparse"], mnemonic)
        return "index" if is_sparse and name == "src2" else MATRIX_OPERANDS.get(name, name)
    if name_id == names.SDST and not operand.is_output:
        return "src0"
    if name_id == names.SDST and any(each.info.name_id == names.VDST for each in probe.operands):
        return "carry_out"
    if name_id == names.VDST and not operand.is_output:
        return "data"
    is_load = operand.is_output and not probe.classes & {"ATOMIC_RET"}
    return "dst" if name == "data" and is_load else name


def describe_pieces(probe: Probe, half: int, flags: set[str]) -> list[Piece]:
    printed = pieces(probe.text)[half]
    result = [
        Piece("c" if text.startswith("vcc") else "R" if text == "m0" else "-") for text in printed
    ]
    for operand in probe.operands:
        name_id = operand.info.name_id
        keeps_old_value = name_id in KEEPS_OLD_VALUE and not operand.is_output
        place = operand.place or ((0, 0) if keeps_old_value else None)
        place = operand.second_place if half == 1 and operand.second_place else place
        if place is None or place[0] != half:
            continue
        number_format = names.NUMBER_FORMATS.get(operand.info.operand_type, "")
        if operand.registers is None:
            is_label = flags & {"branch", "call"} and name_id == SIMM16
            is_source = name_id == SRC0 and "barrier" in probe.text
            role = "b" if is_label else "R" if is_source else "i" if name_id == SIMM16 else "k"
            name = "target" if is_label else name_of(probe, operand)
            result[place[1]].merge(Piece(role, name=name, number_format=number_format))
            continue
        kinds = set(operand.registers.numbered)
        has_msb = operand.msb_field is not None and kinds & set("vlh")
        piece = Piece(
            role="W" if operand.is_output else "P" if keeps_old_value else "R",
            msb_field=str(operand.msb_field) if has_msb else "",
            half="t" if "l" in kinds else "",
            name=name_of(probe, operand),
            number_format=number_format,
        )
        result[place[1]].merge(piece)
    for index, piece in enumerate(result):
        if piece.role == "c":
            # A result comes before every source.
            is_result = all(earlier.role != "R" for earlier in result[:index])
            piece.name = ("carry_out" if index else "dst") if is_result else "src2"
        elif printed[index] == "m0":
            piece.name = piece.name or "src0"
    return result


def correct(opcode: Opcode, mnemonic: str, family: str) -> None:
    """Where LLVM's description is not what the hardware does, or says less than we need."""

    def is_a(pattern: str) -> bool:
        return re.match(pattern, mnemonic) is not None

    first = opcode.pieces[0] if opcode.pieces else Piece()
    if is_a(r"v_pk_fmac_f16|v_permlane\d+_swap"):
        first.role = "X"
    if first.role == "c":
        opcode.writes.add("vcc")
    if is_a(r"s_cmovk?_|v_(div_fixup|fma|mad)_legacy_[fiu]16"):
        first.role = "P"
    if is_a(r".*(movrel|swaprel)"):
        opcode.flags.add("indexed")
        opcode.reads |= {"exec"} if is_a("v_") else set()
        first.role = first.role if is_a(".*swaprel") else "W"
    if is_a(r"s_(get_?pc|set_gpr_idx|delay_alu|clause)"):
        opcode.flags.add("pinned")
    if is_a(r"s_cbranch_(._fork|join)"):
        opcode.reads.add("exec")
        opcode.writes.add("exec")
    # M0 is read only where it is the printed operand, and from gfx9 on it no longer bounds the LDS.
    needs_no_m0 = (
        "DS" in opcode.flags
        and family != "gfx8"
        and not is_a(r".*(addtid|append|consume|gws|ordered|gs_reg)")
    )
    if needs_no_m0 or (is_a(r"s_.*barrier") and opcode.pieces):
        opcode.reads.discard("m0")

    # LLVM keeps the other half of these results through a tied input; we name the half instead.
    if is_a(r"(?!.*format).*_(load|read)_.*d16|v_(fma|mad)_mix(lo|hi)"):
        first.role, first.half = "W", "h" if is_a(r".*(_hi|mixhi)") else "l"
    if (
        is_a(r"v_cvt_(scalef32_)?pk_[fb][pf]8_b?f(32|16)")
        and first.role == "P"
        and "DPP" not in opcode.flags
    ):
        first.role, first.half = "W", first.half or "s"
    if is_a(
        r"(ds|buffer|flat|global|scratch)_(store|write)_(d16_hi_)?(b8|b16|byte|short)(_d16_hi)?$"
    ):
        opcode.pieces[0 if is_a("buffer") else 1].half = "h" if "_hi" in mnemonic else "l"
