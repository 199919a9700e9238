//! Reads compiled AMD GPU kernels and says how many waves fit, and why. It needs no GPU, ROCm or
//! LLVM; every figure is computed, not measured.
//!
//! Each command has a module, with its options, its records and a function from the one to the other.
//! None prints or exits.
//!
//! ```
//! use gfxlens::Input;
//! use gfxlens::scan::{self, ScanOptions};
//!
//! # let cache = concat!(env!("CARGO_MANIFEST_DIR"), "/../../samples/triton-cache");
//! let mut options = ScanOptions::default();
//! options.read.gpu = Some(gfxlens::target::TargetId::from_user_input("MI300X")?);
//!
//! let report = scan::collect(&[Input::path(cache)], &options);
//! assert!(report.summary.notices.skipped.is_empty());
//! let near_a_step: Vec<_> = (report.kernels.iter())
//!     .filter(|kernel| kernel.registers_to_next_step().is_some_and(|registers| registers <= 4))
//!     .map(|kernel| &kernel.name)
//!     .collect();
//! assert_eq!(near_a_step, ["fa"]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A library can have 400,000 kernels. [`scan()`], [`sites()`], [`show()`], [`regs()`] and [`check()`] therefore
//! hand each record to a sink as soon as it is read, where `collect` holds them all.

pub mod advise;
pub mod check;
#[cfg(feature = "cli")]
pub mod cli;
pub mod config;
pub mod diff;
pub mod extract;
pub mod instrument;
pub mod launch;
pub mod memory;
pub mod notice;
pub mod occupancy;
pub mod regs;
pub mod report;
pub mod scan;
pub mod schedule;
pub mod show;
pub mod sweep;
pub mod targets;
pub mod timeline;
pub mod verify;

mod erased;
mod functions;
mod name;
mod one_module;
mod read;
mod sources;
mod twins;
#[cfg_attr(not(feature = "cli"), allow(dead_code, reason = "the report uses only a part"))]
mod words;

pub use gfxlens_target as target;
pub use read::{Input, ReadOptions};
pub use sources::{Frames, Location};

pub use self::{
    advise::advise,
    check::check,
    diff::diff,
    extract::extract,
    instrument::instrument,
    memory::memory,
    occupancy::occupancy,
    regs::regs,
    report::report,
    scan::{scan, sites},
    schedule::schedule,
    show::show,
    sweep::sweep,
    targets::targets,
    timeline::timeline,
    verify::verify,
};

// The paths of release 0.1. A new type is reached through its module only.
#[doc(hidden)]
pub use self::{
    check::{
        CheckOptions, CheckSummary, ExpansionLine, Finding, NotCovered, Profile, Rule, RuleFamily,
        Severity, Silicon, Site, Verdict,
    },
    config::{Budget, Config, ConfigError, DiffWaiver, Waiver},
    diff::{
        Cause, Change, CodeChange, CodeFigures, DiffOptions, DiffReport, DiffVerdict, LineChange,
    },
    instrument::{InstrumentOptions, Instrumented, InstrumentedKernel},
    notice::{Notice, NoticeKind, Notices},
    occupancy::{OccupancyError, OccupancyQuery, OccupancyReport, ResourceStep, ResourceSteps},
    regs::{Holder, LiveInstruction, RegsOptions, RegsRecord, Span, SpillCode},
    scan::{KernelRecord, ScanOptions, ScanSummary, SiteRecord, SizeSource},
    schedule::{
        LoopCycles, RenamedKernel, RewriteError, Schedule, ScheduleOptions, ScheduledLoop,
        UnreadFunction,
    },
    targets::{Answer, Loads, TargetRecord, TargetsReport},
    timeline::{
        Advice, AdviceKind, BlockOnPath, Counters, LineStalls, LoopRecord, LowerBounds, MatrixGap,
        MemoryConstants, MemorySet, Slots, Stalls, TimedInstruction, TimelineOptions,
        TimelineReport, TimelineSummary,
    },
    verify::{Difference, DifferenceKind, Soundness, VerifyOptions, VerifyReport},
};
