"""disassemble.py GPU WAVE_SIZE: LLVM's disassembler, for the decoder's test.

Reads lines of hex bytes and prints the length and text of the first instruction of each; the length
is 0 if there is none. $GFXLENS_LIBLLVM names the library, by default Debian's LLVM 22.
"""

import ctypes
import os
import sys
import sysconfig
from ctypes import c_char_p, c_int, c_size_t, c_uint64, c_void_p
from pathlib import Path

DEFAULT_LIBRARY = f"/usr/lib/{sysconfig.get_config_var('MULTIARCH')}/libLLVM.so.22.1"


def main(gpu: str, wave_size: str) -> None:
    lines = sys.stdin.read().split()
    path = os.environ.get("GFXLENS_LIBLLVM", DEFAULT_LIBRARY)
    # LLVM aborts on a GPU that it does not know.
    if f"\0{gpu}\0".encode() not in Path(path).read_bytes():
        print("unknown GPU")
        return
    llvm = ctypes.CDLL(path)
    for part in ("TargetInfo", "TargetMC", "Disassembler"):
        llvm[f"LLVMInitializeAMDGPU{part}"]()
    create, disassemble = llvm.LLVMCreateDisasmCPUFeatures, llvm.LLVMDisasmInstruction
    create.argtypes = [c_char_p, c_char_p, c_char_p, c_void_p, c_int, c_void_p, c_void_p]
    create.restype = c_void_p
    disassemble.argtypes = [c_void_p, c_char_p, c_uint64, c_uint64, c_char_p, c_size_t]
    disassemble.restype = c_size_t

    has_true16 = gpu.startswith(("gfx11", "gfx12", "gfx13"))
    features = f"+wavefrontsize{wave_size}" + ",+real-true16" * has_true16
    context = create(b"amdgcn-amd-amdhsa", gpu.encode(), features.encode(), None, 0, None, None)
    text = ctypes.create_string_buffer(1024)

    def line(code: bytes) -> str:
        size = disassemble(context, code, len(code), 0, text, len(text))
        return f"{size} {' '.join(text.value.decode().split()) if size else ''}"

    # LLVM crashes on some illegal operands, so a child does the work and another takes over.
    done = 0
    while done < len(lines):
        reading, writing = os.pipe()
        if (child := os.fork()) == 0:
            for code in lines[done:]:
                os.write(writing, f"{line(bytes.fromhex(code))}\n".encode())
            os._exit(0)
        os.close(writing)
        with os.fdopen(reading) as pipe:
            results = pipe.read().splitlines()
        results += ["0 "] if os.waitpid(child, 0)[1] else []
        print(*results, sep="\n")
        done += len(results)


if __name__ == "__main__":
    main(*sys.argv[1:])
