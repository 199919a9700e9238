//! The kinds of instruction that the rules speak of.

use gfxlens_isa::syntax::SDWA_DWORD;
use gfxlens_isa::{
    Flags, Form, Half, Instruction, Modifier, Name, Opcode, Register, SCRATCH_BASE_SOURCES, Value,
};

use crate::alu::{Alu, AluOp, ExecForm};
use crate::counters::{AluWait, Counter, Scheme};
use crate::hazards::{Singled, sources_of_one_parity};
use crate::hwreg;
use crate::memory::{MemoryAccess, Path};
use crate::mobility::only_computes;
use crate::op::{Barrier, Op};

/// The bit of the result in `op_sel`. Conversions to FP8 use the bit below it too, for a byte.
const OP_SEL_RESULT: u16 = 1 << 3;
const OP_SEL_RESULT_BYTE: u16 = 3 << 2;

/// The most tensor copies that may be under way when another starts (LLVM's `fixTDM`).
pub(crate) const MAX_TENSOR_COPIES: u8 = 10;

bitflags::bitflags! {
    /// The kinds of instruction that the rules speak of.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Kinds: u64 {
        /// Every instruction.
        const ANY = 1 << 0;
        /// Any `v_*` that is no matrix instruction.
        const VALU = 1 << 1;
        /// A transcendental.
        const TRANS = 1 << 2;
        /// An MFMA, SMFMAC, WMMA or SWMMAC.
        const MATRIX = 1 << 3;
        /// A WMMA of the matrix unit.
        const XDL = 1 << 4;
        /// A WMMA of the VALU.
        const VALU_WMMA = 1 << 5;
        /// An MFMA on f64.
        const F64_MFMA = 1 << 6;
        /// A WMMA with `matrix_a_reuse`.
        const REUSE_A = 1 << 7;
        /// A WMMA with `matrix_b_reuse`.
        const REUSE_B = 1 << 8;
        /// `v_nop`.
        const V_NOP = 1 << 9;
        /// A dot product.
        const DOT = 1 << 10;
        /// An instruction with DPP.
        const DPP = 1 << 11;
        /// Any `v_permlane`.
        const PERMLANE = 1 << 12;
        /// One that exchanges lanes of two VGPRs.
        const PERMLANE_SWAP = 1 << 13;
        /// `v_perm_pk16`.
        const PERM_PK16 = 1 << 14;
        /// `v_div_fmas`.
        const DIV_FMAS = 1 << 15;
        /// An FMA on f64.
        const FMA_F64 = 1 << 16;
        /// `v_readlane` and `v_readfirstlane`.
        const READLANE = 1 << 17;
        /// `v_writelane`.
        const WRITELANE = 1 << 18;
        /// A VALU whose result goes to a byte or to the high half.
        const PARTIAL_WRITE = 1 << 19;
        /// A packed VALU whose first `op_sel_hi` is set.
        const PACKED_WRITE = 1 << 20;
        /// Any `s_*` that is no memory instruction and no call.
        const SALU = 1 << 21;
        /// Scalar memory.
        const SMEM = 1 << 22;
        /// Buffer, image, flat, global and scratch instructions, async copies included.
        const VMEM = 1 << 23;
        /// LDS and GDS.
        const DS = 1 << 24;
        /// An export.
        const EXPORT = 1 << 25;
        /// An async or tensor copy, which LLVM counts as a vector instruction.
        const COPY = 1 << 26;
        /// A tensor copy.
        const TENSOR = 1 << 27;
        /// A store of more than 64 bits.
        const WIDE_STORE = 1 << 28;
        /// What reads M0 a wait state early.
        const READS_M0 = 1 << 29;
        /// What reads the base of flat scratch.
        const READS_SCRATCH_BASE = 1 << 30;
        /// `s_getreg`.
        const GETREG = 1 << 31;
        /// `s_setreg`.
        const SETREG = 1 << 32;
        /// An `s_setreg` of MODE.
        const SETS_MODE = 1 << 33;
        /// `s_set_vgpr_msb`.
        const SET_MSB = 1 << 34;
        /// An ALU instruction that writes an SGPR, VCC, EXEC or M0.
        const WRITES_SGPR = 1 << 35;
        /// A wait for 0 on `va_vdst`.
        const DRAINS_VA_VDST = 1 << 36;
        /// A wait for the SGPR writes of both ALUs.
        const DRAINS_SGPRS = 1 << 37;
        /// A wait that leaves room for another tensor copy.
        const DRAINS_TENSORS = 1 << 38;
        /// A call, after which nothing is under way, or what could not be read.
        const OPAQUE = 1 << 39;
        /// A branch or return.
        const BRANCH = 1 << 40;
        /// A WMMA with scales.
        const SCALED_WMMA = 1 << 41;
        /// A VALU instruction on f64.
        const F64 = 1 << 42;
        /// `s_sendmsg` and its kin.
        const MESSAGE = 1 << 43;
        /// `ds_atomic_async_barrier_arrive_b64`.
        const ASYNC_ARRIVE = 1 << 44;
        /// A scalar instruction whose SGPR arrives as that of a load does.
        const RETURNS_SGPR = 1 << 45;
        /// A scalar instruction whose SCC arrives as the result of a load does.
        const RETURNS_SCC = 1 << 46;
        /// What the hardware holds back until every address is translated.
        const DRAINS_XCNT = 1 << 47;
        /// A cache operation that counts as a store.
        const WRITES_BACK = 1 << 48;
        /// `s_memtime` and `s_memrealtime`.
        const READS_CLOCK = 1 << 49;
        /// An ALU instruction that may do more than its registers say.
        const HIDDEN_EFFECTS = 1 << 50;
        /// A VALU that writes an SGPR, VCC or EXEC.
        const VALU_WRITES_SGPR = 1 << 51;
        /// What writes only one half of VCC.
        const WRITES_VCC_HALF = 1 << 52;
        /// What has `src_vccz` or `src_execz` as a source.
        const READS_ZERO_FLAG = 1 << 53;
        /// `v_accvgpr_read` and `v_accvgpr_write`.
        const AGPR_MOVE = 1 << 54;
        /// A VALU that adds M0 to the number of a VGPR.
        const INDEXED = 1 << 55;
        /// A VOPD pair with two sources in the same place that are both even or both odd.
        const PAIR_OF_ONE_PARITY = 1 << 56;
        /// A vector memory atomic.
        const ATOMIC = 1 << 57;
        /// One of the few opcodes that a rule names, and then tells apart itself.
        const SINGLED_OUT = 1 << 58;

        /// Any instruction of the vector ALU.
        const VECTOR = Self::VALU.bits() | Self::MATRIX.bits();
        /// Any vector memory, LDS or export instruction.
        const MEMORY = Self::VMEM.bits() | Self::DS.bits() | Self::EXPORT.bits();
        /// A scalar instruction with a result that must be awaited.
        const RETURNS_LATE = Self::RETURNS_SGPR.bits() | Self::RETURNS_SCC.bits();
        /// What has rules about its very neighbours, so that the fillers around it must stay.
        const NEEDS_NEIGHBOURS = Self::SETREG.bits() | Self::GETREG.bits() | Self::MESSAGE.bits()
            | Self::PERM_PK16.bits() | Self::ASYNC_ARRIVE.bits();
    }
}

impl Kinds {
    fn when(self, condition: bool) -> Self {
        if condition { self } else { Self::empty() }
    }

    /// Those that the opcode alone decides.
    pub(crate) fn of_opcode(opcode: &Opcode, op: Op) -> Self {
        let is = |flags| opcode.flags.intersects(flags);
        let kinds = match op {
            Op::Memory(access) => Self::of_memory(opcode, access),
            _ if is(Flags::EXP) => Self::EXPORT,
            _ if is(Flags::VALU) => Self::of_vector(opcode, op),
            _ if is(Flags::SALU) => Self::of_scalar(opcode, op),
            _ if is(Flags::LDSDIR) => Self::empty(),
            _ => Self::OPAQUE,
        };
        // LLVM marks moves and the operations on EXEC as having side effects, but their operands tell all.
        let is_plain = |alu: AluOp| alu.exec != ExecForm::Plain || opcode.mnemonic == "s_mov_b32";
        let has_effects =
            is(Flags::SIDEFX | Flags::PINNED | Flags::LOAD | Flags::STORE | Flags::TRAP);
        kinds
            | Self::ANY
            | Self::BRANCH.when(is(Flags::BRANCH))
            | Self::SINGLED_OUT.when(Singled::of(opcode).is_some())
            | Self::HIDDEN_EFFECTS.when(has_effects && !op.alu().is_some_and(is_plain))
            | Self::HIDDEN_EFFECTS.when(op.alu().is_some() && !only_computes(opcode))
    }

    fn of_memory(opcode: &Opcode, access: MemoryAccess) -> Self {
        let (name, is) = (opcode.mnemonic, |flags| opcode.flags.intersects(flags));
        match access.path {
            Path::Scalar => {
                Self::SMEM | Self::READS_CLOCK.when(matches!(name, "s_memtime" | "s_memrealtime"))
            }
            Path::Ds => {
                Self::DS
                    | Self::READS_M0.when(is(Flags::GWS) || name.contains("addtid"))
                    | Self::ASYNC_ARRIVE.when(is(Flags::ASYNC_CNT))
            }
            Path::Tensor => Self::TENSOR | Self::COPY,
            _ => {
                Self::VMEM
                    | Self::ATOMIC.when(is(Flags::ATOMIC_RET | Flags::ATOMIC_NORET))
                    | Self::COPY.when(is(Flags::ASYNC_CNT))
                    | Self::READS_M0.when(is(Flags::VALU))
                    | Self::WRITES_BACK.when(name.starts_with("global_wb"))
            }
        }
    }

    fn of_vector(opcode: &Opcode, op: Op) -> Self {
        let (name, is) = (opcode.mnemonic, |flags| opcode.flags.intersects(flags));
        if op == Op::Matrix {
            let unit = if is(Flags::XDL) { Self::XDL } else { Self::VALU_WMMA };
            return Self::MATRIX
                | unit.when(is(Flags::WMMA | Flags::SWMMAC))
                | Self::SCALED_WMMA.when(name.starts_with("v_wmma_scale"))
                | Self::F64_MFMA.when(name.starts_with("v_mfma_f64"));
        }
        let by_operation = match op.alu().map(|each| each.alu) {
            Some(Alu::Permlane) => Self::PERMLANE,
            Some(Alu::PermlaneSwap) => Self::PERMLANE | Self::PERMLANE_SWAP,
            Some(Alu::PermPacked16) => Self::PERM_PK16,
            Some(Alu::DivFmas) => Self::DIV_FMAS,
            Some(Alu::FmaF64) => Self::FMA_F64,
            Some(Alu::ReadLane | Alu::ReadFirstLane) => Self::READLANE,
            Some(Alu::WriteLane) => Self::WRITELANE,
            _ => Self::V_NOP.when(op == Op::VNop),
        };
        Self::VALU
            | by_operation
            | Self::F64.when(name.contains("_f64"))
            | Self::TRANS.when(is(Flags::TRANS))
            | Self::AGPR_MOVE.when(is(Flags::MAI))
            | Self::DOT.when(is(Flags::DOT))
            | Self::DPP.when(is(Flags::DPP))
    }

    fn of_scalar(opcode: &Opcode, op: Op) -> Self {
        let by_op = match op {
            Op::SetReg => Self::SETREG | Self::DRAINS_XCNT,
            Op::GetReg => Self::GETREG | Self::DRAINS_XCNT,
            Op::SetVgprMsb => Self::SET_MSB | Self::DRAINS_XCNT,
            Op::Message => Self::MESSAGE | Self::DRAINS_XCNT,
            Op::Branch(_) | Op::Barrier(Barrier::Signal | Barrier::Wait) => Self::DRAINS_XCNT,
            _ => Self::empty(),
        };
        let by_name = match opcode.mnemonic {
            "s_sendmsg" | "s_sendmsghalt" | "s_ttracedata" => Self::READS_M0,
            "s_sendmsg_rtn_b32" | "s_sendmsg_rtn_b64" | "s_get_barrier_state" => Self::RETURNS_SGPR,
            "s_barrier_signal_isfirst" | "s_barrier_leave" => Self::RETURNS_SCC,
            _ => Self::READS_M0.when(opcode.flags.contains(Flags::INDEXED)),
        };
        Self::SALU | by_op | by_name
    }

    /// Adds to those of the opcode what the operands and modifiers decide.
    #[inline]
    pub(crate) fn in_place(self, instruction: &Instruction, op: Op, scheme: Scheme) -> Self {
        let modifiers = &instruction.modifiers;
        self | match op {
            Op::Memory(access) => Self::of_access(instruction, access),
            Op::Call => return Self::ANY | Self::OPAQUE | (self & Self::BRANCH),
            Op::Branch(_) => Self::BRANCH | Self::DRAINS_XCNT | Self::of_alu_operands(instruction),
            Op::Matrix => {
                Self::REUSE_A.when(modifiers[Modifier::MatrixAReuse] != 0)
                    | Self::REUSE_B.when(modifiers[Modifier::MatrixBReuse] != 0)
            }
            Op::Vector(vector) => {
                let is_packed =
                    instruction.is(Flags::VOP3P) && modifiers[Modifier::OpSelHi] & 1 != 0;
                let by_operands = Self::of_alu_operands(instruction);
                by_operands
                    | Self::VALU_WRITES_SGPR.when(by_operands.contains(Self::WRITES_SGPR))
                    | Self::INDEXED.when(instruction.is(Flags::INDEXED))
                    | Self::PAIR_OF_ONE_PARITY.when(has_sources_of_one_parity(instruction))
                    | Self::PARTIAL_WRITE.when(writes_a_part(instruction, vector.alu))
                    | Self::PACKED_WRITE.when(is_packed)
            }
            Op::Wait(wait) => {
                let waits = scheme.waits(wait, instruction);
                let drains = |counter, most| {
                    waits.iter().any(|&(waited, count)| waited == counter && count <= most)
                };
                let sgprs = AluWait::SA_SDST | AluWait::VA_SDST;
                Self::DRAINS_VA_VDST.when(drains(Counter::VaVdst, 0))
                    | Self::DRAINS_TENSORS.when(drains(Counter::Tensor, MAX_TENSOR_COPIES))
                    | Self::DRAINS_SGPRS.when(AluWait::of_op(op, instruction).contains(sgprs))
            }
            Op::SetReg => Self::SETS_MODE.when(hwreg::id(instruction) == Some(hwreg::MODE)),
            Op::GetReg => {
                let is_base =
                    hwreg::id(instruction).is_some_and(|id| hwreg::SCRATCH_BASE.contains(&id));
                Self::of_alu_operands(instruction) | Self::READS_SCRATCH_BASE.when(is_base)
            }
            _ if self.intersects(Self::VALU | Self::SALU) => Self::of_alu_operands(instruction),
            _ => Self::empty(),
        }
    }

    fn of_access(instruction: &Instruction, access: MemoryAccess) -> Self {
        match access.path {
            Path::Scalar => {
                Self::WRITES_VCC_HALF.when(instruction.register(Name::Dst).is_some_and(is_vcc_half))
            }
            Path::Ds => Self::READS_M0.when(instruction.modifiers[Modifier::Gds] != 0),
            Path::Global | Path::Scratch | Path::Flat | Path::Buffer
                if instruction.is(Flags::STORE) =>
            {
                let mut sources = instruction.named_accesses().filter(|(_, access)| access.reads());
                Self::WIDE_STORE.when(sources.any(|(data, _)| data.is_vector() && data.count > 2))
            }
            _ => Self::empty(),
        }
    }

    #[inline]
    fn of_alu_operands(instruction: &Instruction) -> Self {
        let is_sgpr = |register: Register| {
            !register.is_vector() && register != Register::SCC && register != Register::MODE
        };
        let mut kinds = Self::empty();
        for operand in &instruction.operands {
            kinds |= match operand.value {
                Value::Register(register) if register.is_vector() => continue,
                Value::Register(register) if operand.access.writes() => {
                    Self::WRITES_SGPR.when(is_sgpr(register))
                        | Self::WRITES_VCC_HALF.when(is_vcc_half(register))
                }
                Value::Register(_) => Self::READS_ZERO_FLAG.when(operand.form == Form::IsZero),
                Value::Source(code) => {
                    Self::READS_SCRATCH_BASE.when(SCRATCH_BASE_SOURCES.contains(&code))
                }
                _ => Self::empty(),
            };
        }
        let mut implicit = instruction.implicit_accesses();
        kinds
            | Self::WRITES_SGPR
                .when(implicit.any(|(register, access)| access.writes() && is_sgpr(register)))
    }
}

fn is_vcc_half(register: Register) -> bool {
    register.count == 1 && register.overlaps(Register::VCC)
}

#[inline]
fn has_sources_of_one_parity(instruction: &Instruction) -> bool {
    instruction.dual.is_some() && sources_of_one_parity(instruction).next().is_some()
}

/// LLVM's `getDstSelForwardingOperand`, without the packed instructions.
#[inline]
fn writes_a_part(instruction: &Instruction, alu: Alu) -> bool {
    let modifiers = &instruction.modifiers;
    if instruction.is(Flags::SDWA) {
        return instruction.opcode.takes(Modifier::DstSel)
            && modifiers[Modifier::DstSel] != SDWA_DWORD;
    }
    if !instruction.is(Flags::VOP3) || instruction.is(Flags::VOP3P) {
        return false;
    }
    let is_to_byte = || {
        modifiers[Modifier::OpSel] & OP_SEL_RESULT_BYTE != 0 || modifiers[Modifier::ByteSel] != 0
    };
    modifiers[Modifier::OpSel] & OP_SEL_RESULT != 0
        || instruction.register(Name::Dst).is_some_and(|result| result.half == Half::High)
        || (alu == Alu::ConvertToByte && is_to_byte())
        || alu == Alu::ConvertToFp4Byte
}
