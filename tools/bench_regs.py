"""Times the decoder beside `llvm-objdump -d`, and liveness at two sizes.

Build first: cargo build --release --bins --examples
"""

import subprocess
import tempfile
import zipfile
from pathlib import Path

from libraries import LIBRARIES, TOOLS, parse_arguments
from measure import LLVM_BIN, Command, median_cpu_seconds

RUNS = 3


def compare(examples: Path, name: str, files: list[Path]) -> None:
    """Each tool is one process with one thread, so start-up counts once."""
    objdump = LLVM_BIN / "llvm-objdump"
    commands: list[Command] = [[objdump, "-d", *files], [examples / "decode_only", *files]]
    instructions = int(subprocess.check_output(commands[1]))
    peer, ours = median_cpu_seconds(commands, RUNS)
    times = f"{peer:.2f} | {ours:.3f} | {peer / ours:.0f}"
    print(f"| {name} | {len(files):,} | {instructions:,} | {times} |", flush=True)


def main() -> None:
    examples = parse_arguments(__doc__)[0].parent / "examples"
    print("| Code objects | Files | Instructions | llvm-objdump, CPU s | gfxlens, CPU s | Ratio |")
    print("|---|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        zipfile.ZipFile(TOOLS.parent / "tests/data/corpus.zip").extractall(folder)
        compare(examples, "Triton corpus", sorted(Path(folder).glob("*.hsaco")))
    aiter = sorted(LIBRARIES["amd-aiter"].folder().rglob("*.co"))
    compare(examples, "amd-aiter, every fifth", aiter[::5])
    subprocess.run([examples / "liveness_scaling"], check=True)


if __name__ == "__main__":
    main()
