//! Runs a tree of tasks on several threads and delivers the results in depth-first order.
//!
//! Parallel iterators either collect everything or give up the order. Here a worker always takes
//! the earliest waiting task, and none starts far ahead of the consumer, so about one inflated
//! bundle per thread is alive however large the input is.

use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

/// How many finished or running steps per thread may lie before a task that starts.
const LOOKAHEAD_PER_THREAD: usize = 16;

/// What a task turns into: further tasks and results, in order.
pub(crate) enum Step<Task, Output> {
    Task(Task),
    Output(Output),
}

/// Stops at the first error of `sink`, which runs on the calling thread.
pub(crate) fn run<Task: Send, Output: Send, E>(
    roots: Vec<Task>,
    threads: usize,
    expand: impl Fn(Task) -> Vec<Step<Task, Output>> + Sync,
    mut sink: impl FnMut(Output) -> Result<(), E>,
) -> Result<(), E> {
    let mut stack: Vec<_> = roots.into_iter().rev().map(Step::Task).collect();
    let mut try_threads = threads > 1;
    while let Some(step) = stack.pop() {
        // Threads are started only once there are two things to do.
        if try_threads && !stack.is_empty() && matches!(step, Step::Task(_)) {
            if let Ok(pool) = rayon::ThreadPoolBuilder::new().num_threads(threads).build() {
                let slots = [step].into_iter().chain(stack.into_iter().rev()).map(Slot::Step);
                let state = Mutex::new(State {
                    slots: slots.collect(),
                    workers: 0,
                    tickets: 0,
                    stopped: false,
                });
                let queue = Queue { state, front_ready: Condvar::new(), threads, expand: &expand };
                return pool.in_place_scope(|scope| queue.consume(scope, sink));
            }
            try_threads = false;
        }
        match step {
            Step::Task(task) => stack.extend(expand(task).into_iter().rev()),
            Step::Output(output) => sink(output)?,
        }
    }
    Ok(())
}

enum Slot<Task, Output> {
    Step(Step<Task, Output>),
    Running { ticket: u64 },
}

struct State<Task, Output> {
    slots: VecDeque<Slot<Task, Output>>,
    workers: usize,
    tickets: u64,
    stopped: bool,
}

impl<Task, Output> State<Task, Output> {
    fn startable(&self, threads: usize) -> impl Iterator<Item = usize> {
        let window = if self.stopped { 0 } else { threads * LOOKAHEAD_PER_THREAD };
        let slots = self.slots.iter().take(window).enumerate();
        slots.filter_map(|(at, slot)| matches!(slot, Slot::Step(Step::Task(_))).then_some(at))
    }

    fn start(&mut self, threads: usize) -> Option<(u64, Task)> {
        let at = self.startable(threads).next()?;
        self.tickets += 1;
        match std::mem::replace(&mut self.slots[at], Slot::Running { ticket: self.tickets }) {
            Slot::Step(Step::Task(task)) => Some((self.tickets, task)),
            _ => None,
        }
    }

    /// Puts `steps` in the place of the task that made them.
    fn finish(&mut self, finished: u64, steps: Vec<Step<Task, Output>>) {
        let is_finished =
            |slot: &_| matches!(slot, Slot::Running { ticket } if *ticket == finished);
        let Some(at) = self.slots.iter().position(is_finished) else { return };
        self.slots.rotate_left(at);
        self.slots.pop_front();
        steps.into_iter().rev().for_each(|step| self.slots.push_front(Slot::Step(step)));
        self.slots.rotate_right(at);
    }

    fn front_is_ready(&self) -> bool {
        self.stopped || matches!(self.slots.front(), None | Some(Slot::Step(Step::Output(_))))
    }
}

struct Queue<'a, Task, Output> {
    state: Mutex<State<Task, Output>>,
    front_ready: Condvar,
    threads: usize,
    expand: &'a (dyn Fn(Task) -> Vec<Step<Task, Output>> + Sync),
}

impl<Task: Send, Output: Send> Queue<'_, Task, Output> {
    fn lock(&self) -> MutexGuard<'_, State<Task, Output>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn consume<'s, E>(
        &'s self,
        scope: &rayon::Scope<'s>,
        mut sink: impl FnMut(Output) -> Result<(), E>,
    ) -> Result<(), E> {
        let _stop = OnDrop(|| self.lock().stopped = true);
        loop {
            let mut state = self.lock();
            self.hire(scope, &mut state);
            let waited = self.front_ready.wait_while(state, |state| !state.front_is_ready());
            let front = waited.unwrap_or_else(PoisonError::into_inner).slots.pop_front();
            let Some(Slot::Step(Step::Output(output))) = front else { return Ok(()) };
            sink(output)?;
        }
    }

    fn hire<'s>(&'s self, scope: &rayon::Scope<'s>, state: &mut State<Task, Output>) {
        for _ in 0..state.startable(self.threads).take(self.threads - state.workers).count() {
            state.workers += 1;
            scope.spawn(|scope| self.work(scope));
        }
    }

    fn work<'s>(&'s self, scope: &rayon::Scope<'s>) {
        // Without this, a bug in a task would leave the consumer waiting for ever.
        let _unblock = OnDrop(|| {
            if std::thread::panicking() {
                self.lock().stopped = true;
                self.front_ready.notify_one();
            }
        });
        let mut state = self.lock();
        while let Some((ticket, task)) = state.start(self.threads) {
            self.hire(scope, &mut state);
            drop(state);
            let steps = (self.expand)(task);
            state = self.lock();
            state.finish(ticket, steps);
            if state.front_is_ready() {
                self.front_ready.notify_one();
            }
        }
        state.workers -= 1;
    }
}

struct OnDrop<F: FnMut()>(F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        (self.0)();
    }
}

#[cfg(test)]
mod tests {
    use std::ops::Range;
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;

    /// Splits a range unevenly; multiples of 3 give no output.
    fn split(range: Range<u32>) -> Vec<Step<Range<u32>, u32>> {
        let middle = range.start + (range.end - range.start).div_ceil(3);
        match range.len() {
            1 if range.start.is_multiple_of(3) => vec![],
            1 => vec![Step::Output(range.start)],
            _ => vec![Step::Task(range.start..middle), Step::Task(middle..range.end)],
        }
    }

    #[test]
    fn the_order_does_not_depend_on_the_threads() {
        for threads in [1, 2, 7] {
            let mut seen = Vec::new();
            let push = |n| {
                seen.push(n);
                Ok::<(), ()>(())
            };
            run(vec![0..5000, 5000..9001], threads, split, push).unwrap();
            assert!(seen.into_iter().eq((0..9001u32).filter(|n| !n.is_multiple_of(3))));
        }
    }

    #[test]
    fn a_failing_sink_stops_the_work_within_the_lookahead() {
        let started = AtomicUsize::new(0);
        let expand = |n: u32| {
            started.fetch_add(1, Ordering::Relaxed);
            vec![Step::Output(n)]
        };
        assert_eq!(run((0..100_000).collect(), 2, expand, Err), Err(0));
        assert!(started.into_inner() <= 2 * LOOKAHEAD_PER_THREAD + 1);
    }

    #[test]
    #[should_panic(expected = "a bug")]
    fn a_panic_in_a_task_reaches_the_caller() {
        let expand = |n: u32| if n == 3 { panic!("a bug") } else { vec![Step::Output(n)] };
        let _ = run((0..10).collect(), 2, expand, |_| Ok::<(), ()>(()));
    }
}
