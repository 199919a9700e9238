//! A row for each variant: its values, what the sweep found, and the columns of `scan`.

use gfxlens_machine::Mix;

use super::text::names;
use crate::cli::scan::csv::{self, push_text};
use crate::sweep::{SweepReport, Value, Variant};

fn cells(variant: &Variant) -> Vec<(String, Option<String>)> {
    fn text(value: Option<impl ToString>) -> Option<String> {
        value.map(|value| value.to_string())
    }
    let main = variant.main_loop.as_ref();
    let own = [
        ("error", variant.error.clone()),
        ("score", text(variant.score)),
        ("shortlisted", text(Some(variant.shortlisted))),
        ("not_scored", variant.not_scored.clone()),
        ("same_code_as", text(variant.same_code_as)),
        ("cached", text(Some(variant.cached))),
        ("workgroups", text(variant.workgroups)),
        ("last_round_fill", text(variant.last_round_fill)),
        ("loop_instructions", text(main.map(|main| main.instructions))),
        ("loop_spill_accesses", text(main.map(|main| main.spill_accesses))),
        ("loop_unroll_factor", text(main.and_then(|main| main.unroll_factor))),
    ];
    let classes = Mix::ALL.iter().map(|class| {
        let count = main.map(|main| main.classes.get(class.name()).unwrap_or(&0));
        (format!("loop_{}", class.name()), text(count))
    });
    own.into_iter().map(|(name, cell)| (name.into(), cell)).chain(classes).collect()
}

pub(super) fn encode(report: &SweepReport) -> Vec<u8> {
    let (names, scan_header) = (names(report), csv::header(false));
    let own = cells(&Variant::default());
    let header = own.iter().map(|cell| cell.0.as_str()).chain([scan_header.as_str()]);
    let header = header.collect::<Vec<_>>().join(",");
    let mut rows = Vec::new();
    for name in &names {
        // Such as `num_warps`, which `scan` has too.
        let is_taken = header.trim_end().split(',').any(|column| column == *name);
        push_text(&mut rows, &format!("{}{name}", if is_taken { "values." } else { "" }));
        rows.push(b',');
    }
    rows.extend(header.bytes());
    for variant in &report.variants {
        for name in &names {
            match variant.values.get(name) {
                Some(Value::Text(text)) => push_text(&mut rows, text),
                Some(number) => rows.extend(number.to_string().bytes()),
                None => {}
            }
            rows.push(b',');
        }
        for (_, cell) in cells(variant) {
            push_text(&mut rows, &cell.unwrap_or_default());
            rows.push(b',');
        }
        match &variant.kernel {
            Some(kernel) => csv::encode(&mut rows, kernel),
            None => rows.extend(scan_header.bytes().filter(|byte| b",\n".contains(byte))),
        }
    }
    rows
}
