//! One instruction, the same from text and from machine code.

use std::fmt;

use smallvec::SmallVec;

use crate::modifier::Modifiers;
use crate::opcode::{Access, Flags, Opcode, Piece, Role, UNKNOWN};
use crate::register::Register;

/// What an operand is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value {
    /// A register or tuple.
    Register(Register),
    /// An inline constant, literal or immediate field. One that fits 32 bits is sign-extended from
    /// them; a 16-bit field such as that of `s_waitcnt` or `hwreg` is not.
    Integer(i64),
    /// An inline floating-point constant, or in text any number with a point.
    Float(f32),
    /// `null`.
    Null,
    /// A read-only source such as `src_shared_base`, by its scalar code.
    Source(u8),
    /// In text, a label or what only the linker can work out.
    Symbolic,
}

impl Value {
    pub(crate) fn integer(value: i64) -> Self {
        Self::Integer(u32::try_from(value).map_or(value, |bits| bits.cast_signed().into()))
    }
}

/// An operand. `off` and a `vcc` that is implicit are none.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Operand {
    /// What it is.
    pub value: Value,
    /// What happens to it.
    pub access: Access,
    /// 1 in the second half of a VOPD pair, and otherwise 0.
    pub part: u8,
    /// Its place among the comma-separated operands of that half.
    pub piece: u8,
}

impl Operand {
    /// The register, if it is one.
    #[inline]
    pub fn register(&self) -> Option<Register> {
        match self.value {
            Value::Register(register) => Some(register),
            _ => None,
        }
    }
}

/// An instruction, or a VOPD pair, which reads all its sources before it writes.
#[derive(Clone, Debug, PartialEq)]
pub struct Instruction {
    /// What it does.
    pub opcode: &'static Opcode,
    /// The second half of a VOPD pair.
    pub dual: Option<&'static Opcode>,
    /// In printed order.
    pub operands: SmallVec<[Operand; 4]>,
    /// Its modifiers.
    pub modifiers: Modifiers,
    /// Whether M0 or the GPR index chooses registers beyond those that it names.
    pub is_indexed: bool,
    /// For a call, the VGPRs from v0 on that seem to be its arguments.
    pub argument_vgprs: u8,
    /// For a call, the VGPRs from v0 on that seem to be its results.
    pub result_vgprs: u8,
}

impl Instruction {
    pub(crate) fn new(opcode: &'static Opcode, dual: Option<&'static Opcode>) -> Self {
        let is_indexed = opcode.flags.contains(Flags::INDEXED);
        Self {
            opcode,
            dual,
            operands: SmallVec::new(),
            modifiers: Modifiers::default(),
            is_indexed,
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

    /// Whether the opcode has any of `flags`.
    #[inline]
    pub fn is(&self, flags: Flags) -> bool {
        self.opcode.flags.intersects(flags)
    }

    /// The operand printed at `piece`, in the first half.
    pub fn operand(&self, piece: u8) -> Option<Value> {
        self.operands
            .iter()
            .find(|operand| (operand.part, operand.piece) == (0, piece))
            .map(|operand| operand.value)
    }

    /// The register printed at `piece`, in the first half.
    pub fn register(&self, piece: u8) -> Option<Register> {
        match self.operand(piece)? {
            Value::Register(register) => Some(register),
            _ => None,
        }
    }

    /// The integer printed at `piece`, in the first half.
    pub fn integer(&self, piece: u8) -> Option<i64> {
        match self.operand(piece)? {
            Value::Integer(value) => Some(value),
            _ => None,
        }
    }

    /// The registers that it touches without naming them, such as EXEC, VCC and SCC.
    pub fn implicit_accesses(&self) -> impl Iterator<Item = (Register, Access)> {
        self.opcodes().flat_map(|opcode| opcode.implicit.iter().copied())
    }

    /// Every register that it touches: those it names, then the implicit ones.
    pub fn accesses(&self) -> impl Iterator<Item = (Register, Access)> {
        let named =
            self.operands.iter().filter_map(|operand| Some((operand.register()?, operand.access)));
        named.chain(self.implicit_accesses())
    }

    /// Whether it changes any part of `register`.
    pub fn writes(&self, register: Register) -> bool {
        self.accesses().any(|(other, access)| access.writes() && other.overlaps(register))
    }

    pub(crate) fn piece_of(&self, operand: &Operand) -> Option<Piece> {
        self.opcodes().nth(operand.part.into())?.pieces.get(usize::from(operand.piece)).copied()
    }

    fn opcodes(&self) -> impl Iterator<Item = &'static Opcode> + use<> {
        [self.opcode].into_iter().chain(self.dual)
    }
}

impl Instruction {
    /// `marks` gives what stands before and after a source, by its bit in [`Modifier::Neg`](crate::Modifier::Neg).
    pub(crate) fn write_operation(
        &self,
        f: &mut impl fmt::Write,
        marks: impl Fn(usize) -> [&'static str; 2],
    ) -> fmt::Result {
        for (opcode, part) in self.opcodes().zip(0..) {
            write!(f, "{}{}", if part > 0 { " :: " } else { "" }, opcode.mnemonic)?;
            for (piece, index) in opcode.pieces.iter().zip(0..) {
                f.write_str(if index > 0 { ", " } else { " " })?;
                let operand = self
                    .operands
                    .iter()
                    .find(|operand| (operand.part, operand.piece) == (part, index));
                let source = opcode.source_index(index.into());
                let [before, after] =
                    if source < 3 { marks(source + 4 * usize::from(part)) } else { [""; 2] };
                f.write_str(before)?;
                match (operand.map(|operand| operand.value), piece.role) {
                    (None, Role::Vcc) => f.write_str("vcc"),
                    (None, _) => f.write_str("off"),
                    (Some(Value::Register(register)), _) => write!(f, "{register}"),
                    (Some(Value::Integer(small @ -16..=64)), _) => write!(f, "{small}"),
                    (Some(Value::Integer(value)), _) => match i32::try_from(value) {
                        Ok(word) => write!(f, "{word:#x}"),
                        Err(_) => write!(f, "{value:#x}"),
                    },
                    (Some(Value::Float(value)), _) => write!(f, "{value:?}"),
                    (Some(Value::Null), _) => f.write_str("null"),
                    (Some(Value::Source(code)), _) => write!(f, "src{code}"),
                    (Some(Value::Symbolic), _) => f.write_str("<symbol>"),
                }?;
                f.write_str(after)?;
            }
        }
        Ok(())
    }
}

/// For people. It has the true register numbers, and each modifier as `name:value` of its field.
impl fmt::Display for Instruction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write_operation(f, |_| [""; 2])?;
        self.modifiers.named().try_for_each(|(name, value)| write!(f, " {name}:{value}"))
    }
}
