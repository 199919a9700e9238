//! A kernel and its callees as one list of instructions.

use std::cell::OnceCell;

use foldhash::HashMap;
use gfxlens_isa::{BlockId, Flow, Function, InstId};
use gfxlens_machine::banks::BankTable;
use gfxlens_machine::operation::Operation;
use gfxlens_machine::{Described, Effects, Machine, Silicon};
use gfxlens_target::{Gpu, WaveSize};

/// The kernel, or a function that it may call.
pub struct Routine<'a> {
    /// Its code.
    pub function: &'a Function,
    /// For each `s_getpc_b64` that starts the address of a routine, that routine's place in the list.
    pub callees: HashMap<InstId, usize>,
}

/// An instruction of a [`Program`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct At(u32);

impl At {
    pub(super) const ENTRY: Self = Self(0);

    pub(super) fn index(self) -> usize {
        self.0 as usize
    }
}

struct Step {
    routine: u32,
    block: BlockId,
    effects: Effects,
    operation: OnceCell<Operation>,
}

/// The code that a launch can run.
pub struct Program<'a> {
    routines: &'a [Routine<'a>],
    starts: Vec<usize>,
    steps: Vec<Step>,
    pub(super) machine: &'static Machine,
    pub(super) banks: BankTable,
    pub(super) wave_size: WaveSize,
}

impl<'a> Program<'a> {
    /// The kernel is the first of `routines`. `None` if the GPU's memory accesses are not modelled.
    pub fn new(routines: &'a [Routine<'a>], gpu: &Gpu, wave_size: WaveSize) -> Option<Self> {
        let (machine, banks) = (Machine::of(gpu, Silicon::B0), BankTable::of(gpu)?);
        let (mut starts, mut steps) = (Vec::new(), Vec::new());
        for (Routine { function, .. }, routine) in routines.iter().zip(0..) {
            starts.push(steps.len());
            for (block, contents) in function.blocks.entries() {
                steps.extend(contents.instructions.clone().map(|id| Step {
                    routine,
                    block,
                    effects: machine.describe(&function.instructions[id]),
                    operation: OnceCell::new(),
                }));
            }
        }
        Some(Self { routines, starts, steps, machine, banks, wave_size })
    }

    /// The place of its routine in the list, and its own place there.
    pub fn locate(&self, at: At) -> (usize, InstId) {
        let routine = self.steps[at.index()].routine as usize;
        (routine, InstId::new(at.index() - self.starts[routine]))
    }

    /// An instruction with its effects.
    pub fn described(&self, at: At) -> Described<'_> {
        let (routine, id) = self.locate(at);
        let instruction = &self.routines[routine].function.instructions[id];
        Described { instruction, effects: &self.steps[at.index()].effects }
    }

    /// Whether it is in a loop of its own routine.
    pub fn is_in_loop(&self, at: At) -> bool {
        self.function(at).blocks[self.block(at)].innermost_loop.is_some()
    }

    /// Its block within its routine.
    pub fn block(&self, at: At) -> BlockId {
        self.steps[at.index()].block
    }

    fn function(&self, at: At) -> &'a Function {
        self.routines[self.locate(at).0].function
    }

    pub(super) fn all(&self) -> impl Iterator<Item = At> + use<> {
        (0..self.steps.len() as u32).map(At)
    }

    pub(super) fn count(&self) -> usize {
        self.steps.len()
    }

    pub(super) fn operation(&self, at: At) -> &Operation {
        let lanes = self.wave_size.lanes() as u8;
        let lower = || self.machine.operation(self.described(at), lanes);
        self.steps[at.index()].operation.get_or_init(lower)
    }

    pub(super) fn flow(&self, at: At) -> Flow {
        self.function(at).flows[self.locate(at).1]
    }

    /// An instruction of the same routine as `at`. `None` beyond its end.
    pub(super) fn beside(&self, at: At, id: InstId) -> Option<At> {
        let start = self.starts[self.locate(at).0];
        self.function(at).instructions.get(id).map(|_| At((start + id.index()) as u32))
    }

    pub(super) fn next(&self, at: At) -> Option<At> {
        self.beside(at, self.locate(at).1 + 1)
    }

    /// Whether `other`, of the same routine, is outside the innermost loop around `at`.
    pub(super) fn leaves_loop(&self, at: At, other: At) -> bool {
        let function = self.function(at);
        let around = function.blocks[self.block(at)].innermost_loop;
        around.is_some_and(|around| !function.is_in_loop(self.block(other), around))
    }

    /// The entry of the routine whose address `at` starts to compute.
    pub(super) fn callee(&self, at: At) -> Option<At> {
        let (routine, id) = self.locate(at);
        let callee = *self.routines[routine].callees.get(&id)?;
        let has_code = !self.routines.get(callee)?.function.instructions.is_empty();
        has_code.then(|| At(self.starts[callee] as u32))
    }
}
