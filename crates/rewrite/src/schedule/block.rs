//! A block as the pieces that move: its instructions without their fillers, each with its lines.

use std::collections::BTreeSet;
use std::ops::Range;

use foldhash::HashSet;
use gfxlens_analysis::Code;
use gfxlens_asm::{Kind, Program, StatementId};
use gfxlens_isa::{
    BlockId, Flow, IdVec, Ids, InstId, Instruction, MAX_PC_SEQUENCE_INSTRUCTIONS, Name, Reader,
    Register,
};
use gfxlens_machine::counters::Counter;
use gfxlens_machine::hazards::SCRATCH_BASE_SGPRS;
use gfxlens_machine::sequences::clause_length;
use gfxlens_machine::{Described, Effects, Kinds, Machine, Mobility, Op, Wait};

use crate::Line;

/// An instruction, or a line that nothing may cross.
#[derive(Clone, Debug, Default)]
pub(super) struct Node {
    /// `None` for a line that is no instruction.
    pub instruction: Option<(Instruction, Effects)>,
    /// Those that its instruction named in the old block.
    pub old_registers: Vec<Register>,
    /// The instructions of the old block before it, fillers included.
    pub offset: usize,
    /// Its place among the nodes of the old block.
    pub rank: usize,
    /// The comments above it, then its own line. Where the instruction has changed, that is a new one.
    pub lines: Vec<Line>,
    /// The line of the `.loc` that holds for it.
    pub location: Option<usize>,
    pub is_pinned: bool,
    /// Nothing may come between it and the node before. Both are pinned.
    pub is_glued: bool,
    pub is_in_clause: bool,
    /// The fields of `s_set_vgpr_msb` before it and after it.
    pub msb: [u8; 2],
}

impl Node {
    pub fn described(&self) -> Option<Described<'_>> {
        self.instruction.as_ref().map(|(instruction, effects)| Described { instruction, effects })
    }

    pub fn mobility(&self, machine: &Machine) -> Mobility {
        self.described().map_or(Mobility::Immovable, |described| machine.mobility(described))
    }

    /// Puts another instruction in its place. `None` if no `s_set_vgpr_msb` lets that name its VGPRs.
    pub fn with(&self, instruction: Instruction, machine: &Machine, indent: &str) -> Option<Self> {
        let comments = self.lines.split_last().map_or(&[][..], |(_, comments)| comments);
        let own = Line::New(format!("{indent}{}", instruction.text()));
        Some(Self {
            lines: comments.iter().cloned().chain([own]).collect(),
            msb: [instruction.msb_fields()?; 2],
            instruction: Some((instruction.clone(), machine.describe(&instruction))),
            old_registers: self.old_registers.clone(),
            ..*self
        })
    }
}

/// The function that blocks are cut from.
pub(super) struct Origin<'a> {
    pub reader: &'a Reader<'a>,
    pub program: &'a Program,
    pub names_in_use: &'a HashSet<String>,
    pub code: &'a Code<'a>,
    /// Those of its fillers that `verify` wants to find again.
    pub kept_fillers: BTreeSet<InstId>,
    pub msb_states: IdVec<InstId, [Option<u8>; 2]>,
}

#[derive(Clone)]
pub(super) struct Block {
    pub index: BlockId,
    /// In an order that is known to be legal. The last is the branch, or else stands for the end.
    pub nodes: Vec<Node>,
    /// From the first instruction to the last.
    pub lines: Range<usize>,
    /// What goes first: the labels that share a line with the first instruction, and each `.file`.
    pub head: Vec<Line>,
    /// The `.loc` that holds at the start.
    pub location: Option<usize>,
    /// Labels that only the debug information names, each with the number of nodes before it. They keep
    /// their order, or ranges would end before they start.
    pub debug_labels: Vec<(usize, usize)>,
    pub indent: String,
    pub msb_at_entry: u8,
}

/// The names in a listing's instructions and data, so the labels whose place matters.
pub(super) fn names_in_use(reader: &Reader<'_>, program: &Program) -> HashSet<String> {
    let non_code = reader.non_code().unwrap_or_default();
    let operands = program.statements().filter(|(_, each)| each.kind == Kind::Instruction);
    let texts =
        operands.map(|(_, each)| each.arguments).chain(non_code.iter().map(|each| &*each.name));
    texts
        .flat_map(gfxlens_asm::names)
        .collect::<HashSet<_>>()
        .into_iter()
        .map(String::from)
        .collect()
}

/// Whether the scheduler makes such instructions itself. It cannot tell what an `s_nop` or the `s_waitcnt` of
/// older GPUs is there for.
fn is_remade(code: &Code<'_>, at: InstId) -> bool {
    code.machine.mobility(code.at(at)) == Mobility::Filler
        && !matches!(code.op(at), Op::SNop | Op::Wait(Wait::Fields))
}

/// Whether it only speaks of the instructions behind it, and so is wrong in any other order.
fn is_hint(op: Op) -> bool {
    matches!(op, Op::DelayAlu | Op::Clause)
}

/// For an instruction that is not remade.
fn is_pinned(code: &Code<'_>, at: InstId) -> bool {
    let (described, instruction) = (code.at(at), code.at(at).instruction);
    let is_free = match described.op {
        Op::Wait(wait) => matches!(wait, Wait::One(Counter::Async | Counter::Tensor)),
        _ => !matches!(code.machine.mobility(described), Mobility::Immovable | Mobility::Filler),
    };
    !is_free
        || described.kinds.intersects(Kinds::NEEDS_NEIGHBOURS | Kinds::READS_SCRATCH_BASE)
        || [Register::EXEC, SCRATCH_BASE_SGPRS].iter().any(|&state| instruction.writes(state))
        || instruction.is_symbolic()
}

/// For each instruction of `range`, whether it is pinned. Fillers that are not are dropped.
fn pins(
    reader: &Reader<'_>,
    code: &Code<'_>,
    kept: &BTreeSet<InstId>,
    range: Ids<InstId>,
) -> Vec<bool> {
    let is_own = |at| {
        kept.contains(&at)
            || reader.is_inline_asm(code.function, at)
            || (!is_remade(code, at) && is_pinned(code, at))
    };
    let mut pins: Vec<bool> = range.clone().map(is_own).collect();
    for at in range.clone() {
        if code.kinds(at).intersects(Kinds::NEEDS_NEIGHBOURS) {
            let before = range.start.until(at).rev().take_while(|&near| is_remade(code, near));
            let after = (at + 1).until(range.end).take_while(|&near| is_remade(code, near));
            before
                .chain(after)
                .for_each(|near| pins[near - range.start] |= !is_hint(code.op(near)));
        }
        if code.op(at) == Op::GetPc {
            // The offsets that are added to the address count bytes from here.
            let sequence = (at + 1)
                .until(range.end)
                .take(MAX_PC_SEQUENCE_INSTRUCTIONS)
                .take_while(|&later| code.op(later) != Op::GetPc);
            let last = sequence
                .filter(|&later| code.at(later).instruction.is_symbolic())
                .last()
                .unwrap_or(at);
            pins[at - range.start..=last - range.start].fill(true);
        }
    }
    pins
}

fn is_fence_comment(line: &str) -> bool {
    let comment = line.trim().trim_start_matches([';', '/', ' ']);
    ["#ASMSTART", "#ASMEND", "sched_barrier"].iter().any(|mark| comment.starts_with(mark))
}

impl Block {
    /// The same nodes in another order.
    pub fn reordered(&self, order: &[u32]) -> Self {
        self.with_nodes(order.iter().map(|&node| self.nodes[node as usize].clone()).collect())
    }

    pub fn with_nodes(&self, nodes: Vec<Node>) -> Self {
        Self { nodes, ..self.clone() }
    }

    /// The places of the nodes, in the order of the old block.
    pub fn old_order(&self) -> Vec<usize> {
        let mut places: Vec<usize> = (0..self.nodes.len()).collect();
        places.sort_by_key(|&place| self.nodes[place].rank);
        places
    }

    /// # Errors
    /// With the reason, if its lines cannot be moved.
    pub fn new(origin: &Origin<'_>, index: BlockId) -> Result<Self, String> {
        let &Origin { reader, program, names_in_use, code, ref kept_fillers, .. } = origin;
        let function = code.function;
        let range = function.blocks[index].instructions.clone();
        let line_of = |at: InstId| program.statement(function.statements[at]).origin.line;
        if function.counts_bytes {
            return Err("a branch of its function counts bytes; use a label".into());
        }
        for at in range.clone() {
            program.require_plain(function.statements[at]).map_err(|error| error.to_string())?;
        }
        // The marks around inline assembly belong to the block, or fillers would land between them.
        let (first_line, last_line) = (line_of(range.start), line_of(range.end - 1));
        let start =
            program.inline_asm_around(first_line).map_or(first_line, |lines| *lines.start());
        let last_asm = program
            .inline_asm_around(last_line)
            .filter(|_| function.flows[range.end - 1] == Flow::Next);
        let lines = start..last_asm.map_or(last_line, |lines| *lines.end()) + 1;
        if let Some(line) = program.first_steering_line(lines.clone()) {
            return Err(format!("line {line} is part of a conditional, macro, repeat or include"));
        }
        let entry = function.statements[range.start];
        let earlier = || program.between(StatementId::FIRST..entry).rev();
        let is_inside = |&(at, _): &(StatementId, _)| lines.contains(&program.outermost_line(at));
        let first = earlier().take_while(is_inside).last().map_or(entry, |(at, _)| at);
        let statements: Vec<_> = program
            .between(first..program.end())
            .take_while(is_inside)
            .map(|(_, each)| each)
            .collect();
        if statements.iter().any(|each| !(first_line..=last_line).contains(&each.origin.line)) {
            return Err("a block of it starts or ends inside inline assembly".into());
        }
        let states = &origin.msb_states[range.clone()];
        let msb = states.iter().map(|state| state[0]).chain(states.last().map(|state| state[1]));
        let msb: Vec<u8> =
            msb.collect::<Option<_>>().ok_or("the state of s_set_vgpr_msb is not known in it")?;
        let pins = pins(reader, code, kept_fillers, range.clone());

        let previous = program.between(StatementId::FIRST..first).next_back();
        let location = previous.and_then(|(at, _)| reader.location_statement(at));
        if let Some(at) = location {
            program.require_plain(at).map_err(|error| error.to_string())?;
        }
        let last_text = program.line(last_line);
        let mut block = Self {
            index,
            nodes: Vec::new(),
            lines: lines.clone(),
            head: Vec::new(),
            location: location.map(|at| program.statement(at).origin.line),
            debug_labels: Vec::new(),
            indent: last_text.chars().take_while(|c| matches!(c, ' ' | '\t')).collect(),
            msb_at_entry: msb[0],
        };

        let (mut location, mut comments) = (block.location, Vec::new());
        let (mut at, mut clause_end, mut follows_pin) = (range.start, range.start, false);
        let mut rest = &statements[..];
        for line in lines {
            let text = program.line(line);
            let own;
            (own, rest) = rest.split_at(rest.partition_point(|each| each.origin.line == line));
            if text.rfind("/*") > text.rfind("*/") {
                return Err(format!("line {line} starts a comment of several lines"));
            }
            let state = msb[at - range.start];
            let mut node = Node {
                offset: at - range.start,
                rank: block.nodes.len(),
                location,
                is_pinned: true,
                msb: [state; 2],
                ..Node::default()
            };
            let mut own_line = Line::Old(line);
            match own {
                [] if is_fence_comment(text) => {}
                [] => {
                    comments.push(own_line);
                    continue;
                }
                [only] if only.is_directive(".file") => {
                    block.head.push(own_line);
                    continue;
                }
                [only] if only.is_directive(".loc") => {
                    location = Some(line);
                    continue;
                }
                [only] if only.kind == Kind::Label && !names_in_use.contains(only.name) => {
                    block.debug_labels.push((block.nodes.len(), line));
                    continue;
                }
                [only] if only.kind == Kind::Label || only.name.starts_with(".cfi_") => {}
                [labels @ .., last]
                    if last.kind == Kind::Instruction
                        && line == line_of(at)
                        && (labels.is_empty() || at == range.start) =>
                {
                    if !labels.is_empty() {
                        block.head.extend(
                            labels.iter().map(|label| Line::New(format!("{}:", label.name))),
                        );
                        own_line =
                            Line::New(format!("{}{} {}", block.indent, last.name, last.arguments));
                    }
                    let (op, is_filler) = (code.op(at), is_remade(code, at));
                    if op == Op::Clause {
                        let immediate = function.instructions[at].integer(Name::Immediate);
                        clause_end = at + 1 + clause_length(immediate.unwrap_or(0));
                    }
                    node.instruction =
                        Some((function.instructions[at].clone(), *code.at(at).effects));
                    node.is_pinned = pins[at - range.start];
                    node.old_registers =
                        function.instructions[at].accesses().map(|it| it.0).collect();
                    (node.msb[1], node.is_in_clause) = (msb[at + 1 - range.start], at < clause_end);
                    at = at + 1;
                    if is_filler && !node.is_pinned {
                        follows_pin &= is_hint(op);
                        continue;
                    }
                }
                [.., last] => {
                    return Err(format!("line {line} has '{}' in the midst of it", last.name));
                }
            }
            node.is_glued = std::mem::replace(&mut follows_pin, node.is_pinned) && node.is_pinned;
            node.lines = comments.drain(..).chain([own_line]).collect();
            block.nodes.push(node);
        }
        if function.flows[range.end - 1] == Flow::Next {
            let msb = [msb[range.len()]; 2];
            block.nodes.push(Node {
                offset: range.len(),
                rank: block.nodes.len(),
                lines: comments,
                location,
                is_pinned: true,
                msb,
                ..Node::default()
            });
        }
        Ok(block)
    }
}
