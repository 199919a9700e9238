//! One instruction, the same from text and from machine code.

use std::fmt;
use std::hash::{Hash, Hasher};

use smallvec::SmallVec;

use crate::modifier::Modifiers;
use crate::opcode::{Flags, Opcode, OperandSpec, UNKNOWN};
use crate::operand::{Access, Name, Operand, Value};
use crate::register::Register;

/// An instruction, or a VOPD pair, which reads all its sources before it writes.
///
/// It holds every field that its opcode uses, but for the modifiers and attributes of image, export and
/// interpolation instructions. Two are equal if their opcodes, operands and modifiers are.
#[derive(Clone, Debug)]
pub struct Instruction {
    /// What it does.
    pub opcode: &'static Opcode,
    /// The second half of a VOPD pair.
    pub dual: Option<&'static Opcode>,
    /// In printed order.
    pub operands: SmallVec<[Operand; 4]>,
    /// Its modifiers.
    pub modifiers: Modifiers,
    /// Those of its opcode, but for what its place in the function changes: the GPR index makes it
    /// `INDEXED`, and a call of a subroutine is a `BRANCH`.
    pub(crate) flags: Flags,
    /// With its literal.
    pub size_bytes: u8,
    /// For a call, the VGPRs from v0 on that seem to be its arguments.
    pub argument_vgprs: u8,
    /// For a call, the VGPRs from v0 on that seem to be its results.
    pub result_vgprs: u8,
}

impl Instruction {
    pub(crate) fn new(opcode: &'static Opcode, dual: Option<&'static Opcode>) -> Self {
        Self {
            opcode,
            dual,
            operands: SmallVec::new(),
            modifiers: Modifiers::default(),
            flags: opcode.flags,
            size_bytes: opcode.size_bytes,
            argument_vgprs: 0,
            result_vgprs: 0,
        }
    }

    pub(crate) fn unknown() -> Self {
        Self::new(&UNKNOWN, None)
    }

    /// The mnemonic, of the first half if it is a pair.
    #[inline]
    pub fn mnemonic(&self) -> &'static str {
        self.opcode.mnemonic
    }

    /// Whether it has any of `flags`.
    #[inline]
    pub fn is(&self, flags: Flags) -> bool {
        self.flags.intersects(flags)
    }

    /// The operand of this name, in the first half. The `Accumulator` of a sparse matrix instruction is
    /// its result.
    #[inline]
    pub fn operand(&self, name: Name) -> Option<Value> {
        let name =
            if name == Name::Accumulator && self.is(Flags::SPARSE) { Name::Dst } else { name };
        let is_meant = |operand: &&Operand| operand.name == name && operand.vopd_half == 0;
        self.operands.iter().find(is_meant).map(|operand| operand.value)
    }

    /// The operand of this name, if it is a register.
    #[inline]
    pub fn register(&self, name: Name) -> Option<Register> {
        match self.operand(name)? {
            Value::Register(register) => Some(register),
            _ => None,
        }
    }

    /// The operand of this name, if it is an integer.
    #[inline]
    pub fn integer(&self, name: Name) -> Option<i64> {
        match self.operand(name)? {
            Value::Integer(value) => Some(value),
            _ => None,
        }
    }

    /// Whether an operand is a label, or left to the linker.
    pub fn is_symbolic(&self) -> bool {
        self.operands.iter().any(|operand| operand.value == Value::Symbolic)
    }

    /// The registers that it names.
    #[inline]
    pub fn named_accesses(&self) -> impl Iterator<Item = (Register, Access)> {
        self.operands.iter().filter_map(|operand| Some((operand.register()?, operand.access)))
    }

    /// The registers that it touches without naming them, such as EXEC, VCC and SCC.
    #[inline]
    pub fn implicit_accesses(&self) -> impl Iterator<Item = (Register, Access)> {
        let second = self.dual.map_or(&[][..], |dual| &dual.implicit);
        self.opcode.implicit.iter().chain(second).copied()
    }

    /// Every register that it touches: those it names, then the implicit ones.
    #[inline]
    pub fn accesses(&self) -> impl Iterator<Item = (Register, Access)> {
        self.named_accesses().chain(self.implicit_accesses())
    }

    /// Whether it changes any part of `register`.
    pub fn writes(&self, register: Register) -> bool {
        self.accesses().any(|(other, access)| access.writes() && other.overlaps(register))
    }

    pub(crate) fn spec_of(&self, operand: &Operand) -> Option<OperandSpec> {
        let opcode = if operand.vopd_half == 0 { self.opcode } else { self.dual? };
        opcode.operands.get(usize::from(operand.place)).copied()
    }

    fn key(&self) -> impl Eq + Hash {
        let name =
            |opcode: &'static Opcode| (opcode.mnemonic, opcode.operands.len(), opcode.returns);
        (name(self.opcode), self.dual.map(name), &self.operands, &self.modifiers)
    }
}

impl PartialEq for Instruction {
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key()
    }
}

impl Eq for Instruction {}

impl Hash for Instruction {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.key().hash(state);
    }
}

/// For people: as the assembler takes it, except that VGPRs above 255 have their true numbers.
impl fmt::Display for Instruction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&crate::print::for_people(self, None))
    }
}
