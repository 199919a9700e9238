//! The operands of an instruction that a rule is about.

use gfxlens_isa::{Access, File, Flags, Instruction, Name, Operand, Register, Value};

use super::super::kinds::SCRATCH_BASE_CODES;
use crate::hwreg;

/// The first of the two SGPRs whose writes can be mistaken for the scratch base.
const SCRATCH_BASE_SGPR: u16 = 102;

/// Stands in where a rule is about no register. Hardware registers are numbered from it on.
const NO_REGISTER: Register = Register::new(File::Special, 64, 1);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Part {
    /// The rule holds whatever the registers.
    Whole,
    /// The registers that it names and reads, and an implicit VCC.
    Reads,
    /// The registers that it writes, implicit ones included.
    Writes,
    ReadsOrWrites,
    VectorReads,
    VectorWrites,
    ScalarWrites,
    /// A result whose old value survives in some lanes.
    KeptLanes,
    /// This register, if it writes it.
    WriteOf(Register),
    /// A, B and the sparse index.
    Factors,
    Named(Name),
    /// C, or the result of a sparse form.
    Addend,
    Scales,
    FactorsAndScales,
    /// Vector sources of more than 64 bits.
    WideData,
    /// The hardware register of `s_getreg` or `s_setreg`.
    HardwareRegister,
    /// s102 for a read of the low half of the scratch base, and s103 for the high half.
    ScratchBase,
}

pub(super) fn is_real(register: Register) -> bool {
    register.file != File::Special || register.first < NO_REGISTER.first
}

pub(super) const SCRATCH_BASE_SGPRS: Register = Register::new(File::Sgpr, SCRATCH_BASE_SGPR, 2);

impl Part {
    /// The first of its registers in `instruction` for which `is_wanted` holds.
    pub fn find(
        self,
        instruction: &Instruction,
        mut is_wanted: impl FnMut(Register) -> bool,
    ) -> Option<Register> {
        match self {
            Self::Whole => return is_wanted(NO_REGISTER).then_some(NO_REGISTER),
            Self::HardwareRegister => {
                let first = NO_REGISTER.first + 1 + u16::from(hwreg::id(instruction)?);
                return Some(Register { first, ..NO_REGISTER })
                    .filter(|&register| is_wanted(register));
            }
            Self::ScratchBase => {
                return scratch_base(instruction).find(|&register| is_wanted(register));
            }
            _ => {}
        }
        let named = instruction.operands.iter().filter_map(|operand| {
            operand.register().filter(|&register| self.has(instruction, operand, register))
        });
        let has_implicit = matches!(
            self,
            Self::Reads
                | Self::Writes
                | Self::ReadsOrWrites
                | Self::ScalarWrites
                | Self::WriteOf(_)
        );
        let implicit = instruction.implicit_accesses().take_while(|_| has_implicit).filter(
            |&(register, access)| match self {
                Self::WriteOf(wanted) => access.writes() && register.overlaps(wanted),
                _ if register.overlaps(Register::VCC) => {
                    self == Self::ReadsOrWrites || access.reads() == (self == Self::Reads)
                }
                _ => self != Self::Reads && access.writes() && register.overlaps(Register::EXEC),
            },
        );
        named.chain(implicit.map(|(register, _)| register)).find(|&register| is_wanted(register))
    }

    fn has(self, instruction: &Instruction, operand: &Operand, register: Register) -> bool {
        let (access, name) = (operand.access, operand.name);
        // `v_writelane` merges into the old value, where a DPP mask merely skips lanes.
        let reads = || {
            access.reads()
                || (access == Access::PartialWrite && instruction.mnemonic() == "v_writelane_b32")
        };
        let is_factor = || matches!(name, Name::MatrixA | Name::MatrixB | Name::SparseIndex);
        let is_scale = || matches!(name, Name::ScaleA | Name::ScaleB);
        match self {
            Self::Reads => reads(),
            Self::Writes => access.writes(),
            Self::ReadsOrWrites => true,
            Self::VectorReads => register.is_vector() && reads(),
            Self::VectorWrites => register.is_vector() && access.writes(),
            Self::ScalarWrites => !register.is_vector() && access.writes(),
            Self::WriteOf(wanted) => access.writes() && register.overlaps(wanted),
            Self::KeptLanes => access == Access::PartialWrite,
            Self::Factors => is_factor(),
            Self::Named(wanted) => name == wanted,
            Self::Addend => {
                name == if instruction.is(Flags::SPARSE) { Name::Dst } else { Name::Accumulator }
            }
            Self::Scales => is_scale() && register.is_vector(),
            Self::FactorsAndScales => is_factor() || is_scale(),
            Self::WideData => access.reads() && register.is_vector() && register.count > 2,
            Self::Whole | Self::HardwareRegister | Self::ScratchBase => false,
        }
    }
}

fn scratch_base(instruction: &Instruction) -> impl Iterator<Item = Register> {
    let is_wide = instruction.mnemonic().contains("64");
    let by_operand = instruction.operands.iter().filter_map(move |operand| {
        let half =
            SCRATCH_BASE_CODES.iter().position(|&code| operand.value == Value::Source(code))?;
        Some((half, if is_wide && half == 0 { 2 } else { 1 }))
    });
    let id = hwreg::id(instruction).filter(|_| instruction.is(Flags::SALU));
    let by_getreg =
        hwreg::SCRATCH_BASE.iter().position(|&base| Some(base) == id).map(|half| (half, 1));
    by_operand
        .chain(by_getreg)
        .map(|(half, count)| Register::new(File::Sgpr, SCRATCH_BASE_SGPR + half as u16, count))
}
