//! How busy each unit is in a loop, and what the figures rest on.

use gfxlens_analysis::timeline::unit::{Busy, Unit};
use serde::Serialize;

/// A part of a compute unit that can limit a loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ExecutionUnit {
    /// A SIMD's matrix unit.
    Matrix,
    /// Its transcendentals.
    Trans,
    /// Its vector port, with what matrix instructions and transcendentals take of that.
    Vector,
    /// Its scalar port.
    Scalar,
    /// The way to LDS.
    Lds,
    /// The way to the nearest cache of global memory.
    Global,
}

impl ExecutionUnit {
    pub(super) fn of(unit: Unit) -> Self {
        match unit {
            Unit::Matrix => Self::Matrix,
            Unit::Trans => Self::Trans,
            Unit::Vector => Self::Vector,
            Unit::Scalar => Self::Scalar,
            Unit::Lds => Self::Lds,
            Unit::Global => Self::Global,
        }
    }
}

/// For how long each [`ExecutionUnit`] works while every modelled wave does one iteration. Each is a lower
/// bound on the loop's `cycles`, and its busy share is this over those.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct UnitCycles {
    /// The matrix unit.
    pub matrix: u64,
    /// Transcendentals.
    pub trans: u64,
    /// The vector port.
    pub vector: u64,
    /// The scalar port.
    pub scalar: u64,
    /// The way to LDS.
    pub lds: u64,
    /// The way to the nearest cache.
    pub global: u64,
}

impl UnitCycles {
    pub(super) fn new(busy: &Busy) -> Self {
        let [matrix, trans, vector, scalar, lds, global] = busy.clocks;
        Self { matrix, trans, vector, scalar, lds, global }
    }

    /// The units that have work, the busiest first.
    pub fn ranked(&self) -> Vec<(ExecutionUnit, u64)> {
        let Self { matrix, trans, vector, scalar, lds, global } = *self;
        let units = Unit::ALL.map(ExecutionUnit::of).into_iter();
        let all = units.zip([matrix, trans, vector, scalar, lds, global]);
        let mut units: Vec<_> = all.filter(|&(_, cycles)| cycles > 0).collect();
        units.sort_by_key(|&(_, cycles)| std::cmp::Reverse(cycles));
        units
    }
}

/// What the model of a loop's GPU was judged against.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Evidence {
    /// Loops that ran on such a GPU.
    Hardware,
    /// Microbenchmarks, but hardly any real kernel.
    Experimental,
    /// AMD's static simulator.
    Simulator,
    /// Nothing: the constants are those of a related GPU, or LLVM's.
    Assumed,
    /// Nothing: the rules are the simulator's, but that has only one wave.
    Unjudged,
}
