//! The source line of every instruction of a function.

use std::collections::BTreeMap;

use foldhash::HashMap;
use gfxlens_isa::{Frame, Function, IdVec, InstId};
use gfxlens_object::{Fault, FunctionBytes, MachineCode};

use crate::sources::{Frames, Sources};

/// By default, no instruction has one.
#[derive(Default)]
pub(crate) struct Lines {
    /// Each once.
    pub frames: Vec<Frame>,
    /// Indices in `frames`.
    indices: IdVec<InstId, Option<u32>>,
}

impl Lines {
    /// Looks up each instruction on its own.
    pub(super) fn one_by_one(function: &Function, sources: &Sources<'_>) -> Self {
        let (mut frames, mut known) = (Vec::new(), HashMap::default());
        let mut index_of = |frame: Frame| {
            *known.entry(frame).or_insert_with_key(|frame| {
                frames.push(frame.clone());
                frames.len() as u32 - 1
            })
        };
        let indices =
            function.instructions.ids().map(|id| sources.frame(id).map(&mut index_of)).collect();
        Self { frames, indices }
    }

    /// Looks up each row of the line table once.
    pub(super) fn by_rows(
        function: &Function,
        module: &MachineCode<'_>,
        code: FunctionBytes<'_>,
        choice: Frames,
    ) -> Result<Self, Fault> {
        let (mut frames, mut known, mut runs) = (Vec::new(), HashMap::default(), Vec::new());
        let mut last = None;
        let offset_of =
            |id: InstId| Some(function.positions[id].address()?.wrapping_sub(code.address));
        let is_nop = |&id: &InstId| function.instructions[id].mnemonic() == "s_nop";
        let nops = function.instructions.ids().filter(is_nop).filter_map(offset_of).collect();
        module.walk_frames(code, nops, |offset, inlined| {
            let chosen = choice.choose(inlined, |frame| frame.0).copied();
            if std::mem::replace(&mut last, chosen) == chosen {
                return;
            }
            let index = chosen.map(|(file, line)| {
                *known.entry((file, line)).or_insert_with(|| {
                    frames.push(module.frame(file, line));
                    frames.len() as u32 - 1
                })
            });
            runs.push((offset, index));
        })?;
        let (mut offsets, mut index) = (0..0, None);
        let indices = function.instructions.ids().map(|id| {
            let offset = offset_of(id)?;
            if !offsets.contains(&offset) {
                let next = runs.partition_point(|run| run.0 <= offset);
                index = runs[..next].last().and_then(|run| run.1);
                offsets = offset..runs.get(next).map_or(u64::MAX, |run| run.0);
            }
            index
        });
        Ok(Self { indices: indices.collect(), frames })
    }

    /// That of the instruction's line in `frames`.
    #[inline]
    pub fn index(&self, id: InstId) -> Option<usize> {
        self.indices.get(id)?.map(|index| index as usize)
    }

    /// In the file that most of `instructions` come from, the lowest of their lines and the highest.
    pub(super) fn range<I: Iterator<Item = InstId>>(
        &self,
        instructions: impl FnOnce() -> I,
    ) -> Option<(Frame, u32)> {
        self.frames.first()?;
        let indices = Vec::from_iter(instructions().filter_map(|id| self.index(id)));
        let mut files: BTreeMap<_, (usize, u32, u32)> = BTreeMap::new();
        for run in indices.chunk_by(PartialEq::eq) {
            let Frame { ref file, line, md5 } = self.frames[run[0]];
            let (count, lowest, highest) = files.entry((file, md5)).or_insert((0, line, line));
            (*count, *lowest, *highest) =
                (*count + run.len(), line.min(*lowest), line.max(*highest));
        }
        let ((file, md5), (_, line, highest)) =
            files.into_iter().max_by_key(|(_, (count, ..))| *count)?;
        Some((Frame { file: file.into(), line, md5 }, highest))
    }
}
