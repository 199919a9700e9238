//! The time that passes behind an MFMA, if each MFMA waits for the passes of the one before.
//!
//! That is assumed, as it is by the timeline. AMD's guides count every instruction as one wait state.

use crate::effects::Described;
use crate::kinds::Kinds;
use crate::machine::Machine;
use crate::queue::Queue;

/// In wait states.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Pace {
    pub(crate) passed: u8,
    /// What is left of the latest MFMA's passes.
    busy: u8,
}

impl Pace {
    /// Right behind `mfma`.
    pub fn behind(machine: &Machine, mfma: Described<'_>) -> Self {
        Self { passed: 0, busy: machine.passes(mfma.instruction).saturating_sub(1) }
    }

    /// Notes a later instruction.
    #[inline]
    pub fn pass(&mut self, machine: &Machine, next: Described<'_>) {
        let (length, busy) = if next.kinds.contains(Kinds::MATRIX) {
            (self.busy + 1, Self::behind(machine, next).busy)
        } else {
            let length = next.length(Queue::WaitStates, true);
            (length, self.busy.saturating_sub(length))
        };
        *self = Self { passed: self.passed.saturating_add(length), busy };
    }

    /// What holds where two paths meet.
    pub fn least(self, other: Self) -> Self {
        Self { passed: self.passed.min(other.passed), busy: self.busy.min(other.busy) }
    }
}
