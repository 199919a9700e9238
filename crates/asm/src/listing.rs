//! Text as lines and statements.

use std::borrow::Cow;
use std::fmt;
use std::ops::{Range, RangeInclusive};

use crate::Error;
use crate::lexer::{self, CommentStripper};

/// Directives between which the text is YAML, not assembly.
const METADATA_BLOCKS: [(&str, &str); 3] = [
    (".amdgpu_metadata", ".end_amdgpu_metadata"),
    (".amd_amdgpu_hsa_metadata", ".end_amd_amdgpu_hsa_metadata"),
    (".amdgpu_pal_metadata", ".end_amdgpu_pal_metadata"),
];

/// To the assembler `#` starts a comment, but a `.S` file meets the C preprocessor first.
const PREPROCESSOR_DIRECTIVES: [&str; 6] =
    ["#if", "#ifdef", "#ifndef", "#endif", "#include", "#define"];

/// What a statement is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// `name:`
    Label,
    /// `.name arguments`, or a line for the C preprocessor.
    Directive,
    /// `name = arguments`, also when written with `.set`, `.equ` or `.equiv`.
    Assignment,
    /// `name arguments`: an instruction or the use of a macro.
    Instruction,
}

/// A statement of a listing. They are ordered as the assembler meets them, and several can share a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct StatementId(pub(crate) usize);

impl StatementId {
    /// That of the first statement.
    pub const FIRST: Self = Self(0);

    /// That of the one behind it.
    pub fn next(self) -> Self {
        Self(self.0 + 1)
    }
}

/// Where a statement was written. It serves messages and edits; [`StatementId`] tells statements apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Origin {
    /// Counted from 1.
    pub line: usize,
    /// Whether the compiler has copied it from an `asm` statement of the source.
    pub is_inline_asm: bool,
}

/// A label, directive, assignment or instruction, without comments.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Statement<'a> {
    /// Where it was written.
    pub origin: Origin,
    /// What it is.
    pub kind: Kind,
    /// The label, directive, assigned symbol or mnemonic.
    pub name: Cow<'a, str>,
    /// All that follows, trimmed.
    pub arguments: Cow<'a, str>,
}

impl Statement<'_> {
    /// Whether this is the directive `name`.
    pub fn is_directive(&self, name: &str) -> bool {
        self.kind == Kind::Directive && self.name.eq_ignore_ascii_case(name)
    }

    /// Whether it brings in another file, by the assembler or by the C preprocessor.
    pub fn is_include(&self) -> bool {
        self.is_directive(".include") || self.is_directive("#include")
    }

    /// The symbol or string that the arguments start with, without quotes.
    pub fn first_name(&self) -> &str {
        lexer::split_name(&self.arguments).map_or("", |(name, _)| name)
    }

    /// Whether it assigns to a name that a macro's or repeat's argument is part of.
    pub(crate) fn assigns_computed_name(&self) -> bool {
        let is_unparsed_set = self.kind == Kind::Directive && is_assigning(&self.name);
        let text = format!("{}{}", self.name, self.arguments);
        is_unparsed_set
            || (self.kind != Kind::Assignment
                && text
                    .split_once('=')
                    .is_some_and(|(left, _)| left.contains('\\') && !left.contains(',')))
    }

    /// An error at this statement.
    pub fn error(&self, cause: impl Into<String>) -> Error {
        Error::new(self.origin.line, cause)
    }

    fn into_owned<'b>(self) -> Statement<'b> {
        let (name, arguments) = (self.name.into_owned(), self.arguments.into_owned());
        Statement {
            origin: self.origin,
            kind: self.kind,
            name: name.into(),
            arguments: arguments.into(),
        }
    }
}

/// Assembly text. Any text is a listing, and printing it gives back that text.
#[derive(Clone, Debug)]
pub struct Listing<'a> {
    lines: Vec<&'a str>,
    statements: Vec<Statement<'a>>,
    /// From each `;;#ASMSTART` to its `;;#ASMEND`, in lines.
    inline_asm: Vec<RangeInclusive<usize>>,
}

impl<'a> Listing<'a> {
    /// Splits `text` into lines and statements.
    pub fn parse(text: &'a str) -> Self {
        let lines: Vec<&str> = lexer::lines(text).collect();
        let mut statements: Vec<Statement<'a>> = Vec::new();
        let mut comments = CommentStripper::with_quotes(b"\"");
        let (mut metadata_end, mut inline_asm, mut asm_start) = (None, Vec::new(), None);
        for (line, text) in (1..).zip(&lines) {
            let text = text.trim_start_matches('\u{feff}').trim();
            if metadata_end.is_some_and(|end| !text.starts_with(end)) {
                continue;
            }
            match text.trim_start_matches(';') {
                "#ASMSTART" => asm_start = asm_start.or(Some(line)),
                "#ASMEND" => inline_asm.extend(asm_start.take().map(|start| start..=line)),
                _ => {}
            }
            let origin = Origin { line, is_inline_asm: asm_start.is_some() };
            if text.starts_with('#') && !comments.is_in_block() {
                statements.extend(preprocessor_directive(origin, text));
                continue;
            }
            match comments.strip(text) {
                Cow::Borrowed(code) => statements.extend(split_statements(origin, code)),
                Cow::Owned(code) => {
                    statements.extend(split_statements(origin, &code).map(Statement::into_owned));
                }
            }
            let last = statements.last().filter(|last| last.kind == Kind::Directive);
            let block = last.and_then(|last| METADATA_BLOCKS.iter().find(|b| last.name == b.0));
            metadata_end = block.map(|&(_, end)| end);
        }
        // With no `#endif` anywhere, `#if you change this` is a comment.
        if !statements.iter().any(|statement| statement.is_directive("#endif")) {
            statements.retain(|statement| !statement.name.starts_with("#if"));
        }
        inline_asm.extend(asm_start.map(|start| start..=lines.len()));
        Self { lines, statements, inline_asm }
    }

    /// Every line, with its terminator.
    pub fn lines(&self) -> &[&'a str] {
        &self.lines
    }

    /// Every statement, in order. The YAML of a metadata block holds none.
    pub fn statements(&self) -> &[Statement<'a>] {
        &self.statements
    }

    /// One statement of this listing.
    pub fn statement(&self, id: StatementId) -> &Statement<'a> {
        &self.statements[id.0]
    }

    /// Some statements of this listing, in order.
    pub fn between(&self, range: Range<StatementId>) -> &[Statement<'a>] {
        self.statements.get(range.start.0..range.end.0).unwrap_or_default()
    }

    /// What stands for the place behind the last statement.
    pub fn end(&self) -> StatementId {
        StatementId(self.statements.len())
    }

    /// The lines of the inline assembly that `line` is in, its marks included.
    pub fn inline_asm_around(&self, line: usize) -> Option<RangeInclusive<usize>> {
        let first =
            self.inline_asm.get(self.inline_asm.partition_point(|lines| *lines.end() < line))?;
        first.contains(&line).then(|| first.clone())
    }

    /// The lines between the metadata directive at `at` and its end.
    ///
    /// # Errors
    /// If the block has no end.
    pub fn metadata_lines(&self, at: StatementId) -> Result<&[&'a str], Error> {
        match self.statements.get(at.0..).unwrap_or_default() {
            [start, end, ..] => {
                Ok(self.lines.get(start.origin.line..end.origin.line - 1).unwrap_or_default())
            }
            [start] => Err(start.error(format!("{} has no end", start.name))),
            [] => Ok(&[]),
        }
    }
}

impl fmt::Display for Listing<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.lines.iter().try_for_each(|line| f.write_str(line))
    }
}

fn preprocessor_directive(origin: Origin, text: &str) -> Option<Statement<'_>> {
    let (word, arguments) = lexer::split_name(text.strip_prefix('#')?.trim_start())?;
    let name = PREPROCESSOR_DIRECTIVES.iter().find(|name| name[1..] == *word)?;
    // Without its operand's delimiter, `# include the bias` is prose.
    let is_prose = word == "include" && !arguments.trim_start().starts_with(['"', '<']);
    (!is_prose).then(|| statement(origin, Kind::Directive, name, arguments))
}

fn split_statements(origin: Origin, mut code: &str) -> impl Iterator<Item = Statement<'_>> {
    std::iter::from_fn(move || {
        let text = std::mem::take(&mut code).trim();
        if text.is_empty() {
            return None;
        }
        // What starts with no name, such as a macro's `\argument`, is left to the reader.
        let (name, rest) = lexer::split_name(text).unwrap_or((text, ""));
        let rest = rest.trim_start();
        if let Some(after) = rest.strip_prefix(':') {
            code = after;
            return Some(statement(origin, Kind::Label, name, ""));
        }
        Some(match assignment(name, rest) {
            Some((symbol, value)) => statement(origin, Kind::Assignment, symbol, value),
            None if name.starts_with('.') => statement(origin, Kind::Directive, name, rest),
            None => statement(origin, Kind::Instruction, name, rest),
        })
    })
}

fn is_assigning(directive: &str) -> bool {
    [".set", ".equ", ".equiv"].iter().any(|known| known.eq_ignore_ascii_case(directive))
}

fn assignment<'a>(name: &'a str, rest: &'a str) -> Option<(&'a str, &'a str)> {
    if !is_assigning(name) {
        return Some((name, rest.strip_prefix('=')?));
    }
    let (symbol, rest) = lexer::split_name(rest)?;
    Some((symbol, rest.trim_start().strip_prefix(',')?))
}

fn statement<'a>(origin: Origin, kind: Kind, name: &'a str, arguments: &'a str) -> Statement<'a> {
    Statement { origin, kind, name: name.into(), arguments: arguments.trim().into() }
}

/// The number and path of a `.file` that `.loc` can name.
pub fn numbered_file(statement: &Statement<'_>) -> Option<(u32, String)> {
    let number = statement
        .is_directive(".file")
        .then(|| statement.arguments.split_ascii_whitespace().next())??
        .parse()
        .ok()?;
    let path = match lexer::strings(&statement.arguments).as_slice() {
        [folder, name, ..] if !folder.is_empty() && !name.starts_with('/') => {
            format!("{folder}/{name}")
        }
        [_, name, ..] | [name] => name.clone(),
        [] => return None,
    };
    Some((number, path))
}
