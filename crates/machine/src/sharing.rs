//! How the waves of a compute unit share its ports and pipes. The constants of each GPU are in its file
//! of `gpus`. All times are clocks.

use crate::memory::Direction;

/// What a GPU's constants rest on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Evidence {
    /// Loops that ran on this GPU, against which the model was judged.
    Measured,
    /// Microbenchmarks that ran on such GPUs, but hardly any real kernel.
    Experimental,
    /// The constants of a related GPU.
    Assumed,
}

/// A SIMD issues one instruction through each port in a step, each from another wave.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Port {
    /// The vector ALU, matrix instructions included.
    Vector,
    /// The scalar ALU and scalar memory.
    Scalar,
    /// `ds_` instructions.
    Lds,
    /// All other vector memory instructions.
    Global,
    /// Branches.
    Branch,
    /// Waits, nops and barriers stay inside their wave, so any number issue at once.
    Internal,
}

impl Port {
    /// All, in the order of their numbers.
    pub const ALL: [Self; 6] =
        [Self::Vector, Self::Scalar, Self::Lds, Self::Global, Self::Branch, Self::Internal];
}

/// What a gap follows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum After {
    /// Any vector instruction but a matrix one.
    Valu,
    /// One that writes an SGPR, VCC or EXEC.
    ValuWritingSgpr,
    Matrix,
    Salu,
    /// An LDS or global instruction.
    Access,
    TakenBranch,
    UntakenBranch,
}

/// A least distance between two instructions of one wave, whether or not the second uses the first.
/// It counts from the last step in which the first holds its port.
#[derive(Debug)]
pub(crate) struct Gap {
    pub after: After,
    pub before: &'static [Port],
    pub clocks: u16,
}

pub(crate) const fn gap(after: After, before: &'static [Port], clocks: u16) -> Gap {
    Gap { after, before, clocks }
}

/// An LDS or global instruction, reduced to what its cost depends on.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Transfer {
    pub is_lds: bool,
    pub direction: Direction,
    /// What one lane loads or stores. Less than a dword counts as one.
    pub dwords: u16,
    pub lanes: u16,
    pub is_transposed: bool,
    pub is_wgp_mode: bool,
}

impl Transfer {
    /// What the whole wave moves.
    pub fn bytes(self) -> u16 {
        4 * self.dwords * self.lanes
    }
}

/// For how long an access keeps each part of its way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct AccessCost {
    /// Its wave, if that is longer than a step.
    pub wave_clocks: u16,
    /// The bus on which a pair of SIMDs sends addresses and data to both pipes.
    pub bus_clocks: u16,
    /// The part of its pipe that a pair of SIMDs shares.
    pub pair_clocks: u16,
    /// The part that the whole unit shares.
    pub unit_clocks: u16,
}

/// The way to LDS, or to global memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Pipe {
    /// The accesses that can wait for it. Further ones stall their waves.
    pub queue_places: u8,
    /// Whether each pair of SIMDs has such a queue, and not the whole unit one.
    pub has_queue_for_each_pair: bool,
    /// A place is free this long after its access was served.
    pub release_clocks: u16,
    /// What can be under way for the whole unit.
    pub bytes_in_flight: u32,
}

/// What the simulator of a compute unit needs to know besides the instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Queues {
    /// The vector instructions of all waves that a SIMD takes before they can start. They start in order.
    pub vector_places: u8,
    /// How far the bus may be behind before it stalls a wave.
    pub bus_lead_clocks: u16,
    /// The way to LDS.
    pub lds: Pipe,
    /// The way to global memory.
    pub global: Pipe,
}

/// The rules for registers that an instruction reads from one bank.
#[derive(Clone, Copy, Debug)]
pub struct RegisterBanks {
    /// A VGPR's bank is its number modulo this. A bank reads one register in a clock.
    pub count: usize,
    /// How far ahead of an instruction its operands are read.
    pub lead_clocks: u32,
    /// What an instruction with three new registers of one bank loses.
    pub triple_clocks: u16,
}

/// Where in a loop its loads are best placed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LoadPlacement {
    /// Between the matrix instructions, since a burst fills the queues.
    Spread,
    /// Together, since each change between vector and memory instructions costs a gap.
    Grouped,
}

/// How the waves of a compute unit share it.
#[derive(Debug)]
pub struct Sharing {
    /// What all this rests on.
    pub evidence: Evidence,
    /// Otherwise the constants serve only for the bounds.
    pub has_timeline: bool,

    /// The queues and pipes.
    pub queues: Queues,
    /// From the last arrival at a barrier to the next instruction, in a CU and in a WGP.
    pub barrier_clocks: [u16; 2],
    /// For how long a loaded register of 32 lanes takes the vector port, in tenths of a clock.
    pub write_back_tenths: u16,
    /// `None` if no conflict of register banks is known.
    pub register_banks: Option<RegisterBanks>,
    /// Whether it has VOPD pairs.
    pub has_dual_issue: bool,
    /// What to advise.
    pub load_placement: LoadPlacement,
    /// What a matrix instruction loses if a VALU went before and its B differs from that of the last.
    pub new_matrix_b_clocks: u16,
    /// Whether a TRANS leaves the vector port after a step, and goes on in a unit of its own.
    pub(crate) has_trans_unit: bool,
    /// Those that take no longer in wave64. The others take twice the time of wave32. `None` where all
    /// costs are those of wave64.
    pub(crate) full_rate_in_wave64: Option<&'static [&'static str]>,
    /// The VALU instructions that start only this long after the matrix unit has finished.
    pub(crate) behind_matrix: (&'static [&'static str], u16),
    /// What a matrix instruction's result takes beyond its time in the unit.
    pub(crate) matrix_result_clocks: u16,
    /// What a scaled matrix instruction with 8-bit factors keeps the unit beyond its passes.
    pub(crate) scaled_8_bit_clocks: u16,
    pub(crate) gaps: &'static [Gap],
    pub(crate) access_cost: fn(Transfer) -> AccessCost,
}
