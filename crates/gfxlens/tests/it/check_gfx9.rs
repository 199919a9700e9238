//! Both sides of the edges of the rules of gfx8 and gfx9, CDNA included.

use crate::check_rules::{check, expect, expect_edge, expect_note};
use crate::{Folder, check_json, listing};

const GPUS: [&str; 8] =
    ["gfx803", "gfx900", "gfx906", "gfx908", "gfx90c", "gfx9-generic", "gfx90a", "gfx942"];

const CMPX: &str = "v_cmpx_eq_u32 vcc, v0, v1";
const READLANE: &str = "v_readfirstlane_b32 s4, v9";
const DPP: &str = "v_mov_b32_dpp v2, v3 row_shr:1";

#[test]
fn every_member_has_the_common_distances() {
    let (set, get) = ("s_setreg_b32 hwreg(HW_REG_MODE, 0, 4), s0", "s_getreg_b32 s1, hwreg(1)");
    let vskip = "s_setreg_b32 hwreg(HW_REG_MODE, 28, 1), s0";
    for gpu in GPUS {
        for (producer, wait_states, consumer, rule) in [
            (READLANE, 5, "buffer_store_dword v0, off, s[0:3], s4", "V1"),
            ("v_mov_b32 v3, 0", 2, DPP, "V2"),
            (CMPX, 5, DPP, "V3"),
            ("v_cmp_eq_u32 vcc, v0, v1", 4, "v_div_fmas_f32 v0, v1, v2, v3", "V4"),
            (READLANE, 4, "v_readlane_b32 s5, v0, s4", "V5"),
            (set, 2, get, "V6"),
            ("s_mov_b32 m0, 0", 1, "s_sendmsg sendmsg(MSG_INTERRUPT)", "V7"),
            (CMPX, 5, "v_mov_b32 v2, src_execz", "V19"),
            ("v_cmp_eq_u32 vcc, v0, v1", 5, "v_mov_b32 v2, src_vccz", "V19"),
            (vskip, 2, "ds_write_b32 v0, v1", "V20"),
            ("s_setvskip s0, 0", 2, get, "V20"),
            ("s_setreg_b32 hwreg(HW_REG_TRAPSTS), s0", 1, "s_rfe_b64 s[2:3]", "V21"),
        ] {
            expect_edge(gpu, producer, wait_states, consumer, &format!("{rule} error"));
        }
        expect(gpu, &format!("{set};v_mov_b32 v0, 0"), &[]);
        expect(gpu, &format!("{set};s_rfe_b64 s[2:3]"), &[]);
        expect(gpu, &format!("{vskip};s_mov_b32 s1, 0"), &[]);
        expect(gpu, "s_setreg_imm32_b32 hwreg(HW_REG_MODE), 0xf0;v_nop", &["V20 warning"]);
        expect(gpu, "s_setvskip s0, 0;s_getreg_b32 s1, hwreg(HW_REG_HW_ID)", &[]);
        expect(gpu, "s_mov_b64 vcc, 0;v_mov_b32 v2, src_vccz", &[]);
        expect(gpu, "v_cmp_eq_u32 vcc, v0, v1;v_mov_b32 v2, src_execz", &[]);
    }
}

#[test]
fn gfx8_and_gfx9_differ_in_m0_replay_and_counters() {
    let indexed = "s_mov_b32 m0, 0;s_movrels_b32 s0, s1";
    expect("gfx803", indexed, &[]);
    expect("gfx900", indexed, &["V7 error"]);
    expect("gfx803", "s_mov_b32 m0, 0;ds_write_b32 v0, v1", &[]);
    expect("gfx803", "s_mov_b32 m0, 0;ds_write_b32 v0, v1 gds", &["V7 error"]);

    let run = "s_load_dword s2, s[0:1], 0;s_load_dword s0, s[4:5], 0";
    for (gpu, replays) in [("gfx803", 0), ("gfx801", 1), ("gfx906", 1), ("gfx906:xnack-", 0)] {
        expect(gpu, run, &["V16 warning"][..replays]);
    }

    let behind = |stores: usize| {
        let store = "buffer_store_dword v1, off, s[0:3], 0;".repeat(stores);
        format!("buffer_load_dword v0, off, s[0:3], 0;s_nop 0;{store}v_mov_b32 v2, v0")
    };
    expect("gfx803", &behind(14), &["C1 error"]);
    expect("gfx803", &behind(15), &[]);
    expect("gfx900", &behind(15), &["C1 error"]);
}

#[test]
fn a_flat_load_of_gfx8_counts_as_global_but_its_fix_also_serves_lds() {
    let loads = "flat_load_dword v0, v[2:3];s_nop 0;flat_load_dword v1, v[4:5]";
    let first_read = format!("{loads};s_waitcnt vmcnt(1);v_mov_b32 v6, v0");
    expect("gfx803", &first_read, &[]);
    expect("gfx900", &first_read, &["C1 error"]);
    let found = check("gfx803", &format!("{loads};v_mov_b32 v6, v0"), &[]).findings();
    assert_eq!(found[0]["fix"], serde_json::json!(["s_waitcnt vmcnt(0)", "s_waitcnt lgkmcnt(0)"]));
}

#[test]
fn a_flat_load_of_gfx8_needs_lgkmcnt_if_the_high_half_of_its_address_was_loaded_alone() {
    let read = |load, high, wait| {
        format!(
            "{load}, s[4:5], 0x40;s_waitcnt lgkmcnt(0);v_mov_b32 v5, s1;{high};\
             flat_load_dword v0, v[2:3];s_waitcnt {wait};v_mov_b32 v6, v0"
        )
    };
    let (base, either) = ("s_load_dword s1", "v_cndmask_b32 v3, v4, v5, vcc");
    expect("gfx803", &read(base, either, "vmcnt(0)"), &["C1 warning"]);
    expect("gfx803", &read(base, either, "lgkmcnt(1)"), &["C1 error"]);
    expect("gfx803", &read(base, either, "vmcnt(0) lgkmcnt(0)"), &[]);
    expect("gfx803", &read("s_load_dwordx2 s[0:1]", either, "vmcnt(0)"), &[]);
    for other in ["v_mov_b32 v2, v5", "v_ashrrev_i32 v3, 31, v5"] {
        expect("gfx803", &read(base, other, "vmcnt(0)"), &[]);
    }
}

#[test]
fn a_wide_store_reads_its_data_late() {
    let store = |offset| format!("buffer_store_dwordx4 v[0:3], off, s[4:7], {offset}");
    for gpu in ["gfx803", "gfx900", "gfx908"] {
        expect_edge(gpu, &store("0"), 1, "v_mov_b32 v3, 0", "V8 error");
        expect(gpu, &format!("{};v_mov_b32 v3, 0", store("s0")), &[]);
    }
    let loaded = |offset, between| format!("{};{between}ds_read_b32 v3, v4", store(offset));
    expect_note("gfx942", &loaded("0", ""), "V8");
    for (gpu, code) in [
        ("gfx942", loaded("0", "s_nop 0;")),
        ("gfx942", loaded("s0", "")),
        ("gfx90a", loaded("0", "")),
    ] {
        assert_eq!(check(gpu, &code, &["--profile=strict"]).rules(), [""; 0], "{code}");
    }
}

#[test]
fn vccz_is_stale_until_all_of_vcc_is_written() {
    let branch = |before: &str| format!("{before};s_cbranch_vccnz 1f;s_nop 0;1:");
    for gpu in GPUS {
        for stale in [
            "s_mov_b32 vcc_lo, 0;s_mov_b32 vcc_hi, 0",
            "v_readlane_b32 vcc_hi, v0, 0;s_cbranch_scc0 2f;s_mov_b64 vcc, 0;2:",
            "s_load_dword vcc_lo, s[0:1], 0;s_waitcnt lgkmcnt(0)",
        ] {
            expect(gpu, &branch(stale), &["V18 error"]);
        }
        expect(gpu, &branch("s_mov_b32 vcc_lo, 0;v_cmp_eq_u32 vcc, v0, v1"), &[]);
        expect(gpu, "s_mov_b32 vcc_lo, 0;s_cbranch_execz 1f;s_nop 0;1:", &[]);
    }
    expect("gfx1030", &branch("s_mov_b32 vcc_lo, 0"), &[]);
}

#[test]
fn only_what_the_guide_does_not_ask_is_excused() {
    let compare = "v_cmp_u_f32 s[4:5], v0, v0";
    let after_compare = |rest: &str, rules| expect("gfx942", &format!("{compare};{rest}"), rules);
    expect_note("gfx942", &format!("{compare};v_addc_co_u32 v1, vcc, 0, v2, s[4:5]"), "V12");
    after_compare("v_cndmask_b32 v1, 0, v2, s[4:5]", &["V12 warning"]);
    after_compare("v_fma_f32 v1, v2, v3, s4", &["V12 error"]);
    expect("gfx942", &format!("{CMPX};v_cndmask_b32 v1, 0, v2, vcc"), &["V12 warning"]);
    after_compare("v_addc_co_u32 v1, vcc, 0, v2, s[4:5];v_mov_b32 v3, s4", &["V12 error"]);
    after_compare("s_mov_b32 s4, 0;v_mov_b32 v3, s4", &[]);
    after_compare("s_mov_b32 s4, 0;v_mov_b32 v3, s5", &["V12 error"]);

    expect("gfx942", "v_mov_b32 v1, 0;v_mul_f32_dpp v4, v1, v1 row_shr:1", &["V2 error"]);
    expect("gfx900", "s_mov_b32 m0, 0;buffer_store_lds_dword s[4:7], 0 lds", &["V7 error"]);

    let mfma = |d| format!("v_mfma_f32_16x16x16_f16 v[{d}], v[20:21], v[22:23], 0");
    let (first, second) = (mfma("0:3"), mfma("4:7"));
    let read = |between: &str, rule| {
        expect("gfx942", &format!("{first};{between};v_mov_b32 v30, v0"), &[rule]);
    };
    // The second starts after 4 of the 7 wait states, however many of them are filled.
    read(&format!("{second};s_nop 1"), "M1 error");
    read(&format!("s_nop 1;{second};s_nop 1"), "M1 error");
    read(&format!("{second};s_nop 2"), "M1 warning");
    read(&format!("{second};s_cbranch_scc0 1f;{};1:", mfma("8:11")), "M1 error");
    let stored = format!("{first};{second};{};ds_write_b32 v30, v0", mfma("8:11"));
    expect("gfx942", &stored, &["M2 error"]);
}

#[test]
fn a_64_bit_shift_may_not_be_by_the_last_vgpr() {
    let shift = |gpu, amount, vgprs, accum_offset| {
        let directives = format!(
            ".amdhsa_next_free_vgpr {vgprs}\n.amdhsa_next_free_sgpr 8\n.amdhsa_accum_offset {accum_offset}"
        );
        let code = format!("v_ashrrev_i64 v[0:1], v{amount}, v[2:3]");
        let text = listing(gpu, "k", &directives, "").replace("v_mov_b32 v0, 0", &code);
        check_json(&Folder::new().write("k.s", text), &[]).rules().join(", ")
    };
    for gpu in ["gfx90a", "gfx942", "gfx950"] {
        assert_eq!(shift(gpu, 15, 16, 16), "V17 error");
        assert_eq!(shift(gpu, 15, 24, 16), "V17 warning");
        assert_eq!([shift(gpu, 14, 16, 16), shift(gpu, 7, 16, 16)], ["", ""]);
    }
    let bare = "v_lshlrev_b64 v[0:1], v7, v[2:3]";
    expect("gfx942", bare, &["V17 warning"]);
    expect("gfx942", &format!("{bare};v_mov_b32 v8, 0"), &[]);
    expect("gfx942", "v_mad_u64_u32 v[0:1], vcc, v7, v2, 0", &[]);
    expect("gfx908", bare, &[]);
}

#[test]
fn gfx942_has_two_rules_that_gfx950_lacks() {
    let f32_mfma = "v_mfma_f32_16x16x4_f32 v[0:3], v10, v11, 0";
    let onto =
        |tuple| format!("v_mfma_f32_16x16x16_f16 v[{tuple}], v[12:13], v[14:15], v[{tuple}]");
    expect_edge("gfx942", f32_mfma, 8, &onto("2:5"), "M6 warning");
    expect("gfx942", &format!("{f32_mfma};{}", onto("0:3")), &[]);
    expect("gfx950", &format!("{f32_mfma};{}", onto("2:5")), &[]);

    expect_note("gfx942", "v_cvt_f32_bf8_e32 v0, v1", "V22");
    for (gpu, code) in [
        ("gfx950", "v_cvt_f32_bf8_e32 v0, v1"),
        ("gfx942", "v_cvt_f32_bf8_sdwa v0, v1 src0_sel:BYTE_0"),
    ] {
        assert_eq!(check(gpu, code, &["--profile=strict"]).rules(), [""; 0], "{code}");
    }
}

#[test]
fn an_index_can_reach_the_result_of_an_mfma() {
    let mfma = "v_mfma_f32_32x32x8_f16 v[40:55], v[2:3], v[4:5], 0";
    let on = |mode| format!("{mfma};s_set_gpr_idx_on s2, gpr_idx({mode})");
    expect_edge("gfx942", &on("SRC0"), 10, "v_mov_b32 v1, v9", "M12 warning");
    expect_edge("gfx942", &on("DST"), 10, "v_mov_b32 v9, v1", "M12 warning");
    expect("gfx942", &format!("{};v_mov_b32 v9, v8", on("SRC0")), &[]);
    expect("gfx942", &format!("{};v_mov_b32 v8, v9", on("DST")), &[]);
    expect("gfx942", &format!("{};s_set_gpr_idx_off;v_mov_b32 v1, v9", on("SRC0")), &[]);
}

#[test]
fn gfx908_has_its_own_distances_around_agprs() {
    let edge = |producer: &str, wait_states, consumer: &str, rule| {
        expect_edge("gfx908", producer, wait_states, consumer, &format!("{rule} error"));
    };
    let (read, write) = ("v_accvgpr_read_b32 v4, a0", "v_accvgpr_write_b32 a0, v0");
    let mfma = |operands| format!("v_mfma_f32_4x4x1f32 {operands}");
    let (chained, as_factor) = (mfma("a[0:3], v0, v1, a[0:3]"), mfma("a[40:43], a0, v1, a[40:43]"));
    for consumer in [&chained, write] {
        edge("v_mov_b32 v0, 0", 2, consumer, "A1");
        edge(CMPX, 4, consumer, "A1");
    }
    expect("gfx908", &format!("{CMPX};{read}"), &[]);
    edge(&chained, 2, &mfma("a[40:43], v0, v1, a[2:5]"), "A2");
    expect("gfx908", &format!("{chained};{chained}"), &[]);
    edge(&chained, 4, &as_factor, "A3");
    for (shape, last, [to_read, to_write, to_addend]) in
        [("4x4x1", 3, [4, 1, 0]), ("16x16x1", 15, [10, 7, 5]), ("32x32x2", 15, [18, 15, 13])]
    {
        let producer = format!("v_mfma_f32_{shape}f32 a[0:{last}], v0, v1, a[32:{}]", 32 + last);
        edge(&producer, to_read, read, "A4");
        edge(&producer, to_write, write, "A5");
        match to_addend {
            0 => expect("gfx908", &format!("{producer};v_accvgpr_write_b32 a32, 0"), &[]),
            _ => edge(&producer, to_addend, "v_accvgpr_write_b32 a32, 0", "A6"),
        }
    }
    edge(write, 1, &chained, "A7");
    edge(write, 3, &as_factor, "A7");
    edge(write, 3, read, "A7");
    expect_note("gfx908", &format!("{write};{write}"), "A7");
    edge(read, 2, "ds_write_b32 v5, v4", "A8");
    edge(&format!("v_mov_b32 v5, 0;{write}"), 1, "ds_write_b32 v5, v6", "A9");
    expect("gfx908", "v_mov_b32 v5, 0;ds_write_b32 v5, v6", &[]);
    // The assembler refuses `a[0:3], v0, v1, 0` there.
    expect("gfx908", ".long 0xd3c20000, 0x02020300", &["A10 error"]);
    expect("gfx90a", ".long 0xd3c28000, 0x02020300", &[]);
}
