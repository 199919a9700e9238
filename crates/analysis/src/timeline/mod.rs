//! Models of a loop's time: when each instruction issues, and why no sooner.
//!
//! [`unit`] runs all the waves that are resident on a compute unit. On CDNA and RDNA its rules are those
//! that measurements show. On gfx1250 they are those of AMD's static simulator, except that dependences
//! come from the registers and not from `s_delay_alu`, and that completions stay in order. [`LoneWave`]
//! runs those for one wave with no arbitration, which is what that simulator does and the scheduler needs.
//!
//! Caches and instruction fetch are not modelled. Conflicts of LDS banks are given by the caller.

pub mod advice;
mod body;
mod bounds;
mod cause;
mod completions;
mod conditions;
mod hot;
mod lone_wave;
mod op;
mod operand_cache;
mod path;
mod profile;
mod simulator;
mod stagger;
pub mod unit;
mod window;

use gfxlens_isa::Instruction;
use gfxlens_machine::matrix::Form;
use gfxlens_machine::{Machine, Op};

pub use body::Body;
pub use bounds::Bounds;
pub use cause::Cause;
pub use hot::HotLoop;
pub use lone_wave::LoneWave;
pub use op::Class;
pub use path::{MAX_INNER_LEVELS, Path, path, paths, whole};
pub use profile::{Profile, Slots, Timing, clocks};
pub use simulator::{Hint, Item, Simulator};
pub use stagger::Staggers;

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
