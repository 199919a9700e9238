//! The cycles that LDS needs for an access, and the layouts that would need fewer.

use gfxlens_machine::banks::{BANK_BYTES, Row};
use smallvec::SmallVec;

use super::value::each_lane;

/// The most that a cure adds to a row.
const MAX_PADDING_BYTES: u32 = 64;
/// Lanes that are closer are taken to be in one row.
const MIN_PITCH_BYTES: u32 = 32;
/// The pitches that are tried besides those which the lanes show.
const USUAL_PITCHES_BYTES: [u32; 7] = [4096, 2048, 1024, 512, 256, 128, 64];

/// The addresses of one execution.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct LaneAddresses {
    /// 0 in the other lanes.
    pub(super) addresses: [u32; 64],
    pub(super) lanes: u64,
    pub(super) offsets_bytes: SmallVec<[u32; 2]>,
    pub(super) size_bytes: u32,
}

/// What the banks make of one execution.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cycles {
    /// `SQ_LDS_IDX_ACTIVE`.
    pub total: u32,
    /// `SQ_LDS_BANK_CONFLICT`.
    pub extra: u32,
    /// Those of its slowest phase.
    pub ways: u32,
    /// The active lanes of that phase.
    pub slowest_lanes: u64,
}

impl LaneAddresses {
    /// Each active lane with the first of its addresses.
    pub fn by_lane(&self) -> impl Iterator<Item = (usize, u32)> {
        let offset = self.offsets_bytes.first().copied().unwrap_or(0);
        each_lane(self.lanes).map(move |lane| (lane, self.addresses[lane].wrapping_add(offset)))
    }

    pub(super) fn starts(&self) -> impl Iterator<Item = u32> {
        let of_part = move |&offset| {
            each_lane(self.lanes).map(move |lane| self.addresses[lane].wrapping_add(offset))
        };
        self.offsets_bytes.iter().flat_map(of_part)
    }

    /// Lanes on one word are served together, unless they `take_turns` as atomics do.
    pub(super) fn cycles(&self, row: &Row, take_turns: bool, moved: impl Fn(u32) -> u32) -> Cycles {
        let mut cycles = Cycles::default();
        let mut words: SmallVec<[u32; 128]> = SmallVec::new();
        for &offset in &self.offsets_bytes {
            for lanes in row.phases().map(|phase| phase & self.lanes) {
                words.clear();
                for start in
                    each_lane(lanes).map(|lane| moved(self.addresses[lane].wrapping_add(offset)))
                {
                    let end = start.saturating_add(self.size_bytes.max(1) - 1);
                    words.extend(start / BANK_BYTES..=end / BANK_BYTES);
                }
                if !take_turns {
                    words.sort_unstable();
                    words.dedup();
                }
                let mut loads = [0; 64];
                words.iter().for_each(|word| loads[(word % row.banks) as usize % 64] += 1);
                let ways = loads.into_iter().fold(1, u32::max);
                cycles.total += ways;
                cycles.extra += ways - 1;
                if ways > cycles.ways {
                    (cycles.ways, cycles.slowest_lanes) = (ways, lanes);
                }
            }
        }
        cycles
    }
}

/// Another layout of a tile in LDS.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// Each row is longer.
    Padded {
        /// Of a row today.
        pitch_bytes: u32,
        /// What is added.
        padding_bytes: u32,
    },
    /// The number of each chunk within its row is XORed with the low bits of the row's number.
    Swizzled {
        /// Of a row.
        pitch_bytes: u32,
        /// What stays together.
        chunk_bytes: u32,
        /// After how many rows the pattern repeats.
        rows: u32,
    },
}

impl Layout {
    fn place(self, offset: u32) -> u32 {
        match self {
            Self::Padded { pitch_bytes, padding_bytes } => {
                offset.wrapping_add(offset / pitch_bytes * padding_bytes)
            }
            Self::Swizzled { pitch_bytes, chunk_bytes, rows } => {
                offset ^ (offset / pitch_bytes % rows * chunk_bytes)
            }
        }
    }
}

/// The slowest execution of an instruction.
#[derive(Clone, Debug)]
pub struct Sample {
    /// Its addresses.
    pub addresses: LaneAddresses,
    /// What the banks make of them.
    pub cycles: Cycles,
    /// Its row of the bank table.
    pub row: Row,
    pub(super) take_turns: bool,
}

/// A layout that removes a conflict.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cure {
    /// The layout.
    pub layout: Layout,
    /// Whether the lanes themselves show its pitch.
    pub is_pitch_shown: bool,
    /// If other accesses to the tile would have to become narrower, their new size.
    pub narrows_to_bytes: Option<u32>,
}

/// The first padding and the first swizzle with which `own` has no conflict, and `others`, which use the same tile,
/// gain fewer extra cycles than that saves. The tile starts at `base_bytes`.
pub fn cures(own: &[&Sample], others: &[&Sample], base_bytes: u32) -> Vec<Cure> {
    let size = |sample: &&Sample| sample.addresses.size_bytes.next_power_of_two();
    let own_bytes = own.iter().map(size).fold(BANK_BYTES, u32::max);
    let widest_bytes = others.iter().map(size).fold(own_bytes, u32::max);
    let found = cures_in_chunks(own, others, base_bytes, widest_bytes);
    if !found.is_empty() || widest_bytes == own_bytes {
        return found;
    }
    let narrow: Vec<_> = others.iter().copied().filter(|other| size(other) <= own_bytes).collect();
    let found = cures_in_chunks(own, &narrow, base_bytes, own_bytes).into_iter();
    found.map(|cure| Cure { narrows_to_bytes: Some(own_bytes), ..cure }).collect()
}

/// No chunk is torn apart or loses its alignment.
fn cures_in_chunks(
    own: &[&Sample],
    others: &[&Sample],
    base_bytes: u32,
    chunk_bytes: u32,
) -> Vec<Cure> {
    let extra = |sample: &Sample, layout: Layout| {
        let moved =
            |address: u32| base_bytes.wrapping_add(layout.place(address.wrapping_sub(base_bytes)));
        sample.addresses.cycles(&sample.row, sample.take_turns, moved).extra
    };
    let all = || own.iter().chain(others);
    let before: u32 = all().map(|sample| sample.cycles.extra).sum();
    let helps = |&layout: &Layout| {
        own.iter().all(|sample| extra(sample, layout) == 0)
            && others.iter().map(|sample| extra(sample, layout)).sum::<u32>() < before
    };
    let shown = own.iter().find_map(|sample| likely_pitch(sample));
    let mut pitches: Vec<u32> = shown.into_iter().chain(USUAL_PITCHES_BYTES).collect();
    pitches.retain(|&pitch| pitch > chunk_bytes && pitch % chunk_bytes == 0);
    let mut padded = pitches.iter().flat_map(|&pitch_bytes| {
        let paddings =
            (chunk_bytes..=MAX_PADDING_BYTES.min(pitch_bytes / 2)).step_by(chunk_bytes as usize);
        paddings.map(move |padding_bytes| Layout::Padded { pitch_bytes, padding_bytes })
    });
    let mut swizzled =
        pitches.iter().filter(|pitch| pitch.is_power_of_two()).flat_map(|&pitch_bytes| {
            let rows = (1..=6)
                .map(|bits| 1 << bits)
                .take_while(move |rows| rows * chunk_bytes <= pitch_bytes);
            rows.map(move |rows| Layout::Swizzled { pitch_bytes, chunk_bytes, rows })
        });
    let cure = |layout| {
        let (Layout::Padded { pitch_bytes, .. } | Layout::Swizzled { pitch_bytes, .. }) = layout;
        Cure { layout, is_pitch_shown: shown == Some(pitch_bytes), narrows_to_bytes: None }
    };
    padded.find(helps).into_iter().chain(swizzled.find(helps)).map(cure).collect()
}

/// The distance from the first lane of the slowest phase to the next one that is far from it.
fn likely_pitch(sample: &Sample) -> Option<u32> {
    let addresses: Vec<u32> = each_lane(sample.cycles.slowest_lanes)
        .map(|lane| sample.addresses.addresses[lane])
        .collect();
    let mut steps = addresses.iter().map(|address| address.abs_diff(addresses[0]));
    steps.find(|&step| step >= MIN_PITCH_BYTES)
}
