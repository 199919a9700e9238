//! The Rust API, as a program uses it.

use gfxlens::check::{CheckOptions, Verdict};
use gfxlens::{Input, check, regs, scan};
use serde_json::Value;

use crate::{data, repository, run};

#[track_caller]
fn assert_is_output_of(report: &impl serde::Serialize, args: &[&str]) {
    let mut expected = run(&[args, &["--format", "json"]].concat()).json();
    expected.as_object_mut().unwrap().remove("schema");
    let found: Value = serde_json::from_str(&serde_json::to_string(report).unwrap()).unwrap();
    assert_eq!(found, expected);
}

#[test]
fn a_collecting_form_gives_what_its_command_prints() {
    let (cache, hazard) = (repository("samples/triton-cache"), data("reports/asm_mfma.s"));
    let inputs = [Input::path(&cache)];
    assert_is_output_of(&scan::collect(&inputs, &Default::default()), &["scan", &cache]);
    assert_is_output_of(&regs::collect(&inputs, &Default::default()), &["regs", &cache]);
    let sites = scan::collect_sites(&inputs, &Default::default());
    assert_is_output_of(&sites, &["scan", "--sites", &cache]);

    let checked = check::collect(&[Input::path(&hazard)], &CheckOptions::default());
    assert_eq!((checked.summary.verdict, checked.findings.len()), (Verdict::Errors, 2));
    assert_is_output_of(&checked, &["check", &hazard]);
}

#[test]
fn the_flat_paths_of_the_first_release_name_the_same_items() {
    let options: gfxlens::ScanOptions = scan::ScanOptions::default();
    let inputs = [Input::path(repository("samples/triton-cache"))];
    let summary = gfxlens::scan(&inputs, &options, |_: gfxlens::KernelRecord| Ok::<(), ()>(()));
    assert_eq!(summary.unwrap().kernels_selected, 4);
}
