"""Sweeps with the real Triton, and no driver unless a test asks for `gpu`."""

import contextlib
import csv
import ctypes
import io
import json
import os
import runpy
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import triton
import triton.language as tl
from mock_gpu import MATMUL_ARGUMENTS, matmul
from support import CACHE, PATIENCE_SECONDS, ROOT, output_of, run
from triton.runtime import driver

import gfxlens
import gfxlens.triton
from gfxlens.triton import Tensor, sweep

pytestmark = pytest.mark.usefixtures("triton_cache")

SAMPLE = ROOT / "samples/gemm.py"
gemm, case = map(runpy.run_path(str(SAMPLE)).get, ["gemm", "case"])
COMMAND = [sys.executable, "-m", "gfxlens.sweep", "--gpu", "MI300X"]
WORK = {
    "trips": "cdiv(K, BK)",
    "iteration_flops": "2*BM*BN*BK",
    "iteration_bytes": "2*(BM+BN)*BK",
}


@triton.constexpr_function
def misbehave(how):
    # Triton refuses a function that it sees by name.
    if how == "crash":
        getattr(ctypes, "string_at")(0)  # noqa: B009
    if how == "hang":
        getattr(time, "sleep")(3600)  # noqa: B009
    return len(how)


@triton.heuristics({"TWICE": lambda named: 2 * named["SIZE"]})
@triton.jit
def fill(Out, HOW: tl.constexpr, SIZE: tl.constexpr, TWICE: tl.constexpr):
    tl.static_assert(HOW != "refuse", "it is refused")
    tl.store(Out + tl.arange(0, TWICE), misbehave(HOW))


def column(report, field):
    return [variant[field] for variant in report]


def test_compile_needs_no_driver_and_keeps_gpus_apart():
    before = driver._active
    for gpu, target, lanes in [("MI300X", "gfx942", 64), ("RX 7900 XTX", "gfx1100", 32)]:
        kernel = gfxlens.triton.compile(fill, tl.int32, "a", gpu=gpu, SIZE=64, num_warps=2)
        record = gfxlens.triton.analyse(kernel)
        assert (record["target"], record["workgroup_size"]) == (target, 2 * lanes)
        assert record["triton_tiles"] == "128xi32"
    assert driver._active is before
    assert "torch" not in sys.modules


def test_a_tensor_of_over_2_gib_is_compiled_as_such():
    def listing(shape):
        return gfxlens.triton.compile(fill, Tensor(tl.int32, shape), "a", 64, gpu="gfx942").asm

    assert "tt.pointer_range" in listing((1024, 1024))["ttir"]
    assert "tt.pointer_range" not in listing((1024, 1 << 20))["ttir"]


def test_a_failure_a_crash_and_a_hang_are_rows():
    hows = ['it\'s a "b"', "refuse", "crash", "0123456789"]
    report = sweep(fill, {"HOW": hows}, [tl.int32], {"SIZE": 64}, gpu="gfx942")
    assert column(report, "values") == [{"HOW": how} for how in hows]
    assert column(report, "error")[:2] == [None, "CompileTimeAssertionFailure: it is refused"]
    assert report[2]["error"].startswith("crashed with signal 11")
    assert column(report, "same_code_as") == [None, None, None, 0]
    assert [row["HOW"] for row in csv.DictReader(io.StringIO(report.csv))] == hows
    assert report.compilers == [f"Triton {triton.__version__}"]
    assert "No score: no loop has matrix instructions" in report.text

    with pytest.raises(gfxlens.IncompleteError, match=r"timed out after 0\.5 s"):
        sweep(fill, {"HOW": ["hang"]}, [tl.int32], {"SIZE": 64}, gpu="gfx942", timeout=0.5)
    with pytest.raises(ChildProcessError):
        os.waitpid(-1, os.WNOHANG)


def test_an_unrolled_loop_is_told_from_waves_that_repeat_their_work():
    configs = [
        {"BM": 128, "BN": 128, "BK": 64, "num_warps": 8},
        {"BM": 16, "BN": 32, "BK": 128, "num_warps": 8},
    ]
    report = sweep(case, configs, gpu="MI300X", **WORK)
    loops = column(report, "main_loop")
    # Both have 32 MFMAs. The small tile needs 2 a wave, but each wave computes all of it.
    assert [each["classes"]["matrix"] for each in loops] == [32, 32]
    assert [each["unroll_factor"] for each in loops] == [2, 2]
    assert column(report, "workgroups") == [32 * 32, 256 * 128]
    assert report.shortlist == [0, 1]

    with pytest.warns(gfxlens.GfxlensWarning, match="grid may not fit other values of BM"):
        fixed = sweep(
            lambda: gemm[(9,)](*[tl.float16] * 3, 64, 64, 64, 64, 128, 64),
            configs[:1],
            gpu="MI300X",
            **WORK,
        )
    assert column(fixed, "not_scored") == ["it needs --grid"]
    without_bytes = sweep(case, configs, gpu="MI300X", **WORK | {"iteration_bytes": None})
    assert all("needs --iteration-bytes" in why for why in column(without_bytes, "not_scored"))


def test_too_many_values_and_unknown_names_are_refused_before_compiling(triton_cache):
    with pytest.raises(ValueError, match="the limit is 10000"):
        sweep(case, {"BM": range(101), "BN": range(100)}, gpu="MI300X")
    with pytest.raises(ValueError, match="DEPTH has no value"):
        sweep(case, {"BM": [64]}, gpu="MI300X", trips="K / DEPTH")
    with pytest.raises(gfxlens.GfxlensError, match="launches no kernel named fa, only gemm"):
        sweep(case, gpu="MI300X", name="fa")
    assert not triton_cache.exists()


def test_the_autotuner_times_only_the_shortlist(gpu):
    tiles = [(16, 32), (32, 32), (32, 64), (64, 32), (64, 64), (64, 128), (32, 16)]
    configs = [triton.Config({"TILE": tile, "DEPTH": depth}, num_stages=1) for tile, depth in tiles]
    work = {
        "trips": "n / DEPTH",
        "iteration_flops": "2*TILE*TILE*DEPTH",
        "iteration_bytes": "4*TILE*DEPTH",
    }
    prune = {"early_config_prune": gfxlens.triton.shortlist(lambda: tuned, **work)}
    tuned = triton.autotune(configs, key=["n"], prune_configs_by=prune)(matmul)
    tuned[lambda named: (4096 // named["TILE"],) * 2](*MATMUL_ARGUMENTS)
    # The first does not compile, and the last has the most iterations of the smallest tile.
    assert set(tuned.configs_timings) == set(configs[1:6])

    report = sweep(tuned, args=MATMUL_ARGUMENTS, gpu="MI300X", grid="(4096 / TILE) ** 2", **work)
    assert column(report, "shortlisted") == [False, *[True] * 5, False]
    assert column(report, "cached") == [False, *[True] * 6]
    assert {each["triton_hash"] for each in report if each["shortlisted"]} == set(gpu.launched)

    with pytest.warns(gfxlens.GfxlensWarning, match="all are kept\nit needs --grid"):
        named = dict(zip(matmul.arg_names, MATMUL_ARGUMENTS, strict=False))
        assert prune["early_config_prune"](configs, named) == configs


def test_the_command_follows_a_change_of_an_imported_file(tmp_path):
    (tmp_path / "bench.py").write_text(
        "import triton, triton.language as tl\nfrom parts import tile\nprint('loaded')\n"
        "@triton.autotune([triton.Config({'N': n}) for n in (64, 128)], key=[])\n"
        "@triton.jit\ndef k(P, N: tl.constexpr):\n    tl.store(P + tile(N), 1)\n"
        "def case():\n    k[(1,)](tl.int32)\n    raise SystemExit(3)\n"
    )
    part = "import triton, triton.language as tl\n"
    part += "@triton.jit\ndef tile(N):\n    return tl.arange(0, {})\n"

    def swept():
        printed = output_of(*COMMAND, f"{tmp_path}/bench.py:case", "--format=json")
        return [(each["triton_tiles"], each["cached"]) for each in json.loads(printed)["variants"]]

    (tmp_path / "parts.py").write_text(part.format("N"))
    assert swept() == [("64xi32", False), ("128xi32", False)]
    assert swept() == [("64xi32", True), ("128xi32", True)]
    (tmp_path / "parts.py").write_text(part.format("2 * N"))
    assert swept() == [("128xi32", False), ("256xi32", False)]


def test_the_command_takes_a_cache_entry_and_writes_a_shortlist(tmp_path, triton_cache):
    values = {"BM": 32, "BN": 32, "BK": 32, "num_warps": 2}
    own = gfxlens.triton.compile(gemm, *[tl.float16] * 3, 64, 64, 64, gpu="gfx942", **values)
    like = [*COMMAND, f"{SAMPLE}:gemm", "--like", triton_cache, "--vary", "BK=32"]
    refused = run(*like)
    assert (refused.returncode, refused.stderr) == (
        2,
        "error: these arguments still need --set or --vary: BM, BN\n",
    )
    sizes = ["--set", "BM=32", "BN=32", "M=64", "N=64", "K=64", "--grid=4"]
    work = [f"--{name.replace('_', '-')}={value}" for name, value in WORK.items()]
    printed = output_of(*like, *sizes, *work, "--format=json", "--shortlist", tmp_path / "list")
    assert json.loads(printed)["variants"][0]["triton_hash"] == own.hash
    [config] = gfxlens.triton.read_shortlist(tmp_path / "list")
    assert config.all_kwargs() == {"BK": 32}


def test_a_shortlist_of_the_first_version_opens(tmp_path):
    configs = gfxlens.triton.read_shortlist(ROOT / "tests/data/saved/shortlist-1.json")
    assert [(each.kwargs, each.num_warps) for each in configs] == [
        ({"BM": 128}, 8),
        ({"BM": 64}, 4),
    ]
    (tmp_path / "later").write_text('{"schema": 2}')
    with pytest.raises(gfxlens.GfxlensError, match="later is no shortlist: its schema is 2"):
        gfxlens.triton.read_shortlist(tmp_path / "later")


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_ctrl_c_leaves_no_worker(ending):
    arguments = [f"{__file__}:fill", "--set", "Out=*i32", "HOW=hang", "--vary", "SIZE=16,32", "-j2"]
    with subprocess.Popen([*COMMAND, *arguments], stderr=subprocess.PIPE) as process:
        children = Path(f"/proc/{process.pid}/task/{process.pid}/children")
        deadline = time.monotonic() + PATIENCE_SECONDS
        while len(workers := children.read_text().split()) < 2:
            assert process.poll() is None and time.monotonic() < deadline, process.stderr.read()
            time.sleep(0.05)
        process.send_signal(ending)
        assert (process.wait(PATIENCE_SECONDS), process.stderr.read()) == (128 + ending, b"")
    for worker in workers:
        with contextlib.suppress(ProcessLookupError):
            os.kill(int(worker), 0)
            pytest.fail(f"{worker} is still there")


def test_any_command_is_swept_by_the_function_of_that_name(tmp_path):
    __import__("gfxlens.sweep")
    entries = ["1-gfx942-128x64x128", "no such entry"]
    command = ["cp", "-r", CACHE / "{E}", "{out}"]
    for is_cached in False, True:
        report = gfxlens.sweep(
            command, {"E": entries}, grid="N", constants={"N": 7}, cache=tmp_path
        )
        assert (column(report, "vgprs"), column(report, "workgroups")) == ([258, None], [7, None])
        assert column(report, "cached") == [is_cached, False]
    assert "no such entry" in report[1]["error"]
