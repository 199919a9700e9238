//! A listing as the assembler would follow it.

use std::collections::HashMap;

use gfxlens_target::Gpu;

use crate::Error;
use crate::conditional::Nesting;
use crate::listing::{Kind, Listing, Statement, StatementId};
use crate::symbols::Symbols;

/// Whether a statement is assembled. An `opener` is the index of the directive responsible.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reach {
    /// Once, where it stands.
    Assembled,
    /// Never: it is in a false branch, or is itself a directive such as `.if`.
    Skipped,
    /// Wherever its macro is used.
    InMacro {
        /// The `.macro`.
        opener: usize,
    },
    /// It is repeated, lies in a conditional that cannot be decided, or uses a macro.
    Unknown {
        /// The repeat, conditional or `.macro`.
        opener: usize,
    },
}

/// A listing with its conditionals decided and its symbols defined.
pub struct Program<'a> {
    listing: &'a Listing<'a>,
    reach: Vec<Reach>,
    symbols: Symbols<'a>,
}

impl<'a> Program<'a> {
    /// Follows `listing` as the assembler for `gpu` would.
    ///
    /// # Errors
    /// If a conditional, repeat or macro has no end, or an `.error` is reached.
    pub fn new(listing: &'a Listing<'a>, gpu: Option<&'static Gpu>) -> Result<Self, Error> {
        let statements = listing.statements();
        let mut symbols = Symbols::new(statements, gpu);
        let mut nesting = Nesting::default();
        let mut macros = HashMap::new();
        let mut reach = Vec::with_capacity(statements.len());
        for (at, statement) in statements.iter().enumerate() {
            let around = nesting.reach();
            if around == Reach::Assembled && statement.is_directive(".end") {
                break;
            }
            if around == Reach::Assembled
                && (statement.is_directive(".error") || statement.is_directive(".err"))
            {
                return Err(statement.error(format!("{} {}", statement.name, statement.arguments)));
            }
            if statement.kind == Kind::Directive && nesting.follow(statement, at, &symbols) {
                if around != Reach::Skipped && statement.name.eq_ignore_ascii_case(".macro") {
                    macros.insert(statement.first_name(), at);
                }
                reach.push(Reach::Skipped);
                continue;
            }
            let is_call = matches!(statement.kind, Kind::Instruction | Kind::Directive);
            let used_macro = macros.get(statement.name.as_ref()).filter(|_| is_call);
            reach.push(match (around, used_macro) {
                (Reach::Assembled | Reach::Unknown { .. }, Some(&opener)) => {
                    symbols.record_expansion(at, opener);
                    Reach::Unknown { opener }
                }
                _ => {
                    record(&mut symbols, statement, at, around);
                    around
                }
            });
        }
        if let Some(opener) = nesting.unclosed().map(|at| &statements[at]) {
            return Err(opener.error(format!("{} has no end", opener.name)));
        }
        symbols.forget_errors();
        Ok(Self { listing, reach, symbols })
    }

    /// The listing.
    pub fn listing(&self) -> &'a Listing<'a> {
        self.listing
    }

    /// Each statement that may be assembled, with its ID.
    pub fn statements(&self) -> impl Iterator<Item = (StatementId, &'a Statement<'a>)> {
        self.statements_from(StatementId::FIRST)
    }

    /// Each statement from `at` on that may be assembled, with its ID.
    pub fn statements_from(
        &self,
        at: StatementId,
    ) -> impl Iterator<Item = (StatementId, &'a Statement<'a>)> {
        let statements =
            (at.0..).map(StatementId).zip(self.listing.between(at..self.listing.end()));
        statements.filter(|&(at, _)| self.reach(at) != Reach::Skipped)
    }

    /// Whether the statement at `at` is assembled.
    fn reach(&self, at: StatementId) -> Reach {
        self.reach.get(at.0).copied().unwrap_or(Reach::Skipped)
    }

    /// Whether the statement at `at` is in the definition of a macro.
    pub fn is_in_macro(&self, at: StatementId) -> bool {
        matches!(self.reach(at), Reach::InMacro { .. })
    }

    /// Whether the statement at `at` uses a macro, whose name may start with a dot.
    pub fn uses_macro(&self, at: StatementId) -> bool {
        matches!(self.reach(at), Reach::Unknown { opener } if self.listing.statements()[opener].is_directive(".macro"))
    }

    /// Confirms that the statement at `at` means just what it says.
    ///
    /// # Errors
    /// If it depends on a macro, a repeat or an undecided conditional.
    pub fn require_plain(&self, at: StatementId) -> Result<(), Error> {
        let (Reach::InMacro { opener } | Reach::Unknown { opener }) = self.reach(at) else {
            return Ok(());
        };
        let statements = self.listing.statements();
        let (statement, Statement { name, origin, .. }) = (&statements[at.0], &statements[opener]);
        Err(statement.error(format!(
            "'{}' depends on the {name} at line {}; assemble the file first",
            statement.name, origin.line
        )))
    }

    /// Whether the C preprocessor may replace a name in `expression`, as written in the statement at `at`.
    pub fn may_be_preprocessed(&self, expression: &str, at: StatementId) -> bool {
        crate::names(expression).any(|name| self.symbols.may_be_preprocessed(name, at.0))
    }

    /// The value of `expression` as written in the statement at `at`.
    ///
    /// # Errors
    /// If it is malformed, or names something whose value is not known.
    pub fn evaluate(&self, expression: &str, at: StatementId) -> Result<i64, Error> {
        self.symbols.evaluate(expression, at.0, 0).map_err(|cause| {
            let line = self.listing.statements().get(at.0).map(|statement| statement.origin.line);
            Error::new(line.unwrap_or(self.listing.lines().len()), cause)
        })
    }
}

fn record(symbols: &mut Symbols<'_>, statement: &Statement<'_>, at: usize, reach: Reach) {
    match reach {
        Reach::Skipped => {}
        Reach::InMacro { opener } => symbols.record_in_macro(at, opener),
        Reach::Unknown { opener } => symbols.record(at, Some(opener)),
        Reach::Assembled => {
            symbols.record(at, None);
            if statement.kind == Kind::Assignment {
                symbols.settle(at);
            }
        }
    }
}
