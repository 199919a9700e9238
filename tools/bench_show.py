"""Times `show --all` beside `llvm-objdump -d`, both printing, on real libraries.

Build first: cargo build --release
"""

import subprocess
import tempfile
from pathlib import Path

from libraries import Library, parse_arguments
from measure import LLVM_BIN, Command, median_cpu_seconds

RUNS = 3

# llvm-objdump takes about ten seconds for this much.
MAX_SAMPLE_BYTES = 24 << 20


def sample(gfxlens: Path, library: Library, scratch: Path) -> tuple[list[Path], int]:
    """Every nth of the library's code objects, and that n."""
    command: Command = [gfxlens, "extract", library.folder(), "-o", scratch]
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
    files = sorted(scratch.glob("*.co"))
    step = sum(file.stat().st_size for file in files) // MAX_SAMPLE_BYTES + 1
    return files[::step], step


def main() -> None:
    gfxlens, libraries = parse_arguments(__doc__)
    print("| Library | Files | llvm-objdump, CPU s | gfxlens, CPU s | Ratio |")
    print("|---|--:|--:|--:|--:|")
    for library in libraries:
        with tempfile.TemporaryDirectory() as scratch:
            files, step = sample(gfxlens, library, Path(scratch))
            peer: Command = [LLVM_BIN / "llvm-objdump", "-d", *files]
            command: Command = [gfxlens, "show", "--all", "-j1", *files]
            theirs, ours = median_cpu_seconds([peer, command], RUNS)
        name = library.name + (f", one in {step}" if step > 1 else "")
        figures = f"{theirs:.2f} | {ours:.2f} | {theirs / ours:.1f}"
        print(f"| {name} | {len(files):,} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
