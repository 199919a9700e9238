//! The wait states after an MFMA, from `checkMAIHazards90A` and `checkMAIVALUHazards` in LLVM's
//! `GCNHazardRecognizer.cpp`.

use gfxlens_isa::{Flags, Name};

use crate::effects::Described;
use crate::hazards::{Pair, Severity};
use crate::machine::Machine;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    /// From gfx942 on, inputs of less than 32 bits. On gfx90a, all but f64.
    Xdl,
    /// From gfx942 on, f32 inputs.
    Sgemm,
    F64Small,
    F64Large,
}

struct Mfma {
    class: Class,
    passes: u8,
    /// The generation: 2 for gfx90a, 3 for gfx942 and 4 for gfx950.
    cdna: u8,
}

impl Mfma {
    fn of(mfma: Described<'_>, machine: &Machine, cdna: u8) -> Self {
        let instruction = mfma.instruction;
        let class = match instruction.mnemonic().strip_prefix("v_mfma_f64_") {
            Some(shape) if shape.starts_with("4x4") => Class::F64Small,
            Some(_) => Class::F64Large,
            None if cdna == 2 || instruction.is(Flags::XDL) => Class::Xdl,
            None => Class::Sgemm,
        };
        Self { class, passes: machine.passes(instruction), cdna }
    }

    fn is_f64(&self) -> bool {
        matches!(self.class, Class::F64Small | Class::F64Large)
    }

    /// gfx950 needs one more after all but its shortest MFMAs.
    fn extra(&self) -> u8 {
        (self.cdna == 4 && self.passes > 2).into()
    }

    fn until_written(&self, f64_small: u8, f64_large: u8) -> u8 {
        match self.class {
            Class::Xdl => self.passes + 3 + self.extra(),
            Class::Sgemm => self.passes + 2,
            Class::F64Small => f64_small,
            Class::F64Large => f64_large,
        }
    }

    /// Until `next` may read a part of the result as its C.
    fn until_addend_of(&self, next: &Self) -> u8 {
        let is_gfx950 = self.cdna == 4;
        match (self.class, next.class) {
            (Class::Xdl, _) if self.cdna == 2 => self.passes + u8::from(next.is_f64()),
            (Class::Xdl, Class::Xdl) => self.passes + 1 + u8::from(is_gfx950),
            (Class::Xdl, _) => self.passes + 1 + self.extra(),
            (_, Class::Xdl) => 0,
            (Class::Sgemm, _) => self.passes,
            (Class::F64Small, _) => 4,
            (Class::F64Large, _) if is_gfx950 => 17,
            (Class::F64Large, _) => 9,
        }
    }
}

/// M1, M5 and M12.
pub(super) fn result_read<const CDNA: u8>(producer: Described<'_>, machine: &Machine) -> u8 {
    Mfma::of(producer, machine, CDNA).until_written(6, if CDNA == 4 { 19 } else { 11 })
}

/// M2.
pub(super) fn result_stored<const CDNA: u8>(producer: Described<'_>, machine: &Machine) -> u8 {
    Mfma::of(producer, machine, CDNA).until_written(9, 18)
}

/// M3.
pub(super) fn result_overwritten<const CDNA: u8>(producer: Described<'_>, machine: &Machine) -> u8 {
    Mfma::of(producer, machine, CDNA).until_written(6, 11)
}

/// M4. Where C is the result, as in the sparse forms, M3 asks for more.
pub(super) fn addend_overwritten<const CDNA: u8>(producer: Described<'_>, machine: &Machine) -> u8 {
    let mfma = Mfma::of(producer, machine, CDNA);
    let is_apart = producer.instruction.register(Name::Accumulator)
        != producer.instruction.register(Name::Dst);
    if mfma.class == Class::Xdl && is_apart { mfma.passes.saturating_sub(1) } else { 0 }
}

pub(super) fn is_same_tuple(pair: &Pair<'_>) -> bool {
    pair.producer.instruction.register(Name::Dst) == Some(pair.touched)
}

fn overlapped<const CDNA: u8>(pair: &Pair<'_>) -> u8 {
    Mfma::of(pair.producer, pair.machine, CDNA).until_addend_of(&Mfma::of(
        pair.consumer,
        pair.machine,
        CDNA,
    ))
}

/// M6.
pub(super) fn partly_as_addend<const CDNA: u8>(pair: &Pair<'_>, _reach: u8) -> u8 {
    if is_same_tuple(pair) { 0 } else { overlapped::<CDNA>(pair) }
}

/// M6 as llvm/llvm-project#218363 would have it.
pub(super) fn as_addend_of_another_opcode<const CDNA: u8>(pair: &Pair<'_>, _reach: u8) -> u8 {
    let differs =
        pair.producer.instruction.opcode.stem() != pair.consumer.instruction.opcode.stem();
    if is_same_tuple(pair) && differs { overlapped::<CDNA>(pair) } else { 0 }
}

/// The case of M6 that the CDNA3 guide has and LLVM lacks.
pub(super) fn f32_partly_as_xdl_addend(pair: &Pair<'_>, passes: u8) -> u8 {
    let [first, next] = [pair.producer, pair.consumer].map(|each| Mfma::of(each, pair.machine, 3));
    let applies = (first.class, next.class) == (Class::Sgemm, Class::Xdl) && !is_same_tuple(pair);
    if applies { passes } else { 0 }
}

/// The most that M7 asks.
pub(super) fn chain_reach<const CDNA: u8>(producer: Described<'_>, machine: &Machine) -> u8 {
    match Mfma::of(producer, machine, CDNA) {
        Mfma { class: Class::F64Small, .. } => 4,
        Mfma { passes: 2, cdna, .. } if cdna != 2 => 2,
        _ => 0,
    }
}

/// M7.
pub(super) fn wholly_as_addend<const CDNA: u8>(pair: &Pair<'_>, reach: u8) -> u8 {
    let is_small_f64 =
        |instruction| Mfma::of(instruction, pair.machine, CDNA).class == Class::F64Small;
    let applies =
        is_same_tuple(pair) && (!is_small_f64(pair.producer) || is_small_f64(pair.consumer));
    if applies { reach } else { 0 }
}

/// LLVM pads to 20 from nothing, but looks back only 19.
pub(super) fn nineteen_of_twenty(pair: &Pair<'_>, needed: u8) -> Option<Severity> {
    ((pair.found, needed) == (19, 20)).then_some(Severity::Warning)
}
