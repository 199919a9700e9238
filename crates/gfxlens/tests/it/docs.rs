//! What the manual shows is what the commands do.

use std::process::Command;

use crate::{BINARY, Folder, repository, run};

/// The code blocks in `language`, each with its page.
fn blocks(language: &str) -> Vec<(String, String)> {
    let pages = std::fs::read_dir(repository("docs")).unwrap().map(|each| each.unwrap().path());
    let pages = pages.chain([repository("README.md").into()]);
    let mut found = Vec::new();
    for page in pages.filter(|page| page.extension().unwrap() == "md") {
        let text = std::fs::read_to_string(&page).unwrap();
        let fenced = text.split("```").skip(1).step_by(2);
        let own = fenced.filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n'));
        found.extend(own.map(|block| (page.display().to_string(), block.to_string())));
    }
    found
}

/// A line of `...` stands for any lines.
fn shows(expected: &str, actual: &str) -> bool {
    let mut rest = Some(actual);
    let mut pieces = expected.split("\n...\n");
    let first = pieces.next().unwrap();
    rest = rest.and_then(|rest| rest.strip_prefix(first));
    let mut is_open = false;
    for piece in pieces {
        rest = rest.and_then(|rest| Some(rest.split_once(piece)?.1));
        is_open = piece.is_empty();
    }
    rest.is_some_and(|rest| is_open || rest.trim().is_empty())
}

#[test]
fn the_examples_on_files_of_the_repository_print_what_they_show() {
    let (folder, mut count) = (Folder::new(), 0);
    for (page, block) in blocks("console") {
        for example in format!("\n{block}").split("\n$ ").skip(1) {
            let (line, expected) = example.split_once('\n').unwrap_or((example, ""));
            let Some(words) = line.strip_prefix("gfxlens ") else { continue };
            let is_own = ["samples/", "tests/data/", "occupancy --gpu"]
                .iter()
                .any(|word| line.contains(word));
            if !is_own || expected.is_empty() {
                continue;
            }
            let written = format!("{}/", folder.path());
            let words = words.replace("-o ", &format!("-o {written}"));
            let output =
                Command::new(BINARY).args(words.split(' ')).current_dir(repository("")).output();
            let actual = String::from_utf8(output.unwrap().stdout).unwrap();
            // The name of the folder can make a line wrap.
            assert!(shows(expected, &actual.replace(&written, "")), "{page}: {line}\n{actual}");
            count += 1;
        }
    }
    assert!(count >= 7, "{count}");
}

#[test]
fn the_examples_of_gfxlens_toml_are_read() {
    let (folder, examples) = (Folder::new(), blocks("toml"));
    assert!(examples.len() >= 2);
    for (page, block) in examples {
        let config = gfxlens::Config::read(folder.write("gfxlens.toml", block)).unwrap();
        assert_ne!(config, gfxlens::Config::default(), "{page}");
    }
}

#[test]
fn the_manual_page_has_every_command_with_its_options() {
    let (help, page) = (run(&["--help"]).out, run(&["man"]).out);
    let listed = help.split_once("Commands:\n").unwrap().1.split("\n\n").next().unwrap().lines();
    let names = listed
        .filter(|line| !line.starts_with("   "))
        .map(|line| line.split_whitespace().next().unwrap());
    let names: Vec<_> = names.filter(|&name| name != "help").collect();
    assert!(names.len() > 12);
    for name in names {
        assert!(page.contains(&format!("GFXLENS {}", name.to_uppercase())), "{name}");
    }
    assert!(page.starts_with(".ie") && page.contains(r"\-\-baseline"));
}

#[test]
#[ignore = "needs bash"]
fn the_completions_complete() {
    for shell in ["bash", "elvish", "fish", "powershell", "zsh"] {
        run(&["completions", shell]).prints(0, &["timeline", "baseline"]);
    }
    let folder = Folder::new();
    let script = folder.write("gfxlens.bash", run(&["completions", "bash"]).out);
    let complete = r#"source "$1"; shift; COMP_WORDS=(gfxlens "$@"); COMP_CWORD=$#
        _gfxlens gfxlens "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}""#;
    for (words, expected) in
        [("ti", "timeline"), ("diff --format m", "markdown"), ("report --ba", "--baseline")]
    {
        let output = Command::new("bash")
            .args(["-c", complete, "bash", &script])
            .args(words.split(' '))
            .output();
        assert_eq!(String::from_utf8(output.unwrap().stdout).unwrap().trim(), expected);
    }
}

#[test]
#[ignore = "needs clang and Triton"]
fn each_command_of_the_tutorials_prints_what_they_show() {
    const SEPARATOR: &str = "next command\n";
    let programs = std::path::Path::new(BINARY).parent().unwrap().display().to_string();
    for tutorial in ["tutorial-hip.md", "tutorial-triton.md"] {
        let own = blocks("console").into_iter().filter(|(page, _)| page.ends_with(tutorial));
        let text = String::from_iter(own.map(|(_, block)| block));
        let text = format!("\n{text}");
        let steps: Vec<_> = text
            .split("\n$ ")
            .skip(1)
            .map(|step| step.split_once('\n').unwrap_or((step, "")))
            .collect();
        let folder = Folder::new();
        for name in ["rows.py", "transpose.hip", "without_rocm.h"] {
            folder.write(name, std::fs::read(repository(&format!("samples/{name}"))).unwrap());
        }
        let script = String::from_iter(
            steps.iter().map(|step| format!("printf '{SEPARATOR}'\n{} 2>&1\n", step.0)),
        );
        let mut shell = Command::new("bash");
        shell
            .args(["-c", &format!("PATH='{programs}':$PATH\n{script}")])
            .current_dir(folder.path());
        let output = String::from_utf8(shell.output().unwrap().stdout).unwrap();
        let printed: Vec<_> = output.split(SEPARATOR).skip(1).collect();
        assert!(steps.len() > 5 && printed.len() == steps.len(), "{output}");
        for ((command, expected), actual) in steps.iter().zip(printed) {
            let [expected, actual] =
                [expected, actual].map(|text| format!("\n{}\n", text.trim_end()));
            assert!(shows(&expected, &actual), "{tutorial}: {command}\n{actual}");
        }
    }
}
