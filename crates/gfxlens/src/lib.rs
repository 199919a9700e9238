//! Reads compiled AMD GPU kernels and says how many waves fit, and why. It needs no GPU, ROCm or
//! LLVM; every figure is computed, not measured.
//!
//! Each command has a function, from options to plain values. None prints or exits.
//!
//! ```
//! use gfxlens::{Input, ScanOptions};
//!
//! # let cache = concat!(env!("CARGO_MANIFEST_DIR"), "/../../samples/triton-cache");
//! let mut options = ScanOptions::default();
//! options.read.gpu = Some(gfxlens::target::TargetId::from_user_input("MI300X")?);
//!
//! let mut near_a_step = Vec::new();
//! let summary = gfxlens::scan(&[Input::path(cache)], &options, |kernel| {
//!     if kernel.registers_to_next_step().is_some_and(|registers| registers <= 4) {
//!         near_a_step.push(kernel.name);
//!     }
//!     Ok::<(), std::convert::Infallible>(())
//! })?;
//! assert!(summary.notices.skipped.is_empty());
//! assert_eq!(near_a_step, ["fa"]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod check;
#[cfg(feature = "cli")]
pub mod cli;
mod config;
mod diff;
mod functions;
mod instrument;
mod launch;
mod name;
mod notice;
mod occupancy;
mod read;
mod regs;
mod scan;
mod schedule;
mod single;
mod sources;
mod targets;
mod timeline;
mod verify;

pub use check::{
    CheckOptions, CheckSummary, Finding, NotCovered, Profile, Rule, RuleFamily, Severity, Silicon,
    Site, Verdict, check,
};
pub use config::{Budget, Config, ConfigError, DiffWaiver, Waiver};
pub use diff::{
    Cause, Change, CodeChange, CodeFigures, DiffOptions, DiffReport, DiffVerdict, LineChange, diff,
};
pub use gfxlens_target as target;
pub use instrument::{InstrumentOptions, Instrumented, InstrumentedKernel, instrument};
pub use notice::{Notice, NoticeKind, Notices};
pub use occupancy::{
    OccupancyError, OccupancyQuery, OccupancyReport, ResourceStep, ResourceSteps, occupancy,
};
pub use read::{Input, ReadOptions};
pub use regs::{Holder, LiveInstruction, RegsOptions, RegsRecord, Span, SpillCode, regs};
pub use scan::{KernelRecord, ScanOptions, ScanSummary, SiteRecord, SizeSource, scan, sites};
pub use schedule::{
    LoopCycles, RewriteError, Schedule, ScheduleOptions, ScheduledLoop, UnreadFunction, schedule,
};
pub use sources::{Frames, Location};
pub use targets::{Answer, Loads, TargetRecord, TargetsReport, targets};
pub use timeline::{
    Advice, AdviceKind, BlockOnPath, Counters, LineStalls, LoopRecord, LowerBounds, MatrixGap,
    MemoryConstants, MemorySet, Slots, Stalls, TimedInstruction, TimelineOptions, TimelineReport,
    TimelineSummary, timeline,
};
pub use verify::{Difference, DifferenceKind, Soundness, VerifyOptions, VerifyReport, verify};
