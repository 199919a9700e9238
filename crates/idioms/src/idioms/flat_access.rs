//! Loads and stores through a pointer whose address space the compiler does not know.

use gfxlens_isa::Name;
use gfxlens_machine::Computation::{Add, Select, ShiftAndAdd};
use gfxlens_machine::{Direction, MemoryAccess, Path};

use crate::Language::Hip;
use crate::graph::{Graph, Node, NodeId, Origin, ValueId};
use crate::{Cure, Form, Match, Search};

pub(super) const EXPLANATION: &str = "A flat access finds out at run time whether its address is global, \
    in LDS or in scratch. It needs a 64-bit address in VGPRs, and a wait for it is a wait for both global \
    memory and LDS. The pointer mostly comes from memory, as in an array or a struct of pointers. \
    A volatile access stays flat too.";

pub(super) fn describe(form: Form) -> &'static str {
    match form {
        Form::Aperture => "a flat access goes through a pointer that can be to LDS or scratch",
        _ => "a flat access goes through a pointer of unknown address space",
    }
}

pub(super) const CURES: &[Cure] = &[
    Cure::new(
        Hip,
        "if it is always global, cast it to a pointer with __attribute__((address_space(1)))",
        "y[i] = rows[i][m];",
        "y[i] = ((const __attribute__((address_space(1))) float *)rows[i])[m];",
    )
    .when(|form, _| form == Form::Plain),
    Cure::new(
        Hip,
        "give each address space its own pointer and its own branch",
        "const float *from = u[i] ? tile : x;\ny[i] = from[i];",
        "if (u[i]) y[i] = ((__attribute__((address_space(3))) float *)tile)[i];\n\
         else y[i] = ((const __attribute__((address_space(1))) float *)x)[i];",
    )
    .when(|form, _| form == Form::Aperture),
];

fn descends_from_aperture(graph: &Graph<'_>, address: ValueId) -> bool {
    let is_step =
        |node: &Node| node.phi.is_some() || matches!(node.computes, Add | ShiftAndAdd | Select);
    let is_aperture = |value| graph.origin(value) == Origin::Aperture;
    let maker = graph.maker(address).filter(|&node| is_step(&graph[node]));
    let earlier = maker.map(|node| graph.ancestors(node, is_step)).unwrap_or_default();
    is_aperture(address) || earlier.iter().any(|&node| graph[node].inputs().any(is_aperture))
}

pub(super) fn find(search: &Search<'_>) -> Vec<Match> {
    let graph = &search.graph;
    let is_flat = |&(_, access): &(NodeId, MemoryAccess)| {
        access.path == Path::Flat
            && matches!(access.direction, Direction::Load | Direction::Store)
            && !search.subject.machine.has_only_flat()
    };
    let report = |(anchor, _)| {
        let high = [Name::ScalarAddress, Name::Address].iter().find_map(|&name| graph[anchor].dwords(name).nth(1));
        let is_local = high.is_some_and(|high| descends_from_aperture(graph, high));
        Match { form: if is_local { Form::Aperture } else { Form::Plain }, anchor, nodes: Vec::new() }
    };
    graph.accesses().filter(is_flat).map(report).collect()
}
