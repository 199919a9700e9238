//! What an ALU instruction computes, as far as some analysis follows it.

/// An operation, whatever its width.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Alu {
    /// Copies its source.
    Mov,
    /// `v_pk_mov_b32`, which takes its low result from the first source and its high one from the second.
    PackedMov,
    /// A copy to, from or between AGPRs.
    AgprMov,
    /// `s_cselect`.
    SelectByScc,
    /// `v_cndmask`.
    SelectByMask,
    /// An addition or subtraction whose carry comes from a lane mask.
    WithCarryIn,
    /// `a & b`.
    And,
    /// `a & !b`.
    AndNot,
    /// `a | b`.
    Or,
    /// `a ^ b`.
    Xor,
    /// `s_cmp_eq`.
    CompareEqual,
    /// `s_cmp_lg`.
    CompareUnequal,
    /// `v_readlane_b32`.
    ReadLane,
    /// `v_readfirstlane_b32`.
    ReadFirstLane,
    /// `v_writelane_b32`.
    WriteLane,
    /// A `v_permlane` that moves lanes within one VGPR.
    Permlane,
    /// A `v_permlane` that exchanges lanes of two VGPRs.
    PermlaneSwap,
    /// `v_perm_pk16`.
    PermPacked16,
    /// `v_div_fmas`.
    DivFmas,
    /// `v_fma_f64` and `v_fmac_f64`.
    FmaF64,
    /// A conversion whose result is 8 bits or less, and goes to the byte that its modifiers select.
    ConvertToByte,
    /// A conversion with stochastic rounding that writes one byte of FP4 values.
    ConvertToFp4Byte,
    /// `s_setprio`.
    SetPriority,
    /// `s_setvskip`.
    SetVskip,
    /// Anything else.
    Other,
}

/// What a scalar operation does with EXEC besides.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExecForm {
    /// Nothing, unless it names EXEC.
    Plain,
    /// `saveexec`: its result goes to EXEC, and the old EXEC to its destination.
    Saves,
    /// `wrexec`: its result goes to both.
    Writes,
}

/// An ALU instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AluOp {
    /// What it computes.
    pub alu: Alu,
    /// What it does with EXEC.
    pub exec: ExecForm,
    /// Whether its type is `b32` or `b64`, as that of every operation on a lane mask is.
    pub is_bitwise: bool,
    /// Whether its type has 64 bits.
    pub is_64_bits: bool,
}

impl AluOp {
    /// `stem` is a mnemonic without the suffix of its encoding.
    pub(crate) fn of(stem: &str) -> Self {
        let (name, number_type) = stem.rsplit_once('_').unwrap_or((stem, ""));
        let (name, exec) = match (name.strip_suffix("_saveexec"), name.strip_suffix("_wrexec")) {
            (Some(name), _) => (name, ExecForm::Saves),
            (_, Some(name)) => (name, ExecForm::Writes),
            _ => (name, ExecForm::Plain),
        };
        let converts_to = |formats: &[&str]| {
            name.starts_with("v_cvt_")
                && name.rsplit('_').next().is_some_and(|to| formats.contains(&to))
        };
        let alu = match name {
            "s_mov" | "v_mov" => Alu::Mov,
            "v_pk_mov" => Alu::PackedMov,
            "s_cselect" => Alu::SelectByScc,
            "v_cndmask" => Alu::SelectByMask,
            "s_and" | "v_and" => Alu::And,
            "s_andn2" | "s_and_not1" => Alu::AndNot,
            "s_or" | "v_or" => Alu::Or,
            "s_xor" | "v_xor" => Alu::Xor,
            "s_cmp_eq" => Alu::CompareEqual,
            "s_cmp_lg" => Alu::CompareUnequal,
            "v_readlane" => Alu::ReadLane,
            "v_readfirstlane" => Alu::ReadFirstLane,
            "v_writelane" => Alu::WriteLane,
            "v_div_fmas" => Alu::DivFmas,
            "v_fma" | "v_fmac" if number_type == "f64" => Alu::FmaF64,
            _ if stem == "s_setprio" => Alu::SetPriority,
            _ if stem == "s_setvskip" => Alu::SetVskip,
            _ if name.starts_with("v_accvgpr_") => Alu::AgprMov,
            _ if name.ends_with("_co_ci")
                || name.starts_with("v_addc")
                || name.starts_with("v_subb") =>
            {
                Alu::WithCarryIn
            }
            _ if name.starts_with("v_permlane") && name.ends_with("_swap") => Alu::PermlaneSwap,
            _ if name.starts_with("v_permlane") => Alu::Permlane,
            _ if name.starts_with("v_perm_pk16") => Alu::PermPacked16,
            _ if converts_to(&["fp4"]) && name.contains("_sr_") => Alu::ConvertToFp4Byte,
            _ if converts_to(&["fp8", "bf8", "fp4"]) => Alu::ConvertToByte,
            _ => Alu::Other,
        };
        Self {
            alu,
            exec,
            is_bitwise: matches!(number_type, "b32" | "b64"),
            is_64_bits: number_type.ends_with("64"),
        }
    }

    /// Whether its last source is a lane mask.
    pub fn takes_lane_mask(self) -> bool {
        matches!(self.alu, Alu::SelectByMask | Alu::WithCarryIn | Alu::DivFmas)
    }
}
