//! The wait counters: which instruction counts in which, and what a wait waits for.
//!
//! The facts are those of LLVM's `SIInsertWaitcnts` and `AMDGPUBaseInfo`.

use gfxlens_isa::{Flags, Instruction};
use gfxlens_target::Gpu;
use smallvec::{SmallVec, smallvec};

/// A counter, by its name from gfx12 on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Counter {
    /// `loadcnt`. On gfx9 it is `vmcnt`, which also counts stores.
    Load,
    /// `storecnt`.
    Store,
    /// `dscnt`. On gfx9 it is `lgkmcnt`, which also counts scalar memory.
    Ds,
    /// `kmcnt`: scalar memory.
    Km,
    /// `asynccnt`: copies between global memory and LDS.
    Async,
    /// `tensorcnt`.
    Tensor,
    /// `xcnt`: addresses that are not translated yet.
    X,
    /// `va_vdst`: vector ALU results that are not written yet.
    VaVdst,
}

impl Counter {
    /// All, in the order of their numbers.
    pub const ALL: [Self; 8] = {
        use Counter::*;
        [Load, Store, Ds, Km, Async, Tensor, X, VaVdst]
    };
}

/// The counters of a generation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scheme {
    /// `vmcnt` and `lgkmcnt`.
    Gfx9,
    /// A counter for each kind of access.
    Gfx12,
}

impl Scheme {
    /// `None` for the generations that are not described here.
    pub fn of(gpu: &Gpu) -> Option<Self> {
        match gpu.isa_version().0 {
            9 => Some(Self::Gfx9),
            12 => Some(Self::Gfx12),
            _ => None,
        }
    }

    /// The counters that a memory instruction increments, `xcnt` aside.
    pub fn counters(self, instruction: &Instruction) -> SmallVec<[Counter; 2]> {
        let is_split = self == Self::Gfx12;
        let mut counters = SmallVec::new();
        if instruction.is(Flags::VM_CNT) {
            let is_store = (instruction.is(Flags::STORE) && !instruction.is(Flags::ATOMIC_RET))
                || instruction.mnemonic().starts_with("global_wb");
            counters.push(if is_store && is_split { Counter::Store } else { Counter::Load });
        }
        // LLVM also marks the scratch loads to LDS, but counts them in `vmcnt` alone.
        if instruction.is(Flags::LGKM_CNT) && !instruction.is(Flags::SCRATCH) {
            let is_scalar = instruction.is(Flags::SMEM);
            counters.push(if is_scalar && is_split { Counter::Km } else { Counter::Ds });
        }
        counters.extend(instruction.is(Flags::ASYNC_CNT).then_some(Counter::Async));
        counters.extend(instruction.is(Flags::TENSOR_CNT).then_some(Counter::Tensor));
        counters
    }

    /// The counters that an instruction waits for, each with the count that may remain.
    pub fn waits(self, instruction: &Instruction) -> SmallVec<[(Counter, u8); 8]> {
        use Counter::*;
        let Some(name) = instruction.mnemonic().strip_prefix("s_wait") else {
            return SmallVec::new();
        };
        let bits = instruction.integer(0).unwrap_or(0);
        let field = |low: u8, width: u8| (bits >> low & ((1 << width) - 1)) as u8;
        // Each with the value that stands for "no wait".
        let fields: SmallVec<[(Counter, u8, u8); 8]> = match (self, name) {
            (Self::Gfx9, "cnt") => {
                smallvec![(Load, field(0, 4) | field(14, 2) << 4, 63), (Ds, field(8, 4), 15)]
            }
            (_, "_loadcnt") => smallvec![(Load, field(0, 6), 63)],
            (_, "_storecnt") => smallvec![(Store, field(0, 6), 63)],
            (_, "_dscnt") => smallvec![(Ds, field(0, 6), 63)],
            (_, "_kmcnt") => smallvec![(Km, field(0, 5), 31)],
            (_, "_asynccnt") => smallvec![(Async, field(0, 6), 63)],
            (_, "_tensorcnt") => smallvec![(Tensor, field(0, 6), 63)],
            (_, "_xcnt") => smallvec![(X, field(0, 6), 63)],
            (_, "_loadcnt_dscnt") => smallvec![(Load, field(8, 6), 63), (Ds, field(0, 6), 63)],
            (_, "_storecnt_dscnt") => smallvec![(Store, field(8, 6), 63), (Ds, field(0, 6), 63)],
            (_, "_alu") => smallvec![(VaVdst, field(12, 4), 15)],
            (_, "_idle") => [Load, Store, Ds, Km, Async, Tensor, X].map(|c| (c, 0, 1))[..].into(),
            _ => SmallVec::new(),
        };
        let waits = fields.into_iter().filter(|&(_, count, none)| count != none);
        waits.map(|(counter, count, _)| (counter, count)).collect()
    }

    /// What this generation's assembly calls `counter`.
    pub fn name(self, counter: Counter) -> &'static str {
        match (self, counter) {
            (Self::Gfx9, Counter::Load | Counter::Store) => "vmcnt",
            (Self::Gfx9, Counter::Ds | Counter::Km) => "lgkmcnt",
            (_, Counter::Load) => "loadcnt",
            (_, Counter::Store) => "storecnt",
            (_, Counter::Ds) => "dscnt",
            (_, Counter::Km) => "kmcnt",
            (_, Counter::Async) => "asynccnt",
            (_, Counter::Tensor) => "tensorcnt",
            (_, Counter::X) => "xcnt",
            (_, Counter::VaVdst) => "va_vdst",
        }
    }
}
