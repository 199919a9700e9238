//! The names that assembly has for the values of fields. The reader and the printer share them.
//!
//! They are those of LLVM's `AMDGPUBaseInfo` and `AMDGPUAsmUtils`.

use crate::modifier::Modifier;

/// Some bits of a 16-bit immediate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    /// As in `vmcnt(0)`.
    pub name: &'static str,
    /// Its bits, which need not be adjacent.
    pub mask: u16,
}

impl Field {
    const fn new(name: &'static str, mask: u16) -> Self {
        Self { name, mask }
    }

    /// The highest value that it holds.
    pub const fn largest(self) -> u16 {
        (1 << self.mask.count_ones()) - 1
    }

    /// Its value in `bits`.
    #[inline]
    pub fn extract(self, bits: u16) -> u16 {
        let low = self.mask.trailing_zeros();
        let width = (self.mask >> low).trailing_ones();
        let (first, rest) =
            (bits >> low & ((1 << width) - 1), self.mask & self.mask.wrapping_add(1 << low));
        // No field has more than two runs of bits.
        if rest == 0 { first } else { first | (bits & rest) >> rest.trailing_zeros() << width }
    }

    /// Spreads the low bits of `value` over its bits.
    pub(crate) fn deposit(self, value: u16) -> u16 {
        let places = (0..16).filter(|place| self.mask >> place & 1 == 1);
        places.enumerate().map(|(bit, place)| (value >> bit & 1) << place).sum()
    }
}

/// The fields of `s_waitcnt`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WaitFields {
    /// Vector memory.
    pub vmcnt: Field,
    /// Exports and GDS.
    pub expcnt: Field,
    /// LDS, GDS, constants and messages.
    pub lgkmcnt: Field,
}

impl WaitFields {
    /// Of gfx8.
    pub const GFX8: Self = Self::new(0x000f, 0x0070, 0x0f00);
    /// Of gfx9.
    pub const GFX9: Self = Self::new(0xc00f, 0x0070, 0x0f00);
    /// Of gfx10.
    pub const GFX10: Self = Self::new(0xc00f, 0x0070, 0x3f00);
    /// From gfx11 on.
    pub const GFX11: Self = Self::new(0xfc00, 0x0007, 0x03f0);

    const fn new(vmcnt: u16, expcnt: u16, lgkmcnt: u16) -> Self {
        Self {
            vmcnt: Field::new("vmcnt", vmcnt),
            expcnt: Field::new("expcnt", expcnt),
            lgkmcnt: Field::new("lgkmcnt", lgkmcnt),
        }
    }

    pub(crate) fn all(self) -> [Field; 3] {
        [self.vmcnt, self.expcnt, self.lgkmcnt]
    }
}

/// The fields of `s_wait_alu`, which before gfx12 is `s_waitcnt_depctr`.
#[derive(Clone, Copy, Debug)]
pub struct AluWaitFields {
    /// Instructions that are held back.
    pub hold_cnt: Field,
    /// SALU writes of SGPRs.
    pub sa_sdst: Field,
    /// VALU writes of VGPRs.
    pub va_vdst: Field,
    /// VALU writes of SGPRs other than VCC.
    pub va_sdst: Field,
    /// VALU reads of SGPRs.
    pub va_ssrc: Field,
    /// VALU writes of VCC.
    pub va_vcc: Field,
    /// Memory instructions' reads of VGPRs.
    pub vm_vsrc: Field,
}

/// They are the same on every GPU that has the instruction.
pub const ALU_WAIT_FIELDS: AluWaitFields = AluWaitFields {
    hold_cnt: Field::new("depctr_hold_cnt", 0x0080),
    sa_sdst: Field::new("depctr_sa_sdst", 0x0001),
    va_vdst: Field::new("depctr_va_vdst", 0xf000),
    va_sdst: Field::new("depctr_va_sdst", 0x0e00),
    va_ssrc: Field::new("depctr_va_ssrc", 0x0100),
    va_vcc: Field::new("depctr_va_vcc", 0x0002),
    vm_vsrc: Field::new("depctr_vm_vsrc", 0x001c),
};

impl AluWaitFields {
    /// In the order in which LLVM prints them.
    pub const fn all(self) -> [Field; 7] {
        let Self { hold_cnt, sa_sdst, va_vdst, va_sdst, va_ssrc, va_vcc, vm_vsrc } = self;
        [hold_cnt, sa_sdst, va_vdst, va_sdst, va_ssrc, va_vcc, vm_vsrc]
    }
}

/// The fields of `s_delay_alu`.
pub const DELAY_FIELDS: [Field; 3] =
    [Field::new("instid0", 0x000f), Field::new("instskip", 0x0070), Field::new("instid1", 0x0780)];

/// The values of `instid0` and `instid1`.
#[rustfmt::skip]
pub const DELAY_CAUSES: [&str; 12] = [
    "NO_DEP", "VALU_DEP_1", "VALU_DEP_2", "VALU_DEP_3", "VALU_DEP_4", "TRANS32_DEP_1", "TRANS32_DEP_2",
    "TRANS32_DEP_3", "FMA_ACCUM_CYCLE_1", "SALU_CYCLE_1", "SALU_CYCLE_2", "SALU_CYCLE_3",
];

/// The values of `instskip`.
pub const DELAY_SKIPS: [&str; 6] = ["SAME", "NEXT", "SKIP_1", "SKIP_2", "SKIP_3", "SKIP_4"];

/// The fields of `hwreg(ID, OFFSET, SIZE)`. The last holds the size less one.
pub const HWREG_FIELDS: [Field; 3] =
    [Field::new("id", 0x003f), Field::new("offset", 0x07c0), Field::new("size", 0xf800)];

/// The ID of the hardware register MODE.
pub const HW_REG_MODE: u16 = 1;

/// The names of a modifier's values, from 0 on.
pub(crate) fn value_names(modifier: Modifier) -> &'static [&'static str] {
    use Modifier::*;
    match modifier {
        DstSel | Src0Sel | Src1Sel => {
            &["BYTE_0", "BYTE_1", "BYTE_2", "BYTE_3", "WORD_0", "WORD_1", "DWORD"]
        }
        DstUnused => &["UNUSED_PAD", "UNUSED_SEXT", "UNUSED_PRESERVE"],
        MatrixAFmt | MatrixBFmt => &[
            "MATRIX_FMT_FP8",
            "MATRIX_FMT_BF8",
            "MATRIX_FMT_FP6",
            "MATRIX_FMT_BF6",
            "MATRIX_FMT_FP4",
        ],
        MatrixAScale | MatrixBScale => &["MATRIX_SCALE_ROW0", "MATRIX_SCALE_ROW1"],
        MatrixAScaleFmt | MatrixBScaleFmt => {
            &["MATRIX_SCALE_FMT_E8", "MATRIX_SCALE_FMT_E5M3", "MATRIX_SCALE_FMT_E4M3"]
        }
        _ => &[],
    }
}

/// SDWA's selection of all 32 bits.
pub const SDWA_DWORD: u16 = 6;

/// SDWA's `UNUSED_PRESERVE`.
pub(crate) const SDWA_PRESERVE: u16 = 2;

/// The format of a typed buffer instruction that names none.
pub(crate) const DEFAULT_FORMAT: u16 = 1;

/// Whether a modifier is written as its bare name.
pub(crate) fn is_flag(modifier: Modifier) -> bool {
    use Modifier::*;
    matches!(
        modifier,
        Idxen | Offen | Addr64 | Lds | Tfe | Gds | Clamp | MatrixAReuse | MatrixBReuse
    )
}

pub(crate) const SCOPES: [&str; 4] = ["SCOPE_CU", "SCOPE_SE", "SCOPE_DEV", "SCOPE_SYS"];

/// What follows `TH_LOAD_`, `TH_STORE_` and `TH_ATOMIC_`. With `SCOPE_SYS`, 3 of the first two is `BYPASS`.
pub(crate) const LOAD_HINTS: [&str; 7] = ["RT", "NT", "HT", "LU", "NT_RT", "RT_NT", "NT_HT"];
pub(crate) const STORE_HINTS: [&str; 8] =
    ["RT", "NT", "HT", "WB", "NT_RT", "RT_NT", "NT_HT", "NT_WB"];
pub(crate) const ATOMIC_HINTS: [&str; 7] =
    ["RT", "RETURN", "NT", "NT_RETURN", "CASCADE_RT", "", "CASCADE_NT"];
pub(crate) const BYPASS_HINT: u16 = 3;

/// A kind of DPP16 pattern other than `quad_perm`, which has the codes up to 0xff.
pub(crate) struct DppPattern {
    pub name: &'static str,
    /// The code of its lowest argument.
    pub first_code: u16,
    /// `None` if it has no argument.
    pub arguments: Option<(u16, u16)>,
}

const fn dpp(name: &'static str, first_code: u16, lowest: u16, highest: u16) -> DppPattern {
    DppPattern { name, first_code, arguments: Some((lowest, highest)) }
}

pub(crate) const DPP_PATTERNS: [DppPattern; 14] = [
    dpp("row_shl", 0x101, 1, 15),
    dpp("row_shr", 0x111, 1, 15),
    dpp("row_ror", 0x121, 1, 15),
    dpp("wave_shl", 0x130, 1, 1),
    dpp("wave_rol", 0x134, 1, 1),
    dpp("wave_shr", 0x138, 1, 1),
    dpp("wave_ror", 0x13c, 1, 1),
    DppPattern { name: "row_mirror", first_code: 0x140, arguments: None },
    DppPattern { name: "row_half_mirror", first_code: 0x141, arguments: None },
    dpp("row_bcast", 0x142, 15, 15),
    dpp("row_bcast", 0x143, 31, 31),
    dpp("row_share", 0x150, 0, 15),
    dpp("row_newbcast", 0x150, 0, 15),
    dpp("row_xmask", 0x160, 0, 15),
];
