//! Narrow global accesses that could be one wide one.

use std::collections::BTreeMap;

use gfxlens_isa::{Modifier, Name, Register, cache_policy};
use gfxlens_machine::{Direction, Path, byte_ranges};

use crate::Language::{Hip, Triton};
use crate::graph::NodeId;
use crate::{Cure, Form, Match, Search};

const MIN_ACCESSES: usize = 4;
const MAX_BYTES: i64 = 4;

/// Triton computes each address by itself, so there the sign is many narrow loads from one line.
const MIN_TRITON_LOADS: usize = 8;
const MAX_TRITON_BYTES: i64 = 2;

/// Those of volatile and atomic accesses, which must stay as they are.
const COHERENT: u16 = cache_policy::GLC | cache_policy::DLC | cache_policy::SCOPE;

pub(super) const EXPLANATION: &str = "One instruction can move 16 bytes for each lane. The compiler joins \
    neighbours only if no other pointer may overlap them and, in Triton, if it knows their alignment. It is \
    recognised as four accesses of at most 4 bytes with one base and touching offsets. In Triton it is \
    eight loads of at most 2 bytes from one line, which a true gather has too.";

pub(super) fn describe(_: Form) -> &'static str {
"narrow loads or stores could be fewer and wider"
}

pub(super) const CURES: &[Cure] = &[
    Cure::new(
        Hip,
        "declare the pointers __restrict__ if they do not overlap",
        "__global__ void scale(float *y, const float *x) {\n  \
           for (int j = 0; j < 4; j++) y[4ul * threadIdx.x + j] = 2 * x[4ul * threadIdx.x + j];\n}",
        "__global__ void scale(float *__restrict__ y, const float *__restrict__ x) {\n  \
           for (int j = 0; j < 4; j++) y[4ul * threadIdx.x + j] = 2 * x[4ul * threadIdx.x + j];\n}",
    ),
    Cure::new(
        Hip,
        "access them as one vector",
        "for (int j = 0; j < 4; j++) y[4ul * i + j] = 2 * x[4ul * i + j];",
        "typedef float vec4 __attribute__((ext_vector_type(4)));\n((vec4 *)y)[i] = 2 * ((const vec4 *)x)[i];",
    ),
    Cure::new(
        Triton,
        "if the elements are adjacent, make strides and offsets known multiples of 16, as with tl.multiple_of",
        "y = tl.load(H + k * m + tl.arange(0, 4096))",
        "y = tl.load(H + tl.multiple_of(k * m, 16) + tl.arange(0, 4096))",
    ),
];

struct Narrow {
    node: NodeId,
    bytes: std::ops::Range<i64>,
}

pub(super) fn find(search: &Search<'_>) -> Vec<Match> {
    let (graph, function) = (&search.graph, search.subject.function);
    let is_triton = search.subject.language == Triton;
    // Accesses under different masks cannot be joined.
    let mut masks = 0;
    let stretches: Vec<usize> = (function.instructions.iter())
        .map(|instruction| {
            masks += usize::from(instruction.writes(Register::EXEC));
            masks
        })
        .collect();

    let (mut by_base, mut by_line) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new());
    for (node, access) in graph.accesses() {
        let is_global = matches!(access.path, Path::Global | Path::Flat);
        let is_store = access.direction == Direction::Store;
        let is_wanted = (is_global || (is_triton && access.path == Path::Buffer))
            && (is_store || access.direction == Direction::Load);
        let (instruction, at) = (graph.instruction(node), graph[node].at);
        if !is_wanted || instruction.modifiers[Modifier::CachePolicy] & COHERENT != 0 {
            continue;
        }
        let Some(bytes) = byte_ranges(instruction).pop() else { continue };
        let (size, block) = (bytes.end - bytes.start, function.block_of(at));
        if is_triton && !is_store && size <= MAX_TRITON_BYTES {
            // A masked load has a block of its own.
            let line = (search.subject.line_of)(at);
            let place = (search.scope.loop_of(at), line, line.is_none().then_some(block));
            by_line.entry(place).or_default().push(node);
        } else if is_global && size <= MAX_BYTES {
            let base = [Name::Address, Name::ScalarAddress].map(|name| {
                let mut dwords = graph[node].dwords(name);
                (dwords.next(), dwords.next())
            });
            let key = (block, stretches[at.index()], is_store, base);
            by_base.entry(key).or_default().push(Narrow { node, bytes });
        }
    }

    let mut found = Vec::new();
    let mut report = |nodes: Vec<NodeId>| {
        found.extend(nodes.iter().min().copied().map(|anchor| Match { form: Form::Plain, anchor, nodes }));
    };
    for mut accesses in by_base.into_values() {
        accesses.sort_by_key(|access| access.bytes.start);
        let runs = accesses.chunk_by(|a, b| a.bytes.end == b.bytes.start);
        for run in runs.filter(|run| run.len() >= MIN_ACCESSES) {
            
            report(run.iter().map(|access| access.node).collect());
        }
    }
    for loads in by_line.into_values().filter(|loads| loads.len() >= MIN_TRITON_LOADS) {
        report(loads);
    }
    found
}
