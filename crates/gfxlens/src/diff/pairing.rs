//! Which kernel is which. A name is not unique, and not stable between builds.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::Hash;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::assign::{Indexed, assign, neighbours, order};
use super::devices::Devices;
use super::likeness::{distance, file_name, normalised, places, resources, variant};
use super::renames::{Signature, alignment};
use crate::scan::KernelRecord;

/// The template arguments that may all have other values, in a kernel that is still the same.
const MAX_CHANGED_ARGUMENTS: usize = 4;
/// The pairs of lengths of a template's argument list that are tried.
const MAX_ROUNDS: usize = 16;

/// For each side, the length of the argument lists that are meant, and the places to drop from them.
type Plan = ([usize; 2], [Vec<usize>; 2]);

/// Indices into the two lists. Where targets overlap, a kernel can be in several pairs.
pub(super) struct Pairs {
    pub matched: Vec<(usize, usize)>,
    /// The old kernels of those that were paired for want of anything but their resources.
    pub guessed: HashSet<usize>,
    /// The old kernels of those that have other parameters or template arguments.
    pub renamed: HashSet<usize>,
    pub vanished: Vec<usize>,
    pub added: Vec<usize>,
}

struct Matcher<'a> {
    sides: [&'a [KernelRecord]; 2],
    open: [Vec<usize>; 2],
    matched: Vec<(usize, usize)>,
    guessed: HashSet<usize>,
}

impl<'a> Matcher<'a> {
    /// Pairs the open kernels that have the same key. It is given the side, and `None` passes.
    fn by<K: Hash + Eq>(&mut self, key: impl Fn(usize, &'a KernelRecord) -> Option<K>) {
        if self.open.iter().any(Vec::is_empty) {
            return;
        }
        let mut groups: HashMap<K, [Vec<usize>; 2]> = HashMap::default();
        for (side, open) in self.open.iter().enumerate() {
            for (key, at) in
                open.iter().filter_map(|&at| Some((key(side, &self.sides[side][at])?, at)))
            {
                groups.entry(key).or_default()[side].push(at);
            }
        }
        let mut is_taken = self.sides.map(|side| vec![false; side.len()]);
        for group in groups.into_values().filter(|group| group.iter().all(|side| !side.is_empty()))
        {
            let group = [0, 1].map(|side| {
                Vec::from_iter(group[side].iter().map(|&at| (at, &self.sides[side][at])))
            });
            let traits = |&(_, kernel): &Indexed<'a>| (resources(kernel), &kernel.triton_tiles);
            let has_choice =
                group.iter().any(|side| side.iter().any(|each| traits(each) != traits(&side[0])));
            let in_order = |[olds, news]: [Vec<Indexed<'_>>; 2]| {
                olds.iter().zip(news).map(|(old, new)| (old.0, new.0)).collect()
            };
            for (old, new) in if has_choice { assign(group) } else { in_order(group) } {
                (is_taken[0][old], is_taken[1][new]) = (true, true);
                self.matched.push((old, new));
                self.guessed.extend(has_choice.then_some(old));
            }
        }
        for (open, is_taken) in self.open.iter_mut().zip(is_taken) {
            open.retain(|&at| !is_taken[at]);
        }
    }

    /// Within each target, from the surest key to the loosest.
    fn within_targets(&mut self) {
        let place = self.sides.map(places);
        let same = |k: &'a KernelRecord| (&k.target, &k.name, variant(k));
        let tiles = |k: &'a KernelRecord| k.triton_tiles.as_ref();
        // Most of two builds is the same, and in the same order.
        let exact = |side: usize, k| Some((same(k), place[side](k), resources(k), tiles(k)));
        let [old, new] = self.sides;
        let count =
            old.iter().zip(new).take_while(|(old, new)| exact(0, old) == exact(1, new)).count();
        self.matched.extend((0..count).map(|at| (at, at)));
        self.open = self.sides.map(|side| (count..side.len()).collect());

        self.by(exact);
        self.by(|_, k| Some((same(k), tiles(k)?, resources(k))));
        self.by(|_, k| Some((same(k), tiles(k)?)));
        self.by(|side, k| Some((same(k), place[side](k))));
        self.by(|_, k| Some((same(k), file_name(k), resources(k))));
        self.by(|_, k| Some((same(k), file_name(k))));
        // A Triton variant may have grown to the size of the next, so all are weighed together.
        self.by(|_, k| k.triton_hash.is_none().then(|| (same(k), resources(k))));
        self.by(|_, k| Some(same(k)));
        if self.open.iter().all(|open| !open.is_empty()) {
            let names = names(
                (0..2)
                    .flat_map(|side| self.open[side].iter().map(move |&at| &[old, new][side][at])),
            );
            self.by(|_, k| Some((&k.target, names.get(&*k.name), variant(k))));
            self.by(|_, k| Some((&k.target, names.get(&*k.name))));
        }
    }

    /// A library has a copy of a template for each source file that uses it. One is enough, so this closes
    /// the copies of the old kernels in the pairs from `first_pair` on.
    fn drop_copies(&mut self, first_pair: usize) {
        let old = self.sides[0];
        let copy = |at: usize| (&old[at].file, &old[at].member, &old[at].target, &old[at].name);
        if !self.open[0].is_empty() {
            let kept: HashSet<_> =
                self.matched[first_pair..].iter().map(|&(at, _)| copy(at)).collect();
            self.open[0].retain(|&at| old[at].triton_hash.is_some() || !kept.contains(&copy(at)));
        }
    }

    /// Within each target and template, pairs the instances whose parameters or template arguments changed.
    /// Returns their old kernels.
    fn renamed(&mut self) -> HashSet<usize> {
        if self.open.iter().any(Vec::is_empty) {
            return HashSet::default();
        }
        let ([old, new], first_pair) = (self.sides, self.matched.len());
        let mut signatures: HashMap<&str, Signature> = HashMap::default();
        for (side, open) in [old, new].into_iter().zip(&self.open) {
            for name in open.iter().map(|&at| &*side[at].name).filter(|name| name.starts_with("_Z"))
            {
                signatures.entry(name).or_insert_with(|| Signature::of(name));
            }
        }
        self.by(|_, k| {
            signatures.get(&*k.name).map(|each| (&k.target, &each.template, &each.arguments))
        });
        self.by_arguments(&signatures, 0, &HashSet::default());
        if self.open.iter().all(|open| !open.is_empty()) {
            // Beside instances that stayed, one with other values is another kernel.
            let names: HashSet<&str> = self.matched.iter().map(|&(at, _)| &*old[at].name).collect();
            let stayed = names.into_iter().map(|name| Signature::of(name).template).collect();
            (1..=MAX_CHANGED_ARGUMENTS)
                .for_each(|changed| self.by_arguments(&signatures, changed, &stayed));
        }
        self.matched[first_pair..].iter().map(|pair| pair.0).collect()
    }

    /// Pairs instances that agree but for the template arguments which one side lacks or, where both have
    /// as many, but for `changed` of them. It leaves the templates of `except` alone.
    fn by_arguments(
        &mut self,
        signatures: &HashMap<&str, Signature>,
        changed: usize,
        except: &HashSet<String>,
    ) {
        let mut templates: HashMap<&str, [BTreeMap<usize, Vec<&Signature>>; 2]> =
            HashMap::default();
        for (side, open) in self.open.iter().enumerate() {
            let names = HashSet::from_iter(open.iter().map(|&at| &*self.sides[side][at].name));
            for each in names.into_iter().filter_map(|name| signatures.get(name)) {
                templates.entry(&each.template).or_default()[side]
                    .entry(each.arguments.len())
                    .or_default()
                    .push(each);
            }
        }
        templates.retain(|template, _| !except.contains(*template));
        // A template with overloads or a pack has instances of several lengths, and each takes a round.
        let mut rounds: Vec<HashMap<&str, Plan>> = Vec::new();
        for (template, [olds, news]) in &templates {
            let lengths = olds.keys().flat_map(|&old| news.keys().map(move |&new| [old, new]));
            let mut lengths: Vec<_> =
                lengths.filter(|[old, new]| (old == new) == (changed > 0)).collect();
            lengths.sort_by_key(|[old, new]| old.abs_diff(*new));
            let align = |[old, new]: [usize; 2]| {
                Some(([old, new], alignment([&olds[&old], &news[&new]], changed)?))
            };
            for (round, plan) in lengths.into_iter().take(MAX_ROUNDS).filter_map(align).enumerate()
            {
                rounds.resize_with(rounds.len().max(round + 1), HashMap::default);
                rounds[round].insert(template, plan);
            }
        }
        for plans in &rounds {
            for heeds_parameters in [true, false] {
                self.by(|side, k| {
                    let each = signatures.get(&*k.name)?;
                    let (_, dropped) = plans
                        .get(&*each.template)
                        .filter(|plan| plan.0[side] == each.arguments.len())?;
                    Some((
                        &k.target,
                        &each.template,
                        each.without(&dropped[side]),
                        heeds_parameters.then_some(&each.parameters),
                    ))
                });
            }
        }
    }

    /// Pairs each old kernel that is left with its likest under every target that serves some of its
    /// devices. It stays open if they do not serve all.
    fn across_targets(&mut self, devices: &Devices) {
        let [old, new] = self.sides;
        let left: BTreeSet<&str> = self.open[0].iter().map(|&at| &*old[at].target).collect();
        let mut others: BTreeSet<&str> = new.iter().map(|kernel| &*kernel.target).collect();
        others.retain(|other| left.iter().any(|own| own != other && devices.overlap(own, other)));
        if others.is_empty() {
            return;
        }
        let heirs = (0..new.len()).filter(|&at| others.contains(&*new[at].target));
        let names =
            names(heirs.clone().map(|at| &new[at]).chain(self.open[0].iter().map(|&at| &old[at])));
        let mut by_name: HashMap<_, Vec<Indexed<'_>>> = HashMap::default();
        heirs.for_each(|at| {
            by_name
                .entry((&*new[at].target, names.get(&*new[at].name)))
                .or_default()
                .push((at, &new[at]))
        });
        by_name.values_mut().for_each(|heirs| heirs.sort_by_key(|heir| order(heir.1)));

        let first_pair = self.matched.len();
        self.open[0].retain(|&at| {
            let (kernel, mut serving) = (&old[at], Vec::new());
            let cost = |&&(_, heir): &&Indexed<'_>| {
                (variant(kernel) != variant(heir), distance(kernel, heir).to_bits())
            };
            for &other in others.iter().filter(|&&other| {
                *other != *kernel.target && devices.overlap(other, &kernel.target)
            }) {
                let named = by_name.get(&(other, names.get(&*kernel.name)));
                if let Some(&(heir, _)) =
                    named.and_then(|heirs| neighbours(heirs, kernel).iter().min_by_key(cost))
                {
                    self.matched.push((at, heir));
                    serving.push(other);
                }
            }
            !devices.uncovered(&kernel.target, &serving).is_empty()
        });
        let taken: HashSet<usize> = self.matched[first_pair..].iter().map(|pair| pair.1).collect();
        self.open[1].retain(|at| !taken.contains(at));
    }
}

fn names<'a>(kernels: impl Iterator<Item = &'a KernelRecord>) -> HashMap<&'a str, Arc<str>> {
    let mut names = HashMap::default();
    for kernel in kernels {
        names.entry(&*kernel.name).or_insert_with(|| normalised(&kernel.name).into());
    }
    names
}

pub(super) fn pair(old: &[KernelRecord], new: &[KernelRecord], devices: &Devices) -> Pairs {
    let (open, matched, guessed) = Default::default();
    let mut matcher = Matcher { sides: [old, new], open, matched, guessed };
    matcher.within_targets();
    matcher.drop_copies(0);
    matcher.across_targets(devices);
    let first_rename = matcher.matched.len();
    let renamed = matcher.renamed();
    matcher.drop_copies(first_rename);
    let Matcher { open: [vanished, added], mut matched, guessed, .. } = matcher;
    matched.sort_unstable();
    Pairs { matched, guessed, renamed, vanished, added }
}
