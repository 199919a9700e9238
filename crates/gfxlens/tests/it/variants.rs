//! How tables name the compilations of one Triton kernel.

use crate::{Folder, repository, run, scan_json};

/// The same code under each hash, with this `num_stages` and this tile.
fn cache(variants: &[(&str, u32, &str)]) -> Folder {
    let folder = Folder::new();
    let code =
        std::fs::read(repository("samples/triton-cache/1-gfx942-128x64x128/fa.hsaco")).unwrap();
    for (hash, stages, tile) in variants {
        folder.write(&format!("{hash}/fa.hsaco"), &code);
        let json = format!(
            r#"{{"hash":"{hash}","name":"fa","shared":0,"num_warps":4,"num_stages":{stages},"kpack":2}}"#
        );
        folder.write(&format!("{hash}/fa.json"), json);
        folder.write(
            &format!("{hash}/fa.ttir"),
            format!("tensor<8x8x!tt.ptr<f32>> tensor<{tile}x!tt.ptr<f16>>"),
        );
    }
    folder
}

const VARIANTS: [(&str, u32, &str); 6] = [
    ("aaaaaa", 1, "64x32"),
    ("bbbbbb", 2, "64x32"),
    ("cccccc", 2, "64x64"),
    ("dddddd", 3, "64x64"),
    ("eeeeee", 3, "64x64"),
    ("ffffff", 4, "64x64"),
];

#[test]
fn a_table_shows_what_differs_and_the_hash_only_for_what_is_alike() {
    // With few kernels, `regs` and `timeline` explain each instead.
    let more = (5..12).map(|stages| (format!("{stages:06}"), stages)).collect::<Vec<_>>();
    let more = more.iter().map(|(hash, stages)| (hash.as_str(), *stages, "64x64"));
    let folder = cache(&Vec::from_iter(VARIANTS.into_iter().chain(more)));
    for command in ["scan", "regs", "timeline"] {
        let table = run(&[command, folder.path()]);
        let labels = [
            "fa 64x32xf16 num_stages=1 ",
            "fa 64x64xf16 num_stages=2 ",
            "fa 64x64xf16 num_stages=3 (dddddd)",
            "num_stages=3 (eeeeee)",
        ];
        table.prints(0, &labels);
        for absent in ["aaaaaa", "cccccc", "num_warps", "kpack", "8x8xf32"] {
            assert!(!table.out.contains(absent), "{absent} in {}", table.out);
        }
    }
}

#[test]
fn what_a_table_shows_selects_the_kernel() {
    let folder = cache(&VARIANTS);
    let saved = Folder::new();
    let saved = saved.write("scan.json", scan_json(folder.path(), &[]).out);
    for (pattern, count) in
        [("fa 64x32xf16 num_stages=2", 1), ("num_stages=3", 2), ("64x64xf16", 4), ("fb kpack=2", 0)]
    {
        assert_eq!(scan_json(folder.path(), &["-k", pattern]).kernels().len(), count, "{pattern}");
        let compared =
            run(&["diff", &saved, folder.path(), "-k", pattern, "--format", "json", "--no-config"]);
        assert!(
            count == 0 || compared.json()["kernels_matched"] == count,
            "{pattern}: {compared:?}"
        );
    }
}
