//! Registers as ranges on one line, counted in 16-bit halves.

use gfxlens_isa::{File, Half, Register};

/// Each file with its length. An operand that is out of range is cut to its file.
const FILES: [(File, u16); 5] = [
    (File::Vgpr, 1024),
    (File::Agpr, 256),
    (File::Sgpr, 128),
    (File::Ttmp, 16),
    (File::Special, 32),
];

/// Some registers of one file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span {
    /// The first half.
    pub start: u16,
    /// The half behind the last.
    pub end: u16,
}

const fn file_start(file: File) -> u16 {
    let (mut index, mut start) = (0, 0);
    while index < file as usize {
        start += FILES[index].1;
        index += 1;
    }
    start
}

impl Span {
    /// The halves of all files.
    pub const COUNT: usize = 2 * (file_start(File::Special) + FILES[4].1) as usize;

    /// That of a register or tuple.
    #[inline]
    pub fn of(register: Register) -> Self {
        const STARTS: [u16; 5] = {
            use File::*;
            [
                file_start(Vgpr),
                file_start(Agpr),
                file_start(Sgpr),
                file_start(Ttmp),
                file_start(Special),
            ]
        };
        let (base, length) = (STARTS[register.file as usize], FILES[register.file as usize].1);
        let numbers = register.numbers();
        let [start, end] =
            [numbers.start, numbers.end].map(|number| 2 * (base + number.min(length)));
        match register.half {
            Half::Low if start < end => Self { start, end: start + 1 },
            Half::High if start < end => Self { start: start + 1, end },
            _ => Self { start, end },
        }
    }

    /// Whether the two share a half.
    #[inline]
    pub fn overlaps(self, other: Self) -> bool {
        self.start < other.end && other.start < self.end
    }

    /// The numbers of its halves.
    #[inline]
    pub fn halves(self) -> std::ops::Range<usize> {
        self.start.into()..self.end.into()
    }

    /// All of which it has a part.
    pub fn whole_registers(self) -> Register {
        Register { count: (self.end.div_ceil(2) - self.start / 2) as u8, ..self.first_shared(self) }
    }

    /// The first whole register that it shares with `other`.
    pub fn first_shared(self, other: Self) -> Register {
        let number = self.start.max(other.start) / 2;
        let file = FILES.iter().map(|&(file, _)| file).rfind(|&file| file_start(file) <= number);
        let file = file.unwrap_or(File::Vgpr);
        Register::new(file, number - file_start(file), 1)
    }
}
