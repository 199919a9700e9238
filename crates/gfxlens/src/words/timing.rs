//! One loop's timeline in words.

use gfxlens_machine::timing::SLOW_GLOBAL_LATENCY_CLOCKS;

use super::Facts;
use super::place::{line_range, position};
use super::text::{and_list, plural};
use super::units;
use crate::timeline::{Basis, Counters, Evidence, LoopRecord, LowerBounds, Stalls};

const MAX_BLOCKS_NAMED: usize = 12;

/// The other way of counting is shown if it moves the cycles by more than this.
const NOTABLE_PERCENT: u64 = 5;

pub(crate) fn percent(share: f64) -> String {
    // Only a unit that never idles gets 100%.
    format!("{:.0}%", if share < 1.0 { (100.0 * share).min(99.0) } else { 100.0 })
}

pub(crate) fn title(record: &LoopRecord) -> String {
    let lines = record
        .location
        .source_line
        .map(|_| format!(", {}", line_range(&record.location, record.last_source_line)));
    match record.is_whole_input {
        true => "taken as the body of a loop".into(),
        false => format!("loop at {}{}", record.label, lines.unwrap_or_default()),
    }
}

pub(crate) fn facts(record: &LoopRecord) -> Facts {
    super::facts(overview(record).into_iter().chain(notes(record).map(|note| ("note", Some(note)))))
}

fn is_alone(record: &LoopRecord) -> bool {
    record.modelled_waves.is_none_or(|waves| waves.count == 1)
        || record.evidence == Some(Evidence::Simulator)
}

/// Of all the waves on a SIMD.
fn simd_matrix_cycles(record: &LoopRecord) -> u64 {
    (record.matrix_cycles.unwrap_or(0) as f64 * record.modelled_waves_per_simd.unwrap_or(1.0))
        as u64
}

fn busy(record: &LoopRecord, cycles: u64) -> String {
    percent(simd_matrix_cycles(record) as f64 / cycles.max(1) as f64)
}

fn answer(record: &LoopRecord) -> String {
    let matrix_cycles = simd_matrix_cycles(record);
    // The judge of a lone wave has one latency, so its figure stands first.
    let is_range =
        record.depends_on_memory == Some(true) && record.evidence != Some(Evidence::Simulator);
    match (
        record.cycles,
        record.cycles_slow_memory.filter(|_| is_range),
        units::least_cycles(record),
    ) {
        (Some(cycles), Some(slow), _) => {
            let matrix = (matrix_cycles > 0).then(|| {
                format!("; matrix unit busy {} to {}", busy(record, slow), busy(record, cycles))
            });
            format!(
                "{cycles} to {slow} cycles per iteration, depending on memory{}",
                matrix.unwrap_or_default()
            )
        }
        (Some(cycles), ..) if matrix_cycles == 0 => {
            format!("{} per iteration, with no matrix instruction", plural(cycles, "cycle"))
        }
        (Some(cycles), ..) => format!(
            "matrix unit busy {}: {matrix_cycles} of {cycles} cycles per iteration",
            busy(record, cycles)
        ),
        (None, _, Some(least)) => {
            let matrix = (matrix_cycles > 0)
                .then(|| format!("; matrix unit busy at most {} of the time", busy(record, least)));
            format!(
                "at least {} per iteration{}. This GPU has no timeline",
                plural(least, "cycle"),
                matrix.unwrap_or_default()
            )
        }
        (None, _, None) => {
            format!("nothing: {}", record.not_modelled.as_deref().unwrap_or_default())
        }
    }
}

fn overview(record: &LoopRecord) -> [(&'static str, Option<String>); 12] {
    let matrix_cycles = simd_matrix_cycles(record);
    let with_share = |cycles: u64| match matrix_cycles {
        0 => plural(cycles, "cycle"),
        _ => format!("{}, {} busy", plural(cycles, "cycle"), busy(record, cycles)),
    };
    let (other_cycles, whose) = match record.counters {
        Some(Counters::Simulator) => {
            (record.cycles_isa_counters, "as the ISA counts, on which the advice rests")
        }
        _ => (
            record.cycles_simulator_counters,
            "as AMD's simulator counts, in its second iteration (--counters simulator)",
        ),
    };
    let differs = |&(shown, other): &(u64, u64)| {
        shown.abs_diff(other) * 100 > shown.min(other) * NOTABLE_PERCENT
    };
    let counters = record.cycles.zip(other_cycles).filter(differs);
    let memory = record.memory.zip(record.cycles_slow_memory.zip(record.cycles_fast_memory));
    let memory = memory.map(|(memory, (slow, fast))| {
        let (global, lds) =
            (memory.global_latency_clocks.unwrap_or(0), memory.lds_latency_clocks.unwrap_or(0));
        let slow = (Some(slow) != record.cycles).then(|| {
            format!(" With slow memory ({SLOW_GLOBAL_LATENCY_CLOCKS}): {}.", with_share(slow))
        });
        format!(
            "latency {global} global, {lds} LDS.{} With fast memory (50, 20): {}",
            slow.unwrap_or_default(),
            with_share(fast)
        )
    });
    let estimate = record.cycles_estimate.map(|cycles| {
        format!(
            "{} from the units' work alone, if the waves hide all stalls",
            plural(cycles, "cycle")
        )
    });
    let dual_issue = record
        .dual_issue_share
        .map(|share| format!("{} of the VALU's operations are in VOPD pairs", percent(share)));
    let slots =
        record.slots.map(|slots| (slots, slots.vector + slots.v_nop + slots.other + slots.empty));
    let slots = slots.filter(|&(_, all)| all > 0).map(|(slots, all)| {
        format!(
            "{all} for co-execution: {} vector work, {} v_nop, {} scalar or memory, {} empty",
            slots.vector, slots.v_nop, slots.other, slots.empty
        )
    });
    let gap = record
        .longest_matrix_gap
        .as_ref()
        .filter(|gap| gap.cycles > record.matrix_cycles.unwrap_or(0) / 10)
        .map(|gap| {
            let lines = gap
                .location
                .source_line
                .map(|_| format!(", {}", line_range(&gap.location, gap.last_source_line)));
            format!(
                "{} ({}) between matrix instructions, from {}{}",
                plural(gap.cycles, "cycle"),
                plural(gap.instructions, "instruction"),
                position(&gap.location),
                lines.unwrap_or_default()
            )
        });
    let size = format!(
        "{}, {} of them matrix",
        plural(record.instructions, "instruction"),
        record.matrix_instructions
    );
    [
        ("modelled", Some(answer(record))),
        ("waves", units::waves(record)),
        ("busy", units::busy(record)),
        ("estimate", estimate),
        ("memory", memory),
        ("counters", counters.map(|(_, other)| format!("{} {whose}", with_share(other)))),
        ("body", Some(size).filter(|_| !record.path.is_empty())),
        ("dual issue", dual_issue),
        ("path", path(record)),
        ("at least", record.lower_bounds.filter(|_| is_alone(record)).map(bounds)),
        ("slots", slots),
        // With more waves, another can use the matrix unit meanwhile.
        ("worst gap", gap.filter(|_| record.modelled_waves_per_simd <= Some(1.0))),
    ]
}

fn bounds(bounds: LowerBounds) -> String {
    let mut all = vec![(bounds.matrix_cycles, "the matrix unit"), (bounds.issue_cycles, "issue")];
    all.extend(bounds.queue_cycles.map(|cycles| (cycles, "queues")));
    all.extend(bounds.dependence_cycles.map(|cycles| (cycles, "dependences")));
    all.sort_by_key(|&(cycles, _)| std::cmp::Reverse(cycles));
    let all: Vec<_> = all.iter().map(|(cycles, name)| format!("{cycles} for {name}")).collect();
    format!("in any order, {}", all.join(", "))
}

fn path(record: &LoopRecord) -> Option<String> {
    let mut labels: Vec<&str> = record.path.iter().map(|block| &*block.label).collect();
    if labels.len() > MAX_BLOCKS_NAMED {
        labels.splice(MAX_BLOCKS_NAMED - 2..labels.len() - 1, ["..."]);
    }
    let is_traced = record.measured.as_ref().is_some_and(|each| each.basis != Basis::Samples);
    let blocks = match record.path.len() {
        _ if is_traced => "the hottest in the trace".into(),
        all if all == record.blocks => format!("all {all} blocks"),
        some => format!("{some} of {} blocks, the way with the most work", record.blocks),
    };
    let inner = match record.inner_loops {
        0 => String::new(),
        count if is_traced => {
            format!(". {} with the trips that were traced", plural(count, "inner loop"))
        }
        count => format!(". {} counted at most once", plural(count, "inner loop")),
    };
    (record.blocks > 1 && !record.path.is_empty())
        .then(|| format!("{blocks}: {}{inner}", labels.join(", ")))
}

fn notes(record: &LoopRecord) -> impl Iterator<Item = String> {
    let windows: Vec<String> = record.assumed_windows.iter().map(|&name| name.into()).collect();
    let averaged = record.iterations_averaged.filter(|&count| count > 1);
    let is_timed = record.cycles.is_some();
    [
        units::evidence(record).map(String::from),
        units::lds_conflicts(record),
        record.is_function.then(|| "the loop is in a called function, not in a kernel".into()),
        (record.counters == Some(Counters::Simulator)).then(|| {
            "like AMD's simulator, this is the second iteration and not the steady state".into()
        }),
        (!windows.is_empty()).then(|| format!("the window is assumed for {}", and_list(&windows))),
        averaged
            .map(|count| format!("the iterations differ; these figures are the mean of {count}")),
        (is_timed && is_alone(record) && record.barriers > 0).then(|| {
            format!("{} with no wait for other waves", plural(record.barriers, "barrier"))
        }),
        (is_timed && record.expert_scheduling == Some(false)).then(|| {
            "expert scheduling is off, so the hardware adds waits that the model lacks".into()
        }),
        (record.sets_xdl_arbitration == Some(true)).then(|| {
            "the kernel sets the XDL arbitration bit of SCHED_MODE, which the model ignores".into()
        }),
    ]
    .into_iter()
    .flatten()
}

pub(crate) fn meaning(cause: &str) -> &'static str {
    match cause {
        "xdl" => "the matrix unit is busy, which is no waste",
        "slot" => "the window does not admit the instruction yet",
        "unit" => "its unit is busy",
        "dep" => "an ALU result is not ready",
        "ssrc" => "the SALU waits for a vector instruction that names an SGPR",
        "msb" => "an s_set_vgpr_msb is not hidden",
        "wait" => "a wait for memory",
        "queue" => "a memory queue is full",
        "va_vdst" => "a wait until vector results are written",
        "gap" => "a fixed distance behind a branch, or between two kinds of instruction",
        "barrier" => "other waves have not reached the barrier",
        "bank" => "several sources lie in one register bank",
        "other_waves" => "another wave issues, which is no waste",
        _ => "an s_nop lasts",
    }
}

/// `12 wait, 3 slot`, or the cause alone if there is one.
pub(crate) fn causes(stalls: Stalls, at_most: usize) -> String {
    match stalls.ranked().as_slice() {
        [(only, _)] => (*only).into(),
        several => {
            let named =
                several.iter().take(at_most).map(|(cause, cycles)| format!("{cycles} {cause}"));
            named
                .chain((several.len() > at_most).then(|| "...".into()))
                .collect::<Vec<_>>()
                .join(", ")
        }
    }
}
