//! The reader of listings.

mod assemble;
mod data;
mod ends;
mod excerpt;
mod fit;
mod forms;
pub(crate) mod limits;
mod lines;
mod modifier_values;
mod modifiers;
mod names;
mod operands;
mod registers;
mod statement;
mod surroundings;
mod symbolic;
mod targets;
#[cfg(test)]
mod tests;
mod words;

use std::borrow::Cow;

use foldhash::HashMap;
use gfxlens_asm::{Functions, Kind, Program, Sections, Statement, StatementId};
use gfxlens_object::Frame;

use crate::function::Function;
use crate::reader::Padding;
use crate::table::Isa;
use lines::Lines;

pub(crate) use names::symbolic_name;
pub(crate) use statement::Parser;
pub(crate) use surroundings::quoted_line;

pub(crate) struct Text<'a> {
    pub program: &'a Program,
    functions: Functions<'a>,
    by_name: HashMap<&'a str, usize>,
    lines: Lines,
    sections: Sections<'a>,
    padding: Padding,
}

impl<'a> Text<'a> {
    pub fn new(program: &'a Program, padding: Padding) -> Self {
        let sections = Sections::new(program);
        let functions = Functions::new(program, &sections);
        let by_name = functions.ranges.iter().enumerate().map(|(index, (name, _))| (*name, index));
        Self {
            program,
            by_name: by_name.collect(),
            functions,
            lines: Lines::new(program),
            sections,
            padding,
        }
    }

    pub fn function_names(&self) -> impl Iterator<Item = &'a str> {
        self.functions.ranges.iter().map(|(name, _)| *name)
    }

    pub fn declared_names(&self) -> impl Iterator<Item = &'a str> {
        self.function_names().filter(|_| self.functions.is_declared)
    }

    pub fn is_bare(&self) -> bool {
        let mut statements = self.program.statements();
        let is_code = |(at, each): (_, Statement<'_>)| {
            each.kind == Kind::Instruction
                || (gfxlens_asm::directives::has_bytes(&each)
                    && self.sections.is_code(self.sections.at(at)))
        };
        statements.any(is_code)
            && !self.program.statements().any(|(_, each)| each.is_directive(".amdgpu_metadata"))
    }

    pub fn frames(&self, at: StatementId) -> Vec<Frame> {
        self.lines.frames(self.program, at)
    }

    /// The whole line of an instruction, or what it has expanded to. `None` if it is written as data.
    pub fn spelling(&self, at: StatementId) -> Option<Cow<'a, str>> {
        let Statement { origin, kind, name, arguments } = self.program.statement(at);
        match kind {
            Kind::Instruction if origin.is_expanded || self.program.is_pasted() => {
                Some(format!("{name} {arguments}").trim_end().to_owned().into())
            }
            Kind::Instruction => Some(self.program.line(origin.line).trim().into()),
            _ => None,
        }
    }

    /// What an instruction means beyond its text: the values of the symbols that it names, and where its
    /// labels and any alignment stand since the statement `get_pc`.
    pub fn context(&self, at: StatementId, get_pc: Option<StatementId>) -> String {
        let names = || gfxlens_asm::names(self.program.statement(at).arguments);
        let values = names()
            .filter(|name| !name.starts_with(|c: char| c.is_ascii_digit()))
            .filter_map(|name| Some(format!(" {name}={}", self.program.value(name, at).ok()?)));
        let between = self.program.between(get_pc.unwrap_or(at).next()..at.next());
        let between = between.filter_map(|(_, each)| match each.kind {
            Kind::Instruction => Some(" |".into()),
            Kind::Label
                if names()
                    .any(|name| name.trim_end_matches('b') == each.name.trim_end_matches('b')) =>
            {
                Some(format!(" {}:", each.name))
            }
            Kind::Directive if each.name.contains("align") => {
                Some(format!(" {} {}", each.name, each.arguments))
            }
            _ => None,
        });
        values.chain(between).collect()
    }

    /// The `.loc` that holds for a statement.
    pub fn location_statement(&self, at: StatementId) -> Option<StatementId> {
        self.lines.statement_for(at).filter(|&at| self.program.statement(at).is_directive(".loc"))
    }

    /// The nearest label of the instruction at `at`. `.Ltmp` labels only serve the debug information.
    pub fn label_before(&self, at: StatementId) -> Option<&'a str> {
        let earlier = self.program.between(StatementId::FIRST..at).rev().map(|(_, each)| each);
        let labels = earlier
            .take_while(|statement| !gfxlens_asm::directives::has_bytes(statement))
            .filter(|statement| statement.kind == Kind::Label);
        labels.map(|label| label.name).min_by_key(|name| name.starts_with(".Ltmp"))
    }

    pub fn read(&self, isa: &'static Isa, name: &str) -> Option<Function> {
        let index = *self.by_name.get(name)?;
        let range = self.functions.ranges[index].1.clone();
        Some(self.judge_end(index, assemble::function(self, isa, name, range)))
    }
}
