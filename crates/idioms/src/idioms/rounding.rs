//! Rounding to nearest even with integers: `x + (x >> n & 1) + (2^(n-1) - 1)`, in any order.

use gfxlens_isa::Name;
use gfxlens_machine::Computation;
use smallvec::SmallVec;

use crate::graph::{Graph, NodeId, Source, ValueId};
use crate::region::Region;

type Terms = SmallVec<[Source; 6]>;

pub(super) struct Rounding<'a> {
    /// The last addition.
    pub sum: NodeId,
    /// What is rounded, before any mask.
    pub value: ValueId,
    /// The same as the sum has it.
    pub masked: ValueId,
    pub region: Region<'a>,
}

/// Each sum that rounds away the bits below `bit`, and adds a constant of which `is_bias` accepts the rest.
pub(super) fn find<'a>(
    graph: &'a Graph<'a>,
    bit: u32,
    is_bias: fn(u32) -> bool,
) -> impl Iterator<Item = Rounding<'a>> {
    let below_half = (1 << (bit - 1)) - 1;
    let is_constant = move |term: &Source| {
        let rest = graph.constant(term.value).map(|constant| constant ^ below_half);
        rest.is_some_and(|rest| rest.trailing_zeros() >= bit && is_bias(rest))
    };
    let rounded = move |terms: Terms| {
        let constant = terms.iter().position(is_constant).filter(|_| terms.len() == 3)?;
        let (a, b) = (terms[(constant + 1) % 3], terms[(constant + 2) % 3]);
        [(a, b), (b, a)].into_iter().find_map(|(x, odd)| {
            let origin = graph.bit_origin(x, bit);
            (graph.possible_bits(odd) == 1 && graph.bit_origin(odd, 0) == origin)
                .then_some([origin.0, x.value])
        })
    };
    // The same as `x + (x & 1 << n ? half : half - 1)`.
    let by_select = move |(x, addend): (Source, Source)| {
        let select = graph.made_by(addend.value, Computation::Select)?;
        let [a, b] = [Name::Src0, Name::Src1].map(|name| graph.constant_at(select, name));
        let compare = graph.made_by(graph[select].value(Name::Src2)?, Computation::Compare)?;
        let origin = graph.bit_origin(x, bit);
        let is_bit = |&odd: &Source| {
            graph.possible_bits(odd) == 1 << bit && graph.bit_origin(odd, bit) == origin
        };
        let is_half = a.min(b) == Some(below_half) && a.max(b) == Some(below_half + 1);
        (is_half && graph[compare].sources.iter().any(is_bit)).then_some([origin.0, x.value])
    };
    graph.all(Computation::Add).filter_map(move |sum| {
        let by_terms = groupings(graph, sum).find_map(rounded);
        let [value, masked] = by_terms.or_else(|| graph[sum].either_way().find_map(by_select))?;
        let mut region = Region::new(graph, [value]);
        if !region.take(sum) {
            region.inputs.push(masked);
            region.take(sum);
        }
        Some(Rounding { sum, value, masked, region })
    })
}

/// The terms of `sum`, and then those with one term replaced by its own.
fn groupings(graph: &Graph<'_>, sum: NodeId) -> impl Iterator<Item = Terms> {
    let terms = |node: NodeId| -> Terms {
        [Name::Src0, Name::Src1, Name::Src2].iter().filter_map(|&n| graph[node].source(n)).collect()
    };
    let opened = move |index: usize| {
        let mut outer = terms(sum);
        let inner = graph
            .made_by(outer.get(index).filter(|_| outer.len() == 2)?.value, Computation::Add)?;
        outer.remove(index);
        outer.extend(terms(inner));
        Some(outer)
    };
    std::iter::once(terms(sum)).chain((0..2).filter_map(opened))
}
