//! AMD GPU targets, wave-size rules and occupancy. No I/O and no dependencies.
//!
//! Every figure is computed from tables; none is measured.
//!
//! ```
//! use gfxlens_target::{Limiter, Resources, TargetId, Unit};
//!
//! let target = TargetId::from_user_input("MI300X")?;
//! let unit = Unit::new(target.gpu());
//! let kernel = Resources::new(256).with_vgprs(258);
//!
//! let occupancy = unit.occupancy(kernel);
//! assert_eq!(occupancy.waves_per_simd, 1.0);
//! assert!(occupancy.limited_by.contains(Limiter::Vgprs));
//!
//! let step = unit.next_step(kernel).ok_or("at the maximum")?;
//! assert_eq!((step.cut_vgprs, step.occupancy.waves_per_simd), (2, 2.0));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! [`Unit`] is the hardware model: whole workgroups, and "cannot launch". [`llvm::Model`] gives
//! the figure that the compiler prints.

mod advice;
mod gpu;
mod hardware;
mod limiter;
pub mod llvm;
mod product;
mod registers;
mod table;
mod target_id;
mod wave;

pub use advice::{Budget, Step};
pub use gpu::{AgprFile, Feature, Gpu};
pub use hardware::{MAX_WORKGROUP_SIZE, Occupancy, Resources, Unit};
pub use limiter::{Limiter, Limiters};
pub use product::Product;
pub use target_id::{Compatibility, TargetId, TargetIdError};
pub use wave::{WaveSize, WaveSizeError};
