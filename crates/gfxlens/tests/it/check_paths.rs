//! Which paths `check` follows, the branches that it shows, and the rules on LDS, EXEC, stacks and symbols.

use serde_json::{Value, json};

use crate::{Folder, Run, check_json, compile, data, pick, run, run_on_code};

fn check(gpu: &str, code: &str) -> Run {
    run_on_code(
        "check",
        gpu,
        &format!("{code}\ns_endpgm"),
        &["--format", "json", "--profile", "strict"],
    )
}

/// The second load and the wait that counts on it stand under the tests `first` and `second`.
fn prefetch(first: &str, between: &str, second: &str) -> Vec<String> {
    let code = format!(
        "global_load_dword v1, v0, s[4:5]\n{first} a\nglobal_load_dword v2, v0, s[4:5]\na:\n{between}\n\
         {second} b\ns_waitcnt vmcnt(1)\nv_add_f32 v3, v1, v1\nb:"
    );
    check("gfx942", &code).rules()
}

#[test]
fn two_branches_on_one_unchanged_condition_agree() {
    let equal = "s_cmp_eq_u32 s6, 1\ns_cbranch_scc1";
    let masked = "s_andn2_b64 vcc, exec, s[6:7]\ns_cbranch_vccnz";
    for (first, between, second) in [
        (equal, "", equal),
        (equal, "s_add_i32 s7, s6, 1", "s_cmp_lg_i32 1, s6\ns_cbranch_scc0"),
        (equal, "", "s_cmpk_eq_u32 s6, 1\ns_cbranch_scc1"),
        (equal, "v_mov_b32 v9, s6", "s_cbranch_scc1"),
        ("s_cmp_lt_i32 s6, s7\ns_cbranch_scc1", "", "s_cmp_le_i32 s7, s6\ns_cbranch_scc0"),
        ("s_bitcmp1_b32 s6, 3\ns_cbranch_scc1", "", "s_bitcmp0_b32 s6, 3\ns_cbranch_scc0"),
        (masked, "s_mov_b64 vcc, 0", masked),
        ("s_cbranch_execz", "", "s_cbranch_execz"),
    ] {
        assert_eq!(prefetch(first, between, second), [""; 0], "{first} {between} {second}");
    }
    for (first, between, second) in [
        (equal, "s_add_i32 s6, s6, 1", equal),
        (equal, "s_mov_b64 s[6:7], 0", equal),
        (equal, "s_movreld_b32 s0, s1", equal),
        (equal, "", "s_cmp_eq_u32 s6, 2\ns_cbranch_scc1"),
        (equal, "", "s_cmp_eq_u32 s6, 1\ns_cbranch_scc0"),
        (equal, "s_add_i32 s7, s7, 1", "s_cbranch_scc1"),
        ("s_cmp_eq_u32 s6, 1\ns_mov_b32 s6, s7\ns_cbranch_scc1", "", equal),
        ("s_cmp_lt_i32 s6, s7\ns_cbranch_scc1", "", "s_cmp_lt_u32 s6, s7\ns_cbranch_scc1"),
        ("s_add_u32 s6, s6, s7\ns_cbranch_scc1", "", "s_add_u32 s6, s6, s7\ns_cbranch_scc1"),
        (masked, "s_mov_b64 exec, -1", masked),
    ] {
        assert_eq!(prefetch(first, between, second), ["C1 error"], "{first} {between} {second}");
    }
    assert_eq!(check_json(&data("check/same_condition.s"), &[]).code, 0);
}

#[test]
fn a_false_finding_hides_no_true_one_behind_it() {
    let test = "s_cmp_eq_u32 s6, 1\ns_cbranch_scc1";
    let code = format!(
        "global_load_dword v1, v0, s[4:5]\n{test} a\ns_waitcnt vmcnt(0)\na:\n{test} b\nv_mov_b32 v2, v1\nb:\nv_mov_b32 v3, v1"
    );
    let found = check("gfx942", &code).findings();
    assert_eq!(
        found.iter().map(|each| &each["instruction"]).collect::<Vec<_>>(),
        ["v_mov_b32 v3, v1"]
    );
}

#[test]
fn the_condition_beside_a_finding_is_followed_among_hundreds() {
    let tests = |name: &str| -> String {
        (0..200)
            .map(|n| format!("s_cmp_eq_u32 s8, {n}\ns_cbranch_scc1 {name}{n}\nv_nop\n{name}{n}:\n"))
            .collect()
    };
    let equal = "s_cmp_eq_u32 s6, 1\ns_cbranch_scc1";
    let (first, second) = (format!("{}{equal}", tests("early")), format!("{equal} b\n"));
    let code = format!(
        "{first} a\ns_waitcnt vmcnt(0)\na:\n{second}v_add_f32 v3, v1, v1\nb:\n{}",
        tests("late")
    );
    assert_eq!(
        check("gfx942", &format!("global_load_dword v1, v0, s[4:5]\n{code}")).rules(),
        [""; 0]
    );
}

fn branch_lines(finding: &Value) -> Value {
    finding["branches"]
        .as_array()
        .unwrap()
        .iter()
        .map(|site| site["listing_line"].clone())
        .collect()
}

#[test]
fn a_finding_shows_the_branches_that_it_takes() {
    let path = data("check/hidden_branch.s");
    assert_eq!(branch_lines(&check_json(&path, &[]).findings()[0]), json!([11]));
    run(&["check", &path]).prints(1, &["line 11 | s_cbranch_scc1 .Ljoin (taken)"]);

    let (load, read, wait) =
        ("global_load_dword v1, v0, s[4:5]", "v_mov_b32 v2, v1", "s_waitcnt vmcnt(0)");
    for (code, lines) in [
        (format!("{load}\n{read}"), json!([])),
        // The shorter way has a wait.
        (
            format!(
                "{load}\ns_cbranch_scc1 a\n{wait}\nb: {read}\ns_endpgm\na: s_branch c\nc: s_branch b"
            ),
            json!([3, 7, 8]),
        ),
        (format!("{load}\ns_cbranch_scc1 a\ns_branch b\na: {wait}\nb: {read}"), json!([4])),
        (format!("a: {read}\n{wait}\n{load}\ns_add_i32 s0, s0, 1\ns_cbranch_scc1 a"), json!([6])),
    ] {
        assert_eq!(branch_lines(&check("gfx942", &code).findings()[0]), lines, "{code}");
    }
}

#[test]
fn the_reported_faults_are_found_and_their_cures_are_clean() {
    for (report, expected) in [
        (
            "barrier-back-edge",
            json!(["lds-store-at-barrier", "warning", 21, 28, ["s_waitcnt lgkmcnt(0)"]]),
        ),
        ("async-copy", json!(["copy-not-awaited", "warning", 15, 14, ["s_wait_asynccnt 0"]])),
        ("spill-with-exec-zero", json!(["no-active-lane", "error", 21, 20, []])),
    ] {
        let [bad, good] = ["bad", "good"]
            .map(|side| check_json(&data(&format!("reports/{report}-{side}.s")), &[]));
        let found: Vec<_> = (bad.findings().iter())
            .map(|each| {
                json!([
                    each["rule"],
                    each["severity"],
                    each["listing_line"],
                    each["producer"]["listing_line"],
                    each["fix"]
                ])
            })
            .collect();
        assert_eq!(found, [expected]);
        assert_eq!((good.code, good.findings().len()), (0, 0), "{report}");
    }
}

#[test]
fn a_store_to_lds_must_be_done_at_a_barrier() {
    let rules = |between: &str| {
        check("gfx942", &format!("ds_write_b32 v0, v1\n{between}\ns_barrier")).rules()
    };
    assert_eq!(rules("s_waitcnt lgkmcnt(0)"), [""; 0]);
    assert_eq!(rules("ds_read_b32 v2, v0\ns_waitcnt lgkmcnt(1)"), [""; 0]);
    assert_eq!(rules("s_load_dword s2, s[0:1], 0\ns_waitcnt lgkmcnt(1)"), ["C5 warning"]);
    assert_eq!(rules("s_waitcnt vmcnt(0)"), ["C5 warning"]);
    assert_eq!(rules("s_cbranch_execz on\ns_waitcnt lgkmcnt(0)\non:"), ["C5 note"]);
    assert_eq!(rules("s_cbranch_execz on\nv_mov_b32 v3, 0\non:"), ["C5 warning"]);
    assert_eq!(
        check("gfx1201", "ds_store_b32 v0, v1\ns_barrier_signal -1").findings()[0]["fix"],
        json!(["s_wait_dscnt 0"])
    );
}

#[test]
fn a_copy_to_lds_needs_some_wait() {
    let (copy, read) =
        ("global_load_lds_dword v0, s[4:5]", "ds_read_b32 v2, v1\ns_waitcnt lgkmcnt(0)");
    let rules = |code: String| check("gfx942", &code).rules();
    assert_eq!(rules(format!("{copy}\n{read}")), ["C7 note"]);
    assert_eq!(rules(format!("a: {copy}\ns_barrier\n{read}\ns_branch a")), ["C6 warning"]);
    assert_eq!(
        rules(format!("a: {copy}\ns_waitcnt vmcnt(1)\ns_barrier\n{read}\ns_branch a")),
        [""; 0]
    );
    assert_eq!(rules(format!("{copy}\ns_barrier")), [""; 0]);
}

#[test]
fn only_work_that_needs_a_lane_is_faulted_where_exec_is_0() {
    let rules = |code: &str| check("gfx942", &format!("s_cbranch_execnz on\n{code}\non:")).rules();

    let trap = "s_cbranch_execnz stop\nv_mov_b32 v1, 0\ns_endpgm\nstop: s_trap 2";
    assert_eq!(check("gfx942", trap).rules(), [""; 0]);
    assert_eq!(rules("s_nop 0\ns_branch next\nnext: v_mov_b32 v1, 0"), ["K10 error"]);
    assert_eq!(rules("v_writelane_b32 v1, s0, 0\ns_mov_b64 exec, -1\nv_mov_b32 v2, 0"), [""; 0]);
    assert_eq!(
        check("gfx942", "s_cbranch_execz a\nv_mov_b32 v1, 0\na: v_mov_b32 v2, 0").rules(),
        [""; 0]
    );
}

#[test]
fn an_salu_read_of_another_sgpr_makes_a_rewritten_one_a_warning() {
    let rules = |between: &str| {
        check(
            "gfx1200",
            &format!("v_mov_b32 v0, s4\nv_readfirstlane_b32 s4, v1\n{between}\nv_mov_b32 v0, s4"),
        )
        .rules()
    };
    assert_eq!([rules("s_nop 0"), rules("s_mov_b32 s9, s8")], [["R5 error"], ["R5 warning"]]);
}

#[test]
fn a_frame_beyond_the_default_stack_is_a_warning() {
    let path = data("reports/dynamic-stack.s");
    let words = "a call of job needs 2064 B. HIP gives 1024 B unless hipLimitStackSize is raised";
    run(&["check", &path]).prints(0, &["warning[stack-too-small]", words]);
    run(&["scan", &path]).complains(0, &[words]);
    let smaller = std::fs::read_to_string(path).unwrap().replace("2064", "1024");
    assert_eq!(check_json(&Folder::new().write("k.s", smaller), &[]).rules(), [""; 0]);
}

#[test]
#[ignore = "needs clang"]
fn a_code_object_shows_the_frames_of_functions_that_call() {
    let folder = Folder::new();
    let source = |length| {
        format!(
            "int (*volatile job)(int);\n\
             int walk(int n) {{ volatile int a[{length}]; a[n] = job(n); return a[1]; }}\n\
             __attribute__((amdgpu_kernel)) void k(int *p) {{ job = walk; *p = job(*p); }}"
        )
    };
    for gpu in ["gfx90a", "gfx942", "gfx1201"] {
        let rules = |length| {
            check_json(&compile(&folder.write("k.c", source(length)), gpu, &[]), &[]).rules()
        };
        assert_eq!([rules(100), rules(600)], [vec![], vec!["K11 warning".to_owned()]], "{gpu}");
    }
}

#[test]
fn an_undefined_symbol_is_named() {
    let path = data("reports/undefined-symbol.co");
    run(&["check", &path]).prints(1, &["error[undefined-symbol]: cos is undefined"]);
    run(&["targets", &path, "--gpu", "gfx90a"]).prints(1, &["no: ", "cos is undefined"]);
    run(&["targets", &path]).prints(0, &["cos is undefined", "ROCm 6.3", "hostcall buffer"]);
    let report = run(&["targets", &path, "--gpu", "gfx90a", "--format", "json"]).json();
    assert_eq!(
        pick(&report["targets"][0], &["loads", "undefined_symbols"]),
        json!([false, ["cos"]])
    );
}
