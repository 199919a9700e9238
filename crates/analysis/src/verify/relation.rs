//! Which register of the second function holds what which register of the first does, and in which lanes.
//!
//! A vector instruction writes only the active lanes. So after a renaming two registers can agree in some
//! lanes and not in others, and that matters once EXEC grows or an instruction reads across lanes.

use std::collections::BTreeMap;

use super::masks::{Exec, Mask};
use super::operations::Cell;

bitflags::bitflags! {
    /// The lanes in which two registers agree. Two scalar registers agree in all or in none.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(super) struct Lanes: u8 {
        /// Those of EXEC.
        const ACTIVE = 1;
        /// The others that were active when the function was entered.
        const PARKED = 2;
        /// The rest.
        const OUTSIDE = 4;
    }
}

impl Lanes {
    /// Behind an instruction that writes EXEC.
    pub fn after(self, exec: Exec) -> Self {
        let has_all_of_entry = self.contains(Self::ACTIVE | Self::PARKED);
        let mut lanes = Self::empty();
        lanes.set(Self::PARKED, has_all_of_entry || exec.after.contains(Mask::ALL));
        lanes.set(
            Self::OUTSIDE,
            self.contains(Self::OUTSIDE)
                && (self.contains(Self::ACTIVE) || exec.before.contains(Mask::WITHIN)),
        );
        let has_new_lanes =
            has_all_of_entry && (self.contains(Self::OUTSIDE) || exec.after.contains(Mask::WITHIN));
        lanes.set(
            Self::ACTIVE,
            if exec.activates_none { self.contains(Self::ACTIVE) } else { has_new_lanes },
        );
        lanes
    }
}

/// Some vector registers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct VectorSet([u64; Cell::VECTORS / 64]);

impl VectorSet {
    pub const EMPTY: Self = Self([0; _]);
    pub const ALL: Self = Self([u64::MAX; _]);

    pub fn insert(&mut self, cell: Cell) {
        if cell.is_vector() {
            self.0[cell.vector_number() / 64] |= 1 << (cell.vector_number() % 64);
        }
    }

    /// It holds every scalar cell.
    pub fn contains(&self, cell: Cell) -> bool {
        !cell.is_vector()
            || self.0[cell.vector_number() / 64] >> (cell.vector_number() % 64) & 1 == 1
    }
}

/// At one place, on all paths to it.
#[derive(Clone, PartialEq)]
pub(super) struct Relation {
    /// Pairs of an old and a new cell. One that is missing agrees in all lanes if the two are the same cell, and
    /// otherwise in none.
    pub pairs: BTreeMap<(Cell, Cell), Lanes>,
    /// For each function, the registers that may hold a value.
    pub written: [VectorSet; 2],
}

impl Relation {
    pub fn lanes(&self, old: Cell, new: Cell) -> Lanes {
        let unless_listed = if old == new { Lanes::all() } else { Lanes::empty() };
        self.pairs.get(&(old, new)).copied().unwrap_or(unless_listed)
    }

    pub fn set(&mut self, old: Cell, new: Cell, lanes: Lanes) {
        let is_implied = if old == new { lanes.is_all() } else { !lanes.contains(Lanes::ACTIVE) };
        match is_implied {
            true => self.pairs.remove(&(old, new)),
            false => self.pairs.insert((old, new), lanes),
        };
    }

    /// Whether neither holds a value. What a write leaves of the one is then as good as that of the other.
    pub fn are_unwritten(&self, old: Cell, new: Cell) -> bool {
        !self.written[0].contains(old) && !self.written[1].contains(new)
    }

    /// Keeps what also holds in `other`, and says whether that changed anything.
    pub fn join(&mut self, other: &Self) -> bool {
        let mut joined = Self { pairs: BTreeMap::new(), written: self.written };
        for &(old, new) in self.pairs.keys().chain(other.pairs.keys()) {
            let on_path = |path: &Self| match path.are_unwritten(old, new) {
                true => Lanes::all(),
                false => path.lanes(old, new),
            };
            joined.set(old, new, on_path(self) & on_path(other));
        }
        for (own, others) in joined.written.iter_mut().zip(&other.written) {
            own.0.iter_mut().zip(others.0).for_each(|(word, more)| *word |= more);
        }
        std::mem::replace(self, joined) != *self
    }
}
