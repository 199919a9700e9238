//! Whole kernels with their findings in their first line, and what a compiler makes for the older GPUs.

use std::process::Command;

use crate::{BINARY, Folder, check_json, compile, data, read_text, repository, run_on_code};

#[test]
fn each_case_has_the_findings_of_its_first_line() {
    let cases: Vec<_> = std::fs::read_dir(data("check/cases")).unwrap().collect();
    assert!(cases.len() >= 25);
    for path in cases.into_iter().map(|entry| entry.unwrap().path()) {
        let text = std::fs::read_to_string(&path).unwrap();
        let expected = text.lines().next().unwrap().strip_prefix("; expect:").unwrap().trim();
        let found = check_json(path.to_str().unwrap(), &[]);
        let code = u8::from(expected.contains("error"));
        assert_eq!((found.rules().join(", "), found.code), (expected.into(), code), "{path:?}");
    }
}

#[test]
fn fix_mends_every_vopd_pair_although_one_is_shown() {
    let pair = "v_mov_b32 v2, 0\nv_dual_add_f32 v8, v2, v10 :: v_dual_add_f32 v9, v4, v11\n";
    let code = pair.repeat(3) + "s_endpgm";
    let mended = run_on_code("check", "gfx1100", &code, &["--fix", "-o", "-"]);
    assert_eq!((mended.code, mended.out.matches("va_vdst(0)").count()), (0, 3), "{mended:?}");
}

#[test]
fn a_conversion_from_fp8_to_two_registers_is_no_partial_write() {
    let found = check_json(&data("check/fp8_unpack.co"), &["--profile=strict"]);
    assert_eq!((found.rules(), found.code), (vec![], 0));
}

#[test]
fn the_reports_on_vopd_and_on_dpp_give_their_answers() {
    for (name, rule, words) in [
        ("vopd_interlock", "R8 warning", "same parity"),
        ("dpp_gfx900", "V2 error", "v1 is read through DPP 1 wait state after"),
    ] {
        let check = |kind| check_json(&data(&format!("reports/{name}.{kind}.s")), &[]);
        let (bad, good) = (check("bad"), check("good"));
        bad.prints(rule.ends_with("error").into(), &[words]);
        assert_eq!(bad.rules(), [rule]);
        assert_eq!(bad.findings()[0]["listing_line"], 15);
        assert_eq!((good.rules(), good.code), (vec![], 0));
    }
}

#[test]
#[ignore = "needs clang"]
fn what_clang_compiles_for_gfx8_to_rdna2_has_no_error_as_machine_code() {
    let folder = Folder::new();
    let text = read_text("check/varied.cl") + &read_text("check/mixed.cl");
    let source = folder.write("varied.cl", text);
    for gpu in ["gfx803", "gfx906", "gfx908", "gfx1010", "gfx1030"] {
        for level in ["-O0", "-O2"] {
            let found = check_json(&compile(&source, gpu, &["-w", "-cl-std=CL2.0", level]), &[]);
            let kernels = found.json()["kernels_checked"].as_u64().unwrap();
            assert!(found.code == 0 && kernels >= 10, "{gpu} {level}: {:?}", found.rules());
        }
    }
}

#[test]
#[ignore = "needs clang and Python"]
fn its_nops_and_waits_cannot_be_weakened_unnoticed() {
    let mut mutate = Command::new("python3");
    mutate.args([&repository("tools/mutate_compiled.py"), "--gfxlens", BINARY, "--levels=3"]);
    let output = mutate.args(["gfx908", "gfx1010"]).output().unwrap();
    let text = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && text.contains("| gfx1010 |"), "{text}");
}
