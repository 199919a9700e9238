//! A function as rows: what the analyses see of it, and between that the words which no path reaches.

use std::collections::BTreeMap;

use gfxlens_isa::{
    Flags, Flow, Frame, Function, GapKind, IdVec, InstId, Instruction, Isa, PcRelative, Position,
    Reader,
};
use gfxlens_object::FunctionBytes;

use super::module::Functions;
use super::spelling::{self, push_fill, push_label, push_raw, runs};
use crate::sources::Sources;

/// One line of code. Its texts last until the next row.
pub(crate) struct Row<'a> {
    pub position: Position,
    /// 0 in a listing.
    pub size_bytes: u64,
    /// `None` if no path reaches it. Of a subroutine's copies, the first.
    pub id: Option<InstId>,
    pub label: Option<&'a str>,
    pub text: &'a str,
    pub is_decoded: bool,
    pub is_padding: bool,
    /// The function whose address it computes.
    pub callee: Option<&'a str>,
}

pub(crate) struct Code<'a> {
    pub function: &'a Function,
    reader: &'a Reader<'a>,
    /// The source line of each instruction. It is empty if none has any.
    frames: IdVec<InstId, Option<Frame>>,
    /// The reached instructions by position, each position once. The function itself has a copy of a
    /// subroutine behind each call of that.
    pub(super) distinct: Vec<InstId>,
    binary: Option<Binary<'a>>,
    /// Of the reached instructions that are not understood, in order.
    unknown: Vec<Position>,
}

/// What only a code object has.
struct Binary<'a> {
    isa: &'static Isa,
    code: FunctionBytes<'a>,
    /// The words that no path reaches, in order, without the padding at the end.
    dead: Vec<gfxlens_isa::Decoded>,
    /// The offset of that padding.
    padding_start: usize,
    /// Each branch's address with its target, in order.
    branches: Vec<(u64, u64)>,
    /// The targets that are the start of a row, in order.
    labels: Vec<u64>,
    /// Each address at which that of another function is computed, in order.
    callees: Vec<(u64, &'a str)>,
}

#[inline]
fn address_of(position: Position) -> u64 {
    match position {
        Position::Address(address) => address,
        Position::Line(_) => 0,
    }
}

/// `instructions`, which are in the function's order, by position and without the later copies.
pub(super) fn distinct(
    function: &Function,
    instructions: impl Iterator<Item = InstId>,
) -> Vec<InstId> {
    let mut distinct = Vec::from_iter(instructions);
    if function.has_subroutines {
        distinct.sort_by_key(|&id| function.positions[id]);
        distinct.dedup_by_key(|id| function.positions[*id]);
    }
    distinct
}

/// Where its jumps go and its loops start.
fn jump_targets(function: &Function) -> impl Iterator<Item = Position> {
    let jumps = function.blocks.iter().filter_map(|block| match function.flows[block.last()] {
        Flow::Jump(target) | Flow::Branch(target) => Some(target),
        _ => None,
    });
    let headers =
        function.loops.iter().map(|found| function.blocks[found.header].instructions.start);
    jumps.chain(headers).map(|id| function.positions[id])
}

impl<'a> Binary<'a> {
    fn new(
        isa: &'static Isa,
        code: FunctionBytes<'a>,
        function: &Function,
        distinct: &[InstId],
        functions: &'a Functions<'a>,
    ) -> Self {
        let offset_of = |address: u64| address.wrapping_sub(code.address) as usize;
        let decode_from = |offset: usize| {
            let rest = code.bytes.get(offset..).unwrap_or_default();
            isa.disassemble(rest, code.address.wrapping_add(offset as u64))
        };
        let (mut dead, mut branches, mut end) = (Vec::new(), Vec::new(), 0);
        let mut decode_until = |end: &mut usize, limit: usize| {
            for decoded in decode_from(*end).take_while(|each| offset_of(each.address) < limit) {
                *end = offset_of(decoded.address) + usize::from(decoded.size_bytes);
                dead.push(decoded);
            }
        };
        let placed =
            |&id: &InstId| (address_of(function.positions[id]), &function.instructions[id]);
        for (address, instruction) in distinct.iter().map(placed) {
            if end < offset_of(address) {
                decode_until(&mut end, offset_of(address));
            }
            if instruction.is(Flags::BRANCH | Flags::CALL) {
                let target = decode_from(offset_of(address)).next().and_then(|each| each.target);
                branches.extend(target.map(|target| (address, target)));
            }
            end = offset_of(address) + usize::from(instruction.size_bytes);
        }
        decode_until(&mut end, isa.padding_start(code.bytes));
        branches.extend(dead.iter().filter_map(|each| Some((each.address, each.target?))));
        branches.sort_unstable();

        let starts_row = |&target: &u64| {
            distinct.binary_search_by_key(&target, |id| placed(id).0).is_ok()
                || dead.binary_search_by_key(&target, |each| each.address).is_ok()
        };
        let mut labels: Vec<u64> =
            branches.iter().map(|branch| branch.1).filter(starts_row).collect();
        // The target of a long branch shows only in the flow.
        labels.extend(jump_targets(function).map(address_of));
        labels.sort_unstable();
        labels.dedup();

        let mut callees = Vec::new();
        if function.flows.contains(&Flow::Call) {
            let found = PcRelative::find(distinct.iter().map(placed));
            let named = |(carrier, target)| Some((carrier, functions.callee_at(target)?));
            callees.extend(found.iter().filter_map(|found| named(found.sum?)));
            callees.sort_unstable();
        }
        Self { isa, code, dead, padding_start: end, branches, labels, callees }
    }

    fn bytes_at(&self, address: u64) -> &'a [u8] {
        self.code.bytes.get(address.wrapping_sub(self.code.address) as usize..).unwrap_or_default()
    }

    fn rows(&self, code: &Code<'_>, visit: &mut impl FnMut(&Row<'_>)) {
        let (mut text, mut label) = (String::new(), String::new());
        let mut branches = self.branches.iter().peekable();
        let mut labels = self.labels.iter().peekable();
        let mut callees = self.callees.iter().peekable();
        let mut row = |address: u64, size_bytes: u64, instruction: Option<&Instruction>, id| {
            text.clear();
            let target = branches.next_if(|branch| branch.0 == address).map(|branch| branch.1);
            match (instruction, target) {
                (Some(instruction), Some(target)) if self.labels.binary_search(&target).is_ok() => {
                    label.clear();
                    push_label(&mut label, target);
                    self.isa.print(instruction, Some(&label), &mut text);
                }
                (Some(instruction), _) => self.isa.print(instruction, None, &mut text),
                (None, _) => push_raw(&mut text, self.bytes_at(address)),
            }
            let has_label = labels.next_if_eq(&&address).is_some();
            if has_label {
                label.clear();
                push_label(&mut label, address);
            }
            visit(&Row {
                position: Position::Address(address),
                size_bytes,
                id,
                label: has_label.then_some(&label),
                text: &text,
                is_decoded: instruction.is_some(),
                is_padding: false,
                callee: callees.next_if(|callee| callee.0 == address).map(|callee| callee.1),
            });
        };
        let mut dead = self.dead.iter().peekable();
        for &id in &code.distinct {
            let (address, instruction) =
                (address_of(code.function.positions[id]), &code.function.instructions[id]);
            while let Some(each) = dead.next_if(|each| each.address < address) {
                row(each.address, each.size_bytes.into(), each.instruction.as_ref(), None);
            }
            let known = Some(instruction).filter(|_| code.is_decoded(id));
            row(address, instruction.size_bytes.into(), known, Some(id));
        }
        dead.for_each(|each| {
            row(each.address, each.size_bytes.into(), each.instruction.as_ref(), None)
        });

        let mut address = self.code.address.wrapping_add(self.padding_start as u64);
        for (count, word) in runs(self.code.bytes.get(self.padding_start..).unwrap_or_default()) {
            text.clear();
            push_fill(&mut text, count, word);
            let size_bytes = 4 * count as u64;
            visit(&Row {
                position: Position::Address(address),
                size_bytes,
                id: None,
                label: None,
                text: &text,
                is_decoded: true,
                is_padding: true,
                callee: None,
            });
            address = address.wrapping_add(size_bytes);
        }
    }
}

impl<'a> Code<'a> {
    /// `machine_code` is `None` for a listing.
    pub(super) fn new(
        reader: &'a Reader<'a>,
        function: &'a Function,
        sources: &Sources<'_>,
        machine_code: Option<(&'static Isa, FunctionBytes<'a>)>,
        functions: &'a Functions<'a>,
    ) -> Self {
        let undecoded = function.gaps.iter().filter(|gap| gap.kind == GapKind::Undecoded);
        let mut unknown: Vec<_> = undecoded.map(|gap| gap.position).collect();
        unknown.sort_unstable();
        let distinct = distinct(function, function.instructions.ids());
        Self {
            function,
            reader,
            frames: match functions.may_have_source_lines {
                true => function.instructions.ids().map(|id| sources.frame(id)).collect(),
                false => IdVec::default(),
            },
            binary: machine_code
                .map(|(isa, code)| Binary::new(isa, code, function, &distinct, functions)),
            distinct,
            unknown,
        }
    }

    /// Visits the rows in order. Of a listing, only the instructions that can be reached are rows.
    pub fn rows(&self, mut visit: impl FnMut(&Row<'_>)) {
        if let Some(binary) = &self.binary {
            return binary.rows(self, &mut visit);
        }
        let function = self.function;
        let mut targets = Vec::from_iter(jump_targets(function));
        targets.sort_unstable();
        for &id in &self.distinct {
            let position = function.positions[id];
            let is_target = targets.binary_search(&position).is_ok();
            visit(&Row {
                position,
                size_bytes: 0,
                id: Some(id),
                label: is_target.then(|| self.label(id)).as_deref(),
                text: &self.text(id),
                is_decoded: self.is_decoded(id),
                is_padding: false,
                callee: None,
            });
        }
    }

    pub fn is_listing(&self) -> bool {
        self.binary.is_none()
    }

    #[inline]
    pub fn frame(&self, id: InstId) -> Option<&Frame> {
        self.frames.get(id)?.as_ref()
    }

    /// In the file that most of `instructions` come from, the lowest of their lines and the highest.
    pub(super) fn line_range<I: Iterator<Item = InstId>>(
        &self,
        instructions: impl FnOnce() -> I,
    ) -> Option<(Frame, u32)> {
        self.frames.first()?;
        let mut files: BTreeMap<&str, (usize, u32, u32)> = BTreeMap::new();
        for &Frame { ref file, line } in instructions().filter_map(|id| self.frame(id)) {
            let (count, lowest, highest) = files.entry(file).or_insert((0, line, line));
            (*count, *lowest, *highest) = (*count + 1, line.min(*lowest), line.max(*highest));
        }
        let (file, (_, line, highest)) = files.into_iter().max_by_key(|(_, (count, ..))| *count)?;
        Some((Frame { file: file.into(), line }, highest))
    }

    #[inline]
    pub(super) fn is_decoded(&self, id: InstId) -> bool {
        self.unknown.binary_search(&self.function.positions[id]).is_err()
    }

    pub(super) fn label(&self, id: InstId) -> String {
        let address = self.function.positions[id].address();
        address.map_or_else(|| self.reader.label(self.function, id), spelling::label)
    }

    /// An instruction on its own, out of the order of the rows.
    pub(super) fn text(&self, id: InstId) -> String {
        if let Some(binary) = self.binary.as_ref().filter(|_| !self.is_decoded(id)) {
            let mut text = String::new();
            push_raw(&mut text, binary.bytes_at(address_of(self.function.positions[id])));
            return text;
        }
        let spelling = self.reader.spelling(self.function, id);
        spelling.split_whitespace().collect::<Vec<_>>().join(" ")
    }

    /// The addresses of the words that are no instructions and that no path reaches.
    pub(super) fn unknown_dead_words(&self) -> impl Iterator<Item = u64> {
        let dead = self.binary.iter().flat_map(|binary| &binary.dead);
        dead.filter(|each| each.instruction.is_none()).map(|each| each.address)
    }
}
