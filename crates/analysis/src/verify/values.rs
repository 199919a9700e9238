//! Runs a block symbolically: the value of a register, or of a kind of memory, is its last writer.

use std::collections::BTreeMap;

use foldhash::HashMap;
use gfxlens_isa::{Access, Instruction};

use super::pairing::Pairing;
use super::role::{Role, Spaces};
use super::{Classified, Difference, Resource};

struct Run {
    /// For each instruction, what it reads and who wrote that.
    seen: HashMap<usize, Vec<(Resource, Option<usize>)>>,
    writers: BTreeMap<Resource, usize>,
}

impl Run {
    fn of(side: &Classified<'_>, block: usize) -> Self {
        let mut run = Self { seen: HashMap::default(), writers: BTreeMap::new() };
        for at in side.work(block) {
            let uses = uses(&side.function.instructions[at], side.roles[at]);
            let reads = uses.iter().filter(|(_, access)| access.reads());
            let seen = reads.map(|&(resource, _)| (resource, run.writers.get(&resource).copied()));
            run.seen.insert(at, seen.collect());
            let writes = uses.iter().filter(|(_, access)| access.writes());
            run.writers.extend(writes.map(|&(resource, _)| (resource, at)));
        }
        run
    }
}

fn uses(instruction: &Instruction, role: Role) -> Vec<(Resource, Access)> {
    use Access::{Read, ReadWrite};
    let mut uses =
        vec![(Resource::Immovable, if role == Role::Immovable { ReadWrite } else { Read })];
    let contents = |spaces: Spaces, access| {
        let kinds = [(spaces.lds, Resource::Lds), (spaces.memory, Resource::Memory)];
        kinds.into_iter().filter_map(move |(is_touched, kind)| is_touched.then_some((kind, access)))
    };
    match role {
        Role::Load(spaces) => {
            uses.extend([(Resource::Fences, Read)].into_iter().chain(contents(spaces, Read)))
        }
        Role::Store(spaces) => {
            uses.extend([(Resource::Fences, Read), (Resource::Stores, ReadWrite)]);
            uses.extend(contents(spaces, ReadWrite));
        }
        Role::Fence => uses.extend([(Resource::Fences, ReadWrite), (Resource::Stores, ReadWrite)]),
        Role::Filler | Role::Alu | Role::Immovable => {}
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

pub(super) fn compare(
    before: &Classified<'_>,
    after: &Classified<'_>,
    pairing: &Pairing,
    block: usize,
) -> Result<(), Difference> {
    let (old, new) = (Run::of(before, block), Run::of(after, block));
    let is_same =
        |was: Option<usize>, now: Option<usize>| was.and_then(|at| pairing.to_after[at]) == now;
    for (after, before) in after.work(block).filter_map(|at| Some((at, pairing.to_before[at]?))) {
        for (&(resource, was), &(_, now)) in old.seen[&before].iter().zip(&new.seen[&after]) {
            if !is_same(was, now) {
                return Err(Difference::Sees { before, after, resource, was, now });
            }
        }
    }
    for (&resource, &was) in &old.writers {
        let (was, now) = (Some(was), new.writers.get(&resource).copied());
        if !is_same(was, now) {
            return Err(Difference::Leaves { resource, was, now });
        }
    }
    Ok(())
}
