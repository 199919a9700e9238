//! The table of a sweep, and what it leaves open.

use std::io;

use gfxlens_machine::Mix;

use crate::KernelRecord;
use crate::cli::console::{BAD, Console, GOOD};
use crate::cli::table::{Align, Cell, Table};
use crate::cli::text::{PAGE_COLUMNS, and_list, columns, or_unknown, plural, printable};
use crate::sweep::{MainLoop, SweepReport, Variant};
use crate::words::kernel::{limit, vgprs};
use crate::words::label::{bare_name, label_of};
use crate::words::timing::percent;

/// The classes behind each figure of LOOP.
const LOOP_CLASSES: [&[Mix]; 4] = [
    &[Mix::Matrix],
    &[Mix::Trans, Mix::Float, Mix::Integer, Mix::Convert, Mix::Compare, Mix::Move],
    &[Mix::Lds],
    &[Mix::Global, Mix::Scratch],
];

const MAX_NAME_COLUMNS: usize = 40;
const MAX_LISTED_VARIANTS: usize = 8;

/// All that some variant has a value for.
pub(super) fn names(report: &SweepReport) -> Vec<&str> {
    distinct(report.variants.iter().flat_map(|variant| variant.values.iter().map(|each| each.0)))
}

fn distinct<T: PartialEq>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut found = Vec::new();
    for item in items {
        if !found.contains(&item) {
            found.push(item);
        }
    }
    found
}

fn value(variant: &Variant, name: &str) -> String {
    match variant.values.get(name).map(ToString::to_string) {
        Some(text) if text.is_empty() || text.contains([' ', ',']) => format!("{text:?}"),
        Some(text) => text,
        None => "-".into(),
    }
}

/// A variant that has a kernel, and its place.
type Row<'a> = (usize, &'a Variant, &'a KernelRecord);

struct Column {
    title: String,
    align: Align,
    cells: Vec<String>,
}

impl Column {
    fn new(title: &str, align: Align, rows: &[Row<'_>], cell: impl Fn(&Row<'_>) -> String) -> Self {
        Self { title: title.into(), align, cells: rows.iter().map(cell).collect() }
    }

    /// With the gap before the next.
    fn width(&self) -> usize {
        self.cells
            .iter()
            .chain([&self.title])
            .map(|text| columns(&printable(text)) + 2)
            .max()
            .unwrap_or(0)
    }
}

pub(super) fn print(console: &mut Console<'_>, report: &SweepReport) -> io::Result<()> {
    let all = report.variants.iter().enumerate();
    let mut rows: Vec<Row<'_>> =
        all.filter_map(|(at, it)| Some((at, it, it.kernel.as_ref()?))).collect();
    rows.sort_by(|a, b| a.1.score.unwrap_or(f64::MAX).total_cmp(&b.1.score.unwrap_or(f64::MAX)));
    let (varying, fixed): (Vec<_>, Vec<_>) = names(report).into_iter().partition(|name| {
        report.variants.windows(2).any(|pair| pair[0].values.get(name) != pair[1].values.get(name))
    });
    console.heading(&headline(report, &rows, &fixed))?;
    let mut notes = Vec::new();
    if !rows.is_empty() {
        console.blank_line()?;
        print_table(console, &rows, &varying, &mut notes)?;
    }
    for (at, variant) in report.variants.iter().enumerate() {
        let Some(error) = &variant.error else { continue };
        if report.variants[..at].iter().all(|earlier| earlier.error.is_none()) {
            console.blank_line()?;
        }
        let values: String =
            varying.iter().map(|name| format!(" {name}={}", value(variant, name))).collect();
        console.paragraph(2, &format!("#{at}{values} failed: {error}"))?;
    }
    if rows.is_empty() {
        return Ok(());
    }
    console.blank_line()?;
    notes.extend(verdicts(report, &rows));
    notes.iter().try_for_each(|note| console.paragraph(2, note))
}

fn headline(report: &SweepReport, rows: &[Row<'_>], fixed: &[&str]) -> String {
    let count = |is_meant: fn(&Variant) -> bool, words| {
        let count = report.variants.iter().filter(|variant| is_meant(variant)).count();
        if count > 0 { format!(", {count} {words}") } else { String::new() }
    };
    let mut text = plural(report.variants.len(), "variant");
    if let [(_, _, kernel), ..] = rows {
        if rows.iter().all(|row| row.2.name == kernel.name) {
            text += &format!(" of {}", label_of(&kernel.name, None, MAX_NAME_COLUMNS, false));
        }
        text += &format!(
            " for {}",
            and_list(&distinct(rows.iter().map(|row| row.2.target.to_string())))
        );
        text += &match &report.compilers[..] {
            [] => " by a compiler that the code does not name".into(),
            compilers => format!(" by {}", and_list(compilers)),
        };
    }
    text += &count(|variant| variant.error.is_some(), "failed");
    text += &count(|variant| variant.cached, "from the cache");
    if let Some(first) = report.variants.first().filter(|_| !fixed.is_empty()) {
        text += ". All have";
        text.extend(fixed.iter().map(|name| format!(" {name}={}", value(first, name))));
    }
    text
}

fn loop_cell(main: &MainLoop) -> String {
    let sum = |classes: &[Mix]| {
        classes.iter().filter_map(|class| main.classes.get(class.name())).sum::<usize>().to_string()
    };
    let unrolled =
        main.unroll_factor.filter(|&factor| factor > 1).map(|factor| format!(" x{factor}"));
    LOOP_CLASSES.map(sum).join("/") + &unrolled.unwrap_or_default()
}

/// The columns after the values, without those that say nothing. `notes` gets their legend.
fn facts(rows: &[Row<'_>], notes: &mut Vec<String>) -> Vec<Column> {
    use Align::{Left, Right};
    let spills = |(_, variant, kernel): &Row<'_>| match &variant.main_loop {
        Some(main) if main.spill_accesses > 0 => {
            format!("{} ({})", or_unknown(kernel.vgpr_spills), main.spill_accesses)
        }
        _ => or_unknown(kernel.vgpr_spills),
    };
    let optional = |title, align, cell: fn(&Variant) -> Option<String>| {
        Column::new(title, align, rows, |row| cell(row.1).unwrap_or_default())
    };
    let mut all = vec![
        Column::new("WAVES", Right, rows, |row| or_unknown(row.2.waves_per_simd)),
        Column::new("LIMIT", Left, rows, |row| or_unknown(row.2.limited_by.map(limit))),
        Column::new("VGPRS", Right, rows, |row| vgprs(row.2)),
        Column::new("LDS", Right, rows, |row| or_unknown(row.2.total_lds_bytes())),
        Column::new("SPILLS", Right, rows, spills),
        optional("LOOP", Left, |it| it.main_loop.as_ref().map(loop_cell)),
        optional("GRID", Right, |it| it.workgroups.map(|count| count.to_string())),
        optional("FILL", Right, |it| it.last_round_fill.map(percent)),
        optional("SAME", Right, |it| it.same_code_as.map(|at| format!("#{at}"))),
        optional("SCORE", Right, |it| {
            it.score.map(|score| format!("{}{score:.2}", if it.shortlisted { "*" } else { "" }))
        }),
    ];
    all.retain(|column| column.cells.iter().any(|cell| !cell.is_empty()));
    let legend = [
        ("SPILLS", "(", "SPILLS has in brackets their accesses in the main loop."),
        ("LOOP", "", "LOOP is a wave's matrix/vector/LDS/global instructions in the main loop."),
        ("LOOP", "x", "x2 means that it is unrolled twice."),
        ("GRID", "", "GRID counts workgroups."),
        ("FILL", "", "FILL is how full their last round is."),
        ("SAME", "", "SAME names a variant with identical code."),
    ];
    let applies = |(title, mark, _): &&(&str, &str, &str)| {
        all.iter()
            .any(|column| column.title == *title && column.cells.iter().any(|it| it.contains(mark)))
    };
    notes.extend(
        legend.iter().filter(applies).map(|each| each.2.to_string()).reduce(|a, b| a + " " + &b),
    );
    all
}

fn print_table(
    console: &mut Console<'_>,
    rows: &[Row<'_>],
    varying: &[&str],
    notes: &mut Vec<String>,
) -> io::Result<()> {
    let mut keys: Vec<_> = varying
        .iter()
        .map(|name| Column::new(name, Align::Right, rows, |row| value(row.1, name)))
        .collect();
    let identities = [
        Column::new("KERNEL", Align::Left, rows, |row| match bare_name(row.2) {
            name if columns(&name) <= MAX_NAME_COLUMNS => name,
            _ => label_of(&row.2.name, None, MAX_NAME_COLUMNS, false),
        }),
        Column::new("TARGET", Align::Left, rows, |row| row.2.target.to_string()),
    ];
    keys.extend(
        identities.into_iter().filter(|it| it.cells.iter().any(|cell| *cell != it.cells[0])),
    );
    let (number, facts) =
        (Column::new("#", Align::Right, rows, |row| row.0.to_string()), facts(rows, notes));
    if keys.iter().chain(&facts).chain([&number]).map(Column::width).sum::<usize>()
        > PAGE_COLUMNS + 2
    {
        let titles: Vec<_> = keys.iter().map(|key| key.title.as_str()).collect();
        notes.insert(0, format!("VALUES are those of {}.", titles.join(", ")));
        let joined =
            |at: usize| Vec::from_iter(keys.iter().map(|key| key.cells[at].as_str())).join(",");
        keys = vec![Column {
            title: "VALUES".into(),
            align: Align::Flexible,
            cells: (0..rows.len()).map(joined).collect(),
        }];
    }
    let all: Vec<_> = [number].into_iter().chain(keys).chain(facts).collect();
    let cells = |(at, (_, variant, kernel)): (usize, &Row<'_>)| {
        let cell = |column: &Column| {
            (Cell::from(&column.cells[at]))
                .styled(GOOD, column.title == "SCORE" && variant.shortlisted)
                .styled(BAD, column.title == "SPILLS" && kernel.vgpr_spills > Some(0))
                .styled(BAD, column.title == "WAVES" && !variant.may_launch())
        };
        all.iter().map(cell).collect()
    };
    let header: Vec<_> = all.iter().map(|column| (column.title.as_str(), column.align)).collect();
    Table::print(console, &header, &rows.iter().enumerate().map(cells).collect::<Vec<_>>())
}

/// What was assumed, what the score is, and why some have none.
fn verdicts(report: &SweepReport, rows: &[Row<'_>]) -> Vec<String> {
    let mut notes = Vec::new();
    if rows.iter().any(|row| !row.2.is_size_known()) {
        notes.push(
            "WAVES assumes the largest workgroup that a kernel allows; see --workgroup-size."
                .into(),
        );
    }
    if rows.iter().any(|row| row.1.last_round_fill.is_some())
        && let Some((units, product)) = report.compute_units.zip(report.assumed_product)
    {
        notes.push(format!(
            "The {units} compute units of an {product} are assumed; see --gpu and --compute-units."
        ));
    }
    for cause in distinct(rows.iter().filter_map(|row| row.1.not_scored.as_ref())) {
        let with_cause = rows.iter().filter(|row| row.1.not_scored.as_ref() == Some(cause));
        let places: Vec<_> = with_cause.map(|row| format!("#{}", row.0)).collect();
        let which = match places.len() {
            count if count == rows.len() => String::new(),
            count if count > MAX_LISTED_VARIANTS => format!(" for {count} variants"),
            _ => format!(" for {}", and_list(&places)),
        };
        notes.push(format!("No score{which}: {cause}."));
    }
    notes.push(match (report.shortlist.len(), report.worth_measuring().len()) {
        (0, _) => "Computed, not measured.".into(),
        (listed, all) => {
            let open = if all > listed { ", and those that launch but have no score" } else { "" };
            format!("Measure the {listed} with a *{open}. SCORE is {}.", report.model)
        }
    });
    notes
}
