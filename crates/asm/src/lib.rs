//! AMD GPU assembly text as a lossless listing. Internal to gfxlens: any release may change it.
//!
//! [`Listing`] splits text into statements and prints back the bytes that it was given.
//! [`Program`] follows the statements as the assembler would, through conditionals and symbol
//! definitions. It expands no macros and reads no other files; whatever depends on those is an
//! [`Error`] that names the line, never a guess.

mod conditional;
mod expression;
mod functions;
mod lexer;
mod listing;
pub mod metadata;
mod program;
mod registers;
mod sections;
mod symbols;

pub use expression::integer;
pub use functions::Functions;
pub use lexer::{byte_lines, names, strings, without_comments};
pub use listing::{Kind, Listing, Origin, Statement, StatementId, numbered_file};
pub use program::Program;
pub use registers::{RegisterName, RegisterPrefix, register_names};
pub use sections::{Section, Sections};

/// What is wrong at a line, or keeps it from being understood.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {cause}")]
pub struct Error {
    /// Counted from 1.
    pub line: usize,
    /// In words for the author of the listing.
    pub cause: String,
}

impl Error {
    /// An error at `line`.
    pub fn new(line: usize, cause: impl Into<String>) -> Self {
        Self { line, cause: cause.into() }
    }
}
