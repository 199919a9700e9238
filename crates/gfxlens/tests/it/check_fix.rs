//! `check --fix`. In the listings here, a line with `+` is one that it must add, and one with `-` one that it
//! must take out.

use std::process::Command;

use serde_json::json;

use crate::{BINARY, Folder, Run, check_json, compile, data, pick, read, repository, run, unzip};

const MFMA: &str = "v_mfma_f32_16x16x16_f16 v[8:11], v[4:5], v[6:7], 0";
const LOAD: &str = "global_load_dword v2, v[0:1], off";

fn fix_bytes(gpu: &str, bytes: &[u8], options: &[&str]) -> (Run, Vec<u8>) {
    let folder = Folder::new();
    let (input, output) = (folder.write("k.s", bytes), format!("{}/out.s", folder.path()));
    let found =
        run(&[&["check", &input, "--gpu", gpu, "--no-config", "--fix", "-o", &output], options]
            .concat());
    assert_eq!(std::fs::read(input).unwrap(), bytes);
    (found, std::fs::read(output).unwrap_or_default())
}

/// The input and the result that `marked` stands for. ` / ` parts its lines.
fn sides(marked: &str) -> [String; 2] {
    ['+', '-'].map(|absent| {
        let lines = marked.split(" / ").filter(|line| !line.starts_with(absent));
        let lines = lines.map(|line| format!("\t{}\n", line.trim_start_matches(['+', '-'])));
        format!("k:\n{}\ts_endpgm\n", String::from_iter(lines))
    })
}

#[track_caller]
fn fix(gpu: &str, marked: &str, options: &[&str]) -> Run {
    let [input, expected] = sides(marked);
    let (found, result) = fix_bytes(gpu, input.as_bytes(), options);
    assert_eq!(String::from_utf8(result).unwrap(), expected, "{found:#?}");
    found
}

#[track_caller]
fn mends(gpu: &str, marked: &str) {
    fix(gpu, marked, &[]).prints(0, &["Inserted", "No error in"]);
}

#[test]
fn each_bad_case_is_mended_and_each_good_one_is_left() {
    let folder = Folder::new();
    for (name, bytes) in unzip("check/hazard-cases.zip") {
        let path = folder.write("k.s", &bytes);
        let is_faulty = !check_json(&path, &[]).findings().is_empty();
        let found = check_json(&path, &["--fix", "--in-place"]);
        assert!(
            found.code == 0 && check_json(&path, &[]).findings().is_empty(),
            "{name}: {found:#?}"
        );
        assert_eq!(std::fs::read(&path).unwrap() != bytes, is_faulty, "{name}");
    }
}

#[test]
fn every_cure_ends_its_finding_on_every_family() {
    let mut insertions = 0;
    for folder in ["check/cases", "reports"] {
        let paths = std::fs::read_dir(data(folder)).unwrap().map(|each| each.unwrap().path());
        for path in paths.filter(|path| path.extension().is_some_and(|end| end == "s")) {
            let output = Folder::new();
            let options = ["--profile=strict", "--fix", "-o", &output.write("k.s", "")];
            let found = check_json(path.to_str().unwrap(), &options);
            assert!(found.findings().iter().all(|left| left["fix"] == json!([])), "{found:#?}");
            insertions += found.json()["insertions"].as_array().unwrap().len();
        }
    }
    assert!(insertions > 20);
}

#[test]
fn nops_and_waits_are_shared_where_they_can_be() {
    let second = MFMA.replace("8:11", "12:15");
    mends(
        "gfx942",
        &format!("{MFMA} / {second} / +s_nop 5 / v_mov_b32 v0, v8 / v_mov_b32 v1, v12"),
    );
    mends("gfx942", &format!("{MFMA} / {second} / +s_nop 6 / v_add_f32 v0, v8, v12"));
    // The wait is one of the seven wait states.
    mends(
        "gfx942",
        &format!("{LOAD} / {MFMA} / +s_waitcnt vmcnt(0) / +s_nop 5 / v_add_f32 v0, v2, v8"),
    );
    mends(
        "gfx942",
        &format!(
            "{LOAD} / ds_read_b32 v3, v1 / +s_waitcnt lgkmcnt(0) vmcnt(0) / v_add_f32 v0, v2, v3"
        ),
    );
    mends(
        "gfx942",
        &format!("{LOAD} / {} / +s_waitcnt vmcnt(1) / v_mov_b32 v5, v2", LOAD.replace("v2", "v3")),
    );
    mends(
        "gfx942",
        &format!("L: / +s_nop 5 / v_mov_b32 v0, v8 / s_nop 1 / {MFMA} / s_cbranch_scc0 L"),
    );
}

#[test]
fn a_cure_that_only_silences_one_rule_is_not_the_end() {
    // A nop would end the soft clause, and leave the read of s2 without its wait.
    let loads =
        "s_load_dwordx2 s[2:3], s[0:1], 0 / +s_waitcnt lgkmcnt(0) / s_load_dword s4, s[2:3], 0";
    mends("gfx942", loads);
    // A wait for v2 would come too late for the copy, and yet end its finding.
    let copy = |barrier: &str| {
        format!(
            "global_load_lds_dword v[0:1], off / {LOAD} / {barrier} / ds_read_b32 v4, v5 / v_mov_b32 v3, v2"
        )
    };
    mends("gfx942", &copy("+s_waitcnt vmcnt(0) / s_barrier"));
    fix("gfx942", &copy(".rept 1 / s_barrier / .endr"), &[])
        .prints(1, &["would hide the copy-not-awaited of line 5"]);
}

#[test]
fn what_is_allowed_waived_or_not_selected_is_left() {
    let code = format!("{LOAD} / v_mov_b32 v3, v2 / {MFMA} / +s_nop 6 / v_mov_b32 v0, v8");
    fix("gfx942", &code, &["--allow", "C1"]).prints(0, &["1 allowed"]);
    let two = format!(
        "{MFMA} / v_mov_b32 v0, v8 / s_endpgm / other: / {MFMA} / +s_nop 6 / v_mov_b32 v0, v8"
    );
    fix("gfx942", &two, &["-k", "other"]).prints(0, &["No error in 1 kernel"]);
    let folder = Folder::new();
    let config = folder.write("gfxlens.toml", "[[check.waiver]]\nrule = \"C1\"\nreason = \"x\"");
    let [input, expected] = sides(&code);
    let path = folder.write("k.s", input);
    run(&["check", &path, "--gpu=gfx942", "--config", &config, "--fix", "--in-place"])
        .prints(0, &["1 waived"]);
    assert_eq!(std::fs::read_to_string(&path).unwrap(), expected);
    run(&["check", &path, "--gpu=gfx942", "--config", &config, "--fix", "-o", &config])
        .complains(2, &["an input"]);
}

#[test]
fn a_clause_stays_whole_or_is_split() {
    let load = |to: u8, from: u8| format!("global_load_b32 v{to}, v{from}, s[0:1]");
    let [a, b, c, d, e] = [(1, 0), (2, 0), (3, 1), (4, 0), (5, 0)].map(|(to, from)| load(to, from));
    // Before the clause, one load fewer may be outstanding.
    mends("gfx1201", &format!("{a} / {e} / +s_wait_loadcnt 1 / s_clause 0x1 / {b} / {c}"));
    mends(
        "gfx1201",
        &format!(
            "-s_clause 0x3 / +s_clause 0x1 / {a} / {b} / +s_wait_loadcnt 1 / +s_clause 0x1 / {c} / {d}"
        ),
    );
    mends("gfx1201", &format!("-s_clause 0x1 / {a} / +s_wait_loadcnt 0 / {c}"));
}

#[test]
fn a_hint_keeps_its_instructions() {
    let start = "global_load_b32 v1, v0, s[0:1] / v_mov_b32 v2, 0";
    let hint =
        |skip| format!("s_delay_alu instid0(VALU_DEP_1) | instskip({skip}) | instid1(VALU_DEP_1)");
    let (first, wait) = ("v_mov_b32 v3, v2", "+s_wait_loadcnt 0 / v_add_f32 v4, v3, v1");
    mends(
        "gfx1201",
        &format!(
            "{start} / +s_wait_loadcnt 0 / {} / v_add_f32 v3, v2, v1 / v_mov_b32 v4, v3",
            hint("NEXT")
        ),
    );
    mends(
        "gfx1201",
        &format!(
            "{start} / -{} ; why / +{} ; why / {first} / {wait}",
            hint("NEXT"),
            hint("SKIP_1")
        ),
    );
    let far = "s_mov_b32 s9, 0 / ".repeat(4);
    mends(
        "gfx1201",
        &format!(
            "{start} / -{} / +s_delay_alu instid0(VALU_DEP_1) / {first} / {far}{wait}",
            hint("SKIP_4")
        ),
    );
    let hints = "-s_delay_alu instid0(VALU_DEP_1) / +s_delay_alu instid0(VALU_DEP_2)";
    mends(
        "gfx1250",
        &format!("v_mov_b32 v2, 0 / v_exp_f32 v1, v0 / +v_nop / {hints} / v_add_f32 v3, v1, v2"),
    );
}

/// Reads s4, which is still being loaded, between an `s_getpc` and `sum`.
fn pc_relative(label: &str, wait: &str, sum: &str) -> String {
    format!(
        "s_load_dword s4, s[0:1], 0 / s_getpc_b64 s[2:3] / {label}{wait}s_mov_b32 s5, s4 / {sum}"
    )
}

const WAIT: &str = "+s_waitcnt lgkmcnt(0) / ";
const RELOCATED: &str = "-s_add_u32 s2, s2, k@rel32@lo+8 / +s_add_u32 s2, s2, k@rel32@lo+12 / \
                         -s_addc_u32 s3, s3, k@rel32@hi + 0x10 / +s_addc_u32 s3, s3, k@rel32@hi+20";

#[test]
fn an_address_that_is_relative_to_the_program_counter_stays_right() {
    mends("gfx942", &pc_relative("", WAIT, RELOCATED));
    mends("gfx942", &pc_relative("here: / ", WAIT, "s_add_u32 s2, s2, k-here"));
    fix("gfx942", &pc_relative("", "", "s_add_u32 s2, s2, k-.+4"), &[])
        .prints(1, &["counts the bytes from its s_getpc"]);
    let elsewhere = format!(
        "{LOAD} / v_mov_b32 v3, v2 / s_endpgm / f: / s_getpc_b64 s[2:3] / s_add_u32 s2, s2, -400"
    );
    fix("gfx942", &elsewhere, &["-k", "k"]).prints(1, &["s_getpc_b64 of line 6 counts bytes"]);
}

#[test]
#[ignore = "needs clang"]
fn the_assembler_agrees_that_the_address_is_the_same() {
    let folder = Folder::new();
    for text in sides(&pc_relative("", WAIT, RELOCATED)) {
        let object = compile(&folder.write("k.s", text), "gfx942", &["-c", "-w"]);
        let dump = Command::new("llvm-objdump-22").args(["-r", &object]).output().unwrap().stdout;
        let dump = String::from_utf8(dump).unwrap();
        let number = |hex: &str| i64::from_str_radix(hex, 16).unwrap();
        let distance =
            |line: &str| number(line.rsplit("+0x").next().unwrap()) - number(&line[..16]);
        // Both halves lead from behind the s_getpc, at 12, back to the kernel's start.
        let distances: Vec<_> =
            dump.lines().filter(|line| line.contains("REL32")).map(distance).collect();
        assert_eq!(distances, [-12, -12], "{dump}");
    }
}

#[test]
fn padding_is_not_counted_on_where_an_insertion_moves_it() {
    let aligned = |first: &str, nops: &str| {
        let text = format!(
            ".p2align 8\n.type k,@function\nk:\n{first}{MFMA}\n.p2align 6\n{nops}v_mov_b32 v0, v8\ns_endpgm\n"
        );
        format!(
            "{text}.rodata\n.amdhsa_kernel k\n.amdhsa_next_free_vgpr 12\n.amdhsa_next_free_sgpr 8\n.amdhsa_accum_offset 12\n.end_amdhsa_kernel\n"
        )
    };
    let result =
        |text: &str| String::from_utf8(fix_bytes("gfx942", text.as_bytes(), &[]).1).unwrap();
    assert_eq!(result(&aligned("", "")), aligned("", ""));
    let first = |wait| format!("{LOAD}\n{wait}v_mov_b32 v3, v2\n");
    assert_eq!(
        result(&aligned(&first(""), "")),
        aligned(&first("s_waitcnt vmcnt(0)\n"), "s_nop 6\n")
    );
}

#[test]
fn what_cannot_be_mended_is_listed_and_the_rest_is_mended() {
    let rest = format!("{MFMA} / +s_nop 6 / v_mov_b32 v0, v8");
    let in_macro = format!("{rest} / .macro m / v_mov_b32 v3, v2 / .endm / {LOAD} / m");
    fix("gfx942", &in_macro, &[])
        .prints(1, &["out.s", "line 6 |", "not mended: it comes from a macro", "1 error"]);
    let report = fix("gfx942", &in_macro, &["--format=json"]).json();
    assert_eq!(
        pick(&report["insertions"][0], &["listing_line", "instructions"]),
        json!([3, ["s_nop 6"]])
    );
    assert!(report["findings"][0]["reason"].as_str().unwrap().contains("macro"));

    let unawaited = format!("{LOAD} / v_mov_b32 v3, v2");
    for (code, reason) in [
        (format!("s_cbranch_scc0 3 / {unawaited}"), "a branch of its function counts bytes"),
        (format!("{unawaited} / v_frobnicate v0"), "not all of its function could be read"),
        (format!("{LOAD} / .long 0xbf800000, 0x7e060302"), "written as data"),
    ] {
        fix("gfx942", &code, &[]).prints(1, &[reason, "unchanged"]);
    }
    mends("gfx942", &format!("{LOAD} / +s_waitcnt vmcnt(0) / .long 0x7e060302"));
    fix("gfx942", "v_frobnicate v0", &[]).complains(2, &["v_frobnicate"]);
    run(&["check", &data("reports/wave_mismatch.bad.s"), "--fix", "-o", "-"])
        .complains(1, &["no nop or wait cures it"]);
}

#[test]
fn no_other_byte_changes() {
    let text = |wait: &str| {
        format!(
            "; gr\u{fc}n\r\nk:\n  {LOAD}\r\n{wait}  v_mov_b32 v3, v2 ; \u{2713}  \r\n\ts_endpgm"
        )
    };
    let forms: [fn(String) -> Vec<u8>; 5] = [
        String::into_bytes,
        |text| format!("\u{feff}{text}").into_bytes(),
        |text| text.chars().map(|c| c as u8 | if c.is_ascii() { 0 } else { 0x80 }).collect(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ];
    let shared_line =
        |wait: &str| format!("k: {LOAD}\r/* \u{fc}\r\u{fc} */ L: {wait}v_mov_b32 v3 /*v259*/, v2");
    for form in forms {
        for (before, after) in [
            (text(""), text("  s_waitcnt vmcnt(0)\r\n")),
            (shared_line(""), shared_line("s_waitcnt vmcnt(0)\r\t")),
        ] {
            let (found, result) = fix_bytes("gfx942", &form(before), &[]);
            assert_eq!((found.code, result), (0, form(after)), "{found:#?}");
        }
    }
}

#[test]
fn only_one_listing_is_taken_and_no_input_is_lost() {
    let folder = Folder::new();
    let (listing, output) =
        (folder.write("k.s", read("reports/asm_mfma.s")), folder.write("out.s", "old"));
    let zipped = folder.write("k.zip", crate::zip_of(&[("k.s", &read("reports/asm_mfma.s"))]));
    let (binary, pasted) = (data("ends/zeroed.co"), data("assembly/rocgdb.txt"));
    for (args, cause) in [
        (&[&*listing][..], "--in-place"),
        (&[&listing, "-o", &listing], "use --in-place"),
        (&[&listing, &listing, "-o", &output], "one listing"),
        (&[&listing, "-k", "nothing", "-o", &output], "no name matches"),
        (&[&listing, "--baseline", &output, "--in-place"], "cannot be used with"),
        (&[&binary, "-o", &output], "it is a code object"),
        (&[&pasted, "--gpu=gfx942", "-o", &output], "it is a disassembly"),
        (&[&zipped, "--in-place"], "archive"),
    ] {
        run(&[&["check", "--fix"], args].concat()).complains(2, &[cause]);
    }
    run(&["check", &listing, "--in-place"]).complains(2, &["--fix"]);
    assert_eq!(
        [std::fs::read(listing).unwrap(), std::fs::read(output).unwrap()],
        [read("reports/asm_mfma.s"), b"old".into()]
    );
}

#[test]
#[ignore = "needs Python and Triton"]
fn a_sample_of_the_caught_mutants_is_mended() {
    let mut mend = Command::new("python3");
    mend.args([&repository("tools/fix_mutants.py"), "--gfxlens", BINARY]);
    let output = mend.args(["--only", "gemm_f16_128x128x64", "--sample", "40"]).output().unwrap();
    let text = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{text}");
}
