"""The command, as the console script and as `python -m gfxlens`."""

import os
import signal
import subprocess

import pytest
from support import CACHE, MODULE, PATIENCE_SECONDS, REPORTS, ROOT, SCRIPT, output_of, run

import gfxlens

either_way = pytest.mark.parametrize("command", [SCRIPT, MODULE], ids=["script", "module"])


@either_way
def test_output_and_exit_codes(command):
    assert output_of(*command, "--version") == f"gfxlens {gfxlens.__version__}\n"
    assert "4 kernels in 4 code objects" in output_of(*command, "scan", CACHE)
    assert run(*command, "check", "-", input=(REPORTS / "asm_mfma.s").read_text()).returncode == 1
    misused = run(*command, "scan")
    assert misused.returncode == 2
    assert "Usage: gfxlens scan" in misused.stderr


@either_way
def test_a_path_need_not_be_unicode(command, tmp_path):
    link = tmp_path / os.fsdecode(b"caf\xe9")
    link.symlink_to(CACHE)
    assert "4 kernels" in output_of(*command, "scan", link)


@either_way
def test_a_closed_pipe_ends_it_quietly_with_its_verdict(command):
    for arguments, code in [(["scan", CACHE], 0), (["check", REPORTS / "asm_mfma.s"], 1)]:
        reader, writer = os.pipe()
        os.close(reader)
        with os.fdopen(writer) as closed:
            done = subprocess.run([*command, *arguments], stdout=closed, stderr=subprocess.PIPE)
        assert (done.returncode, done.stderr) == (code, b"")


@either_way
@pytest.mark.parametrize(
    ("inherited", "code"), [(signal.SIG_DFL, -signal.SIGINT), (signal.SIG_IGN, 0)]
)
def test_ctrl_c_ends_it_at_once_unless_it_is_ignored(command, inherited, code, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with subprocess.Popen(
        [*command, "scan", tmp_path / "pipe"],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, inherited),
    ) as process:
        # This returns once the command has opened its input.
        with (tmp_path / "pipe").open("wb") as pipe:
            process.send_signal(signal.SIGINT)
            if inherited == signal.SIG_IGN:
                pipe.write((REPORTS / "spill.waves4.co").read_bytes())
            else:
                process.wait(PATIENCE_SECONDS)
        assert (process.communicate()[1], process.returncode) == (b"", code)


@either_way
def test_calc_occupancy(command, tmp_path):
    arguments = ["-mcpu=gfx942", "--vgprs=130"]
    printed = output_of(*command, "calc-occupancy", *arguments)
    assert "3 waves/EU" in printed
    (tmp_path / "llvm-calc-occupancy").symlink_to(SCRIPT[0])
    assert output_of(tmp_path / "llvm-calc-occupancy", *arguments) == printed
    assert run(*command, "calc-occupancy", "-mcpu=gfx9999").returncode == 1


@either_way
def test_cc_is_run_again_as_the_linker(command, tmp_path):
    # The command is not on this PATH.
    where = {"cwd": tmp_path, "env": os.environ | {"PATH": "/usr/lib/llvm-22/bin:/usr/bin:/bin"}}
    flags = "-O2 -nogpulib -fgpu-rdc --offload-new-driver --offload-arch=gfx90a"
    cc = [*command, "cc", "clang-22", "--no-default-config", *flags.split()]
    sources = [ROOT / f"tests/data/cc/rdc_{name}.hip" for name in ("kernel", "callee")]
    output_of(*cc, "-fPIC", "-nogpuinc", "-c", *sources, **where)
    objects = [f"{source.stem}.o" for source in sources]
    output_of(*cc, "--hip-link", "-no-hip-rt", "-shared", *objects, "-o", "out.so", **where)
    [kernel] = gfxlens.scan(tmp_path / "out.so", kernel="^k$")
    assert (kernel["reserved_vgpr_count"], kernel["reserved_sgpr_count"]) == (6, 3)
    assert run(*cc, "-c", "absent.hip", **where).returncode == 1
