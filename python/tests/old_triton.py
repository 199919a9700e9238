"""What `gfxlens.triton` promises for each Triton. scripts/test-old-tritons runs this."""

import os
import sys
import tempfile

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

import gfxlens
import gfxlens.triton


@triton.jit
def unawaited(Pointer):
    at = Pointer + tl.arange(0, 256)
    load: tl.constexpr = "global_load_dword $0, $1, off"
    value = tl.inline_asm_elementwise(load, "=v,v", [at.to(tl.int64)], tl.float32, False, 1)
    tl.store(at, value * 2)


def compile_unawaited():
    source = ASTSource(unawaited, {"Pointer": "*fp32"})
    return triton.compile(source, GPUTarget("hip", "gfx942", 64))


def error_of(function):
    try:
        function()
    except gfxlens.GfxlensError as error:
        return error
    raise AssertionError(f"{function.__name__} raised nothing")


def main(version):
    assert triton.__version__ == version, triton.__version__
    kernel = compile_unawaited()
    record = gfxlens.triton.analyse(kernel)
    assert (record["name"], record["workgroup_size"], record["num_warps"]) == ("unawaited", 256, 4)
    assert gfxlens.check(gfxlens.triton.source(kernel))[0]["rule"] == "load-result-read"
    offline = gfxlens.triton.compile(unawaited, tl.float32, gpu="MI300X", num_warps=2)
    assert gfxlens.triton.analyse(offline)["workgroup_size"] == 128
    report = gfxlens.triton.sweep(
        lambda: unawaited[(3,)](tl.float32), {"num_warps": [1, 3]}, gpu="MI300X"
    )
    assert (report[0]["workgroups"], report[0]["workgroup_size"]) == (3, 64), report.text
    assert "power of 2" in report[1]["error"], report.text

    if tuple(map(int, version.split(".")[:2])) < (3, 7):
        for install in gfxlens.triton.install_check_hook, gfxlens.triton.install_schedule_hook:
            assert "need Triton 3.7 or later" in str(error_of(install))
        print(f"Triton {version}: analyse and sweep work, and the hooks refuse")
    else:
        # The kernel is in the cache by now.
        with gfxlens.triton.install_check_hook(), gfxlens.triton.install_schedule_hook():
            assert isinstance(error_of(compile_unawaited), gfxlens.triton.CheckError)
        print(f"Triton {version}: analyse and sweep work, and the check hook stops a cached kernel")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as cache:
        os.environ["TRITON_CACHE_DIR"] = cache
        main(sys.argv[1])
