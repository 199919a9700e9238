//! Costly idioms in a function of AMD GPU instructions, and their cures. Internal to gfxlens: any
//! release may change it.
//!
//! [`find`] turns the function into a graph of values, in which moves, register files and the order of
//! the code no longer matter. Each file of `idioms` looks for one shape in that graph, and has its cures.

mod bits;
mod build;
mod cure;
mod graph;
mod idioms;
mod region;
mod scope;

use gfxlens_isa::{Function, InstId, LoopId};
use gfxlens_machine::Machine;

pub use cure::{Cure, Language};
use graph::{Graph, NodeId};
pub use idioms::{Form, Idiom};
pub use scope::Scope;

/// A function, with what its instructions do not tell.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    /// The function. It should have no gaps.
    pub function: &'a Function,
    /// The GPU that it was built for.
    pub machine: &'static Machine,
    /// What it was written in.
    pub language: Language,
    /// Whether it has any scratch, which older GPUs reach with buffer instructions.
    pub has_scratch: bool,
    /// Unless the compiler says that it spilled no VGPR.
    pub may_spill: bool,
    /// The source line of an instruction, if it has one. Only asked of Triton's narrow loads.
    pub line_of: &'a dyn Fn(InstId) -> Option<u32>,
}

/// One instance of an idiom.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Found {
    /// Which one.
    pub idiom: Idiom,
    /// What decides between its cures.
    pub form: Form,
    /// The instruction whose source line it is charged to.
    pub anchor: InstId,
    /// Those that it consists of, in order, without those that were hoisted from its loop. Instances can
    /// share some.
    pub instructions: Vec<InstId>,
    /// The loop of the program that it lies in: see [`Scope::loop_of`].
    pub in_loop: Option<LoopId>,
}

/// The idioms of a function.
#[derive(Clone, Debug)]
pub struct Idioms {
    /// By idiom, then in the order of the code.
    pub found: Vec<Found>,
    /// The loops that they are weighed against.
    pub scope: Scope,
}

/// What a matcher reports.
struct Match {
    form: Form,
    anchor: NodeId,
    nodes: Vec<NodeId>,
}

/// What a matcher sees.
struct Search<'a> {
    subject: Subject<'a>,
    graph: Graph<'a>,
    scope: Scope,
}

/// Finds the idioms that lie in a loop or, if the function has none, anywhere. Those that are a loop
/// themselves are always found. Paths that can only end in a trap are left out.
pub fn find(subject: Subject<'_>) -> Idioms {
    let function = subject.function;
    let mut search = Search { subject, graph: build::graph(function), scope: Scope::new(function) };
    let own_loops = Idiom::ALL.iter().filter(|idiom| idiom.is_a_loop());
    let own_loops: Vec<_> = own_loops.flat_map(|idiom| idiom.find(&search)).collect();
    search.scope.pass_over(function, own_loops.iter().map(|each| search.graph[each.anchor].at));

    let Search { graph, scope, .. } = &search;
    let mut owners: Vec<Option<Idiom>> = vec![None; graph.nodes.len()];
    let mut found = Vec::new();
    for &idiom in Idiom::ALL {
        let first = found.len();
        for Match { form, anchor, mut nodes } in idiom.find(&search) {
            let is_free = |node: &NodeId| owners[node.index()].is_none_or(|owner| owner == idiom);
            if !is_free(&anchor) {
                continue;
            }
            nodes.push(anchor);
            nodes.retain(|node| is_free(node) && graph[*node].phi.is_none());
            nodes.iter().for_each(|node| owners[node.index()] = Some(idiom));

            let anchor = graph[anchor].at;
            let in_loop = scope.loop_of(anchor);
            if !scope.leads_to_trap(anchor) && (idiom.is_a_loop() || scope.is_hot(anchor)) {
                let mut instructions: Vec<_> = nodes.iter().map(|&node| graph[node].at).collect();
                instructions.retain(|&at| scope.loop_of(at) == in_loop);
                instructions.sort_unstable();
                instructions.dedup();
                found.push(Found { idiom, form, anchor, instructions, in_loop });
            }
        }
        found[first..].sort_by_key(|each| each.anchor);
    }
    Idioms { found, scope: search.scope }
}
