//! The loop in which a kernel is likeliest to spend its time. No trip count is known.

use std::cmp::Reverse;

use gfxlens_isa::{Function, IdVec, LoopId};
use gfxlens_machine::{Alu, Branch, Direction, Op};

use super::path::{Path, path};

/// How often a loop is taken to run for each iteration of the one around it.
const ASSUMED_TRIPS: u64 = 8;
/// The longest loop over lanes, such as a waterfall or a retry of an atomic, that is taken to run once.
const MAX_LANE_LOOP_INSTRUCTIONS: usize = 32;

/// The loop with the most matrix instructions of its own or, without any, with the most other instructions,
/// for which each level of nesting counts eightfold.
#[derive(Clone, Debug)]
pub struct HotLoop {
    /// The heaviest way around it.
    pub path: Path,
    /// All of its instructions, with those of the loops inside.
    pub instructions: usize,
    /// Its place among the function's loops, their count, and the count of those inside it, through each of
    /// which the path passes once. Short loops over lanes are left out.
    pub place: [usize; 3],
}

impl HotLoop {
    /// `None` if `function` has no loop.
    pub fn of(function: &Function) -> Option<Self> {
        let loops = &function.loops;
        let mut own = IdVec::filled((0, 0), loops.len());
        for block in &function.blocks {
            let Some(index) = block.innermost_loop else { continue };
            let all = &function.instructions[block.instructions.clone()];
            own[index].0 += all.iter().filter(|each| each.opcode.is_matrix()).count();
            own[index].1 += all.len();
        }
        let is_over_lanes = |index: LoopId| {
            let found = &loops[index];
            let ends_by_exec = found.latches.iter().any(|&latch| {
                let last = &function.instructions[function.blocks[latch].last()];
                matches!(Op::of(last), Op::Branch(Branch::IfExec(_)))
            });
            let reads_lanes = function.instructions
                [function.blocks[found.header].instructions.clone()]
            .iter()
            .any(|each| {
                let op = Op::of(each);
                op.alu().is_some_and(|op| op.alu == Alu::ReadFirstLane)
                    || op.memory().is_some_and(|access| access.direction == Direction::Atomic)
            });
            found.parent.is_some()
                && found.nest.len() == 1
                && own[index].1 <= MAX_LANE_LOOP_INSTRUCTIONS
                && ends_by_exec
                && reads_lanes
        };
        let mut trips: IdVec<LoopId, u64> = IdVec::default();
        for found in loops {
            let count =
                found.parent.map_or(1, |parent| trips[parent].saturating_mul(ASSUMED_TRIPS));
            trips.push(count);
        }
        let counted: Vec<LoopId> = loops.ids().filter(|&index| !is_over_lanes(index)).collect();
        let (place, &index) = counted.iter().enumerate().max_by_key(|&(place, &index)| {
            (own[index].0, trips[index].saturating_mul(own[index].1 as u64), Reverse(place))
        })?;
        let nest = &loops[index].nest;
        Some(Self {
            path: path(function, index)?,
            instructions: nest.clone().map(|inner| own[inner].1).sum(),
            place: [
                place,
                counted.len(),
                counted.iter().filter(|inner| nest.contains(inner)).count() - 1,
            ],
        })
    }
}
