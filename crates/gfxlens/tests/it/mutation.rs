//! No truncated or corrupted sample makes a command panic or go silent.

use std::sync::LazyLock;

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

use crate::{Folder, data, run};

static SAMPLES: LazyLock<Vec<Vec<u8>>> = LazyLock::new(|| {
    let entries =
        walkdir::WalkDir::new(data("formats")).sort_by_file_name().into_iter().map(Result::unwrap);
    entries
        .filter(|entry| entry.file_type().is_file())
        .map(|entry| std::fs::read(entry.path()).unwrap())
        .collect()
});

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

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 6_000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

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
        for args in [&["scan", "--search-embedded"][..], &["scan", "--details"], &["targets", "--gpu", "gfx942"]] {
            let found = run(&[args, &[&path, "-j1"]].concat());
            let has_spoken = if found.code == 2 { !found.err.is_empty() } else { !found.out.is_empty() };
            prop_assert!(has_spoken, "{found:?}");
        }
    }
}
