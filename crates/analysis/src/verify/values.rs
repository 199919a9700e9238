//! Runs a block symbolically: the value of a register, or of a kind of memory, is its last writer.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use gfxlens_isa::{Access, BlockId, Flags, Flow, InstId, Instruction, Register};
use gfxlens_machine::{Mobility, Op, Spaces};

use super::pairing::Pairing;

use super::{Classified, Difference, Resource};

struct Run {
    /// For each instruction, what it reads and who wrote that.
    seen: HashMap<InstId, Vec<(Resource, Option<InstId>)>>,
    writers: BTreeMap<Resource, InstId>,
}

impl Run {
    fn of(side: &Classified<'_>, block: BlockId) -> Self {
        let mut run = Self { seen: HashMap::default(), writers: BTreeMap::new() };
        for at in side.work(block) {
            let uses = uses(&side.function.instructions[at], side.mobilities[at]);
            let reads = uses.iter().filter(|(_, access)| access.reads());
            let seen = reads.map(|&(resource, _)| (resource, run.writers.get(&resource).copied()));
            run.seen.insert(at, seen.collect());
            let writes = uses.iter().filter(|(_, access)| access.writes());
            run.writers.extend(writes.map(|&(resource, _)| (resource, at)));
        }
        run
    }
}

fn uses(instruction: &Instruction, mobility: Mobility) -> Vec<(Resource, Access)> {
    use Access::{Read, ReadWrite};
    let mut uses =
        vec![(Resource::Immovable, if mobility == Mobility::Immovable { ReadWrite } else { Read })];
    let contents = |spaces: Spaces, access| {
        let kinds = [
            (spaces.contains(Spaces::LDS), Resource::Lds),
            (spaces.contains(Spaces::GLOBAL), Resource::Memory),
        ];
        kinds.into_iter().filter_map(move |(is_touched, kind)| is_touched.then_some((kind, access)))
    };
    match mobility {
        Mobility::Load(spaces) => {
            uses.extend([(Resource::Fences, Read)].into_iter().chain(contents(spaces, Read)))
        }
        Mobility::Store(spaces) => {
            uses.extend([(Resource::Fences, Read), (Resource::Stores, ReadWrite)]);
            uses.extend(contents(spaces, ReadWrite));
        }
        Mobility::Fence | Mobility::Barrier => {
            uses.extend([(Resource::Fences, ReadWrite), (Resource::Stores, ReadWrite)])
        }
        Mobility::Filler | Mobility::Alu | Mobility::Immovable => {}
    }
    for (register, access) in instruction.accesses() {
        // Inactive lanes and the other half of a VGPR keep their old value.
        let merges = access == Access::PartialWrite || (access.writes() && register.is_vector());
        let access = if merges { ReadWrite } else { access };
        uses.extend(
            register.numbers().map(|number| (Resource::Register(register.file, number), access)),
        );
    }
    uses
}

/// Whether anything behind the block may see what it leaves in `resource`.
fn may_be_read(side: &Classified<'_>, block: BlockId, resource: Resource) -> bool {
    let (function, Some(register)) = (side.function, resource.register()) else { return true };
    let (mut ways, mut seen) = (vec![block], HashSet::default());
    while let Some(earlier) = ways.pop() {
        let (successors, end) =
            (&function.blocks[earlier].successors, function.blocks[earlier].instructions.end - 1);
        // No function returns anything in SCC, but a bare run of instructions may go on anywhere.
        let is_end = side.code.op(end) == Op::End
            || (function.flows[end] == Flow::Exit && register == Register::SCC);
        if side.code.is_open_end(end) || (successors.is_empty() && !is_end) {
            return true;
        }
        for &next in successors.iter().filter(|&&next| seen.insert(next)) {
            let first_use = side.work(next).find_map(|at| {
                let instruction = &function.instructions[at];
                let own =
                    uses(instruction, Mobility::Alu).into_iter().filter(|each| each.0 == resource);
                let is_opaque = function.flows[at] == Flow::Call || instruction.is(Flags::INDEXED);
                own.map(|(_, access)| access.reads()).chain(is_opaque.then_some(true)).max()
            });
            match first_use {
                Some(true) => return true,
                Some(false) => {}
                None => ways.push(next),
            }
        }
    }
    false
}

pub(super) fn compare(
    before: &Classified<'_>,
    after: &Classified<'_>,
    pairing: &Pairing,
    block: BlockId,
) -> Result<(), Difference> {
    let (old, new) = (Run::of(before, block), Run::of(after, block));
    let is_same =
        |was: Option<InstId>, now: Option<InstId>| was.and_then(|at| pairing.to_after[at]) == now;
    for (after, before) in after.work(block).filter_map(|at| Some((at, pairing.to_before[at]?))) {
        for (&(resource, was), &(_, now)) in old.seen[&before].iter().zip(&new.seen[&after]) {
            if !is_same(was, now) {
                return Err(Difference::Sees { before, after, resource, was, now });
            }
        }
    }
    for (&resource, &was) in &old.writers {
        let (was, now) = (Some(was), new.writers.get(&resource).copied());
        if !is_same(was, now) && may_be_read(before, block, resource) {
            return Err(Difference::Leaves { resource, was, now });
        }
    }
    Ok(())
}
