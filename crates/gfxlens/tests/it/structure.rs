//! Only the `machine` crate says what an instruction means on a GPU.

use crate::repository;

const MNEMONIC_PREFIXES: [&str; 11] = [
    "s_", "v_", "ds_", "global_", "flat_", "scratch_", "buffer_", "tbuffer_", "image_", "tensor_",
    "cluster_",
];

/// What in a line of code tells instructions or GPUs apart by their names.
fn forbidden(line: &str) -> Option<String> {
    let code = line.split("//").next().unwrap();
    let literals = MNEMONIC_PREFIXES.map(|prefix| format!("\"{prefix}"));
    let calls = ["isa_version(", ".stem()", "\"gfx"].map(String::from);
    // A message may quote the mnemonic, but nothing may look into it.
    let inspects = code.split(".mnemonic").skip(1).any(|rest| !rest.starts_with("())"));
    literals
        .into_iter()
        .chain(calls)
        .find(|each| code.contains(each))
        .or(inspects.then(|| ".mnemonic".into()))
}

#[test]
fn the_analyses_and_the_scheduler_name_no_mnemonic_and_no_gpu() {
    let (mut files, mut found) = (0, Vec::new());
    for folder in ["crates/analysis/src", "crates/rewrite/src/schedule"] {
        for entry in walkdir::WalkDir::new(repository(folder)).into_iter().map(Result::unwrap) {
            if entry.file_type().is_file() {
                files += 1;
                for (number, line) in
                    (1..).zip(std::fs::read_to_string(entry.path()).unwrap().lines())
                {
                    found.extend(
                        forbidden(line)
                            .map(|what| format!("{}:{number}: {what}", entry.path().display())),
                    );
                }
            }
        }
    }
    assert!(files > 40 && found.is_empty(), "ask gfxlens_machine instead:\n{}", found.join("\n"));
}

#[test]
fn that_search_finds_each_way_to_name_one() {
    for line in [
        r#"if name == "s_nop" {"#,
        r#"instruction.mnemonic().contains("_f64")"#,
        "let name = instruction.opcode.stem();",
        "match gpu.isa_version() {",
        r#"gpu.name() == "gfx942""#,
    ] {
        assert!(forbidden(line).is_some(), "{line}");
    }
    assert_eq!(
        forbidden(r#"format!("{} is a branch", jump.mnemonic()) // as "s_branch" is"#),
        None
    );
}
