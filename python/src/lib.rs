//! `gfxlens._native`: the library's functions, from Python's values to dicts and lists.
//!
//! The signatures that users see, and the decision when to raise or warn, are in `gfxlens/`.
#![cfg(feature = "extension")]

mod commands;
mod interrupt;
mod keywords;
mod occupancy;
mod values;

use pyo3::prelude::*;

pyo3::import_exception!(gfxlens._errors, GfxlensError);

#[pymodule]
mod _native {
    #[pymodule_export]
    use crate::commands::{
        advise, assembly, baseline, check, diff, extract, fix, main, regs, scan, schedule, show,
        targets, timeline, verify,
    };
    #[pymodule_export]
    use crate::keywords::Config;
    #[pymodule_export]
    use crate::occupancy::occupancy;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
