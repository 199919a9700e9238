//! Which loops are tried, and in which order.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::OnceLock;

use foldhash::HashSet;
use gfxlens_analysis::Code;
use gfxlens_analysis::check::{self, Cure, Entrance, Finding, Severity};
use gfxlens_analysis::timeline::{self, Counting, Path};
use gfxlens_analysis::verify::kept_fillers;
use gfxlens_isa::{BlockId, Flags, Flow, Function, InstId, Reader};
use gfxlens_machine::{Branch, Machine, Op, Silicon};
use gfxlens_object::Kernel;
use gfxlens_target::{TargetId, WaveSize};

use super::accept::{Judge, Refusal, lenient};
use super::block::{Block, Origin, names_in_use};
use super::propose::{Proposal, propose};
use super::surroundings::Surroundings;
use super::{Changes, Cycles, Options, timing};
use crate::Edit;

/// The search for one function stays quick up to this many instructions in a block.
const MAX_BLOCK_INSTRUCTIONS: usize = 50_000;

/// A block is fitted to its neighbours as they are, so those are changed in other rounds. Each round reads and
/// verifies the whole function, so their number is bounded, and so are the tries in each.
const MAX_ROUNDS: usize = 8;
const MAX_TRIES: usize = 8;

const NO_GAIN: &str =
    "no order was found that is faster, and no slower under any of the other assumptions";
const SLOWER_AMONG_RESIDENTS: &str =
    "no order was found that is faster for one wave, and no slower with all resident waves";

/// A listing whose functions are to be scheduled. Several threads may share it.
pub struct Listing<'a> {
    text: &'a gfxlens_object::Listing,
    target: TargetId,
    names_in_use: OnceLock<HashSet<String>>,
}

/// What became of a loop.
#[derive(Clone, Debug, Default)]
pub struct LoopOutcome {
    /// The first instruction of its header, in the old function.
    pub header: InstId,
    /// The instructions on its path, before.
    pub instructions: usize,
    /// Those of them that are matrix instructions.
    pub matrix_instructions: usize,
    /// Its cycles before and after, if it has a timeline.
    pub cycles: Option<(Cycles, Cycles)>,
    /// What no order can beat, by the defaults.
    pub lower_bound_cycles: Option<u64>,
    /// The same among all resident waves, if it was priced so.
    pub resident_cycles: Option<(u64, u64)>,
    /// What was done to its own blocks.
    pub changes: Changes,
    /// Why nothing in it was changed.
    pub left_alone: Option<String>,
}

/// What became of a function.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// In the order of the code.
    pub loops: Vec<LoopOutcome>,
    /// All have been verified together.
    pub edits: Vec<Edit>,
}

impl<'a> Listing<'a> {
    /// `text` is in UTF-8, or in another encoding that contains ASCII.
    pub fn new(text: &'a gfxlens_object::Listing, target: TargetId) -> Self {
        Self { text, target, names_in_use: OnceLock::new() }
    }
}

fn errors(function: &Function, entrance: Entrance, checks: &check::Options) -> Vec<Finding> {
    let mut findings = check::check(function, entrance, WaveSize::Wave32, checks).findings;
    findings.retain(|finding| finding.severity == Severity::Error);
    findings
}

/// Why no loop of the function may be touched.
fn refusal(function: &Function, entrance: Entrance, checks: &check::Options) -> Option<String> {
    let place = |at: InstId| function.positions[at];
    let mut numbered = function.instructions.entries();
    // An order has to be faster by the counting of AMD's simulator too.
    if !checks.machine().timing.is_some_and(|timing| timing.has_simulator) {
        return Some(format!(
            "only code for gfx1250 is scheduled, and this is for {}",
            checks.gpu()
        ));
    }
    if let Some(gap) = function.gaps.first() {
        return Some(gap.to_string());
    }
    if let Some((at, indexed)) = numbered.clone().find(|(_, each)| each.is(Flags::INDEXED)) {
        return Some(format!("{}: {} indexes its registers", place(at), indexed.mnemonic()));
    }
    if function.has_subroutines {
        return Some("the function has subroutines".into());
    }
    let jumps = |at: InstId| matches!(function.flows[at], Flow::Jump(_));
    if let Some((at, jump)) =
        numbered.find(|&(at, each)| jumps(at) && Op::of(each) != Op::Branch(Branch::Always))
    {
        return Some(format!("{}: {} is an indirect branch", place(at), jump.mnemonic()));
    }
    let is_padding = |finding: &Finding| matches!(finding.fixes[..], [Cure::VNop(_)]);
    let error =
        errors(function, entrance, checks).into_iter().find(|finding| !is_padding(finding))?;
    Some(format!(
        "{}: `gfxlens check` finds an error, {}",
        place(error.consumer),
        error.rule.about().name
    ))
}

/// Schedules the loops of `kernel`, which `reader` has read as `function`. `veto` is a reason to leave
/// them all alone.
pub fn schedule(
    listing: &Listing<'_>,
    reader: &Reader<'_>,
    (kernel, function): (&Kernel, &Function),
    entrance: Entrance,
    options: &Options<'_>,
    veto: Option<String>,
) -> Outcome {
    let paths = timeline::paths(function);
    let mut checks = check::Options::new(listing.target, None);
    let veto = (!paths.is_empty()).then(|| refusal(function, entrance, &checks).or(veto)).flatten();
    let machine = Machine::of(listing.target.gpu(), Silicon::B0);
    let describe = |path: &Path| {
        let instructions = timing::on_path(function, path);
        let lead_in = timing::lead_in(function, path);
        let cycles = function
            .gaps
            .is_empty()
            .then(|| timing::cycles(machine, &instructions, &lead_in))
            .flatten();
        let unmodelled = "it has a call, or an instruction whose time is not known";
        LoopOutcome {
            header: path
                .blocks
                .first()
                .map(|&block| function.blocks[block].instructions.start)
                .unwrap_or_default(),
            instructions: instructions.len(),
            matrix_instructions: instructions.iter().filter(|each| each.opcode.is_matrix()).count(),
            cycles: cycles.map(|cycles| (cycles, cycles)),
            lower_bound_cycles: cycles
                .and_then(|_| timing::lower_bound_cycles(machine, &instructions)),
            left_alone: veto.clone().or_else(|| cycles.is_none().then(|| unmodelled.into())),
            ..LoopOutcome::default()
        }
    };
    let mut loops: Vec<LoopOutcome> = paths.iter().map(describe).collect();
    let Some(program) = reader.program().filter(|_| veto.is_none() && !paths.is_empty()) else {
        // Each call has its own copy of a subroutine, but a reader sees one.
        let mut seen = HashSet::default();
        loops.retain(|each| seen.insert(function.positions[each.header]));
        return Outcome { loops, edits: Vec::new() };
    };

    // What is safe on A0 silicon stays so.
    let mut on_a0 = checks;
    on_a0.silicon = Silicon::A0;
    if errors(function, entrance, &on_a0).len() == errors(function, entrance, &checks).len() {
        checks = on_a0;
    }
    checks = checks.with_modes_shown_by(function, entrance);
    (checks.is_strict, checks.with_notes) = (true, true);
    let code = Code::new(function, checks.machine());
    let mut driver = Driver {
        origin: Origin {
            reader,
            program,
            names_in_use: listing.names_in_use.get_or_init(|| names_in_use(reader, program)),
            code: &code,
            kept_fillers: kept_fillers(&code, entrance, &lenient(checks)),
            msb_states: function.msb_states(),
        },
        judge: Judge {
            listing: listing.text,
            gpu: listing.target.gpu(),
            reader,
            excerpt: reader.excerpt(kernel),
            kernel,
            function,
            entrance,
            checks,
            passes_acquires: options.freedom.passes_acquires,
        },
        options,
        paths: &paths,
        reasons: vec![None; loops.len()],
        loops,
        accepted: BTreeMap::new(),
    };
    driver.run();
    driver.finish()
}

struct Driver<'a> {
    origin: Origin<'a>,
    judge: Judge<'a>,
    options: &'a Options<'a>,
    paths: &'a [Path],
    /// For each path.
    loops: Vec<LoopOutcome>,
    /// For each path, why the first of its blocks that failed did so.
    reasons: Vec<Option<String>>,
    /// Each with its path.
    accepted: BTreeMap<BlockId, (usize, Proposal)>,
}

/// A block that is to be tried.
#[derive(Clone, Copy)]
struct Task {
    block: BlockId,
    path: usize,
    /// That of the block on its path.
    place: usize,
    steps: u64,
}

/// The cycles of one wave, and those among the resident waves.
type Price = (Cycles, Option<u64>);

impl Driver<'_> {
    fn run(&mut self) {
        let function = self.judge.function;
        let size = |block: BlockId| function.blocks[block].instructions.len();
        let mut tasks = Vec::new();
        for (path, each) in
            self.paths.iter().enumerate().filter(|it| self.loops[it.0].left_alone.is_none())
        {
            // A block belongs to its innermost loop.
            let own_loop = function.blocks[each.blocks[0]].innermost_loop;
            let is_own = |block: BlockId| {
                function.blocks[block].innermost_loop == own_loop && size(block) > 2
            };
            let own = each.blocks.iter().enumerate().filter(|(_, block)| is_own(**block));
            tasks.extend(own.map(|(place, &block)| Task { block, path, place, steps: 0 }));
        }
        let total: usize = tasks.iter().map(|task| size(task.block)).sum();
        for task in &mut tasks {
            task.steps =
                (u128::from(self.options.steps) * size(task.block) as u128 / total as u128) as u64;
        }
        match tasks.len() <= MAX_ROUNDS {
            true => tasks.sort_by_key(|task| std::cmp::Reverse(size(task.block))),
            false => tasks.sort_by_key(|task| task.block),
        }
        for round in (0..MAX_ROUNDS.min(tasks.len())).take_while(|_| !self.options.is_stopped()) {
            let own: Vec<Task> = tasks.iter().copied().skip(round).step_by(MAX_ROUNDS).collect();
            let proposals = self.propose(&own);
            self.try_out(proposals);
        }
        self.drop_small_gains();
    }

    fn edits(&self) -> impl Iterator<Item = &Edit> {
        self.accepted.values().map(|(_, proposal)| &proposal.edit)
    }

    fn refuse(&mut self, path: usize, reason: impl Into<String>) {
        self.reasons[path].get_or_insert_with(|| reason.into());
    }

    /// For each block that has any, its path and its proposals.
    fn propose(&mut self, tasks: &[Task]) -> BTreeMap<BlockId, (usize, VecDeque<Proposal>)> {
        let Judge { function, entrance, checks, .. } = self.judge;
        let in_function = |function: &Function| {
            let code = Code::new(function, checks.machine());
            let surroundings =
                Surroundings::new(&code, entrance, &checks, self.options.vgprs.is_some());
            let for_task = |task: &Task| {
                if function.blocks[task.block].instructions.len() > MAX_BLOCK_INSTRUCTIONS {
                    return Err(format!(
                        "a block is over the limit of {MAX_BLOCK_INSTRUCTIONS} instructions"
                    ));
                }
                let block = Block::new(&self.origin, task.block)?;
                let options = Options { steps: task.steps, ..self.options.clone() };
                let all =
                    propose(&surroundings, (&self.paths[task.path], task.place), &block, &options);
                if all.is_empty() { Err(NO_GAIN.into()) } else { Ok(all) }
            };
            tasks
                .iter()
                .take_while(|_| !self.options.is_stopped())
                .map(for_task)
                .collect::<Vec<_>>()
        };
        // The blocks are as they were, but their neighbours may not be.
        let outcomes = match self.accepted.is_empty() {
            true => in_function(function),
            false => self.judge.reread(self.edits(), |_, new| in_function(new)).unwrap_or_default(),
        };
        let mut pending = BTreeMap::new();
        for (task, outcome) in tasks.iter().zip(outcomes) {
            match outcome {
                Ok(proposals) => drop(pending.insert(task.block, (task.path, proposals.into()))),
                Err(reason) => self.refuse(task.path, reason),
            }
        }
        pending
    }

    fn price(&self, function: &Function, path: usize) -> Option<Price> {
        let (machine, path) = (self.judge.checks.machine(), &self.paths[path]);
        let instructions = timing::on_path(function, path);
        let among_residents =
            || timing::cycles_among(machine, &instructions, self.options.residents);
        Some((
            timing::cycles(machine, &instructions, &timing::lead_in(function, path))?,
            self.options.freedom.crosses_barriers.then(among_residents).flatten(),
        ))
    }

    fn record(&mut self, path: usize, (cycles, among_residents): Price) {
        let outcome = &mut self.loops[path];
        outcome.cycles = outcome.cycles.map(|(old, _)| (old, cycles));
        outcome.resident_cycles =
            outcome.resident_cycles.zip(among_residents).map(|((old, _), new)| (old, new));
    }

    /// Takes the first proposal of each block. Where one is refused, the next has its turn.
    fn try_out(&mut self, mut pending: BTreeMap<BlockId, (usize, VecDeque<Proposal>)>) {
        for &(path, _) in pending.values().filter(|_| self.options.freedom.crosses_barriers) {
            if self.loops[path].resident_cycles.is_none() {
                let old = self.price(self.judge.function, path).and_then(|price| price.1);
                self.loops[path].resident_cycles = old.zip(old);
            }
        }
        for _ in (0..MAX_TRIES).take_while(|_| !self.options.is_stopped()) {
            if pending.is_empty() {
                return;
            }
            let edits =
                pending.values().filter_map(|(_, all)| all.front()).map(|first| &first.edit);
            let paths: BTreeSet<usize> = pending.values().map(|each| each.0).collect();
            let changed: BTreeSet<BlockId> =
                pending.keys().chain(self.accepted.keys()).copied().collect();
            let verdict = self.judge.judge(self.edits().chain(edits), &changed, |new| {
                paths.iter().map(|&path| (path, self.price(new, path))).collect::<BTreeMap<_, _>>()
            });
            let mut refused = blame(verdict.refusals, &pending);
            for (&block, &(path, _)) in &pending {
                let shortfall =
                    verdict.found.as_ref().and_then(|prices| self.shortfall(path, prices[&path]));
                if let Some(reason) = shortfall {
                    refused.entry(block).or_insert_with(|| reason.into());
                }
            }
            if refused.is_empty() {
                for (path, price) in verdict.found.into_iter().flatten() {
                    price.inspect(|&price| self.record(path, price));
                }
                let firsts = pending
                    .into_iter()
                    .filter_map(|(block, (path, mut all))| Some((block, (path, all.pop_front()?))));
                return self.accepted.extend(firsts);
            }
            for (block, reason) in refused {
                log::debug!(
                    "{}: an order of block {} is refused: {reason}",
                    self.judge.kernel.name,
                    block.index()
                );
                if let Some((path, all)) = pending.get_mut(&block) {
                    all.pop_front();
                    self.refuse(*path, reason);
                }
            }
            pending.retain(|_, (_, all)| !all.is_empty());
        }
        pending.into_values().for_each(|(path, _)| self.refuse(path, NO_GAIN));
    }

    /// Why a loop at this price is no better than it is now.
    fn shortfall(&self, path: usize, price: Option<Price>) -> Option<&'static str> {
        let now = &self.loops[path];
        match price.zip(now.cycles) {
            Some(((cycles, among_residents), (_, old))) if cycles.beats(old) => {
                let is_slower =
                    among_residents.zip(now.resident_cycles).is_some_and(|(new, old)| new > old.1);
                is_slower.then_some(SLOWER_AMONG_RESIDENTS)
            }
            _ => Some(NO_GAIN),
        }
    }

    /// The blocks that stay may have been fitted to those that go, so they are verified again.
    fn drop_small_gains(&mut self) {
        let least = self.options.min_gain_percent;
        for attempt in 0..=MAX_TRIES {
            if self.accepted.is_empty() || attempt == MAX_TRIES {
                break;
            }
            let all_prices = |new: &Function| {
                (0..self.paths.len()).map(|path| self.price(new, path)).collect::<Vec<_>>()
            };
            let changed = self.accepted.keys().copied().collect();
            let (refusals, prices) = match attempt {
                0 => (Vec::new(), self.judge.reread(self.edits(), |_, new| all_prices(new)).ok()),
                _ => {
                    let verdict = self.judge.judge(self.edits(), &changed, all_prices);
                    (verdict.refusals, verdict.found)
                }
            };
            let mut refused = blame(refusals, &self.accepted);
            for (path, price) in prices.into_iter().flatten().enumerate() {
                price.inspect(|&price| self.record(path, price));
            }
            for (&block, &(path, _)) in &self.accepted {
                let [old, new] = self.loops[path].cycles.map_or([0; 2], |(old, new)| {
                    [old, new].map(|cycles| cycles.under(Counting::Isa, false))
                });
                let percent = 100.0 * (1.0 - new as f64 / old.max(1) as f64);
                if percent < least || new >= old {
                    let reason = format!(
                        "no order was found that gains {least}% (--min-gain); the best gains {percent:.1}%"
                    );
                    refused.insert(block, reason);
                }
            }
            if refused.is_empty() {
                return;
            }
            for (block, reason) in refused {
                if let Some((path, _)) = self.accepted.remove(&block) {
                    self.reasons[path] = Some(reason);
                }
            }
        }
        for (path, _) in std::mem::take(&mut self.accepted).into_values() {
            self.refuse(path, NO_GAIN);
        }
        for outcome in &mut self.loops {
            outcome.cycles = outcome.cycles.map(|(old, _)| (old, old));
            outcome.resident_cycles = outcome.resident_cycles.map(|(old, _)| (old, old));
        }
    }

    fn finish(mut self) -> Outcome {
        let mut changes: Vec<Option<Changes>> = vec![None; self.loops.len()];
        let mut edits = Vec::new();
        for (path, proposal) in self.accepted.into_values() {
            changes[path].get_or_insert_default().add(proposal.changes);
            edits.push(proposal.edit);
        }
        for ((outcome, reason), changes) in self.loops.iter_mut().zip(self.reasons).zip(changes) {
            outcome.changes = changes.unwrap_or_default();
            if changes.is_none() && outcome.left_alone.is_none() {
                outcome.left_alone = reason.or_else(|| Some("it has nothing to reorder".into()));
            }
        }
        self.loops.sort_by_key(|each| each.header);
        Outcome { loops: self.loops, edits }
    }
}

/// Charges each refusal to the nearest of `suspects` at or before its block, or else to the first.
fn blame<T>(refusals: Vec<Refusal>, suspects: &BTreeMap<BlockId, T>) -> BTreeMap<BlockId, String> {
    let mut blamed = BTreeMap::new();
    for Refusal { block, reason } in refusals {
        let nearest = block.and_then(|block| suspects.range(..=block).next_back());
        if let Some((&suspect, _)) = nearest.or(suspects.first_key_value()) {
            blamed.entry(suspect).or_insert(reason);
        }
    }
    blamed
}
