"""The hooks, in Triton's own pipeline."""

import pytest
import triton
import triton.language as tl
from mock_gpu import CUDA, GFX942, GFX1250, MATMUL_ARGUMENTS, compile_matmul, matmul
from triton import knobs
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

import gfxlens
from gfxlens import GfxlensWarning, Text
from gfxlens.triton import CheckError, install_check_hook, install_schedule_hook

pytestmark = pytest.mark.usefixtures("triton_cache")


@triton.jit
def unawaited(Pointer):
    at = Pointer + tl.arange(0, 256)
    load: tl.constexpr = "global_load_dword $0, $1, off"
    value = tl.inline_asm_elementwise(load, "=v,v", [at.to(tl.int64)], tl.float32, False, 1)
    tl.store(at, value * 2)


def compile_unawaited():
    return triton.compile(ASTSource(unawaited, {"Pointer": "*fp32"}), GFX942)


class ForeignHook:
    """Appends a line to the listing, and passes each call on to the hook before it."""

    def __init__(self, line="; foreign"):
        self.line, self.previous = line, knobs.runtime.add_stages_inspection_hook
        knobs.runtime.add_stages_inspection_hook = self

    def __call__(self, *arguments):
        before = self.previous(*arguments) if self.previous else ("", "")
        if not arguments:
            return tuple(each + self.line for each in before)
        stages = arguments[1]
        stage = stages["amdgcn"]
        stages["amdgcn"] = lambda code, metadata: f"{stage(code, metadata)}\n{self.line}\n"


def test_a_scheduled_kernel_differs_and_verifies():
    plain = compile_matmul(GFX1250)
    with install_schedule_hook(min_gain_percent=0):
        scheduled = compile_matmul(GFX1250)
    assert scheduled.asm["hsaco"] != plain.asm["hsaco"]
    for before, after in [
        (plain.asm["hsaco"], scheduled.asm["hsaco"]),
        (Text(plain.asm["amdgcn"]), Text(scheduled.asm["amdgcn"])),
    ]:
        report = gfxlens.verify(before, after)
        assert (report.verdict, report.changed_blocks) == ("sound", 1)
    [loop] = scheduled.metadata.gfxlens_schedule
    cycles = [gfxlens.timeline(each.asm["hsaco"])[0]["cycles"] for each in (plain, scheduled)]
    assert [loop["before"]["cycles"], loop["after"]["cycles"]] == cycles
    assert cycles[1] < cycles[0]
    assert compile_matmul(GFX1250).asm["hsaco"] == plain.asm["hsaco"]


def test_the_cache_key_has_the_options_the_waivers_and_the_version(tmp_path, monkeypatch):
    def key(install, **options):
        with install(**options):
            return compile_matmul(GFX942, 32, 32).hash

    keys = [compile_matmul(GFX942, 32, 32).hash, key(install_schedule_hook)]
    keys += [key(install_schedule_hook, effort=10), key(install_schedule_hook, no_acquires=True)]
    keys += [key(install_check_hook), key(install_check_hook, silicon="a0")]
    config = tmp_path / "gfxlens.toml"
    for text in ["", '[[check.waiver]]\nrule = "K7"\nreason = "known"']:
        config.write_text(text)
        keys.append(key(install_check_hook, config=config))
    assert key(install_schedule_hook) == keys[1]
    monkeypatch.setattr(gfxlens._native, "VERSION", "99.0.0")
    keys.append(key(install_schedule_hook))
    assert len(set(keys)) == len(keys)


def test_the_cache_in_memory_follows_the_hook(gpu):
    def launch():
        return matmul[(1,)](*MATMUL_ARGUMENTS, TILE=32, DEPTH=32)

    plain = launch()
    with install_check_hook():
        checked = launch()
        assert launch() is checked
    with install_check_hook(silicon="a0"):
        assert launch() is not checked
    assert launch() is plain
    assert checked.metadata.gfxlens_check == "clean"
    assert not hasattr(plain.metadata, "gfxlens_check")


def test_an_error_stops_the_compilation_even_of_a_kernel_that_was_cached():
    compile_unawaited()
    with install_check_hook():
        for _ in range(2):
            with pytest.raises(CheckError, match=r"test_triton_hooks\.py:\d+: error\[") as raised:
                compile_unawaited()
            assert "insert s_waitcnt vmcnt(0)" in str(raised.value)
            assert raised.value.report.verdict == "errors"


def test_an_error_can_be_allowed_or_waived(tmp_path):
    [rule] = gfxlens.check(compile_unawaited().asm["hsaco"]).by_rule
    config = tmp_path / "gfxlens.toml"
    config.write_text(f'[[check.waiver]]\nrule = "{rule}"\nreason = "a test"')
    with install_check_hook(allow=rule):
        assert compile_unawaited().metadata.gfxlens_check == "clean"
    with install_check_hook(config=config):
        config.unlink()
        assert compile_unawaited().metadata.gfxlens_check == "clean"


@triton.jit
def exports(Pointer):
    at = Pointer + tl.arange(0, 256)
    code: tl.constexpr = "exp mrt0 $1, off, off, off\nv_mov_b32 $0, $1"
    tl.store(at, tl.inline_asm_elementwise(code, "=v,v", [tl.load(at)], tl.float32, False, 1))


def test_a_kernel_that_could_not_be_checked_is_not_called_clean():
    source, gfx908 = ASTSource(exports, {"Pointer": "*fp32"}), GPUTarget("hip", "gfx908", 64)
    with install_check_hook():
        with pytest.warns(GfxlensWarning, match="exports was not wholly checked"):
            triton.compile(source, gfx908)
        cached = triton.compile(source, gfx908)
    assert cached.metadata.gfxlens_check == "cannot_tell"


def test_a_kernel_that_cannot_launch_is_left_to_the_autotuner(gpu):
    configs = [triton.Config({"TILE": 32, "DEPTH": 32}, num_warps=waves) for waves in (32, 4)]
    tuned = triton.autotune(configs, key=[])(matmul)
    with install_check_hook():
        tuned[(1,)](*MATMUL_ARGUMENTS)
    assert tuned.best_config == configs[1]


def test_a_listing_that_cannot_be_read_is_kept():
    ForeignHook(".text\n.La:\n.Lb:\n.if .Lb - .La\n.endif")
    plain = compile_matmul(GFX1250)
    with install_schedule_hook(), pytest.warns(GfxlensWarning, match="matmul was not scheduled"):
        assert compile_matmul(GFX1250).asm["hsaco"] == plain.asm["hsaco"]


@pytest.mark.parametrize(("target", "binary"), [(GFX942, "hsaco"), (CUDA, "cubin")])
def test_other_gpus_and_back_ends_get_the_same_code(target, binary):
    plain = compile_matmul(target)
    with install_schedule_hook(), install_check_hook():
        hooked = compile_matmul(target)
    assert hooked.asm[binary] == plain.asm[binary]
    assert not hasattr(hooked.metadata, "gfxlens_schedule")
    assert hasattr(hooked.metadata, "gfxlens_check") == (target == GFX942)


def test_an_earlier_hook_still_runs_and_keeps_its_key():
    foreign = ForeignHook()
    with install_schedule_hook(min_gain_percent=0), install_check_hook():
        kernel = compile_matmul(GFX1250)
        foreign.line = "; changed"
        assert "; changed" in compile_matmul(GFX1250).asm["amdgcn"]
    assert "; foreign" in kernel.asm["amdgcn"]
    assert kernel.metadata.gfxlens_schedule[0]["left_alone"] is None
    assert kernel.metadata.gfxlens_check == "clean"
    assert knobs.runtime.add_stages_inspection_hook is foreign


def test_hooks_can_be_removed_in_any_order():
    first, second = install_check_hook(), install_schedule_hook()
    first.remove()
    assert not hasattr(compile_unawaited().metadata, "gfxlens_check")
    second.remove()
    second.remove()
    assert knobs.runtime.add_stages_inspection_hook is None

    hook, later = install_check_hook(), ForeignHook()
    hook.remove()
    assert knobs.runtime.add_stages_inspection_hook is later
    assert later() == (later.line, later.line)
    assert later.line in compile_unawaited().asm["amdgcn"]


def test_a_bad_option_installs_nothing():
    with pytest.raises(ValueError, match="no rule 'x'"):
        install_check_hook(allow="x")
    with pytest.raises(ValueError, match="no_acquires"):
        install_schedule_hook(keep_memory_order=True, no_acquires=True)
    assert knobs.runtime.add_stages_inspection_hook is None


def test_under_overrides_a_hook_says_so_and_records_nothing(monkeypatch, tmp_path):
    with install_check_hook():
        with monkeypatch.context() as patch, pytest.warns(GfxlensWarning, match="overridden"):
            patch.setenv("TRITON_KERNEL_OVERRIDE", "1")
            patch.setenv("TRITON_OVERRIDE_DIR", str(tmp_path))
            assert not hasattr(compile_matmul(GFX942).metadata, "gfxlens_check")
        assert compile_matmul(GFX942).metadata.gfxlens_check == "clean"


def test_a_kernel_with_too_much_lds_is_not_recorded_as_clean():
    with install_check_hook():
        assert compile_matmul(GFX942, depth=512, num_stages=3).metadata.gfxlens_check == "errors"


@pytest.mark.parametrize("install", [install_check_hook, install_schedule_hook])
def test_a_triton_that_lets_cached_kernels_past_a_hook_is_refused(install, monkeypatch):
    monkeypatch.setattr(triton, "__version__", "3.6.0+rocm7.1")
    with pytest.raises(gfxlens.GfxlensError, match=r"need Triton 3\.7 or later.* 3\.6\.0"):
        install()
    assert knobs.runtime.add_stages_inspection_hook is None
    monkeypatch.setattr(triton, "__version__", "3.10.0")
    install().remove()


@triton.jit
def exchanges_without_barrier(Pointer):
    at = tl.arange(0, 256)
    code: tl.constexpr = "ds_write_b32 $1, $1\nds_read_b32 $0, $2\ns_waitcnt lgkmcnt(0)"
    addresses = [4 * at, 4 * (255 - at)]
    value = tl.inline_asm_elementwise(code, "=&v,v,v", addresses, tl.float32, False, 1)
    # The sum makes Triton allocate LDS.
    tl.store(Pointer + at, value + tl.sum(value))


def test_the_check_hook_looks_for_races_if_asked():
    source = ASTSource(exchanges_without_barrier, {"Pointer": "*fp32"})
    with install_check_hook():
        assert not hasattr(triton.compile(source, GFX942).metadata, "gfxlens_memory")
    with install_check_hook(races=True):
        assert compile_matmul(GFX942).metadata.gfxlens_memory == "clean"
        with pytest.raises(CheckError, match=r"error\[lds-race-no-barrier\]"):
            triton.compile(source, GFX942)
