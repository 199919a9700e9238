//! The choices of a timeline.

use gfxlens_machine::timing::{MAX_IN_FLIGHT, Memory};
use serde::Serialize;

use crate::scan::ScanOptions;
use crate::sources::Frames;

/// Which instructions count in which wait counter on gfx1250. Other GPUs have only the ISA's way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Counters {
    /// As the ISA says.
    #[default]
    Isa,
    /// As AMD's static simulator counts, which also means its second iteration and not the mean.
    Simulator,
}

/// A named set of memory constants.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum MemorySet {
    /// Those that measurements suggest or, on gfx1250, those of AMD's simulator.
    #[default]
    Default,
    /// Global latency 50, LDS latency 20 and a `va_vdst` multiplier of 1.
    Fast,
}

macro_rules! constants {
    ($($(#[$doc:meta])* $name:ident: $type:ty,)*) => {
        /// Constants of the memory system. In options, `None` keeps that of the named set.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
        #[cfg_attr(test, derive(schemars::JsonSchema))]
        #[non_exhaustive]
        pub struct MemoryConstants {
            $($(#[$doc])* pub $name: Option<$type>,)*
        }

        impl MemoryConstants {
            pub(super) fn of(memory: Memory) -> Self {
                Self { $($name: Some(memory.$name),)* }
            }

            fn over(self, set: Memory) -> Memory {
                Memory { $($name: self.$name.unwrap_or(set.$name),)* }
            }
        }
    };
}

constants! {
    /// Of a global load, store or async copy.
    global_latency_clocks: u16,
    /// Of an LDS instruction that reads.
    lds_latency_clocks: u16,
    /// Of an LDS store.
    lds_store_latency_clocks: u16,
    /// Of a scalar load.
    scalar_latency_clocks: u16,
    /// Of a tensor copy.
    tensor_latency_clocks: u16,
    /// Until an address is translated and leaves `xcnt`.
    translation_latency_clocks: u16,
    /// A vector instruction leaves `va_vdst` after this many times its latency.
    va_vdst_multiplier: u8,
    /// The global loads, stores and async copies that can be in flight. It is kept within 1 to 64.
    global_in_flight: u8,
    /// The LDS instructions that can be in flight, from 1 to 64.
    lds_in_flight: u8,
    /// The tensor copies that can be in flight, from 1 to 64.
    tensor_in_flight: u8,
}

/// The most barriers that the halves of a workgroup can be set apart.
pub const MAX_STAGGER: u32 = 8;

/// What to model, and under which assumptions.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct TimelineOptions {
    /// The kernels.
    pub scan: ScanOptions,
    /// Only the loops with one of these labels; all if there is none.
    pub loops: Vec<String>,
    /// Which source line an inlined instruction is charged to.
    pub frames: Frames,
    /// The basis of the cycles and stalls. Advice always rests on the ISA's counters.
    pub counters: Counters,
    /// The memory constants to start from.
    pub memory_set: MemorySet,
    /// The constants to change in `memory_set`.
    pub memory: MemoryConstants,
    /// Whether to fill in [`LoopRecord::annotation`](crate::LoopRecord::annotation).
    pub annotate: bool,
    /// The waves on each SIMD, up to the GPU's slots. By default those of the kernel's occupancy, but one
    /// on gfx1250 and where the occupancy is not known.
    pub waves_per_simd: Option<u32>,
    /// The SIMDs that have waves, if some are idle.
    pub simds: Option<u32>,
    /// How many more barriers one half of a workgroup has passed before the loop, up to
    /// [`MAX_STAGGER`]. By default what the code shows.
    pub stagger: Option<u32>,
    /// Whether a workgroup keeps to one CU of a WGP. By default what the descriptor says, or else not.
    pub cu_mode: Option<bool>,
    /// The lanes of a wave, for code without a descriptor on a GPU that has the choice.
    pub wave_size: Option<u32>,
    /// The passes that each LDS access takes through conflicts of banks, on CDNA and RDNA. By default
    /// those that its addresses show, or else one.
    pub lds_conflict_ways: Option<u8>,
}

impl TimelineOptions {
    pub(super) fn resolve_memory(&self, default: Memory) -> Memory {
        let mut memory = self.memory.over(match self.memory_set {
            MemorySet::Default => default,
            MemorySet::Fast => default.fast(),
        });
        for places in
            [&mut memory.global_in_flight, &mut memory.lds_in_flight, &mut memory.tensor_in_flight]
        {
            *places = (*places).clamp(1, MAX_IN_FLIGHT);
        }
        memory
    }
}
