//! The addresses of a wave's lanes, in words.

use std::collections::{BTreeMap, BTreeSet};

use gfxlens_analysis::memory::{Cure, GlobalSample, Layout, Sample};
use gfxlens_machine::banks::BANK_BYTES;

use crate::words::text::{and_list, plural};

/// More runs of lanes than this are not listed.
const MAX_RUNS: usize = 4;

/// `0-3 and 20-23`.
fn lane_list(lanes: &[usize]) -> String {
    let runs: Vec<_> = lanes.chunk_by(|a, b| a + 1 == *b).collect();
    let spell = |run: &&[usize]| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    };
    let mut words: Vec<String> = runs.iter().take(MAX_RUNS).map(spell).collect();
    let left_out: usize = runs.iter().skip(MAX_RUNS).map(|run| run.len()).sum();
    words.extend((left_out > 0).then(|| format!("{left_out} more")));
    and_list(&words)
}

/// The distance from each lane to the next, if that is the same throughout.
fn stride_bytes(by_lane: &[(usize, i128)]) -> Option<u128> {
    let [(first_lane, first), (second_lane, second), ..] = *by_lane else { return None };
    let stride = (second - first) / (second_lane - first_lane) as i128;
    let is_on_line =
        |&(lane, address): &(usize, i128)| address == first + stride * (lane - first_lane) as i128;
    by_lane.iter().all(is_on_line).then_some(stride.unsigned_abs())
}

/// Why the slowest phase has a conflict.
pub(super) fn of_banks(sample: &Sample) -> String {
    let in_phase = |&(lane, _): &(usize, u32)| sample.cycles.slowest_lanes >> lane & 1 == 1;
    let by_lane: Vec<_> = sample
        .addresses
        .by_lane()
        .filter(in_phase)
        .map(|(lane, at)| (lane, i128::from(at)))
        .collect();
    let mut by_bank = BTreeMap::<_, Vec<(usize, i128)>>::new();
    for &(lane, address) in &by_lane {
        by_bank
            .entry(address as u32 / BANK_BYTES % sample.row.banks)
            .or_default()
            .push((lane, address));
    }
    let lanes = |group: &[(usize, i128)]| lane_list(&Vec::from_iter(group.iter().map(|it| it.0)));
    match stride_bytes(&by_lane) {
        Some(0) => return format!("lanes {} update the same word in turn", lanes(&by_lane)),
        Some(stride) => {
            let banks = plural(by_bank.len(), "bank");
            return format!(
                "lanes {} are {stride} bytes apart, and start on {banks}",
                lanes(&by_lane)
            );
        }
        None => {}
    }
    let words = |group: &[(usize, i128)]| {
        BTreeSet::from_iter(group.iter().map(|it| it.1 as u32 / BANK_BYTES))
    };
    let busiest = by_bank.iter().rev().max_by_key(|(_, group)| (words(group).len(), group.len()));
    match busiest.map(|(bank, group)| (bank, group, Vec::from_iter(words(group)))) {
        Some((bank, group, words)) if words.len() > 1 => {
            let least_bytes =
                words.windows(2).map(|pair| BANK_BYTES * (pair[1] - pair[0])).min().unwrap_or(0);
            format!("lanes {} meet on bank {bank}, {least_bytes} bytes or more apart", lanes(group))
        }
        _ => format!("lanes {} are served together, and overlap in their banks", lanes(&by_lane)),
    }
}

pub(super) fn of_cure(cure: Cure) -> String {
    let layout = match cure.layout {
        Layout::Padded { pitch_bytes, padding_bytes } if !cure.is_pitch_shown => {
            format!("leave {padding_bytes} bytes free after every {pitch_bytes}")
        }
        Layout::Padded { pitch_bytes, padding_bytes } => {
            format!(
                "pad the pitch from {pitch_bytes} to {} bytes",
                pitch_bytes.saturating_add(padding_bytes)
            )
        }
        Layout::Swizzled { pitch_bytes, chunk_bytes, rows } => format!(
            "swizzle rows of {pitch_bytes} bytes: XOR the number of each {chunk_bytes}-byte chunk with row % {rows}"
        ),
    };
    let price = cure
        .narrows_to_bytes
        .map(|bytes| format!(" (wider accesses to this tile must then take {bytes} bytes)"));
    layout + &price.unwrap_or_default()
}

pub(super) fn of_lines(sample: &GlobalSample) -> String {
    let by_lane: Vec<_> = sample.by_lane.iter().map(|&(lane, at)| (lane, i128::from(at))).collect();
    let size = sample.size_bytes;
    match stride_bytes(&by_lane) {
        _ if by_lane.len() == 1 => "one lane is active".into(),
        Some(0) => "all lanes have the same address".into(),
        Some(stride) if stride == size.into() => "the lanes are contiguous".into(),
        Some(stride) => {
            format!("the lanes take {} each, and are {stride} bytes apart", plural(size, "byte"))
        }
        None => {
            let starts =
                BTreeSet::from_iter(by_lane.iter().map(|it| it.1)).into_iter().collect::<Vec<_>>();
            let runs: Vec<_> = starts.chunk_by(|a, b| b - a <= size.into()).collect();
            let length = |run: &&[i128]| run[run.len() - 1] - run[0] + i128::from(size);
            let longest = runs.iter().map(length).max().unwrap_or(0);
            let spaced: Vec<_> = runs.iter().map(|run| run[0]).enumerate().collect();
            let apart = stride_bytes(&spaced).map(|stride| format!(", {stride} bytes apart"));
            format!(
                "the lanes form {} of up to {longest} bytes{}",
                plural(runs.len(), "run"),
                apart.unwrap_or_default()
            )
        }
    }
}
