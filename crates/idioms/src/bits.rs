//! Which bits of a value can be set, and where a bit comes from.

use gfxlens_isa::{Half, Name};
use gfxlens_machine::Computation;

use crate::graph::{Graph, KEPT, NodeId, Source, ValueId};

/// The shifts and masks that are looked through.
const MAX_STEPS: usize = 5;

fn ones(bits: u32) -> u32 {
    1u32.checked_shl(bits).map_or(u32::MAX, |bit| bit - 1)
}

impl Graph<'_> {
    /// If `node` is `source >> shift & mask`, with constants for those.
    fn field(&self, node: NodeId) -> Option<(Source, u32, u32)> {
        let constant = |name| self.constant_at(node, name);
        let (shift, mask) = match self[node].computes {
            Computation::Copy => (0, u32::MAX),
            Computation::ShiftRight => (constant(Name::Src1)?, u32::MAX),
            Computation::BitField => (constant(Name::Src1)?, ones(constant(Name::Src2)?)),
            Computation::PackedBitField => constant(Name::Src1).map(|b| (b, ones(b >> 16)))?,
            Computation::And => {
                let masked = |(a, b): (Source, Source)| Some((a, 0, self.constant(b.value)?));
                return self[node].either_way().find_map(masked);
            }
            _ => return None,
        };
        Some((self[node].source(Name::Src0)?, shift % 32, mask))
    }

    /// The bits of `source` that are not known to be 0.
    pub fn possible_bits(&self, source: Source) -> u32 {
        self.possible_within(source, MAX_STEPS)
    }

    fn possible_within(&self, source: Source, steps: usize) -> u32 {
        let of_node = |node: NodeId| {
            let of = |source| self.possible_within(source, steps - 1);
            let own =
                self.field(node).map_or(u32::MAX, |(from, shift, mask)| of(from) >> shift & mask);
            let kept = || self[node].source(KEPT).map_or(u32::MAX, of);
            match self[node].half {
                Half::Both => own,
                Half::Low => kept() & !0xffff | own & 0xffff,
                Half::High => kept() & 0xffff | own << 16,
            }
        };
        let made = || self.maker(source.value).filter(|_| steps > 0).map(of_node);
        let whole = self.constant(source.value).or_else(made).unwrap_or(u32::MAX);
        whole >> source.first_bit & ones(source.bits.into())
    }

    /// The earliest value that has `bit` of `source`, and its place there.
    pub fn bit_origin(&self, source: Source, bit: u32) -> (ValueId, u32) {
        let start = |source: Source, bit| (source.value, bit + u32::from(source.first_bit));
        let earlier = |&(value, bit): &(ValueId, u32)| {
            let node = self.maker(value).filter(|_| bit < 32)?;
            let bit = match (self[node].half, bit) {
                (Half::Low, 16..) | (Half::High, ..16) => {
                    return Some((self[node].value(KEPT)?, bit));
                }
                (Half::High, _) => bit - 16,
                _ => bit,
            };
            // Below its shift, `a << b | c` is `c`.
            if self[node].computes == Computation::ShiftAndAdd
                && self.constant_at(node, Name::Src1)? > bit
            {
                return Some(start(self[node].source(Name::Src2)?, bit));
            }
            let (from, shift, mask) = self.field(node)?;
            (mask >> bit & 1 == 1 && bit + shift < from.bits.into())
                .then(|| start(from, bit + shift))
        };
        let first = start(source, bit);
        std::iter::successors(Some(first), earlier).take(MAX_STEPS).last().unwrap_or(first)
    }
}
