"""Runs LLVM 24's wait and hazard passes on scheduled loops, and counts what they still add.

A wait that is added or tightened counts once, and nops count by their wait states. The block behind
each loop is included. The exit code is 1 if a scheduled loop gets more of any kind than its
original. Any other option goes to `gfxlens schedule`, such as --cross-barriers or --effort=8000.
Build first: cargo build --release
"""

import argparse
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

from compare_timeline import golden, unpack
from libraries import TOOLS
from oracle.additions import Addition, LatePasses
from oracle.loops import Loop, hot_loop

SCHEDULED = ".out.amdgcn"


def show(title: str, loop: Loop, addition: Addition, context: int) -> None:
    lines = loop.body + loop.behind
    place = "in" if addition.at < len(loop.body) else "behind"
    had = "none" if addition.had is None else addition.had
    print(f"{title}, {place} the loop: {addition.kind} {addition.wanted}, where it has {had}")
    # Before the first instruction comes the last one of the iteration before.
    for line in (loop.body + lines[: addition.at])[-context:] if context else []:
        print(f"    {line}")
    print(f"  > {lines[addition.at]}\n")


def added(passes: LatePasses, listing: Path, context: int | None) -> Counter[str]:
    try:
        loop = hot_loop(listing.read_text())
        additions = passes.additions(loop)
    except (OSError, ValueError) as error:
        raise SystemExit(f"{listing}: {error}") from error
    totals: Counter[str] = Counter()
    for addition in additions:
        totals[addition.kind] += addition.count
        if context is not None:
            show(listing.name, loop, addition, context)
    return totals


def check(folder: Path, names: list[str], context: int | None) -> bool:
    passes = LatePasses()
    before = [added(passes, folder / f"{name}.amdgcn", context) for name in names]
    after = [added(passes, folder / f"{name}{SCHEDULED}", context) for name in names]
    surplus = [new - old for old, new in zip(before, after, strict=True)]
    print("| Kind | Added to originals | In loops | Added to scheduled | In loops | Worse loops |")
    print("|---|--:|--:|--:|--:|--:|")
    for kind in sorted({kind for totals in before + after for kind in totals}):
        old, new, worse = (
            [t[kind] for t in group if t[kind]] for group in (before, after, surplus)
        )
        print(f"| {kind} | {sum(old)} | {len(old)} | {sum(new)} | {len(new)} | {len(worse)} |")
    print(f"\nLLVM adds more to {sum(map(bool, surplus))} of {len(names)} scheduled loops")
    for name, more in zip(names, surplus, strict=True):
        if more:
            print(f"  {name}: {', '.join(f'{count} {kind}' for kind, count in more.items())}")
    return not any(surplus)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    add = parser.add_argument
    add("--gfxlens", type=Path, default=TOOLS.parent / "target/release/gfxlens")
    add("--scheduled", type=Path, metavar="FOLDER", help=f"has NAME{SCHEDULED} and NAME.amdgcn")
    add("--only", default="", help="a part of the loops' names")
    add("--show", type=int, nargs="?", const=6, metavar="LINES", help="each addition in context")
    arguments, flags = parser.parse_known_args()
    if arguments.scheduled and flags:
        parser.error(f"nothing is scheduled with --scheduled, so {flags[0]} has no effect")
    with tempfile.TemporaryDirectory() as temporary:
        folder = arguments.scheduled or Path(temporary)
        found = sorted(path.name.removesuffix(SCHEDULED) for path in folder.glob(f"*{SCHEDULED}"))
        names = [
            n for n in (found if arguments.scheduled else golden("corpus")) if arguments.only in n
        ]
        if not names:
            parser.error("there is no such loop")
        if not arguments.scheduled:
            unpack(folder)
            for name in names:
                files = [folder / f"{name}.amdgcn", "-o", folder / f"{name}{SCHEDULED}"]
                command = [arguments.gfxlens.resolve(), "schedule", *files, *flags]
                subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        raise SystemExit(0 if check(folder, names, arguments.show) else 1)


if __name__ == "__main__":
    main()
