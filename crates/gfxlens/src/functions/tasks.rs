//! A task for each item of a list, on the threads that are idle. The results keep the list's order.
//!
//! Inside a walk over the inputs, the threads are those of the walk: one joins in only when no file or
//! code object is left for it to open, so `--jobs` stays the limit.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

/// Items that threads claim one by one.
pub(crate) struct Tasks<'a, Item, Output> {
    items: &'a [Item],
    next: AtomicUsize,
    done: Mutex<Vec<Option<Output>>>,
}

impl<Item, Output> Tasks<'_, Item, Output> {
    /// Runs tasks until none is left to claim.
    pub fn work(&self, run: impl Fn(&Item) -> Output) {
        let claims = std::iter::repeat_with(|| self.next.fetch_add(1, Ordering::Relaxed));
        let own = Vec::from_iter(claims.map_while(|at| Some((at, run(self.items.get(at)?)))));
        let mut done = self.done.lock().unwrap_or_else(PoisonError::into_inner);
        own.into_iter().for_each(|(at, output)| done[at] = Some(output));
    }
}

/// For tasks that need state which threads cannot share. The calling thread runs `own`, which must call
/// [`Tasks::work`]. Each other thread runs `join`, if tasks are still left when it becomes idle.
pub(crate) fn share<Item: Sync, Output: Send>(
    threads: usize,
    items: &[Item],
    own: impl Fn(&Tasks<'_, Item, Output>),
    join: impl Fn(&Tasks<'_, Item, Output>) + Sync,
) -> Vec<Output> {
    let done = Mutex::new(items.iter().map(|_| None).collect());
    let tasks = Tasks { items, next: AtomicUsize::new(0), done };
    let others = threads.min(items.len()).saturating_sub(1);
    let join = || {
        if tasks.next.load(Ordering::Relaxed) < items.len() {
            join(&tasks);
        }
    };
    run_with_others(others, &|| own(&tasks), &join);
    let done = tasks.done.into_inner().unwrap_or_else(PoisonError::into_inner);
    debug_assert!(done.iter().all(Option::is_some));
    done.into_iter().flatten().collect()
}

fn run_with_others(others: usize, own: &dyn Fn(), join: &(dyn Fn() + Sync)) {
    if others == 0 {
        own();
    } else if rayon::current_thread_index().is_some() {
        rayon::in_place_scope(|scope| {
            for _ in 0..others {
                scope.spawn(|_| join());
            }
            own();
        });
    } else {
        std::thread::scope(|scope| {
            for _ in 0..others {
                // If the system refuses a thread, the others do its part.
                let _ = std::thread::Builder::new().spawn_scoped(scope, join);
            }
            own();
        });
    }
}

pub(crate) fn map<Item: Sync, Output: Send>(
    threads: usize,
    items: &[Item],
    run: impl Fn(&Item) -> Output + Sync,
) -> Vec<Output> {
    share(threads, items, |tasks| tasks.work(&run), |tasks| tasks.work(&run))
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use super::*;

    /// Each task waits for another, so this ends only if two threads take part.
    fn in_pairs() -> Vec<u32> {
        let barrier = Barrier::new(2);
        map(2, &Vec::from_iter(0..100), |&n| {
            barrier.wait();
            n
        })
    }

    #[test]
    fn idle_threads_join_in_and_the_order_stays() {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
        assert!(in_pairs().into_iter().eq(0..100));
        assert!(pool.install(in_pairs).into_iter().eq(0..100));
    }
}
