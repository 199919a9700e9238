//! The rules about targets, descriptors and metadata.

use crate::{Folder, Run, check_json, data, listing, read};

const CDNA: &str = ".amdhsa_next_free_vgpr 16\n.amdhsa_next_free_sgpr 8\n.amdhsa_accum_offset 8";
const RDNA: &str = ".amdhsa_next_free_vgpr 8\n.amdhsa_next_free_sgpr 8\n.amdhsa_wavefront_size32 1";

fn check(gpu: &str, directives: &str, keys: &str, code: &str) -> Run {
    let text = listing(gpu, "k", directives, keys).replace("v_mov_b32 v0, 0", code);
    check_json(&Folder::new().write("k.s", text), &[])
}

#[track_caller]
fn assert_finds(found: &Run, rule: &str, phrase: &str) {
    assert_eq!(found.rules(), [rule], "{found:?}");
    found.prints(rule.ends_with("error").into(), &[phrase]);
}

#[test]
fn a_wave_size_that_the_gpu_lacks_has_clangs_words() {
    let refusal = |option| format!("option '{option}' cannot be specified on this target");
    assert_finds(
        &check("gfx942", CDNA, ".wavefront_size: 32", ""),
        "K1 error",
        &refusal("wavefrontsize32"),
    );
    let directives = ".amdhsa_next_free_vgpr 8\n.amdhsa_next_free_sgpr 8";
    assert_finds(
        &check("gfx1250", directives, ".wavefront_size: 64", ""),
        "K1 error",
        &refusal("wavefrontsize64"),
    );
}

#[test]
fn code_for_the_other_wave_size_is_an_error() {
    let found = check("gfx1100", RDNA, ".wavefront_size: 32", "s_and_saveexec_b64 s[0:1], vcc");
    assert_finds(&found, "K2 error", "the code says wave64");
    assert_eq!(check("gfx1100", RDNA, ".wavefront_size: 32", "s_mov_b64 exec, -1").code, 0);
}

#[test]
fn registers_end_at_the_allocation() {
    let cdna = |code| check("gfx942", CDNA, "", code);
    assert_eq!(cdna("v_accvgpr_write_b32 a7, v7\ns_mov_b32 s15, 0").rules(), [""; 0]);
    assert_finds(&cdna("v_mov_b32 v16, 0"), "K3 error", "allocates 16 VGPRs");
    assert_finds(&cdna("v_accvgpr_write_b32 a8, 0"), "K3 error", "allocates 8 AGPRs");
    assert_finds(&cdna("s_mov_b32 s16, 0"), "K3 error", "allocates 16 SGPRs");
    assert_finds(&cdna("v_accvgpr_write_b32 a0, v8"), "K3 error", "accum_offset 8");
    assert_finds(&cdna("v_mov_b32 v8, 0"), "K3 warning", "accum_offset 8");
    let banked = "s_set_vgpr_msb 64\nv_mov_b32 v0, 0";
    assert_finds(&check("gfx1250", RDNA, "", banked), "K3 error", "up to v256");
}

#[test]
fn a_reserved_register_may_not_be_used() {
    let keys = ".amdgpu_tools.reserved_vgpr_first: 4, .amdgpu_tools.reserved_vgpr_count: 2";
    assert_finds(&check("gfx1100", RDNA, keys, "v_mov_b32 v5, 0"), "K4 error", "VGPRs 4 to 5");
    assert_eq!(check("gfx1100", RDNA, keys, "v_mov_b32 v6, v3").code, 0);
}

#[test]
fn a_kernel_must_fit_at_the_size_that_it_requires() {
    let large = CDNA.replace("vgpr 16", "vgpr 256");
    let required = check("gfx942", &large, ".reqd_workgroup_size: [1024, 1, 1]", "");
    assert_finds(&required, "K5 error", "cannot launch");
    assert_eq!(check("gfx942", &large, ".reqd_workgroup_size: [512, 1, 1]", "").code, 0);
    assert_eq!(check("gfx942", &large, ".max_flat_workgroup_size: 1024", "").code, 0);
}

#[test]
fn a_feature_that_the_gpu_lacks_is_an_error() {
    assert_finds(&check("gfx1100:xnack+", RDNA, "", ""), "K6 error", "invalid target ID");
}

#[test]
fn metadata_beyond_the_descriptor_is_a_warning() {
    assert_finds(&check("gfx1100", RDNA, ".vgpr_count: 40", ""), "K7 warning", "40 VGPRs");
}

#[test]
fn an_empty_code_object_among_others_is_a_note() {
    let folder = Folder::new();
    folder.write("empty.co", read("reports/wave32_on_gfx942.co"));
    assert_eq!(check_json(folder.path(), &[]).code, 2);
    folder.write("full.co", read("formats/v6-gfx942.co"));
    assert_finds(&check_json(folder.path(), &["--allow", "C5"]), "K8 note", "holds no kernel");
}

#[test]
fn callable_functions_are_checked_and_must_wait_on_entry() {
    let text = String::from_utf8(read("formats/calls-clang22.s")).unwrap();
    for path in ["calls-clang22.s", "calls-clang22.co", "calls-clang23.s", "calls-clang23.co"] {
        let found = check_json(&data(&format!("formats/{path}")), &[]);
        assert!(found.code == 0 && found.json()["functions_checked"] != 0, "{found:?}");
    }
    let wait = "s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)";
    let found = check_json(&Folder::new().write("k.s", text.replacen(wait, "", 1)), &[]);
    assert_finds(&found, "C3 warning", "waiting for its caller's loads");
}

#[test]
fn a_kernel_cannot_return() {
    check("gfx942", CDNA, "", "s_setpc_b64 s[30:31]").complains(2, &["line 7", "not known"]);
}
