"""Inputs, options, errors and threads."""

import gzip
import io
import json
import os
import signal
import subprocess
import sys
import zipfile

import pytest
from support import (
    CACHE,
    FORMATS,
    LISTING,
    LOOP,
    PATIENCE_SECONDS,
    REPORTS,
    ROOT,
    SCRIPT,
    output_of,
    run,
)

import gfxlens
from gfxlens import GfxlensError, GfxlensWarning, IncompleteError, Text

ROOMY, SPILLING = REPORTS / "spill.waves4.co", REPORTS / "spill.waves8.co"
HAZARD = REPORTS / "asm_mfma.s"
TRUNCATED = FORMATS / "bad/truncated.co"


def test_paths_bytes_and_text_give_the_same_record():
    data = HAZARD.read_bytes()
    expected = [kernel | {"file": None} for kernel in gfxlens.scan(HAZARD)]
    for source in [str(HAZARD), data, bytearray(data), memoryview(data), Text(data.decode())]:
        assert [kernel | {"file": None} for kernel in gfxlens.scan(source)] == expected
    files = [kernel["file"] for kernel in gfxlens.scan(iter([HAZARD, data]))]
    assert files == [str(HAZARD)] * 2 + ["<input 1>"] * 2


def test_a_kernel_trace_gives_launches_and_times(tmp_path):
    sums, trace = (ROOT / "tests/data/show" / name for name in ["sums.co", "sums_kernel_trace.csv"])
    report = gfxlens.scan(sums, launches=trace, workgroup_size=(8, 4))
    found = [(kernel["workgroup_size"], kernel["measured_time_ns"]) for kernel in report]
    assert found == [(256, 200_000), (128, 700_000), (32, None), (64, 100_000)]
    assert report.launches["matched"] == 5
    assert gfxlens.diff(report, sums).verdict == "pass"
    with pytest.warns(GfxlensWarning, match="5 of 5 launches.* matched no kernel"):
        gfxlens.regs(ROOMY, launches=trace)
    with pytest.raises(GfxlensError, match=r"none\.csv"):
        gfxlens.scan(sums, launches=tmp_path / "none.csv")


def test_the_type_alone_tells_a_path_from_text(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ["s_endpgm", "-", "two\nlines", os.fsdecode(b"caf\xe9")]:
        (tmp_path / name).write_bytes(ROOMY.read_bytes())
        assert gfxlens.scan(name)[0]["target"] == gfxlens.scan(ROOMY)[0]["target"]
    assert gfxlens.regs(Text("s_endpgm"), gpu="gfx1250")[0]["instructions"] == 1
    with pytest.raises(FileNotFoundError, match=r"gfxlens\.Text") as raised:
        gfxlens.check(HAZARD.read_text())
    assert "s_endpgm" not in str(raised.value)


def test_a_saved_scan_can_be_text():
    saved = Text(output_of(*SCRIPT, "scan", ROOMY, "--format", "json"))
    assert gfxlens.diff(saved, ROOMY).verdict == "pass"
    assert gfxlens.diff(saved, SPILLING.read_bytes()).verdict == "fail"


@pytest.mark.parametrize(
    ("call", "kind", "words"),
    [
        (lambda: gfxlens.scan("absent.so"), FileNotFoundError, "absent.so"),
        (lambda: gfxlens.scan(""), FileNotFoundError, "No such file"),
        (lambda: gfxlens.scan([]), ValueError, "no input"),
        (lambda: gfxlens.scan(3), TypeError, "input must be a path, bytes or"),
        (lambda: gfxlens.diff(ROOMY, [ROOMY]), TypeError, "new must be .* not list"),
        (lambda: gfxlens.scan(b""), IncompleteError, "<input>"),
        (lambda: gfxlens.scan(CACHE, gpu="gfx9999"), ValueError, "gpu: .*gfx9999"),
        (lambda: gfxlens.scan(CACHE, jobs=0), ValueError, "jobs must be from 1"),
        (lambda: gfxlens.scan(CACHE, kernel=3), TypeError, "kernel must be a str or"),
        (lambda: gfxlens.scan(CACHE, kernel="x"), IncompleteError, "matches none of the 4"),
        (lambda: gfxlens.scan(CACHE, gpu="fiji"), IncompleteError, "there is code for gfx1250"),
        (lambda: gfxlens.advise(CACHE, kind="div"), ValueError, "there is no kind 'div'"),
        (lambda: gfxlens.regs(CACHE, frames="all"), ValueError, "frames must be 'own' or"),
        (lambda: gfxlens.check(CACHE, deny="x"), ValueError, "deny: there is no rule 'x'"),
        (lambda: gfxlens.check(CACHE, config="absent"), FileNotFoundError, "absent"),
        (lambda: gfxlens.check(Text("v_x v0"), gpu="gfx942"), IncompleteError, "v_x"),
        (lambda: gfxlens.timeline(CACHE, memory_constants={"x": 1}), ValueError, "constant 'x'"),
        (lambda: gfxlens.schedule(ROOMY), GfxlensError, "waves4.co: it is a code object"),
        (lambda: gfxlens.schedule(Text(LOOP)), GfxlensError, "<listing>"),
        (lambda: gfxlens.occupancy("gfx9999"), ValueError, "gfx9999"),
        (lambda: gfxlens.occupancy("gfx942", vgprs=-1), ValueError, "vgprs must be from 0"),
        (lambda: gfxlens.occupancy("gfx942", sgprs=1 << 70), ValueError, "sgprs must be from"),
        (lambda: gfxlens.occupancy("gfx942", lds_bytes="48k"), TypeError, "lds_bytes .* not str"),
        (lambda: gfxlens.occupancy("gfx942", vgprs=8, agprs=8), TypeError, "includes the AGPRs"),
        (lambda: gfxlens.occupancy("gfx942", wave_size=32), ValueError, "wavefrontsize32"),
        (lambda: gfxlens.occupancy("gfx942", workgroup_size=0), ValueError, "at least 1"),
        (lambda: gfxlens.occupancy("gfx1100", agprs=8), ValueError, "has no AGPRs"),
    ],
)
def test_an_error_says_what_is_wrong(call, kind, words):
    with pytest.raises(kind, match=words):
        call()


@pytest.mark.parametrize("name", ["scan", "regs", "check", "timeline", "targets"])
def test_damage_raises_and_keeps_what_was_read(name):
    with pytest.raises(IncompleteError, match=r"truncated\.co: ") as raised:
        getattr(gfxlens, name)([CACHE, TRUNCATED])
    assert list(raised.value.report) == list(getattr(gfxlens, name)(CACHE))
    assert [notice["kind"] for notice in raised.value.report.skipped] == ["damaged"]


def test_damage_beside_a_definite_error_warns():
    with pytest.warns(GfxlensWarning, match=r"truncated\.co: "):
        assert gfxlens.check([HAZARD, TRUNCATED]).verdict == "errors"


def test_what_is_skipped_warns_at_the_callers_line():
    with pytest.warns(GfxlensWarning, match="amdgcnspirv: SPIR-V") as caught:
        assert len(gfxlens.scan(FORMATS / "with-spirv.hipfb")) == 3
    assert [warning.filename for warning in caught] == [__file__]


def test_a_function_that_schedule_cannot_read_warns():
    listing = Text("v_x v0\ns_endpgm\n")
    with pytest.warns(GfxlensWarning, match="left alone.*v_x"):
        assert gfxlens.schedule(listing, gpu="gfx1250").listing == listing


def test_a_message_is_short_and_has_no_control_characters(tmp_path):
    with zipfile.ZipFile(tmp_path / "bad.zip", "w") as archive:
        for at in range(25):
            archive.write(TRUNCATED, f"\x1b[2J{at}.co")
    with pytest.raises(IncompleteError, match=r"\\x1b\[2J0\.co") as raised:
        gfxlens.scan(tmp_path / "bad.zip")
    assert str(raised.value).splitlines()[10:] == ["and 15 more"]


def test_waivers_and_budgets_apply_only_if_the_file_is_named(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    config = tmp_path / "gfxlens.toml"
    config.write_text(
        '[[check.waiver]]\nrule = "mfma-result-read"\nreason = "known"\n'
        '[[diff.budget]]\nmax_vgpr_spills = 999\nmax_scratch_bytes = 9999\nreason = "faster"\n'
    )
    assert (gfxlens.check(HAZARD).verdict, gfxlens.diff(ROOMY, SPILLING).verdict) == (
        "errors",
        "fail",
    )
    checked = gfxlens.check(HAZARD, config=config)
    assert (checked.verdict, checked.findings) == ("clean", [])
    assert [finding["waiver"] for finding in checked.waived] == ["known"] * 2
    compared = gfxlens.diff(ROOMY, SPILLING, config="gfxlens.toml")
    assert (compared.verdict, compared[0]["reasons"]) == ("pass", ["faster"])

    with pytest.warns(GfxlensWarning, match=r"gfxlens\.toml: check\.waiver number 1 is not used"):
        gfxlens.check(CACHE, config=config)
    config.write_text("\n[diff]\nbudgets = []\n")
    with pytest.raises(GfxlensError, match=r"gfxlens\.toml: line 3: .*budgets"):
        gfxlens.diff(ROOMY, SPILLING, config=config)


@pytest.mark.parametrize(
    "call",
    [f"{name}(pipe)" for name in ["scan", "regs", "check", "timeline", "targets", "schedule"]]
    + ["diff(pipe, listing)", "verify(pipe, listing)"],
)
def test_the_gil_is_released(call, tmp_path):
    # The call reads from a pipe that a thread fills in small pieces, each of which needs the GIL.
    script = f"""
import pathlib, sys, threading, gfxlens
pipe, listing = map(pathlib.Path, sys.argv[1:])
def fill():
    with pipe.open("wb", buffering=0) as out:
        for line in listing.read_bytes().splitlines(keepends=True):
            out.write(line)
threading.Thread(target=fill).start()
print(type(gfxlens.{call}).__name__)
"""
    os.mkfifo(tmp_path / "pipe")
    printed = output_of(sys.executable, "-c", script, tmp_path / "pipe", LISTING)
    assert printed == f"{call.split('(')[0].title()}Report\n"


# It says when the call has begun, and then whether Ctrl-C has left any thread at work.
INTERRUPTED = """
import os, signal, sys, threading, time, gfxlens
signal.signal(signal.SIGINT, signal.default_int_handler)
path, folder = sys.argv[1:]
def threads():
    return len(os.listdir("/proc/self/task")) if sys.platform == "linux" else 1
def announce():
    while sys.platform == "linux" and threads() < 3:
        time.sleep(0.01)
    time.sleep(0.3)
    print("begun", flush=True)
threading.Thread(target=announce).start()
try:
    gfxlens.{call}
except KeyboardInterrupt:
    while {waits} and threads() > 1:
        time.sleep(0.01)
    print("interrupted")
"""


def interrupt(call, path, folder, *, waits):
    command = [sys.executable, "-c", INTERRUPTED.format(call=call, waits=waits), path, folder]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline() == "begun\n"
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=PATIENCE_SECONDS)[0] == "interrupted\n"
        finally:
            process.kill()


@pytest.mark.parametrize(
    "call",
    [
        *(f"{name}(path)" for name in ["scan", "show", "assembly", "regs", "check"]),
        *(f"{name}(path)" for name in ["timeline", "targets", "schedule"]),
        *(f"{name}(path, path)" for name in ["diff", "verify"]),
        "extract(path, folder)",
        "scan(folder, launches=path)",
    ],
)
def test_ctrl_c_ends_a_call_that_waits_for_its_input(call, tmp_path):
    os.mkfifo(tmp_path / "never written")
    interrupt(call, tmp_path / "never written", tmp_path, waits=False)


def test_ctrl_c_ends_the_search_in_one_loop(tmp_path):
    (tmp_path / "loop.s").write_text(LOOP)
    call = "schedule(path, gpu='gfx1250', effort=1 << 60)"
    interrupt(call, tmp_path / "loop.s", tmp_path, waits=True)


def test_an_open_file_is_read_with_the_json_beside_it(tmp_path):
    path = CACHE / "2-gfx942-64x128x64/fa.hsaco"
    with path.open("rb") as file:
        assert list(gfxlens.scan(file)) == list(gfxlens.scan(path))
        assert gfxlens.scan(path)[0]["waves_per_simd"] == 1
    (tmp_path / "packed").write_bytes(gzip.compress(ROOMY.read_bytes()))
    (tmp_path / "padded").write_bytes(b"1234" + ROOMY.read_bytes())
    with gzip.open(tmp_path / "packed") as packed, (tmp_path / "padded").open("rb") as padded:
        padded.read(4)
        files = [kernel["file"] for kernel in gfxlens.scan([packed, padded])]
    assert files == [str(tmp_path / "packed"), str(tmp_path / "padded")]


def test_a_report_gives_its_fields_by_name_and_as_json():
    report = gfxlens.check(HAZARD)
    assert (report["findings"], report["verdict"]) == (list(report), "errors")
    with pytest.raises(KeyError, match=r"kernels: the fields of a CheckReport are .*findings"):
        report["kernels"]
    printed = run(*SCRIPT, "check", HAZARD, "--no-config", "--format", "json").stdout
    assert json.loads(report.to_json()) == json.loads(printed)
    assert "listing" not in json.loads(gfxlens.schedule(LISTING, effort=0).to_json())


def test_each_memory_constant_that_the_error_lists_is_taken():
    with pytest.raises(ValueError, match=r"'global_latency'; .*global_latency_clocks") as raised:
        gfxlens.timeline(CACHE, memory_constants={"global_latency": 1})
    keys = str(raised.value).split("there are ")[1].split(", ")
    assert gfxlens.timeline(Text(LOOP), gpu="gfx1250", memory_constants=dict.fromkeys(keys, 2))


def test_importing_the_package_imports_neither_triton_nor_pandas():
    script = "import sys, gfxlens; print({'triton', 'pandas', 'numpy'} & sys.modules.keys())"
    assert output_of(sys.executable, "-c", script) == "set()\n"


def test_an_open_file_is_one_input():
    code = b"global_load_dword v0, v[2:3], off\nv_add_f32 v1, v0, v0\n"
    for file in (io.BytesIO(code), io.StringIO(code.decode()), [io.BytesIO(code)]):
        assert gfxlens.check(file, gpu="gfx942").verdict == "errors"
    with pytest.raises(TypeError, match="join the lines"):
        gfxlens.check(code.splitlines(keepends=True), gpu="gfx942")


def test_a_launch_option_that_is_overruled_warns():
    for function in (gfxlens.scan, gfxlens.regs):
        for option in ("workgroup_size", "dynamic_lds_bytes"):
            with pytest.warns(GfxlensWarning, match=f"{option} was not applied .*: 4"):
                function(CACHE, **{option: 64})


def test_a_scan_is_saved_and_compared(tmp_path):
    baseline = gfxlens.scan(ROOMY)
    (tmp_path / "saved.json").write_text(baseline.to_json())
    for old in (baseline, tmp_path / "saved.json"):
        assert [gfxlens.diff(old, new).verdict for new in (ROOMY, SPILLING)] == ["pass", "fail"]


def test_timeline_reads_a_trace_and_raises_for_a_cut_one(tmp_path):
    rows = [
        "CodeObj,Vaddr,Instruction,Hitcount,Latency,Stall,Idle,Source",
        '1,0,"global_load_dword v1, v[2:3], off",10,40,0,0,k.hip:1',
        "1,8,s_waitcnt vmcnt(0),10,7000,7000,0,k.hip:2",
        "1,12,s_cbranch_scc1 65532,10,40,0,0,k.hip:3",
        "1,16,s_endpgm,1,4,0,0,k.hip:4",
    ]
    totals = tmp_path / "totals.csv"
    totals.write_text("\n".join(rows))
    for source in (totals, Text("\n".join(rows))):
        report = gfxlens.timeline(source, gpu="gfx950")
        assert report[0]["measured"]["cycles_mean"] == 708
        assert report.traces[0]["lines"][0]["source_line"] == 2
    totals.write_text("\n".join(rows[:3]))
    with pytest.raises(IncompleteError, match=r"totals\.csv: it is cut short"):
        gfxlens.timeline(totals)


def test_a_listing_takes_folders_to_include_from_and_symbols(tmp_path):
    (tmp_path / "wait.inc").write_text(".if WAITS\ns_waitcnt vmcnt(0)\n.endif\n")
    code = 'global_load_dword v1, v[2:3], off\n.include "wait.inc"\nv_mov_b32 v4, v1\ns_endpgm\n'

    def findings(**options):
        return gfxlens.check(gfxlens.Text(code), gpu="gfx942", **options).findings

    assert findings(include_dirs=tmp_path, defsym={"WAITS": 1}) == []
    assert len(findings(include_dirs=[str(tmp_path)], defsym={"WAITS": 0})) == 1
    with pytest.raises(gfxlens.IncompleteError, match="not found"):
        findings()
    with pytest.raises(TypeError, match="defsym"):
        findings(defsym={"WAITS": "yes"})
