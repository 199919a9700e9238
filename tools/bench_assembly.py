"""Times the reading of generated macro kernels beside llvm-mc, and measures a listing's memory.

Build first: cargo build --release
"""

import os
import tempfile
from pathlib import Path

from libraries import parse_arguments
from measure import LLVM_BIN, Command, median_cpu_seconds, peak_resident_bytes

RUNS = 3
HEAD = '.amdgcn_target "amdgcn-amd-amdhsa--gfx942"\n.p2align 8\n.type k,@function\nk:\n'
TAIL = """\ts_endpgm
.rodata
.amdhsa_kernel k
.amdhsa_next_free_vgpr 128
.amdhsa_next_free_sgpr 32
.amdhsa_accum_offset 128
.end_amdhsa_kernel
"""
MACRO = r"""v_sum = 64
.macro step sum, scale=2.0
  v_mul_f32 v[\sum], \scale, v[\sum]
  .if (\sum) % 2
    v_add_f32 v[\sum], v0, v[\sum]
  .else
    v_sub_f32 v[\sum], v0, v[\sum]
  .endif
.endm
"""


def macro_kernel(instructions: int) -> str:
    body = f"i = 0\n.rept {instructions // 2}\n  step v_sum+(i&31)\n  i = i + 1\n.endr\n"
    return MACRO + HEAD + body + TAIL


def plain_kernel(loops: int) -> str:
    """Short lines without comments, which is the costliest kind for its size."""
    body = "\tv_mfma_f32_16x16x16_f16 v[16:19], v[2:3], v[4:5], v[16:19]\n"
    body += "".join(f"\tv_add_f32_e32 v{64 + i}, v{72 + i}, v{80 + i}\n" for i in range(8))
    body += "\ts_add_i32 s4, s4, -1\n\ts_cmp_lg_u32 s4, 0\n"
    return HEAD + "".join(f".L{i}:\n{body}\ts_cbranch_scc1 .L{i}\n" for i in range(loops)) + TAIL


def main() -> None:
    gfxlens = parse_arguments(__doc__)[0]
    with tempfile.TemporaryDirectory() as name:
        path = Path(name) / "k.s"
        print("| Instructions | llvm-mc, CPU s | `scan` | `check` |\n|--:|--:|--:|--:|")
        for instructions in [10_000, 100_000, 400_000]:
            path.write_text(macro_kernel(instructions))
            target = ["-triple=amdgcn-amd-amdhsa", "-mcpu=gfx942", "-filetype=obj"]
            commands: list[Command] = [[LLVM_BIN / "llvm-mc", *target, path, "-o", os.devnull]]
            commands += [[gfxlens, command, path] for command in ["scan", "check"]]
            cells = " | ".join(f"{time:.3f}" for time in median_cpu_seconds(commands, RUNS))
            print(f"| {instructions:,} | {cells} |", flush=True)

        size = path.write_text(plain_kernel(40_000))
        print(f"\n| Command | Peak resident memory, over {size / 1e6:.0f} MB for each input |")
        print("|---|--:|")
        for command in ["scan", "check", "regs", "verify", "timeline"]:
            inputs = [path] * (2 if command == "verify" else 1)
            peak = peak_resident_bytes([gfxlens, command, *inputs])
            print(f"| `{command}` | {peak / size / len(inputs):.1f} |", flush=True)


if __name__ == "__main__":
    main()
