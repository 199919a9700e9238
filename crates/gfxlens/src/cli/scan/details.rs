//! One kernel, explained.

use std::io;

use crate::KernelRecord;
use crate::cli::console::Console;
use crate::cli::phrases;
use crate::cli::text::elide;
use crate::name::{demangle, plain_style};
use crate::words::kernel::facts;
use crate::words::label::id;

/// Four lines. JSON has the whole name.
const MAX_NAME_COLUMNS: usize = 380;

pub(super) fn print(console: &mut Console<'_>, record: &KernelRecord) -> io::Result<()> {
    let name = demangle(&record.name, plain_style());
    console.heading(&format!(
        "{} ({})",
        elide(&name, MAX_NAME_COLUMNS * 2 / 3, MAX_NAME_COLUMNS),
        id(record)
    ))?;
    phrases::fields(console, &facts(record))
}
