"""The pruner, driven by Triton's own autotuner."""

import logging

import pytest
import triton
import triton.language as tl
from mock_gpu import CUDA, MATMUL_ARGUMENTS, matmul
from triton import Config, knobs

import gfxlens
from gfxlens.triton import pruner

SMALL = Config({"TILE": 32, "DEPTH": 32}, num_stages=2)
MEDIUM = Config({"TILE": 64, "DEPTH": 32}, num_stages=2)
SPILLS = Config({"TILE": 128, "DEPTH": 32, "waves_per_eu": 8}, num_stages=2)
TOO_MUCH_LDS = Config({"TILE": 64, "DEPTH": 256}, num_stages=3)
TOO_MANY_WAVES = Config({"TILE": 32, "DEPTH": 32}, num_warps=32)
ASSERTS = Config({"TILE": 16, "DEPTH": 32})


def autotuned(configs, kernel=matmul, **options):
    prune = {"early_config_prune": pruner(lambda: tuned, **options)}
    tuned = triton.autotune(configs, key=["n"], prune_configs_by=prune)(kernel)
    return tuned


def timed(tuned):
    tuned[(1,)](*MATMUL_ARGUMENTS)
    return list(tuned.configs_timings)


def test_only_what_launches_without_spills_is_timed(gpu, monkeypatch, caplog):
    compiled = []
    monkeypatch.setattr(knobs.compilation, "listener", lambda **event: compiled.append(event))
    caplog.set_level(logging.INFO, "gfxlens.triton")
    configs = [SPILLS, SMALL, TOO_MUCH_LDS, ASSERTS, MEDIUM, TOO_MANY_WAVES]
    assert timed(autotuned(configs)) == [SMALL, MEDIUM]
    # Two timings and the call itself, with nothing compiled twice.
    assert (len(gpu.launched), len(compiled)) == (3, 5)
    reasons = ["spills", "131072 B LDS", "does not compile", "2048 work-items"]
    for message, reason in zip(caplog.messages, reasons, strict=True):
        assert message.startswith("matmul: pruned")
        assert reason in message


def test_spills_can_be_accepted(gpu):
    for most in (None, 10_000):
        tuned = autotuned([SMALL, SPILLS, TOO_MUCH_LDS], max_vgpr_spills=most)
        assert timed(tuned) == [SMALL, SPILLS]


def test_if_all_are_flawed_it_warns_and_keeps_those_that_launch(gpu):
    tuned = autotuned([TOO_MUCH_LDS, SPILLS])
    with pytest.warns(gfxlens.GfxlensWarning, match=r"(?s)can launch are kept.*spills \d+ VGPRs"):
        tuned[(1,)](*MATMUL_ARGUMENTS)
    assert (tuned.best_config, len(gpu.launched)) == (SPILLS, 1)


def test_if_none_launches_triton_has_the_last_word(gpu):
    with (
        pytest.warns(gfxlens.GfxlensWarning, match="all are kept"),
        pytest.raises(triton.OutOfResources, match="shared memory"),
    ):
        timed(autotuned([TOO_MUCH_LDS, TOO_MANY_WAVES]))


def test_warmup_is_pruned_too_and_launches_nothing(gpu):
    prune = {"early_config_prune": pruner(matmul)}
    tuned = triton.autotune([SPILLS, SMALL], key=["n"], prune_configs_by=prune)(matmul)
    [kernel] = tuned.warmup(*MATMUL_ARGUMENTS, grid=(1,))
    assert (kernel.metadata.waves_per_eu, gpu.launched) == (0, [])


def test_heuristics_and_keyword_arguments_apply(gpu):
    configs = [Config({"TILE": tile}, num_stages=3) for tile in (32, 64)]
    inner = triton.heuristics({"DEPTH": lambda given: 32 if given["TILE"] == 64 else given["n"]})
    tuned = autotuned(configs, inner(matmul))
    tuned[(1,)](*MATMUL_ARGUMENTS[:3], n=512)
    assert (tuned.best_config, len(gpu.launched)) == (configs[1], 1)

    prune = {"early_config_prune": pruner(lambda: outer)}
    tuned = triton.autotune(configs, key=["n"], prune_configs_by=prune)(matmul)
    outer = triton.heuristics({"DEPTH": lambda given: 256})(tuned)
    outer[(1,)](*MATMUL_ARGUMENTS)
    assert (tuned.best_config, len(gpu.launched)) == (configs[0], 2)


@triton.jit
def fill(Out, value, SIZE: tl.constexpr):
    tl.static_assert(Out.dtype.element_ty == tl.float32)
    tl.store(Out + tl.arange(0, SIZE), value)


def test_a_pre_hook_runs_before_its_configuration_is_compiled(gpu):
    def set_type(arguments):
        arguments["Out"].dtype = tl.float32

    configs = [Config({"SIZE": size}, pre_hook=set_type) for size in (64, 128)]
    prune = {"early_config_prune": pruner(fill)}
    tuned = triton.autotune(configs, key=[], prune_configs_by=prune)(fill)
    tuned[(1,)](triton.MockTensor(tl.int8), 7)
    assert list(tuned.configs_timings) == configs


def test_another_back_end_is_left_alone(gpu, triton_cache):
    gpu.target = CUDA
    tuned = autotuned([SMALL, TOO_MUCH_LDS])
    tuned.nargs = {}
    assert tuned.prune_configs({}) == [SMALL, TOO_MUCH_LDS]
    assert not triton_cache.exists()


def test_bad_arguments_are_refused_at_once():
    with pytest.raises(TypeError, match="lambda"):
        pruner([SMALL])
    with pytest.raises(ValueError, match="max_vgpr_spills"):
        pruner(matmul, max_vgpr_spills=-1)
