//! The lines of a text, as statements see them.

use std::borrow::Cow;

use crate::lexer::{self, CommentStripper};

/// A line, with those that a `/* */` comment joins to it.
pub(super) struct Line<'t> {
    /// That of the line on which its code starts.
    pub number: u32,
    /// Without comments. One that starts with `#` is left whole, for the C preprocessor's sake.
    pub code: Cow<'t, str>,
}

pub(super) struct Lines<'t> {
    rest: &'t str,
    next_number: u32,
    comments: CommentStripper,
}

impl<'t> Lines<'t> {
    pub fn new(text: &'t str, first_number: u32) -> Self {
        Self {
            rest: text,
            next_number: first_number,
            comments: CommentStripper::with_quotes(b"\""),
        }
    }

    pub fn next_number(&self) -> u32 {
        self.next_number
    }

    /// Whether the text has ended inside a comment.
    pub fn is_in_comment(&self) -> bool {
        self.comments.is_in_block()
    }

    fn next_raw(&mut self) -> Option<&'t str> {
        let line = lexer::lines(self.rest).next()?;
        self.rest = &self.rest[line.len()..];
        self.next_number += 1;
        Some(line.trim_start_matches('\u{feff}').trim())
    }

    pub fn next(&mut self) -> Option<Line<'t>> {
        let number = self.next_number;
        let raw = self.next_raw()?;
        if raw.starts_with('#') {
            return Some(Line { number, code: raw.into() });
        }
        let mut line = Line { number, code: self.comments.strip(raw) };
        while self.comments.is_in_block()
            && let Some(raw) = self.next_raw()
        {
            let more = self.comments.strip(raw);
            if more.trim().is_empty() {
                continue;
            }
            match line.code.trim().is_empty() {
                true => line = Line { number: self.next_number - 1, code: more },
                false => line.code.to_mut().extend([" ", &more]),
            }
        }
        Some(line)
    }

    /// The text up to the line that starts with one of `ends`, which is consumed. Blocks inside it start with
    /// one of `openers`.
    pub fn block(&mut self, openers: &[&str], ends: &[&str]) -> Option<&'t str> {
        let (start, mut depth) = (self.rest, 0);
        loop {
            let length = start.len() - self.rest.len();
            let line = self.next()?;
            let word = lexer::split_name(line.code.trim_start()).map_or("", |(word, _)| word);
            if openers.contains(&word) {
                depth += 1;
            } else if ends.contains(&word) {
                if depth == 0 {
                    return Some(&start[..length]);
                }
                depth -= 1;
            }
        }
    }

    /// The text up to the line that starts with `end`, which is left. It is not taken for assembly.
    pub fn verbatim(&mut self, end: &str) -> Option<&'t str> {
        let start = self.rest;
        while !lexer::lines(self.rest).next()?.trim_start().starts_with(end) {
            self.next_raw();
        }
        Some(&start[..start.len() - self.rest.len()])
    }
}
