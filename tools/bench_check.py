"""Times `check` beside `llvm-objdump -d`, and at two sizes. With --findings, counts its findings.

Build first: cargo build --release
"""

import json
import re
import struct
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

from libraries import Library, parse_arguments
from measure import LLVM_BIN, Command, median_cpu_seconds

RUNS = 3
ANY_VERDICT = (0, 1, 2)


def findings(gfxlens: Path, library: Library) -> None:
    command: list[str | Path] = [gfxlens, "check", library.folder(), "--format=json", "--no-config"]
    report = json.loads(subprocess.run(command, capture_output=True, check=False).stdout)
    counts = Counter((each["severity"], each["rule_id"]) for each in report["findings"])
    listed = ", ".join(
        f"{n:,} {rule} ({severity})" for (severity, rule), n in sorted(counts.items())
    )
    print(f"| {library.name} | {report['kernels_checked']:,} | {listed or 'none'} |", flush=True)


def code_objects(library: Library, scratch: Path) -> Iterator[Path]:
    """The loose ones, or else those in the library's bundles."""
    files = sorted(path for path in library.folder().rglob("*") if path.is_file())
    loose = [path for path in files if path.suffix == ".co"]
    yield from loose
    for data in (path.read_bytes() for path in files if not loose and not path.is_symlink()):
        for start in (match.start() for match in re.finditer(rb"CCOB[\x02\x03]\0\x01\0", data)):
            layout, header = ("<I", 24) if data[start + 4] == 2 else ("<Q", 32)
            packed = data[start + header : start + struct.unpack_from(layout, data, start + 8)[0]]
            bundle = subprocess.check_output(["zstd", "-dc", "--long=31"], input=packed)
            yield from unbundle(bundle, scratch)
        yield from unbundle(data, scratch)


def unbundle(data: bytes, scratch: Path) -> Iterator[Path]:
    """An AMDGPU ELF file ends with its section headers."""
    for start in (
        match.start() for match in re.finditer(rb"\x7fELF\x02\x01\x01@.{10}\xe0\0", data, re.S)
    ):
        offset, count = struct.unpack_from("<Q12xH", data, start + 40)
        path = scratch / f"{len(list(scratch.iterdir()))}.co"
        path.write_bytes(data[start : start + offset + 64 * count])
        yield path


def disassembler(files: list[Path]) -> Command:
    """One process if possible. llvm-objdump 22 crashes on some files only when given together."""
    objdump, quiet = LLVM_BIN / "llvm-objdump", subprocess.DEVNULL
    together: Command = [objdump, "-d", *files]
    if subprocess.run(together, stdout=quiet, stderr=quiet, check=False).returncode == 0:
        return together
    return ["sh", "-ec", 'for file; do "$0" -d "$file"; done', objdump, *files]


def compare(gfxlens: Path, library: Library) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        files = list(code_objects(library, Path(scratch)))
        peer = disassembler(files)
        times = median_cpu_seconds([peer, [gfxlens, "check", *files]], RUNS, ANY_VERDICT)
    figures = f"{times[0]:.2f} | {times[1]:.2f} | {times[0] / times[1]:.1f}"
    print(f"| {library.name} | {len(files):,} | {figures} |", flush=True)


def straight(index: int) -> str:
    a, b = 32 + index * 7 % 200, 32 + index * 11 % 200
    return (
        f"ds_load_b32 v{a}, v31\nv_wmma_f32_16x16x32_f16 v[0:7], v[8:15], v[16:23], v[0:7]\n"
        f"s_wait_dscnt 0\nv_exp_f32 v{b}, v{a}\nv_nop\n"
    )


def branchy(index: int) -> str:
    """An inner loop, and a branch over its wait."""
    a = 32 + index * 7 % 200
    load = f"1: global_load_b32 v{a}, v31, s[0:1]\n"
    return load + "s_cbranch_scc0 2f\ns_wait_loadcnt 3\ns_cbranch_scc1 1b\n2: v_nop\n"


def scaling(gfxlens: Path, part: Callable[[int], str]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        paths = [Path(scratch, f"{size}.s") for size in (5, 10_000, 100_000)]
        for path in paths:
            body = "".join(part(index) for index in range(int(path.stem) // 5))
            expert = "s_setreg_imm32_b32 hwreg(HW_REG_WAVE_SCHED_MODE, 0, 2), 2"
            path.write_text(f"k:\n{expert}\ntop:\n{body}s_cbranch_vccz top\ns_endpgm\n")
        commands: list[list[str | Path]] = [
            [gfxlens, "check", "--gpu=gfx1250", path] for path in paths
        ]
        start, small, large = median_cpu_seconds(commands, 9, ANY_VERDICT)
    small, large = small - start, large - start
    print(
        f"{part.__name__}: {small * 1e3:.0f} ms and {large * 1e3:.0f} ms, {large / small:.1f} times"
    )


def main() -> None:
    counts_findings = "--findings" in sys.argv
    sys.argv = [argument for argument in sys.argv if argument != "--findings"]
    gfxlens, libraries = parse_arguments(__doc__)
    for library in libraries:
        (findings if counts_findings else compare)(gfxlens, library)
    for part in [] if counts_findings else [straight, branchy]:
        scaling(gfxlens, part)


if __name__ == "__main__":
    main()
