//! Damage is named, and the rest is still scanned.

use serde_json::{Value, json};

use crate::{Folder, data, pick, read, run, scan_json, zip_of};

#[test]
fn a_damaged_file_is_an_error_that_names_the_field() {
    for (file, field) in [
        ("truncated.co", "section header"),
        ("ccob-truncated.hipfb", "total size"),
        ("huge-count.hipfb", "entry count"),
        (
            "ccob-huge-size.hipfb",
            "inflated size of 1152921504606846976 bytes is over the limit of 4 GiB",
        ),
        ("ccob-version-9.hipfb", "unsupported version 9"),
    ] {
        let run = scan_json(&data(&format!("formats/bad/{file}")), &[]);
        run.complains(2, &["error: ", file, field]);
        assert_eq!((run.kernels().len(), run.json()["skipped"].as_array().unwrap().len()), (0, 1));
    }
}

#[test]
fn an_unknown_gpu_gives_the_note_without_occupancy() {
    let run = scan_json(&data("formats/bad/unknown-mach.co"), &[]);
    run.complains(0, &["warning: ", "not a known GPU"]);
    let found: Vec<_> =
        run.kernels().iter().map(|k| pick(k, &["vgprs", "waves_per_simd"])).collect();
    assert_eq!(json!(found), json!([[2, null], [2, null], [126, null]]));
}

#[test]
fn a_broken_note_gives_the_descriptors_without_counts() {
    let run = scan_json(&data("formats/bad/broken-note.co"), &[]);
    run.complains(2, &["warning: ", "metadata note is damaged"]);
    let found: Vec<_> =
        run.kernels().iter().map(|k| pick(k, &["vgpr_spills", "vgprs_requested"])).collect();
    assert_eq!(json!(found), json!([[null, 8], [null, 264], [null, 128]]));
}

#[test]
fn the_members_around_a_damaged_one_are_scanned() {
    let (good, bad) = (read("formats/v6-gfx942.co"), read("formats/bad/truncated.co"));
    let folder = Folder::new();
    let run = scan_json(
        &folder.write("a.whl", zip_of(&[("a.co", &good), ("b.co", &bad), ("c.co", &good)])),
        &[],
    );
    run.complains(2, &["a.whl!b.co: truncated"]);
    assert_eq!(run.kernels().len(), 6);
}

#[test]
fn the_bundles_after_a_damaged_one_are_scanned_under_their_numbers() {
    let folder = Folder::new();
    // The magic, the version and the compressed data of the first bundle.
    for offset in [1, 4, 100] {
        let mut bytes = read("reports/two_bundles.o");
        let start = bytes.windows(4).position(|window| window == b"CCOB").unwrap();
        bytes[start + offset] ^= 0x55;
        let run = scan_json(&folder.write("host.o", bytes), &[]);
        run.complains(2, &["host.o, bundle 0"]);
        assert_eq!(
            run.kernels().iter().map(|k| k["bundle"].clone()).collect::<Value>(),
            json!([1, 1])
        );
    }
}

#[test]
fn nesting_has_a_limit() {
    let nested = |depth| {
        (0..depth).fold(read("formats/v6-gfx942.co"), |bytes, _| zip_of(&[("inner", &bytes)]))
    };
    let folder = Folder::new();
    assert_eq!(scan_json(&folder.write("a.zip", nested(8)), &[]).kernels().len(), 3);
    scan_json(&folder.write("a.zip", nested(9)), &[]).complains(2, &["nest more than 8 deep"]);
}

#[test]
fn a_member_that_fails_its_checksum_is_damaged() {
    let mut wheel = read("formats/sample-1.0-py3-none-any.whl");
    let stored = wheel.windows(10).position(|window| window == b".vgpr_coun").unwrap();
    wheel[stored + 11] ^= 1;
    scan_json(&Folder::new().write("a.whl", wheel), &[]).complains(2, &["v6-gfx942.co", "hecksum"]);
}

#[test]
fn a_path_that_gives_nothing_is_named() {
    let folder = Folder::new();
    let good = data("formats/v6-gfx942.co");
    run(&["scan", "missing.so", &good]).complains(2, &["error: missing.so: "]);
    run(&["scan", folder.path()]).complains(2, &["no AMD GPU code"]);
    run(&["scan", &folder.write("empty.co", "")]).complains(2, &["empty.co: no AMD GPU code"]);
    run(&["scan", &folder.write("notes.txt", "hello"), &good])
        .complains(0, &["warning: ", "notes.txt"]);
    run(&["scan", &folder.write("a.tgz", b"\x1f\x8b\x08\0")])
        .complains(2, &["a gzip file is not read; unpack it"]);
}

#[test]
fn damaged_triton_json_is_not_taken_for_no_lds() {
    let folder = Folder::new();
    folder.write("k.amdgcn", read("reports/triton-cache/k.amdgcn"));
    folder.write("k.json", &read("reports/triton-cache/k.json")[..40]);
    scan_json(folder.path(), &[]).complains(2, &["dynamic LDS is unknown", "k.json", "line 1"]);
}

#[test]
fn an_empty_hsaco_is_damage_and_does_not_hide_its_listing() {
    let folder = Folder::new();
    folder.write("k.amdgcn", read("reports/triton-cache/k.amdgcn"));
    folder.write("k.hsaco", "");
    let run = scan_json(folder.path(), &[]);
    run.complains(2, &["k.hsaco: it is empty"]);
    assert_eq!(run.kernels().len(), 1);
}

#[test]
fn damage_is_reported_although_the_pipe_has_closed() {
    let (reader, mut writer) = std::io::pipe().unwrap();
    drop(reader);
    let folder = Folder::new();
    let many = folder.write("many.hipfb", read("formats/ccob-v3.hipfb").repeat(400));
    let args = ["gfxlens", "scan", &data("formats/bad/truncated.co"), &many, "--format", "csv"];
    let mut err = Vec::new();
    assert_eq!(gfxlens::cli::run(args, &mut writer, &mut err), 2);
    assert!(String::from_utf8(err).unwrap().contains("truncated.co"));
}
