"""Times the Python package: a call of `occupancy`, the command's start, and `scan` of each PATH.

Install a release build first: pip install .
"""

import argparse
import statistics
import sys
import timeit
from pathlib import Path

from measure import median_wall_seconds

import gfxlens

RUNS = 9
CALLS = 100_000

QUERIES = [
    'occupancy("gfx942", vgprs=130)',
    'occupancy("MI300X", vgprs=130, sgprs=64, lds_bytes=32768, workgroup_size=512)',
    'occupancy("gfx1250", vgprs=531, lds_bytes=71632, workgroup_size=128)',
    'occupancy("RX 7900 XTX", vgprs=97, wave_size=64, cu_mode=True)',
]


def median_seconds(statement: str, calls: int, **names: object) -> float:
    # timeit turns the garbage collector off, which no user does.
    timer = timeit.Timer(statement, "import gc; gc.enable()", globals=vars(gfxlens) | names)
    return statistics.median(timer.repeat(RUNS, calls)) / calls


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, metavar="PATH")
    paths = parser.parse_args().paths
    for query in QUERIES:
        print(f"{median_seconds(query, CALLS) * 1e6:6.2f} us  {query}")
    start = median_wall_seconds([sys.executable, "-m", "gfxlens", "--version"], RUNS)
    print(f"{start * 1e3:6.1f} ms  python -m gfxlens --version")
    for path in paths:
        seconds = median_seconds("scan(path)", 1, path=path)
        print(f"{seconds * 1e3:6.1f} ms  scan of {len(gfxlens.scan(path))} kernels in {path.name}")


if __name__ == "__main__":
    main()
