"""Deletes or weakens each nop and wait of the corpus in turn, and counts what `check` catches.

Each mutant that passes gets a reason from the instructions around it, by rules that share nothing
with `check`. Those without one count as missed, and `--show` prints them.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import zipfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from libraries import TOOLS
from surplus import guards_a_register, reason

# The largest count that is still a wait, where it is not 62.
LARGEST = {"va_vdst": 14, "vm_vsrc": 6, "kmcnt": 30, "sa_sdst": 0, "va_vcc": 0, "va_sdst": 0}
JUDGED = ("loadcnt", "vmcnt", "dscnt", "lgkmcnt", "kmcnt", "xcnt", "va_vdst", "vm_vsrc")
FIELD = re.compile(r"(?:depctr_)?(\w+)\((\d+)\)")


@dataclass(frozen=True)
class Mutant:
    at: int
    kind: str
    is_deletion: bool
    line: str


def statements(listing: str) -> tuple[list[str], str]:
    """The labels and instructions of the kernel, and its descriptor."""
    code = listing[: listing.index(".amdhsa_kernel")]
    lines = [line.split(";")[0].strip() for line in code.splitlines()]
    kept = [line for line in lines if re.match(r"\w|\.LBB|\.amdgcn_target", line)]
    descriptor = re.search(r"\.amdhsa_kernel .*\.end_amdhsa_kernel\n", listing, re.DOTALL)
    assert descriptor
    return kept, descriptor[0] + "".join(re.findall(r"\s\.set .*\n", listing))


def mutants(lines: list[str]) -> Iterator[Mutant]:
    for at, line in enumerate(lines):
        name, _, operands = line.partition(" ")
        if name == "v_nop":
            yield Mutant(at, name, True, "")
        elif name == "s_wait_loadcnt_dscnt":
            for kind, unit in ("loadcnt", 1 << 8), ("dscnt", 1):
                yield Mutant(at, kind, True, f"{name} {int(operands, 0) | 63 * unit}")
                yield Mutant(at, kind, False, f"{name} {int(operands, 0) + unit}")
        elif name.startswith("s_wait") and "(" in operands:
            for field in FIELD.finditer(operands):
                kind, count = field[1], int(field[2])
                others = operands.replace(field[0], "").strip()
                yield Mutant(at, kind, True, others and f"{name} {others}")
                if count < LARGEST.get(kind, 14 if kind == "lgkmcnt" else 62):
                    weaker = line.replace(f"{kind}({count})", f"{kind}({count + 1})")
                    yield Mutant(at, kind, False, weaker)
        elif name.startswith("s_wait") or name == "s_nop":
            kind = re.sub("s_wait(cnt)?_", "", name)
            head, _, last = line.rpartition(" ")
            count = int(last, 0) + (-1 if name == "s_nop" else 1)
            yield Mutant(at, kind, True, "")
            if 0 <= count <= LARGEST.get(kind, 62):
                yield Mutant(at, kind, False, f"{head} {count}")


def caught(gfxlens: Path, lines: list[str], tail: str, batch: list[Mutant]) -> list[bool]:
    """Whether each has more errors and warnings than the original."""
    with tempfile.TemporaryDirectory() as folder:
        for index, mutant in enumerate([*batch, Mutant(0, "", False, lines[0])]):
            text = [*lines[: mutant.at], mutant.line, *lines[mutant.at + 1 :], tail]
            Path(folder, f"{index}.s").write_text("\n".join(text))
        command: list[str | Path] = [gfxlens, "check", folder, "--format=json", "--no-config"]
        report = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout)
    assert report["kernels_checked"] == len(batch) + 1
    counts = Counter(int(Path(finding["file"]).stem) for finding in report["findings"])
    return [counts[index] > counts[len(batch)] for index in range(len(batch))]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gfxlens", type=Path, default=TOOLS.parent / "target/release/gfxlens")
    parser.add_argument("--only", default="", help="a part of the listings' names")
    parser.add_argument("--show", action="store_true")
    arguments = parser.parse_args()
    outcomes: dict[str, Counter[str]] = defaultdict(Counter)
    confirmed: list[bool] = []
    corpus = zipfile.ZipFile(TOOLS.parent / "tests/data/corpus.zip")
    for name in (
        name for name in corpus.namelist() if re.search(f"{arguments.only}.*amdgcn", name)
    ):
        lines, tail = statements(corpus.read(name).decode())
        batch = list(mutants(lines))
        for mutant, is_caught in zip(
            batch, caught(arguments.gfxlens, lines, tail, batch), strict=True
        ):
            why = "caught" if is_caught else reason(lines, mutant.at, mutant.kind, mutant.line)
            outcomes[mutant.kind][why or "missed"] += 1
            if is_caught and mutant.kind in JUDGED and outcomes[mutant.kind]["caught"] % 25 == 0:
                confirmed.append(guards_a_register(lines, mutant.at, mutant.line))
            if arguments.show and not why:
                print(f"{name}:{mutant.at}: {mutant.kind}: {lines[mutant.at]} -> {mutant.line}")

    print("| Kind | Mutants | Caught | Missed | Guard no register |\n|---|--:|--:|--:|---|")
    for kind, counts in sorted(outcomes.items()):
        rest = [
            f"{n:,} {why}" for why, n in counts.most_common() if why not in ("caught", "missed")
        ]
        figures = f"{counts.total():,} | {counts['caught']:,} | {counts['missed']}"
        print(f"| `{kind}` | {figures} | {', '.join(rest)} |")
    total: Counter[str] = sum(outcomes.values(), Counter())
    guarding = total["caught"] + total["missed"]
    share = total["caught"] / guarding
    print(f"Of {total.total():,} mutants, {guarding:,} guard a register; {share:.2%} are caught")
    print(f"The second opinion also objects to {sum(confirmed)} of {len(confirmed)} caught ones")
    return int(share < 0.99)


if __name__ == "__main__":
    sys.exit(main())
