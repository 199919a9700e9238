//! What findings have in common: a rule and opcodes, which a rebuild does not move.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use gfxlens_isa::{Function, InstId};
use md5::{Digest, Md5};
use serde::Serialize;

use super::{CheckSummary, Finding, Rule, Severity};

/// What compilers append to the name of an internal symbol, before a hash of the file's path.
const UNIQUE_SUFFIXES: [&str; 4] = [".intern.", ".static.", ".llvm.", ".__uniq."];

/// The findings of one rule and severity between the same opcodes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Pattern {
    /// The rule.
    pub rule: Rule,
    /// Its ID.
    pub rule_id: &'static str,
    /// That of the findings.
    pub severity: Severity,
    /// As in [`Finding::pattern`].
    pub pattern: String,
    /// The findings that count.
    pub count: usize,
    /// Those that the baseline accepts. They are not in `count`.
    pub known_count: usize,
    /// The kernels and functions that have any of either.
    pub functions: usize,
}

impl Pattern {
    pub(crate) fn key(&self) -> (Severity, Rule, &str) {
        (self.severity, self.rule, &self.pattern)
    }
}

impl Finding {
    /// Equals [`Pattern::key`] of its pattern.
    pub(crate) fn pattern_key(&self) -> (Severity, Rule, &str) {
        (self.severity, self.rule, &self.pattern)
    }

    /// The name of its function, as far as a rebuild keeps it.
    pub(super) fn lasting_name(&self) -> &str {
        let name = self.name.as_deref().unwrap_or_default();
        let end = UNIQUE_SUFFIXES.iter().filter_map(|suffix| name.find(suffix)).min();
        &name[..end.unwrap_or(name.len())]
    }

    /// Services keep these, so the recipe must stay the same in every release.
    pub(crate) fn set_fingerprint(&mut self) {
        let parts = [&*self.target, self.lasting_name(), self.rule.name(), &self.pattern];
        self.fingerprint = format!("{:016x}", digest(&parts));
    }
}

pub(super) fn digest(parts: &[&str]) -> u64 {
    let hash =
        parts.iter().fold(Md5::new(), |hash, part| hash.chain_update(part).chain_update([0]));
    hash.finalize().iter().take(8).fold(0, |value, &byte| value << 8 | u64::from(byte))
}

/// Without the suffix of an encoding, which a listing need not write.
pub(crate) fn spell(function: &Function, producer: Option<InstId>, consumer: InstId) -> String {
    let stem = |at: InstId| function.instructions[at].opcode.stem();
    match producer {
        Some(producer) => [stem(producer), stem(consumer)].join(" -> "),
        None => stem(consumer).into(),
    }
}

impl CheckSummary {
    /// Adds the findings of one module. Until [`Self::rank_patterns`], the list is sorted by key.
    pub(super) fn count_patterns(&mut self, findings: &[Finding], known: &[Finding]) {
        let mut owners = BTreeSet::new();
        let counting = findings.iter().filter(|finding| finding.waiver.is_none());
        let all = counting.map(|each| (each, false)).chain(known.iter().map(|each| (each, true)));
        for (finding, is_known) in all {
            let key = finding.pattern_key();
            let found = self.patterns.binary_search_by(|pattern| pattern.key().cmp(&key));
            let at = found.unwrap_or_else(|at| {
                let pattern = Pattern {
                    rule: finding.rule,
                    rule_id: finding.rule_id,
                    severity: finding.severity,
                    pattern: finding.pattern.clone(),
                    count: 0,
                    known_count: 0,
                    functions: 0,
                };
                self.patterns.insert(at, pattern);
                at
            });
            let pattern = &mut self.patterns[at];
            *if is_known { &mut pattern.known_count } else { &mut pattern.count } += 1;
            pattern.functions += usize::from(owners.insert((key, finding.name.as_deref())));
        }
    }

    pub(super) fn rank_patterns(&mut self) {
        self.patterns.sort_by_key(|each| Reverse((each.severity, each.count, each.known_count)));
    }
}
