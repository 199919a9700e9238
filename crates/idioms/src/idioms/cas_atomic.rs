//! An atomic operation that is a loop around a compare-and-swap.

use gfxlens_isa::Name;
use gfxlens_machine::Computation::{CompareSwap, F64Add, FloatAdd};
use gfxlens_machine::{Abilities, Path};

use crate::Language::{Hip, Triton};
use crate::graph::{Graph, Node, NodeId, Phi, ValueId};
use crate::{Cure, Form, Match, Search};

/// A longer loop does more than one atomic operation.
const MAX_LOOP_NODES: usize = 80;

pub(super) const EXPLANATION: &str = "A compare-and-swap loop loads, computes, swaps and waits for the \
    answer, and repeats for each lane that lost. The hardware's own atomic needs no answer. The compiler \
    makes such a loop for a float add unless it may assume coarse-grained memory, and always where the GPU \
    lacks the operation. It is recognised as a compare-and-swap in a loop, whose new value is computed from \
    the expected one.";

pub(super) fn describe(form: Form) -> &'static str {
    match form {
        Form::AddF32 => "an atomic f32 add is a compare-and-swap loop",
        Form::AddF64 => "an atomic f64 add is a compare-and-swap loop",
        _ => "an atomic operation is a compare-and-swap loop",
    }
}

fn is_native(form: Form, gpu: Abilities) -> bool {
    (form == Form::AddF32 && gpu.adds_f32_atomically)
        || (form == Form::AddF64 && gpu.adds_f64_atomically)
}

const ORDER: &str = "the order of the operations, and so their rounding";

pub(super) const CURES: &[Cure] = &[
    Cure::new(
        Hip,
        "use the built-in atomic add, and compile with -munsafe-fp-atomics",
        "unsigned old = u[m], sum;\n\
         do sum = __builtin_bit_cast(unsigned, __builtin_bit_cast(float, old) + x[i]);\n\
         while (!__atomic_compare_exchange_n(u + m, &old, sum, false,\n                                    __ATOMIC_RELAXED, __ATOMIC_RELAXED));",
        "__hip_atomic_fetch_add(y + m, x[i], __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);",
    )
    .with_option("-munsafe-fp-atomics")
    .when(is_native)
    .changing("it is unsafe on fine-grained memory, and may flush denormals"),
    Cure::new(
        Hip,
        "reduce in registers or LDS first, so that fewer such atomics run",
        "__global__ void largest(_Float16 *y, const _Float16 *x, unsigned n) {\n  \
           for (unsigned i = threadIdx.x; i < n; i += 256)\n    \
             __hip_atomic_fetch_max(y, x[i], __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);\n}",
        "__global__ void largest(_Float16 *y, const _Float16 *x, unsigned n) {\n  \
           _Float16 most = x[0];\n  \
           for (unsigned i = threadIdx.x; i < n; i += 256) most = x[i] > most ? x[i] : most;\n  \
           __hip_atomic_fetch_max(y, most, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);\n}",
    )
    .when(|form, gpu| !is_native(form, gpu))
    .changing(ORDER),
    Cure::new(
        Triton,
        "sum in registers first, and add once after the loop",
        "tl.atomic_add(X + i, x, sem=\"relaxed\")\ny = x",
        "total += x  # and tl.atomic_add(..., total) after the loop\ny = x",
    )
    .changing(ORDER),
];

/// The node that computes `new` from `expected`.
fn update(graph: &Graph<'_>, new: &[ValueId], expected: &[ValueId]) -> Option<NodeId> {
    let is_step = |node: &Node| node.computes.is_arithmetic() || node.phi == Some(Phi::Branches);
    let reads_expected = |&node: &NodeId| {
        graph[node].inputs().any(|value| expected.contains(&value) && graph.constant(value).is_none())
    };
    let mut makers = new.iter().filter_map(|&value| graph.maker(value));
    makers.find(|&last| is_step(&graph[last]) && graph.ancestors(last, is_step).iter().any(reads_expected))
}

pub(super) fn find(search: &Search<'_>) -> Vec<Match> {
    let graph = &search.graph;
    let atomic = |anchor: NodeId| {
        let data: Vec<_> = graph[anchor].dwords(Name::Data).chain(graph[anchor].dwords(Name::Data1)).collect();
        // Which of the two is the expected value differs between the instructions.
        let (a, b) = data.split_at(data.len() / 2);
        let last = update(graph, a, b).or_else(|| update(graph, b, a))?;
        let nodes = graph.nodes_of_loop(anchor, MAX_LOOP_NODES)?;
        let adds_directly = graph[last].inputs().any(|value| data.contains(&value));
        let form = match graph[last].computes {
            _ if !adds_directly || graph.access(anchor)?.path == Path::Ds => Form::Plain,
            FloatAdd if a.len() == 1 => Form::AddF32,
            F64Add => Form::AddF64,
            _ => Form::Plain,
        };
        Some(Match { form, anchor, nodes })
    };
    graph.all(CompareSwap).filter_map(atomic).collect()
}
