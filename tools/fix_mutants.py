"""Lets `check --fix` mend the mutants of mutate_corpus.py that `check` catches.

Each result must assemble, have no finding as text or as a code object, and differ from its mutant
only in nops, waits and hints. Triton's assembler is used, since LLVM 22's lacks some of gfx1250.
"""

import argparse
import json
import random
import re
import subprocess
import sys
import tempfile
import zipfile
from collections import Counter
from pathlib import Path
from typing import Any

from libraries import TOOLS
from mutate_corpus import Mutant, caught, mutants

FILLER = re.compile(r"\s*(s_nop|v_nop|s_wait\w*|s_delay_alu|s_clause)\b")
HINT = re.compile(r"\s*(s_delay_alu|s_clause)\b")


def check(gfxlens: Path, *arguments: str | Path) -> Any:
    command = [gfxlens, "check", *arguments, "--format=json", "--no-config", "-j1"]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout)


def is_clean(report: Any) -> bool:
    return bool(report["verdict"] == "clean" and not report["findings"])


def nops(lines: list[str]) -> int:
    """Their wait states."""
    found = (re.match(r"\s*(?:v_nop|s_nop (\w+))", line) for line in lines)
    return sum(1 + int(nop[1] or "0", 0) for nop in found if nop)


def only_gains_fillers(mutant: list[str], result: list[str]) -> bool:
    rest = iter(result)
    keeps_all = all(line in rest for line in mutant if not HINT.match(line))
    others = [[line for line in side if not FILLER.match(line)] for side in (mutant, result)]
    return keeps_all and others[0] == others[1]


def mend(gfxlens: Path, folder: Path, gpu: str, lines: list[str]) -> tuple[list[str], str | None]:
    """The result, and what is wrong with it."""
    from triton.backends.amd import compiler  # It takes a second to load.

    source, output, binary = (folder / name for name in ("in.s", "out.s", "out.o"))
    source.write_text("\n".join(lines))
    report = check(gfxlens, source, "--fix", "-o", output)
    result = output.read_text().split("\n")
    if not is_clean(report):
        return result, "is not mended"
    if not only_gains_fillers(lines, result):
        return result, "differs in more than nops, waits and hints"
    try:
        binary.write_bytes(compiler.assemble_amdgcn("\n".join(result), gpu, ""))
    except RuntimeError:
        return result, "does not assemble"
    report = check(gfxlens, output, binary)
    return result, None if is_clean(report) and report["kernels_checked"] == 2 else "is not clean"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gfxlens", type=Path, default=TOOLS.parent / "target/release/gfxlens")
    parser.add_argument("--only", default="", help="a part of the listings' names")
    parser.add_argument("--sample", type=int, help="this many mutants instead of all")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    corpus = zipfile.ZipFile(TOOLS.parent / "tests/data/corpus.zip")
    names = [name for name in corpus.namelist() if re.search(f"{arguments.only}.*amdgcn", name)]
    listings = {name: corpus.read(name).decode().split("\n") for name in names}
    chosen: list[tuple[str, Mutant]] = [
        (name, mutant)
        for name, lines in listings.items()
        for mutant in mutants([line.split(";")[0].strip() for line in lines])
    ]
    if arguments.sample is not None:
        chosen = random.Random(arguments.seed).sample(chosen, min(arguments.sample, len(chosen)))

    counts: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as folder:
        for name, lines in listings.items():
            if not (batch := [mutant for own, mutant in chosen if own == name]):
                continue
            gpu = re.findall(r"gfx\w+", name)[-1]
            # Compiled code can have warnings, which are mended too.
            unmutated, _ = mend(arguments.gfxlens, Path(folder), gpu, lines)
            flags = caught(arguments.gfxlens, lines, "", batch)
            for mutant in (each for each, flag in zip(batch, flags, strict=True) if flag):
                text = [*lines[: mutant.at], mutant.line, *lines[mutant.at + 1 :]]
                result, fault = mend(arguments.gfxlens, Path(folder), gpu, text)
                counts.update(caught=1, mended=fault is None, padded=nops(result) > nops(unmutated))
                if fault or nops(result) > nops(unmutated):
                    fault = fault or "gets more nops than the compiler's"
                    print(f"{name}:{mutant.at + 1}: with '{mutant.line}' it {fault}")
    figures = f"{counts['caught']:,} are caught and {counts['mended']:,} mended"
    print(f"Of {len(chosen):,} mutants, {figures}")
    print(f"{counts['padded']} results have more nops than the compiler's code needs")
    return int(not 0 < counts["mended"] == counts["caught"])


if __name__ == "__main__":
    sys.exit(main())
