//! Why an instruction stalls.

/// Why an instruction issued later than the step after the one before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    /// The matrix unit is busy. This is no waste.
    Xdl,
    /// A matrix instruction does not admit it yet.
    Slot,
    /// Its own unit is busy.
    Unit,
    /// An ALU result that it reads is not ready.
    Dep,
    /// The SALU waits for a vector instruction that names an SGPR.
    Ssrc,
    /// An `s_set_vgpr_msb` that the instruction before it does not hide.
    Msb,
    /// A wait for a memory counter.
    Wait,
    /// A memory queue is full.
    Queue,
    /// A wait for `va_vdst`.
    VaVdst,
    /// It is an `s_nop` that lasts several steps.
    Nop,
    /// It must keep a fixed distance from an earlier instruction of its wave.
    Gap,
    /// Other waves of its workgroup have not reached the barrier.
    Barrier,
    /// Another wave of its SIMD has the port.
    OtherWaves,
    /// Several of its sources lie in one register bank.
    Bank,
}

impl Cause {
    /// All, in the order of their numbers.
    pub const ALL: [Self; 14] = {
        use Cause::*;
        [Xdl, Slot, Unit, Dep, Ssrc, Msb, Wait, Queue, VaVdst, Nop, Gap, Barrier, OtherWaves, Bank]
    };
}
