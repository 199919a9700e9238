//! What the timeline knows of a GPU besides its matrix instructions.

use gfxlens_isa::{Flags, Instruction};
use gfxlens_target::Gpu;

use crate::counters::Scheme;
use crate::matrix::{CLOCKS_PER_PASS, Forms};
use crate::pattern::matches_any;

/// The most operations that a queue can be set to hold. No counter counts further.
pub const MAX_IN_FLIGHT: u8 = 64;

/// The constants of the memory system, the least certain part of the model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
}

/// The defaults of AMD's static simulator in Triton 3.9.0, found by running it.
const GFX1250_MEMORY: Memory = Memory {
    global_latency_clocks: 500,
    lds_latency_clocks: 50,
    lds_store_latency_clocks: 8,
    scalar_latency_clocks: 20,
    tensor_latency_clocks: 320,
    translation_latency_clocks: 65,
    va_vdst_multiplier: 4,
    global_in_flight: 16,
    lds_in_flight: 16,
    tensor_in_flight: 4,
};

/// LLVM's scheduling model of gfx942: 80 and 5 passes. The queues are as long as the counters count.
const CDNA_MEMORY: Memory = Memory {
    global_latency_clocks: 320,
    lds_latency_clocks: 20,
    lds_store_latency_clocks: 20,
    scalar_latency_clocks: 20,
    global_in_flight: 63,
    lds_in_flight: 15,
    ..GFX1250_MEMORY
};

/// In steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Cost {
    /// Until its unit takes another instruction.
    pub unit: u8,
    /// Until its result can be read.
    pub latency: u8,
}

const fn cost(unit: u8, latency: u8) -> Cost {
    Cost { unit, latency }
}

/// From LLVM 24's `GFX1250SpeedModel` and repeat rates, which AMD's simulator uses. Those omit some
/// f64 instructions, which here cost what the others do. The first row that matches holds.
#[rustfmt::skip]
const GFX1250_COSTS: &[(&[&str], Cost)] = &[
    (&["s_*f32*", "s_*f16"], cost(1, 4)),
    (&["v_rcp_f64", "v_rsq_f64", "v_sqrt_f64"], cost(32, 38)),
    (&["v_*_f64*", "v_mul_u64", "v_max_*64", "v_min_*64"], cost(32, 37)),
    (&["v_cvt_scale*_pk16_*"], cost(8, 5)),
    (&["v_cvt_scale*_pk8_*", "v_perm_pk16_*", "v_mqsad_pk_u16_u8"], cost(4, 5)),
    (&["v_mqsad_u32_u8", "v_qsad_pk_u16_u8"], cost(4, 6)),
    (&["v_mul_lo_u32", "v_mul_hi_u32", "v_mul_hi_i32", "v_mad_u32", "v_mad_nc_*"], cost(4, 8)),
    (&["v_mad_co_*"], cost(1, 8)),
    (&["v_add_co_*", "v_sub*_co_*", "v_lshl_add_u64", "v_permlane16_swap_b32"], cost(2, 5)),
    (&["v_cmp_gt_*64", "v_cmp_lt_*64", "v_cmpx_*64", "v_lshlrev_b64", "v_sub_nc_u64"], cost(1, 6)),
    (&["v_cmp_*64", "v_add_nc_u64", "v_*shrrev_*64", "v_mov_b64", "v_swap*"], cost(2, 6)),
];

/// How one wave issues its instructions.
#[derive(Debug)]
pub(super) struct Pipeline {
    pub scheme: Scheme,
    /// A wave issues at most one instruction in a step.
    pub clocks_per_step: u32,
    pub memory: Memory,
    /// The rules of AMD's simulator: the SALU waits for a VALU that names an SGPR, a TRANS fills two
    /// slots of a window, and `s_nop N` takes one step whatever N is.
    pub has_simulator: bool,
    costs: &'static [(&'static [&'static str], Cost)],
    salu: Cost,
    pub valu: Cost,
    vopd: Cost,
    trans: Cost,
}

const GFX1250: Pipeline = Pipeline {
    scheme: Scheme::Gfx12,
    clocks_per_step: 1,
    memory: GFX1250_MEMORY,
    has_simulator: true,
    costs: GFX1250_COSTS,
    salu: cost(1, 2),
    valu: cost(1, 5),
    vopd: cost(2, 5),
    trans: cost(2, 8),
};

/// LLVM's scheduling model of gfx942.
const CDNA: Pipeline = Pipeline {
    scheme: Scheme::Gfx9,
    clocks_per_step: CLOCKS_PER_PASS,
    memory: CDNA_MEMORY,
    has_simulator: false,
    costs: &[],
    salu: cost(1, 1),
    valu: cost(1, 1),
    vopd: cost(1, 1),
    trans: cost(1, 4),
};

impl Pipeline {
    /// Of a scalar or vector ALU instruction that is no matrix instruction.
    pub fn cost(&self, instruction: &Instruction) -> Cost {
        if instruction.dual.is_some() {
            return self.vopd;
        }
        self.cost_of(instruction.opcode.stem(), instruction.opcode.flags)
    }

    fn cost_of(&self, stem: &str, flags: Flags) -> Cost {
        match self.costs.iter().find(|(mnemonics, _)| matches_any(mnemonics, stem)) {
            Some(&(_, cost)) => cost,
            None if flags.contains(Flags::TRANS) => self.trans,
            None if flags.contains(Flags::VALU) => self.valu,
            None => self.salu,
        }
    }
}

/// For how long an ALU instruction keeps its unit on gfx1250.
pub(crate) fn gfx1250_unit_cycles(instruction: &Instruction) -> u8 {
    GFX1250.cost(instruction).unit
}

/// A GPU whose matrix instructions have a known timing.
#[derive(Clone, Copy)]
pub struct Machine {
    pub(super) forms: Forms,
    /// `None` if only the time of the matrix unit is known.
    pub(super) pipeline: Option<&'static Pipeline>,
    /// Whether a WMMA keeps the VALU from other work.
    pub(super) shares_valu: bool,
}

impl Machine {
    /// `None` if the GPU is not modelled at all.
    pub fn of(gpu: &Gpu) -> Option<Self> {
        let (pipeline, shares_valu) = match gpu.isa_version() {
            (9, ..) => (Some(&CDNA), false),
            (12, 5, 0) => (Some(&GFX1250), false),
            (12, 5, _) => (None, false),
            _ => (None, true),
        };
        Some(Self { forms: Forms::of(gpu)?, pipeline, shares_valu })
    }

    /// The default constants. `None` if there is no timeline, but only the time of the matrix unit.
    pub fn memory(self) -> Option<Memory> {
        self.pipeline.map(|pipeline| pipeline.memory)
    }

    /// The length of a window's step. `None` if there is no timeline.
    pub fn clocks_per_step(self) -> Option<u32> {
        self.pipeline.map(|pipeline| pipeline.clocks_per_step)
    }

    /// Whether AMD's simulator models this GPU, so that its way of counting is a choice.
    pub fn has_simulator(self) -> bool {
        self.pipeline.is_some_and(|pipeline| pipeline.has_simulator)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_vector_instruction_costs_what_llvms_tables_say() {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/data/timeline/valu.csv");
        let table = std::fs::read_to_string(path).unwrap();
        assert!(table.lines().count() > 600);
        for row in table.lines().skip(1) {
            let (stem, expected) = row.split_once(',').unwrap();
            let flags = if expected == "2,8" { Flags::TRANS } else { Flags::VALU };
            let Cost { unit, latency } = GFX1250.cost_of(stem, flags);
            assert_eq!(format!("{unit},{latency}"), expected, "{stem}");
        }
    }
}
