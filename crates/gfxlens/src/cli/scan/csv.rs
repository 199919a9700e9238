//! A row for each kernel.

use std::io::{self, Write};

use super::Renderer;
use crate::cli::console::Console;
use crate::cli::text::printable;
use crate::scan::Cell;
use crate::{KernelRecord, ScanSummary};

pub(super) struct Csv {
    row: Vec<u8>,
}

impl Csv {
    pub fn open(out: &mut impl Write, demangled: bool) -> io::Result<Self> {
        let example =
            KernelRecord { demangled: demangled.then(Default::default), ..KernelRecord::default() };
        let mut csv = Self { row: Vec::new() };
        csv.write_row(out, &example, |name, _| Cell::Text(name))?;
        Ok(csv)
    }

    fn write_row(
        &mut self,
        out: &mut impl Write,
        record: &KernelRecord,
        choose: impl for<'a> Fn(&'a str, Cell<'a>) -> Cell<'a>,
    ) -> io::Result<()> {
        let row = &mut self.row;
        row.clear();
        record.try_for_each_cell(|name, cell| {
            write_cell(row, choose(name, cell))?;
            row.write_all(b",")
        })?;
        row.pop();
        row.push(b'\n');
        out.write_all(row)
    }
}

#[inline]
fn write_cell(row: &mut Vec<u8>, cell: Cell<'_>) -> io::Result<()> {
    let mut digits = itoa::Buffer::new();
    match cell {
        Cell::Unknown => Ok(()),
        Cell::Text(text) => write_text(row, text),
        Cell::Count(count) => row.write_all(digits.format(count).as_bytes()),
        Cell::Fraction(whole) if whole.fract() == 0.0 => {
            row.write_all(digits.format(whole as u64).as_bytes())
        }
        Cell::Fraction(fraction) => write!(row, "{fraction}"),
        Cell::Flag(flag) => row.write_all(if flag { b"true" } else { b"false" }),
        Cell::Limiters(limiters) => limiters.iter().enumerate().try_for_each(|(index, limiter)| {
            row.extend((index > 0).then_some(b' '));
            row.write_all(limiter.name().as_bytes())
        }),
    }
}

fn write_text(row: &mut Vec<u8>, text: &str) -> io::Result<()> {
    // A spreadsheet would run these as formulas; a leading apostrophe keeps them text.
    let is_formula = text.trim_start().starts_with(['=', '+', '-', '@']);
    // Names are most of the output, and nearly all need no more than this one vectorised pass.
    let is_plain = |byte| (b'#'..=b'~').contains(&byte) & (byte != b',') & (byte != b';');
    if !is_formula && text.bytes().fold(true, |plain, byte| plain & is_plain(byte)) {
        return row.write_all(text.as_bytes());
    }
    let guard = if is_formula { "'" } else { "" };
    write!(row, "\"{guard}{}\"", printable(text).replace('"', "\"\""))
}

impl Renderer for Csv {
    fn record(&mut self, console: &mut Console<'_>, record: KernelRecord) -> io::Result<()> {
        self.write_row(&mut console.out, &record, |_, cell| cell)
    }

    fn finish(self: Box<Self>, _: &mut Console<'_>, _: &ScanSummary) -> io::Result<()> {
        Ok(())
    }
}
