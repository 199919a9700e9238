//! What LLVM 24's wait pass knows of the order within `va_vdst`, `vm_vsrc` and `xcnt`. A new order gets the waits
//! that this asks for as well as those of the `strict` profile.
//!
//! The rules were found by running the pass of Triton 3.9.0 on small sequences. While operations of several
//! kinds are under way in a counter, only a wait for 0 counts. An ordering WMMA stands for all vector instructions
//! before it, and is of one kind with the core pipe.

use gfxlens_machine::counters::Counter;
use gfxlens_machine::hazards::Modes;
use gfxlens_machine::{Described, Queue, VectorAge};

/// What an instruction adds, or what has come together so far.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Orders {
    /// A bit for each queue of `va_vdst` and `vm_vsrc` that has an entry, and one for each of the counters of
    /// loads and stores whose addresses may be untranslated.
    kinds: u32,
    /// A bit for the age of each ordering WMMA.
    wmmas: u64,
    /// The vector operations that an instruction is.
    operations: u8,
}

fn bit(queue: Queue) -> u32 {
    1 << queue as u8
}

fn bits_of(counter: Counter) -> u32 {
    Queue::of(counter).iter().map(|&queue| bit(queue)).sum()
}

const UNTRANSLATED_LOADS: u32 = 1 << Queue::Loads as u8;
const UNTRANSLATED_STORES: u32 = 1 << Queue::Stores as u8;

impl Orders {
    pub fn of(described: Described<'_>, modes: Modes) -> Self {
        let mut orders = Self::default();
        for queue in modes.queues(described.events) {
            orders.kinds |= match queue.counter() {
                Some(Counter::VaVdst) if described.orders_pipes() => bit(Queue::Core),
                Some(Counter::VaVdst | Counter::VmVsrc) => bit(queue),
                _ if queue != Queue::VectorAddresses => 0,
                _ if described.events.completions().any(|it| it == Queue::Loads) => {
                    UNTRANSLATED_LOADS
                }
                _ => UNTRANSLATED_STORES,
            };
        }
        if modes.is_expert && described.events.pipe.is_some() {
            orders.operations = VectorAge::operations(described.kinds, true);
            orders.wmmas = described.orders_pipes().into();
        }
        orders
    }

    /// `queues` are those that may have entries.
    pub fn at_entry(queues: impl Iterator<Item = Queue>, is_translated: bool) -> Self {
        let followed =
            queues.filter(|it| matches!(it.counter(), Some(Counter::VaVdst | Counter::VmVsrc)));
        let kinds =
            followed.map(|queue| bit(if queue == Queue::Xdl { Queue::Core } else { queue }));
        let untranslated = if is_translated { 0 } else { UNTRANSLATED_LOADS | UNTRANSLATED_STORES };
        Self { kinds: kinds.fold(untranslated, |all, kind| all | kind), ..Self::default() }
    }

    #[inline]
    pub fn add(&mut self, next: Self) {
        if next.wmmas != 0 {
            self.kinds &= !bits_of(Counter::VaVdst);
        }
        self.kinds |= next.kinds;
        self.wmmas = self.wmmas << next.operations | next.wmmas;
    }

    /// If `next` is an ordering WMMA, the age that the one before it will have. LLVM then waits again for all that
    /// is younger, even if a wait has retired it.
    #[inline]
    pub fn revived_by(self, next: Self) -> Option<i32> {
        (next.wmmas != 0).then(|| match self.wmmas {
            0 => -(i32::MIN / 4),
            wmmas => wmmas.trailing_zeros() as i32 + i32::from(next.operations),
        })
    }

    /// Notes a wait for 0.
    #[inline]
    pub fn drain(&mut self, counter: Counter) {
        self.kinds &= !match counter {
            Counter::Load => UNTRANSLATED_LOADS,
            Counter::Store => UNTRANSLATED_STORES,
            Counter::X => UNTRANSLATED_LOADS | UNTRANSLATED_STORES,
            Counter::VaVdst | Counter::VmVsrc => bits_of(counter),
            _ => 0,
        };
    }

    pub fn is_translated(self) -> bool {
        self.kinds & (UNTRANSLATED_LOADS | UNTRANSLATED_STORES) == 0
    }

    /// For `va_vdst` or `vm_vsrc`, whether only a wait for 0 counts.
    #[inline]
    pub fn is_mixed(self, counter: Counter) -> bool {
        (self.kinds & bits_of(counter)).count_ones() > 1
    }

    /// The count that retires a vector instruction of `age`. Only the last `known` operations are looked at.
    pub fn count_for(self, age: i32, known: i32) -> i32 {
        let since = self.wmmas & (u64::MAX >> (63 - age.min(known - 1).clamp(0, 63)));
        since.checked_ilog2().filter(|_| known > 0).map_or(age, |oldest| oldest as i32)
    }

    /// The least age of the vector instructions that a wait for `count` retires, if it retires any.
    pub fn retired_by(self, count: u8) -> Option<i32> {
        match (self.wmmas & ((1 << count) - 1), self.wmmas >> count) {
            _ if count == 0 => Some(0),
            _ if self.is_mixed(Counter::VaVdst) => None,
            (0, _) => Some(count.into()),
            (_, 0) => None,
            (_, older) => Some(i32::from(count) + older.trailing_zeros() as i32),
        }
    }
}
