//! Fixed patterns in which lanes read one another: DPP, swizzles and swaps.
//!
//! They follow the tables "DPP_CTRL Enumeration" and "DS_SWIZZLE_B32" of AMD's ISA manuals.

use gfxlens_isa::{Modifier, Modifiers};

/// What a lane does if its source is out of range or inactive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Missing {
    /// It keeps its old result.
    Skips,
    /// It reads 0.
    ReadsZero,
    /// That is not modelled.
    Unknown,
}

/// Where each lane takes its first source from.
#[derive(Clone, Debug)]
pub struct Crossing {
    /// `None` where that is out of range.
    pub source_lanes: [Option<u8>; 64],
    /// The lanes that may write.
    pub enabled: u64,
    /// Whether an inactive lane can be read.
    pub reads_inactive: bool,
    /// What a lane without a source does.
    pub missing: Missing,
}

impl Crossing {
    fn new(missing: Missing, source: impl Fn(u8) -> Option<u8>) -> Self {
        let source_lanes = std::array::from_fn(|lane| source(lane as u8));
        Self { source_lanes, enabled: u64::MAX, reads_inactive: false, missing }
    }

    /// `None` for a reserved pattern.
    pub(super) fn of_dpp(modifiers: &Modifiers) -> Option<Self> {
        let reads_inactive = modifiers[Modifier::Fi] != 0;
        if modifiers[Modifier::Dpp8] != 0 {
            let source =
                |lane| Some(lane & !7 | (modifiers.dpp8_lanes >> (3 * (lane & 7))) as u8 & 7);
            return Some(Self { reads_inactive, ..Self::new(Missing::ReadsZero, source) });
        }
        let control = modifiers[Modifier::DppCtrl];
        let source: fn(u8, u8) -> Option<u8> = match control {
            0..=0xff => |lane, quad| Some(in_quad(lane, quad)),
            0x101..=0x10f => |lane, by| ((lane & 15) + (by & 15) < 16).then(|| lane + (by & 15)),
            0x111..=0x11f => |lane, by| (lane & 15 >= by & 15).then(|| lane - (by & 15)),
            0x121..=0x12f => |lane, by| Some(lane & !15 | lane.wrapping_sub(by) & 15),
            0x130 => |lane, _| (lane < 63).then_some(lane + 1),
            0x134 => |lane, _| Some((lane + 1) & 63),
            0x138 => |lane, _| lane.checked_sub(1),
            0x13c => |lane, _| Some(lane.wrapping_sub(1) & 63),
            0x140 => |lane, _| Some(lane ^ 15),
            0x141 => |lane, _| Some(lane ^ 7),
            0x142 => |lane, _| (lane & !15).checked_sub(1),
            0x143 => |lane, _| (lane >= 32).then_some(31),
            0x150..=0x15f => |lane, shared| Some(lane & !15 | shared & 15),
            0x160..=0x16f => |lane, mask| Some(lane ^ mask & 15),
            _ => return None,
        };
        let is_enabled = |lane: &u8| {
            modifiers[Modifier::RowMask] >> (lane / 16) & 1 == 1
                && modifiers[Modifier::BankMask] >> (lane / 4 % 4) & 1 == 1
        };
        let missing =
            if modifiers[Modifier::BoundCtrl] != 0 { Missing::ReadsZero } else { Missing::Skips };
        Some(Self {
            enabled: (0..64).filter(is_enabled).map(|lane| 1 << lane).sum(),
            reads_inactive,
            ..Self::new(missing, |lane| source(lane, control as u8))
        })
    }

    /// `None` for the rotate and FFT modes.
    pub(super) fn of_swizzle(pattern: u16) -> Option<Self> {
        let [and, or, xor] = [0, 5, 10].map(|shift| (pattern >> shift) as u8 & 31);
        let source = |lane: u8| match pattern {
            ..0x8000 => lane & 32 | ((lane & and) | or) ^ xor,
            _ => in_quad(lane, pattern as u8),
        };
        (pattern < 0xc000).then(|| Self::new(Missing::ReadsZero, |lane| Some(source(lane))))
    }

    /// The `enabled` lanes read the one whose number differs in the bit `distance`.
    pub(super) fn exchange(distance: u8, enabled: impl Fn(u8) -> bool) -> Self {
        Self {
            enabled: (0..64).filter(|&lane| enabled(lane)).map(|lane| 1 << lane).sum(),
            ..Self::new(Missing::Unknown, |lane| Some(lane ^ distance))
        }
    }

    /// `v_permlane16_b32`, or with `crosses_rows` `v_permlanex16_b32`.
    pub fn of_selectors(selectors: u64, crosses_rows: bool) -> Self {
        let row = |lane: u8| (lane & !15) ^ if crosses_rows { 16 } else { 0 };
        let source = |lane| Some(row(lane) | (selectors >> (4 * (lane & 15))) as u8 & 15);
        Self::new(Missing::Unknown, source)
    }

    /// `ds_bpermute_b32`, which stays within groups of `group_lanes`.
    pub fn of_addresses(addresses: &[u32; 64], offset_bytes: u32, group_lanes: u8) -> Self {
        let within = group_lanes - 1;
        Self::new(Missing::ReadsZero, |lane| {
            let address = addresses[usize::from(lane)].wrapping_add(offset_bytes);
            Some(lane & !within | (address / 4) as u8 & within)
        })
    }
}

fn in_quad(lane: u8, selectors: u8) -> u8 {
    lane & !3 | selectors >> (2 * (lane & 3)) & 3
}
