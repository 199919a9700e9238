//! Replaces runs of lines. What is kept stays byte for byte, even where it is no valid UTF-8.

use std::ops::Range;

/// A line of the result. Numbers count from 1, in the text that is edited.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Line {
    /// One that is there.
    Old(usize),
    /// A new one, without its terminator.
    New(String),
}

/// Lines, and what takes their place. An empty range inserts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    /// Counted from 1.
    pub lines: Range<usize>,
    /// What takes their place.
    pub replacement: Vec<Line>,
}

/// `edits` do not overlap. New lines end as the first line of `text` does.
pub fn apply<'a>(text: &[u8], edits: impl IntoIterator<Item = &'a Edit>) -> Vec<u8> {
    let lines: Vec<&[u8]> = gfxlens_asm::byte_lines(text).collect();
    let old = |number: usize| lines.get(number.wrapping_sub(1)).copied().unwrap_or_default();
    apply_to_lines(1..lines.len() + 1, old, edits)
}

/// The same for a part of a text, whose lines `old` gives by their numbers.
pub(crate) fn apply_to_lines<'a, 't>(
    lines: Range<usize>,
    old: impl Fn(usize) -> &'t [u8],
    edits: impl IntoIterator<Item = &'a Edit>,
) -> Vec<u8> {
    let is_terminator = |byte: &u8| matches!(byte, b'\n' | b'\r');
    let first = old(lines.start);
    let terminator = first.iter().position(is_terminator).map_or(&b"\n"[..], |at| &first[at..]);

    let mut edits: Vec<&Edit> = edits.into_iter().collect();
    edits.sort_by_key(|edit| (edit.lines.start, edit.lines.end));
    let (mut out, mut next) = (Vec::new(), lines.start);
    let mut push = |pieces: &[&[u8]]| {
        // The last line may have had no terminator.
        if out.last().is_some_and(|last| !is_terminator(last)) {
            out.extend(terminator);
        }
        pieces.iter().for_each(|piece| out.extend(*piece));
    };
    for edit in edits {
        (next..edit.lines.start).for_each(|number| push(&[old(number)]));
        for line in &edit.replacement {
            match line {
                Line::Old(number) => push(&[old(*number)]),
                Line::New(new) => push(&[new.as_bytes(), terminator]),
            }
        }
        next = next.max(edit.lines.end);
    }
    (next..lines.end).for_each(|number| push(&[old(number)]));
    out
}
