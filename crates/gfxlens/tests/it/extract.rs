//! `extract`: the same bytes, under safe names, and nothing replaced unasked.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::{Folder, Run, data, pick, read, run, scan_json, zip_of};

fn extract(input: &str, folder: &str, options: &[&str]) -> Run {
    run(&[&["extract", input, "-o", folder, "--format", "json"], options].concat())
}

fn names_in(folder: &str) -> Vec<String> {
    let entries = std::fs::read_dir(folder).unwrap();
    let names = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap());
    names.collect::<BTreeSet<_>>().into_iter().collect()
}

#[test]
fn every_container_gives_files_with_the_same_kernels() {
    let containers = "bundle.hipfb ccob-v3.hipfb fat.dll libfat.a libfat-mixed.so libnew-driver.so \
        offload-v2.bin sample-1.0-py3-none-any.whl sample.kpack v2-gfx803.co triton";
    for container in containers.split(' ').map(|name| data(&format!("formats/{name}"))) {
        let folder = Folder::new();
        let extracted = extract(&container, folder.path(), &[]);
        let files = extracted.json()["files"].as_array().unwrap().clone();
        assert_eq!(
            (extracted.code, files.len()),
            (0, names_in(folder.path()).len()),
            "{container}"
        );
        let figures = |path: &str| {
            let fields = ["target", "name", "vgprs", "symbol_bytes"];
            scan_json(path, &[]).kernels().into_iter().map(move |kernel| pick(&kernel, &fields))
        };
        let again: Vec<Value> =
            files.iter().flat_map(|file| figures(file["path"].as_str().unwrap())).collect();
        assert!(!again.is_empty() && figures(&container).eq(again), "{container}");
    }
}

#[test]
fn names_stay_in_the_folder_and_apart_on_any_system() {
    let (folder, code) = (Folder::new(), read("show/sums.co"));
    let long = format!("{}.co", "x".repeat(300));
    let members =
        ["../../up.co", "/a/k.co", "b\\K.co", "c/k.co", "NUL.co", "-a:b*\x1b.co", "..", &long];
    let zip = folder.write("in.zip", zip_of(&members.map(|name| (name, code.as_slice()))));
    let out = format!("{}/new/out", folder.path());
    assert_eq!(extract(&zip, &out, &[]).code, 0);
    let shortened = format!("{}.gfx942.co", "x".repeat(80));
    let expected = [
        "K.gfx942.3.co",
        "_.gfx942.co",
        "_NUL.gfx942.co",
        "a_b__.gfx942.co",
        "k.gfx942.4.co",
        "k.gfx942.co",
        "up.gfx942.co",
        &shortened,
    ];
    assert_eq!(names_in(&out), expected);
    assert!(expected.iter().all(|name| std::fs::read(format!("{out}/{name}")).unwrap() == code));
    assert_eq!(names_in(folder.path()), ["in.zip", "new"]);
}

#[test]
fn a_file_in_the_way_stops_the_whole_run_unless_it_is_forced() {
    let (library, folder, other) = (data("formats/libfat.so"), Folder::new(), Folder::new());
    extract(&library, other.path(), &[]);
    let last = names_in(other.path()).pop().unwrap();
    let path = folder.write(&last, "mine");
    extract(&library, folder.path(), &[]).complains(2, &[&last, "nothing was written", "--force"]);
    assert_eq!(
        (names_in(folder.path()), std::fs::read(&path).unwrap()),
        (vec![last], b"mine".into())
    );

    assert_eq!(extract(&library, folder.path(), &["--force"]).code, 0);
    assert_eq!(names_in(folder.path()), names_in(other.path()));
    assert!(std::fs::read(&path).unwrap().starts_with(b"\x7fELF"));
}

#[test]
#[cfg(unix)]
fn a_link_in_the_way_is_not_followed() {
    let (folder, other) = (Folder::new(), Folder::new());
    let precious = other.write("precious", "mine");
    std::os::unix::fs::symlink(&precious, format!("{}/sums.gfx942.co", folder.path())).unwrap();
    assert_eq!(extract(&data("show/sums.co"), folder.path(), &[]).code, 2);
    assert_eq!(extract(&data("show/sums.co"), folder.path(), &["--force"]).code, 0);
    assert_eq!(std::fs::read(precious).unwrap(), b"mine");
}

#[test]
fn the_gpu_and_the_name_select_code_objects() {
    let (library, folder) = (data("formats/libfat.so"), Folder::new());
    let kernel = scan_json(&library, &[]).kernels().remove(0);
    let options =
        ["--gpu", kernel["target"].as_str().unwrap(), "-k", kernel["name"].as_str().unwrap()];
    let origins = |records: &[Value]| -> BTreeSet<String> {
        let origin = |record| pick(record, &["file", "member", "bundle", "target"]).to_string();
        records.iter().map(origin).collect()
    };
    let files = extract(&library, folder.path(), &options).json()["files"].clone();
    let written = origins(files.as_array().unwrap());
    assert_eq!(written, origins(&scan_json(&library, &options).kernels()));
    assert!(written.len() < origins(&scan_json(&library, &options[..2]).kernels()).len());

    let out = format!("{}/none", folder.path());
    extract(&library, &out, &["-k", "absent"]).complains(2, &["no name matches"]);
    extract(&library, &out, &["--gpu", "gfx803"]).complains(2, &["nothing here loads"]);
    extract(&data("formats/bad/truncated.co"), &out, &[]).complains(2, &["truncated"]);
    assert!(!std::path::Path::new(&out).exists());
    extract(&library, &folder.write("file", ""), &[]).complains(2, &["cannot write it"]);
}
