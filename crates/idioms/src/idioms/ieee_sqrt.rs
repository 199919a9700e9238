//! The correctly rounded f32 square root.

use gfxlens_isa::Name;
use gfxlens_machine::Computation::{
    Add, Compare, FloatMultiply, FloatMultiplyAdd, Rsq, Select, Sqrt,
};

use crate::Language::{Hip, Triton};
use crate::graph::{Graph, NodeId, ValueId};
use crate::region::Region;
use crate::{Cure, Form, Match, Search};

/// 2^32, by which a small argument is scaled.
const SCALE: u32 = 0x4f80_0000;

pub(super) const EXPLANATION: &str = "A correctly rounded f32 square root takes 16 instructions. The \
    hardware's own takes one, and is off by at most one in the last place. It is recognised as v_sqrt_f32 \
    whose two neighbouring values are tried or, with denormals flushed, as v_rsq_f32 of a scaled value.";

pub(super) fn describe(_: Form) -> &'static str {
    "an f32 square root is rounded exactly"
}

const LAST_BIT: &str = "the last bit, and denormal arguments count as 0";

const EXACT: &str = "y[i] = sqrtf(x[i]);";

pub(super) const CURES: &[Cure] = &[
    Cure::new(Hip, "use __builtin_amdgcn_sqrtf", EXACT, "y[i] = __builtin_amdgcn_sqrtf(x[i]);")
        .changing(LAST_BIT),
    Cure::new(Hip, "compile with -fapprox-func", EXACT, "")
        .with_option("-fapprox-func")
        .changing(LAST_BIT),
    Cure::new(Triton, "use tl.sqrt", "y = tl.sqrt_rn(x)", "y = tl.sqrt(x)").changing(LAST_BIT),
];

/// The value that the argument of `root` was scaled from.
fn unscaled(graph: &Graph<'_>, root: NodeId) -> Option<ValueId> {
    let select = graph.made_by(graph[root].value(Name::Src0)?, Select)?;
    let mut products = graph[select].inputs().filter_map(|value| graph.made_by(value, FloatMultiply));
    products.find_map(|product| graph.beside_float(product, &[SCALE]))
}

pub(super) fn find(search: &Search<'_>) -> Vec<Match> {
    let graph = &search.graph;
    let meets = |root, computes, constant| {
        graph.users_that(root, computes).any(|user| graph.has_constant(user, &[constant]))
    };
    let by_neighbours = graph.all(Sqrt).filter(|&root| meets(root, Add, 1) && meets(root, Add, u32::MAX));
    let by_newton = (graph.all(Rsq))
        .filter(|&root| meets(root, FloatMultiply, 0.5f32.to_bits()) && unscaled(graph, root).is_some());
    let complete = |root| {
        let argument = unscaled(graph, root).or(graph[root].value(Name::Src0));
        let mut region = Region::new(graph, argument);
        if !region.take(root) {
            region.inputs.extend(graph[root].inputs());
            region.take(root);
        }
        region.spread(root, &[Add, FloatMultiplyAdd, FloatMultiply, Compare, Select], 12);
        region.into_match(Form::Plain, root)
    };
    by_neighbours.chain(by_newton).map(complete).collect()
}
