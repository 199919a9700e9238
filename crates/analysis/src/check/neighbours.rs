//! Rules about what stands right beside an instruction.

use gfxlens_isa::{Flags, Flow, Function, IdVec, InstId, Instruction, Name};

use super::finding::{Finding, Fix};
use super::kinds::Kinds;
use super::spacing::Family;
use super::{Entrance, Options, Rule, soft_clause};
use crate::counters::{Counter, Scheme};
use crate::hwreg::{self, Write};

/// The longest entry prologue, that of LLVM 24 in expert mode, has five instructions.
pub(crate) const MAX_PROLOGUE_INSTRUCTIONS: usize = 5;

/// The bits of `s_wait_alu` that belong to a field.
const WAIT_ALU_FIELDS: i64 = 0xff9f;

pub(super) struct Neighbours<'a> {
    pub function: &'a Function,
    pub kinds: &'a IdVec<InstId, Kinds>,
    pub scheme: Scheme,
    pub options: &'a Options,
}

impl Neighbours<'_> {
    pub fn check(&self, entrance: Entrance, findings: &mut Vec<Finding>) {
        let family = self.options.family();
        if entrance == Entrance::Call {
            findings.extend(self.entry_wait());
        }
        if family.intersects(Family::CDNA) && self.options.may_replay {
            soft_clause::check(self.function, self.kinds, Rule::V16, Kinds::SMEM, findings);
            soft_clause::check(self.function, self.kinds, Rule::V16, Kinds::VMEM, findings);
        }
        if family.intersects(Family::RDNA | Family::GFX125X) {
            let scalars = self.kinds.ids().filter(|&at| self.kinds[at].contains(Kinds::SALU));
            findings.extend(scalars.filter_map(|at| self.clause(at)));
        }
        if family == Family::GFX125X {
            if self.options.may_replay {
                soft_clause::check(self.function, self.kinds, Rule::S7, Kinds::SMEM, findings);
            }
            let sets_replay = |each| {
                Write::of(each)
                    .is_some_and(|write| write.may_set(hwreg::MODE, hwreg::REPLAY_MODE_BIT))
            };
            let prologue_end = self
                .function
                .instructions
                .iter()
                .take(MAX_PROLOGUE_INSTRUCTIONS)
                .position(sets_replay)
                .map(InstId::new);
            if entrance == Entrance::Launch && prologue_end.is_none() && !self.kinds.is_empty() {
                findings.push(Finding::new(Rule::S6, InstId::FIRST, None));
            }
            self.kinds
                .ids()
                .filter(|&at| Some(at) != prologue_end)
                .for_each(|at| self.gfx1250(at, findings));
        }
    }

    /// The instructions before `at` in its block, the nearest first.
    fn before(&self, at: InstId) -> impl Iterator<Item = &Instruction> {
        let start = self.function.blocks[self.function.block_of(at)].instructions.start;
        self.function.instructions[start..at].iter().rev()
    }

    fn gfx1250(&self, at: InstId, findings: &mut Vec<Finding>) {
        let (instruction, kinds) = (&self.function.instructions[at], self.kinds[at]);
        let is_idle = |wait: &Instruction| match wait.mnemonic() {
            "s_wait_alu" => {
                wait.integer(Name::Immediate).is_some_and(|bits| bits & WAIT_ALU_FIELDS == 0)
            }
            name => name == "s_wait_idle",
        };
        if kinds.contains(Kinds::GETREG)
            && hwreg::id(instruction).is_some_and(|id| hwreg::STATUSES.contains(&id))
            && !self.before(at).next().is_some_and(is_idle)
        {
            findings.push(Finding::new(Rule::S2, at, Some(Fix::AluIdle)));
        }
        if kinds.contains(Kinds::SETS_MODE) {
            let nops =
                self.before(at).take(2).take_while(|each| each.opcode.stem() == "v_nop").count()
                    as u8;
            findings
                .extend((nops < 2).then(|| Finding::new(Rule::S8, at, Some(Fix::VNop(2 - nops)))));
        }
        if kinds.contains(Kinds::DS) && instruction.is(Flags::ASYNC_CNT) {
            let drains =
                |wait: &Instruction| self.scheme.waits(wait).contains(&(Counter::VmVsrc, 0));
            let finding = |consumer| Finding {
                producer: (consumer != at).then_some(at),
                ..Finding::new(Rule::S4, consumer, Some(Fix::Wait(Counter::VmVsrc, 0)))
            };
            // The state of the MSBs may be set in between, which touches no VGPR.
            let is_real = |each: &&Instruction| each.mnemonic() != "s_set_vgpr_msb";
            findings
                .extend((!self.before(at).find(is_real).is_some_and(drains)).then(|| finding(at)));
            let next = self.function.instructions.get(at + 1);
            findings.extend(next.filter(|next| !drains(next)).map(|_| finding(at + 1)));
        }
    }

    fn clause(&self, at: InstId) -> Option<Finding> {
        let function = self.function;
        let length = (function.instructions[at].mnemonic() == "s_clause")
            .then(|| function.instructions[at].integer(Name::Immediate))??
            as usize
            & 63;
        let members = (at + 1).until(at + 2 + length);
        let kind = |at: InstId| {
            let kinds = self.kinds[at];
            let kind = kinds
                & (Kinds::SMEM
                    | Kinds::VMEM
                    | Kinds::DS
                    | Kinds::TENSOR
                    | Kinds::VECTOR
                    | Kinds::SALU);
            let is_passive = kinds.contains(Kinds::SET_MSB)
                || matches!(function.instructions[at].mnemonic(), "s_nop" | "s_delay_alu");
            (!is_passive).then_some(kind)
        };
        let is_sound = members.end <= function.blocks[function.block_of(at)].instructions.end && {
            let mut kinds = members.filter_map(kind);
            kinds
                .next()
                .is_some_and(|first| first != Kinds::SALU && kinds.all(|kind| kind == first))
        };
        (!is_sound).then(|| Finding::new(Rule::B2, at, None))
    }

    fn entry_wait(&self) -> Option<Finding> {
        let function = self.function;
        // One that only returns or traps touches nothing.
        let is_inert = |at: &InstId| {
            self.kinds[*at].contains(Kinds::SALU)
                && !self.kinds[*at].contains(Kinds::WRITES_SGPR)
                && function.flows[*at] == Flow::Next
        };
        let first_use = self
            .kinds
            .ids()
            .find(|at| !is_inert(at))
            .filter(|&at| function.flows[at] != Flow::Exit)?;
        let waited: Vec<_> = function.instructions[..first_use]
            .iter()
            .flat_map(|each| self.scheme.waits(each))
            .collect();
        let mut needed = vec![Counter::Load, Counter::Ds, self.scheme.scalar()];
        needed.dedup();
        needed.retain(|&counter| !waited.contains(&(counter, 0)));
        let fixes = needed.into_iter().map(|counter| Fix::Wait(counter, 0)).collect();
        Some(Finding { fixes, ..Finding::new(Rule::C3, first_use, None) })
            .filter(|finding| !finding.fixes.is_empty())
    }
}
