"""Downloads real libraries and compares every row of `gfxlens scan` with the expected table.

A wheel is scanned twice: unpacked, and as it is.
"""

import csv
import hashlib
import subprocess
import sys
from pathlib import Path

from libraries import CACHE, Library, parse_arguments

# After the file. Up to wave_size, they are the columns of peer-scan.sh.
COLUMNS = [
    "bundle",
    "target",
    "name",
    "vgprs",
    "agprs",
    "sgprs",
    "lds_bytes",
    "scratch_bytes",
    "vgpr_spills",
    "sgpr_spills",
    "max_workgroup_size",
    "wave_size",
    "vgprs_requested",
    "sgprs_requested",
    "accum_offset",
    "symbol_bytes",
]


def scanned_table(gfxlens: Path, path: Path) -> list[bytes]:
    command = [str(gfxlens), "scan", str(path), "--format", "csv"]
    lines = []
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout is not None
        for row in csv.DictReader(process.stdout):
            file = row["member"] or row["file"].removeprefix(f"{path}/")
            lines.append(",".join([file, *(row[column] for column in COLUMNS)]).encode() + b"\n")
    if process.returncode != 0:
        raise SystemExit(f"gfxlens exited with {process.returncode} on {path}")
    return sorted(lines)


def agrees(gfxlens: Path, library: Library, path: Path) -> bool:
    lines = scanned_table(gfxlens, path)
    table = b"".join(lines)
    if len(lines) == library.kernels and hashlib.sha256(table).hexdigest() == library.table_sha256:
        print(f"{path.name}: {len(lines)} rows, as expected")
        return True
    saved = CACHE / f"{path.name}.csv"
    saved.write_bytes(table)
    print(f"{path.name}: {len(lines)} rows of {library.kernels}, NOT as expected")
    print(f"  compare {saved} with the output of tools/peer-scan.sh {library.folder()}")
    return False


def main() -> int:
    gfxlens, libraries = parse_arguments(__doc__)
    results = []
    for library in libraries:
        paths = [library.folder(), library.package()] if library.is_wheel else [library.folder()]
        results += [agrees(gfxlens, library, path) for path in paths]
    if not all(results):
        return 1
    print(f"{sum(library.kernels for library in libraries)} rows agree")
    return 0


if __name__ == "__main__":
    sys.exit(main())
