//! The scratch memory of one wave, through which spilled addresses travel.

use std::rc::Rc;

use foldhash::HashMap;

use super::program::At;
use super::value::{Lanes, Origin, Vector, each_lane};

/// What is stored beyond this many dwords is forgotten.
const MAX_DWORDS: usize = 2048;

/// Only whole, aligned dwords are followed. What is absent is not known.
#[derive(Clone, Default)]
pub(super) struct Scratch {
    dwords: HashMap<u32, Rc<Vector>>,
    /// What last made all of it unknown.
    cause: Option<At>,
}

/// Each offset in bytes that some of `lanes` have, with those lanes.
fn by_offset(
    offsets: &Lanes,
    mut lanes: u64,
    added_bytes: u32,
) -> impl Iterator<Item = (u32, u64)> {
    std::iter::from_fn(move || {
        let offset = offsets.values[each_lane(lanes).next()?] as u32;
        let sharing = offsets.lanes_where(lanes, |other| other as u32 == offset);
        lanes &= !sharing;
        Some((offset.wrapping_add(added_bytes), sharing))
    })
}

impl Scratch {
    pub fn forget(&mut self, at: At) {
        self.dwords.clear();
        self.cause = Some(at);
    }

    /// Stores a dword, which lies `added_bytes` behind the known `offsets`.
    pub fn store(
        &mut self,
        offsets: &Lanes,
        added_bytes: u32,
        lanes: u64,
        value: &Vector,
        launched: u64,
    ) {
        for (offset, lanes) in by_offset(offsets, lanes, added_bytes) {
            let is_unknown = value.unknown[0] & value.unknown[1] & launched == launched;
            if offset % 4 != 0 {
                self.dwords.remove(&(offset & !3));
                self.dwords.remove(&(offset & !3).wrapping_add(4));
            } else if self.dwords.contains_key(&offset)
                || (!is_unknown && self.dwords.len() < MAX_DWORDS)
            {
                let dword = self.dwords.entry(offset).or_insert_with(|| Rc::new(Vector::UNSET));
                Rc::make_mut(dword).merge(value, lanes, u32::MAX, launched);
            }
        }
    }

    pub fn load(&self, offsets: &Lanes, added_bytes: u32, lanes: u64, at: At) -> Vector {
        let mut loaded = Vector::UNSET;
        for (offset, lanes) in by_offset(offsets, lanes & !offsets.unknown, added_bytes) {
            if let Some(dword) = self.dwords.get(&offset) {
                loaded.merge(dword, lanes, u32::MAX, u64::MAX);
            }
        }
        if loaded.unknown_in(u32::MAX) & lanes != 0 {
            loaded.origin.add(Origin::caused_by(self.cause.unwrap_or(at)));
        }
        loaded.origin.taint |= offsets.origin.taint;
        loaded
    }
}
