//! `verify` accepts what is sound, and names what is not.

use gfxlens::{DifferenceKind, Input, Soundness, VerifyOptions};

use crate::{Folder, Run, compile, corpus, data, read_text, run};

const EXPERT: &str = "s_setreg_imm32_b32 hwreg(HW_REG_WAVE_SCHED_MODE, 0, 2), 2";

/// Each has `;` between its instructions.
fn compare_on(gpu: &str, before: &str, after: &str) -> Run {
    let folder = Folder::new();
    let write = |name, code: &str| {
        let descriptor = ".amdhsa_kernel k\n.amdhsa_next_free_vgpr 64\n.amdhsa_next_free_sgpr 32\n.amdhsa_accum_offset 64\n.end_amdhsa_kernel";
        let descriptor = if gpu == "gfx942" {
            descriptor.into()
        } else {
            descriptor.replace(".amdhsa_accum_offset 64", "")
        };
        folder.write(name, format!("k:\n{}\ns_endpgm\n{descriptor}\n", code.replace(';', "\n")))
    };
    run(&["verify", &write("before.s", before), &write("after.s", after), "--gpu", gpu])
}

fn compare(before: &str, after: &str) -> Run {
    compare_on("gfx1250", before, after)
}

fn swapped(first: &str, second: &str) -> Run {
    compare(&format!("{first};{second}"), &format!("{second};{first}"))
}

const LDS_LOAD: &str = "ds_load_b32 v1, v0";
const LDS_STORE: &str = "ds_store_b32 v0, v2";
const LOAD: &str = "global_load_b32 v3, v0, s[0:1]";
const STORE: &str = "global_store_b32 v0, v4, s[0:1]";
const ADD: &str = "v_add_f32 v5, v6, v7";

#[test]
fn independent_instructions_may_change_places() {
    for (first, second) in [
        (ADD, "v_mul_f32 v8, v6, v7"),
        (LDS_LOAD, "ds_load_b32 v9, v0 offset:4;s_wait_dscnt 0"),
        (LOAD, LDS_STORE),
        (LDS_LOAD, STORE),
        (ADD, "s_barrier_signal -1"),
        ("s_mov_b32 s4, 0", "s_mov_b32 exec_lo, s5"),
    ] {
        let awaited = |first, second| format!("{first};{second};s_wait_dscnt 0;s_wait_loadcnt 0");
        compare(&awaited(first, second), &awaited(second, first)).prints(0, &["Sound: 1 block"]);
    }
    compare("v_add_f32 v5, 16, v7", "v_add_f32_e32  v5,0x10,v7 // the same").prints(0, &["Sound"]);
}

#[test]
fn dependent_ones_may_not() {
    swapped(ADD, "v_mov_b32 v8, v5")
        .prints(1, &["line 2 finds v5 as the start of the block left it"]);
    swapped(ADD, "v_mov_b32 v6, 0").prints(1, &["finds v6"]);
    swapped(ADD, "v_mov_b32 v5, 0").prints(1, &["finds v5"]);
    swapped(ADD, "s_mov_b32 exec_lo, s5").prints(1, &["finds exec_lo"]);
    let (compares, adds) = ("s_cmp_eq_u32 s4, 0", "s_add_co_i32 s5, s5, 1");
    let then = |rest: &str| {
        let code = |first, second| format!("{first};{second};s_cbranch_vccz 1f;{ADD};1:;{rest}");
        compare(&code(compares, adds), &code(adds, compares))
    };
    then("s_cselect_b32 s6, 0, 1").prints(1, &["the last in its block to write scc"]);
    then("s_cmp_eq_u32 s5, 0;s_cselect_b32 s6, 0, 1").prints(0, &["Sound"]);
    swapped("v_cmp_eq_u32 vcc_lo, 0, v0", "v_cndmask_b32 v1, 0, v2").prints(1, &["finds vcc_lo"]);
    let copy = "global_load_async_to_lds_b32 v0, v8, s[0:1]";
    for (first, second, crossed) in [
        (LDS_STORE, LDS_LOAD, "to LDS"),
        (LDS_LOAD, copy, "to LDS"),
        (LOAD, STORE, "to global memory"),
        ("flat_load_b32 v1, v[8:9]", LDS_STORE, "to LDS"),
        ("s_load_b32 s4, s[0:1]", STORE, "to global memory"),
        (LDS_STORE, STORE, "a store"),
        (LDS_LOAD, "s_barrier_wait -1", "a barrier"),
        (LOAD, "global_inv", "cache operation"),
        ("s_wait_asynccnt 0", LOAD, "wait for copies"),
        (LDS_LOAD, &format!("{LOAD} scope:SCOPE_SYS"), "volatile"),
        (ADD, "s_setprio 1", "nothing may cross"),
        (ADD, "s_round_mode 1", "nothing may cross"),
    ] {
        swapped(first, second).prints(1, &["has changed its order", crossed]);
    }
}

#[test]
fn every_operand_and_modifier_is_part_of_an_instruction() {
    for (before, after) in [
        (ADD, "v_add_f32 v5, v7, v6"),
        (ADD, "v_add_f32 v5, -v6, v7"),
        (LOAD, &format!("{LOAD} offset:4")),
        (LOAD, &format!("{LOAD} th:TH_LOAD_NT")),
        ("v_mov_b32_dpp v1, v2 row_shr:1", "v_mov_b32_dpp v1, v2 row_shr:2"),
        (
            "ds_swizzle_b32 v1, v2 offset:swizzle(SWAP,1)",
            "ds_swizzle_b32 v1, v2 offset:swizzle(SWAP,2)",
        ),
        ("v_add_f64 v[0:1], 1.0000000001, v[2:3]", "v_add_f64 v[0:1], 1.0000000002, v[2:3]"),
        ("s_mov_b32 s4, one@abs32@lo", "s_mov_b32 s4, two@abs32@lo"),
        ("s_wait_asynccnt 0", "s_wait_asynccnt 1"),
    ] {
        compare(before, after).prints(1, &["an instruction has changed"]);
    }
    compare(&format!("s_set_vgpr_msb 1;{ADD}"), ADD).prints(1, &["v262", "s_set_vgpr_msb missing"]);
    let call = |restore| format!("s_set_vgpr_msb 1;{ADD};{restore};s_swap_pc_i64 s[30:31], s[4:5]");
    compare(&call("s_set_vgpr_msb 0"), &call("")).prints(1, &["s_set_vgpr_msb differs at line 5"]);
    let address = |between| {
        format!("s_get_pc_i64 s[4:5];{between};s_add_nc_u64 s[4:5], s[4:5], table@rel64+4")
    };
    compare(&address(""), &address("s_nop 0")).prints(1, &["s_add_nc_u64"]);
}

#[test]
fn what_a_wait_completed_stays_complete_for_others() {
    let without = |code: &str, wait: &str| compare(code, &code.replace(wait, ""));
    for observer in ["s_barrier_signal -1", STORE, LOAD] {
        without(&format!("{LDS_STORE};s_wait_dscnt 0;{observer}"), "s_wait_dscnt 0")
            .prints(1, &["the access at line 2 was complete", "dscnt"]);
    }
    let earlier = format!("{STORE};s_cbranch_scc0 1f;1:;s_wait_storecnt 0;{LDS_LOAD}");
    without(&earlier, "s_wait_storecnt 0").prints(1, &["an access from before the block"]);
    without(&format!("{STORE};s_wait_xcnt 0;{LOAD} scope:SCOPE_DEV"), "s_wait_xcnt 0")
        .prints(1, &["xcnt"]);
    // The later wait would complete the other load.
    let other = "ds_load_b32 v9, v0 offset:4";
    let pending = |first, second| {
        format!("{first};{second};s_cbranch_scc0 1f;1:;s_wait_dscnt 1;s_barrier_signal -1")
    };
    compare(&pending(LDS_LOAD, other), &pending(other, LDS_LOAD))
        .prints(1, &["at the end of the block"]);

    let (serial, parallel) = (
        format!("{LDS_LOAD};s_wait_dscnt 0;{other}"),
        format!("{LDS_LOAD};{other};s_wait_dscnt 1"),
    );
    compare(&serial, &parallel).prints(0, &["Sound"]);
    let copy = "buffer_load_dword v0, s[0:3], 0 offen lds;s_waitcnt vmcnt(0);ds_read_b32 v1, v0";
    compare_on("gfx942", copy, &copy.replace("vmcnt(0)", "vmcnt(1)")).prints(1, &["vmcnt"]);
}

#[test]
fn only_a_new_finding_of_check_is_a_difference() {
    let (trans, read) = ("v_exp_f32 v1, v0", "v_mov_b32 v2, v1");
    compare(&format!("{trans};{ADD};{read}"), &format!("{trans};{read};{ADD}"))
        .prints(1, &["[trans-result-read]"]);
    compare(&format!("{trans};{read};{ADD}"), &format!("{ADD};{trans};{read}"))
        .prints(0, &["Both have 1 finding"]);
    // With or without the instruction that turns the mode on, its waits are needed.
    for mode in [EXPERT, ""] {
        let code = |wait| format!("{mode};{ADD};{wait};ds_store_b32 v0, v5");
        compare(&code("s_wait_alu depctr_va_vdst(0)"), &code(""))
            .prints(1, &["[expert-valu-result]"]);
    }
}

#[test]
fn what_check_excuses_still_keeps_llvms_distance() {
    let mfma =
        |first| format!("v_mfma_f32_16x16x16_f16 v[{first}:{}], v[20:21], v[22:23], 0", first + 3);
    let mfmas = [0, 4, 8].map(mfma).join(";");
    for (producer, nop, consumer) in [
        ("v_add_co_u32 v0, vcc, v2, v4", 1, "v_addc_co_u32 v1, vcc, v3, v5, vcc"),
        ("v_cmp_u_f32 s[4:5], v0, v0", 1, "v_cndmask_b32 v3, v1, v4, s[4:5]"),
        ("v_readlane_b32 s4, v0, 0;s_and_b32 s4, s4, 7", 0, "v_mul_lo_u32 v1, v2, s4"),
        ("s_mov_b32 m0, s4", 0, "buffer_load_dword v0, s[0:3], 0 offen lds"),
        ("v_mul_f32 v1, v2, v3", 1, "v_mul_f32_dpp v4, v5, v1 row_shr:1"),
        (&mfmas, 4, "v_add_f32 v30, v0, v1"),
    ] {
        let bare = format!("{producer};{consumer}");
        assert_eq!(crate::check_rules::check("gfx942", &bare, &[]).code, 0, "{bare}");
        let padded = format!("{producer};s_nop {nop};{consumer}");
        compare_on("gfx942", &padded, &bare).prints(1, &["gfx942 needs"]);
        compare_on("gfx942", &bare, &padded).prints(0, &["Sound"]);
    }
}

#[test]
fn what_cannot_be_compared_is_not_called_sound() {
    compare(ADD, "v_frobnicate v0").complains(2, &["after.s", "line 2", "v_frobnicate"]);
    let other = "v_mov_b32 v8, 0";
    let export = "exp mrt0 v0, v1, off, off done vm";
    compare_on("gfx1030", &format!("{ADD};{other};{export}"), &format!("{other};{ADD};{export}"))
        .complains(2, &["export"]);
    compare(
        &format!("1:;{ADD};{other};s_cbranch_scc0 1b"),
        &format!("{ADD};1:;{other};s_cbranch_scc0 1b"),
    )
    .prints(1, &["control flow"]);
    let [listing, object, library] = ["calls-clang22.s", "calls-clang22.co", "libfat.so"]
        .map(|name| data(&format!("formats/{name}")));
    run(&["verify", &listing, &object]).complains(2, &["assemble the listing first"]);
    run(&["verify", &library, &library]).complains(2, &["libfat.so", "several code objects"]);
    run(&["verify", &object, "missing.co"]).complains(2, &["missing.co"]);
    for same in [listing, object] {
        run(&["verify", &same, &same]).prints(0, &["are the same"]);
    }
}

#[test]
fn descriptors_and_metadata_must_stay() {
    let (folder, set) = (Folder::new(), corpus::sets().remove(0));
    let before = folder.write("before.s", &set.listing);
    for (old, new) in [
        ("float_denorm_mode_32 3", "float_denorm_mode_32 0"),
        (".offset:         8", ".offset:         16"),
    ] {
        run(&["verify", &before, &folder.write("after.s", set.listing.replacen(old, new, 1))])
            .prints(1, &["has become"]);
    }
    let saved = format!("\u{feff}{}", set.listing.replace('\n', "\r\n"));
    run(&["verify", &before, &folder.write("after.s", saved)]).prints(0, &["are the same"]);
}

#[test]
#[ignore = "needs clang"]
fn binaries_may_move_their_functions_and_data_but_not_change_them() {
    let (folder, text) = (Folder::new(), read_text("formats/calls-clang22.s"));
    let gpu = text.split("amdhsa--").nth(1).unwrap().split(['"', ':']).next().unwrap();
    let wait = "s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)";
    for kind in [&["-c"][..], &[]] {
        let built =
            |name, text: &str| compile(&folder.write(name, text), gpu, &[&["-w"], kind].concat());
        let verify = |changed: String| {
            run(&["verify", &built("before.s", &text), &built("after.s", &changed)])
        };
        verify(
            text.replace(wait, &format!("{wait}\n{}", "s_nop 0\n".repeat(80)))
                .replace("s_endpgm", "s_nop 0\ns_endpgm"),
        )
        .prints(0, &["Sound"]);
        verify(text.replacen("@rel32@lo+4", "@rel32@lo+8", 1)).prints(1, &["s_add_u32"]);
        verify(text.replacen("float_denorm_mode_32 3", "float_denorm_mode_32 0", 1))
            .prints(1, &[".rodata differs"]);
    }
}

/// The VGPRs of an operand's text, by their number in the text.
fn vgprs(operand: &str) -> std::ops::Range<u32> {
    let word = operand.trim().split([' ', '.']).next().unwrap().strip_prefix('v').unwrap_or("x");
    let numbers: Vec<u32> =
        word.trim_matches(['[', ']']).split(':').filter_map(|number| number.parse().ok()).collect();
    numbers.first().map_or(0..0, |&first| first..numbers[numbers.len() - 1] + 1)
}

#[test]
fn each_mutant_of_a_compiled_loop_is_rejected() {
    let mut counts = std::collections::BTreeMap::new();
    let names = [
        "attn_causal_bf16_64x64_d64.gfx1250-coexec",
        "gemm_bf16_256x256x64_w8.gfx1250-default",
        "gemm_mxfp8_128x128x128.gfx1250-default",
    ];
    for set in corpus::sets().into_iter().filter(|set| names.contains(&&*set.name)) {
        let is_noise = |line: &&str| {
            ["\t.loc", ".Ltmp", "\ts_delay_alu"].iter().any(|start| line.starts_with(start))
        };
        let text = set.listing.split(".section\t.debug").next().unwrap();
        let lines: Vec<&str> = text.lines().filter(|line| !is_noise(line)).collect();
        let start = lines.iter().position(|line| line.contains("Inner Loop Header")).unwrap() + 1;
        let end =
            start + lines[start..].iter().position(|line| line.contains("s_cbranch")).unwrap();
        let before = Input::bytes("before.s", lines.join("\n"));
        let mut reject = |kind: &'static str, at: usize, replaced: usize, new: &[&str]| {
            let mutant = [&lines[..at], new, &lines[at + replaced..]].concat().join("\n");
            let report = gfxlens::verify(
                &before,
                &Input::bytes("after.s", mutant),
                &VerifyOptions::default(),
            );
            assert_eq!(
                report.verdict,
                Soundness::Unsound,
                "{} {kind}: {:?}",
                set.name,
                &lines[at..at + 2]
            );
            assert_ne!(report.differences[0].kind, DifferenceKind::Surroundings);
            *counts.entry(kind).or_insert(0) += 1;
        };
        for at in start..end {
            let line = lines[at].trim();
            let (name, operands) = line.split_once(' ').unwrap_or((line, ""));
            let is_access = |line: &str| {
                ["ds_", "global_", "buffer_"].iter().any(|start| line.starts_with(start))
            };
            let result = if name.starts_with("v_") {
                vgprs(operands.split(',').next().unwrap())
            } else {
                0..0
            };
            let is_read = |operand: &str| vgprs(operand).any(|number| result.contains(&number));
            let mut same_bank =
                (at + 1..end).take_while(|&later| !lines[later].contains("/*")).take(20);
            let reader = same_bank.find(|&later| lines[later].split(',').skip(1).any(is_read));
            if let Some(later) = reader.filter(|_| !line.contains("/*")) {
                reject(
                    "swap",
                    at,
                    later + 1 - at,
                    &[&[lines[later]], &lines[at + 1..later], &[line]].concat(),
                );
            }
            if result.len() == 1 && at % 4 == 0 {
                let other = format!("v{}", result.start ^ 2);
                reject(
                    "register",
                    at,
                    1,
                    &[&line.replacen(&format!("v{}", result.start), &other, 1)],
                );
            }
            match name {
                "v_nop" | "s_set_vgpr_msb" | "s_wait_loadcnt" | "s_wait_asynccnt" => {
                    reject("dropped", at, 1, &[])
                }
                "s_wait_dscnt" => {
                    let count = u8::from_str_radix(&operands[2..], 16).unwrap();
                    reject("weakened", at, 1, &[&format!("{name} {}", count + 1)]);
                }
                "s_barrier_wait" => {
                    let access = (at..end).find(|&later| is_access(lines[later].trim()));
                    access.into_iter().for_each(|later| {
                        reject(
                            "barrier",
                            at,
                            later + 1 - at,
                            &[&lines[at + 1..=later], &[line]].concat(),
                        )
                    });
                }
                _ => {}
            }
        }
    }
    assert!(counts.len() == 5 && counts.values().all(|&count| count >= 10), "{counts:?}");
}

fn compare_bare(before: &str, after: &str, options: &[&str]) -> Run {
    let folder = Folder::new();
    let write = |name, code: &str| folder.write(name, code.replace('|', "\n"));
    let (before, after) = (write("before.s", before), write("after.s", after));
    run(&[&["verify", &before, &after, "--gpu=gfx1250"], options].concat())
}

#[test]
fn a_wait_for_zero_may_be_an_acquire() {
    let (other_lds, other) = ("ds_load_b32 v9, v0 offset:4", "global_load_b32 v9, v0, s[2:3]");
    for (flag, wait, data, moved) in [
        (LOAD, "s_wait_loadcnt 0", other, format!("{LOAD}|{other}")),
        (LDS_LOAD, "s_wait_dscnt 0", other, format!("{LDS_LOAD}|{other}")),
        (LOAD, "s_wait_loadcnt 0", other_lds, format!("{LOAD}|{other_lds}")),
        (LDS_LOAD, "s_wait_dscnt 0", other_lds, format!("{other_lds}|{LDS_LOAD}")),
    ] {
        let whole = |code: &str| format!("s_wait_idle|{code}|s_wait_loadcnt_dscnt 0|s_endpgm");
        let (before, after) = (whole(&format!("{flag}|{wait}|{data}")), whole(&moved));
        compare_bare(&before, &after, &[]).complains(2, &["acquire", "--no-acquires"]);
        compare_bare(&before, &after, &["--no-acquires"]).prints(0, &["Sound"]);
    }
}

#[test]
fn fillers_for_code_that_is_not_there_must_stay() {
    let wmma = "v_wmma_f32_16x16x32_f16 v[0:7], v[8:15], v[16:23], v[0:7]";
    let nops = "v_nop|".repeat(4);
    for (head, filler, tail, message) in [
        ("", "s_wait_loadcnt 0|", ADD, "from before the block"),
        ("", &nops, ADD, "fewer nops"),
        (wmma, &nops, "", "fewer nops"),
        (wmma, &nops, "s_set_pc_i64 s[30:31]", "fewer nops"),
        (wmma, &nops, "s_swap_pc_i64 s[30:31], s[2:3]|s_endpgm", "fewer nops"),
        (ADD, "s_wait_alu depctr_hold_cnt(0)|", "s_endpgm", "is missing"),
        (ADD, "s_wait_alu depctr_va_sdst(0)|", "s_endpgm", "is missing"),
        (";;#ASMSTART", "s_nop 7|", ";;#ASMEND|s_endpgm", "is missing"),
    ] {
        compare_bare(&format!("{head}|{filler}{tail}"), &format!("{head}|{tail}"), &[])
            .prints(1, &[message]);
    }
    let swapped = |head: &str, first: &str, second: &str| {
        compare_bare(&format!("{head}|{first}|{second}"), &format!("{head}|{second}|{first}"), &[])
    };
    swapped("", "s_wait_loadcnt 0", ADD).prints(1, &["from before the block"]);
    swapped(LOAD, "s_wait_loadcnt 0", "v_mov_b32 v0, 0").prints(1, &["replay-source-overwritten"]);
    // The sum lacked one wait, and now lacks two.
    let loads = format!("{LOAD}|global_load_b32 v4, v0, s[2:3]");
    swapped(&loads, "s_wait_loadcnt 1", "v_add_f32 v5, v3, v4").prints(1, &["was complete"]);
}

#[test]
fn the_meaning_of_symbols_and_data_is_compared() {
    let data = |text: &str| format!("s_endpgm|.rodata|{text}");
    let address = |between: &str| {
        format!("s_get_pc_i64 s[0:1]|{between}|s_add_co_u32 s0, s0, end-here|s_endpgm|end:")
    };
    let shift = "v_mov_b32_dpp v0, v1 row_shl:n";
    for (before, after) in [
        (data("a:|.long 1|b:|.long 2"), data("b:|.long 1|a:|.long 2")),
        (data(".ascii \"a  b\""), data(".ascii \"a b\"")),
        (data(".long 1|.long 2"), data(".long 1|.p2align 4|.long 2")),
        (address("here:"), address("here:|.p2align 4")),
        (address(&format!("here:|{ADD}")), address(&format!("{ADD}|here:"))),
        (format!(".set n, 1|{shift}|.set n, 2"), format!(".set n, 1|.set n, 2|{shift}")),
        ("s_add_pc_i64 f-.Lp|.Lp:|s_endpgm".into(), "s_add_pc_i64 g-.Lp|.Lp:|s_endpgm".into()),
    ] {
        compare_bare(&before, &after, &[]).prints(1, &["Not sound"]);
    }
}
