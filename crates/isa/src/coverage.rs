//! The code that no function's entry leads to. It may run all the same, as a callee without a symbol does.

use std::ops::Range;

use foldhash::HashSet;
use gfxlens_asm::{Kind, Program, StatementId};
use gfxlens_object::FunctionBytes;

use crate::function::Function;
use crate::layout::padding_start;
use crate::reader::NonCode;
use crate::text::quoted_line;

/// The instructions of some functions of one listing or code object.
#[derive(Default)]
pub struct Reached {
    statements: HashSet<StatementId>,
    /// As DWARF counts them, which tells the sections of a relocatable file apart.
    addresses: Vec<Range<u64>>,
}

impl Reached {
    /// Adds those of `function`.
    pub fn add(&mut self, function: &Function) {
        self.statements.extend(function.statements.iter());
        for (position, instruction) in function.positions.iter().zip(&function.instructions) {
            let Some(address) = position.address() else { return };
            let start = address.wrapping_add(function.dwarf_offset);
            let end = start.saturating_add(instruction.size_bytes.into());
            match self.addresses.last_mut() {
                Some(last) if last.end == start => last.end = end,
                _ => self.addresses.push(start..end),
            }
        }
    }

    /// Each other instruction, behind the labels that lead to it.
    pub(crate) fn rest_of_listing(&self, program: &Program) -> Vec<NonCode> {
        // What counts only if more than padding follows it.
        let (mut found, mut held) = (Vec::new(), Vec::new());
        for (at, each) in program.statements() {
            match each.kind {
                Kind::Instruction if self.statements.contains(&at) => held.clear(),
                Kind::Label if each.name.starts_with(".Ltmp") => {}
                Kind::Label => held.push(each),
                Kind::Instruction if matches!(each.name, "s_nop" | "s_code_end") => held.push(each),
                Kind::Instruction => found.extend(held.drain(..).chain([each])),
                Kind::Directive | Kind::Assignment => {}
            }
        }
        let lines = found.iter().map(|each| (each.origin.line, each.name, each.arguments));
        lines
            .filter_map(|(line, name, rest)| quoted_line(line, &format!("{name} {rest}")))
            .collect()
    }

    /// Each run of other bytes.
    pub(crate) fn rest_of_sections(mut self, sections: &[FunctionBytes<'_>]) -> Vec<NonCode> {
        self.addresses.sort_by_key(|range| range.start);
        let mut found = Vec::new();
        for section in sections {
            let offset = |address: u64| {
                address.saturating_sub(section.dwarf_address).min(section.bytes.len() as u64)
                    as usize
            };
            let first = self.addresses.partition_point(|range| range.start < section.dwarf_address);
            let inside = self.addresses[first..].iter().map(|it| offset(it.start)..offset(it.end));
            let (end, mut next) = (section.bytes.len(), 0);
            for reached in
                inside.take_while(|range| range.start < end).chain(std::iter::once(end..end))
            {
                let run = section.bytes.get(next..reached.start).unwrap_or_default();
                let content = run[..padding_start(run)].to_vec();
                if !content.is_empty() {
                    let name = format!("{:#x}", section.address.wrapping_add(next as u64));
                    found.push(NonCode { line: None, name, content });
                }
                next = next.max(reached.end);
            }
        }
        found
    }
}
