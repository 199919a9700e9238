//! Both sides of each rule's edge, where the case pairs have none.

use serde_json::Value;

use crate::{Run, read_compressed, rows, run_on_code};

const WMMA: &str = "v_wmma_f32_16x16x32_f16 v[0:7], v[8:15], v[16:23], v[0:7]";
const REPLAY: &str = "s_setreg_imm32_b32 hwreg(HW_REG_WAVE_MODE, 25, 1), 1";
const EXPERT: &str = "s_setreg_imm32_b32 hwreg(HW_REG_WAVE_SCHED_MODE, 0, 2), 2";

/// `code` has `;` between its instructions.
pub fn check(gpu: &str, code: &str, options: &[&str]) -> Run {
    let code = format!("{};s_endpgm", code).replace(';', "\n");
    let found = run_on_code("check", gpu, &code, &[&["--format=json"], options].concat());
    assert_eq!(found.err, "", "{code}");
    found
}

/// The findings are `expected`, and their fixes leave none.
#[track_caller]
pub fn expect_with(options: &[&str], gpu: &str, code: &str, expected: &[&str]) {
    let found = check(gpu, code, options);
    assert_eq!(found.rules(), expected, "{code}");
    let mut lines: Vec<String> = code.split(';').map(String::from).collect();
    for finding in found.findings().iter().rev() {
        let at = finding["listing_line"].as_u64().unwrap() as usize - 2;
        let fix = finding["fix"].as_array().unwrap();
        if fix.is_empty() {
            return;
        }
        lines.splice(at..at, fix.iter().map(|line| line.as_str().unwrap().into()));
    }
    assert_eq!(check(gpu, &lines.join(";"), options).rules(), [""; 0], "{lines:?}");
}

#[track_caller]
pub fn expect(gpu: &str, code: &str, expected: &[&str]) {
    expect_with(&[], gpu, code, expected);
}

/// A note: hidden by default, and shown by `strict`.
#[track_caller]
pub fn expect_note(gpu: &str, code: &str, rule: &str) {
    expect(gpu, code, &[]);
    expect_with(&["--profile=strict"], gpu, code, &[&format!("{rule} note")]);
}

/// `consumer` needs exactly so many wait states after `producer`.
#[track_caller]
pub fn expect_edge(gpu: &str, producer: &str, wait_states: usize, consumer: &str, finding: &str) {
    let apart = |count| format!("{producer};{}{consumer}", "s_nop 0;".repeat(count));
    expect(gpu, &apart(wait_states - 1), &[finding]);
    expect(gpu, &apart(wait_states), &[]);
}

fn tuple(first: usize, size: &str) -> String {
    format!("v[{first}:{}]", first + size.parse::<usize>().unwrap() - 1)
}

/// The distance that the second instruction of `code` needs.
fn needed(gpu: &str, code: &str, options: &[&str]) -> String {
    let findings = check(gpu, code, options).findings();
    findings.iter().filter_map(|finding| finding["needed"].as_u64()).max().unwrap_or(0).to_string()
}

#[test]
fn every_wmma_needs_the_slots_that_llvm_pads() {
    for row in rows(&read_compressed("timeline/wmma.csv.zst")) {
        let name = &row["mnemonic"];
        let operands = [(0, "d_regs"), (32, "a_regs"), (64, "b_regs"), (96, "c_or_index_regs")];
        let mut text =
            format!("{name} {}", operands.map(|(first, size)| tuple(first, &row[size])).join(", "));
        if name.contains("scale") {
            text +=
                if name.contains("scale16") { ", v[200:201], v[202:203]" } else { ", v200, v201" };
        }
        let (a, b) = (&row["a_fmt"], &row["b_fmt"]);
        if !a.is_empty() {
            text += &format!(" matrix_a_fmt:MATRIX_FMT_{a} matrix_b_fmt:MATRIX_FMT_{b}");
        }
        for (gpu, silicon, column) in [
            ("gfx1250", "b0", "gfx1250_k_llvm24"),
            ("gfx1250", "a0", "gfx1250_k_llvm23"),
            ("gfx1251", "b0", "gfx1251_k_llvm24"),
        ] {
            // LLVM's slip of looking at A alone.
            let k = if gpu == "gfx1251" && a == "FP4" && b != "FP4" { "16" } else { &row[column] };
            for consumer in
                ["v_mov_b32 v250, v0", "v_mov_b32 v32, 0"].iter().filter(|_| !k.is_empty())
            {
                assert_eq!(
                    needed(gpu, &format!("{text};{consumer}"), &["--silicon", silicon]),
                    k,
                    "{gpu} {text}"
                );
            }
        }
    }
}

#[test]
fn every_mfma_needs_the_wait_states_that_llvm_pads() {
    for row in rows(&read_compressed("timeline/mfma.csv.zst")) {
        let (name, size) = (&row["mnemonic"], &row["d_regs"]);
        let is_sparse = name.contains("smfmac");
        let mfma = |d, a, c| {
            let last = if is_sparse { "v96".into() } else { tuple(c, size) };
            let operands =
                [tuple(d, size), tuple(a, &row["a_regs"]), tuple(64, &row["b_regs"]), last];
            let scales = if name.contains("scale") { ", v200, v201" } else { "" };
            let formats = crate::mfma_formats(&row["condition"]);
            format!("{name} {}{scales}{formats}", operands.join(", "))
        };
        let accumulating_in = |c| mfma(if is_sparse { c } else { 128 }, 48, c);
        for (column, consumer) in [
            ("d_to_valu_read", "v_mov_b32 v250, v0".into()),
            ("d_to_valu_write", "v_mov_b32 v0, 0".into()),
            ("d_to_mem_read", "ds_write_b32 v250, v0".into()),
            ("c_read_to_valu_write", "v_mov_b32 v96, 0".into()),
            ("d_to_same_op_ab", mfma(128, 0, 128)),
            ("d_to_same_op_c_exact", accumulating_in(0)),
            ("d_to_same_op_c_overlap", accumulating_in(2)),
        ] {
            let code = format!("{};{consumer}", mfma(0, 48, 96));
            if !row[column].is_empty() {
                assert_eq!(needed(&row["target"], &code, &[]), row[column], "{column} {code}");
            }
        }
    }
}

#[test]
fn gfx1250_has_its_notes_and_warnings() {
    let scaled = "v_wmma_scale_f32_16x16x128_f8f6f4 v[0:7], v[8:23], v[24:39], v[0:7], v40, v41";
    expect_note("gfx1250", &format!("{scaled};v_mov_b32 v40, 0"), "W6");
    expect_note("gfx1250", "v_exp_f32 v0, v1;v_log_f32 v2, v0", "T3");
    expect_note("gfx1250", "v_perm_pk16_b4_u4 v[0:1], v2, v3, v[4:5];s_mov_b32 s0, 0;v_nop", "P2");
    expect_note("gfx1250", "s_nop 0;s_setreg_b32 hwreg(HW_REG_WAVE_MODE, 0, 1), s0", "S8");
    let vopd = "v_exp_f32 v0, v1;v_dual_mov_b32 v1, v4 :: v_dual_mov_b32 v2, v5";
    expect("gfx1250", vopd, &["T2 warning"]);
    expect("gfx1250", "s_getreg_b32 s0, hwreg(HW_REG_WAVE_STATUS)", &["S2 warning"]);
    expect("gfx1250", &format!("{REPLAY};s_set_vgpr_msb 0"), &["S3 warning"]);
    let arrive = "ds_atomic_async_barrier_arrive_b64 v0;s_nop 0";
    expect("gfx1250", arrive, &["S4 warning", "S4 warning"]);
    expect("gfx1250", "s_load_b32 s2, s[0:1];s_load_b32 s0, s[4:5]", &["S7 warning"]);
    expect("gfx1250", "s_clause 1;global_load_b32 v0, v[2:3], off;v_nop", &["B2 warning"]);
    let other = "v_wmma_f32_16x16x32_f16 v[0:7], v[24:31], v[16:23], v[0:7]";
    expect("gfx1250", &format!("{WMMA} matrix_a_reuse;{other}"), &["B3 warning"]);
    expect("gfx1250", &format!("{WMMA} matrix_b_reuse;{other}"), &[]);
}

#[test]
fn strict_counts_no_copy_and_no_order_between_pipes() {
    let copy = "global_load_async_to_lds_b32 v30, v31, s[0:1]";
    let filled = format!("{WMMA};v_nop;v_nop;v_nop;{copy};v_mov_b32 v40, v0");
    let mixed = format!(
        "{EXPERT};{WMMA};v_mov_b32 v40, 0;s_wait_alu depctr_va_vdst(1);ds_store_b32 v41, v0"
    );
    let nops = "v_nop;".repeat(15);
    expect("gfx1250", &format!("{EXPERT};v_exp_f32 v0, v2;{nops}ds_store_b32 v4, v0"), &[]);
    expect(
        "gfx1250",
        &format!("{EXPERT};v_add_f64 v[0:1], 0, 0;{nops}ds_store_b32 v4, v0"),
        &["E1 error"],
    );
    for (code, rule) in [(filled, "W2 error"), (mixed, "E1 error")] {
        expect("gfx1250", &code, &[]);
        expect_with(&["--profile=strict"], "gfx1250", &code, &[rule]);
    }
}

#[test]
fn xcnt_matters_only_in_replay_mode_and_has_implicit_drains() {
    let store = "global_store_b32 v[2:3], v5, off";
    let replayed = |between: &str| format!("{REPLAY};{store};{between};v_mov_b32 v5, 0");
    expect("gfx1250", &format!("{store};v_mov_b32 v5, 0"), &[]);
    expect("gfx1250", &replayed("s_nop 0"), &["X1 error"]);
    expect("gfx1250", &format!("{REPLAY};{store};s_mov_b32 exec_lo, 0"), &["X1 error"]);
    for drain in ["s_set_vgpr_msb 0", "s_barrier_signal -1", "s_wait_storecnt 0"] {
        expect("gfx1250", &replayed(drain), &[]);
    }
    expect("gfx1250", &replayed("global_load_b64 v[6:7], v8, s[0:1]"), &["X1 error"]);
    let overwritten = replayed("global_load_b64 v[2:3], v8, s[0:1]");
    expect("gfx1250", &overwritten, &[]);
    expect_with(&["--profile=strict"], "gfx1250", &overwritten, &["X1 error"]);
}

#[test]
fn an_atomic_waits_until_no_earlier_access_can_be_replayed() {
    let (store, atomic) =
        ("global_store_b32 v[2:3], v5, off", "global_atomic_add_u32 v[6:7], v8, off");
    expect("gfx1250", &format!("{REPLAY};{store};{atomic}"), &["X2 warning"]);
    expect("gfx1250", &format!("{REPLAY};{store};{store};s_wait_xcnt 1;{atomic}"), &["X2 warning"]);
    expect("gfx1250", &format!("{REPLAY};{store};s_wait_storecnt 0;{atomic}"), &[]);
    expect("gfx1250", &format!("{REPLAY};{atomic};{store}"), &[]);
    expect("gfx1250", &format!("{store};{atomic}"), &[]);
}

#[test]
fn a_switch_of_the_msbs_behind_a_vector_instruction_says_the_previous_state() {
    let switch = |before, operand| format!("s_set_vgpr_msb 0x40;{before};s_set_vgpr_msb {operand}");
    expect("gfx1250", &switch("v_mov_b32 v0, 0", "0x1"), &["S9 warning"]);
    expect("gfx1250", &switch("v_mov_b32 v0, 0", "0x4101"), &["S9 warning"]);
    expect("gfx1250", &switch("v_mov_b32 v0, 0", "0x4001"), &[]);
    expect("gfx1250", &switch("s_mov_b32 s0, 0", "0x1"), &[]);
}

#[test]
fn an_index_can_reach_the_result_of_a_wmma() {
    let wmma = "v_wmma_f32_16x16x32_f16 v[40:47], v[48:55], v[56:63], v[40:47]";
    expect("gfx1250", &format!("{wmma};v_movrels_b32 v0, v9"), &["M12 warning"]);
    expect("gfx1250", &format!("{wmma};v_movreld_b32 v9, v0"), &["M12 warning"]);
    expect("gfx1250", &format!("{wmma};v_movrels_b32 v9, v8"), &[]);
    expect("gfx1250", &format!("{wmma};v_movreld_b32 v8, v9"), &[]);
}

#[test]
fn a_store_has_read_its_sources_once_a_later_load_of_its_kind_is_back() {
    let store = format!("{EXPERT};global_store_b32 v[2:3], v0, off");
    let overwrite = "s_wait_loadcnt 0;v_mov_b32 v0, 0";
    expect("gfx1201", &format!("{store};global_load_b32 v4, v[2:3], off;{overwrite}"), &[]);
    for load in [
        "buffer_load_b32 v4, off, s[0:3], null",
        "s_cbranch_scc0 1f;global_load_b32 v4, v[2:3], off;1:",
    ] {
        expect("gfx1201", &format!("{store};{load};{overwrite}"), &["E3 error"]);
    }
}

#[test]
fn cdna_has_its_other_rules() {
    let (cmpx, mfma) = ("v_cmpx_eq_u32 vcc, v0, v1", "v_mfma_f32_4x4x1f32 v[4:7], v8, v9, v[4:7]");
    let f64_mfma = "v_mfma_f64_4x4x4f64 v[4:5], v[8:9], v[10:11], v[4:5]";
    expect("gfx90a", &format!("{cmpx};s_nop 2;{mfma}"), &["M9 error"]);
    expect("gfx90a", &format!("{f64_mfma};s_nop 0;v_fma_f64 v[0:1], 0, 0, 0"), &["M10 error"]);
    expect("gfx90a", &format!("v_mov_b32 v0, 0;{f64_mfma};ds_write_b32 v1, v0"), &["M11 error"]);
    expect("gfx90a", &format!("{cmpx};s_nop 3;v_mov_b32_dpp v2, v3 row_shr:1"), &["V3 error"]);
    expect(
        "gfx90a",
        "s_setreg_b32 hwreg(HW_REG_MODE), s0;s_getreg_b32 s1, hwreg(HW_REG_MODE)",
        &["V6 error"],
    );
    expect(
        "gfx90a",
        "s_setreg_b32 hwreg(HW_REG_MODE), s0;s_getreg_b32 s1, hwreg(HW_REG_HW_ID)",
        &[],
    );
    expect("gfx942", "s_mov_b32 m0, s0;buffer_load_dword v1, s[4:7], 0 offen lds", &["V7 warning"]);
    expect(
        "gfx942",
        "buffer_store_dwordx4 v[0:3], v4, s[4:7], s0 offen;v_mov_b32 v0, 0",
        &["V8 warning"],
    );
    for (code, rule) in [
        ("v_mov_b32 v0, 0;v_readfirstlane_b32 s0, v0".into(), "V13 error"),
        (format!("{cmpx};s_nop 2;v_readlane_b32 s0, v2, 0"), "V14 error"),
    ] {
        expect("gfx942", &code, &[rule]);
        expect("gfx90a", &code, &[]);
    }
    expect_note("gfx942", "v_pk_add_f32 v[0:1], v[2:3], v[4:5];v_mov_b32 v6, v0", "V11");
    expect("gfx942", "v_mov_b32 v0, 0;v_mov_b32_dpp v0, v1 row_shr:1", &["V2 warning"]);
    expect("gfx90a", &format!("v_dot2_f32_f16 v8, v1, v2, v3;{mfma}"), &["V9 warning"]);
    let run = "global_load_dword v0, v[2:3], off;global_load_dword v2, v[4:5], off";
    expect("gfx942", run, &["V16 warning"]);
    expect("gfx942:xnack-", run, &[]);
}

#[test]
fn a_conversion_to_fp4_is_a_partial_write_unless_plain_and_to_byte_0() {
    let then_read = |conversion: &str| format!("v_cvt_scalef32_{conversion};v_mov_b32 v6, v0");
    expect("gfx950", &then_read("pk_fp4_f32 v0, v2, v3, v4"), &[]);
    expect("gfx950", &then_read("pk_fp4_f32 v0, v2, v3, v4 op_sel:[0,0,1,0]"), &["V11 error"]);
    expect("gfx950", &then_read("sr_pk_fp4_f32 v0, v[2:3], v5, v4"), &["V11 error"]);
}

#[test]
fn a_later_matrix_result_stands_for_just_the_registers_that_it_covers() {
    let mfma = |d, c| format!("v_mfma_f32_16x16x32_f16 v[{d}], v[8:11], v[12:15], v[{c}]");
    let shifted = format!("{};{}", mfma("2:5", "2:5"), mfma("0:3", "2:5"));
    expect("gfx950", &format!("{shifted};{}", mfma("0:3", "0:3")), &[]);
    expect("gfx950", &format!("{shifted};{}", mfma("20:23", "4:7")), &["M6 error"]);
}

#[test]
fn a_shorter_matrix_instruction_does_not_hide_a_longer_one() {
    let long = "v_mfma_f32_32x32x4_2b_f16 v[0:31], v[40:41], v[42:43], 0";
    let short = "v_mfma_f32_4x4x4_16b_f16 v[0:3], v[40:41], v[42:43], 0";
    expect("gfx942", &format!("{long};{short};s_nop 1;v_mov_b32 v50, v0"), &["M1 error"]);
    expect("gfx942", &format!("{long};{short};s_nop 4;v_mov_b32 v50, v0"), &["M1 warning"]);
    let wmma = |name| format!("v_wmma_{name} v[0:7], v[8:15], v[16:23], v[0:7]");
    let (long, short) = (wmma("i32_16x16x64_iu8"), wmma("f32_16x16x64_fp8_fp8"));
    expect("gfx1250", &format!("{long};{short};v_nop;v_mov_b32 v50, v0"), &["W2 error"]);
}

#[test]
fn the_move_before_a_permlane_changes_no_register() {
    let fix = |msb| {
        let code =
            format!("s_set_vgpr_msb {msb};v_cmpx_eq_u32 0, v1;v_permlane16_b32 v2, v3, s0, s1");
        check("gfx1250", &code, &[]).findings()[0]["fix"][0].clone()
    };
    assert_eq!(
        [fix(0), fix(0x41), fix(0x40)],
        ["v_mov_b32 v3, v3", "v_mov_b32 v3, v3", "v_cmp_eq_u32_e64 null, 0, 0"]
    );
}

#[test]
fn every_function_of_a_bare_listing_is_checked_up_to_its_return() {
    let load = "global_load_dword v1, v[2:3], off";
    expect("gfx942", &format!("s_endpgm;second:;{load};v_mov_b32 v4, v1"), &["C1 error"]);
    expect("gfx942", &format!("{load};s_setpc_b64 s[30:31]"), &["C1 error"]);
    expect(
        "gfx942",
        &format!("{load};s_nop 0;buffer_inv sc1;s_waitcnt vmcnt(1);v_mov_b32 v4, v1"),
        &["C1 error"],
    );
}

#[test]
fn rdna_has_its_other_rules() {
    // The last instruction shows that the code is for wave64.
    let wave64 = |code: &str| format!("{code};s_and_saveexec_b64 s[8:9], s[10:11]");
    let mask = "v_cndmask_b32 v0, 0, 1, s[2:3];s_mov_b64 s[2:3], 0;s_mov_b32 s4, s2";
    expect("gfx1100", &wave64(mask), &["R3 error"]);
    expect("gfx1100", &wave64(&mask.replacen(';', ";v_mov_b32 v5, s9;", 1)), &["R3 warning"]);
    let carry = "v_add_co_ci_u32 v0, vcc, 0, v0, vcc";
    expect("gfx1100", &wave64(&[carry; 2].join(";")), &[]);
    expect("gfx1100", &wave64(&[carry; 3].join(";")), &["R3 warning"]);
    let forwarding = |between: &str| {
        format!("v_mov_b32 v0, 0;s_mov_b64 exec, -1;v_mov_b32 v1, 0;{between};v_add_f32 v2, v0, v1")
    };
    expect("gfx1100", &wave64(&forwarding("v_nop;v_nop;v_nop;v_nop")), &["R4 error"]);
    expect("gfx1100", &wave64(&forwarding("v_nop;v_nop;v_nop;v_nop;v_nop")), &[]);
    expect("gfx1100", "v_exp_f32 v0, v1;v_exp_f32 v2, v1;v_exp_f32 v3, v1;v_mov_b32 v4, v0", &[]);

    let rewritten =
        |between| format!("v_mov_b32 v0, s0;v_cmp_eq_u32 s1, 0, v0;{between};v_mov_b32 v1, s1");
    expect("gfx1201", &rewritten("s_cmp_lg_u32 s50, 0"), &["R5 warning"]);
    for cure in ["s_cmp_lg_u32 s0, 0", "s_cmp_lg_u32 ttmp9, 0", "s_load_b32 s9, s[4:5]"] {
        expect("gfx1201", &rewritten(cure), &[]);
    }
    let halves =
        "v_mov_b32 v0, vcc_lo;s_mov_b32 vcc_hi, 0;v_cmp_eq_u32 vcc_lo, 0, v0;s_mov_b32 s0, vcc_hi";
    expect("gfx1201", halves, &[]);
}

#[test]
fn each_generation_has_its_counters() {
    let fix = |gpu, code| -> Value { check(gpu, code, &[]).findings()[0]["fix"].clone() };
    let flat = "flat_load_dword v0, v[2:3];v_mov_b32 v1, v0";
    assert_eq!(fix("gfx942", flat).as_array().unwrap().len(), 2);
    let twice = "global_load_b32 v0, v[2:3], off;global_load_b32 v0, v[4:5], off";
    expect("gfx1100", twice, &[]);
    expect("gfx1201", twice, &["C2 error"]);
    let past_store =
        "global_load_b32 v0, v[2:3], off;global_store_b32 v[4:5], v6, off;v_mov_b32 v1, v0";
    assert_eq!(fix("gfx1100", past_store)[0], "s_waitcnt vmcnt(0)");
    expect(
        "gfx1201",
        "s_sendmsg_rtn_b32 s0, sendmsg(MSG_RTN_GET_REALTIME);s_mov_b32 s1, s0",
        &["C1 error"],
    );
    expect(
        "gfx1201",
        "global_atomic_add_u32 v0, v[2:3], v4, off th:TH_ATOMIC_RETURN;v_mov_b32 v1, v0",
        &["C1 error"],
    );
}
