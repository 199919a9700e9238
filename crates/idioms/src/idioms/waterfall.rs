//! A loop over the lanes around a buffer access whose descriptor is not known to be uniform.

use foldhash::HashMap;
use gfxlens_isa::{LoopId, Name, Register};
use gfxlens_machine::Computation::{Compare, FirstLane};

use crate::Language::Hip;
use crate::graph::NodeId;
use crate::{Cure, Form, Match, Search};

/// Such a loop reads and compares at most a descriptor, a sampler and an offset.
const MAX_LOOP_NODES: usize = 48;

pub(super) const EXPLANATION: &str = "A buffer's descriptor and scalar offset must be the same in all \
    lanes. If the compiler cannot prove that, it wraps the access in a loop that serves one value at a \
    time: about 12 more instructions, and a wait that keeps loads from overlapping. It is recognised as a \
    loop that reads the descriptor with v_readfirstlane, compares that with its source and changes EXEC.";

pub(super) fn describe(_: Form) -> &'static str {
    "a buffer access is wrapped in a loop over the lanes, since its descriptor may differ between them"
}

pub(super) const CURES: &[Cure] = &[Cure::new(
    Hip,
    "if it is the same in the whole wave, pass the index or offset through __builtin_amdgcn_readfirstlane",
    "unsigned wave = threadIdx.x / 64;\n\
     auto buffer = __builtin_amdgcn_make_buffer_rsrc(u + wave * 4096, 0, 16384, 0x27000);\n\
     y[i] = __builtin_amdgcn_raw_buffer_load_b32(buffer, i * 4, 0, 0);",
    "unsigned wave = __builtin_amdgcn_readfirstlane(threadIdx.x / 64);\n\
     auto buffer = __builtin_amdgcn_make_buffer_rsrc(u + wave * 4096, 0, 16384, 0x27000);\n\
     y[i] = __builtin_amdgcn_raw_buffer_load_b32(buffer, i * 4, 0, 0);",
)];

pub(super) fn find(search: &Search<'_>) -> Vec<Match> {
    let (graph, function) = (&search.graph, search.subject.function);
    let loop_of = |node: NodeId| function.loop_of(graph[node].at);
    let mut reads: HashMap<LoopId, Vec<_>> = HashMap::default();
    for (read, index) in graph.all(FirstLane).filter_map(|read| Some((read, loop_of(read)?))) {
        // The graph takes the first lane's value for the value itself.
        let compares_it = |user: NodeId| {
            graph[user].computes == Compare
                && loop_of(user) == Some(index)
                && graph[user].value(Name::Src0) == graph[user].value(Name::Src1)
        };
        let compared = graph[read].inputs().filter(|&value| graph.users_of(value).any(compares_it));
        reads.entry(index).or_default().extend(compared);
    }
    let waterfall = |(anchor, _)| {
        let mut descriptor = graph[anchor].dwords(Name::Resource).peekable();
        let index = descriptor.peek().and_then(|_| loop_of(anchor))?;
        let compared = reads.get(&index)?;
        descriptor.chain(graph[anchor].dwords(Name::ScalarOffset)).find(|v| compared.contains(v))?;
        let nodes = graph.nodes_of_loop(anchor, MAX_LOOP_NODES)?;
        let retires = nodes.iter().any(|&node| graph.instruction(node).writes(Register::EXEC));
        retires.then_some(Match { form: Form::Plain, anchor, nodes })
    };
    graph.accesses().filter_map(waterfall).collect()
}
