//! Simulated annealing over legal orders.
//!
//! A cursor goes round and round the loop, carrying the wave's state. Moves are tried just ahead of it
//! and timed from there to a horizon, so a step costs the same in a block of any size. After each
//! round the whole order is timed, and the best one is kept.

use fastrand::Rng;
use gfxlens_analysis::timeline::{Item, Simulator};

use super::Options;
use super::cost::{Cursor, Model};
use super::graph::Graph;
use super::timing::{Cycles, WEIGHTS};

// These were tuned on the corpus. Halving or doubling one moves the gain by less than 0.3 points.

/// The moves tried at one place of the cursor, and the most nodes that it then goes on.
const MOVES_PER_STOP: usize = 12;
const MAX_STRIDE: usize = 16;

/// The nodes among which most moves are made, and how many behind those are timed.
const NEAR_REACH: usize = 24;
const NEAR_HORIZON: usize = 48;

/// The share of the stops that reach up to eight times as far, and their horizon.
const FAR_SHARE: f64 = 0.12;
const FAR_HORIZON: usize = 250;

/// In weighted cycles, at the first step and at the last.
const TEMPERATURES: [f64; 2] = [0.8, 0.12];

/// The modes mostly agree, so a loss of this much more in one ends a trial.
const CLEAR_LOSS_CYCLES: f64 = 1.0;

/// The first of the modes guide the moves.
const GUIDES: usize = WEIGHTS.len();

pub(super) struct Search<'a> {
    model: &'a Model,
    graph: &'a Graph,
    original: Cycles,
    weights: [f64; GUIDES],
    rng: Rng,
    order: Vec<u32>,
    /// For each node, the last move that had to carry it along.
    marks: Vec<u32>,
    moves: u32,
    saved: Vec<u32>,
    items: Vec<Item>,
}

impl<'a> Search<'a> {
    pub fn new(model: &'a Model, graph: &'a Graph, original: Cycles, order: Vec<u32>) -> Self {
        Self {
            model,
            graph,
            original,
            weights: std::array::from_fn(|mode| {
                WEIGHTS[mode] * original.0[0] as f64 / original.0[mode].max(1) as f64
            }),
            rng: Rng::with_seed(1),
            marks: vec![0; order.len()],
            order,
            moves: 0,
            saved: Vec::new(),
            items: Vec::new(),
        }
    }

    /// The best order after `steps` moves.
    pub fn run(mut self, steps: u64, options: &Options<'_>) -> Vec<u32> {
        let count = self.order.len();
        let mut best = (self.model.cycles(&self.order).score(self.original), self.order.clone());
        let [hot, cold] = TEMPERATURES;
        let mut done = 0;
        while done < steps && count > 2 && !options.is_stopped() {
            let temperature = hot * (cold / hot).powf(done as f64 / steps as f64);
            let mut cursor: Cursor<GUIDES> = self.model.warm(&self.order);
            let mut at = 0;
            while at + 2 < count && done < steps && !options.is_stopped() {
                let (reach, behind) = match self.rng.f64() < FAR_SHARE {
                    true => (NEAR_REACH << self.rng.usize(0..4), FAR_HORIZON),
                    false => (NEAR_REACH, NEAR_HORIZON),
                };
                // The last node is the branch.
                let end = (at + reach).min(count - 1);
                let horizon = end - at + behind.min(count);
                self.improve(&cursor, at, end, horizon, temperature);
                done += MOVES_PER_STOP as u64;
                let stride = self.rng.usize(1..=MAX_STRIDE).min(count - at);
                self.model.advance(&mut cursor, &self.order, at, stride);
                at += stride;
            }
            done += 1;
            let score = self.model.cycles(&self.order).score(self.original);
            if score <= best.0 {
                best = (score, self.order.clone());
            }
        }
        best.1
    }

    /// Tries moves among the places from `start` to `end`.
    fn improve(
        &mut self,
        cursor: &Cursor<GUIDES>,
        start: usize,
        end: usize,
        horizon: usize,
        temperature: f64,
    ) {
        let time = |search: &Self, mode: usize| {
            let mut simulator: Simulator = cursor.simulators[mode].clone();
            simulator.play(search.model.body(mode), &search.items, |_| {});
            simulator.now() as f64 * search.weights[mode]
        };
        let fit = |search: &mut Self| {
            search.items.clear();
            search.model.fit(
                &mut cursor.fitter.clone(),
                &search.order,
                start,
                horizon,
                &mut search.items,
            );
        };
        let mut costs: Option<[f64; GUIDES]> = None;
        for _ in 0..MOVES_PER_STOP {
            let old = *costs.get_or_insert_with(|| {
                fit(self);
                std::array::from_fn(|mode| time(self, mode))
            });
            self.saved.clear();
            self.saved.extend(&self.order[start..end]);
            if !(0..8).any(|_| self.try_move(start, end)) {
                continue;
            }
            fit(self);
            let allowed = -temperature * self.rng.f64().ln();
            let (mut new, mut loss) = (old, 0.0);
            let is_kept = (0..GUIDES).all(|mode| {
                new[mode] = time(self, mode);
                loss += new[mode] - old[mode];
                loss <= allowed + if mode + 1 < GUIDES { CLEAR_LOSS_CYCLES } else { 0.0 }
            });
            if is_kept {
                costs = Some(new);
            } else {
                self.order[start..end].copy_from_slice(&self.saved);
            }
        }
    }

    /// Moves a few neighbours up or down, with all that must stay on their side. Says whether that
    /// changed the order.
    fn try_move(&mut self, start: usize, end: usize) -> bool {
        let room = end - start;
        let is_up = self.rng.bool();
        let length = (2.0 * (room as f64 / 2.0).powf(self.rng.f64())).round() as usize;
        let length = length.clamp(2, room);
        let first = start + self.rng.usize(..=(room - length).min(MAX_STRIDE));
        let seeds = [1, 1, 1, 1, 2, 2, 3, 4, 8][self.rng.usize(..9)].min(length - 1);
        let window = &mut self.order[first..first + length];
        if is_up {
            window.reverse();
        }
        let ties = if is_up { &self.graph.earlier } else { &self.graph.later };
        self.moves += 1;
        let (mut carried, mut kept) = (Vec::new(), 0);
        for at in 0..length {
            let node = window[at];
            if at < seeds || self.marks[node as usize] == self.moves {
                ties[node as usize]
                    .iter()
                    .for_each(|&other| self.marks[other as usize] = self.moves);
                carried.push(node);
            } else {
                window[kept] = node;
                kept += 1;
            }
        }
        window[kept..].copy_from_slice(&carried);
        if is_up {
            window.reverse();
        }
        kept > 0
    }
}
