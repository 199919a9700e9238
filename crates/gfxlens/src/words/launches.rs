//! What a kernel trace measured, in words.

use crate::KernelRecord;
use crate::launch::LaunchSummary;

pub(crate) fn share(fraction: f64) -> String {
    match 100.0 * fraction {
        percent if percent > 0.0 && percent < 0.05 => "<0.1%".into(),
        percent => format!("{percent:.1}%"),
    }
}

pub(crate) fn duration(time_ns: u64) -> String {
    let units = [(1e9, "s"), (1e6, "ms"), (1e3, "us")];
    let unit = units.iter().find(|unit| time_ns as f64 >= unit.0);
    unit.map_or(format!("{time_ns} ns"), |(ns, name)| format!("{:.2} {name}", time_ns as f64 / ns))
}

pub(crate) fn time_cell(record: &KernelRecord) -> Option<String> {
    Some(format!("{} ({})", duration(record.measured_time_ns?), share(record.measured_time_share?)))
}

fn launches(count: u64) -> String {
    format!("{count} {}", if count == 1 { "launch" } else { "launches" })
}

pub(crate) fn measured(record: &KernelRecord) -> Option<String> {
    let shapes = record.measured_shapes?;
    let (Some(time_ns), Some(count)) = (record.measured_time_ns, record.measured_launches) else {
        return Some("its time is counted with an earlier copy of this kernel".into());
    };
    let of_shapes = (shapes > 1).then(|| {
        format!("; of their {shapes} shapes, the figures are for that with the most time")
    });
    Some(format!(
        "{} in {}, {} of the trace{}",
        duration(time_ns),
        launches(count),
        share(record.measured_time_share?),
        of_shapes.unwrap_or_default()
    ))
}

pub(crate) fn totals(summary: &LaunchSummary) -> String {
    format!(
        "Measured: {} in {}; {} matched, {} matched no kernel, {} ambiguous.",
        duration(summary.total_ns),
        launches(summary.total),
        summary.matched,
        summary.unmatched,
        summary.ambiguous
    )
}
