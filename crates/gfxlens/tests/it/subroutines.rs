//! Subroutines inside a function, and loops with several entries.

use crate::{Run, data, run, run_on_code};

fn timeline(name: &str) -> Run {
    run(&["timeline", &data(&format!("functions/{name}")), "--format", "json"])
}

#[test]
fn a_loop_behind_a_call_of_a_subroutine_is_timed() {
    for name in ["call.s", "call.co"] {
        let found = timeline(name);
        assert_eq!((found.code, found.loops().len()), (0, 1), "{found:?}");
        assert_eq!(found.loops()[0]["matrix_instructions"], 1);
    }
}

#[test]
fn a_loop_that_is_entered_at_either_half_has_both() {
    for name in ["two-entries.s", "two-entries.co"] {
        let found = timeline(name);
        assert_eq!((found.code, found.loops().len()), (0, 1), "{found:?}");
        assert_eq!(found.loops()[0]["matrix_instructions"], 2);
    }
}

fn check(code: &str) -> Run {
    run_on_code("check", "gfx942", &code.replace(';', "\n"), &["--format", "json"])
}

const CALL: &str = "s_call_b64 s[10:11], sub";
const RETURN: &str = "s_setpc_b64 s[10:11]";

#[test]
fn what_is_under_way_follows_the_wave_into_a_subroutine_and_back() {
    let (load, read) = ("ds_read_b32 v1, v0", "v_mov_b32 v2, v1");
    assert_eq!(
        check(&format!("{load};{CALL};s_endpgm;sub:;{read};{RETURN}")).rules(),
        ["C1 error"]
    );
    assert_eq!(
        check(&format!("{CALL};{read};s_endpgm;sub:;{load};{RETURN}")).rules(),
        ["C1 error"]
    );
    assert_eq!(check(&format!("{load};{CALL};{read};s_endpgm;sub:;s_waitcnt 0;{RETURN}")).code, 0);
}

#[test]
fn a_subroutine_returns_only_to_the_call_that_entered_it() {
    // Only the second call has a load outstanding, and only the first is followed by a read.
    let code = format!(
        "{CALL};v_mov_b32 v2, v1;ds_read_b32 v1, v0;{CALL};s_waitcnt 0;s_endpgm;sub:;s_nop 0;{RETURN}"
    );
    assert_eq!(check(&code).code, 0);
    let loops =
        run_on_code("timeline", "gfx942", &code.replace(';', "\n"), &["--format", "json"]).loops();
    assert!(loops.is_empty(), "{loops:?}");
}

#[test]
fn a_fault_or_a_loop_in_a_subroutine_is_reported_once() {
    let body = "again:;ds_read_b32 v1, v0;v_mov_b32 v2, v1;s_cbranch_scc1 again";
    let code = format!("{CALL};{CALL};s_endpgm;sub:;{body};{RETURN}");
    assert_eq!(check(&code).rules(), ["C1 error"]);
    let loops =
        run_on_code("timeline", "gfx942", &code.replace(';', "\n"), &["--format", "json"]).loops();
    assert_eq!(loops.len(), 1);
}

#[test]
fn a_subroutine_that_calls_itself_is_not_taken_for_clean() {
    assert_eq!(check(&format!("{CALL};s_endpgm;sub:;{CALL};{RETURN}")).code, 2);
}
