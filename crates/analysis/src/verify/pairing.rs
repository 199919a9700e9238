//! Which operation is which.
//!
//! A pairing is only a guess, which `values` then checks. So a wrong one can reject a sound function, but never
//! accept another.

use std::collections::VecDeque;
use std::hash::Hash;

use foldhash::{HashMap, HashSet};
use gfxlens_isa::{BlockId, File, IdVec, InstId, Register};
use gfxlens_machine::Op;
use gfxlens_machine::hazards::SCRATCH_BASE_SGPRS;

use super::operations::{Cell, Content, Operation, Run};
use super::relation::{Lanes, Relation};
use super::{Classified, Difference};

/// For whole functions. A filler has no counterpart. That of a pair which was split is its first half.
pub(super) struct Pairing {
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

    /// In the order of the second function.
    pub fn add(&mut self, before: InstId, after: InstId) {
        self.to_after[before].get_or_insert(after);
        self.to_before[after].get_or_insert(before);
    }
}

/// One block of both functions.
pub(super) struct Blocks<'a> {
    pub sides: [&'a Classified<'a>; 2],
    pub runs: [Run<'a>; 2],
    pub id: BlockId,
}

/// For each new operation, the old one.
pub(super) type Originals = Vec<usize>;

/// What a cell holds, whichever cell that is.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Value {
    /// What this cell of the first function held at the start of the block.
    Entry(Cell),
    /// A result of any of the operations that compute the same.
    Result { class: usize, result: usize },
}

fn is_renamable(register: Register) -> bool {
    register.is_vector()
        || (register.file == File::Sgpr && register.numbers().end <= SCRATCH_BASE_SGPRS.first)
}

/// Whether both blocks have the same instructions, in any order.
pub(super) fn has_same_instructions(sides: [&Classified<'_>; 2], block: BlockId) -> bool {
    let identities =
        |side: usize| sides[side].work(block).map(move |at| &sides[side].identities[at]);
    identities(0).eq(identities(1))
        || in_order(identities(0), identities(1))
            .is_ok_and(|originals| originals.len() == identities(0).count())
}

/// Pairs equal keys in their order.
///
/// # Errors
/// With the first of `news` that has none.
fn in_order<Key: Hash + Eq>(
    olds: impl Iterator<Item = Key>,
    news: impl Iterator<Item = Key>,
) -> Result<Originals, usize> {
    let mut unpaired: HashMap<Key, VecDeque<usize>> = HashMap::default();
    olds.enumerate().for_each(|(index, key)| unpaired.entry(key).or_default().push_back(index));
    let take = |(index, key)| unpaired.get_mut(&key).and_then(VecDeque::pop_front).ok_or(index);
    news.enumerate().map(take).collect()
}

impl Blocks<'_> {
    /// Equal instructions are paired in their order.
    pub fn pair_by_identity(&self) -> Result<Originals, Difference> {
        let identities = |side: usize| {
            self.runs[side].operations.iter().map(move |each| &self.sides[side].identities[each.at])
        };
        match in_order(identities(0), identities(1)) {
            Ok(originals) if originals.len() == self.runs[0].operations.len() => Ok(originals),
            _ => Err(self.lost_or_gained().unwrap_or(Difference::Instruction {
                before: self.without_twin(0),
                after: self.without_twin(1),
            })),
        }
    }

    /// Operations are paired if they have the same shape, and read the same values.
    pub fn pair_by_value(&self, at_entry: &Relation) -> Result<Originals, Difference> {
        let moved = at_entry
            .pairs
            .iter()
            .filter(|(pair, lanes)| pair.0 != pair.1 && lanes.contains(Lanes::ACTIVE));
        let origins: HashMap<Cell, Cell> = moved.map(|(&(old, new), _)| (new, old)).collect();
        #[expect(
            clippy::mutable_key_type,
            reason = "the tables that an opcode points to are no part of its hash"
        )]
        let mut known = HashMap::default();
        let mut classes: [Vec<usize>; 2] = Default::default();
        let mut inputs: [Vec<Vec<Value>>; 2] = Default::default();
        let mut unclaimed: Vec<usize> = Vec::new();
        for side in 0..2 {
            for (index, operation) in self.runs[side].operations.iter().enumerate() {
                let value = |content: &Content| match content.writer {
                    Some(it) => {
                        Value::Result { class: classes[side][it.operation], result: it.result }
                    }
                    None if side == 0 => Value::Entry(content.cell),
                    None => {
                        Value::Entry(origins.get(&content.cell).copied().unwrap_or(content.cell))
                    }
                };
                inputs[side].push(operation.reads.iter().map(value).collect());
                let shape = self.sides[side].identities[operation.at]
                    .shape(&operation.instruction, is_renamable);
                let count = known.len();
                let class = *known.entry((shape, inputs[side][index].clone())).or_insert(count);
                unclaimed.resize(known.len(), 0);
                match side {
                    0 => unclaimed[class] += 1,
                    _ if unclaimed[class] > 0 => unclaimed[class] -= 1,
                    _ => {
                        return Err(
                            self.unmatched(index, &inputs, |old| unclaimed[classes[0][old]] > 0)
                        );
                    }
                }
                classes[side].push(class);
            }
        }
        match classes[0].iter().rposition(|&class| unclaimed[class] > 0) {
            Some(lost) => Err(self.missing(self.runs[0].operations[lost].at)),
            None => Ok(self.choose_among_equals(&classes)),
        }
    }

    /// Of several that compute the same, the one is meant whose result the counterpart of a reader reads. Readers
    /// come later, so this goes backwards.
    fn choose_among_equals(&self, classes: &[Vec<usize>; 2]) -> Originals {
        /// Only this many are looked at, so that the time stays linear.
        const MAX_CANDIDATES: usize = 256;
        let [olds, news] = [0, 1].map(|side| &self.runs[side].operations);
        let is_read = [olds, news].map(|operations| {
            let writers = operations.iter().flat_map(|each| &each.reads).filter_map(|it| it.writer);
            writers.map(|writer| writer.operation).collect::<HashSet<_>>()
        });
        let mut members: HashMap<usize, Vec<usize>> = HashMap::default();
        classes[0]
            .iter()
            .enumerate()
            .for_each(|(old, &class)| members.entry(class).or_default().push(old));
        let (mut originals, mut is_taken) = (vec![None; news.len()], vec![false; olds.len()]);
        for new in (0..news.len()).rev() {
            if originals[new].is_none() {
                let members = members.entry(classes[1][new]).or_default();
                while members.pop_if(|&mut old| is_taken[old]).is_some() {}
                let likeness = |&old: &usize| {
                    let is_as_read = is_read[0].contains(&old) == is_read[1].contains(&new);
                    (is_as_read, olds[old].instruction == news[new].instruction, old)
                };
                let free = members.iter().rev().copied().filter(|&old| !is_taken[old]);
                originals[new] = free.take(MAX_CANDIDATES).max_by_key(likeness);
            }
            let Some(old) = originals[new] else { continue };
            is_taken[old] = true;
            let writers = olds[old].reads.iter().zip(&news[new].reads);
            for (was, now) in writers.filter_map(|(was, now)| was.writer.zip(now.writer)) {
                if originals[now.operation].is_none() && !is_taken[was.operation] {
                    (originals[now.operation], is_taken[was.operation]) =
                        (Some(was.operation), true);
                }
            }
        }
        originals.into_iter().flatten().collect()
    }

    /// Why no old operation is like the new one at `index`.
    fn unmatched(
        &self,
        index: usize,
        inputs: &[Vec<Vec<Value>>; 2],
        is_free: impl Fn(usize) -> bool,
    ) -> Difference {
        let (olds, new) = (&self.runs[0].operations, &self.runs[1].operations[index]);
        let is_twin = |&old: &usize| {
            is_free(old)
                && self.sides[0].identities[olds[old].at] == self.sides[1].identities[new.at]
                && olds[old].instruction == new.instruction
        };
        let other_input = (0..olds.len()).find(is_twin).and_then(|old| {
            let read =
                inputs[0][old].iter().zip(&inputs[1][index]).position(|(was, now)| was != now)?;
            Some(self.sees(&olds[old], new, read))
        });
        let likeliest = (0..olds.len()).filter(|&old| is_free(old));
        let opcode = |operation: &Operation<'_>| operation.instruction.opcode.number;
        let likeliest =
            likeliest.min_by_key(|&old| (opcode(&olds[old]) != opcode(new), old.abs_diff(index)));
        let changed = Difference::Instruction {
            before: likeliest.map(|old| olds[old].at),
            after: Some(new.at),
        };
        self.lost_or_gained().or(other_input).unwrap_or(changed)
    }

    /// The two operations do not find the same at their read number `read`.
    pub fn sees(&self, old: &Operation<'_>, new: &Operation<'_>, read: usize) -> Difference {
        Difference::Sees {
            before: old.at,
            after: new.at,
            resource: new.reads[read].cell.resource(),
            was: self.runs[0].place(old.reads[read].writer),
            now: self.runs[1].place(new.reads[read].writer),
        }
    }

    fn missing(&self, lost: InstId) -> Difference {
        let [before, after] = self.sides;
        match before.code.op(lost) {
            Op::SNop | Op::VNop if !(before.is_inline_asm)(lost) => {
                Difference::Padding { before: lost, after: after.code.ids_in(self.id).start }
            }
            _ => Difference::Instruction { before: Some(lost), after: None },
        }
    }

    /// The first instruction of one side that the other lacks.
    fn without_twin(&self, own: usize) -> Option<InstId> {
        let all = |side: usize| {
            self.sides[side].work(self.id).map(move |at| &self.sides[side].identities[at])
        };
        in_order(all(1 - own), all(own))
            .err()
            .and_then(|index| self.sides[own].work(self.id).nth(index))
    }

    /// If a block has only lost instructions, or only gained some, that explains all that went wrong behind them.
    fn lost_or_gained(&self) -> Option<Difference> {
        match [0, 1].map(|side| self.without_twin(side)) {
            [Some(lost), None] => Some(self.missing(lost)),
            [None, after @ Some(_)] => Some(Difference::Instruction { before: None, after }),
            _ => None,
        }
    }
}
