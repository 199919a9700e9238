//! What counts instructions or bytes, and so must follow an insertion: clauses, hints and relocations.

use std::collections::{BTreeMap, BTreeSet};

use gfxlens_analysis::check::Cure;
use gfxlens_isa::syntax::{DELAY_CAUSES, DELAY_FIELDS, DELAY_SKIPS};
use gfxlens_isa::{InstId, Name};
use gfxlens_machine::sequences::{self, Delay, MAX_HINT_SKIP};
use gfxlens_machine::{Kinds, Op};

use super::place::{Placer, members};
use super::{Edits, Gaps, is_inert};

/// The size of a nop, a wait or an `s_clause`.
const FILLER_BYTES: i64 = 4;

/// The instructions that come to stand between one and the one before it.
#[derive(Clone, Copy, Default)]
struct Growth {
    all: i64,
    /// Those that `instskip` counts.
    counted: i64,
    vector: usize,
}

type Growths = BTreeMap<InstId, Growth>;

pub(super) fn adjust(placer: &Placer<'_>, gaps: &Gaps, edits: &mut Edits) {
    let mut growths = Growths::new();
    for (&at, gap) in gaps {
        let lines = gap.spell(placer.code.machine.counters);
        let is_counted = |line: &&String| {
            line.split(' ').next().and_then(Op::named).is_none_or(sequences::counts_for_hints)
        };
        let vector = |&cure: &Cure| match cure {
            Cure::VNop(count) => usize::from(count),
            _ if is_inert(cure) => 0,
            _ => usize::from(matches!(cure, Cure::Move(_) | Cure::Compare)),
        };
        let (all, counted) = (lines.len() as i64, lines.iter().filter(is_counted).count() as i64);
        growths.insert(at, Growth { all, counted, vector: gap.cures.iter().map(vector).sum() });
    }
    let split: BTreeSet<_> = gaps.keys().filter_map(|&at| placer.clause_of(at)).collect();
    for clause in split {
        split_clause(placer, clause, gaps, &mut growths, edits);
    }
    // A stale hint costs time only, so one that cannot be edited is no reason to refuse.
    let is_hint = |&at: &InstId| placer.code.op(at) == Op::DelayAlu && placer.is_editable(at);
    for hint in placer.code.ids().filter(is_hint) {
        if let Some(operands) = adjusted_hint(placer, hint, &growths) {
            edits.respell(placer.program, placer.statement(hint), 0, operands);
        }
    }
    let bytes =
        growths.iter().map(|(&at, growth)| (placer.statement(at), growth.all * FILLER_BYTES));
    placer.ties.adjust(placer.program, &bytes.collect(), edits);
}

/// A wait may not stand in a clause. Each part that still has two accesses becomes a clause of its own.
fn split_clause(
    placer: &Placer<'_>,
    clause: InstId,
    gaps: &Gaps,
    growths: &mut Growths,
    edits: &mut Edits,
) {
    let (program, code) = (placer.program, placer.code);
    let mut grow = |at, by| {
        let growth = growths.entry(at).or_default();
        (growth.all, growth.counted) = (growth.all + by, growth.counted + by);
    };
    let is_access = |&at: &InstId| !code.op(at).is_filler();
    let all: Vec<_> = members(code, clause).collect();
    let mut first_length = None;
    for part in all.chunk_by(|_, next| !gaps.contains_key(next)) {
        let length = part.iter().rposition(is_access).map_or(0, |last| last + 1);
        if length < 2 || !is_access(&part[0]) {
            continue;
        }
        if gaps.contains_key(&part[0]) {
            edits.insert(program, placer.statement(part[0]), &[sequences::spell_clause(length)]);
            grow(part[0], 1);
        } else {
            first_length = Some(length);
        }
    }
    match first_length {
        Some(length) => {
            edits.respell(program, placer.statement(clause), 0, format!("{:#x}", length - 1))
        }
        None => {
            edits.remove(program, placer.statement(clause));
            grow(clause + 1, -1);
        }
    }
}

/// The new operands of an `s_delay_alu`, if they change. What it can no longer reach is dropped.
fn adjusted_hint(placer: &Placer<'_>, hint: InstId, growths: &Growths) -> Option<String> {
    let code = placer.code;
    let bits = code.at(hint).instruction.integer(Name::Immediate)? as u16;
    let old = DELAY_FIELDS.map(|field| usize::from(field.extract(bits)));
    let block = code.ids_in(code.function.block_of(hint));
    let mut counted =
        (hint + 1).until(block.end).filter(|&at| sequences::counts_for_hints(code.op(at)));
    let (first, second) = (counted.clone().next()?, counted.nth(old[1]).filter(|_| old[2] > 0));

    let is_valu = |&at: &InstId| {
        code.kinds(at).contains(Kinds::VALU) && !code.kinds(at).contains(Kinds::TRANS)
    };
    let shifted = |cause: usize, user: InstId| {
        if !(1..=Delay::MAX_VALU).contains(&cause) {
            return cause;
        }
        let producer = block.start.until(user).rev().filter(is_valu).nth(cause - 1);
        let behind = growths.range(producer.map_or(block.start, |at| at + 1)..=user);
        let back = cause + behind.map(|(_, growth)| growth.vector).sum::<usize>();
        if back <= Delay::MAX_VALU { back } else { 0 }
    };
    let mut new = [shifted(old[0], first), old[1], old[2]];
    if let Some(second) = second {
        let more: i64 = growths.range(hint + 1..=second).map(|(_, growth)| growth.counted).sum();
        new[1] = old[1].saturating_add_signed(more as isize);
        new[2] = if new[1] <= MAX_HINT_SKIP.into() { shifted(old[2], second) } else { 0 };
        new[1] *= usize::from(new[2] > 0);
    }
    if new == old {
        return None;
    }
    let names = [DELAY_CAUSES.get(new[0])?, DELAY_SKIPS.get(new[1])?, DELAY_CAUSES.get(new[2])?];
    let spelt = (0..3)
        .filter(|&at| new[at] > 0)
        .map(|at| format!("{}({})", DELAY_FIELDS[at].name, names[at]));
    Some(spelt.reduce(|all, field| format!("{all} | {field}")).unwrap_or("0".into()))
}
