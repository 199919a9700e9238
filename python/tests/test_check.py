"""Baselines and `fix`."""

import pytest

import gfxlens
from gfxlens import GfxlensError, IncompleteError, Text

UNAWAITED = "global_load_dword v2, v[0:1], off\nv_mov_b32 v3, v2\ns_waitcnt vmcnt(0)\n"


def test_with_a_baseline_only_new_errors_count(tmp_path):
    path = tmp_path / "known.json"
    saving = gfxlens.check(Text(UNAWAITED), gpu="gfx942", save_baseline=path)
    assert (saving.verdict, saving.known_count) == ("clean", 1)
    assert gfxlens.check(Text(UNAWAITED), gpu="gfx942", baseline=path).verdict == "clean"
    report = gfxlens.check(Text(UNAWAITED * 2), gpu="gfx942", baseline=str(path))
    assert (report.verdict, len(report), report.patterns[0]["known_count"]) == ("errors", 1, 1)
    with pytest.raises(IncompleteError):
        gfxlens.check(Text(UNAWAITED + "v_frobnicate v0"), gpu="gfx942", baseline=path)


def test_a_file_that_is_no_baseline_is_neither_read_nor_replaced(tmp_path):
    listing = tmp_path / "k.s"
    listing.write_text(UNAWAITED)
    for keyword in "baseline", "save_baseline":
        with pytest.raises(GfxlensError, match="no baseline"):
            gfxlens.check(listing, gpu="gfx942", **{keyword: listing})
    assert listing.read_text() == UNAWAITED
    with pytest.raises(FileNotFoundError):
        gfxlens.check(listing, gpu="gfx942", baseline=tmp_path / "missing.json")
    with pytest.raises(ValueError, match="cannot be used with"):
        gfxlens.check(listing, gpu="gfx942", baseline=listing, save_baseline=tmp_path / "new")


@pytest.mark.parametrize("listing", [Text(UNAWAITED), UNAWAITED.encode("utf-16")])
def test_fix_gives_a_listing_that_is_clean(listing):
    report = gfxlens.fix(listing, gpu="gfx942")
    assert report.listing == UNAWAITED.replace("v_mov", "s_waitcnt vmcnt(0)\nv_mov")
    assert (report.verdict, report.insertions[0]["listing_line"]) == ("clean", 2)
    assert gfxlens.check(report.listing, gpu="gfx942").verdict == "clean"


def test_fix_lists_what_it_could_not_mend():
    report = gfxlens.fix(Text(f".rept 1\n{UNAWAITED}.endr"), gpu="gfx942")
    assert (report.verdict, report[0]["rule_id"]) == ("errors", "C1")
    assert "macro, repeat or include" in report[0]["reason"]
