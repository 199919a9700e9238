//! What `advise` and `memory` say of a kernel, for its page.

use serde::Serialize;

use crate::advise::AdviceRecord;
use crate::memory::{AccessRecord, MemoryRecord};
use crate::words::memory as words;
use crate::words::place::{place, position};
use crate::words::text::printable;

const MAX_ENTRIES: usize = 20;
const MAX_ACCESSES: usize = 12;

#[derive(Default, Serialize)]
pub(super) struct Guidance {
    advice: Vec<Entry>,
    advice_count: usize,
    /// `None` if the kernel's addresses could not be followed.
    memory: Option<Memory>,
}

#[derive(Serialize)]
struct Entry {
    kind: &'static str,
    message: String,
    place: String,
    position: String,
    at_stake: String,
    cure: String,
    change: Option<&'static str>,
}

#[derive(Serialize)]
struct Memory {
    launch: String,
    sums: Vec<String>,
    accesses: Vec<Access>,
    access_count: usize,
}

/// One with a conflict, or one that is scattered.
#[derive(Serialize)]
struct Access {
    title: String,
    position: String,
    remarks: Vec<String>,
    banks: u32,
    /// Each lane with its address, bank and phase.
    lanes: Vec<(usize, u32, u32, usize)>,
}

fn text(text: &str) -> String {
    printable(text).into()
}

impl Guidance {
    pub fn new(advice: &[AdviceRecord], memory: Option<&MemoryRecord>) -> Self {
        let entry = |record: &AdviceRecord| Entry {
            kind: record.kind.name(),
            message: text(&record.message),
            place: place(&record.location),
            position: position(&record.location),
            at_stake: text(&record.at_stake),
            cure: text(&record.cure),
            change: record.change,
        };
        Self {
            advice: advice.iter().take(MAX_ENTRIES).map(entry).collect(),
            advice_count: advice.len(),
            memory: memory.map(Memory::new),
        }
    }
}

impl Memory {
    fn new(record: &MemoryRecord) -> Self {
        let notable = || record.accesses.iter().filter(|access| words::is_notable(access));

        Self {
            launch: text(&words::launch(record)),
            sums: words::sums(record).iter().map(|sentence| text(sentence)).collect(),
            accesses: notable().take(MAX_ACCESSES).map(Access::new).collect(),
            access_count: notable().count(),
        }
    }
}

impl Access {
    fn new(access: &AccessRecord) -> Self {
        let conflicts = access.conflicts.as_ref();
        let in_lds = conflicts.map(|it| {
            format!(
                "{} ways, {} extra cycles (bank table: {})",
                it.ways, it.extra_cycles, it.evidence
            )
        });
        let in_global = access
            .cache_lines
            .as_ref()
            .map(|it| format!("{:.0}% of its cache lines is used", 100.0 * it.used_share));
        let lanes = conflicts.and_then(|it| it.lanes.as_ref()).into_iter().flatten();
        Self {
            title: format!(
                "{}: {} x {}{}: {}",
                place(&access.location),
                access.instructions,
                access.opcode,
                if access.in_loop { " in a loop" } else { "" },
                in_lds.or(in_global).unwrap_or_default()
            ),
            position: position(&access.location),
            remarks: words::remarks(access).iter().map(|remark| text(remark)).collect(),
            banks: conflicts.map_or(0, |it| it.banks),
            lanes: lanes.map(|it| (it.lane, it.address, it.bank, it.phase)).collect(),
        }
    }
}
