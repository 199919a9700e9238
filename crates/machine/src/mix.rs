//! Classes of instruction for people, who want to know what a loop consists of.

use gfxlens_isa::{Flags, Instruction, Opcode};

use crate::alu::Alu;
use crate::memory::Path;
use crate::op::Op;
use crate::pattern::matches_any;

macro_rules! classes {
    ($($(#[$doc:meta])* $variant:ident = $name:literal,)*) => {
        /// A class of instruction. A VOPD pair has that of its first half.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Mix {
            $($(#[$doc])* $variant,)*
        }

        impl Mix {
            /// All, in the order of their numbers.
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            /// One word in lower case.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }
    };
}

classes! {
    /// MFMA, WMMA and their sparse forms.
    Matrix = "matrix",
    /// Transcendentals.
    Trans = "trans",
    /// Vector arithmetic on floating-point numbers.
    Float = "float",
    /// Vector arithmetic and logic on integers and bits.
    Integer = "integer",
    /// Vector conversions.
    Convert = "convert",
    /// Vector comparisons and selections.
    Compare = "compare",
    /// Vector moves, also between lanes and to or from AGPRs.
    Move = "move",
    /// Scalar arithmetic and logic.
    Scalar = "scalar",
    /// Scalar memory.
    Smem = "smem",
    /// `ds_` instructions.
    Lds = "lds",
    /// Global, flat, buffer, image and tensor instructions.
    Global = "global",
    /// `scratch_` instructions.
    Scratch = "scratch",
    /// Waits.
    Wait = "wait",
    /// Barriers.
    Barrier = "barrier",
    /// Branches, calls and ends.
    Branch = "branch",
    /// Nops, clauses and hints.
    Nop = "nop",
    /// Anything else.
    Other = "other",
}

impl Mix {
    /// That of `instruction`.
    #[inline]
    pub fn of(instruction: &Instruction) -> Self {
        crate::opcodes::facts(instruction.opcode).mix
    }

    pub(crate) fn of_opcode(opcode: &Opcode, op: Op) -> Self {
        match op {
            Op::Matrix | Op::MatrixScale => Self::Matrix,
            Op::Vector(_) if opcode.flags.contains(Flags::TRANS) => Self::Trans,
            Op::Vector(vector) => Self::of_vector(opcode.stem(), vector.alu),
            Op::Scalar(_) | Op::GetPc => Self::Scalar,
            Op::Memory(access) => match access.path {
                Path::Scalar => Self::Smem,
                Path::Ds => Self::Lds,
                Path::Scratch => Self::Scratch,
                _ => Self::Global,
            },
            Op::Wait(_) => Self::Wait,
            Op::Barrier(_) => Self::Barrier,
            Op::Branch(_) | Op::Call | Op::End | Op::Trap => Self::Branch,
            _ if op.is_filler() => Self::Nop,
            _ => Self::Other,
        }
    }

    fn of_vector(stem: &str, alu: Alu) -> Self {
        use Alu::*;
        let is = |patterns| matches_any(patterns, stem);
        match alu {
            Mov | PackedMov | AgprMov | ReadLane | ReadFirstLane | WriteLane | Permlane
            | PermlaneSwap => Self::Move,
            _ if is(&["v_dual_mov*", "v_movrel*", "v_swap*"]) => Self::Move,
            _ if is(&["v_cmp*", "*_cndmask_*"]) => Self::Compare,
            _ if is(&["v_cvt_*"]) => Self::Convert,
            _ if is(&["*f16*", "*_f32*", "*_f64*"]) => Self::Float,
            _ => Self::Integer,
        }
    }
}
