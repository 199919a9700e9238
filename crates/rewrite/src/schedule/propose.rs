//! New texts for one block.

use fastrand::Rng;
use gfxlens_analysis::timeline::Path;
use gfxlens_isa::{BlockId, File, Function, Instruction};
use gfxlens_machine::hazards::Requirement;
use gfxlens_machine::{Kinds, Machine, Mobility};

use super::block::{Block, Node};
use super::cost::Model;
use super::graph::Graph;
use super::plan::Planner;
use super::surroundings::Surroundings;
use super::timing::{self, Cycles};
use super::values::Values;
use super::{Changes, Options, VgprBudget, edges, list, pairs, rename, render, search};
use crate::{Edit, Line};

/// One list schedule is tried for this many steps of the effort, times the nodes.
const STEPS_PER_LISTED_NODE: u64 = 2;
const MAX_LIST_SCHEDULES: u64 = 64;

/// A block is timed with at most this many instructions of its loop on either side.
const MAX_NEIGHBOURS: usize = 1_500;

// With renaming there are several searches. These are their steps, in percent of the effort.

/// With the registers as they are.
const FIRST_SEARCH_PERCENT: u64 = 25;
/// Each renaming frees the order a little, which then shows where registers are still short.
const RENAMED_SEARCH_PERCENTS: [u64; 2] = [40, 140];
/// With new VOPD pairs.
const PAIRED_SEARCH_PERCENT: u64 = 20;

/// A text for a block.
#[derive(Clone)]
pub(super) struct Proposal {
    pub edit: Edit,
    pub changes: Changes,
}

/// An order, with how good it is. Lower is better.
#[derive(Clone)]
struct Found {
    score: f64,
    is_faster: bool,
    block: Block,
    edit: Edit,
}

struct Proposer<'a> {
    surroundings: &'a Surroundings<'a>,
    options: &'a Options<'a>,
    inherited: Vec<(Requirement, i32)>,
    /// What runs between the end of the block and its start.
    rest: Vec<&'a Instruction>,
    old: Cycles,
}

/// The likeliest to be accepted comes first, and of equals the one that changes least. `place` is that of the block on `path`.
pub(super) fn propose(
    surroundings: &Surroundings<'_>,
    (path, place): (&Path, usize),
    block: &Block,
    options: &Options<'_>,
) -> Vec<Proposal> {
    let (function, machine) = (surroundings.code.function, surroundings.code.machine);
    let rest = neighbours(function, path, place);
    let own = &function.instructions[function.blocks[block.index].instructions.clone()];
    let whole: Vec<&Instruction> = own.iter().chain(rest.iter().copied()).collect();
    let lead_in = if place == 0 { timing::lead_in(function, path) } else { Vec::new() };
    let Some(old) = timing::cycles(machine, &whole, &lead_in) else { return Vec::new() };
    let inherited = edges::inherited(block.index, &surroundings.outstanding, surroundings.followed);
    let proposer = Proposer { surroundings, options, inherited, rest, old };
    let mut found = match options.vgprs.as_ref().filter(|_| surroundings.liveness.is_some()) {
        Some(budget) => proposer.search_with_renaming(block, budget),
        None => proposer.search(block, options.steps, true),
    };
    found.retain(|each| each.is_faster);
    found.sort_by(|a, b| a.score.total_cmp(&b.score));
    found.dedup_by(|a, b| a.edit == b.edit);
    let proposal =
        |each: Found| Proposal { changes: changes(block, &each.block, machine), edit: each.edit };
    found.into_iter().map(proposal).collect()
}

/// The instructions of `path` behind the block at `place`, and then those before it.
fn neighbours<'a>(function: &'a Function, path: &Path, place: usize) -> Vec<&'a Instruction> {
    let instructions = |&block: &BlockId| {
        function.instructions[function.blocks[block].instructions.clone()].iter()
    };
    let others =
        || path.blocks[place + 1..].iter().chain(&path.blocks[..place]).flat_map(instructions);
    let mut rest: Vec<&Instruction> = others().take(2 * MAX_NEIGHBOURS + 1).collect();
    if rest.len() > 2 * MAX_NEIGHBOURS {
        rest.truncate(MAX_NEIGHBOURS);
        rest.extend(others().rev().take(MAX_NEIGHBOURS));
        rest[MAX_NEIGHBOURS..].reverse();
    }
    rest
}

fn changes(old: &Block, new: &Block, machine: &Machine) -> Changes {
    let is_load = |node: &Node| {
        matches!(node.mobility(machine), Mobility::Load(spaces) if !spaces.is_empty())
            && node.described().is_some_and(|each| !each.kinds.contains(Kinds::SMEM))
    };
    let pairs = |block: &Block| {
        block
            .nodes
            .iter()
            .filter_map(Node::described)
            .filter(|it| it.instruction.dual.is_some())
            .count()
    };
    let is_rewritten = |node: &&Node| {
        matches!(node.lines.last(), Some(Line::New(_)))
            && node.instruction != old.nodes[node.rank].instruction
    };
    let named =
        new.nodes.iter().filter_map(Node::described).flat_map(|it| it.instruction.named_accesses());
    Changes {
        reorders_loads: !new
            .nodes
            .iter()
            .filter(|node| is_load(node))
            .is_sorted_by_key(|node| node.rank),
        rewritten_instructions: new.nodes.iter().filter(is_rewritten).count(),
        vopd_pairs: [pairs(old), pairs(new)],
        vgprs: named
            .filter(|it| it.0.file == File::Vgpr)
            .map(|it| it.0.numbers().end)
            .max()
            .unwrap_or(0),
    }
}

impl Proposer<'_> {
    fn search_with_renaming(&self, block: &Block, budget: &VgprBudget) -> Vec<Found> {
        let Surroundings { code, liveness, switches_msb, .. } = self.surroundings;
        let (Some(liveness), machine) = (liveness, code.machine) else { return Vec::new() };
        // Without a switch, the listing does not show how its assembler wants one written.
        let most =
            if *switches_msb { budget.most } else { budget.most.min(gfxlens_isa::NAMEABLE_VGPRS) };
        let budget = VgprBudget { most, ..budget.clone() };
        let best_of = |block: &Block, percent: u64, starts_afresh| {
            self.search(block, self.options.steps / 100 * percent, starts_afresh).into_iter().next()
        };
        let mut found = Vec::from_iter(best_of(block, FIRST_SEARCH_PERCENT, true));
        for percent in RENAMED_SEARCH_PERCENTS {
            let Some(last) = found.last() else { break };
            let split = pairs::split(&last.block, machine);
            let values = Values::of(&split, liveness, code.ids_in(block.index).len());
            let renamed = rename::rename(&split, &values, &budget, machine);
            found.extend(renamed.and_then(|renamed| best_of(&renamed, percent, true)));
        }
        if let Some(best) = found.iter().min_by(|a, b| a.score.total_cmp(&b.score)) {
            let paired = pairs::form(&best.block, machine);
            if paired.nodes.len() < best.block.nodes.len() {
                found.extend(best_of(&paired, PAIRED_SEARCH_PERCENT, false));
            }
        }
        found
    }

    /// The best order that the search finds, and then the one that it started from. If `starts_afresh`, that is the
    /// best of some list schedules.
    fn search(&self, block: &Block, steps: u64, starts_afresh: bool) -> Vec<Found> {
        let Surroundings { code, entrance, followed, ref translated, .. } = *self.surroundings;
        let (freedom, inherited, translated) =
            (self.options.freedom, &self.inherited, translated.as_ref());
        let plan =
            Planner { code, block, entrance, followed, translated, inherited, freedom }.plan();
        let own: Vec<&Instruction> =
            block.nodes.iter().filter_map(Node::described).map(|each| each.instruction).collect();
        let Some(model) = Model::new(plan, code.machine, &own, &self.rest) else {
            return Vec::new();
        };
        let graph = Graph::new(self.surroundings, &block.nodes, &model.plan.ties, freedom);

        let count = block.nodes.len();
        let identity: Vec<u32> = (0..count as u32).collect();
        let mut start = (model.cycles(&identity).score(self.old), identity.clone());
        let lists = (steps / STEPS_PER_LISTED_NODE / count as u64).min(MAX_LIST_SCHEDULES);
        let mut rng = Rng::with_seed(1);
        for _ in (0..lists).take_while(|_| starts_afresh && !self.options.is_stopped()) {
            let order = list::schedule(&model, &graph, &identity, &mut rng);
            let score = model.cycles(&order).score(self.old);
            if score < start.0 {
                start = (score, order);
            }
        }
        let searched =
            search::Search::new(&model, &graph, self.old, start.1.clone()).run(steps, self.options);
        let found = |order: Vec<u32>| {
            let cycles = model.cycles(&order);
            Found {
                score: cycles.score(self.old),
                is_faster: cycles.may_beat(self.old),
                block: block.reordered(&order),
                edit: render::Renderer::new(self.surroundings, block, &model, &order).edit(),
            }
        };
        vec![found(searched), found(start.1)]
    }
}
