"""`show`, `assembly` and `extract`."""

import json
import subprocess
from pathlib import Path

import pytest
from support import FORMATS, ROOT, SCRIPT

import gfxlens
from gfxlens import IncompleteError

SUMS = ROOT / "tests/data/show/sums.co"
UNKNOWN_WORD = ROOT / "tests/data/show/unsized.co"


def printed(*arguments: str | Path) -> str:
    return subprocess.run([*SCRIPT, *arguments], capture_output=True, text=True, check=True).stdout


def test_show_has_the_records_of_the_command() -> None:
    for flags, report in [
        ([], gfxlens.show(SUMS)),
        (["--args", "--mix"], gfxlens.show(SUMS, args=True, mix=True)),
        (["--at=+8"], gfxlens.show(SUMS, at="+8")),
    ]:
        assert (
            report.kernels == json.loads(printed("show", SUMS, "--format=json", *flags))["kernels"]
        )


def test_an_address_is_a_number_or_a_text() -> None:
    address = gfxlens.show(SUMS, kernel="weigh")[0]["address"]
    assert address is not None
    assert gfxlens.show(SUMS, at=address) == gfxlens.show(SUMS, at=hex(address))
    assert [each["name"] for each in gfxlens.show(SUMS, at=address)] == ["weigh"]
    with pytest.raises(IncompleteError, match="no selected function has code at 0x1"):
        gfxlens.show(SUMS, at=1)
    with pytest.raises(ValueError, match="at: expected an address"):
        gfxlens.show(SUMS, at="here")


def test_an_unknown_word_raises_with_all_the_code() -> None:
    with pytest.raises(IncompleteError, match="0xffffffff") as raised:
        gfxlens.show(UNKNOWN_WORD)
    assert raised.value.report[0]["code"][-1]["text"] == "s_endpgm"


def test_a_listing_goes_straight_into_the_other_functions() -> None:
    listing = gfxlens.assembly(SUMS, kernel="powers")
    assert listing == printed("show", SUMS, "-k", "powers", "--format=asm")
    assert gfxlens.scan(listing)[0]["vgprs"] == gfxlens.scan(SUMS, kernel="powers")[0]["vgprs"]
    with pytest.raises(IncompleteError, match="address of data") as raised:
        gfxlens.assembly(SUMS, kernel="weigh")
    assert "s_endpgm" in raised.value.report


def test_extract_replaces_nothing_unasked(tmp_path: Path) -> None:
    library = FORMATS / "libfat.so"
    report = gfxlens.extract(library, tmp_path / "out")
    assert len(gfxlens.scan([each["path"] for each in report])) == len(gfxlens.scan(library))
    with pytest.raises(FileExistsError, match="force=True"):
        gfxlens.extract(library, tmp_path / "out")
    assert gfxlens.extract(library, tmp_path / "out", force=True) == report
