//! Sets of registers, as bits.
//!
//! The SGPRs come first, then the AGPRs, then the VGPRs with a bit for each half. An operand thus
//! nearly always lies in one word, and a function that names few VGPRs needs few words.

use std::ops::BitOrAssign;

use gfxlens_isa::{File, Half, Register};

const FIRST_AGPR_WORD: usize = 128 / 64;
const FIRST_VGPR_WORD: usize = FIRST_AGPR_WORD + 256 / 64;

/// The words of a set with 256 VGPRs, which is all that GPUs before gfx1250 have.
pub(super) const NARROW_WORDS: usize = FIRST_VGPR_WORD + 256 / 32;
/// The words of a set with 1,024 VGPRs.
pub(super) const WIDE_WORDS: usize = FIRST_VGPR_WORD + 1024 / 32;

const LOW_HALVES: u64 = 0x5555_5555_5555_5555;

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

/// Calls `visit` with the index and the bits of each word that `register` has a part in.
#[inline]
pub(super) fn for_each_word(register: Register, mut visit: impl FnMut(usize, u64)) {
    let (words, bits_each, halves) = match (register.file, register.half) {
        (File::Vgpr, Half::Both) => (FIRST_VGPR_WORD..WIDE_WORDS, 2, u64::MAX),
        (File::Vgpr, Half::Low) => (FIRST_VGPR_WORD..WIDE_WORDS, 2, LOW_HALVES),
        (File::Vgpr, Half::High) => (FIRST_VGPR_WORD..WIDE_WORDS, 2, !LOW_HALVES),
        (File::Agpr, _) => (FIRST_AGPR_WORD..FIRST_VGPR_WORD, 1, u64::MAX),
        (File::Sgpr, _) => (0..FIRST_AGPR_WORD, 1, u64::MAX),
        (File::Ttmp | File::Special, _) => return,
    };
    let mut bit = 64 * words.start + bits_each * usize::from(register.first);
    let end = (bit + bits_each * usize::from(register.count)).min(64 * words.end);
    while bit < end {
        let length = (end - bit).min(64 - bit % 64);
        visit(bit / 64, (u64::MAX >> (64 - length) << (bit % 64)) & halves);
        bit += length;
    }
}

/// Each register that `bits` of the word at `index` name, as the half that they name if it is only one.
pub(super) fn registers_in(index: usize, mut bits: u64) -> impl Iterator<Item = Register> {
    std::iter::from_fn(move || {
        let bit = (bits != 0).then(|| bits.trailing_zeros() as usize)?;
        let one = |file, number: usize| Register::new(file, number as u16, 1);
        let Some(vgpr_word) = index.checked_sub(FIRST_VGPR_WORD) else {
            bits &= bits - 1;
            return Some(match index.checked_sub(FIRST_AGPR_WORD) {
                Some(agpr_word) => one(File::Agpr, 64 * agpr_word + bit),
                None => one(File::Sgpr, 64 * index + bit),
            });
        };
        let low = bit & !1;
        let half = match bits >> low & 0b11 {
            0b01 => Half::Low,
            0b10 => Half::High,
            _ => Half::Both,
        };
        bits &= !(0b11 << low);
        Some(Register { half, ..one(File::Vgpr, 32 * vgpr_word + bit / 2) })
    })
}

/// A set of SGPRs, AGPRs and VGPR halves. Other registers are ignored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct RegisterSet<const WORDS: usize>(pub [u64; WORDS]);

impl<const WORDS: usize> Default for RegisterSet<WORDS> {
    fn default() -> Self {
        Self([0; WORDS])
    }
}

impl<const WORDS: usize> RegisterSet<WORDS> {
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

    pub fn is_empty(&self) -> bool {
        self.0.iter().fold(0, |any, word| any | word) == 0
    }

    /// Adds `other`, and says whether that added anything.
    pub fn absorb(&mut self, other: &Self) -> bool {
        let new = self.0.iter().zip(&other.0).fold(0, |new, (own, other)| new | (other & !own));
        *self |= other;
        new != 0
    }

    /// The SGPRs alone.
    pub fn scalars(mut self) -> Self {
        self.0[FIRST_AGPR_WORD..].fill(0);
        self
    }

    /// All but the SGPRs.
    pub fn vectors(mut self) -> Self {
        self.0[..FIRST_AGPR_WORD].fill(0);
        self
    }

    /// Each VGPR and then each AGPR.
    pub fn vector_registers(&self) -> impl Iterator<Item = Register> {
        let words = (FIRST_VGPR_WORD..WORDS).chain(FIRST_AGPR_WORD..FIRST_VGPR_WORD);
        words.flat_map(|word| registers_in(word, self.0[word]))
    }
}

impl<const WORDS: usize> BitOrAssign<&Self> for RegisterSet<WORDS> {
    fn bitor_assign(&mut self, other: &Self) {
        self.0.iter_mut().zip(&other.0).for_each(|(word, other)| *word |= other);
    }
}

/// A set that keeps its counts, so that a change costs one word and not all.
#[derive(Default)]
pub(super) struct CountedSet<const WORDS: usize> {
    set: RegisterSet<WORDS>,
    counts: Counts,
}

impl<const WORDS: usize> CountedSet<WORDS> {
    pub fn set(&self) -> &RegisterSet<WORDS> {
        &self.set
    }

    pub fn counts(&self) -> Counts {
        self.counts
    }

    #[inline]
    pub fn replace_word(&mut self, index: usize, bits: u64) {
        let old = std::mem::replace(&mut self.set.0[index], bits);
        if old == bits {
            return;
        }
        let either_half = |bits: u64| (bits | bits >> 1) & LOW_HALVES;
        let (count, old, new) = match index {
            ..FIRST_AGPR_WORD => (&mut self.counts.sgprs, old, bits),
            FIRST_AGPR_WORD..FIRST_VGPR_WORD => (&mut self.counts.agprs, old, bits),
            _ => (&mut self.counts.vgprs, either_half(old), either_half(bits)),
        };
        *count = *count + new.count_ones() as u16 - old.count_ones() as u16;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tuple_across_two_words_comes_back_register_by_register() {
        for (file, first) in [(File::Vgpr, 30), (File::Vgpr, 1020), (File::Agpr, 62)] {
            let mut set = RegisterSet::<WIDE_WORDS>::default();
            set.insert(Register::new(file, first, 4));
            set.insert(Register::new(File::Sgpr, 0, 8));
            let expected = (first..first + 4).map(|number| Register::new(file, number, 1));
            assert!(set.vector_registers().eq(expected));
        }
    }

    #[test]
    fn a_vgpr_counts_once_while_either_half_is_there() {
        let half = |half| Register { half, ..Register::new(File::Vgpr, 33, 1) };
        let (mut set, mut counted) =
            (RegisterSet::<NARROW_WORDS>::default(), CountedSet::default());
        set.insert(half(Half::Both));
        for (removed, vgprs) in [(Half::Low, 1), (Half::High, 0)] {
            set.remove(half(removed));
            (0..NARROW_WORDS).for_each(|word| counted.replace_word(word, set.0[word]));
            assert_eq!((counted.set(), counted.counts().vgprs), (&set, vgprs));
            assert!(set.vector_registers().eq((vgprs == 1).then(|| half(Half::High))));
        }
    }
}
