//! Labels, directives, assignments and instructions.

use crate::lexer;

/// What a statement is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// `name:`
    Label,
    /// `.name arguments`
    Directive,
    /// `name = arguments`, also when written with `.set`, `.equ` or `.equiv`.
    Assignment,
    /// `name arguments`
    Instruction,
}

/// A statement of a program. They are ordered as the assembler meets them, and several can share a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct StatementId(pub(crate) u32);

impl StatementId {
    /// That of the first statement.
    pub const FIRST: Self = Self(0);

    /// That of the one behind it.
    pub fn next(self) -> Self {
        Self(self.0 + 1)
    }
}

/// Where a statement was written. It serves messages and edits; [`StatementId`] tells statements apart.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Origin {
    /// The innermost of its lines in the listing itself, counted from 1.
    pub line: usize,
    /// Whether the compiler has copied it from an `asm` statement of the source.
    pub is_inline_asm: bool,
    /// Whether it comes from a macro, a repeat or an included file.
    pub is_expanded: bool,
}

/// A label, directive, assignment or instruction, without comments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Statement<'a> {
    /// Where it was written.
    pub origin: Origin,
    /// What it is.
    pub kind: Kind,
    /// The label, directive, assigned symbol or mnemonic.
    pub name: &'a str,
    /// All that follows, trimmed.
    pub arguments: &'a str,
}

impl<'a> Statement<'a> {
    /// Whether this is the directive `name`.
    pub fn is_directive(&self, name: &str) -> bool {
        self.kind == Kind::Directive && self.name.eq_ignore_ascii_case(name)
    }

    /// The symbol or string that the arguments start with, without quotes.
    pub fn first_name(&self) -> &'a str {
        lexer::split_name(self.arguments).map_or("", |(name, _)| name)
    }

    fn new(kind: Kind, name: &'a str, arguments: &'a str) -> Self {
        Self { origin: Origin::default(), kind, name, arguments: arguments.trim() }
    }
}

/// The statements of a line without comments: any labels, then one other at most. They have no origin yet.
pub(crate) fn split(mut code: &str) -> impl Iterator<Item = Statement<'_>> {
    std::iter::from_fn(move || {
        let text = std::mem::take(&mut code).trim();
        if text.is_empty() {
            return None;
        }
        // What starts with no name is left to the reader of instructions, which refuses it.
        let (name, rest) = lexer::split_name(text).unwrap_or((text, ""));
        let rest = rest.trim_start();
        if let Some(after) = rest.strip_prefix(':') {
            code = after;
            return Some(Statement::new(Kind::Label, name, ""));
        }
        Some(match rest.strip_prefix('=') {
            Some(value) => Statement::new(Kind::Assignment, name, value),
            None if name.starts_with('.') => Statement::new(Kind::Directive, name, rest),
            None => Statement::new(Kind::Instruction, name, rest),
        })
    })
}

/// The arguments of `.set`, as an assignment.
pub(crate) fn assignment(arguments: &str) -> Option<Statement<'_>> {
    let (symbol, rest) = lexer::split_name(arguments)?;
    Some(Statement::new(Kind::Assignment, symbol, rest.trim_start().strip_prefix(',')?))
}

/// The number and path of a `.file` that `.loc` can name.
pub fn numbered_file(statement: &Statement<'_>) -> Option<(u32, String)> {
    let number = statement
        .is_directive(".file")
        .then(|| statement.arguments.split_ascii_whitespace().next())??
        .parse()
        .ok()?;
    let path = match lexer::strings(statement.arguments).as_slice() {
        [folder, name, ..] if !folder.is_empty() && !name.starts_with('/') => {
            format!("{folder}/{name}")
        }
        [_, name, ..] | [name] => name.clone(),
        [] => return None,
    };
    Some((number, path))
}

/// The name in each `.include` of `text`, whether or not the assembler would reach it.
pub fn included_names(text: &str) -> impl Iterator<Item = String> {
    let arguments =
        lexer::lines(text).filter_map(|line| line.trim_start().strip_prefix(".include"));
    arguments.filter_map(|arguments| lexer::strings(arguments).into_iter().next())
}
