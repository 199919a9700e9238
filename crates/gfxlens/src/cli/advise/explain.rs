//! `advise --explain`.

use std::io::{self, Write};

use super::Topic;
use crate::advise::{Example, Explanation, Kind};
use crate::cli::arguments::Format;
use crate::cli::console::Console;
use crate::cli::json;
use crate::cli::table::{Align, Cell, Table};
use crate::cli::text::and_list;

pub(super) fn print(console: &mut Console<'_>, topic: Topic, format: Format) -> io::Result<()> {
    let kinds: Vec<_> = match topic {
        Topic::Kind(kind) => vec![kind.explain()],
        Topic::All => Kind::all().map(Kind::explain).collect(),
    };
    match (format, topic) {
        (Format::Json, _) => {
            json::print(&mut console.out, &std::collections::BTreeMap::from([("kinds", kinds)]))
        }
        (_, Topic::All) => {
            let row =
                |each: &Explanation| -> Vec<Cell> { vec![each.kind.into(), each.summary.into()] };
            let header = [("KIND", Align::Left), ("MEANING", Align::Left)];
            Table::print(console, &header, &kinds.iter().map(row).collect::<Vec<_>>())
        }
        _ => kinds.iter().try_for_each(|each| print_kind(console, each)),
    }
}

fn print_kind(console: &mut Console<'_>, each: &Explanation) -> io::Result<()> {
    console.heading(&format!("advice[{}]: {}", each.kind, each.summary))?;
    console.blank_line()?;
    console.paragraph(0, each.explanation)?;
    each.cures.iter().try_for_each(|cure| print_cure(console, cure))?;
    console.blank_line()?;
    console.paragraph(
        0,
        "A cure changes the instructions; whether it saves time, only a run on a GPU shows.",
    )
}

fn print_cure(console: &mut Console<'_>, cure: &Example) -> io::Result<()> {
    let names = |gpus: &Vec<&str>| gpus.iter().map(ToString::to_string).collect::<Vec<_>>();
    let gpus = cure.gpus.as_ref().map(|gpus| format!(" on {}", and_list(&names(gpus))));
    console.blank_line()?;
    console.paragraph(
        2,
        &format!("In {}{}: {}.", cure.language, gpus.unwrap_or_default(), cure.action),
    )?;
    let changed = Some(cure.after).filter(|&after| after != cure.before);
    let option = cure.option.map(|option| format!("with {option}"));
    let after: Vec<_> = changed.into_iter().chain(option.as_deref()).collect();
    for (label, code) in [("before:", cure.before), ("after:", &after.join("\n"))] {
        let labels = std::iter::once(label).chain(std::iter::repeat(""));
        labels
            .zip(code.lines())
            .try_for_each(|(label, line)| writeln!(console.out, "  {label:<9}{line}"))?;
    }
    console.paragraph(11, &format!("  results: {}", super::entries::results(cure.change)))
}
