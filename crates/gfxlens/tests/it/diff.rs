//! `diff`: pairing, verdicts, saved scans, budgets and waivers.

use serde_json::{Value, json};

use crate::{
    Folder, Run, compile, data, listing, pick, read, read_text, repository, run, scan_json, zip_of,
};

/// A kernel of 256 work-items. `keys` are added to its metadata.
pub fn kernel(gpu: &str, name: &str, vgprs: u32, keys: &str) -> String {
    let directives = format!(".amdhsa_next_free_vgpr {vgprs}\n.amdhsa_next_free_sgpr 16");
    let spills = if keys.contains(".vgpr_spill_count") { "" } else { ".vgpr_spill_count: 0," };
    let keys = format!(".vgpr_count: {vgprs}, .max_flat_workgroup_size: 256, {spills} {keys}");
    listing(gpu, name, &directives, &keys)
}

pub fn plain(name: &str, vgprs: u32) -> String {
    kernel("gfx906", name, vgprs, "")
}

fn spilling(name: &str, spills: u32) -> String {
    kernel("gfx906", name, 64, &format!(".vgpr_spill_count: {spills}"))
}

pub fn build(listings: &[String]) -> Folder {
    let folder = Folder::new();
    for (at, text) in listings.iter().enumerate() {
        folder.write(&format!("{at}.s"), text);
    }
    folder
}

pub fn diff(old: &str, new: &str, options: &[&str]) -> Run {
    let config: &[&str] = if options.contains(&"--config") { &[] } else { &["--no-config"] };
    run(&[&["diff", old, new], config, options].concat())
}

pub fn between(old: &[String], new: &[String], options: &[&str]) -> Run {
    diff(build(old).path(), build(new).path(), options)
}

fn with_config(old: &[String], new: &[String], config: &str) -> Run {
    let folder = Folder::new();
    between(old, new, &["--config", &folder.write("gfxlens.toml", config)])
}

pub fn changes(found: &Run) -> Vec<Value> {
    found.json()["changes"].as_array().unwrap().clone()
}

pub const JSON: &[&str] = &["--format", "json"];

#[test]
fn new_spills_are_a_regression_although_the_occupancy_doubles() {
    let [old, new] = ["4", "8"].map(|waves| data(&format!("reports/spill.waves{waves}.co")));
    let phrases = ["4 -> 8", "0 -> 34", "more spills", "reloads in loops: 0 -> 8", "FAIL"];
    diff(&old, &new, &[]).prints(1, &phrases);
    let found = changes(&diff(&old, &new, JSON));
    assert_eq!(
        pick(&found[0], &["regression", "causes"]),
        json!([true, ["vgpr_spills", "scratch"]])
    );
    // The way back loses waves.
    assert_eq!(changes(&diff(&new, &old, JSON))[0]["causes"], json!(["occupancy"]));
}

#[test]
fn growth_passes_with_its_distance_to_the_cliff_until_it_costs_a_wave() {
    let grown_to = |vgprs| between(&[plain("k", 50)], &[plain("k", vgprs)], &[]);
    grown_to(60).prints(0, &["50 -> 60", "4 VGPRs to the cliff", "PASS"]);
    grown_to(64).prints(0, &["at the cliff", "PASS"]);
    grown_to(65)
        .prints(1, &["4 -> 3", "fewer waves (VGPRs)", "largest workgroup", "FAIL: 1 regression"]);
}

#[test]
fn more_scratch_a_dynamic_stack_and_scalar_spills_each_fail() {
    for (old, new, cause) in [
        (".private_segment_fixed_size: 0", ".private_segment_fixed_size: 16", "scratch"),
        (".uses_dynamic_stack: false", ".uses_dynamic_stack: true", "scratch"),
        (".sgpr_spill_count: 2", ".sgpr_spill_count: 3", "sgpr_spills"),
        (".vgpr_spill_count: 2", ".vgpr_spill_count: 3", "vgpr_spills"),
    ] {
        let [old, new] = [old, new].map(|keys| [kernel("gfx906", "k", 8, keys)]);
        let found = between(&old, &new, JSON);
        assert_eq!((found.code, &changes(&found)[0]["causes"]), (1, &json!([cause])));
        assert_eq!(between(&new, &old, &[]).code, 0);
    }
}

#[test]
fn the_worst_change_comes_first() {
    let old = ["shrinks", "grows", "gains", "spills", "loses", "halves", "goes"];
    let old = old.map(|name| plain(name, if name == "gains" { 80 } else { 56 }));
    let new = [
        plain("comes", 8),
        spilling("comes_spilling", 2),
        plain("shrinks", 49),
        plain("grows", 57),
        plain("gains", 64),
        spilling("spills", 1),
        plain("loses", 65),
        plain("halves", 128),
    ];
    let name = |change: &Value| {
        change[if change["new"].is_null() { "old" } else { "new" }]["name"].clone()
    };
    let names: Value = changes(&between(&old, &new, JSON)).iter().map(name).collect();
    let worst = [
        "halves",
        "loses",
        "spills",
        "goes",
        "gains",
        "comes_spilling",
        "grows",
        "shrinks",
        "comes",
    ];
    assert_eq!(names, json!(worst));
}

#[test]
fn what_vanishes_fails_and_what_is_new_passes() {
    let (one, two) = ([plain("a", 8)], [plain("a", 8), plain("b", 8)]);
    between(&two, &one, &[]).prints(1, &["vanished", "1 gone"]);
    between(&one, &two, &[]).prints(0, &["new", "1 new"]);
    let both = [plain("a", 8), kernel("gfx900", "a", 8, "")];
    between(&both, &one, &[]).prints(1, &["No code is left for gfx900"]);
    between(&both, &one, &["--gpu", "gfx906"]).prints(0, &["PASS"]);
    between(&both, &one, &["--gpu", "gfx900"]).prints(1, &["No code is left for gfx900"]);
    // LLVM drops a kernel that asks for a wave size which the GPU lacks.
    let emptied = diff(&data("reports/spill.waves4.co"), &data("reports/wave32_on_gfx942.co"), &[]);
    emptied.prints(1, &["1 gone"]);
}

#[test]
fn what_could_not_be_read_is_neither_clean_nor_gone() {
    let (folder, good) = (Folder::new(), data("reports/spill.waves4.co"));
    let cut = folder.write("cut.co", &read("reports/spill.waves4.co")[..900]);
    let empty = Folder::new();
    for bad in [&cut, &format!("{}/absent", folder.path()), empty.path()] {
        diff(&good, bad, &[]).complains(2, &[bad]);
        diff(bad, &good, &[]).complains(2, &[bad]);
    }
    diff(&good, &good, &["-k", "nothing"]).complains(2, &["no kernel of it is selected"]);
    // A definite regression wins over the damage beside it.
    folder.write("new.co", read("reports/spill.waves8.co"));
    diff(&good, folder.path(), &[]).complains(1, &["cut.co"]);
}

#[test]
fn kernels_are_paired_across_versions_and_repeated_names() {
    let versioned = |version| format!("_ZN7rocprim17ROCPRIM_{version}_NS4sortIiEEvT_");
    let found = between(&[plain(&versioned(400_000), 60)], &[plain(&versioned(400_500), 70)], JSON);
    assert_eq!(
        changes(&found).iter().map(|each| &each["causes"]).collect::<Vec<_>>(),
        [&json!(["occupancy"])]
    );
    // The files have other names, and come in the other order.
    let (small, large, moved) = (plain("k", 24), plain("k", 120), Folder::new());
    moved.write("a.s", &large);
    moved.write("b.s", &small);
    let swapped = diff(build(&[small.clone(), large.clone()]).path(), moved.path(), JSON);
    assert_eq!((swapped.code, changes(&swapped).len()), (0, 0), "{swapped:?}");
    between(&[small, large.clone()], &[plain("k", 40), large], &[])
        .prints(1, &["24 -> 40", "1 changed"]);
}

#[test]
fn triton_variants_are_paired_whatever_their_hashes() {
    let (cache, rebuilt) = (repository("samples/triton-cache"), Folder::new());
    let copy = |shared: &str| {
        for (at, entry) in std::fs::read_dir(&cache).unwrap().enumerate() {
            let file = |name| std::fs::read(entry.as_ref().unwrap().path().join(name)).unwrap();
            let about = String::from_utf8(file("fa.json")).unwrap();
            let about = about.replace("\"hash\": \"", "\"hash\": \"f").replace("49152", shared);
            rebuilt.write(&format!("{}/fa.json", 9 - at), about);
            rebuilt.write(&format!("{}/fa.hsaco", 9 - at), file("fa.hsaco"));
        }
    };
    copy("49152");
    diff(&cache, rebuilt.path(), &[]).prints(0, &["4 kernels matched. "]);
    copy("70000");
    diff(&cache, rebuilt.path(), &[]).prints(1, &["1 -> 0", "fewer waves (LDS)", "1 changed"]);
}

#[test]
fn every_sample_equals_itself_and_its_saved_scan() {
    let (folder, mut compared) = (Folder::new(), 0);
    let files = std::fs::read_dir(data("formats")).unwrap().map(|each| each.unwrap().path());
    for path in files.chain([data("corpus.zip").into(), repository("samples").into()]) {
        let path = path.to_str().unwrap();
        let scanned = scan_json(path, &["--workgroup-size", "64"]);
        if scanned.code != 0 {
            continue;
        }
        let saved = folder.write("saved.json", &scanned.out);
        for (old, new) in [(path, path), (&saved, path), (path, &saved), (&saved, &saved)] {
            let found = diff(old, new, JSON);
            let matched = json!([[], scanned.kernels().len()]);
            assert_eq!(
                (found.code, pick(&found.json(), &["changes", "kernels_matched"])),
                (0, matched),
                "{path}"
            );
        }
        compared += 1;
    }
    assert!(compared > 40, "{compared}");
}

/// The file is never regenerated: it stands for what users have stored.
#[test]
fn a_scan_of_schema_1_opens_however_it_was_saved() {
    let (text, folder) = (read_text("saved/scan-1.json"), Folder::new());
    for name in ["reports/spill.waves4.co", "formats/libfat.so", "formats/v2-reserved.co"] {
        folder.write(&format!("build/{name}"), read(name));
    }
    let pretty =
        serde_json::to_string_pretty(&serde_json::from_str::<Value>(&text).unwrap()).unwrap();
    let forms: [Vec<u8>; 5] = [
        text.clone().into(),
        format!("\u{feff}{}", text.replace('\n', "\r\n")).into(),
        format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        pretty.into(),
        // The figure of another model is not believed.
        text.replace("\"waves_per_simd\":4", "\"waves_per_simd\":5").into(),
    ];
    assert_ne!(forms[0], forms[4]);
    for bytes in forms {
        let found =
            diff(&folder.write("baseline", bytes), &format!("{}/build", folder.path()), &[]);
        found.prints(0, &["12 kernels matched. ", "PASS"]);
    }
    let worse = diff(&data("saved/scan-1.json"), &data("reports/spill.waves8.co"), &["-k", "sums"]);
    worse.prints(1, &["0 -> 34"]);
}

#[test]
fn a_saved_scan_that_is_not_whole_is_refused() {
    let (text, folder) = (read_text("saved/scan-1.json"), Folder::new());
    let good = data("reports/spill.waves4.co");
    for (text, cause) in [
        (text[..text.len() / 2].into(), "no whole output of `gfxlens scan --format json`"),
        (text.replace("\"schema\":1", "\"schema\":2"), "needs a later release"),
        (run(&["check", &good, "--no-config", "--format", "json"]).out, "missing field `kernels`"),
        (
            run(&["scan", &good, "absent", "--format", "json"]).out,
            "the scan was incomplete: absent",
        ),
    ] {
        diff(&folder.write("saved.json", text), &good, &[]).complains(2, &["saved.json", cause]);
    }
}

#[test]
fn a_budget_accepts_what_is_within_it_and_fails_what_is_not() {
    let budget = "[[diff.budget]]\nkernel = 'gemm*'\nmax_vgpr_spills = 4\nreason = 'faster so'";
    let judge =
        |name, old, new| with_config(&[spilling(name, old)], &[spilling(name, new)], budget);
    judge("gemm", 0, 4).prints(0, &["accepted: more spills (faster so)", "apart from 1 accepted"]);
    judge("gemm", 0, 5).prints(1, &["5 is over max_vgpr_spills = 4"]);
    judge("gemm", 5, 5).prints(1, &["5 is over max_vgpr_spills = 4"]);
    judge("other", 0, 1).complains(1, &["gfxlens.toml: diff.budget number 1 applies to no kernel"]);
    let added = with_config(&[plain("a", 8)], &[plain("a", 8), spilling("gemm", 9)], budget);
    added.prints(1, &["9 is over"]);

    let floor = "[[diff.budget]]\nmin_waves_per_simd = 3\nreason = 'enough'";
    with_config(&[plain("k", 64)], &[plain("k", 84)], floor).prints(0, &["accepted"]);
    with_config(&[plain("k", 64)], &[plain("k", 85)], floor).prints(1, &["2 is under"]);
}

#[test]
fn a_waiver_accepts_its_cause_alone() {
    let waiver = |keys| format!("[[diff.waiver]]\ncause = 'occupancy'\nreason = 'known'\n{keys}");
    let (old, slower) = ([plain("k", 32)], [plain("k", 64)]);
    let waived = with_config(&old, &slower, &waiver("gpu = 'gfx906'"));
    assert_eq!((waived.code, waived.err.as_str()), (0, ""));
    with_config(&old, &[spilling("k", 1)], &waiver("")).prints(1, &["more spills"]);
    with_config(&old, &slower, &waiver("gpu = 'MI300X'")).complains(1, &["accepts nothing"]);
    with_config(&old, &old, &waiver("")).complains(0, &["diff.waiver number 1 accepts nothing"]);
}

#[test]
fn a_slip_in_the_configuration_is_an_error_with_its_line() {
    let same = [plain("k", 8)];
    for (text, cause) in [
        ("[[diff.budget]]\nreason = 'r'\nmax_vgpr = 4", "line 3: unknown field `max_vgpr`"),
        ("[[diff.budget]]\nmax_vgprs = 4", "missing field `reason`"),
        ("[[diff.waiver]]\ncause = 'spill'\nreason = 'r'", "line 2: unknown variant `spill`"),
        ("[[diff.waiver]]\ncause = 'scratch'\nreason = ' '", "needs a reason"),
        ("[[diff.budgets]]", "line 1: unknown field `budgets`"),
    ] {
        with_config(&same, &same, text).complains(2, &["gfxlens.toml", cause]);
    }
}

#[test]
fn names_stay_text_in_markdown() {
    let name = "<img src=x>|*b*`c`[d](e)@f\n# _g_h &lt; http://www.i";
    let found = between(&[plain(name, 8)], &[plain(name, 200)], &["--format", "markdown"]);
    let row =
        r"| &lt;img src=x>\|\*b\*\`c\`\[d\](e)\@f\\n\# \_g_h &amp;lt; http\://www\.i | 10 -> 1 |";
    found.prints(1, &[row, "**FAIL: 1 regression**"]);
    assert!(!found.out.contains('<') && !found.out.contains("\n# g"));
}

#[test]
fn a_tiny_inner_loop_is_not_taken_for_the_hot_loop() {
    let looping = |vgprs, inner: &str| {
        let work = "v_mov_b32 v1, 0\n".repeat(20);
        let code = format!("outer:\n{work}{inner}s_cbranch_scc0 outer");
        let directives = format!(
            ".amdhsa_next_free_vgpr {vgprs}\n.amdhsa_next_free_sgpr 8\n.amdhsa_accum_offset 4"
        );
        [listing("gfx942", "k", &directives, "").replace("v_mov_b32 v0, 0", &code)]
    };
    let found = between(&looping(8, "inner:\ns_cbranch_vccz inner\n"), &looping(16, ""), &[]);
    found.prints(0, &["hot loop: 22 -> 21 instructions Assumed"]);
}

#[test]
#[ignore = "needs clang"]
fn the_growth_of_the_peak_is_charged_to_its_source_line() {
    let source = "kernel void k(global volatile float *p) {\n  float kept[N];\n\
                  _Pragma(\"unroll\") for (int i = 0; i < N; i++) kept[i] = p[i];\n\
                  _Pragma(\"unroll\") for (int i = 0; i < N; i++) p[i] = kept[i];\n}\n";
    let folder = Folder::new();
    let [old, new] = [20, 60].map(|count| {
        let source = folder.write(&format!("{count}/k.cl"), source);
        compile(&source, "gfx942", &["-S", "-gline-tables-only", &format!("-DN={count}")])
    });
    diff(&old, &new, &[]).prints(0, &["+40 k.cl:3: 21 -> 61"]);
}

/// A cache with an entry for each count of VGPRs and, where it is not 0, size of tile.
fn cache(entries: &[(u32, u32)]) -> Folder {
    let folder = Folder::new();
    for (vgprs, tile) in entries {
        let hash = format!("{vgprs:03}{tile}000");
        folder.write(&format!("{hash}/k.amdgcn"), plain("k", *vgprs));
        let about = json!({ "name": "k", "hash": hash, "shared": 0, "num_warps": 4 });
        folder.write(&format!("{hash}/k.json"), about.to_string());
        let ttir = format!(
            "tensor<{tile}x1x!tt.ptr<f16>>, tensor<{tile}x8xi32>, tensor<{tile}x8x!tt.ptr<f16>>"
        );
        if *tile > 0 {
            folder.write(&format!("{hash}/k.ttir"), ttir);
        }
    }
    folder
}

#[test]
fn a_variant_is_known_by_its_tiles_and_not_by_the_size_that_it_has_grown_to() {
    let judge = |old: &[_], new: &[_]| diff(cache(old).path(), cache(new).path(), &[]);
    let grown = judge(&[(64, 32)], &[(52, 16), (80, 32)]);
    grown.prints(1, &["32x8xf16 4 -> 3 64 -> 80 0 fewer waves (VGPRs) gfx906", "1 new"]);
    // Without tiles, the order of their sizes is all that is known.
    let shrunk = judge(&[(80, 0), (128, 0)], &[(64, 0), (80, 0)]);
    assert!(!shrunk.out.contains("fewer"), "{}", shrunk.out);
    judge(&[(80, 0), (128, 0)], &[(64, 0), (84, 0)])
        .prints(0, &["80 -> 64", "128 -> 84", "paired by likeness"]);

    let stale = judge(&[(64, 32)], &[(64, 32), (80, 32)]);
    stale.complains(2, &["k is new, but worse than an old variant", "empty TRITON_CACHE_DIR"]);
    judge(&[(64, 32)], &[(64, 32), (80, 64)]).prints(0, &["1 new"]);

    let folder = cache(&[(64, 32)]);
    let member = |name| std::fs::read(format!("{}/06432000/{name}", folder.path())).unwrap();
    let members = ["k.amdgcn", "k.json", "k.ttir"].map(|name| (name, member(name)));
    let zip = folder
        .write("cache.zip", zip_of(&members.each_ref().map(|(name, bytes)| (*name, &bytes[..]))));
    assert_eq!(scan_json(&zip, &[]).kernels()[0]["triton_tiles"], "32x8xf16");
}

#[test]
fn a_file_is_known_by_its_whole_path_in_a_folder_or_an_archive() {
    let [good, bad] = ["4", "8"].map(|waves| read(&format!("reports/spill.waves{waves}.co")));
    let folder = Folder::new();
    let sides = [("old", [&good, &bad]), ("new", [&bad, &good])].map(|(side, [first, second])| {
        folder.write(&format!("{side}/fp16/k.co"), first);
        folder.write(&format!("{side}/bf16/k.co"), second);
        format!("{}/{side}", folder.path())
    });
    let [fp16, bf16] = ["fp16/k.co 4 -> 8", "bf16/k.co 8 -> 4"].map(crate::native);
    diff(&sides[0], &sides[1], &[]).prints(1, &[&fp16, &bf16]);
    let two = folder.write("two.whl", zip_of(&[("a.so", &good), ("b.so", &good)]));
    diff(&two, &folder.write("one.whl", zip_of(&[("b.so", &good)])), &[]).prints(1, &["1 gone"]);
}

#[test]
fn a_target_is_gone_where_a_device_is_left_without_code() {
    let on =
        |targets: &[&str]| targets.iter().map(|gpu| kernel(gpu, "k", 64, "")).collect::<Vec<_>>();
    let (any, both) = (on(&["gfx900"]), on(&["gfx900:xnack+", "gfx900:xnack-"]));
    between(&both, &any, &[]).prints(0, &["2 kernels matched. "]);
    between(&any, &both, &[]).prints(0, &["2 kernels matched. "]);
    between(&any, &both[..1], &[]).prints(1, &["No code is left for gfx900:xnack-."]);
    between(&any, &both[..1], &["--gpu", "gfx900:xnack+"]).prints(0, &["PASS"]);
    // The weakest member of the generic target has fewer registers.
    let sized = |gpu, vgprs| [kernel(gpu, "k", vgprs, "")];
    between(&sized("gfx1100", 96), &sized("gfx11-generic", 96), &[])
        .prints(0, &["1 kernel matched. "]);
    between(&sized("gfx1100", 96), &sized("gfx11-generic", 200), &[])
        .prints(1, &["fewer waves", "was gfx1100"]);
    between(&sized("gfx11-generic", 96), &sized("gfx1100", 96), &[]).prints(1, &["gfx1101"]);
}

#[test]
fn a_filtered_scan_is_no_baseline_for_what_it_lacks() {
    let (old, folder) =
        (build(&[plain("a", 8), plain("b", 8), kernel("gfx900", "b", 8, "")]), Folder::new());
    for filter in [["-k", "a"], ["--gpu", "gfx900"]] {
        let saved = folder.write("saved.json", scan_json(old.path(), &filter).out);
        diff(&saved, old.path(), &[]).complains(2, &["saved with a filter", "lacks 2"]);
        diff(old.path(), &saved, &[]).complains(2, &["saved with a filter"]);
        diff(&saved, old.path(), &filter).prints(0, &["1 kernel matched. "]);
    }
}

#[test]
fn what_is_unknown_is_not_within_a_budget() {
    let bare = plain("k", 64).replace(".vgpr_spill_count: 0,", "");
    let budget = "[[diff.budget]]\nmax_vgpr_spills = 0\nreason = 'never'";
    with_config(&[plain("k", 64)], std::slice::from_ref(&bare), budget).prints(0, &["0 -> ?"]);
    let scratch = [bare.replace(
        ".end_amdhsa_kernel",
        ".amdhsa_private_segment_fixed_size 16\n.end_amdhsa_kernel",
    )];
    with_config(&scratch, &scratch, budget)
        .complains(2, &["k does not state what diff.budget number 1 limits"]);
}

#[test]
fn markdown_names_what_was_not_compared() {
    let found = diff(&data("reports/spill.waves4.co"), "absent", &["--format", "markdown"]);
    found.prints(2, &["CANNOT TELL", "#### Not compared - absent"]);
}

#[test]
fn no_count_in_a_saved_scan_is_too_small_or_too_large() {
    let (folder, code) = (Folder::new(), data("reports/spill.waves4.co"));
    let saved = scan_json(&code, &[]).json();
    let fields = saved["kernels"][0].as_object().unwrap();
    for field in
        fields.iter().filter(|(_, value)| value.is_u64() || value.is_null()).map(|field| field.0)
    {
        for value in [json!(0), json!(u32::MAX), json!(null)] {
            let mut changed = saved.clone();
            changed["kernels"][0][field] = value;
            let path = folder.write("saved.json", changed.to_string());
            for found in [diff(&path, &code, &[]), diff(&code, &path, &[])] {
                assert!(
                    found.out.contains(["PASS", "FAIL", "CANNOT TELL"][usize::from(found.code)]),
                    "{field}"
                );
            }
        }
    }
}
