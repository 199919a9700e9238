//! The JSON output: one object, written member by member so that long lists can stream.

#[cfg(test)]
mod python_types;

use std::io::{self, Write};

use serde::Serialize;
use serde_json::ser::Formatter;

use super::text::{is_plain_ascii, is_unprintable};
use crate::scan::saved::SCHEMA;

/// JSON escapes the controls below the space only; a terminal acts on more.
struct TerminalSafe;

impl Formatter for TerminalSafe {
    fn write_string_fragment<W: ?Sized + Write>(
        &mut self,
        out: &mut W,
        text: &str,
    ) -> io::Result<()> {
        if is_plain_ascii(text) {
            return out.write_all(text.as_bytes());
        }
        text.chars().try_for_each(|c| match is_unprintable(c) {
            true => write!(out, "\\u{:04x}", u32::from(c)),
            false => write!(out, "{c}"),
        })
    }
}

fn write_value(out: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    Ok(value.serialize(&mut serde_json::Serializer::with_formatter(out, TerminalSafe))?)
}

/// Prints the fields of `report` after the schema.
pub(super) fn print(out: &mut impl Write, report: &impl Serialize) -> io::Result<()> {
    write!(out, "{{\"schema\":{SCHEMA}")?;
    close_with(out, report)
}

fn close_with(out: &mut impl Write, fields: &impl Serialize) -> io::Result<()> {
    let mut object = Vec::new();
    write_value(&mut object, fields)?;
    out.write_all(b",")?;
    out.write_all(object.strip_prefix(b"{").unwrap_or(&object))?;
    writeln!(out)
}

/// The object's first list, one record on each line.
pub(super) struct List {
    is_empty: bool,
}

impl List {
    pub fn open(out: &mut impl Write, name: &str) -> io::Result<Self> {
        write!(out, "{{\"schema\":{SCHEMA},\"{name}\":[")?;
        Ok(Self::new())
    }

    /// For a list whose start the caller has written.
    pub fn new() -> Self {
        Self { is_empty: true }
    }

    pub fn push(&mut self, out: &mut dyn Write, record: &impl Serialize) -> io::Result<()> {
        let mut bytes = Vec::new();
        Self::encode(&mut bytes, record);
        self.extend(out, &bytes)
    }

    /// Appends `record` to `bytes`, for [`Self::extend`].
    pub fn encode(bytes: &mut Vec<u8>, record: &impl Serialize) {
        bytes.extend(b",\n");
        // Neither writing to memory nor our plain records can fail.
        let _ = write_value(bytes, record);
    }

    pub fn extend(&mut self, out: &mut dyn Write, encoded: &[u8]) -> io::Result<()> {
        let is_first = !encoded.is_empty() && std::mem::take(&mut self.is_empty);
        out.write_all(&encoded[usize::from(is_first)..])
    }

    /// Ends the list, and the object with the fields of `rest`.
    pub fn close(self, out: &mut impl Write, rest: &impl Serialize) -> io::Result<()> {
        out.write_all(b"\n]")?;
        close_with(out, rest)
    }
}
