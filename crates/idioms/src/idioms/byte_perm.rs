//! Bytes that are picked from two dwords by way of memory.

use foldhash::HashMap;
use gfxlens_machine::Computation::{Add, AndOr, Or};
use gfxlens_machine::{Direction, Path, byte_ranges};
use gfxlens_isa::Name;

use super::private_array::{ADDRESS_PARTS, is_scratch};
use crate::Language::Hip;
use crate::graph::{Graph, NodeId, Source, ValueId};
use crate::{Cure, Form, Match, Search};

/// The index of one byte in eight.
const INDEX_MASK: u32 = 7;

pub(super) const EXPLANATION: &str = "HIP's __byte_perm indexes an array of eight bytes. With a selector \
    that is no constant, that array goes to LDS or scratch, although v_perm_b32 does the same in one \
    instruction. It is recognised as byte loads at a base plus three bits, where the lane stored eight bytes.";

pub(super) fn describe(_: Form) -> &'static str {
    "bytes are picked from two dwords through memory, as __byte_perm does"
}

pub(super) const CURES: &[Cure] = &[Cure::new(
    Hip,
    "use __builtin_amdgcn_perm, whose selector has a byte for each byte of the result",
    "union { unsigned words[2]; unsigned char bytes[8]; } t = {{m, magic}};\n\
     unsigned s = u[i];\n\
     u[i] = t.bytes[s & 7] | t.bytes[s >> 4 & 7] << 8 | t.bytes[s >> 8 & 7] << 16\n     \
          | t.bytes[s >> 12 & 7] << 24;",
    "unsigned s = __builtin_amdgcn_perm(u[i] >> 4, u[i], 0x05010400) & 0x07070707;\n\
     u[i] = __builtin_amdgcn_perm(magic, m, s);",
)];

/// An address as a sum.
#[derive(Default)]
struct Address {
    bases: Vec<ValueId>,
    offset_bytes: i64,
    has_index: bool,
    /// Those that make and add the index.
    nodes: Vec<NodeId>,
}

impl Address {
    fn of(graph: &Graph<'_>, access: NodeId) -> Self {
        let mut address = Self::default();
        for source in ADDRESS_PARTS.iter().filter_map(|&name| graph[access].source(name)) {
            address.add(graph, source, true);
        }
        address.bases.sort_unstable();
        address
    }

    fn add(&mut self, graph: &Graph<'_>, source: Source, may_open: bool) {
        let is_index = |source: Source| {
            graph.constant(source.value).is_none() && graph.possible_bits(source) & !INDEX_MASK == 0
        };
        let maker = graph.maker(source.value);
        let sum = maker.filter(|_| may_open).map(|node| &graph[node]);
        if let Some(constant) = graph.constant(source.value) {
            self.offset_bytes += i64::from(constant);
        } else if is_index(source) {
            self.has_index = true;
            self.nodes.extend(maker);
        } else if let Some(sum) = sum
            && matches!(sum.computes, Add | Or)
            && sum.sources.iter().any(|&term| is_index(term))
        {
            self.nodes.extend(maker);
            sum.sources.iter().for_each(|&term| self.add(graph, term, false));
        } else if let Some(node) = maker.filter(|&node| may_open && graph[node].computes == AndOr)
            && graph.constant_at(node, Name::Src1) == Some(INDEX_MASK)
        {
            self.has_index = true;
            self.nodes.push(node);
            graph[node].source(Name::Src2).into_iter().for_each(|base| self.add(graph, base, false));
        } else {
            self.bases.push(source.value);
        }
    }
}

pub(super) fn find(search: &Search<'_>) -> Vec<Match> {
    let graph = &search.graph;
    let accesses = |direction| {
        graph.accesses().filter(move |&(node, access)| {
            access.direction == direction && (access.path == Path::Ds || is_scratch(search, node, access))
        })
    };
    let mut loads = Vec::new();
    for (node, access) in accesses(Direction::Load) {
        let address = Address::of(graph, node);
        // At a constant address, LDS holds a table of the whole workgroup.
        let is_own = access.path != Path::Ds || !address.bases.is_empty();
        if address.has_index
            && is_own
            && let [bytes] = &byte_ranges(graph.instruction(node))[..]
            && bytes.end - bytes.start == 1
        {
            loads.push((node, access.path, address.offset_bytes + bytes.start, address));
        }
    }
    let mut stored_dwords: HashMap<_, Vec<NodeId>> = HashMap::default();
    for (node, access) in accesses(Direction::Store).filter(|_| !loads.is_empty()) {
        let Address { bases, offset_bytes, .. } = Address::of(graph, node);
        let ranges = byte_ranges(graph.instruction(node));
        for start in ranges.into_iter().filter(|bytes| bytes.end - bytes.start >= 4).flat_map(|bytes| bytes.step_by(4)) {
            let key = (access.path == Path::Ds, bases.clone(), offset_bytes + start);
            stored_dwords.entry(key).or_default().push(node);
        }
    }
    let picked = |(anchor, path, start, Address { bases, mut nodes, .. }): (NodeId, Path, i64, Address)| {
        for dword in [start, start + 4] {
            let stores = stored_dwords.get(&(path == Path::Ds, bases.clone(), dword))?;
            nodes.push(*stores[..stores.partition_point(|&store| store < anchor)].last()?);
        }
        Some(Match { form: Form::Plain, anchor, nodes })
    };
    loads.into_iter().filter_map(picked).collect()
}
