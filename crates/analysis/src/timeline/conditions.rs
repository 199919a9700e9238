//! The branch conditions that follow from the way taken so far.
//!
//! LLVM lays the arms of an if/else one after the other, and skips the second by a branch on EXEC or
//! on a flag that the first has set. Without this, the heaviest path would run both.

use gfxlens_isa::{Flags, Instruction, Name, Register, Value};
use gfxlens_machine::{Alu, Branch, ExecForm, Op};
use smallvec::SmallVec;

/// What is known of a scalar register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Known {
    /// -1, 0 or 1.
    Flag(i8),
    /// A copy of EXEC, which is taken to have some lane on.
    Lanes,
}

const FALSE: Known = Known::Flag(0);
const ALL_ONES: Known = Known::Flag(-1);

/// More flags than this are not followed at once.
const MAX_KNOWN: usize = 8;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Conditions(SmallVec<[(Register, Known); MAX_KNOWN]>);

impl Conditions {
    fn get(&self, register: Register) -> Option<Known> {
        let stored = self
            .0
            .iter()
            .find(|(other, _)| (other.file, other.first) == (register.file, register.first));
        let stored =
            stored.filter(|(other, _)| other.count >= register.count).map(|&(_, known)| known);
        if register.overlaps(Register::EXEC) { Some(Known::Lanes) } else { stored }
    }

    fn operand(&self, instruction: &Instruction, name: Name) -> Option<Known> {
        match instruction.operand(name)? {
            Value::Register(register) => self.get(register),
            Value::Integer(value @ -1..=1) => Some(Known::Flag(value as i8)),
            _ => None,
        }
    }

    pub fn follow(&mut self, instruction: &Instruction) {
        let (result, scc) =
            if instruction.is(Flags::SALU) { self.evaluate(instruction) } else { (None, None) };
        if !self.0.is_empty() {
            self.0.retain(|(register, _)| !instruction.writes(*register));
        }
        let scc = scc.map(|is_set| (Register::SCC, Known::Flag(is_set.into())));
        for known in instruction.register(Name::Dst).zip(result).into_iter().chain(scc) {
            if self.0.len() == MAX_KNOWN {
                self.0.remove(0);
            }
            self.0.push(known);
        }
    }

    /// The result of a scalar instruction, and the SCC that it sets.
    fn evaluate(&self, instruction: &Instruction) -> (Option<Known>, Option<bool>) {
        let operand = |name| self.operand(instruction, name);
        let Op::Scalar(op) = Op::of(instruction) else { return (None, None) };
        let logic = |result: Option<Known>| (result, result.map(|result| result != FALSE));
        let and = |a, b| match (a, b) {
            (Some(FALSE), _) | (_, Some(FALSE)) => Some(FALSE),
            (Some(ALL_ONES), other) | (other, Some(ALL_ONES)) => other,
            _ => None,
        };
        let not = |a| {
            [(FALSE, ALL_ONES), (ALL_ONES, FALSE)]
                .into_iter()
                .find(|pair| Some(pair.0) == a)
                .map(|pair| pair.1)
        };
        match op.alu {
            _ if op.exec != ExecForm::Plain => (None, None),
            Alu::Mov => (operand(Name::Src0), None),
            Alu::And => logic(and(operand(Name::Src0), operand(Name::Src1))),
            Alu::AndNot => logic(and(operand(Name::Src0), not(operand(Name::Src1)))),
            Alu::Xor if operand(Name::Src1) == Some(ALL_ONES) => logic(not(operand(Name::Src0))),
            Alu::SelectByScc => (
                self.get(Register::SCC)
                    .and_then(|scc| operand(if scc == FALSE { Name::Src1 } else { Name::Src0 })),
                None,
            ),
            Alu::CompareEqual | Alu::CompareUnequal => {
                match (operand(Name::Src0), operand(Name::Src1)) {
                    (Some(Known::Flag(a)), Some(Known::Flag(b))) => {
                        (None, Some((a == b) == (op.alu == Alu::CompareEqual)))
                    }
                    _ => (None, None),
                }
            }
            _ => (None, None),
        }
    }

    /// Whether a conditional branch is taken, if that is known.
    pub fn is_taken(&self, branch: &Instruction) -> Option<bool> {
        let Op::Branch(Branch::IfScc(if_set) | Branch::IfVcc(if_set) | Branch::IfExec(if_set)) =
            Op::of(branch)
        else {
            return None;
        };
        let (condition, _) = branch.implicit_accesses().next()?;
        let is_set = self.get(condition)? != FALSE;
        Some(is_set == if_set)
    }
}
