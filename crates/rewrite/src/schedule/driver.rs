//! Which loops are tried, and which proposals are accepted.

use std::collections::BTreeSet;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use foldhash::HashSet;
use gfxlens_analysis::Code;
use gfxlens_analysis::check::{self, Cure, Entrance, Finding, Severity};
use gfxlens_analysis::timeline::{self, Body, Bounds, Counting, Path};
use gfxlens_analysis::verify::{Difference, Side, kept_fillers, verify};
use gfxlens_isa::{BlockId, Flags, Flow, Function, InstId, Instruction, Reader};
use gfxlens_machine::{Branch, Machine, Op, Silicon};
use gfxlens_object::Kernel;
use gfxlens_target::{TargetId, WaveSize};

use super::block::{Block, names_in_use};
use super::{Cycles, Freedom, MODES, Subject, reach};
use crate::Edit;

/// The search for one function stays quick up to this many instructions in a block.
const MAX_BLOCK_INSTRUCTIONS: usize = 50_000;

/// The search.
#[derive(Clone, Copy, Debug)]
pub struct Options<'a> {
    /// The moves that are tried in one function.
    pub steps: u64,
    /// What may move.
    pub freedom: Freedom,
    /// Once this is set, the search ends with what it has.
    pub stop: Option<&'a AtomicBool>,
}

impl Options<'_> {
    pub(super) fn is_stopped(&self) -> bool {
        self.stop.is_some_and(|stop| stop.load(Ordering::Relaxed))
    }
}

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

    /// Reads `kernel` from the text with `edits`, as if from a file.
    fn reread<T>(
        &self,
        edits: &[Edit],
        kernel: &Kernel,
        then: impl FnOnce(&Reader<'_>, &Function) -> T,
    ) -> Result<T, String> {
        let body = gfxlens_object::Body::Listing(
            self.text.with_bytes(crate::apply(self.text.bytes(), edits)),
        );
        let read = Reader::with_padding(
            &body,
            self.target.gpu(),
            gfxlens_isa::Padding::Skipped,
            |reader| Ok(then(reader, &reader.function(kernel)?)),
        );
        read.flatten().map_err(|fault| fault.reason)
    }
}

fn cycles(machine: &Machine, function: &Function, path: &Path) -> Option<(Cycles, u64)> {
    let instructions: Vec<&Instruction> =
        path.instructions(function).into_iter().map(|at| &function.instructions[at]).collect();
    let lead_in: Vec<&Instruction> = function.instructions[path.lead_in(function)].iter().collect();
    let body = |instructions: &[&Instruction], counting| {
        Body::new(machine, instructions, counting).ok().flatten()
    };
    let (memory, mut cycles) = (machine.timing?.memory, Cycles::default());
    for (slot, (counting, is_fast)) in cycles.0.iter_mut().zip(MODES) {
        let memory = if is_fast { memory.fast() } else { memory };
        *slot = timeline::clocks(
            &body(&instructions, counting)?,
            body(&lead_in, counting).as_ref(),
            memory,
        );
    }
    let bounds = Bounds::new(&body(&instructions, Counting::Isa)?, memory);
    let matrix = timeline::forms(machine, &instructions)
        .ok()?
        .into_iter()
        .flatten()
        .map(|form| u64::from(form.clocks))
        .sum();
    Some((
        cycles,
        bounds.issue_clocks.max(bounds.queue_clocks).max(bounds.dependence_clocks).max(matrix),
    ))
}

fn errors(function: &Function, entrance: Entrance, checks: &check::Options) -> Vec<Finding> {
    let mut findings = check::check(function, entrance, WaveSize::Wave32, checks).findings;
    findings.retain(|finding| finding.severity == Severity::Error);
    findings
}

/// What `verify` judges by.
fn lenient(mut checks: check::Options) -> check::Options {
    (checks.is_strict, checks.with_notes) = (false, false);
    checks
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
        let instructions = path.instructions(function);
        let timed = function.gaps.is_empty().then(|| cycles(machine, function, path)).flatten();
        let unmodelled = || {
            timed
                .is_none()
                .then(|| "it has a call, or an instruction whose time is not known".into())
        };
        LoopOutcome {
            header: instructions.first().copied().unwrap_or_default(),
            instructions: instructions.len(),
            matrix_instructions: instructions
                .iter()
                .filter(|&&at| function.instructions[at].opcode.is_matrix())
                .count(),
            cycles: timed.map(|(cycles, _)| (cycles, cycles)),
            lower_bound_cycles: timed.map(|(_, bound)| bound),
            left_alone: veto.clone().or_else(unmodelled),
        }
    };
    let mut outcome = Outcome { loops: paths.iter().map(describe).collect(), edits: Vec::new() };
    if veto.is_some() || paths.is_empty() {
        // Each call has its own copy of a subroutine, but a reader sees one.
        let mut seen = HashSet::default();
        outcome.loops.retain(|each| seen.insert(function.positions[each.header]));
        return outcome;
    }

    // What is safe on A0 silicon stays so.
    let mut on_a0 = checks;
    on_a0.silicon = Silicon::A0;
    if errors(function, entrance, &on_a0).len() == errors(function, entrance, &checks).len() {
        checks = on_a0;
    }
    checks = checks.with_modes_shown_by(function, entrance);
    (checks.is_strict, checks.with_notes) = (true, true);
    let subject = Subject { reader, function, entrance, checks };
    let code = Code::new(function, checks.machine());
    let mut driver = Driver {
        listing,
        kernel,
        subject,
        code: &code,
        kept_fillers: &kept_fillers(&code, entrance, &lenient(checks)),
        paths: &paths,
        outcome: &mut outcome,
        changed: Vec::new(),
    };
    driver.run(options);
    outcome.loops.sort_by_key(|each| each.header);
    outcome
}

struct Driver<'a> {
    listing: &'a Listing<'a>,
    kernel: &'a Kernel,
    /// The old function.
    subject: Subject<'a>,
    code: &'a Code<'a>,
    /// Those of its fillers that `verify` wants to find again.
    kept_fillers: &'a BTreeSet<InstId>,
    paths: &'a [Path],
    outcome: &'a mut Outcome,
    changed: Vec<BlockId>,
}

impl Driver<'_> {
    fn run(&mut self, options: &Options<'_>) {
        let function = self.subject.function;
        let size = |block: BlockId| function.blocks[block].instructions.len();
        // A block belongs to its innermost loop.
        let own = |index: usize| {
            let blocks = &self.paths[index].blocks;
            let is_own = move |block: &BlockId| {
                function.blocks[*block].innermost_loop == function.blocks[blocks[0]].innermost_loop
            };
            blocks
                .iter()
                .copied()
                .filter(is_own)
                .filter(move |&block| size(block) > 2)
                .map(move |block| (index, block))
        };
        let open =
            (0..self.paths.len()).filter(|&index| self.outcome.loops[index].left_alone.is_none());
        let mut blocks: Vec<(usize, BlockId)> = open.flat_map(own).collect();
        blocks.sort_by_key(|&(_, block)| std::cmp::Reverse(size(block)));
        let total: usize = blocks.iter().map(|&(_, block)| size(block)).sum();

        let mut reasons: Vec<Option<String>> = vec![None; self.paths.len()];
        let mut is_changed = vec![false; self.paths.len()];
        for (index, block) in blocks.into_iter().take_while(|_| !options.is_stopped()) {
            let share = (u128::from(options.steps) * size(block) as u128 / total as u128) as u64;
            match self.improve(index, block, Options { steps: share, ..*options }) {
                Ok(()) => is_changed[index] = true,
                Err(reason) => {
                    reasons[index].get_or_insert(reason);
                }
            }
        }
        for ((outcome, reason), is_changed) in
            self.outcome.loops.iter_mut().zip(reasons).zip(is_changed)
        {
            if !is_changed && outcome.left_alone.is_none() {
                outcome.left_alone = reason.or_else(|| Some("it has nothing to reorder".into()));
            }
        }
    }

    fn improve(
        &mut self,
        index: usize,
        block: BlockId,
        options: Options<'_>,
    ) -> Result<(), String> {
        let Subject { reader, function, .. } = self.subject;
        if function.blocks[block].instructions.len() > MAX_BLOCK_INSTRUCTIONS {
            return Err(format!(
                "a block is over the limit of {MAX_BLOCK_INSTRUCTIONS} instructions"
            ));
        }
        let program = reader.program().ok_or("it is no listing")?;
        let names = self.listing.names_in_use.get_or_init(|| names_in_use(reader, program));

        let mut cut = Block::new(reader, program, names, self.code, self.kept_fillers, block)?;
        let (path, old) =
            (&self.paths[index], self.outcome.loops[index].cycles.unwrap_or_default().1);
        let proposals = match self.outcome.edits.as_slice() {
            [] => self.subject.propose(path, &cut, old, options),
            // The block is as it was, but its neighbours are not.
            edits => self.listing.reread(edits, self.kernel, |reader, new| {
                let shift = |at: InstId| {
                    new.blocks[block].instructions.start
                        + (at - function.blocks[block].instructions.start)
                };
                cut.nodes
                    .iter_mut()
                    .for_each(|node| node.instruction = node.instruction.map(shift));
                Subject { reader, function: new, ..self.subject }.propose(path, &cut, old, options)
            })?,
        };
        let (mut reason, place) =
            (None, function.positions[function.blocks[block].instructions.start]);
        for edit in proposals {
            self.outcome.edits.push(edit);
            self.changed.push(block);
            match self
                .listing
                .reread(&self.outcome.edits, self.kernel, |reader, new| {
                    self.accept((index, block), options.freedom, reader, new)
                })
                .flatten()
            {
                Ok(cycles) => {
                    log::debug!(
                        "{}: an order of the block at {place} is accepted: {cycles:?}",
                        self.kernel.name
                    );
                    for (outcome, new) in self.outcome.loops.iter_mut().zip(cycles) {
                        outcome.cycles =
                            outcome.cycles.map(|(old, last)| (old, new.unwrap_or(last)));
                    }
                    return Ok(());
                }
                Err(cause) => {
                    log::debug!(
                        "{}: an order of the block at {place} is refused: {cause}",
                        self.kernel.name
                    );
                    reason.get_or_insert(cause);
                }
            }
            self.outcome.edits.pop();
            self.changed.pop();
        }
        Err(reason.unwrap_or_else(|| NO_GAIN.into()))
    }

    /// The cycles of each loop in `new` that `block` bears on, if that is sound and the loop `index` is faster.
    fn accept(
        &self,
        (index, block): (usize, BlockId),
        freedom: Freedom,
        reader: &Reader<'_>,
        new: &Function,
    ) -> Result<Vec<Option<Cycles>>, String> {
        let Subject { function, entrance, checks, .. } = self.subject;
        let machine = checks.machine();
        let unsound = |what: String| {
            format!("the new order did not verify, which is a fault of gfxlens: {what}")
        };
        if let Some(gap) = new.gaps.first() {
            return Err(unsound(gap.to_string()));
        }
        let identities = |reader: &Reader<'_>, function| {
            reader.identities(self.kernel, function).map_err(|fault| fault.reason)
        };
        let before = Side {
            function,
            identities: &identities(self.subject.reader, function)?,
            is_inline_asm: &|at| self.subject.reader.is_inline_asm(function, at),
        };
        let after = Side {
            function: new,
            identities: &identities(reader, new)?,
            is_inline_asm: &|at| reader.is_inline_asm(new, at),
        };

        let verdict = verify(before, after, entrance, WaveSize::Wave32, &lenient(checks));
        let is_allowed = |each: &Difference| {
            freedom.passes_acquires && matches!(each, Difference::Acquire { .. })
        };
        if let Some(difference) = verdict.difference.filter(|each| !is_allowed(each)) {
            return Err(unsound(format!("{difference:?}")));
        }
        if !verdict.uncovered.is_empty() {
            return Err("`gfxlens check` does not cover all of the function's instructions".into());
        }
        // Pinned instructions keep the distances that they had, and a tensor copy its waits.
        let is_ours = |finding: &Finding| {
            self.changed.contains(&new.block_of(finding.consumer))
                && !reader.is_inline_asm(new, finding.consumer)
                && !finding.rule.survives_reordering()
        };
        if let Some(finding) = check::check(new, entrance, WaveSize::Wave32, &checks)
            .findings
            .into_iter()
            .find(is_ours)
        {
            return Err(unsound(format!(
                "{} at `{}`",
                finding.rule.about().name,
                reader.spelling(new, finding.consumer)
            )));
        }

        if let Some(branch) = reach::overstretched(function, new) {
            return Err(format!(
                "it would grow, and `{}` might no longer reach its target",
                reader.spelling(new, branch)
            ));
        }

        let own = &new.blocks[block].instructions;
        let timed = |path: &Path| {
            let lead_in = path.lead_in(new);
            let is_touched = path.blocks.contains(&block)
                || (lead_in.start < own.end && own.start < lead_in.end);
            is_touched.then(|| cycles(machine, new, path)).flatten().map(|(cycles, _)| cycles)
        };
        let all: Vec<Option<Cycles>> = self.paths.iter().map(timed).collect();
        let old = self.outcome.loops[index].cycles;
        if old.zip(all[index]).is_some_and(|((_, old), new)| new.beats(old)) {
            Ok(all)
        } else {
            Err(NO_GAIN.into())
        }
    }
}

const NO_GAIN: &str =
    "no order was found that is faster, and no slower under any of the other assumptions";
