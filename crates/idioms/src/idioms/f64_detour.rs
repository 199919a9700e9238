//! Arithmetic that goes from f32 to f64 and back, mostly because of a literal without its `f`.

use gfxlens_isa::{File, Name};
use gfxlens_machine::Computation::{Narrow, Widen};
use gfxlens_machine::Path;

use crate::Language::{Hip, Triton};
use crate::graph::{Graph, Node, NodeId, Origin, Phi, ValueId};
use crate::{Cure, Form, Match, Search};

pub(super) const EXPLANATION: &str = "A literal such as 0.1, a double argument or a function such as exp \
    makes C++ compute in f64. That costs two conversions, and Radeons run f64 at a small fraction of the \
    f32 rate. It is recognised as a conversion to f32 of what was computed only from f32 values, constants \
    and arguments. A sum that is kept in f64, and f64 data from memory, are left alone.";

pub(super) fn describe(_: Form) -> &'static str {
    "f32 values are converted to f64, computed with and converted back"
}

const LAST_BITS: &str = "the last bits";

pub(super) const CURES: &[Cure] = &[
    Cure::new(
        Hip,
        "write literals as 0.1f, and keep arguments and functions in float",
        "y[i] = x[i] * 0.1 + 0.3;",
        "y[i] = x[i] * 0.1f + 0.3f;",
    )
    .changing(LAST_BITS),
    Cure::new(
        Triton,
        "convert f64 arguments with .to(tl.float32) first",
        "y = (x * scale + scale).to(tl.float32)",
        "y = x * scale.to(tl.float32) + scale.to(tl.float32)",
    )
    .changing(LAST_BITS),
];

/// Whether `value` is a constant or an argument of the kernel.
fn is_given(graph: &Graph<'_>, value: ValueId) -> bool {
    match graph.origin(value) {
        Origin::Constant(_) | Origin::Unknown | Origin::Entry(File::Sgpr, _) => true,
        Origin::Result(node) => {
            let is_at_entry = |base| matches!(graph.origin(base), Origin::Entry(..));
            graph.access(node).is_some_and(|access| access.path == Path::Scalar)
                && graph[node].dwords(Name::ScalarAddress).all(is_at_entry)
        }
        _ => false,
    }
}

pub(super) fn find(search: &Search<'_>) -> Vec<Match> {
    let graph = &search.graph;
    let is_inside = |node: &Node| {
        node.phi == Some(Phi::Branches) || (node.computes.is_arithmetic() && node.computes != Widen)
    };
    let detour = |narrow: NodeId| {
        let mut nodes = graph.ancestors(narrow, is_inside);
        let inputs = nodes.iter().flat_map(|&node| graph[node].inputs());
        let outer = inputs.filter(|&value| !graph.maker(value).is_some_and(|node| is_inside(&graph[node])));
        let mut widenings = Vec::new();
        for value in outer.filter(|&value| !is_given(graph, value)) {
            widenings.push(graph.made_by(value, Widen)?);
        }
        if widenings.is_empty() || !Graph::is_whole(&nodes) {
            return None;
        }
        nodes.extend(widenings);
        Some(Match { form: Form::Plain, anchor: narrow, nodes })
    };
    graph.all(Narrow).filter_map(detour).collect()
}
