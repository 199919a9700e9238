//! Runs a loop under the three sets of memory constants, and remembers the result. The kernels of a
//! library are mostly instances of a few templates, and many of their loops have equal programs.

use std::sync::{Arc, Mutex, PoisonError};

use foldhash::HashMap;
use gfxlens_machine::timing::Memory;

use super::{Model, Program, Purpose, Residents};
use crate::timeline::Profile;

/// About 30 MB. When the programs that are held have more instructions, all are dropped.
const MAX_HELD_INSTRUCTIONS: usize = 120_000;

/// A loop's time under default, slow and fast memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Runs {
    /// With the constants that were given.
    pub profile: Profile,
    /// With [`Memory::slow`].
    pub slow_clocks: u64,
    /// With [`Memory::fast`].
    pub fast_clocks: u64,
}

type Key = (Program, Residents, Memory);

/// The runs so far. It can be shared between threads, and changes no result.
#[derive(Debug, Default)]
pub struct Cache(Mutex<Held>);

#[derive(Debug, Default)]
struct Held {
    runs: HashMap<Key, Arc<Runs>>,
    instructions: usize,
}

impl Cache {
    /// Those of `model`.
    pub fn runs(&self, model: Model<'_>, residents: Residents, memory: Memory) -> Arc<Runs> {
        let Model::Measured(program) = model else {
            return Arc::new(Runs::new(model, residents, memory));
        };
        let lock = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (program.clone(), residents, memory);
        if let Some(runs) = lock().runs.get(&key) {
            return runs.clone();
        }
        let runs = Arc::new(Runs::new(model, residents, memory));
        let mut held = lock();
        if held.instructions > MAX_HELD_INSTRUCTIONS {
            *held = Held::default();
        }
        held.instructions += program.ops.len();
        held.runs.insert(key, runs.clone());
        runs
    }
}

impl Runs {
    fn new(model: Model<'_>, residents: Residents, memory: Memory) -> Self {
        let profile = model.profile(residents, memory);
        let clocks = profile.clocks;
        let least_clocks = |memory| model.least_clocks(residents, memory);
        let range_clocks = |memory| model.run(residents, memory, Purpose::Range).clocks;
        let slow_clocks = match model {
            Model::Measured(program) if !program.waits_for_global_memory() => {
                least_clocks(memory.slow())
            }
            _ => range_clocks(memory.slow()),
        };
        let can_gain = model.has_waits() && clocks > least_clocks(memory.fast());
        let fast_clocks = if can_gain { range_clocks(memory.fast()) } else { clocks };
        // The waves can fall into a luckier pattern by chance, which no user can count on.
        Self { profile, slow_clocks: slow_clocks.max(clocks), fast_clocks: fast_clocks.min(clocks) }
    }
}
