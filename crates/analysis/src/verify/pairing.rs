//! Which instruction is which. Equal ones are paired in their order.

use gfxlens_isa::{BlockId, IdVec, Identity, InstId};
use gfxlens_machine::Op;
use std::collections::VecDeque;

use foldhash::HashMap;

use super::{Classified, Difference};

pub(super) struct Pairing {
    /// For each instruction of the first function, the same in the second. A filler has none.
    pub to_after: IdVec<InstId, Option<InstId>>,
    pub to_before: IdVec<InstId, Option<InstId>>,
}

impl Pairing {
    pub fn new(before: &Classified<'_>, after: &Classified<'_>) -> Self {
        Self {
            to_after: IdVec::filled(None, before.mobilities.len()),
            to_before: IdVec::filled(None, after.mobilities.len()),
        }
    }

    pub fn pair(
        &mut self,
        before: &Classified<'_>,
        after: &Classified<'_>,
        block: BlockId,
    ) -> Result<(), Difference> {
        #[expect(
            clippy::mutable_key_type,
            reason = "the tables that an opcode points to are no part of its hash"
        )]
        let mut unpaired: HashMap<&Identity<'_>, VecDeque<InstId>> = HashMap::default();
        for at in before.work(block) {
            unpaired.entry(&before.identities[at]).or_default().push_back(at);
        }
        let mut gained = None;
        for at in after.work(block) {
            match unpaired.get_mut(&after.identities[at]).and_then(VecDeque::pop_front) {
                Some(original) => {
                    (self.to_after[original], self.to_before[at]) = (Some(at), Some(original));
                }
                None => gained = gained.or(Some(at)),
            }
        }
        // What was likeliest changed into the new one has its opcode.
        let opcode = gained.map(|at| after.function.instructions[at].opcode.number);
        let lost = unpaired
            .into_values()
            .flatten()
            .min_by_key(|&at| (Some(before.function.instructions[at].opcode.number) != opcode, at));
        let is_padding =
            |at| matches!(before.code.op(at), Op::SNop | Op::VNop) && !(before.is_inline_asm)(at);
        match (lost, gained) {
            (None, None) => Ok(()),
            (Some(nop), None) if is_padding(nop) => {
                Err(Difference::Padding { before: nop, after: after.code.ids_in(block).start })
            }
            (before, after) => Err(Difference::Instruction { before, after }),
        }
    }
}
