//! Does each operation read the same values as its counterpart, on every path?
//!
//! This is the idea of regalloc2's checker. A data flow finds, at the start of each block, which registers of
//! the two functions hold the same. Within a block a value is known by its writer: two results agree if their
//! operations are counterparts. That is an induction, which holds once every read is found to agree.

use foldhash::HashSet;
use gfxlens_isa::{BlockId, File, Flow, IdVec, InstId, Register};
use gfxlens_machine::{Kinds, LanesRead, Op};

use super::masks::{self, Exec, Mask};
use super::operations::{Cell, Content, Run};
use super::pairing::{Blocks, Originals, Pairing, has_same_instructions};
use super::relation::{Lanes, Relation, VectorSet};
use super::{Classified, Difference, encodings, loads};
use crate::check::Entrance;

/// What a trap handler takes as its argument.
const TRAP_ARGUMENT: Register = Register::new(File::Sgpr, 0, 2);

/// What is needed to follow values into other registers.
struct Renaming {
    /// For the first function. The second computes the same masks, or is rejected.
    exec: IdVec<InstId, Exec>,
    /// For each function, the registers that it may write in lanes which were not active at its entry.
    written_outside: [VectorSet; 2],
    /// Whether those lanes hold no values to begin with.
    is_launched: bool,
}

pub(super) struct Compared {
    pub pairing: Pairing,
    /// Whether an instruction has other registers, or a pair was split or formed.
    pub is_renamed: bool,
}

pub(super) fn compare(
    sides: [&Classified<'_>; 2],
    entrance: Entrance,
    lanes: u32,
) -> Result<Compared, Difference> {
    let [before, after] = sides;
    let function = before.function;
    let keeps_registers = function.blocks.ids().all(|block| has_same_instructions(sides, block))
        || before.code.ids().any(|at| before.code.at(at).fixes_registers());
    let renaming = (!keeps_registers).then(|| Renaming::new(sides, entrance, lanes));
    let blocks =
        |id| Blocks { sides, runs: sides.map(|side| Run::of(side, id, keeps_registers)), id };

    let mut start = Relation { pairs: Default::default(), written: [VectorSet::ALL; 2] };
    if entrance == Entrance::Launch && !keeps_registers {
        let mut launched = VectorSet::EMPTY;
        Cell::all_of(Register::new(File::Vgpr, 0, function.launch_vgprs))
            .for_each(|it| launched.insert(it));
        start.written = [launched; 2];
    }
    // The first relation that reaches a block is the most hopeful one, so its pairing stays.
    let mut paired: IdVec<BlockId, Option<Result<Originals, Difference>>> =
        IdVec::filled(None, function.blocks.len());
    let mut unpaired = None;
    let pass = |id: BlockId, relation: &mut Relation| {
        let blocks = blocks(id);
        let originals = paired[id].get_or_insert_with(|| match keeps_registers {
            true => blocks.pair_by_identity(),
            false => blocks.pair_by_value(relation),
        });
        match originals {
            Ok(originals) => {
                *relation = Walk::new(&blocks, originals, relation, renaming.as_ref()).at_end()
            }
            Err(difference) => drop(unpaired.get_or_insert_with(|| difference.clone())),
        }
    };
    let at_entry = function.solve_forward(start, pass, Relation::join);
    unpaired.map_or(Ok(()), Err)?;

    let mut pairing = Pairing::new(before, after);
    for (id, originals) in function.blocks.ids().zip(paired) {
        let (blocks, originals) = (blocks(id), originals.transpose()?.unwrap_or_default());
        Walk::new(&blocks, &originals, &at_entry[id], renaming.as_ref()).check()?;
        loads::compare(&blocks, &originals)?;
        for (&old, new) in originals.iter().zip(&blocks.runs[1].operations) {
            encodings::compare(sides, &blocks.runs[0].operations[old], new)?;
            pairing.add(blocks.runs[0].operations[old].at, new.at);
        }
    }
    Ok(Compared { pairing, is_renamed: !keeps_registers })
}

impl Renaming {
    fn new(sides: [&Classified<'_>; 2], entrance: Entrance, lanes: u32) -> Self {
        let exec = sides.map(|side| masks::of_each(&side.code, lanes));
        let written_outside = [0, 1].map(|side| {
            let (code, mut set) = (&sides[side].code, VectorSet::EMPTY);
            for at in code.ids() {
                let mask = exec[side][at].before;
                let ignores_exec = code.kinds(at).contains(Kinds::WRITELANE)
                    || (code.at(at).lanes_read() == LanesRead::FullWave
                        && !mask.contains(Mask::ALL));
                if code.function.flows[at] == Flow::Call {
                    set = VectorSet::ALL;
                } else if ignores_exec || !mask.contains(Mask::WITHIN) {
                    let results = code.at(at).instruction.accesses().filter(|it| it.1.writes());
                    results.flat_map(|it| Cell::all_of(it.0)).for_each(|cell| set.insert(cell));
                }
            }
            set
        });
        let [exec, _] = exec;
        Self { exec, written_outside, is_launched: entrance == Entrance::Launch }
    }

    /// The lanes in which two registers agree whatever was written: there are none such, or they never change.
    fn given(&self, old: Cell, new: Cell, exec: Mask) -> Lanes {
        let are_untouched =
            !self.written_outside[0].contains(old) && !self.written_outside[1].contains(new);
        let mut lanes = Lanes::empty();
        lanes.set(Lanes::PARKED, exec.contains(Mask::ALL));
        lanes.set(Lanes::OUTSIDE, are_untouched && (old == new || self.is_launched));
        lanes
    }
}

/// One block under one relation at its start.
struct Walk<'a> {
    blocks: &'a Blocks<'a>,
    originals: &'a Originals,
    at_entry: &'a Relation,
    renaming: Option<&'a Renaming>,
    /// The writes of EXEC in the old block.
    exec_writes: Vec<InstId>,
    /// A callee may write any register.
    has_call: bool,
    /// For each result of each new operation, where it agrees with that of the counterpart.
    results: Vec<Vec<Lanes>>,
}

impl<'a> Walk<'a> {
    fn new(
        blocks: &'a Blocks<'a>,
        originals: &'a Originals,
        at_entry: &'a Relation,
        renaming: Option<&'a Renaming>,
    ) -> Self {
        let code = &blocks.sides[0].code;
        let writes_exec = |&at: &InstId| code.at(at).instruction.writes(Register::EXEC);
        let exec_writes = code.ids_in(blocks.id).filter(writes_exec).collect();
        let has_call = code.ids_in(blocks.id).any(|at| code.function.flows[at] == Flow::Call);
        let mut walk = Self {
            blocks,
            originals,
            at_entry,
            renaming,
            exec_writes,
            has_call,
            results: Vec::new(),
        };
        for (&old, new) in originals.iter().zip(&blocks.runs[1].operations) {
            let old = &blocks.runs[0].operations[old];
            let result =
                |(&(was, is_replaced), &(now, _)): (&(Content, bool), &(Content, bool))| {
                    let is_first = was.writer.or(now.writer).is_none()
                        && !has_call
                        && at_entry.are_unwritten(was.cell, now.cell);
                    match is_replaced {
                        _ if is_first || renaming.is_none() => Lanes::all(),
                        true if !now.cell.is_vector() => Lanes::all(),
                        true => walk.agreement(was, now, old.at) | Lanes::ACTIVE,
                        false => walk.agreement(was, now, old.at),
                    }
                };
            let results = old.writes.iter().zip(&new.writes).map(result).collect();
            walk.results.push(results);
        }
        walk
    }

    /// The lanes in which two contents agree before the old instruction `at`, or at the block's end if that lies
    /// behind it.
    fn agreement(&self, was: Content, now: Content, at: InstId) -> Lanes {
        let block = self.blocks.sides[0].code.ids_in(self.blocks.id);
        let (mut lanes, since) = match (was.writer, now.writer) {
            (None, None) => (self.at_entry.lanes(was.cell, now.cell), block.start),
            (Some(old), Some(new))
                if (self.originals[new.operation], new.result) == (old.operation, old.result) =>
            {
                (
                    self.results[new.operation][new.result],
                    self.blocks.runs[0].operations[old.operation].at,
                )
            }
            _ => (Lanes::empty(), at),
        };
        let Some(renaming) = self.renaming.filter(|_| now.cell.is_vector() && !lanes.is_all())
        else {
            return lanes;
        };
        let given = |exec| renaming.given(was.cell, now.cell, exec);
        let later = &self.exec_writes[self.exec_writes.partition_point(|&write| write < since)..];
        for &write in later.iter().take_while(|&&write| write < at) {
            lanes = (lanes | given(renaming.exec[write].before)).after(renaming.exec[write]);
        }
        lanes
            | given(if at < block.end {
                renaming.exec[at].before
            } else {
                renaming.exec[at - 1].after
            })
    }

    fn at_end(&self) -> Relation {
        let ([old, new], end) =
            (&self.blocks.runs, self.blocks.sides[0].code.ids_in(self.blocks.id).end);
        let counterparts = new.writers.iter().filter_map(|(&cell, writer)| {
            let original = &old.operations[self.originals[writer.operation]];
            Some((original.writes.get(writer.result)?.0.cell, cell))
        });
        let written = old.writers.keys().chain(new.writers.keys()).map(|&cell| (cell, cell));
        let mut relation = Relation { pairs: Default::default(), written: self.at_entry.written };
        for (was, now) in self.at_entry.pairs.keys().copied().chain(counterparts).chain(written) {
            relation.set(was, now, self.agreement(old.content(was), new.content(now), end));
        }
        for (written, run) in relation.written.iter_mut().zip(&self.blocks.runs) {
            run.writers.keys().for_each(|&cell| written.insert(cell));
        }
        if self.has_call {
            relation.written = [VectorSet::ALL; 2];
        }
        relation
    }

    fn check(&self) -> Result<(), Difference> {
        let ([olds, news], code) = (&self.blocks.runs, &self.blocks.sides[0].code);
        for (index, (&original, new)) in self.originals.iter().zip(&news.operations).enumerate() {
            let old = &olds.operations[original];
            if (old.reads.len(), old.writes.len()) != (new.reads.len(), new.writes.len()) {
                return Err(Difference::Instruction { before: Some(old.at), after: Some(new.at) });
            }
            let in_vectors = match code.at(old.at).lanes_read() {
                LanesRead::Active => Lanes::ACTIVE,
                LanesRead::FullWave => Lanes::ACTIVE | Lanes::PARKED,
                LanesRead::Any => Lanes::all(),
            };
            for (read, (&was, &now)) in old.reads.iter().zip(&new.reads).enumerate() {
                let lanes = self.agreement(was, now, old.at);
                if !lanes.contains(if now.cell.is_vector() { in_vectors } else { Lanes::ACTIVE }) {
                    return Err(self.explain(original, index, read));
                }
            }
            if code.leaves(old.at) || code.op(old.at) == Op::Trap {
                self.check_all_registers(Some((original, index)))?;
                // The callee returns through the register that the first function names.
                if old.writes.iter().zip(&new.writes).any(|(was, now)| was.0.cell != now.0.cell) {
                    return Err(Difference::Instruction {
                        before: Some(old.at),
                        after: Some(new.at),
                    });
                }
            }
        }
        let last = code.function.blocks[self.blocks.id].last();
        // What such a block loads must stay where the firmware would have put it.
        let stands_in_for_preload = code.function.has_preload_entry
            && self.blocks.id.index() == 0
            && matches!(code.function.flows[last], Flow::Jump(_));
        match code.is_open_end(last) || stands_in_for_preload {
            true => self.check_all_registers(None),
            false => Ok(()),
        }
    }

    /// Code that is not there to see may read any register. It comes at a pair of operations, or at the end.
    fn check_all_registers(&self, operations: Option<(usize, usize)>) -> Result<(), Difference> {
        let (runs, code) = (&self.blocks.runs, &self.blocks.sides[0].code);
        let counts =
            operations.map_or([runs[0].operations.len(), runs[1].operations.len()], Into::into);
        let at =
            runs[0].operations.get(counts[0]).map_or(code.ids_in(self.blocks.id).end, |it| it.at);
        let writers = [0, 1].map(|side| runs[side].writers_before(counts[side]));
        let written = writers.iter().flat_map(|writers| writers.keys().copied());
        let mut cells: Vec<Cell> =
            self.at_entry.pairs.keys().map(|pair| pair.0).chain(written).collect();
        cells.sort_unstable();
        let is_read = |register: Register| match operations.map(|_| code.op(at)) {
            Some(Op::Trap) => register.overlaps(TRAP_ARGUMENT),
            // No function takes or returns anything in SCC.
            Some(_) => register != Register::SCC,
            None => true,
        };
        let differs = |&cell: &Cell| {
            let [was, now] =
                [0, 1].map(|side| Content { cell, writer: writers[side].get(&cell).copied() });
            cell.register().is_some_and(is_read) && !self.agreement(was, now, at).is_all()
        };
        cells.into_iter().find(differs).map_or(Ok(()), |cell| Err(self.last_writers(cell, true)))
    }

    fn explain(&self, old: usize, new: usize, read: usize) -> Difference {
        let [old, new] =
            [(0, old), (1, new)].map(|(side, index)| &self.blocks.runs[side].operations[index]);
        let (was, now) = (old.reads[read], new.reads[read]);
        let has_same_writer = was
            .writer
            .zip(now.writer)
            .is_some_and(|(was, now)| self.originals[now.operation] == was.operation);
        let is_inherited = was.writer.or(now.writer).is_none();
        let is_active = self.agreement(was, now, old.at).contains(Lanes::ACTIVE);
        match now.cell.resource() {
            resource if has_same_writer || is_active => {
                Difference::InSomeLanes { before: old.at, after: new.at, resource }
            }
            _ if is_inherited && was.cell == now.cell && self.renaming.is_none() => {
                self.last_writers(now.cell, false)
            }
            _ => self.blocks.sees(old, new, read),
        }
    }

    /// Blames the nearest changed block that writes `cell`: this one if `from_own_end`, or one before it.
    fn last_writers(&self, cell: Cell, from_own_end: bool) -> Difference {
        let (sides, id) = (self.blocks.sides, self.blocks.id);
        let blocks = &sides[0].function.blocks;
        let mut ways: Vec<BlockId> =
            if from_own_end { vec![id] } else { blocks[id].predecessors.to_vec() };
        let mut seen = HashSet::default();
        while let Some(block) = ways.pop() {
            if !seen.insert(block) {
                continue;
            }
            let [was, now] = sides.map(|side| {
                let run = Run::of(side, block, true);
                run.place(run.content(cell).writer)
            });
            if was.or(now).is_some()
                && sides[0].identities_of(block) != sides[1].identities_of(block)
            {
                return Difference::Leaves { resource: cell.resource(), was, now };
            }
            ways.extend(&blocks[block].predecessors);
        }
        Difference::Leaves { resource: cell.resource(), was: None, now: None }
    }
}
