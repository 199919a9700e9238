//! What depends on the distance between two places of the code.
//!
//! The addend of a relocation is corrected. A difference of labels corrects itself. Anything else that
//! counts bytes forbids an insertion in its range.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use gfxlens_analysis::Code;
use gfxlens_asm::{Kind, Program, StatementId};
use gfxlens_isa::{Flags, Flow, Function, InstId, MAX_PC_SEQUENCE_INSTRUCTIONS, Name, PcRelative};

use super::{Edits, text};

/// An operand such as `symbol@rel32@lo+4`, whose addend is its distance from an `s_getpc`.
struct Relocated {
    get_pc: StatementId,
    user: StatementId,
    /// Where in the operands the addend starts, and its value.
    addend: (usize, i64),
}

/// The ties of one function.
#[derive(Default)]
pub(super) struct Ties {
    relocated: Vec<Relocated>,
    /// The statements before which nothing may be put, and why.
    frozen: Vec<(RangeInclusive<StatementId>, String)>,
}

fn counts_bytes(program: &Program, at: StatementId) -> String {
    let statement = program.statement(at);
    format!("{} of line {} counts bytes; use a label", statement.name, statement.origin.line)
}

/// Why nothing at all may be inserted in the listing of `function`: it adds a number to the program
/// counter, and the sum can lie anywhere.
pub fn tie_of_listing(program: &Program, function: &Function) -> Option<String> {
    let (instructions, end) = (&function.instructions, function.instructions.end());
    let is_jump = |at: InstId| matches!(function.flows[at], Flow::Jump(_));
    let is_tie = |&at: &InstId| {
        if !instructions[at].is(Flags::GET_PC) {
            return !is_jump(at) && !function.counts_bytes;
        }
        let run = (at + 1).until(end.min(at + 1 + MAX_PC_SEQUENCE_INSTRUCTIONS));
        let counter = instructions[at].register(Name::Dst);
        !run.into_iter().any(|later| {
            let each = &instructions[later];
            let reads =
                each.named_accesses().any(|(it, _)| counter.is_some_and(|own| own.overlaps(it)));
            let is_long_branch = is_jump(later) && each.is(Flags::INDIRECT);
            reads && (each.is_symbolic() || is_long_branch)
        })
    };
    let numbered = instructions.iter().zip(0..).map(|(each, index)| (index, each));
    let readers =
        PcRelative::find(numbered).into_iter().map(|it| InstId::FIRST + it.address as usize);
    let is_numbered_call = |&at: &InstId| {
        function.flows[at] == Flow::Call && instructions[at].integer(Name::Target).is_some()
    };
    let tie = readers.filter(is_tie).chain(instructions.ids().filter(is_numbered_call)).next()?;
    Some(counts_bytes(program, function.statements[tie]))
}

/// `None` unless the operands end in a relocation and at most a number.
fn addend(operands: &str) -> Option<(usize, i64)> {
    let (_, last) = operands.rsplit_once('@')?;
    let tail = last.trim_start_matches(|c: char| c.is_ascii_alphanumeric());
    let value = match tail.trim_start().split_at_checked(1) {
        None if tail.is_empty() => 0,
        Some(("+", number)) => gfxlens_asm::integer(number.trim())?,
        Some(("-", number)) => gfxlens_asm::integer(number.trim())?.checked_neg()?,
        _ => return None,
    };
    Some((operands.len() - tail.len(), value))
}

impl Ties {
    pub fn new(program: &Program, code: &Code<'_>, name: &str) -> Self {
        let (function, mut ties) = (code.function, Self::default());
        let everywhere = StatementId::FIRST..=program.end();
        if function.counts_bytes {
            let reason = "a branch of its function counts bytes; use a label";
            ties.frozen.push((everywhere.clone(), reason.into()));
        }
        ties.frozen.extend(
            stated_size(program, function, name).map(|at| (everywhere, counts_bytes(program, at))),
        );
        let mut get_pcs = Vec::new();
        for (at, instruction) in function.instructions.entries() {
            if instruction.is(Flags::GET_PC) {
                get_pcs.push(at);
            } else if instruction.is_symbolic() && !instruction.opcode.has(Name::Target) {
                ties.add(program, function, &get_pcs, at);
            }
        }
        ties
    }

    fn add(&mut self, program: &Program, function: &Function, get_pcs: &[InstId], at: InstId) {
        let (instructions, user) = (&function.instructions, function.statements[at]);
        let operands = program.statement(user).arguments;
        let is_read = |&&get_pc: &&InstId| {
            instructions[at].named_accesses().any(|(it, _)| instructions[get_pc].writes(it))
        };
        let own = get_pcs.iter().rev().take(MAX_PC_SEQUENCE_INSTRUCTIONS).find(is_read);
        let Some(&nearest) = own.or(get_pcs.last()).filter(|_| !operands.contains("@abs")) else {
            return;
        };
        let get_pc = function.statements[nearest];
        let between = || program.between(get_pc.next()..user).map(|(_, each)| each);
        if operands.contains('@') {
            let is_plain = own.is_some()
                && text::is_found(program, user)
                && !between()
                    .any(|each| each.kind == Kind::Directive && each.name.contains("align"));
            if let Some(addend) = addend(operands).filter(|_| is_plain) {
                return self.relocated.push(Relocated { get_pc, user, addend });
            }
        } else {
            let is_named = |label: &str| {
                gfxlens_asm::names(operands)
                    .any(|it| it == label || it.strip_suffix('b') == Some(label))
            };
            let mut labels = between().take_while(|each| !gfxlens_asm::directives::has_bytes(each));
            let is_near = own.is_some() || at - nearest <= MAX_PC_SEQUENCE_INSTRUCTIONS;
            if !is_near || labels.any(|each| each.kind == Kind::Label && is_named(each.name)) {
                return;
            }
        }
        let reason = format!(
            "line {} counts the bytes from its s_getpc; subtract a label that stands behind that",
            program.statement(user).origin.line
        );
        self.frozen.push((get_pc..=user, reason));
    }

    /// Whether something may be put before the statement `at`.
    pub fn allow(&self, at: StatementId, has_known_size: bool) -> Result<(), String> {
        if let Some((_, reason)) = self.frozen.iter().find(|(range, _)| range.contains(&at)) {
            return Err(reason.clone());
        }
        match has_known_size || !self.relocated.iter().any(|it| it.get_pc < at && at <= it.user) {
            true => Ok(()),
            false => Err("it lies between an s_getpc and its relocation".into()),
        }
    }

    /// `bytes` come before those statements.
    pub fn adjust(&self, program: &Program, bytes: &BTreeMap<StatementId, i64>, edits: &mut Edits) {
        for &Relocated { get_pc, user, addend: (start, old) } in &self.relocated {
            let between = bytes.range(get_pc.next()..).take_while(|(at, _)| **at <= user);
            let more: i64 = between.map(|(_, bytes)| bytes).sum();
            if more != 0 {
                edits.respell(program, user, start, format!("{:+}", old.wrapping_add(more)));
            }
        }
    }
}

/// The `.size` that follows the function, if that is a number.
fn stated_size(program: &Program, function: &Function, name: &str) -> Option<StatementId> {
    let mut later = program.between(*function.statements.last()?..program.end());
    let (at, size) =
        later.find(|(_, each)| each.is_directive(".size") && each.first_name() == name)?;
    gfxlens_asm::integer(size.arguments.rsplit_once(',')?.1.trim()).map(|_| at)
}
