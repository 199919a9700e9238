//! A row for each kernel.
//!
//! The cells are written directly, since each text needs one pass for quoting, formulas and
//! terminal escapes together, and the names of one library can be hundreds of megabytes.

use std::convert::Infallible;

use crate::KernelRecord;
use crate::cli::text::printable;
use crate::scan::Cell;

pub(in crate::cli) fn header(demangled: bool) -> String {
    let example =
        KernelRecord { demangled: demangled.then(Default::default), ..KernelRecord::default() };
    let mut names = Vec::new();
    let Ok(()) = example.try_for_each_cell(|name, _| {
        names.push(name);
        Ok::<(), Infallible>(())
    });
    names.join(",") + "\n"
}

pub(in crate::cli) fn encode(row: &mut Vec<u8>, record: &KernelRecord) {
    let Ok(()) = record.try_for_each_cell(
        // Inlined, each field's kind of cell is known when compiling.
        #[inline(always)]
        |_, cell| {
            match cell {
                Cell::Unknown => {}
                Cell::Text(text) => push_text(row, text),
                Cell::Count(count) => push_count(row, count),
                Cell::Fraction(whole) if whole.fract() == 0.0 => push_count(row, whole as u64),
                Cell::Fraction(fraction) => row.extend(fraction.to_string().bytes()),
                Cell::Flag(flag) => row.extend(if flag { &b"true"[..] } else { b"false" }),
                Cell::Limiters(limiters) => {
                    limiters.iter().enumerate().for_each(|(index, limiter)| {
                        row.extend((index > 0).then_some(b' '));
                        row.extend(limiter.name().as_bytes());
                    })
                }
            }
            row.push(b',');
            Ok::<(), Infallible>(())
        },
    );
    row.pop();
    row.push(b'\n');
}

/// Adds a cell to the row that `rows` ends with.
pub(super) fn append(rows: &mut Vec<u8>, cell: &str) {
    rows.pop();
    rows.extend([",", cell, "\n"].concat().bytes());
}

#[inline]
fn push_count(row: &mut Vec<u8>, count: u64) {
    match count {
        ..10 => row.push(b'0' + count as u8),
        _ => row.extend(itoa::Buffer::new().format(count).as_bytes()),
    }
}

pub(in crate::cli) fn push_text(row: &mut Vec<u8>, text: &str) {
    // A spreadsheet would run these as formulas; a leading apostrophe keeps them text.
    let is_formula = text.trim_start().starts_with(['=', '+', '-', '@']);
    // Some spreadsheets split at semicolons. Without branches, the compiler vectorises this.
    let is_special = |byte: u8| {
        u8::from(byte.cast_signed() < b'#'.cast_signed())
            | u8::from(byte == b',')
            | u8::from(byte == b';')
            | u8::from(byte == 0x7f)
    };
    if !is_formula && text.bytes().fold(0, |found, byte| found | is_special(byte)) == 0 {
        return row.extend(text.as_bytes());
    }
    let guard = if is_formula { "'" } else { "" };
    row.extend(format!("\"{guard}{}\"", printable(text).replace('"', "\"\"")).bytes());
}
