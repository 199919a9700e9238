//! How EXEC nests.
//!
//! A divergent branch parks some lanes and later resumes them. The analysis tracks how many levels
//! of parked lanes there are, by remembering which SGPRs hold the mask of which level. Whatever
//! write of EXEC it does not recognise may select any lanes, which keeps old values alive.

use gfxlens_isa::{
    BlockId, File, Flags, Function, IdVec, InstId, Instruction, Name, Register, Value,
};
use gfxlens_machine::ExecForm::{Plain, Saves, Writes};
use gfxlens_machine::{Alu, ExecForm, Op, mask_source};

/// Lanes parked deeper than this share the last level. Chains of early exits go deep.
const MAX_DEPTH: u8 = 24;

/// What an instruction does to the lanes. A level is the index of a set of parked lanes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Change {
    #[default]
    None,
    /// Some active lanes are parked at this level.
    Park(u8),
    /// The lanes of this level and of all deeper ones become active.
    Resume(u8),
    /// The active lanes and those of this level change places, as at an `else`.
    Swap(u8),
    /// Any lanes may be active afterwards; the others are parked at level 0.
    Replace,
    /// The lanes of this level take part in this one instruction too.
    Shared(u8),
}

pub(super) struct Nesting {
    /// For each instruction.
    pub changes: IdVec<InstId, Change>,
    /// For each instruction, the number of levels before it.
    pub depths: IdVec<InstId, u8>,
    /// For each block, the number of levels at its end.
    pub exit_depths: IdVec<BlockId, u8>,
}

/// What an SGPR is known to hold.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Mask {
    /// With the active lanes, all that were active at this depth.
    Restores(u8),
    /// Some of the active lanes.
    Subset,
}

#[derive(Clone, Default)]
struct State {
    depth: u8,
    masks: Vec<(Register, Mask)>,
}

pub(super) fn analyse(function: &Function) -> Nesting {
    let count = function.instructions.len();
    let mut nesting = Nesting {
        changes: IdVec::filled(Change::None, count),
        depths: IdVec::filled(0, count),
        exit_depths: IdVec::filled(0, function.blocks.len()),
    };
    let mut at_exit: IdVec<BlockId, Option<State>> = IdVec::filled(None, function.blocks.len());
    for &index in &function.order {
        let block = &function.blocks[index];
        // A branch over a region comes from a shallower depth, and simply has no lanes in the rest.
        let earlier =
            block.predecessors.iter().filter_map(|&predecessor| at_exit[predecessor].as_ref());
        let mut state = earlier.max_by_key(|state| state.depth).cloned().unwrap_or_default();
        let range = block.instructions.clone();
        let mut at = range.start;
        while at < range.end {
            nesting.depths[at] = state.depth;
            let window = state.window(&function.instructions[at..range.end]);
            let length = window.map_or(1, |(length, _)| length);
            match window {
                Some((_, change)) => {
                    nesting.depths[at..at + length].fill(state.depth);
                    state.pass_window(
                        &function.instructions[at..at + length],
                        change,
                        &mut nesting.changes[at..at + length],
                    );
                }
                None => nesting.changes[at] = state.step(&function.instructions[at]),
            }
            at = at + length;
        }
        nesting.exit_depths[index] = state.depth;
        at_exit[index] = Some(state);
    }
    nesting
}

fn is_exec(value: Option<Value>) -> bool {
    matches!(value, Some(Value::Register(register)) if register.overlaps(Register::EXEC))
}

/// What a scalar instruction does with lane masks.
fn operation(instruction: &Instruction) -> (Alu, ExecForm) {
    match instruction.is(Flags::SALU).then(|| Op::of(instruction)) {
        Some(Op::Scalar(op)) if op.is_bitwise => (op.alu, op.exec),
        _ => (Alu::Other, Plain),
    }
}

impl State {
    fn mask(&self, value: Option<Value>) -> Option<Mask> {
        match value? {
            _ if is_exec(value) => Some(Mask::Restores(self.depth)),
            Value::Integer(-1) => Some(Mask::Restores(0)),
            Value::Register(register) => {
                self.masks.iter().find(|(known, _)| *known == register).map(|&(_, mask)| mask)
            }
            _ => None,
        }
    }

    fn restored_depth(&self, value: Option<Value>) -> Option<u8> {
        match self.mask(value)? {
            Mask::Restores(depth) => Some(depth.min(self.depth)),
            Mask::Subset => None,
        }
    }

    /// If `rest` starts with a pair of EXEC writes that belong together, its length and net change:
    /// a stretch in which all lanes run, or the two steps of an `else`.
    fn window(&self, rest: &[Instruction]) -> Option<(usize, Change)> {
        let first =
            rest.first().filter(|first| matches!(operation(first), (Alu::Or | Alu::Xor, Saves)))?;
        let (offset, last) =
            rest.iter().enumerate().skip(1).find(|(_, next)| next.writes(Register::EXEC))?;
        let saved = first.operand(Name::Dst);
        let change = match (first.integer(Name::Src0), operation(last)) {
            (Some(-1), (Alu::Mov, Plain)) if last.operand(Name::Src0) == saved => Change::None,
            (None, (Alu::Xor, Plain))
                if [last.operand(Name::Src0), last.operand(Name::Src1)].contains(&saved) =>
            {
                Change::Swap(self.depth.checked_sub(1)?)
            }
            _ => return None,
        };
        Some((offset + 1, change))
    }

    fn pass_window(&mut self, window: &[Instruction], change: Change, changes: &mut [Change]) {
        window.iter().for_each(|instruction| self.remember(instruction, None));
        if let (Change::Swap(level), [between @ .., last]) = (change, changes) {
            between.fill(Change::Shared(level));
            *last = change;
            self.remember(&window[0], Some(Mask::Restores(level)));
        }
    }

    fn step(&mut self, instruction: &Instruction) -> Change {
        let (operation, writes_exec) = (operation(instruction), instruction.writes(Register::EXEC));
        if operation.0 == Alu::Other && !writes_exec {
            if !self.masks.is_empty() {
                self.remember(instruction, None);
            }
            return Change::None;
        }
        let sources = [Name::Src0, Name::Src1].map(|name| mask_source(instruction, name));
        let restored = sources.iter().filter_map(|&source| self.restored_depth(source)).min();
        if !writes_exec {
            let is_within = |&source: &Option<Value>| {
                self.mask(source)
                    .is_some_and(|mask| mask == Mask::Subset || mask == Mask::Restores(self.depth))
            };
            let mask = match operation.0 {
                Alu::Mov => self.mask(sources[0]),
                // The mask of an `else` is made from the saved one.
                Alu::Xor => restored.map(Mask::Restores),
                Alu::And if sources.iter().any(is_within) => Some(Mask::Subset),
                Alu::AndNot if is_within(&sources[0]) => Some(Mask::Subset),
                _ => None,
            };
            self.remember(instruction, mask);
            return Change::None;
        }

        let other =
            sources.into_iter().find(|&source| source.is_some() && !is_exec(source)).flatten();
        let (depth, innermost) = (self.depth, self.depth.checked_sub(1));
        let park = Change::Park(depth.min(MAX_DEPTH - 1));
        let change = match (operation, self.restored_depth(other)) {
            ((Alu::Mov | Alu::Or, _), Some(level)) => Change::Resume(level),
            // The mask of the lanes that left a loop, or one that was spilled.
            ((Alu::Or, _), None) => Change::Resume(innermost.unwrap_or(0)),
            ((Alu::Xor, Plain) | (Alu::AndNot, Saves), level) => match innermost {
                Some(innermost) if level == Some(innermost) || operation.0 != Alu::Xor => {
                    Change::Swap(innermost)
                }
                _ if operation.0 == Alu::Xor => Change::Replace,
                _ => park,
            },
            ((Alu::Mov, _), None) if self.mask(other) != Some(Mask::Subset) && depth > 0 => {
                Change::Replace
            }
            ((Alu::Mov | Alu::And, _) | (Alu::AndNot, Plain | Writes), _) => park,
            // A vector comparison.
            _ if instruction.is(Flags::VALU) => park,
            _ => Change::Replace,
        };
        self.depth = match change {
            Change::Park(level) => level + 1,
            Change::Resume(level) => level,
            Change::Replace => 1,
            _ => depth,
        };
        let saved = if let Change::Swap(level) = change { level } else { depth };
        self.masks.retain(|&(_, mask)| mask != Mask::Subset);
        self.remember(instruction, (operation.1 == Saves).then_some(Mask::Restores(saved)));
        change
    }

    /// Forgets what the instruction overwrites, and notes that its result holds `mask`.
    fn remember(&mut self, instruction: &Instruction, mask: Option<Mask>) {
        for operand in instruction.operands.iter().filter(|operand| operand.access.writes()) {
            if let Some(written) = operand.register().filter(|register| !register.is_vector()) {
                self.masks.retain(|(register, _)| !register.overlaps(written));
            }
        }
        let result = instruction
            .register(Name::Dst)
            .filter(|result| result.file != File::Vgpr && !result.overlaps(Register::EXEC));
        self.masks.extend(result.zip(mask));
    }
}
