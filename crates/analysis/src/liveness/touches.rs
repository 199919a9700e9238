//! The effects of a function's instructions as words of a set. They are worked out once, since the
//! analysis passes each instruction half a dozen times.

use gfxlens_isa::{Access, Function, Ids, InstId, Register};

use super::effects::{for_each_access, for_each_possible_read};
use super::set::{NARROW_WORDS, for_each_word};

/// The part of an operand that lies in one word.
#[derive(Clone, Copy)]
#[repr(C, packed)]
pub(super) struct Touch {
    bits: u64,
    word: u8,
    /// `None` for a possible read.
    access: Option<Access>,
    /// Whether it is of the same operand as the touch before it.
    pub continues: bool,
}

impl Touch {
    pub fn word(self) -> usize {
        self.word.into()
    }

    /// What it certainly reads.
    pub fn read(self) -> u64 {
        self.bits * u64::from(self.access.is_some_and(Access::reads))
    }

    /// What it reads, or a callee or an index may read.
    pub fn needed(self) -> u64 {
        self.bits * u64::from(self.access.is_none_or(Access::reads))
    }

    /// What it writes, wholly or in part.
    pub fn written(self) -> u64 {
        self.bits * u64::from(self.access.is_some_and(Access::writes))
    }

    /// What it overwrites, so that nothing is left of the old value.
    pub fn killed(self) -> u64 {
        self.bits * u64::from(self.access == Some(Access::Write))
    }
}

pub(super) struct Touches {
    all: Vec<Touch>,
    /// Where those of each instruction start in `all`, and then its length.
    starts: Vec<u32>,
}

impl Touches {
    pub fn new(function: &Function) -> Self {
        let count = function.instructions.len();
        let (mut all, mut starts) = (Vec::with_capacity(3 * count), Vec::with_capacity(count + 1));
        for instruction in &function.instructions {
            starts.push(all.len() as u32);
            for_each_access(instruction, |register, access| push(&mut all, register, Some(access)));
            for_each_possible_read(instruction, |register| push(&mut all, register, None));
        }
        starts.push(all.len() as u32);
        Self { all, starts }
    }

    /// Whether a set of [`NARROW_WORDS`] has room for all of them.
    pub fn are_narrow(&self) -> bool {
        self.all.iter().all(|touch| touch.word() < NARROW_WORDS)
    }

    pub fn of(&self, at: InstId) -> &[Touch] {
        self.of_run(&at.until(at + 1))
    }

    pub fn of_run(&self, run: &Ids<InstId>) -> &[Touch] {
        &self.all[self.starts[run.start.index()] as usize..self.starts[run.end.index()] as usize]
    }
}

#[inline(always)]
fn push(all: &mut Vec<Touch>, register: Register, access: Option<Access>) {
    let mut continues = false;
    for_each_word(register, |word, bits| {
        all.push(Touch {
            bits,
            word: word as u8,
            access,

            continues: std::mem::replace(&mut continues, true),
        });
    });
}
