//! No truncated or corrupted sample makes a command panic or go silent.

use std::sync::LazyLock;

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

use crate::timeline::assert_adds_up;
use crate::{Folder, corpus, data, run, run_on_code};

static SAMPLES: LazyLock<Vec<Vec<u8>>> = LazyLock::new(|| {
    let entries =
        walkdir::WalkDir::new(data("formats")).sort_by_file_name().into_iter().map(Result::unwrap);
    entries
        .filter(|entry| entry.file_type().is_file())
        .map(|entry| std::fs::read(entry.path()).unwrap())
        .collect()
});

static CORPUS: LazyLock<Vec<corpus::Set>> = LazyLock::new(corpus::sets);

/// Headers and tables lie near the two ends of a file.
fn position(bytes: &[u8], index: Index, region: u8) -> usize {
    match region {
        0 => index.index(bytes.len().min(200)),
        1 => bytes.len() - 1 - index.index(bytes.len().min(1200)),
        _ => index.index(bytes.len()),
    }
}

fn patches() -> impl Strategy<Value = Vec<(Index, u8, Vec<u8>)>> {
    let bytes = prop_oneof![
        any::<u8>().prop_map(|byte| vec![byte]),
        (1..=8usize).prop_map(|count| vec![0xff; count]),
        (1..=8usize).prop_map(|count| vec![0; count]),
    ];
    prop::collection::vec((any::<Index>(), 0..4u8, bytes), 0..6)
}

pub fn seeded(seed: u64, cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(seed),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

proptest! {
    #![proptest_config(seeded(1, 6_000))]

    #[test]
    fn a_mutant_gives_kernels_or_a_message(
        sample in any::<Index>(),
        patches in patches(),
        cut in prop::option::weighted(0.25, any::<Index>()),
    ) {
        let mut bytes = sample.get(&SAMPLES).clone();
        for (index, region, patch) in patches {
            let at = position(&bytes, index, region);
            bytes[at..].iter_mut().zip(patch).for_each(|(byte, new)| *byte = new);
        }
        bytes.truncate(cut.map_or(usize::MAX, |cut| cut.index(bytes.len())));
        let folder = Folder::new();
        let path = folder.write("mutant", bytes);
        for args in [&["scan", "--search-embedded"][..], &["scan", "--details"], &["targets", "--gpu", "gfx942"], &["regs", "--annotate"], &["advise", "--no-config", "--kind=int-div"], &["check", "--profile=strict", "--allow=not-covered"]] {
            let found = run(&[args, &[&path, "-j1"]].concat());
            let has_spoken = if found.code == 2 { !found.err.is_empty() } else { !found.out.is_empty() };
            prop_assert!(has_spoken, "{found:?}");
        }
    }
}

proptest! {
    #![proptest_config(seeded(2, 1_500))]

    #[test]
    fn mutated_machine_code_gives_a_peak_that_adds_up_or_a_message(
        set in any::<Index>(),
        flips in prop::collection::vec((any::<Index>(), 0..8u8), 1..12),
    ) {
        let mut bytes = set.get(&CORPUS).code_object.clone();
        for (index, bit) in flips {
            *index.get_mut(&mut bytes) ^= 1 << bit;
        }
        let folder = Folder::new();
        let path = folder.write("k.hsaco", bytes);
        adds_up_or_complains(&run(&["regs", &path, "-j1", "--format", "json"]));
        has_a_true_verdict(&run(&["check", &path, "-j1", "--format", "json", "--profile=strict"]));
        run(&["timeline", &path, "-j1", "--format", "json"]).loops().iter().for_each(assert_adds_up);
    }

    #[test]
    fn shuffled_and_mistyped_instructions_give_a_peak_that_adds_up_or_a_message(
        set in any::<Index>(),
        lines in prop::collection::vec(any::<Index>(), 1..60),
        typos in prop::collection::vec((any::<Index>(), r"[-0-9vsa:,|().\[\] é]{0,4}"), 0..3),
    ) {
        let set = set.get(&CORPUS);
        let is_instruction = |line: &&str| line.starts_with('\t') && !line.starts_with("\t.");
        let code: Vec<&str> = set.listing.lines().filter(is_instruction).collect();
        let line = |(at, index): (usize, &Index)| match index.get(&code).split_once(".LBB") {
            Some((branch, _)) => format!("L{at}: {branch}L{}\n", index.index(usize::MAX) % lines.len()),
            None => format!("L{at}: {}\n", index.get(&code)),
        };
        let mut text: Vec<String> = lines.iter().enumerate().map(line).collect::<String>().chars().map(String::from).collect();
        for (index, typo) in typos {
            *index.get_mut(&mut text) = typo;
        }
        let run = |command| run_on_code(command, &set.gpu, &text.concat(), &["-j1", "--format", "json"]);
        adds_up_or_complains(&run("regs"));
        has_a_true_verdict(&run("check"));
        let mended = run_on_code("check", &set.gpu, &text.concat(), &["-j1", "--fix", "-o", "-"]);
        prop_assert!(!mended.err.contains("fault of gfxlens") && !mended.err.contains("does not end it"), "{mended:?}");
        run("timeline").loops().iter().for_each(assert_adds_up);
    }
}

fn adds_up_or_complains(found: &crate::Run) {
    for kernel in found.kernels() {
        let held = kernel["holders"]
            .as_array()
            .unwrap()
            .iter()
            .map(|holder| holder["vgprs"].as_u64().unwrap());
        match kernel["peak_live_vgprs"].as_u64() {
            Some(peak) => assert_eq!(held.sum::<u64>(), peak),
            None => assert!(found.code == 2 && !found.err.is_empty(), "{found:?}"),
        }
    }
}

fn has_a_true_verdict(found: &crate::Run) {
    let has_errors = found.rules().iter().any(|rule| rule.ends_with("error"));
    let is_whole = found.json()["kernels_checked"] != 0 && found.err.is_empty();
    assert_eq!(found.code == 1, has_errors, "{found:?}");
    assert!(found.code != 2 || !is_whole, "{found:?}");
}
