//! What an instruction does with its operands, from a row of the tables.

use std::fmt;
use std::sync::OnceLock;

use smallvec::SmallVec;

use crate::constant::NumberFormat;
use crate::modifier::{Modifier, ModifierSet};
use crate::operand::{Access, Name};
use crate::register::{Half, Register};
use crate::signature::Signature;
use crate::table::Isa;

bitflags::bitflags! {
    /// LLVM's properties of an opcode, with its names, and a few of our own.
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
        /// An MFMA, SMFMAC, WMMA or SWMMAC.
        const MATRIX = 1 << 50;
        /// An SMFMAC or SWMMAC.
        const SPARSE = 1 << 51;
        /// Its `th:` takes the names for stores.
        const TH_STORE = 1 << 52;
        /// Its `th:` takes the names for atomics.
        const TH_ATOMIC = 1 << 53;
        /// An image, export or interpolation instruction, whose modifiers are not kept.
        const GRAPHICS = 1 << 54;
        /// `s_getpc_b64`, under either name.
        const GET_PC = 1 << 55;
        /// It can be the first half of a 64-bit VOPD pair.
        const VOPD_X = 1 << 56;
        /// It can be the second.
        const VOPD_Y = 1 << 57;
        /// The GPR index applies to its result.
        const INDEXES_RESULT = 1 << 58;
        /// The GPR index applies to some of its sources.
        const INDEXES_SOURCES = 1 << 59;
    }
}

/// One comma-separated operand of an opcode, as it is printed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct OperandSpec {
    pub name: Name,
    pub role: Role,
    /// The field of `s_set_vgpr_msb` that applies: 0 to 2 for the sources, 3 for the result.
    pub msb_field: Option<u8>,
    pub width: Width,
    pub number_format: NumberFormat,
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
    /// The half that `op_sel` selects.
    SelectedHalf,
    /// The half that its name has, as in `v1.h`.
    NamedHalf,
}

/// A modifier that is written as a list, such as `op_sel:[0,1]`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct List {
    pub modifier: Modifier,
    /// For each entry, the digit of its bit in the modifier, or `-` if it has none.
    pub bits: &'static str,
}

impl List {
    /// For each entry, its bit as a mask.
    pub fn masks(self) -> impl Iterator<Item = u16> {
        self.bits.chars().map(|digit| digit.to_digit(10).map_or(0, |bit| 1 << bit))
    }
}

/// The lists by their names.
pub(crate) const LISTS: [(&str, Modifier); 4] = [
    ("op_sel", Modifier::OpSel),
    ("op_sel_hi", Modifier::OpSelHi),
    ("neg_lo", Modifier::Neg),
    ("neg_hi", Modifier::Abs),
];

/// An instruction under its printed name.
pub struct Opcode {
    /// As LLVM prints it, with `_e32`, `_e64`, `_dpp` or `_sdwa`.
    pub mnemonic: &'static str,
    /// Its properties.
    pub flags: Flags,
    /// Whether this is the form of an atomic that returns the old value.
    pub returns: bool,
    /// Below [`Opcode::COUNT`]. Opcodes with the same number differ at most in their wave size.
    pub number: u16,
    /// `None` for what could not be read.
    pub(crate) isa: Option<&'static Isa>,
    /// Without a literal.
    pub(crate) size_bytes: u8,
    pub(crate) operands: SmallVec<[OperandSpec; 8]>,
    pub(crate) implicit: SmallVec<[(Register, Access); 4]>,
    /// Those that it takes, as lists or otherwise.
    pub(crate) modifiers: ModifierSet,
    pub(crate) lists: SmallVec<[List; 4]>,
    /// Whether an operand is not the whole of its VGPR.
    pub(crate) has_halves: bool,
    /// Only text needs them, so they are parsed on first use.
    signatures: (&'static str, OnceLock<Box<[Signature]>>),
}

/// Stands for what could not be read. The function then has a gap.
pub(crate) static UNKNOWN: Opcode = Opcode {
    mnemonic: "<unknown>",
    flags: Flags::SIDEFX.union(Flags::PINNED),
    returns: false,
    number: Opcode::COUNT as u16 - 1,
    isa: None,
    size_bytes: 4,
    operands: SmallVec::new_const(),
    implicit: SmallVec::new_const(),
    modifiers: ModifierSet::EMPTY,
    lists: SmallVec::new_const(),
    has_halves: false,
    signatures: ("", OnceLock::new()),
};

impl Opcode {
    /// No [`Opcode::number`] is as high.
    pub const COUNT: usize = crate::table::MAX_OPCODES + 1;

    /// The mnemonic without the suffix of its encoding.
    pub fn stem(&self) -> &'static str {
        stem(self.mnemonic)
    }

    /// Whether it is an MFMA, SMFMAC, WMMA or SWMMAC.
    #[inline]
    pub fn is_matrix(&self) -> bool {
        self.flags.contains(Flags::MATRIX)
    }

    /// Whether it has a field for `modifier`.
    #[inline]
    pub fn takes(&self, modifier: Modifier) -> bool {
        self.modifiers.contains(modifier)
    }

    /// Whether it has an operand of this name, which may be `off` or an implicit `vcc`.
    pub fn has(&self, name: Name) -> bool {
        self.operands.iter().any(|spec| spec.name == name)
    }

    pub(crate) fn list(&self, modifier: Modifier) -> Option<List> {
        self.lists.iter().copied().find(|list| list.modifier == modifier)
    }

    /// What the assembler takes in its operands. Each has a kind for each operand.
    pub(crate) fn signatures(&self) -> &[Signature] {
        let (column, parsed) = &self.signatures;
        let is_whole = |each: &Signature| each.kinds.len() == self.operands.len();
        let all = || column.split(';').map(|text| Signature::parse(text).filter(is_whole));
        parsed.get_or_init(|| all().collect::<Option<_>>().unwrap_or_default())
    }

    /// Reads the columns of an `O` row.
    pub(crate) fn parse(row: &'static str, number: u16, isa: &'static Isa) -> Option<Self> {
        let mut columns = row.split(' ');
        let (key, size_bytes) = (columns.next()?, columns.next()?.parse().ok()?);
        let mut items =
            || columns.next().map(|column| column.split(',').filter(|&item| item != "."));
        let operands: SmallVec<[OperandSpec; 8]> =
            items()?.map(OperandSpec::parse).collect::<Option<_>>()?;
        let mut implicit = SmallVec::new();
        for access in [Access::Read, Access::Write] {
            for name in items()? {
                let register = Register::special(name)?;
                let count =
                    if matches!(name, "vcc" | "exec") { isa.mask_dwords } else { register.count };
                implicit.push((Register { count, ..register }, access));
            }
        }
        let flags = items()?.map(Flags::from_name).collect::<Option<_>>()?;
        let (mut modifiers, mut lists) = (ModifierSet::EMPTY, SmallVec::new());
        for item in items()? {
            let Some((name, bits)) = item.split_once(':') else {
                modifiers.insert(Modifier::from_name(item)?);
                continue;
            };
            let &(_, modifier) = LISTS.iter().find(|list| list.0 == name)?;
            modifiers.insert(modifier);
            lists.push(List { modifier, bits });
        }
        Some(Self {
            mnemonic: key.split('/').next()?,
            flags,
            returns: key.ends_with("/ret"),
            number,
            isa: Some(isa),
            size_bytes,
            has_halves: operands.iter().any(|spec| spec.width != Width::Fixed(Half::Both)),
            operands,
            implicit,
            modifiers,
            lists,
            signatures: (columns.next()?, OnceLock::new()),
        })
    }
}

impl fmt::Debug for Opcode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.mnemonic)
    }
}

pub(crate) fn stem(mnemonic: &str) -> &str {
    ["_dpp", "_sdwa", "_e32", "_e64"]
        .iter()
        .fold(mnemonic, |name, suffix| name.strip_suffix(suffix).unwrap_or(name))
}

impl OperandSpec {
    fn parse(text: &str) -> Option<Self> {
        let (name, rest) = text.split_once('=')?;
        let (letters, number_format) = rest.split_once(':').unwrap_or((rest, ""));
        let (role, rest) = letters.as_bytes().split_first()?;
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
            Some(b't') => Width::NamedHalf,
            Some(b'l') => Width::Fixed(Half::Low),
            Some(b'h') => Width::Fixed(Half::High),
            _ => Width::Fixed(Half::Both),
        };
        let number_format = match number_format {
            "f16" => NumberFormat::F16,
            "bf16" => NumberFormat::Bf16,
            "b64" => NumberFormat::B64,
            "f64" => NumberFormat::F64,
            _ => NumberFormat::B32,
        };
        let msb_field =
            rest.first().filter(|digit| digit.is_ascii_digit()).map(|digit| digit - b'0');
        Some(Self { name: Name::from_table(name)?, role, msb_field, width, number_format })
    }
}
