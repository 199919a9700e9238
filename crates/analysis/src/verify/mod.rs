//! Is one function a sound reordering of another?
//!
//! The two must have the same blocks. Within each, the operations are paired, leaving out the nops, waits and
//! hints. Each operation is then an unknown function of what it reads, so the results are the same for all
//! inputs if
//!
//! 1. each reads the same values, whichever registers hold them, and sees the same writer of each kind of memory;
//! 2. whatever a wait had completed is still complete wherever another wave could tell; and
//! 3. `check` finds nothing new in the whole function.
//!
//! Nothing here knows how the order was found. Addresses are not compared, so accesses to the same
//! kind of memory may alias. A move between blocks is a difference.

mod completion;
mod edges;
mod encodings;
mod hazards;
mod loads;
mod masks;
mod mobility;
mod operations;
mod padding;
mod pairing;
mod relation;
mod values;

use gfxlens_isa::{BlockId, Flags, Flow, Function, IdVec, Identity, InstId, Register};
use gfxlens_machine::counters::Counter;
use gfxlens_machine::{Mobility, Op};
use gfxlens_target::WaveSize;

use crate::Code;
use crate::check::{Entrance, Finding, Options, Uncovered};

pub use edges::kept_fillers;
use pairing::Pairing;

/// One of the two functions.
#[derive(Clone, Copy)]
pub struct Side<'a> {
    /// It has no gaps.
    pub function: &'a Function,
    /// For each instruction, what is equal only for the same opcode, operands and modifiers.
    pub identities: &'a IdVec<InstId, Identity<'a>>,
    /// Whether an instruction is inline assembly, whose nops and waits must stay.
    pub is_inline_asm: &'a dyn Fn(InstId) -> bool,
}

/// What an instruction depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Resource {
    /// What nothing may cross.
    Immovable,
    /// The barriers, cache operations, atomics, volatile accesses and waits for copies.
    Fences,
    /// The order of all that is no plain load.
    Stores,
    /// The content of LDS.
    Lds,
    /// The content of global and scratch memory.
    Memory,
    /// One register.
    Register(gfxlens_isa::File, u16),
}

impl Resource {
    /// The register, if it is one.
    pub fn register(self) -> Option<Register> {
        match self {
            Self::Register(file, number) => Some(Register::new(file, number, 1)),
            _ => None,
        }
    }
}

/// Why a reordering is not sound. `before` and `was` are instructions of the first function, and
/// `after` and `now` of the second.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the fields are described above")]
pub enum Difference {
    /// From the blocks that start here, the blocks or their successors differ.
    ControlFlow { before: Option<InstId>, after: Option<InstId> },
    /// A block has lost the one instruction, or gained the other.
    Instruction { before: Option<InstId>, after: Option<InstId> },
    /// An instruction sees another writer; `None` is the start of the block.
    Sees {
        before: InstId,
        after: InstId,
        resource: Resource,
        was: Option<InstId>,
        now: Option<InstId>,
    },
    /// It finds the right value in some lanes, but perhaps not in all that matter.
    InSomeLanes { before: InstId, after: InstId, resource: Resource },
    /// The hardware cannot run it with these registers.
    IllegalRegisters { before: InstId, after: InstId },
    /// The load `after` has passed the load `now` of the same address.
    RepeatedLoad { after: InstId, now: InstId },
    /// An earlier access may be untranslated at `after`, where none was.
    Replayed { after: InstId },
    /// A block ends with another writer.
    Leaves { resource: Resource, was: Option<InstId>, now: Option<InstId> },
    /// The access `now`, or one from an earlier block, is no longer awaited at `after`. With `is_exit`,
    /// that is the last instruction of its block, and the count at the end is too low.
    Incomplete { after: InstId, is_exit: bool, now: Option<InstId>, counter: Counter },
    /// The load `after` no longer comes behind the load `now`, or one from an earlier block, although
    /// a wait for 0 stood between them. That is wrong only if the wait was an acquire.
    Acquire { after: InstId, now: Option<InstId> },
    /// There is less padding at the start of the code, or before a call, a return or an open end.
    Padding { before: InstId, after: InstId },
    /// At a call, or after the last instruction of a block, the state of `s_set_vgpr_msb` differs.
    Msb { before: InstId, after: InstId },
    /// A finding of the second function that the first lacks.
    Finding(Finding),
}

impl Difference {
    /// The instruction of the second function that it is about, if there is one.
    pub fn place(&self) -> Option<InstId> {
        match *self {
            Self::ControlFlow { after, .. } | Self::Instruction { after, .. } => after,
            Self::Leaves { now, .. } => now,
            Self::Finding(ref finding) => Some(finding.consumer),
            Self::Sees { after, .. }
            | Self::InSomeLanes { after, .. }
            | Self::IllegalRegisters { after, .. }
            | Self::RepeatedLoad { after, .. }
            | Self::Replayed { after }
            | Self::Incomplete { after, .. }
            | Self::Acquire { after, .. }
            | Self::Padding { after, .. }
            | Self::Msb { after, .. } => Some(after),
        }
    }
}

/// What a comparison gives.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// The first, block by block.
    pub difference: Option<Difference>,
    /// The blocks whose instructions are not the same in the same order.
    pub changed_blocks: usize,
    /// Whether an instruction has other registers, or a VOPD pair was split or formed.
    pub is_renamed: bool,
    /// In a function that has changed, an instruction of the second that chooses its registers as it runs. No
    /// difference then does not mean sound.
    pub indexed: Option<InstId>,
    /// The errors and warnings that both functions have.
    pub old_findings: usize,
    /// The rules that were not applied. If there are any, no difference does not mean sound.
    pub uncovered: Vec<Uncovered>,
}

/// A side with what each instruction does, and what may cross it.
struct Classified<'a> {
    function: &'a Function,
    identities: &'a IdVec<InstId, Identity<'a>>,
    is_inline_asm: &'a dyn Fn(InstId) -> bool,
    code: Code<'a>,
    mobilities: IdVec<InstId, Mobility>,
}

impl<'a> Classified<'a> {
    fn new(side: Side<'a>, options: &Options) -> Self {
        let code = Code::new(side.function, options.machine());
        let mobilities = mobility::of_all(&code, side.is_inline_asm);
        Self {
            function: side.function,
            identities: side.identities,
            is_inline_asm: side.is_inline_asm,
            code,
            mobilities,
        }
    }

    /// The instructions of a block that are no fillers.
    fn work(&self, block: BlockId) -> impl Iterator<Item = InstId> {
        self.function.blocks[block]
            .instructions
            .clone()
            .filter(|&at| self.mobilities[at] != Mobility::Filler)
    }

    fn identities_of(&self, block: BlockId) -> &[Identity<'_>] {
        &self.identities[self.function.blocks[block].instructions.clone()]
    }
}

/// Compares two functions for the GPU of `options`. A [`Difference::Acquire`] is the only difference.
pub fn verify(
    before: Side<'_>,
    after: Side<'_>,
    entrance: Entrance,
    wave_size: WaveSize,
    options: &Options,
) -> Outcome {
    let (mut before, mut after) =
        (Classified::new(before, options), Classified::new(after, options));
    let mut outcome = Outcome::default();
    outcome.difference =
        compare(&mut before, &mut after, entrance, wave_size, options, &mut outcome).err();
    outcome
}

/// Fills in all of `outcome` but the difference.
fn compare(
    before: &mut Classified<'_>,
    after: &mut Classified<'_>,
    entrance: Entrance,
    wave_size: WaveSize,
    options: &Options,
    outcome: &mut Outcome,
) -> Result<(), Difference> {
    same_blocks(before.function, after.function)?;
    let changed: Vec<BlockId> = (before.function.blocks.ids())
        .filter(|&block| before.identities_of(block) != after.identities_of(block))
        .collect();
    outcome.changed_blocks = changed.len();
    if changed.is_empty() {
        return Ok(());
    }
    let kept = kept_fillers(&before.code, entrance, options);
    mobility::keep(before, after, &kept);
    let (before, after) = (&*before, &*after);
    outcome.indexed =
        after.code.ids().find(|&at| after.function.instructions[at].is(Flags::INDEXED));
    let values::Compared { pairing, is_renamed } =
        values::compare([before, after], entrance, wave_size.lanes())?;
    outcome.is_renamed = is_renamed;
    same_msb(before.function, after.function, &pairing)?;
    let new = hazards::compare(before, after, &pairing, entrance, wave_size, options);
    (outcome.old_findings, outcome.uncovered) = (new.old_findings, new.uncovered);
    new.first.map_or(Ok(()), Err)?;

    padding::behind_kept_nops(&before.code, &after.code, &pairing, &kept)?;
    padding::at_exits(&before.code, &after.code, options)?;
    let completion = completion::Comparison::new(before, after, &pairing, entrance);
    changed.iter().try_for_each(|&block| completion.compare(block))?;
    changed.iter().try_for_each(|&block| completion.compare_acquires(block))
}

fn same_blocks(before: &Function, after: &Function) -> Result<(), Difference> {
    let successors = |function: &Function, block: BlockId| {
        function.blocks.get(block).map(|block| block.successors.clone())
    };
    let start = |function: &Function, block: BlockId| {
        function.blocks.get(block).map(|block| block.instructions.start)
    };
    BlockId::FIRST
        .until(before.blocks.end().max(after.blocks.end()))
        .find(|&block| successors(before, block) != successors(after, block))
        .map_or(Ok(()), |block| {
            Err(Difference::ControlFlow {
                before: start(before, block),
                after: start(after, block),
            })
        })
}

/// Other code relies on the state at a call or return, and at the end of a block.
fn same_msb(old: &Function, new: &Function, pairing: &Pairing) -> Result<(), Difference> {
    let states = [old.msb_states(), new.msb_states()];
    let calls = old.flows.ids().filter(|&at| old.flows[at] == Flow::Call);
    let calls = calls.filter_map(|at| Some((at, pairing.to_after[at]?, 0)));
    let ends = old.blocks.iter().zip(&new.blocks).map(|(old, new)| (old.last(), new.last(), 1));
    let ends = ends.filter(|&(at, ..)| Op::of(&old.instructions[at]) != Op::End);
    let changed = calls
        .chain(ends)
        .find(|&(before, after, side)| states[0][before][side] != states[1][after][side]);
    changed.map_or(Ok(()), |(before, after, _)| Err(Difference::Msb { before, after }))
}
