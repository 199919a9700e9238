//! Advice in words.

use gfxlens_analysis::timeline::advice::{self, Topic};
use gfxlens_analysis::timeline::unit::Unit;
use gfxlens_isa::Instruction;
use gfxlens_machine::counters::Counter;
use gfxlens_machine::sharing::LoadPlacement;

use super::stalls::Places;
use super::{Advice, AdviceKind, LoopRecord};

pub(super) fn word(
    advice: &advice::Advice,
    record: &LoopRecord,
    placement: Option<LoadPlacement>,
    places: &Places<'_>,
    instructions: &[&Instruction],
) -> Advice {
    let (count, example) = (advice.instructions, instructions[advice.at].opcode.stem());
    let some = |one: &str, many: &str| format!("{count} {}", if count == 1 { one } else { many });
    let waits = |what| format!("{} for {what}", some("wait", "waits"));
    let (kind, found, remedy) = match advice.topic {
        Topic::Spills => (
            AdviceKind::Spills,
            some("spill store or reload in the loop", "spill stores and reloads in the loop"),
            "Use a smaller tile or allow more registers; `gfxlens regs` shows what holds them",
        ),
        Topic::AgprCopies => (
            AdviceKind::AgprCopies,
            some("AGPR copy in the loop", "AGPR copies in the loop"),
            // With two waves or more, the MFMAs use VGPRs unless those run out.
            match record.kernel.vgprs {
                Some(..=256) => "Use a smaller tile, so that what the VALU touches stays in VGPRs",
                _ => {
                    "Keep what the VALU touches in VGPRs: try waves_per_eu=2, or -mllvm -amdgpu-mfma-vgpr-form"
                }
            },
        ),
        Topic::DrainedLoad(_) => (
            AdviceKind::DrainedPrefetch,
            format!(
                "{example} for 0 drains a prefetch: a load that it waits for is not used until later"
            ),
            "Wait for a higher count, or wait later",
        ),
        Topic::DrainedCopy(_) => (
            AdviceKind::DrainedPrefetch,
            format!(
                "{example} for 0 drains a copy to LDS before any matrix work has overlapped it"
            ),
            "If that is a prefetch, wait for a higher count; if not, copy an iteration ahead",
        ),
        Topic::Waits(Counter::VaVdst) => (
            AdviceKind::VaVdst,
            waits("va_vdst"),
            "Compute addresses and store data earlier, and load into registers that were not just in use",
        ),
        Topic::Waits(Counter::Ds) => (
            AdviceKind::MemoryLatency,
            waits("LDS"),
            "Put more work between an LDS access and its use or barrier",
        ),
        Topic::Waits(Counter::Km) => {
            (AdviceKind::MemoryLatency, waits("scalar loads"), "Load earlier, or before the loop")
        }
        Topic::Waits(Counter::X) => (
            AdviceKind::MemoryLatency,
            waits("address translation"),
            "Overwrite the address registers of an access later",
        ),
        Topic::Waits(Counter::Store) => (
            AdviceKind::MemoryLatency,
            waits("global stores"),
            "Wait for them only where their order matters, or store after the loop",
        ),
        Topic::Waits(_) => (
            AdviceKind::MemoryLatency,
            waits("global memory"),
            "Prefetch further ahead (num_stages in Triton), or let more waves hide it",
        ),
        Topic::LdsQueue => (
            AdviceKind::FullQueue,
            some("LDS access finds its queue full", "LDS accesses find their queue full"),
            match placement {
                _ if record.matrix_instructions == 0 => "Make them fewer and wider",
                Some(LoadPlacement::Grouped) => "Make them fewer and wider, or issue them earlier",
                _ => "Spread them between the matrix instructions, or make them fewer and wider",
            },
        ),
        Topic::GlobalQueue => (
            AdviceKind::FullQueue,
            some(
                "global access or copy finds its queue full",
                "global accesses or copies find their queue full",
            ),
            match placement {
                Some(LoadPlacement::Spread) if record.matrix_instructions > 0 => {
                    "Spread them between the matrix instructions, or load less"
                }
                _ => "Make them fewer and wider",
            },
        ),
        Topic::Exclusive => (
            AdviceKind::MultiCycleValu,
            some(
                "VOPD pair or multi-cycle VALU waits for a window to end",
                "VOPD pairs or multi-cycle VALUs wait for a window to end",
            ),
            "Group them away from the WMMAs, or use one-cycle forms",
        ),
        Topic::Dependences => (
            AdviceKind::Dependences,
            some("instruction waits for an ALU result", "instructions wait for ALU results"),
            "Interleave independent chains",
        ),
        Topic::Nops => (
            AdviceKind::Nops,
            some("nop", "nops"),
            "Independent instructions could keep the same distances",
        ),
        Topic::BehindMatrix => (
            AdviceKind::PackedF32,
            some(
                "packed f32 instruction waits for the matrix unit",
                "packed f32 instructions wait for the matrix unit",
            ),
            "Beside MFMAs, two unpacked ones are quicker: try -fno-slp-vectorize, or group them away from the MFMAs",
        ),
        Topic::Changes => (
            AdviceKind::ScatteredLoads,
            some(
                "change between vector and memory instructions costs a gap",
                "changes between vector and memory instructions each cost a gap",
            ),
            "Group the loads, or let more waves fill the gaps",
        ),
        Topic::RegisterBanks => (
            AdviceKind::RegisterBanks,
            some(
                "instruction may wait for a register bank",
                "instructions may wait for a register bank",
            ),
            "By a rough rule: give an instruction and its neighbours sources whose numbers differ modulo 4",
        ),
        Topic::WgpMode => (
            AdviceKind::WgpMode,
            "LDS limits the loop, and in WGP mode all four SIMDs share its rate".into(),
            "Try -mcumode, or read less: give each wave a larger tile",
        ),
        Topic::Limit(Unit::Scalar) => (
            AdviceKind::LimitingUnit,
            some("scalar instruction limits the loop", "scalar instructions limit the loop"),
            "Unroll it, or compute addresses and conditions before it",
        ),
        Topic::Limit(Unit::Lds) => (
            AdviceKind::LimitingUnit,
            some("LDS access limits the loop", "LDS accesses limit the loop"),
            match record.has_costly_conflicts() {
                true => {
                    "Bank conflicts slow them: `gfxlens memory` shows a layout that avoids those"
                }
                false => {
                    "No order helps: make them wider, or reuse more in registers with a larger tile for each wave"
                }
            },
        ),
        Topic::Limit(_) => (
            AdviceKind::LimitingUnit,
            some("global access limits the loop", "global accesses limit the loop"),
            "No order helps: move fewer bytes, or share them through LDS with a larger tile",
        ),
    };
    Advice {
        kind,
        location: places.location(advice.at),
        instructions: count,
        cycles: advice.clocks,
        message: format!("{found}. {remedy}"),
    }
}
