//! The operands of an instruction that a rule is about.

use gfxlens_isa::{
    Access, File, Flags, Form, Instruction, Name, Operand, Register, SCRATCH_BASE_SOURCES, Value,
};

use crate::effects::Described;
use crate::hwreg;
use crate::kinds::Kinds;

/// Stands in where a rule is about no register. Hardware registers are numbered from it on.
const NO_REGISTER: Register = Register::new(File::Special, 64, 1);

/// A selection among the operands of an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operands {
    /// The rule holds whatever the registers.
    Whole,
    /// The registers that it names and reads, and an implicit VCC.
    Reads,
    /// The registers that it writes, implicit ones included.
    Writes,
    /// Those of `Reads` and of `Writes`.
    ReadsOrWrites,
    /// The VGPRs and AGPRs that it reads.
    VectorReads,
    /// The VGPRs and AGPRs that it writes.
    VectorWrites,
    /// The other registers that it writes.
    ScalarWrites,
    /// Those of `ScalarWrites` that it names.
    NamedScalarWrites,
    /// The registers that it reads and that are no VGPRs or AGPRs, implicit ones included.
    ScalarReads,
    /// This register, if it reads it.
    ReadOf(Register),
    /// VCC for `src_vccz`, and EXEC for `src_execz`.
    ZeroFlags,
    /// The VGPRs that its indexed operands can reach.
    Indexed,
    /// The sources of a VOPD pair that have the parity of the one beside them.
    SourcesOfOneParity,
    /// A result whose old value survives in some lanes.
    KeptLanes,
    /// This register, if it writes it.
    WriteOf(Register),
    /// A, B and the sparse index.
    Factors,
    /// One operand.
    Named(Name),
    /// C, or the result of a sparse form.
    Addend,
    /// The scales, where they are VGPRs.
    Scales,
    /// A, B, the sparse index and the scales.
    FactorsAndScales,
    /// Vector sources of more than 64 bits.
    WideData,
    /// The hardware register of `s_getreg` or `s_setreg`.
    HardwareRegister,
    /// s102 for a read of the low half of the scratch base, and s103 for the high half.
    ScratchBase,
}

/// Whether `register` is one, and no stand-in for a rule that is about none.
pub fn is_real(register: Register) -> bool {
    register.file != File::Special || register.first < NO_REGISTER.first
}

/// The SGPRs whose writes can be mistaken for the scratch base.
pub const SCRATCH_BASE_SGPRS: Register = Register::new(File::Sgpr, 102, 2);

impl Operands {
    /// The first of its registers in `instruction` for which `is_wanted` holds.
    pub fn find(
        self,
        described: Described<'_>,
        mut is_wanted: impl FnMut(Register) -> bool,
    ) -> Option<Register> {
        let instruction = described.instruction;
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
            Self::Indexed => return indexed(instruction).find(|&register| is_wanted(register)),
            Self::SourcesOfOneParity => {
                return sources_of_one_parity(instruction).find(|&register| is_wanted(register));
            }
            _ => {}
        }
        let mut named = instruction.operands.iter().filter_map(|operand| {
            operand.register().filter(|&register| self.has(described, operand, register))
        });

        if let Some(found) = named.find(|&register| is_wanted(register)) {
            return Some(found);
        }
        let has_implicit = matches!(
            self,
            Self::Reads
                | Self::Writes
                | Self::ReadsOrWrites
                | Self::ScalarWrites
                | Self::WriteOf(_)
                | Self::ScalarReads
                | Self::ReadOf(_)
        );
        if !has_implicit {
            return None;
        }
        let implicit = instruction.implicit_accesses().filter(|&(register, access)| match self {
            Self::WriteOf(wanted) => access.writes() && register.overlaps(wanted),
            Self::ReadOf(wanted) => access.reads() && register.overlaps(wanted),
            Self::ScalarReads => access.reads(),
            _ if register.overlaps(Register::VCC) => {
                self == Self::ReadsOrWrites || access.reads() == (self == Self::Reads)
            }
            _ => self != Self::Reads && access.writes() && register.overlaps(Register::EXEC),
        });
        implicit.map(|(register, _)| register).find(|&register| is_wanted(register))
    }

    #[inline]
    fn has(self, described: Described<'_>, operand: &Operand, register: Register) -> bool {
        let (access, name) = (operand.access, operand.name);
        // `v_writelane` merges into the old value, where a DPP mask merely skips lanes.
        let reads = || {
            access.reads()
                || (access == Access::PartialWrite && described.kinds.contains(Kinds::WRITELANE))
        };
        let is_factor = || matches!(name, Name::MatrixA | Name::MatrixB | Name::SparseIndex);
        let is_scale = || matches!(name, Name::ScaleA | Name::ScaleB);
        match self {
            Self::Reads => reads(),
            Self::Writes => access.writes(),
            Self::ReadsOrWrites => true,
            Self::VectorReads => register.is_vector() && reads(),
            Self::VectorWrites => register.is_vector() && access.writes(),
            Self::ScalarWrites | Self::NamedScalarWrites => {
                !register.is_vector() && access.writes()
            }
            Self::ScalarReads => !register.is_vector() && reads(),
            Self::ReadOf(wanted) => reads() && register.overlaps(wanted),
            Self::ZeroFlags => operand.form == Form::IsZero,
            Self::WriteOf(wanted) => access.writes() && register.overlaps(wanted),
            Self::KeptLanes => access == Access::PartialWrite,
            Self::Factors => is_factor(),
            Self::Named(wanted) => name == wanted,
            Self::Addend => {
                name == if described.instruction.is(Flags::SPARSE) {
                    Name::Dst
                } else {
                    Name::Accumulator
                }
            }
            Self::Scales => is_scale() && register.is_vector(),
            Self::FactorsAndScales => is_factor() || is_scale(),
            Self::WideData => access.reads() && register.is_vector() && register.count > 2,
            Self::Whole
            | Self::HardwareRegister
            | Self::ScratchBase
            | Self::Indexed
            | Self::SourcesOfOneParity => false,
        }
    }
}

/// The longest array that LLVM indexes in registers.
const MAX_INDEXED_VGPRS: u8 = 32;

fn indexed(instruction: &Instruction) -> impl Iterator<Item = Register> {
    let (result, sources) = match instruction.opcode.stem() {
        "v_movrels_b32" => (false, true),
        "v_movreld_b32" => (true, false),
        _ if instruction.opcode.flags.contains(Flags::INDEXED) => (true, true),
        _ => (instruction.is(Flags::INDEXES_RESULT), instruction.is(Flags::INDEXES_SOURCES)),
    };
    instruction.named_accesses().filter_map(move |(base, access)| {
        let is_indexed = (result && access.writes()) || (sources && access.reads());
        (is_indexed && base.is_vector())
            .then(|| Register::new(base.file, base.first, MAX_INDEXED_VGPRS))
    })
}

/// Both SRC0s of a VOPD pair, and both SRC1s, if they are different VGPRs of one parity.
pub(crate) fn sources_of_one_parity(pair: &Instruction) -> impl Iterator<Item = Register> {
    let beside = |name| {
        let named = pair.operands.iter().filter(move |operand| operand.name == name);
        let mut vgprs = named.filter_map(Operand::register).filter(|source| source.is_vector());
        let (x, y) = (vgprs.next()?, vgprs.next()?);
        (x != y && x.first % 2 == y.first % 2).then_some([x, y])
    };
    [Name::Src0, Name::Src1].into_iter().filter_map(beside).flatten()
}

fn scratch_base(instruction: &Instruction) -> impl Iterator<Item = Register> {
    let is_wide = instruction.mnemonic().contains("64");
    let by_operand = instruction.operands.iter().filter_map(move |operand| {
        let half =
            SCRATCH_BASE_SOURCES.iter().position(|&code| operand.value == Value::Source(code))?;
        Some((half, if is_wide && half == 0 { 2 } else { 1 }))
    });
    let id = hwreg::id(instruction).filter(|_| instruction.is(Flags::SALU));
    let by_getreg =
        hwreg::SCRATCH_BASE.iter().position(|&base| Some(base) == id).map(|half| (half, 1));
    by_operand.chain(by_getreg).map(|(half, count)| {
        Register::new(File::Sgpr, SCRATCH_BASE_SGPRS.first + half as u16, count)
    })
}
