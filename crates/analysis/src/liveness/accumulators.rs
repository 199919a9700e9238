//! The values that a loop carries round and adds to, without any matrix instruction.

use foldhash::{HashMap, HashSet};
use gfxlens_isa::{Function, InstId, LoopId, Register};
use gfxlens_machine::{Derivation, derivations};

/// One result on the way from a register's value at the header to its value in the next iteration.
struct Link {
    /// The register whose value at the header it descends from.
    root: Register,
    /// `None` for a product in another register, which is only a term.
    made: Option<(InstId, Register)>,
    /// An index into the list of all links.
    before: Option<usize>,
    has_arithmetic: bool,
}

/// The instructions of the loop that make a value of an accumulator, each with the register that it goes
/// to. An accumulator comes back to its register through copies and arithmetic alone.
pub(super) fn find(function: &Function, index: LoopId) -> HashSet<(InstId, Register)> {
    let blocks = function.order.iter().filter(|&&block| function.is_in_loop(block, index));
    let results: Vec<_> = blocks
        .flat_map(|&block| function.blocks[block].instructions.clone())
        .map(|at| (at, derivations(&function.instructions[at])))
        .collect();
    // What is invariant, or is loaded for the next iteration, is a term of the sum.
    let may_be_root: HashMap<Register, bool> = (results.iter().flat_map(|(_, all)| all))
        .map(|(register, derivation)| (*register, *derivation != Derivation::Other))
        .collect();

    let mut links: Vec<Link> = Vec::new();
    let mut held: HashMap<Register, Option<usize>> = HashMap::default();
    let mut written = Vec::new();
    for (at, all) in &results {
        for (register, derivation) in all {
            let sources = match derivation {
                Derivation::Copy(source) => std::slice::from_ref(source),
                Derivation::Arithmetic(sources) | Derivation::Product(sources) => sources,
                Derivation::Other => &[],
            };
            let descents = sources.iter().filter_map(|source| match held.get(source) {
                Some(link) => link.map(|link| (links[link].root, Some(link))),
                None => (may_be_root.get(source) == Some(&true)).then_some((*source, None)),
            });
            let link =
                descents.min_by_key(|(root, _)| root != register).map(|(root, before)| Link {
                    root,
                    made: (root == *register || !matches!(derivation, Derivation::Product(_)))
                        .then_some((*at, *register)),
                    before,
                    has_arithmetic: !matches!(derivation, Derivation::Copy(_))
                        || before.is_some_and(|before| links[before].has_arithmetic),
                });
            written.push((*register, link.is_some().then_some(links.len())));
            links.extend(link);
        }
        held.extend(written.drain(..));
    }

    let comes_back = |(register, last): (Register, Option<usize>)| {
        last.filter(|&last| links[last].root == register && links[last].has_arithmetic)
    };
    let chain = |last| std::iter::successors(Some(last), |&link: &usize| links[link].before);
    held.into_iter()
        .filter_map(comes_back)
        .flat_map(chain)
        .filter_map(|link| links[link].made)
        .collect()
}
