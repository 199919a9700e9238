//! `scan --sites`.

use std::io;

use super::{Arguments, Format};
use crate::cli::console::Console;
use crate::cli::table::{Align, Cell, Table};
use crate::cli::text::plural;
use crate::cli::{json, refuse};
use crate::scan::sites_into;
use crate::words::label::label_of;
use crate::words::place::{place, position};
use crate::{ScanSummary, SiteRecord};

const MAX_NAME_COLUMNS: usize = 36;

fn walk(
    arguments: &Arguments,
    console: &mut Console<'_>,
    mut sink: impl FnMut(&mut Console<'_>, SiteRecord) -> io::Result<()>,
) -> io::Result<ScanSummary> {
    let (inputs, options) = (arguments.kernels.inputs(), arguments.kernels.options(false));
    arguments.kernels.walk(console, true, |console, _, summary| {
        sites_into(&inputs, &options, summary, |site| sink(console, site))
    })
}

pub(super) fn run(arguments: &Arguments, console: &mut Console<'_>) -> io::Result<()> {
    match arguments.format {
        Format::Csv | Format::Baseline => refuse(console, "--sites prints text or JSON"),
        Format::Json => {
            let mut list = json::List::open(&mut console.out, "sites")?;
            let summary =
                walk(arguments, console, |console, site| list.push(&mut console.out, &site))?;
            list.close(&mut console.out, &summary)
        }
        Format::Text => {
            let mut rows: Vec<Vec<Cell>> = Vec::new();
            let summary =
                walk(arguments, console, |_, SiteRecord { target, name, location, kind, .. }| {
                    let source = if location.source_file.is_some() {
                        place(&location)
                    } else {
                        format!("?:{}", location.source_line.unwrap_or(0))
                    };
                    rows.push(
                        [
                            target.to_string(),
                            label_of(&name, None, MAX_NAME_COLUMNS, false),
                            position(&location),
                            kind.into(),
                            source,
                        ]
                        .map(Cell::from)
                        .into(),
                    );
                    Ok(())
                })?;
            if summary.code_objects == 0 {
                return Ok(());
            }
            if rows.is_empty() {
                return console.paragraph(0, "No sites. `gfxlens cc` and `gfxlens instrument` add them; stripping a code object removes their table.");
            }
            Table::print(
                console,
                &["TARGET", "FUNCTION", "AT", "NOP", "STATEMENT"].map(|name| (name, Align::Left)),
                &rows,
            )?;
            console.blank_line()?;
            console.paragraph(0, &format!("{}.", plural(rows.len(), "site")))
        }
    }
}
