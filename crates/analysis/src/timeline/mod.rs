//! A model of one wave running a loop: when each instruction issues, and why no sooner.
//!
//! On gfx1250 the rules are those of AMD's static simulator, except that dependences come from the
//! registers and not from `s_delay_alu`, and that completions stay in order. On CDNA the same rules
//! run on LLVM's latencies. Other waves, caches, banks and instruction fetch are not modelled.

pub mod advice;
mod body;
mod bounds;
mod compute_unit;
mod conditions;
mod op;
mod path;

mod profile;
mod simulator;
mod window;

use gfxlens_isa::Instruction;
use gfxlens_machine::{Machine, Op};

pub use body::Body;
pub use bounds::{Bounds, issue_clocks_without_timeline};
pub use compute_unit::{Cause, ComputeUnit};
use gfxlens_machine::matrix::Form;
pub use op::Class;
pub use path::{Path, paths, whole};
pub use profile::{Profile, Slots, Timing, clocks};
pub use simulator::{Hint, Item, Simulator};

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
    machine: &Machine,
    instructions: &[&Instruction],
) -> Result<Vec<Option<Form>>, Unmodelled> {
    instructions.iter().enumerate().map(|(at, each)| form_of(machine, each, at)).collect()
}

fn form_of(
    machine: &Machine,
    instruction: &Instruction,
    at: usize,
) -> Result<Option<Form>, Unmodelled> {
    match Op::of(instruction) {
        Op::Matrix => machine.form(instruction).map(Some).ok_or(Unmodelled { at }),
        // A scale load on its own changes the WMMA after it in a way that is not known.
        Op::Call | Op::MatrixScale => Err(Unmodelled { at }),
        _ => Ok(None),
    }
}
