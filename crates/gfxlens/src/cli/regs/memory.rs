//! The tables of what one kernel keeps in scratch and in LDS.

use std::io;

use super::explain::Explainer;
use crate::cli::console::Console;
use crate::cli::table::{Align, Cell, Table};
use crate::cli::text::{PAGE_COLUMNS, columns, elide, printable};
use crate::regs::{RegsRecord, SpillHolder};
use crate::words::place::place;
use crate::words::pressure::made_at;

/// The three counts, and the gaps between all columns.
const COUNT_COLUMNS: usize = 29;
/// For the row that sums up the rest.
const MIN_ORIGIN_COLUMNS: usize = 16;

impl Explainer {
    pub(super) fn print_spills(
        &mut self,
        console: &mut Console<'_>,
        record: &RegsRecord,
    ) -> io::Result<()> {
        let Some(spills) = record.spills.as_ref().filter(|spills| !spills.holders.is_empty())
        else {
            return Ok(());
        };
        let origins =
            spills.holders.iter().map(|each| columns(&made_at(&each.location, each.instruction)));
        let room = PAGE_COLUMNS
            .saturating_sub(COUNT_COLUMNS + origins.fold(MIN_ORIGIN_COLUMNS, usize::max));
        let row = |holders: &[SpillHolder], origin: String, text: &str| -> Vec<Cell> {
            let sum =
                |count: fn(&SpillHolder) -> u32| holders.iter().map(count).sum::<u32>().into();
            vec![
                sum(|each| each.slots),
                sum(|each| each.vgprs_reloaded_in_loops),
                sum(|each| each.vgprs_stored_in_loops),
                origin.into(),
                elide(&printable(text), room, room).into(),
            ]
        };
        let (shown, rest) = self.fold(&spills.holders);
        let (mut rows, mut has_text) = (Vec::new(), false);
        for holder in shown {
            let text = self.sources.line(&holder.location).unwrap_or_default();
            has_text |= !text.is_empty();
            rows.push(row(
                std::slice::from_ref(holder),
                made_at(&holder.location, holder.instruction),
                &text,
            ));
        }
        rows.extend(
            (!rest.is_empty()).then(|| row(rest, format!("{} more (--all)", rest.len()), "")),
        );
        console.heading("Dwords in scratch, and those that loops reload and store")?;
        let header = [
            ("SPILLED", Align::Right),
            ("RELOADED", Align::Right),
            ("STORED", Align::Right),
            ("MADE AT", Align::Left),
            (if has_text { "SOURCE" } else { "" }, Align::Left),
        ];
        Table::print(console, &header, &rows)?;
        console.blank_line()
    }

    pub(super) fn print_lds(
        &mut self,
        console: &mut Console<'_>,
        record: &RegsRecord,
    ) -> io::Result<()> {
        let mut rows: Vec<Vec<Cell>> = Vec::new();
        let mut rest_bytes = record.kernel.total_lds_bytes().unwrap_or(0);
        for holder in &record.lds_holders {
            let Some(bytes) = holder.size_bytes else { continue };
            let is_shared = holder.is_at_peak == Some(false);
            rest_bytes = rest_bytes.saturating_sub(if is_shared { 0 } else { bytes });
            let parts = [
                holder.name.as_deref(),
                holder.type_name.as_deref(),
                is_shared.then_some("shares the space of the others"),
            ];
            let text = parts.into_iter().flatten().collect::<Vec<_>>().join(", ");
            let size = if is_shared { format!("({bytes})") } else { bytes.to_string() };
            rows.push(vec![size.into(), place(&holder.location).into(), text.into()]);
        }
        if rows.is_empty() {
            return Ok(());
        }
        let rest = match (record.kernel.num_warps, record.kernel.dynamic_lds_bytes) {
            (Some(_), _) => "padding, conversions and reductions",
            (_, Some(1..)) => "dynamic LDS and padding",
            _ => "padding",
        };
        rows.extend(
            (rest_bytes > 0).then(|| vec![rest_bytes.into(), String::new().into(), rest.into()]),
        );
        let header =
            [("LDS BYTES", Align::Right), ("MADE AT", Align::Left), ("BUFFER", Align::Left)];
        Table::print(console, &header, &rows)?;
        console.blank_line()
    }
}
