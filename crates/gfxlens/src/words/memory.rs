//! The launch, the accesses and the coverage of `memory`, in words.

use gfxlens_analysis::memory::Effort;

use super::place::place;
use super::text::{and_list, plural};
use crate::memory::{AccessRecord, MemoryRecord};
use crate::scan::SizeSource;

/// More trial arguments than this are only counted.
const MAX_NAMED_TRIALS: usize = 6;

fn trials(names: &[String]) -> String {
    let mut shown: Vec<_> = names.iter().take(MAX_NAMED_TRIALS).cloned().collect();
    shown.extend(
        (names.len() > shown.len()).then(|| format!("{} more", names.len() - MAX_NAMED_TRIALS)),
    );
    and_list(&shown)
}

pub(crate) fn launch(record: &MemoryRecord) -> String {
    let Some(launch) = &record.launch else { return String::new() };
    let joined = |numbers: &[u32], separator| {
        Vec::from_iter(numbers.iter().map(u32::to_string)).join(separator)
    };
    let dimensions =
        launch.workgroup_shape.iter().rposition(|&size| size > 1).map_or(1, |last| last + 1);
    let source = match record.kernel.workgroup_size_source {
        _ if !launch.is_shape_known => "assumed; --workgroup-size",
        SizeSource::Required => "required by the kernel",
        SizeSource::Triton => "from Triton's JSON",
        SizeSource::Measured => "from the trace",
        _ => "given",
    };
    let shape = joined(&launch.workgroup_shape[..dimensions], " x ");
    let mut text =
        format!("Workgroup {} with {shape} work-items ({source}).", joined(&launch.group_id, ","));
    if !launch.given_arguments.is_empty() {
        text += &format!(" Given: {}.", launch.given_arguments.join(", "));
    }
    if !launch.trial_arguments.is_empty() {
        text += &format!(
            " Trial values stand for {} (--arg): {} for an argument, and {} in memory.",
            trials(&launch.trial_arguments),
            joined(&launch.trial_values, " and then "),
            joined(&launch.trial_loads, " and then ")
        );
    }
    text
}

/// Whether it has a conflict or is scattered.
pub(crate) fn is_notable(access: &AccessRecord) -> bool {
    access.conflicts.as_ref().is_some_and(|it| it.extra_cycles > 0)
        || access.cache_lines.as_ref().is_some_and(|it| it.is_scattered)
}

/// What ranks kernels: the extra cycles in loops, those elsewhere, and the scattered lines.
pub(crate) fn weight(record: &MemoryRecord) -> (u64, u64, usize) {
    let extra = |in_loop: bool| {
        let own = record.accesses.iter().filter(|it| it.in_loop == in_loop && !it.is_off_path);
        own.filter_map(|it| Some(it.conflicts.as_ref()?.extra_cycles)).sum()
    };
    (extra(true), extra(false), record.accesses.iter().filter(|it| is_notable(it)).count())
}

/// What stands below the row of an access.
pub(crate) fn remarks(access: &AccessRecord) -> Vec<String> {
    let conflicts = access.conflicts.as_ref();
    let pattern = conflicts
        .and_then(|it| it.pattern.clone())
        .or(access.cache_lines.as_ref().map(|it| it.pattern.clone()));
    let partitions =
        conflicts.map(|it| &it.partitions).filter(|it| it.iter().any(|&number| number > 0));
    let facts = [
        pattern,
        partitions.map(|it| {
            format!("in partition {}", and_list(&Vec::from_iter(it.iter().map(u64::to_string))))
        }),
        (!access.depends_on.is_empty())
            .then(|| format!("this depends on {}", trials(&access.depends_on))),
        access.is_off_path.then(|| "this launch does not reach it".into()),
        (access.is_uncertain && !access.is_off_path).then(|| "data decides whether it runs".into()),
    ];
    let facts: Vec<String> = facts.into_iter().flatten().collect();
    let cures = conflicts
        .filter(|it| !it.cures.is_empty())
        .map(|it| format!("help: {}", it.cures.join(", or ")));
    (!facts.is_empty()).then(|| facts.join("; ")).into_iter().chain(cures).collect()
}

pub(crate) fn unresolved(access: &AccessRecord) -> Option<String> {
    let cause = access.unresolved.as_ref()?;
    Some(format!(
        "Not known: {} x {} at {}, since {cause}.",
        access.instructions,
        access.opcode,
        place(&access.location)
    ))
}

/// The sums over the workgroup, and how much of the kernel they cover.
pub(crate) fn sums(record: &MemoryRecord) -> Vec<String> {
    let figure =
        |count: Option<u64>| count.map_or("an unknown number".into(), |count| count.to_string());
    let of = |part: Option<usize>, all: Option<usize>| {
        Some(format!("{} of {}", part?, plural(all.filter(|&it| it > 0)?, "instruction")))
    };
    let in_lds = of(record.lds_instructions_resolved, record.lds_instructions).map(|resolved| {
        format!(
            "LDS: {resolved} resolved, and {} searched for races. Conflicts add {} cycles to reads, and {} to writes.",
            record.lds_instructions_race_checked.unwrap_or(0),
            record.lds_read_extra_cycles.map_or("an unknown number of".into(), |it| it.to_string()),
            figure(record.lds_write_extra_cycles)
        )
    });
    let in_global = of(record.global_instructions_resolved, record.global_instructions).map(|resolved| {
        let (loads, stores) = (figure(record.load_lines), figure(record.store_lines));
        format!("Global memory: {resolved} resolved. Of cache lines, loads touch {loads} and stores {stores}.")
    });
    let others = [
        record.touched_dynamic_lds_bytes.map(|bytes| {
            format!("It touches {bytes} bytes behind its static LDS. With --dynamic-lds, those bounds are checked too.")
        }),
        record.guessed_branches.then(|| "A branch depends on what is not known, and was guessed.".into()),
        record.reached_budget.then(|| {
            format!("It did not end within the budget of {} instructions. Smaller arguments help (--arg).", Effort::Whole.steps())
        }),
        (!record.cannot_tell_races.is_empty()).then(|| format!("Cannot tell about races: {}.", and_list(&record.cannot_tell_races))),
    ];
    [in_lds, in_global].into_iter().chain(others).flatten().collect()
}

/// What was seen of all kernels.
#[derive(Default)]
pub(crate) struct Coverage {
    lds_instructions: usize,
    race_checked: usize,
    assumed_shapes: usize,
    over_budget: usize,
}

impl Coverage {
    pub fn add(&mut self, record: &MemoryRecord) {
        self.lds_instructions += record.lds_instructions.unwrap_or(0);
        self.race_checked += record.lds_instructions_race_checked.unwrap_or(0);
        let is_assumed = record.launch.as_ref().is_some_and(|launch| !launch.is_shape_known);
        self.assumed_shapes += usize::from(is_assumed && record.lds_instructions > Some(0));
        self.over_budget += usize::from(record.reached_budget);
    }

    pub fn sentences(&self) -> Vec<String> {
        let searched = (self.lds_instructions > 0).then(|| {
            format!(
                "Races were looked for in {} of {}, in one workgroup of each kernel. Silence is no proof.",
                self.race_checked,
                plural(self.lds_instructions, "LDS instruction")
            )
        });
        let assumed = (self.assumed_shapes > 0).then(|| {
            let kernels = plural(self.assumed_shapes, "kernel");
            format!("The workgroup size of {kernels} with LDS was assumed, so that no race there is an error.")
        });
        let stopped = (self.over_budget > 0).then(|| {
            format!("{} did not end within the budget.", plural(self.over_budget, "kernel"))
        });
        let computed = Some("Computed from the addresses, not measured.".into());
        vec![Vec::from_iter([searched, assumed, stopped, computed].into_iter().flatten()).join(" ")]
    }
}
