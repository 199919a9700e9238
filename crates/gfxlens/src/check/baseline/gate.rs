//! Tells known errors from new ones, or records them all.
//!
//! Each function of a baseline stands for one function of the inputs, and each of its places for one
//! error. So a second instance of a pattern is new, and so is a second kernel of the same name.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::HashSet;

use super::{Baseline, Functions, Known, Place};
use crate::check::pattern::digest;
use crate::check::{Finding, Severity};

/// What a walk passes each module's findings through.
pub(crate) struct Gate {
    /// Those that no function of the inputs has claimed yet.
    unclaimed: Functions,
    /// `Some` if every error is to be accepted and kept.
    recorded: Option<Functions>,
    /// The entries of claimed functions that have places to spare.
    stale_entries: usize,
}

/// The errors of one function by rule and pattern, each with its index.
type Errors = BTreeMap<(String, String), Vec<(Place, usize)>>;

/// How the errors of a function compare with a [`Known`].
#[derive(Default)]
struct Fit {
    new: Vec<usize>,
    spare_places: usize,
    stale_entries: usize,
}

impl Gate {
    pub fn accepting(baseline: Option<&Baseline>) -> Self {
        let unclaimed = baseline.map(|baseline| (*baseline.0).clone()).unwrap_or_default();
        Self { unclaimed, recorded: None, stale_entries: 0 }
    }

    pub fn recording() -> Self {
        Self { recorded: Some(Functions::new()), ..Self::accepting(None) }
    }

    /// Takes the known errors out of the `findings` of one module, and returns them.
    ///
    /// `masked` are further errors, which the cure of one in `findings` would also cure. A known error
    /// is not going to be cured, so a new one of those is added to a function that has nothing else new.
    pub fn pass(&mut self, findings: &mut Vec<Finding>, masked: Vec<Finding>) -> Vec<Finding> {
        if self.unclaimed.is_empty() && self.recorded.is_none() {
            return Vec::new();
        }
        let shown = findings.len();
        findings.extend(masked);
        let fails = |each: &Finding| each.severity == Severity::Error && each.waiver.is_none();
        let mut functions: BTreeMap<_, Vec<usize>> = BTreeMap::new();
        for (at, finding) in findings.iter().enumerate().filter(|(_, each)| fails(each)) {
            functions.entry(&finding.name).or_default().push(at);
        }
        let mut kept = HashSet::default();
        for own in functions.into_values() {
            let new = self.judge(findings, &own);
            let has_shown = new.iter().any(|&at| at < shown);
            kept.extend(new.into_iter().filter(|&at| at < shown || !has_shown));
        }
        let mut known = Vec::new();
        for (at, finding) in std::mem::take(findings).into_iter().enumerate() {
            if kept.contains(&at) || (at < shown && !fails(&finding)) {
                findings.push(finding);
            } else if at < shown {
                known.push(finding);
            }
        }
        known
    }

    /// The new ones among `own`, which are the errors of one function.
    fn judge(&mut self, findings: &[Finding], own: &[usize]) -> Vec<usize> {
        let mut errors = Errors::new();
        for &at in own {
            let key = (findings[at].rule.name().into(), findings[at].pattern.clone());
            errors.entry(key).or_default().push((place(&findings[at]), at));
        }
        let first = &findings[own[0]];
        let (key, path) = ((first.target.to_string(), first.lasting_name().into()), path(first));
        if let Some(recorded) = &mut self.recorded {
            let sorted = |(key, errors): (_, Vec<(Place, usize)>)| {
                let mut places: Vec<_> = errors.into_iter().map(|(place, _)| place).collect();
                places.sort_unstable();
                (key, places)
            };
            let places = errors.into_iter().map(sorted).collect();
            recorded.entry(key).or_default().push(Known { path, places });
            return Vec::new();
        }
        let Some(copies) = self.unclaimed.get_mut(&key) else { return own.to_vec() };
        let nearness = |known: &Known| shared_parts(&known.path, &path);
        let nearest = copies.iter().map(nearness).max();
        let fits = (copies.iter().enumerate())
            .filter(|(_, known)| Some(nearness(known)) == nearest)
            .map(|(at, known)| (at, fit(&errors, known)));
        let Some((at, best)) = fits.min_by_key(|(_, fit)| (fit.new.len(), fit.spare_places)) else {
            return own.to_vec();
        };
        copies.remove(at);
        self.stale_entries += best.stale_entries;
        best.new
    }

    /// The entries of which some error was not found, and what was recorded.
    pub fn finish(self) -> (usize, Option<Baseline>) {
        let unclaimed = self.unclaimed.values().flatten().map(|known| known.places.len());
        let recorded = self.recorded.map(|mut functions| {
            functions.values_mut().for_each(|copies| shorten_paths(copies));
            Baseline(functions.into())
        });
        (self.stale_entries + unclaimed.sum::<usize>(), recorded)
    }
}

fn place(finding: &Finding) -> Place {
    let sites = [finding.producer.as_ref(), Some(&finding.consumer)];
    let texts = sites.map(|site| site.and_then(|site| site.instruction.as_deref()).unwrap_or(""));
    let distance = finding.needed.zip(finding.found);
    let missing = distance.map_or(0, |(needed, found)| needed.saturating_sub(found));
    Place { missing, mark: digest(&texts) as u16 }
}

/// Its parts from the last on. The folders of Triton's cache are hashes, which say nothing.
fn path(finding: &Finding) -> Vec<String> {
    let whole = crate::read::origin(&finding.file, finding.member.as_deref());
    let parts = whole.rsplit(['/', '\\', '!']).filter(|part| !matches!(*part, "" | "."));
    parts.filter(|_| finding.triton_hash.is_none()).map(Into::into).collect()
}

fn shared_parts(path: &[String], other: &[String]) -> usize {
    path.iter().zip(other).take_while(|(part, other)| part == other).count()
}

/// Leaves each path the parts that tell it from the others, and sorts the copies.
fn shorten_paths(copies: &mut [Known]) {
    let mut paths: Vec<_> = copies.iter().map(|known| known.path.clone()).collect();
    paths.sort();
    paths.dedup();
    for known in copies.iter_mut() {
        let at = paths.partition_point(|path| *path < known.path);
        let neighbours = [at.wrapping_sub(1), at + 1].into_iter().filter_map(|at| paths.get(at));
        let needed = neighbours.map(|other| shared_parts(&known.path, other) + 1).max();
        known.path.truncate(needed.unwrap_or(0));
    }
    copies.sort();
}

fn fit(errors: &Errors, known: &Known) -> Fit {
    let mut fit = Fit::default();
    for (key, places) in &known.places {
        let own = errors.get(key).map_or(&[][..], Vec::as_slice);
        let new = unmatched(own, places);
        let spare = places.len() + new.len() - own.len();
        fit.spare_places += spare;
        fit.stale_entries += usize::from(spare > 0);
        fit.new.extend(new);
    }
    let strangers = errors.iter().filter(|(key, _)| !known.places.contains_key(key));
    fit.new.extend(strangers.flat_map(|(_, own)| own).map(|&(_, at)| at));
    fit
}

/// The errors that are left once each place has been given to one which lacks no more than it.
fn unmatched(errors: &[(Place, usize)], places: &[Place]) -> Vec<usize> {
    let mut free: BTreeMap<Place, usize> = BTreeMap::new();
    places.iter().for_each(|&place| *free.entry(place).or_default() += 1);
    let mut take = |first: Place, last: Place| {
        let Some((&place, count)) = free.range_mut(first..=last).next() else { return false };
        *count -= 1;
        if *count == 0 {
            free.remove(&place);
        }
        true
    };
    let mut changed: Vec<_> = errors.iter().filter(|&&(place, _)| !take(place, place)).collect();
    changed.sort_by_key(|(place, _)| Reverse(place.missing));
    let widest = Place { missing: u8::MAX, mark: u16::MAX };
    let new = changed.into_iter().filter(|(place, _)| !take(Place { mark: 0, ..*place }, widest));
    new.map(|&(_, at)| at).collect()
}
