//! A block as the pieces that move: its instructions without their fillers, each with its lines.

use std::ops::Range;

use foldhash::HashSet;
use gfxlens_analysis::counters::{Scheme, SgprWaits};
use gfxlens_analysis::hwreg;
use gfxlens_asm::{Kind, Program};
use gfxlens_isa::{
    BlockId, Flags, Flow, Function, Ids, InstId, Instruction, Name, Position, Reader, Register,
    Value,
};

use super::guard::SCRATCH_BASE_SGPRS;
use crate::Line;

/// An address is computed within this many instructions of its `s_get_pc_i64`.
const MAX_PC_ARITHMETIC: usize = 4;

/// The scalar codes of `src_flat_scratch_base_lo` and `_hi`.
const SCRATCH_BASE_CODES: [u8; 2] = [230, 231];

/// An instruction, or a line that nothing may cross.
#[derive(Clone, Debug, Default)]
pub(super) struct Node {
    /// `None` for a line that is no instruction.
    pub instruction: Option<InstId>,
    /// The instructions of the block before it, fillers included.
    pub offset: usize,
    /// The comments above it, then its own line.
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

pub(super) struct Block {
    pub index: BlockId,
    /// In their old order. The last is the branch, or else stands for the end.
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
pub(super) fn names_in_use(reader: &Reader<'_>, program: &Program<'_>) -> HashSet<String> {
    let surroundings = reader.surroundings().unwrap_or_default();
    let operands = program.statements().filter(|(_, each)| each.kind == Kind::Instruction);
    let texts = operands
        .map(|(_, each)| &*each.arguments)
        .chain(surroundings.iter().map(|each| &*each.name));
    texts
        .flat_map(gfxlens_asm::names)
        .collect::<HashSet<_>>()
        .into_iter()
        .map(String::from)
        .collect()
}

/// Whether the scheduler makes such instructions itself.
pub(super) fn is_filler(instruction: &Instruction) -> bool {
    match instruction.opcode.stem() {
        "v_nop" | "s_delay_alu" | "s_clause" | "s_set_vgpr_msb" | "s_wait_xcnt" => true,
        "s_wait_loadcnt" | "s_wait_storecnt" | "s_wait_dscnt" | "s_wait_kmcnt" => true,
        "s_wait_loadcnt_dscnt" | "s_wait_storecnt_dscnt" => true,
        // Its other fields are `va_ssrc`, `hold_cnt` and those for SGPRs.
        "s_wait_alu" => {
            SgprWaits::of(instruction).is_empty()
                && instruction.integer(Name::Immediate).is_some_and(|bits| bits & 0x180 == 0x180)
        }
        _ => false,
    }
}

/// Whether it has rules about its very neighbours, so that the fillers around it stay.
fn is_sensitive(instruction: &Instruction) -> bool {
    let name = instruction.mnemonic();
    ["s_setreg", "s_getreg", "s_sendmsg", "v_perm_pk16", "ds_atomic_async"]
        .iter()
        .any(|start| name.starts_with(start))
}

fn is_pinned(instruction: &Instruction, flow: Flow) -> bool {
    let (name, is) = (instruction.mnemonic(), |flags| instruction.is(flags));
    let is_special = |value| {
        matches!(value, Value::Symbolic) || SCRATCH_BASE_CODES.map(Value::Source).contains(&value)
    };
    let is_access = is(Flags::DS | Flags::FLAT | Flags::VM_CNT | Flags::SMEM | Flags::TENSOR_CNT);
    let orders_memory = is_access
        || name.starts_with("s_barrier")
        || matches!(name, "s_wait_asynccnt" | "s_wait_tensorcnt");
    // LLVM's flag on `s_mov_b32` is for another use of that opcode.
    let has_effects =
        is(Flags::SIDEFX | Flags::PINNED | Flags::LOAD | Flags::STORE) && name != "s_mov_b32";
    flow != Flow::Next
        || is_sensitive(instruction)
        || (!orders_memory
            && (has_effects || !is(Flags::VALU | Flags::SALU) || name.starts_with("s_wait")))
        || name.contains("_ld_scale")
        || name == "v_pipeflush"
        || [Register::EXEC, Register::MODE, SCRATCH_BASE_SGPRS]
            .iter()
            .any(|&state| instruction.writes(state))
        || instruction.operands.iter().any(|operand| is_special(operand.value))
}

/// For each instruction of `range`, whether it is pinned. Fillers that are not are dropped.
fn pins(reader: &Reader<'_>, function: &Function, range: Ids<InstId>) -> Vec<bool> {
    let instructions = &function.instructions[range.clone()];
    let is_own = |at: InstId| {
        let instruction = &function.instructions[at];
        reader.is_inline_asm(function, at)
            || (!is_filler(instruction) && is_pinned(instruction, function.flows[at]))
    };
    let mut pins: Vec<bool> = range.map(is_own).collect();
    for (at, instruction) in instructions.iter().enumerate() {
        if is_sensitive(instruction) {
            let before = instructions[..at].iter().rev().take_while(|each| is_filler(each)).count();
            let after = instructions[at + 1..].iter().take_while(|each| is_filler(each)).count();
            for near in at - before..=at + after {
                pins[near] |= !matches!(instructions[near].mnemonic(), "s_delay_alu" | "s_clause");
            }
        }
        if instruction.mnemonic() == "s_get_pc_i64" {
            let is_symbolic = |each: &Instruction| {
                each.operands.iter().any(|operand| operand.value == Value::Symbolic)
            };
            let sequence = &instructions[at..instructions.len().min(at + 1 + MAX_PC_ARITHMETIC)];
            pins[at..=at + sequence.iter().rposition(is_symbolic).unwrap_or(0)].fill(true);
        }
    }
    pins
}

fn is_fence_comment(line: &str) -> bool {
    let comment = line.trim().trim_start_matches([';', '/', ' ']);
    ["#ASMSTART", "#ASMEND", "sched_barrier"].iter().any(|mark| comment.starts_with(mark))
}

impl Block {
    /// # Errors
    /// With the reason, if its lines cannot be moved.
    pub fn new(
        reader: &Reader<'_>,
        program: &Program<'_>,
        names_in_use: &HashSet<String>,
        function: &Function,
        index: BlockId,
    ) -> Result<Self, String> {
        let range = function.blocks[index].instructions.clone();
        let line_of = |at: InstId| match function.positions[at] {
            Position::Line(line) => line,
            Position::Address(_) => 0,
        };
        let (texts, statements) = (program.listing().lines(), program.listing().statements());
        // The marks around inline assembly belong to the block, or fillers would land between them.
        let with_mark = |at: InstId, step: isize| {
            if !reader.is_inline_asm(function, at) {
                return Ok(line_of(at));
            }
            let beyond =
                std::iter::successors(Some(line_of(at)), |line| line.checked_add_signed(step));
            let is_empty =
                |line: &usize| statements.binary_search_by_key(line, |each| each.line).is_err();
            let near = beyond.skip(1).take_while(is_empty);
            near.map_while(|line| Some((line, texts.get(line.checked_sub(1)?)?)))
                .find_map(|(line, text)| text.contains("#ASM").then_some(line))
                .ok_or("a block of it starts or ends inside inline assembly")
        };
        let last = match function.flows[range.end - 1] {
            Flow::Next => with_mark(range.end - 1, 1)?,
            _ => line_of(range.end - 1),
        };
        let lines = with_mark(range.start, -1)?..last + 1;
        let states = &function.msb_states()[range.clone()];
        let msb = states.iter().map(|state| state[0]).chain(states.last().map(|state| state[1]));
        let msb: Vec<u8> =
            msb.collect::<Option<_>>().ok_or("the state of s_set_vgpr_msb is not known in it")?;
        let pins = pins(reader, function, range.clone());
        let first = statements.partition_point(|each| each.line < lines.start);
        let location = program
            .statements()
            .take_while(|&(at, _)| at < first)
            .filter(|(_, each)| each.is_directive(".loc"))
            .last();
        let last_text = texts[line_of(range.end - 1) - 1];
        let mut block = Self {
            index,
            nodes: Vec::new(),
            lines: lines.clone(),
            head: Vec::new(),
            location: location.map(|(_, each)| each.line),
            debug_labels: Vec::new(),
            indent: last_text.chars().take_while(|c| matches!(c, ' ' | '\t')).collect(),
            msb_at_entry: msb[0],
        };

        let (mut location, mut comments) = (block.location, Vec::new());
        let (mut at, mut clause_end, mut follows_pin) = (range.start, range.start, false);
        let mut rest = &statements[first..];
        for line in lines {
            let text = texts[line - 1];
            let own;
            (own, rest) = rest.split_at(rest.partition_point(|each| each.line == line));
            if text.rfind("/*") > text.rfind("*/") {
                return Err(format!("line {line} starts a comment of several lines"));
            }
            let state = msb[at - range.start];
            let mut node = Node {
                offset: at - range.start,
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
                [only] if only.kind == Kind::Label && !names_in_use.contains(&*only.name) => {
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
                    let instruction = &function.instructions[at];
                    if instruction.mnemonic() == "s_clause" {
                        clause_end = at
                            + 2
                            + (instruction.integer(Name::Immediate).unwrap_or(0) & 63) as usize;
                    }
                    (node.instruction, node.is_pinned) = (Some(at), pins[at - range.start]);
                    (node.msb[1], node.is_in_clause) = (msb[at + 1 - range.start], at < clause_end);
                    at = at + 1;
                    if is_filler(instruction) && !node.is_pinned {
                        follows_pin &= matches!(instruction.mnemonic(), "s_delay_alu" | "s_clause");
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

/// Whether it makes the hardware finish translating addresses.
pub(super) fn drains_xcnt(instruction: &Instruction) -> bool {
    let name = instruction.mnemonic();
    instruction.is(Flags::BRANCH)
        || hwreg::id(instruction).is_some()
        || ["s_barrier_signal", "s_barrier_wait", "s_sendmsg", "s_set_vgpr_msb"]
            .iter()
            .any(|start| name.starts_with(start))
}

/// The waits of gfx1250.
pub(super) const SCHEME: Scheme = Scheme::Gfx12;
