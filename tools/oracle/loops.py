"""Cuts a loop out of assembly text. It shares nothing with gfxlens, which it is to judge."""

import re
from dataclasses import dataclass, field
from itertools import takewhile

BRANCH = re.compile(r"s_c?branch")
MATRIX = re.compile(r"v_(s?wmma|s?mfma)")


@dataclass(frozen=True)
class Loop:
    label: str | None
    lead_in: list[str]
    body: list[str]
    behind: list[str] = field(default_factory=list)  # what it falls into, up to the next branch


def statements(text: str) -> list[str]:
    """Labels, which end in a colon, and instructions."""
    text = re.sub(r"\.amdgpu_metadata.*?\.end_amdgpu_metadata|/\*.*?\*/", "", text, flags=re.S)
    lines = (" ".join(re.split(";|//", line)[0].split()) for line in text.splitlines())
    return [line.replace(" ,", ",") for line in lines if re.match(r"[\w.$]+:$|[a-z]+_\w+", line)]


def instructions(items: list[str]) -> list[str]:
    return [item for item in items if not item.endswith(":")]


def hot_loop(text: str, label: str | None = None) -> Loop:
    """The loop at `label`, or else the innermost one with the most matrix instructions.

    A loop of several blocks is one straight line, and a text without a loop is a loop's body.
    """
    items = statements(text)
    starts = {item[:-1]: at for at, item in enumerate(items) if item.endswith(":")}
    spans: dict[str, range] = {}
    for at, item in enumerate(items):
        target = item.split()[-1]
        start = starts.get(target, at)
        # A jump back from a cold block behind the end is no loop.
        if BRANCH.match(item) and start < at and "s_endpgm" not in items[start:at]:
            spans[target] = range(start, at + 1)
    if label is not None and label not in spans:
        raise ValueError(f"no loop starts at {label}")
    if not spans:
        return Loop(None, [], instructions(items))

    def is_innermost(name: str) -> bool:
        span = spans[name]
        return not any(span.start < s.start and s.stop < span.stop for s in spans.values())

    def weight(name: str) -> tuple[int, int]:
        return sum(bool(MATRIX.match(items[at])) for at in spans[name]), len(spans[name])

    label = label or max(filter(is_innermost, spans), key=weight)
    span = spans[label]
    before, body = items[: span.start], items[span.start : span.stop]
    rest = [] if body[-1].startswith("s_branch") else instructions(items[span.stop :])
    behind = takewhile(lambda line: not re.match("s_c?branch|s_endpgm|s_set_?pc", line), rest)
    return Loop(label, instructions(before), instructions(body), list(behind))
