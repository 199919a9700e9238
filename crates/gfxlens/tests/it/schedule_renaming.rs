//! `schedule --rename`, and the options that decide whether a loop is rewritten.

use gfxlens_object::{Body, Listing};
use serde_json::Value;

use crate::{Folder, Run, check_json, corpus, function, interpreter, run, scan_json};

fn listing(name: &str) -> String {
    corpus::sets().into_iter().find(|set| set.name == name).unwrap().listing
}

/// The run, and the result with its record of `scan`.
fn schedule(text: &str, options: &[&str]) -> (Run, String, Value) {
    let folder = Folder::new();
    let (input, output) = (folder.write("in.s", text), format!("{}/out.s", folder.path()));
    let found =
        run(&[&["schedule", &input, "-o", &output, "--effort=3000", "--gpu=gfx1250"], options]
            .concat());
    assert_eq!(found.code, 0, "{found:?}");
    let launch: Vec<&str> =
        options.iter().copied().filter(|it| it.contains("lds=") || it.contains("size=")).collect();
    run(&[&["verify", &input, &output, "--gpu=gfx1250"], &launch[..]].concat())
        .prints(0, &["Sound"]);
    assert_eq!(check_json(&output, &["--gpu=gfx1250"]).code, 0);
    let record = scan_json(&output, &launch).json()["kernels"][0].clone();
    (found, std::fs::read_to_string(output).unwrap(), record)
}

const STARVED: &str = "attn_f16_128x64_d64_w8.gfx1250-default";

fn cycles(found: &Run) -> u64 {
    found.loops()[0]["after"]["cycles"].as_u64().unwrap()
}

#[test]
fn renaming_gains_more_at_the_same_occupancy() {
    let text = listing(STARVED);
    let (plain, kept, before) = schedule(&text, &["--format=json"]);
    let (found, new, after) = schedule(&text, &["--format=json", "--rename"]);
    assert!(cycles(&found) < cycles(&plain) * 4 / 5, "{found:?}");
    assert_eq!(
        (&before["vgprs"], &after["vgprs"]),
        (&150.into(), &found.json()["renamed"][0]["vgprs_after"])
    );
    assert!((151..=160).contains(&after["vgprs"].as_u64().unwrap()));
    assert_eq!(before["waves_per_simd"], after["waves_per_simd"]);
    assert!(new.contains(&format!(".num_vgpr, {}", after["vgprs"])));

    let read =
        |text: &str| function("gfx1250", &Body::Listing(Listing::new(text.to_owned())), "attn_fwd");
    assert!(interpreter::agree(&read(&text), &read(&new)));
    let work = |text: &str| {
        let mut all: Vec<String> = text
            .lines()
            .filter(|line| line.starts_with("\tv_") && !line.contains("nop"))
            .map(String::from)
            .collect();
        all.sort();
        all
    };
    assert_eq!(work(&kept), work(&text));
    schedule(&text, &["--rename"])
        .0
        .prints(0, &["instructions rewritten", "VGPRs in place of 150, at the same occupancy"]);
}

#[test]
fn dynamic_lds_frees_registers_and_reserved_ones_stay_free() {
    let (text, folder) = (listing(STARVED), Folder::new());
    let launch = ["--rename", "--workgroup-size=256", "--dynamic-lds=160k"];
    let record = schedule(&text, &launch).2;
    assert!(
        (161..=256).contains(&record["vgprs"].as_u64().unwrap()) && record["waves_per_simd"] == 4.0,
        "{record}"
    );

    let output = format!("{}/reserved.s", folder.path());
    run(&[
        "instrument",
        &folder.write("k.s", &text),
        "-o",
        &output,
        "--amdgpu-tools-num-reserved-vgpr=6",
    ])
    .prints(0, &[]);
    let new = schedule(&std::fs::read_to_string(output).unwrap(), &launch).1;
    let code = function("gfx1250", &Body::Listing(Listing::new(new)), "attn_fwd");
    let named = code
        .instructions
        .iter()
        .flat_map(|each| each.named_accesses())
        .filter(|it| it.0.is_vector());
    let numbers: Vec<u16> = named.flat_map(|it| it.0.numbers()).collect();
    assert!(
        numbers.iter().any(|&it| it >= 156) && !numbers.iter().any(|it| (150..156).contains(it))
    );
}

const TWO_LOADS: &str = "k:\ns_wait_idle\nloop:\nds_load_b32 v1, v0\ns_wait_dscnt 0\nv_add_f32 v3, v3, v1\n\
                         ds_load_b32 v2, v0 offset:4\ns_wait_dscnt 0\nv_add_f32 v4, v4, v2\ns_cbranch_scc1 loop\ns_endpgm\n";

#[test]
fn what_cannot_be_renamed_is_still_reordered() {
    schedule(TWO_LOADS, &["--rename"])
        .0
        .prints(0, &["1 of 1 loop", "keeps its registers: it has no descriptor"]);
}

#[test]
fn a_small_gain_is_not_taken() {
    let (found, text, _) = schedule(TWO_LOADS, &["--min-gain=90"]);
    found.prints(0, &["gains 90% (--min-gain); the best gains 4", "unchanged"]);
    assert_eq!(text, TWO_LOADS);
    let long = TWO_LOADS.replace(
        "s_cbranch",
        &format!("s_setprio 0\n{}s_cbranch", "v_exp_f32 v9, v8\n".repeat(3_000)),
    );
    schedule(&long, &[]).0.prints(0, &["gains 1% (--min-gain)"]);
    schedule(&long, &["--min-gain=0"]).0.prints(0, &["1 of 1 loop"]);
    run(&["schedule", "k.s", "-o", "-", "--min-gain=-1"]).complains(2, &["from 0 to 100"]);
}

#[test]
fn the_report_says_when_loads_changed_their_order() {
    let (found, ..) = schedule(&listing(STARVED), &[]);
    found.prints(0, &["Loads changed their order", "--keep-memory-order"]);
    for (text, options) in
        [(TWO_LOADS.to_owned(), &[][..]), (listing(STARVED), &["--keep-memory-order"])]
    {
        assert!(!schedule(&text, options).0.out.contains("Loads changed"));
    }
}

#[test]
fn crossing_barriers_is_no_slower_with_all_resident_waves() {
    for name in ["gemm_f16_128x128x64.gfx1250-default", "gemm_mxfp8_128x128x128.gfx1250-default"] {
        let (text, folder) = (listing(name), Folder::new());
        let (found, new, record) = schedule(&text, &["--cross-barriers", "--format=json"]);
        let waves = record["waves_per_simd"].as_f64().unwrap().to_string();
        let among_residents = |text: &str| {
            run(&["timeline", &folder.write("k.s", text), "--waves", &waves, "--format=json"])
                .loops()[0]["cycles"]
                .as_u64()
        };
        let reported = ["resident_cycles_before", "resident_cycles_after"]
            .map(|field| found.loops()[0][field].as_u64());
        assert_eq!(reported, [among_residents(&text), among_residents(&new)]);
        assert!(reported[1] <= reported[0]);
    }
}

#[test]
fn a_switch_has_its_high_byte_only_if_those_of_the_input_do() {
    let text = listing("gemm_bf16_256x256x64_w8.gfx1250-default");
    let immediates = |text: &str| {
        let digits = text.lines().filter_map(|line| line.trim().strip_prefix("s_set_vgpr_msb "));
        digits
            .map(|rest| gfxlens_asm::integer(rest.split([' ', '\t']).next().unwrap()).unwrap())
            .collect::<Vec<_>>()
    };
    let low_only = |line: &str| match immediates(line)[..] {
        [fields] => format!("\ts_set_vgpr_msb {}\n", fields & 0xff),
        _ => format!("{line}\n"),
    };
    for (text, has_high_byte) in [(text.lines().map(low_only).collect(), false), (text, true)] {
        let (found, new, _) = schedule(&text, &[]);
        found.prints(0, &["1 of 1 loop"]);
        assert_eq!(immediates(&new).iter().any(|&fields| fields > 0xff), has_high_byte);
    }
}

#[test]
fn many_loops_and_kernels_are_all_scheduled() {
    let body = TWO_LOADS.split_once("loop:\n").unwrap().1.replace("s_endpgm\n", "");
    let kernel = |name: usize, loops: usize| {
        let each = |index| {
            format!(
                ".L{name}_{index}:\n{}",
                body.replace("loop", &format!(".L{name}_{index}"))
                    .replace("offset:4", "offset:step")
            )
        };
        format!(
            ".type k{name},@function\nk{name}:\ns_wait_idle\n{}s_endpgm\n.size k{name}, 4\n",
            (0..loops).map(each).collect::<String>()
        )
    };
    let text = format!(".set step, 4\n{}", [kernel(0, 30), kernel(1, 1), kernel(2, 9)].concat());
    schedule(&text, &[]).0.prints(0, &["40 of 40 loops"]);
}
