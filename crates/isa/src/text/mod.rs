//! The reader of listings.

mod directives;
mod lines;
mod modifiers;
mod operands;
mod sections;
mod statement;
mod symbolic;

use std::cell::OnceCell;
use std::ops::Range;

use foldhash::{HashMap, HashSet};
use gfxlens_asm::{Kind, Program, Statement};
use gfxlens_object::Frame;

use crate::flow::{self, Draft, Target};
use crate::function::{Function, Gap, GapKind, Position};
use crate::instruction::Instruction;
use crate::opcode::Flags;
use crate::operand::{Name, Value};
use crate::reader::Surrounding;
use crate::table::Isa;
use directives::{emits_data, is_inert};
use lines::Lines;

use sections::Sections;
pub(crate) use statement::Parser;

pub(crate) struct Text<'a> {
    pub program: &'a Program<'a>,
    /// Each function with its statements, in order.
    functions: Vec<(&'a str, Range<usize>)>,
    by_name: HashMap<&'a str, usize>,
    is_declared: bool,
    lines: Lines,
    sections: Sections<'a>,
    /// The first statement that includes a file, which may define macros.
    first_include: OnceCell<Option<usize>>,
    /// The lines of `;;#ASMSTART` and `;;#ASMEND`, each with whether it is a start.
    asm_marks: OnceCell<Vec<(usize, bool)>>,
    /// The symbols that are given a value anywhere.
    assigned: OnceCell<HashSet<String>>,
}

impl<'a> Text<'a> {
    pub fn new(program: &'a Program<'a>) -> Self {
        let declares = |statement: &Statement<'_>| {
            (statement.is_directive(".type") && statement.arguments.ends_with("function"))
                || statement.is_directive(".amdhsa_kernel")
                || statement.is_directive(".amdgpu_hsa_kernel")
        };
        let statements = || program.statements();
        let declared: HashSet<&str> =
            statements().filter(|(_, s)| declares(s)).map(|(_, s)| s.first_name()).collect();
        let end = program.listing().statements().len();
        let mut functions: Vec<(&str, Range<usize>)> = Vec::new();
        for (at, statement) in statements() {
            let starts = statement.kind == Kind::Label && declared.contains(&*statement.name);
            if let Some((name, range)) = functions.last_mut()
                && (starts || (statement.is_directive(".size") && statement.first_name() == *name))
            {
                range.end = range.end.min(at);
            }
            functions.extend(starts.then(|| (&*statement.name, at..end)));
        }
        if declared.is_empty() {
            functions = bare_functions(program);
        }
        let by_name =
            functions.iter().enumerate().map(|(index, (name, _))| (*name, index)).collect();
        Self {
            program,
            functions,
            by_name,
            is_declared: !declared.is_empty(),
            lines: Lines::new(program),
            sections: Sections::new(program),
            first_include: OnceCell::new(),
            asm_marks: OnceCell::new(),
            assigned: OnceCell::new(),
        }
    }

    pub fn function_names(&self) -> impl Iterator<Item = &'a str> {
        self.functions.iter().map(|(name, _)| *name)
    }

    pub fn declared_names(&self) -> impl Iterator<Item = &'a str> {
        self.function_names().filter(|_| self.is_declared)
    }

    pub fn is_bare(&self) -> bool {
        let has = |is_meant: fn(&Statement<'_>) -> bool| {
            self.program.statements().any(|(_, each)| is_meant(each))
        };
        has(|each| each.kind == Kind::Instruction)
            && !has(|each| each.is_directive(".amdgpu_metadata"))
    }

    pub fn is_inline_asm(&self, line: usize) -> bool {
        let marks = self.asm_marks.get_or_init(|| {
            let mark = |(number, text): (usize, &&str)| match text.trim().trim_start_matches(';') {
                "#ASMSTART" => Some((number, true)),
                "#ASMEND" => Some((number, false)),
                _ => None,
            };
            (1..).zip(self.program.listing().lines()).filter_map(mark).collect()
        });
        marks[..marks.partition_point(|&(number, _)| number < line)]
            .last()
            .is_some_and(|&(_, is_start)| is_start)
    }

    pub fn frames(&self, line: usize) -> Vec<Frame> {
        self.lines.frames(self.program.listing(), line)
    }

    pub fn line(&self, line: usize) -> &'a str {
        self.program.listing().lines().get(line.wrapping_sub(1)).map_or("", |text| text.trim())
    }

    /// What follows the mnemonic on `line`, without comments.
    pub fn arguments(&self, line: usize) -> &'a str {
        let statements = self.program.listing().statements();
        let last = statements[..statements.partition_point(|each| each.line <= line)].last();
        last.map_or("", |statement| &statement.arguments)
    }

    /// What an instruction means beyond its text: the values of the symbols that it names, and where its
    /// labels and any alignment stand since the line `get_pc`.
    pub fn context(&self, line: usize, get_pc: Option<usize>) -> String {
        let statements = self.program.listing().statements();
        let end = statements.partition_point(|each| each.line <= line);
        let assigned = self.assigned.get_or_init(|| {
            let assignments = statements.iter().filter(|each| each.kind == Kind::Assignment);
            assignments.map(|each| each.name.to_string()).collect()
        });
        let names = || gfxlens_asm::names(self.arguments(line));
        let values = names().filter(|name| assigned.contains(*name)).filter_map(|name| {
            Some(format!(" {name}={}", self.program.evaluate(name, end.checked_sub(1)?).ok()?))
        });
        let start =
            get_pc.map_or(end, |first| statements.partition_point(|each| each.line <= first));
        let between = statements[start..end].iter().filter_map(|each| match each.kind {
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

    /// The directives, assignments, data and metadata, without what only serves debuggers or aligns code.
    pub fn surroundings(&self) -> Vec<Surrounding> {
        let mut found = Vec::new();
        let mut add = |line, text: &str| {
            let (words, strings) = text.split_at(text.find('"').unwrap_or(text.len()));
            let words =
                words.split_whitespace().chain((!strings.is_empty()).then(|| strings.trim_end()));
            let name = words.collect::<Vec<_>>().join(" ");
            found.extend((!name.is_empty()).then(|| Surrounding {
                line: Some(line),
                name,
                content: Vec::new(),
            }));
        };
        for (at, statement) in self.program.statements() {
            let Statement { line, kind, name, arguments } = statement;
            let section = self.sections.at(at);
            let is_debug = section.name.starts_with(".debug");
            let is_metadata = statement.is_directive(".amdgpu_metadata");
            let is_data = !self.sections.is_code(section);
            let is_incidental = matches!(&**name, ".loc" | ".file" | ".ident" | ".size")
                || (name.starts_with(".p2align") && !is_data)
                || name.starts_with(".cfi_");
            if is_metadata {
                let lines = self.program.listing().metadata_lines(at).unwrap_or_default();
                (line + 1..).zip(lines).for_each(|(line, text)| add(line, text));
            } else if (matches!(kind, Kind::Directive | Kind::Assignment)
                || (*kind == Kind::Label && is_data))
                && !is_debug
                && !is_incidental
            {
                add(*line, &format!("{name} {arguments}"));
            }
        }
        found
    }

    /// The nearest label of the instruction on `line`. `.Ltmp` labels only serve the debug information.
    pub fn label_before(&self, line: usize) -> Option<&'a str> {
        let statements = self.program.listing().statements();
        let mut earlier =
            statements[..statements.partition_point(|each| each.line <= line)].iter().rev();
        earlier.find(|statement| statement.kind == Kind::Instruction);
        let labels = earlier
            .take_while(|statement| statement.kind != Kind::Instruction)
            .filter(|statement| statement.kind == Kind::Label);
        labels.map(|label| &*label.name).min_by_key(|name| name.starts_with(".Ltmp"))
    }

    pub fn read(&self, isa: &'static Isa, name: &str) -> Option<Function> {
        let range = self.functions[*self.by_name.get(name)?].1.clone();
        let mut draft = Draft::with_capacity(range.len());
        let mut labels = Labels::default();
        let mut operands: Vec<&str> = Vec::with_capacity(range.len());
        let statements = || {
            let inside = self.program.statements_from(range.start);
            inside
                .take_while(|&(at, _)| at < range.end)
                .filter(|&(at, _)| !self.program.is_in_macro(at))
        };
        let is_plain_instruction = |&(at, statement): &(usize, &Statement<'_>)| {
            statement.kind == Kind::Instruction && !self.program.uses_macro(at)
        };
        // An undeclared function starts at the top of the file, before any section is chosen.
        let first = statements().find(is_plain_instruction).filter(|_| !self.is_declared);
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
            let position = Position::Line(statement.line);
            draft.instructions.push(parsed.unwrap_or_else(|cause| {
                draft.gaps.push((index, Gap { position, kind: GapKind::Undecoded, cause }));
                Instruction::unknown()
            }));
            draft.positions.push(position);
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
        Some(draft.finish(isa))
    }

    fn follows_include(&self, at: usize) -> bool {
        let find =
            || self.program.statements().find(|(_, each)| each.is_include()).map(|(at, _)| at);
        self.first_include.get_or_init(find).is_some_and(|first| first < at)
    }

    fn instruction(
        &self,
        isa: &'static Isa,
        statement: &Statement<'_>,
        at: usize,
    ) -> Result<Instruction, String> {
        self.program.require_plain(at).map_err(|error| error.cause)?;
        let evaluate =
            |expression: &str| self.program.evaluate(expression, at).map_err(|error| error.cause);
        let may_be_preprocessed = |text: &str| self.program.may_be_preprocessed(text, at);
        Parser { isa, evaluate: &evaluate, may_be_preprocessed: &may_be_preprocessed }
            .instruction(&statement.name, &statement.arguments)
    }
}

/// Without declarations, a function starts at the top, and at each label behind an end that no
/// instruction names.
fn bare_functions<'a>(program: &'a Program<'a>) -> Vec<(&'a str, Range<usize>)> {
    let of_kind = |kind| program.statements().filter(move |(_, each)| each.kind == kind);
    let end = program.listing().statements().len();
    let first = of_kind(Kind::Label).next().map_or("<listing>", |(_, label)| &label.name);
    let mut functions = vec![(first, 0..end)];
    let named: OnceCell<HashSet<&str>> = OnceCell::new();
    let names =
        || of_kind(Kind::Instruction).flat_map(|(_, each)| gfxlens_asm::names(&each.arguments));
    let mut has_ended = false;
    for (at, statement) in program.statements() {
        let name = &*statement.name;
        if statement.kind == Kind::Instruction {
            has_ended = name.eq_ignore_ascii_case("s_endpgm");
        } else if statement.kind == Kind::Label
            && has_ended
            && name != first
            && !name.starts_with(|c: char| c == '.' || c.is_ascii_digit())
            && !named.get_or_init(|| names().collect()).contains(name)
        {
            has_ended = false;
            functions.push((name, at..end));
        }
    }
    functions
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
