//! `diff`: the comparison of code, and baselines.

use serde_json::{Value, json};

use crate::diff::{JSON, between, changes, diff};
use crate::{Folder, data, listing, pick, read_text, repository, run, scan_json, without_place};

const DENY: &[&str] = &["--deny", "slower-loop"];

fn loops() -> [String; 2] {
    ["old", "new"].map(|side| data(&format!("diff/loop_{side}.co")))
}

fn baseline(path: &str) -> String {
    let saved = run(&["scan", path, "--format", "baseline"]);
    assert_eq!(saved.code, 0, "{saved:?}");
    saved.out
}

#[test]
fn a_slower_loop_leads_the_row_and_fails_when_it_is_denied() {
    let [old, new] = loops();
    diff(&old, &new, &[])
        .prints(0, &["0 hot loop 3.", "x slower", "1 with worse code, which --deny would fail"]);
    let found = changes(&diff(&old, &new, JSON));
    assert_eq!(pick(&found[0], &["causes", "warnings"]), json!([[], ["slower_loop"]]));
    diff(&old, &new, DENY).prints(1, &["FAIL: 1 regression"]);
    diff(&new, &old, DENY).prints(0, &["% of the time"]);
    assert!(!diff(&old, &new, &["--no-code"]).out.contains("hot loop"));
    diff(&old, &new, &["--deny", "scratch"]).complains(2, &["is none of slower_loop"]);
}

#[test]
fn a_budget_limits_the_slowdown_and_a_waiver_accepts_it() {
    let ([old, new], folder) = (loops(), Folder::new());
    let judge = |config: &str, options: &[&str]| {
        let config = folder.write("gfxlens.toml", format!("{config}\nreason = 'why'"));
        diff(&old, &new, &[&["--config", &config], options].concat())
    };
    judge("[[diff.budget]]\nmax_loop_slowdown_percent = 50", &["--no-code"])
        .prints(1, &["% is over max_loop_slowdown_percent = 50"]);
    judge("[[diff.budget]]\nmax_loop_slowdown_percent = 500", DENY)
        .prints(0, &["accepted: hot loop"]);
    judge("[[diff.budget]]\nkernel = 'total'\ndeny = ['slower_loop']", &[]).prints(1, &["FAIL"]);
    judge("[[diff.budget]]\nkernel = 'other'\ndeny = ['slower_loop']", &[]).prints(0, &["PASS"]);
    judge("[[diff.waiver]]\ncause = 'slower_loop'", DENY).prints(0, &["accepted: hot loop"]);
}

#[test]
fn waterfall_loops_and_serialised_loads_are_seen_whatever_the_counts() {
    let judge = |prefix: &str| {
        let [old, new] =
            ["old", "new"].map(|side| data(&format!("diff/waterfall/{prefix}{side}.s")));
        assert_eq!(diff(&old, &new, DENY).code, 1);
        diff(&old, &new, &[])
    };
    judge("").prints(0, &["x slower, new waterfall", "waterfall: 0 -> 8 instances"]);
    judge("same_counts_").prints(0, &["x slower", "1 changed"]);
}

/// A kernel whose loop has `body`.
fn looping(body: &str) -> [String; 1] {
    let directives = ".amdhsa_next_free_vgpr 16\n.amdhsa_next_free_sgpr 8\n.amdhsa_accum_offset 16";
    [listing("gfx942", "k", directives, "")
        .replace("v_mov_b32 v0, 0", &format!(".L1:\n{body}s_cbranch_scc0 .L1"))]
}

const STEP: &str = "global_load_dword v1, v0, s[0:1]\ns_waitcnt vmcnt(0)\nv_add_f32 v2, v2, v1\n";

#[test]
fn an_unrolled_loop_is_compared_for_the_same_work() {
    let unrolled = between(&looping(STEP), &looping(&STEP.repeat(4)), &[DENY, JSON].concat());
    assert_eq!((unrolled.code, changes(&unrolled).len()), (0, 0), "{unrolled:?}");
    // Fewer cycles for an iteration, but for a quarter of the work.
    let together =
        "global_load_dword v1, v0, s[0:1]\n".repeat(3) + STEP + &"v_add_f32 v2, v2, v1\n".repeat(3);
    between(&looping(&together), &looping(STEP), DENY)
        .prints(1, &["x slower", "does 25% of the work"]);
}

#[test]
fn other_work_cannot_be_told_and_does_not_pass_a_gate() {
    let (old, new) =
        (looping(STEP), looping(&(STEP.repeat(2) + &"v_add_f32 v2, v2, v1\n".repeat(5))));
    between(&old, &new, &[]).prints(0, &["hot loop changed: cannot tell", "does other work"]);
    between(&old, &new, DENY).complains(2, &["1 kernel was not wholly compared"]);
    between(&old, &looping(&format!("{STEP}.long 0xffffffff\n")), DENY)
        .complains(2, &["not all instructions are understood"]);
}

#[test]
fn a_loop_around_another_is_compared_only_while_both_do_the_same_work() {
    let nest = |outer: &str, steps: usize| {
        let inner = "v_add_f32 v3, v3, v2\n".repeat(steps);
        looping(&format!("{}.L2:\n{inner}s_cbranch_vccz .L2\n", outer.repeat(16)))
    };
    let overlapped = STEP.replace("s_waitcnt vmcnt(0)\n", "");
    between(&nest(&overlapped, 1), &nest(STEP, 1), DENY).prints(1, &["x slower"]);
    between(&nest(STEP, 1), &nest(STEP, 4), DENY).complains(2, &["does other work"]);
}

#[test]
fn twice_the_warps_on_the_same_tiles_do_half_the_work_each() {
    let [old, new] =
        [(4, STEP.repeat(2)), (8, format!("{STEP}v_add_f32 v2, v2, v1\n"))].map(|(warps, body)| {
            let folder = Folder::new();
            folder.write("a/k.amdgcn", &looping(&body)[0]);
            folder.write(
                "a/k.json",
                json!({ "name": "k", "hash": "abcdef", "shared": 0, "num_warps": warps })
                    .to_string(),
            );
            folder.write("a/k.ttir", "tensor<64x8x!tt.ptr<f16>>");
            folder
        });
    let found = changes(&diff(old.path(), new.path(), JSON));
    let code = &found[0]["code"];
    let [old, new] = ["old", "new"].map(|side| code[side]["loop_cycles"].as_f64().unwrap());
    assert_eq!(code["loop_work_percent"], 50);
    assert!(code["loop_time_percent"].as_f64().unwrap() >= (200.0 * new / old).floor(), "{code}");
}

#[test]
fn a_baseline_gives_the_answers_of_its_build() {
    let folder = Folder::new();
    let spills = ["4", "8"].map(|waves| data(&format!("reports/spill.waves{waves}.co")));
    let waterfall = ["old", "new"].map(|side| data(&format!("diff/waterfall/{side}.s")));
    for [old, new] in [loops(), spills, waterfall] {
        let answer = |old: &str, new: &str| {
            let mut change = changes(&diff(old, new, &[DENY, JSON].concat())).remove(0);
            change["code"]["lines"].take();
            // A baseline has no places.
            for idiom in change["code"]["new_idioms"].as_array_mut().unwrap() {
                *idiom = pick(idiom, &["kind", "old_instances", "new_instances"]);
            }
            (without_place(vec![change["old"].take(), change["new"].take()]), change)
        };
        let saved = [folder.write("old", baseline(&old)), folder.write("new", baseline(&new))];
        assert_eq!(answer(&saved[0], &new), answer(&old, &new));
        assert_eq!(answer(&saved[0], &saved[1]), answer(&old, &new));
    }
    for path in [
        repository("samples/triton-cache"),
        data("formats/libfat.so"),
        data("formats/v2-reserved.co"),
        data("check/gfx700.s"),
    ] {
        let text = baseline(&path);
        assert_eq!(run(&["scan", &path, "--format", "baseline", "-j", "1"]).out, text);
        let count = scan_json(&path, &[]).kernels().len();
        let saved = folder.write("saved", format!("\u{feff}{}", text.replace('\n', "\r\n")));
        let found = diff(&saved, &path, &[DENY, JSON].concat()).json();
        assert_eq!(
            pick(&found, &["verdict", "changes", "kernels_matched"]),
            json!(["pass", [], count]),
            "{path}"
        );
    }
}

#[test]
fn an_idiom_is_new_if_the_same_work_has_more_of_it() {
    let flat = |count: usize| {
        "flat_load_dword v1, v[4:5]\ns_waitcnt vmcnt(0) lgkmcnt(0)\nv_add_f32 v2, v2, v1\n"
            .repeat(count)
    };
    let judge =
        |old: &str, new: &str| between(&looping(old), &looping(new), &["--deny", "new-idiom"]);
    judge(STEP, &flat(1)).prints(1, &["new flat-access", "0 -> 1 instances, as at line"]);
    judge(&(flat(1) + STEP), &flat(2)).prints(1, &["more flat-access"]);
    judge(&flat(1), &flat(4)).prints(0, &["PASS"]);
    judge(&flat(1), STEP).prints(0, &["PASS"]);
}

#[test]
fn a_new_bank_conflict_is_found_in_a_loop_and_without_one_and_against_a_baseline() {
    let (folder, deny) = (Folder::new(), ["--deny", "new_conflict"]);
    let kernel = |address: &str, is_loop: bool| {
        let [text] = looping(&format!(
            "{address}\nds_read_b32 v3, v1\ns_waitcnt lgkmcnt(0)\nv_add_f32 v2, v2, v3\n"
        ));
        let text = text.replace(
            ".end_amdhsa_kernel",
            ".amdhsa_group_segment_fixed_size 32768\n.end_amdhsa_kernel",
        );
        [if is_loop { text } else { text.replace("s_cbranch_scc0 .L1", "") }]
    };
    for is_loop in [true, false] {
        let [old, new] =
            [2, 5].map(|shift| kernel(&format!("v_lshlrev_b32 v1, {shift}, v0"), is_loop));
        between(&old, &new, &deny).prints(1, &["new 8-way bank conflict", "100% -> 800%"]);
        between(&new, &old, &deny).prints(0, &["PASS"]);
        let paths = [folder.write("old.s", &old[0]), folder.write("new.s", &new[0])];
        let saved =
            paths.each_ref().map(|path| folder.write(&format!("{path}.json"), baseline(path)));
        diff(&saved[0], &saved[1], &deny).prints(1, &["new 8-way bank conflict"]);
        let unknown = kernel("v_lshlrev_b32 v1, 5, v9", is_loop);
        between(&old, &unknown, &deny).complains(2, &["some addresses in LDS are not known"]);
        between(&unknown, &new, &deny).complains(2, &["some addresses in LDS are not known"]);
    }
}

/// The file is never regenerated: it stands for what users have stored.
#[test]
fn the_cycles_of_another_version_are_never_compared() {
    let (text, [old, new], folder) = (read_text("saved/kernels-1.json"), loops(), Folder::new());
    let mut document: Value = serde_json::from_str(&text).unwrap();
    document["gfxlens_version"] = "0.0.1".into();
    let foreign = folder.write("kernels.json", document.to_string());
    diff(&data("saved/kernels-1.json"), &old, DENY).prints(0, &["1 kernel matched. "]);
    diff(&foreign, &old, DENY).prints(0, &["1 kernel matched. "]);
    let found = diff(&foreign, &new, &[]);
    found.prints(0, &["another version of gfxlens"]);
    assert!(!found.out.contains("slower") && !found.out.contains("cycles"), "{}", found.out);
    diff(&foreign, &new, DENY).complains(2, &["another version of gfxlens"]);
}

#[test]
fn what_is_no_whole_baseline_does_not_pass() {
    let ([old, _], folder) = (loops(), Folder::new());
    let text = baseline(&old);
    for (text, cause) in [
        (text[..text.len() - 9].into(), "the baseline is damaged"),
        (text.replace("\"version\":1", "\"version\":2"), "its version is 2"),
        (text.replace("[\"total\",", "[\"total\",\"x\","), "in kernel 1 of"),
        (read_text("saved/baseline-1.json"), "a baseline of `check`"),
        (
            run(&["scan", &old, "absent", "--format", "baseline"]).out,
            "the scan was incomplete: absent",
        ),
        (scan_json(&old, &[]).out, "a saved scan has no code"),
    ] {
        diff(&folder.write("saved.json", text), &old, DENY).complains(2, &[cause]);
    }
    run(&["scan", &old, "--format", "baseline", "--spills"]).complains(2, &["only -k and --gpu"]);
}
