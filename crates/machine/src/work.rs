//! The useful work of an instruction, which unrolling multiplies and scheduling leaves alone.

use gfxlens_isa::{Instruction, Opcode};

use crate::memory::{Direction, Path, byte_ranges};
use crate::mix::Mix;
use crate::op::Op;
use crate::opcodes;

/// What one wave does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Work {
    /// The multiplications of matrix instructions.
    pub matrix_products: u64,
    /// What it loads from or stores to global memory.
    pub global_bytes: u64,
    /// What it loads from or stores to LDS.
    pub lds_bytes: u64,
    /// Floating-point results of the vector ALU.
    pub float_results: u64,
}

impl Work {
    /// Adds that of `instruction` in a wave of `lanes`.
    pub fn add(&mut self, instruction: &Instruction, lanes: u32) {
        let lanes = u64::from(lanes);
        let bytes = || {
            byte_ranges(instruction)
                .iter()
                .map(|range| range.end.abs_diff(range.start))
                .sum::<u64>()
        };
        match Op::of(instruction) {
            Op::Matrix => self.matrix_products += products(instruction.mnemonic()),
            Op::Memory(access) => match (access.path, access.direction) {
                (_, Direction::Permute | Direction::Nop | Direction::Control) => {}
                (Path::Ds, _) => self.lds_bytes += lanes * bytes(),
                (Path::Global | Path::Flat | Path::Buffer, _) => {
                    self.global_bytes += lanes * bytes()
                }
                _ => {}
            },
            _ => {
                let halves = [Some(instruction.opcode), instruction.dual].into_iter().flatten();
                self.float_results += lanes * halves.map(float_results).sum::<u64>();
            }
        }
    }
}

/// The product of the sizes in a mnemonic, as in `16x16x32`, and of its blocks, as in `4b`.
fn products(mnemonic: &str) -> u64 {
    let sizes = mnemonic.split('_').filter(|word| word.starts_with(|c: char| c.is_ascii_digit()));
    let number = |size: &str| size.split(|c: char| !c.is_ascii_digit()).next()?.parse::<u64>().ok();
    sizes.flat_map(|word| word.split('x')).filter_map(number).product()
}

fn float_results(opcode: &Opcode) -> u64 {
    match opcodes::facts(opcode).mix {
        Mix::Float if opcode.mnemonic.starts_with("v_pk_") => 2,
        Mix::Float | Mix::Trans => 1,
        _ => 0,
    }
}
