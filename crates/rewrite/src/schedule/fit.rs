//! Puts the nops, waits and switches of `s_set_vgpr_msb` between the nodes of an order.

use gfxlens_analysis::timeline::Item;
use gfxlens_machine::Queue;
use gfxlens_machine::counters::Counter;

use super::followed::ALL_PIPES;
use super::orders::Orders;
use super::plan::{Extras, InheritedPending, MinAge, Plan, Step};

type Counts = [i32; Queue::COUNT];

/// All of a fitter's state but its stamps, which is cheap to copy.
#[derive(Clone, Copy, Default)]
struct Progress {
    issued: Counts,
    /// Entries with a stamp up to this are retired.
    retired: Counts,
    /// What `issued` was at the start of the block, and `retired` for what that inherits.
    at_entry: Counts,
    inherited_retired: Counts,
    /// The slot from which no distance is open.
    clear_slot: i32,
    msb: u8,
    /// The fields that have been used since the last switch. The others can still be chosen.
    msb_used: u8,
    follows_smem: bool,
    follows_setreg: bool,
    orders: Orders,
    highest_counts: [u8; Counter::ALL.len()],
}

/// The state between two nodes.
#[derive(Clone)]
pub(super) struct Fitter {
    progress: Progress,
    /// For each entry, what `issued` was after its last run.
    stamps: Vec<i32>,
}

impl Progress {
    fn retire(&mut self, counter: Counter, count: u8) {
        let in_all_pipes =
            (counter == Counter::VaVdst).then(|| self.orders.retired_by(count)).flatten();
        let queues = Queue::of(counter).iter().filter(|queue| queue.is_in_order() || count == 0);
        let ages = queues
            .map(|&queue| (queue, count.into()))
            .chain(in_all_pipes.map(|age| (ALL_PIPES, age)));
        for (queue, age) in ages {
            let (at, upto) = (queue as usize, self.issued[queue as usize] - age);
            self.retired[at] = self.retired[at].max(upto);
            self.inherited_retired[at] = self.inherited_retired[at].max(upto);
        }
        if count == 0 {
            self.orders.drain(counter);
        }
    }

    #[inline]
    fn holds(&self, stamps: &[i32], min_age: MinAge) -> bool {
        let (stamp, at) = (stamps[min_age.entry as usize], min_age.queue as usize);
        stamp <= self.retired[at] || self.issued[at] - stamp >= min_age.enough
    }

    /// Calls `lack` with the queue, the age and the age needed of each need that is not met. In [`ALL_PIPES`], the age
    /// is the count that would retire it.
    #[inline]
    fn unmet(&self, stamps: &[i32], step: &Step, mut lack: impl FnMut(Queue, i32, i32)) {
        for need in &step.pending {
            if !self.holds(stamps, need.min_age)
                && !need.or.is_some_and(|or| self.holds(stamps, or))
            {
                let MinAge { entry, queue, enough } = need.min_age;
                let age = self.issued[queue as usize] - stamps[entry as usize];
                lack(
                    queue,
                    if queue == ALL_PIPES { self.orders.count_for(age, i32::MAX) } else { age },
                    enough,
                );
            }
        }
        for &InheritedPending { queue, age, enough } in &step.inherited {
            let (at, stamp) = (queue as usize, self.at_entry[queue as usize] - age);
            if stamp > self.inherited_retired[at] && self.issued[at] - stamp < enough {
                let (age, own) = (self.issued[at] - stamp, self.issued[at] - self.at_entry[at]);
                lack(
                    queue,
                    if queue == ALL_PIPES { self.orders.count_for(age, own) } else { age },
                    enough,
                );
            }
        }
    }

    /// For each counter, the highest count that is enough.
    fn waits(&self, stamps: &[i32], step: &Step) -> [Option<u8>; Counter::ALL.len()] {
        let mut counts = [None::<u8>; Counter::ALL.len()];
        self.unmet(stamps, step, |queue, age, _| {
            if let Some(counter) =
                queue.counter().or((queue == ALL_PIPES).then_some(Counter::VaVdst))
            {
                let is_mixed = (queue == ALL_PIPES || counter == Counter::VmVsrc)
                    && self.orders.is_mixed(counter);
                let highest = self.highest_counts[counter as usize].into();
                let count =
                    if queue.is_in_order() && !is_mixed { age.min(highest) as u8 } else { 0 };
                let least = counts[counter as usize].get_or_insert(count);
                *least = count.min(*least);
            }
        });
        counts
    }

    #[inline]
    fn prepare(&mut self, stamps: &[i32], step: &Step, items: &mut Vec<Item>) {
        let (start, mut nops, mut must_wait) = (items.len(), 0, false);
        let extras = step.extras.as_deref();
        if let Some(extras) = extras {
            nops = if extras.changes_exec {
                self.clear_slot - self.issued[Queue::ValuSlots as usize]
            } else {
                0
            };
            if extras.drains_xcnt {
                self.retire(Counter::X, 0);
            }
        }
        self.unmet(stamps, step, |queue, age, enough| match queue {
            Queue::ValuSlots => nops = nops.max(enough - age),
            _ => must_wait = true,
        });
        for _ in 0..nops {
            items.push(Item::VNop);
            self.issued[Queue::ValuSlots as usize] += 1;
        }
        // Before the waits, it is more often free.
        if (self.msb ^ step.msb) & step.msb_mask & self.msb_used != 0 {
            items.extend((self.follows_setreg && items.len() == start).then_some(Item::SNop));
            items.push(Item::Msb);
            self.msb_used = 0;
            self.retire(Counter::X, 0);
        }
        self.msb = self.msb & !step.msb_mask | step.msb & step.msb_mask;
        self.msb_used |= step.msb_mask;
        if must_wait {
            self.wait(stamps, step, items);
        }
        if let Some(extras) = extras {
            if extras.waits_for_xcnt && !self.orders.is_translated() {
                items.push(Item::Wait(Counter::X, 0));
                self.retire(Counter::X, 0);
            }
            items.extend(
                (extras.is_clashing_smem && self.follows_smem && items.len() == start)
                    .then_some(Item::SNop),
            );
        }
        items.push(step.item);
    }

    /// A completed access has read its sources, so the waits for those come last.
    fn wait(&mut self, stamps: &[i32], step: &Step, items: &mut Vec<Item>) {
        let mut counts = self.waits(stamps, step);
        let start = items.len();
        for counter in [Counter::Load, Counter::Store, Counter::Ds, Counter::Km] {
            if let Some(count) = counts[counter as usize] {
                items.push(Item::Wait(counter, count));
                self.retire(counter, count);
            }
        }
        if items.len() > start
            && counts[Counter::X as usize].or(counts[Counter::VmVsrc as usize]).is_some()
        {
            counts = self.waits(stamps, step);
        }
        let [xcnt, va_vdst, vm_vsrc] = [Counter::X, Counter::VaVdst, Counter::VmVsrc]
            .map(|counter| counts[counter as usize].inspect(|&count| self.retire(counter, count)));
        items.extend(xcnt.map(|count| Item::Wait(Counter::X, count)));
        items.extend(va_vdst.or(vm_vsrc).map(|_| Item::AluWait { va_vdst, vm_vsrc }));
    }

    fn finish(&mut self, extras: &Extras) {
        extras.waits.iter().for_each(|&(counter, count)| self.retire(counter, count));
        if let Some(msb) = extras.leaves_msb {
            (self.msb, self.msb_used) = (msb, u8::MAX);
        }
        (self.follows_smem, self.follows_setreg) = (extras.is_clashing_smem, extras.sets_mode);
    }
}

impl Fitter {
    /// At the start of the block, with nothing of its own under way.
    pub fn new(plan: &Plan) -> Self {
        let mut fitter =
            Self { progress: Progress::default(), stamps: vec![i32::MIN / 2; plan.entries] };
        fitter.progress.retired.fill(i32::MIN / 2);
        fitter.progress.highest_counts = plan.highest_counts;
        fitter.restart(plan);
        fitter
    }

    /// Goes from the end of the block to its start, where it may also have come from elsewhere.
    pub fn restart(&mut self, plan: &Plan) {
        let progress = &mut self.progress;
        (progress.at_entry, progress.msb, progress.msb_used) =
            (progress.issued, plan.msb_at_entry, u8::MAX);
        progress.inherited_retired.fill(i32::MIN);
        progress.orders.add(plan.orders_at_entry);
    }

    /// Appends a node with the fillers that it needs.
    #[inline]
    pub fn place(&mut self, step: &Step, items: &mut Vec<Item>) {
        let progress = &mut self.progress;
        progress.prepare(&self.stamps, step, items);
        for (&(queue, count), stamp) in
            step.queues.iter().zip(&mut self.stamps[step.first_entry as usize..])
        {
            progress.issued[queue as usize] += count;
            *stamp = progress.issued[queue as usize];
        }
        if let Some(age) = progress.orders.revived_by(step.orders) {
            let at = ALL_PIPES as usize;
            progress.retired[at] = progress.retired[at].min(progress.issued[at] - age);
        }
        progress.orders.add(step.orders);
        progress.clear_slot =
            progress.clear_slot.max(progress.issued[Queue::ValuSlots as usize] + step.reach);
        (progress.follows_smem, progress.follows_setreg) = (false, false);
        if let Some(extras) = &step.extras {
            progress.finish(extras);
        }
    }

    /// What [`Self::place`] would append.
    pub fn preview(&self, step: &Step, items: &mut Vec<Item>) {
        let mut progress = self.progress;
        progress.prepare(&self.stamps, step, items);
    }

    /// The items of `order` that hold in every iteration.
    ///
    /// The waits of one iteration decide what the next finds retired, so it takes the least that any has
    /// left, until that no longer changes.
    pub fn settle(plan: &Plan, order: &[u32]) -> Vec<Item> {
        let (mut fitter, mut items) = (Self::new(plan), Vec::new());
        let mut open: Option<Counts> = None;
        let mut last = Vec::new();
        for _ in 0..MAX_ROUNDS {
            items.clear();
            order.iter().for_each(|&node| fitter.place(&plan.steps[node as usize], &mut items));
            if items == last {
                break;
            }
            last.clone_from(&items);
            let Progress { issued, retired, .. } = &mut fitter.progress;
            let open = open.get_or_insert([0; _]);
            for queue in Queue::ALL.iter().copied().filter(|&queue| queue != Queue::ValuSlots) {
                let at = queue as usize;
                open[at] =
                    open[at].max(issued[at].saturating_sub(retired[at]).min(-(i32::MIN / 4)));
                retired[at] = retired[at].min(issued[at] - open[at]).max(i32::MIN / 2);
            }
            fitter.restart(plan);
        }
        items
    }
}

/// An order whose fillers have not settled by then is left to the verifier.
const MAX_ROUNDS: usize = 8;
