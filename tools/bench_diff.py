"""Times `diff` of each library with itself and with its saved scan, which must both be clean.

For bitsandbytes, it also compares the builds for three releases of ROCm.
Build first: cargo build --release
"""

import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from libraries import parse_arguments
from measure import Command, median_cpu_seconds

RUNS = 3


def diff(gfxlens: Path, old: Path, new: Path, *options: str) -> Command:
    return [gfxlens, "diff", old, new, "--no-config", "--format", "json", *options]


def report(command: Command) -> dict[str, Any]:
    found: dict[str, Any] = json.loads(
        subprocess.run(command, capture_output=True, check=False).stdout
    )
    return found


def waves(change: dict[str, Any]) -> tuple[float, float]:
    return change["old"]["waves_per_simd"], change["new"]["waves_per_simd"]


def compare_releases(gfxlens: Path, folder: Path) -> None:
    for releases in [("71", "72"), ("72", "714")]:
        old, new = (folder / f"bitsandbytes/libbitsandbytes_rocm{each}.so" for each in releases)
        command = diff(gfxlens, old, new, "--gpu", "gfx942", "--demangle")
        found, with_code = report([*command, "--no-code"]), report(command)
        if found["verdict"] != with_code["verdict"]:
            raise SystemExit("the code changed the verdict, although nothing is denied")
        changed = [change for change in found["changes"] if change["old"] and change["new"]]
        lost = sum(after < before for before, after in map(waves, changed))
        gained = sum(after > before for before, after in map(waves, changed))
        first = ", ".join(
            "{} {:g} -> {:g}".format(change["new"]["demangled"].split("<")[0], *waves(change))
            for change in changed[:2]
        )
        counts = f"{len(changed)} changed, {lost} lost waves, {gained} gained"
        print(f"{' to '.join(releases)}: {found['verdict']}; {counts}; first: {first}")
        print(
            f"  {sum(bool(change['warnings']) for change in with_code['changes'])} with worse code"
        )


def main() -> None:
    gfxlens, libraries = parse_arguments(__doc__)
    print("| Library | Kernels | scan, CPU s | Against itself | Against its saved scan |")
    print("|---|--:|--:|--:|--:|")
    for library in libraries:
        folder = library.folder()
        scan: Command = [gfxlens, "scan", folder, "--format", "json"]
        with tempfile.NamedTemporaryFile() as saved:
            subprocess.run(scan, stdout=saved, check=True)
            diffs = [diff(gfxlens, old, folder) for old in (folder, Path(saved.name))]
            for found in map(report, diffs):
                if found["changes"] or found["kernels_matched"] != library.kernels:
                    raise SystemExit(f"{library.name}: it differs from itself")
            scanning, *others = median_cpu_seconds([scan, *diffs], RUNS)
        ratios = " | ".join(f"{seconds / scanning:.1f}" for seconds in others)
        print(f"| {library.name} | {library.kernels:,} | {scanning:.3f} | {ratios} |")
    for library in libraries:
        if library.name == "bitsandbytes-linux":
            compare_releases(gfxlens, library.folder())


if __name__ == "__main__":
    main()
