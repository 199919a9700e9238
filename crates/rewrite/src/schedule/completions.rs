//! The needs that come from the old waits, which may be fences.

use gfxlens_analysis::check::Entrance;
use gfxlens_analysis::counters::Counter;
use gfxlens_isa::Flags;

use super::block::SCHEME;
use super::edges;
use super::graph::{Memories, Traffic};
use super::guard::{Guard, Stream};
use super::plan::{InheritedNeed, Need, Planner, Step};

impl Planner<'_> {
    /// Follows the old waits. What they had completed before a store, fence or the end stays so, and
    /// what is no plain load also before a load.
    pub(super) fn keep_completions(&self, steps: &mut [Step]) -> Vec<(u32, u32)> {
        let mut ties = Vec::new();
        let streams = || {
            Stream::ALL
                .into_iter()
                .filter(|stream| !matches!(stream.counter(), None | Some(Counter::VaVdst)))
        };
        let mut queues: [Vec<usize>; Stream::ALL.len()] = Default::default();
        let mut issued = [0; Stream::ALL.len()];
        // The least age on entry that a wait has retired.
        let mut retired_from = [i32::MAX; Stream::ALL.len()];
        // The same for waits that complete nothing of a bare run's own, and so may guard any register.
        let mut foreign_from = retired_from;
        let is_busy = Stream::ALL.map(|stream| {
            let counter = stream.counter().filter(|_| stream.is_completion());
            counter.is_some_and(|counter| {
                edges::may_be_busy(self.function, self.block.index, self.entrance, counter)
            })
        });
        let mut completed: Vec<(usize, Stream)> = Vec::new();
        let old = &self.function.instructions
            [self.function.blocks[self.block.index].instructions.clone()];
        let mut next = 0;

        for (index, node) in self.block.nodes.iter().enumerate() {
            let passed = old[std::mem::replace(&mut next, node.offset)..node.offset].iter();
            for (counter, count) in passed.flat_map(|each| SCHEME.waits(each)) {
                for &stream in
                    Stream::of(counter).iter().filter(|stream| stream.is_in_order() || count == 0)
                {
                    let queue = &mut queues[stream as usize];
                    let is_foreign =
                        self.entrance == Entrance::Unknown && queue.len() <= count.into();
                    let done = queue.drain(..queue.len().saturating_sub(count.into()));
                    completed.extend(done.map(|owner| (owner, stream)));
                    let from = &mut retired_from[stream as usize];
                    *from = (*from).min(i32::from(count) - issued[stream as usize]).max(0);
                    if is_foreign {
                        foreign_from[stream as usize] = *from;
                    }
                }
            }
            let traffic = self.instruction(index).map_or(Traffic::None, Traffic::of);
            let is_last = index + 1 == steps.len();
            let is_load =
                matches!(traffic, Traffic::Load(_)) && !node.is_pinned && self.freedom.moves_loads;
            if node.is_pinned || traffic != Traffic::None {
                let is_plain = |owner: usize| {
                    matches!(self.instruction(owner).map(Traffic::of), Some(Traffic::Load(_)))
                };
                let concerns = |&(owner, stream): &(usize, Stream)| {
                    (stream.is_completion() || is_last) && !(is_load && is_plain(owner))
                };
                let needs: Vec<Need> = completed
                    .iter()
                    .filter(|each| concerns(each))
                    .filter_map(|&(owner, stream)| steps[owner].need(stream, stream.capacity()))
                    .collect();
                steps[index].needs.extend(needs);
                ties.extend(
                    completed
                        .iter()
                        .filter(|each| concerns(each))
                        .map(|each| (each.0 as u32, index as u32)),
                );
                // All that is no plain load keeps its order, so later stores need not ask again. Later
                // loads must, unless they cannot cross this.
                let is_crossed = matches!(traffic, Traffic::Store(_)) && !node.is_pinned;
                completed
                    .retain(|each| is_load || !concerns(each) || (is_crossed && !is_plain(each.0)));
            }
            let from = if node.is_pinned || traffic != Traffic::None {
                retired_from
            } else {
                foreign_from
            };
            for stream in streams().filter(|&stream| {
                is_busy[stream as usize] && from[stream as usize] < stream.capacity()
            }) {
                let (age, enough) = (from[stream as usize], stream.capacity());
                steps[index].inherited_needs.push(InheritedNeed { stream, age, enough });
            }
            for &(stream, _) in steps[index]
                .streams
                .iter()
                .filter(|entry| streams().any(|stream| stream == entry.0))
            {
                queues[stream as usize].push(index);
                issued[stream as usize] += 1;
            }
        }

        // Later waits count on the ages of what is left.
        let left = streams().filter(|stream| stream.is_in_order()).flat_map(|stream| {
            queues[stream as usize]
                .iter()
                .rev()
                .zip(0..)
                .map(move |(&owner, age)| (owner, stream, stream.capacity().min(age)))
        });
        let needs: Vec<Need> =
            left.filter_map(|(owner, stream, age)| steps[owner].need(stream, age)).collect();
        let retired = self.inherited.iter().filter(|(guard, age)| {
            streams().any(|stream| stream == guard.stream)
                && *age >= retired_from[guard.stream as usize]
        });
        if let Some(last) = steps.last_mut() {
            last.needs.extend(needs);
            last.inherited_needs.extend(
                retired.map(|&(Guard { stream, enough, .. }, age)| InheritedNeed {
                    stream,
                    age,
                    enough,
                }),
            );
        }
        ties
    }

    /// Within a workgroup an acquire is a plain load and a wait for 0. So the loads behind such a wait
    /// stay behind the loads before it. LDS serves a wave in order, so there they need not wait.
    pub(super) fn keep_acquires(&self, steps: &mut [Step]) -> Vec<(u32, u32)> {
        let old = &self.function.instructions
            [self.function.blocks[self.block.index].instructions.clone()];
        let memories = |node: usize| match self
            .instruction(node)
            .filter(|each| !each.is(Flags::SMEM))
            .map(Traffic::of)
        {
            Some(Traffic::Load(memories)) => memories,
            _ => Memories::empty(),
        };
        let mut ties = Vec::new();
        for (counter, stream) in [(Counter::Load, Stream::Load), (Counter::Ds, Stream::Ds)] {
            // Each group comes behind the one before it, so the last stands for all.
            let (mut open, mut acquired, mut next) = (Vec::new(), Vec::new(), 0);
            for (index, node) in self.block.nodes.iter().enumerate() {
                let mut passed = old[std::mem::replace(&mut next, node.offset)..node.offset].iter();
                if passed.any(|each| SCHEME.waits(each).contains(&(counter, 0))) && !open.is_empty()
                {
                    acquired = std::mem::take(&mut open);
                }
                if memories(index).is_empty() {
                    continue;
                }
                for &owner in &acquired {
                    ties.push((owner as u32, index as u32));
                    let must_wait = (memories(owner) | memories(index)).contains(Memories::GLOBAL);
                    let need = steps[owner].need(stream, stream.capacity()).filter(|_| must_wait);
                    steps[index].needs.extend(need);
                }
                open.extend(steps[index].condition(stream, 0).map(|_| index));
            }
        }
        ties
    }
}
