import shutil

import pytest
from mock_gpu import CUDA, GFX942, compile_matmul, matmul

import gfxlens
import gfxlens.triton

pytestmark = pytest.mark.usefixtures("triton_cache")


def test_a_kernel_is_analysed_as_its_folder_in_the_cache_is(triton_cache):
    kernel = compile_matmul(GFX942, depth=128, waves_per_eu=1)
    [cached] = gfxlens.scan(triton_cache)
    shutil.rmtree(triton_cache)
    record = gfxlens.triton.analyse(kernel)
    assert record == cached | {"file": "<input>", "member": "matmul.hsaco"}
    assert record["dynamic_lds_bytes"] == kernel.metadata.shared == 32768
    assert (record["waves_per_eu"], record["triton_hash"]) == (1, kernel.hash)


def test_the_dynamic_lds_counts_in_every_function():
    small, large = (compile_matmul(GFX942, 32, 256, num_stages=stages) for stages in (2, 3))
    assert gfxlens.triton.analyse(large)["limited_by"] == ["lds"]
    assert gfxlens.scan(large.asm["hsaco"])[0]["waves_per_simd"] > 1
    [change] = gfxlens.diff(*map(gfxlens.triton.source, (small, large)))
    assert (change["causes"], change["new"]["waves_per_simd"]) == (["occupancy"], 1)
    holders = gfxlens.regs(gfxlens.triton.source(large))[0]["holders"]
    assert holders[0]["source_file"].endswith("mock_gpu.py")


def test_what_is_no_compiled_amd_kernel_is_refused():
    with pytest.raises(TypeError, match="must be a CompiledKernel, not JITFunction"):
        gfxlens.triton.analyse(matmul)
    with pytest.raises(gfxlens.GfxlensError, match="matmul: it was compiled for cuda"):
        gfxlens.triton.analyse(compile_matmul(CUDA))
