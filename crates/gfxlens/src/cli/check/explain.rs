//! `check --explain`.

use std::io;

use super::options::RuleOr;
use crate::Rule;
use crate::cli::console::Console;
use crate::cli::table::{Align, Cell, Table};

pub(super) fn print(console: &mut Console<'_>, topic: RuleOr) -> io::Result<()> {
    let RuleOr::Rule(rule) = topic else {
        let row = |rule: Rule| -> Vec<Cell> {
            vec![rule.id().into(), rule.name().into(), rule.severity().name().into()]
        };
        let header = [("ID", Align::Left), ("RULE", Align::Left), ("SEVERITY", Align::Left)];
        return Table::print(console, &header, &Rule::all().map(row).collect::<Vec<_>>());
    };
    console.heading(&format!("{}[{rule}], {}", rule.severity().name(), rule.id()))?;
    console.blank_line()?;
    console.paragraph(0, rule.explanation())?;
    console.blank_line()?;
    console.paragraph(2, &format!("Source: {}. It was not tried on a GPU.", rule.source()))
}
