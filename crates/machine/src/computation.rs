//! The arithmetic of an opcode, whatever its unit and encoding, for those who look for a shape in it.
//!
//! It names a family of opcodes, floats included. The exact formulas that can be run are in [`crate::operation`].

use gfxlens_isa::{Flags, Instruction, Modifier, Opcode};

use crate::opcodes::{ByOpcode, without_unit};
use crate::pattern::matches_any;

/// What an instruction computes from its sources `a`, `b` and `c`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Computation {
    /// `a`, also between register files.
    Copy,
    /// `a` of the first active lane.
    FirstLane,
    /// `a` of lane `b`.
    ReadLane,
    /// Puts `a` into lane `b`.
    WriteLane,
    /// Counts the lanes below this one, which gives the lane's number.
    CountLanes,
    /// The sum of all sources, of which one may be a carry.
    Add,
    /// A difference of integers.
    Subtract,
    /// The low 32 bits of `a * b`.
    MultiplyLow,
    /// The high 32 bits of `a * b`, without a sign.
    MultiplyHigh,
    /// `a * b + c` in 32 bits.
    MultiplyAdd,
    /// `a * b + c`, where the factors have 32 bits and the result has 64.
    MultiplyAddWide,
    /// `a * b` in 64 bits.
    Multiply64,
    /// `a << b`.
    ShiftLeft,
    /// `a >> b` on at most 32 bits, without a sign.
    ShiftRight,
    /// The same with a sign.
    ShiftRightSigned,
    /// A left shift and an addition or an `or`, in either order.
    ShiftAndAdd,
    /// `c` bits of `a` from bit `b` on.
    BitField,
    /// The same, with `b` and `c` as the low and the high half of `b`.
    PackedBitField,
    /// `a & b`.
    And,
    /// `a | b`.
    Or,
    /// `a & b | c`.
    AndOr,
    /// `a ^ b`, or one of three sources xor a function of the other two.
    Xor,
    /// The least or greatest of integers.
    MinMax,
    /// Any comparison.
    Compare,
    /// `a` or `b`, as `c` says.
    Select,
    /// A sum or difference in f32.
    FloatAdd,
    /// A product in f32.
    FloatMultiply,
    /// `a * b + c` in f32.
    FloatMultiplyAdd,
    /// `a * 2^b` in f32.
    Ldexp,
    /// `2^a` in f32.
    Exp,
    /// The binary logarithm in f32.
    Log,
    /// The square root in f32.
    Sqrt,
    /// Its reciprocal.
    Rsq,
    /// `1 / a` in f32.
    Rcp,
    /// The last step but one of an exact f32 division.
    DivFmas,
    /// The last step, in which `b` is the divisor and `c` the dividend.
    DivFixup,
    /// From an integer without a sign to f32.
    ToFloat,
    /// The reverse.
    ToInteger,
    /// From f32 to f64.
    Widen,
    /// The reverse.
    Narrow,
    /// A sum in f64.
    F64Add,
    /// Other arithmetic in f64.
    F64,
    /// `ds_bpermute_b32`: the data of the lane whose number is a quarter of the address.
    PermuteBackward,
    /// An atomic compare-and-swap.
    CompareSwap,
    /// Anything else that depends only on the lane's own sources.
    Other,
    /// What depends on memory, on other lanes or on hidden state.
    Opaque,
}

/// By the name without its unit. The first row that matches holds.
#[rustfmt::skip]
const NAMES: &[(Computation, &[&str])] = {
    use Computation::*;
    &[
        (Copy, &["mov_b16", "mov_b32", "mov_b64", "movk_i32", "accvgpr_*"]),
        (FirstLane, &["readfirstlane_b32"]),
        (ReadLane, &["readlane_b32"]),
        (WriteLane, &["writelane_b32"]),
        (Opaque, &["permlane*", "swap*", "movrel*", "*exec_b*", "get*", "sendmsg*", "cmov*"]),
        (CountLanes, &["mbcnt_*"]),
        (Compare, &["cmp*", "bitcmp*"]),
        (Select, &["cndmask_*", "cselect_*"]),
        (Widen, &["cvt_f64_f32"]),
        (Narrow, &["cvt_f32_f64"]),
        (F64Add, &["add_f64"]),
        (F64, &["*_f64*"]),
        (FloatAdd, &["add_f32", "sub_f32", "subrev_f32"]),
        (FloatMultiply, &["mul_f32"]),
        (FloatMultiplyAdd, &["fma_f32", "fmac_f32", "fma*k_f32", "mad_f32", "mac_f32", "mad*k_f32"]),
        (Ldexp, &["ldexp_f32"]),
        (Exp, &["exp_f32"]),
        (Log, &["log_f32"]),
        (Sqrt, &["sqrt_f32"]),
        (Rsq, &["rsq_f32"]),
        (Rcp, &["rcp_f32", "rcp_iflag_f32"]),
        (DivFmas, &["div_fmas_f32"]),
        (DivFixup, &["div_fixup_f32"]),
        (ToFloat, &["cvt_f32_u32"]),
        (ToInteger, &["cvt_u32_f32"]),
        (Other, &["*f16*", "*_f32*", "add_m*"]),
        (ShiftAndAdd, &["lshl*_add_u*", "add_lshl_u32", "lshl_or_b32"]),
        (Add, &["add*"]),
        (Subtract, &["sub*"]),
        (MultiplyLow, &["mul_lo_u32", "mul_i32", "mulk_i32", "mul_u32_u24", "mul_i32_i24"]),
        (MultiplyHigh, &["mul_hi_u32"]),
        (MultiplyAdd, &["mad_u32", "mad_u32_u24", "mad_i32_i24"]),
        (MultiplyAddWide, &["mad*_u64_u32", "mad*_i64_i32"]),
        (Multiply64, &["mul_u64"]),
        (ShiftLeft, &["lshl*"]),
        (ShiftRight, &["lshr*_b32", "lshr*_b16"]),
        (ShiftRightSigned, &["ashr*_i32"]),
        (BitField, &["bfe_u32"]),
        (And, &["and_b*"]),
        (Or, &["or_b*"]),
        (AndOr, &["and_or_b32"]),
        (Xor, &["xor_b*"]),
        (MinMax, &["min*", "max*", "med3*"]),
    ]
};

/// What follows from the opcode.
#[derive(Clone, Copy)]
struct Shape {
    computation: Computation,
    is_reversed: bool,
    is_pair: bool,
    /// For a `v_bitop`, how many sources its truth table has.
    table_sources: u8,
}

fn shape(opcode: &Opcode) -> Shape {
    static SHAPES: ByOpcode<Shape> = ByOpcode::new();
    *SHAPES.get(opcode, || {
        let (stem, is) = (opcode.stem(), |flags| opcode.flags.intersects(flags));
        let is_pair = matches_any(&["v_pk_*_f32", "v_pk_mov_b32"], stem);
        let name = stem.strip_prefix("v_pk_").filter(|_| is_pair).unwrap_or(without_unit(stem));
        let is_alu = is(Flags::SALU | Flags::VALU)
            && !is(Flags::LOAD | Flags::STORE | Flags::MATRIX | Flags::DPP | Flags::CALL);
        let computation = if matches_any(&["*_cmpswap*", "ds_cmpst*"], stem) {
            Computation::CompareSwap
        } else if stem == "ds_bpermute_b32" {
            Computation::PermuteBackward
        } else if stem == "s_bfe_u32" {
            Computation::PackedBitField
        } else if is_alu {
            let row = NAMES.iter().find(|(_, patterns)| matches_any(patterns, name));
            row.map_or(Computation::Other, |row| row.0)
        } else {
            Computation::Opaque
        };
        let is_reversed = matches_any(&["*shlrev_*", "*shrrev_*"], name);
        let table_sources = match name {
            "bitop2_b32" => 2,
            "bitop3_b32" => 3,
            _ => 0,
        };
        Shape { computation, is_reversed, is_pair, table_sources }
    })
}

impl Computation {
    /// That of `opcode`, which is that of `instruction` or of its second half.
    #[inline]
    pub fn of(instruction: &Instruction, opcode: &Opcode) -> Self {
        let shape = shape(opcode);
        let table = || instruction.modifiers[Modifier::Bitop3];
        // Whether the result always flips with the source whose rows of the table lie `step` apart.
        let flips = |(step, rows): (u8, u16)| (table() >> step ^ table()) & rows == rows;
        match shape.computation {
            _ if instruction.is(Flags::INDEXED) => Self::Opaque,
            // The table is that of three sources, of which the last is 0.
            _ if shape.table_sources == 2 => match table() & 0x55 {
                0x40 => Self::And,
                0x54 => Self::Or,
                0x14 => Self::Xor,
                _ => Self::Other,
            },
            _ if shape.table_sources == 3
                && [(4, 0x0f), (2, 0x33), (1, 0x55)].into_iter().any(flips) =>
            {
                Self::Xor
            }
            computation => computation,
        }
    }

    /// Whether `opcode` names `b` before `a`, as the vector shifts do.
    #[inline]
    pub fn is_reversed(opcode: &Opcode) -> bool {
        shape(opcode).is_reversed
    }

    /// Whether `opcode` computes two 32-bit results, each from the dwords that `op_sel` selects.
    #[inline]
    pub fn is_pair(opcode: &Opcode) -> bool {
        shape(opcode).is_pair
    }

    /// Whether the result depends only on the lane's own sources.
    pub fn is_arithmetic(self) -> bool {
        use Computation::*;
        !matches!(self, Opaque | CompareSwap | PermuteBackward | ReadLane | WriteLane)
    }
}
