//! One loop's timeline in words.

use super::Facts;
use super::place::{line_range, position};
use super::text::{and_list, plural};
use crate::timeline::{Counters, LoopRecord, LowerBounds, Stalls};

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

fn overview(record: &LoopRecord) -> [(&'static str, Option<String>); 8] {
    let matrix_cycles = record.matrix_cycles.unwrap_or(0);
    let busy = |cycles: u64| percent(matrix_cycles as f64 / cycles.max(1) as f64);
    let with_share = |cycles: u64| match matrix_cycles {
        0 => plural(cycles, "cycle"),
        _ => format!("{}, {} busy", plural(cycles, "cycle"), busy(cycles)),
    };
    let answer = match (record.cycles, record.lower_bounds) {
        (Some(cycles), _) if matrix_cycles == 0 => {
            format!("{} per iteration, with no matrix instruction", plural(cycles, "cycle"))
        }
        (Some(cycles), _) => {
            format!(
                "matrix unit busy {}: {matrix_cycles} of {cycles} cycles per iteration",
                busy(cycles)
            )
        }
        (None, Some(bounds)) => format!(
            "matrix unit busy for {} per iteration, at most {} of the time. This GPU has no timeline",
            plural(matrix_cycles, "cycle"),
            busy(bounds.highest())
        ),
        (None, None) => format!("nothing: {}", record.not_modelled.as_deref().unwrap_or_default()),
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
    let fast = record.cycles_fast_memory.zip(record.memory).map(|(cycles, memory)| {
        let (global, lds) =
            (memory.global_latency_clocks.unwrap_or(0), memory.lds_latency_clocks.unwrap_or(0));
        format!(
            "latency {global} global, {lds} LDS. With fast memory (50, 20): {}",
            with_share(cycles)
        )
    });
    let slots =
        record.slots.map(|slots| (slots, slots.vector + slots.v_nop + slots.other + slots.empty));
    let slots = slots.filter(|&(_, all)| all > 0).map(|(slots, all)| {
        format!(
            "{all} for co-execution: {} vector work, {} v_nop, {} scalar or memory, {} empty",
            slots.vector, slots.v_nop, slots.other, slots.empty
        )
    });
    let gap = record.longest_matrix_gap.as_ref().filter(|gap| gap.cycles > matrix_cycles / 10).map(
        |gap| {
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
        },
    );
    let size = format!(
        "{}, {} of them matrix",
        plural(record.instructions, "instruction"),
        record.matrix_instructions
    );
    [
        ("modelled", Some(answer)),
        ("memory", fast),
        ("counters", counters.map(|(_, other)| format!("{} {whose}", with_share(other)))),
        ("body", Some(size)),
        ("path", path(record)),
        ("at least", record.lower_bounds.map(bounds)),
        ("slots", slots),
        ("worst gap", gap),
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
    let blocks = match record.path.len() {
        all if all == record.blocks => format!("all {all} blocks"),
        some => format!("{some} of {} blocks, the way with the most work", record.blocks),
    };
    let inner = match record.inner_loops {
        0 => String::new(),
        count => format!(". {} counted at most once", plural(count, "inner loop")),
    };
    (record.blocks > 1).then(|| format!("{blocks}: {}{inner}", labels.join(", ")))
}

fn notes(record: &LoopRecord) -> impl Iterator<Item = String> {
    let windows: Vec<String> = record.assumed_windows.iter().map(|&name| name.into()).collect();
    let averaged = record.iterations_averaged.filter(|&count| count > 1);
    let is_timed = record.cycles.is_some();
    [
        record.is_function.then(|| "the loop is in a called function, not in a kernel".into()),
        (record.counters == Some(Counters::Simulator)).then(|| {
            "like AMD's simulator, this is the second iteration and not the steady state".into()
        }),
        (!windows.is_empty()).then(|| format!("the window is assumed for {}", and_list(&windows))),
        averaged
            .map(|count| format!("the iterations differ; these figures are the mean of {count}")),
        (is_timed && record.barriers > 0).then(|| {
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
