//! Instructions as operations on values, for an evaluator that knows no mnemonic.

mod alu;
mod crossing;
#[cfg(test)]
mod edges;
mod formulas;
mod number;
mod transfer;

use gfxlens_isa::{Flags, Name, Register};
use smallvec::SmallVec;

use crate::counters::Scheme;
use crate::{Barrier, Described, Machine, Op, hwreg};
pub use crossing::{Crossing, Missing};
pub use formulas::ones;
pub use number::{Compute, Inputs};
pub use transfer::{Addressing, BufferResource, LdsSide, TensorTile, Transfer};

/// The high half of a flat address in LDS. The driver chooses it, and no kernel depends on its value.
pub const LDS_APERTURE: u64 = 0x7777_0000;
/// The same for scratch.
pub const SCRATCH_APERTURE: u64 = 0x7778_0000;

/// Where a source comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// One register or a pair.
    Register(Register),
    /// Each lane's own bit of a mask.
    LaneBit(Register),
    /// A mask of the lanes below each lane.
    LanesBelow,
    /// These bits.
    Constant(u64),
    /// What only the linker knows.
    Symbol,
    /// Something that is not modelled.
    Unknown,
}

/// Some bits of a register or pair.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    /// The lowest.
    pub shift: u8,
    /// How many.
    pub bits: u8,
}

impl Field {
    /// Its bits, in place.
    pub fn mask(self) -> u64 {
        ones(self.bits.into()) << self.shift
    }
}

/// A source with its modifiers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Source {
    /// Where it comes from.
    pub place: Place,
    /// The bits that matter.
    pub field: Field,
    extends_sign: bool,
    /// The sign bit, if `abs` clears it.
    cleared: u64,
    /// The sign bit, if `neg` flips it.
    flipped: u64,
}

impl Source {
    /// The lowest `bits` of a place.
    pub fn plain(place: Place, bits: u8) -> Self {
        Self { place, field: Field { shift: 0, bits }, extends_sign: false, cleared: 0, flipped: 0 }
    }

    /// What the operation gets if the place holds `bits`.
    #[inline]
    pub fn select(&self, bits: u64) -> u64 {
        let mut value = (bits & self.field.mask()) >> self.field.shift;
        if self.extends_sign {
            value = formulas::signed_field(value.cast_signed(), self.field.bits.into()) as u64;
        }
        (value & !self.cleared) ^ self.flipped
    }
}

/// Where a result goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Destination {
    /// One register or a pair.
    pub register: Register,
    /// The bits that take the result.
    pub field: Field,
    /// Whether the other bits stay. Otherwise they become 0.
    pub keeps_rest: bool,
}

/// What an evaluator may rely on when sources are only partly known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dependence {
    /// Each bit of the result may depend on every bit of the sources.
    Whole,
    /// The low dword depends on the low dwords alone.
    LowOnLow,
    /// The third source chooses the second, or else the first.
    Select,
}

/// A truth value beside the result, or in its place.
#[derive(Clone, Debug)]
pub struct Condition {
    /// `None` if it says whether the result is not 0.
    pub compute: Option<Compute>,
    /// SCC, or lane masks.
    pub registers: SmallVec<[Register; 2]>,
}

/// One formula with its operands.
#[derive(Clone, Debug)]
pub struct Calculation {
    /// In the order of the formula.
    pub sources: SmallVec<[Source; 3]>,
    /// The result and its formula.
    pub result: Option<(Destination, Compute)>,
    /// The comparison or carry.
    pub condition: Option<Condition>,
    /// A register that is written in a way that is not modelled.
    pub clobbered: Option<Register>,
    /// How the result depends on the sources.
    pub dependence: Dependence,
    /// Where the first source comes from, if not from the lane itself.
    pub crossing: Option<Box<Crossing>>,
}

/// The scalar logic that structured control flow is made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Logic {
    /// A copy.
    Mov,
    /// `a & b`.
    And,
    /// `a & !b`.
    AndNot,
    /// `a | b`.
    Or,
    /// `a ^ b`.
    Xor,
    /// Any other.
    Other,
}

/// A scalar operation in which each bit of the result depends on the same bit of the sources alone.
#[derive(Clone, Debug)]
pub struct Bitwise {
    /// Which.
    pub logic: Logic,
    /// Its formula.
    pub compute: Compute,
    /// One or two.
    pub sources: SmallVec<[Source; 2]>,
    /// Where the result goes.
    pub result: Option<Register>,
    /// Where a `saveexec` puts the old EXEC.
    pub saved: Option<Register>,
}

/// What an instruction does with values.
#[derive(Clone, Debug)]
pub enum Operation {
    /// Each lane computes. All computations read before any writes.
    Vector(Box<[Calculation]>),
    /// The wave computes once.
    Scalar(Box<Calculation>),
    /// Scalar logic.
    Bitwise(Box<Bitwise>),
    /// `v_readlane_b32`, or without a lane `v_readfirstlane_b32`.
    ReadLane {
        /// The SGPR.
        result: Register,
        /// The VGPR.
        source: Register,
        /// Which lane.
        lane: Option<Source>,
    },
    /// `v_writelane_b32`.
    WriteLane {
        /// The VGPR.
        result: Register,
        /// The value.
        source: Source,
        /// Which lane.
        lane: Source,
    },
    /// A copy between lanes whose pattern is in registers.
    Permute {
        /// The copy, without its crossing.
        copy: Box<Calculation>,
        /// The pattern.
        pattern: Pattern,
    },
    /// A memory access.
    Transfer(Box<Transfer>),
    /// `s_getpc_b64`.
    GetPc(Register),
    /// `s_setvskip`: vector instructions are skipped while a bit of the first source is set.
    SkipVectorsIf([Source; 2]),
    /// The barrier of the workgroup.
    Barrier {
        /// Whether the wave arrives.
        signals: bool,
        /// Whether it waits for the others.
        waits: bool,
    },
    /// A named barrier, a barrier in LDS, that of a cluster, or global wave sync.
    OtherSynchronization,
    /// It writes the register that lies M0 places behind this one.
    IndexedWrite(Register),
    /// Whatever it writes is not known.
    Unmodelled,
}

/// How registers say which lane to read.
#[derive(Clone, Copy, Debug)]
pub enum Pattern {
    /// See [`Crossing::of_addresses`].
    Addresses {
        /// The VGPR with each lane's address.
        register: Register,
        /// Added to it.
        offset_bytes: u32,
        /// 32 or 64.
        group_lanes: u8,
    },
    /// See [`Crossing::of_selectors`].
    Selectors {
        /// The low and the high dword.
        sources: [Source; 2],
        /// Whether each row reads its neighbour.
        crosses_rows: bool,
    },
}

/// `HW_REG_IB_STS2`. It is 0 on gfx1250 unless the launch has clusters.
const CLUSTER_STATE: u8 = 28;

impl Machine {
    /// What an instruction does with values, in a wave of `lanes`.
    pub fn operation(&self, described: Described<'_>, lanes: u8) -> Operation {
        let instruction = described.instruction;
        let lowering = alu::Lowering { instruction, half: 0, scheme: self.counters, lanes };
        let found = match described.op {
            _ if instruction.is(Flags::INDEXED) => {
                let name = instruction.mnemonic();
                let is_result = instruction.is(Flags::INDEXES_RESULT)
                    || (name.contains("rel") && !name.contains("rels_"));
                // The tables list the base of `v_movreld_b32` as a source.
                let base = instruction.operands.first().and_then(|operand| operand.register());
                base.filter(|_| is_result).map(Operation::IndexedWrite)
            }
            Op::Scalar(_) => lowering.scalar(),
            Op::Vector(_) => lowering.vector(),
            Op::Memory(access) => self.transfer(lowering, access),
            Op::GetPc => instruction.register(Name::Dst).map(Operation::GetPc),
            Op::GetReg if self.has_xcnt && hwreg::id(instruction) == Some(CLUSTER_STATE) => {
                lowering.scalar_constant(0)
            }
            Op::Barrier(barrier) => {
                let id = instruction.integer(Name::Src0).or(instruction.integer(Name::Immediate));
                // The workgroup's barrier has the number -1.
                let is_own = barrier == Barrier::Whole || id.is_some_and(|id| id as i16 == -1);
                Some(match barrier {
                    Barrier::Whole | Barrier::Signal | Barrier::Wait if is_own => {
                        let (signals, waits) =
                            (barrier != Barrier::Wait, barrier != Barrier::Signal);
                        Operation::Barrier { signals, waits }
                    }
                    _ => Operation::OtherSynchronization,
                })
            }
            _ => None,
        };
        found.unwrap_or(Operation::Unmodelled)
    }

    /// Whether a launch puts the workgroup's IDs and the wave's number into `ttmp` registers, and not SGPRs.
    pub fn has_architected_sgprs(&self) -> bool {
        self.counters == Scheme::Gfx12
    }

    /// Whether any callee leaves a register as it was: LLVM's `CSR_AMDGPU`, in all its versions.
    pub fn is_callee_saved(register: Register) -> bool {
        use gfxlens_isa::File;
        match (register.file, register.first) {
            (File::Vgpr, number) => number >= 40 && number / 8 % 2 == 1,
            (File::Sgpr, number) => number >= 96 || (number >= 32 && number / 8 % 2 == 0),
            (File::Agpr, number) => number >= 32,
            (File::Ttmp, _) => true,
            (File::Special, _) => register.overlaps(Register::EXEC),
        }
    }
}
