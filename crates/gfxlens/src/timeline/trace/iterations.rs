//! The iterations of a loop that the wave files show: their times, their paths and their stagger.

use std::collections::BTreeMap;

use gfxlens_isa::{BlockId, Function, InstId, LoopId};

use super::program::Site;

/// Paths beyond these limits are counted but not kept, so that memory does not follow the trace.
const MAX_PATHS: usize = 256;
const MAX_PATH_BLOCKS: usize = 4096;

/// Of one loop, over all waves.
#[derive(Clone, Default)]
pub(super) struct Iterations {
    pub count: u64,
    /// How many took each time.
    by_cycles: BTreeMap<u64, u64>,
    by_path: BTreeMap<Vec<BlockId>, u64>,
    overlong: u64,
    /// How many waves had passed each count of barriers when they first came to it.
    by_barriers: BTreeMap<u64, u64>,
    /// The last wave that came to it, counted from 1.
    last_wave: usize,
}

impl Iterations {
    fn add(&mut self, cycles: u64, path: &[BlockId]) {
        self.count += 1;
        *self.by_cycles.entry(cycles).or_default() += 1;
        if path.len() > MAX_PATH_BLOCKS {
            self.overlong += 1;
        } else if let Some(count) = self.by_path.get_mut(path) {
            *count += 1;
        } else if self.by_path.len() < MAX_PATHS {
            self.by_path.insert(path.into(), 1);
        }
    }

    /// The time at place `rank` from the shortest.
    fn ranked(&self, rank: u64) -> Option<u64> {
        let mut seen = 0;
        let reached = self.by_cycles.iter().find(|&(_, count)| {
            seen += count;
            seen > rank
        });
        reached.map(|(&cycles, _)| cycles)
    }

    pub fn percentile(&self, percent: u64) -> Option<u64> {
        self.ranked((self.count * percent).div_ceil(100).saturating_sub(1))
    }

    pub fn median(&self) -> Option<f64> {
        let middle =
            self.ranked(self.count.saturating_sub(1) / 2)? + self.ranked(self.count / 2)?;
        Some(middle as f64 / 2.0)
    }

    pub fn mean(&self) -> Option<f64> {
        let each = self.by_cycles.iter().map(|(&cycles, &count)| cycles as f64 * count as f64);
        (self.count > 0).then(|| each.sum::<f64>() / self.count as f64)
    }

    /// The path that most took, and their share. `None` if it is too long to have been kept.
    pub fn hottest_path(&self) -> Option<(&[BlockId], f64)> {
        let (path, &count) = self.by_path.iter().max_by_key(|&(_, count)| count)?;
        (count >= self.overlong).then(|| (&**path, count as f64 / self.count as f64))
    }

    /// `None` unless the waves are all level, or in two equal halves.
    pub fn stagger(&self) -> Option<u32> {
        match *Vec::from_iter(&self.by_barriers) {
            [(_, &waves)] if waves > 1 => Some(0),
            [(ahead, a), (behind, b)] if a == b => (behind - ahead).try_into().ok(),
            _ => None,
        }
    }
}

/// An iteration that has begun.
struct Open {
    index: LoopId,
    since_clock: u64,
    /// The place of its header in the trail.
    start: usize,
}

/// Where one wave is in the loops of one function.
#[derive(Default)]
pub(super) struct Cursor {
    last: Option<(BlockId, InstId)>,
    /// The outermost first.
    open: Vec<Open>,
    /// The blocks since the outermost began.
    trail: Vec<BlockId>,
}

/// A moment in a wave's run.
#[derive(Clone, Copy)]
pub(super) struct Moment {
    /// Counted from 1.
    pub wave: usize,
    pub clock: u64,
    pub barriers_passed: u64,
}

impl Cursor {
    /// Moves on to `site`, and adds the iteration that ends there to `loops`.
    pub fn advance(
        &mut self,
        function: &Function,
        site: Site,
        now: Moment,
        loops: &mut [Iterations],
    ) {
        let block = site.block;
        let last = self.last.replace((block, site.instruction));
        if last.is_some_and(|(before, at)| before == block && at <= site.instruction) {
            return;
        }
        while self.open.pop_if(|open| !function.is_in_loop(block, open.index)).is_some() {}
        let innermost = function.blocks[block].innermost_loop;
        let headed = innermost.filter(|&index| function.loops[index].header == block);
        if let Some(index) = headed {
            let iterations = &mut loops[index.index()];
            if let Some(ended) = self.open.pop_if(|open| open.index == index) {
                iterations
                    .add(now.clock.saturating_sub(ended.since_clock), &self.trail[ended.start..]);
            } else if std::mem::replace(&mut iterations.last_wave, now.wave) != now.wave {
                *iterations.by_barriers.entry(now.barriers_passed).or_default() += 1;
            }
        }
        if self.open.is_empty() {
            self.trail.clear();
        }
        let start = self.trail.len();
        self.open.extend(headed.map(|index| Open { index, since_clock: now.clock, start }));
        self.trail.push(block);
    }
}
