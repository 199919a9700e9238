//! What makes an instruction itself, wherever it stands.
//!
//! Mostly that is the [`Instruction`]. An identity adds what that cannot know: what its symbols mean, and
//! the bits that it does not use. So identities can be compared only between two listings, or between two
//! code objects.

use std::hash::{Hash, Hasher};
use std::io::Write;

use gfxlens_object::{Fault, MachineCode};
use smallvec::SmallVec;

use crate::flow::MAX_PC_SEQUENCE_INSTRUCTIONS;
use crate::function::{Flow, Function, Position};
use crate::id::{IdVec, InstId};
use crate::instruction::Instruction;
use crate::layout::is_only_prefetched;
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
    /// What its symbols mean.
    rest: Vec<u8>,
    /// In machine code, its bytes.
    encoding: SmallVec<[u8; 16]>,
}

/// Equal only for operations that differ at most in the numbers of their registers and in their encoding.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Shape<'a>(Instruction, &'a [u8]);

impl<'a> Identity<'a> {
    fn of(instruction: &'a Instruction) -> Self {
        Self { instruction, without_address: None, rest: Vec::new(), encoding: SmallVec::new() }
    }

    /// That of `operation`, which is the instruction or a half of it. `is_renamable` says which registers
    /// lose their numbers.
    pub fn shape(
        &self,
        operation: &Instruction,
        is_renamable: impl Fn(Register) -> bool,
    ) -> Shape<'_> {
        let operation = self.without_address.as_deref().unwrap_or(operation);
        let mut plain = operation.in_long_encoding().unwrap_or_else(|| operation.clone());
        for operand in &mut plain.operands {
            if let Value::Register(register) = &mut operand.value
                && is_renamable(*register)
            {
                register.first = 0;
            }
        }
        Shape(plain, &self.rest)
    }

    /// Whether two words of machine code with the same opcode, which is no pair, differ outside their operands.
    pub fn differs_in_unused_bits(&self, other: &Self) -> bool {
        let (opcode, is_pair) = (self.instruction.opcode, self.instruction.dual.is_some());
        let is_comparable = !is_pair && opcode.number == other.instruction.opcode.number;
        let rest = |of: &Self| opcode.isa?.decoder().without_operands(&of.encoding, opcode);
        is_comparable && rest(self).zip(rest(other)).is_some_and(|(own, others)| own != others)
    }

    fn forget(&mut self, name: Name) {
        let copy = self.without_address.insert(self.instruction.clone().into());
        copy.operands.retain(|operand| operand.name != name);
    }

    fn key(&self) -> (&Instruction, &[u8], &[u8]) {
        (self.without_address.as_deref().unwrap_or(self.instruction), &self.rest, &self.encoding)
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
                identity.encoding.extend(rest.iter().copied().take(instruction.size_bytes.into()));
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

/// A read of the program counter, or a call by distance, whose aim no identity states. It may aim elsewhere
/// once any code has moved. `code` is that of a code object, with the function's name.
pub(crate) fn unfollowed_address(
    function: &Function,
    code: Option<(&MachineCode<'_>, &str)>,
) -> Result<Option<InstId>, Fault> {
    let instructions = &function.instructions;
    let is_candidate = |&at: &InstId| {
        instructions[at].is(Flags::GET_PC)
            || (function.flows[at] == Flow::Call
                && instructions[at].integer(Name::Target).is_some())
    };
    let mut candidates = instructions.ids().filter(is_candidate).peekable();
    let code = code.filter(|_| candidates.peek().is_some());
    let relocations =
        code.map(|(code, name)| code.relocations(name)).transpose()?.unwrap_or_default();
    let is_left_to_linker = |at: InstId| {
        let bytes = function.positions[at]
            .address()
            .map(|address| address..address.saturating_add(instructions[at].size_bytes.into()));
        instructions[at].is_symbolic() && !instructions[at].opcode.has(Name::Target)
            || bytes.is_some_and(|bytes| relocations.range(bytes).next().is_some())
    };
    let aims_outside = |get_pc: InstId, at: InstId| {
        let ((code, name), pc) = code.zip(function.positions[get_pc].address())?;
        let distance = added_to_pc(&instructions[get_pc..at], &instructions[at])?;
        Some(code.describe(pc.wrapping_add(4).wrapping_add_signed(distance), name) != name)
    };
    let is_followed = |get_pc: InstId| {
        let Some(counter) = instructions[get_pc].register(Name::Dst) else { return false };
        let later = || (get_pc + 1).until(instructions.end()).take(MAX_PC_SEQUENCE_INSTRUCTIONS);
        let is_its_jump = |at: InstId| {
            matches!(function.flows[at], Flow::Jump(_))
                && instructions[at].accesses().any(|(register, _)| register.overlaps(counter))
        };
        is_only_prefetched(counter, later().map(|at| (0, &instructions[at])))
            || later().any(|at| {
                is_its_jump(at) || is_left_to_linker(at) || aims_outside(get_pc, at) == Some(true)
            })
    };
    Ok(candidates.find(|&at| {
        !if instructions[at].is(Flags::GET_PC) { is_followed(at) } else { is_left_to_linker(at) }
    }))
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
