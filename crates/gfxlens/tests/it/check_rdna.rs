//! Both sides of the edges of RDNA's errata.

use crate::check_rules::{check, expect, expect_edge, expect_note};

/// RDNA1 has the finding, and RDNA2 has none.
#[track_caller]
fn only_rdna1(code: &str, finding: &str) {
    expect("gfx1010:xnack-", code, &[finding]);
    expect("gfx1030", code, &[]);
}

#[track_caller]
fn clean(code: &str) {
    expect("gfx1010:xnack-", code, &[]);
}

const STORE: &str = "global_store_dword v0, v1, s[4:5]";
const LDS_STORE: &str = "ds_write_b32 v0, v1";

#[test]
fn a_memory_instruction_reads_its_sgprs_late() {
    for writer in ["s_mov_b32 s5, 0", "s_load_dword s4, s[0:1], 0", "s_mov_b32 exec_lo, 0"] {
        only_rdna1(&format!("{STORE};s_nop 7;s_waitcnt lgkmcnt(0);{writer}"), "D1 error");
        for end in ["v_nop", "s_waitcnt 0", "s_waitcnt_depctr 0xffe3"] {
            clean(&format!("{STORE};{end};{writer}"));
        }
    }
    only_rdna1(&format!("{LDS_STORE};s_or_b32 exec_lo, exec_lo, s0"), "D1 error");
    let behind_loads = |access| format!("{access};s_waitcnt vmcnt(0);s_mov_b32 s4, 0");
    only_rdna1(&behind_loads(STORE), "D1 error");
    only_rdna1(&behind_loads("global_load_dword v1, v0, s[4:5]"), "D1 warning");
    clean(&format!("{STORE};s_mov_b32 s6, 0;s_and_saveexec_b32 s7, s8"));

    let load = "s_load_dword s0, s[4:5], 0";
    let overwritten = |between| format!("{load};{between};v_readfirstlane_b32 s4, v0");
    for idle in
        ["v_nop", "s_nop 7", "s_waitcnt lgkmcnt(1)", "s_waitcnt_vscnt null, 0", "s_version 0"]
    {
        only_rdna1(&overwritten(idle), "D2 error");
    }
    for end in ["s_waitcnt lgkmcnt(0)", "s_cmp_eq_u32 0, 0"] {
        clean(&overwritten(end));
    }
    clean(&format!("{load};v_readfirstlane_b32 s6, v0"));
}

#[test]
fn exec_is_read_late_outside_the_valu() {
    let cmpx = "v_cmpx_eq_u32 0, v0";
    for reader in ["s_mov_b32 s0, exec_lo", STORE] {
        only_rdna1(&format!("{reader};v_mov_b32 v2, 0;{cmpx}"), "D3 error");
        for end in ["v_cmp_eq_u32 vcc_lo, 0, v0", "v_add_co_u32 v2, null, 0, v0"] {
            clean(&format!("{reader};{end};{cmpx}"));
        }
    }
    clean(&format!("v_mov_b32 v2, exec_lo;{cmpx}"));
    only_rdna1(&format!("{cmpx};v_nop;v_permlane16_b32 v2, v3, s0, s1"), "P1 error");
}

#[test]
fn a_branch_between_lds_and_memory_needs_a_wait() {
    let branch = "s_cbranch_scc0 1f;s_nop 0;1:";
    for (first, second) in [(STORE, LDS_STORE), (LDS_STORE, STORE)] {
        only_rdna1(&format!("{first};{branch};{second}"), "D4 error");
        clean(&format!("{branch};{first};{second}"));
        clean(&format!("{first};{branch};{first};{second}"));
        clean(&format!("{first};{second};{branch};{second}"));
        clean(&format!("{first};s_waitcnt_vscnt null, 0;{branch};{second}"));
    }
    only_rdna1(&format!("{LDS_STORE};{branch};flat_store_dword v[0:1], v2"), "D4 warning");
}

#[test]
fn rdna1_has_its_other_errata() {
    let reloaded = |base| format!("s_store_dword s0, s[4:5], 0;s_nop 7;s_load_dword s1, {base}, 0");
    expect("gfx1010", &reloaded("s[4:5]"), &["D5 warning"]);
    clean(&reloaded("s[6:7]"));
    clean("s_load_dword s0, s[4:5], 0;s_load_dword s1, s[4:5], 0");

    let skip = |dwords| format!("s_cbranch_scc0 {dwords};{}s_nop 0", "s_nop 0;".repeat(dwords));
    only_rdna1(&skip(0x3f), "D6 error");
    clean(&skip(0x40));
    only_rdna1("s_inst_prefetch 1", "D9 error");
    only_rdna1("flat_store_dword v[0:1], v2 offset:4", "D10 error");
    clean(&format!("{STORE} offset:4"));

    let run = "s_load_dword s2, s[0:1], 0;s_load_dword s0, s[4:5], 0";
    expect("gfx1010", run, &["V16 warning"]);
    clean(run);
    expect("gfx1010", "global_load_dword v0, v[2:3], off;global_load_dword v2, v[4:5], off", &[]);
}

#[test]
fn a_buffer_offset_can_be_misread_after_a_long_image_instruction() {
    let rules = |image: &str, between, offset| {
        let code = format!(
            "image_sample_{image}, s[0:7], s[8:11] dmask:1 dim:SQ_RSRC_IMG_3D\n{between}\n\
             buffer_store_dword v20, off, s[12:15], 0 offset:{offset}\ns_endpgm"
        );
        let options = ["--format=json", "--allow=not-covered"];
        crate::run_on_code("check", "gfx1010", &code, &options).rules()
    };
    let (long, short) = ("c_b_cl v0, [v1, v3, v5, v7, v9, v11]", "c_b v0, [v1, v3, v5, v7, v9]");
    assert_eq!(rules(long, "", 4), ["D8 error"]);
    assert!(
        [rules(long, "s_nop 0", 4), rules(long, "", 8), rules(short, "", 4)].concat().is_empty()
    );
}

#[test]
fn the_denormal_mode_waits_for_a_float_atomic() {
    let (atomic, mode) = ("global_atomic_fmax v0, v1, s[0:1]", "s_denorm_mode 0");
    for gpu in ["gfx1012", "gfx1030", "gfx10-3-generic"] {
        expect_edge(gpu, atomic, 3, mode, "D7 error");
        expect(gpu, &format!("{atomic};v_nop;{mode}"), &[]);
        expect(gpu, &format!("{atomic};s_waitcnt lgkmcnt(0);{mode}"), &[]);
        expect(gpu, &format!("global_atomic_smax v0, v1, s[0:1];{mode}"), &[]);
    }
}

#[test]
fn gfx11_has_its_errata() {
    let mad = |sources| format!("v_mad_i64_i32 v[0:1], null, {sources}");
    expect("gfx11-generic", &mad("v2, v3, v[0:1]"), &["R6 warning"]);
    expect("gfx1100", &mad("v2, v3, v[4:5]"), &[]);
    expect("gfx1100", &mad("v1, v3, v[4:5]"), &["R6 warning"]);
    expect("gfx1150", &mad("v1, v3, v[4:5]"), &[]);
    let shifted = |rest| format!("v_mad_u64_u32 v[1:2], null, s0, s1, v[0:1];{rest}");
    expect("gfx1100", &shifted("v_mov_b32 v9, v2"), &["R6 warning"]);
    expect_note("gfx1100", &shifted("v_mov_b32 v2, v1;v_mov_b32 v9, v2"), "R6");
    expect_note("gfx1100", &shifted("v_mad_u64_u32 v[4:5], null, s0, s1, v[1:2]"), "R6");

    let free = "s_sendmsg sendmsg(MSG_DEALLOC_VGPRS)";
    for gpu in ["gfx1100", "gfx1151", "gfx1201"] {
        expect(gpu, free, &["R7 warning"]);
        expect(gpu, &format!("s_cbranch_scc0 1f;s_nop 0;1:;{free}"), &["R7 warning"]);
        expect(gpu, "s_sendmsg sendmsg(MSG_INTERRUPT)", &[]);
    }
    expect("gfx1250", free, &[]);
}

#[test]
fn a_vopd_pair_of_one_parity_is_reported_once() {
    let pair = |sources| format!("v_dual_add_f32 v8, v2, v10 :: v_dual_add_f32 v9, {sources}");
    let after =
        |vectors, pair| format!("v_mov_b32 v2, 0;{}{pair}", "v_mov_b32 v20, 0;".repeat(vectors));
    expect("gfx1100", &after(3, pair("v4, v11")), &["R8 warning"]);
    expect("gfx1100", &after(4, pair("v4, v11")), &[]);
    expect("gfx1100", &after(0, pair("v5, v12")), &[]);
    expect("gfx1100", &format!("v_mov_b32 v12, 0;{}", pair("v5, v12")), &["R8 warning"]);
    expect("gfx1201", &after(0, pair("v4, v11")), &[]);
    let twice = [0, 1].map(|vectors| after(vectors, pair("v4, v11"))).join(";");
    assert_eq!(check("gfx1100", &twice, &[]).rules(), ["R8 warning"]);
}

#[test]
fn rdna4_waits_before_a_system_store_and_takes_vcc_as_one() {
    let earlier =
        "global_load_b32 v4, v0, s[0:1];s_load_b32 s2, s[0:1];global_store_b32 v0, v1, s[0:1]";
    let store = |scope| format!("{earlier};global_store_b32 v0, v2, s[0:1] scope:SCOPE_{scope}");
    expect_note("gfx1201", &store("SYS"), "C4");
    let strict = |code: String| check("gfx1201", &code, &["--profile=strict"]).findings();
    assert_eq!(strict(store("SYS"))[0]["fix"].as_array().unwrap().len(), 3);
    assert!(strict(store("DEV")).is_empty());

    let halves = "v_mov_b32 v0, vcc_lo;s_mov_b32 vcc_hi, 0;v_mov_b32 v1, vcc_lo";
    expect("gfx1201", halves, &["R5 error"]);
    let wave64 = "s_and_saveexec_b64 s[8:9], s[10:11]";
    let mask = "v_cndmask_b32 v0, 0, v1, vcc;s_mov_b32 vcc_hi, 0;s_mov_b32 s4, vcc_lo";
    expect("gfx1100", &format!("{mask};{wave64}"), &["R3 error"]);
}

#[test]
fn gfx1310_has_the_permlane_rule_and_none_about_co_execution() {
    expect("gfx1310", "v_cmpx_eq_u32 0, v1;v_permlane16_b32 v2, v3, s0, s1", &["P1 error"]);
    expect("gfx1310", "v_exp_f32 v0, v1;v_mov_b32 v2, v0", &[]);
}
