"""Baselines, and the changes of code that `diff` can fail on."""

import pytest
from support import ROOT

import gfxlens

OLD, NEW = (ROOT / f"tests/data/diff/loop_{side}.co" for side in ["old", "new"])


def test_a_slower_loop_passes_against_a_baseline_unless_it_is_denied():
    saved = gfxlens.baseline(OLD)
    report = gfxlens.diff(saved, NEW)
    assert (report.verdict, report[0]["warnings"]) == ("pass", ["slower_loop"])
    assert gfxlens.diff(saved, NEW, deny="slower_loop").verdict == "fail"
    with pytest.raises(ValueError, match="deny: 'scratch' is none of slower_loop"):
        gfxlens.diff(saved, NEW, deny=["scratch"])


def test_a_gate_on_code_does_not_pass_a_saved_scan():
    with pytest.raises(gfxlens.IncompleteError, match="a saved scan has no code"):
        gfxlens.diff(gfxlens.scan(OLD), NEW, deny="slower_loop")
