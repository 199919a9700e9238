//! Scaling around a transcendental, which by itself flushes denormals.

use gfxlens_isa::Name;
use gfxlens_machine::Computation::{
    self, And, Compare, Exp, FloatAdd, FloatMultiply, FloatMultiplyAdd, Ldexp, Log, Rsq, Select,
    ShiftLeft, Sqrt,
};

use crate::Language::{Hip, Triton};
use crate::graph::{Graph, NodeId, ValueId};
use crate::region::Region;
use crate::{Cure, Form, Match, Search};

/// The arguments below which exp2, exp and exp10 give a denormal.
const EXP_LIMITS: [u32; 3] = [0xc2fc_0000, 0xc2ae_ac50, 0xc217_b818];

const SMALLEST_NORMAL: [u32; 1] = [0x0080_0000];

/// The comparison is at most this many operations from the transcendental.
const MAX_STEPS: usize = 5;

const STEPS: &[Computation] =
    &[FloatAdd, FloatMultiply, FloatMultiplyAdd, Ldexp, Select, Compare, ShiftLeft, And];

pub(super) const EXPLANATION: &str = "v_exp_f32, v_log_f32, v_sqrt_f32 and v_rsq_f32 flush denormals. To \
    keep them, the compiler compares, scales the argument and scales the result back: five more \
    instructions. Plain tl.exp does so, and -ffast-math does not stop it. It is recognised by the \
    comparison with 0xc2fc0000, 0xc2aeac50 or 0x00800000.";

pub(super) fn describe(form: Form) -> &'static str {
    match form {
        Form::Log => "a logarithm is scaled to keep denormals",
        Form::Root => "a square root is scaled to keep denormals",
        _ => "an exponential is scaled to keep denormals",
    }
}

const FLUSHED: &str = "denormals become 0";

pub(super) const CURES: &[Cure] = &[
    Cure::new(
        Hip,
        "use __builtin_amdgcn_exp2f",
        "y[i] = exp2f(x[i]);",
        "y[i] = __builtin_amdgcn_exp2f(x[i]);",
    )
    .when(|form, _| form == Form::Plain)
    .changing(FLUSHED),
    Cure::new(
        Hip,
        "use __builtin_amdgcn_logf, the binary logarithm",
        "y[i] = log2f(x[i]);",
        "y[i] = __builtin_amdgcn_logf(x[i]);",
    )
    .when(|form, _| form == Form::Log)
    .changing(FLUSHED),
    Cure::new(
        Hip,
        "use __builtin_amdgcn_rsqf or __builtin_amdgcn_sqrtf",
        "y[i] = rsqrtf(x[i]);",
        "y[i] = __builtin_amdgcn_rsqf(x[i]) + __builtin_amdgcn_sqrtf(y[i]);",
    )
    .when(|form, _| form == Form::Root)
    .changing(FLUSHED),
    Cure::new(Hip, "compile with -fgpu-flush-denormals-to-zero", "y[i] = exp2f(x[i]);", "")
        .with_option("-fgpu-flush-denormals-to-zero")
        .changing(FLUSHED),
    Cure::new(Triton, "use tl.exp2(x * 1.44269504)", "y = tl.exp(x)", "y = tl.exp2(x * 1.44269504)")
        .when(|form, _| form == Form::Plain)
        .changing(FLUSHED),
    Cure::new(Triton, "launch with allow_flush_denorm=True", "y = tl.exp(x)", "")
        .with_option("allow_flush_denorm=True")
        .changing(FLUSHED),
];

/// What is compared with one of `limits` on the way to `value`.
fn compared(graph: &Graph<'_>, value: ValueId, limits: &[u32], steps: usize) -> Option<ValueId> {
    let node = graph.maker(value).filter(|&node| steps > 0 && STEPS.contains(&graph[node].computes))?;
    match graph[node].computes {
        Compare => graph.beside_float(node, limits),
        _ => graph[node].inputs().find_map(|value| compared(graph, value, limits, steps - 1)),
    }
}

/// `transcendental` with the scaling of its argument, if it has that.
pub(super) fn scaling<'a>(graph: &'a Graph<'a>, transcendental: NodeId) -> Option<Region<'a>> {
    let limits: &[u32] = if graph[transcendental].computes == Exp { &EXP_LIMITS } else { &SMALLEST_NORMAL };
    let argument = graph[transcendental].value(Name::Src0)?;
    let x = compared(graph, argument, limits, MAX_STEPS)?;
    let mut region = Region::new(graph, [x]);
    // An FMA may compute the product once more while it scales.
    region.inputs.extend(graph.made_by(x, FloatMultiply).iter().flat_map(|&node| graph[node].inputs()));
    // A uniform comparison becomes a lane mask with the help of EXEC.
    region.inputs.push(Graph::UNKNOWN);
    let is_scaled = region.take_if(transcendental, |computes| STEPS.contains(&computes));
    // The program's own clamp selects the argument or a constant, and scales nothing.
    let scales = |&node: &NodeId| matches!(graph[node].computes, FloatAdd | FloatMultiply | FloatMultiplyAdd | Ldexp);
    (is_scaled && region.nodes.iter().any(scales)).then_some(region)
}

pub(super) fn find(search: &Search<'_>) -> Vec<Match> {
    let graph = &search.graph;
    let of_kind = |(computes, form)| {
        graph.all(computes).filter_map(move |node| {
            let mut region = scaling(graph, node)?;
            region.spread(node, STEPS, 2);
            Some(region.into_match(form, node))
        })
    };
    let kinds = [(Exp, Form::Plain), (Log, Form::Log), (Sqrt, Form::Root), (Rsq, Form::Root)];
    kinds.into_iter().flat_map(of_kind).collect()
}
