//! A queue or counter, as the times at which its entries leave it.

use gfxlens_machine::timing::MAX_IN_FLIGHT;

/// The completions of the latest operations. None completes before an older one.
#[derive(Clone, Debug)]
pub(super) struct Completions {
    completions: [u64; MAX_IN_FLIGHT as usize],
    pushed: usize,
}

impl Completions {
    pub const EMPTY: Self = Self { completions: [0; MAX_IN_FLIGHT as usize], pushed: 0 };

    /// When no more than `count` are left.
    #[inline]
    pub fn drained_to(&self, count: u8) -> u64 {
        let index = self.pushed.wrapping_sub(1 + usize::from(count));
        self.completions[index % self.completions.len()]
    }

    #[inline]
    pub fn push(&mut self, completion: u64) {
        let index = self.pushed % self.completions.len();
        self.completions[index] = completion.max(self.drained_to(0));
        self.pushed = self.pushed.wrapping_add(1);
    }
}
