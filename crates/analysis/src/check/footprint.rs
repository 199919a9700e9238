//! A quick test of whether registers may overlap.

use gfxlens_machine::Span;

/// A set of whole registers. It rules out most overlaps at once.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Footprint([u64; Span::COUNT.div_ceil(64 * Self::HALVES_PER_BIT)]);

impl Footprint {
    const HALVES_PER_BIT: usize = 2;

    fn bits(span: Span) -> std::ops::Range<usize> {
        let halves = span.halves();
        halves.start / Self::HALVES_PER_BIT..halves.end.div_ceil(Self::HALVES_PER_BIT)
    }

    pub fn insert(&mut self, span: Span) {
        Self::bits(span).for_each(|bit| self.0[bit / 64] |= 1 << (bit % 64));
    }

    pub fn extend(&mut self, other: &Self) {
        self.0.iter_mut().zip(other.0).for_each(|(own, other)| *own |= other);
    }

    #[inline]
    pub fn may_overlap(&self, span: Span) -> bool {
        Self::bits(span).any(|bit| self.0[bit / 64] >> (bit % 64) & 1 == 1)
    }
}
