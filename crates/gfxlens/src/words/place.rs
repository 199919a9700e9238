//! Places in the code and in the user's source, in words.

use super::text::{elide, printable};
use crate::Location;

const MAX_PLACE_COLUMNS: usize = 32;

pub(crate) const NO_LINES: &str = "There is no line information. Compile with -gline-tables-only; in Triton, unset TRITON_DISABLE_LINE_INFO.";

/// The line in a listing, or the address.
pub(crate) fn position(location: &Location) -> String {
    let address = || location.address.map(|address| format!("{address:#x}"));
    location.listing_line.map(|line| format!("line {line}")).or_else(address).unwrap_or_default()
}

/// The source line without its folder, or else the position.
pub(crate) fn place(location: &Location) -> String {
    let Some((file, line)) = location.source_file.as_deref().zip(location.source_line) else {
        return position(location);
    };
    let name = printable(file.rsplit(['/', '\\']).next().unwrap_or(file));
    format!("{}:{line}", elide(&name, MAX_PLACE_COLUMNS / 2, MAX_PLACE_COLUMNS - 6))
}

pub(crate) fn line_range(first: &Location, last_line: Option<u32>) -> String {
    let last = last_line.filter(|&last| Some(last) != first.source_line);
    place(first) + &last.map(|last| format!("-{last}")).unwrap_or_default()
}
