//! The CSV forms: the totals of a thread trace, and PC samples. Columns go by their names.

use std::collections::HashMap;
use std::io::Read;
use std::path::Path;

use csv::{ByteRecord, Reader, ReaderBuilder, Trim};

use crate::code::{Code, Row, STALL_REASONS, check_length};
use crate::file::{Problem, ProblemKind};

/// rocprofv3 writes commas, and a spreadsheet may save the others.
const DELIMITERS: [u8; 3] = *b",;\t";

const REASON_PREFIX: &str = "ROCPROFILER_PC_SAMPLING_INSTRUCTION_NOT_ISSUED_REASON_";

pub(crate) struct Header {
    delimiter: u8,
    names: ByteRecord,
}

fn records<R: Read>(text: R, delimiter: u8) -> Reader<R> {
    let mut builder = ReaderBuilder::new();
    builder.delimiter(delimiter).has_headers(false).flexible(true).trim(Trim::All).from_reader(text)
}

impl Header {
    /// `None` if the file that starts with `head` is neither of the forms.
    pub fn find(head: &[u8]) -> Option<Self> {
        DELIMITERS.into_iter().find_map(|delimiter| {
            let all = records(head, delimiter).into_byte_records().map_while(Result::ok);
            let mut all = all.map(|names| Self { delimiter, names });
            all.find(|header| header.is_of_totals() || header.is_of_samples())
        })
    }

    fn is_of_totals(&self) -> bool {
        self.has("Instruction") && (self.has("Hitcount") || self.has("Vaddr"))
    }

    fn is_of_samples(&self) -> bool {
        self.has("Instruction") && (self.has("Instruction_Comment") || self.has("Sample_Timestamp"))
    }

    fn has(&self, name: &'static str) -> bool {
        self.column(name).is_ok()
    }

    fn column(&self, name: &'static str) -> Result<Column, String> {
        let index = self.names.iter().position(|cell| cell.eq_ignore_ascii_case(name.as_bytes()));
        Ok(Column { name, index: index.ok_or_else(|| format!("it has no column {name}"))? })
    }

    /// Calls `visit` for each record under the header that is not blank. It returns the rows so far.
    fn each(
        &self,
        path: &Path,
        text: impl Read,
        mut visit: impl FnMut(&ByteRecord) -> Result<usize, String>,
    ) -> Result<(), Problem> {
        let (mut reader, mut record) = (records(text, self.delimiter), ByteRecord::new());
        let unreadable = |error| Problem::new(path, ProblemKind::Unreadable, error);
        let named = self.names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
        // A title may stand above the header, and joined files repeat it.
        let mut is_under_header = false;
        while reader.read_byte_record(&mut record).map_err(unreadable)? {
            let is_header = record == self.names;
            is_under_header |= is_header;
            if is_header || !is_under_header || record.iter().all(<[u8]>::is_empty) {
                continue;
            }
            let has_surplus = record.iter().skip(named).any(|cell| !cell.is_empty());
            let rows = match record.len() < named || has_surplus {
                true => Err(format!("it has {} cells, and the header {named}", record.len())),
                false => visit(&record),
            };
            let line = record.position().map_or(0, csv::Position::line);
            let at_line = |cause| Problem::damaged(path, format!("line {line}: {cause}"));
            check_length(path, rows.map_err(at_line)?)?;
        }
        Ok(())
    }
}

#[derive(Clone, Copy)]
struct Column {
    name: &'static str,
    index: usize,
}

impl Column {
    fn text(self, record: &ByteRecord) -> String {
        String::from_utf8_lossy(record.get(self.index).unwrap_or_default()).into()
    }

    fn count(self, record: &ByteRecord) -> Result<u64, String> {
        let text = self.text(record);
        // pandas saves a column with an empty cell as decimals.
        let whole = text.strip_suffix(".0").unwrap_or(&text).parse();
        whole.map_err(|_| format!("{} is '{text}', which is no count in plain digits", self.name))
    }
}

/// `text` is all of the file, and `head` its start.
pub(crate) fn read(path: &Path, head: &[u8], text: impl Read) -> Result<Code, Problem> {
    match Header::find(head) {
        Some(header) if header.is_of_totals() => totals(path, &header, text),
        Some(header) => samples(path, &header, text),
        None if head.trim_ascii().is_empty() => Err(Problem::damaged(path, "it is empty")),
        None => {
            Err(Problem::damaged(path, "it lacks the header of a trace's totals or of PC samples"))
        }
    }
}

fn totals(path: &Path, header: &Header, text: impl Read) -> Result<Code, Problem> {
    let column = |name| header.column(name).map_err(|cause| Problem::damaged(path, cause));
    let (instruction, code_object) = (column("Instruction")?, column("CodeObj")?);
    let (address, hits, latency) = (column("Vaddr")?, column("Hitcount")?, column("Latency")?);
    let (source, stalls) = (column("Source").ok(), column("Stall").ok().zip(column("Idle").ok()));
    let mut rows = Vec::new();
    header.each(path, text, |record| {
        let row = Row {
            text: instruction.text(record),
            source: source.map(|source| source.text(record)).unwrap_or_default(),
            code_object: code_object.count(record)?,
            address: address.count(record)?,
            hits: hits.count(record)?,
            latency_clocks: latency.count(record)?,
            stall_clocks: stalls.map_or(Ok(0), |(stall, _)| stall.count(record))?,
            idle_clocks: stalls.map_or(Ok(0), |(_, idle)| idle.count(record))?,
            ..Row::default()
        };
        row.check()?;
        rows.push(row);
        Ok(rows.len())
    })?;
    Ok(Code { has_stalls: stalls.is_some(), ..Code::with_addresses(path, rows)? })
}

/// A sample has no address, so equal instructions of one source line become one row.
fn samples(path: &Path, header: &Header, text: impl Read) -> Result<Code, Problem> {
    let column = |name| header.column(name).map_err(|cause| Problem::damaged(path, cause));
    let (instruction, comment) = (column("Instruction")?, column("Instruction_Comment")?);
    let reasons = column("Wave_Issued_Instruction").ok().zip(column("Stall_Reason").ok());
    let (mut rows, mut places) = (Vec::<Row>::new(), HashMap::new());
    header.each(path, text, |record| {
        let key = (instruction.text(record), comment.text(record));
        let place = *places.entry(key).or_insert_with_key(|(text, source)| {
            rows.push(Row { text: text.clone(), source: source.clone(), ..Row::default() });
            rows.len() - 1
        });
        let samples = &mut rows[place].samples;
        samples.count += 1;
        if let Some((issued, reason)) = reasons {
            match issued.count(record)? {
                0 => {
                    let reason = reason.text(record);
                    let name = reason.strip_prefix(REASON_PREFIX).unwrap_or(&reason);
                    let mut known = STALL_REASONS.iter().zip(&mut samples.reasons);
                    if let Some((_, count)) = known.find(|each| each.0.eq_ignore_ascii_case(name)) {
                        *count += 1;
                    }
                }
                // The reason of a wave that issued means nothing.
                1 => samples.issued += 1,
                other => return Err(format!("{} is {other}, and not 0 or 1", issued.name)),
            }
        }
        Ok(rows.len())
    })?;
    // The order of the samples is chance.
    rows.sort_by(|a, b| (&a.source, &a.text).cmp(&(&b.source, &b.text)));
    Ok(Code { rows, has_reasons: reasons.is_some(), ..Code::default() })
}
