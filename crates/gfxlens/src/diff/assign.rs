//! Pairs kernels that nothing but their resources tells apart, in about linear time.

use std::collections::BTreeMap;

use super::likeness::{distance, resources, variant};
use crate::scan::KernelRecord;

/// Up to this many possible pairs, all are weighed.
const MAX_COMPARED_PAIRS: usize = 1 << 12;
const MAX_EXCHANGE_ROUNDS: usize = 16;
/// How far the search for the likest kernel looks to either side in the sorted order.
const NEIGHBOURS: usize = 32;

/// A kernel with its index in its side.
pub(super) type Indexed<'a> = (usize, &'a KernelRecord);
type Pair<'a> = [Indexed<'a>; 2];

/// What a new compiler seldom changes.
fn shape(kernel: &KernelRecord) -> impl Ord + use<'_> {
    (variant(kernel), &kernel.triton_tiles, kernel.workgroup_size, kernel.total_lds_bytes())
}

fn size(kernel: &KernelRecord) -> impl Ord + use<'_> {
    (shape(kernel), kernel.known_vgprs(), kernel.vgpr_spills)
}

/// Like kernels are near each other in this order.
pub(super) fn order(kernel: &KernelRecord) -> impl Ord + use<'_> {
    (size(kernel), resources(kernel))
}

/// Those of `sorted` among which the likest to `kernel` is.
pub(super) fn neighbours<'s, 'a>(
    sorted: &'s [Indexed<'a>],
    kernel: &'a KernelRecord,
) -> &'s [Indexed<'a>] {
    let at = sorted.partition_point(|each| order(each.1) < order(kernel));
    &sorted[at.saturating_sub(NEIGHBOURS)..sorted.len().min(at + NEIGHBOURS)]
}

/// As many pairs of indices as the shorter side has kernels, with a low sum of distances.
pub(super) fn assign(mut sides: [Vec<Indexed<'_>>; 2]) -> Vec<(usize, usize)> {
    sides.iter_mut().for_each(|side| side.sort_by_key(|each| order(each.1)));
    let mut pairs = Vec::new();
    if !is_small(&sides) {
        // A shape that has as many kernels as before has kept them.
        let (same, rest) = split(&sides, shape, |old, new| if old == new { old } else { 0 });
        pairs.extend(same.iter().flat_map(best));
        sides = rest;
    }
    pairs.extend(best(&sides));
    pairs.into_iter().map(|[old, new]| (old.0, new.0)).collect()
}

fn is_small([olds, news]: &[Vec<Indexed<'_>>; 2]) -> bool {
    olds.len().saturating_mul(news.len()) <= MAX_COMPARED_PAIRS
}

/// Groups the kernels by `key`, and takes from both sides of each group as many as `count` says. Returns
/// those groups, and the rest. All stay sorted.
fn split<'a, K: Ord>(
    sides: &[Vec<Indexed<'a>>; 2],
    key: impl Fn(&'a KernelRecord) -> K,
    count: impl Fn(usize, usize) -> usize,
) -> (Vec<[Vec<Indexed<'a>>; 2]>, [Vec<Indexed<'a>>; 2]) {
    let mut groups: BTreeMap<K, [Vec<Indexed<'a>>; 2]> = BTreeMap::new();
    for (side, kernels) in sides.iter().enumerate() {
        kernels.iter().for_each(|&each| groups.entry(key(each.1)).or_default()[side].push(each));
    }
    let mut rest = [Vec::new(), Vec::new()];
    for group in groups.values_mut() {
        let taken = count(group[0].len(), group[1].len());
        rest.iter_mut().zip(group).for_each(|(rest, side)| rest.extend(side.drain(taken..)));
    }
    (groups.into_values().collect(), rest)
}

fn best<'a>(sides: &[Vec<Indexed<'a>>; 2]) -> Vec<Pair<'a>> {
    // Either all kernels have moved alike, or most have stayed as they were.
    let (same, rest) = split(sides, size, usize::min);
    let weigh = |sides: &[Vec<Indexed<'a>>; 2]| {
        if is_small(sides) { by_exchanges(sides) } else { in_order(sides) }
    };
    let (stayed, moved) = (same.iter().chain([&rest]).flat_map(weigh).collect(), weigh(sides));
    let cost =
        |pairs: &Vec<Pair<'_>>| pairs.iter().map(|[old, new]| distance(old.1, new.1)).sum::<f64>();
    if cost(&stayed) <= cost(&moved) { stayed } else { moved }
}

/// Keeps the order of both sides, and passes over those of the longer that fit worse than their successor.
fn in_order<'a>([olds, news]: &[Vec<Indexed<'a>>; 2]) -> Vec<Pair<'a>> {
    let has_more_olds = olds.len() > news.len();
    let (short, long) = if has_more_olds { (news, olds) } else { (olds, news) };
    let mut skipped = 0;
    let pair = |(at, &one): (usize, &Indexed<'a>)| {
        while skipped < long.len() - short.len() {
            let [this, next] = [0, 1].map(|step| long[at + skipped + step].1);
            if size(this) >= size(one.1) || distance(one.1, this) < distance(one.1, next) {
                break;
            }
            skipped += 1;
        }
        if has_more_olds { [long[at + skipped], one] } else { [one, long[at + skipped]] }
    };
    short.iter().enumerate().map(pair).collect()
}

/// Starts from the sorted order, and exchanges partners while that helps.
fn by_exchanges<'a>([olds, news]: &[Vec<Indexed<'a>>; 2]) -> Vec<Pair<'a>> {
    let costs: Vec<Vec<f64>> =
        olds.iter().map(|old| news.iter().map(|new| distance(old.1, new.1)).collect()).collect();
    // The shorter side is padded with partners that cost nothing.
    let cost = |old: usize, new: usize| costs.get(old).and_then(|row| row.get(new)).unwrap_or(&0.0);
    let mut partners: Vec<usize> = (0..olds.len().max(news.len())).collect();
    for _ in 0..MAX_EXCHANGE_ROUNDS {
        let mut is_settled = true;
        for a in 0..olds.len() {
            for b in 0..partners.len() {
                let kept = cost(a, partners[a]) + cost(b, partners[b]);
                if cost(a, partners[b]) + cost(b, partners[a]) < kept {
                    partners.swap(a, b);
                    is_settled = false;
                }
            }
        }
        if is_settled {
            break;
        }
    }
    olds.iter().zip(partners).filter_map(|(&old, new)| Some([old, *news.get(new)?])).collect()
}
