//! Every operand in a listing is checked against what its opcode takes.

use crate::{Run, run_on_code};

fn check(gpu: &str, code: &str) -> Run {
    run_on_code("check", gpu, code, &[])
}

#[test]
fn the_placeholders_of_inline_assembly_are_named() {
    for [first, second] in [["%0", "%1"], ["$0", "$1"], ["%[a]", "%[b]"]] {
        let code = format!(
            "v_mfma_f32_16x16x16_f16 {first}, {second}, {second}, {first}\nv_add_f32 {second}, {first}, {first}"
        );
        check("gfx942", &code).complains(2, &["line 2", &format!("'{first}'"), "placeholder"]);
    }
}

#[test]
fn a_word_is_no_register() {
    let after_load = |line| check("gfx942", &format!("ds_read_b32 v0, v2\n{line}\ns_endpgm"));
    after_load("v_add_f32 sum, data, data").complains(2, &["line 3", "'sum' is not defined"]);
    after_load("v_add_f32 v1, data, v2").complains(2, &["line 3", "operand 2", "'data'"]);
    after_load("V_ADD_F32 V1, V0, V0").complains(2, &["line 3", "'V1'", "lower case"]);
}

#[test]
fn a_wait_may_have_blanks_and_operands_need_no_commas() {
    let code = |wait| {
        format!(
            "global_load_dword v1 v[2:3] off\ns_waitcnt {wait}\nv_add_f32_e32 v4 v1 v1\ns_endpgm"
        )
    };
    for wait in ["vmcnt(0)", "vmcnt (0)", "vmcnt(0) & lgkmcnt(0)"] {
        check("gfx942", &code(wait)).prints(0, &["Every instruction was decoded"]);
    }
    check("gfx942", &code("vmcnt (1)")).prints(1, &["load-result-read"]);
    check("gfx942", &code("vmcnd(0)")).complains(2, &["line 3", "no field 'vmcnd'"]);
}

#[test]
fn what_the_assembler_refuses_is_named_with_its_cause() {
    for (gpu, line, cause) in [
        ("gfx942", "v_add_f32 s0, v1, v2", "operand 1 of v_add_f32, 's0': it must be a VGPR"),
        ("gfx942", "global_load_dwordx2 v0, v[2:3], off", "'v0': it must be 2 VGPRs or 2 AGPRs"),
        ("gfx942", "global_load_dwordx2 v[1:2], v[2:3], off", "is not aligned"),
        ("gfx942", "s_mov_b64 s[1:2], 0", "is not aligned"),
        ("gfx942", "s_mov_b32 s102, 0", "this GPU has no such register"),
        ("gfx942", "ds_write_b32 v0, 1", "operand 2 of ds_write_b32, '1'"),
        ("gfx942", "v_fma_f32 v0, v1, v2, 1.5", "or an inline constant"),
        ("gfx942", "v_add_f32 v0, s0, s1", "constant bus"),
        ("gfx942", "s_add_u32 s0, 100, 200", "only one literal"),
        ("gfx942", "v_mul_lo_u32 v0, -v1, v2", "no such neg"),
        ("gfx942", "v_add_f32 v0, v1", "takes 3 operands, not 2"),
        ("gfx942", "v_add_f32 v0, v1, v2 glc", "'glc' is none of its modifiers"),
        ("gfx942", "global_load_dword v0, v[2:3], off glc", "does not take the modifier 'glc'"),
        ("gfx942", "global_load_dword v0, v[2:3], off offset:4096", "from -4096 to 4095"),
        ("gfx942", "global_load_dword v0, v[2:3], off nt nt", "given twice"),
        ("gfx942", "global_atomic_add v0, v[2:3], v1, off", "'sc0'"),
        ("gfx942", "buffer_load_dword v0, v1, s[4:7], 0", "'v1': it must be off"),
        ("gfx942", "s_getreg_b32 s0, hwreg(HW_REG_MOOD)", "no HW_REG_MOOD"),
        ("gfx942", "s_sendmsg sendmsg(MSG_DEALLOC_VGPRS)", "no MSG_DEALLOC_VGPRS"),
        ("gfx942", "s_waitcnt lgkmcnt(16)", "from 0 to 15"),
        ("gfx942", "global_load_b32 v0, v[2:3], off", "is no instruction"),
        ("gfx1100", "v_mov_b32 v0, a0", "operand 2"),
        ("gfx1100", "v_dual_mov_b32 v0, v1 :: v_dual_mov_b32 v2, v4", "cannot be paired"),
    ] {
        check(gpu, &format!("{line}\ns_endpgm")).complains(2, &["line 2", cause]);
    }
}

#[test]
fn addresses_and_symbols_stand_where_the_assembler_takes_them() {
    let code = ".set base, 4
        s_getpc_b64 s[base:base+1]
        here: s_add_u32 s[base], s[base], outside@rel32@lo+4
        s_addc_u32 s5, s5, void f<int, 2>(int, float)@rel32@hi+12
        s_add_u32 s0, s0, (there-here)&4294967295
        s_mov_b64 [s0,s1], 0 + base
        v_accvgpr_write_b32 acc[base], 0
        ds_read_b32 v[base], v0 offset:0+base
        v_mfma_f32_16x16x16bf16_1k acc[0:3], v[0:1], v[2:3], 0
        there: s_endpgm";
    check("gfx942", code).prints(0, &["Every instruction was decoded"]);
}

#[test]
fn an_export_is_read_as_each_llvm_prints_it() {
    for target in ["mrt0", "mrt0,"] {
        let code = format!("exp {target} v0, v1, off, off done vm\ns_endpgm");
        let found = run_on_code("check", "gfx1030", &code, &["--allow", "not-covered"]);
        assert_eq!(found.code, 0, "{found:?}");
    }
}
