//! Facts about a function of AMD GPU instructions. Internal to gfxlens: any release may change it.
//!
//! Nothing here reads a mnemonic or a GPU's version: `gfxlens_machine` says what each instruction means.

pub mod check;
mod code;
pub mod liveness;
pub mod memory;
pub mod spills;
pub mod timeline;
pub mod traps;
pub mod verify;

pub use code::Code;
