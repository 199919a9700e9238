//! Edits within lines. Every other byte stays, even one that is no valid UTF-8.
//!
//! A place in a line is the number of ASCII characters before it. That is the same in the file and in the
//! text that was decoded from it.

use std::collections::BTreeMap;
use std::ops::Range;

use gfxlens_asm::{Program, Statement, StatementId};

/// How a file is saved.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    /// UTF-8, or anything else that extends ASCII.
    Bytes,
    /// With a byte order mark.
    Utf16 {
        /// The byte order.
        is_big_endian: bool,
    },
}

impl Encoding {
    /// That of `file`, and its text in single bytes. `None` if that would not give the file back.
    pub fn decode(file: &[u8]) -> Option<(Self, Vec<u8>)> {
        let encoding = match file {
            [0xff, 0xfe, ..] => Self::Utf16 { is_big_endian: false },
            [0xfe, 0xff, ..] => Self::Utf16 { is_big_endian: true },
            _ => return Some((Self::Bytes, file.into())),
        };
        let text = gfxlens_object::text(file).into_owned().into_bytes();
        (encoding.encode(text.clone()) == file).then_some((encoding, text))
    }

    /// The reverse of [`Self::decode`].
    pub fn encode(self, text: Vec<u8>) -> Vec<u8> {
        let Self::Utf16 { is_big_endian } = self else { return text };
        let bytes = if is_big_endian { u16::to_be_bytes } else { u16::to_le_bytes };
        format!("\u{feff}{}", String::from_utf8_lossy(&text))
            .encode_utf16()
            .flat_map(bytes)
            .collect()
    }
}

/// What happens to the statement of a line.
#[derive(Debug, Default)]
struct Change {
    statement: Range<usize>,
    before: Vec<String>,
    /// From where on it is written anew, and how.
    ending: Option<(usize, String)>,
}

/// The changes of a listing, by line.
#[derive(Debug, Default)]
pub struct Edits(BTreeMap<usize, Change>);

/// The bytes of a statement in its line. `None` if it is not written there in one piece.
fn find(program: &Program, at: StatementId) -> Option<(&str, Range<usize>)> {
    let statement = program.statement(at);
    let line = program.line(statement.origin.line);
    let offset = |part: &str| part.as_ptr().addr().checked_sub(line.as_ptr().addr());
    let last = if statement.arguments.is_empty() { statement.name } else { statement.arguments };
    let range = offset(statement.name)?..offset(last)?.checked_add(last.len())?;
    let has_ascii_ends =
        |own: &&str| [own.bytes().next(), own.bytes().last()].iter().flatten().all(u8::is_ascii);
    let own = line.get(range.clone()).filter(has_ascii_ends);
    own.filter(|_| !statement.origin.is_expanded).map(|_| (line, range))
}

/// The same, or else its name alone. LLVM writes comments between the operands of gfx1250.
fn find_start(program: &Program, at: StatementId) -> Option<(&str, Range<usize>)> {
    find(program, at).or_else(|| {
        let Statement { origin, name, .. } = program.statement(at);
        let line = program.line(origin.line);
        let is_first = |&(start, _): &(usize, &str)| {
            let head = line[..start].trim_end();
            head.is_empty() || head.ends_with("*/") || (head.ends_with(':') && !head.contains("/*"))
        };
        let (start, _) = line.match_indices(name).find(is_first)?;
        (name.is_ascii() && !origin.is_expanded).then_some((line, start..start + name.len()))
    })
}

/// Whether it can be respelt or removed.
pub(super) fn is_found(program: &Program, at: StatementId) -> bool {
    find(program, at).is_some()
}

/// Whether something can be put before it.
pub(super) fn has_start(program: &Program, at: StatementId) -> bool {
    find_start(program, at).is_some()
}

fn place(line: &str, offset: usize) -> usize {
    line.bytes().take(offset).filter(u8::is_ascii).count()
}

fn ascii_offsets(line: &[u8]) -> impl Iterator<Item = usize> {
    (0..line.len()).filter(|&at| line[at].is_ascii())
}

impl Edits {
    fn change<'p>(
        &mut self,
        program: &'p Program,
        at: StatementId,
    ) -> Option<(&mut Change, &'p str, usize)> {
        let (line, bytes) = find_start(program, at)?;
        let change = self.0.entry(program.statement(at).origin.line).or_default();
        change.statement = place(line, bytes.start)..place(line, bytes.end);
        Some((change, line, bytes.end))
    }

    /// Puts instructions between a statement and any label of its line.
    pub(super) fn insert(&mut self, program: &Program, at: StatementId, instructions: &[String]) {
        if let Some((change, ..)) = self.change(program, at) {
            change.before.extend_from_slice(instructions);
        }
    }

    /// Replaces the operands from the byte `start` on.
    pub(super) fn respell(
        &mut self,
        program: &Program,
        at: StatementId,
        start: usize,
        new: String,
    ) {
        if let Some((change, line, end)) = self.change(program, at) {
            let operands = end - program.statement(at).arguments.len();
            change.ending = Some((place(line, operands + start), new));
        }
    }

    /// Labels and comments stay.
    pub(super) fn remove(&mut self, program: &Program, at: StatementId) {
        if let Some((change, ..)) = self.change(program, at) {
            change.ending = Some((change.statement.start, String::new()));
        }
    }

    /// Whether nothing changes.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Adds those of another function.
    pub fn append(&mut self, mut other: Self) {
        self.0.append(&mut other.0);
    }

    /// The new text, and for each of its lines the old one that it belongs to, counted from 1.
    pub fn apply(&self, text: &[u8]) -> (Vec<u8>, Vec<usize>) {
        let (mut out, mut origins) = (Vec::with_capacity(text.len()), Vec::new());
        let mut terminator = &b"\n"[..];
        for (number, line) in (1..).zip(gfxlens_asm::byte_lines(text)) {
            if let Some(end) = line.iter().position(|byte| matches!(byte, b'\n' | b'\r')) {
                terminator = &line[end..];
            }
            let start = out.len();
            match self.0.get(&number) {
                Some(change) => change.write(line, terminator, &mut out),
                None => out.extend(line),
            }
            origins.extend(gfxlens_asm::byte_lines(&out[start..]).map(|_| number));
        }
        (out, origins)
    }
}

impl Change {
    fn write(&self, line: &[u8], terminator: &[u8], out: &mut Vec<u8>) {
        let offset = |place| ascii_offsets(line).nth(place).unwrap_or(line.len());
        let end = offset(self.statement.end.saturating_sub(1)).saturating_add(1).min(line.len());
        let start = offset(self.statement.start).min(end);
        let (head, tail) = (&line[..start], &line[end..]);
        let is_alone = head.trim_ascii().is_empty();
        let indent = if is_alone { head } else { &b"\t"[..] };
        let (kept, new) = match &self.ending {
            Some((from, new)) => (&line[start..offset(*from).clamp(start, end)], new.as_bytes()),
            None => (&line[start..end], &[][..]),
        };
        out.extend(head);
        for instruction in &self.before {
            [instruction.as_bytes(), terminator, indent].iter().for_each(|part| out.extend(*part));
        }
        let is_on_its_own_line = is_alone || !self.before.is_empty();
        if kept.is_empty() && is_on_its_own_line && tail.trim_ascii().is_empty() {
            out.truncate(out.len() - indent.len());
        } else {
            [kept, new, tail].iter().for_each(|part| out.extend(*part));
        }
    }
}
