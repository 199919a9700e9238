//! The instructions of a trace with their totals, and their form in `code.json`.

use std::fmt;
use std::io::Read;
use std::ops::Range;
use std::path::Path;

use serde::Deserialize;
use serde::de::{self, IgnoredAny, SeqAccess};

use crate::file::{self, MAX_COUNT, Problem, ProblemKind};

/// The largest real kernels have a tenth of this.
pub(crate) const MAX_ROWS: usize = 1 << 20;

/// Why a sampled wave did not issue, in the order of rocprofv3's numbers.
pub const STALL_REASONS: [&str; 10] = [
    "none",
    "no_instruction_available",
    "alu_dependency",
    "waitcnt",
    "internal_instruction",
    "barrier_wait",
    "arbiter_not_win",
    "arbiter_win_ex_stall",
    "other_wait",
    "sleep_wait",
];

/// The PC samples of an instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Samples {
    /// All of them.
    pub count: u64,
    /// Those in which the wave issued. See [`Code::has_reasons`].
    pub issued: u64,
    /// The others, by [`STALL_REASONS`]. A reason that is not among them counts in none.
    pub reasons: [u64; STALL_REASONS.len()],
}

/// An instruction, with its totals over all traced waves. Times are shader clocks.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Row {
    /// Its disassembly.
    pub text: String,
    /// `path:line`, with ` -> ` before each line that it was inlined into.
    pub source: String,
    /// The number of its code object.
    pub code_object: u64,
    /// Its address there. See [`Code::has_addresses`].
    pub address: u64,
    /// How often it ran.
    pub hits: u64,
    /// The sum of its durations.
    pub latency_clocks: u64,
    /// The part of those before it issued. See [`Code::has_stalls`].
    pub stall_clocks: u64,
    /// The sum of the gaps before it. See [`Code::has_stalls`].
    pub idle_clocks: u64,
    /// Its PC samples.
    pub samples: Samples,
}

impl Row {
    /// The files and lines of [`Self::source`], the innermost first.
    pub fn frames(&self) -> impl Iterator<Item = (&str, u32)> {
        self.source.split(" -> ").filter_map(|frame| {
            let (file, line) = frame.trim().rsplit_once(':')?;
            Some((file, line.parse().ok().filter(|&line| line > 0)?))
        })
    }

    /// The symbol, if the row only names the function that starts at its address.
    fn name(&self) -> Option<&str> {
        self.text.strip_prefix(';').map(str::trim)
    }

    /// What no run can give.
    pub(crate) fn check(&self) -> Result<(), String> {
        let Self { hits, latency_clocks, stall_clocks, idle_clocks, samples, .. } = *self;
        let counts = [hits, latency_clocks, stall_clocks, idle_clocks, samples.count];
        match counts.iter().chain(&samples.reasons).find(|&&count| count > MAX_COUNT) {
            Some(count) => Err(format!("{count} is too large for a count or a time")),
            None => Ok(()),
        }
    }
}

/// The instructions of a trace.
#[derive(Debug, Default)]
pub struct Code {
    /// By code object and address, if they have addresses.
    pub rows: Vec<Row>,
    /// The rows of each function, and its symbol if the trace names it.
    pub functions: Vec<(Range<usize>, Option<String>)>,
    /// The CSV of PC samples has none, and so no functions either.
    pub has_addresses: bool,
    /// Older traces have no stall and idle times.
    pub has_stalls: bool,
    /// Whether the samples say if the wave issued, and why not.
    pub has_reasons: bool,
    /// For each row of the file, its place in `rows`. `None` for a name.
    pub(crate) places: Vec<Option<u32>>,
}

impl Code {
    /// From the rows in the order of their file, names included.
    pub(crate) fn with_addresses(path: &Path, rows: Vec<Row>) -> Result<Self, Problem> {
        check_length(path, rows.len())?;
        let mut code =
            Self { has_addresses: true, places: vec![None; rows.len()], ..Self::default() };
        let mut rows: Vec<(Row, usize)> = rows.into_iter().zip(0..).collect();
        rows.sort_by_key(|(row, _)| (row.code_object, row.address, row.name().is_none()));
        let mut name = None;
        for (row, index) in rows {
            if let Some(symbol) = row.name() {
                name = Some(symbol.to_owned());
                continue;
            }
            let at = code.rows.len();
            let previous = code.rows.last().filter(|last| last.code_object == row.code_object);
            if previous.is_some_and(|previous| previous.address == row.address) {
                let reason = format!("two instructions have the address {}", row.address);
                return Err(Problem::damaged(path, reason));
            }
            match code.functions.last_mut() {
                Some((range, _)) if previous.is_some() && name.is_none() => range.end += 1,
                _ => code.functions.push((at..at + 1, name.take())),
            }
            code.places[index] = Some(at as u32);
            code.rows.push(row);
        }
        Ok(code)
    }

    /// Whether it is a thread trace.
    pub fn has_hits(&self) -> bool {
        self.rows.iter().any(|row| row.hits > 0)
    }

    /// Whether it has PC samples.
    pub fn has_samples(&self) -> bool {
        self.rows.iter().any(|row| row.samples.count > 0)
    }
}

pub(crate) fn check_length(path: &Path, rows: usize) -> Result<(), Problem> {
    if rows > MAX_ROWS {
        let reason = format!("it is over the limit of {MAX_ROWS} instructions");
        return Err(Problem::new(path, ProblemKind::OverLimit, reason));
    }
    Ok(())
}

#[derive(Deserialize)]
struct CodeFile {
    #[serde(deserialize_with = "Option::deserialize")]
    code: Option<Vec<JsonRow>>,
}

/// The header is missing in some versions, and all say 3.0.0, so only a row's length tells them apart.
struct JsonRow {
    row: Row,
    has_stalls: bool,
}

impl<'de> Deserialize<'de> for JsonRow {
    fn deserialize<D: de::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Columns)
    }
}

struct Columns;

impl<'de> de::Visitor<'de> for Columns {
    type Value = JsonRow;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a row of an instruction")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut cells: A) -> Result<JsonRow, A::Error> {
        fn next<'de, T: Deserialize<'de>, A: SeqAccess<'de>>(
            cells: &mut A,
            column: &str,
        ) -> Result<T, A::Error> {
            let missing = || de::Error::custom(format!("a row ends before its {column}"));
            cells.next_element()?.ok_or_else(missing)
        }
        let cells = &mut cells;
        let text: String = next(cells, "ISA")?;
        let _: [IgnoredAny; 2] = [next(cells, "LineNumber")?, next(cells, "LineNumber")?];
        let mut row = Row {
            text: text.trim().into(),
            source: next::<Option<String>, _>(cells, "Source")?.unwrap_or_default(),
            code_object: next(cells, "Codeobj")?,
            address: next(cells, "Vaddr")?,
            hits: next(cells, "Hit")?,
            latency_clocks: next(cells, "Latency")?,
            ..Row::default()
        };
        let stall_clocks = cells.next_element()?;
        if let Some(stall_clocks) = stall_clocks {
            (row.stall_clocks, row.idle_clocks) = (stall_clocks, next(cells, "Idle")?);
            if let Some(issued) = cells.next_element::<u64>()? {
                row.samples.count = issued.saturating_add(next(cells, "PC_Stalled")?);
                row.samples.issued = issued;
                let reasons = cells.next_element::<Option<Vec<u64>>>()?.flatten();
                let known = row.samples.reasons.iter_mut().zip(reasons.unwrap_or_default());
                known.for_each(|(slot, count)| *slot = count);
                while cells.next_element::<IgnoredAny>()?.is_some() {}
            }
        }
        row.check().map_err(de::Error::custom)?;
        Ok(JsonRow { row, has_stalls: stall_clocks.is_some() })
    }
}

pub(crate) fn read(path: &Path, bytes: impl Read) -> Result<Code, Problem> {
    let rows = file::json::<CodeFile>(path, bytes)?.code.unwrap_or_default();
    let has_stalls = rows.first().is_some_and(|first| first.has_stalls);
    if let Some(odd) = rows.iter().position(|each| each.has_stalls != has_stalls) {
        return Err(Problem::damaged(path, format!("row {odd} has other columns than row 0")));
    }
    let code = Code::with_addresses(path, rows.into_iter().map(|each| each.row).collect())?;
    // `is_pcs_stochastic` can be false beside reasons.
    let has_reasons =
        code.rows.iter().any(|row| row.samples.reasons.iter().any(|&count| count > 0));
    Ok(Code { has_stalls, has_reasons, ..code })
}
