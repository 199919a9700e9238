//! Findings for people.

use std::io::{self, Write};

use anstyle::Style;

use super::patterns::{self, Examples};
use crate::cli::console::{BAD, Console, DOUBTFUL, HEADING};
use crate::cli::text::{PAGE_COLUMNS, columns, elide, printable};
use crate::words::findings::{expansion, sites, spell, totals};
use crate::words::label::label_of;
use crate::words::place::{place, position};
use crate::{CheckOptions, CheckSummary, Finding, Severity, Site, Verdict};

/// More findings than this are shown as patterns.
const MAX_IN_FULL: usize = 20;

/// Below a table of few patterns, there is room for each one's example in full.
const MAX_EXAMPLES_IN_FULL: usize = 4;

pub(super) struct Text {
    shows_all: bool,
    /// The first of each severity.
    held: Vec<Finding>,
    examples: Examples,
}

impl Text {
    pub fn new(shows_all: bool) -> Self {
        Self { shows_all, held: Vec::new(), examples: Examples::default() }
    }

    pub fn add(&mut self, console: &mut Console<'_>, finding: Finding) -> io::Result<()> {
        if finding.waiver.is_none() {
            self.examples.add(&finding);
        }
        if self.shows_all {
            return print(console, &finding);
        }
        let alike = self.held.iter().filter(|other| other.severity == finding.severity);
        if finding.waiver.is_none() && alike.count() < MAX_IN_FULL {
            self.held.push(finding);
        }
        Ok(())
    }

    pub fn finish(
        mut self,
        console: &mut Console<'_>,
        summary: &CheckSummary,
        options: &CheckOptions,
    ) -> io::Result<()> {
        // The error on standard error says all about an input without kernels.
        if summary.scan.kernels_selected == 0 {
            self.held.retain(|finding| finding.severity > Severity::Note);
            if self.held.is_empty() {
                return Ok(());
            }
        }
        let total = summary.error_count + summary.warning_count + summary.note_count;
        self.held.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
        let mut in_full: Vec<&Finding> = self.held.iter().collect();
        if total > MAX_IN_FULL {
            patterns::print(console, &summary.patterns, &self.examples, self.shows_all)?;
            let examples = summary.patterns.iter().filter_map(|each| self.examples.of(each));
            match summary.error_count {
                _ if self.shows_all => {}
                1..=MAX_IN_FULL => in_full.truncate(summary.error_count),
                _ if summary.patterns.len() <= MAX_EXAMPLES_IN_FULL => in_full = examples.collect(),
                0 => in_full.clear(),
                _ => in_full = examples.take(1).collect(),
            }
        }
        in_full.iter().try_for_each(|finding| print(console, finding))?;
        let shown = match in_full.len() {
            _ if self.shows_all || total <= MAX_IN_FULL => String::new(),
            0 => " (--all lists them)".into(),
            shown => format!(" ({shown} shown; --all)"),
        };
        for sentence in totals(summary, &shown) {
            console.paragraph(2, &sentence)?;
        }
        print_hint(console, summary, options)
    }
}

fn print(console: &mut Console<'_>, finding: &Finding) -> io::Result<()> {
    print_lines(console, finding)?;
    console.blank_line()
}

pub(in crate::cli) fn print_lines(console: &mut Console<'_>, finding: &Finding) -> io::Result<()> {
    let (kind, style): (&str, Style) = match (finding.severity, &finding.waiver) {
        (_, Some(_)) => ("waived", HEADING),
        (Severity::Error, _) => ("error", BAD),
        (Severity::Warning, _) => ("warning", DOUBTFUL),
        (Severity::Note, _) => ("note", HEADING),
    };
    console.tagged(&format!("{kind}[{}]", finding.rule), style, &finding.message)?;
    let noun = if finding.is_function { "function" } else { "kernel" };
    let name = finding.name.as_ref().map(|name| {
        format!("{noun} {}, ", label_of(name, finding.triton_hash.as_deref(), 64, false))
    });
    let file = crate::read::origin(&finding.file, finding.member.as_deref());
    let file = elide(&file, 20, PAGE_COLUMNS - 6);
    console
        .paragraph(4, &format!("  {}{}, in {file}", name.unwrap_or_default(), finding.target))?;

    let sites = sites(finding);
    let spot = |site: &Site| match &site.location.source_file {
        Some(file) if *file != finding.file => {
            format!("{}  {}", position(&site.location), place(&site.location))
        }
        _ => position(&site.location),
    };
    let width = sites.iter().map(|(site, _)| columns(&spot(site))).max().unwrap_or(0);
    for (site, mark) in &sites {
        // An instruction is not cut to the page: its operands are the point.
        let text = site.instruction.as_deref().unwrap_or_default();
        writeln!(console.out, "  {:width$} | {}{mark}", spot(site), printable(text))?;
        for line in expansion(site) {
            writeln!(
                console.out,
                "  {:width$} |   {}",
                "",
                elide(&line, PAGE_COLUMNS, PAGE_COLUMNS.saturating_sub(width + 7).max(60))
            )?;
        }
    }
    if let Some(reason) = &finding.waiver {
        console.paragraph(10, &format!("  reason: {reason}"))?;
    } else if !finding.fix.is_empty() {
        console.paragraph(
            8,
            &format!(
                "  help: insert before {}: {}",
                position(&finding.consumer.location),
                spell(&finding.fix)
            ),
        )?;
        if finding.rule.name() == "lds-race-no-barrier"
            && finding.consumer.location.source_line.is_some()
        {
            console.paragraph(8, "  help: in the source, that is a barrier of the workgroup, such as __syncthreads()")?;
        }
        if sites.iter().any(|(site, _)| site.inline_asm) {
            console.paragraph(8, "  help: the compiler does not look inside inline asm. Put that there, or use a builtin")?;
        }
    }
    Ok(())
}

pub(in crate::cli) fn print_hint(
    console: &mut Console<'_>,
    summary: &CheckSummary,
    options: &CheckOptions,
) -> io::Result<()> {
    if summary.stale_baseline_entries > 0 && summary.verdict == Verdict::Clean {
        let entries = match summary.stale_baseline_entries {
            1 => "1 entry of the baseline has".into(),
            count => format!("{count} entries of the baseline have"),
        };
        let advice = "If those were mended, save it again, or they can come back unnoticed.";
        console.paragraph(2, &format!("{entries} more errors than were found. {advice}"))?;
    }
    if summary.verdict == Verdict::CannotTell {
        let way_out = !summary.not_covered.is_empty() && !options.allow_not_covered;
        console.paragraph(
            2,
            &format!(
                "So the code is not known to be clean.{}",
                if way_out { " --allow not-covered accepts what is not covered." } else { "" }
            ),
        )?;
    } else if !summary.by_rule.is_empty() {
        console.paragraph(2, "`gfxlens check --explain RULE` gives a rule's reason and source.")?;
    }
    Ok(())
}
