//! The Rust API, as a program uses it.

use gfxlens::check::{CheckOptions, DistanceUnit, Verdict};
use gfxlens::notice::{Completeness, NoticeKind, Omission};
use gfxlens::schedule::RewriteErrorKind;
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

#[test]
fn a_summary_says_why_it_is_incomplete() {
    let cache = Input::path(repository("samples/triton-cache"));
    let inputs = [cache, Input::path(data("formats/bad/truncated.co"))];
    let mut options = scan::ScanOptions::default();
    assert!(scan::collect(&inputs[..1], &options).summary.is_complete());

    options.kernels.push("absent".into());
    let omissions = scan::collect(&inputs, &options).summary.omissions();
    let [Omission::NoMatch(4), Omission::Failure(notice)] = &omissions[..] else {
        panic!("{omissions:?}")
    };
    assert_eq!(notice.kind, NoticeKind::Damaged);

    let (old, mut options) = ([Input::path(data("check/gfx700.s"))], CheckOptions::default());
    let omissions = check::collect(&old, &options).summary.omissions();
    assert!(matches!(omissions[..], [Omission::NotCovered(_), ..]), "{omissions:?}");
    options.allow_not_covered = true;
    assert!(check::collect(&old, &options).summary.is_complete());
}

#[test]
fn what_was_only_text_has_a_type_beside_it() {
    let checked = check::collect(&[Input::path(data("reports/asm_mfma.s"))], &Default::default());
    let finding = &checked.findings[0];
    assert_eq!(finding.unit, Some("wait_states"));
    assert_eq!(finding.distance_unit, Some(DistanceUnit::WaitStates));

    let path = data("reports/spill.waves4.co");
    let error = gfxlens::schedule(&Input::path(&path), &Default::default()).unwrap_err();
    assert_eq!((error.kind(), error.place()), (RewriteErrorKind::NotOneListing, &*path));
    assert_eq!(error.to_string(), format!("{path}: {}", error.cause()));
}

#[test]
fn the_library_makes_the_page_that_the_command_writes() {
    let cache = repository("samples/triton-cache");
    let report = gfxlens::report(&[Input::path(&cache)], &Default::default()).unwrap();
    assert_eq!((report.kernels, report.kernels_with_code), (4, 4));
    assert!(report.html == run(&["report", &cache, "-o", "-"]).out);
}
