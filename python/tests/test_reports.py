"""A report has what the command's JSON has, in the types that the package states."""

import dataclasses
import pickle
import types
import typing
import warnings

import pandas as pd
import pytest
from support import CACHE, FORMATS, LISTING, LOOP, REPORTS, command_json

import gfxlens

FAT = FORMATS / "libfat.so"
ROOMY, SPILLING = REPORTS / "spill.waves4.co", REPORTS / "spill.waves8.co"
GOOD, BAD = REPORTS / "wmma_src_c.good.s", REPORTS / "wmma_src_c.bad.s"
TRUNCATED = FORMATS / "bad/truncated.co"
GFX700 = FORMATS.parent / "check/gfx700.s"
NO_CODE = REPORTS / "spill.cl"
SLOW_MEMORY = {"global_latency_clocks": 900, "lds_in_flight": 2}

# The function, its inputs and keywords, the same as flags, and the command's exit code.
CASES = [
    ("scan", [[CACHE, FAT]], {}, "", 0),
    ("scan", [[FORMATS]], {"jobs": 1, "search_embedded": True}, "--search-embedded", 2),
    ("scan", [[FAT]], {"gpu": "MI300X", "demangle": True}, "--gpu MI300X --demangle", 0),
    (
        "scan",
        [[FAT]],
        {"kernel": "mirror", "workgroup_size": 64},
        "-k mirror --workgroup-size 64",
        0,
    ),
    ("scan", [[FAT]], {"dynamic_lds_bytes": 20000}, "--dynamic-lds 20000", 0),
    ("scan", [[FAT]], {"kernel": ["absent"]}, "-k absent", 2),
    ("scan", [[FAT]], {"gpu": "gfx803"}, "--gpu gfx803", 2),
    ("scan", [[NO_CODE, FAT]], {}, "", 0),
    ("scan", [[REPORTS / "wave32_on_gfx942.co"]], {}, "", 2),
    ("advise", [[CACHE]], {}, "--no-config", 0),
    ("advise", [[CACHE]], {"kind": "denorm-scale"}, "--no-config --kind denorm-scale", 0),
    ("advise", [[FORMATS / "bad/unknown-mach.co"]], {}, "--no-config", 2),
    ("regs", [[CACHE]], {"annotate": True}, "--annotate", 0),
    ("regs", [[CACHE]], {"frames": "innermost"}, "--frames innermost", 0),
    ("regs", [[FORMATS / "bad/unknown-mach.co"]], {}, "", 2),
    ("check", [[CACHE]], {}, "", 0),
    (
        "check",
        [[REPORTS]],
        {"profile": "strict", "silicon": "a0"},
        "--profile strict --silicon a0",
        1,
    ),
    ("check", [[REPORTS]], {"deny": "warnings", "demangle": True}, "--deny warnings --demangle", 1),
    (
        "check",
        [[REPORTS / "asm_mfma.s"]],
        {"allow": "mfma-result-read"},
        "--allow mfma-result-read",
        0,
    ),
    ("check", [[CACHE, TRUNCATED]], {}, "", 2),
    ("check", [[BAD, TRUNCATED]], {}, "", 1),
    ("check", [[GFX700]], {}, "", 2),
    ("check", [[GFX700]], {"allow": "not-covered"}, "--allow not-covered", 0),
    ("timeline", [[CACHE]], {"annotate": True}, "--annotate", 0),
    (
        "timeline",
        [[CACHE]],
        {"memory": "fast", "counters": "simulator"},
        "--memory fast --counters simulator",
        0,
    ),
    (
        "timeline",
        [[CACHE]],
        {"memory_constants": SLOW_MEMORY},
        "--global-latency 900 --lds-in-flight 2",
        0,
    ),
    ("timeline", [[CACHE]], {"loop": ".Labsent"}, "--loop .Labsent", 2),
    ("timeline", [[FORMATS / "v2-gfx803.co"]], {}, "", 2),
    ("diff", [ROOMY, SPILLING], {}, "", 1),
    ("diff", [FAT, FAT], {}, "", 0),
    ("diff", [FAT, TRUNCATED], {}, "", 2),
    ("diff", [FAT, NO_CODE], {}, "", 2),
    ("verify", [GOOD, GOOD], {}, "", 0),
    ("verify", [GOOD, BAD], {}, "", 1),
    ("verify", [LISTING, LISTING.with_suffix(".hsaco")], {}, "", 2),
    ("targets", [[FAT]], {}, "", 0),
    ("targets", [[FAT]], {"gpu": "gfx803"}, "--gpu gfx803", 1),
    ("targets", [[FAT, TRUNCATED]], {"gpu": "gfx942"}, "--gpu gfx942", 2),
    ("targets", [[NO_CODE]], {}, "", 2),
]


def assert_is(value, kind, where):
    origin, parts = typing.get_origin(kind), typing.get_args(kind)
    if origin in (types.UnionType, typing.Union):
        assert parts[1:] == (types.NoneType,)
        if value is not None:
            assert_is(value, parts[0], where)
    elif origin is typing.Literal:
        assert value in parts, where
    elif origin in (list, dict):
        assert type(value) is origin, where
        for each in value.values() if origin is dict else value:
            assert_is(each, parts[-1], where)
    elif typing.is_typeddict(kind):
        hints = typing.get_type_hints(kind)
        assert kind.__required_keys__ <= value.keys() <= hints.keys(), where
        for key, each in value.items():
            assert_is(each, hints[key], f"{where}.{key}")
    else:
        assert type(value) is kind, where


def fields_of(report):
    fields = {each.name: getattr(report, each.name) for each in dataclasses.fields(report)}
    for name, kind in typing.get_type_hints(type(report)).items():
        if name in fields:
            assert_is(fields[name], kind, name)
    return fields


@pytest.mark.parametrize(("name", "inputs", "keywords", "flags", "code"), CASES)
def test_a_function_agrees_with_its_command(name, inputs, keywords, flags, code):
    paths = inputs[0] if len(inputs) == 1 else inputs
    with warnings.catch_warnings(action="ignore", category=gfxlens.GfxlensWarning):
        try:
            report, has_raised = getattr(gfxlens, name)(*inputs, **keywords), False
        except gfxlens.IncompleteError as error:
            report, has_raised = error.report, True
    assert command_json(name, *paths, *flags.split()) == (code, fields_of(report))
    assert has_raised == (code == 2)


def test_schedule_agrees_with_its_command_and_verifies(tmp_path):
    before, after = tmp_path / "before.s", tmp_path / "after.s"
    before.write_bytes(b"; caf\xe9\n" + LOOP.encode())
    report = gfxlens.schedule(before, gpu="gfx1250", effort=2000)
    _, expected = command_json("schedule", before, "-o", after, "--gpu=gfx1250", "--effort=2000")
    del expected["model"]
    listing = after.read_text(errors="surrogateescape")
    assert fields_of(report) == expected | {"listing": listing}
    assert report[0]["after"]["cycles"] < report[0]["before"]["cycles"]
    verified = gfxlens.verify(before, report.listing, gpu="gfx1250")
    assert (verified.verdict, verified.changed_blocks) == ("sound", 1)


@pytest.mark.parametrize(
    ("gpu", "keywords", "flags"),
    [
        ("MI300X", {"vgprs": 130, "sgprs": 100}, "--vgprs 130 --sgprs 100"),
        ("gfx90a:xnack-", {"arch_vgprs": 125, "agprs": 3}, "--arch-vgprs 125 --agprs 3"),
        ("gfx942", {"lds_bytes": 70000, "workgroup_size": 64}, "--lds 70000 --workgroup-size 64"),
        ("gfx1100", {"wave_size": 64, "cu_mode": True}, "--wave-size 64 --cu-mode"),
    ],
)
def test_occupancy_agrees_with_its_command(gpu, keywords, flags):
    _, expected = command_json("occupancy", "--gpu", gpu, *flags.split())
    found = gfxlens.occupancy(gpu, **keywords, steps=True)
    assert_is(found, gfxlens.records.OccupancyWithSteps, "occupancy")
    assert expected.keys() - found.keys() == {"target", "skipped", "warnings"}
    assert found.items() <= expected.items()
    del found["steps"], found["best_workgroup_sizes"]
    assert gfxlens.occupancy(gpu, **keywords) == found


def test_records_go_straight_into_pandas():
    report = gfxlens.scan(CACHE)
    frame = pd.DataFrame(report)
    assert frame.equals(pd.DataFrame(report.kernels))
    assert list(frame.columns) == list(command_json("scan", CACHE)[1]["kernels"][0])
    assert list(frame.waves_per_simd) == [1, 1, 2, 1]
    assert list(pd.DataFrame(gfxlens.check(BAD)).severity) == ["error"]
    rows = (gfxlens.occupancy("gfx942", vgprs=vgprs) for vgprs in pd.Series([128, 129]).values)
    assert list(pd.DataFrame(rows).waves_per_simd) == [4, 3]


def test_a_verdict_cannot_be_taken_for_a_truth_value():
    for report in [gfxlens.check(BAD), gfxlens.diff(FAT, FAT), gfxlens.verify(GOOD, BAD)]:
        with pytest.raises(TypeError, match=r"test \.verdict"):
            bool(report)


def test_a_report_prints_briefly():
    assert "kernels=<list of 4>" in repr(gfxlens.scan(CACHE))


def test_an_exception_survives_pickling_with_its_report():
    with pytest.raises(gfxlens.IncompleteError) as raised:
        gfxlens.scan([CACHE, TRUNCATED])
    copy = pickle.loads(pickle.dumps(raised.value))
    assert (str(copy), copy.report) == (str(raised.value), raised.value.report)
