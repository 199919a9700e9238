//! The options of `timeline`.

use clap::{Args, ValueEnum, value_parser};
use gfxlens_machine::timing::MAX_IN_FLIGHT;
use gfxlens_target::WaveSize;

use crate::cli::arguments::{Format, FramesChoice, KernelArguments};
use crate::cli::occupancy::parse_wave_size;
use crate::cli::source_text::SourceArguments;
use crate::timeline::MAX_STAGGER;
use crate::{Counters, MemoryConstants, MemorySet, TimelineOptions};

#[derive(Clone, Copy, ValueEnum)]
enum CountersChoice {
    /// As the ISA says
    Isa,
    /// As AMD's static simulator counts, to compare with it
    Simulator,
}

#[derive(Clone, Copy, ValueEnum)]
enum MemoryChoice {
    /// Those that measurements suggest or, on gfx1250, those of AMD's simulator
    Default,
    /// Global latency 50, LDS latency 20, va_vdst multiplier 1
    Fast,
}

fn places() -> clap::builder::RangedI64ValueParser<u8> {
    value_parser!(u8).range(1..=i64::from(MAX_IN_FLIGHT))
}

#[derive(Args)]
#[command(next_help_heading = "Memory constants")]
struct MemoryArguments {
    /// The set to start from
    #[arg(long, value_name = "SET", default_value = "default")]
    memory: MemoryChoice,
    /// Of a global access or async copy [default: 320; on gfx1250 500]
    #[arg(long, value_name = "CYCLES")]
    global_latency: Option<u16>,
    /// Of an LDS load [default: by GPU, 31 to 50]
    #[arg(long, value_name = "CYCLES")]
    lds_latency: Option<u16>,
    /// Of an LDS store [default: by GPU, 8 to 48]
    #[arg(long, value_name = "CYCLES")]
    lds_store_latency: Option<u16>,
    /// Of a scalar load [default: by GPU, 20 to 48]
    #[arg(long, value_name = "CYCLES")]
    scalar_latency: Option<u16>,
    /// Of a tensor copy [default: 320]
    #[arg(long, value_name = "CYCLES")]
    tensor_latency: Option<u16>,
    /// Until an access leaves xcnt [default: 65]
    #[arg(long, value_name = "CYCLES")]
    translation_latency: Option<u16>,
    /// A vector instruction leaves va_vdst after N times its latency [default: 4]
    #[arg(long, value_name = "N")]
    va_vdst_multiplier: Option<u8>,
    /// The global accesses and async copies that a wave can have in flight [default: 63; on gfx1250 16]
    #[arg(long, value_name = "N", value_parser = places())]
    global_in_flight: Option<u8>,
    /// The LDS instructions that a wave can have in flight [default: by GPU, 15 to 63]
    #[arg(long, value_name = "N", value_parser = places())]
    lds_in_flight: Option<u8>,
    /// The tensor copies that can be in flight [default: 4]
    #[arg(long, value_name = "N", value_parser = places())]
    tensor_in_flight: Option<u8>,
}

#[derive(Args)]
#[command(next_help_heading = "Waves")]
struct WaveArguments {
    /// The waves on each SIMD [default: the kernel's occupancy; 1 on gfx1250 and without a descriptor]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=20))]
    waves: Option<u32>,
    /// The barriers between the halves of a workgroup, as in ping-pong [default: from the code]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(..=i64::from(MAX_STAGGER)))]
    stagger: Option<u32>,
    /// On RDNA, keep each workgroup to one CU, as -mcumode does [default: from the descriptor]
    #[arg(long)]
    cu_mode: bool,
    /// 32 or 64, for code without a descriptor [default: what the code shows]
    #[arg(long, value_name = "N", value_parser = parse_wave_size)]
    wave_size: Option<WaveSize>,
    /// The SIMDs that have waves, if some are idle [default: all]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=4))]
    simds: Option<u32>,
    /// Let each LDS access take N passes, as a conflict of banks does [default: what its addresses show, or 1]
    #[arg(long, value_name = "N", value_parser = value_parser!(u8).range(1..=64))]
    lds_conflict_ways: Option<u8>,
}

#[derive(Args)]
pub(in crate::cli) struct Arguments {
    #[command(flatten)]
    pub(super) kernels: KernelArguments,
    /// Only the loop with this label or address, as the output names it. May be repeated
    #[arg(long = "loop", value_name = "LABEL")]
    pub(super) loops: Vec<String>,
    #[command(flatten)]
    pub(super) source: SourceArguments,
    /// Also list every instruction with its cycle, window stage and stall
    #[arg(long)]
    pub(super) annotate: bool,
    /// Explain every loop, with every row of its tables
    #[arg(long)]
    pub(super) all: bool,
    /// Which instructions count in which wait counter on gfx1250
    #[arg(long, value_name = "WHOSE", default_value = "isa")]
    counters: CountersChoice,
    /// Which source line an inlined instruction is charged to
    #[arg(long, value_name = "WHICH", default_value = "own")]
    frames: FramesChoice,
    /// The output format
    #[arg(long, default_value = "text")]
    pub(super) format: Format,
    /// Add the C++ name to JSON records
    #[arg(long)]
    demangle: bool,
    #[command(flatten)]
    waves: WaveArguments,
    #[command(flatten)]
    memory: MemoryArguments,
}

impl Arguments {
    pub(super) fn options(&self) -> TimelineOptions {
        let (memory, waves) = (&self.memory, &self.waves);
        TimelineOptions {
            scan: self.kernels.options(self.demangle),
            loops: self.loops.clone(),
            frames: self.frames.into(),
            counters: match self.counters {
                CountersChoice::Isa => Counters::Isa,
                CountersChoice::Simulator => Counters::Simulator,
            },
            memory_set: match memory.memory {
                MemoryChoice::Default => MemorySet::Default,
                MemoryChoice::Fast => MemorySet::Fast,
            },
            memory: MemoryConstants {
                global_latency_clocks: memory.global_latency,
                lds_latency_clocks: memory.lds_latency,
                lds_store_latency_clocks: memory.lds_store_latency,
                scalar_latency_clocks: memory.scalar_latency,
                tensor_latency_clocks: memory.tensor_latency,
                translation_latency_clocks: memory.translation_latency,
                va_vdst_multiplier: memory.va_vdst_multiplier,
                global_in_flight: memory.global_in_flight,
                lds_in_flight: memory.lds_in_flight,
                tensor_in_flight: memory.tensor_in_flight,
            },
            annotate: self.annotate,
            waves_per_simd: waves.waves,
            simds: waves.simds,
            stagger: waves.stagger,
            cu_mode: waves.cu_mode.then_some(true),
            wave_size: waves.wave_size.map(WaveSize::lanes),
            lds_conflict_ways: waves.lds_conflict_ways,
        }
    }
}
