//! Which files are quoted beside the code.

use crate::{Folder, Run, compile, read_text, run, with_slashes};

const SOURCE: &str = "quoted text\n";
/// As `md5sum` gives it for that.
const MD5: &str = "md5 0xe35dfadd129cbecb3174fcf09d404fde";

/// A kernel with a loop, all of which is from the first line of `file`.
fn listing(folder: &Folder, file: &str, checksum: &str) -> String {
    let start = format!(
        "\nk:\n.file 1 \"{}\" \"{file}\" {checksum}\n.loc 1 1\n.Lloop:\n",
        with_slashes(folder.path())
    );
    let text = read_text("folders/bare/good.s").replace("\nk:\n", &start);
    folder.write("k.s", text.replace("s_endpgm", "s_cbranch_scc1 .Lloop\ns_endpgm"))
}

/// Each way to print source text, and last a report.
fn runs(folder: &Folder, path: &str, options: &[&str]) -> Vec<Run> {
    let page = format!("{}/page.html", folder.path());
    let commands: [&[&str]; 6] = [
        &["regs"],
        &["regs", "--annotate"],
        &["timeline", "--annotate"],
        &["show"],
        &["show", "--at", "line:10"],
        &["report", "-o", &page],
    ];
    commands.map(|command| run(&[command, &[path], options].concat())).into()
}

#[track_caller]
fn assert_not_quoted(runs: Vec<Run>, warning: Option<&str>) {
    for run in runs {
        assert!(run.code == 0 && !run.out.contains("quote"), "{run:?}");
        assert!(warning.map_or(run.err.is_empty(), |words| run.err.contains(words)), "{run:?}");
    }
}

#[test]
fn a_file_is_quoted_if_it_has_its_checksum_or_else_the_name_of_a_source() {
    for (file, checksum) in [("k.hip", MD5), ("k.hip", ""), ("k.txt", MD5), ("include/cmath", "")] {
        let folder = Folder::new();
        let (source, listing) = (folder.write(file, SOURCE), listing(&folder, file, checksum));
        let mut all = runs(&folder, &listing, &[]);
        let report = all.pop().unwrap();
        report.prints(0, &["The page quotes 1 source file"]);
        assert!(with_slashes(&report.out).contains(&with_slashes(&source)), "{report:?}");
        all.iter().for_each(|run| run.prints(0, &["quoted text"]));
        assert_not_quoted(runs(&folder, &listing, &["--no-source"]), None);
        run(&["report", &listing, "-o", &source]).complains(2, &["it is a source file"]);
    }
}

#[test]
fn a_file_that_has_changed_is_not_quoted() {
    let folder = Folder::new();
    folder.write("k.hip", format!("// a new quote\n{SOURCE}"));
    let all = runs(&folder, &listing(&folder, "k.hip", MD5), &[]);
    assert_not_quoted(all, Some("k.hip: it has changed since the code was built"));
}

#[test]
fn a_file_that_is_no_source_is_not_quoted() {
    let folder = Folder::new();
    let files = ["settings.env", "passwd", "include/.netrc"];
    files.iter().for_each(|file| drop(folder.write(file, SOURCE)));
    #[cfg(unix)]
    std::os::unix::fs::symlink("passwd", format!("{}/link.hip", folder.path())).unwrap();
    for file in files.into_iter().chain(cfg!(unix).then_some("link.hip")) {
        assert_not_quoted(runs(&folder, &listing(&folder, file, ""), &[]), Some("no source file"));
    }
}

#[test]
#[ignore = "needs clang-22"]
fn the_checksums_of_clangs_line_tables_are_found() {
    for kind in [&["-S"][..], &["-c"], &[]] {
        let folder = Folder::new();
        let files = [
            ("sub/twice.h", "static float twice(float x) { return x * x; }\n"),
            (
                "k.cl",
                "#include \"sub/twice.h\"\nkernel void k(global float *p) { *p = twice(p[1]); }\n",
            ),
        ];
        let [_, source] = files.map(|(name, text)| folder.write(name, text));
        let code =
            compile(&source, "gfx942", &[&["-gline-tables-only", "-gdwarf-5"], kind].concat());
        let print = |command| run(&[command, &code, "--frames", "innermost", "--all"]);
        print("show").prints(0, &["x * x", "twice(p[1])"]);
        for (name, text) in files {
            folder.write(name, format!("// new\n// new\n{text}"));
        }
        print("show").complains(0, &["twice.h: it has changed", "k.cl: it has changed"]);
        assert!(["show", "regs"].into_iter().all(|each| !print(each).out.contains("// new")));
    }
}
