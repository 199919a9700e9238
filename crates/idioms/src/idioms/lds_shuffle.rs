//! An exchange between neighbouring lanes that goes through the LDS unit.

use gfxlens_isa::{File, Name};
use gfxlens_machine::Computation::{And, PermuteBackward, Select, ShiftLeft, Xor};

use crate::Language::{Hip, Triton};
use crate::graph::{Graph, Origin, ValueId};
use crate::{Cure, Form, Match, Search};

/// The distances that DPP reaches within a row of 16 lanes, in bytes of the address.
const DISTANCES: [u32; 4] = [4, 8, 16, 32];

/// The `xor` is at most this many operations from the address.
const MAX_STEPS: usize = 4;

pub(super) const EXPLANATION: &str = "__shfl_xor is a ds_bpermute_b32, which takes a trip through the LDS \
    unit and a wait. Within 16 lanes, DPP does the same as part of the instruction that uses the value. The \
    gain is mostly small. It is recognised by an address that is the lane's number xor 1, 2, 4 or 8.";

pub(super) fn describe(_: Form) -> &'static str {
    "lanes at most 8 apart exchange values through the LDS unit"
}

pub(super) const CURES: &[Cure] = &[Cure::new(
    Hip,
    "if all lanes are active, use DPP with __builtin_amdgcn_update_dpp",
    "int lane = __builtin_amdgcn_mbcnt_hi(-1, __builtin_amdgcn_mbcnt_lo(-1, 0)), v = u[i];\n\
     for (int mask = 1; mask < 16; mask *= 2)  // as __shfl_xor(v, mask)\n  \
       v += __builtin_amdgcn_ds_bpermute((lane ^ mask) * 4, v);\n\
     u[i] = v;",
    "int v = u[i];\n\
     v += __builtin_amdgcn_update_dpp(0, v, 0xb1, 15, 15, true);   // quad_perm:[1,0,3,2]\n\
     v += __builtin_amdgcn_update_dpp(0, v, 0x4e, 15, 15, true);   // quad_perm:[2,3,0,1]\n\
     v += __builtin_amdgcn_update_dpp(0, v, 0x141, 15, 15, true);  // row_half_mirror\n\
     v += __builtin_amdgcn_update_dpp(0, v, 0x140, 15, 15, true);  // row_mirror\n\
     u[i] = v;",
)];

/// Whether `value << shift` is, at least in some lanes, something xor one of the distances.
fn is_neighbour(graph: &Graph<'_>, value: ValueId, shift: u32, steps: usize) -> bool {
    let Some(node) = graph.maker(value).filter(|_| steps > 0) else { return false };
    let earlier = |name, shift| {
        graph[node].value(name).is_some_and(|value| is_neighbour(graph, value, shift, steps - 1))
    };
    match graph[node].computes {
        Xor => graph.has_constant(node, &DISTANCES.map(|bytes| bytes >> shift)),
        ShiftLeft if shift == 0 && graph.constant_at(node, Name::Src1) == Some(2) => earlier(Name::Src0, 2),
        Select | And => earlier(Name::Src0, shift) || earlier(Name::Src1, shift),
        _ => false,
    }
}

fn depends_only_on_lane(graph: &Graph<'_>, address: ValueId) -> bool {
    let is_known = |value| match graph.origin(value) {
        Origin::Constant(_) | Origin::Entry(File::Vgpr, 0) => true,
        Origin::Result(node) => graph[node].computes.is_arithmetic(),
        _ => false,
    };
    let nodes = graph.maker(address).map(|last| graph.ancestors(last, |node| node.computes.is_arithmetic()));
    nodes.is_some_and(|nodes| {
        Graph::is_whole(&nodes) && nodes.iter().all(|&node| graph[node].inputs().all(is_known))
    })
}

pub(super) fn find(search: &Search<'_>) -> Vec<Match> {
    let graph = &search.graph;
    let is_near = |address| is_neighbour(graph, address, 0, MAX_STEPS) && depends_only_on_lane(graph, address);
    // Triton chooses its shuffles itself.
    (graph.all(PermuteBackward).filter(|_| search.subject.language != Triton))
        .filter(|&node| graph[node].value(Name::Address).is_some_and(is_near))
        .map(|anchor| Match { form: Form::Plain, anchor, nodes: Vec::new() })
        .collect()
}
