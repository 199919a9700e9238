"""`gfxlens.memory`."""

from pathlib import Path

import pytest

import gfxlens

TRANSPOSE = Path(__file__).parents[2] / "tests/data/memory/transpose.s"


def test_a_race_and_a_conflict_are_found_under_the_given_launch():
    report = gfxlens.memory(TRANSPOSE, workgroup_size=(32, 8), args={2: 4}, lanes=True)
    [kernel] = report
    assert (report.verdict, kernel["lds_read_extra_cycles"]) == ("errors", 4 * 992)
    assert [finding["rule"] for finding in report.findings] == ["lds-race-no-barrier"]
    assert len(kernel["accesses"][0]["conflicts"]["lanes"]) == 64


def test_one_trip_has_no_race():
    assert gfxlens.memory(TRANSPOSE, workgroup_size=(32, 8), args={2: 1}).findings == []


def test_an_argument_that_no_kernel_has_is_refused():
    with pytest.raises(gfxlens.IncompleteError, match="no kernel takes the argument 9=1"):
        gfxlens.memory(TRANSPOSE, args={9: 1})
