//! How long instructions and memory take. The constants of each GPU are in its file of `gpus`.

use gfxlens_isa::{Flags, Instruction};

use crate::machine::Machine;
use crate::pattern::matches_any;
use crate::sharing::Sharing;

/// The most operations that a queue can be set to hold. No counter counts further.
pub const MAX_IN_FLIGHT: u8 = 64;

/// Most of the traced loops that wait for memory, on CDNA and on RDNA, took no longer than the model gives
/// with this latency.
pub const SLOW_GLOBAL_LATENCY_CLOCKS: u16 = 1500;

/// The constants of the memory system, the least certain part of the model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Memory {
    /// Of a global load, store or async copy.
    pub global_latency_clocks: u16,
    /// Of an LDS instruction that reads.
    pub lds_latency_clocks: u16,
    /// Of an LDS store.
    pub lds_store_latency_clocks: u16,
    /// Of a scalar load.
    pub scalar_latency_clocks: u16,
    /// Of a tensor copy.
    pub tensor_latency_clocks: u16,
    /// Until an address is translated and leaves `xcnt`.
    pub translation_latency_clocks: u16,
    /// A vector instruction leaves `va_vdst` after this many times its latency.
    pub va_vdst_multiplier: u8,
    /// Global loads, stores and async copies share one queue.
    pub global_in_flight: u8,
    /// The LDS queue.
    pub lds_in_flight: u8,
    /// The queue of tensor copies.
    pub tensor_in_flight: u8,
}

impl Memory {
    /// The second named set. A figure that holds under both does not hang on these constants.
    pub fn fast(self) -> Self {
        Self { global_latency_clocks: 50, lds_latency_clocks: 20, va_vdst_multiplier: 1, ..self }
    }

    /// The slow end of a loop's range.
    pub fn slow(self) -> Self {
        Self {
            global_latency_clocks: self.global_latency_clocks.max(SLOW_GLOBAL_LATENCY_CLOCKS),
            ..self
        }
    }
}

/// Register banks, with a cache of VGPRs before each. A register's bank is its number modulo their count,
/// and a bank gives one register in a step.
#[derive(Clone, Copy, Debug)]
pub struct OperandCache {
    /// The banks of VGPRs.
    pub vgpr_banks: usize,
    /// The banks of SGPRs, which have no cache.
    pub sgpr_banks: usize,
    /// The ports of a bank. An instruction's sources take them in turn.
    pub ports: usize,
    /// The VGPRs that each port keeps. The one that was read longest ago goes first.
    pub depth: usize,
}

/// In steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cost {
    /// Until its unit takes another instruction.
    pub unit: u8,
    /// Until its result can be read.
    pub latency: u8,
}

pub(crate) const fn cost(unit: u8, latency: u8) -> Cost {
    Cost { unit, latency }
}

/// The costs of the ALU instructions of a GPU.
#[derive(Debug)]
pub(crate) struct Costs {
    /// The first row that matches holds.
    pub rows: &'static [(&'static [&'static str], Cost)],
    pub salu: Cost,
    pub valu: Cost,
    pub vopd: Cost,
    pub trans: Cost,
}

impl Costs {
    pub fn of(&self, stem: &str, flags: Flags) -> Cost {
        match self.rows.iter().find(|(mnemonics, _)| matches_any(mnemonics, stem)) {
            Some(&(_, cost)) => cost,
            None if flags.contains(Flags::TRANS) => self.trans,
            None if flags.contains(Flags::VALU) => self.valu,
            None => self.salu,
        }
    }
}

/// How one wave issues its instructions.
#[derive(Debug)]
pub struct Pipeline {
    /// A wave issues at most one instruction in a step.
    pub clocks_per_step: u32,
    /// The default constants.
    pub memory: Memory,
    /// Whether the SALU waits for a VALU instruction that names an SGPR.
    pub salu_waits_for_valu: bool,
    /// Whether `s_nop N` takes N+1 steps, and not one.
    pub has_long_nops: bool,
    /// Whether AMD's static simulator models the GPU, so that its way of counting is a choice.
    pub has_simulator: bool,
    /// How waves share a compute unit. `None` if only the rules of that simulator are known.
    pub sharing: Option<&'static Sharing>,
    /// The register banks as that simulator has them.
    pub operand_cache: Option<OperandCache>,
    pub(crate) costs: &'static Costs,
}

impl Pipeline {
    /// That of a plain VALU instruction.
    pub fn valu_cost(&self) -> Cost {
        self.costs.valu
    }
}

impl Machine {
    /// Of a scalar or vector ALU instruction that is no matrix instruction, if the GPU's costs are known.
    #[inline]
    pub fn cost(&self, instruction: &Instruction) -> Option<Cost> {
        let (costs, opcode) = (self.timing?.costs, instruction.opcode);
        Some(match instruction.dual {
            Some(_) => costs.vopd,
            None => *self.costs.get(opcode, || costs.of(opcode.stem(), opcode.flags)),
        })
    }
}
