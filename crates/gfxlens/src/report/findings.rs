//! What `check` finds, and the races of the kernels with code, for the report.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::hash::BuildHasher;

use foldhash::quality::FixedState;
use serde::Serialize;

use super::html::as_list;
use super::kernels::{LABEL_COLUMNS, Rows, key};
use crate::check::{CheckOptions, CheckSummary, Checked, Finding, Rule, Severity, Site, Verdict};
use crate::words::findings::{spell, totals};
use crate::words::label::label_of;
use crate::words::place::{place, position};
use crate::words::text::{and_list, plural, printable};

/// Limits for each rule and severity, so that a common one hides no other.
const MAX_OF_A_RULE: usize = 100;
const MAX_OF_A_RULE_IN_A_KERNEL: usize = 10;

/// Those that are listed, and that get an example.
const MAX_PATTERNS: usize = 1000;

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Tally {
    pub errors: u32,
    pub others: u32,
}

impl Tally {
    pub fn of(findings: &[Finding]) -> Self {
        let counted = findings.iter().filter(|finding| finding.waiver.is_none());
        let errors = counted.clone().filter(|finding| finding.severity == Severity::Error).count();
        Self { errors: errors as u32, others: (counted.count() - errors) as u32 }
    }
}

pub(super) struct Findings {
    pub summary: CheckSummary,
    /// Those of `memory`.
    races: CheckSummary,
    /// Those of the kernels with code. They go first, since they lead to their instructions.
    with_code: Examples,
    others: Examples,
}

/// The first findings of each rule and severity, and the first of each pattern.
#[derive(Clone, Default)]
struct Examples {
    held: Vec<Finding>,
    /// For each rule and severity, the kernel of each finding that is held.
    owners: BTreeMap<(Rule, Severity), Vec<u64>>,
    /// The hashes of the patterns that are held.
    patterns: BTreeSet<u64>,
}

impl Examples {
    /// Unless `is_wanted`, it is held only as the first of its pattern.
    fn offer(&mut self, finding: &Finding, is_wanted: bool) {
        if finding.waiver.is_some() {
            return;
        }
        let is_first = self.patterns.len() < MAX_PATTERNS
            && self.patterns.insert(FixedState::default().hash_one((
                finding.severity as u8,
                finding.rule.id(),
                &finding.pattern,
            )));
        let owners = self.owners.entry((finding.rule, finding.severity)).or_default();
        let has_room = || {
            let key = kernel_key(finding);
            owners.iter().filter(|&&each| each == key).count() < MAX_OF_A_RULE_IN_A_KERNEL
        };
        if is_first || (is_wanted && owners.len() < MAX_OF_A_RULE && has_room()) {
            owners.push(kernel_key(finding));
            self.held.push(finding.clone());
        }
    }
}

#[derive(Serialize)]
pub(super) struct List {
    verdict: Verdict,
    pub totals: Vec<String>,
    errors: usize,
    pub count: usize,
    /// Those with the most errors first.
    rules: Vec<RuleCount>,
    /// Errors first, and the commonest first.
    patterns: Vec<crate::check::Pattern>,
    pub items: Vec<Item>,
}

#[derive(Serialize)]
struct RuleCount {
    name: &'static str,
    id: &'static str,
    /// The command that lists its findings.
    command: &'static str,
    explanation: &'static str,
    count: usize,
    errors: usize,
}

#[derive(Serialize)]
pub(super) struct Item {
    severity: Severity,
    rule: &'static str,
    pattern: String,
    message: String,
    owner: String,
    row: Option<usize>,
    /// The producer, if there is one, the branches that are taken, and the consumer.
    sites: Vec<ShownSite>,
    help: Option<String>,
}

as_list! {
    struct ShownSite {
        position: String,
        source_line: String,
        instruction: String,
    }
}

fn kernel_key(finding: &Finding) -> u64 {
    let Finding { file, member, bundle, target, name, .. } = finding;
    key((file, member.as_deref(), *bundle, target, name.as_deref().unwrap_or_default()))
}

impl Findings {
    pub fn new(options: &CheckOptions) -> Self {
        Self {
            summary: CheckSummary::start(options),
            races: CheckSummary::start_for(options, true),
            with_code: Examples::default(),
            others: Examples::default(),
        }
    }

    pub fn add(&mut self, checked: Checked) {
        self.summary.add(&checked);
        checked.findings.iter().for_each(|finding| self.others.offer(finding, true));
    }

    pub fn add_races(&mut self, checked: &Checked) {
        self.races.add(checked);
        checked.findings.iter().for_each(|finding| self.with_code.offer(finding, true));
    }

    /// `findings` were added before, and their kernel's code is on the page.
    pub fn prefer(&mut self, findings: &[Finding]) {
        findings.iter().for_each(|finding| self.with_code.offer(finding, true));
    }

    /// How far the search for races went.
    fn race_totals(&self) -> Option<String> {
        let (races, all) = (&self.races, self.summary.scan.kernels_selected);
        let doubts: usize = races.not_covered.iter().map(|each| each.functions).sum();
        let counts = [(races.error_count, "error"), (races.warning_count, "warning")];
        let found =
            counts.iter().filter(|count| count.0 > 0).map(|&(count, noun)| plural(count, noun));
        let found = Vec::from_iter(found);
        let parts = [
            Some(match found.is_empty() {
                true if races.kernels_checked == 0 => "not searched".into(),
                true => "none found".into(),
                false => and_list(&found),
            }),
            (races.waived_count > 0).then(|| format!("{} waived", races.waived_count)),
            (doubts > 0).then(|| format!("cannot tell in {doubts}")),
            (races.kernels_checked < all).then(|| "`gfxlens memory` searches all".into()),
        ];
        let (searched, parts) =
            (races.kernels_checked, Vec::from_iter(parts.into_iter().flatten()));
        (all > 0).then(|| {
            format!(
                "Races and bounds in LDS, in {searched} of {}: {}.",
                plural(all, "kernel"),
                parts.join("; ")
            )
        })
    }

    pub fn list(&self, rows: &Rows) -> List {
        let (summary, both) = (&self.summary, [&self.summary, &self.races]);
        let sum = |count: fn(&CheckSummary) -> usize| both.map(count).iter().sum();
        let mut patterns = Vec::from_iter(both.iter().flat_map(|each| &each.patterns));
        patterns.sort_by_key(|pattern| Reverse((pattern.severity, pattern.count)));
        let errors_of = |rule: Rule| {
            let own = patterns
                .iter()
                .filter(|each| (each.rule, each.severity) == (rule, Severity::Error));
            own.map(|each| each.count).sum()
        };
        let mut rules: Vec<RuleCount> = (both.iter().flat_map(|each| &each.by_rule))
            .map(|(rule, &count)| RuleCount {
                name: rule.name(),
                id: rule.id(),
                command: if self.races.by_rule.contains_key(rule) { "memory" } else { "check" },
                explanation: rule.explanation(),
                count,
                errors: errors_of(*rule),
            })
            .collect();
        rules.sort_by_key(|rule| Reverse((rule.errors, rule.count)));
        let mut listed = self.with_code.clone();
        for finding in &self.others.held {
            let owners = self.with_code.owners.get(&(finding.rule, finding.severity));
            listed.offer(
                finding,
                !owners.is_some_and(|owners| owners.contains(&kernel_key(finding))),
            );
        }
        let item = |finding| Item::new(finding, rows.get(kernel_key(finding)));
        let mut items: Vec<Item> = listed.held.iter().map(item).collect();
        items.sort_by_key(|item| Reverse(item.severity));
        let errors = sum(|each| each.error_count);
        List {
            verdict: if errors > 0 { Verdict::Errors } else { summary.verdict },
            totals: totals(summary, "").into_iter().chain(self.race_totals()).collect(),
            errors,
            count: errors + sum(|each| each.warning_count + each.note_count),
            rules,
            patterns: patterns.into_iter().take(MAX_PATTERNS).cloned().collect(),
            items,
        }
    }
}

/// The findings for a kernel's own page, whatever the list of all has room for. The worst come first.
pub(super) fn first_of_each_rule<'a>(
    findings: impl IntoIterator<Item = &'a Finding>,
) -> Vec<Finding> {
    let mut counts: BTreeMap<(Rule, Severity), usize> = BTreeMap::new();
    let has_room = |finding: &&Finding| {
        let count = counts.entry((finding.rule, finding.severity)).or_default();
        *count += 1;
        *count <= MAX_OF_A_RULE
    };
    let counted = findings.into_iter().filter(|finding| finding.waiver.is_none());
    let mut first: Vec<Finding> = counted.filter(has_room).cloned().collect();
    first.sort_by_key(|finding| Reverse(finding.severity));
    first
}

impl Item {
    pub fn new(finding: &Finding, row: Option<usize>) -> Self {
        let site = |(site, mut mark): (&Site, String)| {
            let line = site.location.source_line.map(|_| place(&site.location));

            mark.extend(crate::words::findings::expansion(site).map(|line| format!("\n  {line}")));
            let text =
                format!("{}{mark}", printable(&site.instruction.as_ref()?.replace('\t', " ")));
            Some(ShownSite {
                position: position(&site.location),
                source_line: line.unwrap_or_default(),
                instruction: text,
            })
        };
        let name = finding.name.as_ref().map(|name| {
            format!("{}, ", label_of(name, finding.triton_hash.as_deref(), LABEL_COLUMNS, false))
        });
        let file = crate::read::origin(&finding.file, finding.member.as_deref());
        let owner = format!("{}{}, in {file}", name.unwrap_or_default(), finding.target);
        let before = position(&finding.consumer.location);
        Self {
            severity: finding.severity,
            rule: finding.rule.name(),
            pattern: finding.pattern.clone(),
            message: printable(&finding.message).into(),
            owner: printable(&owner).into(),
            row,
            sites: crate::words::findings::sites(finding).into_iter().filter_map(site).collect(),
            help: (!finding.fix.is_empty())
                .then(|| format!("Insert before {before}: {}", spell(&finding.fix))),
        }
    }
}
