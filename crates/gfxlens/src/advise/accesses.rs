//! Advice on bank conflicts and scattered accesses, from the addresses that `memory` works out.

use gfxlens_idioms::Cure;
use gfxlens_idioms::Language::{Hip, Triton};
use gfxlens_isa::InstId;
use gfxlens_machine::banks::LINE_BYTES;

use super::AdviceRecord;
use super::entry::{Subject, percent, share};
use super::kind::Topic;
use crate::memory::{AccessRecord, BankConflicts, CacheLines, Survey};
use crate::words::text::plural;

/// An instruction weighs as this many cycles of the LDS, and a cache line as one instruction. Assumed.
const CYCLES_PER_INSTRUCTION: f64 = 4.0;

/// What rests on a guess at the workgroup's dimensions weighs this part.
const WEIGHT_OF_GUESS: f64 = 0.5;

pub(super) const CONFLICT_EXPLANATION: &str = "LDS has 32 or 64 banks of 4 bytes. Lanes that are served \
    together and want different words of one bank take turns. It is computed from the addresses of the first \
    wave, and said only if they do not depend on a value that had to be guessed. `gfxlens memory` shows \
    every access, and the bank of each lane.";

pub(super) const SCATTER_EXPLANATION: &str = "Global memory moves whole cache lines. If a wave uses little \
    of each, it takes more lines than its bytes need. It is computed from the addresses of the first wave, \
    and said only if they do not depend on a value that had to be guessed. Other iterations may still find \
    the rest of a line in a cache. `gfxlens memory --arg` takes the real arguments.";

macro_rules! column_sums {
    ($pitch:literal) => {
        concat!(
            "__shared__ float rows[64][",
            $pitch,
            "];\n",
            "rows[threadIdx.x / 64][threadIdx.x % 64] = x[i];\n",
            "__builtin_amdgcn_s_barrier();\n",
            "y[i] = rows[threadIdx.x % 64][threadIdx.x / 64];",
        )
    };
}

pub(super) const CONFLICT_CURES: &[Cure] =
    &[Cure::new(Hip, "pad the rows, or swizzle them", column_sums!(64), column_sums!(65))];

const CONTIGUOUS: &str = "let neighbouring lanes take neighbouring addresses";

pub(super) const SCATTER_CURES: &[Cure] =
    &[Cure::new(Hip, CONTIGUOUS, "y[i] = x[i * 64 + m];", "y[i] = x[m * 4096 + i];")];

/// One entry for each kind and source line.
pub(super) fn advise(subject: &Subject<'_>, survey: &Survey) -> Vec<AdviceRecord> {
    let entry = |access: &AccessRecord| {
        let is_sure = access.depends_on.is_empty() && !access.is_uncertain && !access.is_off_path;
        let conflicts = access.conflicts.as_ref().filter(|conflicts| conflicts.extra_cycles > 0);
        let lines = access.cache_lines.as_ref().filter(|lines| lines.is_scattered);
        if !is_sure || (conflicts.is_none() && lines.is_none()) {
            return None;
        }
        let mut all = subject.function.instructions.ids();
        let at = all
            .find(|&at| subject.is_at(at, &access.location))
            .filter(|&at| subject.scope.is_hot(at))?;
        let (mut record, cost) = match conflicts {
            Some(conflicts) => conflict(subject, at, access, conflicts)?,
            None => scatter(subject, at, access, lines?),
        };
        let in_loop = subject.scope.loop_of(at);
        let all = subject.scope.instructions(in_loop);
        record.weight = share(cost, cost + all as f64) * subject.scope.importance(in_loop);
        (record.instructions, record.of_instructions) = (Some(access.instructions), Some(all));
        if let Some([x, y, z]) = survey.guessed_shape {
            record.at_stake += &format!(", if the workgroup is {x} by {y} by {z}");
            record.weight *= WEIGHT_OF_GUESS;
        }
        Some(record)
    };
    let mut records: Vec<_> = survey.accesses.iter().filter_map(entry).collect();
    records.sort_by(|a, b| b.weight.total_cmp(&a.weight));
    let mut seen = std::collections::BTreeSet::new();
    records.retain(|each| {
        seen.insert((each.kind, each.location.source_file.clone(), each.location.source_line))
    });
    records
}

/// With its cost in instructions.
fn conflict(
    subject: &Subject<'_>,
    at: InstId,
    access: &AccessRecord,
    conflicts: &BankConflicts,
) -> Option<(AdviceRecord, f64)> {
    let pattern = conflicts.pattern.as_ref().filter(|_| conflicts.evidence != "disputed")?;
    // Each instruction once, as in one iteration.
    let once = |cycles: u64| cycles.saturating_mul(access.instructions as u64) / access.runs.max(1);
    let (extra, all) = (once(conflicts.extra_cycles), once(conflicts.cycles));
    let layouts = conflicts.cures.join("; or ");
    let cure = match (subject.language, layouts.is_empty()) {
        (Hip, false) => layouts,
        (Hip, true) => "change the layout, so that these lanes fall on different banks".into(),
        (Triton, false) => format!(
            "in Gluon's shared layout, {layouts}. In Triton, try other block sizes or kpack"
        ),
        (Triton, true) => "try other block sizes or kpack; in Gluon, another shared layout".into(),
    };
    let message =
        format!("{} has a {}-way bank conflict: {pattern}", access.opcode, conflicts.ways);
    let some = plural(access.instructions, "instruction");
    let record = AdviceRecord {
        at_stake: format!(
            "{extra} of the {all} LDS cycles of {some}, by a bank table that is {}",
            conflicts.evidence
        ),
        cure,
        cycles: Some(extra),
        ..subject.entry(Topic::BankConflict, at, message)
    };
    Some((record, extra as f64 / CYCLES_PER_INSTRUCTION))
}

fn scatter(
    subject: &Subject<'_>,
    at: InstId,
    access: &AccessRecord,
    lines: &CacheLines,
) -> (AdviceRecord, f64) {
    let needed = lines.wave_bytes.div_ceil(LINE_BYTES);
    let (touched, used) = (lines.wave_lines, percent(lines.used_share));
    let message = format!("{} is scattered: {}", access.opcode, lines.pattern);
    let record = AdviceRecord {
        at_stake: format!(
            "a wave touches {touched} cache lines where {needed} would do, and uses {used} of their bytes"
        ),
        cure: format!("{CONTIGUOUS}, by another layout or another split of the work"),
        ..subject.entry(Topic::ScatteredAccess, at, message)
    };
    (record, touched.saturating_sub(needed) as f64)
}
