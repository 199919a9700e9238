//! A co-execution window as masks, so that finding the next slot is one shift.

/// The kinds of instruction that a window tells apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Slot {
    Control,
    Scalar,
    Memory,
    Vector,
    /// What takes the VALU for more than a cycle, and copies to and from LDS.
    Exclusive,
    Matrix,
    ScaledMatrix,
}

const SLOTS: [Slot; 7] = {
    use Slot::*;
    [Control, Scalar, Memory, Vector, Exclusive, Matrix, ScaledMatrix]
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Window {
    /// The letters of [`gfxlens_machine::matrix`].
    pub stages: &'static str,
    /// For each kind, a bit for each stage that does not admit it.
    closed: [u32; SLOTS.len()],
}

impl Window {
    pub fn new(stages: &'static str) -> Self {
        let letters = stages.as_bytes();
        let admits = |slot, stage: usize| match (slot, letters[stage]) {
            (Slot::Control, _) => true,
            (Slot::Scalar, letter) => letter != b'0',
            (Slot::Memory, letter) => !matches!(letter, b'0' | b'C'),
            (Slot::Vector, b'I' | b'S') | (Slot::Matrix, b'V') | (Slot::ScaledMatrix, b'S') => true,
            (Slot::ScaledMatrix, b'I') => letters.get(stage + 1) == Some(&b'V'),
            _ => false,
        };
        let closed = |slot| (0..letters.len()).map(|at| u32::from(!admits(slot, at)) << at).sum();
        Self { stages, closed: SLOTS.map(closed) }
    }

    /// The steps from `stage` until `slot` is admitted.
    #[inline]
    pub fn delay(&self, slot: Slot, stage: u64) -> u64 {
        (u64::from(self.closed[slot as usize]) >> stage.min(32)).trailing_ones().into()
    }

    /// Whether `stage` is inside the window, and a one-cycle VALU may issue in it.
    #[inline]
    pub fn is_vector_slot(&self, stage: u64) -> bool {
        stage < self.stages.len() as u64 && self.delay(Slot::Vector, stage) == 0
    }

    pub fn vector_slots(&self) -> u64 {
        self.stages.len() as u64 - u64::from(self.closed[Slot::Vector as usize].count_ones())
    }
}
