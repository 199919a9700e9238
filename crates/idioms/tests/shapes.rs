//! What the graph must see through, and what it must not, on the smallest code that shows it.
#![cfg(test)]

use gfxlens_idioms::{Language, Subject, find};
use gfxlens_isa::Reader;
use gfxlens_machine::{Machine, Silicon};
use gfxlens_object::{Body, Listing};
use gfxlens_target::Gpu;

/// The idioms of `code`, whose lines are separated by `;`, as "name, instructions, whether in a loop".
fn idioms(gpu: &str, code: &str) -> Vec<(&'static str, usize, bool)> {
    let gpu = Gpu::from_name(gpu).unwrap();
    let end = if code.contains("s_endpgm") { "" } else { "s_endpgm" };
    let text = format!("k:\n{}\n{end}\n", code.replace(';', "\n"));
    let read = |reader: &Reader<'_>| reader.function(&reader.undescribed()[0]).unwrap();
    let function =
        Reader::with(&Body::Listing(Listing::new(text.into_bytes())), gpu, read).unwrap();
    assert_eq!(function.gaps, []);
    let subject = Subject {
        function: &function,
        machine: Machine::of(gpu, Silicon::B0),
        language: Language::Hip,
        has_scratch: true,
        may_spill: true,
        line_of: &|_| None,
    };
    let found = find(subject).found;
    found.iter().map(|f| (f.idiom.name(), f.instructions.len(), f.in_loop.is_some())).collect()
}

const ROUND: &str = "v_bfe_u32 v2, v1, 16, 1; v_add3_u32 v2, v1, v2, s4";

fn in_loop(before: &str, body: &str) -> String {
    format!("{before}; .L0:; {body}; s_cbranch_scc1 .L0")
}

#[test]
fn a_constant_may_come_from_before_the_loop_unless_the_loop_changes_it() {
    let set = "s_movk_i32 s4, 0x7fff";
    assert_eq!(idioms("gfx942", &in_loop(set, ROUND)), [("bf16-round", 2, true)]);
    let restored = format!("s_mov_b32 s5, s4; s_mov_b32 s4, 0; s_mov_b32 s4, s5; {ROUND}");
    assert_eq!(idioms("gfx942", &in_loop(set, &restored)).len(), 1);
    assert_eq!(idioms("gfx942", &in_loop(set, &format!("{ROUND}; s_add_i32 s4, s4, 1"))), []);
}

#[test]
fn values_are_followed_through_agprs_and_spilled_sgprs() {
    let code = "s_movk_i32 s9, 0x7fff; v_writelane_b32 v9, s9, 3; v_writelane_b32 v9, s8, 4; \
        v_accvgpr_write_b32 a0, v1; v_bfe_u32 v2, v1, 16, 1; v_accvgpr_read_b32 v3, a0; \
        v_readlane_b32 s4, v9, LANE; v_add3_u32 v2, v3, v2, s4";
    assert_eq!(idioms("gfx942", &code.replace("LANE", "3")), [("bf16-round", 2, false)]);
    assert_eq!(idioms("gfx942", &code.replace("LANE", "4")), []);
}

#[test]
fn both_halves_of_a_pair_read_before_either_writes() {
    let code = "v_bfe_u32 v2, v1, 16, 1; v_dual_mov_b32 v1, 0 :: v_dual_add_nc_u32 v4, v1, v2; \
        v_add_nc_u32 v4, 0x7fff, v4";
    assert_eq!(idioms("gfx1100", code), [("bf16-round", 3, false)]);
}

#[test]
fn the_bit_may_come_from_a_half_or_from_the_scalar_unit() {
    let halves = "v_and_b16 v2.l, v1.h, 1; v_mov_b16 v2.h, 0; v_add3_u32 v2, v1, v2, 0x7fff";
    assert_eq!(idioms("gfx1201", halves).len(), 1);
    assert_eq!(idioms("gfx1201", &halves.replace("v1.h", "v1.l")), []);
    let scalar = "s_bfe_u32 s2, s1, 0x10010; s_add_i32 s2, s2, s1; s_addk_i32 s2, 0x7fff";
    assert_eq!(idioms("gfx942", scalar), [("bf16-round", 3, false)]);
}

#[test]
fn code_outside_the_loops_and_before_a_trap_is_left_out() {
    let round = format!("s_movk_i32 s4, 0x7fff; {ROUND}");
    assert_eq!(idioms("gfx942", &in_loop(&round, "s_nop 0; s_add_i32 s0, s0, 1")), []);
    assert_eq!(idioms("gfx942", &format!("s_cbranch_scc0 .L1; {round}; s_trap 2; .L1:")), []);
    let never_returns =
        format!("s_cbranch_scc0 .L1; s_endpgm; .L1:; {round}; s_swappc_b64 s[30:31], s[0:1]");
    assert_eq!(idioms("gfx942", &format!("{never_returns}; s_endpgm")).len(), 1);
    assert_eq!(idioms("gfx942", &never_returns), []);
    // The loop of a failed assert does not make the kernel one with loops.
    let report = in_loop("s_cbranch_scc0 .L1", "s_add_i32 s0, s0, 1");
    assert_eq!(idioms("gfx942", &format!("{round}; {report}; s_trap 2; .L1:")).len(), 1);
}

#[test]
fn an_atomic_loop_is_no_loop_of_the_program() {
    let body =
        "v_add_f32 v4, v5, v7; global_atomic_cmpswap v4, v[8:9], v[4:5], off glc; v_mov_b32 v5, v4";
    let code = in_loop(&format!("s_movk_i32 s4, 0x7fff; {ROUND}"), body);
    assert_eq!(idioms("gfx90a", &code), [("cas-atomic", 3, false), ("bf16-round", 2, false)]);
}

#[test]
fn a_spill_at_a_large_offset_is_no_array() {
    let code = "s_movk_i32 s33, 16; s_add_i32 s0, s33, OTHER; scratch_load_dword v0, off, s0";
    assert_eq!(idioms("gfx942", &code.replace("OTHER", "0x2000")), []);
    assert_eq!(idioms("gfx942", &code.replace("OTHER", "s5")), [("private-array", 1, false)]);
}

#[test]
fn narrow_loads_under_different_masks_or_coherent_ones_stay() {
    let loads = |suffix: &str| {
        [0, 4, 8, 12]
            .map(|n| format!("global_load_dword v4, v[0:1], off offset:{n} {suffix}"))
            .join(";")
    };
    assert_eq!(idioms("gfx942", &loads("")), [("narrow-access", 4, false)]);
    assert_eq!(idioms("gfx942", &loads("sc0 sc1")), []);
    assert_eq!(idioms("gfx942", &loads("; s_and_b64 exec, exec, vcc")), []);
}

#[test]
fn a_truth_table_can_be_the_xor_of_a_shuffle() {
    let code = "v_lshlrev_b32 v2, 2, v0; v_bitop3_b32 v1, v2, 8, 60 bitop3:TABLE; ds_bpermute_b32 v3, v1, v4";
    assert_eq!(idioms("gfx950", &code.replace("TABLE", "0x6c")), [("lds-shuffle", 1, false)]);
    assert_eq!(idioms("gfx950", &code.replace("TABLE", "0xec")), []);
}

#[test]
fn rounding_at_bit_7_is_fp8_only_for_the_magnitude_of_an_f16() {
    let code = "v_and_b32 v1, MASK, v0; v_bfe_u32 v2, v1, 7, 1; v_add_u16 v2, v1, v2; v_add_u16 v2, 63, v2";
    assert_eq!(idioms("gfx942", &code.replace("MASK", "0x7fff")), [("fp8-software", 4, false)]);
    assert_eq!(idioms("gfx942", &code.replace("MASK", "0xffff")), []);
}

#[test]
fn the_bit_may_come_from_the_mantissa_before_it_met_its_exponent() {
    let code =
        "v_lshl_or_b32 v1, v3, SHIFT, v0; v_bfe_u32 v2, v0, 21, 1; v_add3_u32 v2, v1, v2, 0xfffff";
    assert_eq!(idioms("gfx1201", &code.replace("SHIFT", "23")), [("fp8-software", 2, false)]);
    assert_eq!(idioms("gfx1201", &code.replace("SHIFT", "20")), []);
}

#[test]
fn flat_is_no_idiom_where_there_is_nothing_else() {
    assert_eq!(idioms("gfx803", "flat_load_dword v0, v[0:1]"), []);
    assert_eq!(idioms("gfx900", "flat_load_dword v0, v[0:1]"), [("flat-access", 1, false)]);
}
