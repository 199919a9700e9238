//! Text for a terminal.

use std::borrow::Cow;

pub(super) use crate::words::text::*;

pub(super) const PAGE_COLUMNS: usize = 100;

/// Printable lines that fit the page. All but the first are indented by `hang`.
pub(super) fn wrap(text: &str, hang: usize) -> Vec<String> {
    let indent = " ".repeat(hang);
    let options = textwrap::Options::new(PAGE_COLUMNS)
        .subsequent_indent(&indent)
        .word_splitter(textwrap::WordSplitter::NoHyphenation);
    textwrap::wrap(&printable(text), options).into_iter().map(Cow::into_owned).collect()
}
