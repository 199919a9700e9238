//! Times the instructions of a body in any order, with fillers between them and no text.
//!
//! It also places `s_delay_alu`, by a fixed rule: a vector instruction gets a hint if it could issue but
//! for the result of another.

use super::body::Body;
use super::lone_wave::LoneWave;
use super::op::{Class, TimedOp};
use gfxlens_machine::counters::Counter;
use gfxlens_machine::sequences::MAX_HINT_SKIP;
use gfxlens_machine::timing::Memory;

/// One instruction of a candidate order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Item {
    /// An instruction of the body that may need a hint.
    Op(u32),
    /// One that gets none.
    Fixed(u32),
    /// Something of the caller's that takes no time.
    Mark(u32),
    /// `v_nop`.
    VNop,
    /// `s_nop 0`.
    SNop,
    /// `s_set_vgpr_msb`.
    Msb,
    /// A wait for a memory counter.
    Wait(Counter, u8),
    /// `s_wait_alu`.
    AluWait {
        /// The count of `va_vdst`, if it waits for that.
        va_vdst: Option<u8>,
        /// The count of `vm_vsrc`, if it waits for that.
        vm_vsrc: Option<u8>,
    },
}

/// An instruction that has to wait for a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Hint {
    /// Its place among the items.
    pub item: usize,
    /// The instruction of the body that it waits for.
    pub producer: u32,
}

/// A wave that is given its instructions piece by piece.
#[derive(Clone, Debug)]
pub struct Simulator {
    unit: LoneWave,
    /// The instructions since the last hint that has room for a second.
    since_hint: u8,
}

impl Simulator {
    /// An idle unit.
    pub fn new(body: &Body, memory: Memory) -> Self {
        Self { unit: LoneWave::new(body, memory), since_hint: u8::MAX }
    }

    /// The steps so far.
    #[inline]
    pub fn now(&self) -> u64 {
        self.unit.now()
    }

    /// Issues `items`.
    #[inline]
    pub fn play(&mut self, body: &Body, items: &[Item], mut on_hint: impl FnMut(Hint)) {
        for (index, &item) in items.iter().enumerate() {
            match item {
                Item::Op(at) | Item::Fixed(at) => {
                    let op = &body.ops[at as usize];
                    let ready = self.unit.results_ready(body, op);
                    if ready > self.now()
                        && item == Item::Op(at)
                        && let Some(producer) = self.hint(body, op, ready)
                    {
                        on_hint(Hint { item: index, producer });
                    }
                    self.unit.issue(body, op, Some(at as usize), self.unit.step_of(op, ready));
                }
                Item::Mark(_) => continue,
                Item::VNop => self.fill(body, Class::Valu, None),
                Item::SNop => self.fill(body, Class::Salu, None),
                Item::Wait(counter, count) => self.fill(body, Class::Wait, Some((counter, count))),
                // A hint's `instskip` counts neither of these.
                Item::Msb => {
                    self.fill(body, Class::Msb, None);
                    continue;
                }
                Item::AluWait { va_vdst, .. } => {
                    self.fill(body, Class::Salu, va_vdst.map(|count| (Counter::VaVdst, count)));
                    continue;
                }
            }
            self.since_hint = self.since_hint.saturating_add(1);
        }
    }

    /// About when the last of `items` would issue, without issuing any.
    pub fn estimate(&self, body: &Body, items: &[Item]) -> u64 {
        let waiting = |counter, count| {
            self.unit.step_of(&TimedOp::filler(Class::Wait, 0, Some((counter, count))), 0)
        };
        items.iter().fold(self.now(), |step, &item| match item {
            Item::Op(at) | Item::Fixed(at) => {
                let op = &body.ops[at as usize];
                self.unit.step_of(op, self.unit.results_ready(body, op).max(step))
            }
            Item::Wait(counter, count) => step.max(waiting(counter, count)) + 1,
            Item::AluWait { va_vdst: Some(count), .. } => {
                step.max(waiting(Counter::VaVdst, count)) + 1
            }
            Item::VNop => self.unit.step_of(&TimedOp::filler(Class::Valu, 0, None), step) + 1,
            Item::Mark(_) | Item::Msb => step,
            Item::SNop | Item::AluWait { .. } => step + 1,
        })
    }

    #[inline(always)]
    fn fill(&mut self, body: &Body, class: Class, wait: Option<(Counter, u8)>) {
        let op = TimedOp::filler(class, body.pipeline.valu_cost().latency, wait);
        self.unit.issue(body, &op, None, self.unit.step_of(&op, 0));
    }

    fn hint(&mut self, body: &Body, op: &TimedOp, ready: u64) -> Option<u32> {
        let is_late =
            op.class.is_vector() && self.unit.step_of(op, ready) > self.unit.step_of(op, 0);
        let producer = is_late.then(|| self.unit.last_producer(body, op))??;
        if self.since_hint <= MAX_HINT_SKIP {
            self.since_hint = u8::MAX;
        } else {
            // A scalar result needs no more than the cycle of the hint.
            let held_until = if body.class(producer as usize).is_vector() { ready } else { 0 };
            let hint = TimedOp::filler(Class::Delay, 0, None);
            self.unit.issue(body, &hint, None, self.unit.step_of(&hint, held_until));
            self.since_hint = 0;
        }
        Some(producer)
    }
}
