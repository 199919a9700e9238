"""`diff` as a gate: two releases of llama.cpp, its baseline, and many variants and budgets.

The code of the releases is compared for gfx942 alone, and the baseline is that of all three GPUs.
Build first: cargo build --release
"""

import json
import os
import random
import subprocess
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from bench_diff import diff
from libraries import LIBRARIES, TOOLS, Library, parse_arguments
from measure import Command

EARLIER = Library(
    name="cyllama-rocm-0-5",
    requirement="cyllama-rocm==0.5.0",
    download_sha256="c5adf15cc5afabc8f143b6833d081277ffea064ec3153cbdbfde26af1108ea62",
    kernels=20376,
    table_sha256="",
    platform="manylinux_2_35_x86_64",
)


def timed(command: Command) -> tuple[bytes, float]:
    """Its output, and its CPU seconds."""
    before = os.times()
    output = subprocess.run(command, capture_output=True, check=False).stdout
    after = os.times()
    return output, sum(after[2:4]) - sum(before[2:4])


def describe(title: str, command: Command) -> None:
    output, seconds = timed(command)
    found = json.loads(output)
    changes = found["changes"]
    causes = Counter(cause for change in changes for cause in change["causes"])
    warnings = Counter(cause for change in changes for cause in change["warnings"])
    regressions = sum(change["regression"] for change in changes)
    renamed = sum(rename["kernels"] for rename in found["renames"])
    print(f"{title}: {found['verdict']}, {regressions} regressions, {seconds:.2f} CPU s")
    if causes or warnings:
        print(f"  {renamed} renamed; causes {dict(causes)}; passing {dict(warnings)}")
    for remark in found["remarks"]:
        print(f"  {remark}")


def releases(gfxlens: Path, scratch: Path) -> None:
    old, new = (
        next(library.folder().glob("*.libs/libggml-hip-*.so"))
        for library in (EARLIER, LIBRARIES["cyllama-rocm"])
    )
    describe("0.5.0 to 0.7.0 without code", diff(gfxlens, old, new, "--no-code"))
    describe("0.5.0 to 0.7.0 for gfx942", diff(gfxlens, old, new, "--gpu", "gfx942"))
    text, seconds = timed([gfxlens, "scan", new, "--format", "baseline"])
    print(f"baseline of 0.7.0: {len(text) / 1e6:.2f} MB, {seconds:.1f} CPU s")
    (scratch / "kernels.json").write_bytes(text)
    describe("0.7.0 against it", diff(gfxlens, scratch / "kernels.json", new))

    names = sorted({line.split('"')[1] for line in text.decode().splitlines() if line[:2] == '["'})
    budget = '[[diff.budget]]\nkernel = "{}"\nmax_vgprs = 512\nreason = "none"\n'
    (scratch / "gfxlens.toml").write_text("".join(map(budget.format, names[:2000])))
    options = ["--format", "json", "--config", str(scratch / "gfxlens.toml")]
    command: Command = [gfxlens, "diff", new, new, *options]
    describe("0.7.0 against itself with 2,000 budgets", command)


def variants(sample: dict[str, Any], count: int, sgprs: int) -> list[dict[str, Any]]:
    """The same sizes for each `sgprs`, under other hashes."""
    sizes, hashes, kernels = random.Random(1), random.Random(sgprs), []
    for _ in range(count):
        vgprs, digest = sizes.randrange(24, 250), hashes.randbytes(32).hex()
        place = {"file": f"cache/{digest}/fa.hsaco", "triton_hash": digest, "dynamic_lds_bytes": 0}
        counts = {"vgprs": vgprs, "vgprs_requested": -(-vgprs // 8) * 8, "agprs": 0, "sgprs": sgprs}
        kernels.append(sample | place | counts)
    return kernels


def many_variants(gfxlens: Path, scratch: Path) -> None:
    entry = TOOLS.parent / "samples/triton-cache/1-gfx942-128x64x128"
    scan = json.loads(timed([gfxlens, "scan", entry, "--format", "json"])[0])
    for count in (2_000, 20_000):
        old, new = (variants(scan["kernels"][0], count, sgprs) for sgprs in (30, 29))
        for name, kernels in {"old": old, "new": new, "both": old + new}.items():
            (scratch / name).write_text(json.dumps(scan | {"kernels": kernels}))
        for name in ("new", "both"):
            describe(
                f"{count} variants, old to {name}", diff(gfxlens, scratch / "old", scratch / name)
            )


def main() -> None:
    gfxlens, _ = parse_arguments(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        many_variants(gfxlens, Path(scratch))
        releases(gfxlens, Path(scratch))


if __name__ == "__main__":
    main()
