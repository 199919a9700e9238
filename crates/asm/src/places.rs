//! The chain of lines that a statement came from.

use std::borrow::Cow;
use std::fmt;

use crate::Error;
use crate::files::LISTING;
use crate::lexer;
use crate::program::Program;
use crate::statement::StatementId;

/// A message names this many places at most: the innermost ones, and the outermost.
const MAX_NAMED_PLACES: usize = 4;

/// One use of a macro, one round of a repeat, or one inclusion.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Expansion {
    /// The file that its lines are in.
    pub file: u32,
    /// The expansion and the line that asked for it.
    pub parent: u32,
    pub line: u32,
    /// The innermost line of the listing among those that led to it.
    pub listing_line: u32,
    /// For a repeat, counted from 1. Else 0.
    pub round: u32,
    pub is_include: bool,
}

/// A line that a statement came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place<'a> {
    /// As it was opened, or as a line marker names it.
    pub file: &'a str,
    /// Counted from 1.
    pub line: usize,
    /// Whether those are the listing's own.
    pub is_in_listing: bool,
    /// If the line opens a repeat, the round that the statement is in, counted from 1.
    pub round: Option<u32>,
    /// Whether the line is an `.include`.
    pub is_include: bool,
    /// The whole line, as it was written.
    pub text: &'a str,
}

impl<'a> Place<'a> {
    /// The line without its comments.
    pub fn code(&self) -> Cow<'a, str> {
        lexer::CommentStripper::with_quotes(b"\"").strip(self.text)
    }
}

impl fmt::Display for Place<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.is_in_listing {
            true => write!(f, "line {}", self.line),
            false => write!(f, "{}:{}", self.file, self.line),
        }
    }
}

impl Program {
    /// The line on which the statement at `at` was written, then each line that led there.
    pub fn places(&self, at: StatementId) -> impl Iterator<Item = Place<'_>> {
        let stored = self.stored[at.0 as usize];
        self.places_from(stored.expansion, stored.line)
    }

    /// The line of the listing whose expansion holds the statement at `at`, or else its own.
    pub fn outermost_line(&self, at: StatementId) -> usize {
        let stored = self.stored[at.0 as usize];
        let (mut expansion, mut line) = (stored.expansion, stored.line);
        while expansion > 0 {
            Expansion { parent: expansion, line, .. } = self.expansions[expansion as usize];
        }
        line as usize
    }

    /// Whether any code was written in another file than the listing.
    pub fn spans_files(&self) -> bool {
        self.files.len() > 1 || !self.files[LISTING as usize].markers.is_empty()
    }

    /// An error at the statement `at`, or at the end.
    pub fn error(&self, at: StatementId, cause: impl Into<String>) -> Error {
        match self.stored.get(at.0 as usize).or(self.stored.last()) {
            Some(stored) => self.error_from(stored.expansion, stored.line, cause.into()),
            None => Error::new(1, cause),
        }
    }

    /// Moves an error in the metadata block at `at` to the file that holds the block. Its line must count on
    /// from the directive's [`Origin::line`](crate::Origin::line).
    pub fn metadata_error(&self, at: StatementId, error: Error) -> Error {
        let stored = self.stored[at.0 as usize];
        let further = error.line.saturating_sub(self.statement(at).origin.line) as u32;
        self.error_from(stored.expansion, stored.line + further, error.cause)
    }

    pub(crate) fn listing_line(&self, expansion: u32, line: u32) -> usize {
        let expansion = &self.expansions[expansion as usize];
        (if expansion.file == LISTING { line } else { expansion.listing_line }) as usize
    }

    pub(crate) fn error_from(&self, expansion: u32, line: u32, mut cause: String) -> Error {
        let places: Vec<_> = self.places_from(expansion, line).collect();
        if !matches!(places[..], [Place { is_in_listing: true, .. }]) {
            let mut names: Vec<_> = places.iter().map(Place::to_string).collect();
            if names.len() > MAX_NAMED_PLACES {
                names.splice(MAX_NAMED_PLACES - 2..names.len() - 1, ["...".into()]);
            }
            cause += &format!(" (at {})", names.join(", from "));
        }
        Error::new(self.listing_line(expansion, line), cause)
    }

    fn places_from(&self, expansion: u32, line: u32) -> impl Iterator<Item = Place<'_>> {
        let innermost = Expansion { parent: expansion, line, ..Expansion::default() };
        let outer =
            |step: &Expansion| (step.parent > 0).then(|| self.expansions[step.parent as usize]);
        std::iter::successors(Some(innermost), outer).map(|step| {
            let index = self.expansions[step.parent as usize].file;
            let file = &self.files[index as usize];
            let marked = file.marked(step.line);
            let (name, line) = marked.unwrap_or((&file.name, step.line));
            Place {
                file: name,
                line: line as usize,
                is_in_listing: index == LISTING && marked.is_none(),
                round: (step.round > 0).then_some(step.round),
                is_include: step.is_include,
                text: file.line(step.line as usize),
            }
        })
    }
}
