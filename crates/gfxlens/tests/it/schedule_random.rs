//! Random loops, with accesses under way at their entry and exit, are scheduled and still verify.

use std::convert::Infallible;

use gfxlens::{CheckOptions, Finding, Input, ScheduleOptions, Severity, Soundness, VerifyOptions};
use gfxlens_object::{Body, Listing};
use proptest::prelude::*;
use proptest::test_runner::TestRunner;

use crate::mutation::seeded;
use crate::{function, interpreter};

/// `{t}` is a tuple of eight VGPRs, `{q}` one of four, `{p}` a pair, `{v}` a VGPR, `{s}` an SGPR and `{n}`
/// a small number. The same register is drawn often enough for every kind of dependence.
#[rustfmt::skip]
const INSTRUCTIONS: &[(u32, &str)] = &[
    (14, "v_wmma_f32_16x16x32_f16 {d}, {t}, {t}, {d}"),
    (3, "v_wmma_f32_16x16x64_fp8_fp8 {t}, {t}, {t}, {t}"),
    (2, "v_wmma_i32_16x16x64_iu8 {t}, {t}, {t}, 0"),
    (2, "v_wmma_scale_f32_16x16x128_f8f6f4 {d}, v[0:15], v[16:31], {d}, {v}, {v}"),
    (1, "v_wmma_f32_16x16x4_f32 {d}, {p}, {p}, {d}"),
    (14, "v_add_f32 {v}, {v}, {v}"),
    (4, "v_fmac_f32 {v}, {s}, {v}"),
    (3, "v_pk_mul_f32 {p}, {p}, {p}"),
    (2, "v_dual_mov_b32 v40, {v} :: v_dual_add_f32 v41, v42, v43"),
    (2, "v_cvt_f16_f32 {v}.h, {v}"),
    (6, "v_exp_f32 {v}, {v}"),
    (1, "v_s_rcp_f32 {s}, {s}"),
    (1, "v_add_f64 {p}, {p}, {p}"),
    (2, "v_cmp_lt_f32 vcc_lo, {v}, {v}"),
    (2, "v_cndmask_b32 {v}, {v}, {v}, vcc_lo"),
    (1, "v_readfirstlane_b32 {s}, {v}"),
    (1, "v_permlane16_b32 {v}, {v}, {s}, {s}"),
    (1, "v_mov_b32_dpp {v}, {v} row_shr:1"),
    (4, "s_add_co_i32 {s}, {s}, {n}"),
    (1, "s_cselect_b32 {s}, {s}, 0"),
    (10, "ds_load_b128 {q}, {v}"),
    (3, "ds_store_b64 {v}, {p}"),
    (1, "ds_bpermute_b32 {v}, {v}, {v}"),
    (4, "global_load_b64 {p}, {v}, s[0:1]"),
    (2, "s_clause 1\nbuffer_load_b32 {v}, v63, s[0:3], null offen\nbuffer_load_b32 v62, v63, s[0:3], null offen"),
    (1, "flat_load_b32 {v}, {p}"),
    (2, "global_store_b32 {v}, {v}, s[0:1]"),
    (1, "scratch_store_b32 off, {v}, off"),
    (1, "s_wait_xcnt 0\nglobal_load_b32 {v}, {v}, s[0:1] scope:SCOPE_SYS"),
    (1, "global_atomic_add_u32 {v}, {v}, {v}, s[0:1] th:TH_ATOMIC_RETURN"),
    (2, "global_load_async_to_lds_b32 {v}, {v}, s[0:1]"),
    (1, "s_wait_tensorcnt 0\ntensor_load_to_lds s[0:3], s[4:11]"),
    (2, "s_load_b32 {s}, s[0:1], {s}"),
    (2, "s_wait_dscnt {n}"),
    (1, "s_wait_loadcnt_dscnt 0x100"),
    (1, "s_wait_loadcnt {n}"),
    (1, "s_wait_storecnt {n}"),
    (1, "s_wait_asynccnt {n}"),
    (1, "s_wait_alu depctr_va_vdst({n}) depctr_vm_vsrc({n})"),
    (2, "s_wait_dscnt 0\ns_barrier_signal -1"),
    (2, "s_barrier_wait -1"),
    (1, "global_inv"),
    (2, "s_set_vgpr_msb 0x41"),
    (2, "s_set_vgpr_msb 0x14"),
    (3, "s_set_vgpr_msb 0"),
    (1, "s_setprio 1"),
    (1, "s_nop 0"),
    (1, "s_and_saveexec_b32 {s}, vcc_lo"),
    (1, "v_cmpx_lt_f32 {v}, {v}"),
    (1, ";;#ASMSTART\nv_add_f32 {v}, {v}, {v}\nds_load_b32 {v}, {v}\n;;#ASMEND"),
    (1, "; sched_barrier mask(0x00000000)"),
    (1, "s_wait_alu 0\ns_getreg_b32 {s}, hwreg(HW_REG_WAVE_STATUS)"),
];

fn spell(template: &str, numbers: [u8; 8]) -> String {
    let tuple = |size: u8, number: u8| {
        format!("v[{}:{}]", number % 64 / size * size, number % 64 / size * size + size - 1)
    };
    let mut drawn = numbers.into_iter().cycle().skip(1);
    let operand = |piece: &str| {
        let Some((kind, rest)) = piece.split_once('}') else { return piece.to_string() };
        let number = drawn.next().unwrap();
        rest.to_string().replacen(
            "",
            &match kind {
                "d" => tuple(8, numbers[0]),
                "t" => tuple(8, number),
                "q" => tuple(4, number),
                "p" => tuple(2, number),
                "v" => format!("v{}", number % 64),
                "s" => format!("s{}", 12 + number % 4),
                _ => (number % 3).to_string(),
            },
            1,
        )
    };
    template.split('{').map(operand).collect()
}

fn code(lengths: std::ops::Range<usize>) -> impl Strategy<Value = String> {
    let templates: Vec<&str> =
        INSTRUCTIONS.iter().flat_map(|&(weight, text)| vec![text; weight as usize]).collect();
    let line = (prop::sample::select(templates), any::<[u8; 8]>())
        .prop_map(|(template, numbers)| spell(template, numbers) + "\n");
    prop::collection::vec(line, lengths).prop_map(|lines| lines.concat() + "s_set_vgpr_msb 0\n")
}

fn kernel() -> impl Strategy<Value = String> {
    let parts = (
        code(0..12),
        code(4..40),
        prop::option::weighted(0.25, (code(0..8), code(0..8))),
        code(0..20),
    );
    (any::<[bool; 2]>(), parts).prop_map(|([is_expert, replays], (before, body, more, after))| {
        let mode = |is_on, field| if is_on { format!("s_setreg_imm32_b32 hwreg(HW_REG_WAVE_{field}\n") } else { String::new() };
        let modes = mode(replays, "MODE, 25, 1), 1") + &mode(is_expert, "SCHED_MODE, 0, 2), 2");
        let more = more.map(|(skipped, joined)| format!("s_cbranch_vccz join\n{skipped}join:\n{joined}")).unwrap_or_default();
        format!(
            ".amdgcn_target \"amdgcn-amd-amdhsa--gfx1250\"\nk:\n{modes}s_mov_b32 s12, 0\n{before}loop:\n{body}{more}\
             s_cbranch_scc1 loop\n{after}s_endpgm\n.amdhsa_kernel k\n.amdhsa_next_free_vgpr 512\n\
             .amdhsa_next_free_sgpr 16\n.amdhsa_wavefront_size32 1\n.end_amdhsa_kernel\n"
        )
    })
}

fn errors(text: &str) -> Vec<Finding> {
    let (mut options, mut found) = (CheckOptions::default(), Vec::new());
    options.scan.read.jobs = Some(1.try_into().unwrap());
    let summary = gfxlens::check(&[Input::bytes("k.s", text)], &options, |finding| {
        found.extend((finding.severity == Severity::Error).then_some(finding));
        Ok::<(), Infallible>(())
    });
    assert_eq!(summary.unwrap().kernels_checked, 1, "{text}");
    found
}

/// With the nops and waits that `check` asks for, and so with no more than it needs.
fn repaired(mut text: String) -> String {
    loop {
        let mut lines: Vec<&str> = text.lines().collect();
        let found = errors(&text);
        for finding in found.iter().rev() {
            let at = finding.consumer.location.listing_line.unwrap() - 1;
            assert!(!finding.fix.is_empty(), "{finding:?}");
            lines.splice(at..at, finding.fix.iter().map(String::as_str));
        }
        if found.is_empty() {
            return text;
        }
        text = lines.join("\n") + "\n";
    }
}

#[test]
fn every_result_verifies_and_most_loops_gain() {
    const CASES: u32 = 2_000;
    let gains = std::cell::Cell::new(0);
    let outcome = TestRunner::new(seeded(3, CASES)).run(
        &(kernel(), any::<[bool; 4]>()),
        |(text, [crosses, keeps, no_acquires, renames])| {
            let (text, mut options) = (repaired(text), ScheduleOptions::default());
            (options.effort_steps, options.cross_barriers, options.keep_memory_order) =
                (200, crosses, keeps);
            (options.rename, options.min_gain_percent) = (renames, 0.0);
            let mut lenient = VerifyOptions::default();
            (options.no_acquires, lenient.no_acquires) = (no_acquires, no_acquires);
            options.read.jobs = Some(1.try_into().unwrap());
            let before = Input::bytes("before.s", text.as_str());
            let schedule = gfxlens::schedule(&before, &options).unwrap();
            let after = String::from_utf8(schedule.listing).unwrap();
            if let Some(reason) = &schedule.loops[0].left_alone {
                prop_assert!(reason.starts_with("no order") && after == text, "{reason}\n{text}");
            } else {
                let report =
                    gfxlens::verify(&before, &Input::bytes("after.s", after.as_str()), &lenient);
                prop_assert_eq!((report.verdict, errors(&after)), (Soundness::Sound, vec![]));
                let read = |text: &str| {
                    function("gfx1250", &Body::Listing(Listing::new(text.to_owned())), "k")
                };
                prop_assert!(interpreter::agree(&read(&text), &read(&after)), "{}", text);
                gains.set(gains.get() + 1);
            }
            Ok(())
        },
    );
    if let Err(proptest::test_runner::TestError::Fail(reason, _)) = &outcome {
        panic!("{reason}");
    }
    assert!(outcome.is_ok() && gains.get() > CASES / 2, "{}", gains.get());
}
