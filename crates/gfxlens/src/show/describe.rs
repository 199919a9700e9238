//! From a function's rows to the lists of its record.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use gfxlens_isa::{Frame, IdVec, InstId, LoopId, Position};

use super::code::{Code, Row, distinct};
use super::record::{
    InstructionMix, LineMix, OperandWriters, ShownBlock, ShownInstruction, ShownLoop, Spot, Writer,
};
use super::writers;
use crate::sources::Location;

/// The rows that are shown around an address. What led up to it matters more than what follows.
const ROWS_BEFORE: usize = 12;
const ROWS_AFTER: usize = 4;

fn location(position: Position, frame: Option<&Frame>) -> Location {
    let (listing_line, address) = (position.line(), position.address());
    Location { listing_line, address, ..Location::in_source(frame) }
}

impl Code<'_> {
    /// The instructions of a loop and of those inside it.
    fn instructions_in(&self, index: LoopId) -> impl Iterator<Item = InstId> {
        let function = self.function;
        let blocks =
            function.blocks.entries().filter(move |&(id, _)| function.is_in_loop(id, index));
        distinct(function, blocks.flat_map(|(_, block)| block.instructions.clone())).into_iter()
    }

    pub(super) fn loops(&self, with_mix: bool) -> Vec<ShownLoop> {
        let function = self.function;
        let mut counts = IdVec::filled(0, function.loops.len());
        for block in &function.blocks {
            block
                .innermost_loop
                .into_iter()
                .for_each(|own| counts[own] += block.instructions.len());
        }
        let mut loops: Vec<ShownLoop> = Vec::with_capacity(function.loops.len());
        for (id, found) in function.loops.entries() {
            let header = function.blocks[found.header].instructions.start;
            let lines = self.lines.range(|| self.instructions_in(id));
            let (first_line, last_source_line) = lines.unzip();
            let parent = found.parent.map(LoopId::index);
            loops.push(ShownLoop {
                label: self.label(header),
                location: location(function.positions[header], first_line.as_ref()),
                last_source_line,
                depth: parent.map_or(0, |parent| loops[parent].depth) + 1,
                parent,
                instructions: match function.has_subroutines {
                    true => self.instructions_in(id).count(),
                    false => counts[found.nest.clone()].iter().sum(),
                },
                mix: with_mix.then(|| self.mix(self.instructions_in(id))),
            });
        }
        loops
    }

    pub(super) fn mix(&self, instructions: impl Iterator<Item = InstId>) -> InstructionMix {
        let mut mix = InstructionMix::default();
        let mut lines: BTreeMap<Option<&Frame>, BTreeMap<&'static str, usize>> = BTreeMap::new();
        for id in instructions {
            let class = match self.is_decoded(id) {
                true => gfxlens_machine::Mix::of(&self.function.instructions[id]).name(),
                false => "unknown",
            };
            *mix.classes.entry(class).or_default() += 1;
            *lines.entry(self.frame(id)).or_default().entry(class).or_default() += 1;
        }
        mix.lines.extend(lines.into_iter().map(|(frame, classes)| {
            let (source_file, source_line) =
                frame.map(|at| (at.file.as_str().into(), at.line)).unzip();
            LineMix { source_file, source_line, instructions: classes.values().sum(), classes }
        }));
        mix.lines.sort_by_key(|line| Reverse(line.instructions));
        mix
    }

    fn instruction(&self, row: &Row<'_>) -> ShownInstruction {
        ShownInstruction {
            location: location(row.position, row.id.and_then(|id| self.frame(id))),
            label: row.label.map(String::from),
            text: row.text.into(),
            size_bytes: (!self.is_listing()).then_some(row.size_bytes),
            innermost_loop: row.id.and_then(|id| self.function.loop_of(id)).map(LoopId::index),
            is_reached: row.id.is_some(),
            is_decoded: row.is_decoded,
            is_padding: row.is_padding,
            callee: row.callee.map(String::from),
        }
    }

    /// The instruction that has the row of `id`.
    fn first_copy(&self, id: InstId) -> InstId {
        let positions = &self.function.positions;
        if !self.function.has_subroutines {
            return id;
        }
        self.distinct[self.distinct.partition_point(|&other| positions[other] < positions[id])]
    }

    /// All rows, and the blocks among them.
    pub(super) fn whole(&self) -> (Vec<ShownInstruction>, Vec<ShownBlock>) {
        let (mut code, mut indices) =
            (Vec::new(), IdVec::filled(0, self.function.instructions.len()));
        self.rows(|row| {
            row.id.into_iter().for_each(|id| indices[id] = code.len());
            code.push(self.instruction(row));
        });
        let blocks = self.function.blocks.iter().map(|block| ShownBlock {
            first: indices[self.first_copy(block.instructions.start)],
            instructions: block.instructions.len(),
            successors: block.successors.iter().map(|successor| successor.index()).collect(),
        });
        (code, blocks.collect())
    }

    /// The rows near `wanted`, and the one there. `None` if no row is there.
    pub(super) fn around(&self, wanted: Position) -> Option<(Vec<ShownInstruction>, Spot)> {
        let (mut count, mut hit) = (0usize, None);
        self.rows(|row| {
            let inside_bytes = match (wanted, row.position) {
                (Position::Address(wanted), Position::Address(start)) => {
                    wanted.checked_sub(start).filter(|&inside| inside < row.size_bytes)
                }
                (wanted, position) => (wanted == position).then_some(0),
            };
            hit = hit.or(inside_bytes.map(|inside_bytes| (count, row.id, inside_bytes)));
            count += 1;
        });
        let (index, id, inside_bytes) = hit?;
        let shown = index.saturating_sub(ROWS_BEFORE)..=index + ROWS_AFTER;
        let (mut count, mut code) = (0, Vec::new());
        self.rows(|row| {
            code.extend(shown.contains(&count).then(|| self.instruction(row)));
            count += 1;
        });
        let index = index - shown.start();
        let operands = id.map(|id| self.operands(id)).unwrap_or_default();
        let spot = Spot { instruction: code[index].clone(), index, inside_bytes, operands };
        Some((code, spot))
    }

    fn operands(&self, reader: InstId) -> Vec<OperandWriters> {
        let writer = |(id, is_certain): (InstId, bool)| Writer {
            location: location(self.function.positions[id], self.frame(id)),
            text: self.text(id),
            is_certain,
        };
        let positions = &self.function.positions;
        let copies: Vec<_> =
            positions.ids().filter(|&id| positions[id] == positions[reader]).collect();
        let operand = |register| {
            let found = writers::find(self.function, &copies, register, |id| self.is_decoded(id));
            OperandWriters {
                register: register.to_string(),
                writers: found.instructions.into_values().map(writer).collect(),
                from_entry: found.from_entry,
            }
        };
        writers::registers_read(&self.function.instructions[reader])
            .into_iter()
            .map(operand)
            .collect()
    }
}
