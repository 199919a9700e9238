//! Reads a function afresh with its new blocks, and says what is wrong with it.

use std::collections::BTreeSet;

use gfxlens_analysis::check::{self, Entrance, Finding, Rule};
use gfxlens_analysis::verify::{Difference, Side, verify};
use gfxlens_isa::{BlockId, Excerpt, Function, InstId, Padding, Reader};
use gfxlens_object::{Body, Kernel, Listing};
use gfxlens_target::{Gpu, WaveSize};

use super::reach;
use crate::Edit;
use crate::edit::{apply, apply_to_lines};

const LANES_NOT_SHOWN: &str = "no order was found that is faster, but for one whose new registers may differ in inactive lanes";

/// The old function in its listing.
pub(super) struct Judge<'a> {
    pub listing: &'a Listing,
    pub gpu: &'static Gpu,
    pub reader: &'a Reader<'a>,
    /// Without one, the whole listing is read each time.
    pub excerpt: Option<Excerpt>,
    pub kernel: &'a Kernel,
    pub function: &'a Function,
    pub entrance: Entrance,
    /// Strict, and for the silicon that the function is safe on.
    pub checks: check::Options,
    pub passes_acquires: bool,
}

pub(super) struct Refusal {
    /// Where it shows, if that is known.
    pub block: Option<BlockId>,
    pub reason: String,
}

pub(super) struct Verdict<T> {
    pub refusals: Vec<Refusal>,
    /// What was asked of the new function, if that has the old one's blocks.
    pub found: Option<T>,
}

/// What `verify` judges by.
pub(super) fn lenient(mut checks: check::Options) -> check::Options {
    (checks.is_strict, checks.with_notes) = (false, false);
    checks
}

fn unsound(what: impl std::fmt::Display) -> String {
    format!("the new order did not verify, which is a fault of gfxlens: {what}")
}

impl Judge<'_> {
    /// Reads the function from the text with `edits`, as if from a file.
    pub fn reread<'e, T>(
        &self,
        edits: impl Iterator<Item = &'e Edit>,
        then: impl FnOnce(&Reader<'_>, &Function) -> T,
    ) -> Result<T, String> {
        let text = match self.excerpt.as_ref().zip(self.reader.program()) {
            Some((Excerpt { head, lines, tail }, program)) => {
                let own =
                    apply_to_lines(lines.clone(), |line| program.line(line).as_bytes(), edits);
                [head.as_bytes(), &own, tail.as_bytes()].concat()
            }
            None => apply(self.listing.bytes(), edits),
        };
        let body = Body::Listing(self.listing.with_bytes(text));
        let read = |reader: &Reader<'_>| Ok(then(reader, &reader.function(self.kernel)?));
        Reader::with_padding(&body, self.gpu, Padding::Skipped, read)
            .flatten()
            .map_err(|fault| fault.reason)
    }

    /// `edits` are those of the blocks `changed`. `ask` runs on the new function.
    pub fn judge<'e, T>(
        &self,
        edits: impl Iterator<Item = &'e Edit>,
        changed: &BTreeSet<BlockId>,
        ask: impl FnOnce(&Function) -> T,
    ) -> Verdict<T> {
        let verdict = self.reread(edits, |reader, new| {
            if let Some(gap) = new.gaps.first() {
                return Err(unsound(&gap.cause));
            }
            let refusals = self.refusals(reader, new, changed)?;
            Ok(Verdict {
                refusals,
                found: (new.blocks.len() == self.function.blocks.len()).then(|| ask(new)),
            })
        });
        let whole =
            |reason| Verdict { refusals: vec![Refusal { block: None, reason }], found: None };
        verdict.flatten().unwrap_or_else(whole)
    }

    fn refusals(
        &self,
        reader: &Reader<'_>,
        new: &Function,
        changed: &BTreeSet<BlockId>,
    ) -> Result<Vec<Refusal>, String> {
        let Self { function, entrance, checks, .. } = *self;
        let identities = |reader: &Reader<'_>, function| {
            reader.identities(self.kernel, function).map_err(|fault| fault.reason)
        };
        let before = Side {
            function,
            identities: &identities(self.reader, function)?,
            is_inline_asm: &|at| self.reader.is_inline_asm(function, at),
        };
        let after = Side {
            function: new,
            identities: &identities(reader, new)?,
            is_inline_asm: &|at| reader.is_inline_asm(new, at),
        };
        let outcome = verify(before, after, entrance, WaveSize::Wave32, &lenient(checks));
        if !outcome.uncovered.is_empty() {
            return Err("`gfxlens check` does not cover all of the function's instructions".into());
        }
        let refusal =
            |at: Option<InstId>, reason| Refusal { block: at.map(|at| new.block_of(at)), reason };
        let spelt = |at: Option<InstId>| at.map(|at| reader.spelling(new, at)).unwrap_or_default();
        let is_allowed =
            |each: &Difference| self.passes_acquires && matches!(each, Difference::Acquire { .. });
        let difference = outcome.difference.filter(|each| !is_allowed(each));
        let reason = |each: &Difference| match each {
            // Liveness knows less of EXEC than `verify` asks.
            Difference::InSomeLanes { .. } => LANES_NOT_SHOWN.into(),
            _ => unsound(format!("{each:?} at `{}`", spelt(each.place()))),
        };
        let mut refusals =
            Vec::from_iter(difference.map(|each| refusal(each.place(), reason(&each))));

        // Pinned instructions keep the distances that they had, and a tensor copy its waits. `verify` has judged
        // the high bytes of the switches.
        let is_ours = |finding: &Finding| {
            changed.contains(&new.block_of(finding.consumer))
                && !reader.is_inline_asm(new, finding.consumer)
                && !finding.rule.survives_reordering()
                && finding.rule != Rule::MsbPreviousState
        };
        let findings = check::check(new, entrance, WaveSize::Wave32, &checks).findings;
        refusals.extend(findings.into_iter().filter(is_ours).map(|finding| {
            let at = Some(finding.consumer);
            refusal(at, unsound(format!("{} at `{}`", finding.rule.about().name, spelt(at))))
        }));
        refusals.extend(reach::overstretched(function, new).map(|branch| {
            let branch = Some(branch);
            refusal(
                branch,
                format!("it would grow, and `{}` might no longer reach its target", spelt(branch)),
            )
        }));
        Ok(refusals)
    }
}
