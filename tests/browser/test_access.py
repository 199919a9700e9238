"""Every view by keyboard, on narrow screens, and under axe-core."""

import os
from pathlib import Path

import pytest
from playwright.sync_api import expect

VIEWS = ["Traces", "Kernels", "Changes", "Findings", "Left out"]
KERNELS = ["sums", "transpose", "fa (1edff1)", "fa (090dfe)"]


def each_view(page):
    """Shows each in turn, with all that is folded opened."""
    for name in VIEWS + KERNELS:
        link = page.locator("nav").get_by_role("link", name=name if name in VIEWS else "Kernels")
        link.click()
        expect(link).to_have_attribute("aria-current", "page")
        if name in KERNELS:
            page.locator("main").get_by_role("link", name=name).first.click()
            expect(page.locator("h1")).to_contain_text(name)
        page.locator("main .card").first.wait_for()
        page.evaluate("document.querySelectorAll('details').forEach((it) => (it.open = true))")
        page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
        yield name


# What has the focus counts as seen if nothing else lies on its top left corner.
FOCUS = """() => {
  const node = document.activeElement;
  const { left, top } = node.getClientRects()[0];
  const probe = [Math.max(left, 0) + 6, Math.max(top, 0) + 6];
  const isSeen = node.contains(document.elementFromPoint(...probe));
  return { isLast: node.matches(".last"), isSeen, text: node.outerHTML.slice(0, 120) };
}"""


@pytest.mark.parametrize("width", [1440, 720])
def test_tab_passes_through_each_view_to_its_end_and_stays_in_sight(whole_report, width):
    page = whole_report(width=width, height=800)
    page.evaluate("document.body.insertAdjacentHTML('beforeend', '<input class=last>')")
    for name in each_view(page):
        page.get_by_role("button", name="Light or dark").focus()
        for _ in range(200):
            page.keyboard.press("Tab")
            focus = page.evaluate(FOCUS)
            if focus["isLast"]:
                break
            assert focus["isSeen"], (name, focus["text"])
        else:
            raise AssertionError(f"the focus is trapped in {name}")


@pytest.mark.parametrize("scheme", ["light", "dark"])
@pytest.mark.parametrize("width", [1440, 390])
def test_axe_finds_nothing_serious(whole_report, scheme, width):
    page = whole_report(scheme=scheme, width=width)
    assert page.evaluate("document.documentElement.matches('.dark')") == (scheme == "dark")
    page.evaluate(Path(os.environ["GFXLENS_TEST_AXE"]).read_text() + "; null")
    found = []
    for name in each_view(page):
        result = page.evaluate("axe.run({ resultTypes: ['violations'] })")
        assert len(result["passes"]) > 10
        found += [
            (name, violation["id"], node["html"][:100], node["failureSummary"])
            for violation in result["violations"]
            if violation["impact"] in ("serious", "critical")
            for node in violation["nodes"][:2]
        ]
    assert not found, "\n".join(map(str, found))


@pytest.mark.parametrize("width", [720, 390])
def test_no_figure_or_name_is_out_of_sight_on_a_narrow_screen(whole_report, width):
    page = whole_report(width=width)
    for name in each_view(page):
        cut = page.evaluate(
            """[document.documentElement, ...document.querySelectorAll(".scrolls:has(.stacks)")]
              .filter((it) => it.scrollWidth > it.clientWidth)
              .map((it) => it.textContent.slice(0, 80))"""
        )
        assert not cut, name


def test_the_code_folds_and_a_tooltip_goes_when_the_page_scrolls(whole_report):
    page = whole_report(width=390)
    page.evaluate("location.hash = 'kernels'")
    page.get_by_role("link", name="transpose").click()
    code = page.get_by_role("region", name="Instructions")
    expect(page.locator("h1")).to_be_visible()
    expect(code).to_be_hidden()
    page.locator(".advice button").first.click()
    expect(code.locator(".selected")).to_be_in_viewport()
    page.reload()
    expect(code).to_be_visible()
    page.get_by_role("button", name="Hide the code").click()
    expect(code).to_be_hidden()

    page.get_by_role("img", name="Register pressure").locator(".u-over").hover()
    expect(page.get_by_role("tooltip")).to_be_visible()
    page.evaluate("scrollBy(0, 400)")
    expect(page.get_by_role("tooltip")).to_be_hidden()
