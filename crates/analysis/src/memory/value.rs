//! Values that may be partly unknown, and where they came from.

use std::ops::{BitOr, BitOrAssign};

use gfxlens_machine::operation::ones;

use super::program::At;

/// What a value was computed from, besides the work-item's IDs and constants.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Taint(u64);

impl Taint {
    /// Nothing.
    pub const NONE: Self = Self(0);
    /// A load from one address for all lanes, which takes a trial value.
    pub const TRIAL_LOAD: Self = Self(1 << 56);
    /// The workgroup's ID, or the size of the grid.
    pub const GRID: Self = Self(1 << 57);
    /// The address of the code.
    pub(super) const CODE: Self = Self(1 << 58);
    /// The assumed layout of a tensor copy's descriptor.
    pub(super) const ASSUMED_LAYOUT: Self = Self(1 << 59);
    /// Arguments from this position on share one bit.
    pub const LAST_POSITION: usize = 55;

    /// The trial value of an argument.
    pub(super) fn of_argument(position: usize) -> Self {
        Self(1 << position.min(Self::LAST_POSITION))
    }

    /// The positions of the arguments whose trial values it has.
    pub fn arguments(self) -> impl Iterator<Item = usize> {
        (0..=Self::LAST_POSITION).filter(move |position| self.0 >> position & 1 == 1)
    }

    /// Whether it has any of `other`.
    pub fn has(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    /// Whether it has a value that was only tried.
    pub fn has_trial(self) -> bool {
        self.has(Self(ones(Self::LAST_POSITION as u32 + 1)) | Self::TRIAL_LOAD)
    }
}

impl BitOr for Taint {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for Taint {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

/// Where a value came from.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Origin {
    pub taint: Taint,
    /// The instruction that made it unknown. `None` if it is known, or was never set.
    pub cause: Option<At>,
}

impl Origin {
    pub fn tainted(taint: Taint) -> Self {
        Self { taint, cause: None }
    }

    pub fn caused_by(at: At) -> Self {
        Self { taint: Taint::NONE, cause: Some(at) }
    }

    pub fn add(&mut self, other: Self) {
        self.taint |= other.taint;
        self.cause = self.cause.or(other.cause);
    }
}

/// One or two SGPRs. Each bit is known or not by itself, since it may stand for a lane.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Scalar {
    /// 0 where they are unknown.
    pub bits: u64,
    pub unknown: u64,
    pub origin: Origin,
    /// For a mask that was split off EXEC, the number of that EXEC: see `masks`.
    pub split_from: Option<u32>,
}

impl Scalar {
    pub fn known(bits: u64, taint: Taint) -> Self {
        Self { bits, unknown: 0, origin: Origin::tainted(taint), split_from: None }
    }

    pub fn unknown(origin: Origin) -> Self {
        Self { bits: 0, unknown: u64::MAX, origin, split_from: None }
    }

    pub fn partly(bits: u64, unknown: u64, origin: Origin) -> Self {
        let origin = Origin { cause: origin.cause.filter(|_| unknown != 0), ..origin };
        Self { bits: bits & !unknown, unknown, origin, split_from: None }
    }

    pub fn masked(self, mask: u64) -> Self {
        let masked = Self::partly(self.bits & mask, self.unknown & mask, self.origin);
        Self { split_from: self.split_from, ..masked }
    }

    pub fn value(self) -> Option<u64> {
        (self.unknown == 0).then_some(self.bits)
    }

    /// The bits that are or may be set.
    pub fn possible(self) -> u64 {
        self.bits | self.unknown
    }

    pub fn is_nonzero(self) -> Self {
        let is_unknown = self.bits == 0 && self.unknown != 0;
        Self::partly((self.bits != 0).into(), is_unknown.into(), self.origin)
    }
}

/// A VGPR, or a dword of scratch.
#[derive(Clone, Debug)]
pub(super) struct Vector {
    pub lanes: [u32; 64],
    /// The lanes whose low half is not known, and those whose high half is not.
    pub unknown: [u64; 2],
    pub origin: Origin,
}

impl Vector {
    pub const UNSET: Self = Self {
        lanes: [0; 64],
        unknown: [u64::MAX; 2],
        origin: Origin { taint: Taint::NONE, cause: None },
    };

    pub fn known(lanes: [u32; 64], taint: Taint) -> Self {
        Self { lanes, unknown: [0; 2], origin: Origin::tainted(taint) }
    }

    /// The lanes in which any of the bits of `mask` is not known.
    pub fn unknown_in(&self, mask: u32) -> u64 {
        let half =
            |index: usize| if (mask >> (16 * index)) as u16 != 0 { self.unknown[index] } else { 0 };
        half(0) | half(1)
    }

    /// Replaces the bits of `mask` in `lanes`, and leaves the rest.
    pub fn merge(&mut self, new: &Self, lanes: u64, mask: u32, launched: u64) {
        let is_whole = lanes & launched == launched && mask == u32::MAX;
        if new.unknown[0] & new.unknown[1] & lanes != lanes {
            for lane in each_lane(lanes) {
                self.lanes[lane] = self.lanes[lane] & !mask | new.lanes[lane] & mask;
            }
        }
        for (half, unknown) in self.unknown.iter_mut().enumerate() {
            match (mask >> (16 * half)) as u16 {
                0 => {}
                u16::MAX => *unknown = *unknown & !lanes | new.unknown[half] & lanes,
                _ => *unknown |= new.unknown[half] & lanes,
            }
        }
        let old = std::mem::replace(&mut self.origin, new.origin);
        if !is_whole {
            self.origin.add(old);
        }
    }
}

/// A value of up to 64 bits in each lane.
#[derive(Clone, Debug)]
pub(super) struct Lanes {
    pub values: [u64; 64],
    pub unknown: u64,
    pub origin: Origin,
}

impl Lanes {
    pub fn uniform(scalar: Scalar) -> Self {
        let unknown = if scalar.unknown == 0 { 0 } else { u64::MAX };
        Self { values: [scalar.bits; 64], unknown, origin: scalar.origin }
    }

    /// Adds `other`, each of whose values is first passed through `convert`.
    pub fn add(&mut self, other: &Self, convert: impl Fn(u64) -> u64) {
        for (sum, &value) in self.values.iter_mut().zip(&other.values) {
            *sum = sum.wrapping_add(convert(value));
        }
        self.unknown |= other.unknown;
        self.origin.add(other.origin);
    }

    /// The value of all `lanes`, if it is known and they agree.
    pub fn shared_by(&self, lanes: u64) -> Option<u64> {
        let first = self.values[each_lane(lanes).next()?];
        let agree = each_lane(lanes).all(|lane| self.values[lane] == first);
        (agree && self.unknown & lanes == 0).then_some(first)
    }

    /// Those of `lanes` whose value passes `test`.
    pub fn lanes_where(&self, lanes: u64, test: impl Fn(u64) -> bool) -> u64 {
        each_lane(lanes).filter(|&lane| test(self.values[lane])).map(|lane| 1 << lane).sum()
    }
}

/// The numbers of the bits that are set, the lowest first.
pub(super) fn each_lane(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize & 63)?;
        mask &= mask - 1;
        Some(lane)
    })
}
