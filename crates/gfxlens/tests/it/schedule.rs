//! `schedule` as a command.

use std::process::Command;

use serde_json::Value;

use crate::{BINARY, Folder, Run, check_json, corpus, data, repository, run};

/// It loads and waits twice, where once would do.
const BODY: &str = "ds_load_b32 v1, v0\ns_wait_dscnt 0\nv_add_f32 v3, v3, v1\n\
                    ds_load_b32 v2, v0 offset:4\ns_wait_dscnt 0\nv_add_f32 v4, v4, v2\n";

fn looped(body: &str) -> String {
    format!("k:\ns_wait_idle\nloop:\n{body}s_cbranch_scc1 loop\ns_endpgm\n")
}

fn schedule_on(gpu: &str, text: impl AsRef<[u8]>, options: &[&str]) -> (Run, Vec<u8>) {
    let folder = Folder::new();
    let (input, output) = (folder.write("in.s", text), format!("{}/out.s", folder.path()));
    let found =
        run(&[&["schedule", &input, "-o", &output, "--gpu", gpu, "--effort", "1000"], options]
            .concat());
    (found, std::fs::read(output).unwrap_or_default())
}

/// The lines of the new loop.
fn scheduled(body: &str, options: &[&str]) -> Vec<String> {
    let (found, text) =
        schedule_on("gfx1250", looped(body), &[options, &["--min-gain=0"]].concat());
    found.prints(0, &["1 of 1 loop reordered"]);
    String::from_utf8(text).unwrap().lines().map(String::from).collect()
}

fn place(lines: &[String], start: &str) -> usize {
    lines.iter().position(|line| line.starts_with(start)).unwrap()
}

#[test]
fn the_corpus_gets_faster_and_only_its_loops_change() {
    let (folder, mut ratios) = (Folder::new(), Vec::new());
    for set in corpus::sets()
        .into_iter()
        .filter(|set| set.gpu == "gfx1250" && set.listing.contains("v_wmma"))
    {
        let (found, text) = schedule_on("gfx1250", &set.listing, &["--format", "json"]);
        let (before, after) =
            (folder.write("before.s", &set.listing), folder.write("after.s", &text));
        run(&["verify", &before, &after]).prints(0, &["Sound"]);
        assert_eq!(check_json(&after, &[]).code, 0);
        let record = found.loops().remove(0);
        for field in ["cycles", "cycles_fast_memory", "cycles_simulator_counters"] {
            assert!(
                record["after"][field].as_u64() <= record["before"][field].as_u64(),
                "{record}"
            );
        }
        let cycles = |side: &str| record[side]["cycles"].as_f64().unwrap();
        ratios.push(cycles("after") / cycles("before"));
        assert!(cycles("after") >= record["lower_bound_cycles"].as_f64().unwrap());
        assert_eq!(
            run(&["timeline", &after, "--format", "json"]).loops()[0]["cycles"],
            record["after"]["cycles"]
        );

        let outside = |text: &str| {
            let (head, rest) = text.split_once("Inner Loop Header").unwrap();
            (head.to_string(), rest.split_once("s_cbranch").unwrap().1.to_string())
        };
        assert_eq!(
            outside(&set.listing),
            outside(&String::from_utf8(text).unwrap()),
            "{}",
            set.name
        );
    }
    assert!(ratios.len() == 34 && ratios.iter().sum::<f64>() / 34.0 < 0.96, "{ratios:?}");
}

#[test]
#[ignore = "needs Triton"]
fn the_simulator_sees_the_gain_and_the_assembled_result_verifies() {
    let mut bench = Command::new("python3");
    bench.args([&repository("tools/bench_schedule.py"), "--gfxlens", BINARY, "--only", "d64_w8"]);
    let output = bench.output().unwrap();
    let text = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    let gains: Vec<f64> = text
        .lines()
        .filter_map(|row| row.split(" | ").nth(2)?.trim_end_matches('%').parse().ok())
        .collect();
    assert!(
        output.status.success() && gains.len() == 8 && gains.iter().all(|&gain| gain > 15.0),
        "{text}"
    );
}

#[test]
fn the_result_depends_on_the_effort_alone_and_keeps_each_instructions_line() {
    let set = corpus::sets()
        .into_iter()
        .find(|set| set.name.starts_with("attn_causal") && set.gpu == "gfx1250")
        .unwrap();
    let once = schedule_on("gfx1250", &set.listing, &[]).1;
    assert!(
        once != set.listing.as_bytes() && once == schedule_on("gfx1250", &set.listing, &["-j1"]).1
    );

    let lines_of = |text: &[u8]| {
        let found =
            run(&["regs", &Folder::new().write("k.s", text), "--annotate", "--format", "json"]);
        let is_work = |each: &&Value| {
            ["\"v_wmma", "\"v_exp", "\"ds_"]
                .iter()
                .any(|start| each["text"].to_string().starts_with(start))
        };
        let annotation = found.kernels()[0]["annotation"].as_array().unwrap().clone();
        let mut pairs: Vec<_> = annotation
            .iter()
            .filter(is_work)
            .map(|each| format!("{} {}", each["text"], each["source_line"]))
            .collect();
        pairs.sort();
        pairs
    };
    assert_eq!(lines_of(&once), lines_of(set.listing.as_bytes()));
}

#[test]
fn loads_move_unless_their_order_is_kept_and_alu_work_crosses_barriers_only_if_asked() {
    let late = "global_load_b32 v5, v0, s[0:1]\ns_wait_loadcnt 0\nv_add_f32 v6, v6, v5\n";
    let is_first = |body: &str, options| {
        let lines = scheduled(&format!("{body}{late}"), options);
        place(&lines, "global_load") < place(&lines, "ds_load_b32 v2")
    };
    // A wait for 0 may be an acquire.
    assert!(is_first(BODY, &["--no-acquires"]) && !is_first(BODY, &[]));
    assert!(!is_first(BODY, &["--keep-memory-order"]));

    let behind = format!("{BODY}s_barrier_signal -1\n{}", "v_mul_f32 v8, v8, v9\n".repeat(4));
    let crosses = |options| {
        let lines = scheduled(&behind, options);
        place(&lines, "v_mul") < place(&lines, "s_barrier")
    };
    assert!(!crosses(&[]) && crosses(&["--cross-barriers"]));
}

#[test]
fn nothing_crosses_what_is_pinned_and_inline_asm_stays_whole() {
    let asm = ";;#ASMSTART\nv_mov_b32 v20, 0\nv_nop\nv_mov_b32 v21, v20\n;;#ASMEND";
    let address = "s_get_pc_i64 s[4:5]\ns_add_nc_u64 s[4:5], s[4:5], table@rel64+4";
    let setreg = "v_nop\nv_nop\ns_setreg_b32 hwreg(HW_REG_WAVE_MODE, 0, 1), s0";
    let taken = "taken:\ns_mov_b32 s6, taken@abs32@lo";
    for pinned in [
        asm,
        address,
        setreg,
        taken,
        "; sched_barrier mask(0x00000000)",
        "s_setprio 1",
        "s_nop 3",
        "s_mov_b32 exec_lo, s0",
        ".cfi_undefined 16",
    ] {
        let lines =
            scheduled(&format!("{BODY}{pinned}\nv_mul_f32 v8, v8, v9\n"), &["--cross-barriers"]);
        let at = place(&lines, pinned.lines().next().unwrap());
        assert!(lines[at..].join("\n").starts_with(pinned), "{lines:#?}");
        assert!(place(&lines, "v_add_f32 v4") < at && at < place(&lines, "v_mul"), "{lines:#?}");
    }
}

#[test]
fn code_that_was_safe_on_a0_stays_so_and_missing_padding_is_supplied() {
    let wmma = "v_wmma_f32_16x16x64_fp8_fp8 v[8:15], v[16:23], v[24:31], v[8:15]\n";
    for (nops, silicon) in [(4, "a0"), (0, "b0")] {
        let lines = scheduled(
            &format!("{BODY}s_setprio 0\n{wmma}{}v_mov_b32 v40, v8\n", "v_nop\n".repeat(nops)),
            &[],
        );
        let path = Folder::new();
        assert_eq!(
            check_json(
                &path.write("k.s", lines.join("\n")),
                &["--gpu=gfx1250", "--silicon", silicon]
            )
            .code,
            0
        );
    }
}

#[test]
fn what_is_refused_stays_unchanged_with_its_reason() {
    let with = |extra: &str| looped(&format!("{BODY}{extra}\n"));
    let long_jump =
        "s_get_pc_i64 s[4:5]\n1:\ns_add_nc_u64 s[4:5], s[4:5], loop-1b\ns_set_pc_i64 s[4:5]";
    for (gpu, text, reason) in [
        ("gfx1201", with(""), "only code for gfx1250"),
        ("gfx1251", with(""), "only code for gfx1250"),
        (
            "gfx1250",
            with("ds_load_b32 v9, v0\nv_mov_b32 v10, v9"),
            "line 11: `gfxlens check` finds an error, load-result-read",
        ),
        ("gfx1250", with("v_frobnicate v0"), "line 10: 'v_frobnicate' is no instruction"),
        ("gfx1250", with("s_set_vgpr_msb 1"), "the state of s_set_vgpr_msb is not the same"),
        ("gfx1250", with("v_movrels_b32 v9, v0"), "indexes its registers"),
        ("gfx1250", looped(BODY).replace("scc1 loop", "scc1 65529"), "use a label"),
        ("gfx1250", with("s_cbranch_scc0 2f\ns_set_pc_i64 s[4:5]\n2:"), "is not known"),
        ("gfx1250", looped(BODY).replace("s_cbranch_scc1 loop", long_jump), "indirect branch"),
        ("gfx1250", with(".long 0xbf800000"), "line 10 has '.long' in the midst"),
        ("gfx1250", with(".set n, 4\ns_mov_b32 s0, n"), "line 10 has 'n' in the midst"),
        ("gfx1250", with("s_swap_pc_i64 s[30:31], s[4:5]"), "it has a call"),
        ("gfx1250", looped("s_add_co_i32 s0, s0, 1\ns_cmp_eq_u32 s0, 9\n"), "no order was found"),
    ] {
        let (found, output) = schedule_on(gpu, &text, &[]);
        found.prints(0, &["left alone", reason, "unchanged"]);
        assert_eq!(output, text.as_bytes());
    }
    schedule_on("gfx1250", "k:\ns_endpgm", &[]).0.prints(0, &["No loop was found"]);
}

#[test]
fn a_listing_keeps_the_way_it_was_saved() {
    let text = looped(BODY);
    let clean = String::from_utf8(schedule_on("gfx1250", &text, &[]).1).unwrap();
    let variants: [fn(&str) -> Vec<u8>; 4] = [
        |text| text.replace('\n', "\r\n").into(),
        |text| format!("\u{feff}{text}").into(),
        |text| [b"; caf\xe9\n", text.as_bytes()].concat(),
        |text| text.trim_end().into(),
    ];
    for save in variants {
        assert_eq!(schedule_on("gfx1250", save(&text), &[]).1, save(&clean));
    }
    let utf16: Vec<u8> =
        format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for other in [utf16, text.replace("loop:\n", "loop: ").into()] {
        assert_eq!(schedule_on("gfx1250", other, &[]).1, clean.as_bytes());
    }
}

#[test]
fn the_input_is_overwritten_only_if_asked() {
    let (folder, text) = (Folder::new(), looped(BODY));
    let input = folder.write("k.s", &text);
    let schedule = |options: &[&str]| {
        run(&[&["schedule", &input, "--gpu=gfx1250", "--effort=100"], options].concat())
    };
    schedule(&[]).complains(2, &["--output"]);
    schedule(&["-o", &format!("{}/./k.s", folder.path())])
        .complains(2, &["it is the input", "--in-place"]);
    schedule(&["-o", &format!("{}/no/k.s", folder.path())])
        .complains(2, &["folder does not exist"]);
    schedule(&["-o", "-", "-k", "other"]).complains(2, &["no name matches 'other'"]);
    let piped = schedule(&["-o", "-"]);
    piped.complains(0, &["1 of 1 loop", "not a measurement"]);
    assert_eq!(std::fs::read_to_string(&input).unwrap(), text);
    schedule(&["--in-place"]).prints(0, &["1 of 1 loop"]);
    assert_eq!(std::fs::read_to_string(&input).unwrap(), piped.out);
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 1);
    run(&["schedule", &data("formats/v6-gfx1250-clang23.co"), "-o", "-"])
        .complains(2, &["Give the listing"]);
}

#[test]
fn a_load_stays_behind_what_may_be_an_acquire() {
    let data = "global_load_b32 v5, v0, s[0:1]\ns_wait_loadcnt 0\nv_add_f32 v6, v6, v5\n";
    for (flag, wait) in [
        ("global_load_b32 v9, v0, s[2:3]", "s_wait_loadcnt"),
        ("ds_load_b32 v9, v0", "s_wait_dscnt"),
    ] {
        for options in [&[][..], &["--keep-memory-order"]] {
            let lines = scheduled(&format!("{flag}\n{wait} 0\n{data}{BODY}"), options);
            let between = &lines[place(&lines, flag)..place(&lines, "global_load_b32 v5")];
            assert!(between.iter().any(|line| line.starts_with(wait)), "{lines:#?}");
        }
    }
}

#[test]
fn a_bare_loop_keeps_its_wait_for_an_earlier_load() {
    let text =
        format!("loop:\ns_wait_loadcnt 0\nv_add_f32 v8, v8, v9\n{BODY}s_cbranch_scc1 loop\n");
    let (found, text) = schedule_on("gfx1250", text, &[]);
    found.prints(0, &["1 of 1 loop"]);
    assert!(text.starts_with(b"loop:\ns_wait_loadcnt 0"), "{}", String::from_utf8_lossy(&text));
}

#[test]
fn a_loop_does_not_grow_out_of_a_branchs_reach() {
    let body = "v_exp_f32 v2, v1\nv_mov_b32 v11, 0\nv_add_f32 v3, v2, v3\nv_mul_f32 v3, v3, v3\n\
                v_mul_f32 v3, v3, v3\nv_mov_b32 v9, 0\nv_mov_b32 v10, 0\n\
                s_add_co_i32 s0, s0, -1\ns_cmp_lg_u32 s0, 0\n";
    let text = |moves: usize| {
        let rest = "v_mov_b32 v20, 0\n".repeat(moves);
        format!("s_cbranch_scc0 end\nloop:\n{body}s_cbranch_scc1 loop\n{rest}end:\ns_endpgm\n")
    };
    schedule_on("gfx1250", text(100), &[]).0.prints(0, &["1 of 1 loop"]);
    schedule_on("gfx1250", text(32_757), &[]).0.prints(0, &["no longer reach its target"]);
}

#[cfg(unix)]
#[test]
fn an_output_that_is_a_link_stays_one() {
    let folder = Folder::new();
    let (input, link) = (folder.write("k.s", looped(BODY)), format!("{}/link.s", folder.path()));
    std::os::unix::fs::symlink("target.s", &link).unwrap();
    run(&["schedule", &input, "--gpu=gfx1250", "--effort=100", "-o", &link]).prints(0, &["1 of 1"]);
    assert!(std::fs::read_link(&link).is_ok() && std::fs::metadata(&link).unwrap().len() > 0);
}
