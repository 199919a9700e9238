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
    assert_eq!(document(&page)["changes"]["items"][0]["row"], 0);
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
