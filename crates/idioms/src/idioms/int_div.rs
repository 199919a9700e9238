//! Integer division by a value that is not known at compile time.
//!
//! LLVM estimates the reciprocal in f32, refines it with integers, and multiplies the dividend by it. The
//! reciprocal is often made before the loop, so the anchor is that last product.

use gfxlens_isa::Name;
use gfxlens_machine::Computation::{
    self, Add, And, ShiftAndAdd, Compare, FloatMultiply, FloatMultiplyAdd, MultiplyAdd, MultiplyAddWide,
    MultiplyHigh, MultiplyLow, Multiply64, Or, Other, Rcp, Select, Subtract, ToFloat, ToInteger,
};

use crate::Language::{Hip, Triton};
use crate::graph::{Graph, NodeId, ValueId};
use crate::region::Region;
use crate::{Cure, Form, Match, Search};

/// Just below 2^32 and 2^64, in f32.
const SCALE_32: u32 = 0x4f7f_fffe;
const SCALE_64: u32 = 0x5f7f_fffc;

/// What corrects the quotient and gives the remainder.
const STEPS: &[Computation] = &[
    MultiplyLow, MultiplyHigh, MultiplyAdd, MultiplyAddWide, Multiply64, Add, Subtract, Compare, Select,
];

pub(super) const EXPLANATION: &str = "No AMD GPU divides integers. A 32-bit / or % takes about 10 \
    instructions, and 10 more unless the divisor's reciprocal is made before the loop. On 64 bits it takes \
    over 100, which the compiler skips at run time where both operands fit 32 bits. It is recognised as a \
    product with a reciprocal that was scaled by 0x4f7ffffe or 0x5f7ffffc.";

pub(super) fn describe(form: Form) -> &'static str {
    match form {
        Form::Wide => "64-bit integers are divided by a variable; small values may take a shorter path",
        _ => "integers are divided by a variable",
    }
}

pub(super) const CURES: &[Cure] = &[
    Cure::new(
        Hip,
        "use 32-bit operands if the values fit",
        "wide[i] = wide[i] / stride;",
        "wide[i] = (unsigned)wide[i] / (unsigned)stride;",
    )
    .when(|form, _| form == Form::Wide),
    Cure::new(Hip, "make the divisor a compile-time constant", "u[i] = u[i] / m;", "u[i] = u[i] / 48;"),
    Cure::new(
        Hip,
        "pass a multiplier and a shift from the host, which is exact below 2^31",
        "u[i] = u[i] / m;",
        "// On the host: shift = ceil(log2(m)), magic = 2^32 * (2^shift - m) / m + 1\n\
         u[i] = ((unsigned)((unsigned long)u[i] * magic >> 32) + u[i]) >> shift;",
    )
    .when(|form, _| form != Form::Wide),
    Cure::new(
        Triton,
        "use tl.int32 operands if the values fit",
        "y = wide // stride",
        "y = wide.to(tl.int32) // stride.to(tl.int32)",
    )
    .when(|form, _| form == Form::Wide),
    Cure::new(Triton, "make the divisor a tl.constexpr", "y = u // m", "y = u // 48"),
];

pub(super) fn find(search: &Search<'_>) -> Vec<Match> {
    let graph = &search.graph;
    let mut found = Vec::new();
    for rcp in graph.all(Rcp) {
        for scaled in graph.users_that(rcp, FloatMultiply) {
            if graph.has_constant(scaled, &[SCALE_32]) {
                find_32(graph, rcp, scaled, &mut found);
            } else if graph.has_constant(scaled, &[SCALE_64]) {
                find_64(graph, rcp, scaled, &mut found);
            }
        }
    }
    found
}

/// The region with the estimate of a reciprocal, whose inputs are the dwords of the divisor.
fn estimate<'a>(graph: &'a Graph<'a>, rcp: NodeId, scaled: NodeId) -> Region<'a> {
    let is_float = |computes| matches!(computes, FloatMultiply | FloatMultiplyAdd);
    let floats = graph.ancestors(rcp, |node| is_float(node.computes));
    let sources = floats.iter().flat_map(|&node| graph[node].inputs());
    let divisor = sources.filter_map(|value| graph[graph.made_by(value, ToFloat)?].value(Name::Src0));
    let mut region = Region::new(graph, divisor);
    if !region.take(scaled) {
        region.nodes.extend([rcp, scaled]);
    }
    region
}

/// The high products in which a result of `node` is a factor, also behind a phi.
fn high_products(graph: &Graph<'_>, node: NodeId) -> Vec<(NodeId, ValueId)> {
    let mut products = Vec::new();
    for maker in graph.descendants(node, |next| next.phi.is_some()) {
        for user in graph.users(maker) {
            if matches!(graph[user].computes, MultiplyHigh | MultiplyAddWide | Multiply64) {
                let mut factors = graph[user].either_way();
                let factors = factors.find(|(own, _)| graph.maker(own.value) == Some(maker));
                products.extend(factors.map(|(_, other)| (user, other.value)));
            }
        }
    }
    products
}

fn find_32(graph: &Graph<'_>, rcp: NodeId, scaled: NodeId, found: &mut Vec<Match>) {
    let integers = graph.users_that(scaled, ToInteger);
    let copies = integers.flat_map(|node| graph.descendants(node, |next| next.phi.is_some()));
    for refined in copies.flat_map(|node| graph.users_that(node, Add)) {
        let mut reciprocal = estimate(graph, rcp, scaled);
        reciprocal.take(refined);
        for (product, _) in high_products(graph, refined) {
            let mut region = reciprocal.clone();
            region.inputs.extend(graph[product].inputs());
            region.take(product);
            region.spread(product, STEPS, 11);
            found.push(region.into_match(Form::Plain, product));
        }
    }
}

fn find_64(graph: &Graph<'_>, rcp: NodeId, scaled: NodeId, found: &mut Vec<Match>) {
    let mut reciprocal = estimate(graph, rcp, scaled);
    // Older compilers expand even a division by a constant so.
    if reciprocal.inputs.is_empty() {
        return;
    }
    let steps = [STEPS, &[ShiftAndAdd, And, Or]].concat();
    let floats = [FloatMultiply, FloatMultiplyAdd, ToInteger, Other];
    reciprocal.spread(scaled, &[&steps[..], &floats].concat(), 110);

    // Each division multiplies both dwords of its dividend by both of the reciprocal.
    let mut products: Vec<_> =
        reciprocal.nodes.iter().flat_map(|&node| high_products(graph, node)).collect();
    products.retain(|&(_, dividend)| !reciprocal.has(dividend));
    products.sort_unstable();
    let mut taken = foldhash::HashSet::default();
    for (index, &(product, _)) in products.iter().enumerate() {
        if !taken.contains(&product) {
            let mut region = reciprocal.clone();
            let near = products[index..].iter().take(16);
            region.inputs.extend(near.map(|&(_, dividend)| dividend));
            region.nodes.push(product);
            region.spread(product, &steps, 50);
            taken.extend(region.nodes.iter().copied());
            found.push(region.into_match(Form::Wide, product));
        }
    }
}
