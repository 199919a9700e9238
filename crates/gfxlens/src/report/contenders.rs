//! Shares the room for code among GPUs and rules.
//!
//! The GPUs take turns, each with its kernels in the order of need. Before those comes the neediest kernel
//! of each rule that has findings. A kernel that is dropped could never get back in, so the result does not
//! depend on when the threads ask.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::ranking::{Need, Rank};
use crate::check::Rule;

pub(super) struct Contender<T> {
    pub rank: Rank,
    pub target: Arc<str>,
    /// Those of its findings.
    pub rules: BTreeSet<Rule>,
    pub value: Arc<T>,
}

/// Regressions and measured kernels go before all others, whatever their GPU.
type Turn = (bool, usize, Rank);

fn turn(place_in_target: usize, rank: Rank) -> Turn {
    (!rank.0.is_asked_for(), place_in_target, rank)
}

pub(super) struct Contenders<T> {
    room: usize,
    by_target: BTreeMap<Arc<str>, BTreeMap<Rank, Arc<T>>>,
    by_rule: BTreeMap<Rule, (Rank, Arc<T>)>,
}

impl<T> Contenders<T> {
    pub fn new(room: usize) -> Self {
        Self { room, by_target: BTreeMap::new(), by_rule: BTreeMap::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.by_target.values().all(BTreeMap::is_empty)
    }

    /// Whether a kernel that comes later in the input than all so far could be kept.
    pub fn admits_later(&self, need: Need, target: &str, rules: &BTreeSet<Rule>) -> bool {
        let (rank, own) = ((need, usize::MAX), self.by_target.get(target));
        let passes_own =
            own.and_then(BTreeMap::last_key_value).is_some_and(|(last, _)| rank < *last);
        let own_turn = turn(own.map_or(0, BTreeMap::len), rank);
        self.count() < self.room
            || passes_own
            || self.last().is_some_and(|(last, _)| own_turn < last)
            || rules.iter().any(|&rule| self.leads(rule, rank))
    }

    pub fn offer(&mut self, Contender { rank, target, rules, value }: Contender<T>) {
        for rule in rules {
            self.offer_for_rule(rule, rank, &value);
        }
        self.offer_for_target(target, rank, value);
    }

    /// Takes over those of a module whose ranks count from `first_position`.
    pub fn append(&mut self, module: Self, first_position: usize) {
        let moved = |(need, position): Rank| (need, first_position + position);
        for (rule, (rank, value)) in module.by_rule {
            self.offer_for_rule(rule, moved(rank), &value);
        }
        for (target, kernels) in module.by_target {
            for (rank, value) in kernels {
                self.offer_for_target(target.clone(), moved(rank), value);
            }
        }
    }

    /// Those that get the room, in the order in which they get it. The rules take at most half.
    pub fn winners(self) -> Vec<(Rank, Arc<T>)> {
        let for_rules = BTreeMap::from_iter(self.by_rule.into_values());
        let turns = self.by_target.into_values().flat_map(|kernels| {
            kernels.into_iter().enumerate().map(|(place, kernel)| (turn(place, kernel.0), kernel))
        });
        let in_turn = BTreeMap::from_iter(turns).into_values();
        let mut seen = BTreeSet::new();
        let all = for_rules.into_iter().take(self.room / 2).chain(in_turn);
        all.filter(|&(rank, _)| seen.insert(rank)).take(self.room).collect()
    }

    fn count(&self) -> usize {
        self.by_target.values().map(BTreeMap::len).sum()
    }

    /// The latest turn, and whose it is.
    fn last(&self) -> Option<(Turn, &Arc<str>)> {
        let lasts = self.by_target.iter().filter_map(|(target, kernels)| {
            let (&rank, _) = kernels.last_key_value()?;
            Some((turn(kernels.len() - 1, rank), target))
        });
        lasts.max()
    }

    fn leads(&self, rule: Rule, rank: Rank) -> bool {
        self.room / 2 > 0 && self.by_rule.get(&rule).is_none_or(|(leader, _)| rank < *leader)
    }

    fn offer_for_rule(&mut self, rule: Rule, rank: Rank, value: &Arc<T>) {
        if self.leads(rule, rank) {
            self.by_rule.insert(rule, (rank, value.clone()));
        }
    }

    fn offer_for_target(&mut self, target: Arc<str>, rank: Rank, value: Arc<T>) {
        let replaced = self.by_target.entry(target).or_default().insert(rank, value);
        debug_assert!(replaced.is_none(), "no two kernels have one rank");
        if self.count() > self.room
            && let Some(target) = self.last().map(|(_, target)| target.clone())
        {
            self.by_target.entry(target).or_default().pop_last();
        }
    }
}
