//! List scheduling: of the nodes that may come next, take an urgent one that the wave can issue soon.
//! The wave is the timeline's, so this knows the windows, the queues and what each wait would cost.

use fastrand::Rng;
use gfxlens_analysis::timeline::{Class, Item};

use super::cost::{Cursor, Model};
use super::graph::Graph;

/// Only this many of the most urgent ready nodes are tried at each step.
const MAX_CANDIDATES: usize = 48;

/// The steps from a node until one that depends on it, roughly.
fn delay(model: &Model, from: usize, to: usize) -> f64 {
    let op = |node: usize| match model.plan.steps[node].item {
        Item::Op(at) | Item::Fixed(at) => Some(at as usize),
        _ => None,
    };
    let (body, Some((from_op, to_op))) = (model.body(0), op(from).zip(op(to))) else { return 0.0 };
    let entries = model.plan.steps[from].first_entry..model.plan.steps[from].first_entry + 1;
    let is_awaited =
        || model.plan.steps[to].pending.iter().any(|need| entries.contains(&need.min_age.entry));
    let latency = f64::from(body.latency_steps(from_op));
    match (body.class(from_op), body.class(to_op)) {
        (Class::LdsLoad, _) if is_awaited() => model.memory.lds_latency_clocks.into(),
        (Class::Vmem, _) if is_awaited() => model.memory.global_latency_clocks.into(),
        (first, second) if first.is_vector() && second.is_vector() => latency,
        (first, Class::LdsLoad | Class::LdsStore | Class::Vmem | Class::AsyncCopy)
            if first.is_vector() =>
        {
            f64::from(model.memory.va_vdst_multiplier) * latency
        }
        _ => 1.0,
    }
}

/// One order, with weights drawn from `rng`. The wave starts as `old` leaves it.
pub(super) fn schedule(model: &Model, graph: &Graph, old: &[u32], rng: &mut Rng) -> Vec<u32> {
    let count = old.len();
    let mut heights = vec![0.0f64; count];
    for node in (0..count).rev() {
        let through = |&later: &u32| heights[later as usize] + delay(model, node, later as usize);
        heights[node] = graph.later[node].iter().map(through).fold(0.0, f64::max);
    }
    let mut pick = |choices: &[f64]| choices[rng.usize(..choices.len())];
    let (loyalty, patience) =
        (pick(&[0.0, 0.1, 0.3, 1.0, 3.0, 30.0]), pick(&[4.0, 16.0, 64.0, 1e4]));
    let (matrix, trans, lds, global) = (
        pick(&[0.0, 30.0, 1e3]),
        pick(&[0.0, 10.0, 100.0]),
        pick(&[0.0, 30.0, 300.0]),
        pick(&[0.0, 100.0, 1e3]),
    );
    let filler_cost = pick(&[0.0, 0.5, 1.0]);
    let mut urgency = vec![0.0; count];
    for (place, &node) in old.iter().enumerate() {
        let class = match model.plan.steps[node as usize].item {
            Item::Op(at) => model.body(0).class(at as usize),
            _ => Class::Salu,
        };
        let bias = match class {
            Class::Matrix => matrix,
            Class::Trans => trans,
            Class::LdsLoad => lds,
            Class::Vmem | Class::AsyncCopy | Class::TensorCopy => global,
            _ => 0.0,
        };
        urgency[node as usize] =
            (heights[node as usize] - loyalty * place as f64) / (1.0 + loyalty) + bias;
    }

    let mut cursor: Cursor<1> = model.warm(old);
    let mut missing: Vec<usize> = graph.earlier.iter().map(Vec::len).collect();
    let (mut ready, mut order, mut items) = (Vec::new(), Vec::with_capacity(count), Vec::new());
    let admit = |ready: &mut Vec<u32>, node: u32| {
        ready.insert(
            ready.partition_point(|&other| urgency[other as usize] >= urgency[node as usize]),
            node,
        );
    };
    (0..count as u32)
        .filter(|&node| missing[node as usize] == 0)
        .for_each(|node| admit(&mut ready, node));
    while !ready.is_empty() {
        let mut best = (f64::INFINITY, 0);
        for (index, &node) in ready.iter().enumerate().take(MAX_CANDIDATES) {
            if -urgency[node as usize] >= best.0 {
                break;
            }
            items.clear();
            cursor.fitter.preview(&model.plan.steps[node as usize], &mut items);
            let stall =
                cursor.simulators[0].estimate(model.body(0), &items) - cursor.simulators[0].now();
            let cost = patience * (stall as f64 + filler_cost * (items.len() - 1) as f64)
                - urgency[node as usize];
            best = if cost < best.0 { (cost, index) } else { best };
        }
        let node = ready.remove(best.1);
        items.clear();
        cursor.fitter.place(&model.plan.steps[node as usize], &mut items);
        cursor.simulators[0].play(model.body(0), &items, |_| {});
        order.push(node);
        for &later in &graph.later[node as usize] {
            missing[later as usize] -= 1;
            if missing[later as usize] == 0 {
                admit(&mut ready, later);
            }
        }
    }
    order
}
