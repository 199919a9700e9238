//! What one instruction does on one GPU.

use std::ops::Deref;

use gfxlens_isa::{Flags, Instruction, Modifier, Name, Register};
use smallvec::SmallVec;

use crate::counters::{Counter, Scheme};
use crate::kinds::Kinds;
use crate::machine::Machine;
use crate::memory::{Direction, MemoryAccess, Path};
use crate::op::Op;
use crate::opcodes;
use crate::queue::Queue;

/// The queues of counters that an instruction enters.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Events {
    /// Those that it leaves when it is complete. A flat access has two.
    completions: [Option<Queue>; 2],
    /// That of `xcnt`, which matters only where accesses are replayed.
    pub address: Option<Queue>,
    /// That of `vm_vsrc`, which matters only in expert mode.
    pub sources: Option<Queue>,
    /// That of `va_vdst`, which matters only in expert mode.
    pub pipe: Option<Queue>,
}

impl Events {
    /// Those that it leaves when it is complete.
    #[inline]
    pub fn completions(&self) -> impl Iterator<Item = Queue> + use<> {
        self.completions.into_iter().flatten()
    }
}

/// What an instruction does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Effects {
    /// Its kind.
    pub op: Op,
    /// What the hazard rules select it by.
    pub kinds: Kinds,
    /// The queues that it enters.
    pub events: Events,
}

/// An instruction with its effects, which it dereferences to.
#[derive(Clone, Copy, Debug)]
pub struct Described<'a> {
    /// The instruction.
    pub instruction: &'a Instruction,
    /// What it does.
    pub effects: &'a Effects,
}

impl Deref for Described<'_> {
    type Target = Effects;

    #[inline]
    fn deref(&self) -> &Effects {
        self.effects
    }
}

impl Described<'_> {
    /// What it adds to a distance. Unless `is_strict`, a copy is a vector instruction, as it is to LLVM.
    #[inline]
    pub fn length(self, queue: Queue, is_strict: bool) -> u8 {
        let kinds = self.kinds;
        match queue {
            Queue::WaitStates if matches!(self.op, Op::SNop) => {
                crate::sequences::nop_wait_states(self.instruction)
            }
            Queue::WaitStates => 1,
            Queue::ValuSlotsWithoutNops if kinds.contains(Kinds::V_NOP) => 0,
            Queue::ValuSlots | Queue::ValuSlotsWithoutNops => (kinds.intersects(Kinds::VECTOR)
                || (!is_strict && kinds.contains(Kinds::COPY)))
            .into(),
            Queue::SgprWrites => kinds.contains(Kinds::WRITES_SGPR).into(),
            _ => 0,
        }
    }

    /// The registers that are written when it leaves the queues of its completion.
    pub fn late_results(self) -> impl Iterator<Item = Register> {
        let is_scc = self.kinds.contains(Kinds::RETURNS_SCC);
        let named = self.instruction.named_accesses().filter(|(_, access)| access.writes());
        named.map(|(register, _)| register).chain(is_scc.then_some(Register::SCC))
    }
}

impl Machine {
    /// What `instruction` does. This is where its mnemonic is read.
    #[inline]
    pub fn describe(&self, instruction: &Instruction) -> Effects {
        let facts = opcodes::facts(instruction.opcode);
        let op = facts.op.in_place(instruction);
        let kinds = facts.kinds.in_place(instruction, op, self.counters);
        let events = match op {
            Op::Memory(access) => self.events(instruction, access),
            _ if kinds.intersects(Kinds::VECTOR) => {
                Events { pipe: Some(facts.pipe), ..Events::default() }
            }
            _ if kinds.intersects(Kinds::RETURNS_LATE) => Events {
                completions: [Some(self.counters.scalar_queue()), None],
                ..Events::default()
            },
            _ => Events::default(),
        };
        Effects { op, kinds, events }
    }

    /// Whether it lacks the `global_` instructions, as gfx8 does.
    #[inline]
    pub fn has_only_flat(&self) -> bool {
        self.counters == Scheme::Gfx8
    }

    /// Whether an access is counted as a global one, although its address may lie in LDS. LLVM waits for
    /// `vmcnt` alone where it knows the address.
    #[inline]
    pub fn takes_as_global(&self, access: MemoryAccess) -> bool {
        self.has_only_flat() && access.path == Path::Flat
    }

    /// From LLVM's `SIInsertWaitcnts`.
    fn events(&self, instruction: &Instruction, access: MemoryAccess) -> Events {
        let (scheme, is) = (self.counters, |flags| instruction.is(flags));
        // LLVM also marks the scratch loads to LDS, but counts them in `vmcnt` alone.
        let is_in_lgkm =
            is(Flags::LGKM_CNT) && access.path != Path::Scratch && !self.takes_as_global(access);
        // On gfx9 a flat access can leave either counter early.
        let is_unordered_flat = is(Flags::VM_CNT) && is_in_lgkm && scheme == Scheme::Gfx9;
        let touches_memory = is(Flags::LOAD | Flags::STORE);
        let is_store = (is(Flags::STORE) && !is(Flags::ATOMIC_RET | Flags::VALU))
            || opcodes::facts(instruction.opcode).kinds.contains(Kinds::WRITES_BACK);

        let vector = is(Flags::VM_CNT).then_some(match access.path {
            // Before gfx12, LLVM relies on no order between cache operations and accesses.
            _ if is_unordered_flat || (!touches_memory && scheme < Scheme::Gfx12) => {
                Queue::UnorderedLoads
            }
            _ if !is_store || scheme <= Scheme::Gfx9 => Queue::Loads,
            Path::Scratch => Queue::ScratchStores,
            _ => Queue::Stores,
        });
        let lgkm = is_in_lgkm.then(|| match access.path {
            Path::Scalar => scheme.scalar_queue(),
            // GDS and LDS have no common order.
            _ if is_unordered_flat || instruction.modifiers[Modifier::Gds] != 0 => {
                Queue::UnorderedDs
            }
            _ => Queue::Lds,
        });
        let copy = match access.direction {
            _ if is(Flags::TENSOR_CNT) => Some(Queue::TensorCopies),
            Direction::FromLds => is(Flags::ASYNC_CNT).then_some(Queue::AsyncStores),
            _ => is(Flags::ASYNC_CNT).then_some(Queue::AsyncLoads),
        };
        let mut completions = [vector, lgkm, copy].into_iter().flatten();

        // LLVM protects neither copies nor prefetches from a replay.
        let is_translated = is(Flags::VM_CNT | Flags::LGKM_CNT) && touches_memory;
        let (address, sources) = match access.path {
            Path::Scalar => (Some(Queue::ScalarAddresses), None),
            Path::Tensor => (None, None),
            Path::Ds => (None, Some(Queue::LdsSources)),
            Path::Buffer | Path::Image => {
                (Some(Queue::VectorAddresses), Some(Queue::BufferSources))
            }
            _ => (Some(Queue::VectorAddresses), Some(Queue::FlatSources)),
        };
        Events {
            completions: [completions.next(), completions.next()],
            address: address.filter(|_| is_translated && self.has_xcnt),
            sources: sources.filter(|_| scheme == Scheme::Gfx12),
            pipe: None,
        }
    }

    /// The counters that an instruction waits for, each with the count that may remain.
    #[inline]
    pub fn waits(&self, described: Described<'_>) -> SmallVec<[(Counter, u8); 10]> {
        match described.op {
            Op::Wait(wait) => self.counters.waits(wait, described.instruction),
            _ => SmallVec::new(),
        }
    }

    /// Whether an instruction waits until `counter` is 0.
    #[inline]
    pub fn drains(&self, described: Described<'_>, counter: Counter) -> bool {
        self.waits(described).contains(&(counter, 0))
    }

    /// Whether `wait` by itself makes sure that `access` is complete.
    pub fn completes(&self, wait: Described<'_>, access: Described<'_>) -> bool {
        let counters = || access.events.completions().filter_map(Queue::counter);
        counters().next().is_some() && counters().all(|counter| self.drains(wait, counter))
    }
}

/// The immediate of `instruction`, or all ones if it is not known.
pub(crate) fn immediate(instruction: &Instruction) -> u16 {
    instruction.integer(Name::Immediate).unwrap_or(-1) as u16
}
