//! The parts of `gfxlens sweep` that know no instruction: which configurations there are, how a compiler
//! is run for each, and the arithmetic of the score.

mod cache;
mod compiler;
mod expression;
mod process;
pub mod score;
mod template;
mod values;

pub use compiler::{Compiler, Output, Reuse};
pub use expression::Expression;
pub use values::{MAX_CONFIGURATIONS, MAX_PRODUCT, Value, Values, configurations, parse_list};
