//! How many waves shared a SIMD, and how many made a workgroup.

use std::collections::{BTreeMap, BTreeSet};

use crate::waves::WaveFile;

/// The waves of a workgroup were seen to leave a barrier within 8 clocks of each other.
const TOGETHER_CLOCKS: u64 = 16;

/// Two workgroups may leave one barrier together by chance, but hardly this many.
const BARRIERS_COMPARED: usize = 4;

/// Of a CU, and of a WGP.
const SIMDS: usize = 4;

/// What the waves show of the launch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Launch {
    /// The count of waves on a SIMD with which the waves spent most of their time.
    pub waves_per_simd: Option<u32>,
    /// The commonest count of waves that leave their barriers together, if all SIMDs were traced.
    pub waves_per_workgroup: Option<u32>,
}

/// The little that is kept of each wave.
#[derive(Default)]
pub struct Residents {
    /// By engine and SIMD, each clock at which a wave ends, or with `true` begins.
    events: BTreeMap<(u32, u32), Vec<(u64, bool)>>,
    /// By engine, for each wave the clocks at which it left its first barriers.
    releases: BTreeMap<u32, Vec<Vec<u64>>>,
    /// The engines of which a wave was not read.
    incomplete: BTreeSet<u32>,
}

impl Residents {
    /// Notes a wave that was read, with the clocks at which it left its barriers.
    pub fn add(
        &mut self,
        file: &WaveFile,
        span_clocks: (u64, u64),
        releases: impl Iterator<Item = u64>,
    ) {
        self.add_span(file, span_clocks);
        let releases: Vec<u64> = releases.take(BARRIERS_COMPARED).collect();
        if !releases.is_empty() {
            self.releases.entry(file.engine).or_default().push(releases);
        }
    }

    /// Notes a wave whose file could not be read.
    pub fn add_unread(&mut self, file: &WaveFile) {
        self.incomplete.insert(file.engine);
        file.span_clocks.into_iter().for_each(|span| self.add_span(file, span));
    }

    fn add_span(&mut self, file: &WaveFile, (begin, end): (u64, u64)) {
        if begin < end {
            let events = self.events.entry((file.engine, file.simd)).or_default();
            events.extend([(begin, true), (end, false)]);
        }
    }

    /// What the waves so far show.
    pub fn launch(mut self) -> Launch {
        Launch {
            waves_per_simd: self.waves_per_simd(),
            waves_per_workgroup: self.waves_per_workgroup(),
        }
    }

    fn waves_per_simd(&mut self) -> Option<u32> {
        let mut wave_clocks = BTreeMap::<u32, u128>::new();
        for events in self.events.values_mut() {
            events.sort_unstable();
            let (mut waves, mut since) = (0, 0);
            for &(clock, begins) in &*events {
                *wave_clocks.entry(waves).or_default() +=
                    u128::from(clock - since) * u128::from(waves);
                (waves, since) = (if begins { waves + 1 } else { waves - 1 }, clock);
            }
        }
        commonest(wave_clocks)
    }

    fn waves_per_workgroup(&mut self) -> Option<u32> {
        // From gfx10 on one SIMD is traced, which shows only its own part of a workgroup.
        if self.events.keys().map(|&(_, simd)| simd).collect::<BTreeSet<_>>().len() < SIMDS {
            return None;
        }
        let mut waves_by_size = BTreeMap::<u32, u128>::new();
        self.releases.retain(|engine, _| !self.incomplete.contains(engine));
        for waves in self.releases.values_mut() {
            waves.sort_unstable();
            let mut groups: Vec<(&[u64], u32)> = Vec::new();
            for wave in &*waves {
                let is_near = |a: u64, b: u64| a.abs_diff(b) <= TOGETHER_CLOCKS;
                // No unit holds more workgroups than this.
                let recent = groups.iter_mut().rev().take(64);
                let mut recent = recent.take_while(|(first, _)| is_near(first[0], wave[0]));
                match recent.find(|(first, _)| first.iter().zip(wave).all(|(&a, &b)| is_near(a, b)))
                {
                    Some((_, size)) => *size += 1,
                    None => groups.push((wave, 1)),
                }
            }
            for (_, size) in groups {
                *waves_by_size.entry(size).or_default() += u128::from(size);
            }
        }
        commonest(waves_by_size)
    }
}

fn commonest(weights: BTreeMap<u32, u128>) -> Option<u32> {
    let heaviest = weights.into_iter().max_by_key(|&(_, weight)| weight);
    heaviest.map(|(count, _)| count).filter(|&count| count > 0)
}
