//! The tables of a trace, for the terminal and for the report.

use serde::Serialize;

use super::place::{place, position};
use super::text::printable;
use crate::sources::Location;
use crate::timeline::{
    Basis, LoopRecord, Measured, MeasuredCost, MeasuredWait, TraceRecord, TraceTotals,
};

/// A table whose first columns are figures, and whose others are texts.
#[derive(Default, Serialize)]
pub(crate) struct Sheet {
    pub figures: Vec<&'static str>,
    pub texts: Vec<&'static str>,
    pub rows: Vec<Vec<String>>,
}

/// What a row stands for.
pub(crate) enum Rows<'a> {
    /// A source line, whose text this gives if it can.
    Lines(&'a mut dyn FnMut(&Location) -> Option<String>),
    Instructions,
}

impl Rows<'_> {
    fn titles(&self) -> Vec<&'static str> {
        match self {
            Self::Lines(_) => vec!["At", "Source or instruction"],
            Self::Instructions => vec!["At", "Instruction"],
        }
    }

    fn cells(&mut self, location: &Location, text: &str) -> Vec<String> {
        let (at, text) = match self {
            Self::Lines(_) if location.source_line.is_none() => ("no line".into(), text.into()),
            Self::Lines(source) => {
                (place(location), source(location).unwrap_or_else(|| text.into()))
            }
            Self::Instructions => (both(location), text.into()),
        };
        vec![at, printable(&text).into()]
    }
}

/// The address and the line, as far as there are any.
fn both(location: &Location) -> String {
    let line = location.source_line.map(|_| place(location)).unwrap_or_default();
    format!("{} {line}", position(location)).trim().into()
}

/// A title, and how an entry fills its cell.
type Column<'a, T> = (&'static str, &'a dyn Fn(&T) -> Option<String>);

/// A column that no entry fills is left out.
fn sheet<T>(
    entries: &[T],
    columns: &[Column<'_, T>],
    texts: Vec<&'static str>,
    mut describe: impl FnMut(&T) -> Vec<String>,
) -> Sheet {
    let is_filled = |column: &&Column<'_, T>| entries.iter().any(|entry| column.1(entry).is_some());
    let columns: Vec<_> = columns.iter().filter(is_filled).collect();
    let row = |entry: &T| {
        let figures = columns.iter().map(|(_, cell)| cell(entry).unwrap_or_default());
        figures.chain(describe(entry)).collect()
    };
    Sheet {
        rows: entries.iter().map(row).collect(),
        figures: columns.iter().map(|column| column.0).collect(),
        texts,
    }
}

fn count(value: Option<u64>) -> Option<String> {
    value.map(|value| value.to_string())
}

fn mean(value: Option<f64>) -> Option<String> {
    value.map(|value| match value > 0.0 && value < 0.95 {
        true => format!("{value:.2}"),
        false => format!("{value:.0}"),
    })
}

fn share(part: Option<u64>, whole: Option<u64>) -> Option<String> {
    Some(format!("{:.1}%", 100.0 * part? as f64 / whole.filter(|&whole| whole > 0)? as f64))
}

/// Of a loop: measured beside modelled. Samples are no cycles, so there both are shares.
pub(crate) fn costs(
    record: &LoopRecord,
    measured: &Measured,
    entries: &[MeasuredCost],
    mut rows: Rows<'_>,
) -> Sheet {
    let is_of_lines = matches!(rows, Rows::Lines(_));
    let of_samples: [Column<'_, MeasuredCost>; 4] = [
        ("Samples", &|each| count(each.samples)),
        ("Measured", &|each| share(each.samples, measured.samples)),
        ("Modelled", &|each| share(each.modelled_cycles, record.cycles)),
        ("Charged", &|each| share(each.charged_samples, measured.samples)),
    ];
    let of_cycles: [Column<'_, MeasuredCost>; 5] = [
        ("Hits", &|each| mean(each.hits).filter(|_| !is_of_lines || each.cycles.is_none())),
        ("Measured", &|each| mean(each.cycles)),
        ("Modelled", &|each| count(each.modelled_cycles)),
        ("Stalled", &|each| mean(each.stall_cycles)),
        ("Charged", &|each| mean(each.charged_cycles)),
    ];
    let columns = if measured.basis == Basis::Samples { &of_samples[..] } else { &of_cycles };
    sheet(entries, columns, rows.titles(), |each| rows.cells(&each.location, &each.text))
}

/// Of a whole trace, all measured.
pub(crate) fn totals(trace: &TraceRecord, entries: &[TraceTotals], mut rows: Rows<'_>) -> Sheet {
    let is_timed = trace.basis != Basis::Samples;
    let columns: [Column<'_, TraceTotals>; 7] = [
        ("Cycles", &|each| count(each.cycles)),
        ("Samples", &|each| count(each.samples)),
        ("Share", &|each| share(each.cycles, trace.cycles).or(share(each.samples, trace.samples))),
        ("Hits", &|each| count(each.hits)),
        ("Stalled", &|each| count(if is_timed { each.stall_cycles } else { each.stalled_samples })),
        ("Idle", &|each| count(each.idle_cycles).filter(|_| each.cycles.is_none())),
        ("Charged", &|each| count(each.charged_cycles.or(each.charged_samples))),
    ];
    let has_reasons = entries.iter().any(|each| each.stall_reasons.is_some()) && !is_timed;
    let titles = has_reasons.then_some("Mostly").into_iter().chain(rows.titles()).collect();
    sheet(entries, &columns, titles, |each| {
        let commonest = each.stall_reasons.iter().flatten().max_by_key(|&(_, count)| count);
        let reason = commonest.map(|(&name, _)| name.into()).unwrap_or_default();
        has_reasons
            .then_some(reason)
            .into_iter()
            .chain(rows.cells(&each.location, &each.text))
            .collect()
    })
}

pub(crate) fn waits(entries: &[MeasuredWait]) -> Sheet {
    let columns: [Column<'_, MeasuredWait>; 2] =
        [("Waited", &|each| mean(each.cycles)), ("Samples", &|each| count(each.samples))];
    sheet(entries, &columns, vec!["Wait at", "For", "Access"], |each| {
        vec![position(&each.location), both(&each.access), printable(&each.access_text).into()]
    })
}
