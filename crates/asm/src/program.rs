//! The statements that the assembler would see.

use std::ops::{Range, RangeInclusive};

use gfxlens_target::Gpu;

use crate::Error;
use crate::files::{File, LISTING};
use crate::pasted::Encoded;
use crate::places::Expansion;
use crate::statement::{Kind, Origin, Statement, StatementId};
use crate::symbols::Symbols;

/// A statement, small enough for millions.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Stored {
    /// That of its name. The listing counts first, and [`Program::text`] behind it.
    start: u32,
    name_bytes: u32,
    arguments_bytes: u32,
    /// Between its name and its arguments.
    gap_bytes: u16,
    /// In the file of its expansion.
    pub line: u32,
    pub expansion: u32,
    kind: Kind,
    is_inline_asm: bool,
}

/// A listing with its includes, macros, repeats and conditionals followed, and its symbols defined.
#[derive(Debug)]
pub struct Program {
    pub(crate) gpu: Option<&'static Gpu>,
    pub(crate) files: Vec<File>,
    /// The first stands for the listing itself.
    pub(crate) expansions: Vec<Expansion>,
    pub(crate) stored: Vec<Stored>,
    /// The names and arguments that are not in the listing as they stand.
    pub(crate) text: String,
    pub(crate) symbols: Symbols,
    /// The YAML behind each directive that opens a metadata block, in order.
    pub(crate) metadata: Vec<(StatementId, String)>,
    /// From each `;;#ASMSTART` to its `;;#ASMEND`, in lines.
    pub(crate) inline_asm: Vec<RangeInclusive<usize>>,
    /// The lines of the listing that steer the expansion, or that it skips or repeats. In order.
    pub(crate) steering_lines: Vec<RangeInclusive<usize>>,
    /// What a pasted disassembly says of its lines, in order.
    pub(crate) encoded: Vec<(usize, Encoded)>,
    /// Whether it is a disassembler's or a web page's output, which no assembler reads.
    pub(crate) is_pasted: bool,
}

impl Program {
    pub(crate) fn push(&mut self, statement: Statement<'_>, expansion: u32, line: u32) {
        let (start, gap_bytes) = self.find_in_listing(statement).unwrap_or_else(|| {
            let start = self.listing().len() + self.text.len();
            self.text.extend([statement.name, statement.arguments]);
            (start, 0)
        });
        self.stored.push(Stored {
            start: start as u32,
            gap_bytes,
            name_bytes: statement.name.len() as u32,
            arguments_bytes: statement.arguments.len() as u32,
            line,
            expansion,
            kind: statement.kind,
            is_inline_asm: statement.origin.is_inline_asm,
        });
    }

    fn listing(&self) -> &str {
        &self.files[LISTING as usize].text
    }

    /// The start and gap of a statement whose name and arguments are slices of the listing. Most are.
    fn find_in_listing(
        &self,
        Statement { name, arguments, .. }: Statement<'_>,
    ) -> Option<(usize, u16)> {
        let listing = self.listing();
        let offset = |part: &str| {
            part.as_ptr()
                .addr()
                .checked_sub(listing.as_ptr().addr())
                .filter(|&at| at < listing.len())
        };
        let start = offset(name)?;
        let gap = if arguments.is_empty() {
            0
        } else {
            offset(arguments)?.checked_sub(start + name.len())?
        };
        Some((start, gap.try_into().ok()?))
    }

    /// The GPU that it was expanded for.
    pub fn gpu(&self) -> Option<&'static Gpu> {
        self.gpu
    }

    /// One statement of this program.
    pub fn statement(&self, at: StatementId) -> Statement<'_> {
        let stored = self.stored[at.0 as usize];
        let (listing, start) = (self.listing(), stored.start as usize);
        let text = start
            .checked_sub(listing.len())
            .map_or_else(|| &listing[start..], |at| &self.text[at..]);
        let (name, rest) = text.split_at(stored.name_bytes as usize);
        let origin = Origin {
            line: self.listing_line(stored.expansion, stored.line),
            is_inline_asm: stored.is_inline_asm,
            is_expanded: stored.expansion != 0,
        };
        let arguments = &rest[stored.gap_bytes.into()..][..stored.arguments_bytes as usize];
        Statement { origin, kind: stored.kind, name, arguments }
    }

    /// Each statement, with its ID. The YAML of a metadata block holds none.
    pub fn statements(&self) -> impl DoubleEndedIterator<Item = (StatementId, Statement<'_>)> {
        self.between(StatementId::FIRST..self.end())
    }

    /// Some statements, with their IDs.
    pub fn between(
        &self,
        range: Range<StatementId>,
    ) -> impl DoubleEndedIterator<Item = (StatementId, Statement<'_>)> + ExactSizeIterator {
        let ids = (range.start.0..range.end.min(self.end()).0).map(StatementId);
        ids.map(|at| (at, self.statement(at)))
    }

    /// What stands for the place behind the last statement.
    pub fn end(&self) -> StatementId {
        StatementId(self.stored.len() as u32)
    }

    /// A line of the listing, counted from 1, with its terminator.
    pub fn line(&self, number: usize) -> &str {
        self.files[LISTING as usize].line(number)
    }

    /// The paths of the files that were included.
    pub fn included_files(&self) -> impl Iterator<Item = &str> {
        self.files.iter().skip(1).map(|file| &*file.name)
    }

    /// The lines of the inline assembly that `line` is in, its marks included.
    pub fn inline_asm_around(&self, line: usize) -> Option<RangeInclusive<usize>> {
        let first =
            self.inline_asm.get(self.inline_asm.partition_point(|lines| *lines.end() < line))?;
        first.contains(&line).then(|| first.clone())
    }

    /// The first of `lines` that belongs to a conditional, a repeat or a macro, or that includes a file.
    pub fn first_steering_line(&self, lines: Range<usize>) -> Option<usize> {
        let after = self.steering_lines.partition_point(|each| *each.end() < lines.start);
        Some(lines.start.max(*self.steering_lines.get(after)?.start())).filter(|&at| at < lines.end)
    }

    /// Whether it is a disassembler's or a web page's output, which no assembler reads.
    pub fn is_pasted(&self) -> bool {
        self.is_pasted
    }

    /// What a pasted disassembly says of the machine code of a statement.
    pub fn encoded(&self, at: StatementId) -> Option<&Encoded> {
        let line = self.stored[at.0 as usize].line as usize;
        Some(&self.encoded[self.encoded.binary_search_by_key(&line, |each| each.0).ok()?].1)
    }

    /// The lines between the metadata directive at `at` and its end.
    pub fn metadata_lines(&self, at: StatementId) -> Vec<&str> {
        let found = self.metadata.binary_search_by_key(&at, |block| block.0);
        found.map_or(Vec::new(), |index| crate::lexer::lines(&self.metadata[index].1).collect())
    }

    /// Confirms that editing the line of the statement at `at` changes just that statement.
    ///
    /// # Errors
    /// If it comes from a macro, a repeat or an included file.
    pub fn require_plain(&self, at: StatementId) -> Result<(), Error> {
        let statement = self.statement(at);
        if !statement.origin.is_expanded {
            return Ok(());
        }
        let name = statement.name;
        Err(self.error(
            at,
            format!("'{name}' comes from a macro, repeat or include, which is not edited"),
        ))
    }
}
