//! `memory`: measured and derived answers, real races, and what it says that it could not see.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::{Folder, Run, corpus, pick, read_text, rows, run, unzip};

/// `code` as a kernel with 1 KiB of LDS. s[4:5] is a pointer, and s6 an integer argument.
fn kernel(gpu: &str, code: &str) -> String {
    let accum_offset = if gpu.starts_with("gfx9") { ".amdhsa_accum_offset 32" } else { "" };
    format!(
        ".amdgcn_target \"amdgcn-amd-amdhsa--{gpu}\"\n.text\n.type k,@function\nk:\n\
         s_load_dwordx4 s[4:7], s[0:1], 0\n{code}\ns_endpgm\n.rodata\n.amdhsa_kernel k\n\
         .amdhsa_next_free_vgpr 64\n.amdhsa_next_free_sgpr 32\n{accum_offset}\n\
         .amdhsa_user_sgpr_kernarg_segment_ptr 1\n.amdhsa_group_segment_fixed_size 1024\n.end_amdhsa_kernel\n\
         .amdgpu_metadata\n---\namdhsa.version: [1, 2]\namdhsa.kernels:\n- .name: k\n  .symbol: k.kd\n  .args:\n\
         \x20 - {{ .offset: 0, .size: 8, .value_kind: global_buffer }}\n\
         \x20 - {{ .name: n, .offset: 8, .size: 4, .value_kind: by_value }}\n...\n.end_amdgpu_metadata\n"
    )
}

fn memory(path: &str, options: &[&str]) -> Run {
    run(&[&["memory", path, "--no-config"], options].concat())
}

pub fn run_kernel(gpu: &str, code: &str, options: &[&str]) -> Run {
    let folder = Folder::new();
    memory(&folder.write("k.s", kernel(gpu, code)), &[options, &["--format=json"]].concat())
}

fn listings() -> Folder {
    let folder = Folder::new();
    unzip("memory/listings.zip")
        .into_iter()
        .for_each(|(name, bytes)| drop(folder.write(&name, bytes)));
    folder
}

fn answer(found: &Run, quantity: &str) -> Value {
    let (kernel, rules) = (found.kernels().remove(0), found.rules());
    let has = |rule: &str| rules.iter().any(|it| it == rule);
    match quantity {
        "race" if has("L1 error") => "no-barrier".into(),
        "race" if has("L2 error") || has("L3 error") => "no-wait".into(),
        "race" if rules.iter().all(|it| it.starts_with("L4")) => "none".into(),
        "outside" => if has("L4 warning") { "yes" } else { "no" }.into(),
        "read_cycles" | "write_cycles" => {
            let accesses = kernel["accesses"].as_array().unwrap().iter();
            let own = accesses.filter(|it| quantity.starts_with(it["direction"].as_str().unwrap()));
            own.filter_map(|it| it["conflicts"]["cycles"].as_u64()).sum::<u64>().into()
        }
        "read_extra" | "write_extra" => kernel[format!("lds_{quantity}_cycles")].clone(),
        _ => pick(&kernel, &[quantity])[0].clone(),
    }
}

#[test]
fn each_measured_or_derived_value_is_found() {
    let (folder, rows) = (listings(), rows(&read_text("memory/expected.csv")));
    assert_eq!(rows.len(), 198);
    let mut runs = BTreeMap::new();
    for row in rows {
        let file = row["file"].replace(".hip", &format!(".{}.s", row["target"]));
        let mut options =
            vec![format!("-k^{}$", row["kernel"]), format!("--workgroup-size={}", row["block"])];
        options.extend(
            row["args"]
                .split_whitespace()
                .map(|it| format!("--arg={it}"))
                .chain(["--format=json".into()]),
        );
        let found = runs.entry((file.clone(), options.clone())).or_insert_with(|| {
            memory(
                &format!("{}/{file}", folder.path()),
                &Vec::from_iter(options.iter().map(String::as_str)),
            )
        });
        let answer =
            answer(found, &row["quantity"]).to_string().replace('"', "").replace("null", "unknown");
        assert!(
            answer == row["value"] || (row["value"] == "any" && answer != "none"),
            "{answer}: {row:?}"
        );
    }
}

#[test]
fn the_race_of_triton_3_8_has_its_witness_and_its_fix() {
    let folder = listings();
    let path = format!("{}/pingpong_triton380.amdgcn", folder.path());
    let witness =
        ["line 325 | ds_read2_b32", "line 354 | s_barrier", "line 395 | ds_write2st64_b32"];
    memory(&path, &[])
        .prints(1, &[&witness[..], &["insert before line 354: s_waitcnt lgkmcnt(0)"]].concat());
    memory(&path.replace("380", "390"), &[]).prints(0, &["No error", "Silence is no proof"]);

    let mut lines: Vec<String> =
        std::fs::read_to_string(&path).unwrap().lines().map(Into::into).collect();
    lines.insert(353, "s_waitcnt lgkmcnt(0)".into());
    let mended = Folder::new();
    let options = ["--workgroup-size=512", "--dynamic-lds=64k"];
    memory(&mended.write("k.s", lines.join("\n")), &options).prints(0, &["No error in 1 kernel"]);
}

#[test]
fn a_store_or_a_copy_that_passes_a_barrier_is_found_there() {
    let folder = listings();
    let cases = [
        ("back_edge_bad", "256", Some((21, "s_waitcnt lgkmcnt(0)"))),
        ("back_edge_good", "256", None),
        ("async_bad_no_wait", "128", Some((15, "s_wait_asynccnt 0"))),
        ("async_bad_late_wait", "128", Some((15, "s_wait_asynccnt 0"))),
        ("async_good", "128", None),
    ];
    for (name, size, expected) in cases {
        let path = format!("{}/{name}.s", folder.path());
        let found = memory(&path, &["--format=json", "--workgroup-size", size]);
        let places: Vec<_> = found
            .findings()
            .iter()
            .map(|it| pick(it, &["listing_line", "fix", "severity"]))
            .collect();
        assert_eq!(
            places,
            Vec::from_iter(expected.map(|(line, fix)| json!([line, [fix], "error"]))),
            "{name}"
        );
        // Without a known size, the same is a warning.
        let assumed = memory(&path, &["--format=json"]);
        assert_eq!((assumed.code, assumed.findings().len()), (0, places.len()), "{name}");
    }
}

#[test]
fn the_corpus_is_resolved_and_clean_as_text_and_as_machine_code() {
    let folder = Folder::new();
    unzip("corpus.zip").into_iter().for_each(|(name, bytes)| drop(folder.write(&name, bytes)));
    let fields = [
        "lds_instructions",
        "lds_instructions_resolved",
        "global_instructions",
        "global_instructions_resolved",
        "lds_read_extra_cycles",
        "lds_write_extra_cycles",
        "load_lines",
        "store_lines",
    ];
    for set in corpus::sets() {
        let [text, binary] = ["amdgcn", "hsaco"].map(|ending| {
            let found =
                memory(&format!("{}/{}.{ending}", folder.path(), set.name), &["--format=json"]);
            assert_eq!((found.code, found.findings()), (0, vec![]), "{}", set.name);
            pick(&found.kernels()[0], &fields)
        });
        assert!(
            text == binary && text[0] == text[1] && text[2] == text[3],
            "{}: {text} {binary}",
            set.name
        );
    }
    let paged = corpus::sets()
        .into_iter()
        .find(|set| set.name.starts_with("paged") && set.gpu == "gfx942")
        .unwrap();
    let path = format!("{}/{}.amdgcn", folder.path(), paged.name);
    memory(&path, &[]).prints(
        0,
        &["16 x ds_read2_b64", "lanes 0-15 are 256 bytes apart", "from 256 to 264 bytes"],
    );

    let hottest = |options: &[&str]| {
        run(&[&["timeline", &path, "--format=json"], options].concat()).loops().remove(0)
    };
    let (known, without) = (hottest(&[]), hottest(&["--lds-conflict-ways=1"]));
    assert_eq!(
        (&known["lds_extra_cycles"], &without["lds_extra_cycles"]),
        (&json!(1920), &json!(0))
    );
    assert!(known["unit_cycles"]["lds"].as_u64() > without["unit_cycles"]["lds"].as_u64());
    run(&["timeline", &path]).prints(0, &["their bank conflicts add 1920"]);
}

#[test]
fn a_conflict_names_its_pattern_its_evidence_and_its_cures() {
    let folder = listings();
    let path = format!("{}/banks.gfx942.s", folder.path());
    let phrases = [
        "lanes 0-31 are 128 bytes apart",
        "measured (SHARK)",
        "from 128 to 132 bytes",
        "row % 32",
        "PHASE",
    ];
    memory(&path, &["-k", "transpose_plain", "--workgroup-size=32,8", "--lanes=8"])
        .prints(0, &phrases);
    let column = "v_lshlrev_b32 v1, 7, v0\nds_read_b32 v2, v1";
    for (gpu, evidence) in [
        ("gfx1100", "measured"),
        ("gfx1030", "assumed"),
        ("gfx1151", "assumed"),
        ("gfx950", "disputed"),
    ] {
        let kernel = run_kernel(gpu, column, &["--workgroup-size=8"]).kernels().remove(0);
        assert_eq!(
            pick(&kernel["accesses"][0]["conflicts"], &["ways", "evidence"]),
            json!([8, evidence]),
            "{gpu}"
        );
    }
}

#[test]
fn a_pattern_that_rests_on_a_trial_value_names_its_argument() {
    let folder = listings();
    let path = format!("{}/global.gfx942.s", folder.path());
    memory(&path, &["-k", "strided"])
        .prints(0, &["are 2048 bytes apart", "this depends on argument 2"]);
    let given = memory(&path, &["-k", "strided", "--arg", "2=0x40"]);
    given.prints(0, &["are 256 bytes apart", "Given: 2=0x40"]);
    assert!(!given.out.contains("depends on"));
    memory(&path, &["-k", "gather"])
        .prints(0, &["its address depends on what global_load_dword", "an unknown number"]);
    for unfit in ["7=1", "stride=1", "2=0x100000000"] {
        memory(&path, &["-k", "strided", "--arg", unfit])
            .complains(2, &["no kernel has such an argument"]);
    }
    memory(&path, &["--arg", "2"]).complains(2, &["expected POSITION=VALUE"]);
}

/// Each wave writes its own words, and reads those of the other.
const WRITE: &str =
    "v_lshlrev_b32 v1, 2, v0\nv_xor_b32 v2, 256, v1\nds_write_b32 v1, v0\ns_waitcnt lgkmcnt(0)";
const READ: &str = "ds_read_b32 v3, v2";

fn rules(gpu: &str, between: &str, options: &[&str]) -> (u8, Vec<String>) {
    let write = if gpu == "gfx1250" {
        WRITE.replace("s_waitcnt lgkmcnt(0)", "s_wait_dscnt 0")
    } else {
        WRITE.into()
    };
    let found = run_kernel(
        gpu,
        &format!("{write}\n{between}\n{READ}"),
        &[options, &["--workgroup-size=128"]].concat(),
    );
    (found.code, found.rules())
}

#[test]
fn a_race_is_an_error_only_if_it_rests_on_nothing_that_was_tried_or_guessed() {
    let (error, warning) = ((1, vec!["L1 error".into()]), (0, vec!["L1 warning".into()]));
    let skipped_if = |test: &str| format!("{test}\ns_cbranch_scc1 behind\ns_barrier\nbehind:");
    assert_eq!(rules("gfx942", "s_barrier", &[]), (0, vec![]));
    assert_eq!(rules("gfx942", "", &[]), error);
    assert_eq!(rules("gfx942", &skipped_if("s_cmp_gt_u32 s6, 100"), &[]), error);
    assert_eq!(rules("gfx942", &skipped_if("s_cmp_eq_u32 s6, 512"), &[]), warning);
    assert_eq!(rules("gfx942", &skipped_if("s_cmp_eq_u32 s6, 512"), &["--arg=n=512"]), error);
    assert_eq!(rules("gfx942", &skipped_if("s_cmp_eq_u32 s2, 3"), &["--group-id=3"]), error);
    assert_eq!(
        rules("gfx942", "s_cmp_eq_u32 s20, 0\ns_cbranch_scc1 behind\ns_nop 0\nbehind:", &[]),
        warning
    );
}

#[test]
fn a_wave_must_wait_for_its_own_copy() {
    let copy = "v_lshlrev_b32 v1, 2, v0\ns_mov_b32 m0, 0\nglobal_load_lds_dword v1, s[4:5]";
    let other = "global_load_dword v5, v1, s[4:5]";
    let found = |wait: &str| {
        run_kernel(
            "gfx942",
            &format!("{copy}\n{other}\n{wait}\nds_read_b32 v3, v1"),
            &["--workgroup-size=64"],
        )
    };
    assert_eq!(
        pick(&found("").findings()[0], &["rule", "fix"]),
        json!(["lds-race-own-copy", ["s_waitcnt vmcnt(1)"]])
    );
    assert_eq!(found("s_waitcnt vmcnt(1)").rules(), [""; 0]);
}

#[test]
fn synchronisation_that_is_not_modelled_gives_cannot_tell() {
    let polling = "v_mov_b32 v6, 1000\npoll:\nds_read_b32 v5, v6\ns_waitcnt lgkmcnt(0)\nv_cmp_eq_u32 vcc, 0, v5\ns_cbranch_vccnz poll";
    let named = "s_barrier_signal 1\ns_barrier_wait 1";
    for (gpu, between) in
        [("gfx942", polling), ("gfx942", "s_swappc_b64 s[30:31], s[20:21]"), ("gfx1250", named)]
    {
        assert_eq!(rules(gpu, between, &[]), (2, vec![]), "{between}");
        assert_eq!(rules(gpu, between, &["--allow=not-covered"]), (0, vec![]), "{between}");
    }
    let folder = Folder::new();
    memory(
        &folder.write("k.s", kernel("gfx900", READ).replace(".amdhsa_accum_offset 32", "")),
        &[],
    )
    .prints(2, &["Not covered on gfx900"]);
    memory(&folder.write("bare.s", READ), &["--gpu=gfx942"])
        .complains(2, &["no kernel descriptor"]);
}

#[test]
fn an_endless_loop_ends_at_the_budget_and_gives_no_sums() {
    let code =
        "v_lshlrev_b32 v1, 2, v0\nagain:\nv_add_u32 v1, 4, v1\nds_read_b32 v2, v1\ns_branch again";
    let kernel = run_kernel("gfx942", code, &["--workgroup-size=64"]).kernels().remove(0);
    assert_eq!(pick(&kernel, &["reached_budget", "lds_read_extra_cycles"]), json!([true, null]));
}

#[test]
fn bounds_follow_the_dynamic_lds() {
    let behind = "v_lshlrev_b32 v1, 2, v0\nds_read_b32 v2, v1 offset:1024";
    let found = |options: &[&str]| {
        run_kernel("gfx942", behind, &[options, &["--workgroup-size=64"]].concat())
    };
    assert_eq!(
        (found(&[]).rules().len(), &found(&[]).kernels()[0]["touched_dynamic_lds_bytes"]),
        (0, &json!(256))
    );
    assert_eq!(found(&["--dynamic-lds=256"]).rules(), [""; 0]);
    assert_eq!(found(&["--dynamic-lds=252"]).rules(), ["L4 warning"]);
}

#[test]
fn waivers_and_baselines_work_as_in_check() {
    let folder = Folder::new();
    let path = folder.write("k.s", kernel("gfx942", &format!("{WRITE}\n{READ}")));
    let config = folder
        .write("c.toml", "[[check.waiver]]\nrule = \"lds-race-no-barrier\"\nreason = \"benign\"\n");
    run(&["memory", &path, "--workgroup-size=128", "--config", &config]).prints(0, &["1 waived"]);
    assert!(!run(&["check", &path, "--config", &config]).err.contains("accepted nothing"));

    let baseline = format!("{}/known.json", folder.path());
    memory(&path, &["--workgroup-size=128", "--save-baseline", &baseline])
        .prints(0, &["Wrote 1 error"]);
    memory(&path, &["--workgroup-size=128", "--baseline", &baseline]).prints(0, &["1 known"]);
    let worse = folder.write(
        "k.s",
        kernel("gfx942", &format!("{WRITE}\n{READ}\ns_barrier\nds_write_b16 v1, v0")),
    );
    memory(&worse, &["--workgroup-size=128", "--baseline", &baseline]).prints(1, &["1 new error"]);
    memory(&path, &["--workgroup-size=128", "--format=sarif"]).prints(1, &["lds-race-no-barrier"]);
}

#[test]
#[ignore = "needs clang"]
fn calls_are_followed_in_listings_objects_and_linked_code() {
    let source = "__attribute__((noinline)) void put(volatile local int *s, int x) { s[32 * x] = x; }\n\
        __attribute__((noinline)) int get(volatile local int *s, int x) { put(s, x); return s[32 * (x ^ 64)]; }\n\
        __attribute__((reqd_work_group_size(128, 1, 1))) kernel void k(global int *out) {\n\
        local int s[4096]; int x = __builtin_amdgcn_workitem_id_x(); out[x] = get(s, x); }";
    let folder = Folder::new();
    for gpu in ["gfx90a", "gfx942", "gfx1100", "gfx1250"] {
        for flags in [&["-S"][..], &["-c"], &[], &["-O0", "-S"]] {
            let found = memory(
                &crate::compile(&folder.write("k.cl", source), gpu, &[flags, &["-w"]].concat()),
                &["--format=json"],
            );
            let extra_cycles = if gpu == "gfx1250" { 4 * 15 } else { 4 * 31 };
            assert_eq!(found.rules(), ["L1 error"], "{gpu} {flags:?}: {found:?}");
            assert_eq!(
                found.kernels()[0]["lds_write_extra_cycles"],
                extra_cycles,
                "{gpu} {flags:?}"
            );
        }
    }
}

#[test]
fn the_suggested_barrier_cures_a_race_across_a_back_edge() {
    let (folder, text) = (Folder::new(), read_text("memory/transpose.s"));
    let options = ["--workgroup-size=32,8", "--arg=2=4", "--format=json"];
    let finding = memory(&folder.write("k.s", &text), &options).findings().remove(0);
    let mut lines: Vec<&str> = text.lines().collect();
    let at = finding["listing_line"].as_u64().unwrap() as usize - 1;
    lines.splice(at..at, finding["fix"].as_array().unwrap().iter().map(|it| it.as_str().unwrap()));
    assert_eq!(memory(&folder.write("k.s", lines.join("\n")), &options).rules(), [""; 0]);
}

#[test]
fn the_timeline_takes_the_shape_that_is_given() {
    let path = crate::data("memory/transpose.s");
    let extra_cycles = |shape| {
        run(&["timeline", &path, "--format=json", "--workgroup-size", shape]).loops()[0]["lds_extra_cycles"].clone()
    };
    // Each of the four reads has two phases, and these have 32 or 8 rows on one bank. The four writes of eight
    // columns by four rows have four.
    assert_eq!([extra_cycles("32,8"), extra_cycles("8,32")], [4 * 2 * 31, 4 * 2 * (7 + 3)]);
}
