//! Where the branches and calls of a listing go: to a label, or a number of bytes away.

use std::cell::OnceCell;

use foldhash::HashMap;
use gfxlens_asm::{Kind, Program, StatementId};

use super::assemble::Layout;
use crate::binary::target_offset;
use crate::flow::{self, Target};
use crate::opcode::Flags;
use crate::operand::Name;

/// An address moves with the function, and an offset does not. Any distance tells them apart.
const TRIAL_SHIFT_BYTES: i64 = 1 << 20;

struct Resolver<'a> {
    program: &'a Program,
    layout: &'a Layout,
    /// The labels that are numbers, each with its statements.
    numbered: HashMap<&'a str, Vec<StatementId>>,
    /// The instruction at each address that a pasted disassembly states.
    by_address: OnceCell<HashMap<u64, usize>>,
}

/// Fills in the draft's targets, and says whether any depends on the sizes of instructions.
pub(super) fn resolve(program: &Program, layout: &mut Layout) -> bool {
    let mut numbered: HashMap<&str, Vec<StatementId>> = HashMap::default();
    for &(at, _) in &layout.labels {
        let name = program.statement(at).name;
        if name.starts_with(|c: char| c.is_ascii_digit()) {
            numbered.entry(name).or_default().push(at);
        }
    }
    let resolver = Resolver { program, layout, numbered, by_address: OnceCell::new() };
    let mut counts_bytes = false;
    let branches = layout.draft.instructions.iter().enumerate();
    let branches = branches.filter(|(_, each)| each.is(Flags::BRANCH | Flags::CALL));
    let target = |(index, _)| {
        let target = resolver.by_label(index).unwrap_or_else(|| {
            let target = resolver.by_bytes(index);
            counts_bytes |= matches!(target, Target::Inside(_));
            target
        });
        (index, target)
    };
    let targets = branches.map(target).collect();
    layout.draft.targets = targets;
    counts_bytes
}

impl<'a> Resolver<'a> {
    fn statement(&self, index: usize) -> StatementId {
        self.layout.draft.statements[index]
    }

    /// Empty for an instruction that is written as data.
    fn operands(&self, index: usize) -> &'a str {
        let statement = self.program.statement(self.statement(index));
        if statement.kind == Kind::Instruction { statement.arguments } else { "" }
    }

    /// The last operand, which a call has behind its registers.
    fn target_text(&self, index: usize) -> &'a str {
        let (text, opcode) = (self.operands(index), self.layout.draft.instructions[index].opcode);
        let after_registers = text
            .split_once(']')
            .or(text.split_once([',', ' ']))
            .filter(|_| opcode.operands.len() > 1);
        after_registers.map_or(text, |(_, rest)| rest.trim_start_matches([',', ' ', '\t']))
    }

    fn label_offset(&self, label: StatementId) -> Option<i64> {
        let labels = &self.layout.labels;
        Some(labels[labels.binary_search_by_key(&label, |each| each.0).ok()?].1)
    }

    /// The place of the label `name`, as the statement `at` means it.
    fn label(&self, name: &str, at: StatementId) -> Option<Target> {
        // `1b` and `1f` are the nearest `1:` backwards and forwards.
        let numbered = || {
            let labels = self.numbered.get(name.strip_suffix(['b', 'f'])?)?;
            let after = labels.partition_point(|&label| label < at);
            labels.get(if name.ends_with('b') { after.checked_sub(1)? } else { after }).copied()
        };
        let offset = self.label_offset(self.program.label(name).or_else(numbered)?)?;
        // A label may stand behind the padding at the function's end.
        Some(self.at_offset(offset.min(*self.layout.offsets.last()?)))
    }

    fn by_label(&self, index: usize) -> Option<Target> {
        let instructions = &self.layout.draft.instructions;
        if instructions[index].opcode.has(Name::Target) {
            return self.label(self.target_text(index).trim_matches('"'), self.statement(index));
        }
        // A long branch names its label in the arithmetic behind its `s_getpc`.
        let start = flow::get_pc_before(instructions, index).unwrap_or(index);
        (start..=index).find_map(|index| {
            gfxlens_asm::names(self.operands(index))
                .find_map(|name| self.label(name, self.statement(index)))
        })
    }

    fn by_bytes(&self, index: usize) -> Target {
        let (instructions, offsets) = (&self.layout.draft.instructions, &self.layout.offsets);
        let (at, text) = (self.statement(index), self.target_text(index));
        let size = |index: usize| i64::from(instructions[index].size_bytes);
        let stated = |index| Some(self.program.encoded(self.statement(index))?.address as i64);
        let has_addresses = stated(index).is_some();
        let end = |index: usize| {
            let start = if has_addresses { stated(index).unwrap_or(0) } else { offsets[index] };
            start.wrapping_add(size(index))
        };
        let at_place = |place: i64| {
            if has_addresses { self.at_address(place as u64) } else { self.at_offset(place) }
        };
        if text.is_empty() || !instructions[index].opcode.has(Name::Target) {
            return target_offset(instructions, end, index).map_or(Target::Unknown, at_place);
        }
        let value = |shift: i64| {
            let own = |statement| (statement == at).then_some(offsets[index]);
            self.program
                .address(text, at, &|label| Some(own(label).or(self.label_offset(label))? + shift))
        };
        match (value(0), value(TRIAL_SHIFT_BYTES)) {
            (Ok(dwords @ -0x8000..=0xffff), Ok(shifted)) if shifted == dwords => {
                at_place(end(index).wrapping_add(4 * i64::from(dwords as i16)))
            }
            (Ok(offset), Ok(shifted)) if shifted.wrapping_sub(offset) == TRIAL_SHIFT_BYTES => {
                self.at_offset(offset)
            }
            (Ok(_), _) => Target::Unknown,
            (Err(_), _) => Target::Undefined,
        }
    }

    fn at_offset(&self, offset: i64) -> Target {
        let Layout { offsets, draft, .. } = self.layout;
        match offsets.binary_search(&offset) {
            Ok(index) => Target::Inside(index),
            Err(index) if index == offsets.len() || offset < 0 => Target::Outside,
            // It is before padding that was not read.
            Err(0) => Target::Inside(0),
            Err(index)
                if offset
                    == offsets[index - 1] + i64::from(draft.instructions[index - 1].size_bytes) =>
            {
                Target::Inside(index)
            }
            Err(_) => Target::Between,
        }
    }

    fn at_address(&self, address: u64) -> Target {
        let all = self.by_address.get_or_init(|| {
            let statements = self.layout.draft.statements.iter().enumerate().rev();
            statements
                .filter_map(|(index, &at)| Some((self.program.encoded(at)?.address, index)))
                .collect()
        });
        all.get(&address).map_or(Target::Outside, |&index| Target::Inside(index))
    }
}
