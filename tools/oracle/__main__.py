"""Scores gfx1250 loops with AMD's static simulator, the one inside triton==3.9.0 (Linux x86-64).

It prints a line of JSON for the hottest loop of each listing. LLVM IR (.ll, .llir) is compiled
instead. The simulator believes the waits and hints that it is given: it judges speed, not safety.
"""

import argparse
import json
from pathlib import Path

from .loops import hot_loop
from .simulator import TRACE, Simulator


def main() -> None:
    parser = argparse.ArgumentParser("python3 -m oracle", description=__doc__)
    add = parser.add_argument
    add("files", nargs="+", type=Path)
    add("--label", help="score the loop that starts here")
    add("--annotate", action="store_true", help="print the loop with the simulator's comments")
    add("--trace", action="store_true", help="log each instruction on standard error")
    add("--refit", action="store_true", help="let LLVM insert its own waits, nops and hints")
    add("--set", action="append", default=[], metavar="NAME=VALUE", help="an option of LLVM")
    arguments = parser.parse_args()
    simulator = Simulator(arguments.set + (TRACE if arguments.trace else []))
    for path in arguments.files:
        label = None
        try:
            if path.suffix in (".ll", ".llir"):
                score = simulator.compile(path.read_text())
            else:
                loop = hot_loop(path.read_text(), arguments.label)
                label, score = loop.label, simulator.score(loop, arguments.refit)
        except (OSError, ValueError) as error:
            raise SystemExit(f"{path}: {error}") from error
        record = {"file": path.name, "label": label} | score.metrics
        print(score.annotated if arguments.annotate else json.dumps(record))


if __name__ == "__main__":
    main()
