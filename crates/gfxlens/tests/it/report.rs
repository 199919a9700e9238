//! `report`, as far as it shows without a browser. The page itself is tested in `tests/browser`.

use std::io::Read;

use base64::Engine;
use serde_json::{Value, json};

use crate::{Folder, Run, data, listing, read, repository, run};

fn report(path: &str, options: &[&str]) -> Run {
    run(&[&["report", path, "-o", "-", "--no-config"], options].concat())
}

fn document(page: &Run) -> Value {
    let (_, rest) = page.out.split_once("id=\"data\">").unwrap_or_else(|| panic!("{}", page.err));
    serde_json::from_str(rest.split_once("</script>").unwrap().0).unwrap()
}

fn unpack(packed: &Value) -> Value {
    let bytes = base64::prelude::BASE64_STANDARD.decode(packed.as_str().unwrap()).unwrap();
    let mut text = String::new();
    flate2::read::GzDecoder::new(&bytes[..]).read_to_string(&mut text).unwrap();
    serde_json::from_str(&text).unwrap()
}

#[test]
fn the_page_does_not_depend_on_the_threads() {
    let [one, many] = ["1", "4"].map(|jobs| report(&data("formats/libfat.so"), &["-j", jobs]));
    assert!(one.code == 0 && one.out == many.out, "{}", one.err);
}

/// The page draws an instruction from its first stall to the first stall of the next.
#[test]
fn the_events_of_every_loop_tile_its_cycles() {
    let (page, mut loops) = (document(&report(&data("corpus.zip"), &["-k", "gemm"])), 0);
    for code in page["codes"].as_object().unwrap().values() {
        let code = unpack(&code["packed"]);
        for found in
            code["loops"].as_array().unwrap().iter().filter(|each| !each["cycles"].is_null())
        {
            let mut issued = 0;
            for event in found["events"].as_array().unwrap() {
                let stalled = |is_after: bool| -> u64 {
                    let stalls = event["stalls"].as_array().unwrap().iter();
                    stalls
                        .filter(|each| (each[0] == "nop") == is_after)
                        .map(|each| each[1].as_u64().unwrap())
                        .sum()
                };
                let cycle = event["cycle"].as_u64().unwrap();
                assert!(
                    event["instruction"].is_u64() && issued + stalled(false) <= cycle,
                    "{event}"
                );
                issued = cycle + stalled(true);
            }
            assert!(issued < found["cycles"].as_u64().unwrap());
            loops += 1;
        }
    }
    assert!(loops > 20, "{loops}");
}

#[test]
fn what_is_left_out_is_said() {
    let page = document(&report(&repository("samples/triton-cache"), &["--details", "1"]));
    assert_eq!(page["codes"].as_object().unwrap().len(), 1);
    assert!(page["left_out"][0].as_str().unwrap().contains("with their code: 1 of 4"));

    let folder = Folder::new();
    folder.write("good.co", read("reports/spill.waves4.co"));
    folder.write("cut.co", &read("reports/spill.waves4.co")[..900]);
    let directives = ".amdhsa_next_free_vgpr 8\n.amdhsa_next_free_sgpr 8";
    folder.write("odd.s", listing("gfx900", "odd", directives, "").replace("v_mov_b32", "v_odd"));
    let damaged = report(folder.path(), &[]);
    damaged.complains(2, &["cut.co", "v_odd", "2 kernels, 1 with their code"]);
    assert_eq!(damaged.err.matches("cut.co").count(), 1);
    let page = document(&damaged);
    assert_eq!(
        (&page["has_failure"], &page["findings"]["verdict"]),
        (&json!(true), &json!("cannot_tell"))
    );
    assert!(
        page["skipped"].to_string().contains("cut.co")
            && page["codes"].to_string().contains("could be read")
    );
}

#[test]
fn findings_and_regressions_are_shown_and_are_no_failure_of_the_command() {
    report(&data("reports/asm_mfma.s"), &[]).complains(0, &["2 errors"]);
    let [old, new] = ["4", "8"].map(|waves| data(&format!("reports/spill.waves{waves}.co")));
    let folder = Folder::new();
    let saved = folder.write("old.json", crate::scan_json(&old, &[]).out);
    let page = report(&new, &[&data("formats/libfat.so"), "--baseline", &saved]);
    page.complains(0, &["FAIL: 1 regression"]);
    assert_eq!(document(&page)["changes"]["regressed_rows"], json!([0]));
    report(&new, &["--baseline", "absent"]).complains(2, &["absent", "CANNOT TELL"]);
    report(&new, &["--baseline", &repository("README.md")]).complains(2, &["CANNOT TELL"]);
}

#[test]
fn no_file_is_lost_or_written_in_vain() {
    let folder = Folder::new();
    let input = folder.write("k.co", read("reports/spill.waves4.co"));
    let earlier = folder.write("earlier.html", "kept");
    run(&["report", &input, "-o", &input]).complains(2, &["it is an input"]);
    run(&["report", &input, "-o", folder.path()]).complains(2, &["it is a folder"]);
    run(&["report", &input, "-o", &format!("{input}.d/r.html")]).complains(2, &["does not exist"]);
    run(&["report", &input, "-k", "nothing", "-o", &earlier]).complains(2, &["no name matches"]);
    assert_eq!(std::fs::read(&input).unwrap(), read("reports/spill.waves4.co"));
    assert_eq!(std::fs::read_to_string(&earlier).unwrap(), "kept");
    run(&["report", &input, "-o", &earlier]).prints(0, &["Wrote", "1 kernel, 1 with their code"]);
}

#[test]
fn standard_input_serves_every_reading() {
    let mut command = std::process::Command::new(crate::BINARY);
    command.args(["report", "-", "-o", "-", "--baseline", &data("reports/spill.waves4.co")]);
    let output =
        command.stdin(std::fs::File::open(data("reports/spill.waves8.co")).unwrap()).output();
    let said = String::from_utf8(output.unwrap().stderr).unwrap();
    assert!(said.contains("1 kernel, 1 with their code") && said.contains("FAIL"), "{said}");
}

#[test]
fn a_long_table_is_cut_to_the_kernels_most_in_need() {
    let (many, spilling) = (data("formats/libfat.so"), data("reports/spill.waves8.co"));
    let inputs = [vec![many.as_str(); 3000], vec![&spilling, "--details", "0"]].concat();
    let page = document(&report(&many, &inputs));
    assert_eq!(page["rows"].as_array().unwrap().len(), 30_000);
    assert_eq!(page["texts"][page["rows"][0][0][1].as_u64().unwrap() as usize], "sums");
    assert!(page["left_out"][0].as_str().unwrap().contains("30000 of 30011"));
}

#[test]
fn a_bare_run_of_instructions_has_a_page() {
    let code = "top:\nv_mov_b32 v1, 0\ns_cbranch_scc0 top\ns_endpgm";
    let page = crate::run_on_code("report", "gfx942", code, &["-o", "-"]);
    page.complains(0, &["1 kernel, 1 with their code"]);
    assert_eq!(unpack(&document(&page)["codes"]["0"]["packed"])["loop_count"], 1);
}

#[test]
fn extreme_launches_have_a_page() {
    for option in [
        ["--workgroup-size", "4000000000"],
        ["--dynamic-lds", "4294967295"],
        ["--workgroup-size", "1"],
    ] {
        let page = report(&data("formats/hand-no-note.co"), &option);
        assert!(unpack(&document(&page)["pages"][0])[0]["facts"].is_array(), "{option:?}");
    }
}

/// The target of each kernel whose code the page holds.
fn targets_with_code(page: &Value) -> Vec<&str> {
    let target = |row: &String| {
        let place = page["rows"][row.parse::<usize>().unwrap()][0][0].as_u64().unwrap();
        page["texts"][place as usize].as_str().unwrap()
    };
    page["codes"].as_object().unwrap().keys().map(target).collect()
}

#[test]
fn the_room_for_code_is_shared_among_gpus_and_rules() {
    let folder = Folder::new();
    let faulty = crate::read_text("reports/dpp_gfx900.bad.s");
    for copy in 0..12 {
        folder.write(&format!("a{copy}.s"), &faulty);
    }
    let unawaited = crate::read_text("reports/dpp_gfx900.good.s").replace("s_waitcnt vmcnt(0)", "");
    folder.write("b.s", unawaited);
    folder.write("c.co", read("reports/spill.waves4.co"));
    let pages = ["1", "4"].map(|jobs| report(folder.path(), &["--details", "4", "-j", jobs]));
    assert!(pages[0].out == pages[1].out);
    let page = document(&pages[0]);
    let mut targets = targets_with_code(&page);
    targets.sort_unstable();
    assert_eq!(targets, ["gfx900", "gfx900", "gfx900", "gfx942"]);
    for rule in ["dpp-source-written", "load-result-read"] {
        let items = page["findings"]["items"].as_array().unwrap();
        let first = items.iter().find(|item| item["rule"] == rule).unwrap();
        assert!(page["codes"][first["row"].to_string()]["packed"].is_string(), "{rule}");
    }
}

#[test]
fn a_kernel_without_code_gets_a_command_that_finds_it() {
    let folder = Folder::new();
    let path = folder.write("it's $HOME.s", read("reports/dpp_gfx900.bad.s"));
    let page = document(&report(&path, &["--details", "0"]));
    let selection = unpack(&page["pages"][0])[0]["selection"].clone();
    let words = shlex::split(selection.as_str().unwrap()).unwrap();
    let arguments = Vec::from_iter(["check"].into_iter().chain(words.iter().map(String::as_str)));
    run(&arguments).prints(1, &["dpp-source-written"]);
}

#[test]
fn races_count_as_findings_and_waivers_apply_to_them_and_to_advice() {
    let (folder, path) = (Folder::new(), data("memory/transpose.s"));
    let with_config = |text: &str| {
        let config = folder.write("gfxlens.toml", text);
        run(&["report", &path, "-o", "-", "--workgroup-size", "32,8", "--config", &config])
    };
    let kernel = |page: &Run| unpack(&document(page)["codes"]["0"]["packed"]);
    let page = with_config("");
    page.complains(0, &["in 1 of 1 kernel: 1 error"]);
    assert_eq!(document(&page)["findings"]["verdict"], "errors");
    assert_eq!(document(&page)["counts"]["with_findings"], 1);
    assert_eq!(kernel(&page)["findings"][0]["rule"], "lds-race-no-barrier");
    assert_eq!(kernel(&page)["advice"][0]["kind"], "bank-conflict");

    let waivers = |name: &str| {
        let scope = format!("reason = 'tried'\nkernel = '{name}'\n");
        format!(
            "[[check.waiver]]\nrule = 'lds-race-no-barrier'\n{scope}\
             [[advise.waiver]]\nkind = 'bank-conflict'\n{scope}"
        )
    };
    assert_eq!(kernel(&with_config(&waivers("another"))), kernel(&page));
    let page = with_config(&waivers("transpose"));
    page.complains(0, &["none found; 1 waived"]);
    assert_eq!(document(&page)["findings"]["verdict"], "clean");
    assert!(!kernel(&page)["advice"].to_string().contains("bank-conflict"));
}

#[test]
fn every_change_is_listed() {
    let (old, new) = (Folder::new(), Folder::new());
    for (folder, vgprs) in [(&old, 8), (&new, 9)] {
        let directives = format!(".amdhsa_next_free_vgpr {vgprs}\n.amdhsa_next_free_sgpr 8");
        for number in 0..1100 {
            let name = format!("k{number}");
            folder.write(&format!("{name}.s"), listing("gfx900", &name, &directives, ""));
        }
    }
    let page = document(&report(new.path(), &["--baseline", old.path(), "--details", "0"]));
    assert_eq!(unpack(&page["changes"]["packed"]).as_array().unwrap().len(), 1100);
    assert_eq!(page["changes"]["changed_rows"].as_array().unwrap().len(), 1100);
}

/// Eight waves share one vector port, and each instruction keeps it for four cycles.
#[test]
fn the_waves_of_a_simd_never_issue_through_one_port_at_once() {
    let body = format!("top:\n{}s_cbranch_scc0 top", "v_add_f32 v0, v1, v2\n".repeat(20));
    let directives = ".amdhsa_next_free_vgpr 8\n.amdhsa_next_free_sgpr 8\n.amdhsa_accum_offset 4";
    let text = listing("gfx942", "k", directives, "").replace("v_mov_b32 v0, 0", &body);
    let folder = Folder::new();
    let page = document(&report(&folder.write("k.s", text), &[]));
    let found = &unpack(&page["codes"]["0"]["packed"])["loops"][0];
    let (mut cycle, mut vector_cycles, mut next_events) = (0, Vec::new(), [None; 8]);
    for issued in found["issued"].as_array().unwrap() {
        let [wave, event, later] = [0, 1, 2].map(|field| issued[field].as_u64().unwrap());
        cycle += later;
        vector_cycles.extend((event < 20).then_some(cycle));
        let expected = next_events[wave as usize].replace((event + 1) % 21);
        assert!(expected.is_none_or(|expected| expected == event), "{issued}");
    }
    assert!(next_events.iter().flatten().count() > 1);
    assert_eq!(found["cycles"], 8 * 20 * 4);
    // That of cycle 0 may have issued before the first that is listed.
    assert!((159..=160).contains(&vector_cycles.len()));
    assert!(vector_cycles.windows(2).all(|pair| pair[1] - pair[0] == 4));
}
