//! What follows from an opcode alone. Matching names is slow, so it is worked out once for each.

use std::sync::OnceLock;

use gfxlens_isa::{Flags, Opcode};

use crate::kinds::Kinds;
use crate::mix::Mix;
use crate::op::Op;
use crate::pattern::matches_any;
use crate::queue::Queue;

/// The f64 instructions that LLVM 24 puts in the core pipe (`isDPMACCInstruction`).
const CORE_F64: &[&str] = &["v_cmp*", "v_cvt_f64_*", "v_fmac_f64", "v_fmaak_f64", "v_fmamk_f64"];

/// A kernel uses few opcodes, so a table has pages that are made on first use.
const PAGE_OPCODES: usize = 128;

type Page<T> = Box<[OnceLock<T>; PAGE_OPCODES]>;

/// A value for each opcode.
pub(crate) struct ByOpcode<T>([OnceLock<Page<T>>; Opcode::COUNT.div_ceil(PAGE_OPCODES)]);

impl<T> ByOpcode<T> {
    pub const fn new() -> Self {
        Self([const { OnceLock::new() }; _])
    }

    #[inline]
    pub fn get(&self, opcode: &Opcode, work_out: impl FnOnce() -> T) -> &T {
        let number = usize::from(opcode.number);
        let page =
            self.0[number / PAGE_OPCODES].get_or_init(|| Box::new([const { OnceLock::new() }; _]));
        page[number % PAGE_OPCODES].get_or_init(work_out)
    }
}

/// What holds on every GPU.
pub(crate) struct Facts {
    pub op: Op,
    /// Without those that depend on operands and modifiers.
    pub kinds: Kinds,
    /// For a vector instruction, its queue in `va_vdst`.
    pub pipe: Queue,
    pub mix: Mix,
}

#[inline]
pub(crate) fn facts(opcode: &Opcode) -> &'static Facts {
    static FACTS: ByOpcode<Facts> = ByOpcode::new();
    FACTS.get(opcode, || {
        let op = Op::of_opcode(opcode);
        Facts {
            op,
            kinds: Kinds::of_opcode(opcode, op),
            pipe: pipe(opcode),
            mix: Mix::of_opcode(opcode, op),
        }
    })
}

fn pipe(opcode: &Opcode) -> Queue {
    let name = opcode.stem();
    if opcode.flags.contains(Flags::XDL) {
        Queue::Xdl
    } else if opcode.flags.contains(Flags::TRANS) {
        Queue::Trans
    } else if name.ends_with("_f64") && !name.starts_with("v_pk_") && !matches_any(CORE_F64, name) {
        Queue::F64
    } else {
        Queue::Core
    }
}

/// `add_f32` for the vector, scalar and dual forms of that operation.
pub(crate) fn without_unit(stem: &str) -> &str {
    let units = ["v_dual_", "v_s_", "v_", "s_"];
    units.iter().find_map(|unit| stem.strip_prefix(unit)).unwrap_or(stem)
}
