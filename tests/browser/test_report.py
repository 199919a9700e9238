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
        ("libfat", 0),
        ("_Z6mirrorILi6144EEvPf", 2),
    ]:
        page.get_by_label("Filter").fill(typed)
        expect(names).to_have_count(count)
    page.get_by_label("Filter").fill("")
    page.get_by_label("File").select_option("tests/data/formats/libfat.so")
    expect(names).to_have_count(10)
    page.get_by_label("File").select_option("")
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
    # The enlarged part follows a click.
    area.click(position=point(area, 0.75))
    cycle = int(re.search(r"Cycle (\d+)", page.locator(".selection").inner_text())[1])
    area = chart(page, "Timeline, enlarged")
    area.hover(position=point(area, 0.5))
    assert abs(int(re.search(r"Cycle (\d+)", tooltip.inner_text())[1]) - cycle) <= 1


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
    expect(page.locator(".row.selected").last).to_contain_text("v_add_f32")
    page.get_by_role("row", name="v_mfma").first.click()
    expect(page.locator(".row.selected").last).to_contain_text("v_mfma")
    page.get_by_role("row", name="v_add_f32").first.press("Enter")
    expect(page.locator(".row.selected").last).to_contain_text("v_add_f32")


def test_a_baseline_adds_the_changes(open_report):
    page = open_report(f"{REPORTS}/spill.waves8.co", "--baseline", f"{REPORTS}/spill.waves4.co")
    expect(page.get_by_role("row", name="sums")).to_contain_text("regressed")
    page.get_by_role("link", name="Changes 1 regression").click()
    expect(page.get_by_role("row", name="sums")).to_contain_text("0 → 34")
    open_kernel(page, "sums")
    expect(page.locator("main")).to_contain_text("reloads in loops: 0 → 8")
    expect(page.locator("main a")).to_have_count(0)


def test_the_page_says_what_it_left_out(open_report):
    page = open_report(CACHE, "absent.co", "--details", "1", status=2)
    expect(page.get_by_role("link", name="Findings")).to_contain_text("incomplete")
    open_kernel(page, "fa (70d8a0)")
    expect(page.locator("main")).to_contain_text("report -o kernel.html -k 70d8a0 --gpu gfx950")
    page.get_by_role("link", name="Left out").click()
    for text in ["1 of 4", "absent.co"]:
        expect(page.locator("main")).to_contain_text(text)


def test_the_theme_follows_the_system_and_the_button(open_report):
    page = open_report(CACHE, scheme="dark")
    open_kernel(page, "fa (1edff1)")
    expect(page.locator("body")).to_have_css("background-color", "rgb(16, 19, 24)")
    drawn = page.locator("canvas").last.evaluate("canvas => canvas.toDataURL()")
    page.get_by_role("button", name="Light or dark").click()
    expect(page.locator("body")).to_have_css("background-color", "rgb(244, 245, 247)")
    assert page.locator("canvas").last.evaluate("canvas => canvas.toDataURL()") != drawn
    page.reload()
    expect(page.locator("h1")).to_be_visible()
    expect(page.locator("body")).to_have_css("background-color", "rgb(244, 245, 247)")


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


def test_a_trace_shows_measured_beside_modelled_and_stays_text(open_report, trace_of):
    page = open_report(trace_of("<img src=x>"))
    expect(page.locator("h2").first).to_contain_text("<img src=x>")
    loop = page.locator(".card", has_text="Measured and modelled")
    expect(loop).to_contain_text("708 cycles per iteration")
    lines = loop.locator("table").first
    expect(lines.locator("th").nth(1)).to_have_text("Modelled")
    expect(lines.locator("tr", has_text="<b>.hip:1").locator("td").nth(3)).to_have_text("704")
    expect(page.get_by_role("link", name="Findings")).to_have_count(0)
    expect(page.locator("footer")).to_contain_text("read from a trace")


def test_a_kernel_shows_its_loops_as_a_trace_has_measured_them(open_report, trace_of):
    page = open_report(f"{REPORTS}/spill.waves8.co", CACHE, trace_of("sums"))
    page.get_by_role("link", name="Kernels").click()
    open_kernel(page, "sums")
    card = page.locator(".card", has_text="Measured and modelled")
    expect(card.locator("td[data-title=Measured]")).to_have_text("708")
    card.get_by_role("link").click()
    expect(page.locator("main")).to_contain_text("708 cycles per iteration")
    page.get_by_role("link", name="Kernels").click()
    open_kernel(page, "fa (090dfe)")
    expect(card).to_have_count(0)


def test_a_kernel_opens_with_its_advice_and_shows_its_race_and_its_banks(open_report):
    page = open_report("tests/data/memory/transpose.s")
    expect(page.get_by_role("link", name="Findings")).not_to_contain_text("none")
    open_kernel(page, "transpose")
    expect(page.locator("h2").first).to_contain_text("What to change")
    race = page.locator(".finding", has_text="lds-race-no-barrier").first
    expect(race.locator("tr")).to_have_text([re.compile(r"ds_.*\(wave \d+\)")] * 2)
    expect(page.locator(".banks .clash").first).to_have_text("32")


def test_the_timeline_opens_on_the_longest_stall_and_explains_itself(open_report):
    page = open_report(CACHE)
    open_kernel(page, "fa (1edff1)")
    card = page.locator(".card", has_text="Loop timeline")
    for text in ["what may issue while a matrix instruction runs", "xdl: "]:
        expect(card.get_by_text(text)).to_be_visible()
    stall = card.locator("p", has_text="The longest stall").get_by_role("button")
    area = chart(page, "Timeline, enlarged")
    area.hover(position=point(area, 0.5))
    expect(page.get_by_role("tooltip")).to_contain_text(stall.inner_text().split()[0])
    expect(page.get_by_role("tooltip")).to_contain_text("this stalls until")


def test_the_timeline_has_a_lane_for_each_wave_of_a_simd(open_report):
    page = open_report(CACHE)
    open_kernel(page, "fa (70d8a0)")
    area = chart(page, "Waves of one SIMD")
    box = area.bounding_box()
    for wave, height in enumerate([0.25, 0.75]):
        area.hover(position={"x": box["width"] / 2, "y": height * box["height"]})
        expect(page.get_by_role("tooltip")).to_contain_text(f"Wave {wave} issues this in cycle")


def test_a_finding_quotes_its_instruction_whole(open_report):
    page = open_report(f"{REPORTS}/dpp_gfx900.bad.s")
    page.get_by_role("link", name="Findings").click()
    expect(page.locator(".finding")).to_contain_text("row_shr:1 row_mask:0xf bank_mask:0xf")


def test_the_table_says_where_dynamic_lds_lowers_the_waves(open_report):
    page = open_report(CACHE)
    expect(page.get_by_role("row", name="fa (405761)")).to_contain_text("*1 of 8")
    expect(page.locator("main")).to_contain_text("* Lowered by the dynamic LDS")
