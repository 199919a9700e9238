//! Edits of an AMD GPU listing. Internal to gfxlens: any release may change it.

mod edit;
pub mod fix;
pub mod instrument;
mod save;
pub mod schedule;

pub use edit::{Edit, Line, apply};
pub use save::save;
