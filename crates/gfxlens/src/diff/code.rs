//! For the first changes, what became of the live peak and the hot loop.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::Arc;

use super::DiffOptions;
use super::record::{Change, CodeChange, CodeFigures, LineChange};
use super::side::Side;
use crate::regs::{RegsOptions, RegsRecord, regs};
use crate::scan::{KernelRecord, ScanOptions};
use crate::timeline::{LoopRecord, TimelineOptions, timeline};

struct Analysed {
    pressures: Vec<RegsRecord>,
    /// The hottest first.
    loops: Vec<LoopRecord>,
}

impl Analysed {
    fn new<'a>(
        side: &Side,
        kernels: impl Iterator<Item = &'a KernelRecord>,
        scan: &ScanOptions,
    ) -> Self {
        let only = kernels.map(|kernel| (kernel.target.clone(), kernel.name.clone())).collect();
        let (inputs, scan) = (&side.inputs, ScanOptions { only, ..scan.clone() });
        let mut pressures = Vec::new();
        let Ok(_) =
            regs(inputs, &RegsOptions { scan: scan.clone(), ..RegsOptions::default() }, |record| {
                pressures.push(record);
                Ok::<(), Infallible>(())
            });
        Self {
            pressures,
            loops: timeline(inputs, &TimelineOptions { scan, ..TimelineOptions::default() }).loops,
        }
    }

    fn figures(&self, kernel: &KernelRecord) -> Option<(CodeFigures, &RegsRecord)> {
        let pressure =
            self.pressures.iter().find(|each| each.kernel.identity() == kernel.identity())?;
        let mut timed =
            self.loops.iter().filter(|each| each.kernel.identity() == kernel.identity());
        // The timeline leaves out a loop around a tiny one, and that must not stand in for it.
        let longest = pressure.loops.iter().max_by_key(|each| each.instructions);
        let hottest = timed.find(|each| {
            each.matrix_instructions > 0
                || longest.is_some_and(|span| span.location.spot() == each.location.spot())
        });
        let matrix_loop = hottest.filter(|each| each.matrix_instructions > 0);
        let figures = CodeFigures {
            peak_live_vgprs: pressure.peak_live_vgprs?,
            in_loops: pressure.in_loops?,
            loop_instructions: matrix_loop
                .map(|each| each.instructions)
                .or(longest.map(|span| span.instructions)),
            loop_cycles: hottest.and_then(|each| each.cycles),
        };
        Some((figures, pressure))
    }
}

fn lines(sides: [&RegsRecord; 2]) -> Vec<LineChange> {
    let mut held: BTreeMap<(Option<&str>, Option<u32>), [u32; 2]> = BTreeMap::new();
    for (side, record) in sides.into_iter().enumerate() {
        for holder in &record.holders {
            let file = holder
                .location
                .source_file
                .as_deref()
                .and_then(|file| file.rsplit(['/', '\\']).next());
            held.entry((file, holder.location.source_line)).or_default()[side] += holder.vgprs;
        }
    }
    let changed = held.into_iter().filter(|(_, [old, new])| old != new);
    let mut lines: Vec<LineChange> = changed
        .map(|((file, source_line), [old_vgprs, new_vgprs])| LineChange {
            source_file: file.map(Arc::from),
            source_line,
            old_vgprs,
            new_vgprs,
        })
        .collect();
    lines.sort_by_key(|line| std::cmp::Reverse(line.old_vgprs.abs_diff(line.new_vgprs)));
    lines
}

pub(super) fn compare(changes: &mut [Change], [old, new]: [&Side; 2], options: &DiffOptions) {
    let both = changes.iter_mut().filter(|change| change.old.is_some() && change.new.is_some());
    let first: Vec<&mut Change> = both.take(options.max_code_changes).collect();
    if first.is_empty() || old.is_saved || new.is_saved {
        return;
    }
    let old = Analysed::new(old, first.iter().filter_map(|each| each.old.as_ref()), &options.scan);
    let new = Analysed::new(new, first.iter().filter_map(|each| each.new.as_ref()), &options.scan);
    for change in first {
        let before = change.old.as_ref().and_then(|kernel| old.figures(kernel));
        let after = change.new.as_ref().and_then(|kernel| new.figures(kernel));
        change.code = before.zip(after).map(|((old, was), (new, now))| CodeChange {
            old,
            new,
            lines: lines([was, now]),
        });
    }
}
