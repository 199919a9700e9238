//! What users have stored with a release opens whole. The saved scan is with the tests of `diff`.

use serde_json::json;

use crate::{data, pick, scan_json};

#[test]
fn the_first_version_of_gfxlens_toml_is_read_with_every_key() {
    let config = gfxlens::Config::read(data("saved/gfxlens-1.toml")).unwrap();
    let ([waiver], [budget], [diff_waiver]) =
        (&config.waivers[..], &config.budgets[..], &config.diff_waivers[..])
    else {
        panic!("{config:?}");
    };
    assert_eq!(Some(waiver.rule), gfxlens::Rule::find("sgpr-to-valu"));
    assert_eq!(
        (waiver.source_file.as_deref(), waiver.source_line),
        (Some("src/fmha.hip"), Some(120))
    );
    let limits = [
        budget.min_waves_per_simd,
        budget.max_vgprs,
        budget.max_lds_bytes,
        budget.max_vgpr_spills,
        budget.max_sgpr_spills,
        budget.max_scratch_bytes,
    ];
    assert_eq!(limits, [2, 256, 32768, 12, 3, 64].map(Some));
    assert_eq!(diff_waiver.cause, gfxlens::Cause::Vanished);
    let kernels = [&waiver.kernel, &budget.kernel, &diff_waiver.kernel].map(Option::as_deref);
    assert_eq!(kernels, ["fmha_*", "attn<128,*", "old_*"].map(Some));
    let gpus = [waiver.gpu, budget.gpu, diff_waiver.gpu].map(|gpu| gpu.unwrap().name());
    assert_eq!(gpus, ["gfx942", "gfx950", "gfx906"]);
}

#[test]
fn the_first_version_of_what_cc_records_is_read() {
    let path = data("saved/cc-1.co");
    let keys = [
        "reserved_vgpr_first",
        "reserved_vgpr_count",
        "reserved_sgpr_first",
        "reserved_sgpr_count",
    ];
    assert_eq!(pick(&scan_json(&path, &[]).kernels()[0], &keys), json!([2, 4, 3, 4]));

    let found = scan_json(&path, &["--sites"]).json();
    let sites = found["sites"].as_array().unwrap();
    let site =
        |index: usize| pick(&sites[index], &["address", "source_file", "source_line", "kind"]);
    assert_eq!(sites.len(), 10);
    assert_eq!(
        [site(0), site(9)],
        [json!([5632, "./cc-1.cl", 2, "before"]), json!([5768, "./cc-1.cl", 4, "after"])]
    );
}
