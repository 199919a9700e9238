//! What each unit has to do in an iteration of all resident waves. No order of the instructions is
//! quicker than the busiest.

use gfxlens_machine::sharing::Port;
use gfxlens_machine::timing::Memory;

use super::program::{PortOp, Program};
use super::residents::Residents;
use crate::timeline::bounds::queue_steps;
use crate::timeline::op::members;
use crate::timeline::{Body, Class};

/// A part of a compute unit that can limit a loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    /// A SIMD's matrix unit.
    Matrix,
    /// Its transcendentals.
    Trans,
    /// Its vector port, with what matrix instructions and transcendentals take of that.
    Vector,
    /// Its scalar port.
    Scalar,
    /// The busiest part of the way to LDS.
    Lds,
    /// The busiest part of the way to the nearest cache.
    Global,
}

impl Unit {
    /// All, in the order of their numbers. Of two that are equally busy, the first says more.
    pub const ALL: [Self; 6] =
        [Self::Matrix, Self::Trans, Self::Vector, Self::Scalar, Self::Lds, Self::Global];
}

/// The clocks for which each [`Unit`] works.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Busy {
    /// In the order of [`Unit::ALL`].
    pub clocks: [u64; Unit::ALL.len()],
    /// What reading and writing registers is estimated to add to the vector port. It is no bound.
    pub register_clocks: u64,
}

impl Busy {
    /// The clocks of `unit`.
    pub fn of(&self, unit: Unit) -> u64 {
        self.clocks[unit as usize]
    }

    /// The clocks of the busiest.
    pub fn most(&self) -> u64 {
        self.clocks.into_iter().max().unwrap_or(0)
    }

    /// `None` if none has any work.
    pub fn busiest(&self) -> Option<Unit> {
        Unit::ALL.into_iter().find(|&unit| self.of(unit) == self.most().max(1))
    }

    /// The time of an iteration if there are enough waves to hide every stall.
    pub fn estimate(&self) -> u64 {
        self.most().max(self.of(Unit::Vector) + self.register_clocks)
    }

    /// On a GPU of which only the time of the matrix unit is known.
    pub fn of_counts(
        matrix_clocks: u64,
        ports: impl Iterator<Item = Port> + Clone,
        residents: Residents,
    ) -> Self {
        let count = |port| ports.clone().filter(|&each| each == port).count() as u64;
        let [vector, scalar, lds, global] =
            [Port::Vector, Port::Scalar, Port::Lds, Port::Global].map(count);
        let for_all = |clocks| clocks * u64::from(residents.waves()) / u64::from(residents.simds());
        Self {
            clocks: [matrix_clocks, 0, vector, scalar, lds, global].map(for_all),
            register_clocks: 0,
        }
    }

    pub(super) fn of_program(program: &Program, residents: Residents) -> Self {
        let simds = u64::from(residents.simds());
        let sum = |port, clocks: fn(&PortOp) -> u16| total(program, residents, port, clocks);
        let pipe = |port| {
            pair_clocks(program, residents, port).max(sum(port, |op| op.demand.access.unit_clocks))
        };
        let register_clocks = sum(Port::Vector, |op| op.operand_clocks)
            + sum(Port::Lds, |op| op.write_back_clocks)
            + sum(Port::Global, |op| op.write_back_clocks);
        let clocks = [
            sum(Port::Vector, |op| op.demand.matrix_clocks) / simds,
            sum(Port::Vector, |op| op.demand.trans_clocks) / simds,
            sum(Port::Vector, |op| op.demand.vector_clocks) / simds,
            sum(Port::Scalar, |op| op.demand.wave_clocks) / simds,
            pipe(Port::Lds),
            pipe(Port::Global),
        ];
        Self { clocks, register_clocks: register_clocks / simds }
    }

    /// AMD's simulator has no pipes. There, memory is busy for as long as a wave's queues would be full.
    pub(super) fn of_body(body: &Body, residents: Residents, memory: Memory) -> Self {
        let sum = |clocks: &dyn Fn(Class, u8) -> u8| {
            let work = body.ops.iter().filter(|op| !op.is_filler);
            let own: u64 = work.map(|op| u64::from(clocks(op.class, op.unit_steps))).sum();
            own * u64::from(residents.waves()) / u64::from(residents.simds())
        };
        let [lds, tensor, global] = queue_steps(body, memory);
        let clocks = [
            sum(&|class, steps| if class == Class::Matrix { steps } else { 0 }),
            sum(&|class, steps| if class == Class::Trans { steps } else { 0 }),
            sum(&|class, steps| match class {
                Class::Valu | Class::MultiCycleValu => steps,
                _ => class.is_vector().into(),
            }),
            sum(&|class, _| matches!(class, Class::Salu | Class::Smem).into()),
            lds,
            tensor.max(global),
        ];
        Self { clocks, register_clocks: 0 }
    }
}

/// Over the instructions of one port in all waves.
fn total(program: &Program, residents: Residents, port: Port, clocks: fn(&PortOp) -> u16) -> u64 {
    let ops = program.ops.iter().filter(|op| op.port == port);
    u64::from(residents.waves()) * ops.map(|op| u64::from(clocks(op))).sum::<u64>()
}

/// Of the busiest part that a pair of SIMDs has of a pipe.
pub(super) fn pair_clocks(program: &Program, residents: Residents, port: Port) -> u64 {
    let bus = total(program, residents, port, |op| op.demand.access.bus_clocks);
    let pair = total(program, residents, port, |op| op.demand.access.pair_clocks);
    bus.max(pair) / u64::from(residents.pairs())
}

/// What the limits on accesses in flight allow, by Little's law.
pub(super) fn in_flight_clocks(program: &Program, residents: Residents, memory: Memory) -> u64 {
    let latency = u64::from(memory.global_latency_clocks);
    let (mut bytes, mut accesses) = (0, [0_u64; super::program::MEMORY_COUNTERS]);
    for op in program.ops.iter().filter(|op| op.port == Port::Global) {
        bytes += u64::from(op.demand.bytes) * u64::from(residents.waves());
        members(op.counters).take(1).for_each(|counter| accesses[counter] += 1);
    }
    let accesses = accesses.into_iter().max().unwrap_or(0);
    (bytes * latency / u64::from(program.queues.global.bytes_in_flight))
        .max(accesses * latency / u64::from(memory.global_in_flight.max(1)))
}
