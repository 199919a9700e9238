//! Whatever the GPU runs or LLVM's assembler takes is read, and nothing else passes for it.

use gfxlens_isa::Isa;
use gfxlens_target::Gpu;

use crate::{check_json, data, run, run_on_code};

/// `None` if the words are not one instruction.
fn printed(gpu: &str, words: &[u32]) -> Option<String> {
    let gpu = Gpu::from_name(gpu).unwrap();
    let isa = Isa::of(gpu, gpu.default_wave_size()).unwrap();
    let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
    let first = isa
        .disassemble(&bytes, 0)
        .next()
        .filter(|first| usize::from(first.size_bytes) == bytes.len())?;
    let mut text = String::new();
    isa.print(&first.instruction?, None, &mut text);
    Some(text)
}

#[track_caller]
fn assert_all(cases: &[(&str, &[u32], &str)]) {
    for &(gpu, words, text) in cases {
        assert_eq!(printed(gpu, words).as_deref(), Some(text), "{gpu}: {words:08x?}");
    }
}

#[test]
fn a_packed_instruction_with_two_sources_may_leave_the_thirds_select_clear() {
    assert_all(&[
        ("gfx900", &[0xd38f0005, 0x18020501], "v_pk_add_f16 v5, v1, v2"),
        ("gfx90a", &[0xd3b20004, 0x18022108], "v_pk_add_f32 v[4:5], v[8:9], v[16:17]"),
        ("gfx1250", &[0xcc280000, 0x18020902], "v_pk_mul_f32 v[0:1], v[2:3], v[4:5]"),
    ]);
}

#[test]
fn a_ds_instruction_may_have_two_agprs() {
    for gpu in ["gfx90a", "gfx942", "gfx950"] {
        assert_all(&[
            (gpu, &[0xda1c0000, 0x00010001], "ds_write2_b32 v1, a0, a1"),
            (gpu, &[0xda7e0000, 0x03000201], "ds_bpermute_b32 a3, v1, a2"),
        ]);
    }
}

#[test]
fn a_field_that_the_opcode_does_not_use_may_hold_anything() {
    assert_all(&[
        ("gfx1250", &[0x7e000100], "v_nop"),
        ("gfx1250", &[0xd0310000, 0, 0x7c7c0400], "tensor_load_to_lds s[0:3], s[4:11]"),
        (
            "gfx1250",
            &[0xcc880000, 0x1c024110],
            "v_wmma_f32_32x16x128_f4 v[0:15], v[16:31], v[32:39], v[0:15]",
        ),
        // A second data register, and a result.
        ("gfx942", &[0xd81a0000, 0x07090201], "ds_write_b32 v1, v2"),
        // A third source.
        ("gfx942", &[0xd1010005, 0x040e0501], "v_add_f32_e64 v5, v1, v2"),
    ]);
}

#[test]
fn rare_opcodes_and_operands_are_read() {
    assert_all(&[
        ("gfx1010", &[0xd56b0005, 0x00020501], "v_mul_lo_i32 v5, v1, v2"),
        ("gfx1100", &[0x7e0838ff, 0xffff8000], "v_mov_b16_e32 v4.l, -32768"),
        ("gfx90a", &[0xe0a0c000, 0], "buffer_wbl2"),
        ("gfx900", &[0x7e0a02fe], "v_mov_b32_e32 v5, src_lds_direct"),
        (
            "gfx1100",
            &[0xca5004fd, 0x06060101],
            "v_dual_cndmask_b32 v6, src_scc, v2 :: v_dual_mov_b32 v7, v1",
        ),
        (
            "gfx1100",
            &[0xcb1004fd, 0x06060101],
            "v_dual_dot2acc_f32_f16 v6, src_scc, v2 :: v_dual_mov_b32 v7, v1",
        ),
        (
            "gfx1100",
            &[0xca0400fd, 0x060606fd, 0xaf123456],
            "v_dual_mov_b32 v6, src_scc :: v_dual_fmamk_f32 v7, src_scc, 0xaf123456, v3",
        ),
    ]);
}

#[test]
fn a_word_that_no_opcode_has_stays_unknown() {
    assert_eq!(printed("gfx942", &[0xbfff0000]), None);
    assert_eq!(printed("gfx1250", &[0xffffffff]), None);
}

#[test]
fn kernels_with_such_words_or_with_aliases_are_checked_whole() {
    let objects = ["ds_agpr", "pk_gfx1250", "pk_gfx90a", "tensor", "v_nop", "wmma_f4"]
        .map(|name| format!("decode_{name}.co"));
    let others = ["ds_two_agprs.co", "alias_mfma.s", "alias_s_add_u64.s"].map(String::from);
    for name in objects.iter().chain(&others) {
        let found = check_json(&data(&format!("encodings/{name}")), &[]);
        assert_eq!(
            (found.code, &found.json()["kernels_checked"]),
            (0, &1.into()),
            "{name}: {found:?}"
        );
    }
}

#[test]
fn an_alias_has_the_hazards_and_operands_of_its_instruction() {
    let early_read =
        "v_mfma_f32_32x32x8bf16 v[0:15], v[16:17], v[18:19], v[0:15]\nv_mov_b32 v20, v0\ns_endpgm";
    run_on_code("check", "gfx942", early_read, &[]).prints(1, &["mfma-result-read"]);
    for (gpu, alias) in [
        ("gfx1100", "v_dot4_i32_i8 v5, v1, v2, v3"),
        ("gfx1100", "v_dot8_i32_i4 v5, v1, v2, v3"),
        ("gfx1200", "v_max_f64 v[4:5], v[0:1], v[2:3]"),
        ("gfx1200", "buffer_atomic_add v1, off, s[0:3], s4"),
    ] {
        let code = format!("ds_load_b32 v1, v0\n{alias}\ns_endpgm");
        run_on_code("check", gpu, &code, &[]).prints(1, &["load-result-read", "v1"]);
    }
}

#[test]
fn each_spelling_of_a_modifier_that_the_assembler_takes_is_read() {
    for (gpu, line) in [
        ("gfx950", "v_permlane16_swap_b32 v0, v1 bound_ctrl:1"),
        ("gfx1250", "v_permlane16_swap_b32 v0, v1 fi:1"),
        ("gfx1250", "v_cvt_pk_fp8_f16 v16, v4 clamp"),
        ("gfx942", "s_getreg_b32 s0, {id: 1, offset: 0, size: 4}"),
        ("gfx942", "v_mov_b32 v0, v1 row_shr : 1"),
        ("gfx1201", "global_load_b32 v0, v[2:3], off offset :4 th : TH_LOAD_NT"),
        ("gfx942", "global_load_dword v0, v[2:3], off inst_offset:4"),
        ("gfx942", "v_add_f32 v0, v1, v2 noclamp"),
        ("gfx1201", "ds_load_b32 v0, v1 nogds"),
    ] {
        run_on_code("check", gpu, &format!("{line}\ns_endpgm"), &[])
            .prints(0, &["Every instruction was decoded"]);
    }
}

#[test]
fn an_unknown_modifier_is_named() {
    run(&["check", &data("encodings/modifier.s")]).complains(2, &["line 2", "ofset"]);
    run_on_code("regs", "gfx1100", "v_add_f32 v0, v1, v2 offset:4", &[])
        .complains(2, &["line 2", "offset"]);
}

#[test]
fn an_sdwa_conversion_without_a_result_select_writes_whole_registers() {
    let found = check_json(&data("encodings/fp8_unpack.co"), &[]);
    assert_eq!((found.code, found.rules()), (0, vec![]));
}

#[test]
fn loops_with_hand_encoded_words_are_timed() {
    for name in ["tensor", "wmma-f4"] {
        let found = run(&["timeline", &data(&format!("encodings/{name}.co")), "--format", "json"]);
        let loops = found.loops();
        assert_eq!((found.code, loops.len()), (0, 1), "{name}: {found:?}");
        assert!(
            loops[0]["matrix_instructions"] == 1 && loops[0]["cycles"].is_u64(),
            "{name}: {found:?}"
        );
    }
}
