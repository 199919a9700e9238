//! What every source of advice sees of a kernel, and how it starts a record.

use std::sync::Arc;

use gfxlens_idioms::{Cure, Language, Scope};
use gfxlens_isa::{Function, InstId, LoopId};

use super::kind::Topic;
use super::{AdviceRecord, AdvisedKernel, Basis, Kind};
use crate::scan::KernelRecord;
use crate::sources::{Location, Sources};

/// A kernel whose code is wholly understood.
pub(super) struct Subject<'a> {
    pub record: &'a Arc<KernelRecord>,
    pub kernel: Arc<AdvisedKernel>,
    pub function: &'a Function,
    pub sources: &'a Sources<'a>,
    pub scope: &'a Scope,
    pub language: Language,
}

impl Subject<'_> {
    /// A record at an instruction, which lacks what is at stake and the cure.
    pub fn entry(&self, topic: Topic, at: InstId, message: String) -> AdviceRecord {
        let (frames, chosen) = (self.sources.frames(at), self.sources.frame(at));
        let other =
            |frame| (frame != chosen.as_ref()).then(|| Box::new(Location::in_source(frame)));
        AdviceRecord {
            kernel: self.kernel.clone(),
            kind: Kind(topic),
            inlined_from: other(frames.first()),
            inlined_at: other(frames.last()),
            location: self.sources.location(at, chosen),
            message,
            at_stake: String::new(),
            cure: String::new(),
            changes_results: false,
            change: None,
            basis: Basis::Computed,
            in_loop: self.scope.loop_of(at).is_some(),
            instructions: None,
            of_instructions: None,
            cycles: None,
            weight: 0.0,
            waiver: None,
        }
    }

    /// The same for the whole kernel.
    pub fn kernel_entry(&self, topic: Topic, message: String) -> AdviceRecord {
        let first = self.sources.first_with_line().unwrap_or(InstId::FIRST);
        AdviceRecord { in_loop: false, ..self.entry(topic, first, message) }
    }

    /// Whether another command's `location` is that of an instruction.
    pub fn is_at(&self, at: InstId, location: &Location) -> bool {
        let position = self.function.positions[at];
        (position.line(), position.address()) == location.spot()
    }

    /// From 0 to 1: how much `count` instructions of a loop weigh.
    pub fn weigh(&self, count: usize, in_loop: Option<LoopId>) -> f64 {
        share(count as f64, self.scope.instructions(in_loop) as f64)
            * self.scope.importance(in_loop)
    }

    /// `record` with `count` instructions of a loop at stake.
    pub fn counted(
        &self,
        record: AdviceRecord,
        count: usize,
        in_loop: Option<LoopId>,
    ) -> AdviceRecord {
        let all = self.scope.instructions(in_loop);
        let percent = percent(share(count as f64, all as f64));
        let at_stake = match in_loop {
            Some(_) => format!("{count} of the loop's {all} instructions ({percent})"),
            None if self.scope.has_loops() => {
                format!("{count} of the kernel's {all} instructions ({percent}), outside its loops")
            }
            None => format!("{count} of the kernel's {all} instructions ({percent})"),
        };
        AdviceRecord {
            at_stake,
            in_loop: in_loop.is_some(),
            instructions: Some(count),
            of_instructions: Some(all),
            weight: self.weigh(count, in_loop),
            ..record
        }
    }
}

impl AdviceRecord {
    /// With the first of `cures`, and those others that do the same to the results.
    pub(super) fn cured_by<'a>(self, cures: impl IntoIterator<Item = &'a Cure>) -> Self {
        let mut cures = cures.into_iter().peekable();
        let Some(change) = cures.peek().map(|first| first.change) else {
            return Self { cure: "none is known for this GPU and language".into(), ..self };
        };
        let actions: Vec<_> =
            cures.filter(|cure| cure.change == change).map(|cure| cure.action).collect();
        Self { cure: actions.join("; or "), changes_results: change.is_some(), change, ..self }
    }
}

pub(super) fn share(part: f64, whole: f64) -> f64 {
    if whole > 0.0 { (part / whole).min(1.0) } else { 0.0 }
}

pub(super) fn percent(share: f64) -> String {
    if share < 0.005 { "under 1%".into() } else { format!("{:.0}%", 100.0 * share) }
}

/// A sentence of another command as a cure, which starts in lower case.
pub(super) fn uncapitalised(sentence: &str) -> String {
    match sentence.split_at_checked(1) {
        Some((first, rest)) if !rest.starts_with(char::is_uppercase) => first.to_lowercase() + rest,
        _ => sentence.into(),
    }
}
