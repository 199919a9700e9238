//! What makes an instruction itself, wherever it stands.
//!
//! Mostly that is the [`Instruction`]. An identity adds what that cannot know: what its symbols mean, and
//! the bits that it does not use. So identities can be compared only between two listings, or between two
//! code objects.

use std::hash::{Hash, Hasher};
use std::io::Write;

use gfxlens_object::{Fault, MachineCode};

use crate::flow::MAX_PC_SEQUENCE_INSTRUCTIONS;
use crate::function::{Function, Position};
use crate::id::{IdVec, InstId};
use crate::instruction::Instruction;
use crate::opcode::{Flags, Role};
use crate::operand::{Form, Name, Value};
use crate::register::Register;
use crate::text::Text;

/// Equal only for instructions that do the same.
#[derive(Clone, Debug)]
pub struct Identity<'a> {
    instruction: &'a Instruction,
    /// The instruction without an operand that depends on its address. Few need such a copy.
    without_address: Option<Box<Instruction>>,
    rest: Vec<u8>,
}

impl<'a> Identity<'a> {
    fn of(instruction: &'a Instruction) -> Self {
        Self { instruction, without_address: None, rest: Vec::new() }
    }

    fn forget(&mut self, name: Name) {
        let copy = self.without_address.insert(self.instruction.clone().into());
        copy.operands.retain(|operand| operand.name != name);
    }

    fn key(&self) -> (&Instruction, &[u8]) {
        (self.without_address.as_deref().unwrap_or(self.instruction), &self.rest)
    }
}

impl PartialEq for Identity<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key()
    }
}

impl Eq for Identity<'_> {}

impl Hash for Identity<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.key().hash(state);
    }
}

/// The nearest `s_getpc` on whose result the instruction at `at` may be working.
fn get_pc_before(function: &Function, at: InstId) -> Option<InstId> {
    let mut earlier = at.saturating_sub(MAX_PC_SEQUENCE_INSTRUCTIONS).until(at);
    earlier.rfind(|&earlier| function.instructions[earlier].is(Flags::GET_PC))
}

pub(crate) fn of_text<'a>(text: &Text<'_>, function: &'a Function, at: InstId) -> Identity<'a> {
    let instruction = &function.instructions[at];
    let mut identity = Identity::of(instruction);
    // Where a branch goes is a matter of the blocks.
    let is_branch = instruction.is(Flags::BRANCH) && instruction.opcode.has(Name::Target);
    let is_whole = !instruction.is_symbolic()
        && !instruction.is(Flags::GRAPHICS)
        && instruction.opcode.operands.iter().all(|spec| spec.role != Role::Other);
    if is_branch || is_whole {
        return identity;
    }
    let statement = function.statements[at];
    let is_word = |c: char| c.is_alphanumeric() || matches!(c, '_' | '.' | '$');
    for token in text.program.statement(statement).arguments.split_inclusive(|c| !is_word(c)) {
        let (word, mark) = token.split_at(token.trim_end_matches(|c| !is_word(c)).len());
        match gfxlens_asm::integer(word) {
            Some(number) => identity.rest.extend(number.to_string().bytes()),
            None => identity.rest.extend(word.bytes()),
        }
        identity.rest.extend(mark.trim().bytes());
    }
    // The addend of a relocation states its distance from the `s_getpc`.
    let get_pc = get_pc_before(function, at).filter(|_| instruction.is_symbolic());
    let between = &function.instructions[get_pc.unwrap_or(at)..at];
    identity.rest.extend(between.iter().map(|each| each.size_bytes));
    identity
        .rest
        .extend(text.context(statement, get_pc.map(|get_pc| function.statements[get_pc])).bytes());
    identity
}

/// For each instruction of the function `name`.
pub(crate) fn of_binary<'a>(
    code: &MachineCode<'_>,
    name: &str,
    function: &'a Function,
) -> Result<IdVec<InstId, Identity<'a>>, Fault> {
    let (bytes, relocations) = (code.function(name)?, code.relocations(name)?);
    let identity = |(at, instruction): (InstId, &'a Instruction)| {
        let mut identity = Identity::of(instruction);
        let Position::Address(address) = function.positions[at] else { return identity };
        let end = address.saturating_add(instruction.size_bytes.into());
        let get_pc = get_pc_before(function, at);
        let pc = get_pc.and_then(|get_pc| function.positions[get_pc].address());
        let own: Vec<_> = relocations.range(address..end).collect();
        let distance =
            get_pc.and_then(|get_pc| added_to_pc(&function.instructions[get_pc..at], instruction));
        match pc.zip(distance).filter(|_| own.is_empty()) {
            // Where a branch goes is a matter of the blocks.
            _ if instruction.is(Flags::BRANCH) && instruction.opcode.has(Name::Target) => {
                identity.forget(Name::Target);
            }
            _ if instruction.is(Flags::BRANCH) && instruction.integer(Name::Src0).is_some() => {
                identity.forget(Name::Src0)
            }
            // Once linked, the distance to a symbol changes with any instruction in between.
            Some((pc, distance)) => {
                identity.forget(Name::Src1);
                let target = pc.wrapping_add(4).wrapping_add_signed(distance);
                identity.rest.extend(code.describe(target, name).bytes());
            }
            None => {
                let offset = address.wrapping_sub(bytes.address) as usize;
                let rest = bytes.bytes.get(offset..).unwrap_or_default();
                identity.rest.extend(rest.iter().take(instruction.size_bytes.into()));
            }
        }
        for (place, relocation) in own {
            // Writing to memory cannot fail.
            let _ =
                write!(identity.rest, " {relocation} {:?}", pc.map(|pc| place.wrapping_sub(pc)));
        }
        identity
    };
    Ok(function.instructions.entries().map(identity).collect())
}

/// The literal that `add` adds to the low dword of the result of the `s_getpc` that `earlier` starts with.
fn added_to_pc(earlier: &[Instruction], add: &Instruction) -> Option<i64> {
    let is_add = add.mnemonic().starts_with("s_add_") && !add.mnemonic().contains("_ci_");
    let (get_pc, between) = earlier.split_first()?;
    let low = Register { count: 1, ..get_pc.register(Name::Dst)? };
    // From gfx12 on, the high dword is sign-extended first.
    let is_of_pc = add.register(Name::Src0)?.first == low.first
        && !between.iter().any(|each| each.writes(low));
    let literal =
        add.operands.iter().find(|each| each.name == Name::Src1 && each.form != Form::Direct)?;
    match literal.value {
        Value::Integer(distance) if is_add && is_of_pc => Some(distance),
        _ => None,
    }
}
