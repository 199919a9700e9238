//! A function as rows: what the analyses see of it, and between that the words which no path reaches.

use gfxlens_isa::{
    Flags, Flow, Frame, Function, GapKind, InstId, Instruction, Isa, PcRelative, Position, Reader,
};
use gfxlens_object::FunctionBytes;

use super::lines::Lines;
use super::module::Functions;
use super::spelling::{self, push_fill, push_label, push_raw, runs};
use super::texts::Texts;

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

impl<'a> Row<'a> {
    fn plain(position: Position, size_bytes: u64, id: Option<InstId>, text: &'a str) -> Self {
        Self {
            position,
            size_bytes,
            id,
            label: None,
            text,
            is_decoded: true,
            is_padding: false,
            callee: None,
        }
    }
}

pub(crate) struct Code<'a> {
    pub function: &'a Function,
    reader: &'a Reader<'a>,
    pub lines: Lines,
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

/// `pairs` are in the order of their addresses.
fn value_at<T: Copy>(pairs: &[(u64, T)], address: u64) -> Option<T> {
    Some(pairs[pairs.binary_search_by_key(&address, |pair| pair.0).ok()?].1)
}

fn set_label(label: &mut String, address: u64) -> &str {
    label.clear();
    push_label(label, address);
    label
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
                let target = instruction.target_from(address);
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

    /// A row that is more than the plain text of a reached instruction.
    fn special_row(
        &self,
        (address, size_bytes): (u64, u8),
        instruction: Option<&Instruction>,
        id: Option<InstId>,
        [text, label]: &mut [String; 2],
        visit: &mut impl FnMut(&Row<'_>),
    ) {
        text.clear();
        let has_label = |address: &u64| self.labels.binary_search(address).is_ok();
        let target = value_at(&self.branches, address).filter(has_label);
        match instruction {
            Some(instruction) => {
                self.isa.print(instruction, target.map(|target| set_label(label, target)), text)
            }
            None => push_raw(text, self.bytes_at(address)),
        }
        visit(&Row {
            position: Position::Address(address),
            size_bytes: size_bytes.into(),
            id,
            label: has_label(&address).then(|| set_label(label, address)),
            text,
            is_decoded: instruction.is_some(),
            is_padding: false,
            callee: value_at(&self.callees, address),
        });
    }

    /// The addresses of the rows that may be special, in order.
    fn special_addresses(&self, code: &Code<'_>) -> Vec<u64> {
        let mut addresses = self.labels.clone();
        addresses.extend(self.branches.iter().map(|branch| branch.0));
        addresses.extend(self.callees.iter().map(|callee| callee.0));
        addresses.extend(self.dead.iter().map(|each| each.address));
        addresses.extend(code.unknown.iter().copied().map(address_of));
        addresses.sort();
        addresses
    }

    fn rows(&self, code: &Code<'_>, texts: &mut Texts, visit: &mut impl FnMut(&Row<'_>)) {
        let mut buffers = [String::new(), String::new()];
        let mut dead = self.dead.iter().peekable();
        let mut special = self.special_addresses(code).into_iter();
        let mut next_special = 0;
        for &id in &code.distinct {
            let (position, instruction) =
                (code.function.positions[id], &code.function.instructions[id]);
            let (address, size_bytes) = (address_of(position), instruction.size_bytes);
            if address < next_special
                && let Some(text) = texts.get(instruction, self.bytes_at(address))
            {
                visit(&Row::plain(position, size_bytes.into(), Some(id), text));
                continue;
            }
            while let Some(each) = dead.next_if(|each| each.address < address) {
                let place = (each.address, each.size_bytes);
                self.special_row(place, each.instruction.as_ref(), None, &mut buffers, visit);
            }
            let known = Some(instruction).filter(|_| code.is_decoded(id));
            self.special_row((address, size_bytes), known, Some(id), &mut buffers, visit);
            if next_special <= address {
                next_special = special.find(|&next| next > address).unwrap_or(u64::MAX);
            }
        }
        for each in dead {
            let place = (each.address, each.size_bytes);
            self.special_row(place, each.instruction.as_ref(), None, &mut buffers, visit);
        }

        let [mut text, _] = buffers;
        let mut address = self.code.address.wrapping_add(self.padding_start as u64);
        for (count, word) in runs(self.code.bytes.get(self.padding_start..).unwrap_or_default()) {
            text.clear();
            push_fill(&mut text, count, word);
            let size_bytes = 4 * count as u64;
            let row = Row::plain(Position::Address(address), size_bytes, None, &text);
            visit(&Row { is_padding: true, ..row });
            address = address.wrapping_add(size_bytes);
        }
    }
}

impl<'a> Code<'a> {
    /// `machine_code` is `None` for a listing.
    pub(super) fn new(
        reader: &'a Reader<'a>,
        function: &'a Function,
        lines: Lines,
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
            lines,
            binary: machine_code
                .map(|(isa, code)| Binary::new(isa, code, function, &distinct, functions)),
            distinct,
            unknown,
        }
    }

    /// Visits the rows in order. Of a listing, only the instructions that can be reached are rows.
    pub fn rows(&self, mut visit: impl FnMut(&Row<'_>)) {
        if let Some(binary) = &self.binary {
            return Texts::with(binary.isa, |texts| binary.rows(self, texts, &mut visit));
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
        self.lines.frames.get(self.lines.index(id)?)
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
