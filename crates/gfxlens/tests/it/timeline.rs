//! `timeline`: loops, paths, stalls, advice and output.

use serde_json::{Value, json};

use crate::{Folder, pick, repository, run, run_on_code};

pub const WMMA: &str = "v_wmma_f32_16x16x32_f16 v[32:39], v[0:7], v[8:15], v[32:39]";
pub const ADD: &str = "v_add_f32 v200, v201, v202";
const OTHER_WMMA: &str = "v_wmma_f32_16x16x32_f16 v[40:47], v[0:7], v[16:23], v[40:47]";
pub const MFMA: &str = "v_mfma_f32_32x32x8_f16 a[0:15], v[0:1], v[2:3], a[0:15]";

fn loops(gpu: &str, code: &str, options: &[&str]) -> Vec<Value> {
    run_on_code("timeline", gpu, code, &[&["--format", "json"], options].concat()).loops()
}

#[track_caller]
pub fn only_loop(gpu: &str, code: &str, options: &[&str]) -> Value {
    let mut loops = loops(gpu, code, options);
    assert_eq!(loops.len(), 1, "{:?}", run_on_code("timeline", gpu, code, options));
    loops.remove(0)
}

#[track_caller]
pub fn cycles(gpu: &str, code: &str, options: &[&str]) -> u64 {
    only_loop(gpu, code, options)["cycles"].as_u64().unwrap()
}

fn column(list: &Value, field: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item[field].clone()).collect()
}

pub fn assert_adds_up(found: &Value) {
    let Some(cycles) = found["cycles"].as_u64() else {
        return assert!(found["not_modelled"].is_string(), "{found}");
    };
    let by_cause: u64 =
        found["stalls"].as_object().unwrap().values().map(|n| n.as_u64().unwrap()).sum();
    let lines = found["stalls_by_line"].as_array().unwrap().iter();
    let by_line: u64 = lines.map(|line| line["stall_cycles"].as_u64().unwrap()).sum();
    assert_eq!(
        pick(found, &["stall_cycles", "stall_cycles", "issue_cycles"]),
        json!([by_cause, by_line, cycles - by_cause])
    );
    assert!(found["matrix_cycles"].as_u64().unwrap() <= cycles, "{found}");
    let lines = found["cycles_by_line"].as_array().unwrap().iter();
    let of_line =
        |line: &Value| ["issue_cycles", "stall_cycles"].map(|field| line[field].as_u64().unwrap());
    assert_eq!(lines.flat_map(of_line).sum::<u64>(), cycles, "{found}");
}

#[test]
fn the_order_alone_decides_whether_the_windows_are_filled() {
    let adds = format!("{ADD}\n").repeat(4);
    let bunched =
        only_loop("gfx1250", &format!("{WMMA}\n{OTHER_WMMA}\n{adds}{adds}"), &["--annotate"]);
    assert_eq!(
        column(&bunched["annotation"], "cycle"),
        json!([0, 8, 10, 11, 14, 15, 17, 18, 19, 20])
    );
    assert_eq!(
        column(&bunched["annotation"], "stage"),
        json!([null, 8, 2, 3, 6, 7, null, null, null, null])
    );
    assert_eq!(
        pick(&bunched, &["cycles", "matrix_cycles", "is_whole_input"]),
        json!([21, 16, true])
    );
    assert_eq!(pick(&bunched["stalls"], &["xdl", "slot"]), json!([7, 4]));
    assert_eq!(bunched["slots"], json!({"vector": 4, "v_nop": 0, "other": 0, "empty": 4}));

    let mixed = only_loop("gfx1250", &format!("{WMMA}\n{adds}{OTHER_WMMA}\n{adds}"), &[]);
    assert_eq!(pick(&mixed, &["cycles", "matrix_efficiency"]), json!([16, 1.0]));
    assert_eq!(mixed["lower_bounds"], bunched["lower_bounds"]);
}

#[test]
fn slots_are_counted_by_what_takes_them() {
    let code = format!("{WMMA}\nv_exp_f32 v100, v110\nv_nop\ns_mov_b32 s0, 0");
    assert_eq!(
        only_loop("gfx1250", &code, &[])["slots"],
        json!({"vector": 2, "v_nop": 1, "other": 1, "empty": 0})
    );
}

#[test]
fn each_bound_is_what_its_resource_allows() {
    let chain = "v_add_f32 v1, v0, v9\nv_exp_f32 v0, v1\n";
    // It takes two iterations to come round: 3 moves of 5 cycles.
    let rotation = "v_mov_b32 v2, v0\nv_mov_b32 v0, v1\nv_mov_b32 v1, v2\n";
    let loads = "global_load_b32 v20, v21, s[0:1]\n".repeat(8);
    let bounds = |code: &str| only_loop("gfx1250", code, &[])["lower_bounds"].clone();
    assert_eq!(
        bounds(&format!("{WMMA}\n{chain}{loads}v_nop")),
        json!({"matrix_cycles": 8, "issue_cycles": 11, "queue_cycles": 250, "dependence_cycles": 13})
    );
    assert_eq!(bounds(rotation)["dependence_cycles"], 7);
}

#[test]
fn iterations_that_differ_give_their_mean() {
    // 24 stores through a queue of 16 take 500 and 1,000 cycles in turn.
    let stores = "global_store_b32 v0, v1, s[0:1]\n".repeat(24);
    let found = only_loop("gfx1250", &stores, &[]);
    assert_eq!(pick(&found, &["cycles", "iterations_averaged"]), json!([750, 2]));
    assert_adds_up(&found);
    run_on_code("timeline", "gfx1250", &stores, &[]).prints(0, &["the mean of 2", "queue full"]);
}

#[test]
fn the_memory_constants_are_options() {
    for (code, option, default, changed, fast) in [
        ("global_load_b32 v0, v1, s[0:1]\ns_wait_loadcnt 0", "--global-latency", 501, 8, 51),
        ("ds_load_b32 v0, v1\ns_wait_dscnt 0", "--lds-latency", 51, 8, 21),
        ("ds_store_b32 v0, v1\ns_wait_dscnt 0", "--lds-store-latency", 9, 8, 9),
        ("s_load_b32 s2, s[0:1], 0\ns_wait_kmcnt 0", "--scalar-latency", 21, 8, 21),
        ("tensor_load_to_lds s[0:3], s[4:11]\ns_wait_tensorcnt 0", "--tensor-latency", 321, 8, 321),
        ("s_mov_b32 s9, 0\nv_nop\ns_wait_alu depctr_va_vdst(0)", "--va-vdst-multiplier", 22, 37, 7),
        ("global_load_b32 v0, v1, s[0:1]\ns_wait_xcnt 0", "--translation-latency", 66, 31, 66),
        ("global_store_b32 v0, v1, s[0:1]", "--global-in-flight", 31, 71, 3),
        ("ds_load_b32 v0, v1", "--lds-in-flight", 3, 7, 1),
        ("tensor_load_to_lds s[0:3], s[4:11]", "--tensor-in-flight", 80, 46, 80),
    ] {
        let found = only_loop("gfx1250", code, &[]);
        assert_eq!(
            pick(&found, &["cycles", "cycles_fast_memory"]),
            json!([default, fast]),
            "{option}"
        );
        assert_eq!(cycles("gfx1250", code, &["--memory", "fast"]), fast, "{option}");
        assert_eq!(cycles("gfx1250", code, &[option, "7"]), changed, "{option}");
    }
    run_on_code("timeline", "gfx1250", ADD, &["--lds-in-flight", "0"]).complains(2, &["1..=64"]);
}

#[test]
fn a_loop_of_several_blocks_takes_the_way_with_the_most_matrix_work() {
    let code = format!(
        "top: s_cbranch_scc0 long\nshort: {WMMA}\ns_branch join\nlong: {ADD}\n{ADD}\n{ADD}\n\
         join: s_cbranch_vccz latch\nextra: {ADD}\nlatch: s_cbranch_scc1 top\ns_endpgm"
    );
    let found = only_loop("gfx1250", &code, &[]);
    assert_eq!(column(&found["path"], "label"), json!(["top", "short", "join", "extra", "latch"]));
    assert_eq!(
        pick(&found, &["label", "blocks", "instructions", "matrix_cycles"]),
        json!(["top", 6, 6, 8])
    );
    run_on_code("timeline", "gfx1250", &code, &[])
        .prints(0, &["5 of 6 blocks", "top, short, join, extra, latch"]);

    // It is entered in the middle, and its latch falls into its header.
    let rotated =
        format!("s_branch head\ntail: {ADD}\nhead: {WMMA}\ns_cbranch_scc1 tail\ns_endpgm");
    assert_eq!(
        column(&only_loop("gfx1250", &rotated, &[])["path"], "label"),
        json!(["head", "tail"])
    );
}

#[test]
fn an_outer_loop_is_modelled_only_for_matrix_work_of_its_own() {
    let nest = |own: &str| {
        format!(
            "first: {ADD}\ns_cbranch_scc0 first\nouter: {own}\ninner: {WMMA}\ns_cbranch_scc0 inner\ns_cbranch_scc1 outer\n{WMMA}\ns_endpgm"
        )
    };
    let labels = |code: &str, options| column(&loops("gfx1250", code, options).into(), "label");
    assert_eq!(labels(&nest(ADD), &[]), json!(["inner", "first"]));
    assert_eq!(labels(&nest(WMMA), &[]), json!(["outer", "inner", "first"]));
    assert_eq!(labels(&nest(WMMA), &["--loop", "first"]), json!(["first"]));
    run_on_code("timeline", "gfx1250", &nest(WMMA), &[]).prints(
        0,
        &[
            "1 inner loop counted at most once",
            "1 without matrix instructions not shown",
            "1 matrix instruction outside loops",
        ],
    );
    run_on_code("timeline", "gfx1250", &nest(WMMA), &["--loop", "nope"])
        .complains(2, &["starts at 'nope'"]);
}

pub fn advice(gpu: &str, code: &str, options: &[&str]) -> Value {
    column(&only_loop(gpu, code, options)["advice"], "kind")
}

#[test]
fn a_wait_for_0_is_blamed_only_if_it_waits_for_what_is_not_needed_yet() {
    let (load, wait, store) =
        ("global_load_dword v9, v[10:11], off", "s_waitcnt vmcnt(0)", "ds_write_b32 v8, v9");
    assert_eq!(
        advice("gfx942", &[load, wait, MFMA, MFMA, store].join("\n"), &[]),
        json!(["drained_prefetch"])
    );
    assert_eq!(
        advice("gfx942", &[load, MFMA, MFMA, wait, store].join("\n"), &[]),
        json!(["memory_latency"])
    );

    let (copy, wait) = ("global_load_async_to_lds_b32 v90, v91, s[0:1]", "s_wait_asynccnt 0");
    assert_eq!(advice("gfx1250", &[wait, copy, WMMA].join("\n"), &[]), json!(["memory_latency"]));
    // The simulator cannot see this wait, and the advice does not rest on it.
    for counters in ["isa", "simulator"] {
        assert_eq!(
            advice("gfx1250", &[copy, wait, WMMA].join("\n"), &["--counters", counters]),
            json!(["drained_prefetch"])
        );
    }
}

#[test]
fn spills_copies_and_pairs_in_the_loop_are_named() {
    let copies = format!("{MFMA}\n{}", "v_accvgpr_read_b32 v20, a20\n".repeat(9));
    let found = &only_loop("gfx942", &copies, &[])["advice"][0];
    assert_eq!(
        pick(found, &["kind", "instructions", "cycles", "listing_line"]),
        json!(["agpr_copies", 9, 8, 3])
    );
    let pair = "v_dual_mov_b32 v200, v201 :: v_dual_mov_b32 v203, v202";
    assert_eq!(advice("gfx1250", &[WMMA, pair].join("\n"), &[]), json!(["multi_cycle_valu"]));
    assert_eq!(advice("gfx1250", &[WMMA, ADD].join("\n"), &[]), json!([]));
    let spill = "scratch_load_b32 v9, off, off offset:4";
    assert_eq!(advice("gfx1201", spill, &[]), json!(["spills"]));
}

#[test]
fn the_other_way_of_counting_is_shown_only_if_it_matters() {
    let text = |code: &str, options| run_on_code("timeline", "gfx1250", code, options);
    let code = "ds_bpermute_b32 v0, v1, v2\ns_wait_dscnt 0";
    text(code, &[]).prints(0, &["51 cycles per iteration", "2 cycles as AMD's simulator counts"]);
    text(code, &["--counters", "simulator"])
        .prints(0, &["2 cycles per iteration", "51 cycles as the ISA counts"]);
    assert!(
        !text(&format!("{code}\n{}", format!("{WMMA}\n").repeat(130)), &[])
            .out
            .contains("simulator counts")
    );
}

#[test]
fn what_has_no_known_time_gets_no_figure() {
    let scale = format!("v_wmma_ld_scale_paired_b32 v0, v1\n{WMMA}");
    let refused = run_on_code("timeline", "gfx1250", &scale, &["--format", "json"]);
    refused.complains(2, &["v_wmma_ld_scale_paired_b32 at line 2"]);
    assert_eq!(pick(&refused.loops()[0], &["cycles", "matrix_cycles"]), json!([null, null]));

    let call = "top: s_swappc_b64 s[30:31], s[4:5]\ns_cbranch_scc1 top\n";
    run_on_code("timeline", "gfx942", call, &[])
        .prints(2, &["the time of s_swappc_b64 at line 2 is not known"]);
    let beside = format!("{call}next: {MFMA}\ns_cbranch_scc1 next");
    run_on_code("timeline", "gfx942", &beside, &[])
        .prints(0, &["2 loops in 1 kernel", "1 not modelled"]);

    run_on_code("timeline", "gfx1250", "top: v_wmma_nope v0\ns_branch top", &[])
        .complains(2, &["line 2"]);
    run_on_code("timeline", "gfx803", ADD, &[]).complains(2, &["no timing model of gfx803"]);
    let folder = Folder::new();
    run(&["timeline", &folder.write("k.s", format!("{WMMA}\n"))]).complains(2, &["--gpu"]);
}

#[test]
fn a_kernel_without_a_loop_says_so() {
    run_on_code("timeline", "gfx1250", &format!("{WMMA}\ns_endpgm"), &[])
        .prints(0, &["No loop in 1 kernel; 1 matrix instruction outside loops"]);
    let folder = Folder::new();
    for gpu in ["gfx803", "gfx942"] {
        folder.write(
            &format!("{gpu}.s"),
            format!(".amdgcn_target \"amdgcn-amd-amdhsa--{gpu}\"\nk: s_endpgm\n"),
        );
    }
    let [old, new] = ["gfx803", "gfx942"].map(|gpu| format!("{}/{gpu}.s", folder.path()));
    run(&["timeline", &old, &new]).prints(0, &["not analysed (no model of gfx803)"]);
}

#[test]
fn every_output_says_that_it_is_a_model_and_keeps_to_the_page() {
    let cache = repository("samples/triton-cache");
    for options in [&[][..], &["--all"], &["--annotate"], &["--format", "json"], &[&cache]] {
        let found = run(&[&["timeline", &cache], options].concat());
        found.prints(0, &["a model of a compute unit, not a measurement"]);
        let is_cut = !options.contains(&"--annotate") && !options.contains(&"json");
        assert!(!is_cut || found.out.lines().all(|line| line.len() <= 100), "{}", found.out);
    }
    let loops = run(&["timeline", &cache, "--format", "json"]).loops();
    assert_eq!(column(&loops.clone().into(), "matrix_cycles"), json!([2048, 1536, 1024, 512]));
    let fields =
        ["target", "source_line", "last_source_line", "expert_scheduling", "sets_xdl_arbitration"];
    assert_eq!(pick(&loops[3], &fields), json!(["gfx1250", 47, 55, true, false]));
    run(&["timeline", &cache, "--gpu", "gfx1250", "--annotate"])
        .prints(0, &["; attention.py:49", "8 cycles 0EIIEEIIV", "a model of one wave"]);
}

#[test]
fn only_one_arm_of_an_if_else_is_on_the_path() {
    let skips = [
        ("s_nop 0", "s_nop 0", "s_cbranch_execnz latch"),
        (
            "s_mov_b32 s1, 0",
            "s_mov_b32 s1, -1",
            "s_and_not1_b32 vcc_lo, exec_lo, s1\ns_cbranch_vccnz latch",
        ),
        (
            "s_mov_b32 s1, 0",
            "s_mov_b32 s1, -1",
            "s_and_b32 s1, s1, exec_lo\ns_cselect_b32 s1, 1, 0\ns_cmp_lg_u32 s1, 1\ns_cbranch_scc1 latch",
        ),
    ];
    for (after_then, before_then, skip) in skips {
        let (to_else, label) =
            if skip.contains("execnz") { ("else", "") } else { ("join", "join:") };
        let code = format!(
            "top: {before_then}\ns_cbranch_scc1 {to_else}\n{WMMA}\n{after_then}\n{label} {skip}\n\
             else: {WMMA}\n{WMMA}\nlatch: s_cbranch_scc0 top\ns_endpgm"
        );
        assert_eq!(only_loop("gfx1250", &code, &[])["matrix_instructions"], 2, "{skip}");
    }
}

#[test]
fn a_loop_that_was_cut_out_may_branch_to_labels_that_were_not() {
    for code in [
        format!("{WMMA}\ns_cbranch_scc1 .LBB0_2"),
        format!("top: {WMMA}\ns_cbranch_scc1 .Lexit\ns_branch top"),
        format!("s_cbranch_vccz skip\n{WMMA}\nskip: {ADD}"),
    ] {
        assert_eq!(cycles("gfx1250", &code, &[]), 8, "{code}");
    }
}

#[test]
fn advice_names_what_is_waited_for_and_nothing_that_the_matrix_unit_hides() {
    let messages =
        |code: &str| column(&only_loop("gfx942", code, &[])["advice"], "message").to_string();
    assert_eq!(messages(&format!("{MFMA}\ns_nop 4")), "[]");
    assert!(
        messages("s_load_dword s2, s[0:1], 0\ns_waitcnt lgkmcnt(0)").contains("for scalar loads")
    );
    let (store, wait) = ("global_store_dword v[10:11], v8, off", "s_waitcnt vmcnt(0)");
    assert!(messages(&[store, wait].join("\n")).contains("for global stores"));
    assert_eq!(
        advice(
            "gfx942",
            &["scratch_load_dword v9, off, off", wait, "v_mov_b32 v1, v9"].join("\n"),
            &[]
        ),
        json!(["spills"])
    );
    let prefetch =
        ["global_load_dword v9, v[10:11], off", store, wait, MFMA, MFMA, "ds_write_b32 v8, v9"];
    assert_eq!(advice("gfx942", &prefetch.join("\n"), &[]), json!(["drained_prefetch"]));
}

#[test]
fn decoded_waits_hints_and_branches_are_spelled_as_in_the_listing() {
    let folder = Folder::new();
    for set in crate::corpus::sets().iter().filter(|set| set.name.starts_with("attn_causal")) {
        let texts = |path: String| {
            let found = run(&["timeline", &path, "--annotate", "--format", "json"]).loops();
            column(&found[0]["annotation"], "text").as_array().unwrap().clone()
        };
        let fields = |text: &Value| {
            let text = text.as_str().unwrap().split(';').next().unwrap();
            let is_meant = ["s_waitcnt ", "s_delay_alu", "s_wait_alu"]
                .iter()
                .any(|name| text.starts_with(name));
            is_meant.then(|| {
                text.split_whitespace().map(String::from).collect::<std::collections::BTreeSet<_>>()
            })
        };
        let decoded = texts(folder.write("k.hsaco", &set.code_object));
        let written: Vec<_> =
            texts(folder.write("k.s", &set.listing)).iter().filter_map(fields).collect();
        assert!(
            !written.is_empty() && written == decoded.iter().filter_map(fields).collect::<Vec<_>>(),
            "{}",
            set.name
        );
        assert!(decoded.last().unwrap().as_str().unwrap().contains("branch"));
    }
}
