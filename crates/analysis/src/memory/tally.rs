//! What is counted for each memory instruction.

use std::hash::BuildHasher;
use std::ops::Range;

use gfxlens_machine::banks::LINE_BYTES;

use super::conflicts::Sample;
use super::order::Use;
use super::program::At;
use super::value::{Lanes, Taint, each_lane};

/// Which memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Space {
    /// The local data share.
    Lds,
    /// Global memory.
    Global,
}

/// The addresses of one execution in global memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GlobalSample {
    /// Its wave.
    pub wave: u32,
    /// Each lane that is not dropped, with its address.
    pub by_lane: Vec<(usize, u64)>,
    /// What each accesses.
    pub size_bytes: u32,
}

/// The cache lines that `samples` touch together, and their distinct bytes.
pub fn lines_and_bytes<'a>(samples: impl Iterator<Item = &'a GlobalSample>) -> (u64, u64) {
    let runs = |it: &'a GlobalSample| {
        it.by_lane.iter().map(|&(_, start)| (start, start.saturating_add(it.size_bytes.into())))
    };
    let mut runs: Vec<(u64, u64)> = samples.flat_map(runs).collect();
    runs.sort_unstable();
    let (mut lines, mut bytes, mut counted_end, mut next_line) = (0, 0, 0, 0);
    for (start, end) in runs {
        bytes += end.saturating_sub(start.max(counted_end));
        counted_end = counted_end.max(end);
        lines += end.div_ceil(LINE_BYTES).saturating_sub((start / LINE_BYTES).max(next_line));
        next_line = next_line.max(end.div_ceil(LINE_BYTES));
    }
    (lines, bytes)
}

/// The cache lines of one execution.
pub(super) fn count_lines(
    addresses: &Lanes,
    lanes: u64,
    offset_bytes: i64,
    size_bytes: u32,
) -> u64 {
    let mut lines: smallvec::SmallVec<[u64; 128]> = smallvec::SmallVec::new();
    for start in
        each_lane(lanes).map(|lane| addresses.values[lane].wrapping_add_signed(offset_bytes))
    {
        for line in
            [start, start.wrapping_add(u64::from(size_bytes.max(1)) - 1)].map(|it| it / LINE_BYTES)
        {
            lines.extend((lines.last() != Some(&line)).then_some(line));
        }
    }
    lines.sort_unstable();
    lines.dedup();
    lines.len() as u64
}

/// Equal for executions whose addresses differ only by a shift.
pub(super) fn shape_of(addresses: &Lanes, lanes: u64) -> u64 {
    let first = each_lane(lanes).next().map_or(0, |lane| addresses.values[lane]);
    let distances: Vec<_> =
        each_lane(lanes).map(|lane| (lane, addresses.values[lane].wrapping_sub(first))).collect();
    foldhash::fast::FixedState::default().hash_one(distances)
}

/// One instruction's accesses to one memory. A copy has two tallies.
#[derive(Clone, Debug)]
pub struct Tally {
    /// The instruction.
    pub at: At,
    /// The memory.
    pub space: Space,
    /// What it does there.
    pub usage: Use,
    /// Whether it copies between the two memories.
    pub is_copy: bool,
    /// Its executions in all waves, with at least one lane.
    pub runs: u64,
    /// Those in which an address was not known.
    pub unknown_runs: u64,
    /// The instruction that made it unknown.
    pub cause: Option<At>,
    /// Whether only a forced path reached it, so that it adds nothing to this launch.
    pub is_forced: bool,
    /// Whether it ran behind a guessed branch, or with lanes that are only perhaps active.
    pub is_uncertain: bool,
    /// What its addresses and lanes depended on.
    pub taint: Taint,
    /// Whether the second launch gave its lanes another pattern.
    pub varies: bool,
    /// In LDS, the cycles of all known runs. In global memory, their cache lines.
    pub cost: u64,
    /// Of those cycles, the ones that conflicts add.
    pub extra_cycles: u64,
    /// Its slowest run in LDS. `None` for a copy, and without a bank table.
    pub slowest: Option<Sample>,
    /// Its first run in global memory that has a lane.
    pub first: Option<GlobalSample>,
    /// From the lowest byte of LDS that it touched to the highest.
    pub extent_bytes: Option<Range<u64>>,
    /// The wave that touched the highest.
    pub highest_wave: u32,
    /// The same for the accesses that this launch surely makes.
    pub(super) sure_extent_bytes: Option<Range<u64>>,
    pub(super) shape: Option<u64>,
}

impl Tally {
    pub(super) fn new(at: At, space: Space, usage: Use, is_copy: bool) -> Self {
        Self {
            at,
            space,
            usage,
            is_copy,
            runs: 0,
            unknown_runs: 0,
            cause: None,
            is_forced: false,
            is_uncertain: false,
            taint: Taint::NONE,
            varies: false,
            cost: 0,
            extra_cycles: 0,
            slowest: None,
            first: None,
            extent_bytes: None,
            highest_wave: 0,
            sure_extent_bytes: None,
            shape: None,
        }
    }

    /// Whether it ran, and always with known addresses.
    pub fn is_resolved(&self) -> bool {
        self.runs > 0 && self.unknown_runs == 0
    }
}

pub(super) fn widen(extent: &mut Option<Range<u64>>, start: u64, end: u64) {
    let old = extent.clone().unwrap_or(start..end);
    *extent = Some(old.start.min(start)..old.end.max(end));
}
