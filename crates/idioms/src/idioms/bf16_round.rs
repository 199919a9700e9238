//! Rounding f32 to bf16 in software.

use gfxlens_machine::Computation::{And, Compare, Copy, Or, Select, ShiftRight};

use super::rounding::{self, Rounding};
use crate::Language::{Hip, Triton};
use crate::{Cure, Form, Match, Search};

const EXPONENT_MASK: u32 = 0x7f80_0000;

/// ROCm's headers set the lowest bit of the result in a NaN that would lose its payload.
const LOWEST_BF16_BIT: u32 = 0x1_0000;

pub(super) const EXPLANATION: &str = "Only gfx950 and gfx1250 round f32 to bf16 in one instruction. \
    Elsewhere each value takes four or five, and about ten as ROCm's headers write it. It is recognised \
    as the sum of a value, its bit 16 and 0x7fff.";

pub(super) fn describe(form: Form) -> &'static str {
    match form {
        Form::Header => "f32 is rounded to bf16 in software, with a separate path for NaN",
        _ => "f32 is rounded to bf16 in software",
    }
}

const TOWARD_ZERO: &str = "values are rounded toward zero, which biases sums";

const BY_HEADER: &str = "\
unsigned bits = __builtin_bit_cast(unsigned, x[i]);
if (~bits & 0x7f800000) bits += 0x7fff + (bits >> 16 & 1);
else if (bits & 0xffff) bits |= 0x10000;
((unsigned short *)y)[i] = bits >> 16;";

pub(super) const CURES: &[Cure] = &[
    Cure::new(
        Hip,
        "cast to __bf16, which this GPU converts to in one instruction",
        BY_HEADER,
        "((__bf16 *)y)[i] = (__bf16)x[i];",
    )
    .when(|_, gpu| gpu.converts_to_bf16),
    Cure::new(
        Hip,
        "cast to __bf16, which rounds alike in fewer instructions",
        BY_HEADER,
        "((__bf16 *)y)[i] = (__bf16)x[i];",
    )
    .when(|form, gpu| form == Form::Header && !gpu.converts_to_bf16),
    Cure::new(
        Hip,
        "if the error allows, truncate: take the high 16 bits",
        "((__bf16 *)y)[i] = (__bf16)x[i];",
        "((unsigned short *)y)[i] = __builtin_bit_cast(unsigned, x[i]) >> 16;",
    )
    .when(|_, gpu| !gpu.converts_to_bf16)
    .changing(TOWARD_ZERO),
    Cure::new(
        Triton,
        "use .to(tl.bfloat16), which this GPU does in one instruction",
        "bits = x.to(tl.uint32, bitcast=True)\ny = ((bits + 0x7FFF + (bits >> 16 & 1)) >> 16).to(tl.uint16)",
        "y = x.to(tl.bfloat16)",
    )
    .when(|_, gpu| gpu.converts_to_bf16),
    Cure::new(
        Triton,
        "if the error allows, truncate: .to(tl.bfloat16, fp_downcast_rounding=\"rtz\")",
        "y = x.to(tl.bfloat16)",
        "y = x.to(tl.bfloat16, fp_downcast_rounding=\"rtz\")",
    )
    .when(|_, gpu| !gpu.converts_to_bf16)
    .changing(TOWARD_ZERO),
];

pub(super) fn find(search: &Search<'_>) -> Vec<Match> {
    let graph = &search.graph;
    let complete = |Rounding { sum, value, mut region, .. }| {
        region.spread(sum, &[Select, Compare, Or, And, ShiftRight, Copy], 4);
        let mut form = Form::Plain;
        for user in graph.users_of(value) {
            let is_of_header = match graph[user].computes {
                And => graph.has_constant(user, &[EXPONENT_MASK]),
                Or => graph.has_constant(user, &[LOWEST_BF16_BIT]),
                _ => false,
            };
            if is_of_header && region.take(user) {
                form = Form::Header;
                region.spread(user, &[Select, Compare, And], 3);
            }
        }
        region.into_match(form, sum)
    };
    rounding::find(graph, 16, |bias| bias == 0).map(complete).collect()
}
