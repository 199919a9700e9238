//! A compute unit on which all resident waves run one loop for good.
//!
//! | File | Its job |
//! |---|---|
//! | `program` | Reduces the instructions to what they ask of the unit |
//! | `arbiter` | Decides which wave issues: ports, priorities, age and barriers |
//! | `ports`, `windows` | The rules for when an instruction can issue: measured ones, and AMD's simulator's |
//! | `steady` | Runs until the rate is steady |
//! | `tally` | Charges the waves' time to instructions |
//! | `busy` | What each unit must do, whatever the order |
//! | `cache` | Spares the runs of a loop that was seen before |

mod advice;
mod arbiter;
mod banks;
mod busy;
mod cache;
mod ports;
mod program;
mod residents;
mod steady;
mod tally;
mod turn;
mod windows;

use gfxlens_machine::timing::Memory;

use super::{Body, Profile};
pub use busy::{Busy, Unit};
pub use cache::{Cache, Runs};
pub use program::{PortOp, Program};
pub use residents::Residents;
use steady::Purpose;
pub use tally::Issued;
pub(super) use turn::Control;

/// A loop, with the rules that it runs by.
#[derive(Clone, Copy, Debug)]
pub enum Model<'a> {
    /// Those of CDNA and RDNA.
    Measured(&'a Program),
    /// Those of AMD's simulator.
    Simulator(&'a Body),
}

impl Model<'_> {
    /// The clocks from one start of an iteration to the next, for one wave among `residents`.
    pub fn clocks(self, residents: Residents, memory: Memory) -> u64 {
        self.run(residents, memory, Purpose::Clocks).clocks
    }

    /// Where those clocks go, as the mean of the waves.
    pub fn profile(self, residents: Residents, memory: Memory) -> Profile {
        self.run(residents, memory, Purpose::Profile)
    }

    /// What the waves of one SIMD issue, up to the limits on the clocks and on the instructions.
    pub fn issued(self, residents: Residents, memory: Memory, limits: (u64, usize)) -> Vec<Issued> {
        let sample = residents.sample();
        match self {
            Self::Measured(program) => {
                let rules = ports::PortRules::new(program, sample, memory);
                steady::issued(rules, &program.script, sample, limits)
            }
            Self::Simulator(body) => {
                let script = windows::script(body);
                let rules = windows::WindowRules::new(body, &script, sample, memory);
                steady::issued(rules, &script, sample, limits)
            }
        }
    }

    /// For how long each unit works in that time.
    pub fn busy(self, residents: Residents, memory: Memory) -> Busy {
        match self {
            Self::Measured(program) => Busy::of_program(program, residents),
            Self::Simulator(body) => Busy::of_body(body, residents, memory),
        }
    }

    /// What no steady state can beat.
    fn least_clocks(self, residents: Residents, memory: Memory) -> u64 {
        let in_flight_clocks = match self {
            Self::Measured(program) => busy::in_flight_clocks(program, residents, memory),
            Self::Simulator(_) => 0,
        };
        self.busy(residents, memory).most().max(in_flight_clocks)
    }

    /// Whether any latency can hold up a wave.
    fn has_waits(self) -> bool {
        match self {
            Self::Measured(program) => program.ops.iter().any(|op| op.counters != 0),
            Self::Simulator(_) => true,
        }
    }

    fn run(self, residents: Residents, memory: Memory, purpose: Purpose) -> Profile {
        let (sample, least_clocks) = (residents.sample(), self.least_clocks(residents, memory));
        match self {
            Self::Measured(program) => {
                let rules = ports::PortRules::new(program, sample, memory);
                steady::run(rules, &program.script, sample, least_clocks, purpose)
            }
            Self::Simulator(body) => {
                let script = windows::script(body);
                let rules = windows::WindowRules::new(body, &script, sample, memory);
                steady::run(rules, &script, sample, least_clocks, purpose)
            }
        }
    }
}
