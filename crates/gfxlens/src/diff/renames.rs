//! Kernels whose names changed with their parameters or template arguments.

use std::collections::BTreeMap;

use foldhash::HashSet;

use super::likeness::{normalised, without_versions};
use super::record::Rename;
use crate::name::{demangle, plain_style};
use crate::scan::KernelRecord;

/// The choices of template arguments that are tried as the new or lost ones.
const MAX_CHOICES: usize = 256;

/// The parts of a C++ name.
pub(crate) struct Signature {
    /// Without template arguments and parameters.
    pub template: String,
    /// Those of all its scopes, in order.
    pub arguments: Vec<String>,
    /// The function's parameters, in their brackets.
    pub parameters: String,
}

impl Signature {
    pub fn of(name: &str) -> Self {
        let head = without_versions(&demangle(name, plain_style().no_params()));
        let (mut template, mut arguments, mut depth) = (String::new(), Vec::new(), 0usize);
        for c in head.chars() {
            match (c, depth) {
                ('<', 0) | (',', 1) => arguments.push(String::new()),
                (_, 0) => template.push(c),
                ('>', 1) | (' ', _) => {}
                _ => arguments.last_mut().into_iter().for_each(|last| last.push(c)),
            }
            match (c, depth) {
                ('<', _) | ('(', 1..) => depth += 1,
                ('>', 1..) | (')', 2..) => depth -= 1,
                _ => {}
            }
        }
        let parameters = normalised(name).strip_prefix(&head).unwrap_or_default().into();
        Self { template, arguments, parameters }
    }

    /// Its template arguments without those at the places `dropped`.
    pub fn without(&self, dropped: &[usize]) -> Vec<&str> {
        let kept = self.arguments.iter().enumerate().filter(|(at, _)| !dropped.contains(at));
        kept.map(|(_, argument)| argument.as_str()).collect()
    }
}

/// Up to `MAX_CHOICES` sets of `count` among `places`. New parameters mostly come last and together, and so
/// do the first choices.
fn choices(places: usize, count: usize) -> Vec<Vec<usize>> {
    let Some(last) = places.checked_sub(count) else { return Vec::new() };
    let mut all: Vec<Vec<usize>> =
        (0..=last).rev().map(|first| (first..first + count).collect()).collect();
    let mut choice: Vec<usize> = (0..count).collect();
    while all.len() < MAX_CHOICES
        && let Some(at) = (0..count).rfind(|&at| choice[at] < last + at)
    {
        let first = choice[at] + 1;
        choice[at..].iter_mut().zip(first..).for_each(|(place, next)| *place = next);
        all.push(choice.clone());
    }
    all.truncate(MAX_CHOICES);
    all
}

/// For the instances of one template, of which all old ones have as many arguments and all new ones too: the
/// places to drop on each side so that the most of them agree. With equal counts, `changed` are dropped on both.
pub(super) fn alignment(sides: [&[&Signature]; 2], changed: usize) -> Option<[Vec<usize>; 2]> {
    let [old, new] = [sides[0].first()?.arguments.len(), sides[1].first()?.arguments.len()];
    let drops = |choice: Vec<usize>| {
        [old >= new, new >= old]
            .map(|is_longer| if is_longer { choice.clone() } else { Vec::new() })
    };
    let agreeing = |dropped: &[Vec<usize>; 2]| {
        let [olds, news] = [0, 1].map(|side| {
            HashSet::from_iter(sides[side].iter().map(|each| each.without(&dropped[side])))
        });
        olds.intersection(&news).count()
    };
    let count = if old == new { changed } else { old.abs_diff(new) };
    let all =
        choices(old.max(new), count).into_iter().map(drops).map(|each| (agreeing(&each), each));
    // Of equal maxima the last is taken.
    all.rev().filter(|each| each.0 > 0).max_by_key(|each| each.0).map(|each| each.1)
}

/// One entry for each template, those with the most kernels first. A pair comes with whether it is a regression.
pub(super) fn summary<'a>(
    pairs: impl Iterator<Item = (&'a KernelRecord, &'a KernelRecord, bool)>,
) -> Vec<Rename> {
    let mut templates: BTreeMap<String, Rename> = BTreeMap::new();
    for (old, new, is_regression) in pairs {
        let rename =
            templates.entry(Signature::of(&new.name).template).or_insert_with_key(|template| {
                let (old_name, new_name) = (old.name.clone(), new.name.clone());
                Rename {
                    template: template.clone(),
                    old_name,
                    new_name,
                    kernels: 0,
                    regressions: 0,
                }
            });
        rename.kernels += 1;
        rename.regressions += usize::from(is_regression);
    }
    let mut all: Vec<_> = templates.into_values().collect();
    all.sort_by_key(|rename| std::cmp::Reverse(rename.kernels));
    all
}
