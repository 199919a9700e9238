//! Correctly rounded f32 division.

use gfxlens_isa::Name;
use gfxlens_machine::Computation::{DivFixup, DivFmas};

use crate::Language::{Hip, Triton};
use crate::region::Region;
use crate::{Cure, Form, Match, Search};

pub(super) const EXPLANATION: &str = "A correctly rounded f32 division takes 11 instructions, where a \
    reciprocal and a product take two. __fdividef, __frcp_rn and plain tl.fdiv do not avoid it. It is \
    recognised by v_div_fmas_f32.";

pub(super) fn describe(form: Form) -> &'static str {
    match form {
        Form::InvariantDivisor => "an exact f32 division has the same divisor in each iteration",
        _ => "an f32 division is rounded exactly",
    }
}

const LAST_BITS: &str = "the last bits, and quotients near the ends of the range";

const VARYING: &str = "y[i] = y[i] / x[i];";

pub(super) const CURES: &[Cure] = &[
    Cure::new(
        Hip,
        "multiply by the reciprocal, made before the loop",
        "y[i] = x[i] / d;",
        "y[i] = x[i] * (1.0f / d);",
    )
    .when(|form, _| form == Form::InvariantDivisor)
    .changing(LAST_BITS),
    Cure::new(
        Hip,
        "multiply by __builtin_amdgcn_rcpf(divisor)",
        VARYING,
        "y[i] = y[i] * __builtin_amdgcn_rcpf(x[i]);",
    )
    .when(|form, _| form == Form::Plain)
    .changing(LAST_BITS),
    Cure::new(Hip, "compile with -fapprox-func", VARYING, "")
        .with_option("-fapprox-func")
        .when(|form, _| form == Form::Plain)
        .changing(LAST_BITS),
    Cure::new(Triton, "multiply by the reciprocal, made before the loop", "y = x / d", "y = x * (1.0 / d)")
        .when(|form, _| form == Form::InvariantDivisor)
        .changing(LAST_BITS),
    Cure::new(
        Triton,
        "use tl.fdiv(a, b, approx=True), which needs Triton 3.9",
        "y = x / (1.0 + x * x)",
        "y = tl.fdiv(x, 1.0 + x * x, approx=True)",
    )
    .when(|form, _| form == Form::Plain)
    .changing(LAST_BITS),
];

pub(super) fn find(search: &Search<'_>) -> Vec<Match> {
    let (graph, function) = (&search.graph, search.subject.function);
    let division = |fmas| {
        let fixup = graph.users_that(fmas, DivFixup).next()?;
        let (divisor, dividend) = (graph[fixup].value(Name::Src1)?, graph[fixup].value(Name::Src2)?);
        let mut region = Region::new(graph, [divisor, dividend]);
        if !region.take(fixup) {
            region.nodes.push(fixup);
        }
        let is_invariant = search.scope.loop_of(graph[fmas].at).is_some_and(|index| {
            let made_in = graph.maker(divisor).map(|node| function.block_of(graph[node].at));
            made_in.is_none_or(|block| !function.is_in_loop(block, index))
        });
        let form = if is_invariant { Form::InvariantDivisor } else { Form::Plain };
        Some(region.into_match(form, fmas))
    };
    graph.all(DivFmas).filter_map(division).collect()
}
