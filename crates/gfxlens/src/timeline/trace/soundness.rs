//! Damage that leaves each file well-formed: rows that are missing, and waves of another run.

use std::path::Path;

use gfxlens_isa::Flow;
use gfxlens_machine::Op;
use gfxlens_trace::{Problem, ProblemKind};

use super::Basis;
use super::program::{Program, is_barrier, op};
use super::tally::Tally;

/// The text of an instruction does not show whether a small constant is encoded as a literal.
const LITERAL_BYTES: u64 = 4;

/// The totals and the waves may differ by this part of the time without a warning.
const TOLERATED_SHARE: f64 = 0.01;

/// An instruction that ran must be followed by the one that ran next.
pub(super) fn missing_rows(program: &Program<'_>, file: &Path) -> Option<Problem> {
    let code = program.code;
    let damaged = |reason: String| Some(Problem::new(file, ProblemKind::Damaged, reason));
    for (rows, _) in &code.functions {
        let last = &code.rows[rows.end - 1];
        if last.hits > 0 && !op(last).is_some_and(Op::is_terminator) {
            return damaged(format!(
                "it is cut short: the code ends at {:#x}, in mid-run",
                last.address
            ));
        }
    }
    if code.has_hits() && !code.rows.iter().any(|row| op(row) == Some(Op::End)) {
        return damaged("it is cut short: the code has no s_endpgm".into());
    }
    let before = before_hole(program)?;
    match program.durations_add_up() {
        true => damaged(format!("instructions are missing after the one at {before:#x}")),
        // Hints have no hits, and may be left out with the code that never ran.
        false => Some(Problem::new(
            file,
            ProblemKind::Mismatch,
            format!(
                "instructions are missing after the one at {before:#x}, so the model lacks them"
            ),
        )),
    }
}

/// The address of an instruction that ran, and whose successor is not listed.
fn before_hole(program: &Program<'_>) -> Option<u64> {
    let rows = &program.code.rows;
    let parts = program.parts.iter().filter(|part| part.function.gaps.is_empty());
    let mut all =
        parts.flat_map(|part| part.rows.entries().map(move |(at, &row)| (&part.function, at, row)));
    all.find_map(|(function, at, row)| {
        let (own, instruction) = (&rows[row], &function.instructions[at]);
        let next = rows.get(row + 1).filter(|next| next.code_object == own.code_object)?;
        let is_scalar = matches!(Op::of(instruction), Op::Scalar(_));
        let spare_bytes = if is_scalar || program.durations_add_up() { LITERAL_BYTES } else { 0 };
        let is_apart = next.address - own.address > u64::from(instruction.size_bytes) + spare_bytes;
        (is_apart && own.hits > 0 && function.flows[at] == Flow::Next).then_some(own.address)
    })
}

/// The totals are the sums over all waves, so `tally` must agree with them if it has read every one.
pub(super) fn disagreement(program: &Program<'_>, tally: &Tally, file: &Path) -> Option<Problem> {
    let cycles = tally.costs.as_ref().filter(|_| tally.basis == Basis::Waves)?;
    let code = program.code;
    let warn = |what: String| {
        let reason =
            format!("its totals do not fit the wave files, on which the cycles rest: {what}");
        Problem::new(file, ProblemKind::Mismatch, reason)
    };
    let mut pairs = code.rows.iter().zip(&tally.hits);
    if let Some((row, seen)) = pairs.find(|&(row, &seen)| row.hits != seen && !is_barrier(row)) {
        return Some(warn(format!(
            "{:#x} has {} hits, and ran {seen} times in them",
            row.address, row.hits
        )));
    }
    let stated = || code.rows.iter().map(|row| row.latency_clocks + row.idle_clocks);
    let apart: f64 = stated().zip(cycles).map(|(stated, &seen)| stated.abs_diff(seen) as f64).sum();
    let share = apart / stated().sum::<u64>().max(1) as f64;
    let is_comparable = program.durations_add_up() && code.has_stalls;
    (is_comparable && share > TOLERATED_SHARE)
        .then(|| warn(format!("the times differ by {:.0}%", 100.0 * share)))
}
