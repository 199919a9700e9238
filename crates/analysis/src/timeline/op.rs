//! An instruction, reduced to what its timing depends on.

use std::ops::Range;

use gfxlens_isa::{File, Flags, Instruction, Name};

use super::Counting;
use super::machine::Pipeline;
use super::window::Slot;
use crate::counters::Counter;
use crate::matrix::Form;

/// The unit that an instruction goes to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
    fn of(instruction: &Instruction, unit_steps: u8) -> Self {
        let is = |flags| instruction.is(flags);
        match instruction.mnemonic() {
            _ if is(Flags::TENSOR_CNT) => Self::TensorCopy,
            _ if is(Flags::DS) && is(Flags::STORE) && !is(Flags::LOAD) => Self::LdsStore,
            _ if is(Flags::DS) => Self::LdsLoad,
            _ if is(Flags::ASYNC_CNT) => Self::AsyncCopy,
            _ if is(Flags::VM_CNT | Flags::FLAT) => Self::Vmem,
            _ if is(Flags::SMEM) => Self::Smem,
            _ if is(Flags::TRANS) => Self::Trans,
            _ if is(Flags::VALU) && unit_steps > 1 => Self::MultiCycleValu,
            _ if is(Flags::VALU) => Self::Valu,
            _ if is(Flags::BRANCH) => Self::Wait,
            "s_delay_alu" => Self::Delay,
            "s_set_vgpr_msb" => Self::Msb,
            "s_wait_alu" | "s_wait_asynccnt" => Self::Salu,
            name if name.starts_with("s_wait") || name == "s_barrier_wait" => Self::Wait,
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
pub(super) struct Op {
    pub class: Class,
    pub slot: Slot,
    /// For a matrix instruction, its unit's time; for `s_nop`, the steps that it adds.
    pub unit_steps: u8,
    /// For an ALU instruction.
    pub latency_steps: u8,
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

impl Op {
    /// `form` is that of a matrix instruction.
    pub fn new(
        instruction: &Instruction,
        form: Option<Form>,
        pipeline: &Pipeline,
        counting: Counting,
    ) -> Self {
        let (name, cost) = (instruction.mnemonic(), pipeline.cost(instruction));
        let class = form.map_or_else(|| Class::of(instruction, cost.unit), |_| Class::Matrix);
        let matrix_steps = form.map(|form| (form.clocks / pipeline.clocks_per_step) as u8);
        let is_scaled = name.starts_with("v_wmma_scale");
        let names_sgpr = instruction.operands.iter().any(|operand| {
            operand
                .register()
                .is_some_and(|register| !matches!(register.file, File::Vgpr | File::Agpr))
        });
        let mut op = Self {
            class,
            slot: if is_scaled { Slot::ScaledMatrix } else { class.slot() },
            unit_steps: match name {
                // The field has four bits.
                "s_nop" if !pipeline.has_simulator => {
                    1 + (instruction.integer(Name::Immediate).unwrap_or(0) & 15) as u8
                }
                _ => matrix_steps.unwrap_or(cost.unit),
            },
            latency_steps: matrix_steps.unwrap_or(cost.latency),
            holds_salu: pipeline.has_simulator
                && class.is_vector()
                && class != Class::Trans
                && names_sgpr,
            is_queued: !class.is_alu()
                && class.slot() != Slot::Scalar
                && class.slot() != Slot::Control,
            is_global_store: class == Class::Vmem
                && instruction.is(Flags::STORE)
                && !instruction.is(Flags::VALU | Flags::ATOMIC_RET),
            is_filler: is_filler(instruction),
            window: 0,
            counters: pipeline.scheme.counters(instruction).into_iter().map(bit).sum(),
            waits_for: 0,
            counts: [0; Counter::ALL.len()],
            producers: 0..0,
        };
        // `vm_vsrc` never stalls in AMD's simulator.
        for (counter, count) in
            pipeline.scheme.waits(instruction).into_iter().filter(|wait| wait.0 != Counter::VmVsrc)
        {
            op.waits_for |= bit(counter);
            op.counts[counter as usize] = count;
        }
        if counting == Counting::Simulator {
            op.miscount(instruction);
        }
        op
    }

    /// One that is no instruction of the body.
    #[inline(always)]
    pub fn filler(class: Class, latency_steps: u8, wait: Option<(Counter, u8)>) -> Self {
        let mut counts = [0; Counter::ALL.len()];
        wait.into_iter().for_each(|(counter, count)| counts[counter as usize] = count);
        Self {
            class,
            slot: class.slot(),
            unit_steps: 1,
            latency_steps,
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
    fn miscount(&mut self, instruction: &Instruction) {
        let name = instruction.mnemonic();
        let accesses_memory = instruction.is(Flags::LOAD | Flags::STORE);
        match self.class {
            // Permutes, swizzles and cache operations.
            Class::LdsLoad | Class::Vmem if !accesses_memory => {
                (self.counters, self.is_queued) = (0, false);
            }
            Class::TensorCopy if name.starts_with("tensor_store") => {
                (self.counters, self.is_queued) = (0, false);
            }
            // Whatever may read is a load: copies in both directions, prefetches and all atomics.
            Class::Vmem | Class::AsyncCopy => {
                let is_load = instruction.is(Flags::LOAD);
                self.counters = bit(if is_load { Counter::Load } else { Counter::Store });
            }
            // Waits for `asynccnt`, and waits for several counters at once.
            Class::Salu | Class::Wait
                if name == "s_wait_asynccnt"
                    || name == "s_wait_idle"
                    || name.ends_with("cnt_dscnt") =>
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

pub(super) fn is_filler(instruction: &Instruction) -> bool {
    let name = instruction.opcode.stem();
    matches!(name, "s_delay_alu" | "s_set_vgpr_msb" | "s_nop" | "v_nop" | "s_clause")
        || name.starts_with("s_wait")
}
