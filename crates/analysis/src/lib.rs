//! Facts about a function of AMD GPU instructions. Internal to gfxlens: any release may change it.

pub mod check;
pub mod counters;
pub mod hwreg;
pub mod liveness;
pub mod matrix;
mod pattern;
mod span;
pub mod spills;
pub mod timeline;
pub mod verify;
