//! Cases computed by hand. The number after `;` is what is live after that instruction.

use serde_json::{Value, json};

use crate::{pick, regs_of};

#[track_caller]
fn check_field(gpu: &str, field: &str, code: &str) -> Value {
    let found = regs_of(gpu, code, &["--annotate", "--format", "json"]);
    assert_eq!((found.code, found.err.as_str()), (0, ""));
    let kernel = found.kernels().remove(0);
    let live: Vec<_> = kernel["annotation"]
        .as_array()
        .unwrap()
        .iter()
        .map(|at| at[field].as_u64().unwrap())
        .collect();
    let expected: Vec<u64> = code
        .lines()
        .filter_map(|line| line.split_once("; "))
        .map(|(_, n)| n.parse().unwrap())
        .collect();
    assert_eq!(live, expected);
    kernel
}

#[track_caller]
fn check(gpu: &str, code: &str) -> Value {
    check_field(gpu, "live_vgprs", code)
}

#[test]
fn a_full_write_ends_a_range() {
    check(
        "gfx942",
        "
        v_mov_b32 v1, 0 ; 2
        v_mov_b32 v2, 1 ; 3
        ds_write2_b32 v0, v1, v2 ; 1
        v_mov_b32 v1, 2 ; 2
        ds_write_b32 v0, v1 ; 0
        s_endpgm ; 0",
    );
}

#[test]
fn what_a_loop_reads_lives_through_all_of_it() {
    let kernel = check(
        "gfx942",
        "
        v_mov_b32 v1, 3 ; 2
        v_mov_b32 v2, 0 ; 3
        top: v_mul_f32 v3, v1, v2 ; 3
        ds_read_b32 v4, v0 ; 4
        v_add_f32 v2, v3, v4 ; 3
        s_cbranch_scc1 top ; 3
        ds_write_b32 v0, v2 ; 0
        s_endpgm ; 0",
    );
    let fields = ["registers", "loop_invariants", "loads_in_flight", "others"];
    let holders: Value =
        kernel["holders"].as_array().unwrap().iter().map(|holder| pick(holder, &fields)).collect();
    assert_eq!(
        holders,
        json!([[["v0"], 1, 0, 0], [["v4"], 0, 1, 0], [["v1"], 1, 0, 0], [["v3"], 0, 0, 1]])
    );
}

#[test]
fn a_write_under_a_narrower_exec_keeps_the_old_value() {
    check(
        "gfx942",
        "
        v_mov_b32 v1, 0 ; 2
        s_and_saveexec_b64 s[0:1], vcc ; 2
        v_mov_b32 v2, 1 ; 3
        v_mov_b32 v1, v2 ; 2
        s_or_b64 exec, exec, s[0:1] ; 2
        ds_write_b32 v0, v1 ; 0
        s_endpgm ; 0",
    );
}

#[test]
fn writes_on_both_sides_of_a_divergent_branch_end_the_old_value() {
    check(
        "gfx942",
        "
        v_mov_b32 v1, 7 ; 2
        ds_write_b32 v0, v1 ; 1
        s_and_saveexec_b64 s[0:1], vcc ; 1
        s_xor_b64 s[0:1], exec, s[0:1] ; 1
        v_mov_b32 v1, 1 ; 2
        s_andn2_saveexec_b64 s[0:1], s[0:1] ; 2
        v_mov_b32 v1, 2 ; 2
        s_or_b64 exec, exec, s[0:1] ; 2
        ds_write_b32 v0, v1 ; 0
        s_endpgm ; 0",
    );
}

#[test]
fn a_temporary_inside_a_divergent_branch_dies_there() {
    check(
        "gfx1100",
        "
        s_mov_b32 s0, exec_lo ; 1
        v_cmpx_gt_u32 32, v0 ; 1
        v_mov_b32 v1, 1 ; 2
        ds_store_b32 v0, v1 ; 1
        v_mov_b32 v1, 2 ; 2
        ds_store_b32 v0, v1 ; 1
        s_or_b32 exec_lo, exec_lo, s0 ; 1
        ds_store_b32 v0, v0 ; 0
        s_endpgm ; 0",
    );
}

#[test]
fn lanes_that_left_a_loop_keep_their_result() {
    check(
        "gfx942",
        "
        s_mov_b64 s[0:1], 0 ; 1
        top: ds_read_b32 v1, v0 ; 3
        v_cmp_eq_u32 vcc, 0, v1 ; 3
        v_add_u32 v2, 1, v1 ; 2
        s_or_b64 s[0:1], vcc, s[0:1] ; 2
        s_andn2_b64 exec, exec, s[0:1] ; 2
        s_cbranch_execnz top ; 2
        s_or_b64 exec, exec, s[0:1] ; 2
        ds_write_b32 v0, v2 ; 0
        s_endpgm ; 0",
    );
}

#[test]
fn a_half_leaves_the_other_half_alive() {
    check(
        "gfx1100",
        "
        v_mov_b32 v1, 0 ; 2
        v_mov_b16 v1.h, 1 ; 2
        ds_store_b32 v0, v1 ; 1
        v_mov_b16 v1.l, 1 ; 2
        v_mov_b16 v1.h, 2 ; 2
        ds_store_b32 v0, v1 ; 0
        s_endpgm ; 0",
    );
}

#[test]
fn a_write_of_one_lane_ends_no_range() {
    check(
        "gfx942",
        "
        v_mov_b32 v1, 0 ; 2
        s_nop 0 ; 2
        v_writelane_b32 v1, s0, 3 ; 2
        ds_write_b32 v0, v1 ; 0
        s_endpgm ; 0",
    );
}

#[test]
fn a_tuple_dies_register_by_register() {
    check(
        "gfx942",
        "
        ds_read_b128 v[4:7], v0 ; 4
        v_add_f32 v4, v4, v5 ; 3
        v_add_f32 v4, v4, v7 ; 2
        ds_write_b32 v0, v4 ; 0
        s_endpgm ; 0",
    );
}

const ACCUMULATE: &str = "
    ds_read_b64 v[2:3], v0 ; 3
    v_mfma_f32_16x16x4f32 a[0:3], v2, v3, 0 ; 7
    v_mfma_f32_16x16x4f32 a[0:3], v2, v3, a[0:3] ; 2
    v_accvgpr_read_b32 v1, a0 ; 2
    ds_write_b32 v0, v1 ; 0
    s_endpgm ; 0";

#[test]
fn accumulators_count_with_the_vgprs_where_they_share_a_file() {
    let kernel = check("gfx90a", ACCUMULATE);
    assert_eq!(pick(&kernel["holders"][0], &["registers", "accumulators"]), json!([["a[0:3]"], 4]));
    assert_eq!(kernel["agprs_at_peak"], 4);
}

#[test]
fn on_gfx908_the_fuller_file_counts() {
    // Its MFMAs take no constant.
    let zeros = [3, 3, 3, 4].into_iter().enumerate();
    let zeros = zeros.map(|(at, live)| format!("v_accvgpr_write_b32 a{at}, 0 ; {live}"));
    let first = "v_mfma_f32_16x16x4f32 a[0:3], v2, v3, 0 ; 7";
    let code = ACCUMULATE.replace(first, &Vec::from_iter(zeros).join("\n"));
    check("gfx908", &code.replace("a[0:3] ; 2", "a[0:3] ; 1"));
}

#[test]
fn a_vopd_pair_reads_before_it_writes() {
    check(
        "gfx1100",
        "
        v_mov_b32 v1, 1 ; 2
        v_dual_mov_b32 v0, v1 :: v_dual_mov_b32 v1, v0 ; 2
        ds_store_b32 v0, v1 ; 0
        s_endpgm ; 0",
    );
}

#[test]
fn sgprs_do_not_depend_on_exec() {
    check_field(
        "gfx942",
        "live_sgprs",
        "
        s_mov_b32 s4, 0 ; 0
        s_and_saveexec_b64 s[0:1], vcc ; 2
        s_mov_b32 s4, 1 ; 3
        s_or_b64 exec, exec, s[0:1] ; 1
        v_mov_b32 v0, s4 ; 0
        s_endpgm ; 0",
    );
}

#[test]
fn a_write_to_the_other_lanes_keeps_the_old_value() {
    check(
        "gfx942",
        "
        v_mov_b32 v1, 1 ; 2
        s_not_b64 exec, exec ; 2
        v_mov_b32 v1, 0 ; 2
        s_not_b64 exec, exec ; 2
        ds_write_b32 v0, v1 ; 0
        s_endpgm ; 0",
    );
}

#[test]
fn a_call_takes_fresh_registers_and_makes_its_results() {
    let kernel = check(
        "gfx942",
        "
        v_mov_b32 v9, 1 ; 1
        v_add_f32 v1, v9, v9 ; 1
        v_mov_b32 v0, 0 ; 2
        s_swappc_b64 s[30:31], s[4:5] ; 3
        ds_write2_b32 v0, v1, v2 ; 0
        s_endpgm ; 0",
    );
    assert_eq!(pick(&kernel["holders"][0], &["instruction", "vgprs"]), json!(["s_swappc_b64", 3]));
}

#[test]
fn the_second_workitem_id_is_live_from_the_launch() {
    let code = "s_nop 0\ntop: v_add_nc_u32 v1, v1, v1\ns_cbranch_scc1 top\ns_endpgm\n.rodata\n.amdhsa_kernel k
        .amdhsa_next_free_vgpr 2\n.amdhsa_next_free_sgpr 0\n.amdhsa_system_vgpr_workitem_id 1\n.end_amdhsa_kernel";
    let kernel = regs_of("gfx1030", code, &["--annotate", "--format", "json"]).kernels().remove(0);
    assert_eq!(kernel["annotation"][0]["live_vgprs"], 1);
}
