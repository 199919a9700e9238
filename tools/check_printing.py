"""Assembles each instruction that `gfxlens show` prints for a sample of each real library.

It must give its own bytes. Bits that the opcode does not use may differ, but only as they do when
LLVM's assembler is given the text of LLVM's disassembler.
"""

import json
import re
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

from libraries import Library, parse_arguments
from measure import LLVM_BIN, Command

SAMPLE_BYTES = 6 << 20
MAX_FILE_BYTES = 2 << 20
DISASSEMBLY = re.compile(r"^\t(.*?)\s*// ([0-9A-F]+):((?: [0-9A-F]{8})+)", re.MULTILINE)
ENCODING = re.compile(r"encoding: \[(.*?)\]")
LABEL = re.compile(r"\.L([0-9a-f]+)$")


@dataclass(frozen=True)
class Printed:
    ours: str
    theirs: str
    encoding: bytes


def output_of(command: Command, text: str = "") -> str:
    return subprocess.run(command, input=text, capture_output=True, text=True, check=False).stdout


def sample(gfxlens: Path, library: Library, scratch: Path) -> list[Path]:
    """Every nth of the smaller code objects, or else the smallest."""
    output_of([gfxlens, "extract", library.folder(), "-o", scratch])
    files = sorted(scratch.glob("*.co"))
    small = [file for file in files if file.stat().st_size <= MAX_FILE_BYTES]
    step = sum(file.stat().st_size for file in small) // SAMPLE_BYTES + 1
    return small[::step] or [min(files, key=lambda file: file.stat().st_size)]


def halves_of(gpu: str) -> str:
    """The feature by which LLVM names the halves of a VGPR, as in `v1.h`."""
    return "+real-true16" if re.match(r"gfx1[1-9]", gpu) else "-real-true16"


def collect(gfxlens: Path, file: Path, found: dict[tuple[str, int], set[Printed]]) -> None:
    """Adds the instructions of a code object to those of its GPU and wave size."""
    shown = json.loads(output_of([gfxlens, "show", "--all", "--format", "json", file]))
    if not shown["kernels"]:
        return
    halves = f"--mattr={halves_of(shown['kernels'][0]['target'])}"
    theirs = {
        int(address, 16): (text, b"".join(bytes.fromhex(word)[::-1] for word in words.split()))
        for text, address, words in DISASSEMBLY.findall(
            output_of([LLVM_BIN / "llvm-objdump", "-dz", halves, file])
        )
    }
    for kernel in shown["kernels"]:
        mode = kernel["target"].split(":")[0], kernel["wave_size"]
        for each in kernel["code"]:
            if not each["is_padding"]:
                text, encoding = theirs.get(each["address"], ("", b""))
                found[mode].add(Printed(with_offset(each["text"], each["address"]), text, encoding))


def with_offset(text: str, address: int) -> str:
    """A branch with its distance in dwords in the place of its label."""
    return LABEL.sub(lambda label: str((int(label[1], 16) - address - 4) // 4 & 0xFFFF), text)


def assemble(gpu: str, lanes: int, lines: list[str]) -> list[bytes]:
    """For each line its bytes, which are empty if it is refused."""
    command: Command = [LLVM_BIN / "llvm-mc", "-triple=amdgcn-amd-amdhsa", "-show-encoding"]
    options = [f"-mcpu={gpu}", f"-mattr=+wavefrontsize{lanes},{halves_of(gpu)}"]
    text = output_of([*command, *options], "".join(f'{line}\n.ident ""\n' for line in lines))
    matches = (ENCODING.search(part) for part in text.split(".ident")[:-1])
    return [bytes(int(byte, 16) for byte in m[1].split(",")) if m else b"" for m in matches]


def differs_only_as_llvm(original: bytes, own: bytes, llvms: bytes) -> bool:
    if not len(original) == len(own) == len(llvms):
        return False
    return all((a ^ b) & ~(a ^ c) == 0 for a, b, c in zip(original, own, llvms, strict=True))


def check(gfxlens: Path, library: Library) -> Counter[str]:
    found: dict[tuple[str, int], set[Printed]] = defaultdict(set)
    with tempfile.TemporaryDirectory() as scratch:
        for file in sample(gfxlens, library, Path(scratch)):
            collect(gfxlens, file, found)
    counts: Counter[str] = Counter()
    for (gpu, lanes), distinct in found.items():
        cases = list(distinct)
        ours = assemble(gpu, lanes, [case.ours for case in cases])
        theirs = assemble(gpu, lanes, [case.theirs for case in cases])
        for case, own, llvms in zip(cases, ours, theirs, strict=True):
            if not case.encoding:
                counts["unknown to LLVM"] += 1
            elif own == case.encoding:
                counts["same"] += 1
            elif differs_only_as_llvm(case.encoding, own, llvms):
                counts["unused bits"] += 1
            else:
                counts["faults"] += 1
                print(f"{gpu}: {case.ours}: {case.encoding.hex()} became {own.hex() or 'nothing'}")
    return counts


def main() -> None:
    gfxlens, libraries = parse_arguments(__doc__)
    total: Counter[str] = Counter()
    for library in libraries:
        counts = check(gfxlens, library)
        print(library.name, *(f"{n:,} {kind}" for kind, n in counts.items()), sep=", ", flush=True)
        total += counts
    print(f"{total.total():,} distinct instructions, {total['faults']} faults")
    sys.exit(1 if total["faults"] or not total["same"] else 0)


if __name__ == "__main__":
    main()
