//! Sets of registers, as bits.

use std::ops::{BitAnd, BitOrAssign};

use gfxlens_isa::{File, Half, Register};

const VGPR_WORDS: usize = 1024 / 64;
const AGPR_WORDS: usize = 256 / 64;
const SGPR_WORDS: usize = 128 / 64;

// The low halves of the VGPRs, their high halves, the AGPRs, the SGPRs.
const HIGH: usize = VGPR_WORDS;
const AGPRS: usize = HIGH + VGPR_WORDS;
const SGPRS: usize = AGPRS + AGPR_WORDS;
const WORDS: usize = SGPRS + SGPR_WORDS;

/// How many registers of each file. A VGPR counts if either half does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    /// Architectural VGPRs.
    pub vgprs: u16,
    /// AGPRs.
    pub agprs: u16,
    /// Numbered SGPRs: VCC and the other extras are not among them.
    pub sgprs: u16,
}

/// A set of VGPR halves, AGPRs and SGPRs. Other registers are ignored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct RegisterSet([u64; WORDS]);

impl Default for RegisterSet {
    fn default() -> Self {
        Self([0; WORDS])
    }
}

/// Calls `visit` with the index and the bits of each word that `register` has a part in.
fn for_each_word(register: Register, mut visit: impl FnMut(usize, u64)) {
    let (starts, words): (&[usize], _) = match (register.file, register.half) {
        (File::Vgpr, Half::Both) => (&[0, HIGH], VGPR_WORDS),
        (File::Vgpr, Half::Low) => (&[0], VGPR_WORDS),
        (File::Vgpr, Half::High) => (&[HIGH], VGPR_WORDS),
        (File::Agpr, _) => (&[AGPRS], AGPR_WORDS),
        (File::Sgpr, _) => (&[SGPRS], SGPR_WORDS),
        (File::Ttmp | File::Special, _) => return,
    };
    let (first, end) = (usize::from(register.first), usize::from(register.numbers().end));
    for word in (first / 64..end.div_ceil(64).min(words)).filter(|_| first < end) {
        let (low, high) = (first.saturating_sub(64 * word), (end - 64 * word).min(64));
        let bits = u64::MAX >> (64 - (high - low)) << low;
        starts.iter().for_each(|start| visit(start + word, bits));
    }
}

impl RegisterSet {
    pub fn insert(&mut self, register: Register) {
        for_each_word(register, |word, bits| self.0[word] |= bits);
    }

    pub fn remove(&mut self, register: Register) {
        for_each_word(register, |word, bits| self.0[word] &= !bits);
    }

    pub fn intersects(&self, register: Register) -> bool {
        let mut common = 0;
        for_each_word(register, |word, bits| common |= self.0[word] & bits);
        common != 0
    }

    /// The SGPRs alone.
    pub fn scalars(mut self) -> Self {
        self.0[..SGPRS].fill(0);
        self
    }

    /// All but the SGPRs.
    pub fn vectors(mut self) -> Self {
        self.0[SGPRS..].fill(0);
        self
    }

    pub fn counts(&self) -> Counts {
        let ones = |words: &[u64]| words.iter().map(|word| word.count_ones() as u16).sum();
        let either_half: [u64; VGPR_WORDS] =
            std::array::from_fn(|word| self.0[word] | self.0[HIGH + word]);
        Counts {
            vgprs: ones(&either_half),
            agprs: ones(&self.0[AGPRS..SGPRS]),
            sgprs: ones(&self.0[SGPRS..]),
        }
    }

    /// Each VGPR and AGPR, as the half that is in the set if only one is.
    pub fn vector_registers(&self) -> impl Iterator<Item = Register> {
        let vgprs = (0..64 * VGPR_WORDS as u16).filter_map(|number| {
            let half = |half| Register { half, ..Register::new(File::Vgpr, number, 1) };
            match (self.intersects(half(Half::Low)), self.intersects(half(Half::High))) {
                (true, true) => Some(half(Half::Both)),
                (true, false) => Some(half(Half::Low)),
                (false, true) => Some(half(Half::High)),
                (false, false) => None,
            }
        });
        let agprs = (0..64 * AGPR_WORDS as u16).map(|number| Register::new(File::Agpr, number, 1));
        vgprs.chain(agprs.filter(|&register| self.intersects(register)))
    }
}

impl BitOrAssign<&Self> for RegisterSet {
    fn bitor_assign(&mut self, other: &Self) {
        self.0.iter_mut().zip(&other.0).for_each(|(word, other)| *word |= other);
    }
}

impl BitAnd<&Self> for RegisterSet {
    type Output = Self;

    fn bitand(self, other: &Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] & other.0[word]))
    }
}
