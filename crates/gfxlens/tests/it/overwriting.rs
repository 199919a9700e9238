//! What `-o` refuses to replace.

use crate::{Folder, data, read, run};

/// Asserts that the command is refused, and that `output` is as it was.
#[track_caller]
fn assert_kept(args: &[&str], output: &str, cause: &str) {
    let before = std::fs::read(output).unwrap();
    run(args).complains(2, &[output, cause]);
    assert!(std::fs::read(output).unwrap() == before);
}

fn cache() -> (Folder, [String; 3]) {
    let folder = Folder::new();
    let copy = |extension| {
        let bytes = read(&format!("formats/triton/gfx1250/tile_dot.{extension}"));
        folder.write(&format!("x/k.{extension}"), bytes)
    };
    let files = ["hsaco", "amdgcn", "json"].map(copy);
    (folder, files)
}

#[test]
fn a_page_does_not_replace_gpu_code() {
    let (folder, input) = (Folder::new(), data("formats/v6-gfx942.co"));
    for file in ["v6-gfx942.co", "libfat.so", "calls-clang22.s", "bad/truncated.co"] {
        let output = folder.write("first", read(&format!("formats/{file}")));
        assert_kept(&["report", "-o", &output, &input], &output, "it holds GPU code");
    }
    run(&["report", &input, "-o", &folder.write("notes", "anything")]).prints(0, &["Wrote"]);
}

#[test]
fn a_page_replaces_no_input_but_an_earlier_page() {
    let (folder, files) = cache();
    for file in &files {
        assert_kept(&["report", folder.path(), "-o", file], file, "in an input folder");
    }
    assert_kept(&["report", &files[0], "-o", &files[2]], &files[2], "it is an input");
    let config = folder.write("gfxlens.toml", "# nothing\n");
    assert_kept(&["report", &files[0], "--config", &config, "-o", &config], &config, "an input");
    for _ in 0..2 {
        let page = format!("{}/report.html", folder.path());
        run(&["report", folder.path(), "-o", &page]).prints(0, &["Wrote"]);
    }
}

#[test]
fn a_listing_replaces_nothing_that_it_is_made_from() {
    let (folder, [binary, listing, json]) = cache();
    std::fs::remove_file(binary).unwrap();
    for command in [&["schedule"][..], &["instrument", "--amdgpu-tools-insert-nops"]] {
        for (input, output) in
            [(folder.path(), &listing), (folder.path(), &json), (&listing, &json)]
        {
            assert_kept(&[command, &[input, "-o", output]].concat(), output, "it is an input");
        }
    }
}

#[test]
fn extract_replaces_no_input() {
    let folder = Folder::new();
    folder.write("k.co", read("formats/v6-gfx942.co"));
    let other = folder.write("k.gfx942.co", read("formats/agpr-gfx942.co"));
    assert_kept(&["extract", folder.path(), "-o", folder.path(), "--force"], &other, "an input");
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 2);
}

#[test]
fn no_command_replaces_a_read_only_file() {
    let ((_cache, [binary, listing, _]), folder) = (cache(), Folder::new());
    let output = folder.write("k.gfx1250.co", "old");
    for file in [&output, &listing] {
        let mut permissions = std::fs::metadata(file).unwrap().permissions();
        permissions.set_readonly(true);
        std::fs::set_permissions(file, permissions).unwrap();
    }
    for command in [&["report"][..], &["schedule"], &["instrument", "--amdgpu-tools-insert-nops"]] {
        assert_kept(&[command, &[&listing, "-o", &output]].concat(), &output, "read-only");
    }
    assert_kept(&["schedule", &listing, "--in-place"], &listing, "read-only");
    let lone = folder.write("in/k.co", std::fs::read(binary).unwrap());
    assert_kept(&["extract", &lone, "-o", folder.path(), "--force"], &output, "read-only");
}
