//! Code as text. It is written on the reading threads, and a row of machine code allocates nothing.

use std::fmt::Write;
use std::sync::{Mutex, PoisonError};

use gfxlens_isa::{BlockId, Position};

use crate::Location;
use crate::cli::source_text::SourceText;
use crate::cli::text::{PAGE_COLUMNS, elide, plural, printable};
use crate::name::{demangle, plain_style};
use crate::show::code::{Code, Row};
use crate::show::spelling::{hex_digits, push_hex};
use crate::show::{ShowRecord, ShownLoop, Spot};
use crate::words::label::label_of;
use crate::words::place::{line_range, place};

/// Loops that nest deeper get no further bar.
const MAX_BARS: usize = 6;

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
) -> String {
    let mut text = heading(record);
    let Some(code) = code else { return text + "  Its code could not be read.\n" };
    let function = code.function;
    text.push('\n');
    text.reserve(function.instructions.len() * ROW_BYTES);
    let last_line =
        code.is_listing().then(|| function.positions.iter().max()?.line()).flatten().unwrap_or(0);
    let mut page = Page::new(text, record, last_line, sources);
    let (mut block, mut last_frame) = (BlockId::FIRST, None);
    code.rows(|row| {
        let Some(id) = row.id else { return page.row(row, None, None, false) };
        if !function.blocks[block].instructions.contains(&id) {
            let is_next = function.blocks[block].instructions.end == id;
            block = if is_next { block + 1 } else { function.block_of(id) };
        }
        let frame = code.frame(id).filter(|&frame| last_frame != Some(frame));
        let source = frame.map(|frame| Location {
            source_file: Some(frame.file.as_str().into()),
            source_line: Some(last_frame.insert(frame).line),
            ..Location::default()
        });
        let innermost_loop = function.blocks[block].innermost_loop.map(|found| found.index());
        page.row(row, innermost_loop, source.as_ref(), false);
    });
    page.text
}

/// The code around `spot`, which is marked.
pub(super) fn excerpt(record: &ShowRecord, spot: &Spot, sources: &Mutex<SourceText>) -> String {
    let code = record.code.as_deref().unwrap_or_default();
    let last_line = code.last().and_then(|last| last.location.listing_line).unwrap_or(0);
    let mut page = Page::new(String::new(), record, last_line, sources);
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
        page.row(&row, each.innermost_loop, is_new.then_some(at), index == spot.index);
    }
    page.text
}

struct Page<'a> {
    text: String,
    loops: &'a [ShownLoop],
    sources: &'a Mutex<SourceText>,
    /// Of the highest address or line number.
    digits: usize,
    bars: usize,
    /// What `margin_head` was made for.
    margin_shape: Option<(u64, bool)>,
    margin_head: String,
}

impl<'a> Page<'a> {
    fn new(
        text: String,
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
            margin_head: String::new(),
        }
    }

    /// A bar for each loop around the row, and the room that the deepest row needs.
    #[inline]
    fn gutter(&mut self, depth: usize) {
        self.text.push(' ');
        for bar in 0..self.bars {
            self.text.push(if bar < depth { '|' } else { ' ' });
        }
        self.text.push(' ');
    }

    /// The mark, the address and the gutter. All but the last two digits mostly stay as they were.
    #[inline]
    fn margin(&mut self, address: u64, depth: usize, is_marked: bool) {
        let shape = Some((address >> 8, is_marked));
        if self.margin_shape != shape {
            let start = self.text.len();
            self.text.push_str(if is_marked { "> 0x" } else { "  0x" });
            push_hex(&mut self.text, address >> 8, self.digits.saturating_sub(2));
            self.margin_head.replace_range(.., &self.text[start..]);
            self.text.truncate(start);
            self.margin_shape = shape;
        }
        self.text.push_str(&self.margin_head);
        push_hex(&mut self.text, address & 0xff, 2);
        self.gutter(depth);
    }

    /// `source` is given where the source line changes.
    fn row(
        &mut self,
        row: &Row<'_>,
        innermost_loop: Option<usize>,
        source: Option<&Location>,
        is_marked: bool,
    ) {
        let innermost_loop = innermost_loop.map(|index| &self.loops[index]);
        let depth = innermost_loop.map_or(0, |found| found.depth);
        if let Some(label) = row.label {
            self.text.extend([&printable(label), ":"]);
            if let Some(found) = innermost_loop.filter(|found| found.label == label) {
                self.text.extend(["  ; loop of ", &loop_facts(found)]);
            }
            self.text.push('\n');
        }
        if let Some(source) = source {
            self.source_line(source, depth);
        }
        match row.position {
            Position::Address(address) => {
                self.margin(address, depth, is_marked);
                self.text.push_str(row.text);
            }
            Position::Line(line) => {
                let mark = if is_marked { '>' } else { ' ' };
                let _ = write!(self.text, "{mark} {line:>0$}", self.digits + 2);
                self.gutter(depth);
                self.text.push_str(&printable(row.text));
            }
        }
        if !row.is_decoded {
            self.text.push_str("  ; not understood");
        } else if let Some(callee) = row.callee {
            let name = demangle(callee, plain_style().no_params());
            self.text.extend(["  ; the address of ", &elide(&printable(&name), 30, 45)]);
        } else if row.id.is_none() {
            self.text.push_str(if row.is_padding { "  ; padding" } else { "  ; not reached" });
        }
        self.text.push('\n');
    }

    fn source_line(&mut self, location: &Location, depth: usize) {
        let start = self.text.len();
        self.text.extend(std::iter::repeat_n(' ', self.digits + 4));
        self.gutter(depth);
        let room = PAGE_COLUMNS - (self.text.len() - start);
        let line = self.sources.lock().unwrap_or_else(PoisonError::into_inner).line(location);
        let comment = format!("; {} {}", place(location), printable(&line.unwrap_or_default()));
        self.text.extend([&elide(comment.trim_end(), room, room), "\n"]);
    }
}
