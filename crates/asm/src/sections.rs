//! The section that each statement of a listing is assembled into.

use crate::program::Program;
use crate::statement::{Kind, Statement, StatementId};

/// Only what stands in one subsection of one section is contiguous.
#[derive(Clone, Copy, PartialEq)]
pub struct Section<'a> {
    /// Such as `.text`.
    pub name: &'a str,
    subsection: &'a str,
}

impl<'a> Section<'a> {
    const TEXT: Self = Self { name: ".text", subsection: "" };

    fn new(name: &'a str, subsection: &'a str) -> Self {
        Self { name, subsection: subsection.trim().trim_start_matches('0') }
    }
}

/// The sections of a listing.
pub struct Sections<'a> {
    /// The statements that switch, in order.
    switches: Vec<(StatementId, Section<'a>)>,
    /// The names of those that are flagged as executable.
    executable: Vec<&'a str>,
}

impl<'a> Sections<'a> {
    /// Follows the directives that switch.
    pub fn new(program: &'a Program) -> Self {
        let mut found = Self { switches: Vec::new(), executable: Vec::new() };
        let (mut current, mut previous) = (Section::TEXT, Section::TEXT);
        let mut pushed = Vec::new();
        for (at, statement) in program.statements() {
            if statement.kind != Kind::Directive {
                continue;
            }
            let arguments = statement.arguments;
            (current, previous) = match statement.name {
                name @ (".text" | ".rodata" | ".data" | ".bss") => {
                    (Section::new(name, arguments), current)
                }
                ".subsection" => (Section::new(current.name, arguments), current),
                ".section" => (found.named(statement), current),
                ".pushsection" => {
                    pushed.push((current, previous));
                    (found.named(statement), current)
                }
                ".popsection" => pushed.pop().unwrap_or((current, previous)),
                ".previous" => (previous, current),
                _ => continue,
            };
            found.switches.push((at, current));
        }
        found.executable.sort_unstable();
        found
    }

    /// Reads `NAME[, SUBSECTION][, "FLAGS"...]`.
    fn named(&mut self, statement: Statement<'a>) -> Section<'a> {
        let name = statement.first_name();
        let mut rest = statement.arguments.split(',').skip(1).map(str::trim).peekable();
        let subsection = rest.next_if(|part| !part.starts_with(['"', '#']));
        if rest.any(|part| part == "#execinstr" || (part.starts_with('"') && part.contains('x'))) {
            self.executable.push(name);
        }
        Section::new(name, subsection.unwrap_or_default())
    }

    /// The one that a statement is assembled into.
    pub fn at(&self, statement: StatementId) -> Section<'a> {
        let earlier = &self.switches[..self.switches.partition_point(|&(at, _)| at <= statement)];
        earlier.last().map_or(Section::TEXT, |&(_, section)| section)
    }

    /// Whether it is executable.
    pub fn is_code(&self, section: Section<'a>) -> bool {
        section.name.starts_with(".text") || self.executable.binary_search(&section.name).is_ok()
    }
}
