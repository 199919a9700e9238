//! Situations from public bug reports.

use serde_json::json;

use crate::{Folder, data, pick, read, run, scan_json};

const VERDICT: [&str; 2] = ["waves_per_simd", "limited_by"];

/// llvm/llvm-project#205637
#[test]
fn lds_is_rounded_to_its_granule() {
    let path = data("reports/lds_granule.co");
    assert_eq!(pick(&scan_json(&path, &[]).kernels()[0], &VERDICT), json!([2.0, ["lds"]]));
    run(&["scan", &path]).prints(0, &["3 waves per SIMD with at most 21504 B of LDS (256 B less)"]);
}

#[test]
fn tritons_dynamic_lds_counts_and_is_unknown_without_the_json() {
    let with_json = scan_json(&data("reports/triton-cache"), &[]).kernels();
    assert_eq!(pick(&with_json[0], &VERDICT), json!([1.0, ["lds"]]));

    let folder = Folder::new();
    let alone = folder.write("k.amdgcn", read("reports/triton-cache/k.amdgcn"));
    let kernel = &scan_json(&alone, &[]).kernels()[0];
    assert_eq!(pick(kernel, &["waves_per_simd", "dynamic_lds_bytes"]), json!([8.0, null]));
    run(&["scan", &alone]).prints(0, &["dynamic LDS unknown", "hold up to 8192 B"]);
}

/// openxla/xla#47468 and ROCm/FlyDSL#591
#[test]
fn agprs_share_the_file_on_gfx942_but_not_on_gfx908() {
    for (gpu, vgprs, waves) in [("gfx942", 120, 4.0), ("gfx908", 100, 2.0)] {
        let kernel = &scan_json(&data(&format!("reports/unified_file.{gpu}.co")), &[]).kernels()[0];
        assert_eq!(pick(kernel, &["vgprs", "agprs", "waves_per_simd"]), json!([vgprs, 100, waves]));
        let query = run(&[
            "occupancy",
            "--gpu",
            gpu,
            "--arch-vgprs",
            "18",
            "--agprs",
            "100",
            "--format",
            "json",
        ]);
        assert_eq!(pick(&query.json(), &["vgprs", "waves_per_simd"]), json!([vgprs, waves]));
    }
}

/// ROCm/rocm-systems#6506
#[test]
fn the_descriptors_wave_size_holds_and_the_disagreement_is_named() {
    let bad = scan_json(&data("reports/wave_mismatch.bad.s"), &[]);
    bad.complains(0, &["the metadata states 32 lanes per wave, but the descriptor has 64"]);
    assert_eq!(pick(&bad.kernels()[0], &["wave_size", "wave_size_requested"]), json!([32, 64]));
    assert_eq!(scan_json(&data("reports/wave_mismatch.good.s"), &[]).err, "");
}

/// llvm/llvm-project#97633
#[test]
fn a_silently_dropped_kernel_is_not_a_clean_scan() {
    let empty = data("reports/wave32_on_gfx942.co");
    run(&["scan", &empty]).complains(2, &["holds no kernel", "wave32 on gfx9"]);
    run(&["scan", &empty, &data("reports/lds_granule.co")])
        .prints(0, &["1 code object without a kernel"]);
}

/// ROCm/llvm-project#4434
#[test]
fn occupancy_capped_on_purpose_blames_the_request() {
    let kernel = &scan_json(&data("reports/spill.waves4.co"), &[]).kernels()[0];
    let fields = [
        "vgprs",
        "waves_per_simd",
        "limited_by",
        "next_waves_per_simd",
        "next_waves_per_eu",
        "cut_vgprs",
    ];
    assert_eq!(pick(kernel, &fields), json!([78, 4.0, ["requested"], 6.0, 6, 0]));
}

/// pytorch/pytorch#132570
#[test]
fn a_library_loads_only_where_it_has_code() {
    let path = data("reports/three_targets.hipfb");
    for (gpu, code, phrase) in [
        ("gfx1030", 0, "yes:"),
        ("gfx90a:sramecc+:xnack-", 0, "yes:"),
        ("gfx1010", 1, "Rebuild with --offload-arch=gfx1010, or gfx10-1-generic"),
        ("gfx1031", 1, "It has code for gfx1030, gfx11-generic, gfx90a:xnack-."),
        ("gfx1201", 1, "no:"),
        ("gfx90a:xnack+", 1, "gfx90a:xnack- is built for the opposite xnack setting"),
        ("gfx1103", 0, "a runtime which supports generic targets"),
        ("gfx1151", 0, "It has code for gfx11-generic."),
        ("MI210", 0, "settings must match"),
    ] {
        run(&["targets", &path, "--gpu", gpu]).prints(code, &[phrase]);
    }
}

/// ROCm/llvm-project#448
#[test]
fn each_compressed_bundle_of_a_section_is_read() {
    for file in ["reports/two_bundles.hipfb", "reports/two_bundles.o"] {
        let run = scan_json(&data(file), &[]);
        let mut found: Vec<_> =
            run.kernels().iter().map(|k| pick(k, &["bundle", "name", "target"])).collect();
        found.sort_by_key(ToString::to_string);
        assert_eq!(
            json!(found),
            json!([[0, "first", "gfx942"], [1, "second", "gfx1100"], [1, "second", "gfx942"]])
        );
        assert_eq!((run.code, &run.json()["code_objects"]), (0, &json!(3)));
    }
}
