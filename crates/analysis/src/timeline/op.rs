//! An instruction, reduced to what its timing depends on.

use std::ops::Range;

use gfxlens_isa::{Flags, Instruction, Value};
use gfxlens_machine::sequences::nop_wait_states;
use gfxlens_machine::{Barrier, Described, Direction, Kinds, Machine, Op, Path, Queue, Wait};

use super::Counting;
use super::unit::Control;
use super::window::Slot;
use gfxlens_machine::counters::Counter;
use gfxlens_machine::matrix::Form;
use gfxlens_machine::sharing::Port;
use gfxlens_machine::timing::Pipeline;

/// The unit that an instruction goes to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Class {
    /// WMMA, SWMMAC, MFMA or SMFMAC.
    Matrix,
    /// Transcendental.
    Trans,
    /// A vector instruction that takes the VALU for more than a cycle, a VOPD pair included.
    MultiCycleValu,
    /// Any other vector instruction.
    Valu,
    /// An LDS instruction that reads.
    LdsLoad,
    /// An LDS store.
    LdsStore,
    /// Global, buffer, flat or scratch memory.
    Vmem,
    /// An async copy between global memory and LDS.
    AsyncCopy,
    /// A tensor copy.
    TensorCopy,
    /// Scalar memory.
    Smem,
    /// Scalar ALU. AMD's simulator also puts `s_wait_alu` and `s_barrier_signal` here.
    Salu,
    /// A wait for a memory counter or a barrier, or a branch.
    Wait,
    /// `s_delay_alu`.
    Delay,
    /// `s_set_vgpr_msb`.
    Msb,
}

impl Class {
    fn of(described: Described<'_>, unit_steps: u8) -> Self {
        let is = |kinds| described.kinds.intersects(kinds);
        match described.op {
            Op::Matrix => Self::Matrix,
            Op::Memory(access) => match access.path {
                Path::Tensor => Self::TensorCopy,
                Path::Ds if access.direction == Direction::Store => Self::LdsStore,
                Path::Ds => Self::LdsLoad,
                Path::Scalar => Self::Smem,
                _ if is(Kinds::COPY) => Self::AsyncCopy,
                _ => Self::Vmem,
            },
            _ if is(Kinds::TRANS) => Self::Trans,
            _ if is(Kinds::VALU) && unit_steps > 1 => Self::MultiCycleValu,
            _ if is(Kinds::VALU) => Self::Valu,
            Op::DelayAlu => Self::Delay,
            Op::SetVgprMsb => Self::Msb,
            Op::Wait(Wait::Alu | Wait::One(Counter::Async)) => Self::Salu,
            Op::Wait(_) | Op::Barrier(Barrier::Wait) | Op::Branch(_) => Self::Wait,
            _ => Self::Salu,
        }
    }

    /// Whether it is an instruction of the vector ALU, matrix instructions included.
    #[inline]
    pub fn is_vector(self) -> bool {
        matches!(self, Self::Matrix | Self::Trans | Self::MultiCycleValu | Self::Valu)
    }

    /// Whether its result is ready after a fixed time, and not when a counter says so.
    pub(super) fn is_alu(self) -> bool {
        self.is_vector() || self == Self::Salu
    }

    #[inline(always)]
    fn slot(self) -> Slot {
        match self {
            Self::Matrix => Slot::Matrix,
            Self::Trans | Self::Valu => Slot::Vector,
            Self::MultiCycleValu | Self::AsyncCopy | Self::TensorCopy => Slot::Exclusive,
            Self::LdsLoad | Self::LdsStore | Self::Vmem => Slot::Memory,
            Self::Smem | Self::Salu | Self::Wait => Slot::Scalar,
            Self::Delay | Self::Msb => Slot::Control,
        }
    }
}

/// A bit for each [`Counter`].
pub(super) type CounterSet = u16;

pub(super) const fn bit(counter: Counter) -> CounterSet {
    1 << counter as u8
}

#[derive(Clone, Debug)]
pub(super) struct TimedOp {
    pub class: Class,
    pub slot: Slot,
    pub port: Port,
    pub control: Control,
    /// For a matrix instruction, its unit's time; for `s_nop`, the steps that it adds.
    pub unit_steps: u8,
    /// For an ALU instruction.
    pub latency_steps: u8,
    /// What it loses to conflicts of register banks, outside a window.
    pub bank_steps: u8,
    /// Whether the SALU must wait until it is done.
    pub holds_salu: bool,
    /// Whether it takes a place in the queue of its class.
    pub is_queued: bool,
    pub is_global_store: bool,
    /// Whether a scheduler may drop or regenerate it: a nop, wait, clause or hint.
    pub is_filler: bool,
    /// For a matrix instruction, an index into the body's windows.
    pub window: u8,
    pub counters: CounterSet,
    pub waits_for: CounterSet,
    /// For each counter that it waits for, the count that may remain.
    pub counts: [u8; Counter::ALL.len()],
    /// A range of the body's list of producers.
    pub producers: Range<u32>,
}

impl TimedOp {
    /// `form` is that of a matrix instruction.
    pub fn new(
        instruction: &Instruction,
        form: Option<Form>,
        machine: &Machine,
        pipeline: &Pipeline,
        counting: Counting,
    ) -> Self {
        let described = Described { instruction, effects: &machine.describe(instruction) };
        let cost = machine.cost(instruction).unwrap_or(pipeline.valu_cost());
        let class = Class::of(described, cost.unit);
        let matrix_steps = form.map(|form| (form.clocks / pipeline.clocks_per_step) as u8);
        let is_scaled = described.kinds.contains(Kinds::SCALED_WMMA);
        // AMD's simulator takes `null` for an SGPR.
        let names_sgpr = instruction.named_accesses().any(|(register, _)| !register.is_vector())
            || instruction.operands.iter().any(|operand| operand.value == Value::Null);
        // No model counts the scalar instructions whose results arrive late.
        let queues = described.events.completions().filter(|_| !class.is_alu());
        let mut op = Self {
            class,
            slot: if is_scaled { Slot::ScaledMatrix } else { class.slot() },
            port: Port::of(described.op),
            control: Control::of(instruction, described.op),
            unit_steps: match described.op {
                Op::SNop if pipeline.has_long_nops => nop_wait_states(instruction),
                _ => matrix_steps.unwrap_or(cost.unit),
            },
            latency_steps: matrix_steps.unwrap_or(cost.latency),
            bank_steps: 0,
            holds_salu: pipeline.salu_waits_for_valu
                && class.is_vector()
                && class != Class::Trans
                && names_sgpr,
            is_queued: !class.is_alu()
                && class.slot() != Slot::Scalar
                && class.slot() != Slot::Control,
            is_global_store: class == Class::Vmem
                && instruction.is(Flags::STORE)
                && !instruction.is(Flags::VALU | Flags::ATOMIC_RET),
            is_filler: described.op.is_filler(),
            window: 0,
            counters: queues.filter_map(Queue::counter).map(bit).sum(),
            waits_for: 0,
            counts: [0; Counter::ALL.len()],
            producers: 0..0,
        };
        // `vm_vsrc` never stalls in AMD's simulator.
        for (counter, count) in
            machine.waits(described).into_iter().filter(|wait| wait.0 != Counter::VmVsrc)
        {
            op.waits_for |= bit(counter);
            op.counts[counter as usize] = count;
        }
        if counting == Counting::Simulator {
            op.miscount(described);
        }
        op
    }

    /// One that is no instruction of the body.
    #[inline(always)]
    pub fn filler(class: Class, latency_steps: u8, wait: Option<(Counter, u8)>) -> Self {
        let mut counts = [0; Counter::ALL.len()];
        if let Some((counter, count)) = wait {
            counts[counter as usize] = count;
        }
        Self {
            class,
            slot: class.slot(),
            port: Port::Internal,
            control: Control::None,
            unit_steps: 1,
            latency_steps,
            bank_steps: 0,
            holds_salu: false,
            is_queued: false,
            is_global_store: false,
            is_filler: true,
            window: 0,
            counters: 0,
            waits_for: wait.map_or(0, |(counter, _)| bit(counter)),
            counts,
            producers: 0..0,
        }
    }

    /// Where AMD's simulator counts otherwise than the ISA says. Found by tracing small loops.
    fn miscount(&mut self, described: Described<'_>) {
        let instruction = described.instruction;
        let accesses_memory = instruction.is(Flags::LOAD | Flags::STORE);
        match self.class {
            // Permutes, swizzles and cache operations.
            Class::LdsLoad | Class::Vmem if !accesses_memory => {
                (self.counters, self.is_queued) = (0, false);
            }
            Class::TensorCopy
                if described
                    .op
                    .memory()
                    .is_some_and(|access| access.direction == Direction::FromLds) =>
            {
                (self.counters, self.is_queued) = (0, false);
            }
            // Whatever may read is a load: copies in both directions, prefetches and all atomics.
            Class::Vmem | Class::AsyncCopy => {
                let is_load = instruction.is(Flags::LOAD);
                self.counters = bit(if is_load { Counter::Load } else { Counter::Store });
            }
            // Waits for `asynccnt`, and waits for several counters at once.
            Class::Salu | Class::Wait
                if matches!(
                    described.op,
                    Op::Wait(Wait::One(Counter::Async) | Wait::Idle | Wait::WithDs(_))
                ) =>
            {
                self.waits_for = 0;
            }
            _ => {}
        }
    }

    #[inline]
    pub fn waits(&self) -> impl Iterator<Item = (usize, u8)> {
        members(self.waits_for).map(|counter| (counter, self.counts[counter]))
    }
}

/// The numbers of the counters in `set`.
#[inline]
pub(super) fn members(mut set: CounterSet) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let next = (set != 0).then(|| set.trailing_zeros() as usize);
        set &= set.wrapping_sub(1);
        next
    })
}
