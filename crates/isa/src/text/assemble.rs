//! Lays out the statements of one function as the assembler would: instructions, and data that encodes them.

use std::ops::Range;

use gfxlens_asm::directives::{self, Emits};
use gfxlens_asm::{Kind, Statement, StatementId};

use super::data::{self, Alignment, Data};
use super::{Padding, Parser, Text, targets};
use crate::binary::unknown_word;
use crate::flow::Draft;
use crate::function::{Function, Gap, GapKind, Position};
use crate::instruction::Instruction;
use crate::table::Isa;

/// The header that stands between a version 2 kernel's label and its code.
const KERNEL_HEADER_BYTES: i64 = 256;

/// Stands for a stretch whose size is not known. It is further than any branch goes, and keeps any alignment.
const UNKNOWN_BYTES: i64 = 1 << 32;

/// The data of one function that is decoded. The rest is a gap, if it can run.
const MAX_DATA_BYTES: usize = 16 << 20;

/// A function's code before its branches are followed.
pub(super) struct Layout {
    pub draft: Draft,
    /// That of each instruction from the function's start, and then that of its end.
    pub offsets: Vec<i64>,
    /// Each label with its offset, in order.
    pub labels: Vec<(StatementId, i64)>,
}

struct Assembler<'t, 'a> {
    text: &'t Text<'a>,
    isa: &'static Isa,
    layout: Layout,
    /// Where `data` starts.
    offset: i64,
    /// `offset` is right modulo this.
    known_alignment_bytes: i64,
    /// What directives have emitted since the last instruction, and where each one's bytes start.
    data: Vec<u8>,
    data_starts: Vec<(usize, StatementId)>,
    /// The length of `data` without the padding at its end.
    unpadded_bytes: usize,
    room_bytes: usize,
    /// The assembler would refuse these lines even where they cannot run.
    refused: Vec<(StatementId, Gap)>,
}

pub(super) fn function(
    text: &Text<'_>,
    isa: &'static Isa,
    name: &str,
    range: Range<StatementId>,
) -> Function {
    let statements = || text.program.between(range.clone());
    // An undeclared function may start before any section is chosen.
    let is_declared = statements()
        .next()
        .is_some_and(|(_, first)| first.kind == Kind::Label && first.name == name);
    let first =
        statements().find(|(_, each)| each.kind == Kind::Instruction).filter(|_| !is_declared);
    let own = text.sections.at(first.map_or(range.start, |(at, _)| at));
    let is_own = |at| text.sections.at(at) == own;

    let count = statements().filter(|(_, each)| each.kind == Kind::Instruction).count();
    let mut assembler = Assembler {
        text,
        isa,
        layout: Layout {
            draft: Draft::with_capacity(count),
            offsets: Vec::with_capacity(count + 1),
            labels: Vec::new(),
        },
        offset: 0,
        known_alignment_bytes: data::alignment_before(text.program, range.start, is_own),
        data: Vec::new(),
        data_starts: Vec::new(),
        unpadded_bytes: 0,
        room_bytes: MAX_DATA_BYTES,
        refused: Vec::new(),
    };
    for (at, statement) in statements() {
        if is_own(at) {
            assembler.add(at, statement);
        } else if statement.kind == Kind::Instruction || is_words_in_code(text, at, statement) {
            // Other statements are left: a descriptor often lies in `.rodata` in the middle of its function.
            let name = statement.name;
            assembler.refuse(at, format!("{name} is not in its function's section or subsection"));
        }
    }
    assembler.finish()
}

fn is_words_in_code(text: &Text<'_>, at: StatementId, statement: Statement<'_>) -> bool {
    text.sections.is_code(text.sections.at(at))
        && matches!(directives::emits(statement.name), Some(Emits::Integers(_)))
}

impl Assembler<'_, '_> {
    fn add(&mut self, at: StatementId, statement: Statement<'_>) {
        match statement.kind {
            Kind::Label => self.layout.labels.push((at, self.offset + self.data.len() as i64)),
            Kind::Assignment => {}
            Kind::Instruction => match self.instruction(at, statement) {
                Ok(instruction) => {
                    self.decode_data();
                    self.push(at, instruction);
                }
                Err(cause) => self.refuse(at, cause),
            },
            Kind::Directive => match directives::emits(statement.name) {
                Some(Emits::Nothing) if statement.name == ".amd_kernel_code_t" => {
                    self.decode_data();
                    self.offset += KERNEL_HEADER_BYTES;
                }
                Some(Emits::Nothing) => {}
                Some(emits) => self.add_data(at, emits),
                None => self.refuse(at, format!("'{}' is no directive or macro", statement.name)),
            },
        }
    }

    fn instruction(
        &self,
        at: StatementId,
        statement: Statement<'_>,
    ) -> Result<Instruction, String> {
        let program = self.text.program;
        let evaluate = |expression: &str| program.value(expression, at);
        let parser = Parser { isa: self.isa, evaluate: &evaluate };
        let Statement { name, arguments, .. } = statement;
        parser.instruction(name, arguments).or_else(|cause| {
            let Some(encoded) = program.encoded(at) else { return Err(cause) };
            // Radeon GPU Analyzer has a syntax of its own, and gives the machine code beside it.
            let mut decoded = Instruction::unknown();
            if self.isa.decoder().decode(&encoded.bytes, &mut decoded) == Some(encoded.bytes.len())
            {
                return Ok(decoded);
            }
            // A disassembler also prints what the assembler refuses.
            parser
                .disassembled(name, arguments)
                .ok()
                .filter(|read| !read.is_symbolic())
                .ok_or(cause)
        })
    }

    fn add_data(&mut self, at: StatementId, emits: Emits) {
        match data::read(self.text.program, at, emits) {
            Ok(Data::Alignment(alignment)) => self.align(at, &alignment),
            Ok(Data::Bytes(bytes)) if bytes.len() <= self.room_bytes => {
                self.extend_data(at, &bytes);
                self.unpadded_bytes = self.data.len();
            }
            outcome => {
                let limit = MAX_DATA_BYTES >> 20;
                let cause =
                    outcome.err().unwrap_or(format!("the function has over {limit} MiB of data"));
                self.decode_data();
                self.push_gap(at, cause);
                (self.offset, self.known_alignment_bytes) = (self.offset + UNKNOWN_BYTES, 1);
            }
        }
    }

    fn extend_data(&mut self, at: StatementId, bytes: &[u8]) {
        self.room_bytes -= bytes.len();
        self.data_starts.push((self.data.len(), at));
        self.data.extend(bytes);
    }

    fn align(&mut self, at: StatementId, alignment: &Alignment) {
        let padding = alignment.padding(self.offset + self.data.len() as i64);
        let is_known = alignment.bytes <= self.known_alignment_bytes;
        if is_known && self.text.padding == Padding::Read && padding.len() <= self.room_bytes {
            return self.extend_data(at, &padding);
        }
        // To leave out nops can add a finding, but hide none.
        self.decode_data();
        if self.text.padding == Padding::Skipped && !alignment.pads_with_nops() {
            self.push_gap(at, "this alignment pads the code with something other than nops".into());
            self.offset -= i64::from(Instruction::unknown().size_bytes);
        }
        self.offset += padding.len() as i64;
        if !is_known {
            self.offset += UNKNOWN_BYTES;
            self.known_alignment_bytes = alignment.max_padding_bytes.map_or(alignment.bytes, |_| 1);
        }
    }

    fn decode_data(&mut self) {
        if self.data.is_empty() {
            return self.data_starts.clear();
        }
        let (data, starts) =
            (std::mem::take(&mut self.data), std::mem::take(&mut self.data_starts));
        let end = self.offset + data.len() as i64;
        for decoded in self.isa.disassemble(&data, 0) {
            let offset = decoded.address as usize;
            let (_, at) = starts[starts.partition_point(|start| start.0 <= offset) - 1];
            match decoded.instruction {
                Some(instruction) => self.push(at, instruction),
                None => self.push_gap(at, unknown_word(self.isa, &data[offset..])),
            }
            self.offset = end - (data.len() - offset) as i64 + i64::from(decoded.size_bytes);
        }
        self.unpadded_bytes = 0;
    }

    fn push(&mut self, at: StatementId, instruction: Instruction) {
        let Layout { draft, offsets, .. } = &mut self.layout;
        offsets.push(self.offset);
        self.offset += i64::from(instruction.size_bytes.max(4));
        draft.instructions.push(instruction);
        draft.positions.push(Position::Line(self.text.program.statement(at).origin.line));
        draft.statements.push(at);
    }

    fn push_gap(&mut self, at: StatementId, cause: String) {
        let position = Position::Line(self.text.program.statement(at).origin.line);
        let gap = Gap::new(position, GapKind::Undecoded, cause);
        self.layout.draft.gaps.push((self.layout.offsets.len(), gap));
        self.push(at, Instruction::unknown());
    }

    fn refuse(&mut self, at: StatementId, cause: String) {
        self.decode_data();
        self.push_gap(at, cause);
        self.refused.extend(self.layout.draft.gaps.last().map(|(_, gap)| (at, gap.clone())));
    }

    fn finish(mut self) -> Function {
        // That padding belongs to what follows the function.
        self.data.truncate(self.unpadded_bytes);
        self.decode_data();
        self.layout.offsets.push(self.offset);
        let counts_bytes = targets::resolve(self.text.program, &mut self.layout);
        let place = |at, gap: &mut Gap| {
            gap.statement = Some(at);
            gap.cause = self.text.program.error(at, std::mem::take(&mut gap.cause)).cause;
        };
        let mut function =
            Function { counts_bytes, ..self.layout.draft.finish_with(self.isa, place) };
        if !self.refused.is_empty() {
            let reached: foldhash::HashSet<_> = function.statements.iter().copied().collect();
            for (at, mut gap) in self.refused.into_iter().filter(|(at, _)| !reached.contains(at)) {
                place(at, &mut gap);
                function.gaps.push(gap);
            }
        }
        function
    }
}
