//! The f32 exponential and logarithm in extended precision.

use gfxlens_isa::Name;
use gfxlens_machine::Computation::{
    self, Compare, Exp, FloatAdd, FloatMultiply, FloatMultiplyAdd, Ldexp, Log, Select,
};

use super::denorm_scale;
use crate::Language::{Hip, Triton};
use crate::graph::{Graph, NodeId, ValueId};
use crate::region::Region;
use crate::{Cure, Form, Match, Search};

/// What f32 loses of log2(e) and log2(10), and of log2(e) where LLVM splits it for want of a fast FMA.
const EXP_TAILS: [u32; 3] = [0x32a5_705f, 0x3397_9a37, 0x39a3_b295];

/// The same for ln(2) and log10(2).
const LOG_TAILS: [u32; 3] = [0x3377_d1cf, 0x3284_fbcf, 0x3805_fdf4];

/// The tail is at most this many operations from the transcendental.
const MAX_STEPS: usize = 4;

pub(super) const EXPLANATION: &str = "The hardware has exp2 and log2. expf and logf change the base in \
    extended precision and check the range, which takes about 13 instructions instead of two. tanhf, erff \
    and powf contain them too, and __logf does not avoid it. It is recognised by a product with the low \
    part of the base's logarithm, such as 0x32a5705f or 0x3377d1cf.";

pub(super) fn describe(form: Form) -> &'static str {
    match form {
        Form::Log => "a logarithm is computed in extended precision",
        _ => "an exponential is computed in extended precision",
    }
}

const LOW_BITS: &str = "the low bits, and denormals become 0";

pub(super) const CURES: &[Cure] = &[
    Cure::new(
        Hip,
        "use __expf, and write tanhf and the like with it",
        "y[i] = expf(x[i]);",
        "y[i] = __expf(x[i]);",
    )
    .when(|form, _| form == Form::Plain)
    .changing(LOW_BITS),
    Cure::new(
        Hip,
        "use __builtin_amdgcn_logf(x) * 0.69314718f for the natural logarithm",
        "y[i] = logf(x[i]);",
        "y[i] = __builtin_amdgcn_logf(x[i]) * 0.69314718f;",
    )
    .when(|form, _| form == Form::Log)
    .changing(LOW_BITS),
    Cure::new(Triton, "use tl.exp2(x * 1.44269504)", "y = libdevice.exp(x)", "y = tl.exp2(x * 1.44269504)")
        .when(|form, _| form == Form::Plain)
        .changing(LOW_BITS),
    Cure::new(Triton, "use tl.log2(x) * 0.69314718", "y = tl.log(x)", "y = tl.log2(x) * 0.69314718")
        .when(|form, _| form == Form::Log)
        .changing("the low bits"),
];

fn is_step(computes: Computation) -> bool {
    matches!(computes, FloatAdd | FloatMultiply | FloatMultiplyAdd)
}

/// What is multiplied by one of `EXP_TAILS` on the way to `value`.
fn argument(graph: &Graph<'_>, value: ValueId, steps: usize) -> Option<ValueId> {
    let node = graph.maker(value).filter(|&node| steps > 0 && is_step(graph[node].computes))?;
    let earlier = || graph[node].inputs().find_map(|value| argument(graph, value, steps - 1));
    graph.beside_float(node, &EXP_TAILS).or_else(earlier)
}

pub(super) fn find(search: &Search<'_>) -> Vec<Match> {
    let graph = &search.graph;
    let exponential = |exp: NodeId| {
        let x = argument(graph, graph[exp].value(Name::Src0)?, MAX_STEPS)?;
        let mut region = Region::new(graph, [x]);
        if !region.take(exp) {
            region.nodes.push(exp);
        }
        for scaled in graph.users_that(exp, Ldexp) {
            region.take(scaled);
            region.spread(scaled, &[Compare, Select], 4);
        }
        Some(region.into_match(Form::Plain, exp))
    };
    let logarithm = |log: NodeId| {
        graph.users(log).find_map(|user| graph.beside_float(user, &LOG_TAILS))?;
        let mut region = denorm_scale::scaling(graph, log)
            .unwrap_or_else(|| Region::new(graph, graph[log].inputs()));
        region.take(log);
        region.spread(log, &[FloatAdd, FloatMultiply, FloatMultiplyAdd, Compare, Select], 8);
        Some(region.into_match(Form::Log, log))
    };
    graph.all(Exp).filter_map(exponential).chain(graph.all(Log).filter_map(logarithm)).collect()
}
