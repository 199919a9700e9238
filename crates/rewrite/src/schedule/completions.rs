//! What the nodes must wait for because of the old waits, which may be fences.

use gfxlens_analysis::check::Entrance;
use gfxlens_machine::counters::Counter;
use gfxlens_machine::{Kinds, Mobility, Queue, Spaces};

use super::edges;
use super::followed::ONLY_BY_WAIT;
use super::plan::{InheritedPending, Pending, Planner, Step};

impl Planner<'_> {
    /// The waits between two places of the old block.
    fn old_waits(&self, from: usize, to: usize) -> impl Iterator<Item = (Counter, u8)> {
        let start = self.code.ids_in(self.block.index).start;
        (start + from).until(start + to).flat_map(|at| self.code.machine.waits(self.code.at(at)))
    }

    /// Follows the old waits. What they had completed before a store, fence or the end stays so, and
    /// what is no plain load also before a load.
    pub(super) fn keep_completions(&self, steps: &mut [Step]) -> Vec<(u32, u32)> {
        let mut ties = Vec::new();
        let (code, followed) = (self.code, self.followed);
        let is_awaited =
            |queue: Queue| followed.is_awaited(queue) && !Queue::PIPES.contains(&queue);
        let awaited = || Queue::ALL.iter().copied().filter(|&queue| is_awaited(queue));
        let mut entries: [Vec<usize>; Queue::COUNT] = Default::default();
        let mut issued = [0; Queue::COUNT];
        // The least age on entry that a wait has retired.
        let mut retired_from = [i32::MAX; Queue::COUNT];
        // The same for waits that complete nothing of a bare run's own, and so may guard any register.
        let mut foreign_from = retired_from;
        let is_busy = |&queue: &Queue| {
            queue.is_completion()
                && edges::may_be_busy(code, self.block.index, self.entrance, queue)
        };
        let busy: Vec<Queue> = awaited().filter(is_busy).collect();
        let mut completed: Vec<(usize, Queue)> = Vec::new();

        let mut next = 0;
        for index in self.block.old_order() {
            let node = &self.block.nodes[index];
            for (counter, count) in
                self.old_waits(std::mem::replace(&mut next, node.offset), node.offset)
            {
                for &queue in
                    Queue::of(counter).iter().filter(|queue| queue.is_in_order() || count == 0)
                {
                    let owners = &mut entries[queue as usize];
                    let is_foreign =
                        self.entrance == Entrance::Unknown && owners.len() <= count.into();
                    let done = owners.drain(..owners.len().saturating_sub(count.into()));
                    completed.extend(done.map(|owner| (owner, queue)));
                    let from = &mut retired_from[queue as usize];
                    *from = (*from).min(i32::from(count) - issued[queue as usize]).max(0);
                    if is_foreign {
                        foreign_from[queue as usize] = *from;
                    }
                }
            }
            let mobility = node.mobility(code.machine);
            let is_last = index + 1 == steps.len();
            let is_load = matches!(mobility, Mobility::Load(_))
                && !node.is_pinned
                && self.freedom.moves_loads;
            if node.is_pinned || mobility != Mobility::Alu {
                let is_plain = |owner: usize| {
                    matches!(self.block.nodes[owner].mobility(code.machine), Mobility::Load(_))
                };
                let concerns = |&(owner, queue): &(usize, Queue)| {
                    (queue.is_completion() || is_last) && !(is_load && is_plain(owner))
                };
                let pending: Vec<Pending> = completed
                    .iter()
                    .filter(|each| concerns(each))
                    .filter_map(|&(owner, queue)| steps[owner].need(queue, ONLY_BY_WAIT))
                    .collect();
                steps[index].pending.extend(pending);
                ties.extend(
                    completed
                        .iter()
                        .filter(|each| concerns(each))
                        .map(|each| (each.0 as u32, index as u32)),
                );
                // All that is no plain load keeps its order, so later stores need not ask again. Later
                // loads must, unless they cannot cross this.
                let is_crossed = matches!(mobility, Mobility::Store(_)) && !node.is_pinned;
                completed
                    .retain(|each| is_load || !concerns(each) || (is_crossed && !is_plain(each.0)));
            }
            let from = if node.is_pinned || mobility != Mobility::Alu {
                retired_from
            } else {
                foreign_from
            };
            for &queue in busy.iter().filter(|&&queue| from[queue as usize] < i32::MAX) {
                let (age, enough) = (from[queue as usize], ONLY_BY_WAIT);
                steps[index].inherited.push(InheritedPending { queue, age, enough });
            }
            for &(queue, _) in steps[index].queues.iter().filter(|entry| is_awaited(entry.0)) {
                entries[queue as usize].push(index);
                issued[queue as usize] += 1;
            }
        }

        // Later waits count on the ages of what is left.
        let left = awaited().filter(|queue| queue.is_in_order()).flat_map(|queue| {
            entries[queue as usize].iter().rev().zip(0..).map(move |(&owner, age)| {
                (owner, queue, age.min(code.machine.capacity(queue).into()))
            })
        });
        let pending: Vec<Pending> =
            left.filter_map(|(owner, queue, age)| steps[owner].need(queue, age)).collect();
        let retired = self.inherited.iter().filter(|(requirement, age)| {
            is_awaited(requirement.queue) && *age >= retired_from[requirement.queue as usize]
        });
        if let Some(last) = steps.last_mut() {
            last.pending.extend(pending);
            last.inherited.extend(retired.map(|&(each, age)| InheritedPending {
                queue: each.queue,
                age,
                enough: ONLY_BY_WAIT,
            }));
        }
        ties
    }

    /// Within a workgroup an acquire is a plain load and a wait for 0. So the loads behind such a wait
    /// stay behind the loads before it. LDS serves a wave in order, so there they need not wait.
    pub(super) fn keep_acquires(&self, steps: &mut [Step]) -> Vec<(u32, u32)> {
        let code = self.code;
        // Scalar loads are of constant memory.
        let spaces = |node: usize| match self
            .described(node)
            .map(|each| (code.machine.mobility(each), each.kinds))
        {
            Some((Mobility::Load(spaces), kinds)) if !kinds.contains(Kinds::SMEM) => spaces,
            _ => Spaces::empty(),
        };
        let mut ties = Vec::new();
        for (counter, queue) in [(Counter::Load, Queue::Loads), (Counter::Ds, Queue::Lds)] {
            // Each group comes behind the one before it, so the last stands for all.
            let (mut open, mut acquired, mut next) = (Vec::new(), Vec::new(), 0);
            for index in self.block.old_order() {
                let node = &self.block.nodes[index];
                let mut passed =
                    self.old_waits(std::mem::replace(&mut next, node.offset), node.offset);
                if passed.any(|wait| wait == (counter, 0)) && !open.is_empty() {
                    acquired = std::mem::take(&mut open);
                }
                if spaces(index).is_empty() {
                    continue;
                }
                for &owner in &acquired {
                    ties.push((owner as u32, index as u32));
                    let must_wait = (spaces(owner) | spaces(index)).contains(Spaces::GLOBAL);
                    let need = steps[owner].need(queue, ONLY_BY_WAIT).filter(|_| must_wait);
                    steps[index].pending.extend(need);
                }
                open.extend(steps[index].min_age(queue, 0).map(|_| index));
            }
        }
        ties
    }
}
