//! `verify` keeps the padding that serves a caller, a callee, or code that was cut off.

use crate::{Folder, Run, data, run};

/// For each family that `check` covers, a producer and the padding that some consumer needs behind it.
const PADDED: [(&str, &str, &str); 10] = [
    (
        "gfx90a",
        "v_mfma_f32_32x32x8f16 v[0:15], v[16:17], v[18:19], v[0:15]",
        "s_nop 7;s_nop 7;s_nop 2",
    ),
    ("gfx942", "v_mfma_f32_32x32x8_f16 v[0:15], v[16:17], v[18:19], v[0:15]", "s_nop 7;s_nop 2"),
    ("gfx942", "v_readfirstlane_b32 s4, v0", "s_nop 4"),
    ("gfx950", "v_mfma_f32_32x32x16_f16 v[0:15], v[16:19], v[20:23], v[0:15]", "s_nop 7;s_nop 3"),
    ("gfx1100", "v_exp_f32 v0, v1", "s_waitcnt_depctr 0xfff"),
    ("gfx1151", "v_wmma_f32_16x16x16_f16 v[0:7], v[8:15], v[16:23], v[0:7]", "v_nop"),
    ("gfx1201", "v_wmma_f32_16x16x16_f16 v[0:7], v[8:11], v[12:15], v[0:7]", "v_nop"),
    ("gfx1201", "v_mov_b32 v0, s4;s_mov_b32 s4, 0", "s_wait_alu 0xfffe"),
    (
        "gfx1250",
        "v_wmma_f32_16x16x32_f16 v[0:7], v[8:15], v[16:23], v[0:7]",
        "v_nop;v_nop;v_nop;v_nop",
    ),
    ("gfx1251", "v_exp_f32 v0, v1", "v_nop"),
];

/// Bare runs, with `;` between their instructions.
fn compare(gpu: &str, before: &str, after: &str) -> Run {
    let folder = Folder::new();
    let write = |name, code: &str| folder.write(name, format!("k:\n{}\n", code.replace(';', "\n")));
    run(&["verify", &write("before.s", before), &write("after.s", after), "--gpu", gpu])
}

/// A call, a return, an open end, and an open end behind a branch.
fn exits(gpu: &str) -> [&'static str; 4] {
    let (call, leave) = match gpu {
        "gfx1250" | "gfx1251" => {
            ("s_swap_pc_i64 s[30:31], s[0:1];s_endpgm", "s_set_pc_i64 s[30:31]")
        }
        _ => ("s_swappc_b64 s[30:31], s[0:1];s_endpgm", "s_setpc_b64 s[30:31]"),
    };
    [call, leave, "", "s_cbranch_scc1 k"]
}

#[test]
fn padding_before_an_exit_must_stay_on_every_family() {
    for (gpu, producer, padding) in PADDED {
        for exit in exits(gpu) {
            // The producer stands in the same block, or in the one before.
            for between in ["", "s_cbranch_scc0 next;next:"] {
                let found = compare(
                    gpu,
                    &format!("{producer};{between};{padding};{exit}"),
                    &format!("{producer};{between};{exit}"),
                );
                assert_eq!(found.code, 1, "{gpu}: {producer}; {between}; {exit}: {found:?}");
            }
        }
    }
}

#[test]
fn padding_before_the_end_of_a_wave_may_go() {
    for (gpu, producer, padding) in PADDED {
        let found = compare(
            gpu,
            &format!("{producer};{padding};s_endpgm"),
            &format!("{producer};s_endpgm"),
        );
        assert_eq!(found.code, 0, "{gpu}: {found:?}");
    }
}

#[test]
fn work_may_take_the_place_of_padding_before_an_exit() {
    let (mfma, work) = (PADDED[1].1, "v_mov_b32 v30, 0;v_mov_b32 v31, 0;v_mov_b32 v32, 0");
    for exit in exits("gfx942") {
        let before = format!("{work};{mfma};s_nop 7;s_nop 2;{exit}");
        compare("gfx942", &before, &format!("{mfma};{work};s_nop 7;{exit}")).prints(0, &["Sound"]);
        assert_eq!(
            compare("gfx942", &before, &format!("{mfma};{work};s_nop 5;{exit}")).code,
            1,
            "{exit}"
        );
    }
}

#[test]
fn a_producer_may_not_move_up_to_a_call_or_return() {
    let (mfma, work) = (PADDED[1].1, "v_mov_b32 v30, 0;v_mov_b32 v31, 0");
    let [call, leave, open_end, _] = exits("gfx942");
    let moved = |exit| {
        compare("gfx942", &format!("{mfma};{work};{exit}"), &format!("{work};{mfma};{exit}")).code
    };
    // Nothing shows that anything behind an open end needs the distance.
    assert_eq!([call, leave, open_end].map(moved), [1, 1, 0]);
}

#[test]
fn padding_at_the_start_of_a_bare_run_must_stay_on_every_family() {
    for (gpu, _, padding) in PADDED {
        let work = "v_mov_b32 v20, v0;s_endpgm";
        assert_eq!(compare(gpu, &format!("{padding};{work}"), work).code, 1, "{gpu}: {padding}");
    }
}

#[test]
fn whole_listings_that_lost_such_padding_are_refused() {
    for (before, after) in [
        ("padding/return-before.s", "padding/return-after.s"),
        ("padding/edge-before.s", "padding/edge-after.s"),
        ("functions/callee-loop.s", "functions/callee-loop-unpadded.s"),
    ] {
        run(&["verify", &data(before), &data(after)]).prints(1, &["nops"]);
    }
}

const EXPERT: &str = "s_setreg_imm32_b32 hwreg(HW_REG_WAVE_SCHED_MODE, 0, 2), 2";
const WMMA: &str = PADDED[8].1;

#[test]
fn a_wait_that_nothing_before_an_exit_needs_must_stay() {
    for (gpu, producer, wait) in [
        ("gfx1250", format!("{EXPERT};v_add_f32 v0, v1, v1"), "s_wait_alu depctr_va_vdst(0)"),
        ("gfx1250", format!("{EXPERT};ds_store_b32 v0, v1"), "s_wait_alu depctr_vm_vsrc(0)"),
        ("gfx1250", "global_load_b32 v0, v[2:3], off".into(), "s_wait_xcnt 0"),
        ("gfx1201", "v_mov_b32 v0, s4;s_mov_b32 s4, 0".into(), "s_wait_alu 0xfffe"),
    ] {
        for exit in exits(gpu) {
            for between in ["", "s_mov_b32 s9, 0", "s_cbranch_scc0 next;next:;s_mov_b32 s9, 0"] {
                let [with, without] =
                    [wait, ""].map(|wait| format!("{producer};{wait};{between};{exit}"));
                assert_eq!(compare(gpu, &with, &without).code, 1, "{with}");
                assert_eq!(compare(gpu, &without, &with).code, 0, "{with}");
            }
        }
    }
}

#[test]
fn padding_is_found_behind_scalar_code_a_branch_or_a_call_and_in_a_loop() {
    let work = "v_mov_b32 v30, v0";
    for (start, end) in [
        ("s_mov_b32 s50, 0", "s_endpgm"),
        ("s_cbranch_scc1 next;s_endpgm;next:", "s_endpgm"),
        ("v_mov_b32 v1, 0;s_swappc_b64 s[30:31], s[0:1]", "s_endpgm"),
        ("again:", "s_cbranch_scc1 again;s_endpgm"),
    ] {
        compare(
            "gfx942",
            &format!("{start};s_nop 7;{work};{end}"),
            &format!("{start};{work};{end}"),
        )
        .prints(1, &["fewer nops"]);
    }
    let (mfma, to_the_end) = (PADDED[1].1, "s_cbranch_scc1 end;s_endpgm;end:");
    assert_eq!(
        compare("gfx942", &format!("{mfma};s_nop 7;{to_the_end}"), &format!("{mfma};{to_the_end}"))
            .code,
        1
    );
}

#[test]
fn plain_vector_instructions_may_change_places_before_an_exit() {
    let (first, second) = ("v_add_f32 v1, v2, v2", "v_mul_f32 v3, v2, v2");
    for exit in exits("gfx942") {
        let [before, after] = [[first, second], [second, first]]
            .map(|pair| format!("{};s_waitcnt vmcnt(0);{exit}", pair.join(";")));
        compare("gfx942", &before, &after).prints(0, &["Sound"]);
    }
}

#[test]
fn schedule_keeps_what_a_bare_loop_has_for_the_code_around_it() {
    let body = format!(
        "ds_load_b32 v41, v50;s_wait_dscnt 0;v_add_f32 v42, v41, v41;{WMMA};v_add_f32 v43, v44, v44"
    );
    let wait = "s_wait_alu depctr_va_vdst(0)";
    for (code, kept) in [
        (
            format!("again:;v_nop;v_nop;v_mov_b32 v60, v61;{body};s_cbranch_scc1 again"),
            "again:;v_nop;v_nop;".to_string(),
        ),
        (
            format!("{EXPERT};again:;{wait};{body};{wait};s_cbranch_scc1 again"),
            format!("{wait};s_cbranch_scc1"),
        ),
        (format!("again:;{body};s_cbranch_scc1 again;v_nop;v_nop"), "again;v_nop;v_nop".into()),
    ] {
        let folder = Folder::new();
        let (input, output) =
            (folder.write("in.s", code.replace(';', "\n") + "\n"), folder.write("out.s", ""));
        let found =
            run(&["schedule", &input, "-o", &output, "--gpu", "gfx1250", "--effort", "300"]);
        assert!(!format!("{found:?}").contains("did not verify"), "{found:?}");
        let written = std::fs::read_to_string(&output).unwrap().replace('\n', ";");
        assert!(written.contains(&kept), "{written}");
    }
}

#[test]
fn nothing_may_move_up_to_the_padding_at_the_start() {
    let (scalars, read) = ("s_mov_b32 s50, 0;s_mov_b32 s51, 0", "v_mov_b32 v30, v0");
    let moved = |nop| {
        compare(
            "gfx942",
            &format!("{nop};{scalars};{read};s_endpgm"),
            &format!("{nop};{read};{scalars};s_endpgm"),
        )
        .code
    };
    assert_eq!(["s_nop 7", ""].map(moved), [1, 0]);
}
