//! SGPR writes that must be committed before they are read: rules R3 and R5.
//!
//! In both, a read by the VALU leaves a stale copy of the register. What differs is which reads do.

use gfxlens_isa::{File, Flags, Function, IdVec, InstId, Instruction, Register};

use super::finding::{Finding, Fix};
use super::kinds::Kinds;
use super::solve::{Tracker, join_lists};
use super::{Entrance, Options, Rule, Severity};
use crate::counters::SgprWaits;

/// The number of VCC's low half among the SGPRs.
const VCC_NUMBER: u16 = 106;
const TTMP_NUMBER: u16 = 108;

/// This many `ds_nop`s in a row flush the copies in wave32, and twice as many in wave64.
const FLUSHING_DS_NOPS: usize = 4;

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
    wait: SgprWaits,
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
    pub function: &'a Function,
    pub kinds: &'a IdVec<InstId, Kinds>,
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

    fn step(&self, state: &mut State, at: InstId, findings: &mut Vec<Finding>) {
        let (instruction, kinds) = (&self.function.instructions[at], self.kinds[at]);
        if kinds.contains(Kinds::OPAQUE) {
            *state = self.after_other_code(instruction.is(Flags::CALL));
        } else if kinds.intersects(Kinds::VECTOR | Kinds::SALU) {
            self.step_alu(state, at, findings);
        } else if self.rule == Rule::R5 {
            if kinds.intersects(Kinds::SMEM | Kinds::VMEM) && !instruction.is(Flags::FLAT) {
                state.writes.clear();
            }
            let run = self.function.instructions[..at + 1]
                .iter()
                .rev()
                .take_while(|each| each.mnemonic() == "ds_nop");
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
            copied: if is_call && self.rule == Rule::R5 { Set::MAX } else { 0 },
            ..State::default()
        }
    }

    fn step_alu(&self, state: &mut State, at: InstId, findings: &mut Vec<Finding>) {
        let instruction = &self.function.instructions[at];
        let is_valu = self.kinds[at].intersects(Kinds::VECTOR);
        let accessed = |writes: bool| {
            let meant = instruction
                .accesses()
                .filter(move |(_, access)| if writes { access.writes() } else { access.reads() });
            meant.map(|(register, _)| register).filter(|&register| set_of(register) != 0)
        };
        let waited = SgprWaits::of(instruction);
        state.writes.retain(|write| !waited.contains(write.wait));
        for read in accessed(false) {
            // LLVM takes every TTMP for s0.
            let copy = if read.file == File::Ttmp && !self.options.is_strict { 1 } else { 0 };
            if !is_valu && (self.rule == Rule::R3 || state.copied & (set_of(read) | copy) != 0) {
                // The SALU itself waits for the VALU's writes.
                state.writes.retain(|write| write.wait != valu_wait(read));
            }
            while let Some(write) =
                state.writes.iter().find(|write| write.register.overlaps(read)).copied()
            {
                let finding = Finding::new(self.rule, at, Some(Fix::SgprWait(write.wait)))
                    .after(write.producer, write.register);
                findings.push(Finding { severity: write.severity, ..finding });
                state.writes.retain(|other| other.wait != write.wait);
            }
        }
        let reads = accessed(false).map(set_of).fold(0, |all, set| all | set);
        if is_valu && self.rule == Rule::R5 {
            state.copied |= pairs(reads);
        }
        for register in accessed(true) {
            if (state.copied | state.displaced) & set_of(register) != 0 {
                let is_recent_rule =
                    self.rule == Rule::R3 && (is_valu || state.copied & set_of(register) == 0);
                let severity = if is_recent_rule { Severity::Warning } else { Severity::Error };
                let wait = if is_valu { valu_wait(register) } else { SgprWaits::SA_SDST };
                // LLVM keeps one state for VCC, that of its last write.
                let is_vcc =
                    |other: Register| other.overlaps(Register::VCC) && self.rule == Rule::R5;
                state.writes.retain(|older| match is_vcc(register) {
                    true => !is_vcc(older.register),
                    false => {
                        (older.register, older.wait, older.severity) != (register, wait, severity)
                    }
                });
                state.writes.push(Write { register, producer: at, wait, severity });
            }
            if self.rule == Rule::R3 {
                state.copied &= !set_of(register);
                state.displaced &= !set_of(register);
            }
        }
        // An instruction may overwrite its own mask.
        if is_valu && self.rule == Rule::R3 {
            self.note_mask(state, instruction, reads);
        }
    }

    fn note_mask(&self, state: &mut State, instruction: &Instruction, reads: Set) {
        let name = instruction.mnemonic();
        let takes_mask = name.starts_with("v_cndmask_")
            || name.contains("_co_ci_")
            || name.starts_with("v_div_fmas");
        let last_read = || {
            instruction
                .accesses()
                .filter(|(_, access)| access.reads())
                .map(|(register, _)| set_of(register))
                .filter(|&set| set != 0)
                .last()
        };
        let is_literal =
            |operand: &gfxlens_isa::Operand| operand.form == gfxlens_isa::Form::Literal;
        if !self.options.is_strict && (reads != 0 || instruction.operands.iter().any(is_literal)) {
            state.displaced |= std::mem::take(&mut state.copied);
        }
        state.copied |= takes_mask.then(last_read).flatten().unwrap_or(0);
    }
}

fn valu_wait(register: Register) -> SgprWaits {
    if register.overlaps(Register::VCC) { SgprWaits::VA_VCC } else { SgprWaits::VA_SDST }
}
