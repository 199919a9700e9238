//! Rounding f32 or f16 to an 8-bit float in software.

use gfxlens_machine::Computation::{
    Add, And, AndOr, BitField, Compare, Copy, MinMax, Or, Select, ShiftRight, Subtract, Xor,
};
use gfxlens_machine::Fp8Format;

use super::rounding::{self, Rounding};
use crate::Language::{Hip, Triton};
use crate::{Cure, Form, Match, Search};

/// The lowest bit of an f32 that e4m3 and e5m2 keep.
const LOWEST_KEPT_BITS: [u32; 2] = [20, 21];

/// The lowest bit of an f16 that e4m3 keeps.
const LOWEST_KEPT_F16_BIT: u32 = 7;
const F16_MAGNITUDE: u32 = 0x7fff;

/// Triton's converter, the longest known, has about 30 for each value.
const MAX_INSTRUCTIONS: usize = 36;

pub(super) const EXPLANATION: &str = "gfx942 converts to the FNUZ formats of FP8 in hardware, and gfx950 \
    and gfx12 to the OCP formats. Any other conversion takes up to 30 instructions for each value. It is \
    recognised as the sum of a value, its bit 20 and 0x7ffff, its bit 21 and 0xfffff or, \
    for an f16, its bit 7 and 0x3f.";

pub(super) fn describe(_: Form) -> &'static str {
    "values are rounded to FP8 in software"
}

const OTHER_FORMAT: &str = "the format or the treatment of overflow may differ";

const BY_HAND: &str = "\
unsigned bits = __builtin_bit_cast(unsigned, x[i]), a = bits & 0x7fffffff;
a += 0x7ffff + (a >> 20 & 1);
((char *)y)[i] = (bits >> 24 & 0x80) | ((a >> 20) - (120 << 3) & 0x7f);";

const BY_BUILTIN: &str = "((char *)y)[i] = __builtin_amdgcn_cvt_pk_fp8_f32(x[i], x[i], 0, false);";

pub(super) const CURES: &[Cure] = &[
    Cure::new(
        Hip,
        "use this GPU's own format, FNUZ, with __builtin_amdgcn_cvt_pk_fp8_f32",
        BY_HAND,
        BY_BUILTIN,
    )
    .when(|_, gpu| gpu.fp8 == Some(Fp8Format::Fnuz))
    .changing(OTHER_FORMAT),
    Cure::new(
        Hip,
        "use this GPU's own format, OCP, with __builtin_amdgcn_cvt_pk_fp8_f32",
        BY_HAND,
        BY_BUILTIN,
    )
    .when(|_, gpu| gpu.fp8 == Some(Fp8Format::Ocp))
    .changing(OTHER_FORMAT),
    Cure::new(
        Triton,
        "use this GPU's own format, tl.float8e4b8",
        "y = x.to(tl.float8e4nv)",
        "y = x.to(tl.float8e4b8)",
    )
    .when(|_, gpu| gpu.fp8 == Some(Fp8Format::Fnuz))
    .changing(OTHER_FORMAT),
    Cure::new(
        Triton,
        "use this GPU's own format, tl.float8e4nv",
        "y = x.to(tl.float8e4b8)",
        "y = x.to(tl.float8e4nv)",
    )
    .when(|_, gpu| gpu.fp8 == Some(Fp8Format::Ocp) && gpu.converts_to_bf16)
    .changing(OTHER_FORMAT),
    // On RDNA 4, Triton converts even to OCP in software.
    Cure::new(
        Triton,
        "convert to OCP with v_cvt_pk_fp8_f32 in tl.inline_asm_elementwise",
        "y = x.to(tl.float8e4nv)",
        "y = tl.inline_asm_elementwise(\n    \"v_cvt_pk_fp8_f32 $0, $1, $1\", \"=v,v\", [x], tl.int32, True, 1\n).to(tl.int8)",
    )
    .when(|_, gpu| gpu.fp8 == Some(Fp8Format::Ocp) && !gpu.converts_to_bf16)
    .changing(OTHER_FORMAT),
];

pub(super) fn find(search: &Search<'_>) -> Vec<Match> {
    let steps =
        [Add, Subtract, And, Or, AndOr, Xor, ShiftRight, BitField, MinMax, Compare, Select, Copy];
    let complete = |Rounding { sum, mut region, .. }| {
        region.spread(sum, &steps, MAX_INSTRUCTIONS);
        region.into_match(Form::Plain, sum)
    };
    // The compiler folds the change of the exponent's bias into the constant.
    let roundings = |bit| rounding::find(&search.graph, bit, |_| true);
    // Integers are rounded at so low a bit too, but not after the sign of an f16 was cleared.
    let is_magnitude = |rounding: &Rounding<'_>| {
        let mask = search.graph.made_by(rounding.masked, And);
        mask.is_some_and(|mask| search.graph.has_constant(mask, &[F16_MAGNITUDE]))
    };
    let from_f16 = roundings(LOWEST_KEPT_F16_BIT).filter(is_magnitude);
    LOWEST_KEPT_BITS.into_iter().flat_map(roundings).chain(from_f16).map(complete).collect()
}
