//! The `targets` command.

use serde_json::json;

use crate::{Folder, data, pick, read, run};

#[test]
fn without_a_path_it_lists_the_known_gpus() {
    assert_eq!(run(&["targets", "--format", "json"]).json()["gpus"].as_array().unwrap().len(), 62);
    run(&["targets", "--gpu", "MI355X"])
        .prints(0, &["gfx950 64 8 512 160 MI355X, MI350X, MI350P gfx9-4-generic"]);
}

#[test]
fn it_counts_code_objects_and_kernels_for_each_target() {
    let found =
        run(&["targets", &data("formats/libfat.so"), "--gpu", "gfx942", "--format", "json"]).json();
    let fields = ["target", "code_objects", "kernels", "loads"];
    let rows: Vec<_> =
        found["targets"].as_array().unwrap().iter().map(|row| pick(row, &fields)).collect();
    assert_eq!(json!(rows), json!([["gfx1100", 2, 5, false], ["gfx942", 2, 5, true]]));
    assert_eq!(found["answers"][0]["loads"], "yes");
}

#[test]
fn a_library_with_a_bundle_that_lacks_the_gpu_is_not_a_yes() {
    run(&["targets", &data("reports/two_bundles.o"), "--gpu", "gfx1100"])
        .prints(1, &["partly:", "1 of 2 bundles"]);
    run(&["targets", &data("formats/offload-v1.bin"), "--gpu", "gfx1100"]).prints(0, &["yes:"]);
}

#[test]
fn files_in_a_folder_are_alternatives_but_each_path_must_load() {
    let folder = Folder::new();
    let first = folder.write("a.hipfb", read("formats/bundle.hipfb"));
    let second = folder.write("b.hipfb", read("reports/three_targets.hipfb"));
    run(&["targets", folder.path(), "--gpu", "gfx942"])
        .prints(0, &["yes:", "other GPUs only:", "b.hipfb"]);
    run(&["targets", &first, &second, "--gpu", "gfx942"]).prints(1, &["yes:", "no:"]);
}

#[test]
fn a_verdict_that_rests_on_unread_code_is_cannot_tell() {
    for (file, gpu) in [
        ("with-spirv.hipfb", "gfx1100"),
        ("rdc-old-driver.o", "gfx942"),
        ("bad/ccob-truncated.hipfb", "gfx942"),
        ("embedded-array.o", "gfx942"),
    ] {
        run(&["targets", &data(&format!("formats/{file}")), "--gpu", gpu])
            .prints(2, &["cannot tell"]);
    }
    let (damaged, sound) = (data("formats/bad/truncated.co"), data("formats/v6-gfx950.co"));
    run(&["targets", &damaged, &sound, "--gpu", "gfx942"]).prints(1, &["cannot tell", "no:"]);
}

#[test]
fn the_members_of_a_static_archive_are_parts_of_one_program() {
    let mut archive = b"!<arch>\n".to_vec();
    for (name, path) in [("a.o/", "formats/host.o"), ("b.o/", "reports/three_targets.hipfb")] {
        let member = read(path);
        archive.extend(format!("{name:<48}{:<10}`\n", member.len()).bytes().chain(member));
    }
    run(&["targets", &Folder::new().write("lib.a", archive), "--gpu", "gfx942"])
        .prints(1, &["partly:", "1 of 2 bundles"]);
}

#[test]
fn a_listing_without_a_target_is_not_a_yes_for_every_gpu() {
    run(&["targets", &data("formats-src/hand.s"), "--gpu", "gfx1201"])
        .prints(2, &["cannot tell", "names no GPU"]);
}
