//! SGPR writes that must be committed before they are read: rules R3 and R5.
//!
//! In both, a read by the VALU leaves a stale copy of the register. What differs is which reads do.

use gfxlens_isa::{File, Flags, Form, InstId, Register};
use gfxlens_machine::counters::AluWait;
use gfxlens_machine::sequences::FLUSHING_DS_NOPS;
use gfxlens_machine::{AluOp, Described, Direction, Kinds};

use super::finding::Finding;
use super::solve::{Tracker, join_lists};
use super::{Cure, Entrance, Options, Rule, Severity};
use crate::Code;

/// The number of VCC's low half among the SGPRs.
const VCC_NUMBER: u16 = 106;
const TTMP_NUMBER: u16 = 108;

/// A bit for each SGPR.
type Set = u128;

fn set_of(register: Register) -> Set {
    let first = match register.file {
        File::Sgpr => register.first,
        File::Ttmp => TTMP_NUMBER + register.first,
        File::Special if register.overlaps(Register::VCC) => VCC_NUMBER + register.first,
        _ => return 0,
    };
    ((1 << register.count.min(32)) - 1 as Set).unbounded_shl(first.into())
}

/// With both members of each pair that it touches.
fn pairs(set: Set) -> Set {
    const EVEN: Set = Set::MAX / 3;
    set | (set & EVEN) << 1 | (set >> 1 & EVEN)
}

#[derive(Clone, Copy)]
struct Write {
    register: Register,
    producer: InstId,
    /// The wait that commits it.
    wait: AluWait,
    severity: Severity,
}

#[derive(Clone, Default)]
pub(super) struct State {
    copied: Set,
    /// Masks whose copy, by LLVM before version 22, another scalar operand of the VALU has displaced.
    displaced: Set,
    writes: Vec<Write>,
}

pub(super) struct Sgprs<'a> {
    pub code: &'a Code<'a>,
    pub options: &'a Options,
    /// R3 or R5.
    pub rule: Rule,
    pub entrance: Entrance,
    pub lanes: u32,
}

impl Tracker for Sgprs<'_> {
    type State = State;

    fn start(&self) -> State {
        self.after_other_code(self.entrance == Entrance::Call)
    }

    fn join(&self, state: &mut State, other: &State) -> bool {
        let has_new_copies =
            (other.copied & !state.copied) | (other.displaced & !state.displaced) != 0;
        state.copied |= other.copied;
        state.displaced |= other.displaced;
        let key = |write: &Write| (set_of(write.register), write.wait.bits(), write.severity);
        join_lists(&mut state.writes, &other.writes, key, |_, _| false) | has_new_copies
    }

    fn narrow(&self, state: &mut State, producer: InstId) -> bool {
        state.writes.retain(|write| write.producer == producer);
        !state.writes.is_empty()
    }

    fn step(&self, state: &mut State, at: InstId, findings: &mut Vec<Finding>) {
        let (instruction, kinds) = (self.code.at(at).instruction, self.code.kinds(at));
        if kinds.contains(Kinds::OPAQUE) {
            *state = self.after_other_code(instruction.is(Flags::CALL));
        } else if kinds.intersects(Kinds::VECTOR | Kinds::SALU) {
            self.step_alu(state, at, findings);
        } else if self.rule == Rule::SgprRewritten {
            if kinds.intersects(Kinds::SMEM | Kinds::VMEM) && !instruction.is(Flags::FLAT) {
                state.writes.clear();
            }
            let is_nop = |&at: &InstId| {
                self.code.op(at).memory().is_some_and(|access| access.direction == Direction::Nop)
            };
            let run = InstId::FIRST.until(at + 1).rev().take_while(is_nop);
            let flushing = FLUSHING_DS_NOPS * self.lanes as usize / 32;
            if run.take(flushing).count() == flushing {
                state.copied = 0;
            }
        }
    }
}

impl Sgprs<'_> {
    /// A caller or callee may have read any SGPR, and has committed its writes.
    fn after_other_code(&self, is_call: bool) -> State {
        State {
            copied: if is_call && self.rule == Rule::SgprRewritten { Set::MAX } else { 0 },
            ..State::default()
        }
    }

    fn step_alu(&self, state: &mut State, at: InstId, findings: &mut Vec<Finding>) {
        let instruction = self.code.at(at).instruction;
        let is_valu = self.code.kinds(at).intersects(Kinds::VECTOR);
        let accessed = |writes: bool| {
            let meant = instruction
                .accesses()
                .filter(move |(_, access)| if writes { access.writes() } else { access.reads() });
            meant.map(|(register, _)| register).filter(|&register| set_of(register) != 0)
        };
        let waited = AluWait::of(self.code.at(at));
        state.writes.retain(|write| !waited.contains(write.wait));
        for read in accessed(false) {
            // LLVM takes every TTMP for s0.
            let copy = if read.file == File::Ttmp && !self.options.is_strict { 1 } else { 0 };
            // The SALU itself waits for the VALU's writes. Mesa counts on that for any SGPR, and LLVM for
            // those that it takes the VALU to have read, which can be more than the paths show.
            let is_awaited = |write: &Write| !is_valu && write.wait == valu_wait(read);
            if self.rule == Rule::MaskRewritten || state.copied & (set_of(read) | copy) != 0 {
                state.writes.retain(|write| !is_awaited(write));
            }
            for write in state.writes.iter_mut().filter(|write| is_awaited(write)) {
                write.severity = write.severity.min(Severity::Warning);
            }
            // LLVM takes the halves of VCC as one.
            let whole = if read.overlaps(Register::VCC) { Register::VCC } else { read };
            while let Some(write) =
                state.writes.iter().find(|write| write.register.overlaps(whole)).copied()
            {
                let finding = Finding::new(self.rule, at, Some(Cure::SgprWait(write.wait)))
                    .after(write.producer, write.register);
                findings.push(Finding { severity: write.severity, ..finding });
                state.writes.retain(|other| other.wait != write.wait);
            }
        }
        let reads = accessed(false).map(set_of).fold(0, |all, set| all | set);
        if is_valu && self.rule == Rule::SgprRewritten {
            state.copied |= pairs(reads);
        }
        for register in accessed(true) {
            if (state.copied | state.displaced) & set_of(register) != 0 {
                let is_recent_rule = self.rule == Rule::MaskRewritten
                    && (is_valu || state.copied & set_of(register) == 0);
                let severity = if is_recent_rule { Severity::Warning } else { Severity::Error };
                let wait = if is_valu { valu_wait(register) } else { AluWait::SA_SDST };
                // LLVM keeps one state for VCC, that of its last write.
                let is_vcc = |other: Register| {
                    other.overlaps(Register::VCC) && self.rule == Rule::SgprRewritten
                };
                state.writes.retain(|older| match is_vcc(register) {
                    true => !is_vcc(older.register),
                    false => {
                        (older.register, older.wait, older.severity) != (register, wait, severity)
                    }
                });
                state.writes.push(Write { register, producer: at, wait, severity });
            }
            if self.rule == Rule::MaskRewritten {
                state.copied &= !set_of(register);
                state.displaced &= !set_of(register);
            }
        }
        // An instruction may overwrite its own mask.
        if is_valu && self.rule == Rule::MaskRewritten {
            self.note_mask(state, self.code.at(at), reads);
        }
    }

    fn note_mask(&self, state: &mut State, described: Described<'_>, reads: Set) {
        let instruction = described.instruction;
        let takes_mask = described.op.alu().is_some_and(AluOp::takes_lane_mask);
        let last_read = || {
            instruction
                .accesses()
                .filter(|(_, access)| access.reads())
                .map(|(register, _)| set_of(register))
                .filter(|&set| set != 0)
                .last()
        };
        let has_literal = instruction.operands.iter().any(|operand| operand.form == Form::Literal);
        if !self.options.is_strict && (reads != 0 || has_literal) {
            state.displaced |= std::mem::take(&mut state.copied);
        }
        state.copied |= takes_mask.then(last_read).flatten().unwrap_or(0);
    }
}

fn valu_wait(register: Register) -> AluWait {
    if register.overlaps(Register::VCC) { AluWait::VA_VCC } else { AluWait::VA_SDST }
}
