//! The wait counters, what a wait waits for, and how it is spelt.
//!
//! The facts are those of LLVM's `SIInsertWaitcnts` and `AMDGPUBaseInfo`.

use gfxlens_isa::syntax::{ALU_WAIT_FIELDS, WaitFields};
use gfxlens_isa::{Instruction, Name};
use smallvec::SmallVec;

use crate::effects::{Described, immediate};
use crate::op::{Op, Wait};
use crate::queue::Queue;

/// A counter, by its name from gfx12 on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Counter {
    /// `loadcnt`, before gfx12 `vmcnt`. Before gfx10 it also counts stores.
    Load,
    /// `storecnt`, before gfx12 `vscnt`.
    Store,
    /// `dscnt`. Before gfx12 it is `lgkmcnt`, which also counts what `kmcnt` does.
    Ds,
    /// `kmcnt`: scalar memory and messages.
    Km,
    /// `asynccnt`: copies between global memory and LDS.
    Async,
    /// `tensorcnt`.
    Tensor,
    /// `xcnt`: addresses that are not translated yet.
    X,
    /// `va_vdst`: vector ALU results that are not written yet.
    VaVdst,
    /// `vm_vsrc`: memory instructions that have not read their VGPRs yet.
    VmVsrc,
}

impl Counter {
    /// All, in the order of their numbers.
    pub const ALL: [Self; 9] = {
        use Counter::*;
        [Load, Store, Ds, Km, Async, Tensor, X, VaVdst, VmVsrc]
    };
}

bitflags::bitflags! {
    /// Fields of `s_wait_alu` other than its two counts. Such a field waits if it is 0.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct AluWait: u16 {
        /// SALU writes of SGPRs.
        const SA_SDST = ALU_WAIT_FIELDS.sa_sdst.mask;
        /// VALU writes of VCC.
        const VA_VCC = ALU_WAIT_FIELDS.va_vcc.mask;
        /// VALU writes of other SGPRs.
        const VA_SDST = ALU_WAIT_FIELDS.va_sdst.mask;
        /// VALU reads of SGPRs.
        const VA_SSRC = ALU_WAIT_FIELDS.va_ssrc.mask;
        /// Instructions that are held back.
        const HOLD_CNT = ALU_WAIT_FIELDS.hold_cnt.mask;
    }
}

impl AluWait {
    /// The fields for writes of SGPRs.
    pub const SGPR_WRITES: Self = Self::SA_SDST.union(Self::VA_VCC).union(Self::VA_SDST);

    /// Those that an instruction waits for.
    #[inline]
    pub fn of(described: Described<'_>) -> Self {
        Self::of_op(described.op, described.instruction)
    }

    pub(crate) fn of_op(op: Op, instruction: &Instruction) -> Self {
        match op {
            Op::Wait(Wait::Alu) => {
                let bits = immediate(instruction);
                Self::all().iter().filter(|field| bits & field.bits() == 0).collect()
            }
            Op::Wait(Wait::Idle) => Self::all(),
            _ => Self::empty(),
        }
    }
}

/// The counters of a generation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scheme {
    /// `vmcnt` and `lgkmcnt`.
    Gfx8,
    /// `vmcnt` is wider.
    Gfx9,
    /// Stores have `vscnt`, and `lgkmcnt` is wider.
    Gfx10,
    /// The same, in other bits.
    Gfx11,
    /// A counter for each kind of access.
    Gfx12,
}

impl Scheme {
    /// The most that `counter` counts. A wait for this many is none.
    #[inline]
    pub fn largest(self, counter: Counter) -> u8 {
        match counter {
            Counter::Load => self.waitcnt().vmcnt.largest() as u8,
            Counter::Ds => self.waitcnt().lgkmcnt.largest() as u8,
            Counter::Km => 31,
            Counter::VaVdst => ALU_WAIT_FIELDS.va_vdst.largest() as u8,
            Counter::VmVsrc => ALU_WAIT_FIELDS.vm_vsrc.largest() as u8,
            _ => 63,
        }
    }

    #[inline]
    fn waitcnt(self) -> WaitFields {
        match self {
            Self::Gfx8 => WaitFields::GFX8,
            Self::Gfx9 => WaitFields::GFX9,
            Self::Gfx10 => WaitFields::GFX10,
            Self::Gfx11 | Self::Gfx12 => WaitFields::GFX11,
        }
    }

    /// The counter of scalar memory and messages.
    pub fn scalar(self) -> Counter {
        if self == Self::Gfx12 { Counter::Km } else { Counter::Ds }
    }

    /// The queue of scalar memory and messages.
    pub(crate) fn scalar_queue(self) -> Queue {
        if self == Self::Gfx12 { Queue::Scalar } else { Queue::UnorderedDs }
    }

    /// The counters that a wait waits for, each with the count that may remain.
    pub(crate) fn waits(
        self,
        wait: Wait,
        instruction: &Instruction,
    ) -> SmallVec<[(Counter, u8); 10]> {
        use Counter::*;
        let bits = immediate(instruction);
        let low = |counter, shift: u8| (counter, (bits >> shift) as u8 & self.largest(counter));
        let (waitcnt, alu) = (self.waitcnt(), ALU_WAIT_FIELDS);
        let fields: &[(Counter, u8)] = match wait {
            Wait::Fields if self < Self::Gfx12 => &[
                (Load, waitcnt.vmcnt.extract(bits) as u8),
                (Ds, waitcnt.lgkmcnt.extract(bits) as u8),
            ],
            // gfx12 takes the old instruction for `s_wait_idle`, whatever its operand.
            Wait::Fields | Wait::Idle => &Counter::ALL.map(|counter| (counter, 0)),
            // Only `null` says anything of the count.
            Wait::OnePlusSgpr(_) if instruction.register(Name::Src0).is_some() => &[],
            Wait::One(counter) | Wait::OnePlusSgpr(counter) => &[low(counter, 0)],
            Wait::WithDs(counter) => &[low(counter, 8), low(Ds, 0)],
            Wait::Alu => &[
                (VaVdst, alu.va_vdst.extract(bits) as u8),
                (VmVsrc, alu.vm_vsrc.extract(bits) as u8),
            ],
            Wait::Other => &[],
        };
        fields.iter().copied().filter(|&(counter, count)| count < self.largest(counter)).collect()
    }

    /// Whether an `s_waitcnt` waits for `expcnt`.
    pub(crate) fn waits_for_exports(self, wait: &Instruction) -> bool {
        let field = self.waitcnt().expcnt;
        field.extract(immediate(wait)) < field.largest()
    }

    /// What this generation's assembly calls `counter`.
    pub fn name(self, counter: Counter) -> &'static str {
        match (counter, self) {
            (Counter::Load, Self::Gfx12) => "loadcnt",
            (Counter::Store, Self::Gfx12) => "storecnt",
            (Counter::Ds, Self::Gfx12) => "dscnt",
            (Counter::Km, Self::Gfx12) => "kmcnt",
            (Counter::Load, _) | (Counter::Store, Self::Gfx8 | Self::Gfx9) => "vmcnt",
            (Counter::Store, _) => "vscnt",
            (Counter::Ds | Counter::Km, _) => "lgkmcnt",
            (Counter::Async, _) => "asynccnt",
            (Counter::Tensor, _) => "tensorcnt",
            (Counter::X, _) => "xcnt",
            (Counter::VaVdst, _) => "va_vdst",
            (Counter::VmVsrc, _) => "vm_vsrc",
        }
    }

    /// The instruction that waits until at most `count` are left in `counter`.
    pub fn spell_wait(self, counter: Counter, count: u8) -> String {
        let name = self.name(counter);
        match (counter, self) {
            (Counter::VaVdst, _) => self.spell_alu_counts(Some(count), None),
            (Counter::VmVsrc, _) => self.spell_alu_counts(None, Some(count)),
            (_, Self::Gfx12) => format!("s_wait_{name} {count}"),
            (Counter::Store, Self::Gfx10 | Self::Gfx11) => format!("s_waitcnt_vscnt null, {count}"),
            _ => format!("s_waitcnt {name}({count})"),
        }
    }

    /// The instructions of a workgroup's barrier.
    pub fn spell_barrier(self) -> &'static [&'static str] {
        if self == Self::Gfx12 {
            &["s_barrier_signal -1", "s_barrier_wait -1"]
        } else {
            &["s_barrier"]
        }
    }

    /// The one instruction that waits for those of `va_vdst` and `vm_vsrc` that are given.
    pub fn spell_alu_counts(self, va_vdst: Option<u8>, vm_vsrc: Option<u8>) -> String {
        let fields = [(ALU_WAIT_FIELDS.va_vdst, va_vdst), (ALU_WAIT_FIELDS.vm_vsrc, vm_vsrc)];
        let spelt = fields
            .iter()
            .filter_map(|(field, count)| Some(format!(" {}({})", field.name, (*count)?)));
        format!("{}{}", self.alu_wait(), spelt.collect::<String>())
    }

    /// As [`Self::spell_wait`] from gfx12 on, with the count in hexadecimal as LLVM prints it.
    pub fn spell_wait_in_hex(self, counter: Counter, count: u8) -> String {
        debug_assert_eq!(self, Self::Gfx12);
        format!("s_wait_{} {count:#x}", self.name(counter))
    }

    /// The instruction that waits for `fields`.
    pub fn spell_alu_wait(self, fields: AluWait) -> String {
        let fields =
            fields.iter_names().map(|(name, _)| format!(" depctr_{}(0)", name.to_lowercase()));
        format!("{}{}", self.alu_wait(), fields.collect::<String>())
    }

    fn alu_wait(self) -> &'static str {
        if self == Self::Gfx12 { "s_wait_alu" } else { "s_waitcnt_depctr" }
    }
}
