//! The reader of listings.

mod directives;
mod ends;
mod fit;
mod forms;
mod limits;
mod lines;
mod modifier_values;
mod modifiers;
mod operands;
mod registers;
mod statement;
mod symbolic;
#[cfg(test)]
mod tests;
mod words;

use std::cell::OnceCell;

use foldhash::{HashMap, HashSet};
use gfxlens_asm::{Functions, Kind, Program, Sections, Statement, StatementId};
use gfxlens_object::Frame;

use crate::flow::{self, Draft, Target};
use crate::function::{Function, Gap, GapKind, Position};
use crate::instruction::Instruction;
use crate::opcode::Flags;
use crate::operand::{Name, Value};
use crate::reader::NonCode;
use crate::table::Isa;
use directives::{emits_data, is_inert};
use lines::Lines;

pub(crate) use statement::Parser;

pub(crate) struct Text<'a> {
    pub program: &'a Program<'a>,
    functions: Functions<'a>,
    by_name: HashMap<&'a str, usize>,

    lines: Lines,
    sections: Sections<'a>,
    /// The first statement that includes a file, which may define macros.
    first_include: OnceCell<Option<StatementId>>,

    /// The symbols that are given a value anywhere.
    assigned: OnceCell<HashSet<String>>,
}

impl<'a> Text<'a> {
    pub fn new(program: &'a Program<'a>) -> Self {
        let functions = Functions::new(program);
        let by_name =
            functions.ranges.iter().enumerate().map(|(index, (name, _))| (*name, index)).collect();
        Self {
            program,
            functions,
            by_name,

            lines: Lines::new(program),
            sections: Sections::new(program),
            first_include: OnceCell::new(),

            assigned: OnceCell::new(),
        }
    }

    pub fn function_names(&self) -> impl Iterator<Item = &'a str> {
        self.functions.ranges.iter().map(|(name, _)| *name)
    }

    pub fn declared_names(&self) -> impl Iterator<Item = &'a str> {
        self.function_names().filter(|_| self.functions.is_declared)
    }

    pub fn is_bare(&self) -> bool {
        let has = |is_meant: fn(&Statement<'_>) -> bool| {
            self.program.statements().any(|(_, each)| is_meant(each))
        };
        has(|each| each.kind == Kind::Instruction)
            && !has(|each| each.is_directive(".amdgpu_metadata"))
    }

    pub fn statement(&self, at: StatementId) -> &'a Statement<'a> {
        self.program.listing().statement(at)
    }

    pub fn frames(&self, at: StatementId) -> Vec<Frame> {
        self.lines.frames(self.program.listing(), at)
    }

    /// The whole line of a statement.
    pub fn line(&self, at: StatementId) -> &'a str {
        self.program.listing().lines()[self.statement(at).origin.line - 1].trim()
    }

    /// What an instruction means beyond its text: the values of the symbols that it names, and where its
    /// labels and any alignment stand since the statement `get_pc`.
    pub fn context(&self, at: StatementId, get_pc: Option<StatementId>) -> String {
        let listing = self.program.listing();
        let assigned = self.assigned.get_or_init(|| {
            let assignments =
                listing.statements().iter().filter(|each| each.kind == Kind::Assignment);
            assignments.map(|each| each.name.to_string()).collect()
        });
        let names = || gfxlens_asm::names(&self.statement(at).arguments);
        let values = names()
            .filter(|name| assigned.contains(*name))
            .filter_map(|name| Some(format!(" {name}={}", self.program.evaluate(name, at).ok()?)));
        let between =
            listing.between(get_pc.unwrap_or(at).next()..at.next()).iter().filter_map(|each| {
                match each.kind {
                    Kind::Instruction => Some(" |".into()),
                    Kind::Label
                        if names().any(|name| {
                            name.trim_end_matches('b') == each.name.trim_end_matches('b')
                        }) =>
                    {
                        Some(format!(" {}:", each.name))
                    }
                    Kind::Directive if each.name.contains("align") => {
                        Some(format!(" {} {}", each.name, each.arguments))
                    }
                    _ => None,
                }
            });
        values.chain(between).collect()
    }

    /// The directives, assignments, data and metadata, without what only serves debuggers or aligns code.
    pub fn non_code(&self) -> Vec<NonCode> {
        let mut found = Vec::new();
        let mut add = |line, text: &str| {
            let (words, strings) = text.split_at(text.find('"').unwrap_or(text.len()));
            let words =
                words.split_whitespace().chain((!strings.is_empty()).then(|| strings.trim_end()));
            let name = words.collect::<Vec<_>>().join(" ");
            found.extend((!name.is_empty()).then(|| NonCode {
                line: Some(line),
                name,
                content: Vec::new(),
            }));
        };
        for (at, statement) in self.program.statements() {
            let Statement { origin, kind, name, arguments } = statement;
            let section = self.sections.at(at);
            let is_debug = section.name.starts_with(".debug");
            let is_metadata = statement.is_directive(".amdgpu_metadata");
            let is_data = !self.sections.is_code(section);
            let is_incidental = matches!(&**name, ".loc" | ".file" | ".ident" | ".size")
                || (name.starts_with(".p2align") && !is_data)
                || name.starts_with(".cfi_");
            if is_metadata {
                let lines = self.program.listing().metadata_lines(at).unwrap_or_default();
                (origin.line + 1..).zip(lines).for_each(|(line, text)| add(line, text));
            } else if (matches!(kind, Kind::Directive | Kind::Assignment)
                || (*kind == Kind::Label && is_data))
                && !is_debug
                && !is_incidental
            {
                add(origin.line, &format!("{name} {arguments}"));
            }
        }
        found
    }

    /// The nearest label of the instruction at `at`. `.Ltmp` labels only serve the debug information.
    pub fn label_before(&self, at: StatementId) -> Option<&'a str> {
        let earlier = self.program.listing().between(StatementId::FIRST..at).iter().rev();
        let labels = earlier
            .take_while(|statement| statement.kind != Kind::Instruction)
            .filter(|statement| statement.kind == Kind::Label);
        labels.map(|label| &*label.name).min_by_key(|name| name.starts_with(".Ltmp"))
    }

    pub fn read(&self, isa: &'static Isa, name: &str) -> Option<Function> {
        let range = self.functions.ranges[*self.by_name.get(name)?].1.clone();
        let capacity = self.program.listing().between(range.clone()).len();
        let mut draft = Draft::with_capacity(capacity);
        let mut labels = Labels::default();
        let mut operands: Vec<&str> = Vec::with_capacity(capacity);
        let statements = || {
            let inside = self.program.statements_from(range.start);
            inside
                .take_while(|&(at, _)| at < range.end)
                .filter(|&(at, _)| !self.program.is_in_macro(at))
        };
        let is_plain_instruction = |&(at, statement): &(StatementId, &Statement<'_>)| {
            statement.kind == Kind::Instruction && !self.program.uses_macro(at)
        };
        // An undeclared function starts at the top of the file, before any section is chosen.
        let first = statements().find(is_plain_instruction).filter(|_| !self.functions.is_declared);
        let own = self.sections.at(first.map_or(range.start, |(at, _)| at));
        for (at, statement) in statements() {
            let index = draft.instructions.len();
            let section = self.sections.at(at);
            let is_code = is_plain_instruction(&(at, statement))
                || (self.program.uses_macro(at) && self.sections.is_code(section));
            let parsed = match statement.kind {
                _ if section != own && is_code => Err(format!(
                    "{} is not in its function's section or subsection; assemble the file first",
                    statement.name
                )),
                // A descriptor often lies in `.rodata` in the middle of its function.
                _ if section != own => continue,
                Kind::Label => {
                    labels.0.entry(&statement.name).or_default().push(index);
                    continue;
                }
                Kind::Instruction => self.instruction(isa, statement, at),
                Kind::Directive if emits_data(statement) => Err(format!(
                    "{} stands among the instructions; assemble the file first",
                    statement.name
                )),
                Kind::Directive if self.program.uses_macro(at) => {
                    self.instruction(isa, statement, at)
                }
                Kind::Directive if self.follows_include(at) && !is_inert(statement) => {
                    Err(format!(
                        "{} may be a macro of an included file; assemble the file first",
                        statement.name
                    ))
                }
                Kind::Directive | Kind::Assignment => continue,
            };
            let position = Position::Line(statement.origin.line);
            draft.instructions.push(parsed.unwrap_or_else(|cause| {
                draft.gaps.push((index, Gap { position, kind: GapKind::Undecoded, cause }));
                Instruction::unknown()
            }));
            draft.positions.push(position);
            draft.statements.push(at);
            operands.push(&statement.arguments);
        }

        for (at, instruction) in draft.instructions.iter().enumerate() {
            if instruction.is(Flags::BRANCH | Flags::CALL) {
                // A long branch names its label in the arithmetic behind its `s_getpc`.
                let start = flow::get_pc_before(&draft.instructions, at).unwrap_or(at);
                let target = (start..=at).find_map(|index| labels.first_in(operands[index], index));
                // `label+4` is not that label, and a listing does not say how long its instructions are.
                let is_computed =
                    instruction.opcode.has(Name::Target) && operands[at].contains(['+', '-']);
                let target = target.filter(|_| !is_computed);
                let is_offset = is_computed || gfxlens_asm::integer(operands[at]).is_some();
                let names_label = instruction
                    .operands
                    .first()
                    .is_some_and(|first| first.value == Value::Symbolic)
                    && !is_offset;
                let otherwise = if names_label { Target::Undefined } else { Target::Unknown };
                draft.targets.push((at, target.map_or(otherwise, Target::Inside)));
            }
        }
        Some(self.judge_end(*self.by_name.get(name)?, draft.finish(isa)))
    }

    fn follows_include(&self, at: StatementId) -> bool {
        let find =
            || self.program.statements().find(|(_, each)| each.is_include()).map(|(at, _)| at);
        self.first_include.get_or_init(find).is_some_and(|first| first < at)
    }

    fn instruction(
        &self,
        isa: &'static Isa,
        statement: &Statement<'_>,
        at: StatementId,
    ) -> Result<Instruction, String> {
        self.program.require_plain(at).map_err(|error| error.cause)?;
        let evaluate =
            |expression: &str| self.program.evaluate(expression, at).map_err(|error| error.cause);
        Parser { isa, evaluate: &evaluate }.instruction(&statement.name, &statement.arguments)
    }
}

/// The instructions that each label stands before. Only a numeric label can have several.
#[derive(Default)]
struct Labels<'a>(HashMap<&'a str, Vec<usize>>);

impl Labels<'_> {
    /// The target of the first label that the operands of the instruction at `at` name.
    fn first_in(&self, operands: &str, at: usize) -> Option<usize> {
        gfxlens_asm::names(operands).find_map(|name| {
            if !name.starts_with(|c: char| c.is_ascii_digit()) {
                return self.0.get(name)?.first().copied();
            }
            // `1b` and `1f` are the nearest `1:` backwards and forwards.
            let (number, direction) = name.split_at_checked(name.len() - 1)?;
            let places = self.0.get(number)?;
            let after = places.partition_point(|&place| place <= at);
            match direction {
                "b" => places.get(after.checked_sub(1)?).copied(),
                "f" => places.get(after).copied(),
                _ => None,
            }
        })
    }
}
