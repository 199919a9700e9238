//! The launch, the advice and the selection of kernels.

use serde_json::{Value, json};

use crate::{Folder, data, listing, pick, repository, run, scan_json};

fn names(path: &str, options: &[&str]) -> Vec<String> {
    let kernels = scan_json(&data(path), options).kernels();
    kernels.iter().map(|kernel| kernel["name"].as_str().unwrap().into()).collect()
}

fn kernel(path: &str, options: &[&str]) -> Value {
    scan_json(&data(path), options).kernels().remove(0)
}

#[test]
fn the_readme_shows_the_real_output() {
    let readme = std::fs::read_to_string(repository("README.md")).unwrap();
    let found = run(&["scan", &repository("samples/triton-cache")]);
    assert!(found.out.contains("2 with -2 VGPRs") && readme.contains(&found.out), "{}", found.out);
}

#[test]
fn a_padded_descriptor_does_not_take_the_blame_from_lds() {
    let mirror = kernel("formats/v6-gfx942.co", &["-k", "mirror"]);
    let fields =
        ["vgprs_requested", "limited_by", "cut_vgprs", "cut_lds_bytes", "next_waves_per_eu"];
    assert_eq!(pick(&mirror, &fields), json!([264, ["lds"], 0, 3072, null]));
}

#[test]
fn advice_names_waves_per_eu_when_cutting_lds_would_not_be_enough() {
    let tie = kernel("reports/spill.waves4.co", &["--dynamic-lds", "16k"]);
    let fields = ["waves_per_simd", "limited_by", "cut_lds_bytes", "next_waves_per_eu"];
    assert_eq!(pick(&tie, &fields), json!([4.0, ["lds"], 3584, 5]));
}

#[test]
fn the_launch_options_apply_only_where_the_file_cannot_know() {
    let launch = ["workgroup_size", "workgroup_size_source", "dynamic_lds_bytes"];
    let options = ["--workgroup-size", "192", "--dynamic-lds", "1k", "-k"];
    for (path, name, expected, is_kept) in [
        ("formats/bundle.hipfb", "scale", json!([192, "given", 1024]), false),
        ("formats/hand-no-note.co", "hand", json!([192, "given", 1024]), false),
        ("formats/bundle.hipfb", "twin", json!([64, "maximum", 1024]), true),
        ("reports/lds_granule.co", "lds", json!([256, "required", 1024]), true),
        ("reports/triton-cache", "k", json!([256, "triton", 49152]), true),
    ] {
        let run = scan_json(&data(path), &[&options[..], &[name]].concat());
        assert_eq!(pick(&run.kernels()[0], &launch), expected);
        assert_eq!(run.err.contains("was not applied"), is_kept, "{run:?}");
    }
    assert_eq!(
        pick(&kernel("formats/hand-no-note.co", &[]), &launch),
        json!([256, "default", null])
    );
}

#[test]
fn generic_code_gets_the_figures_of_the_gpu_it_runs_on() {
    let fields = ["target", "modelled_gpu", "waves_per_simd"];
    let spill = |gpu: &[&str]| {
        kernel(
            "formats/v6-gfx11-generic.co",
            &[&["-k", "spill", "--workgroup-size", "128"], gpu].concat(),
        )
    };
    assert_eq!(pick(&spill(&[]), &fields), json!(["gfx11-generic", "gfx1102", 8.0]));
    assert_eq!(
        pick(&spill(&["--gpu", "RX 7900 XTX"]), &fields),
        json!(["gfx11-generic", "gfx1100", 10.0])
    );
}

#[test]
fn cu_mode_halves_the_unit() {
    let fields = ["cu_mode", "workgroups_per_unit", "waves_per_simd"];
    assert_eq!(
        pick(&kernel("formats/v6-gfx1100.co", &["-k", "mirror"]), &fields),
        json!([false, 5, 5.0])
    );
    assert_eq!(
        pick(&kernel("formats/v6-gfx1100-wave64-cu.co", &["-k", "mirror"]), &fields),
        json!([true, 2, 2.0])
    );
}

#[test]
fn a_wave_size_that_the_gpu_lacks_gives_no_occupancy() {
    let folder = Folder::new();
    for (gpu, bit, size) in [("gfx1250", 0, 64), ("gfx900", 1, 32)] {
        let directives = format!(
            ".amdhsa_next_free_vgpr 1\n.amdhsa_next_free_sgpr 1\n.amdhsa_wavefront_size32 {bit}"
        );
        let run = scan_json(&folder.write("k.s", listing(gpu, "k", &directives, "")), &[]);
        run.complains(
            2,
            &[&format!(
                "kernel k: option 'wavefrontsize{size}' cannot be specified on this target"
            )],
        );
        assert_eq!(run.kernels()[0]["waves_per_simd"], Value::Null);
    }
}

#[test]
fn a_kernel_that_cannot_launch_says_so() {
    let folder = Folder::new();
    let directives =
        ".amdhsa_next_free_vgpr 136\n.amdhsa_next_free_sgpr 1\n.amdhsa_accum_offset 136";
    let path =
        folder.write("k.s", listing("gfx942", "k", directives, ".max_flat_workgroup_size: 1024"));
    run(&["scan", &path, "--workgroup-size", "1024"])
        .prints(0, &["cannot launch: 136 VGPRs", "4 waves per SIMD with at most 128 VGPRs"]);
    run(&["scan", &path, &path, "--workgroup-size", "1024"])
        .prints(0, &["0 of 8 VGPR [136] 0 ? cannot launch; 4 with -8 VGPRs"]);
}

#[test]
fn filters_and_sorting_apply_to_every_format() {
    let object = "formats/v6-gfx942.co";
    assert_eq!(names(object, &["--spills"]), ["spill"]);
    assert_eq!(names(object, &["--limited-by", "lds,slots"]), ["scale", "mirror"]);
    assert_eq!(names(object, &["--max-waves", "1"]), ["mirror"]);
    assert_eq!(names(object, &["--within", "62"]), ["spill"]);
    assert_eq!(names(object, &["--within", "61"]), [""; 0]);
    assert_eq!(names(object, &["--sort", "waves"]), ["mirror", "spill", "scale"]);
    assert_eq!(names(object, &["--sort", "vgprs", "--top", "1"]), ["spill"]);
    assert_eq!(names("formats/libfat.so", &["--scratch", "--gpu", "MI300X"]), ["lookup"]);
    assert_eq!(
        names("formats/bundle.hipfb", &["-k", "mirror<6144>", "--gpu", "gfx942"]),
        ["_Z6mirrorILi6144EEvPf"]
    );
    scan_json(&data("formats/hand-no-note.co"), &["--spills"])
        .complains(0, &["cannot judge 1 kernel"]);
}

#[test]
fn the_id_in_a_row_selects_its_kernel() {
    let cache = repository("samples/triton-cache");
    let hash = scan_json(&cache, &[]).kernels()[1]["triton_hash"].as_str().unwrap()[..6].to_owned();
    run(&["scan", &cache]).prints(0, &[&format!("fa ({hash})")]);
    run(&["scan", &cache, "-k", &hash]).prints(0, &["49152 B of dynamic LDS", "3 filtered out"]);
}

#[test]
fn a_selection_that_finds_nothing_is_not_a_clean_scan() {
    let path = data("formats/bundle.hipfb");
    run(&["scan", &path, "-k", "nope"]).complains(2, &["no name matches 'nope' among 6 kernels"]);
    run(&["scan", &path, "--gpu", "gfx950"])
        .complains(2, &["nothing here loads on gfx950", "gfx1100, gfx942"]);
}

#[test]
fn counts_that_leave_out_agprs_or_extras_are_not_taken_for_padding() {
    let fields = ["limited_by", "cut_vgprs", "cut_sgprs", "next_waves_per_eu"];
    for (vgprs, sgprs, stated, expected) in
        [(320, 8, 256, json!([["vgprs"], 64, 0, null])), (8, 80, 8, json!([["sgprs"], 0, 6, null]))]
    {
        let directives = format!(
            ".amdhsa_next_free_vgpr {vgprs}\n.amdhsa_next_free_sgpr {sgprs}\n.amdhsa_accum_offset {stated}"
        );
        let keys = format!(".vgpr_count: {stated}, .sgpr_count: {sgprs}, .vgpr_spill_count: 0");
        let run =
            scan_json(&Folder::new().write("k.s", listing("gfx942", "k", &directives, &keys)), &[]);
        assert_eq!(pick(&run.kernels()[0], &fields), expected);
    }
}

#[test]
fn a_cap_of_9_waves_is_not_advised() {
    let directives = ".amdhsa_next_free_vgpr 25\n.amdhsa_next_free_sgpr 65";
    let keys =
        ".vgpr_count: 20, .sgpr_count: 24, .vgpr_spill_count: 0, .max_flat_workgroup_size: 768";
    let run = scan_json(&Folder::new().write("k.s", listing("gfx906", "k", directives, keys)), &[]);
    let fields = ["waves_per_simd", "limited_by", "next_waves_per_simd"];
    assert_eq!(pick(&run.kernels()[0], &fields), json!([6.0, ["requested"], null]));
}

#[test]
fn a_limiter_may_be_typed_as_the_table_prints_it() {
    let cache = crate::repository("samples/triton-cache");
    for (name, count) in [("vgprs", 3), ("VGPR", 3), ("LDS", 2), ("SGPR", 0)] {
        assert_eq!(scan_json(&cache, &["--limited-by", name]).kernels().len(), count, "{name}");
    }
}
