//! Which waves are on a compute unit, and which of them have to be simulated.

/// More waves than this on a SIMD do not fit the arbiter's masks. No GPU has so many.
pub(super) const MAX_WAVES_PER_SIMD: u32 = 32;

/// Half of the SIMDs may stand for the other half only if they hold this many waves. With fewer, it
/// matters which wave comes first at a pipe.
const MIN_SAMPLED_WAVES: u32 = 8;

/// The waves of a compute unit. Wave `i` is on SIMD `i` modulo `simds`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Residents {
    /// The SIMDs that have waves. Neighbours form a pair.
    simds: u32,
    waves: u32,
    workgroup_waves: u32,
    stagger: u32,
}

/// The part of a compute unit that is simulated. The rest does the same at the same time.
#[derive(Clone, Copy, Debug)]
pub(super) struct Sample {
    pub simds: usize,
    pub waves: usize,
    pub workgroup_waves: usize,
    pub stagger: u32,
    /// How many accesses one of the sample stands for, at what a pair of SIMDs shares.
    pub pair_copies: u64,
    /// The same at what the whole unit shares.
    pub unit_copies: u64,
}

impl Residents {
    /// `waves` on all `simds` together. `stagger` is how many more barriers the second half of each
    /// workgroup has passed before the loop.
    pub fn new(simds: u32, waves: u32, workgroup_waves: u32, stagger: u32) -> Self {
        let simds = simds.min(waves).max(1);
        let waves = waves.clamp(1, simds * MAX_WAVES_PER_SIMD);
        let workgroup_waves = workgroup_waves.clamp(1, waves);
        let stagger = if workgroup_waves > 1 { stagger } else { 0 };
        Self { simds, waves, workgroup_waves, stagger }
    }

    /// The mean over the SIMDs that have any.
    pub fn waves_per_simd(self) -> f64 {
        f64::from(self.waves) / f64::from(self.simds)
    }

    /// The SIMDs that have waves.
    pub fn simds(self) -> u32 {
        self.simds
    }

    /// All on the unit.
    pub fn waves(self) -> u32 {
        self.waves
    }

    /// Those that meet at a barrier.
    pub fn workgroup_waves(self) -> u32 {
        self.workgroup_waves
    }

    /// The barriers between the halves of a workgroup.
    pub fn stagger(self) -> u32 {
        self.stagger
    }

    pub(super) fn pairs(self) -> u32 {
        self.simds.div_ceil(2)
    }

    pub(super) fn sample(self) -> Sample {
        let Self { simds, waves, workgroup_waves, stagger } = self;
        // Each half of a workgroup must lie alike on the SIMDs that are left out.
        let half_waves = if stagger > 0 { workgroup_waves / 2 } else { workgroup_waves };
        let is_even = |&copies: &u32| {
            simds % copies == 0
                && waves % copies == 0
                && waves / copies >= MIN_SAMPLED_WAVES
                && (half_waves % copies == 0 || (stagger == 0 && copies % workgroup_waves == 0))
        };
        let copies = [4, 2].into_iter().find(is_even).unwrap_or(1);
        Sample {
            simds: (simds / copies) as usize,
            waves: (waves / copies) as usize,
            workgroup_waves: workgroup_waves.div_ceil(copies) as usize,
            stagger,
            pair_copies: if copies == simds { copies.min(2).into() } else { 1 },
            unit_copies: copies.into(),
        }
    }
}
