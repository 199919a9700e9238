//! The modifiers of an instruction, as the values of their fields.

use smallvec::SmallVec;

use crate::operand::Name;

macro_rules! modifiers {
    ($($(#[$doc:meta])* $variant:ident = $name:literal,)*) => {
        /// A modifier. Its value is that of its field, and 0 where an instruction lacks it.
        ///
        /// They stand in the order that the assembler demands.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Modifier {
            $($(#[$doc])* $variant,)*
        }

        const ALL: &[(Modifier, &str)] = &[$((Modifier::$variant, $name),)*];

        fn named(name: &str) -> Option<Modifier> {
            match name {
                $($name => Some(Modifier::$variant),)*
                _ => None,
            }
        }
    };
}

modifiers! {
    /// The data and number format of a typed buffer instruction.
    Format = "format",
    /// A buffer instruction's address starts with an index.
    Idxen = "idxen",
    /// A buffer instruction's address ends with an offset.
    Offen = "offen",
    /// A buffer instruction has a 64-bit address.
    Addr64 = "addr64",
    /// Its value is [`Modifiers::offset_bytes`].
    Offset = "offset",
    /// On gfx9, a scalar load has an offset beside its SGPR, even if that is 0.
    HasOffset = "has_offset",
    /// The first offset of a DS instruction with two.
    Offset0 = "offset0",
    /// The second offset of a DS instruction with two.
    Offset1 = "offset1",
    /// LLVM's `CPol` bits: see [`cache_policy`].
    CachePolicy = "cache_policy",
    /// A load goes to LDS.
    Lds = "lds",
    /// A load also returns whether it failed.
    Tfe = "tfe",
    /// GDS instead of LDS.
    Gds = "gds",
    /// The truth table of `v_bitop3`.
    Bitop3 = "bitop3",
    /// SWMMAC: the part of the index register.
    IndexKey = "index_key",
    /// WMMA: A is 0 FP8, 1 BF8, 2 FP6, 3 BF6 or 4 FP4.
    MatrixAFmt = "matrix_a_fmt",
    /// WMMA: B's format, numbered as in `MatrixAFmt`.
    MatrixBFmt = "matrix_b_fmt",
    /// WMMA: the row of lanes that holds A's scales.
    MatrixAScale = "matrix_a_scale",
    /// WMMA: the row of lanes that holds B's scales.
    MatrixBScale = "matrix_b_scale",
    /// WMMA: A's scales are 0 E8, 1 E5M3 or 2 E4M3.
    MatrixAScaleFmt = "matrix_a_scale_fmt",
    /// WMMA: the format of B's scales, numbered as in `MatrixAScaleFmt`.
    MatrixBScaleFmt = "matrix_b_scale_fmt",
    /// WMMA: A is kept for the next one.
    MatrixAReuse = "matrix_a_reuse",
    /// WMMA: B is kept for the next one.
    MatrixBReuse = "matrix_b_reuse",
    /// A bit for each source, and bit 3 for the result. Where that selects a half of a VGPR, the
    /// operand has the half and the bit is 0.
    OpSel = "op_sel",
    /// A bit for each source of a packed instruction.
    OpSelHi = "op_sel_hi",
    /// A bit for each source that is negated, or `neg_lo`. Those of a VOPD's second half start at 4.
    Neg = "neg",
    /// A bit for each source whose absolute value is taken, or `neg_hi`.
    Abs = "abs",
    /// A bit for each source that is sign-extended.
    Sext = "sext",
    /// MFMA: the broadcast size, or A's format.
    Cbsz = "cbsz",
    /// MFMA: the block that is broadcast.
    Abid = "abid",
    /// MFMA: B's lane pattern or format; for f64, the negations.
    Blgp = "blgp",
    /// The byte that an FP8 conversion reads or writes.
    ByteSel = "byte_sel",
    /// The part of the scale register that a conversion uses.
    ScaleSel = "scale_sel",
    /// Clamps the result.
    Clamp = "clamp",
    /// 1 to 3 for `mul:2`, `mul:4` and `div:2`.
    Omod = "omod",
    /// SDWA: the result is, for 0 to 3, a byte; for 4 and 5 a word; for 6 the dword.
    DstSel = "dst_sel",
    /// SDWA: the rest of the result is 0 padded, 1 sign-extended or 2 preserved.
    DstUnused = "dst_unused",
    /// SDWA: the part of the first source, numbered as in `DstSel`.
    Src0Sel = "src0_sel",
    /// SDWA: the part of the second source, numbered as in `DstSel`.
    Src1Sel = "src1_sel",
    /// DPP16: the lane pattern, such as 0x111 for `row_shr:1`.
    DppCtrl = "dpp_ctrl",
    /// 1 for DPP8, whose pattern is [`Modifiers::dpp8_lanes`].
    Dpp8 = "dpp8",
    /// DPP16: the rows that are written.
    RowMask = "row_mask",
    /// DPP16: the banks that are written.
    BankMask = "bank_mask",
    /// A lane without a source reads 0 instead of keeping its value.
    BoundCtrl = "bound_ctrl",
    /// Inactive lanes are read too.
    Fi = "fi",
    /// A direct load from LDS waits until `va_vdst` is at most this.
    WaitVaVdst = "wait_va_vdst",
    /// A direct load from LDS waits until `vm_vsrc` is at most this.
    WaitVmVsrc = "wait_vm_vsrc",
    /// An interpolation waits until `expcnt` is at most this.
    WaitExp = "wait_exp",
}

/// The bits of [`Modifier::CachePolicy`], from LLVM's `SIDefines.h`.
pub mod cache_policy {
    /// `glc` or `sc0`. On every GPU, an atomic with this bit returns the old value.
    pub const GLC: u16 = 1;
    /// `slc` or `nt`.
    pub const SLC: u16 = 1 << 1;
    /// `dlc`.
    pub const DLC: u16 = 1 << 2;
    /// `scc` or `sc1`.
    pub const SCC: u16 = 1 << 4;
    /// From gfx12 on, the temporal hint.
    pub const TH: u16 = 0b111;
    /// From gfx12 on, the scope.
    pub const SCOPE: u16 = 0b11 << 3;
    /// From gfx12 on, the data is not volatile.
    pub const NV: u16 = 1 << 5;
    /// From gfx1250 on, the offset counts elements.
    pub const SCALE_OFFSET: u16 = 1 << 11;
}

impl Modifier {
    pub(crate) fn from_name(name: &str) -> Option<Self> {
        named(name)
    }

    pub(crate) fn name(self) -> &'static str {
        ALL[self as usize].1
    }
}

/// Some kinds of modifier.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct ModifierSet(u64);

const _: () = assert!(ALL.len() <= u64::BITS as usize);

impl ModifierSet {
    pub const EMPTY: Self = Self(0);

    #[inline]
    pub fn contains(self, modifier: Modifier) -> bool {
        self.0 >> modifier as u8 & 1 == 1
    }

    pub fn insert(&mut self, modifier: Modifier) {
        self.0 |= 1 << modifier as u8;
    }

    /// In the order of [`Modifier`].
    pub fn iter(self) -> impl Iterator<Item = Modifier> {
        let mut rest = self.0;
        std::iter::from_fn(move || {
            let next = ALL.get(rest.trailing_zeros() as usize)?;
            rest &= rest - 1;
            Some(next.0)
        })
    }
}

/// The modifiers of one instruction, indexed by [`Modifier`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Modifiers {
    /// The `offset:` of a memory instruction, or the pattern of `ds_swizzle_b32`.
    pub offset_bytes: i32,
    /// DPP8: for each of eight lanes, three bits with the lane that it reads.
    pub dpp8_lanes: u32,
    /// Those that are not 0, sorted. Most instructions have none.
    values: SmallVec<[(Modifier, u16); 4]>,
}

impl Modifiers {
    pub(crate) fn set(&mut self, modifier: Modifier, value: u16) {
        match (self.values.binary_search_by_key(&modifier, |entry| entry.0), value) {
            (Ok(at), 0) => drop(self.values.remove(at)),
            (Ok(at), _) => self.values[at].1 = value,
            (Err(_), 0) => {}
            (Err(at), _) => self.values.insert(at, (modifier, value)),
        }
    }

    pub(crate) fn set_dpp8(&mut self, lanes: u32) {
        self.set(Modifier::Dpp8, 1);
        self.dpp8_lanes = lanes;
    }

    pub(crate) fn add_bits(&mut self, modifier: Modifier, bits: u16) {
        if bits != 0 {
            self.set(modifier, self[modifier] | bits);
        }
    }

    /// Of A or B in an `f8f6f4` matrix instruction.
    pub(crate) fn bits_per_element(&self, matrix: Name) -> u8 {
        let format = match matrix {
            Name::MatrixA => self[Modifier::MatrixAFmt] | self[Modifier::Cbsz],
            _ => self[Modifier::MatrixBFmt] | self[Modifier::Blgp],
        };
        match format {
            2 | 3 => 6,
            4 => 4,
            _ => 8,
        }
    }

    /// Those whose value is not 0.
    pub(crate) fn present(&self) -> impl Iterator<Item = Modifier> {
        self.values.iter().map(|entry| entry.0)
    }
}

impl std::ops::Index<Modifier> for Modifiers {
    type Output = u16;

    #[inline]
    fn index(&self, modifier: Modifier) -> &u16 {
        self.values.iter().find(|entry| entry.0 == modifier).map_or(&0, |entry| &entry.1)
    }
}
