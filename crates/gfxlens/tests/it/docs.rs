//! What the manual shows is what the commands do.

use std::process::Command;

use crate::{BINARY, Folder, repository, run, with_slashes};

fn pages() -> impl Iterator<Item = std::path::PathBuf> {
    let in_docs = std::fs::read_dir(repository("docs")).unwrap().map(|each| each.unwrap().path());
    let others =
        ["README.md", "ARCHITECTURE.md", "CONTRIBUTING.md"].map(|page| repository(page).into());
    in_docs.filter(|page| page.extension().unwrap() == "md").chain(others)
}

/// The code blocks in `language`, each with its page.
fn blocks(language: &str) -> Vec<(String, String)> {
    let mut found = Vec::new();
    for page in pages() {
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
            let (expected, actual) =
                (with_slashes(expected), with_slashes(&actual.replace(&written, "")));
            assert!(shows(&expected, &actual), "{page}: {line}\n{actual}");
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

/// Runs the `console` blocks of `page` in one shell in `folder`, and returns how many commands they have.
fn follow(page: &str, folder: &Folder) -> usize {
    const SEPARATOR: &str = "next command\n";
    let programs = std::path::Path::new(BINARY).parent().unwrap().display().to_string();
    let own = blocks("console").into_iter().filter(|(path, _)| path.ends_with(page));
    let text = format!("\n{}", String::from_iter(own.map(|(_, block)| block)));
    let steps = text.split("\n$ ").skip(1).map(|step| step.split_once('\n').unwrap_or((step, "")));
    let steps = Vec::from_iter(steps);
    let script = steps.iter().map(|step| format!("printf '{SEPARATOR}'\n{} 2>&1\n", step.0));
    let script = format!("PATH='{programs}':$PATH\n{}", String::from_iter(script));
    let mut shell = Command::new("bash");
    shell
        .args(["-c", &script])
        .env("PIP_DISABLE_PIP_VERSION_CHECK", "1")
        .current_dir(folder.path());
    let output = String::from_utf8(shell.output().unwrap().stdout).unwrap();
    let printed: Vec<_> = output.split(SEPARATOR).skip(1).collect();
    assert_eq!(printed.len(), steps.len(), "{output}");
    for ((command, expected), actual) in steps.iter().zip(printed) {
        let [expected, actual] = [expected, actual].map(|text| format!("\n{}\n", text.trim_end()));
        assert!(shows(&expected, &actual), "{page}: {command}\n{actual}");
    }
    steps.len()
}

#[test]
#[ignore = "needs clang and Triton"]
fn each_command_of_the_tutorials_prints_what_they_show() {
    for tutorial in ["tutorial-hip.md", "tutorial-triton.md"] {
        let folder = Folder::new();
        for name in ["rows.py", "transpose.hip", "without_rocm.h"] {
            folder.write(name, std::fs::read(repository(&format!("samples/{name}"))).unwrap());
        }
        assert!(follow(tutorial, &folder) > 5);
    }
}

#[test]
#[ignore = "needs a download"]
fn each_command_of_the_readme_prints_what_it_shows() {
    let folder = Folder::new();
    let copy = Command::new("cp").args(["-r", &repository("samples"), folder.path()]).status();
    assert!(copy.unwrap().success());
    assert!(follow("README.md", &folder) >= 5);
}

/// They build the project or run these tests, so they cannot run inside a test.
#[test]
fn the_other_commands_of_the_readme_are_run_by_the_scripts() {
    let scripts = ["scripts/check-install", ".ci/run"].map(repository);
    let scripts = scripts.map(|path| std::fs::read_to_string(path).unwrap()).concat();
    let own =
        Vec::from_iter(blocks("sh").into_iter().filter(|(page, _)| page.ends_with("README.md")));
    let commands = own.iter().flat_map(|(_, block)| block.lines());
    let commands = Vec::from_iter(commands.map(|line| line.split('#').next().unwrap().trim()));
    assert!(commands.len() >= 3);
    for command in commands {
        assert!(scripts.lines().any(|line| line.starts_with(command)), "{command}");
    }
}

#[test]
fn each_link_leads_to_a_file_and_a_heading() {
    let anchor = |heading: &str| -> String {
        let kept = heading.chars().filter(|&c| c.is_alphanumeric() || "-_ ".contains(c));
        String::from_iter(kept).trim().to_lowercase().replace(' ', "-")
    };
    let mut count = 0;
    for page in pages() {
        let text = std::fs::read_to_string(&page).unwrap();
        let prose = String::from_iter(text.split("```").step_by(2));
        let links = prose.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
        for link in links.filter(|link| !link.contains("://")) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_heading = || {
                let text = std::fs::read_to_string(&target).unwrap();
                text.lines().any(|line| line.starts_with('#') && anchor(line) == heading)
            };
            assert!(target.exists() && (heading.is_empty() || has_heading()), "{page:?}: {link}");
            count += 1;
        }
    }
    assert!(count > 100, "{count}");
}
