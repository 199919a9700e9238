//! Streams a kernel trace into a sum for each name and shape.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Cursor, Read, Take};
use std::path::{Path, PathBuf};

use csv::ByteRecord;
use encoding_rs_io::DecodeReaderBytesBuilder;
use foldhash::HashMap;
use gfxlens_target::TargetId;

use super::LaunchesError;
use super::columns::{Columns, other_format, position};

/// Real names reach 5 kB.
const MAX_ROW_BYTES: u64 = 1 << 20;
/// For the distinct names and shapes. The number of rows has no limit.
const MAX_HELD_BYTES: usize = 256 << 20;
const HEAD_BYTES: u64 = 4096;

/// The bytes of LDS per workgroup, as one version of the trace states them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Lds {
    /// Static and dynamic.
    Total(u32),
    /// Static only, rounded up.
    RoundedStatic(u32),
}

/// What a row says of its launch and of the kernel's code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Shape {
    pub workgroup_size: u32,
    pub dimensions: [u32; 3],
    pub lds: Option<Lds>,
    pub vgprs: Option<u32>,
    pub agprs: Option<u32>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Sum {
    pub time_ns: u64,
    pub launches: u64,
}

impl Sum {
    pub fn add(&mut self, other: Self) {
        self.time_ns = self.time_ns.saturating_add(other.time_ns);
        self.launches += other.launches;
    }
}

type Shapes = BTreeMap<Shape, Sum>;

#[derive(Debug)]
pub(super) struct Trace {
    pub path: PathBuf,
    /// Sorted by name.
    pub names: Vec<(String, Shapes)>,
    /// The GPUs of the machine. Empty if they are not known.
    pub gpus: Vec<TargetId>,
}

impl Trace {
    pub fn read(path: &Path) -> Result<Self, LaunchesError> {
        let names = sums(path).map_err(|cause| LaunchesError { path: path.into(), cause })?;
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let agents = (name.strip_suffix("kernel_trace.csv"))
            .map(|run| path.with_file_name(format!("{run}agent_info.csv")))
            .filter(|agents| agents.is_file());
        let gpus = agents.map(|path| gpus(&path).map_err(|cause| LaunchesError { path, cause }));
        Ok(Self { path: path.into(), names, gpus: gpus.transpose()?.unwrap_or_default() })
    }
}

fn sums(path: &Path) -> Result<Vec<(String, Shapes)>, String> {
    let mut rows = Rows::open(path)?;
    let columns = Columns::new(&rows.header)?;
    let mut names: HashMap<Vec<u8>, Shapes> = HashMap::default();
    let mut held_bytes = 0;
    rows.for_each(|row| {
        if columns.is_header(row) {
            return Ok(());
        }
        let (name, shape, time_ns) =
            (columns.name(row), columns.shape(row)?, columns.time_ns(row)?);
        let shapes = match names.get_mut(name) {
            Some(shapes) => shapes,
            None => {
                // A map's first node has room for 11 entries.
                held_bytes += name.len() + 11 * size_of::<(Shape, Sum)>();
                names.entry(name.into()).or_default()
            }
        };
        let sum = shapes.entry(shape).or_default();
        held_bytes += if sum.launches == 0 { size_of::<(Shape, Sum)>() } else { 0 };
        sum.add(Sum { time_ns, launches: 1 });
        match held_bytes > MAX_HELD_BYTES {
            true => Err(format!("its names and shapes are over {} MiB", MAX_HELD_BYTES >> 20)),
            false => Ok(()),
        }
    })?;
    if names.is_empty() {
        return Err("it has no launch".into());
    }
    let mut names = Vec::from_iter(names);
    names.sort_unstable();
    let as_text = |(name, shapes): (Vec<u8>, _)| (String::from_utf8_lossy(&name).into(), shapes);
    Ok(names.into_iter().map(as_text).collect())
}

/// Those of `agent_info.csv`. If one is newer than our table, none is known.
fn gpus(path: &Path) -> Result<Vec<TargetId>, String> {
    let mut rows = Rows::open(path)?;
    let name = position(&rows.header, "Name").ok_or("its first line has no column Name")?;
    let mut gpus = BTreeMap::new();
    rows.for_each(|row| {
        let name = String::from_utf8_lossy(row.get(name).unwrap_or_default().trim_ascii());
        if name.starts_with("gfx") {
            gpus.insert(name.to_string(), TargetId::from_user_input(&name).ok());
        }
        Ok(())
    })?;
    Ok(gpus.into_values().collect::<Option<_>>().unwrap_or_default())
}

struct Rows {
    reader: csv::Reader<Take<Box<dyn Read>>>,
    header: ByteRecord,
}

impl Rows {
    fn open(path: &Path) -> Result<Self, String> {
        let mut head = Vec::new();
        let mut start = || -> io::Result<_> {
            let mut builder = DecodeReaderBytesBuilder::new();
            let mut text = builder.utf8_passthru(true).strip_bom(true).build(File::open(path)?);
            text.by_ref().take(HEAD_BYTES).read_to_end(&mut head)?;
            Ok(text)
        };
        let rest = start().map_err(|error| error.to_string())?;
        if let Some(cause) = other_format(&head) {
            return Err(cause);
        }
        // No title holds any of these, so the first one is the delimiter.
        let delimiter = head.iter().copied().find(|byte| b",;\t".contains(byte)).unwrap_or(b',');
        let text: Box<dyn Read> = Box::new(Cursor::new(head).chain(rest));
        let mut builder = csv::ReaderBuilder::new();
        builder.delimiter(delimiter).flexible(true);
        let mut reader = builder.from_reader(text.take(MAX_ROW_BYTES));
        let header = reader.byte_headers().map_err(|error| error.to_string())?.clone();
        Ok(Self { reader, header })
    }

    fn for_each(
        &mut self,
        mut visit: impl FnMut(&ByteRecord) -> Result<(), String>,
    ) -> Result<(), String> {
        let (mut row, columns) = (ByteRecord::new(), self.header.len());
        loop {
            self.reader.get_mut().set_limit(MAX_ROW_BYTES);
            let has_row = self.reader.read_byte_record(&mut row).map_err(|e| e.to_string())?;
            let outcome = if self.reader.get_ref().limit() == 0 {
                Err(format!("the row is over the limit of {} MiB", MAX_ROW_BYTES >> 20))
            } else if !has_row {
                return Ok(());
            } else if row.iter().all(|cell| cell.trim_ascii().is_empty()) {
                Ok(())
            } else if row.len() != columns {
                Err(format!("the row has {} cells, and the header {columns}", row.len()))
            } else {
                visit(&row)
            };
            let line = row.position().map_or(0, csv::Position::line);
            outcome.map_err(|cause| format!("line {line}: {cause}"))?;
        }
    }
}
