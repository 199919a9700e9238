//! Which kernel is which. A name is not unique, and not stable between builds.

use std::collections::BTreeSet;
use std::hash::Hash;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::devices::Devices;
use super::likeness::{distance, file_name, normalised, places, resources, variant};
use crate::scan::KernelRecord;

/// Beyond this many possible pairs, kernels of one name are paired in their order.
const MAX_COMPARED_PAIRS: usize = 1 << 16;
const MAX_EXCHANGE_ROUNDS: usize = 16;

/// Indices into the two lists. Where targets overlap, a kernel can be in several pairs.
pub(super) struct Pairs {
    pub matched: Vec<(usize, usize)>,
    /// The old kernels of those that were paired for want of anything but their resources.
    pub guessed: HashSet<usize>,
    pub vanished: Vec<usize>,
    pub added: Vec<usize>,
}

/// Pairs of places in `olds` and `news`, with a low sum of distances.
fn assign(olds: &[&KernelRecord], news: &[&KernelRecord]) -> Vec<(usize, usize)> {
    let costs: Vec<Vec<f64>> =
        olds.iter().map(|old| news.iter().map(|new| distance(old, new)).collect()).collect();
    // The shorter side is padded with partners that cost nothing.
    let cost = |old: usize, new: usize| costs.get(old).and_then(|row| row.get(new)).unwrap_or(&0.0);
    let mut partners: Vec<usize> = (0..olds.len().max(news.len())).collect();
    for _ in 0..MAX_EXCHANGE_ROUNDS {
        let mut is_settled = true;
        for (a, b) in
            (0..olds.len()).flat_map(|a| (0..olds.len().max(news.len())).map(move |b| (a, b)))
        {
            let (kept, crossed) = (
                cost(a, partners[a]) + cost(b, partners[b]),
                cost(a, partners[b]) + cost(b, partners[a]),
            );
            if crossed < kept {
                partners.swap(a, b);
                is_settled = false;
            }
        }
        if is_settled {
            break;
        }
    }
    (0..olds.len()).zip(partners).filter(|&(_, new)| new < news.len()).collect()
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
            let [olds, news] = [0, 1].map(|side| {
                group[side].iter().map(|&at| &self.sides[side][at]).collect::<Vec<_>>()
            });
            let traits = |kernel: &'a KernelRecord| (resources(kernel), &kernel.triton_tiles);
            let has_choice = [&olds, &news]
                .iter()
                .any(|side| side.iter().any(|each| traits(each) != traits(side[0])));
            let is_weighed =
                has_choice && olds.len().saturating_mul(news.len()) <= MAX_COMPARED_PAIRS;
            let in_order = || (0..olds.len()).zip(0..news.len()).collect();
            for (old, new) in if is_weighed { assign(&olds, &news) } else { in_order() } {
                let (old, new) = (group[0][old], group[1][new]);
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

    /// Pairs each old kernel that is left with its likest under every target that serves some of its
    /// devices. It stays open if they do not serve all.
    fn across_targets(&mut self, devices: &Devices<'_>) {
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
        let mut by_name: HashMap<_, Vec<usize>> = HashMap::default();
        heirs.for_each(|at| {
            by_name.entry((&*new[at].target, names.get(&*new[at].name))).or_default().push(at)
        });

        let first_pair = self.matched.len();
        self.open[0].retain(|&at| {
            let (kernel, mut serving) = (&old[at], Vec::new());
            let cost = |&heir: &usize| {
                (variant(kernel) != variant(&new[heir]), distance(kernel, &new[heir]).to_bits())
            };
            for &other in others.iter().filter(|&&other| {
                *other != *kernel.target && devices.overlap(other, &kernel.target)
            }) {
                let named = by_name.get(&(other, names.get(&*kernel.name)));
                if let Some(heir) = named.and_then(|heirs| heirs.iter().copied().min_by_key(cost)) {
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

pub(super) fn pair(old: &[KernelRecord], new: &[KernelRecord], devices: &Devices<'_>) -> Pairs {
    let (open, matched, guessed) = Default::default();
    let mut matcher = Matcher { sides: [old, new], open, matched, guessed };
    matcher.within_targets();
    // A library has a copy of a template for each source file that uses it. One is enough.
    let copy = |at: usize| (&old[at].file, &old[at].member, &old[at].target, &old[at].name);
    if !matcher.open[0].is_empty() {
        let kept: HashSet<_> = matcher.matched.iter().map(|&(at, _)| copy(at)).collect();
        matcher.open[0].retain(|&at| old[at].triton_hash.is_some() || !kept.contains(&copy(at)));
    }
    matcher.across_targets(devices);
    let Matcher { open: [vanished, added], mut matched, guessed, .. } = matcher;
    matched.sort_unstable();
    Pairs { matched, guessed, vanished, added }
}
