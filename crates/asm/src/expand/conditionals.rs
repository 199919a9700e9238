//! Every kind of `.if`.

use super::Position;
use crate::lexer;
use crate::program::Program;

struct Conditional {
    opener: Position,
    /// Whether the present branch is assembled.
    is_active: bool,
    /// Whether no later branch can be: one was taken, or the whole conditional is skipped.
    is_decided: bool,
    has_else: bool,
}

/// The open conditionals. As in LLVM, one may start in a macro and end outside it.
#[derive(Default)]
pub(super) struct Conditionals(Vec<Conditional>);

/// Whether `name`, in lower case, opens, continues or ends a conditional.
pub(super) fn is_conditional(name: &str) -> bool {
    const TESTS: [&str; 16] = [
        "", "ne", "eq", "gt", "ge", "lt", "le", "b", "nb", "c", "nc", "eqs", "nes", "def", "ndef",
        "notdef",
    ];
    matches!(name, ".else" | ".elseif" | ".endif")
        || name.strip_prefix(".if").is_some_and(|test| TESTS.contains(&test))
}

impl Conditionals {
    pub fn is_skipping(&self) -> bool {
        self.0.last().is_some_and(|innermost| !innermost.is_active)
    }

    pub fn depth(&self) -> usize {
        self.0.len()
    }

    /// Leaves those that a macro has opened.
    pub fn truncate(&mut self, depth: usize) {
        self.0.truncate(depth);
    }

    pub fn unclosed(&self) -> Option<Position> {
        self.0.last().map(|innermost| innermost.opener)
    }

    /// `name` is one of which [`is_conditional`] holds.
    pub fn follow(
        &mut self,
        name: &str,
        arguments: &str,
        at: Position,
        program: &Program,
    ) -> Result<(), String> {
        if let Some(test) = name.strip_prefix(".if") {
            let is_skipped = self.is_skipping();
            let is_active = !is_skipped && holds(test, arguments, program)?;
            let is_decided = is_skipped || is_active;
            self.0.push(Conditional { opener: at, is_active, is_decided, has_else: false });
            return Ok(());
        }
        if name != ".elseif" && !arguments.is_empty() {
            return Err(format!("nothing may follow {name}"));
        }
        let is_open = |innermost: &&mut Conditional| name == ".endif" || !innermost.has_else;
        let innermost =
            self.0.last_mut().filter(is_open).ok_or_else(|| format!("{name} follows no .if"))?;
        if name == ".endif" {
            self.0.pop();
            return Ok(());
        }
        innermost.has_else = name == ".else";
        innermost.is_active =
            !innermost.is_decided && (innermost.has_else || holds("", arguments, program)?);
        innermost.is_decided |= innermost.is_active;
        Ok(())
    }
}

/// The outcome of `.if` followed by `test`.
fn holds(test: &str, arguments: &str, program: &Program) -> Result<bool, String> {
    let value = || program.value(arguments, program.end());
    Ok(match test {
        "" | "ne" => value()? != 0,
        "eq" => value()? == 0,
        "gt" => value()? > 0,
        "ge" => value()? >= 0,
        "lt" => value()? < 0,
        "le" => value()? <= 0,
        "b" | "nb" => arguments.is_empty() == (test == "b"),
        "c" | "nc" => {
            let (left, right) = split_at_comma(arguments).ok_or("a comma is missing")?;
            (left == right) == (test == "c")
        }
        "eqs" | "nes" => {
            let is_string =
                |text: &str| text.len() > 1 && text.starts_with('"') && text.ends_with('"');
            let strings = split_at_comma(arguments).filter(|(a, b)| is_string(a) && is_string(b));
            let (left, right) = strings.ok_or("it takes two strings in quotes")?;
            (left == right) == (test == "eqs")
        }
        _ => {
            let name = lexer::split_name(arguments).filter(|(_, rest)| rest.is_empty());
            program.is_defined(name.ok_or("it takes the name of one symbol")?.0) == (test == "def")
        }
    })
}

/// At the first comma outside quotes.
fn split_at_comma(text: &str) -> Option<(&str, &str)> {
    let mut is_quoted = false;
    let (left, right) = text.split_once(|c| {
        is_quoted ^= c == '"';
        c == ',' && !is_quoted
    })?;
    Some((left.trim(), right.trim()))
}
