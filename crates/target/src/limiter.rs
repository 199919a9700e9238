//! The reasons why no further workgroup fits.

use std::fmt;

/// A reason why no further workgroup fits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Limiter {
    /// The wave slots of the SIMDs.
    Slots,
    /// The vector registers, AGPRs included.
    Vgprs,
    /// The scalar registers.
    Sgprs,
    /// The local data share.
    Lds,
    /// The barriers: one for each workgroup of two or more waves.
    Barriers,
    /// The kernel descriptor requests more registers than the code uses, and that alone lowers
    /// occupancy.
    Requested,
}

impl Limiter {
    const ALL: [Self; 6] =
        [Self::Slots, Self::Vgprs, Self::Sgprs, Self::Lds, Self::Barriers, Self::Requested];

    /// The name in machine-readable output.
    pub fn name(self) -> &'static str {
        match self {
            Self::Slots => "slots",
            Self::Vgprs => "vgprs",
            Self::Sgprs => "sgprs",
            Self::Lds => "lds",
            Self::Barriers => "barriers",
            Self::Requested => "requested",
        }
    }
}

/// A set of [`Limiter`]s.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Limiters(u16);

impl Limiters {
    /// Whether `limiter` is in the set.
    pub fn contains(self, limiter: Limiter) -> bool {
        self.0 & (1 << limiter as u16) != 0
    }

    /// The members, in the order of their declaration.
    pub fn iter(self) -> impl Iterator<Item = Limiter> {
        Limiter::ALL.into_iter().filter(move |&limiter| self.contains(limiter))
    }
}

impl FromIterator<Limiter> for Limiters {
    fn from_iter<I: IntoIterator<Item = Limiter>>(limiters: I) -> Self {
        Self(limiters.into_iter().fold(0, |bits, limiter| bits | (1 << limiter as u16)))
    }
}

impl fmt::Debug for Limiters {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.iter()).finish()
    }
}
