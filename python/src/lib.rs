//! `gfxlens._native`: the library's functions, from Python's values to dicts and lists.
//!
//! The signatures that users see, and the decision when to raise or warn, are in `gfxlens/`.
#![cfg(feature = "extension")]

mod commands;
mod interrupt;
mod keywords;
mod occupancy;
mod sweep;
mod values;

use pyo3::prelude::*;

pyo3::import_exception!(gfxlens._errors, GfxlensError);

#[pymodule]
mod _native {
    #[pymodule_export]
    use crate::commands::{
        advise, assembly, baseline, check, diff, extract, fix, main, memory, regs, scan, schedule,
        show, targets, timeline, verify,
    };
    #[pymodule_export]
    use crate::keywords::Config;
    #[pymodule_export]
    use crate::occupancy::occupancy;
    #[pymodule_export]
    use crate::sweep::{admits, configurations, device, parse_list, sweep_command, sweep_compiled};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    #[pymodule_export]
    const MAX_CONFIGURATIONS: usize = gfxlens::sweep::MAX_CONFIGURATIONS;
    #[pymodule_export]
    const DEFAULT_TIMEOUT: u64 = gfxlens::sweep::DEFAULT_TIMEOUT.as_secs();
}
