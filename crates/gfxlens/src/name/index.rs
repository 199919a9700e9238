//! Which of many patterns select a kernel, without trying each.

use aho_corasick::AhoCorasick;

use super::pattern::Pattern;
use super::{Demangler, is_selected, short_id};

/// Trying so few is quicker than spelling a name in every way.
const MAX_TRIED_PATTERNS: usize = 8;

pub(crate) struct PatternIndex<'a> {
    /// `None` selects every kernel.
    patterns: Vec<&'a Option<String>>,
    /// Those that are always tried.
    unindexed: Vec<usize>,
    /// With the pattern of each needle.
    needles: Option<(AhoCorasick, Vec<usize>)>,
}

impl<'a> PatternIndex<'a> {
    pub fn new(patterns: impl Iterator<Item = &'a Option<String>>) -> Self {
        let patterns: Vec<_> = patterns.collect();
        let (mut unindexed, mut texts, mut owners) = (Vec::new(), Vec::new(), Vec::new());
        for (at, pattern) in patterns.iter().enumerate() {
            match pattern.as_deref().map(|text| Pattern::new(text).needles()) {
                Some(needles) if needles.iter().all(|each| !each.is_empty()) => {
                    owners.extend(needles.iter().map(|_| at));
                    texts.extend(needles);
                }
                _ => unindexed.push(at),
            }
        }
        match (patterns.len() > MAX_TRIED_PATTERNS).then(|| AhoCorasick::new(texts).ok()).flatten()
        {
            Some(searcher) => Self { patterns, unindexed, needles: Some((searcher, owners)) },
            None => Self { unindexed: (0..patterns.len()).collect(), patterns, needles: None },
        }
    }

    /// The places of those that select the kernel, in order.
    pub fn selecting(
        &self,
        name: &str,
        triton_hash: Option<&str>,
        demangler: &Demangler,
    ) -> Vec<usize> {
        let mut found = self.unindexed.clone();
        if let Some((searcher, owners)) = &self.needles {
            let (names, id) = (demangler.names(name), short_id(name, triton_hash));
            let spellings =
                [name, &names.demangled, names.canonical(), &id].join("\n").replace(' ', "");
            found.extend(
                searcher.find_overlapping_iter(&spellings).map(|each| owners[each.pattern()]),
            );
            found.sort_unstable();
            found.dedup();
        }
        found.retain(|&at| is_selected(self.patterns[at].as_slice(), name, triton_hash, demangler));
        found
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_finds_what_trying_each_finds() {
        let (name, demangler) = ("_Z4sumsIL4Kind2ELi64EEvPKfPfj", Demangler::default());
        let id = short_id(name, None);
        let whole = "void sums<(Kind)2, 64>(float const*, float*, unsigned int)";
        let texts = [
            "sums",
            "^su*64",
            "*",
            "sums<2, 64>",
            "sums<(Kind)2",
            whole,
            &id,
            "4Kind",
            "sums<3",
            "other",
        ];
        let patterns: Vec<_> =
            texts.map(|text| Some(text.into())).into_iter().chain([None]).collect();
        let index = PatternIndex::new(patterns.iter());
        assert!(index.needles.is_some());
        assert_eq!(index.selecting(name, None, &demangler), [0, 1, 2, 3, 4, 5, 6, 7, 10]);
    }
}
