//! The kinds of advice.

use std::fmt;

use gfxlens_idioms::Idiom;
use serde::{Serialize, Serializer};

use super::timing;

/// A kind of advice. It prints and serialises as its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Kind(pub(super) Topic);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Topic {
    Idiom(Idiom),
    CappedSpill,
    Hostcall,
    Spill,
    Occupancy,
    BankConflict,
    ScatteredAccess,
    /// This row of [`timing::STALLS`].
    Stall(usize),
}

impl Kind {
    /// Every kind.
    pub fn all() -> impl Iterator<Item = Self> {
        let others = [
            Topic::CappedSpill,
            Topic::Hostcall,
            Topic::Spill,
            Topic::Occupancy,
            Topic::BankConflict,
            Topic::ScatteredAccess,
        ];
        let idioms = Idiom::ALL.iter().copied().map(Topic::Idiom);
        idioms.chain(others).chain((0..timing::STALLS.len()).map(Topic::Stall)).map(Self)
    }

    /// By its name, in any case and with `_` for `-`.
    pub fn find(name: &str) -> Option<Self> {
        let name = name.trim().replace('_', "-");
        Self::all().find(|kind| kind.name().eq_ignore_ascii_case(&name))
    }

    /// Such as `bf16-round`.
    pub fn name(self) -> &'static str {
        match self.0 {
            Topic::Idiom(idiom) => idiom.name(),
            Topic::CappedSpill => "capped-spill",
            Topic::Hostcall => "hostcall",
            Topic::Spill => "spill",
            Topic::Occupancy => "occupancy",
            Topic::BankConflict => "bank-conflict",
            Topic::ScatteredAccess => "scattered-access",
            Topic::Stall(row) => timing::STALLS[row].name,
        }
    }

    /// Whether one cure serves all kernels of a file, so that the text says it once.
    #[cfg(feature = "cli")]
    pub(crate) fn is_of_file(self) -> bool {
        self.0 == Topic::Hostcall
    }

    /// Whether it takes an analysis that is left out in a large library.
    pub fn is_costly(self) -> bool {
        matches!(self.0, Topic::BankConflict | Topic::ScatteredAccess | Topic::Stall(_))
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl Serialize for Kind {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}
