"""Each kind of link gives the same view after a reload."""

import pytest
from playwright.sync_api import expect

CACHE = "samples/triton-cache"


def survives_a_reload(page, mark):
    """`mark` is a locator, whose text must come back."""
    expect(mark).not_to_have_count(0)
    texts, link = mark.all_inner_texts(), page.url
    page.reload()
    expect(mark).to_have_text(texts, use_inner_text=True)
    assert page.url == link


def test_the_filters_and_the_order_of_the_kernels(open_report):
    page = open_report(CACHE)
    page.get_by_label("Target").select_option("gfx942")
    page.get_by_label("Filter").fill("fa")
    page.get_by_role("button", name="VGPRs").click()
    assert page.url.endswith("#kernels?target=gfx942&name=fa&sort=VGPRs&falling=true")
    expect(page.locator("td[data-title=VGPRs]")).to_have_text(["256+2", "243"])
    survives_a_reload(page, page.locator("tbody tr"))


def test_the_filters_and_the_order_of_the_changes(whole_report):
    page = whole_report()
    page.get_by_role("link", name="Changes").click()
    page.get_by_label("Regressed").check()
    page.get_by_role("button", name="Spills").click()
    expect(page.locator("td[data-title=Spills]")).to_have_text(["0 → 34"])
    survives_a_reload(page, page.locator("tbody tr, [role=status], [aria-sort]"))


def test_a_rule_and_a_pattern(whole_report):
    page = whole_report(width=1366, height=660)
    page.get_by_role("link", name="Findings").click()
    rule = page.get_by_role("row", name="lds-race-no-barrier (")
    rule.click()
    expect(rule).to_have_attribute("aria-current", "true")
    expect(page.locator(".finding").first).to_be_in_viewport()
    survives_a_reload(page, page.locator("h2, .finding"))
    page.get_by_role("button", name="Show all rules").click()
    assert page.url.endswith("#findings")
    page.get_by_text("By pattern").click()
    page.locator("details tr", has_text="v_add_f32").first.click()
    expect(page.locator("h2")).to_contain_text("v_add_f32")
    survives_a_reload(page, page.locator("h2, .finding"))


def test_a_trace(whole_report):
    page = whole_report()
    page.get_by_label("Trace").select_option(index=1)
    expect(page.locator("h2").first).to_contain_text("other")
    survives_a_reload(page, page.locator("h2"))


def test_an_instruction_and_the_enlarged_cycles(open_report):
    page = open_report(CACHE)
    page.get_by_role("link", name="fa (1edff1)").click()
    page.get_by_role("img", name="Timeline", exact=True).locator(".u-over").click()
    page.keyboard.press("ArrowRight")
    assert "at=0x" in page.url and "cycles=" in page.url
    survives_a_reload(page, page.locator(".long .selected, .selection"))


def test_a_loop(open_report, tmp_path):
    loop = "{0}:\n  v_add_f32 v1, v1, v1\n  s_cbranch_scc0 {0}\n"
    listing = tmp_path / "loops.s"
    listing.write_text(f"k:\n{loop.format('first')}{loop.format('second')}  s_endpgm\n")
    page = open_report(listing, "--gpu", "gfx942")
    page.locator("tbody a").click()
    page.get_by_label("Loop").select_option(index=1)
    assert "loop=second" in page.url
    survives_a_reload(page, page.locator("option:checked"))


def test_a_kernel_keeps_its_link_in_another_report(open_report):
    page = open_report(CACHE)
    page.get_by_role("link", name="fa (405761)").click()
    expect(page.locator("h1")).to_be_visible()
    other = open_report("tests/data/formats/libfat.so", CACHE, "--gpu", "gfx942")
    other.evaluate("hash => (location.hash = hash)", page.url.split("#")[1])
    expect(other.locator("h1")).to_contain_text("fa (405761)")


@pytest.mark.parametrize(
    ("link", "lost"),
    [
        ("kernel/gfx942/000000", "kernel"),
        ("kernel/999", "kernel"),
        ("kernel/gfx942/090dfe?at=0x1", "instruction"),
        ("findings?rule=none", "rule"),
        ("traces?trace=none", "trace"),
    ],
)
def test_a_link_that_leads_nowhere_says_so(whole_report, link, lost):
    page = whole_report()
    page.evaluate("hash => (location.hash = hash)", link)
    expect(page.get_by_role("alert")).to_have_text(f"The linked {lost} is not in this report.")
