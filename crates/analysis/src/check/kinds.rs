//! The kinds of instruction that the rules speak of.

use gfxlens_isa::{
    File, Flags, Flow, Function, Half, IdVec, InstId, Instruction, Modifier, Name, Value,
};

use crate::counters::{Counter, Scheme, SgprWaits};
use crate::hwreg;

/// SDWA's `dst_sel` for all 32 bits.
const SDWA_DWORD: u16 = 6;

/// The bit of the result in `op_sel`. Conversions to FP8 use the bit below it too, for a byte.
const OP_SEL_RESULT: u16 = 1 << 3;
const OP_SEL_RESULT_BYTE: u16 = 3 << 2;

/// The most tensor copies that may be under way when another starts (LLVM's `fixTDM`).
pub(super) const MAX_TENSOR_COPIES: u8 = 10;

/// The scalar codes of `src_flat_scratch_base_lo` and `_hi`.
pub(super) const SCRATCH_BASE_CODES: [u8; 2] = [230, 231];

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(super) struct Kinds: u64 {
        const ANY = 1 << 0;
        /// Any `v_*` that is no matrix instruction.
        const VALU = 1 << 1;
        const TRANS = 1 << 2;
        const MATRIX = 1 << 3;
        /// A WMMA of the matrix unit.
        const XDL = 1 << 4;
        /// A WMMA of the VALU.
        const VALU_WMMA = 1 << 5;
        const F64_MFMA = 1 << 6;
        const REUSE_A = 1 << 7;
        const REUSE_B = 1 << 8;
        const V_NOP = 1 << 9;
        const DOT = 1 << 10;
        const DPP = 1 << 11;
        const PERMLANE = 1 << 12;
        const PERMLANE_SWAP = 1 << 13;
        const PERM_PK16 = 1 << 14;
        const DIV_FMAS = 1 << 15;
        const FMA_F64 = 1 << 16;
        const READLANE = 1 << 17;
        const WRITELANE = 1 << 18;
        /// A VALU whose result goes to a byte or to the high half.
        const PARTIAL_WRITE = 1 << 19;
        /// A packed VALU whose first `op_sel_hi` is set.
        const PACKED_WRITE = 1 << 20;
        const SALU = 1 << 21;
        const SMEM = 1 << 22;
        /// Buffer, image, flat, global and scratch instructions, async copies included.
        const VMEM = 1 << 23;
        const DS = 1 << 24;
        const EXPORT = 1 << 25;
        /// An async or tensor copy, which LLVM counts as a vector instruction.
        const COPY = 1 << 26;
        const TENSOR = 1 << 27;
        const WIDE_STORE = 1 << 28;
        /// What reads M0 a wait state early.
        const READS_M0 = 1 << 29;
        const READS_SCRATCH_BASE = 1 << 30;
        const GETREG = 1 << 31;
        const SETREG = 1 << 32;
        const SETS_MODE = 1 << 33;
        const SET_MSB = 1 << 34;
        /// An ALU instruction that writes an SGPR, VCC, EXEC or M0.
        const WRITES_SGPR = 1 << 35;
        const DRAINS_VA_VDST = 1 << 36;
        /// A wait for the SGPR writes of both ALUs.
        const DRAINS_SGPRS = 1 << 37;
        const DRAINS_TENSORS = 1 << 38;
        /// A call, after which nothing is under way, or what could not be read.
        const OPAQUE = 1 << 39;
        const BRANCH = 1 << 40;

        const VECTOR = Self::VALU.bits() | Self::MATRIX.bits();
        const MEMORY = Self::VMEM.bits() | Self::DS.bits() | Self::EXPORT.bits();
    }
}

impl Kinds {
    pub fn of_all(function: &Function, scheme: Scheme) -> IdVec<InstId, Self> {
        let pairs = function.instructions.iter().zip(&function.flows);
        pairs.map(|(each, &flow)| Self::of(each, flow, scheme)).collect()
    }

    fn of(instruction: &Instruction, flow: Flow, scheme: Scheme) -> Self {
        let is = |flags| instruction.is(flags);
        let memory = Flags::VM_CNT | Flags::FLAT | Flags::DS | Flags::EXP | Flags::TENSOR_CNT;
        let kinds = if is(memory) {
            Self::of_memory(instruction)
        } else if is(Flags::SMEM) {
            Self::SMEM
        } else if is(Flags::VALU) {
            Self::of_vector(instruction) | Self::of_alu(instruction)
        } else if is(Flags::SALU) && flow != Flow::Call {
            Self::of_scalar(instruction, scheme) | Self::of_alu(instruction)
        } else if is(Flags::LDSDIR) {
            Self::empty()
        } else {
            Self::OPAQUE
        };
        kinds | Self::ANY | Self::BRANCH.when(is(Flags::BRANCH))
    }

    fn when(self, condition: bool) -> Self {
        if condition { self } else { Self::empty() }
    }

    fn of_memory(instruction: &Instruction) -> Self {
        let is = |flags| instruction.is(flags);
        if is(Flags::DS) {
            let is_gds = is(Flags::GWS) || instruction.modifiers[Modifier::Gds] != 0;
            return Self::DS
                | Self::READS_M0.when(is_gds || instruction.mnemonic().contains("addtid"));
        }
        if is(Flags::EXP | Flags::TENSOR_CNT) {
            return if is(Flags::EXP) { Self::EXPORT } else { Self::TENSOR | Self::COPY };
        }
        let is_wide = |operand: &gfxlens_isa::Operand| {
            operand.access.reads()
                && operand.register().is_some_and(|data| data.is_vector() && data.count > 2)
        };
        let is_store = is(Flags::STORE) && is(Flags::FLAT | Flags::MUBUF | Flags::MTBUF);
        Self::VMEM
            | Self::WIDE_STORE.when(is_store && instruction.operands.iter().any(is_wide))
            | Self::COPY.when(is(Flags::ASYNC_CNT))
            | Self::READS_M0.when(is(Flags::VALU))
    }

    fn of_alu(instruction: &Instruction) -> Self {
        let is_scalar = |file| !matches!(file, File::Vgpr | File::Agpr);
        let is_state = |register| {
            register == gfxlens_isa::Register::SCC || register == gfxlens_isa::Register::MODE
        };
        let writes_sgpr = instruction.accesses().any(|(register, access)| {
            access.writes() && is_scalar(register.file) && !is_state(register)
        });
        let is_base = |operand: &gfxlens_isa::Operand| matches!(operand.value, Value::Source(code) if SCRATCH_BASE_CODES.contains(&code));
        Self::WRITES_SGPR.when(writes_sgpr)
            | Self::READS_SCRATCH_BASE.when(instruction.operands.iter().any(is_base))
    }

    fn of_vector(instruction: &Instruction) -> Self {
        let (is, modifiers) = (|flags| instruction.is(flags), &instruction.modifiers);
        let name = instruction.mnemonic();
        if instruction.opcode.is_matrix() {
            let is_wmma = is(Flags::WMMA | Flags::SWMMAC);
            return Self::MATRIX
                | if is(Flags::XDL) { Self::XDL } else { Self::VALU_WMMA }.when(is_wmma)
                | Self::F64_MFMA.when(name.starts_with("v_mfma_f64"))
                | Self::REUSE_A.when(modifiers[Modifier::MatrixAReuse] != 0)
                | Self::REUSE_B.when(modifiers[Modifier::MatrixBReuse] != 0);
        }
        let starts = |prefix| name.starts_with(prefix);
        let named = match name.as_bytes().get(2) {
            Some(b'n') => Self::V_NOP.when(starts("v_nop")),
            Some(b'p') if starts("v_permlane") => {
                Self::PERMLANE | Self::PERMLANE_SWAP.when(name.contains("_swap_"))
            }
            Some(b'p') => Self::PERM_PK16.when(starts("v_perm_pk16")),
            Some(b'd') => Self::DIV_FMAS.when(starts("v_div_fmas")),
            Some(b'f') => Self::FMA_F64.when(starts("v_fma_f64") || starts("v_fmac_f64")),
            Some(b'r') => Self::READLANE.when(starts("v_readlane") || starts("v_readfirstlane")),
            Some(b'w') => Self::WRITELANE.when(starts("v_writelane")),
            _ => Self::empty(),
        };
        Self::VALU
            | named
            | Self::TRANS.when(is(Flags::TRANS))
            | Self::DOT.when(is(Flags::DOT))
            | Self::DPP.when(is(Flags::DPP))
            | Self::PARTIAL_WRITE.when(writes_a_part(instruction))
            | Self::PACKED_WRITE.when(is(Flags::VOP3P) && modifiers[Modifier::OpSelHi] & 1 != 0)
    }

    fn of_scalar(instruction: &Instruction, scheme: Scheme) -> Self {
        let name = instruction.mnemonic();
        let id = || hwreg::id(instruction);
        Self::SALU
            | match name {
                "s_setreg_b32" | "s_setreg_imm32_b32" => {
                    Self::SETREG | Self::SETS_MODE.when(id() == Some(hwreg::MODE))
                }
                "s_getreg_b32" => {
                    Self::GETREG
                        | Self::READS_SCRATCH_BASE
                            .when(id().is_some_and(|id| hwreg::SCRATCH_BASE.contains(&id)))
                }
                "s_set_vgpr_msb" => Self::SET_MSB,
                "s_sendmsg" | "s_sendmsghalt" | "s_ttracedata" => Self::READS_M0,
                "s_wait_alu" | "s_waitcnt_depctr" | "s_wait_idle" | "s_wait_tensorcnt" => {
                    let waits = scheme.waits(instruction);
                    let drains = |counter, most| {
                        waits.iter().any(|&(waited, count)| waited == counter && count <= most)
                    };
                    Self::DRAINS_VA_VDST.when(drains(Counter::VaVdst, 0))
                        | Self::DRAINS_TENSORS.when(drains(Counter::Tensor, MAX_TENSOR_COPIES))
                        | Self::DRAINS_SGPRS.when(
                            SgprWaits::of(instruction)
                                .contains(SgprWaits::SA_SDST | SgprWaits::VA_SDST),
                        )
                }
                _ => Self::READS_M0.when(instruction.is(Flags::INDEXED)),
            }
    }
}

/// LLVM's `getDstSelForwardingOperand`, without the packed instructions.
fn writes_a_part(instruction: &Instruction) -> bool {
    let (name, modifiers) = (instruction.mnemonic(), &instruction.modifiers);
    if instruction.is(Flags::SDWA) {
        return instruction.opcode.takes(Modifier::DstSel)
            && modifiers[Modifier::DstSel] != SDWA_DWORD;
    }
    if !instruction.is(Flags::VOP3) || instruction.is(Flags::VOP3P) {
        return false;
    }
    let converts_to =
        |format: &str| name.starts_with("v_cvt_") && name.rsplit('_').nth(1) == Some(format);
    let is_to_byte =
        modifiers[Modifier::OpSel] & OP_SEL_RESULT_BYTE != 0 || modifiers[Modifier::ByteSel] != 0;
    modifiers[Modifier::OpSel] & OP_SEL_RESULT != 0
        || instruction.register(Name::Dst).is_some_and(|result| result.half == Half::High)
        || (is_to_byte && ["fp8", "bf8", "fp4"].into_iter().any(converts_to))
        || (converts_to("fp4") && name.contains("_sr_"))
}
