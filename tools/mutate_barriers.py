"""Deletes each barrier of the corpus, and each wait that guards LDS, and asks `memory`."""

import re
import subprocess
import tempfile
import zipfile
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from compare_timeline import DATA
from libraries import parse_arguments

BARRIER = re.compile(r"\s+s_barrier(_signal|_wait)?\b")
LDS_DONE = re.compile(r"lgkmcnt\(0\)|dscnt 0x0\b|dscnt 0x\w*00\b")
ANY_LDS_WAIT = re.compile(r"\s+s_wait.*(lgkmcnt|dscnt)")
COPY = re.compile(r"_load_lds|_load_dword.* lds\b")


class Mutant(NamedTuple):
    kind: str
    # The new text of some lines, by their index.
    changes: dict[int, str]


def without(line: str, counter: str) -> str:
    """The wait for the other counters alone."""
    if both := re.fullmatch(r"(\s+s_wait_\w+cnt)_dscnt (\w+)", line):
        return f"{both[1]} {int(both[2], 0) >> 8}"
    rest = re.sub(rf"\s*{counter}\(\d+\)", "", line)
    return rest if "cnt(" in rest else ""


def mutants(lines: list[str]) -> Iterator[Mutant]:
    has_copies = any(COPY.search(line) for line in lines)
    barriers = [at for at, line in enumerate(lines) if BARRIER.match(line)]
    last_lds_wait = None
    for at, line in enumerate(lines):
        if at in barriers and "_wait" not in line:
            partner = [barriers[barriers.index(at) + 1]] if "_signal" in line else []
            yield Mutant("Barrier", dict.fromkeys([at, *partner], ""))
            if last_lds_wait is not None and LDS_DONE.search(lines[last_lds_wait]):
                weakened = without(lines[last_lds_wait], "lgkmcnt")
                yield Mutant("LDS wait before a barrier", {last_lds_wait: weakened})
        if at in barriers or ANY_LDS_WAIT.match(line):
            last_lds_wait = None if at in barriers else at
        if wait := re.match(r"\s+(s_wait_(async|tensor)cnt)", line):
            yield Mutant(wait[1], {at: ""})
        if has_copies and re.match(r"\s+s_waitcnt.*vmcnt", line):
            yield Mutant("vmcnt, in kernels with copies", {at: without(line, "vmcnt")})


def is_reported(gfxlens: Path, lines: list[str], mutant: Mutant) -> bool:
    text = "\n".join(mutant.changes.get(at, line) for at, line in enumerate(lines))
    [size] = re.findall(r"\.max_flat_workgroup_size: (\d+)", text)
    with tempfile.TemporaryDirectory() as folder:
        listing = Path(folder, "k.s")
        listing.write_text(text)
        command = [str(gfxlens), "memory", str(listing), "--no-config", f"--workgroup-size={size}"]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode == 2:
        raise RuntimeError(f"{mutant}: {done.stderr}")
    return "[lds-race" in done.stdout


def main() -> None:
    gfxlens = parse_arguments(__doc__)[0]
    archive = zipfile.ZipFile(DATA / "corpus.zip")
    names = [name for name in archive.namelist() if name.endswith(".amdgcn")]
    listings = [archive.read(name).decode().splitlines() for name in names]
    cases = [(lines, mutant) for lines in listings for mutant in mutants(lines)]
    with ThreadPoolExecutor(2) as pool:
        outcomes = list(pool.map(lambda case: is_reported(gfxlens, *case), cases))
    kinds = [mutant.kind for _, mutant in cases]
    reported = Counter(kind for kind, outcome in zip(kinds, outcomes, strict=True) if outcome)
    print("| Deleted | Mutants | Reported |\n|---|--:|--:|")
    for kind, count in Counter(kinds).items():
        print(f"| {kind} | {count} | {reported[kind]} |")


if __name__ == "__main__":
    main()
