//! The `occupancy` command.

use serde_json::json;

use crate::{Run, pick, run};

fn occupancy(args: &str) -> Run {
    run(&["occupancy"].into_iter().chain(args.split(' ')).collect::<Vec<_>>())
}

#[test]
fn json_has_the_verdict_the_steps_and_the_best_sizes() {
    let found =
        occupancy("--gpu mi300x --vgprs 130 --lds 20k --workgroup-size 512 --format json").json();
    let fields = [
        "schema",
        "workgroups_per_unit",
        "waves_per_simd",
        "limited_by",
        "llvm_waves_per_simd",
        "cut_vgprs",
        "skipped",
    ];
    assert_eq!(pick(&found, &fields), json!([1, 1, 2.0, ["vgprs"], 3, 2, []]));
    let steps: Vec<_> = found["steps"]["vgprs"]
        .as_array()
        .unwrap()
        .iter()
        .map(|s| pick(s, &["at_most", "waves_per_simd"]))
        .collect();
    assert_eq!(json!(steps), json!([[64, 8.0], [80, 6.0], [128, 4.0], [256, 2.0]]));
    assert_eq!(found["best_workgroup_sizes"], json!([256, 384, 768]));
}

#[test]
fn the_text_says_why_llvm_differs() {
    for (args, phrase) in [
        (
            "--gpu gfx942 --vgprs 72 --workgroup-size 1024",
            "says 7: it counts the waves that the registers admit",
        ),
        ("--gpu gfx942 --workgroup-size 320", "says 8: it rounds up"),
        (
            "--gpu gfx1100 --lds 10752 --workgroup-size 128",
            "says 12: it assumes a finer LDS granule",
        ),
        ("--gpu gfx600 --lds 32k", "says 1: it assumes a smaller LDS"),
        (
            "--gpu gfx942 --vgprs 136 --workgroup-size 32x32",
            "cannot launch: 136 VGPRs, where a workgroup of 1024 can have 128",
        ),
        (
            "--gpu gfx942 --workgroup-size 2048",
            "cannot launch: 2048 work-items, where a workgroup can have 1024",
        ),
        ("--gpu gfx1100 --lds 60k --dynamic-lds 40KiB", "cannot launch: 102400 B of LDS"),
        ("--gpu gfx11-generic --vgprs 97", "figures for gfx1102"),
        ("--gpu gfx900 --workgroup-size 64", "HIP's own query"),
        (
            "--gpu gfx1201 --vgprs 97 --workgroup-size 512 --cu-mode",
            "8 of 16 waves per SIMD (1 workgroup per CU)",
        ),
    ] {
        occupancy(args).prints(0, &[phrase]);
    }
}

#[test]
fn impossible_queries_are_refused() {
    for (args, phrase) in [
        (
            "--gpu gfx942 --wave-size 32",
            "option 'wavefrontsize32' cannot be specified on this target",
        ),
        (
            "--gpu gfx1250 --wave-size 64",
            "option 'wavefrontsize64' cannot be specified on this target",
        ),
        ("--gpu gfx1100 --wave-size 32 --wave-size 64", "are mutually exclusive"),
        ("--wave-size 32", "--gpu"),
        ("--gpu gfx1100 --agprs 4", "gfx1100 has no AGPRs"),
        ("--gpu gfx942 --arch-vgprs 300", "at most 256"),
        ("--gpu gfx942 --vgprs 8 --agprs 4", "cannot be used with"),
        ("--gpu gfx942 --workgroup-size 0", "expected a number of work-items"),
        ("--gpu gfx942 --lds 65,536", "without separators"),
        ("--gpu mi300", "did you mean 'MI300X'"),
        ("--gpu gfx1100:xnack+", "gfx1100 has no xnack setting"),
    ] {
        occupancy(args).complains(2, &[phrase]);
    }
}

#[test]
fn a_hint_names_no_gpu_of_another_generation() {
    for (typed, hint) in [
        ("mi355", Some("MI355X")),
        ("rx7800", Some("RX 7800 XT")),
        ("gfx940", Some("gfx942")),
        ("gxf90a", Some("gfx90a")),
        ("1100", Some("gfx1100")),
        ("gfx11-genric", Some("gfx11-generic")),
        ("fijj", Some("fiji")),
        ("mi400", None),
        ("mi200", None),
        ("mi550x", None),
        ("rx5600xt", None),
        ("hd7900", None),
        ("gfx960", None),
        ("gfx90b", None),
        ("gfx1400", None),
        ("h100", None),
    ] {
        let run = occupancy(&format!("--gpu {typed}"));
        let found =
            run.err.split_once("did you mean '").and_then(|(_, rest)| rest.split('\'').next());
        assert_eq!((run.code, found), (2, hint), "{typed}");
    }
    occupancy("--gpu mi450").prints(0, &["gfx1250"]);
}
