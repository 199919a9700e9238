//! What may be moved or dropped. Only what is listed here may: an instruction, modifier or wait that is not
//! stays where it is.

use gfxlens_isa::{
    Access, CHANGING_SOURCES, File, Flags, Instruction, Modifier, Opcode, Register, Value,
    cache_policy,
};

use crate::alu::Alu;
use crate::counters::{AluWait, Counter, Scheme};
use crate::effects::Described;
use crate::hazards::SCRATCH_BASE_SGPRS;
use crate::kinds::Kinds;
use crate::machine::Machine;
use crate::memory::{Direction, MemoryAccess, Path, Spaces};
use crate::op::{Op, Wait};

/// The words behind `s_` of the scalar instructions that only compute.
#[rustfmt::skip]
const SCALAR_OPERATIONS: &[&str] = &[
    "abs", "absdiff", "add", "addc", "addk", "and", "andn1", "andn2", "ashr", "bcnt0", "bcnt1", "bfe", "bfm",
    "bitcmp0", "bitcmp1", "bitreplicate", "bitset0", "bitset1", "brev", "ceil", "cls", "clz", "cmov", "cmovk",
    "cmp", "cmpk", "cselect", "ctz", "cvt", "ff0", "ff1", "flbit", "floor", "fmaak", "fmac", "fmamk", "lshl",
    "lshl1", "lshl2", "lshl3", "lshl4", "lshr", "max", "maximum", "min", "minimum", "mov", "movk", "mul",
    "mulk", "nand", "nor", "not", "or", "orn1", "orn2", "pack", "quadmask", "rndne", "sext", "sub", "subb",
    "trunc", "wqm", "xnor", "xor",
];

/// The temporal hints of a load that only advise the caches: RT, NT, HT, NT_RT, RT_NT and NT_HT. With LU,
/// a load may discard dirty data (llvm/llvm-project#83816).
const ADVISING_LOAD_HINTS: [u16; 6] = [0, 1, 2, 4, 5, 6];

/// What an instruction means for the order of others, beyond its registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mobility {
    /// A nop, hint or wait whose whole purpose the rules know, so that it may come and go.
    Filler,
    /// Its registers tell all.
    Alu,
    /// A plain load with what it reads, or a permute, which reads nothing.
    Load(Spaces),
    /// A plain store or a copy, with what it writes.
    Store(Spaces),
    /// No access may cross it: an atomic, a coherent access, a cache operation or a wait for copies.
    Fence,
    /// A fence that also waits for other waves.
    Barrier,
    /// Nothing may cross it.
    Immovable,
}

/// Whether an ALU opcode is known to do no more than compute its results.
pub(crate) fn only_computes(opcode: &Opcode) -> bool {
    match opcode.mnemonic.strip_prefix("s_") {
        Some(name) => name.split('_').next().is_some_and(|word| SCALAR_OPERATIONS.contains(&word)),
        None => {
            !opcode.flags.intersects(Flags::GRAPHICS) && !opcode.mnemonic.starts_with("v_clrexcp")
        }
    }
}

/// Whether other instructions may depend on a register without naming it or implying it.
fn is_hidden_state(register: Register) -> bool {
    let named = [Register::VCC, Register::EXEC, Register::M0, Register::SCC];
    match register.file {
        File::Special => !named.iter().any(|known| known.overlaps(register)),
        File::Ttmp => true,
        File::Vgpr | File::Agpr | File::Sgpr => false,
    }
}

impl Machine {
    /// What may cross it, and whether it may be dropped.
    pub fn mobility(&self, described: Described<'_>) -> Mobility {
        let instruction = described.instruction;
        let is_self_contained = || {
            let changes =
                |value| matches!(value, Value::Source(code) if CHANGING_SOURCES.contains(&code));
            !instruction.is(Flags::INDEXED)
                && !instruction.operands.iter().any(|operand| changes(operand.value))
                && !instruction
                    .named_accesses()
                    .any(|(it, access)| access.writes() && is_hidden_state(it))
                && !instruction.writes(Register::MODE)
        };
        match described.op {
            Op::Wait(wait) => self.mobility_of_wait(wait, described),
            op if op.is_filler() => Mobility::Filler,
            _ if !is_self_contained() => Mobility::Immovable,
            Op::Barrier(_) => Mobility::Barrier,
            Op::Memory(_) if described.kinds.contains(Kinds::READS_CLOCK) => Mobility::Immovable,
            Op::Memory(access) => self.mobility_of_access(access, instruction),
            Op::Scalar(_) | Op::Vector(_) | Op::Matrix
                if !described.kinds.contains(Kinds::HIDDEN_EFFECTS) =>
            {
                Mobility::Alu
            }
            _ => Mobility::Immovable,
        }
    }

    fn mobility_of_wait(&self, wait: Wait, described: Described<'_>) -> Mobility {
        match wait {
            Wait::Alu if self.knows_purpose_of(AluWait::of(described)) => Mobility::Filler,
            Wait::Alu => Mobility::Immovable,
            Wait::One(Counter::Async | Counter::Tensor) => Mobility::Fence,
            Wait::Fields | Wait::WithDs(_) | Wait::One(_) => Mobility::Filler,
            // With an SGPR, its count is not known.
            Wait::OnePlusSgpr(Counter::Store)
                if described.instruction.accesses().next().is_none() =>
            {
                Mobility::Filler
            }
            Wait::OnePlusSgpr(_) | Wait::Idle | Wait::Other => Mobility::Fence,
        }
    }

    fn mobility_of_access(&self, access: MemoryAccess, instruction: &Instruction) -> Mobility {
        let modifiers = &instruction.modifiers;
        let (policy, is_gfx12) = (modifiers[Modifier::CachePolicy], self.counters == Scheme::Gfx12);
        // With these it is volatile, or serves as an atomic load or store.
        let coherent_bits = match is_gfx12 {
            true => cache_policy::SCOPE,
            false => cache_policy::GLC | cache_policy::DLC | cache_policy::SCC,
        };
        // All workgroups share the GDS.
        if access.has_side_effects || policy & coherent_bits != 0 || modifiers[Modifier::Gds] != 0 {
            return Mobility::Fence;
        }
        match access.direction {
            Direction::Load
                if is_gfx12 && !ADVISING_LOAD_HINTS.contains(&(policy & cache_policy::TH)) =>
            {
                Mobility::Store(access.spaces())
            }
            Direction::Load | Direction::Permute | Direction::Nop => {
                Mobility::Load(access.spaces())
            }
            // A copy also reads the other kind of memory. All that writes keeps its order anyway.
            Direction::Store | Direction::ToLds | Direction::FromLds => {
                Mobility::Store(access.spaces())
            }
            Direction::Atomic | Direction::Control => Mobility::Fence,
        }
    }

    /// No rule here is about `hold_cnt` or `va_ssrc`, and on gfx1250 only one about the fields for SGPRs.
    fn knows_purpose_of(&self, wait: AluWait) -> bool {
        let for_sgprs = if self.has_xcnt { AluWait::SGPR_WRITES } else { AluWait::empty() };
        !wait.intersects(AluWait::HOLD_CNT | AluWait::VA_SSRC | for_sgprs)
    }

    /// Whether a wait for `vm_vsrc` can be all that releases stores to the other waves of a CU. LLVM has it
    /// so from pull request 155370 until 161638.
    pub fn releases_by_vm_vsrc(&self) -> bool {
        self.counters >= Scheme::Gfx10 && !self.has_xcnt
    }

    /// The registers that an instruction reads although neither its operands nor its opcode say so.
    pub fn hidden_reads(
        &self,
        described: Described<'_>,
    ) -> impl Iterator<Item = (Register, Access)> + use<> {
        let reads_scratch_base = described.kinds.contains(Kinds::READS_SCRATCH_BASE)
            || (self.has_xcnt
                && described
                    .op
                    .memory()
                    .is_some_and(|it| matches!(it.path, Path::Scratch | Path::Flat)));
        // A wave's status shows SCC, and whether VCC and EXEC are 0.
        let reads_status = described.op == Op::GetReg
            && crate::hwreg::id(described.instruction)
                .is_none_or(|id| crate::hwreg::STATUSES.contains(&id));
        let is_lds_direct = |operand: &gfxlens_isa::Operand| {
            operand.value == gfxlens_isa::Value::Source(gfxlens_isa::LDS_DIRECT)
        };
        let reads_m0 = described.kinds.contains(Kinds::READS_M0)
            || described.instruction.operands.iter().any(is_lds_direct);
        let all = [
            (reads_m0, Register::M0),
            (reads_status, Register::SCC),
            (reads_status, Register::VCC),
            (reads_status, Register::EXEC),
            (reads_scratch_base, SCRATCH_BASE_SGPRS),
        ];
        all.into_iter().filter(|each| each.0).map(|(_, register)| (register, Access::Read))
    }
}

impl Described<'_> {
    /// Whether a function with it must keep its registers: it allocates them, or can make later writes fail.
    pub fn fixes_registers(self) -> bool {
        self.op == Op::AllocVgprs
            || self.op.alu().is_some_and(|op| op.alu == Alu::SetVskip)
            || self.instruction.is(Flags::INDEXED)
    }

    /// Whether it is an `s_waitcnt` that waits for exports or GDS, which no rule here follows.
    pub fn waits_for_exports(self, scheme: Scheme) -> bool {
        self.op == Op::Wait(Wait::Fields) && scheme.waits_for_exports(self.instruction)
    }
}
