//! The output formats, the terminal and pipes.

use std::io::{Read, Write};
use std::process::{Command, Stdio};

use serde_json::Value;

use crate::{BINARY, Folder, data, listing, read, run, scan_json};

fn named(name: &str) -> String {
    listing("gfx900", name, ".amdhsa_next_free_vgpr 1\n.amdhsa_next_free_sgpr 1", ".vgpr_count: 9")
}

#[test]
fn csv_has_the_fields_and_values_of_json() {
    let path = data("formats");
    let kernels = scan_json(&path, &["--demangle"]).kernels();
    let text = run(&["scan", &path, "--format", "csv", "--demangle"]).out;
    let mut reader = csv::Reader::from_reader(text.as_bytes());
    let header = reader.headers().unwrap().clone();
    let rows: Vec<_> = reader.records().map(Result::unwrap).collect();
    assert_eq!((rows.len(), header.len()), (kernels.len(), kernels[0].as_object().unwrap().len()));
    for (row, kernel) in rows.iter().zip(&kernels) {
        for (field, cell) in header.iter().zip(row) {
            let expected = match &kernel[field] {
                Value::Null => String::new(),
                Value::String(text) => text.clone(),
                Value::Array(names) => {
                    names.iter().map(|n| n.as_str().unwrap()).collect::<Vec<_>>().join(" ")
                }
                Value::Number(number) => number.as_f64().unwrap().to_string(),
                flag => flag.to_string(),
            };
            assert_eq!(cell, expected, "{field}");
        }
    }
    assert!(kernels.iter().any(|kernel| kernel["demangled"] == "mirror<6144>(float*)"));
}

#[test]
fn the_output_does_not_depend_on_the_jobs() {
    let path = data("formats");
    for format in ["text", "json", "csv"] {
        let with = |jobs| {
            let found = run(&["scan", &path, "--format", format, "-j", jobs]);
            (found.out, found.err)
        };
        assert!(["2", "9"].iter().all(|jobs| with(jobs) == with("1")));
    }
}

#[test]
fn a_large_input_starts_with_a_summary_and_folds_its_stubs() {
    let path = data("formats");
    let overview = run(&["scan", &path]);
    assert!(overview.out.starts_with("TARGET"));
    overview
        .prints(2, &["gfx1201 3 1 1 0 1", "Most spills: 1 of 22 kernels", "8 stubs folded away"]);
    assert!(!overview.out.contains("no_code"));
    run(&["scan", &path, "--all"]).prints(2, &["no_code"]);
    run(&["scan", &path, "-k", "no_code"]).prints(2, &["gfx942 no_code"]);
}

#[test]
fn all_rows_are_printed_when_they_stream() {
    let folder = Folder::new();
    let path = folder.write("many.hipfb", read("formats/ccob-v3.hipfb").repeat(400));
    assert_eq!(
        run(&["scan", &path, "--all"]).out.lines().filter(|line| line.starts_with("gfx")).count(),
        2400
    );
}

#[test]
fn text_keeps_within_100_columns() {
    let folder = Folder::new();
    let long = format!("_ZN{0}{1}{0}{1}Ev", 300, "x".repeat(300));
    folder.write(&format!("{}/a.s", "folder/".repeat(30)), named(&long));
    folder.write("b.s", named(&"n".repeat(60)));
    let formats = data("formats");
    for args in [
        &["scan", folder.path()][..],
        &["scan", folder.path(), "--details"],
        &["scan", &formats],
        &["scan", &formats, folder.path(), "--all", "--dynamic-lds", "200k"],
        &["targets"],
        &["targets", &formats, "--gpu", "gfx1310"],
        &["occupancy", "--gpu", "gfx1100", "--workgroup-size", "32"],
        &["scan", "--help"],
    ] {
        let out = run(args).out;
        assert!(
            out.lines().count() > 3 && out.lines().all(|line| line.chars().count() <= 100),
            "{out}"
        );
    }
}

#[test]
fn names_cannot_drive_the_terminal() {
    let folder = Folder::new();
    let name = "a\u{1b}[2J\u{7}\rb";
    folder.write(if cfg!(unix) { "\u{1b}[31m\u{9b}\u{202e}.s" } else { "a.s" }, named(name));
    let path = folder.path();
    for args in [
        &["scan", path][..],
        &["scan", path, path],
        &["scan", path, "--format", "json"],
        &["scan", path, "--format", "csv"],
        &["scan", "--\u{1b}[2J"],
        &["targets", path, name, "--gpu", "gfx900"],
    ] {
        let found = run(args);
        let is_harmless = |c: char| c == '\n' || !(c.is_control() || c == '\u{202e}');
        assert!(found.out.chars().chain(found.err.chars()).all(is_harmless), "{found:?}");
    }
    assert_eq!(scan_json(path, &[]).kernels()[0]["name"], name);
}

#[test]
fn names_cannot_be_spreadsheet_formulas() {
    for (name, cell) in [
        ("=1+1", "'=1+1"),
        ("@SUM(A1,\"x\")", "'@SUM(A1,\"x\")"),
        (" -2", "' -2"),
        ("\t+3", "'\\t+3"),
    ] {
        let text = run(&["scan", &Folder::new().write("k.s", named(name)), "--format", "csv"]).out;
        assert_eq!(
            &csv::Reader::from_reader(text.as_bytes()).records().next().unwrap().unwrap()[4],
            cell
        );
    }
}

#[test]
fn colour_is_used_only_when_asked_for_or_on_a_terminal() {
    let path = data("formats/v6-gfx942.co");
    assert!(run(&["scan", &path, "--color", "always"]).out.contains('\u{1b}'));
    assert!(
        !Command::new(BINARY)
            .args(["scan", &path])
            .env_remove("CLICOLOR_FORCE")
            .output()
            .unwrap()
            .stdout
            .contains(&0x1b)
    );
}

#[test]
fn standard_input_is_read_and_a_closed_pipe_ends_quietly() {
    let mut command = Command::new(BINARY);
    command
        .args(["scan", "-", "--format", "csv"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    child.stdin.take().unwrap().write_all(&read("formats/ccob-v3.hipfb").repeat(2000)).unwrap();
    let mut start = [0; 2000];
    child.stdout.take().unwrap().read_exact(&mut start).unwrap();
    assert!(String::from_utf8_lossy(&start).contains("\n<stdin>,,0,gfx"));
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), &*output.stderr), (Some(0), &b""[..]));
}

#[test]
fn output_that_cannot_be_written_is_an_error() {
    let (mut full, mut err) = (&mut [0u8; 10][..], Vec::new());
    assert_eq!(gfxlens::cli::run(["gfxlens", "targets"], &mut full, &mut err), 2);
    assert!(String::from_utf8(err).unwrap().contains("cannot write the output"));
}
