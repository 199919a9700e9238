//! `check --fix`.

use std::io;
use std::path::Path;

use super::options::{Arguments, Format};
use super::{sarif, status, text, warn_of_waivers};
use crate::CheckOptions;
use crate::check::{Fixed, Insertion, fix};
use crate::cli::console::Console;
use crate::cli::save::{Destination, deliver, is_same_file};
use crate::cli::table::{Align, Cell, Table};
use crate::cli::text::plural;
use crate::cli::{json, refuse};
use crate::words::findings::{spell, totals};

/// Of the insertions and of the findings that are left, this many are shown.
const MAX_SHOWN: usize = 20;

pub(super) fn run(
    arguments: &Arguments,
    options: &CheckOptions,
    config: &Path,
    console: &mut Console<'_>,
) -> io::Result<()> {
    let [path] = arguments.kernels.paths.as_slice() else {
        return refuse(console, "--fix takes one listing");
    };
    if let Some(output) = arguments.output.as_ref().filter(|output| is_same_file(config, output)) {
        return refuse(console, format!("{}: it is an input", output.display()));
    }
    let destination = Destination::new(arguments.output.clone());
    let outcome = destination.resolve(path, &options.scan.read).and_then(|file| {
        Ok((file, fix(&arguments.kernels.inputs()[0], options).map_err(|error| error.to_string())?))
    });
    let (file, mut fixed) = match outcome {
        Ok(outcome) => outcome,
        Err(cause) => return refuse(console, cause),
    };
    if let Some(file) = file {
        let name: std::sync::Arc<str> = file.display().to_string().into();
        fixed.findings.iter_mut().for_each(|each| each.finding.file = name.clone());
    }
    console.notices(&fixed.summary.scan.notices);
    warn_of_waivers(console, &fixed.summary, options, config);
    let (verdict, mut is_written) = (fixed.summary.verdict, false);
    let mut report = |console: &mut Console<'_>| {
        is_written = true;
        match arguments.format {
            Format::Text => print(console, &fixed, options, arguments.all),
            Format::Json => json::print(&mut console.out, &fixed),
            Format::Sarif => {
                let mut log = sarif::Log::default();
                fixed.findings.iter().for_each(|each| log.add(each.finding.clone()));
                log.print(console, &fixed.summary)
            }
        }
    };
    // A file that does not change keeps its time, so that nothing is built again.
    let outcome = match arguments.in_place && fixed.insertions.is_empty() {
        true => report(console),
        false => deliver(console, file, &fixed.listing, report),
    };
    // The verdict is about the result, so there is none if that could not be saved.
    if is_written || file.is_none() {
        console.raise(status(verdict));
    }
    outcome
}

fn print(
    console: &mut Console<'_>,
    fixed: &Fixed,
    options: &CheckOptions,
    shows_all: bool,
) -> io::Result<()> {
    let most = if shows_all { usize::MAX } else { MAX_SHOWN };
    let cut =
        |count: usize| if count > most { format!(" ({most} shown; --all)") } else { String::new() };
    if !fixed.insertions.is_empty() {
        let row = |each: &Insertion| -> Vec<Cell> {
            let rules: Vec<_> = each.rules.iter().map(|rule| rule.name()).collect();
            vec![
                each.listing_line.into(),
                rules.join(", ").into(),
                spell(&each.instructions).into(),
            ]
        };
        let header =
            [("BEFORE LINE", Align::Right), ("FOR", Align::Flexible), ("INSERTED", Align::Left)];
        Table::print(
            console,
            &header,
            &fixed.insertions.iter().take(most).map(row).collect::<Vec<_>>(),
        )?;
        console.blank_line()?;
    }
    let mut left: Vec<_> = fixed.findings.iter().collect();
    left.sort_by_key(|each| std::cmp::Reverse(each.finding.severity));
    for each in left.iter().take(most) {
        text::print_lines(console, &each.finding)?;
        console.paragraph(8, &format!("  not mended: {}", each.reason))?;
        console.blank_line()?;
    }
    let instructions: usize = fixed.insertions.iter().map(|each| each.instructions.len()).sum();
    let done = match fixed.insertions.len() {
        0 => "The listing is unchanged.".into(),
        places => format!(
            "Inserted {} at {}{}. In the result:",
            plural(instructions, "instruction"),
            plural(places, "place"),
            cut(places)
        ),
    };
    console.paragraph(2, &done)?;
    for sentence in totals(&fixed.summary, &cut(left.len())) {
        console.paragraph(2, &sentence)?;
    }
    text::print_hint(console, &fixed.summary, options)
}
