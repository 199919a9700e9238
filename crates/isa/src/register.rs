//! Registers, numbered alike on every GPU.

use std::fmt;
use std::ops::Range;

/// A register file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum File {
    /// `v0` to `v1023`, with the bits of `s_set_vgpr_msb` applied.
    Vgpr,
    /// `a0` to `a255`.
    Agpr,
    /// `s0` to `s105`.
    Sgpr,
    /// The trap handler's `ttmp0` to `ttmp15`.
    Ttmp,
    /// Those with names: see the constants of [`Register`].
    Special,
}

/// The part of a VGPR that an operand covers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Half {
    /// All 32 bits.
    #[default]
    Both,
    /// Bits 15:0.
    Low,
    /// Bits 31:16.
    High,
}

/// One register, or several in a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Register {
    /// The file.
    pub file: File,
    /// The number of the first.
    pub first: u16,
    /// How many.
    pub count: u8,
    /// Only a single VGPR can be a half.
    pub half: Half,
}

/// The names of [`File::Special`], by number. A pair is named without its `_lo`.
#[rustfmt::skip]
const SPECIAL_NAMES: [&str; 17] = [
    "vcc_lo", "vcc_hi", "exec_lo", "exec_hi", "flat_scratch_lo", "flat_scratch_hi", "xnack_mask_lo",
    "xnack_mask_hi", "tba_lo", "tba_hi", "tma_lo", "tma_hi", "m0", "scc", "mode", "asynccnt", "tensorcnt",
];

impl Register {
    /// Both halves of VCC.
    pub const VCC: Self = Self::new(File::Special, 0, 2);
    /// Both halves of EXEC.
    pub const EXEC: Self = Self::new(File::Special, 2, 2);
    /// The base of scratch memory.
    pub const FLAT_SCRATCH: Self = Self::new(File::Special, 4, 2);
    pub(crate) const XNACK_MASK: Self = Self::new(File::Special, 6, 2);
    /// The trap handler's two addresses, on gfx8.
    pub(crate) const TBA_TMA: Self = Self::new(File::Special, 8, 4);
    /// M0.
    pub const M0: Self = Self::new(File::Special, 12, 1);
    /// The scalar condition code.
    pub const SCC: Self = Self::new(File::Special, 13, 1);
    /// The MODE register.
    pub const MODE: Self = Self::new(File::Special, 14, 1);

    /// `count` whole registers from `first`.
    pub const fn new(file: File, first: u16, count: u8) -> Self {
        Self { file, first, count, half: Half::Both }
    }

    /// One whole register of a tuple.
    pub const fn dword(self, index: u16) -> Self {
        Self::new(self.file, self.first + index, 1)
    }

    /// The numbers that it covers.
    #[inline]
    pub fn numbers(self) -> Range<u16> {
        self.first..self.first + u16::from(self.count)
    }

    /// Whether the two share a 32-bit register.
    #[inline]
    pub fn overlaps(self, other: Self) -> bool {
        self.file == other.file
            && self.first < other.numbers().end
            && other.first < self.numbers().end
    }

    /// Whether it is in the VGPRs or AGPRs.
    #[inline]
    pub fn is_vector(self) -> bool {
        matches!(self.file, File::Vgpr | File::Agpr)
    }

    /// Appends its name. Printing a library does little else, so this avoids `fmt`.
    #[inline]
    pub(crate) fn write_to(self, out: &mut String) {
        match self.file {
            File::Vgpr => out.push('v'),
            File::Agpr => out.push('a'),
            File::Sgpr => out.push('s'),
            File::Ttmp => out.push_str("ttmp"),
            File::Special => {
                let name = SPECIAL_NAMES.get(usize::from(self.first)).unwrap_or(&"?");
                return out.push_str(if self.count > 1 {
                    name.trim_end_matches("_lo")
                } else {
                    name
                });
            }
        }
        if self.count == 1 {
            push_number(out, self.first);
            match self.half {
                Half::Both => {}
                Half::Low => out.push_str(".l"),
                Half::High => out.push_str(".h"),
            }
        } else {
            out.push('[');
            push_number(out, self.first);
            out.push(':');
            push_number(out, self.numbers().end.saturating_sub(1));
            out.push(']');
        }
    }

    /// The special register or pair of this name.
    pub(crate) fn special(name: &str) -> Option<Self> {
        SPECIAL_NAMES.iter().zip(0..).find_map(|(known, first)| match known.strip_prefix(name)? {
            "" => Some(Self::new(File::Special, first, 1)),
            "_lo" => Some(Self::new(File::Special, first, 2)),
            _ => None,
        })
    }
}

/// Each number below 1000 in three bytes, with blanks behind it.
const NUMBERS: &str = {
    const BYTES: [u8; 3000] = {
        let (mut bytes, mut number) = ([b' '; 3000], 0);
        while number < 1000 {
            let (mut place, mut rest) = (digits(number), number);
            while place > 0 {
                place -= 1;
                bytes[3 * number + place] = b'0' + (rest % 10) as u8;
                rest /= 10;
            }
            number += 1;
        }
        bytes
    };
    match str::from_utf8(&BYTES) {
        Ok(text) => text,
        Err(_) => "",
    }
};

const fn digits(number: usize) -> usize {
    1 + (number >= 10) as usize + (number >= 100) as usize
}

/// A copy of a fixed size needs no call, and no branch on the number of digits.
#[inline(always)]
fn push_number(out: &mut String, number: u16) {
    let number = usize::from(number);
    let Some(padded) = NUMBERS.get(3 * number..3 * number + 3) else {
        return out.push_str(itoa::Buffer::new().format(number));
    };
    let end = out.len() + digits(number);
    out.push_str(padded);
    out.truncate(end);
}

impl fmt::Display for Register {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut name = String::new();
        self.write_to(&mut name);
        f.write_str(&name)
    }
}
