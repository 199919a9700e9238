//! Scalar logic, and with it the masks of branches on unknown conditions.
//!
//! Bit by bit, the two sides of such a branch do not add up to the EXEC that they came from. So a mask that is
//! split off EXEC remembers that EXEC, and `s_or exec, exec, mask` brings it back. A value that was written while a
//! lane was only perhaps active holds until then, and is unknown afterwards.

use gfxlens_isa::Register;
use gfxlens_machine::operation::{Bitwise, Logic, Place, ones};

use super::registers::Registers;
use super::value::{Origin, Scalar};

#[derive(Clone, Default)]
pub(super) struct Masks {
    /// Each EXEC that a mask was split off, by its number.
    split: Vec<Scalar>,
    /// The writes to lanes that were only perhaps active, each with the length of `split` at that time.
    doubtful_writes: Vec<(usize, Register, u64)>,
}

/// How far back a write looks for one to the same register.
const RECENT_WRITES: usize = 256;

impl Masks {
    pub fn note_write(&mut self, register: Register, lanes: u64) {
        let time = self.split.len();
        let recent = self.doubtful_writes.iter_mut().rev().take(RECENT_WRITES);
        match recent.take_while(|write| write.0 == time).find(|write| write.1 == register) {
            Some(write) => write.2 |= lanes,
            None => self.doubtful_writes.push((time, register, lanes)),
        }
    }

    fn split_off(&mut self, exec: Scalar) -> Option<u32> {
        self.split.push(Scalar { split_from: None, ..exec });
        u32::try_from(self.split.len() - 1).ok()
    }

    pub fn size_bytes(&self) -> usize {
        size_of_val(&self.split[..]) + size_of_val(&self.doubtful_writes[..])
    }
}

impl Registers {
    pub fn apply_logic(&mut self, operation: &Bitwise) {
        let is_exec = |register: Register| register.overlaps(Register::EXEC);
        let named = |index: usize| match operation.sources.get(index)?.place {
            Place::Register(register) => Some(register),
            _ => None,
        };
        let inputs = [0, 1].map(|index| {
            operation.sources.get(index).map_or(Scalar::default(), |source| self.uniform(source))
        });
        let mut result = combine(operation, inputs);
        let exec_source = (0..2).find(|&index| named(index).is_some_and(is_exec));
        let partner = exec_source.and_then(|index| inputs[1 - index].split_from);
        let (old_exec, logic) = (self.exec, operation.logic);
        if logic != Logic::Mov {
            self.set_scalar(Register::SCC, result.is_nonzero());
        }
        if let Some(saved) = operation.saved {
            // `and` opens a branch. The others go on to its second side.
            let continued = partner.filter(|_| logic != Logic::And);
            let split_from = continued.or_else(|| self.masks.split_off(old_exec));
            self.set_scalar(saved, Scalar { split_from, ..old_exec });
        }
        let Some(register) = operation.result else { return };
        if !is_exec(register) {
            result.split_from = match logic {
                Logic::Mov if exec_source.is_some() => self.masks.split_off(old_exec),
                Logic::Mov | Logic::Xor => inputs[0].split_from.or(inputs[1].split_from),
                // The lanes that have left a loop gather in one register.
                Logic::Or => (0..2)
                    .find(|&index| named(index) == Some(register))
                    .and_then(|index| inputs[index].split_from),
                _ => None,
            };
            return self.set_scalar(register, result);
        }
        let removes_lanes = logic == Logic::AndNot && exec_source == Some(0);
        if let Some(leaving) = named(1).filter(|_| removes_lanes && partner.is_none()) {
            let split_from = self.masks.split_off(old_exec);
            self.set_scalar(leaving, Scalar { split_from, ..inputs[1] });
        }
        let whole = partner.and_then(|number| self.masks.split.get(number as usize));
        if let Some(&whole) = whole.filter(|_| logic == Logic::Or) {
            let agrees =
                result.bits & !whole.possible() == 0 && whole.bits & !result.possible() == 0;
            result = if agrees { whole } else { result };
        }
        self.set_scalar(register, result);
        let only_narrows = removes_lanes || (logic == Logic::And && exec_source.is_some());
        if !only_narrows {
            self.settle(partner.or(inputs[0].split_from), old_exec.origin);
        }
    }

    /// Forgets what was written in perhaps active lanes since a split, or else ever.
    pub fn settle(&mut self, since_split: Option<u32>, origin: Origin) {
        let since = since_split.filter(|_| self.exec.unknown != 0).map_or(0, |it| it as usize + 1);
        let kept = self.masks.doubtful_writes.partition_point(|write| write.0 < since);
        for (_, register, lanes) in self.masks.doubtful_writes.split_off(kept) {
            self.forget(register, lanes, origin);
        }
    }
}

/// A bit is known if it is the same for all values of the unknown ones.
fn combine(operation: &Bitwise, [first, second]: [Scalar; 2]) -> Scalar {
    let width = operation.sources.first().map_or(0, |source| ones(source.field.bits.into()));
    let of = |a: u64, b: u64| (operation.compute)([a, b, 0, 0]);
    let lowest = of(first.bits, second.bits);
    let others = [
        of(first.possible(), second.bits),
        of(first.bits, second.possible()),
        of(first.possible(), second.possible()),
    ];
    let unknown = others.iter().fold(0, |unknown, other| unknown | (other ^ lowest));
    let mut origin = first.origin;
    origin.add(second.origin);
    Scalar::partly(lowest, unknown & width, origin)
}
