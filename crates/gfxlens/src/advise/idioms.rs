//! Advice from the idioms: one entry for each idiom and source line.

use std::collections::{BTreeMap, BTreeSet};

use gfxlens_idioms::{Form, Found, Idiom};
use gfxlens_isa::{InstId, LoopId};
use gfxlens_machine::Abilities;

use super::AdviceRecord;
use super::entry::Subject;
use super::kind::Topic;

/// What has no cure, or is known to gain little, weighs this part of its instructions.
const LOW_RANK: f64 = 0.25;

/// The instances on one line, in one loop.
struct Group {
    anchor: InstId,
    form: Form,
    instructions: BTreeSet<InstId>,
}

pub(super) fn advise(subject: &Subject<'_>, found: &[Found], gpu: Abilities) -> Vec<AdviceRecord> {
    let mut lines: BTreeMap<_, BTreeMap<Option<LoopId>, Group>> = BTreeMap::new();
    for each in found {
        // The compiler drops the line of an instruction that it has merged or moved.
        let candidates = std::iter::once(&each.anchor).chain(each.instructions.iter().rev());
        let placed = candidates.take(4).find_map(|&at| Some((at, subject.sources.frame(at)?)));
        let (anchor, frame) = placed.map_or((each.anchor, None), |(at, frame)| (at, Some(frame)));
        let form = Some(each.form).filter(|_| !each.idiom.mixes_forms());
        let group = (lines.entry((each.idiom, form, frame)).or_default().entry(each.in_loop))
            .or_insert_with(|| Group { anchor, form: each.form, instructions: BTreeSet::new() });
        if each.form > group.form {
            (group.anchor, group.form) = (anchor, each.form);
        }
        group.instructions.extend(&each.instructions);
    }
    let entries =
        lines.iter().filter_map(|(&(idiom, ..), loops)| entry(subject, idiom, loops, gpu));
    entries.collect()
}

/// The compiler clones and peels loops, so the one where the line weighs most speaks for all.
fn entry(
    subject: &Subject<'_>,
    idiom: Idiom,
    loops: &BTreeMap<Option<LoopId>, Group>,
    gpu: Abilities,
) -> Option<AdviceRecord> {
    let weight = |(&in_loop, group): (&_, &Group)| subject.weigh(group.instructions.len(), in_loop);
    let (&in_loop, group) = loops.iter().rev().max_by(|&a, &b| weight(a).total_cmp(&weight(b)))?;
    let cures: Vec<_> = idiom.cures(group.form, subject.language, gpu).collect();
    let is_low = cures.is_empty() || idiom == Idiom::LdsShuffle;

    let count = group.instructions.len();
    let record =
        subject.entry(Topic::Idiom(idiom), group.anchor, idiom.describe(group.form).into());
    let mut record = subject.counted(record, count, in_loop).cured_by(cures);
    record.weight *= if is_low { LOW_RANK } else { 1.0 };
    let elsewhere = loops.values().map(|group| group.instructions.len()).sum::<usize>() - count;
    if elsewhere > 0 {
        record.at_stake += &format!(", and {elsewhere} more elsewhere");
    }
    Some(record)
}
