//! `verify` compares values, whichever registers hold them.

use gfxlens::{Input, Soundness, VerifyOptions};
use gfxlens_object::{Body, Listing};
use proptest::prelude::*;
use proptest::test_runner::TestRunner;

use crate::mutation::seeded;
use crate::{Folder, Run, compile, corpus, function, interpreter, run};

/// `code` has `|` between its lines.
fn kernel(gpu: &str, vgprs: u32, code: &str) -> String {
    let offset =
        if gpu == "gfx942" { format!(".amdhsa_accum_offset {vgprs}") } else { String::new() };
    let wave32 = if gpu == "gfx942" { "" } else { ".amdhsa_wavefront_size32 1" };
    format!(
        ".amdgcn_target \"amdgcn-amd-amdhsa--{gpu}\"\n.globl k\n.p2align 8\n.type k,@function\nk:\n{}\ns_endpgm\n\
         .rodata\n.p2align 6\n.amdhsa_kernel k\n.amdhsa_next_free_vgpr {vgprs}\n.amdhsa_next_free_sgpr 32\n\
         {offset}\n{wave32}\n.end_amdhsa_kernel\n",
        code.replace('|', "\n")
    )
}

fn verify(before: &str, after: &str, options: &[&str]) -> Run {
    let folder = Folder::new();
    run(&[&["verify", &folder.write("before.s", before), &folder.write("after.s", after)], options]
        .concat())
}

fn compare(before: &str, after: &str) -> Run {
    verify(&kernel("gfx1250", 64, before), &kernel("gfx1250", 64, after), &[])
}

/// With `{t}` as each of two registers.
fn renamed(code: &str, old: &str, new: &str) -> Run {
    compare(&code.replace("{t}", old), &code.replace("{t}", new))
}

#[test]
fn a_value_may_have_any_free_register() {
    let code = "v_mov_b32 v9, 1|v_add_f32 {t}, v0, v0|v_mul_f32 v2, {t}, v9|ds_store_b32 v0, v2";
    renamed(code, "v1", "v7").prints(0, &["Sound: 1 block reordered or given other registers"]);
    renamed(code, "v1", "v9").prints(1, &["v_mul_f32"]);
    renamed(code, "v1", "v0").prints(1, &["finds v0"]);
    renamed(code, "v1", "v64").prints(1, &["v64, which its descriptor does not give it"]);
    compare(&code.replace("{t}", "v1"), &code.replacen("{t}", "v7", 1).replace("{t}", "v1"))
        .prints(1, &["finds v1"]);
    renamed("s_add_co_i32 {t}, s0, 1|v_mov_b32 v1, {t}|ds_store_b32 v0, v1", "s4", "s9")
        .prints(0, &["Sound"]);
    let wmma = "v_wmma_f32_16x16x32_f16 {t}, v[8:15], v[16:23], 0|ds_store_b32 v0, v0";
    renamed(wmma, "v[24:31]", "v[32:39]").prints(0, &["Sound"]);
    renamed(wmma, "v[24:31]", "v[12:19]").prints(1, &["a result overlaps a source"]);
}

#[test]
fn values_are_followed_around_a_loop() {
    let code = "v_mov_b32 {t}, 0|1:|v_add_f32 {t}, {t}, v0|v_mul_f32 v2, v0, v0|ds_store_b32 v0, v2|\
                s_cbranch_scc1 1b|ds_store_b32 v0, {t}";
    renamed(code, "v1", "v7").prints(0, &["Sound"]);
    // That register is free for one pass, but not for the next.
    renamed(code, "v1", "v2").prints(1, &["Not sound"]);
    let before = code.replace("{t}", "v1");
    let only_first_pass =
        before.replace("v_add_f32 v1, v1", "v_add_f32 v7, v1").replace("v0, v1", "v0, v7");
    compare(&before, &only_first_pass).prints(1, &["finds v1"]);
}

#[test]
fn inactive_lanes_keep_their_values() {
    let masked = |inside: &str, behind: &str| {
        format!(
            "v_mov_b32 v1, 1|v_mov_b32 v7, 2|s_and_saveexec_b32 s4, s5|{inside}|s_or_b32 exec_lo, exec_lo, s4|{behind}"
        )
    };
    let write = "v_mov_b32 {t}, 3|ds_store_b32 v0, {t}";
    renamed(&masked(write, "v_mov_b32 v1, 4|ds_store_b32 v0, v1"), "v1", "v7")
        .prints(0, &["Sound"]);
    renamed(&masked(write, "ds_store_b32 v0, {t}"), "v1", "v7")
        .prints(1, &["were inactive when it was written"]);
    renamed(&masked("v_mov_b32 {t}, 3|v_readlane_b32 s6, {t}, 0", ""), "v1", "v7")
        .prints(1, &["were inactive"]);
    // A half, or a lane, is written into what was there.
    for part in
        ["v_cvt_f16_f32 {t}.l, v0", "v_writelane_b32 {t}, s0, 1", "v_mov_b32_dpp {t}, v0 row_shr:1"]
    {
        let code = format!("v_mov_b32 v1, 1|v_mov_b32 v7, 2|{part}|ds_store_b32 v0, {{t}}");
        renamed(&code, "v1", "v7").prints(1, &["Not sound"]);
    }
}

#[test]
fn a_caller_or_callee_finds_every_register_as_it_was() {
    let call = "v_add_f32 {t}, v0, v0|ds_store_b32 v0, {t}|s_swap_pc_i64 s[30:31], s[4:5]";
    renamed(call, "v1", "v7").prints(1, &["the last in its block to write v1"]);
    let bare = |register| format!("v_add_f32 {register}, v0, v0\nds_store_b32 v0, {register}\n");
    verify(&bare("v1"), &bare("v7"), &["--gpu=gfx1250"]).prints(1, &["write v1"]);
    let ended = |register| bare(register) + "s_endpgm";
    verify(&ended("v1"), &ended("v7"), &["--gpu=gfx1250"])
        .prints(0, &["Sound", "it has no descriptor"]);
}

#[test]
fn a_pair_may_be_split_or_formed() {
    let stored = |code: &str| format!("{code}|ds_store_b32 v0, v1|ds_store_b32 v0, v2");
    for (pair, singles, is_sound) in [
        (
            "v_dual_add_f32 v1, v3, v4 :: v_dual_mul_f32 v2, v6, v5",
            "v_mul_f32 v2, v6, v5|v_add_f32_e64 v1, v3, v4",
            true,
        ),
        (
            "v_dual_cndmask_b32 v1, v3, v4 :: v_dual_mov_b32 v2, 0x1234",
            "v_cndmask_b32 v1, v3, v4, vcc_lo|v_mov_b32 v2, 0x1234",
            true,
        ),
        (
            "v_dual_fma_f32 v1, -v3, v4, v7 :: v_dual_bitop2_b32 v2, v6, v5 bitop3:0x40",
            "v_fma_f32 v1, -v3, v4, v7|v_and_b32 v2, v6, v5",
            true,
        ),
        (
            "v_dual_fma_f32 v1, -v3, v4, v7 :: v_dual_bitop2_b32 v2, v6, v5 bitop3:0x40",
            "v_fma_f32 v1, v3, v4, v7|v_and_b32 v2, v6, v5",
            false,
        ),
        (
            "v_dual_mov_b32 v1, v3 :: v_dual_bitop2_b32 v2, v6, v5 bitop3:0x54",
            "v_mov_b32 v1, v3|v_and_b32 v2, v6, v5",
            false,
        ),
        (
            "v_dual_mov_b32 v1, v3 :: v_dual_add_f32 v2, v1, v4",
            "v_add_f32 v2, v1, v4|v_mov_b32 v1, v3",
            true,
        ),
        (
            "v_dual_mov_b32 v1, v3 :: v_dual_add_f32 v2, v1, v4",
            "v_mov_b32 v1, v3|v_add_f32 v2, v1, v4",
            false,
        ),
        (
            "v_dual_mov_b32 v1, v2 :: v_dual_mov_b32 v2, v1",
            "v_mov_b32 v1, v2|v_mov_b32 v2, v1",
            false,
        ),
    ] {
        for (before, after) in [(pair, singles), (singles, pair)] {
            let found = compare(&stored(before), &stored(after));
            assert_eq!(found.code, u8::from(!is_sound), "{before} to {after}: {found:?}");
        }
    }
    let one_bank = "v_dual_add_f32 v1, v3, v4 :: v_dual_mul_f32 v2, v7, v5";
    assert_ne!(
        compare(&stored("v_add_f32 v1, v3, v4|v_mul_f32 v2, v7, v5"), &stored(one_bank)).code,
        0
    );
}

const TEMPORARY: &str = "v_add_f32 {t}, v0, v0|ds_write_b32 v0, {t}";

#[test]
fn a_descriptor_may_have_more_vgprs_at_the_same_occupancy() {
    for (gpu, old, most, lds) in
        [("gfx1250", 272, 336, "--dynamic-lds=128k"), ("gfx942", 132, 168, "--dynamic-lds=64k")]
    {
        let text = |vgprs, register| kernel(gpu, vgprs, &TEMPORARY.replace("{t}", register));
        let grown =
            |vgprs, options: &[&str]| verify(&text(old, "v1"), &text(vgprs, "v150"), options);
        grown(most, &[])
            .prints(0, &["Sound", &format!("{most} VGPRs in place of"), "at the same occupancy"]);
        grown(most + 4, &[]).prints(1, &[&format!("only {most} keep its occupancy")]);
        grown(most + 4, &["--workgroup-size=64", lds]).prints(0, &["Sound"]);
        grown(old - 20, &[]).prints(1, &["its descriptor has"]);
    }
}

#[test]
#[ignore = "needs clang"]
fn so_may_that_of_a_code_object() {
    let folder = Folder::new();
    for flags in [&["-c"][..], &[]] {
        let built = |vgprs: u32, register| {
            let text = kernel("gfx942", vgprs, &TEMPORARY.replace("{t}", register));
            compile(&folder.write(&format!("{vgprs}.s"), text), "gfx942", flags)
        };
        run(&["verify", &built(132, "v1"), &built(168, "v150")])
            .prints(0, &["at the same occupancy"]);
        run(&["verify", &built(132, "v1"), &built(172, "v150")]).prints(1, &["keep its occupancy"]);
        run(&["verify", &built(132, "v1"), &built(140, "v150")]).prints(1, &["does not give it"]);
    }
}

/// With the VGPRs from `first` and from `second` on, `count` of each, exchanged in the code.
fn exchanged(listing: &str, [first, second]: [u32; 2], count: u32) -> String {
    let other = |number: u32| match number {
        _ if (first..first + count).contains(&number) => number - first + second,
        _ if (second..second + count).contains(&number) => number - second + first,
        _ => number,
    };
    let word = |word: &str| {
        let digits =
            word.trim_start_matches(['v', '[']).trim_end_matches(|c: char| !c.is_ascii_digit());
        let numbers: Option<Vec<u32>> = digits.split(':').map(|it| it.parse().ok()).collect();
        match numbers.filter(|_| word.starts_with('v')) {
            Some(all) => word.replacen(
                digits,
                &all.iter().map(|&it| other(it).to_string()).collect::<Vec<_>>().join(":"),
                1,
            ),
            None => word.into(),
        }
    };
    listing.split_inclusive([' ', '\t', '\n', '-', '|']).map(word).collect()
}

#[test]
fn a_compiled_kernel_may_have_all_its_registers_moved() {
    let mut count = 0;
    for set in corpus::sets() {
        let vgprs =
            set.listing.split(".amdhsa_next_free_vgpr ").nth(1).unwrap().lines().next().unwrap();
        let is_plain = !set.listing.contains("s_set_vgpr_msb")
            && !set.listing.contains(".l\n")
            && !set.listing.contains(".l,")
            && !set.listing.contains("accvgpr");
        if is_plain && vgprs.parse::<u32>().unwrap() <= 128 {
            // The ID of the work-item arrives in v0.
            let entered = set.listing.replacen("\n\tv_", "\n\tv_mov_b32 v0, v0\n\tv_", 1);
            let wide =
                |text: &str| text.replace(&format!("next_free_vgpr {vgprs}"), "next_free_vgpr 256");
            let wide = |text: &str| {
                wide(text)
                    .lines()
                    .map(|line| {
                        if line.contains("accum_offset") {
                            ".amdhsa_accum_offset 256\n".into()
                        } else {
                            format!("{line}\n")
                        }
                    })
                    .collect::<String>()
            };
            let moved = exchanged(&entered, [0, 128], 128).replacen(
                "v_mov_b32 v128, v128",
                "v_mov_b32 v128, v0",
                1,
            );
            verify(&wide(&entered), &wide(&moved), &[]).prints(0, &["given other registers"]);
            count += 1;
        }
    }
    assert!(count >= 3, "{count}");
}

/// `{v}` is one of a few VGPRs.
const STEPS: [&str; 9] = [
    "v_add_f32 {v}, {v}, {v}",
    "v_mov_b32 {v}, 1",
    "v_mov_b32 {v}, 2",
    "v_mul_f32 {v}, v0, v0",
    "v_fmac_f32 {v}, {v}, v0",
    "ds_store_b32 v0, {v}",
    "v_mov_b32_dpp {v}, {v} row_shr:1",
    "v_readlane_b32 s8, {v}, 1|v_mov_b32 {v}, s8",
    "v_cmp_lt_f32 vcc_lo, v0, {v}",
];

/// How compilers nest EXEC, and two ways that none does. `{s}` is an SGPR of its own.
const REGIONS: [&str; 7] = [
    "s_and_saveexec_b32 {s}, vcc_lo|{a}|s_or_b32 exec_lo, exec_lo, {s}|{b}",
    "s_and_saveexec_b32 {s}, vcc_lo|s_xor_b32 {s}, exec_lo, {s}|{a}|s_and_not1_saveexec_b32 {s}, {s}|{b}|s_or_b32 exec_lo, exec_lo, {s}",
    "s_mov_b32 {s}, 0|.L{s}:|{a}|s_or_b32 {s}, vcc_lo, {s}|s_and_not1_b32 exec_lo, exec_lo, {s}|s_cbranch_scc1 .L{s}|s_or_b32 exec_lo, exec_lo, {s}|{b}",
    "s_cbranch_scc1 .L{s}|{a}|.L{s}:|{b}",
    ".L{s}:|{a}|s_cbranch_scc1 .L{s}|{b}",
    "s_and_saveexec_b32 {s}, vcc_lo|{a}|s_or_b32 exec_lo, exec_lo, vcc_lo|{b}",
    "s_mov_b32 {s}, exec_lo|s_xor_b32 exec_lo, exec_lo, vcc_lo|{a}|s_mov_b32 exec_lo, {s}|{b}",
];

fn nested_code() -> impl Strategy<Value = String> {
    let steps =
        prop::collection::vec(prop::sample::select(&STEPS[..]), 1..4).prop_map(|all| all.join("|"));
    let code = steps.prop_recursive(3, 8, 2, |inner| {
        let parts = (prop::sample::select(&REGIONS[..]), inner.clone(), inner);
        // Each region gets its own SGPR, so the inner ones are numbered first.
        parts.prop_map(|(region, a, b)| {
            let shift = |text: String, digit: &str| text.replace("{s", &format!("{{s{digit}"));
            region.replace("{a}", &shift(a, "0")).replace("{b}", &shift(b, "1"))
        })
    });
    code.prop_map(|code| {
        let number = |path: &str| 10 + usize::from_str_radix(&format!("1{path}"), 2).unwrap();
        let spell = |piece: &str| {
            piece.split_once('}').map(|(path, rest)| format!("s{}{rest}", number(path)))
        };
        let mut pieces = code.split("{s");
        let first = pieces.next().unwrap().to_owned();
        first + &pieces.map(|piece| spell(piece).unwrap()).collect::<String>()
    })
}

#[test]
fn a_random_renaming_is_sound_only_if_runs_agree() {
    const CASES: u32 = 3_000;
    let counts = std::cell::Cell::new([0; 2]);
    let inputs = (
        nested_code(),
        prop::collection::vec(1..5u8, 64),
        (0..24usize, 1..12usize, 1..5u8, 1..6u8),
    );
    let outcome = TestRunner::new(seeded(5, CASES)).run(
        &inputs,
        |(code, numbers, (start, length, old, new))| {
            let text = |is_renamed: bool| {
                let number = |index: usize| match numbers[index % numbers.len()] {
                    number
                        if is_renamed
                            && number == old
                            && (start..start + length).contains(&index) =>
                    {
                        new
                    }
                    number => number,
                };
                let pieces = format!("{code}|ds_store_b32 v0, {{v}}");
                let spelt = pieces.split("{v}").enumerate().map(|(index, piece)| match index {
                    0 => piece.to_owned(),
                    _ => format!("v{}{piece}", number(index - 1)),
                });
                let start = (1..6).map(|number| format!("v_mov_b32 v{number}, {}|", 10 + number));
                kernel("gfx1201", 8, &start.chain(spelt).collect::<String>())
            };
            let (before, after) = (text(false), text(true));
            let report = gfxlens::verify(
                &Input::bytes("a.s", &*before),
                &Input::bytes("b.s", &*after),
                &VerifyOptions::default(),
            );
            prop_assert_ne!(report.verdict, Soundness::CannotTell, "{:?}", report);
            if before != after {
                let read = |text: &str| {
                    function("gfx1201", &Body::Listing(Listing::new(text.to_owned())), "k")
                };
                let is_sound = report.verdict == Soundness::Sound;
                prop_assert!(
                    !is_sound || interpreter::agree(&read(&before), &read(&after)),
                    "{}\n{}",
                    before,
                    after
                );
                let mut all = counts.get();
                all[usize::from(is_sound)] += 1;
                counts.set(all);
            }
            Ok(())
        },
    );
    assert!(outcome.is_ok(), "{outcome:?}");
    assert!(counts.get().iter().all(|&count| count > 50), "{:?}", counts.get());
}
