import json
import re

from playwright.sync_api import expect

CACHE = "samples/triton-cache"
REPORTS = "tests/data/reports"


def column(page, title):
    titles = [text.strip() for text in page.locator(".kernels th").all_inner_texts()]
    return page.locator(f".kernels td:nth-child({titles.index(title) + 1})")


def chart(page, title):
    area = page.get_by_role("img", name=title, exact=True).locator(".u-over")
    area.scroll_into_view_if_needed()
    return area


def point(area, share):
    box = area.bounding_box()
    return {"x": share * box["width"], "y": box["height"] / 2}


def open_kernel(page, name):
    page.get_by_role("link", name=name).first.click()
    expect(page.locator("h1")).to_contain_text(name)


def test_columns_sort_by_their_numbers_both_ways(open_report):
    page = open_report(CACHE)
    page.get_by_role("button", name="VGPRs").click()
    expect(column(page, "VGPRs")).to_have_text(["531", "256+2", "243", "224"])
    page.get_by_role("button", name="VGPRs").click()
    expect(column(page, "VGPRs")).to_have_text(["224", "243", "256+2", "531"])


def test_a_kernel_trace_ranks_the_kernels_by_measured_time(open_report):
    sums = "tests/data/show/sums"
    page = open_report(f"{sums}.co", "--launches", f"{sums}_kernel_trace.csv")
    times = ["700.00 us (70.0%)", "200.00 us (20.0%)", "100.00 us (10.0%)", ""]
    expect(column(page, "Measured time")).to_have_text(times)
    expect(column(page, "Size")).to_have_text(["128", "256", "64", "1,024"])


def test_filters_combine_and_outlast_a_visit_to_a_kernel(open_report):
    page = open_report(CACHE, "tests/data/formats/libfat.so", f"{REPORTS}/spill.waves8.co")
    names = column(page, "Kernel")
    page.get_by_label("Filter").fill("MIRROR < 61*>")
    expect(names).to_have_text(["mirror<6144>"] * 2)
    for typed, count in [
        ("^twin", 4),
        ("^win", 0),
        ("128x64x128", 3),
        ("_Z6mirrorILi6144EEvPf", 2),
    ]:
        page.get_by_label("Filter").fill(typed)
        expect(names).to_have_count(count)
    page.get_by_label("Filter").fill("fa (")
    page.get_by_label("Target").select_option("gfx942")
    expect(names).to_have_text(["fa (090dfe)", "fa (405761)"])
    page.get_by_label("Within 4 registers").check()
    open_kernel(page, "fa (090dfe)")
    page.go_back()
    expect(page.get_by_role("status")).to_contain_text("1 of 15 kernels")
    page.reload()
    expect(page.get_by_role("status")).to_contain_text("1 of 15 kernels")
    page.get_by_label("Filter").fill("")
    page.get_by_label("Target").select_option("")
    page.get_by_label("Within 4 registers").uncheck()
    page.get_by_label("Spilling").check()
    expect(names).to_have_text(["sums"])


def test_occupancy_is_drawn_against_each_resource(open_report):
    page = open_report(CACHE)
    open_kernel(page, "fa (090dfe)")
    for title, share, text in [
        ("VGPRs", 0.25, "2 waves per SIMD with up to 256 VGPRs"),
        ("VGPRs", 0.75, "1 wave per SIMD with 257 to 512 VGPRs"),
        ("LDS in KiB", 0.5, "This kernel has 32,768"),
        ("workgroup size", 0.5, "0 waves per SIMD with 257 to 1,024 work-items"),
    ]:
        area = chart(page, f"Occupancy against {title}")
        area.hover(position=point(area, share))
        expect(page.get_by_role("tooltip")).to_contain_text(text)


def test_pressure_source_and_instructions_follow_each_other(open_report):
    page = open_report(CACHE)
    open_kernel(page, "fa (1edff1)")
    source = page.get_by_role("region", name="Source")
    selected = page.get_by_role("region", name="Instructions").locator(".selected")
    expect(selected).to_contain_text("531")
    expect(source.locator(".selected")).to_contain_text("tl.store(")

    area = chart(page, "Register pressure")
    area.click(position=point(area, 0.2))
    place = re.search(r"after (0x\w+)", page.get_by_role("tooltip").inner_text())[1]
    expect(selected).to_contain_text(place)
    expect(selected).to_be_in_viewport()

    source.get_by_text("p = tl.exp2(").click()
    expect(selected).not_to_contain_text(place)
    page.keyboard.press("ArrowDown")
    expect(source.locator(".selected")).to_contain_text("alpha = tl.exp2(")
    page.get_by_role("row", name="106 attention.py:55").click()
    expect(source.locator(".selected")).to_contain_text("acc = tl.dot(")


def test_the_timeline_names_the_instruction_stall_and_stage_under_the_pointer(open_report):
    page = open_report(CACHE)
    open_kernel(page, "fa (1edff1)")
    area, tooltip = chart(page, "Timeline"), page.get_by_role("tooltip")
    area.click(position=point(area, 182.5 / 1097))
    for text in ["v_wmma_f32_16x16x32_f16", "attention.py:49", "6 xdl", "of the window admits"]:
        expect(tooltip).to_contain_text(text)
    expect(page.get_by_role("region", name="Instructions").locator(".selected")).to_contain_text(
        "v_wmma"
    )
    # The enlarged part has moved there.
    area = chart(page, "Timeline, enlarged")
    area.hover(position=point(area, 0.5))
    expect(tooltip).to_contain_text(re.compile(r"Cycle 18\d:"))


def test_every_kind_of_kernel_opens(open_report):
    page = open_report("tests/data/corpus.zip", "tests/data/formats", REPORTS, status=2)
    count = int(re.search(r"\d+", page.get_by_role("status").inner_text())[0])
    assert count > 200
    for row in range(0, count, 3):
        page.evaluate(
            "row => { document.querySelector('h1')?.remove(); location.hash = `kernel/${row}` }",
            row,
        )
        page.locator("h1").wait_for(state="attached")


def test_a_finding_leads_to_its_instruction(open_report):
    page = open_report(f"{REPORTS}/asm_mfma.s")
    page.get_by_role("link", name="Findings 2 errors").click()
    expect(page.locator(".finding").first).to_contain_text("s_nop")
    page.locator(".finding a").first.click()
    page.get_by_role("row", name="v_add_f32").first.click()
    expect(page.locator(".row.selected").last).to_contain_text("v_add_f32")


def test_a_baseline_adds_the_changes(open_report):
    page = open_report(f"{REPORTS}/spill.waves8.co", "--baseline", f"{REPORTS}/spill.waves4.co")
    page.get_by_role("link", name="Changes 1 regression").click()
    expect(page.get_by_role("row", name="sums")).to_contain_text("0 → 34")
    open_kernel(page, "sums")
    expect(page.locator("main")).to_contain_text("reloads in loops: 0 → 8")


def test_the_page_says_what_it_left_out(open_report):
    page = open_report(CACHE, "absent.co", "--details", "1", status=2)
    expect(page.get_by_role("link", name="Findings")).to_contain_text("incomplete")
    open_kernel(page, "fa (70d8a0)")
    expect(page.locator("main")).to_contain_text("For a report with it, add -k 70d8a0")
    page.get_by_role("link", name="Left out").click()
    for text in ["1 of 4", "absent.co"]:
        expect(page.locator("main")).to_contain_text(text)


def test_the_theme_follows_the_system_and_the_button(open_report):
    page = open_report(CACHE, color_scheme="dark")
    open_kernel(page, "fa (1edff1)")
    expect(page.locator("body")).to_have_css("background-color", "rgb(16, 19, 24)")
    drawn = page.locator("canvas").last.evaluate("canvas => canvas.toDataURL()")
    page.get_by_role("button", name="Light or dark").click()
    expect(page.locator("body")).to_have_css("background-color", "rgb(244, 245, 247)")
    assert page.locator("canvas").last.evaluate("canvas => canvas.toDataURL()") != drawn


MARKUP = "</script><!--<img src=x onerror=alert(1)>&lt;"


def listing_with_markup(folder, vgprs):
    source = folder / "<i>.cl"
    source.write_text(f"{MARKUP} in the source\n")
    path = folder / f"<b>{vgprs}.s"
    path.write_text(
        f""".amdgcn_target "amdgcn-amd-amdhsa--gfx942"
.file 1 "{source}"
.text
k:
.loc 1 1 0
  global_load_dword v1, v0, s[0:1]
  v_mov_b32 v2, v1
  s_cbranch_scc0 k
  s_endpgm
.amdhsa_kernel k
.amdhsa_next_free_vgpr {vgprs}
.amdhsa_next_free_sgpr 8
.amdhsa_accum_offset 4
.end_amdhsa_kernel
.amdgpu_metadata
amdhsa.version: [1, 2]
amdhsa.kernels: [{{ .name: {json.dumps(MARKUP)}, .symbol: k.kd }}]
.end_amdgpu_metadata
"""
    )
    return path


def test_markup_in_names_paths_and_source_stays_text(open_report, tmp_path):
    old, new = (listing_with_markup(tmp_path, vgprs) for vgprs in (8, 200))
    page = open_report(new, "--baseline", old)
    expect(page.locator("header")).to_contain_text("<b>200.s")
    for view in ["Kernels", "Changes", "Findings"]:
        page.get_by_role("link", name=view).click()
        expect(page.locator("main")).to_contain_text(MARKUP)
        expect(page.locator("img")).to_have_count(0)
    open_kernel(page, MARKUP)
    expect(page.get_by_role("region", name="Source")).to_contain_text(f"{MARKUP} in the source")
    chart(page, "Timeline").hover()
    expect(page.get_by_role("tooltip")).to_contain_text(f"<i>.cl:1  {MARKUP}")
    expect(page.locator("img")).to_have_count(0)


def test_the_source_can_be_kept_out(open_report):
    page = open_report(CACHE, "--no-source")
    open_kernel(page, "fa (1edff1)")
    expect(page.locator("main")).to_contain_text("the text is not included")
    expect(page.locator("main")).not_to_contain_text("tl.store")


def test_a_trace_shows_measured_beside_modelled_and_stays_text(open_report, tmp_path):
    totals = tmp_path / "totals.csv"
    totals.write_text(
        "CodeObj,Vaddr,Instruction,Hitcount,Latency,Stall,Idle,Source\n"
        "1,0,; <img src=x>,0,0,0,0,\n"
        '1,0,"global_load_dword v1, v[2:3], off",10,40,0,0,<b>.hip:1\n'
        "1,8,s_waitcnt vmcnt(0),10,7000,7000,0,<b>.hip:2\n"
        "1,12,s_cbranch_scc1 65532,10,40,0,0,<b>.hip:3\n"
        "1,16,s_endpgm,1,4,0,0,<b>.hip:4\n"
    )
    page = open_report(totals)
    expect(page.locator("h2").first).to_contain_text("<img src=x>")
    loop = page.locator(".card", has_text="Measured and modelled")
    expect(loop).to_contain_text("708 cycles per iteration")
    lines = loop.locator("table").first
    expect(lines.locator("th").nth(1)).to_have_text("Modelled")
    expect(lines.locator("tr", has_text="<b>.hip:1").locator("td").nth(3)).to_have_text("704")
    expect(page.get_by_role("link", name="Findings")).to_have_count(0)
    expect(page.locator("footer")).to_contain_text("read from a trace")


def test_a_link_keeps_the_filter_the_order_and_the_selection(open_report):
    page = open_report(CACHE)
    page.get_by_label("Filter").fill("gfx942")
    page.get_by_role("button", name="VGPRs").click()
    page.goto(page.url)
    assert page.url.endswith("#kernels?name=gfx942&sort=VGPRs&falling=true")
    expect(column(page, "VGPRs")).to_have_text(["256+2", "243"])
    open_kernel(page, "fa")
    assert "#kernel/gfx942/" in page.url
    page.get_by_role("img", name="Register pressure").focus()
    page.keyboard.press("ArrowRight")
    selected = page.locator(".long .selected").last.inner_text()
    link = page.url
    page.evaluate("location.hash = '#kernel/gfx942/000000'")
    expect(page.get_by_role("alert")).to_contain_text("not in this report")
    page.goto(link)
    expect(page.locator(".long .selected").last).to_have_text(selected, use_inner_text=True)


def test_tab_passes_through_each_view_to_its_end(open_report):
    page = open_report(CACHE, "--profile", "strict")
    for width in (1440, 720):
        page.set_viewport_size({"width": width, "height": 800})
        for view, mark in [
            ("kernel/1", "canvas"),
            ("findings", ".finding"),
            ("kernels", ".kernels"),
        ]:
            page.evaluate(f"location.hash = '{view}'")
            page.wait_for_selector(mark)
            page.evaluate("document.body.insertAdjacentHTML('beforeend', '<input class=last>')")
            page.get_by_role("button", name="Light or dark").focus()
            for _ in range(150):
                page.keyboard.press("Tab")
                if page.evaluate("document.activeElement.matches('.last')"):
                    break
            else:
                raise AssertionError(f"the focus is trapped in {view}")
            page.evaluate("document.activeElement.remove()")


def test_a_kernel_shows_its_advice_its_race_and_its_banks(open_report):
    page = open_report("tests/data/memory/transpose.s")
    open_kernel(page, "transpose")
    expect(page.get_by_role("heading", name="What to change")).to_be_visible()
    expect(page.locator(".finding").first).to_contain_text("lds-race-no-barrier")
    expect(page.locator(".banks .clash").first).to_have_text("32")
