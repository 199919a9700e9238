//! No path of a kernel or declared function may run off its end.

use crate::{Folder, Run, check_json, data, read_text, run, run_on_code};

/// The kernel of `no-endpgm.s` with another body.
fn check_body(body: &str) -> Run {
    let text = read_text("ends/no-endpgm.s");
    let (start, end) = (text.find("\tglobal_load").unwrap(), text.find(".Lk_end:").unwrap());
    let folder = Folder::new();
    check_json(&folder.write("k.s", format!("{}{body}\n{}", &text[..start], &text[end..])), &[])
}

#[test]
fn a_listing_that_is_cut_off_gets_no_verdict_and_no_figure() {
    run(&["check", &data("ends/whole.s")]).prints(1, &["load-result-read"]);
    for command in ["check", "regs", "timeline"] {
        let found = run(&[command, &data("ends/cut-off.s")]);
        found.complains(2, &["line 11", "has no end"]);
        assert!(!found.out.contains("Every instruction was decoded"), "{found:?}");
    }
}

#[test]
fn a_listing_may_be_cut_off_behind_a_label_or_a_call() {
    for body in ["", "s_nop 0\nnext:\n.loc 1 2 3", "s_swappc_b64 s[30:31], s[4:5]"] {
        let folder = Folder::new();
        let path = folder.write("k.s", format!(".type k,@function\nk:\n{body}\n.type l,@function"));
        assert!(!run(&["check", &path, "--gpu", "gfx942"]).err.contains("has no end"));
        let path = folder
            .write("k.s", format!(".type j,@function\nj: s_endpgm\n.type k,@function\nk:\n{body}"));
        run(&["check", &path, "--gpu", "gfx942"]).complains(2, &["has no end"]);
    }
}

#[test]
fn a_kernel_without_s_endpgm_is_an_error() {
    run(&["check", &data("ends/no-endpgm.s")]).prints(1, &["error[runs-off-end]", "line 9"]);
    run(&["check", &data("ends/zeroed.co")]).prints(1, &["error[runs-off-end]"]);
    run(&["check", "--explain", "runs-off-end"]).prints(0, &["K9", "A trap ends a path"]);
}

#[test]
fn each_path_needs_an_end() {
    let call = "s_swappc_b64 s[30:31], s[4:5]";
    for (body, rules) in [
        ("s_cbranch_scc0 1f\ns_endpgm\n1: v_mov_b32 v0, 0", &["K9 error"][..]),
        ("s_cbranch_scc0 1f\ns_trap 2\n1: v_mov_b32 v0, 0", &["K9 error"]),
        ("1: v_mov_b32 v0, 0\ns_cbranch_scc0 1b", &["K9 error"]),
        ("v_mov_b32 v0, 0\ns_nop 0", &["K9 error"]),
        (&format!("{call}\nv_mov_b32 v0, 0"), &["K9 error"]),
        ("s_branch 1f\ns_nop 0\n1: s_cbranch_scc0 .Lk_end\ns_endpgm", &["K9 warning"]),
        ("s_endpgm\nv_mov_b32 v0, 0", &[]),
        ("1: v_mov_b32 v0, 0\ns_branch 1b", &[]),
        ("v_mov_b32 v0, 0\ns_trap 2", &[]),
        (&format!("v_mov_b32 v0, 0\n{call}"), &[]),
        ("s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)", &[]),
        ("", &[]),
    ] {
        let found = check_body(body);
        assert_eq!(found.rules(), rules, "{body}");
        assert_eq!(found.json()["kernels_checked"], 1, "{body}");
    }
}

#[test]
fn a_bare_run_of_instructions_may_stop_anywhere() {
    run_on_code("check", "gfx942", "v_mov_b32 v0, 0", &[]).prints(0, &["No error"]);
}
