//! What `regs` says of spills and LDS, and of the sums and prefetches of vector code.

use serde_json::{Value, json};

use crate::{Folder, compile, data, listing, pick, read_text, regs_of, run};

fn record(path: &str) -> Value {
    run(&["regs", path, "--format", "json"]).kernels().remove(0)
}

fn rows(list: &Value, fields: &[&str]) -> Value {
    list.as_array().unwrap().iter().map(|row| pick(row, fields)).collect()
}

#[test]
fn what_is_spilled_counts_among_the_live_values() {
    // The source keeps 400 sums, and a few values for addresses and the input.
    let path = data("regs/spills.co");
    let spills = &record(&path)["spills"];
    assert!((400..=420).contains(&spills["peak_live_values"].as_u64().unwrap()), "{spills}");
    assert_eq!(pick(&spills["cap"], &["vgprs", "cause"]), json!([256, "gpu"]));
    run(&["regs", &path])
        .prints(0, &["the GPU caps the VGPRs at 256", "With those that are spilled"]);
}

#[test]
fn spills_go_to_the_line_that_made_them_and_lds_to_its_variables() {
    let path = data("regs/holders.co");
    let kernel = record(&path);
    let spills = &kernel["spills"];
    assert_eq!(pick(&spills["cap"], &["vgprs", "cause"]), json!([128, "workgroup_size"]));
    let fields = ["source_line", "slots", "vgprs_reloaded_in_loops", "vgprs_stored_in_loops"];
    assert_eq!(rows(&spills["holders"], &fields), json!([[11, 44, 44, 0]]));
    let buffers = rows(&kernel["lds_holders"], &["name", "size_bytes", "source_line"]);
    assert_eq!(buffers, json!([["tile", 16384, 6], ["table", 2048, 4]]));
    run(&["regs", &path])
        .prints(0, &["__launch_bounds__", "44 44 0 holders.hip:11", "16384 holders.hip:6 tile"]);
    run(&["scan", &path]).prints(0, &["room for workgroups of 1024 caps the VGPRs at 128"]);
}

#[test]
fn a_waves_per_eu_that_lds_defeats_is_named_with_tritons_buffers() {
    let found = run(&["regs", &data("regs/product.zip")]);
    found.prints(
        0,
        &["waves_per_eu=4 caps the VGPRs at 128", "LDS admits only 2 waves: use waves_per_eu=2"],
    );
    found.prints(
        0,
        &["32768 product.py:11 b, 1x128x128xf16", "(32768) product.py:8 a, 128x128xf16, shares"],
    );
}

#[test]
fn a_cap_that_no_file_states_is_put_down_to_an_attribute() {
    let cap = &record(&data("reports/spill.waves8.co"))["spills"]["cap"];
    assert_eq!(pick(cap, &["vgprs", "cause", "waves_per_simd"]), json!([64, "attribute", 8]));
    assert!(record(&data("reports/spill.waves4.co"))["spills"].is_null());
}

#[test]
fn a_reused_slot_is_tied_to_the_store_that_reaches_each_reload() {
    let code = "v_exp_f32 v1, v0\nv_mov_b32 v2, v1\nscratch_store_dword off, v2, off offset:8
        scratch_load_dword v3, off, off offset:8\nv_log_f32 v1, v3\nv_accvgpr_write_b32 a0, v1
        s_movk_i32 s0, 4\nscratch_store_dword off, a0, s0 offset:4
        top: scratch_load_dword v3, off, off offset:8\nds_write_b32 v0, v3\ns_cbranch_scc1 top";
    let directives = ".amdhsa_next_free_vgpr 8\n.amdhsa_next_free_sgpr 8\n.amdhsa_accum_offset 4";
    let text =
        listing("gfx942", "k", directives, ".vgpr_spill_count: 2").replace("v_mov_b32 v0, 0", code);
    let spills = &record(&Folder::new().write("k.s", text))["spills"];
    let holders = rows(&spills["holders"], &["instruction", "slots", "vgprs_reloaded_in_loops"]);
    assert_eq!(holders, json!([["v_log_f32", 1, 1], ["v_exp_f32", 1, 0]]));
    assert_eq!(pick(spills, &["slots", "peak_live_values"]), json!([1, 2]));
}

#[test]
fn sums_and_prefetches_are_known_without_matrix_instructions() {
    let code = "v_mov_b32 v1, 0\nv_mov_b32 v2, 0\nv_mov_b32 v3, 0
        tiles: global_load_b32 v4, v0, s[0:1]
        steps: ds_load_b32 v5, v0\nv_mul_f32 v6, v5, v5\nv_add_f32 v7, v3, v6
        v_dual_fmac_f32 v1, v5, v6 :: v_dual_fmac_f32 v2, v6, v5\nv_mov_b32 v3, v7
        s_cbranch_scc1 steps\nds_store_b32 v0, v4\ns_cbranch_vccnz tiles\nds_store_b96 v0, v[1:3]\ns_endpgm";
    let kernel = regs_of("gfx1100", code, &["--format", "json"]).kernels().remove(0);
    let holders = kernel["holders"].as_array().unwrap();
    let sum = |kind: &str| holders.iter().map(|each| each[kind].as_u64().unwrap()).sum::<u64>();
    assert_eq!(
        ["accumulators", "loads_in_flight", "loop_invariants", "others"].map(sum),
        [3, 1, 1, 2]
    );
}

#[test]
#[ignore = "needs clang"]
fn each_family_of_gpus_counts_the_400_sums() {
    let source = Folder::new();
    let source =
        source.write("k.cl", read_text("regs/spills.cl").replace("(128, 1, 1)", "(1024, 1, 1)"));
    for (gpu, cap) in [("gfx90a", 128), ("gfx1030", 128), ("gfx1201", 192)] {
        let spills = &record(&compile(&source, gpu, &["-gline-tables-only"]))["spills"];
        assert_eq!(
            pick(&spills["cap"], &["vgprs", "cause"]),
            json!([cap, "workgroup_size"]),
            "{gpu}"
        );
        assert_eq!(spills["holders"][0]["source_line"], 8, "{gpu}");
        assert!(
            (400..=440).contains(&spills["peak_live_values"].as_u64().unwrap()),
            "{gpu} {spills}"
        );
    }
}
