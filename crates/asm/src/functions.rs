//! Where the functions of a listing start and end. Every instruction belongs to one.

use std::ops::Range;

use foldhash::HashSet;

use crate::directives::has_bytes;
use crate::program::Program;
use crate::sections::Sections;
use crate::statement::{Kind, Statement, StatementId};

/// The name of code that has no label.
const UNNAMED: &str = "<listing>";

type Function<'a> = (&'a str, Range<StatementId>);

/// The functions of a listing.
pub struct Functions<'a> {
    /// Each by its name, with its statements, in order.
    pub ranges: Vec<Function<'a>>,
    /// Whether directives say which labels are functions.
    pub is_declared: bool,
}

impl<'a> Functions<'a> {
    /// A declared function runs from its label to its `.size`, or else to the next function. Other code is
    /// split at each label behind an end to which no branch goes.
    pub fn new(program: &'a Program, sections: &Sections<'a>) -> Self {
        let (mut declared, mut global) = (HashSet::default(), HashSet::default());
        for (_, statement) in program.statements().filter(|(_, each)| each.kind == Kind::Directive)
        {
            match statement.name {
                ".type" if statement.arguments.ends_with("function") => {
                    declared.insert(statement.first_name())
                }
                ".amdhsa_kernel" | ".amdgpu_hsa_kernel" => declared.insert(statement.first_name()),
                ".globl" | ".global" => global.insert(statement.first_name()),
                _ => continue,
            };
        }
        let splitter = Splitter { program, sections, global, named: Default::default() };
        let (mut ranges, mut rest) = (Vec::new(), StatementId::FIRST);
        for (name, range, is_sized) in declared_functions(program, &declared) {
            ranges.extend(splitter.undeclared(rest..range.start));
            rest = range.end;
            match is_sized {
                true => ranges.push((name, range)),
                false => ranges.extend(splitter.split((name, range), true)),
            }
        }
        ranges.extend(splitter.undeclared(rest..program.end()));
        if declared.is_empty() && ranges.is_empty() {
            ranges.push((UNNAMED, StatementId::FIRST..program.end()));
        }
        Self { ranges, is_declared: !declared.is_empty() }
    }
}

/// Each with whether a `.size` ends it.
fn declared_functions<'a>(
    program: &'a Program,
    declared: &HashSet<&str>,
) -> Vec<(&'a str, Range<StatementId>, bool)> {
    let mut functions: Vec<(&str, Range<StatementId>, bool)> = Vec::new();
    for (at, statement) in program.statements() {
        let starts = statement.kind == Kind::Label && declared.contains(statement.name);
        if let Some((name, range, is_sized)) = functions.last_mut()
            && at < range.end
            && (starts || (statement.is_directive(".size") && statement.first_name() == *name))
        {
            (range.end, *is_sized) = (at, !starts);
        }
        functions.extend(starts.then(|| (statement.name, at..program.end(), false)));
    }
    functions
}

/// Whether control does not go on behind it. `None` for what compilers and linkers pad with.
fn ends(instruction: &Statement<'_>) -> Option<bool> {
    let is_one_of =
        |names: &[&str]| names.iter().any(|name| instruction.name.eq_ignore_ascii_case(name));
    (!is_one_of(&["s_nop", "s_code_end"]))
        .then(|| is_one_of(&["s_endpgm", "s_setpc_b64", "s_set_pc_i64", "s_branch"]))
}

/// The symbols that an instruction names, but for those with a relocation, which are called.
fn named_by<'a>(instruction: &Statement<'a>) -> impl Iterator<Item = &'a str> + use<'a> {
    let is_scalar =
        instruction.name.starts_with(['s', 'S']) && !instruction.arguments.contains('@');
    let text = if is_scalar { instruction.arguments } else { "" };
    crate::names(text).chain(text.split('"').nth(1))
}

struct Splitter<'s, 'a> {
    program: &'a Program,
    sections: &'s Sections<'a>,
    global: HashSet<&'a str>,
    named: std::cell::OnceCell<HashSet<&'a str>>,
}

impl<'a> Splitter<'_, 'a> {
    fn instructions(
        &self,
        range: Range<StatementId>,
    ) -> impl Iterator<Item = (StatementId, Statement<'a>)> {
        self.program.between(range).filter(|(_, each)| each.kind == Kind::Instruction)
    }

    fn is_named(&self, label: &str) -> bool {
        let all = || self.instructions(StatementId::FIRST..self.program.end());
        self.named
            .get_or_init(|| all().flat_map(|(_, each)| named_by(&each)).collect())
            .contains(label)
    }

    /// The code in `range`, where no function is declared.
    fn undeclared(&self, range: Range<StatementId>) -> Vec<Function<'a>> {
        let is_code = |(_, each): &(_, Statement<'_>)| ends(each).is_some();
        let Some((first, _)) = self.instructions(range.clone()).find(is_code) else {
            return Vec::new();
        };
        let end = self
            .instructions(range.clone())
            .find(|(_, each)| each.name.eq_ignore_ascii_case("s_endpgm"));
        let is_own = |&(at, each): &(_, Statement<'_>)| {
            each.kind == Kind::Label && self.sections.at(at) == self.sections.at(first)
        };
        let before_end = || self.program.between(range.start..end.map_or(range.end, |(at, _)| at));
        // A compiler's label for the end of the function before is no name for this one.
        let is_at_top = range.start == StatementId::FIRST;
        let label =
            before_end().filter(is_own).find(|(_, each)| is_at_top || !each.name.starts_with(".L"));
        self.split((label.map_or(UNNAMED, |(_, label)| label.name), range), false)
    }

    /// `function`, and those that start in it. In a declared one, labels that nothing names are common, so
    /// only a global one starts another.
    fn split(&self, (name, range): Function<'a>, is_declared: bool) -> Vec<Function<'a>> {
        let (mut starts, mut has_ended, mut candidate) = (vec![(name, range.start)], false, None);
        for (at, statement) in self.program.between(range.clone()) {
            let label = statement.name;
            if statement.kind == Kind::Label && has_ended {
                let is_own = label.starts_with(|c: char| c == '.' || c.is_ascii_digit());
                if self.global.contains(label) || !(is_declared || is_own) {
                    candidate = Some((label, at)).filter(|_| !self.is_named(label));
                }
            } else if statement.kind == Kind::Instruction
                && let Some(ends) = ends(&statement)
            {
                starts.extend(candidate.take());
                has_ended = ends;
            } else if has_bytes(&statement) && !self.sections.is_code(self.sections.at(at)) {
                candidate = None;
            }
        }
        let limits: Vec<StatementId> =
            starts.iter().skip(1).map(|start| start.1).chain([range.end]).collect();
        let function = |(index, &(name, start)): (usize, &(&'a str, _))| {
            (name, start..self.end(start, &limits[index..]))
        };
        starts.iter().enumerate().map(function).collect()
    }

    /// The first of `limits` past which no branch from `start` on can go.
    fn end(&self, mut start: StatementId, limits: &[StatementId]) -> StatementId {
        let (mut furthest_label, mut dwords_ahead) = (start, 0i64);
        for &limit in &limits[..limits.len() - 1] {
            for (at, instruction) in self.instructions(start..limit) {
                dwords_ahead -= 1;
                if !instruction.name.contains("branch") {
                    continue;
                }
                let labels = named_by(&instruction).filter_map(|name| self.program.label(name));
                furthest_label = labels.fold(furthest_label, StatementId::max);
                // In a disassembly, the labels are those of whole functions.
                if !self.program.is_pasted() {
                    let reach = match self.program.value(instruction.arguments, at) {
                        Ok(dwords) => dwords as i16,
                        Err(_) if instruction.arguments.contains(['+', '-']) => i16::MAX,
                        Err(_) => -1,
                    };
                    dwords_ahead = dwords_ahead.max(i64::from(reach) + 1);
                }
            }
            if furthest_label < limit && dwords_ahead <= 0 {
                return limit;
            }
            start = limit;
        }
        limits[limits.len() - 1]
    }
}
