//! The modifiers that analyses read. DPP lane patterns, buffer formats, swizzles and scale
//! selectors are not among them.

macro_rules! modifiers {
    ($($(#[$doc:meta])* $variant:ident = $name:literal,)*) => {
        /// A modifier. Its value is that of its field, and 0 where an instruction lacks it.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Modifier {
            $($(#[$doc])* $variant,)*
        }

        const ALL: &[(Modifier, &str)] = &[$((Modifier::$variant, $name),)*];
    };
}

modifiers! {
    /// The first offset of a DS instruction with two.
    Offset0 = "offset0",
    /// The second.
    Offset1 = "offset1",
    /// LLVM's `CPol` bits: 1 `glc` or `sc0`, 2 `slc` or `nt`, 4 `dlc`, 16 `scc` or `sc1`. From gfx12
    /// on, bits 2:0 are `th`, 4:3 `scope`, 5 `nv` and 11 `scale_offset`.
    CachePolicy = "cache_policy",
    /// GDS instead of LDS.
    Gds = "gds",
    /// Clamps the result.
    Clamp = "clamp",
    /// 1 to 3 for `mul:2`, `mul:4` and `div:2`.
    Omod = "omod",
    /// A bit for each source that is negated, or `neg_lo`. Those of a VOPD's second half start at 4.
    Neg = "neg_lo",
    /// A bit for each source whose absolute value is taken, or `neg_hi`.
    Abs = "neg_hi",
    /// A bit for each source, and bit 3 for the result. Where that selects a half of a VGPR, the
    /// operand has the half and the bit is 0.
    OpSel = "op_sel",
    /// A bit for each source of a packed instruction.
    OpSelHi = "op_sel_hi",
    /// SDWA: 0 to 3 a byte, 4 and 5 a word, 6 the dword.
    DstSel = "dst_sel",
    /// SDWA: 0 pad, 1 sign-extend, 2 preserve.
    DstUnused = "dst_unused",
    /// SDWA, as `DstSel`.
    Src0Sel = "src0_sel",
    /// SDWA, as `DstSel`.
    Src1Sel = "src1_sel",
    /// DPP16: the rows that are written.
    RowMask = "row_mask",
    /// DPP16: the banks that are written.
    BankMask = "bank_mask",
    /// DPP16: a lane without a source reads 0 instead of keeping its value.
    BoundCtrl = "bound_ctrl",
    /// The truth table of `v_bitop3`.
    Bitop3 = "bitop3",
    /// The byte that an FP8 conversion reads or writes.
    ByteSel = "byte_sel",
    /// The part of the scale register that a conversion uses.
    ScaleSel = "scale_sel",
    /// MFMA: the broadcast size, or A's format.
    Cbsz = "cbsz",
    /// MFMA: the block that is broadcast.
    Abid = "abid",
    /// MFMA: B's lane pattern or format; for f64, the negations.
    Blgp = "blgp",
    /// SWMMAC: the part of the index register.
    IndexKey = "index_key",
    /// WMMA: A is kept for the next one.
    MatrixAReuse = "matrix_a_reuse",
    /// WMMA: B is kept for the next one.
    MatrixBReuse = "matrix_b_reuse",
    /// WMMA: 0 FP8, 1 BF8, 2 FP6, 3 BF6, 4 FP4.
    MatrixAFmt = "matrix_a_fmt",
    /// WMMA, as `MatrixAFmt`.
    MatrixBFmt = "matrix_b_fmt",
}

impl Modifier {
    pub(crate) fn from_name(name: &str) -> Option<Self> {
        ALL.iter().find(|(_, known)| *known == name).map(|&(modifier, _)| modifier)
    }
}

/// The modifiers of one instruction, indexed by [`Modifier`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Modifiers {
    /// The `offset:` of a memory instruction.
    pub offset_bytes: i32,
    values: [u16; ALL.len()],
}

impl Modifiers {
    /// The names and values of those that are not 0.
    pub fn named(&self) -> impl Iterator<Item = (&'static str, i32)> {
        let values = ALL.iter().map(|&(modifier, name)| (name, self[modifier].into()));
        [("offset", self.offset_bytes)].into_iter().chain(values).filter(|&(_, value)| value != 0)
    }
}

impl std::ops::Index<Modifier> for Modifiers {
    type Output = u16;

    fn index(&self, modifier: Modifier) -> &u16 {
        &self.values[modifier as usize]
    }
}

impl std::ops::IndexMut<Modifier> for Modifiers {
    fn index_mut(&mut self, modifier: Modifier) -> &mut u16 {
        &mut self.values[modifier as usize]
    }
}
