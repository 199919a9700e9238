//! The wait counters: which instruction counts in which, and what a wait waits for.
//!
//! The facts are those of LLVM's `SIInsertWaitcnts` and `AMDGPUBaseInfo`.

use gfxlens_isa::{Flags, Instruction, Name};
use gfxlens_target::Gpu;
use smallvec::SmallVec;

/// A counter, by its name from gfx12 on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Counter {
    /// `loadcnt`, before gfx12 `vmcnt`. On gfx9 it also counts stores.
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
    /// The fields of `s_wait_alu` that concern SGPRs. Such a field waits if it is 0.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct SgprWaits: u16 {
        /// SALU writes.
        const SA_SDST = 0x0001;
        /// VALU writes of VCC.
        const VA_VCC = 0x0002;
        /// VALU writes of other SGPRs.
        const VA_SDST = 0x0e00;
    }
}

impl SgprWaits {
    /// Those that `instruction` waits for.
    pub fn of(instruction: &Instruction) -> Self {
        match instruction.mnemonic() {
            "s_wait_alu" | "s_waitcnt_depctr" => {
                let bits = instruction.integer(Name::Immediate).unwrap_or(-1) as u16;
                Self::all().iter().filter(|field| bits & field.bits() == 0).collect()
            }
            "s_wait_idle" => Self::all(),
            _ => Self::empty(),
        }
    }
}

/// The counters of a generation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scheme {
    /// `vmcnt` and `lgkmcnt`.
    Gfx9,
    /// Stores have `vscnt`, and `lgkmcnt` is wider.
    Gfx10,
    /// The same, in other bits.
    Gfx11,
    /// A counter for each kind of access.
    Gfx12,
}

impl Scheme {
    /// `None` before gfx9.
    pub fn of(gpu: &Gpu) -> Option<Self> {
        match gpu.isa_version().0 {
            ..9 => None,
            9 => Some(Self::Gfx9),
            10 => Some(Self::Gfx10),
            11 => Some(Self::Gfx11),
            12.. => Some(Self::Gfx12),
        }
    }

    /// The most that `counter` counts. A wait for this many is none.
    pub fn largest(self, counter: Counter) -> u8 {
        match counter {
            Counter::Ds if self == Self::Gfx9 => 15,
            Counter::Km => 31,
            Counter::VaVdst => 15,
            Counter::VmVsrc => 7,
            _ => 63,
        }
    }

    /// The counter of scalar memory and messages.
    pub fn scalar(self) -> Counter {
        if self == Self::Gfx12 { Counter::Km } else { Counter::Ds }
    }

    /// The counters that a memory instruction increments, `xcnt` and `vm_vsrc` aside.
    pub fn counters(self, instruction: &Instruction) -> SmallVec<[Counter; 2]> {
        let mut counters = SmallVec::new();
        if instruction.is(Flags::VM_CNT) {
            // A load to LDS has the flags of a store and of the VALU.
            let is_store = (instruction.is(Flags::STORE)
                && !instruction.is(Flags::ATOMIC_RET | Flags::VALU))
                || instruction.mnemonic().starts_with("global_wb");
            counters.push(if is_store && self > Self::Gfx9 {
                Counter::Store
            } else {
                Counter::Load
            });
        }
        // LLVM also marks the scratch loads to LDS, but counts them in `vmcnt` alone.
        if instruction.is(Flags::LGKM_CNT) && !instruction.is(Flags::SCRATCH) {
            counters.push(if instruction.is(Flags::SMEM) { self.scalar() } else { Counter::Ds });
        }
        counters.extend(instruction.is(Flags::ASYNC_CNT).then_some(Counter::Async));
        counters.extend(instruction.is(Flags::TENSOR_CNT).then_some(Counter::Tensor));
        counters
    }

    /// The counters that an instruction waits for, each with the count that may remain.
    pub fn waits(self, instruction: &Instruction) -> SmallVec<[(Counter, u8); 10]> {
        use Counter::*;
        let Some(name) = instruction.mnemonic().strip_prefix("s_wait") else {
            return SmallVec::new();
        };
        // The forms with two operands add an SGPR to the count, so only `null` says anything.
        let bits = instruction
            .integer(Name::Immediate)
            .filter(|_| instruction.register(Name::Src0).is_none());
        let field = |low: u8, width: u8| (bits.unwrap_or(-1) >> low & ((1 << width) - 1)) as u8;
        let fields: &[(Counter, u8)] = match (name, self) {
            ("cnt", Self::Gfx9) => &[(Load, field(0, 4) | field(14, 2) << 4), (Ds, field(8, 4))],
            ("cnt", Self::Gfx10) => &[(Load, field(0, 4) | field(14, 2) << 4), (Ds, field(8, 6))],
            ("cnt", Self::Gfx11) => &[(Load, field(10, 6)), (Ds, field(4, 6))],
            // gfx12 takes the old instruction for `s_wait_idle`, whatever its operand.
            ("_idle" | "cnt", _) => &Counter::ALL.map(|counter| (counter, 0)),
            ("_loadcnt" | "cnt_vmcnt", _) => &[(Load, field(0, 6))],
            ("_storecnt" | "cnt_vscnt", _) => &[(Store, field(0, 6))],
            ("_dscnt" | "cnt_lgkmcnt", _) => &[(Ds, field(0, 6))],
            ("_kmcnt", _) => &[(Km, field(0, 5))],
            ("_asynccnt", _) => &[(Async, field(0, 6))],
            ("_tensorcnt", _) => &[(Tensor, field(0, 6))],
            ("_xcnt", _) => &[(X, field(0, 6))],
            ("_loadcnt_dscnt", _) => &[(Load, field(8, 6)), (Ds, field(0, 6))],
            ("_storecnt_dscnt", _) => &[(Store, field(8, 6)), (Ds, field(0, 6))],
            ("_alu" | "cnt_depctr", _) => &[(VaVdst, field(12, 4)), (VmVsrc, field(2, 3))],
            _ => &[],
        };
        fields.iter().copied().filter(|&(counter, count)| count < self.largest(counter)).collect()
    }

    /// What this generation's assembly calls `counter`.
    pub fn name(self, counter: Counter) -> &'static str {
        match (counter, self) {
            (Counter::Load, Self::Gfx12) => "loadcnt",
            (Counter::Store, Self::Gfx12) => "storecnt",
            (Counter::Ds, Self::Gfx12) => "dscnt",
            (Counter::Km, Self::Gfx12) => "kmcnt",
            (Counter::Load, _) | (Counter::Store, Self::Gfx9) => "vmcnt",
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
            (Counter::VaVdst | Counter::VmVsrc, _) => {
                format!("{} depctr_{name}({count})", self.alu_wait())
            }
            (_, Self::Gfx12) => format!("s_wait_{name} {count}"),
            (Counter::Store, Self::Gfx10 | Self::Gfx11) => format!("s_waitcnt_vscnt null, {count}"),
            _ => format!("s_waitcnt {name}({count})"),
        }
    }

    /// The instruction that waits for `fields`.
    pub fn spell_sgpr_wait(self, fields: SgprWaits) -> String {
        let fields =
            fields.iter_names().map(|(name, _)| format!(" depctr_{}(0)", name.to_lowercase()));
        format!("{}{}", self.alu_wait(), fields.collect::<String>())
    }

    fn alu_wait(self) -> &'static str {
        if self == Self::Gfx12 { "s_wait_alu" } else { "s_waitcnt_depctr" }
    }
}
