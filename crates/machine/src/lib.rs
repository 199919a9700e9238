//! What an instruction means on each AMD GPU. Internal to gfxlens: any release may change it.
//!
//! Each hardware fact stands here once, with its source. The crates below ask a [`Machine`], and never
//! read a mnemonic or a GPU's version themselves.

mod abilities;
mod alu;
pub mod aperture;
pub mod banks;
mod comparison;
mod computation;
pub mod counters;
mod demand;
mod derivation;
mod effects;
pub mod ends;
mod gpus;
pub mod hazards;
pub mod hwreg;
mod kinds;
mod lanes;
mod machine;
pub mod matrix;
mod memory;
mod mix;
mod mobility;
mod op;
mod opcodes;
pub mod operation;
mod pattern;
mod queue;
pub mod sequences;
pub mod sharing;
mod span;
pub mod stack;
pub mod timing;
mod work;

pub use abilities::{Abilities, Fp8Format};
pub use alu::{Alu, AluOp, ExecForm};
pub use comparison::Comparison;
pub use computation::Computation;
pub use demand::{Demand, Mode};
pub use derivation::{Derivation, derivations, scalar_sum};
pub use effects::{Described, Effects, Events};
pub use kinds::Kinds;
pub use lanes::{LanesRead, Overwrite, mask_source, selected_dwords};
pub use machine::{Family, Machine, Silicon};
pub use memory::{Direction, MemoryAccess, Path, Spaces, byte_ranges};
pub use mix::Mix;
pub use mobility::Mobility;
pub use op::{Barrier, Branch, Op, Wait};
pub use queue::{Queue, VectorAge};
pub use span::Span;
pub use work::Work;
