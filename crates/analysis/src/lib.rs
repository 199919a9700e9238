//! Facts about a function of AMD GPU instructions. Internal to gfxlens: any release may change it.

pub mod liveness;
pub mod spills;
