//! `check` as a command: the case pairs, the reports, the corpus, waivers and formats.

use std::collections::HashMap;
use std::process::Command;

use serde_json::{Value, json};

use crate::{BINARY, Folder, Run, check_json, compile, corpus, data, pick, read_text, repository};
use crate::{rows, run, run_on_code, unzip};

const LOAD_THEN_READ: &str = "global_load_dword v0, v[2:3], off\nv_mov_b32 v1, v0\ns_endpgm";

struct Case {
    row: HashMap<String, String>,
    bad: String,
    good: String,
}

fn cases() -> Vec<Case> {
    let files = unzip("check/hazard-cases.zip");
    let case = |row: HashMap<String, String>| {
        let text = |kind| String::from_utf8(files[&format!("{}.{kind}.s", row["name"])].clone());
        Case { bad: text("bad").unwrap(), good: text("good").unwrap(), row }
    };
    let cases: Vec<Case> =
        rows(&read_text("check/hazard-cases.csv")).into_iter().map(case).collect();
    assert_eq!(cases.len(), 70);
    cases
}

impl Case {
    /// The one finding of the bad file.
    fn finding(&self, found: &Run) -> Value {
        // AMD's guide does not name the mask of `v_cndmask`, and LLVM itself leaves 19 of 20.
        let is_warning = self.row["rule"] == "S5"
            || self.row["name"] == "vcc_to_cndmask"
            || self.row["required_distance"] == "20";
        let severity = if is_warning { "warning" } else { "error" };
        let expected = (vec![format!("{} {severity}", self.row["rule"])], u8::from(!is_warning));
        assert_eq!((found.rules(), found.code), expected, "{}", self.row["name"]);
        let finding = found.findings().remove(0);
        // The table gives S1's wait, and the finding the distance that would do instead.
        if self.row["rule"] != "S1" {
            assert_eq!(finding["needed"].to_string(), self.row["required_distance"], "{finding}");
            assert_eq!(finding["unit"], self.row["unit"], "{finding}");
        }
        finding
    }
}

#[track_caller]
fn assert_clean(found: &Run) {
    assert!(found.code == 0 && found.findings().is_empty() && found.err.is_empty(), "{found:#?}");
}

#[test]
fn each_bad_case_gives_its_rule_at_its_line_and_its_fix_cures_it() {
    let folder = Folder::new();
    for case in cases() {
        assert_clean(&check_json(&folder.write("good.s", &case.good), &[]));
        let finding = case.finding(&check_json(&folder.write("bad.s", &case.bad), &[]));
        assert_eq!(finding["listing_line"].to_string(), case.row["bad_line"], "{finding}");

        let mut lines: Vec<&str> = case.bad.lines().collect();
        let at = case.row["bad_line"].parse::<usize>().unwrap() - 1;
        lines.splice(
            at..at,
            finding["fix"].as_array().unwrap().iter().map(|line| line.as_str().unwrap()),
        );
        assert_clean(&check_json(&folder.write("fixed.s", lines.join("\n")), &[]));
    }
}

#[test]
#[ignore = "needs clang"]
fn the_cases_give_the_same_once_assembled() {
    let folder = Folder::new();
    for case in cases() {
        let assembled = |text| compile(&folder.write("k.s", text), &case.row["target"], &["-w"]);
        assert_clean(&check_json(&assembled(&case.good), &[]));
        let finding = case.finding(&check_json(&assembled(&case.bad), &[]));
        let line =
            case.bad.lines().nth(case.row["bad_line"].parse::<usize>().unwrap() - 1).unwrap();
        let mnemonic = line.split_whitespace().next().unwrap();
        assert!(finding["instruction"].as_str().unwrap().starts_with(mnemonic), "{finding}");
    }
}

#[test]
fn the_corpus_has_no_error_as_text_or_as_binary() {
    let (listings, binaries) = (Folder::new(), Folder::new());
    for set in corpus::sets() {
        listings.write(&format!("{}.s", set.name), set.listing);
        binaries.write(&format!("{}.co", set.name), set.code_object);
    }
    for folder in [listings, binaries] {
        let summary = |options| {
            let found = check_json(folder.path(), options).json();
            pick(&found, &["verdict", "kernels_checked", "by_rule"])
        };
        assert_eq!(
            summary(&[]),
            json!(["clean", 60, {"trans-source-overwritten": 2, "vopd-interlock": 3}])
        );
        // LLVM 24 pads for B0.
        let early = check_json(folder.path(), &["--silicon", "A0"]).findings();
        let errors = early.iter().filter(|finding| finding["severity"] == "error");
        assert_eq!(
            errors
                .map(|finding| finding["file"].to_string())
                .collect::<std::collections::HashSet<_>>()
                .len(),
            4
        );
    }
}

#[test]
#[ignore = "needs Python"]
fn a_deleted_or_weakened_nop_or_wait_is_caught_unless_it_guards_no_register() {
    let mut mutate = Command::new("python3");
    mutate.args([&repository("tools/mutate_corpus.py"), "--gfxlens", BINARY]);
    let output = mutate.args(["--only", "gemm_f16_128x128x64"]).output().unwrap();
    let text = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && text.contains("100.00% are caught"), "{text}");
}

#[test]
fn reports_of_inline_asm_and_of_llvms_own_gaps_give_their_answers() {
    let report = |name: &str, options: &[&str]| {
        run(&[&["check", &data(&format!("reports/{name}")), "--no-config"], options].concat())
    };
    let clean = ["No error"];
    report("wave_mismatch.bad.s", &[])
        .prints(1, &["the descriptor says wave64; the metadata and the code say wave32"]);
    report("wave_mismatch.good.s", &[]).prints(0, &clean);
    report("wave32_on_gfx942.co", &[])
        .complains(2, &["no kernel", "silently drops", "wave32 on gfx9"]);

    let early_read = "is read 1 wait state after an MFMA writes it; gfx950 needs 8";
    report("asm_mfma.s", &["-k", "bad"])
        .prints(1, &[early_read, "(inline asm)", "v_add_f32", "s_nop 6"]);
    report("asm_mfma.s", &["-k", "good"]).prints(0, &clean);
    report("shared_accumulator.s", &["--deny", "warnings"]).prints(0, &clean);
    report("shared_accumulator.s", &["--profile", "strict"])
        .prints(0, &["note[mfma-accumulator-overlap]", "0 wait states", "needs 6"]);

    report("wmma_src_c.bad.s", &[])
        .prints(1, &["error[wmma-addend-overwritten]: v16", "v_nop (4 times)"]);
    report("wmma_src_c.good.s", &[]).prints(0, &clean);
    report("wmma_src_c.s", &[])
        .prints(1, &["v10 is written 1 VALU slot after a WMMA reads it as C"]);

    report("asm_load.s", &["-k", "bad"]).prints(1, &["global_store_dword", "s_waitcnt vmcnt(0)"]);
    report("asm_load.s", &["-k", "good"]).prints(0, &clean);
    report("counter_full.bad.s", &[]).prints(1, &["v1 is read", "lgkmcnt(14)"]);
    report("counter_full.good.s", &[]).prints(0, &clean);
}

#[test]
#[ignore = "needs clang"]
fn what_clang_compiles_is_clean_on_every_family_with_calls_and_in_both_wave_sizes() {
    let folder = Folder::new();
    let source = folder.write("mixed.cl", read_text("check/mixed.cl"));
    let gpus =
        ["gfx90a", "gfx942", "gfx950", "gfx1100", "gfx1151", "gfx1201", "gfx1250", "gfx1251"];
    for (gpu, level) in gpus.into_iter().flat_map(|gpu| [(gpu, "-O0"), (gpu, "-O2")]) {
        let is_rdna = gpu.starts_with("gfx11") || gpu == "gfx1201";
        for wave in [&[][..], &["-mwavefrontsize64"]].into_iter().take(1 + usize::from(is_rdna)) {
            for kind in [&["-S"][..], &[]] {
                let output =
                    compile(&source, gpu, &[&["-w", "-cl-std=CL2.0", level], wave, kind].concat());
                let found = check_json(&output, &[]);
                assert_clean(&found);
                assert_ne!(found.json()["functions_checked"], 0, "{gpu} {level}");
            }
        }
    }
}

#[test]
#[ignore = "needs clang"]
fn a_finding_has_the_source_lines_of_both_instructions() {
    let folder = Folder::new();
    let source = folder.write("asm_load.cl", read_text("reports/asm_load.cl"));
    for kind in [&["-g", "-S"][..], &["-g"]] {
        let finding =
            check_json(&compile(&source, "gfx90a", kind), &["-k", "bad"]).findings().remove(0);
        let lines =
            [&finding["producer"], &finding].map(|site| site["source_line"].as_u64().unwrap());
        assert!(
            lines[0] < lines[1]
                && finding["source_file"].as_str().unwrap().ends_with("asm_load.cl")
        );
    }
}

#[test]
fn rules_that_are_not_known_for_a_gpu_are_never_clean_unless_allowed() {
    let code = "exp mrt0 v0, v1, off, off done vm\ns_endpgm";
    for (gpu, families, words) in [
        ("gfx700", json!(["spacing", "counters", "registers"]), "spacing hazards"),
        ("gfx1030", json!(["graphics"]), "export"),
    ] {
        let found = run_on_code("check", gpu, code, &["--format", "json"]);
        let named: Value = found.json()["not_covered"]
            .as_array()
            .unwrap()
            .iter()
            .map(|each| each["family"].clone())
            .collect();
        assert_eq!(
            (found.code, &found.json()["verdict"], named),
            (2, &json!("cannot_tell"), families)
        );
        run_on_code("check", gpu, code, &["--allow", "not-covered"]).prints(0, &[words, gpu]);
    }
    let faulty = format!("exp mrt0 v4, v5, off, off\n{LOAD_THEN_READ}");
    run_on_code("check", "gfx1030", &faulty, &[]).prints(1, &["load-result-read"]);
}

#[test]
fn what_cannot_be_read_gives_exit_2_and_its_line_whatever_is_allowed() {
    let allow = ["--allow", "not-covered"];
    run_on_code("check", "gfx942", "s_nop 0\nv_frobnicate v0\ns_endpgm", &allow)
        .complains(2, &["line 3", "v_frobnicate"]);
    let disagreeing = "s_cbranch_scc0 1f\ns_set_vgpr_msb 1\n1:\nv_mov_b32 v0, v1\ns_endpgm";
    run_on_code("check", "gfx1250", disagreeing, &allow)
        .complains(2, &["line 5", "s_set_vgpr_msb"]);
}

#[test]
fn totals_are_true_when_the_list_is_cut() {
    let code = "global_load_dword v0, v[2:3], off\nv_mov_b32 v1, v0\n".repeat(500) + "s_endpgm";
    let shown = |options| {
        let found = run_on_code("check", "gfx942", &code, options);
        found.prints(1, &["500 errors"]);
        found.out.matches("error[").count()
    };
    assert!(shown(&[]) < 50 && shown(&["--all"]) == 500);
}

#[test]
fn allow_and_deny_take_a_name_or_an_id_and_explain_knows_every_rule() {
    let check = |code, options| run_on_code("check", "gfx942", code, options);
    check(LOAD_THEN_READ, &["--allow", "c1"]).prints(0, &["1 allowed"]);
    check(LOAD_THEN_READ, &["--allow", "Load_Result_Read,V2"]).prints(0, &["1 allowed"]);
    check(LOAD_THEN_READ, &["--allow", "load-result-raed"])
        .complains(2, &["did you mean 'load-result-read'"]);
    let warned = "ds_read_b32 v0, v1\nds_read_b32 v0, v2\ns_endpgm";
    check(warned, &[]).prints(0, &["warning[load-result-overwritten]"]);
    check(warned, &["--deny", "warnings"]).prints(1, &["error[load-result-overwritten]"]);
    check(warned, &["--deny", "C2"]).prints(1, &["error[load-result-overwritten]"]);

    let list = run(&["check", "--explain", "all"]);
    for rule in gfxlens::Rule::all() {
        list.prints(0, &[rule.name()]);
        let explained = run(&["check", "--explain", rule.id()]);
        explained.prints(0, &[rule.name(), "Source: "]);
        // A URL that is wrapped cannot be opened.
        assert!(rule.source().split(' ').all(|word| explained.out.contains(word)), "{rule}");
        let can_be_opened = ["https://", ", section ", "manuals, \""];
        assert!(can_be_opened.iter().any(|sign| rule.source().contains(sign)), "{rule}");
    }
}

#[test]
fn an_allowed_finding_does_not_hide_a_later_error() {
    let code = "global_load_dword v0, v[2:3], off\nv_mov_b32 v0, 0\nglobal_store_dword v[2:3], v0, off\ns_endpgm";
    assert_eq!(
        run_on_code("check", "gfx942", code, &["--allow=C2", "--format=json"]).rules(),
        ["C1 error"]
    );
    let warned = "ds_read_b64 v[0:1], v2\nds_read_b32 v0, v2\nv_mov_b32 v3, v1\ns_endpgm";
    let found = run_on_code("check", "gfx942", warned, &["--format=json"]);
    assert_eq!(found.rules(), ["C2 warning", "C1 error"]);
}

fn with_config(config: impl AsRef<[u8]>, options: &[&str]) -> Run {
    let folder = Folder::new();
    let (path, config) = (data("reports/asm_mfma.s"), folder.write("gfxlens.toml", config));
    run(&[&["check", &path, "--config", &config], options].concat())
}

#[test]
fn a_waiver_accepts_what_it_names_however_the_file_was_saved() {
    let waiver =
        "[[check.waiver]]\nrule = \"mfma-result-read\"\nreason = \"lanes are unused – checked\"\n";
    let utf16: Vec<u8> =
        format!("\u{feff}{waiver}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in
        [waiver.into(), format!("\u{feff}{}", waiver.replace('\n', "\r\n")).into_bytes(), utf16]
    {
        let found = with_config(saved, &["--format", "json"]);
        assert_eq!(
            pick(&found.json(), &["verdict", "waived_count", "findings"]),
            json!(["clean", 2, []])
        );
        assert_eq!(found.json()["waived"][0]["waiver"], "lanes are unused – checked");
    }
    with_config(format!("{waiver}kernel = \"*bad\"\ngpu = \"MI355X\""), &[])
        .prints(0, &["2 waived"]);
    for narrower in ["kernel = \"good\"", "gpu = \"gfx942\"", "source_file = \"other.cl\""] {
        with_config(format!("{waiver}{narrower}"), &[])
            .complains(1, &["gfxlens.toml", "accepted nothing"]);
    }
}

#[test]
fn a_waiver_of_one_line_does_not_hide_the_next() {
    let folder = Folder::new();
    let waiver = "[[check.waiver]]\nrule = \"M1\"\nreason = \"x\"\nsource_line = 10";
    let code = ".file 1 \"a.hip\"\nv_mfma_f32_16x16x16_f16 v[0:3], v[4:5], v[6:7], 0\n\
                .loc 1 10\nv_mov_b32 v8, v0\n.loc 1 20\nv_mov_b32 v9, v1\ns_endpgm";
    let options = ["--config", &folder.write("gfxlens.toml", waiver)];
    run_on_code("check", "gfx942", code, &options).prints(1, &["a.hip:20", "1 waived"]);
}

#[test]
fn a_faulty_config_is_refused_with_its_line() {
    for (text, cause) in [
        ("[[check.waiver]]\nrule = \"M1\"", "reason"),
        ("[[check.waiver]]\nrule = \"M1\"\nreason = \" \"", "line 3: a waiver needs a reason"),
        ("[[check.waiver]]\nrule = \"M99\"\nreason = \"x\"", "line 2: there is no rule 'M99'"),
        (
            "[[check.waiver]]\nrule = \"M1\"\nreason = \"x\"\nkernal = \"k\"",
            "line 4: unknown field `kernal`",
        ),
    ] {
        with_config(text, &[]).complains(2, &["gfxlens.toml", cause]);
    }
}

#[test]
fn the_config_is_found_in_a_folder_above() {
    let folder = Folder::new();
    folder.write("gfxlens.toml", "[[check.waiver]]\nrule = \"C1\"\nreason = \"x\"");
    folder.write("build/k.s", format!("k:\n{LOAD_THEN_READ}"));
    let status = |options: &[&str]| {
        let mut check = Command::new(BINARY);
        check.current_dir(format!("{}/build", folder.path())).args([
            "check",
            "k.s",
            "--gpu=gfx942",
        ]);
        check.args(options).output().unwrap().status.code()
    };
    assert_eq!([status(&[]), status(&["--no-config"])], [Some(0), Some(1)]);
}

#[test]
fn sarif_has_both_places_the_rule_and_the_waiver() {
    let waiver = "[[check.waiver]]\nrule = \"M1\"\nreason = \"unused\"\nkernel = \"__clang*\"";
    let found = with_config(waiver, &["--format", "sarif"]);
    let log = &found.json()["runs"][0];
    let [open, waived] = log["results"].as_array().unwrap().as_slice() else { panic!("{log}") };
    let line = |location: &Value| location["physicalLocation"]["region"]["startLine"].clone();
    assert_eq!([line(&open["relatedLocations"][0]), line(&open["locations"][0])], [17, 20]);
    assert_eq!(
        (found.code, pick(open, &["ruleId", "level"])),
        (1, json!(["mfma-result-read", "error"]))
    );
    assert_eq!(waived["suppressions"][0]["justification"], "unused");
    assert!(
        log["tool"]["driver"]["rules"]
            .as_array()
            .unwrap()
            .iter()
            .any(|rule| rule["id"] == open["ruleId"])
    );
}

/// A kernel that needs eight wait states of `between`, declared or not.
fn around(between: &str, section: &str) -> [Run; 2] {
    let folder = Folder::new();
    ["", ".type k,@function"].map(|declaration| {
        let text = format!(
            "{section}\n{declaration}\nk:\nv_mfma_f32_16x16x32_f16 v[6:9], v[2:5], v[2:5], 0\n\
             {between}\nv_add_f32_e32 v1, v6, v7\ns_endpgm\n"
        );
        check_json(&folder.write("k.s", text), &["--gpu", "gfx950"])
    })
}

#[test]
fn a_nop_that_is_assembled_elsewhere_is_no_distance() {
    for between in [
        ".pushsection .text.cold,\"ax\",@progbits\ns_nop 7\n.popsection",
        ".pushsection .text, 1\ns_nop 7\n.popsection",
        ".section .text.cold\ns_nop 7\n.text",
        ".section cold,\"xa\"\ns_nop 7\n.previous",
        ".subsection 1\ns_nop 7\n.subsection 0",
        ".text 1\ns_nop 7\n.text",
        ".rodata\n.data\n.previous\ns_nop 7\n.text",
    ] {
        for found in around(between, ".text") {
            let cause = "s_nop is not in its function's section";
            assert!(found.code == 2 && found.err.contains(cause), "{between}: {found:#?}");
        }
    }
}

#[test]
fn a_macro_in_another_section_may_be_a_table_but_not_code() {
    let using = |section| format!(".macro m\n.long 1\n.endm\n{section}\nm\n.text\ns_nop 7");
    around(&using(".rodata"), ".text").iter().for_each(assert_clean);
    assert_eq!(around(&using(".section .text.cold"), ".text").map(|found| found.code), [2, 2]);
}

#[test]
fn code_goes_on_when_its_section_is_entered_again() {
    for (section, detour) in [
        (".text", ".section .rodata\n.long 1\n.section \".text\""),
        (".text", ".rodata\n.long 1\n.text 0"),
        (".text", ".rodata\n.pushsection .data\n.long 1\n.popsection\n.previous"),
        (".text", ".macro table\n.rodata\n.endm"),
        (".section hot,\"xa\"", ".section .rodata\n.long 1\n.section hot"),
    ] {
        around(&format!("{detour}\ns_nop 7"), section).iter().for_each(assert_clean);
        for found in around(&format!("{detour}\ns_nop 6"), section) {
            assert_eq!((found.code, found.findings().len()), (1, 1), "{detour}: {found:#?}");
        }
    }
}

#[test]
fn an_instruction_written_as_data_counts() {
    for directive in [".long", ".4byte", ".dc.l"] {
        let codes = |word| around(&format!("{directive} {word}"), ".text").map(|found| found.code);
        assert_eq!([codes("0xbf800007"), codes("0xbf800005")], [[0, 0], [1, 1]], "{directive}");
    }
}

#[test]
fn an_unknown_directive_may_be_a_macro_that_is_missing() {
    let inert = ".loc 1 2 3\n.p2align 2\n.set n, 1\n.cfi_startproc\ns_nop 7";
    around(inert, ".text").iter().for_each(assert_clean);
    for found in around(".load_tile 0\ns_nop 7", ".text") {
        found.complains(2, &["'.load_tile' is no directive or macro"]);
    }
}

#[test]
fn a_branch_beside_a_label_does_not_go_to_it() {
    for (target, code) in [("next", 0), ("next+4", 1), (".+8", 1), ("next + 2", 2)] {
        for found in around(&format!("s_branch {target}\nnext:\ns_nop 7"), ".text") {
            assert_eq!(found.code, code, "{target}: {found:#?}");
        }
    }
}
