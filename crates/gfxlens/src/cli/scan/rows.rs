//! The table of kernels.

use std::collections::HashMap;
use std::io::{self, Write};

use gfxlens_target::Limiter;

use super::selection::{is_within, scratch_bytes, spills, uses_scratch};
use super::text::NEAR_REGISTERS;
use crate::cli::console::{BAD, Console, DOUBTFUL, GOOD};
use crate::cli::phrases::reserved;
use crate::cli::table::{Align, Cell, Table};
use crate::cli::text::{PAGE_COLUMNS, columns, elide, or_unknown, printable};
use crate::words::kernel::{
    LOWERED_BY_TRITON_LDS, is_lowered_by_triton_lds, limit, next_step, stated_vgprs, vgprs,
};
use crate::words::label::bare_name;
use crate::words::launches::share;
use crate::words::variants::Variants;
use crate::{KernelRecord, SizeSource};

/// After the target and the name.
const CODE_COLUMN: usize = 2;

/// Prints rows in columns that were sized to the first of them.
pub(super) struct Rows {
    table: Table,
    shows_scratch: bool,
    label_columns: usize,
    variants: Variants,
    /// The file of the last row, if rows are to be headed by their files.
    origin: Option<String>,
    pub legend: Legend,
}

/// The marks that some printed row has.
#[derive(Clone, Copy, Default)]
pub(super) struct Legend {
    dynamic_lds: bool,
    sgpr_spills: bool,
    dynamic_stack: bool,
    descriptor_only: bool,
    padding: bool,
    code_bytes: bool,
    time: bool,
    fitting: bool,
}

impl Rows {
    /// Prints the header and `first`. If more rows `may_follow`, no column is left out.
    /// `code_bytes` adds a column with the size of each of `first`.
    pub fn start(
        console: &mut Console<'_>,
        first: &[KernelRecord],
        variants: &Variants,
        code_bytes: Option<&[Option<u64>]>,
        shows_files: bool,
        may_follow: bool,
    ) -> io::Result<Self> {
        let shows_scratch = may_follow || first.iter().any(uses_scratch);
        let mut header = vec![
            ("TARGET", Align::Left),
            ("KERNEL", Align::Flexible),
            ("SIZE", Align::Right),
            ("WAVES", Align::Right),
            ("LIMIT", Align::Left),
            ("VGPRS", Align::Right),
            ("LDS", Align::Right),
            ("SPILLS", Align::Right),
        ];
        header.extend(shows_scratch.then_some(("SCRATCH", Align::Right)));
        header.push(("NEXT STEP", Align::Left));
        let shows_time = first.iter().any(|record| record.measured_time_ns.is_some());
        if shows_time {
            header.insert(CODE_COLUMN, ("TIME", Align::Right));
        }
        if code_bytes.is_some() {
            header.insert(CODE_COLUMN, ("CODE", Align::Right));
        }

        let widest_target =
            first.iter().map(|record| &*record.target).max_by_key(|target| columns(target));
        let mut rows = Self {
            table: Table::new(&header, &[]),
            shows_scratch,
            label_columns: Table::room_after(widest_target.unwrap_or_default()),
            variants: if may_follow { variants.clone().left_open() } else { variants.clone() },
            origin: shows_files.then(String::new),
            legend: Legend {
                code_bytes: code_bytes.is_some(),
                time: shows_time,
                ..Legend::default()
            },
        };
        // Overloads differ only in their parameters.
        let names: Vec<_> = first.iter().map(bare_name).collect();
        let mut owners: HashMap<&str, (&str, bool)> = HashMap::new();
        for (name, record) in names.iter().zip(first) {
            let (owner, is_shared) = owners.entry(name).or_insert((&record.name, false));
            *is_shared |= *owner != record.name;
        }
        let mut cells: Vec<_> = names
            .iter()
            .zip(first)
            .map(|(name, record)| rows.cells(record, owners[name.as_str()].1))
            .collect();
        for (row, &bytes) in cells.iter_mut().zip(code_bytes.unwrap_or_default()) {
            row.insert(CODE_COLUMN, or_unknown(bytes).into());
        }
        rows.table = Table::new(&header, &cells);
        rows.table.print_header(console)?;
        for (record, cells) in first.iter().zip(&cells) {
            rows.print_cells(console, record, cells)?;
        }
        Ok(rows)
    }

    pub fn print(&mut self, console: &mut Console<'_>, record: &KernelRecord) -> io::Result<()> {
        self.variants.add(record);
        let cells = self.cells(record, false);
        self.print_cells(console, record, &cells)
    }

    fn print_cells(
        &mut self,
        console: &mut Console<'_>,
        record: &KernelRecord,
        cells: &[Cell],
    ) -> io::Result<()> {
        // A Triton kernel has a folder of its own with a long hash for a name; its label is shorter.
        if let Some(last) = self.origin.as_mut().filter(|_| record.triton_hash.is_none())
            && *last != record.origin()
        {
            *last = record.origin();
            console
                .paragraph(0, &format!("in {}:", elide(&printable(last), 20, PAGE_COLUMNS - 4)))?;
        }
        self.table.print_row(console, cells)?;
        reserved(record)
            .map_or(Ok(()), |ranges| writeln!(console.out, "  reserved for tools: {ranges}"))
    }

    fn cells(&mut self, record: &KernelRecord, is_ambiguous: bool) -> Vec<Cell> {
        let is_lowered = is_lowered_by_triton_lds(record);
        let waves = record.waves_per_simd.zip(record.max_waves_per_simd);
        let waves = waves
            .map(|(waves, most)| format!("{}{waves} of {most}", if is_lowered { "*" } else { "" }));
        let lds_bytes = record.total_lds_bytes().or(record.lds_bytes);
        let (vgpr_spills, sgpr_spills) = spills(record);
        let spills = match sgpr_spills {
            0 => or_unknown(record.vgpr_spills),
            _ => format!("{vgpr_spills}+{sgpr_spills}s"),
        };
        let has_stack = record.dynamic_stack == Some(true);
        let scratch = or_unknown(scratch_bytes(record)) + if has_stack { "+" } else { "" };

        let is_fitting = record.workgroup_size_source == SizeSource::Fitting;
        self.legend.fitting |= is_fitting;
        self.legend.dynamic_lds |= is_lowered;
        self.legend.sgpr_spills |= sgpr_spills > 0;
        self.legend.dynamic_stack |= has_stack;
        self.legend.descriptor_only |=
            stated_vgprs(record).is_none() && record.vgprs_requested.is_some();
        self.legend.padding |=
            record.limited_by.is_some_and(|limiters| limiters.contains(Limiter::Requested));

        let mut cells = vec![
            elide(&printable(&record.target), 20, 24).into(),
            self.variants.label(record, self.label_columns, is_ambiguous).into(),
            format!("{}{}", if is_fitting { "<=" } else { "" }, record.workgroup_size).into(),
            Cell::from(or_unknown(waves)).styled(BAD, record.workgroups_per_unit == Some(0)),
            or_unknown(record.limited_by.map(limit)).into(),
            vgprs(record).into(),
            or_unknown(lds_bytes).into(),
            Cell::from(spills).styled(BAD, vgpr_spills > 0),
        ];
        if self.legend.time {
            cells.insert(CODE_COLUMN, record.measured_time_share.map_or("-".into(), share).into());
        }
        cells.extend(
            self.shows_scratch.then(|| Cell::from(scratch).styled(DOUBTFUL, uses_scratch(record))),
        );
        cells.push(Cell::from(next_step(record)).styled(GOOD, is_within(record, NEAR_REGISTERS)));
        cells
    }
}

impl Legend {
    pub fn merge(&mut self, other: Self) {
        self.dynamic_lds |= other.dynamic_lds;
        self.sgpr_spills |= other.sgpr_spills;
        self.dynamic_stack |= other.dynamic_stack;
        self.descriptor_only |= other.descriptor_only;
        self.padding |= other.padding;
        self.code_bytes |= other.code_bytes;
        self.time |= other.time;
        self.fitting |= other.fitting;
    }

    pub fn print(self, console: &mut Console<'_>) -> io::Result<()> {
        let notes = [
            (self.time, "TIME is measured: the kernel's share of all kernel time in the trace."),
            (self.fitting, "<= The kernel allows larger workgroups, but its registers do not."),
            (self.dynamic_lds, LOWERED_BY_TRITON_LDS),
            (
                self.padding,
                "requested: the descriptor asks for more registers than the code uses, as waves_per_eu makes it.",
            ),
            (
                self.code_bytes,
                "CODE is in bytes, and unknown in a listing; SIZE is that of the workgroup.",
            ),
            (self.sgpr_spills, "SPILLS counts VGPRs, and after + SGPRs (s)."),
            (self.dynamic_stack, "A + after SCRATCH: recursion or indirect calls can take more."),
            (
                self.descriptor_only,
                "[VGPRS] are those allocated; the metadata is missing or incomplete.",
            ),
        ];
        notes.iter().filter(|note| note.0).try_for_each(|note| console.paragraph(2, note.1))
    }
}
