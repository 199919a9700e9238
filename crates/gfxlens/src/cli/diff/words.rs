//! A diff in words, for the terminal and for Markdown alike.

use std::fmt::Display;

use gfxlens_target::Limiter;

use crate::cli::label::label;
use crate::cli::phrases::limiter;
use crate::cli::text::{and_list, plural};
use crate::{
    Cause, Change, CodeChange, DiffReport, DiffVerdict, KernelRecord, SizeSource, SpillCode,
};

pub(super) const TITLES: [&str; 6] = ["Target", "Kernel", "Waves", "VGPRs", "Spills", "Change"];

const MAX_ROWS: usize = 20;
/// Of the changes that matter to no one.
const MAX_MINOR_ROWS: usize = 5;
const MAX_DETAILS: usize = 3;
const MAX_LINES: usize = 5;

pub(in crate::cli) struct Page {
    /// Each with whether it is a regression.
    pub rows: Vec<(bool, [String; 6])>,
    /// What the rows leave out.
    pub rest: Option<String>,
    /// Titles, each with its lines.
    pub details: Vec<(String, Vec<String>)>,
    pub counts: String,
    pub verdict: String,
}

fn arrow<T: Display + PartialEq>(old: Option<T>, new: Option<T>) -> String {
    match (old, new) {
        (Some(old), Some(new)) if old != new => format!("{old} -> {new}"),
        (old, new) => new.or(old).map_or("?".into(), |value| value.to_string()),
    }
}

fn both<T: Display + PartialEq>(
    change: &Change,
    of: impl Fn(&KernelRecord) -> Option<T>,
) -> String {
    arrow(change.old.as_ref().and_then(&of), change.new.as_ref().and_then(&of))
}

fn gains_waves(change: &Change) -> bool {
    let waves = |side: &Option<KernelRecord>| side.as_ref()?.waves_per_simd;
    waves(&change.old).zip(waves(&change.new)).is_some_and(|(old, new)| new > old)
}

fn is_minor(change: &Change) -> bool {
    !change.regression
        && change.accepted.is_empty()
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

fn cause(change: &Change, cause: Cause) -> String {
    match cause {
        Cause::Occupancy => format!("fewer waves{}", limit(&change.new, "")),
        Cause::VgprSpills => "more spills".into(),
        Cause::Scratch
            if change.new.as_ref().is_some_and(|new| new.dynamic_stack == Some(true)) =>
        {
            "dynamic stack".into()
        }
        Cause::Scratch => format!(
            "scratch {} B",
            both(change, |k| k.scratch_bytes.max(k.scratch_bytes_requested))
        ),
        Cause::SgprSpills => format!("SGPR spills {}", both(change, |k| k.sgpr_spills)),
        Cause::Vanished if change.new.is_some() => "now a stub".into(),
        Cause::Vanished => "vanished".into(),
        Cause::Budget => change.over_budget.join(", "),
    }
}

fn remark(change: &Change) -> String {
    let list = |causes: &[Cause]| {
        causes.iter().map(|&each| cause(change, each)).collect::<Vec<_>>().join(", ")
    };
    let (old, new) = match (&change.old, &change.new) {
        _ if change.regression => return list(&change.causes),
        _ if !change.accepted.is_empty() => {
            return format!("accepted: {} ({})", list(&change.accepted), change.reasons.join("; "));
        }
        _ if gains_waves(change) => return format!("more waves{}", limit(&change.old, "was ")),
        (Some(old), Some(new)) => (old, new),
        (Some(_), None) => return "stub removed".into(),
        _ if change.is_new_and_spills() => return "new, and spills".into(),
        (None, _) => return "new".into(),
    };
    let lds_bytes = |k: &KernelRecord| {
        Some(k.lds_bytes_requested?.saturating_add(k.dynamic_lds_bytes.unwrap_or(0)))
    };
    match new.headroom_vgprs {
        Some(0) if new.vgprs > old.vgprs => "at the cliff".into(),
        Some(room) if new.vgprs > old.vgprs => format!("{} to the cliff", plural(room, "VGPR")),
        _ if lds_bytes(old) != lds_bytes(new) => format!("LDS {} B", both(change, lds_bytes)),
        _ if old.scratch_bytes != new.scratch_bytes => cause(change, Cause::Scratch),
        _ if old.sgprs != new.sgprs => format!("SGPRs {}", both(change, |k| k.sgprs)),
        _ => String::new(),
    }
}

/// Under [`TITLES`].
pub(in crate::cli) fn cells(change: &Change, name_columns: usize) -> Option<[String; 6]> {
    let kernel = change.kernel()?;
    Some([
        kernel.target.to_string(),
        label(kernel, name_columns, false),
        both(change, |k| k.waves_per_simd),
        both(change, |k| k.vgprs.or(k.vgprs_requested)),
        both(change, |k| k.vgpr_spills),
        remark(change),
    ])
}

pub(in crate::cli) fn details(code: &CodeChange) -> Vec<String> {
    let (old, new) = (code.old, code.new);
    let mut lines = vec![format!(
        "live VGPRs at the peak: {}",
        arrow(Some(old.peak_live_vgprs), Some(new.peak_live_vgprs))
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
            .map(|(old, new)| format!(", {} modelled cycles", arrow(Some(old), Some(new))));
        let instructions =
            arrow(old.loop_instructions.or(Some(0)), new.loop_instructions.or(Some(0)));
        lines.push(format!("hot loop: {instructions} instructions{}", cycles.unwrap_or_default()));
    }
    let spills = |code: SpillCode| code.spill_stores + code.spill_reloads;
    for (what, old, new) in [
        ("spill stores and reloads", spills(old.in_loops), spills(new.in_loops)),
        ("AGPR copies", old.in_loops.agpr_copies, new.in_loops.agpr_copies),
    ] {
        lines.extend((old != new).then(|| format!("{what} in loops: {old} -> {new}")));
    }
    lines
}

impl Page {
    pub fn new(report: &DiffReport, all: bool, name_columns: usize) -> Self {
        let changes = &report.changes;
        // A line below stands for all the kernels of a vanished target.
        let has_row = |change: &&Change| {
            all || change.new.is_some()
                || change
                    .kernel()
                    .is_some_and(|kernel| !report.vanished_targets.contains(&kernel.target))
        };
        let listed: Vec<&Change> = changes.iter().filter(has_row).collect();
        let major = listed.iter().filter(|change| !is_minor(change)).count();
        let shown = &listed[..if all {
            listed.len()
        } else {
            listed.len().min(major + MAX_MINOR_ROWS).min(MAX_ROWS)
        }];
        let row = |change: &&Change| Some((change.regression, cells(change, name_columns)?));
        let detail = |change: &&Change| {
            let kernel = change.kernel()?;
            Some((
                format!("{}  {}", kernel.target, label(kernel, name_columns, false)),
                details(change.code.as_ref()?),
            ))
        };

        let count =
            |is_meant: fn(&Change) -> bool| changes.iter().filter(|each| is_meant(each)).count();
        let parts = [
            (count(|each| each.old.is_some() && each.new.is_some()), "changed"),
            (count(gains_waves), "gained waves"),
            (report.kernels_resized, "changed only in code size"),
            (count(|each| each.old.is_none()), "new"),
            (count(|each| each.new.is_none()), "gone"),
        ];
        let parts =
            parts.iter().filter(|part| part.0 > 0).map(|(count, what)| format!(", {count} {what}"));
        let targets: Vec<String> =
            report.vanished_targets.iter().map(ToString::to_string).collect();
        let gone =
            (!targets.is_empty()).then(|| format!(" No code is left for {}.", and_list(&targets)));
        let accepted = match count(|each| !each.regression && !each.accepted.is_empty()) {
            0 => String::new(),
            count => format!(", apart from {count} accepted"),
        };
        let rests_on_a_guess = |each: &Change| {
            let sizes = [&each.old, &each.new]
                .into_iter()
                .flatten()
                .map(|kernel| kernel.workgroup_size_source);
            (gains_waves(each) || each.causes.contains(&Cause::Occupancy)) && { sizes }
                .any(|source| matches!(source, SizeSource::Maximum | SizeSource::Default))
        };
        let size = match changes.iter().any(rests_on_a_guess) {
            true => " The waves are for each kernel's largest workgroup (--workgroup-size).",
            false => "",
        };
        Self {
            rows: shown.iter().filter_map(row).collect(),
            rest: (shown.len() < listed.len())
                .then(|| format!("{} more; --all lists them.", listed.len() - shown.len())),
            details: shown
                .iter()
                .filter_map(detail)
                .take(if all { usize::MAX } else { MAX_DETAILS })
                .collect(),
            counts: format!(
                "{} matched{}.{}{size} Computed, not measured.",
                plural(report.kernels_matched, "kernel"),
                parts.collect::<String>(),
                gone.unwrap_or_default()
            ),
            verdict: match report.verdict {
                DiffVerdict::Pass => format!("PASS: no regression{accepted}"),
                DiffVerdict::Fail => {
                    format!("FAIL: {}", plural(count(|each| each.regression), "regression"))
                }
                DiffVerdict::CannotTell => "CANNOT TELL: not everything could be compared".into(),
            },
        }
    }
}
