//! A product of two 64-bit integers on the way to an address.

use gfxlens_isa::{Flags, Name};
use gfxlens_machine::Computation::{
    Add, Multiply64, MultiplyAdd, MultiplyAddWide, MultiplyHigh, MultiplyLow, Select, ShiftAndAdd,
    ShiftLeft, ShiftRightSigned, Subtract,
};
use smallvec::SmallVec;

use crate::Language::{Hip, Triton};
use crate::graph::{Graph, Node, NodeId, ValueId};
use crate::{Cure, Form, Match, Search};

pub(super) const EXPLANATION: &str = "A product of 64-bit integers takes three multiplications and an \
    addition, and twice the registers. Indices and strides mostly fit 32 bits. It is recognised as the sum \
    of the three partial products, or as v_mul_u64, whose result reaches an address. 64-bit additions are \
    left alone.";

pub(super) fn describe(_: Form) -> &'static str {
    "an address is computed with a product of two 64-bit integers"
}

pub(super) const CURES: &[Cure] = &[
    Cure::new(
        Hip,
        "use 32-bit indices and strides if the offsets fit",
        "y[i] = x[wide[i] * stride];",
        "y[i] = x[(unsigned)wide[i] * (unsigned)stride];",
    ),
    Cure::new(
        Triton,
        "use tl.int32 indices and strides if the offsets fit",
        "y = tl.load(X + wide * stride)",
        "y = tl.load(X + wide.to(tl.int32) * stride.to(tl.int32))",
    ),
];

/// Collects the nodes that `node` sums, through `levels` of additions.
fn terms(graph: &Graph<'_>, node: NodeId, levels: usize, nodes: &mut SmallVec<[NodeId; 8]>) {
    nodes.push(node);
    let names: &[Name] = match graph[node].computes {
        Add if levels > 0 => &[Name::Src0, Name::Src1, Name::Src2],
        MultiplyAdd if levels > 0 => &[Name::Src2],
        _ => &[],
    };
    for maker in names.iter().filter_map(|&name| graph.maker(graph[node].value(name)?)) {
        terms(graph, maker, levels - 1, nodes);
    }
}

/// Whether `value` is the high dword of a 32-bit integer that was widened.
fn is_sign(graph: &Graph<'_>, value: ValueId) -> bool {
    let shift = graph.made_by(value, ShiftRightSigned);
    shift.is_some_and(|shift| graph.constant_at(shift, Name::Src1) == Some(31))
}

/// The nodes with which `sum` adds the high dword of `a * b`, `a * b_high` and `a_high * b`.
fn partial_products(graph: &Graph<'_>, sum: NodeId) -> Option<Vec<NodeId>> {
    let mut nodes = SmallVec::new();
    terms(graph, sum, 2, &mut nodes);
    let those = |kinds: [_; 2]| nodes.iter().filter(move |&&node| kinds.contains(&graph[node].computes));
    let has_factor = |node: NodeId, factor| graph[node].either_way().any(|(a, _)| a.value == factor);
    let mut crosses = those([MultiplyLow, MultiplyAdd]);
    let (&first, &second) = (crosses.next()?, crosses.next()?);
    let extends_sign = |node: NodeId| graph[node].inputs().take(2).any(|value| is_sign(graph, value));
    if extends_sign(first) && extends_sign(second) {
        return None;
    }
    let mut factors = those([MultiplyHigh, MultiplyAddWide]).flat_map(|&low| graph[low].either_way());
    factors
        .any(|(a, b)| has_factor(first, a.value) && has_factor(second, b.value))
        .then(|| nodes.to_vec())
}

/// Whether both factors of a `Multiply64` need more than 32 bits, as far as the code shows.
fn is_wide(graph: &Graph<'_>, product: NodeId) -> bool {
    let high = |name| graph[product].dwords(name).nth(1).filter(|&v| graph.constant(v).is_none());
    
    high(Name::Src0).zip(high(Name::Src1)).is_some_and(|(a, b)| !is_sign(graph, a) || !is_sign(graph, b))
}

/// A hash reaches an address too, but through a mask or a shift to the right.
fn reaches_address(graph: &Graph<'_>, product: NodeId) -> bool {
    let is_step = |node: &Node| {
        node.phi.is_some()
            || matches!(node.computes, Add | Subtract | ShiftLeft | ShiftAndAdd | Select)
            || matches!(node.computes, MultiplyLow | MultiplyAdd | MultiplyAddWide | Multiply64)
    };
    let is_address = |value: ValueId| {
        graph.users_of(value).any(|user| {
            let names = [Name::Address, Name::ScalarAddress, Name::Resource];
            names.iter().any(|&name| graph[user].dwords(name).any(|dword| dword == value))
        })
    };
    graph.descendants(product, is_step).iter().any(|&node| graph[node].outputs().any(is_address))
}

pub(super) fn find(search: &Search<'_>) -> Vec<Match> {
    let graph = &search.graph;
    // Outside loops, a scalar product is done once for a whole wave, beside the vector work of others.
    let counts = |&node: &NodeId| {
        graph.instruction(node).is(Flags::VALU) || search.scope.loop_of(graph[node].at).is_some()
    };
    let sums = graph.all(Add).chain(graph.all(MultiplyAdd)).filter(counts);
    let by_parts = sums.filter_map(|sum| Some((sum, partial_products(graph, sum)?)));
    let whole = graph.all(Multiply64).filter(counts).filter(|&node| is_wide(graph, node));
    let mut sums_seen = foldhash::HashSet::default();
    (by_parts.chain(whole.map(|node| (node, Vec::new()))))
        .filter(|(anchor, nodes)| !nodes.iter().any(|node| sums_seen.contains(node)) && sums_seen.insert(*anchor))
        .filter(|&(anchor, _)| reaches_address(graph, anchor))
        .map(|(anchor, nodes)| Match { form: Form::Plain, anchor, nodes })
        .collect()
}
