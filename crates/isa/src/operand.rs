//! The operands of an instruction.

use std::hash::{Hash, Hasher};

use crate::register::Register;

/// How an instruction touches a register. Liveness is wrong unless all four are told apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Access {
    /// It is only read.
    Read,
    /// It is overwritten in the active lanes.
    Write,
    /// For example the accumulator of `v_fmac_f32`.
    ReadWrite,
    /// Some of the old value survives, as with `v_writelane_b32` or a DPP mask.
    PartialWrite,
}

impl Access {
    /// Whether the register changes.
    #[inline]
    pub fn writes(self) -> bool {
        self != Self::Read
    }

    /// Whether the instruction computes with the old value.
    #[inline]
    pub fn reads(self) -> bool {
        matches!(self, Self::Read | Self::ReadWrite)
    }
}

macro_rules! names {
    ($($(#[$doc:meta])* $variant:ident = $name:literal,)*) => {
        /// What an operand is for.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Name {
            $($(#[$doc])* $variant,)*
        }

        impl Name {
            pub(crate) fn from_table(name: &str) -> Option<Self> {
                match name {
                    $($name => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }
    };
}

names! {
    /// The result.
    Dst = "dst",
    /// A second, scalar result.
    CarryOut = "carry_out",
    /// The first source of an ALU instruction.
    Src0 = "src0",
    /// The second source; for `v_readlane` and `v_writelane`, the lane.
    Src1 = "src1",
    /// The third source, a lane mask or a carry.
    Src2 = "src2",
    /// The address, offset or index of each lane.
    Address = "addr",
    /// The base address that all lanes share.
    ScalarAddress = "saddr",
    /// The offset that all lanes share.
    ScalarOffset = "soffset",
    /// The descriptor of a buffer or image.
    Resource = "rsrc",
    /// The descriptor of a sampler.
    Sampler = "sampler",
    /// What is stored, or an atomic's operand. A buffer or scalar atomic also returns its result here.
    Data = "data",
    /// The second data operand of a DS instruction.
    Data1 = "data1",
    /// A of a matrix instruction.
    MatrixA = "a",
    /// B of a matrix instruction.
    MatrixB = "b",
    /// C of a matrix instruction. The sparse forms have none, and add to their result.
    Accumulator = "c",
    /// The index of a sparse matrix instruction.
    SparseIndex = "index",
    /// The scales of A.
    ScaleA = "scale_a",
    /// The scales of B.
    ScaleB = "scale_b",
    /// A 16-bit field, such as the counts of a wait or the `hwreg` of `s_getreg`.
    Immediate = "imm",
    /// A constant that always follows the instruction, as with `v_fmaak_f32`.
    Constant = "const",
    /// Where a branch goes.
    Target = "target",
    /// Such as an attribute, or a descriptor of a tensor copy.
    Other = "other",
}

impl Name {
    /// Its bit in `op_sel`, `neg` and the like.
    #[inline]
    pub fn modifier_bit(self) -> Option<u8> {
        match self {
            Self::Src0 | Self::MatrixA => Some(0),
            Self::Src1 | Self::MatrixB => Some(1),
            Self::Src2 | Self::Accumulator => Some(2),
            Self::Dst => Some(3),
            _ => None,
        }
    }
}

/// What an operand is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value {
    /// A register or tuple.
    Register(Register),
    /// An inline integer, a literal or an immediate field. A 32-bit literal is sign-extended; a 16-bit
    /// field such as that of `s_waitcnt` or `hwreg` is not.
    Integer(i64),
    /// An inline floating-point constant. Any other is the `Integer` of its bits.
    Float(f32),
    /// `null`.
    Null,
    /// A read-only source such as `src_shared_base`, by its scalar code.
    Source(u8),
    /// In text, a label or what only the linker can work out.
    Symbolic,
}

// No inline constant is a NaN.
impl Eq for Value {}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::mem::discriminant(self).hash(state);
        match self {
            Self::Register(register) => register.hash(state),
            Self::Integer(number) => number.hash(state),
            Self::Float(number) => number.to_bits().hash(state),
            Self::Source(code) => code.hash(state),
            Self::Null | Self::Symbolic => {}
        }
    }
}

impl Value {
    /// Sign-extends what fits 32 bits.
    pub(crate) fn integer(value: i64) -> Self {
        Self::Integer(u32::try_from(value).map_or(value, |bits| bits.cast_signed().into()))
    }
}

/// How an operand's field stands for its value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Form {
    /// It holds the register's number, an inline constant or an immediate.
    #[default]
    Direct,
    /// The value is the 32 bits behind the instruction.
    Literal,
    /// The value is the 64 bits behind the instruction.
    Literal64,
    /// `vccz` or `execz`: whether the register is 0.
    IsZero,
}

impl Form {
    /// What it adds to the length of the instruction.
    pub(crate) fn literal_bytes(self) -> u8 {
        match self {
            Self::Literal => 4,
            Self::Literal64 => 8,
            Self::Direct | Self::IsZero => 0,
        }
    }
}

/// An operand. `off` and a `vcc` that is implicit are none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Operand {
    /// What it is.
    pub value: Value,
    /// What it is for.
    pub name: Name,
    /// What happens to it.
    pub access: Access,
    /// How it is encoded.
    pub form: Form,
    /// 1 in the second half of a VOPD pair, and otherwise 0.
    pub vopd_half: u8,
    /// Its place among the comma-separated operands of that half.
    pub(crate) place: u8,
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
