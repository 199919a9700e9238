//! The accesses of a kernel by source line.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use gfxlens_analysis::memory::{At, Sample, Space, Taint, Tally, Use, cures, lines_and_bytes};
use gfxlens_machine::banks::{BANK_BYTES, Evidence, LINE_BYTES};
use gfxlens_machine::{Op, Path};

use super::kernel::Run;
use super::{AccessRecord, BankConflicts, CacheLines, LaneBank, patterns};

/// A cure is tried on so many instructions of a line, and on as many others that use the same bytes.
const MAX_SAMPLES_FOR_CURE: usize = 32;
/// Cures are sought for this many lines of a kernel.
const MAX_CURED_LINES: usize = 32;
/// Fewer lines than this are cheap, however little of them is used.
const MIN_SCATTERED_LINES: u64 = 4;

pub(super) fn is_tensor_copy(run: &Run<'_>, at: At) -> bool {
    run.program.described(at).op.memory().is_some_and(|access| access.path == Path::Tensor)
}

/// LDS comes first, by its extra cycles in loops. Then global memory, by its lines in loops.
pub(super) fn group(run: &Run<'_>, with_lanes: bool) -> Vec<AccessRecord> {
    let mut groups = BTreeMap::<_, Vec<&Tally>>::new();
    for tally in &run.outcome.tallies {
        // Neighbouring global accesses complete each other's lines, whatever their widths.
        let opcode = (tally.space == Space::Lds)
            .then(|| run.program.described(tally.at).instruction.mnemonic());
        let state = (
            run.program.is_in_loop(tally.at),
            tally.runs > 0,
            tally.is_resolved(),
            tally.is_forced,
        );
        let has_conflict = tally.extra_cycles > 0;
        let key =
            (tally.space, tally.usage == Use::Read, tally.is_copy, opcode, state, has_conflict);
        groups.entry((key, run.line_of(tally.at))).or_default().push(tally);
    }
    let mut groups: Vec<_> = groups.into_values().collect();
    groups.sort_by_cached_key(|tallies| {
        let first = tallies[0];
        let cost = |it: &&Tally| if it.space == Space::Lds { it.extra_cycles } else { it.cost };
        let cost: u64 = tallies.iter().map(cost).sum();
        let rank = (cost > 0, !first.is_forced, run.program.is_in_loop(first.at), cost);
        (first.space, Reverse(rank), first.at)
    });
    let record = |(rank, tallies): (usize, &Vec<&Tally>)| {
        describe(run, tallies, rank < MAX_CURED_LINES, with_lanes)
    };
    groups.iter().enumerate().map(record).collect()
}

fn describe(
    run: &Run<'_>,
    tallies: &[&Tally],
    seeks_cures: bool,
    with_lanes: bool,
) -> AccessRecord {
    let first = tallies[0];
    let varying = tallies.iter().filter(|it| it.varies).fold(Taint::NONE, |all, it| all | it.taint);
    let unresolved = match first.cause {
        _ if first.is_resolved() => None,
        _ if first.runs == 0 => Some("it was not reached".into()),
        Some(cause) => Some(match run.program.described(cause).op {
            Op::Memory(_) if cause != first.at => {
                format!("its address depends on what {} reads", run.mention(cause))
            }
            _ => format!("{} is not modelled", run.mention(cause)),
        }),
        None => Some("its address depends on a register whose value is not known".into()),
    };
    AccessRecord {
        location: run.location(first.at),
        space: if first.space == Space::Lds { "lds" } else { "global" },
        direction: match first.usage {
            Use::Read => "read",
            Use::Write => "write",
            Use::Atomic | Use::CompareAndSwap => "atomic",
        },
        is_copy: first.is_copy,
        opcode: run.program.described(first.at).instruction.mnemonic(),
        instructions: tallies.len(),
        in_loop: run.program.is_in_loop(first.at),
        runs: tallies.iter().map(|it| it.runs).sum(),
        is_off_path: first.is_forced,
        is_uncertain: tallies.iter().any(|it| it.is_uncertain),
        depends_on: run.chosen.trials(varying),
        conflicts: unresolved
            .is_none()
            .then(|| conflicts(run, tallies, seeks_cures, with_lanes))
            .flatten(),
        cache_lines: unresolved.is_none().then(|| cache_lines(tallies)).flatten(),
        unresolved,
    }
}

fn conflicts(
    run: &Run<'_>,
    tallies: &[&Tally],
    seeks_cures: bool,
    with_lanes: bool,
) -> Option<BankConflicts> {
    let samples: Vec<&Sample> = tallies.iter().filter_map(|it| it.slowest.as_ref()).collect();
    let worst = *samples.iter().rev().max_by_key(|it| it.cycles.extra)?;
    let (cycles, extra_cycles) =
        tallies.iter().fold((0, 0), |sum, it| (sum.0 + it.cost, sum.1 + it.extra_cycles));
    let extents = || tallies.iter().filter_map(|it| it.extent_bytes.clone());
    let partitions = run.banks.partition_bytes().map(u64::from).into_iter().flat_map(|size| {
        extents().flat_map(move |extent| [extent.start / size, (extent.end - 1) / size])
    });
    let lane = |(lane, address): (usize, u32)| LaneBank {
        lane,
        address,
        bank: address / BANK_BYTES % worst.row.banks,
        phase: worst.row.phases().position(|lanes| lanes >> lane & 1 == 1).unwrap_or(0),
    };
    Some(BankConflicts {
        ways: worst.cycles.ways,
        cycles,
        extra_cycles,
        banks: worst.row.banks,
        evidence: match worst.row.evidence {
            Evidence::Measured => "measured",
            Evidence::Documented => "documented",
            Evidence::Assumed => "assumed",
            Evidence::Disputed => "disputed",
        },
        evidence_source: worst.row.source,
        pattern: (extra_cycles > 0).then(|| patterns::of_banks(worst)),
        cures: if extra_cycles > 0 && seeks_cures {
            find_cures(run, tallies, &samples)
        } else {
            Vec::new()
        },
        partitions: BTreeSet::from_iter(partitions).into_iter().collect(),
        lanes: with_lanes.then(|| worst.addresses.by_lane().map(lane).collect()),
    })
}

fn find_cures(run: &Run<'_>, own: &[&Tally], samples: &[&Sample]) -> Vec<String> {
    let extents = || own.iter().filter_map(|it| it.extent_bytes.as_ref());
    let (start, end) = (extents().map(|it| it.start).min(), extents().map(|it| it.end).max());
    let Some((start, end)) = start.zip(end) else { return Vec::new() };
    let shares_bytes = |other: &&Tally| {
        let overlaps =
            other.extent_bytes.as_ref().is_some_and(|it| it.start < end && start < it.end);
        overlaps && own.binary_search_by_key(&other.at, |it| it.at).is_err()
    };
    let sharing = run.outcome.tallies.iter().filter(shares_bytes);
    let others: Vec<&Sample> =
        sharing.filter_map(|it| it.slowest.as_ref()).take(MAX_SAMPLES_FOR_CURE).collect();
    let samples = &samples[..samples.len().min(MAX_SAMPLES_FOR_CURE)];
    cures(samples, &others, start as u32).into_iter().map(patterns::of_cure).collect()
}

fn cache_lines(tallies: &[&Tally]) -> Option<CacheLines> {
    let samples = || tallies.iter().filter_map(|it| it.first.as_ref());
    let wave = samples().next()?.wave;
    let of_wave = || samples().filter(|it| it.wave == wave);
    let (wave_lines, wave_bytes) = lines_and_bytes(of_wave());
    let widest = of_wave().rev().max_by_key(|&it| lines_and_bytes([it].into_iter()).0)?;
    let lines_at_once = lines_and_bytes([widest].into_iter()).0;
    let is_scattered =
        lines_at_once >= MIN_SCATTERED_LINES && wave_lines > 2 * wave_bytes.div_ceil(LINE_BYTES);
    Some(CacheLines {
        lines: tallies.iter().map(|it| it.cost).sum(),
        wave_lines,
        wave_bytes,
        used_share: wave_bytes as f64 / (wave_lines * LINE_BYTES).max(1) as f64,
        is_scattered,
        pattern: patterns::of_lines(widest),
    })
}
