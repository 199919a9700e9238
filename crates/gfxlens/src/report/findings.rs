//! What `check` finds, for the report.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use super::html::as_list;
use super::kernels::{LABEL_COLUMNS, Rows, key};
use crate::check::{CheckOptions, CheckSummary, Checked, Finding, Rule, Severity, Site, Verdict};
use crate::words::findings::{spell, totals};
use crate::words::label::label_of;
use crate::words::place::{place, position};
use crate::words::text::printable;

/// Limits for each rule and severity, so that a common one hides no other.
const MAX_OF_A_RULE: usize = 100;
const MAX_PATTERNS: usize = 200;
const MAX_OF_A_RULE_IN_A_KERNEL: usize = 10;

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
    held: Vec<Finding>,
    /// For each rule and severity, the kernel of each finding that is held.
    owners: BTreeMap<(Rule, Severity), Vec<u64>>,
}

#[derive(Serialize)]
pub(super) struct List {
    verdict: Verdict,
    pub totals: Vec<String>,
    errors: usize,
    pub count: usize,
    /// The commonest first.
    rules: Vec<RuleCount>,
    /// Errors first, and the commonest first.
    patterns: Vec<crate::check::Pattern>,
    pub items: Vec<Item>,
}

#[derive(Serialize)]
struct RuleCount {
    name: &'static str,
    id: &'static str,
    explanation: &'static str,
    count: usize,
}

#[derive(Serialize)]
pub(super) struct Item {
    severity: Severity,
    rule: &'static str,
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
        Self { summary: CheckSummary::start(options), held: Vec::new(), owners: BTreeMap::new() }
    }

    pub fn add(&mut self, checked: Checked) {
        self.summary.add(&checked);
        for finding in checked.findings.into_iter().filter(|finding| finding.waiver.is_none()) {
            let owners = self.owners.entry((finding.rule, finding.severity)).or_default();
            if owners.len() < MAX_OF_A_RULE {
                let key = kernel_key(&finding);
                if owners.iter().filter(|&&each| each == key).count() < MAX_OF_A_RULE_IN_A_KERNEL {
                    owners.push(key);
                    self.held.push(finding);
                }
            }
        }
    }

    pub fn list(&self, rows: &Rows) -> List {
        let summary = &self.summary;
        let mut rules: Vec<RuleCount> = (summary.by_rule.iter())
            .map(|(rule, &count)| RuleCount {
                name: rule.name(),
                id: rule.id(),
                explanation: rule.explanation(),
                count,
            })
            .collect();
        rules.sort_by_key(|rule| Reverse(rule.count));
        let item = |finding| Item::new(finding, rows.get(kernel_key(finding)));
        let mut items: Vec<Item> = self.held.iter().map(item).collect();
        items.sort_by_key(|item| Reverse(item.severity));
        List {
            verdict: summary.verdict,
            totals: totals(summary, ""),
            errors: summary.error_count,
            count: summary.error_count + summary.warning_count + summary.note_count,
            rules,
            patterns: summary.patterns.iter().take(MAX_PATTERNS).cloned().collect(),
            items,
        }
    }
}

/// The findings for a kernel's own page, whatever the list of all has room for. The worst come first.
pub(super) fn first_of_each_rule(findings: &[Finding]) -> Vec<Finding> {
    let mut counts: BTreeMap<(Rule, Severity), usize> = BTreeMap::new();
    let has_room = |finding: &&Finding| {
        let count = counts.entry((finding.rule, finding.severity)).or_default();
        *count += 1;
        *count <= MAX_OF_A_RULE
    };
    let counted = findings.iter().filter(|finding| finding.waiver.is_none());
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
            message: printable(&finding.message).into(),
            owner: printable(&owner).into(),
            row,
            sites: crate::words::findings::sites(finding).into_iter().filter_map(site).collect(),
            help: (!finding.fix.is_empty())
                .then(|| format!("Insert before {before}: {}", spell(&finding.fix))),
        }
    }
}
