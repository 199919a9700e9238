//! What is known of EXEC, compared with the lanes that were active when the function was entered.
//!
//! It follows the patterns with which compilers save and restore EXEC. Of any other mask nothing is known.

use std::collections::BTreeMap;

use gfxlens_isa::{File, Flow, IdVec, InstId, Name, Register, Value};
use gfxlens_machine::{Alu, ExecForm, Kinds, Op, mask_source};

use crate::Code;

bitflags::bitflags! {
    /// What holds for a lane mask on every path.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(super) struct Mask: u8 {
        /// It has every lane of the entry.
        const ALL = 1;
        /// It has no other lane.
        const WITHIN = 2;
        /// Together with EXEC, it has every lane of the entry.
        const RESTORES = 4;
    }
}

/// EXEC around one instruction.
#[derive(Clone, Copy, Debug)]
pub(super) struct Exec {
    pub before: Mask,
    pub after: Mask,
    /// Whether the instruction activates no lane.
    pub activates_none: bool,
}

#[derive(Clone, PartialEq)]
struct State {
    /// The dwords of a mask.
    dwords: u8,
    exec: Mask,
    /// By the first register.
    saved: BTreeMap<(File, u16), Mask>,
}

pub(super) fn of_each(code: &Code<'_>, lanes: u32) -> IdVec<InstId, Exec> {
    let start = State {
        dwords: (lanes / 32) as u8,
        exec: Mask::ALL | Mask::WITHIN,
        saved: BTreeMap::new(),
    };
    let pass = |block, state: &mut State| {
        for at in code.ids_in(block) {
            state.step(code, at);
        }
    };
    let at_entry = code.function.solve_forward(start, pass, State::join);
    let mut all = Vec::new();
    for (block, mut state) in code.function.blocks.ids().zip(at_entry) {
        for at in code.ids_in(block) {
            let (before, activates_none) = (state.exec, state.step(code, at));
            all.push(Exec { before, after: state.exec, activates_none });
        }
    }
    all.into()
}

impl State {
    fn join(&mut self, other: &Self) -> bool {
        let keys = self.saved.keys().chain(other.saved.keys());
        let saved = keys.map(|&key| (key, self.saved_in(key) & other.saved_in(key)));
        let saved = saved.filter(|(_, mask)| !mask.is_empty()).collect();
        let joined = Self { dwords: self.dwords, exec: self.exec & other.exec, saved };
        std::mem::replace(self, joined) != *self
    }

    fn saved_in(&self, key: (File, u16)) -> Mask {
        self.completed(self.saved.get(&key).copied().unwrap_or_default())
    }

    fn completed(&self, mask: Mask) -> Mask {
        if (mask | self.exec).contains(Mask::ALL) { mask | Mask::RESTORES } else { mask }
    }

    fn exec_register(&self) -> Register {
        Register { count: self.dwords, ..Register::EXEC }
    }

    fn of(&self, value: Option<Value>) -> Mask {
        self.completed(match value {
            Some(Value::Register(register)) if register == self.exec_register() => {
                self.exec - Mask::RESTORES
            }
            Some(Value::Register(register)) if register.count == self.dwords => {
                self.saved_in((register.file, register.first))
            }
            Some(Value::Integer(0)) => Mask::WITHIN,
            Some(Value::Integer(-1)) => Mask::ALL,
            _ => Mask::empty(),
        })
    }

    /// Says whether the instruction activates no lane.
    fn step(&mut self, code: &Code<'_>, at: InstId) -> bool {
        let (described, exec) = (code.at(at), Some(Value::Register(self.exec_register())));
        let instruction = described.instruction;
        // By the calling convention, EXEC survives a call.
        if code.function.flows[at] == Flow::Call {
            self.saved.clear();
            return true;
        }
        let operation = match described.op {
            Op::Scalar(it) if it.is_bitwise && it.is_64_bits == (self.dwords == 2) => Some(it),
            _ => None,
        };
        let form = operation.map_or(ExecForm::Plain, |it| it.exec);
        let first = mask_source(instruction, Name::Src0);
        let second =
            if form == ExecForm::Plain { mask_source(instruction, Name::Src1) } else { exec };
        let (a, b) = (self.of(first), self.of(second));
        // The source beside EXEC, if that is one.
        let other = [(first, second), (second, first)].into_iter().find(|pair| pair.0 == exec);
        let other = other.map(|pair| pair.1);
        let beside_exec = |needed, given| match other {
            Some(other) if self.of(other).contains(needed) => given,
            _ => Mask::empty(),
        };
        let alu = operation.map(|it| it.alu);
        let is_comparison = described.kinds.contains(Kinds::VALU) && described.writes_lane_mask();
        let result = match alu {
            Some(Alu::Mov) => a,
            Some(Alu::And) => (a & b) | ((a | b) & Mask::WITHIN),
            Some(Alu::AndNot) => a & Mask::WITHIN,
            Some(Alu::Or) => {
                (a & b) | ((a | b) - Mask::WITHIN) | beside_exec(Mask::RESTORES, Mask::ALL)
            }
            Some(Alu::Xor) => (a & b & Mask::WITHIN) | beside_exec(Mask::RESTORES, Mask::RESTORES),
            _ if is_comparison => self.exec & Mask::WITHIN,
            _ => Mask::empty(),
        };

        let (old_exec, destination) = (self.of(exec), instruction.register(Name::Dst));
        let mut kept = (form == ExecForm::Plain).then_some(result);
        let mut activates_none = true;
        if instruction.writes(Register::EXEC) {
            let is_whole = form != ExecForm::Plain
                || is_comparison
                || destination == Some(self.exec_register());
            activates_none = is_comparison
                || (alu == Some(Alu::And) && other.is_some())
                || (alu == Some(Alu::AndNot) && first == exec);
            // The lanes that such an operation takes from EXEC are all in its other source.
            let takes_only_its_source =
                is_whole && (alu == Some(Alu::Xor) || (alu == Some(Alu::AndNot) && first == exec));
            let source = other.flatten().filter(|_| takes_only_its_source);
            let restoring = source.and_then(|value| match value {
                Value::Register(register) if self.of(source).contains(Mask::RESTORES) => {
                    Some((register.file, register.first))
                }
                _ => None,
            });
            self.saved.values_mut().for_each(|mask| *mask -= Mask::RESTORES);
            restoring.inspect(|&key| *self.saved.entry(key).or_default() |= Mask::RESTORES);
            // The new EXEC then has the lanes of the source that the old one lacked.
            let swaps =
                form == ExecForm::Saves && alu == Some(Alu::AndNot) && a.contains(Mask::RESTORES);
            let saved_exec =
                (old_exec - Mask::RESTORES) | if swaps { Mask::RESTORES } else { Mask::empty() };
            kept = (form == ExecForm::Saves).then_some(saved_exec);
            self.exec = if is_whole { result - Mask::RESTORES } else { Mask::empty() };
        }
        for (register, _) in instruction.accesses().filter(|(_, access)| access.writes()) {
            let dwords = self.dwords;
            self.saved
                .retain(|&(file, first), _| !Register::new(file, first, dwords).overlaps(register));
        }
        let implied = instruction
            .implicit_accesses()
            .find(|it| it.1.writes() && it.0.overlaps(Register::VCC));
        let target = destination.or(implied.map(|it| it.0).filter(|_| is_comparison));
        if let Some((register, mask)) = target.zip(kept.filter(|mask| !mask.is_empty()))
            && register.count == self.dwords
            && !register.is_vector()
            && !register.overlaps(Register::EXEC)
        {
            self.saved.insert((register.file, register.first), mask);
        }
        activates_none
    }
}
