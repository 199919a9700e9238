//! Text for people: escaping, widths, plurals and lists.

use std::borrow::Cow;

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// Control characters, and those that reorder the text around them.
pub(crate) fn is_unprintable(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// A pass without branches, which the compiler vectorises: names are most of the output.
pub(crate) fn is_plain_ascii(text: &str) -> bool {
    text.bytes().map(|byte| byte.wrapping_sub(b' ')).fold(0, u8::max) <= b'~' - b' '
}

/// `text` with whatever a terminal would act on spelled out.
pub(crate) fn printable(text: &str) -> Cow<'_, str> {
    if is_plain_ascii(text) {
        return text.into();
    }
    let spell = |c: char| if is_unprintable(c) { c.escape_default().to_string() } else { c.into() };
    text.chars().map(spell).collect::<String>().into()
}

pub(crate) fn columns(text: &str) -> usize {
    if is_plain_ascii(text) { text.len() } else { text.width() }
}

/// Cuts the middle out of `text` so that it fits, keeping about `head` columns of its start.
pub(crate) fn elide(text: &str, head: usize, max_columns: usize) -> Cow<'_, str> {
    fn take(chars: impl Iterator<Item = char>, mut room: usize) -> Vec<char> {
        chars
            .take_while(|c| {
                room.checked_sub(c.width().unwrap_or(0)).map(|left| room = left).is_some()
            })
            .collect()
    }
    if columns(text) <= max_columns {
        return text.into();
    }
    let room = max_columns.saturating_sub(3);
    let (start, end) =
        (take(text.chars(), head.min(room)), take(text.chars().rev(), room.saturating_sub(head)));
    start.into_iter().chain("...".chars()).chain(end.into_iter().rev()).collect::<String>().into()
}

/// `1 kernel`, `2 kernels`.
pub(crate) fn plural<N: std::fmt::Display + PartialEq + From<u8>>(count: N, noun: &str) -> String {
    let ending = if count == N::from(1) { "" } else { "s" };
    format!("{count} {noun}{ending}")
}

/// `a`, `a and b`, `a, b and c`.
pub(crate) fn and_list(items: &[String]) -> String {
    match items {
        [] => String::new(),
        [only] => only.clone(),
        [most @ .., last] => format!("{} and {last}", most.join(", ")),
    }
}

/// A count, or `?` if it is unknown.
pub(crate) fn or_unknown(count: Option<impl std::fmt::Display>) -> String {
    count.map_or("?".into(), |count| count.to_string())
}
