//! The columns of a kernel trace in each version of rocprofv3, and what else a user may hand in.
//!
//! The sources are `generateCSV.cpp` and rocpd's `csv.cpp` and `csv.py` in rocprofiler-sdk.

use csv::ByteRecord;

use super::trace::{Lds, Shape};

const HOW_TO_TRACE: &str = "`rocprofv3 --kernel-trace --output-format csv -- PROGRAM` writes \
    the file that is needed, `*_kernel_trace.csv`";

/// Why a file that starts with `head` is no CSV, if it is another of rocprofv3's formats.
pub(super) fn other_format(head: &[u8]) -> Option<String> {
    if head.starts_with(b"SQLite format 3") {
        let cure = "`rocpd convert -i FILE --output-format csv` writes its `*_kernel_trace.csv`";
        Some(format!("it is a rocpd database, not CSV; {cure}"))
    } else if head.trim_ascii_start().starts_with(b"{") {
        Some(format!("it is JSON, not CSV; {HOW_TO_TRACE}"))
    } else {
        head.trim_ascii().is_empty().then(|| format!("it is empty; {HOW_TO_TRACE}"))
    }
}

/// The versions differ in the case of their titles.
pub(super) fn position(header: &ByteRecord, title: &str) -> Option<usize> {
    header.iter().position(|cell| cell.trim_ascii().eq_ignore_ascii_case(title.as_bytes()))
}

#[derive(Clone, Copy)]
struct Column {
    title: &'static str,
    at: usize,
}

impl Column {
    fn cell(self, row: &ByteRecord) -> &[u8] {
        row.get(self.at).unwrap_or_default().trim_ascii()
    }

    fn number<T: std::str::FromStr>(self, row: &ByteRecord) -> Result<T, String> {
        let cell = self.cell(row);
        // pandas writes whole numbers so, once their column has had a gap.
        let digits = cell.strip_suffix(b".0").unwrap_or(cell);
        std::str::from_utf8(digits).ok().and_then(|text| text.parse().ok()).ok_or_else(|| {
            let shown = cell[..cell.len().min(40)].escape_ascii();
            format!("{} is '{shown}', where rocprofv3 writes a whole number", self.title)
        })
    }

    fn number_if_any(column: Option<Self>, row: &ByteRecord) -> Result<Option<u32>, String> {
        column.filter(|column| !column.cell(row).is_empty()).map(|c| c.number(row)).transpose()
    }
}

pub(super) struct Columns {
    name: Column,
    start: Column,
    end: Column,
    sizes: [Column; 3],
    lds: Option<Column>,
    lds_is_total: bool,
    vgprs: Option<Column>,
    agprs: Option<Column>,
}

impl Columns {
    pub fn new(header: &ByteRecord) -> Result<Self, String> {
        let find = |title| position(header, title).map(|at| Column { title, at });
        let refusal = |what: &str| format!("{what}; {HOW_TO_TRACE}");
        if find("TotalDurationNs").is_some() {
            return Err(refusal("it holds statistics, without the launches"));
        }
        // It has a row for each counter of a launch, and times that the collection distorts.
        if find("Counter_Name").is_some() {
            return Err(refusal("it holds counters, not a kernel trace"));
        }
        let need = |title| {
            find(title).ok_or_else(|| refusal(&format!("its first line has no column {title}")))
        };
        // `Group_Segment_Size` is the dispatch packet's. `LDS_Block_Size` is that too where rocpd
        // wrote it, which adds `Guid` and of late spells it in title case. rocprofv3 itself takes it
        // from the kernel's symbol.
        let is_rocpds =
            find("Guid").is_some() || header.iter().any(|cell| cell == b"Lds_Block_Size");
        let packet = find("Group_Segment_Size");
        Ok(Self {
            name: need("Kernel_Name")?,
            start: need("Start_Timestamp")?,
            end: need("End_Timestamp")?,
            sizes: [
                need("Workgroup_Size_X")?,
                need("Workgroup_Size_Y")?,
                need("Workgroup_Size_Z")?,
            ],
            lds: packet.or(find("LDS_Block_Size")),
            lds_is_total: packet.is_some() || is_rocpds,
            vgprs: find("VGPR_Count"),
            agprs: find("Accum_VGPR_Count"),
        })
    }

    /// The traces of several processes may have been joined into one file.
    pub fn is_header(&self, row: &ByteRecord) -> bool {
        self.start.cell(row).eq_ignore_ascii_case(self.start.title.as_bytes())
    }

    pub fn name<'a>(&self, row: &'a ByteRecord) -> &'a [u8] {
        self.name.cell(row)
    }

    pub fn time_ns(&self, row: &ByteRecord) -> Result<u64, String> {
        let (start, end): (u64, u64) = (self.start.number(row)?, self.end.number(row)?);
        end.checked_sub(start).ok_or_else(|| "the launch ends before it starts".into())
    }

    pub fn shape(&self, row: &ByteRecord) -> Result<Shape, String> {
        let [x, y, z] = self.sizes.map(|column| column.number::<u32>(row));
        let dimensions = [x?, y?, z?];
        let workgroup_size = dimensions.into_iter().fold(1, u32::saturating_mul);
        if workgroup_size == 0 {
            return Err("the workgroup size is 0".into());
        }
        let kind = if self.lds_is_total { Lds::Total } else { Lds::RoundedStatic };
        Ok(Shape {
            workgroup_size,
            dimensions,
            lds: Column::number_if_any(self.lds, row)?.map(kind),
            vgprs: Column::number_if_any(self.vgprs, row)?,
            agprs: Column::number_if_any(self.agprs, row)?,
        })
    }
}
