//! A variable of the kernel that lives in scratch, and is no spill.

use gfxlens_isa::{File, Flow, Name};
use gfxlens_machine::{MemoryAccess, Path};

use crate::Language::Hip;
use crate::graph::{NodeId, Origin};
use crate::{Cure, Form, Match, Search};

pub(super) const EXPLANATION: &str = "Registers cannot be indexed freely, so an array with a variable \
    index goes to scratch, which is global memory. It is recognised as a scratch access at a varying \
    address, or as any scratch access in a kernel without spills and calls.";

pub(super) fn describe(form: Form) -> &'static str {
    match form {
        Form::Indexed => "a private variable has a varying index or address, so it lives in scratch",
        _ => "a private variable lives in scratch",
    }
}

const IN_SCRATCH: &str = "\
float sums[80] = {};
for (unsigned k = 0; k < m; k++)
  #pragma unroll 4
  for (int j = 0; j < 80; j++) sums[j] += x[k * 256 + i] * x[j];
for (int j = 0; j < 80; j++) y[j * 256 + i] = sums[j];";

pub(super) const CURES: &[Cure] = &[
    Cure::new(
        Hip,
        "unroll its loops fully, so that every index is a constant",
        IN_SCRATCH,
        "float sums[80] = {};\n\
         for (unsigned k = 0; k < m; k++)\n  \
           #pragma unroll\n  \
           for (int j = 0; j < 80; j++) sums[j] += x[k * 256 + i] * x[j];\n\
         for (int j = 0; j < 80; j++) y[j * 256 + i] = sums[j];",
    ),
    Cure::new(
        Hip,
        "keep it in LDS",
        "float counts[48] = {};\n\
         for (unsigned k = 0; k < m; k++) counts[u[k * 256 + i]] += 1;\n\
         y[i] = counts[u[i]];",
        "__shared__ float counts[48][256];\n\
         for (int j = 0; j < 48; j++) counts[j][threadIdx.x] = 0;\n\
         for (unsigned k = 0; k < m; k++) counts[u[k * 256 + i]][threadIdx.x] += 1;\n\
         y[i] = counts[u[i]][threadIdx.x];",
    ),
];

/// The operands that the address of a scratch or LDS access is the sum of.
pub(super) const ADDRESS_PARTS: [Name; 3] = [Name::Address, Name::ScalarAddress, Name::ScalarOffset];

pub(super) fn is_scratch(search: &Search<'_>, node: NodeId, access: MemoryAccess) -> bool {
    // The descriptor of scratch arrives in s[0:3]. The kernel adds to its base, and keeps the rest.
    let has_descriptor = || {
        let last = search.graph[node].dwords(Name::Resource).last();
        last.is_some_and(|last| search.graph.origin(last) == Origin::Entry(File::Sgpr, 3))
    };
    access.path == Path::Scratch
        || (access.path == Path::Buffer && search.subject.has_scratch && has_descriptor())
}

pub(super) fn find(search: &Search<'_>) -> Vec<Match> {
    let graph = &search.graph;
    let has_other_use =
        search.subject.may_spill || search.subject.function.flows.contains(&Flow::Call);
    // The stack pointer of a callable function is as fixed as a constant.
    let varies = |value| matches!(graph.origin(value), Origin::Result(_) | Origin::Entry(File::Vgpr, _));
    let variable = |(anchor, _)| {
        let is_indexed = ADDRESS_PARTS.iter().any(|&name| graph[anchor].dwords(name).any(varies));
        let form = if is_indexed { Form::Indexed } else { Form::Plain };
        (is_indexed || !has_other_use).then(|| Match { form, anchor, nodes: Vec::new() })
    };
    let scratch = graph.accesses().filter(|&(node, access)| is_scratch(search, node, access));
    scratch.filter_map(variable).collect()
}
