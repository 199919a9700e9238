//! The bytes of LDS that an access touches.

use gfxlens_machine::operation::{TensorTile, ones};

/// The bytes that one mask stands for.
pub(super) const CELL_BYTES: u32 = 64;
/// More than any GPU has. What lies beyond is only counted as outside.
pub(super) const LDS_LIMIT_BYTES: u64 = 1 << 19;

#[derive(Clone, Debug, Default)]
pub(super) struct Footprint {
    /// The numbers of the cells that it touches, rising, each with a mask of its bytes.
    pub cells: Vec<(u32, u64)>,
    pub start_bytes: u64,
    pub end_bytes: u64,
}

impl Footprint {
    /// From runs of bytes, each as its start and length.
    pub fn of(runs: impl Iterator<Item = (u64, u64)>) -> Self {
        let mut footprint = Self { start_bytes: u64::MAX, ..Self::default() };
        let cell_bytes = u64::from(CELL_BYTES);
        for (mut start, length) in runs {
            footprint.start_bytes = footprint.start_bytes.min(start);
            footprint.end_bytes = footprint.end_bytes.max(start + length);
            let end = (start + length).min(LDS_LIMIT_BYTES);
            while start < end {
                let count = (end - start).min(cell_bytes - start % cell_bytes);
                footprint.cells.push((
                    (start / cell_bytes) as u32,
                    ones(count as u32) << (start % cell_bytes),
                ));
                start += count;
            }
        }
        footprint.cells.sort_unstable_by_key(|cell| cell.0);
        footprint.cells.dedup_by(|later, kept| {
            let is_same = later.0 == kept.0;
            kept.1 |= if is_same { later.1 } else { 0 };
            is_same
        });
        footprint.cells.shrink_to_fit();
        footprint
    }

    pub fn of_tile(tile: TensorTile) -> Self {
        let (base, count) =
            (u64::from(tile.base_bytes), tile.total_bytes.div_ceil(tile.run_bytes.max(1)));
        let run = |index: u64| {
            (
                base + index * tile.pitch_bytes,
                tile.run_bytes.min(tile.total_bytes - index * tile.run_bytes),
            )
        };
        let inside = (0..count).map(run).take_while(|run| run.0 < LDS_LIMIT_BYTES);
        Self::of(inside.chain(count.checked_sub(1).map(run)))
    }

    /// The first run of bytes within one cell that both touch.
    pub fn overlap(&self, other: &Self) -> Option<std::ops::Range<u32>> {
        if self.end_bytes <= other.start_bytes || other.end_bytes <= self.start_bytes {
            return None;
        }
        let (few, many) =
            if self.cells.len() < other.cells.len() { (self, other) } else { (other, self) };
        few.cells.iter().find_map(|&(cell, mask)| {
            let found = many.cells.binary_search_by_key(&cell, |each| each.0).ok()?;
            first_run(cell, mask & many.cells[found].1)
        })
    }
}

/// The first run of bytes in the mask of a cell.
pub(super) fn first_run(cell: u32, mask: u64) -> Option<std::ops::Range<u32>> {
    let skipped = (mask != 0).then(|| mask.trailing_zeros())?;
    let start = cell * CELL_BYTES + skipped;
    Some(start..start + (mask >> skipped).trailing_ones())
}
