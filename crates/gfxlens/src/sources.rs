//! The places of a function's instructions, in the file and in the user's source.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use gfxlens_isa::{Frame, Function, InstId, Position, Reader};
use gfxlens_object::{Fault, Md5};
use serde::Serialize;

use crate::functions::Refusal;
use crate::notice::NoticeKind;

/// Where an instruction stands.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Location {
    /// Its line, if the input is a listing.
    pub listing_line: Option<usize>,
    /// Its address, if the input is a code object.
    pub address: Option<u64>,
    /// The user's source file, if there is line information.
    pub source_file: Option<Arc<str>>,
    /// The line in that file.
    pub source_line: Option<u32>,
    #[serde(skip)]
    pub(crate) source_md5: Option<Md5>,
}

impl Location {
    /// A line of the source, without a place in the code.
    pub(crate) fn in_source(frame: Option<&Frame>) -> Self {
        let Some(Frame { file, line, md5 }) = frame else { return Self::default() };
        let (source_file, source_line) = (Some(file.as_str().into()), Some(*line));
        Self { source_file, source_line, source_md5: *md5, ..Self::default() }
    }

    /// What tells its instruction from the others of the function.
    pub(crate) fn spot(&self) -> (Option<usize>, Option<u64>) {
        (self.listing_line, self.address)
    }
}

/// Which of the source lines of an inlined instruction it is charged to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Frames {
    /// The innermost one in the kernel's own file.
    #[default]
    Own,
    /// The innermost one, often in a header.
    Innermost,
    /// The one in the kernel's body.
    Outermost,
}

impl Frames {
    /// `frames` start with the innermost.
    pub(crate) fn choose<T>(self, frames: &[T], file: impl Fn(&T) -> &str) -> Option<&T> {
        let outermost = frames.last()?;
        match self {
            Self::Own => frames.iter().find(|frame| file(frame) == file(outermost)),
            Self::Innermost => frames.first(),
            Self::Outermost => Some(outermost),
        }
    }
}

pub(crate) struct Sources<'a> {
    reader: &'a Reader<'a>,
    function: &'a Function,
    choice: Frames,
    /// Set if the debug information turned out to be damaged.
    fault: OnceCell<Fault>,
}

impl<'a> Sources<'a> {
    pub fn new(reader: &'a Reader<'a>, function: &'a Function, choice: Frames) -> Self {
        Self { reader, function, choice, fault: OnceCell::new() }
    }

    /// The damage that was met in the debug information, if any.
    pub fn finish(self) -> Result<(), Refusal> {
        self.fault
            .into_inner()
            .map_or(Ok(()), |fault| Err((NoticeKind::DamagedMetadata, fault.reason)))
    }

    /// All its source lines, the innermost first.
    pub fn frames(&self, instruction: InstId) -> Vec<Frame> {
        let frames = self.reader.frames(self.function, instruction);
        frames.map_err(|fault| self.fault.set(fault)).unwrap_or_default()
    }

    pub fn frame(&self, instruction: InstId) -> Option<Frame> {
        self.choice.choose(&self.frames(instruction), |frame| &frame.file).cloned()
    }

    /// The first instruction that has a source line.
    pub fn first_with_line(&self) -> Option<InstId> {
        let mut all = self.function.instructions.ids().take_while(|_| !self.reader.lacks_lines());
        all.find(|&at| self.frame(at).is_some())
    }

    pub fn location(&self, instruction: InstId, frame: Option<Frame>) -> Location {
        let (listing_line, address) = match self.function.positions[instruction] {
            Position::Line(line) => (Some(line), None),
            Position::Address(address) => (None, Some(address)),
        };
        Location { listing_line, address, ..Location::in_source(frame.as_ref()) }
    }

    /// In the file that most of `instructions` come from, the lowest of their lines and the highest.
    pub fn line_range(&self, instructions: impl Iterator<Item = InstId>) -> Option<(Frame, u32)> {
        if self.reader.lacks_lines() {
            return None;
        }
        let mut files: BTreeMap<_, (usize, u32, u32)> = BTreeMap::new();
        for Frame { file, line, md5 } in
            instructions.filter_map(|instruction| self.frame(instruction))
        {
            let (count, lowest, highest) = files.entry((file, md5)).or_insert((0, line, line));
            (*count, *lowest, *highest) = (*count + 1, line.min(*lowest), line.max(*highest));
        }
        let ((file, md5), (_, line, highest)) =
            files.into_iter().max_by_key(|(_, (count, ..))| *count)?;
        Some((Frame { file, line, md5 }, highest))
    }
}
