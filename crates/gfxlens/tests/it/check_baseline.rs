//! `check` on code with many findings: patterns, baselines and SARIF.

use serde_json::{Value, json};

use crate::{Folder, Run, check_json, data, listing, pick, read, run, run_on_code};

/// One C1 error, with VGPR `n`.
fn unawaited(n: usize) -> String {
    format!("global_load_dword v{n}, v[0:1], off\nv_add_f32 v2, v{n}, v{n}\ns_waitcnt vmcnt(0)\n")
}

/// One M1 error, unless there are enough `nops`.
fn early(nops: usize) -> String {
    let nops = "s_nop 0\n".repeat(nops);
    format!("v_mfma_f32_16x16x16_f16 v[8:11], v[4:5], v[6:7], 0\n{nops}v_mov_b32 v3, v8\n")
}

fn kernel(code: &str) -> String {
    format!(".amdgcn_target \"amdgcn-amd-amdhsa--gfx942\"\nk:\n{code}s_endpgm\n")
}

/// A baseline of `files`, in a folder of its own.
struct Saved {
    _folder: Folder,
    path: String,
}

fn folder_of(files: &[(&str, &str)]) -> Folder {
    let folder = Folder::new();
    files.iter().for_each(|(name, code)| drop(folder.write(name, kernel(code))));
    folder
}

impl Saved {
    fn of_path(input: &str, code: u8) -> Self {
        let folder = Folder::new();
        let path = format!("{}/known.json", folder.path());
        run(&["check", input, "--no-config", "--save-baseline", &path]).prints(code, &["Wrote"]);
        Self { _folder: folder, path }
    }

    fn of(files: &[(&str, &str)]) -> Self {
        Self::of_path(folder_of(files).path(), 0)
    }

    fn text(&self) -> String {
        std::fs::read_to_string(&self.path).unwrap()
    }

    fn check(&self, files: &[(&str, &str)]) -> Run {
        check_json(folder_of(files).path(), &["--baseline", &self.path])
    }

    /// The exit code, and the instructions of the findings.
    fn judge(&self, code: &str) -> (u8, Value) {
        let found = self.check(&[("elsewhere/other.s", code)]);
        (found.code, found.findings().iter().map(|each| each["instruction"].clone()).collect())
    }
}

#[test]
fn known_errors_pass_wherever_they_move_and_a_second_instance_is_new() {
    let known = unawaited(20) + &unawaited(21);
    let saved = Saved::of(&[("k.s", &known)]);
    assert_eq!(
        saved.judge(&format!("s_nop 0\n{}s_nop 3\n{}", unawaited(31), unawaited(30))),
        (0, json!([]))
    );
    // It is the new one that is shown, although it comes first.
    assert_eq!(saved.judge(&(unawaited(22) + &known)), (1, json!(["v_add_f32 v2, v22, v22"])));
    assert_eq!(saved.judge(&(unawaited(20) + &early(0))), (1, json!(["v_mov_b32 v3, v8"])));
    let fewer = saved.check(&[("k.s", &unawaited(20))]).json();
    let fields = ["verdict", "error_count", "known_count", "stale_baseline_entries"];
    assert_eq!(pick(&fewer, &fields), json!(["clean", 0, 1, 1]));
}

#[test]
fn a_known_error_that_gets_worse_is_new_and_one_that_gets_better_is_not() {
    let saved = Saved::of(&[("k.s", &early(2))]);
    assert_eq!([1, 2, 3].map(|nops| saved.judge(&early(nops)).0), [1, 0, 0]);
}

#[test]
fn a_known_error_hides_no_new_one_that_its_cure_would_serve() {
    let code = |wait| {
        format!(
            "global_load_dword v4, v[0:1], off\nglobal_load_dword v5, v[0:1], off\n\
             v_mov_b32 v2, v5\n{wait}\nv_mul_f32 v3, v4, v4\n"
        )
    };
    let saved = Saved::of(&[("k.s", &code("s_waitcnt vmcnt(0)"))]);
    assert_eq!(saved.judge(&code("")), (1, json!(["v_mul_f32 v3, v4, v4"])));
    let masked = Saved::of(&[("k.s", &code(""))]);
    assert_eq!(masked.check(&[("k.s", &code(""))]).json()["known_count"], 1);
    assert_eq!(masked.judge(&code("").replace("v_mov_b32 v2, v5", "")).0, 0);
}

#[test]
fn kernels_of_one_name_do_not_lend_each_other_their_errors() {
    let (one, two) = (unawaited(20), unawaited(20) + &unawaited(21));
    let saved = Saved::of(&[("a/k.s", &one), ("b/k.s", &two)]);
    assert_eq!(saved.check(&[("x/a/k.s", &one), ("x/b/k.s", &two)]).code, 0);
    assert_eq!(saved.check(&[("q/k.s", &two), ("r/k.s", &one)]).code, 0);
    assert_eq!(saved.check(&[("a/k.s", &two)]).code, 1);
    assert_eq!(saved.check(&[("a/k.s", &one), ("b/k.s", &two), ("c/k.s", &one)]).code, 1);
}

#[test]
fn the_file_is_the_same_for_another_folder_or_triton_hash_and_has_errors_only() {
    let warned = "ds_read_b32 v3, v1\nds_read_b32 v3, v1\ns_waitcnt lgkmcnt(0)\n";
    let cache = |hash: &str| {
        let folder = Folder::new();
        for (config, code) in [("1", unawaited(3)), ("2", unawaited(3).repeat(2) + warned)] {
            let resources =
                ".amdhsa_next_free_vgpr 8\n.amdhsa_next_free_sgpr 8\n.amdhsa_accum_offset 8";
            let text = listing("gfx942", "k", resources, ".wavefront_size: 64");
            folder
                .write(&format!("{hash}{config}/k.amdgcn"), text.replace("v_mov_b32 v0, 0", &code));
            let launch = json!({"name": "k", "hash": format!("{hash}{config}"), "shared": 0, "num_warps": 4});
            folder.write(&format!("{hash}{config}/k.json"), launch.to_string());
        }
        folder
    };
    let (old, new) = (cache("aaaaaaaa"), cache("bbbbbbbb"));
    let saved = Saved::of_path(old.path(), 0);
    assert_eq!(saved.text(), Saved::of_path(new.path(), 0).text());
    assert!(!saved.text().contains("overwritten") && saved.text().lines().count() == 4);
    let found = check_json(new.path(), &["--baseline", &saved.path]);
    assert_eq!((found.code, found.rules()), (0, vec!["C2 warning".into()]));
    assert!(found.findings()[0]["triton_hash"].as_str().unwrap().starts_with('b'));
    assert_eq!(check_json(new.path(), &["--baseline", &saved.path, "--deny=warnings"]).code, 1);
}

#[test]
fn a_baseline_does_not_make_unread_code_clean() {
    let code = unawaited(20) + "v_frobnicate v0\n";
    let saved = Saved::of_path(folder_of(&[("k.s", &code)]).path(), 2);
    let found = saved.check(&[("k.s", &code)]);
    assert_eq!(
        (found.code, pick(&found.json(), &["verdict", "known_count"])),
        (2, json!(["cannot_tell", 1]))
    );
}

#[test]
fn the_first_version_opens_however_it_was_saved() {
    let (folder, input) = (Folder::new(), data("reports/asm_mfma.s"));
    let text = String::from_utf8(read("saved/baseline-1.json")).unwrap();
    let utf16 = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let pretty = format!("{:#}", serde_json::from_str::<Value>(&text).unwrap());
    for bytes in [text.clone().into_bytes(), utf16, pretty.replace('\n', "\r\n").into_bytes()] {
        let path = folder.write("known.json", bytes);
        run(&["check", &input, "--baseline", &path]).prints(0, &["No new error", "2 known"]);
        run(&["check", &input, "--save-baseline", &path]).prints(0, &["Wrote 2 errors"]);
    }
    let line = text.lines().nth(1).unwrap();
    for (bad, cause) in [
        (text.replace("\"version\":1", "\"version\":2"), "its version is 2"),
        (text[..text.len() / 2].into(), "damaged"),
        (text.replace("\"count\":1", "\"count\":9"), "entry 1 has other places"),
        (text.replace(line, &line.repeat(2)), "entry 2 repeats"),
        (String::from_utf8(read("saved/scan-1.json")).unwrap(), "no baseline of findings"),
        (String::new(), "no baseline of findings"),
    ] {
        run(&["check", &input, "--baseline", &folder.write("bad.json", bad)])
            .complains(2, &["bad.json", cause]);
    }
}

#[test]
fn a_baseline_replaces_only_a_baseline_and_only_after_all_was_read() {
    let folder = folder_of(&[("k.s", &unawaited(20))]);
    let (input, other) = (format!("{}/k.s", folder.path()), folder.write("notes", "mine"));
    let saved = Saved::of(&[("k.s", &early(0))]);
    for (inputs, output, cause) in [
        (&[&*input][..], &input, "it is an input"),
        (&[folder.path()], &input, "it is no baseline"),
        (&[&*input], &other, "it is no baseline"),
        (&[&*input, "missing.co"], &saved.path, "not every input was read"),
    ] {
        let before = std::fs::read(output).unwrap();
        run(&[&["check", "--save-baseline", output], inputs].concat())
            .complains(2, &[output, cause]);
        assert_eq!(std::fs::read(output).unwrap(), before);
    }
}

#[test]
fn many_findings_lead_with_their_patterns_and_fit_a_screen() {
    let opcodes = ["add", "sub", "subrev", "mul", "min", "max", "fmac"];
    let loads = ["dword", "ubyte", "sbyte", "ushort", "sshort", "short_d16", "ubyte_d16"];
    let mut code = unawaited(20).repeat(30) + &early(0);
    for (opcode, load) in opcodes.iter().flat_map(|opcode| loads.map(|load| (opcode, load))) {
        code += &unawaited(20).replace("add", opcode).replace("dword", load);
    }
    let found = run_on_code("check", "gfx942", &code, &[]);
    let first = "31 global_load_dword -> v_add_f32 k line 3";
    found.prints(
        1,
        &["79 C1 load-result-read, 31 of 49 patterns", first, "1 M1", "80 errors (1 shown"],
    );
    assert!(
        found.out.trim_start().starts_with("ERRORS") && found.out.lines().count() <= 50,
        "{}",
        found.out
    );
    assert!(found.out.lines().all(|line| line.len() <= 100));
    let patterns =
        run_on_code("check", "gfx942", &code, &["--format=json"]).json()["patterns"].clone();
    assert_eq!(patterns.as_array().unwrap().len(), 50);
    assert_eq!(
        pick(&patterns[0], &["rule_id", "pattern", "count", "functions"]),
        json!(["C1", "global_load_dword -> v_add_f32", 31, 1])
    );
}

#[test]
fn a_few_errors_among_many_warnings_are_shown_in_full() {
    let code = "ds_read_b32 v3, v1\n".repeat(40) + &unawaited(20) + &unawaited(21);
    let found = run_on_code("check", "gfx942", &code, &[]);
    found.prints(1, &["WARNINGS", "2 errors and 39 warnings (2 shown"]);
    assert_eq!(found.out.matches("help: insert").count(), 2);
}

#[test]
fn the_summary_says_when_notes_are_hidden() {
    let path = data("reports/shared_accumulator.s");
    let notes = check_json(&path, &["--profile=strict"]).json();
    assert!(notes["note_count"] != 0 && notes["hidden_note_count"] == 0);
    assert_eq!(check_json(&path, &[]).json()["hidden_note_count"], notes["note_count"]);
    run(&["check", &path]).prints(0, &["hidden; --profile strict shows"]);
    assert!(!run_on_code("check", "gfx942", "s_endpgm", &[]).out.contains("hidden"));
}

#[test]
fn a_fingerprint_is_the_same_in_every_release() {
    let found = check_json(&data("reports/asm_mfma.s"), &["-k", "^bad"]).findings();
    assert_eq!(found[0]["fingerprint"], "08c0d7fea47b7436");
}

#[test]
fn sarif_groups_a_pattern_in_a_kernel_and_always_has_a_region() {
    let results =
        |path: &str| run(&["check", path, "--format=sarif"]).json()["runs"][0]["results"].clone();
    let folder = folder_of(&[("a.s", &unawaited(20).repeat(3)), ("b.s", &unawaited(20))]);
    let found = results(folder.path());
    let [three, one] = found.as_array().unwrap().as_slice() else { panic!("{found}") };
    assert_eq!([&three["occurrenceCount"], &one["occurrenceCount"]], [3, 1]);
    assert_eq!(three["relatedLocations"].as_array().unwrap().len(), 3);
    assert_ne!(three["partialFingerprints"], one["partialFingerprints"]);
    let moved = folder_of(&[("c.s", &format!("s_nop 0\n{}", unawaited(21)))]);
    assert_eq!(results(moved.path())[0]["partialFingerprints"], three["partialFingerprints"]);
    let binary = results(&data("ends/zeroed.co"));
    assert_eq!(binary[0]["locations"][0]["physicalLocation"]["region"]["startLine"], 1);
}

#[test]
fn sarif_keeps_the_errors_within_githubs_limit_and_says_what_it_left_out() {
    let warned = |n| format!("k{n}:\nds_read_b32 v3, v1\nds_read_b32 v3, v1\ns_endpgm\n");
    let code = format!(
        "s_endpgm\n{}last:\n{}s_endpgm",
        String::from_iter((0..5010).map(warned)),
        unawaited(20)
    );
    let found = run_on_code("check", "gfx942", &code, &["--format=sarif"]);
    found.complains(1, &["leaves out 11 findings"]);
    let log = &found.json()["runs"][0];
    assert_eq!(
        (log["results"].as_array().unwrap().len(), &log["results"][0]["level"]),
        (5000, &json!("error"))
    );
    assert!(
        log["invocations"][0]["toolExecutionNotifications"].to_string().contains("11 findings")
    );
}
