//! What `check` finds, for the report.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::io;

use foldhash::HashMap;
use serde::Serialize;

use super::kernels::{Kernels, LABEL_COLUMNS, key};
use crate::check::check_into;
use crate::words::findings::{spell, totals};
use crate::words::label::label_of;
use crate::words::place::{place, position};
use crate::words::text::printable;
use crate::{CheckOptions, CheckSummary, Finding, Input, Severity, Site, Verdict};

/// Limits for each rule and severity, so that a common one hides no other.
const MAX_OF_A_RULE: usize = 100;
const MAX_OF_A_RULE_IN_A_KERNEL: usize = 10;

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Tally {
    pub errors: u32,
    pub others: u32,
}

pub(super) struct Findings {
    pub summary: CheckSummary,
    held: Vec<Finding>,
    by_kernel: HashMap<u64, Tally>,
}

#[derive(Serialize)]
pub(super) struct List {
    verdict: Verdict,
    pub totals: Vec<String>,
    errors: usize,
    pub count: usize,
    /// The commonest first.
    rules: Vec<RuleCount>,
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
    /// The producer, if there is one, and the consumer: position, source line and instruction.
    sites: Vec<[String; 3]>,
    help: Option<String>,
}

fn kernel_key(finding: &Finding) -> u64 {
    let Finding { file, member, bundle, target, name, .. } = finding;
    key((file, member.as_deref(), *bundle, target, name.as_deref().unwrap_or_default()))
}

impl Findings {
    pub fn gather(
        inputs: &[Input],
        options: &CheckOptions,
        on_kernel: &(dyn Fn(&crate::KernelRecord) + Sync),
    ) -> io::Result<Self> {
        let (mut summary, mut held) = (CheckSummary::default(), Vec::new());
        let mut by_kernel: HashMap<u64, Tally> = HashMap::default();
        let mut kinds: BTreeMap<_, Vec<u64>> = BTreeMap::new();
        let keep = |finding: Finding| {
            if finding.waiver.is_some() {
                return io::Result::Ok(());
            }
            let key = kernel_key(&finding);
            let Tally { errors, others } = by_kernel.entry(key).or_default();
            *(if finding.severity == Severity::Error { errors } else { others }) += 1;
            let owners = kinds.entry((finding.rule, finding.severity)).or_default();
            if owners.len() < MAX_OF_A_RULE
                && owners.iter().filter(|&&each| each == key).count() < MAX_OF_A_RULE_IN_A_KERNEL
            {
                owners.push(key);
                held.push(finding);
            }
            Ok(())
        };
        check_into(inputs, options, &mut summary, on_kernel, keep)?;
        held.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
        Ok(Self { summary, held, by_kernel })
    }

    pub fn of(&self, kernel: u64) -> Tally {
        self.by_kernel.get(&kernel).copied().unwrap_or_default()
    }

    pub fn list(&self, kernels: &Kernels) -> List {
        let summary = &self.summary;
        let mut rules: Vec<RuleCount> = (summary.by_rule.iter())
            .map(|(rule, &count)| RuleCount {
                name: rule.name(),
                id: rule.id(),
                explanation: rule.explanation(),
                count,
            })
            .collect();
        rules.sort_by_key(|rule| std::cmp::Reverse(rule.count));
        let item = |finding| Item::new(finding, kernels.row(kernel_key(finding)));
        List {
            verdict: summary.verdict,
            totals: totals(summary, ""),
            errors: summary.error_count,
            count: summary.error_count + summary.warning_count + summary.note_count,
            rules,
            items: self.held.iter().map(item).collect(),
        }
    }
}

/// The first findings of each kernel, whatever the list of all has room for.
pub(super) fn by_kernel(inputs: &[Input], options: &CheckOptions) -> HashMap<u64, Vec<Item>> {
    let mut found: HashMap<u64, Vec<Item>> = HashMap::default();
    let Ok(_) = crate::check(inputs, options, |finding| {
        let own = found.entry(kernel_key(&finding)).or_default();
        let alike = own
            .iter()
            .filter(|item| (item.rule, item.severity) == (finding.rule.name(), finding.severity));
        if finding.waiver.is_none() && alike.count() < MAX_OF_A_RULE {
            own.push(Item::new(&finding, None));
        }
        Ok::<(), Infallible>(())
    });
    found.values_mut().for_each(|own| own.sort_by_key(|item| std::cmp::Reverse(item.severity)));
    found
}

impl Item {
    fn new(finding: &Finding, row: Option<usize>) -> Self {
        let site = |site: &Site| {
            let line = site.location.source_line.map(|_| place(&site.location));
            let mark = if site.inline_asm { "  (inline asm)" } else { "" };
            let text =
                format!("{}{mark}", printable(&site.instruction.as_ref()?.replace('\t', " ")));
            Some([position(&site.location), line.unwrap_or_default(), text])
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
            sites: finding.producer.iter().chain([&finding.consumer]).filter_map(site).collect(),
            help: (!finding.fix.is_empty())
                .then(|| format!("Insert before {before}: {}", spell(&finding.fix))),
        }
    }
}
