"""How often the shortlist holds the configuration that was measured to be the best.

FOLDER has gemm-TN-best.csv, a table of AMD's tuner `tune_gemm` with the columns M, N, K,
BLOCK_SIZE_M, BLOCK_SIZE_N, BLOCK_SIZE_K, num_warps and matrix_instr_nonkdim: see docs/figures.md.
It sweeps samples/gemm.py for each size with Triton 3.2.0, which is installed if it is missing.
The first run compiles 140 configurations; later ones find them in the cache.

Build first: cargo build --release
"""

import argparse
import csv
import json
import math
import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from measure import LLVM_BIN

ROOT = Path(__file__).resolve().parents[1]
CACHE = Path(os.environ.get("GFXLENS_TEST_CACHE", Path.home() / ".cache/gfxlens-tests"))
TRITON = CACHE / "triton-3.2.0"

COLUMNS = {
    "BM": "BLOCK_SIZE_M",
    "BN": "BLOCK_SIZE_N",
    "BK": "BLOCK_SIZE_K",
    "WARPS": "num_warps",
    "SIDE": "matrix_instr_nonkdim",
}

# A part of that tuner's space.
VARY = [
    "BM=16,32,64,128,256",
    "BN=16,32,64,128,256",
    "BK=32,64,128,256",
    "WARPS=2,4,8",
    "SIDE=16,32",
]
WHERE = [
    "(BM + BN) * BK * 2 <= 65536",
    "M > 16 or BM == 16",
    "M <= 16 or (32 <= BM <= 2 * M and BN >= 32 and WARPS >= 4)",
    "BK >= 64 or min(BM, BN) >= 64",
    "SIDE == 16 or min(BM, BN, BK) >= 64",
    "min(M, N) < 2048 or (min(BM, BN, BK) >= 64 and M % BM == 0 and N % BN == 0)",
]
LAUNCH = {
    "--grid": "cdiv(M, BM) * cdiv(N, BN)",
    "--trips": "cdiv(K, BK)",
    "--iteration-flops": "2 * BM * BN * BK",
    "--iteration-bytes": "2 * (BM + BN) * BK",
}

Variant = dict[str, Any]
ORDERS: dict[str, Callable[[Variant], float]] = {
    "Random": lambda variant: 0,
    "Largest tile": lambda variant: -variant["values"]["BM"] * variant["values"]["BN"],
    "Score": lambda variant: variant["score"] or math.inf,
}


def install_triton() -> None:
    if not (TRITON / "installed").exists():
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-compile", "--upgrade"]
        subprocess.run([*pip, "--target", TRITON, "triton==3.2.0"], check=True)
        (TRITON / "installed").touch()


def sweep(gfxlens: Path, size: dict[str, str]) -> list[Variant]:
    command: list[str | Path] = [gfxlens, "sweep", "--gpu", "MI300X", "--format", "json"]
    command += ["--cache", CACHE / "sweep", "--vary", *VARY]
    command += ["--set", *(f"{name}={size[name]}" for name in "MNK")]
    command += [f"--where={condition}" for condition in WHERE]
    command += [f"{option}={value}" for option, value in LAUNCH.items()]
    command += [
        "--",
        sys.executable,
        "compile_gemm.py",
        *(f"{{{name}}}" for name in COLUMNS),
        "{out}",
    ]
    # The environment is part of the cache's key.
    environment = {
        "PATH": os.defpath,
        "PYTHONPATH": str(TRITON),
        "TRITON_CACHE_DIR": f"{TRITON}-cache",
        "TRITON_HIP_LLD_PATH": str(LLVM_BIN / "ld.lld"),
    }
    printed = subprocess.check_output(command, env=environment, cwd=ROOT / "tools")
    variants: list[Variant] = json.loads(printed)["variants"]
    return variants


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--gfxlens", type=Path, default=ROOT / "target/release/gfxlens")
    arguments = parser.parse_args()
    install_triton()
    with (arguments.folder / "gemm-TN-best.csv").open(encoding="utf-8-sig", newline="") as table:
        sizes = [size for size in csv.DictReader(table) if int(size["K"]) % 32 == 0]

    found = {name: [0.0, 0.0, 0.0] for name in ORDERS}
    unrolled: dict[str, int | None] = {}
    print("| M | N | K | Candidates | Place of the best | Its score | Shortlisted |")
    print("|--:|--:|--:|--:|--:|--:|---|")
    for size in sizes:
        variants = sweep(arguments.gfxlens.resolve(), size)
        unrolled |= {str(it["values"]): it["main_loop"]["unroll_factor"] for it in variants}
        values = {name: int(size[column]) for name, column in COLUMNS.items()}
        row = f"| {size['M']} | {size['N']} | {size['K']} | {len(variants)} |"
        best = next((variant for variant in variants if variant["values"] == values), None)
        if best is None:
            print(f"{row} no candidate | | no |")
            continue
        for name, key in ORDERS.items():
            before = sum(key(variant) < key(best) for variant in variants)
            ties = sum(key(variant) == key(best) for variant in variants)
            # A tie counts as chance.
            for at, length in enumerate([1, 5, max(5, math.ceil(len(variants) / 4))]):
                found[name][at] += min(max((length - before) / ties, 0), 1)
        score = ORDERS["Score"]
        place = 1 + sum(score(variant) < score(best) for variant in variants)
        print(
            f"{row} {place} | {score(best):.2f} | {'yes' if best['shortlisted'] else 'no'} |",
            flush=True,
        )

    count = sum(factor != 1 for factor in unrolled.values())
    print(f"\n{count} of {len(unrolled)} configurations are found to be unrolled.")
    print(f"\n| Order, on {len(sizes)} sizes | First | In the first 5 | In the first quarter |")
    print("|---|--:|--:|--:|")
    for name, counts in found.items():
        print(f"| {name} | {' | '.join(f'{count:.1f}' for count in counts)} |")


if __name__ == "__main__":
    main()
