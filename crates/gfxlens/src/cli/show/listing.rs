//! Code as text. It is written on the reading threads, and a row of machine code allocates nothing.

use std::fmt::Write as _;
use std::io::Write as _;
use std::sync::{Mutex, PoisonError};

use gfxlens_isa::{BlockId, InstId, Position};

use crate::Location;
use crate::cli::source_text::SourceText;
use crate::cli::text::{PAGE_COLUMNS, elide, plural, printable};
use crate::name::{demangle, plain_style};
use crate::show::code::{Code, Row};
use crate::show::spelling::{hex_digit, hex_digits};
use crate::show::{ShowRecord, ShownLoop, Spot};
use crate::words::label::label_of;
use crate::words::place::{line_range, place};

/// Loops that nest deeper get no further bar.
const MAX_BARS: usize = 6;

/// The mark, the longest address and the widest gutter fit in this.
const MARGIN_BYTES: usize = 32;

/// Nearly all rows are shorter.
const ROW_BYTES: usize = 56;

/// The name, and a line that says where the function is and what it has.
pub(super) fn heading(record: &ShowRecord) -> String {
    let mut text = label_of(&record.name, record.triton_hash.as_deref(), PAGE_COLUMNS, true);
    let kind = if record.is_function { "function" } else { "kernel" };
    let _ = write!(text, "\n  {kind} for {}", printable(&record.target));
    text.extend(record.wave_size.map(|lanes| format!(", wave{lanes}")));
    if let Some(count) = record.instructions {
        let _ = write!(
            text,
            ": {}, {}",
            plural(count, "instruction"),
            plural(record.loops.len(), "loop")
        );
    }
    if let Some((bytes, address)) = record.code_bytes.zip(record.address) {
        let _ = write!(text, ", {} at {address:#x}", plural(bytes, "byte"));
    }
    let _ = writeln!(text, "\n  in {}", origin(record));
    if let Some(count) = record.undecoded.filter(|&count| count > 0) {
        let places = plural(count, "place");
        let _ = writeln!(text, "  {places} not understood, so loops and paths may be wrong");
    }
    text
}

pub(super) fn origin(record: &ShowRecord) -> String {
    let file = crate::read::origin(&record.file, record.member.as_deref());
    let bundle =
        if record.bundle > 0 { format!(", bundle {}", record.bundle) } else { String::new() };
    elide(&printable(&file), 20, PAGE_COLUMNS - 20).into_owned() + &bundle
}

/// Such as `depth 2, 40 instructions, a.hip:18-19`.
pub(super) fn loop_facts(found: &ShownLoop) -> String {
    let mut text = format!("depth {}, {}", found.depth, plural(found.instructions, "instruction"));
    if found.location.source_line.is_some() {
        text.extend([", ", &line_range(&found.location, found.last_source_line)]);
    }
    text
}

pub(super) fn whole(
    record: &ShowRecord,
    code: Option<&Code<'_>>,
    sources: &Mutex<SourceText>,
) -> Vec<u8> {
    let heading = heading(record);
    let Some(code) = code else { return (heading + "  Its code could not be read.\n").into() };
    let function = code.function;
    let mut text = Vec::with_capacity(heading.len() + function.instructions.len() * ROW_BYTES);
    let _ = writeln!(text, "{heading}");
    let last_line =
        code.is_listing().then(|| function.positions.iter().max()?.line()).flatten().unwrap_or(0);
    let mut page = Page::new(text, record, last_line, sources);
    let (mut block, mut last_line) = (BlockId::FIRST, None);
    let (mut in_block, mut innermost_loop) = (InstId::FIRST.until(InstId::FIRST), None);
    let mut comments = vec![None::<String>; code.lines.frames.len()];
    code.rows(|row| {
        let Some(id) = row.id else { return page.row(row, None, None, false) };
        if !in_block.contains(&id) {
            let is_next = function.blocks[block].instructions.end == id;
            block = if is_next { block + 1 } else { function.block_of(id) };
            in_block = function.blocks[block].instructions.clone();
            innermost_loop = function.blocks[block].innermost_loop.map(|found| found.index());
        }
        let line = code.lines.index(id).filter(|&line| last_line.replace(line) != Some(line));
        let comment = line.map(|line| {
            comments[line]
                .get_or_insert_with(|| {
                    page.comment(&Location::in_source(Some(&code.lines.frames[line])))
                })
                .as_str()
        });
        page.row(row, innermost_loop, comment, false);
    });
    page.text
}

/// The code around `spot`, which is marked.
pub(super) fn excerpt(record: &ShowRecord, spot: &Spot, sources: &Mutex<SourceText>) -> Vec<u8> {
    let code = record.code.as_deref().unwrap_or_default();
    let last_line = code.last().and_then(|last| last.location.listing_line).unwrap_or(0);
    let mut page = Page::new(Vec::new(), record, last_line, sources);
    let mut last_source = None;
    for (index, each) in code.iter().enumerate() {
        let at = &each.location;
        let source = at.source_file.as_ref().zip(at.source_line);
        let is_new = source.is_some() && std::mem::replace(&mut last_source, source) != source;
        let row = Row {
            position: at
                .address
                .map_or(Position::Line(at.listing_line.unwrap_or(0)), Position::Address),
            size_bytes: each.size_bytes.unwrap_or(0),
            id: each.is_reached.then(Default::default),
            label: each.label.as_deref(),
            text: &each.text,
            is_decoded: each.is_decoded,
            is_padding: each.is_padding,
            callee: each.callee.as_deref(),
        };
        let comment = is_new.then(|| page.comment(at));
        page.row(&row, each.innermost_loop, comment.as_deref(), index == spot.index);
    }
    page.text
}

struct Page<'a> {
    text: Vec<u8>,
    loops: &'a [ShownLoop],
    sources: &'a Mutex<SourceText>,
    /// Of the highest address or line number.
    digits: usize,
    bars: usize,
    /// That of the last row. Mostly, only the last two digits change.
    margin: [u8; MARGIN_BYTES],
    /// The rest of its address, its depth and whether it is marked.
    margin_shape: Option<(u64, usize, bool)>,
}

impl<'a> Page<'a> {
    fn new(
        text: Vec<u8>,
        record: &'a ShowRecord,
        last_line: usize,
        sources: &'a Mutex<SourceText>,
    ) -> Self {
        let end =
            record.address.zip(record.code_bytes).map(|(start, bytes)| start.saturating_add(bytes));
        let digits = end.map_or_else(|| last_line.to_string().len(), |end| hex_digits(end).max(3));
        let deepest = record.loops.iter().map(|found| found.depth).max().unwrap_or(0);
        Self {
            text,
            loops: &record.loops,
            sources,
            digits,
            bars: deepest.min(MAX_BARS),
            margin_shape: None,
            margin: [0; MARGIN_BYTES],
        }
    }

    fn push(&mut self, text: &str) {
        self.text.extend_from_slice(text.as_bytes());
    }

    /// The columns before the text of a row.
    fn margin_columns(&self) -> usize {
        "  0x".len() + self.digits + self.bars + 2
    }

    /// Blanks, and a bar for each loop around the row.
    fn blank_margin(&self, depth: usize) -> [u8; MARGIN_BYTES] {
        let mut margin = [b' '; MARGIN_BYTES];
        margin["  0x ".len() + self.digits..][..depth.min(self.bars)].fill(b'|');
        margin
    }

    fn reshape_margin(&mut self, address: u64, depth: usize, is_marked: bool) {
        // Damaged symbols do not tell where the code ends.
        self.digits = self.digits.max(hex_digits(address));
        self.margin = self.blank_margin(depth);
        self.margin[..4].copy_from_slice(if is_marked { b"> 0x" } else { b"  0x" });
        for (place, digit) in self.margin[4..][..self.digits].iter_mut().rev().enumerate() {
            *digit = hex_digit(address, place);
        }
    }

    #[inline]
    fn push_margin(&mut self, address: u64, depth: usize, is_marked: bool) {
        let shape = (address >> 8, depth, is_marked);
        if self.margin_shape.replace(shape) != Some(shape) {
            self.reshape_margin(address, depth, is_marked);
        }
        // A copy of a fixed size needs no call.
        let start = self.text.len();
        self.text.extend_from_slice(&self.margin);
        self.text.truncate(start + self.margin_columns());
        let last_digits = [hex_digit(address, 1), hex_digit(address, 0)];
        self.text[start + 2 + self.digits..][..2].copy_from_slice(&last_digits);
    }

    /// `comment` is given where the source line changes.
    #[inline]
    fn row(
        &mut self,
        row: &Row<'_>,
        innermost_loop: Option<usize>,
        comment: Option<&str>,
        is_marked: bool,
    ) {
        let innermost_loop = innermost_loop.map(|index| &self.loops[index]);
        let depth = innermost_loop.map_or(0, |found| found.depth);
        if let Some(label) = row.label {
            self.label(label, innermost_loop);
        }
        if let Some(comment) = comment {
            let margin = self.blank_margin(depth);
            self.text.extend_from_slice(&margin[..self.margin_columns()]);
            self.push(comment);
            self.push("\n");
        }
        match row.position {
            Position::Address(address) => {
                self.push_margin(address, depth, is_marked);
                self.push(row.text);
            }
            Position::Line(line) => self.listing_line(line, depth, is_marked, row.text),
        }
        if !row.is_decoded || row.callee.is_some() || row.id.is_none() {
            self.remark(row);
        }
        self.push("\n");
    }

    fn label(&mut self, label: &str, innermost_loop: Option<&ShownLoop>) {
        self.push(&printable(label));
        self.push(":");
        if let Some(found) = innermost_loop.filter(|found| found.label == label) {
            self.push("  ; loop of ");
            self.push(&loop_facts(found));
        }
        self.push("\n");
    }

    fn listing_line(&mut self, line: usize, depth: usize, is_marked: bool, text: &str) {
        let (mark, bars) = (if is_marked { '>' } else { ' ' }, "|".repeat(depth.min(self.bars)));
        let (digits, room) = (self.digits + 2, self.bars);
        let _ = write!(self.text, "{mark} {line:>digits$} {bars:room$} {}", printable(text));
    }

    fn remark(&mut self, row: &Row<'_>) {
        if !row.is_decoded {
            self.push("  ; not understood");
        } else if let Some(callee) = row.callee {
            let name = demangle(callee, plain_style().no_params());
            self.push("  ; the address of ");
            self.push(&elide(&printable(&name), 30, 45));
        } else {
            self.push(if row.is_padding { "  ; padding" } else { "  ; not reached" });
        }
    }

    /// The source line, with as much of its text as fits.
    fn comment(&self, location: &Location) -> String {
        let room = PAGE_COLUMNS - self.margin_columns();
        let line = self.sources.lock().unwrap_or_else(PoisonError::into_inner).line(location);
        let comment = format!("; {} {}", place(location), printable(&line.unwrap_or_default()));
        elide(comment.trim_end(), room, room).into_owned()
    }
}
