//! What an instruction does with its operands, from a row of the tables.

use smallvec::SmallVec;

use crate::register::{Half, Register};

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

bitflags::bitflags! {
    /// LLVM's properties of an opcode, with its names.
    ///
    /// `VALU` is also set on loads into LDS and on tensor operations, so classify memory first.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Flags: u64 {
        /// Scalar ALU.
        const SALU = 1 << 0;
        /// Vector ALU.
        const VALU = 1 << 1;
        /// The 64-bit ALU encoding.
        const VOP3 = 1 << 2;
        /// The packed ALU encoding.
        const VOP3P = 1 << 3;
        /// One half of a dual-issue pair.
        const VOPD = 1 << 4;
        /// Sub-dword addressing.
        const SDWA = 1 << 5;
        /// Data-parallel primitive.
        const DPP = 1 << 6;
        /// Transcendental.
        const TRANS = 1 << 7;
        /// Packed arithmetic.
        const PACKED = 1 << 8;
        /// Dot product.
        const DOT = 1 << 9;
        /// MFMA or SMFMAC; also `v_accvgpr_*`.
        const MAI = 1 << 10;
        /// WMMA.
        const WMMA = 1 << 11;
        /// Sparse WMMA.
        const SWMMAC = 1 << 12;
        /// Runs on the XDL matrix unit.
        const XDL = 1 << 13;
        /// Scalar memory.
        const SMEM = 1 << 14;
        /// LDS or GDS.
        const DS = 1 << 15;
        /// Global wave sync.
        const GWS = 1 << 16;
        /// Flat, global or scratch memory.
        const FLAT = 1 << 17;
        /// Global memory.
        const GLOBAL = 1 << 18;
        /// Scratch memory.
        const SCRATCH = 1 << 19;
        /// Untyped buffer.
        const MUBUF = 1 << 20;
        /// Typed buffer.
        const MTBUF = 1 << 21;
        /// Image, before gfx12.
        const MIMG = 1 << 22;
        /// Image, from gfx12.
        const VIMAGE = 1 << 23;
        /// Sampled image, from gfx12.
        const VSAMPLE = 1 << 24;
        /// Export.
        const EXP = 1 << 25;
        /// Interpolation, before gfx11.
        const VINTRP = 1 << 26;
        /// Interpolation, from gfx11.
        const VINTERP = 1 << 27;
        /// Direct load from LDS.
        const LDSDIR = 1 << 28;
        /// An atomic without a result; also DS stores.
        const ATOMIC_NORET = 1 << 29;
        /// An atomic with a result.
        const ATOMIC_RET = 1 << 30;
        /// Counts as vector memory.
        const VM_CNT = 1 << 31;
        /// Counts as LDS, GDS, constant or message.
        const LGKM_CNT = 1 << 32;
        /// Counts in `asynccnt`.
        const ASYNC_CNT = 1 << 33;
        /// Counts in `tensorcnt`.
        const TENSOR_CNT = 1 << 34;
        /// May read memory.
        const LOAD = 1 << 35;
        /// May write memory.
        const STORE = 1 << 36;
        /// Has effects that no operand shows.
        const SIDEFX = 1 << 37;
        /// Depends on which lanes are active.
        const CONVERGENT = 1 << 38;
        /// The result may not overlap an input.
        const EARLY = 1 << 39;
        /// A branch.
        const BRANCH = 1 << 40;
        /// Its target is in a register.
        const INDIRECT = 1 << 41;
        /// A call.
        const CALL = 1 << 42;
        /// Ends the wave or function.
        const RETURN = 1 << 43;
        /// Ends a block.
        const TERMINATOR = 1 << 44;
        /// Control does not fall through; nothing to do with `s_barrier`.
        const BARRIER = 1 << 45;
        /// A trap.
        const TRAP = 1 << 46;
        /// M0 chooses one of its registers.
        const INDEXED = 1 << 47;
        /// `op_sel_hi` is all ones unless it is given.
        const OP_SEL_HI = 1 << 49;
        /// Its meaning depends on its position.
        const PINNED = 1 << 48;
    }
}

/// One comma-separated operand, as the instruction is printed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Piece {
    pub role: Role,
    /// The field of `s_set_vgpr_msb` that applies: 0 to 2 for the sources, 3 for the result.
    pub msb_field: Option<u8>,
    pub width: Width,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// A register or, if it is read, perhaps a constant.
    Register(Access),
    /// `vcc`, which is printed although it is implicit.
    Vcc,
    Simm16,
    Immediate,
    Label,
    /// Such as an attribute or export target.
    Other,
}

/// How much of a VGPR the operand is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Width {
    Fixed(Half),
    /// The half that its name or `op_sel` selects.
    SelectedHalf,
}

/// An instruction under its printed name.
#[derive(Debug, PartialEq, Eq)]
pub struct Opcode {
    /// As LLVM prints it, with `_e32`, `_e64`, `_dpp` or `_sdwa`.
    pub mnemonic: &'static str,
    /// Its properties.
    pub flags: Flags,
    /// Whether this is the form of an atomic that returns the old value.
    pub returns: bool,
    pub(crate) pieces: SmallVec<[Piece; 8]>,
    pub(crate) implicit: SmallVec<[(Register, Access); 4]>,
}

/// Stands for what could not be read. The function then has a gap.
pub(crate) static UNKNOWN: Opcode = Opcode {
    mnemonic: "<unknown>",
    flags: Flags::SIDEFX.union(Flags::PINNED),
    returns: false,
    pieces: SmallVec::new_const(),
    implicit: SmallVec::new_const(),
};

impl Opcode {
    /// The mnemonic without the suffix of its encoding.
    pub fn stem(&self) -> &'static str {
        stem(self.mnemonic)
    }

    /// Whether it is an MFMA, SMFMAC, WMMA or SWMMAC.
    pub fn is_matrix(&self) -> bool {
        let is_multiply =
            || !self.mnemonic.starts_with("v_accvgpr") && !self.mnemonic.contains("_ld_scale");
        self.flags.intersects(Flags::MAI | Flags::WMMA | Flags::SWMMAC) && is_multiply()
    }

    /// Reads the columns of an `O` row. `mask_dwords` is the length of VCC and EXEC.
    pub(crate) fn parse(row: &'static str, mask_dwords: u8) -> Option<Self> {
        let mut columns = row.split(' ');
        let key = columns.next()?;
        let mut list =
            || columns.next().map(|column| column.split(',').filter(|&item| item != "."));
        let pieces = list()?.map(parse_piece).collect::<Option<_>>()?;
        let mut implicit = SmallVec::new();
        for access in [Access::Read, Access::Write] {
            for name in list()? {
                let register = Register::special(name)?;
                let count =
                    if matches!(name, "vcc" | "exec") { mask_dwords } else { register.count };
                implicit.push((Register { count, ..register }, access));
            }
        }
        let flags = list()?.map(Flags::from_name).collect::<Option<_>>()?;
        Some(Self {
            mnemonic: key.split('/').next()?,
            flags,
            returns: key.ends_with("/ret"),
            pieces,
            implicit,
        })
    }

    /// Which source a piece is, for `op_sel` and the like; 3 for the result.
    pub(crate) fn source_index(&self, piece: usize) -> usize {
        let results = self
            .pieces
            .iter()
            .take_while(|piece| piece.role != Role::Register(Access::Read))
            .count();
        piece.checked_sub(results).unwrap_or(3)
    }

    pub(crate) fn source_count(&self) -> usize {
        self.pieces.iter().filter(|piece| piece.role == Role::Register(Access::Read)).count()
    }
}

pub(crate) fn stem(mnemonic: &str) -> &str {
    ["_dpp", "_sdwa", "_e32", "_e64"]
        .iter()
        .fold(mnemonic, |name, suffix| name.strip_suffix(suffix).unwrap_or(name))
}

fn parse_piece(text: &str) -> Option<Piece> {
    let (role, rest) = text.as_bytes().split_first()?;
    let role = match role {
        b'R' => Role::Register(Access::Read),
        b'W' => Role::Register(Access::Write),
        b'X' => Role::Register(Access::ReadWrite),
        b'P' => Role::Register(Access::PartialWrite),
        b'c' => Role::Vcc,
        b'i' => Role::Simm16,
        b'k' => Role::Immediate,
        b'b' => Role::Label,
        _ => Role::Other,
    };
    let width = match rest.last() {
        Some(b's') => Width::SelectedHalf,
        Some(b'l') => Width::Fixed(Half::Low),
        Some(b'h') => Width::Fixed(Half::High),
        _ => Width::Fixed(Half::Both),
    };
    let msb_field = rest.first().filter(|digit| digit.is_ascii_digit()).map(|digit| digit - b'0');
    Some(Piece { role, msb_field, width })
}
