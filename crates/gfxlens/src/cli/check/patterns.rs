//! Many findings on one screen: each rule with its commonest patterns, and where to see one of each.

use std::collections::BTreeMap;
use std::io;

use crate::check::Pattern;
use crate::cli::console::{Console, HEADING};
use crate::cli::table::{Align, Cell, Table};
use crate::cli::text::{PAGE_COLUMNS, columns, elide, plural};
use crate::words::label::label_of;
use crate::words::place::position;
use crate::{Finding, Rule, Severity};

/// With the headers, one finding and the totals, that makes a screen of 50 lines.
const MAX_ROWS: usize = 34;
const MAX_PATTERN_COLUMNS: usize = 52;

/// Each rule shows this many patterns of new errors before any other pattern gets a row.
const HEAD_START: usize = 3;

/// The first finding of each pattern.
#[derive(Default)]
pub(super) struct Examples(BTreeMap<(Severity, Rule), BTreeMap<String, Finding>>);

impl Examples {
    pub fn add(&mut self, finding: &Finding) {
        let of_rule = self.0.entry((finding.severity, finding.rule)).or_default();
        if !of_rule.contains_key(&finding.pattern) {
            of_rule.insert(finding.pattern.clone(), finding.clone());
        }
    }

    /// `None` if the baseline knows all its findings.
    pub fn of(&self, pattern: &Pattern) -> Option<&Finding> {
        self.0.get(&(pattern.severity, pattern.rule))?.get(&pattern.pattern)
    }
}

/// The patterns of one rule and severity, the commonest first.
struct Group<'a> {
    patterns: Vec<&'a Pattern>,
    shown: usize,
}

/// Those that count, and those that are known.
fn counts(patterns: &[&Pattern]) -> (usize, usize) {
    patterns.iter().fold((0, 0), |sum, each| (sum.0 + each.count, sum.1 + each.known_count))
}

/// Every rule has a row. The rest go to each rule in turn.
fn groups(patterns: &[Pattern], max_rows: usize) -> Vec<Group<'_>> {
    let mut by_rule: BTreeMap<_, Vec<&Pattern>> = BTreeMap::new();
    for pattern in patterns {
        by_rule.entry((pattern.severity, pattern.rule)).or_default().push(pattern);
    }
    let mut groups: Vec<_> =
        by_rule.into_values().map(|patterns| Group { patterns, shown: 0 }).collect();
    groups
        .sort_by_key(|each| std::cmp::Reverse((each.patterns[0].severity, counts(&each.patterns))));
    let mut turns = Vec::new();
    for (at, group) in groups.iter().enumerate() {
        for (rank, pattern) in group.patterns.iter().enumerate() {
            let is_minor = pattern.severity < Severity::Error || pattern.count == 0;
            turns.push((rank + if is_minor { HEAD_START } else { 0 }, at));
        }
    }
    turns.sort_unstable();
    for (_, at) in turns.into_iter().take(max_rows.saturating_sub(groups.len())) {
        groups[at].shown += 1;
    }
    groups
}

/// The kernel, with an ID for `-k` if its name is cut, and the place in it.
fn example(finding: &Finding, max_columns: usize) -> String {
    let position = position(&finding.consumer.location);
    let room = max_columns.saturating_sub(columns(&position) + 1);
    let owner = match &finding.name {
        Some(name) => label_of(name, finding.triton_hash.as_deref(), room, false),
        None => elide(&finding.file, 0, room).into(),
    };
    format!("{owner} {position}").trim().into()
}

pub(super) fn print(
    console: &mut Console<'_>,
    patterns: &[Pattern],
    examples: &Examples,
    shows_all: bool,
) -> io::Result<()> {
    let groups = groups(patterns, if shows_all { usize::MAX } else { MAX_ROWS });
    let has_known = patterns.iter().any(|pattern| pattern.known_count > 0);
    let row = |patterns: &[&Pattern], text: Cell, example: String| -> Vec<Cell> {
        let (count, known) = counts(patterns);
        let is_error = patterns[0].severity == Severity::Error;
        let new = has_known.then(|| if is_error { count.into() } else { Cell::default() });
        [(count + known).into()].into_iter().chain(new).chain([text, example.into()]).collect()
    };
    let spelt = |pattern: &Pattern| match pattern.pattern.as_str() {
        "" => "  (no instruction)".into(),
        opcodes => format!("  {}", elide(opcodes, 30, MAX_PATTERN_COLUMNS - 2)),
    };
    let title = |Group { patterns, shown }: &Group<'_>| {
        let (rule, all) = (patterns[0].rule, patterns.len());
        match *shown {
            0 => format!("{} {rule}, {}", rule.id(), plural(all, "pattern")),
            shown if shown < all => format!("{} {rule}, {shown} of {all} patterns", rule.id()),
            _ => format!("{} {rule}", rule.id()),
        }
    };
    let texts = groups.iter().flat_map(|group| {
        group.patterns[..group.shown].iter().map(|each| spelt(each)).chain([title(group)])
    });
    let counts_columns = if has_known { 17 } else { 10 };
    let taken = counts_columns + texts.map(|text| columns(&text)).max().unwrap_or(0).max(16) + 2;
    let place = |pattern: &Pattern| {
        let room = PAGE_COLUMNS.saturating_sub(taken);
        examples.of(pattern).map(|finding| example(finding, room)).unwrap_or_default()
    };

    let mut sections: Vec<(Severity, Vec<Vec<Cell>>)> = Vec::new();
    for alike in groups.chunk_by(|a, b| a.patterns[0].severity == b.patterns[0].severity) {
        let mut rows = Vec::new();
        for group in alike {
            let title = Cell::from(title(group)).styled(HEADING, true);
            let own = if group.shown == 0 { place(group.patterns[0]) } else { String::new() };
            rows.push(row(&group.patterns, title, own));
            let shown = group.patterns[..group.shown].iter();
            rows.extend(shown.map(|&each| row(&[each], spelt(each).into(), place(each))));
        }
        sections.push((alike[0].patterns[0].severity, rows));
    }
    let mut all: Vec<_> = sections.iter().flat_map(|(_, rows)| rows).cloned().collect();
    // The sections line up, whatever their first heading is.
    all.push(vec!["WARNINGS".into()]);
    for (severity, rows) in &sections {
        let noun = format!("{}s", severity.name()).to_uppercase();
        let new = if *severity == Severity::Error { "NEW" } else { "   " };
        let mut header = vec![(noun.as_str(), Align::Right)];
        header.extend(has_known.then_some((new, Align::Right)));
        header.extend([("RULE AND PATTERN", Align::Left), ("EXAMPLE", Align::Left)]);
        let table = Table::new(&header, &all);
        table.print_header(console)?;
        rows.iter().try_for_each(|row| table.print_row(console, row))?;
    }
    console.blank_line()
}
