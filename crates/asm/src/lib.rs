//! AMD GPU assembly text, expanded as LLVM's assembler does it. Internal to gfxlens: any release may change it.
//!
//! [`Program`] holds the statements that remain after includes, macros, repeats and conditionals. Each knows
//! the lines that it came from. What cannot be followed is an [`Error`] that names the line, never a guess.

pub mod directives;
mod expand;
mod expression;
mod files;
mod functions;
mod lexer;
pub mod metadata;
mod pasted;
mod places;
mod program;
mod registers;
mod sections;
mod statement;
mod symbols;

pub use expand::{Include, Includes, Source};
pub use expression::integer;
pub use functions::Functions;
pub use lexer::{byte_lines, names, strings, without_comments};
pub use pasted::Encoded;
pub use places::Place;
pub use program::Program;
pub use registers::{RegisterName, RegisterPrefix, register_names};
pub use sections::{Section, Sections};
pub use statement::{Kind, Origin, Statement, StatementId, included_names, numbered_file};

/// What is wrong at a line, or keeps it from being understood.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {cause}")]
pub struct Error {
    /// In the listing itself, counted from 1.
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
