//! What each lane computes, read from the address of an access to LDS.

use crate::memory::run_kernel;

/// v1 of each lane of one wave after `code`. `None` if that is not known.
fn values(gpu: &str, code: &str) -> Option<Vec<u32>> {
    let (lanes, read) =
        if gpu.starts_with("gfx9") { ("64", "ds_read_u8") } else { ("32", "ds_load_u8") };
    let read = if gpu == "gfx1030" { "ds_read_u8" } else { read };
    let found = run_kernel(
        gpu,
        &format!("{code}\n{read} v9, v1"),
        &["--workgroup-size", lanes, "--lanes", "1"],
    );
    let kernel = found.kernels().remove(0);
    let accesses = kernel["accesses"].as_array().unwrap_or_else(|| panic!("{found:?}"));
    let access =
        accesses.iter().find(|it| it["opcode"] == read).unwrap_or_else(|| panic!("{found:?}"));
    let lanes = access["conflicts"]["lanes"].as_array()?;
    Some(lanes.iter().map(|lane| lane["address"].as_u64().unwrap() as u32).collect())
}

#[track_caller]
fn gives(gpu: &str, code: &str, expected: impl Fn(u32) -> u32) {
    let lanes = if gpu.starts_with("gfx9") { 64 } else { 32 };
    assert_eq!(values(gpu, code), Some((0..lanes).map(expected).collect()), "{code}");
}

const LOAD: &str = "v_lshlrev_b32 v2, 2, v0\nglobal_load_dword v2, v2, s[4:5]\ns_waitcnt vmcnt(0)";

#[test]
fn dpp_moves_values_between_lanes() {
    let moved = |control: &str| format!("v_mov_b32 v1, 99\nv_mov_b32_dpp v1, v0 {control}");
    gives("gfx942", &moved("quad_perm:[1,0,3,2]"), |lane| lane ^ 1);
    gives("gfx942", &moved("row_shr:2"), |lane| if lane % 16 < 2 { 99 } else { lane - 2 });
    gives(
        "gfx942",
        &moved("row_shl:3 bound_ctrl:1"),
        |lane| if lane % 16 > 12 { 0 } else { lane + 3 },
    );
    gives("gfx942", &moved("row_ror:1"), |lane| lane / 16 * 16 + (lane + 15) % 16);
    gives("gfx942", &moved("wave_shr:1"), |lane| if lane == 0 { 99 } else { lane - 1 });
    gives("gfx942", &moved("wave_rol:1"), |lane| (lane + 1) % 64);
    gives(
        "gfx942",
        &moved("row_mirror bank_mask:0x1"),
        |lane| if lane % 16 < 4 { lane ^ 15 } else { 99 },
    );
    gives("gfx942", &moved("row_bcast:15 row_mask:0xa"), |lane| {
        if lane & 16 != 0 { lane / 16 * 16 - 1 } else { 99 }
    });
    gives("gfx942", &moved("row_bcast:31 row_mask:0xc"), |lane| if lane > 31 { 31 } else { 99 });
    gives("gfx942", &moved("row_newbcast:3"), |lane| lane / 16 * 16 + 3);
    gives("gfx1100", &moved("row_xmask:5"), |lane| lane ^ 5);
    gives("gfx1100", &moved("dpp8:[7,6,5,4,3,2,1,0]"), |lane| lane ^ 7);
    gives("gfx942", "v_add_u32_dpp v1, v0, v0 row_half_mirror", |lane| lane + (lane ^ 7));
}

#[test]
fn permutes_and_swaps_move_values_between_lanes() {
    gives(
        "gfx942",
        "v_xor_b32 v2, 33, v0\nv_lshlrev_b32 v2, 2, v2\nds_bpermute_b32 v1, v2, v0",
        |lane| lane ^ 33,
    );
    gives("gfx942", "ds_swizzle_b32 v1, v0 offset:swizzle(SWAP,4)", |lane| lane ^ 4);
    gives("gfx942", "ds_swizzle_b32 v1, v0 offset:swizzle(QUAD_PERM,2,2,2,2)", |lane| {
        lane & !3 | 2
    });
    let selectors = "s_mov_b32 s8, 0x76543210\ns_mov_b32 s9, 0xfedcba98";
    gives("gfx1100", &format!("{selectors}\nv_permlanex16_b32 v1, v0, s8, s9"), |lane| lane ^ 16);
    gives("gfx1100", &format!("{selectors}\nv_permlane16_b32 v1, v0, s9, s8"), |lane| lane ^ 8);
    let swap = "v_mov_b32 v1, v0\nv_add_u32 v2, 100, v0\nv_permlane32_swap_b32 v1, v2";
    gives("gfx950", swap, |lane| if lane < 32 { lane } else { lane - 32 + 100 });
    gives("gfx942", "v_mov_b32 v1, 5\nv_swap_b32 v1, v0", |lane| lane);
}

#[test]
fn parts_of_registers_are_selected_and_kept() {
    let wide = "v_mov_b32 v2, 0x8281fe07\nv_mov_b32 v1, 0x11223344";
    let sdwa = |rest: &str| format!("{wide}\nv_add_u32_sdwa v1, {rest}");
    gives("gfx942", &sdwa("v2, v0 dst_unused:UNUSED_PAD src0_sel:BYTE_2"), |lane| 0x81 + lane);
    gives("gfx942", &sdwa("sext(v2), v0 dst_unused:UNUSED_PAD src0_sel:BYTE_1"), |lane| {
        lane.wrapping_sub(2)
    });
    gives("gfx942", &sdwa("v0, v0 dst_sel:BYTE_1 dst_unused:UNUSED_PRESERVE"), |lane| {
        0x1122_0044 | lane << 9
    });
    gives("gfx942", &format!("{wide}\nv_add_u16 v1, v2, v0"), |lane| 0xfe07 + lane);
    gives("gfx1030", &format!("{wide}\nv_add_nc_u16 v1, v2, v0"), |lane| 0x1122_fe07 + lane);
    gives("gfx1250", &format!("{wide}\nv_add_nc_u16 v1.h, v2.h, v0.l"), |lane| {
        (0x8281 + lane) << 16 | 0x3344
    });
    gives("gfx942", &format!("{wide}\nv_mad_u32_u16 v1, v2, 2, v0 op_sel:[1,0,0,0]"), |lane| {
        2 * 0x8281 + lane
    });
    gives("gfx942", &format!("{wide}\nv_pk_add_u16 v1, v2, v0 op_sel_hi:[1,0]"), |lane| {
        0x8281_fe07 + 0x1_0001 * lane
    });
    gives("gfx1100", "v_mov_b16 v1.l, v0.l\nv_and_b32 v1, 0xffff, v1", |lane| lane);
}

#[test]
fn both_halves_of_a_pair_read_before_either_writes() {
    gives("gfx1100", "v_mov_b32 v2, 7\nv_dual_mov_b32 v2, v0 :: v_dual_mov_b32 v1, v2", |_| 7);
}

#[test]
fn a_literal_is_extended_with_zeros() {
    let masked = "v_mov_b32 v1, 0\ns_mov_b64 exec, 0xffffffff\nv_mov_b32 v1, 1\ns_mov_b64 exec, -1";
    gives("gfx942", masked, |lane| (lane < 32).into());
}

#[test]
fn spilled_values_come_back() {
    gives("gfx942", "v_accvgpr_write_b32 a3, v0\nv_accvgpr_read_b32 v1, a3", |lane| lane);
    gives(
        "gfx942",
        "s_movk_i32 s8, 0xfffe\nv_writelane_b32 v5, s8, 9\nv_readlane_b32 s9, v5, 9\nv_mov_b32 v1, s9",
        |_| !1,
    );
    let store = "scratch_store_dword off, v0, off offset:8";
    let load = "scratch_load_dword v1, off, off offset:8";
    gives("gfx942", &format!("{store}\n{load}"), |lane| lane);
    assert_eq!(
        values("gfx942", &format!("{LOAD}\n{store}\nscratch_store_dword v2, v2, off\n{load}")),
        None
    );
    assert_eq!(
        values("gfx942", &format!("{store}\nscratch_store_byte off, v0, off offset:9\n{load}")),
        None
    );
}

#[test]
fn what_is_not_modelled_leaves_no_old_value() {
    for code in [
        "v_sin_f32 v1, v0",
        "v_cvt_f64_i32 v[0:1], v0",
        "ds_permute_b32 v1, v0, v0",
        "v_add_f32 v1, 1.0, v0",
    ] {
        assert_eq!(values("gfx942", &format!("v_mov_b32 v1, 4\n{code}")), None, "{code}");
    }
    let indexed = "v_mov_b32 v1, 4\ns_mov_b32 m0, 1\nv_movreld_b32 v0, v0";
    assert_eq!(values("gfx1100", indexed), None);
}

#[test]
fn a_value_from_one_side_of_a_branch_on_data_holds_only_there() {
    let open =
        format!("{LOAD}\nv_mov_b32 v1, 8\nv_cmp_gt_u32 vcc, 9, v2\ns_and_saveexec_b64 s[8:9], vcc");
    let join = "s_or_b64 exec, exec, s[8:9]";
    gives("gfx942", &format!("{open}\nv_mov_b32 v1, v0"), |lane| lane);
    assert_eq!(values("gfx942", &format!("{open}\nv_mov_b32 v1, v0\n{join}")), None);
    let other_side = "s_xor_b64 s[8:9], exec, s[8:9]\ns_andn2_saveexec_b64 s[8:9], s[8:9]";
    let code = format!("{open}\n{other_side}\n{join}\nv_mov_b32 v1, v0\ns_mov_b64 exec, -1");
    gives("gfx942", &code, |lane| lane);
}
