//! What may move, and which fillers may come and go.

use std::collections::BTreeSet;

use gfxlens_isa::{IdVec, InstId};
use gfxlens_machine::Mobility;
use gfxlens_machine::sequences::{MAX_PROLOGUE_INSTRUCTIONS, ends_prologue};

use super::Classified;
use crate::Code;

/// Inline assembly and the entry prologue keep their fillers.
pub(super) fn of_all(
    code: &Code<'_>,
    is_inline_asm: &dyn Fn(InstId) -> bool,
) -> IdVec<InstId, Mobility> {
    let own = |at| match code.machine.mobility(code.at(at)) {
        Mobility::Filler if is_inline_asm(at) => Mobility::Immovable,
        // A wait for other waves orders memory as any fence does.
        Mobility::Barrier => Mobility::Fence,
        other => other,
    };
    let mut all: IdVec<InstId, Mobility> = code.ids().map(own).collect();
    if let Some(last) =
        code.ids().take(MAX_PROLOGUE_INSTRUCTIONS).rfind(|&at| ends_prologue(code.at(at)))
    {
        all[..last + 1].fill(Mobility::Immovable);
    }
    all
}

/// Makes the fillers `kept` of `before` immovable, and likewise those that are the same and stand behind as
/// many instructions in `after`. That may have more. The two have the same blocks.
pub(super) fn keep(
    before: &mut Classified<'_>,
    after: &mut Classified<'_>,
    kept: &BTreeSet<InstId>,
) {
    let blocks: BTreeSet<_> = kept.iter().map(|&at| before.function.block_of(at)).collect();
    for block in blocks {
        // Each filler with the number of operations before it. A pair is two, as it is once it is split.
        let fillers = |side: &Classified<'_>| {
            let (mut operations, mut found) = (0, Vec::new());
            for at in side.code.ids_in(block) {
                match side.mobilities[at] {
                    Mobility::Filler => found.push((operations, at)),
                    _ => {
                        operations += 1 + usize::from(side.function.instructions[at].dual.is_some())
                    }
                }
            }
            found
        };
        let mut candidates = fillers(after).into_iter().peekable();
        for (place, at) in fillers(before).into_iter().filter(|(_, at)| kept.contains(at)) {
            before.mobilities[at] = Mobility::Immovable;
            let mut same_place =
                std::iter::from_fn(|| candidates.next_if(|&(other, _)| other <= place));
            if let Some((_, twin)) = same_place.find(|&(other, twin)| {
                other == place && after.identities[twin] == before.identities[at]
            }) {
                after.mobilities[twin] = Mobility::Immovable;
            }
        }
    }
}
