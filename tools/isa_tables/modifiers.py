"""Finds out which modifiers an opcode takes, by setting each bit and reading what is printed."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from .llvm import Subtarget, Value
from .names import CPOL, SOURCE_MODIFIERS

# Bits of LLVM's SISrcMods: neg, abs, op_sel, op_sel_hi or the result's op_sel, sext.
SOURCE_MODIFIER_BITS = 5
RESULT = 3


@dataclass(frozen=True)
class SourceBit:
    """A bit of a source's modifiers that shows in the text."""

    operand: int
    bit: int
    # `neg`, `abs` or `sext` around the source, or else the name of a list such as `op_sel`.
    spelling: str
    # Its source, or RESULT.
    source: int
    # For a list, the place of its entry and the number of entries.
    entry: tuple[int, int] | None = None


def lists(text: str) -> dict[str, list[str]]:
    found = re.findall(r"\b(op_sel|op_sel_hi|neg_lo|neg_hi):\[([\d,]+)\]", text)
    return {name: entries.split(",") for name, entries in found}


def source_bits(target: Subtarget, name_ids: list[int], values: list[Value]) -> Iterator[SourceBit]:
    """`target` holds the opcode with `values`, and does so afterwards."""
    plain = target.text()
    for index, name_id in enumerate(name_ids):
        if name_id not in SOURCE_MODIFIERS:
            continue
        source = SOURCE_MODIFIERS[name_id]
        for bit in range(SOURCE_MODIFIER_BITS):
            target.set(index, 1 << bit)
            text = target.text()
            before, after = lists(plain), lists(text)
            for name in before.keys() | after.keys():
                old = before.get(name) or ["0"] * len(after[name])
                new = after.get(name) or ["1"] * len(old)
                for place in (place for place in range(len(old)) if old[place] != new[place]):
                    owner = RESULT if (name, bit) == ("op_sel", 3) else source
                    yield SourceBit(index, bit, name, owner, (place, len(old)))
            for mark, spelling in (("-", "neg"), ("|", "abs"), ("sext(", "sext")):
                if text.count(mark) > plain.count(mark):
                    yield SourceBit(index, bit, spelling, source)
        target.set(index, values[index])


def temporal_hint_kind(target: Subtarget, name_ids: list[int]) -> str:
    """From gfx12 on, `LOAD`, `STORE` or `ATOMIC`: the names that its `th:` takes."""
    if CPOL not in name_ids:
        return ""
    target.set(name_ids.index(CPOL), 2)
    found = re.search(r"th:TH_([A-Z]+)", target.text())
    target.set(name_ids.index(CPOL), 0)
    return found[1] if found else ""
