//! One change in words.

use std::fmt::Display;

use foldhash::HashMap;
use gfxlens_target::Limiter;

use super::label::label;
use super::occupancy::limiter;
use super::place::place;
use super::text::{elide, or_unknown, plural, printable};
use super::variants::{Variants, options};
use crate::diff::{NewIdiom, loses_sizes};
use crate::{Cause, Change, CodeChange, CodeFigures, KernelRecord, Location, SpillCode};

const MAX_LINES: usize = 5;
const MIN_LABEL_COLUMNS: usize = 20;
const MARK_COLUMNS: usize = 36;

fn arrow<T: Display + PartialEq>(old: T, new: T) -> String {
    if old == new { new.to_string() } else { format!("{old} -> {new}") }
}

fn both<T: Display>(change: &Change, of: impl Fn(&KernelRecord) -> Option<T>) -> String {
    let sides = [&change.old, &change.new].into_iter().flatten();
    sides.map(|kernel| or_unknown(of(kernel))).reduce(arrow).unwrap_or_default()
}

pub(crate) fn gains_waves(change: &Change) -> bool {
    let waves = |side: &Option<KernelRecord>| side.as_ref()?.waves_per_simd;
    waves(&change.old).zip(waves(&change.new)).is_some_and(|(old, new)| new > old)
        && [&change.old, &change.new].into_iter().flatten().all(|side| !side.stub)
        && !has_smaller_workgroups(change)
}

pub(crate) fn is_minor(change: &Change) -> bool {
    !change.regression
        && change.accepted.is_empty()
        && change.warnings.is_empty()
        && !gains_waves(change)
        && !change.is_new_and_spills()
}

/// What holds the occupancy of one side down, in brackets.
fn limit(side: &Option<KernelRecord>, tense: &str) -> String {
    let short =
        |each: Limiter| if each == Limiter::Requested { "waves_per_eu" } else { limiter(each) };
    let names: Vec<_> = side
        .iter()
        .flat_map(|kernel| kernel.limited_by.unwrap_or_default().iter())
        .map(short)
        .collect();
    if names.is_empty() { String::new() } else { format!(" ({tense}{})", names.join(", ")) }
}

fn has_smaller_workgroups(change: &Change) -> bool {
    change.old.as_ref().zip(change.new.as_ref()).is_some_and(|(old, new)| loses_sizes(old, new))
}

fn cause(change: &Change, cause: Cause) -> String {
    match cause {
        Cause::Occupancy if has_smaller_workgroups(change) => {
            format!("largest workgroup {}", both(change, |k| Some(k.workgroup_size)))
        }
        Cause::Occupancy => format!("fewer waves{}", limit(&change.new, "")),
        Cause::VgprSpills => "more spills".into(),
        Cause::Scratch
            if change.new.as_ref().is_some_and(|new| new.dynamic_stack == Some(true)) =>
        {
            "dynamic stack".into()
        }
        Cause::Scratch => format!("scratch {} B", both(change, KernelRecord::most_scratch_bytes)),
        Cause::SgprSpills => format!("SGPR spills {}", both(change, |k| k.sgpr_spills)),
        Cause::Vanished if change.new.is_some() => "now a stub".into(),
        Cause::Vanished => "vanished".into(),
        Cause::Budget => change.over_budget.join(", "),
        Cause::NewIdiom => {
            let word = |each: &NewIdiom| {
                format!("{} {}", if each.old_instances == 0 { "new" } else { "more" }, each.kind)
            };
            change
                .code
                .iter()
                .flat_map(|code| &code.new_idioms)
                .map(word)
                .collect::<Vec<_>>()
                .join(", ")
        }
        Cause::NewConflict => {
            let worst = change
                .code
                .iter()
                .flat_map(|code| &code.new_conflicts)
                .max_by_key(|each| each.new_ways - each.old_ways.min(each.new_ways));
            match worst.filter(|each| each.new_ways > each.old_ways) {
                Some(conflict) => format!("new {}-way bank conflict", conflict.new_ways),
                None => "more bank conflicts".into(),
            }
        }
        Cause::SlowerLoop => change.code.as_ref().and_then(loop_time).unwrap_or_default(),
    }
}

/// Such as `hot loop 2.6x slower`.
fn loop_time(code: &CodeChange) -> Option<String> {
    Some(match code.loop_time_percent? {
        percent @ 200.. => format!("hot loop {:.1}x slower", f64::from(percent) / 100.0),
        percent @ 100.. => format!("hot loop {}% slower", percent - 100),
        percent => format!("hot loop in {percent}% of the time"),
    })
}

fn list(change: &Change, causes: &[Cause]) -> String {
    causes.iter().map(|&each| cause(change, each)).collect::<Vec<_>>().join(", ")
}

/// What the row says, the weightiest first.
fn remarks(change: &Change) -> Vec<String> {
    let of_loop = match &change.code {
        Some(code) if code.has_faster_loop() => loop_time(code).unwrap_or_default(),
        Some(code) if code.has_other_loop() => "hot loop changed: cannot tell".into(),
        _ => String::new(),
    };
    let mut all = vec![remark(change), list(change, &change.warnings), of_loop];
    if !change.regression {
        all.swap(0, 1);
    }
    all.retain(|text| !text.is_empty());
    all
}

fn remark(change: &Change) -> String {
    let list = |causes| list(change, causes);
    let (old, new) = match (&change.old, &change.new) {
        _ if change.regression => return list(&change.causes),
        _ if !change.accepted.is_empty() => {
            return format!("accepted: {} ({})", list(&change.accepted), change.reasons.join("; "));
        }
        _ if gains_waves(change) => return format!("more waves{}", limit(&change.old, "was ")),
        (Some(old), Some(new)) if old.stub && !new.stub => return "was a stub".into(),
        (Some(old), Some(new)) => (old, new),
        (Some(_), None) => return "stub removed".into(),
        _ if change.is_new_and_spills() => return "new, and spills".into(),
        (None, _) => return "new".into(),
    };
    type Count = fn(&KernelRecord) -> Option<u32>;
    let counts: [(&str, Count); 9] = [
        ("wave size", |k| k.wave_size_requested),
        ("CU mode", |k| k.cu_mode.map(u32::from)),
        ("workgroup size", |k| Some(k.workgroup_size)),
        ("bytes of LDS", KernelRecord::total_lds_bytes),
        ("bytes of scratch", KernelRecord::most_scratch_bytes),
        ("SGPR spills", |k| k.sgpr_spills),
        ("AGPRs", |k| k.agprs),
        ("SGPRs", |k| k.sgprs),
        ("VGPRs allocated", |k| k.vgprs_requested),
    ];
    let first = counts.into_iter().find(|(_, of)| of(old) != of(new));
    let vgprs = KernelRecord::known_vgprs;
    match new.headroom_vgprs.filter(|_| vgprs(new) > vgprs(old)) {
        Some(0) => "at the cliff".into(),
        Some(room) => format!("{} to the cliff", plural(room, "VGPR")),
        None if vgprs(new) < vgprs(old) => "fewer VGPRs".into(),
        None => first.map(|(what, of)| format!("{what} {}", both(change, of))).unwrap_or_default(),
    }
}

/// How the two sides differ as variants, and whether they surely belong together.
fn pairing(change: &Change) -> Vec<String> {
    let Some((old, new)) = change.old.as_ref().zip(change.new.as_ref()) else { return Vec::new() };
    let options = old.triton_options().into_iter().zip(new.triton_options());
    let options = options.filter_map(|((name, old), (_, new))| {
        old.zip(new)
            .filter(|(old, new)| old != new)
            .map(|(old, new)| format!("{name} {old} -> {new}"))
    });
    let tiles = old.triton_tiles.as_ref().zip(new.triton_tiles.as_ref());
    let remarks = [
        (old.target != new.target).then(|| format!("was {}", old.target)),
        tiles.is_some_and(|(old, new)| old != new).then(|| "other tiles".into()),
        change.is_renamed.then(|| "renamed".into()),
        change.is_guess.then(|| "paired by likeness".into()),
    ];
    options.chain(remarks.into_iter().flatten()).collect()
}

/// How many changes have each target and name.
pub(crate) struct Namesakes<'a> {
    counts: HashMap<(&'a str, &'a str), usize>,
    variants: Variants,
}

impl<'a> Namesakes<'a> {
    pub fn new(changes: &'a [Change]) -> Self {
        let mut counts = HashMap::default();
        for kernel in changes.iter().filter_map(Change::kernel) {
            *counts.entry((&*kernel.target, &*kernel.name)).or_default() += 1;
        }
        Self { counts, variants: Variants::of(changes.iter().filter_map(Change::kernel)) }
    }
}

/// The kernel's label, with its tiles and the options that differ or, if it has namesakes, its file.
pub(crate) fn title(kernel: &KernelRecord, namesakes: &Namesakes<'_>, columns: usize) -> String {
    let mark = match (&kernel.triton_hash, &kernel.triton_tiles) {
        (_, Some(tiles)) => format!(" {}", elide(tiles, MARK_COLUMNS, MARK_COLUMNS)),
        (None, _) if namesakes.counts.get(&(&*kernel.target, &*kernel.name)) > Some(&1) => {
            format!(" in {}", elide(&kernel.origin(), 0, MARK_COLUMNS))
        }
        _ => String::new(),
    };
    // The ID stays, since the variants that have not changed are not known here.
    let rare = namesakes.variants.rare(kernel, options(kernel));
    let mark = rare.iter().fold(mark, |mark, option| format!("{mark} {option}"));
    label(kernel, columns.saturating_sub(mark.len()).max(MIN_LABEL_COLUMNS), false)
        + &printable(&mark)
}

/// Under the titles of the page.
pub(crate) fn cells(
    change: &Change,
    namesakes: &Namesakes<'_>,
    name_columns: usize,
) -> Option<[String; 6]> {
    let kernel = change.kernel()?;
    let remarks = remarks(change).into_iter().chain(pairing(change));
    Some([
        kernel.target.to_string(),
        title(kernel, namesakes, name_columns),
        both(change, |k| k.waves_per_simd),
        both(change, KernelRecord::known_vgprs),
        both(change, |k| k.vgpr_spills),
        remarks.collect::<Vec<_>>().join("; "),
    ])
}

pub(crate) fn details(code: &CodeChange) -> Vec<String> {
    let (old, new) = (code.old, code.new);
    let mut lines = vec![format!(
        "live VGPRs at the peak: {}",
        arrow(old.peak_live_vgprs, new.peak_live_vgprs)
    )];
    let has_lines = code.lines.iter().any(|line| line.source_line.is_some());
    lines.extend(code.lines.iter().filter(|_| has_lines).take(MAX_LINES).map(|line| {
        let place = line
            .source_file
            .as_ref()
            .zip(line.source_line)
            .map_or("no line".into(), |(file, line)| format!("{file}:{line}"));
        let delta = i64::from(line.new_vgprs) - i64::from(line.old_vgprs);
        format!("{delta:+5}  {place}: {} -> {}", line.old_vgprs, line.new_vgprs)
    }));
    if old.loop_instructions.or(new.loop_instructions).is_some() {
        let cycles = old
            .loop_cycles
            .zip(new.loop_cycles)
            .map(|(old, new)| format!(", {} modelled cycles for one wave", arrow(old, new)));
        let instructions =
            arrow(old.loop_instructions.unwrap_or(0), new.loop_instructions.unwrap_or(0));
        lines.push(format!("hot loop: {instructions} instructions{}", cycles.unwrap_or_default()));
        lines.extend(resident_cycles(old, new));
        let has_cycles = old.loop_cycles.and(new.loop_cycles).is_some();
        lines.extend(match (code.loop_not_compared, code.loop_work_percent) {
            (Some(why), _) if has_cycles => Some(format!("cannot tell which is faster: {why}")),
            (_, Some(percent)) if percent != 100 => Some(format!("an iteration does {percent}% of the work that it did, which the comparison allows for")),
            _ => None,
        });
    }
    let at = |location: &Location| {
        Some(place(location))
            .filter(|text| !text.is_empty())
            .map(|text| format!(", as at {text}"))
            .unwrap_or_default()
    };
    lines.extend(code.new_idioms.iter().map(|each| {
        let NewIdiom { kind, old_instances, new_instances, location } = each;
        format!(
            "{kind}: {old_instances} -> {new_instances} instances{}; advise has the cure",
            at(location)
        )
    }));
    lines.extend(code.new_conflicts.iter().map(|each| {
        let ways = arrow(each.old_ways, each.new_ways);
        let cycles = format!("{}% -> {}%", each.old_cycles_percent, each.new_cycles_percent);
        format!(
            "LDS {}s: {cycles} of the cycles without conflicts; up to {ways} ways{}",
            each.direction,
            at(&each.location)
        )
    }));
    let spills = |code: SpillCode| code.spill_stores + code.spill_reloads;
    for (what, old, new) in [
        ("spill stores and reloads", spills(old.in_loops), spills(new.in_loops)),
        ("AGPR copies", old.in_loops.agpr_copies, new.in_loops.agpr_copies),
    ] {
        lines.extend((old != new).then(|| format!("{what} in loops: {old} -> {new}")));
    }
    lines
}

/// The hot loop with all the waves that fit, unless that is one on both sides.
fn resident_cycles(old: CodeFigures, new: CodeFigures) -> Option<String> {
    let figures =
        |side: CodeFigures| side.loop_cycles_resident.zip(side.loop_resident_waves_per_simd);
    let ((old_cycles, old_waves), (new_cycles, new_waves)) = figures(old).zip(figures(new))?;
    let share = |cycles: u64, waves: u32| cycles / u64::from(waves.max(1));
    (old_waves.max(new_waves) > 1).then(|| {
        format!(
            "with the {} waves that fit on a SIMD: {} modelled cycles for each",
            arrow(old_waves, new_waves),
            arrow(share(old_cycles, old_waves), share(new_cycles, new_waves))
        )
    })
}
