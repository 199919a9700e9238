//! What a trace measured, in words.

use super::Facts;
use super::label::label_of;
use super::text::plural;
use super::timing::percent;
use super::units;
use crate::timeline::{Basis, GpuSource, LoopRecord, Measured, TraceRecord};

const NAME_COLUMNS: usize = 50;

pub(crate) const CAVEAT: &str = "Measured figures are read from the trace. The model takes only the path and the launch from it, and no time.";

pub(crate) const CHARGED: &str = "Charged is the measured figure, with the time of each wait moved to the access that it awaits.";

pub(crate) fn name(trace: &TraceRecord) -> Option<String> {
    trace.name.as_ref().map(|name| label_of(name, None, NAME_COLUMNS, false))
}

pub(crate) fn target(trace: &TraceRecord) -> Option<String> {
    let remark = if trace.gpu_source == Some(GpuSource::Assumed) { " (assumed)" } else { "" };
    trace.target.as_ref().map(|target| format!("{target}{remark}"))
}

pub(crate) fn title(trace: &TraceRecord) -> String {
    let kind = if trace.basis == Basis::Samples { "PC samples" } else { "thread trace" };
    let parts = [name(trace), target(trace), Some(kind.into())];
    parts.into_iter().flatten().collect::<Vec<_>>().join("  ")
}

pub(crate) fn facts(trace: &TraceRecord) -> Facts {
    let amount = match (trace.basis, trace.cycles) {
        (Basis::Samples, _) => plural(trace.samples.unwrap_or(0), "sample"),
        (Basis::Waves, cycles) => {
            format!("{} in {}", plural(cycles.unwrap_or(0), "cycle"), plural(trace.waves, "wave"))
        }
        (_, Some(cycles)) => format!("{} over all waves, from the totals alone", plural(cycles, "cycle")),
        (_, None) => "hits and stalls only. On this GPU durations overlap, so cycles need the wave files of the ui_output folder".into(),
    };
    let launch = match (trace.waves_per_simd, trace.waves_per_workgroup) {
        (Some(waves), size) => {
            let size = size.map(|size| format!(", {size} in a workgroup")).unwrap_or_default();
            Some(format!("{} on each SIMD{size}, as measured", plural(waves, "wave")))
        }
        (None, _) if trace.target.is_none() => None,
        (None, _) => Some("not in the trace, so the model assumes one. --waves, --workgroup-size and --stagger give it".into()),
    };
    let gpu = (trace.gpu_source == Some(GpuSource::Assumed)).then(|| {
        let target = trace.target.as_deref().unwrap_or_default();
        format!("{target} is assumed, since the trace names none. Name it with --gpu")
    });
    let unread = (trace.waves_unread > 0)
        .then(|| format!("{} could not be read", plural(trace.waves_unread, "wave file")));
    let idle = trace.lacks_idle.then(|| {
        "these totals lack the gaps between instructions, so the cycles are too low".into()
    });
    let addresses = trace
        .target
        .is_none()
        .then(|| "these samples have no addresses, so there are no loops and no model".into());
    super::facts([
        ("trace", Some(trace.file.to_string())),
        ("measured", Some(amount)),
        ("launch", launch),
        ("GPU", gpu),
        ("note", unread),
        ("note", idle),
        ("note", addresses),
    ])
}

/// The figure to hold against the model's.
pub(crate) fn typical_cycles(measured: &Measured) -> Option<f64> {
    measured.cycles_median.or(measured.cycles_mean)
}

/// The model's error, such as `-7%`.
pub(crate) fn difference(record: &LoopRecord) -> Option<String> {
    let measured = typical_cycles(record.measured.as_ref()?).filter(|&cycles| cycles > 0.0)?;
    Some(format!("{:+.1}%", 100.0 * (record.cycles? as f64 / measured - 1.0)))
}

pub(crate) fn loop_facts(record: &LoopRecord, measured: &Measured) -> Facts {
    let iterations = plural(measured.iterations.unwrap_or(0), "iteration");
    let answer = match (measured.cycles_median, measured.cycles_mean, measured.basis) {
        (Some(median), ..) => {
            format!("{median:.0} cycles per iteration, the median of {iterations}")
        }
        (None, Some(mean), _) => {
            format!("{mean:.0} cycles per iteration, from the totals of {iterations}")
        }
        (None, None, Basis::Samples) => plural(measured.samples.unwrap_or(0), "sample"),
        (None, None, _) => format!("{iterations}, of unknown length"),
    };
    let share = measured.share.map(|share| format!("; {} of the trace", percent(share)));
    let spread = (measured.cycles_p10.zip(measured.cycles_p90).zip(measured.cycles_mean))
        .map(|((low, high), mean)| format!("mean {mean:.0}; 80% take {low} to {high}"));
    let modelled = match (record.cycles, units::least_cycles(record)) {
        (Some(cycles), _) => {
            let error =
                difference(record).map(|error| format!(", {error} against the measurement"));
            let slow = record.cycles_slow_memory.filter(|_| record.depends_on_memory == Some(true));
            let slow = slow.map(|cycles| format!("; {cycles} with slow memory"));
            format!(
                "{} per iteration{}{}",
                plural(cycles, "cycle"),
                error.unwrap_or_default(),
                slow.unwrap_or_default()
            )
        }
        (None, Some(least)) => format!("at least {} per iteration", plural(least, "cycle")),
        (None, None) => format!("nothing: {}", record.not_modelled.as_deref().unwrap_or_default()),
    };
    let path = measured.path_share.filter(|&share| share < 1.0).map(|share| {
        format!(
            "{} of the iterations take the modelled path; the measured figures are of all",
            percent(share)
        )
    });
    let stagger = measured.stagger.filter(|&barriers| barriers > 0).map(|barriers| {
        format!("half of the waves run {} behind the others", plural(barriers, "barrier"))
    });
    super::facts([
        ("measured", Some(answer + &share.unwrap_or_default())),
        ("spread", spread),
        ("modelled", Some(modelled)),
        ("path", path),
        ("stagger", stagger),
    ])
}
