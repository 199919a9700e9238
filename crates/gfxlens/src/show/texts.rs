//! The texts of the instructions that a thread has printed lately. Most words of a library repeat an
//! earlier one, and a copy costs a fraction of printing.

use std::cell::Cell;
use std::ops::Range;

use foldhash::HashMap;
use gfxlens_isa::{Instruction, Isa};

/// With this much text, all is forgotten. More would hit more often, but miss the processor's cache.
const MAX_TEXT_BYTES: usize = 128 << 10;

thread_local! {
    static RECENT: Cell<Option<Texts>> = const { Cell::new(None) };
}

pub(super) struct Texts {
    isa: &'static Isa,
    /// By the bytes of an instruction, its place in `text`.
    places: HashMap<u64, Range<u32>>,
    text: String,
}

impl Texts {
    /// Lends those of this thread to `work`.
    pub fn with(isa: &'static Isa, work: impl FnOnce(&mut Self)) {
        let new = || Self { isa, places: HashMap::default(), text: String::new() };
        let mut texts = RECENT.take().unwrap_or_else(new);
        if !std::ptr::eq(texts.isa, isa) {
            texts.isa = isa;
            texts.clear();
        }
        work(&mut texts);
        RECENT.set(Some(texts));
    }

    fn clear(&mut self) {
        self.places.clear();
        self.text.clear();
    }

    /// The text of `instruction`, which was read from the start of `bytes`. `None` if it is too long to
    /// be a key, or its bytes do not tell its registers.
    #[inline]
    pub fn get(&mut self, instruction: &Instruction, bytes: &[u8]) -> Option<&str> {
        if instruction.size_bytes > 8 || self.isa.adds_to_vgprs(instruction) {
            return None;
        }
        let word = u64::from_le_bytes(*bytes.first_chunk()?);
        let key = if instruction.size_bytes == 4 { word & 0xffff_ffff } else { word };
        let place = match self.places.get(&key) {
            Some(place) => place.clone(),
            None => self.print(key, instruction),
        };
        self.text.get(place.start as usize..place.end as usize)
    }

    fn print(&mut self, key: u64, instruction: &Instruction) -> Range<u32> {
        if self.text.len() > MAX_TEXT_BYTES {
            self.clear();
        }
        let start = self.text.len() as u32;
        self.isa.print(instruction, None, &mut self.text);
        let place = start..self.text.len() as u32;
        self.places.insert(key, place.clone());
        place
    }
}
