//! For the first changes, what became of the live peak and the hot loop.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::Arc;

use super::DiffOptions;
use super::record::{Change, CodeChange, CodeFigures, LineChange};
use super::side::Side;
use crate::functions::{Visit, Walk, analyse_each};
use crate::regs::{self, RegsOptions, RegsRecord};
use crate::scan::{KernelRecord, ModuleScan, ScanOptions, scan_modules};
use crate::timeline::{self, Cache, KernelLoops, LoopRecord, Subject, TimelineOptions};

/// `None` for a kernel that cannot be decoded. Its change then has no code, and fails nothing.
fn analyse(visit: &mut Visit<'_>, cache: &Cache) -> Option<(RegsRecord, [Vec<LoopRecord>; 2])> {
    let (reader, decoded) = visit.decode()?;
    let (function, gpu) = (&decoded.function, visit.module.built_for?);
    let mut pressure = RegsRecord::new(KernelRecord::clone(visit.record));
    visit.note(regs::analyse(reader, function, gpu, &RegsOptions::default(), &mut pressure));
    let resident = visit.record.waves_per_simd.map(|waves| waves.ceil() as u32);
    let loops = [Some(1), resident].map(|waves_per_simd| {
        let mut timed = KernelLoops::new(visit.record.clone());
        if let Some(gpu) = visit.module.runs_on.filter(|gpu| timeline::has_model(gpu)) {
            let (entrance, wave_size) = (visit.entry.entrance, decoded.wave_size);
            let subject = Subject { reader, function, entrance, wave_size, gpu };
            let options = TimelineOptions { waves_per_simd, ..TimelineOptions::default() };
            visit.note(timeline::analyse(subject, &options, cache, &mut timed));
        }
        timed.loops
    });
    Some((pressure, loops))
}

struct Analysed {
    pressures: Vec<RegsRecord>,
    /// With one wave on each SIMD, the hottest first.
    loops: Vec<LoopRecord>,
    /// With the waves that fit.
    resident_loops: Vec<LoopRecord>,
}

impl Analysed {
    fn new<'a>(
        side: &Side,
        kernels: impl Iterator<Item = &'a KernelRecord>,
        scan: &ScanOptions,
    ) -> Self {
        let only = kernels.map(|kernel| (kernel.target.clone(), kernel.name.clone())).collect();
        let scan = ScanOptions { only, ..scan.clone() };
        let (mut pressures, mut loops, mut resident_loops) = (Vec::new(), Vec::new(), Vec::new());
        let cache = Cache::default();
        let read = |module: &mut ModuleScan<'_>, kernels| {
            analyse_each(module, kernels, Walk::Kernels, |visit| analyse(visit, &cache)).kernels
        };
        let Ok(()) = scan_modules(&side.inputs, &scan, &mut Default::default(), read, |kernels| {
            for (pressure, [alone, resident]) in kernels.into_iter().flatten() {
                pressures.push(pressure);
                loops.extend(alone);
                resident_loops.extend(resident);
            }
            Ok::<(), Infallible>(())
        });
        timeline::sort(&mut loops);
        Self { pressures, loops, resident_loops }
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
        let resident = hottest.and_then(|hottest| {
            self.resident_loops.iter().find(|each| {
                each.kernel.identity() == kernel.identity() && each.label == hottest.label
            })
        });
        let figures = CodeFigures {
            peak_live_vgprs: pressure.peak_live_vgprs?,
            in_loops: pressure.in_loops?,
            loop_instructions: matrix_loop
                .map(|each| each.instructions)
                .or(longest.map(|span| span.instructions)),
            loop_cycles: hottest.and_then(|each| each.cycles),
            loop_cycles_resident: resident.and_then(|each| each.cycles),
            loop_resident_waves_per_simd: resident
                .and_then(|each| each.modelled_waves)
                .map(|waves| waves.count / waves.simds),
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
