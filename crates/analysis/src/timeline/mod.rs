//! A model of one wave running a loop: when each instruction issues, and why no sooner.
//!
//! On gfx1250 the rules are those of AMD's static simulator, except that dependences come from the
//! registers and not from `s_delay_alu`, and that completions stay in order. On CDNA the same rules
//! run on LLVM's latencies. Other waves, caches, banks and instruction fetch are not modelled.

pub mod advice;
mod body;
mod bounds;
mod conditions;
mod machine;
mod op;
mod path;
mod player;
mod profile;
mod wave;
mod window;

use gfxlens_isa::{Flags, Instruction};

use crate::matrix::Form;
pub use body::Body;
pub use bounds::{Bounds, issue_clocks_without_timeline};
pub(crate) use machine::gfx1250_unit_cycles;
pub use machine::{MAX_IN_FLIGHT, Machine, Memory};
pub use op::Class;
pub use path::{Path, paths, whole};
pub use player::{Hint, Item, MAX_HINT_SKIP, Player};
pub use profile::{Profile, Slots, Timing, clocks};
pub use wave::{Cause, Wave};

/// Which instructions count in which wait counter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Counting {
    /// As the ISA says.
    Isa,
    /// As AMD's simulator counts them.
    Simulator,
}

/// An instruction whose timing is not known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Unmodelled {
    /// Its place among the instructions that were given.
    pub at: usize,
}

/// For each instruction, its timing if it is a matrix instruction.
///
/// # Errors
/// If the timing of an instruction is not known.
pub fn forms(
    machine: Machine,
    instructions: &[&Instruction],
) -> Result<Vec<Option<Form>>, Unmodelled> {
    instructions.iter().enumerate().map(|(at, each)| form_of(machine, each, at)).collect()
}

fn form_of(
    machine: Machine,
    instruction: &Instruction,
    at: usize,
) -> Result<Option<Form>, Unmodelled> {
    if instruction.opcode.is_matrix() {
        return machine.forms.form(instruction).map(Some).ok_or(Unmodelled { at });
    }
    // A scale load on its own changes the WMMA after it in a way that is not known.
    let is_unknown = instruction.is(Flags::CALL) || instruction.mnemonic().contains("_ld_scale");
    if is_unknown { Err(Unmodelled { at }) } else { Ok(None) }
}
