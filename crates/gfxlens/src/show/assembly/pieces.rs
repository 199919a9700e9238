//! The code sections, cut into functions and what lies between them.

use foldhash::{HashMap, HashSet};
use gfxlens_isa::{Decoded, Isa, PcRelative};
use gfxlens_object::{CodeSection, FunctionSymbol};
use gfxlens_target::{Gpu, WaveSize};

/// Where a kernel must start, and so the most that any code is aligned to.
pub(super) const KERNEL_ALIGNMENT_BITS: u32 = 8;

/// A function, or bytes that belong to none.
pub(super) struct Piece<'a> {
    pub symbol: Option<&'a FunctionSymbol<'a>>,
    /// No two pieces overlap, even where the sections of a relocatable file all start at 0.
    pub address: u64,
    pub bytes: &'a [u8],
    pub isa: &'static Isa,
    pub wave_size: WaveSize,
    pub is_selected: bool,
}

/// A piece, decoded. It is not kept, since a code object can have millions of instructions.
pub(super) struct Content<'a> {
    pub words: Vec<Decoded>,
    pub padding: &'a [u8],
    pub pc_relatives: Vec<PcRelative>,
}

impl Content<'_> {
    /// The addresses that its branches and its arithmetic on the program counter lead to.
    pub fn targets(&self) -> impl Iterator<Item = u64> {
        let sums = self.pc_relatives.iter().filter_map(|found| Some(found.sum?.1));
        self.words.iter().filter_map(|word| word.target).chain(sums)
    }
}

impl<'a> Piece<'a> {
    pub fn end(&self) -> u64 {
        self.address + self.bytes.len() as u64
    }

    pub fn is_kernel(&self) -> bool {
        self.symbol.is_some_and(|symbol| symbol.descriptor.is_some())
    }

    pub fn name(&self) -> Option<std::borrow::Cow<'a, str>> {
        self.symbol.map(|symbol| String::from_utf8_lossy(symbol.name))
    }

    pub fn content(&self) -> Content<'a> {
        // What a symbol's size includes is printed as code, whatever it looks like.
        let is_sized = self.symbol.is_some_and(|symbol| symbol.size_bytes > 0);
        let code_bytes =
            if is_sized { self.bytes.len() } else { self.isa.padding_start(self.bytes) };
        let all = self.isa.disassemble(self.bytes, self.address);
        let words: Vec<_> =
            all.take_while(|word| word.address < self.address + code_bytes as u64).collect();
        let used_bytes = words.iter().map(|word| usize::from(word.size_bytes)).sum::<usize>();
        let placed =
            words.iter().filter_map(|word| Some((word.address, word.instruction.as_ref()?)));
        Content {
            pc_relatives: PcRelative::find(placed),
            padding: self.bytes.get(used_bytes..).unwrap_or_default(),
            words,
        }
    }
}

/// # Errors
/// If the instructions of `gpu` are not in the tables, or a section's address is absurd.
pub(super) fn cut<'a>(
    sections: &'a [CodeSection<'a>],
    gpu: &Gpu,
    wave_sizes: &HashMap<String, WaveSize>,
) -> Result<Vec<Piece<'a>>, String> {
    let mut pieces: Vec<Piece<'a>> = Vec::new();
    let mut wave_size = gpu.default_wave_size();
    for section in sections {
        if section.address > u64::MAX / 2 {
            return Err(format!("a section of code has the address {:#x}", section.address));
        }
        let base = match pieces.last().map(Piece::end) {
            Some(end) if end > section.address => end.next_multiple_of(1 << KERNEL_ALIGNMENT_BITS),
            _ => section.address,
        };
        let size = section.bytes.len();
        let offset_of = |symbol: &FunctionSymbol<'_>| {
            symbol.address.saturating_sub(section.address).min(size as u64) as usize
        };
        let mut push = |symbol: Option<&'a FunctionSymbol<'a>>, start: usize, end: usize| {
            let own =
                symbol.and_then(|symbol| wave_sizes.get(&*String::from_utf8_lossy(symbol.name)));
            wave_size = own.copied().unwrap_or(wave_size);
            let isa = Isa::of(gpu, wave_size)
                .ok_or_else(|| format!("the instructions of {gpu} are not decoded"))?;
            if symbol.is_some() || start < end {
                let (address, bytes) = (base + start as u64, &section.bytes[start..end]);
                pieces.push(Piece { symbol, address, bytes, isa, wave_size, is_selected: true });
            }
            Ok::<(), String>(())
        };
        push(None, 0, section.functions.first().map_or(size, offset_of))?;
        for (index, symbol) in section.functions.iter().enumerate() {
            let start = offset_of(symbol);
            let next = section.functions.get(index + 1).map_or(size, offset_of);
            let end = match symbol.size_bytes {
                0 => next,
                bytes => start + bytes.min((next - start) as u64) as usize,
            };
            push(Some(symbol), start, end)?;
            push(None, end, next)?;
        }
    }
    Ok(pieces)
}

/// The piece that holds `address`, or else the one that ends there.
pub(super) fn piece_at(pieces: &[Piece<'_>], address: u64) -> Option<usize> {
    let index = pieces.partition_point(|piece| piece.address <= address).checked_sub(1)?;
    (address <= pieces[index].end()).then_some(index)
}

/// Keeps the `kernels`, what they refer to, and the padding that lets the GPU fetch past the last one.
pub(super) fn select(pieces: &mut [Piece<'_>], kernels: Option<&HashSet<String>>) {
    let Some(kernels) = kernels else { return };
    pieces.iter_mut().for_each(|piece| piece.is_selected = false);
    let is_named =
        |&index: &usize| pieces[index].name().is_some_and(|name| kernels.contains(&*name));
    let mut wanted: Vec<usize> = (0..pieces.len()).filter(is_named).collect();
    wanted.extend(pieces.len().checked_sub(1).filter(|&last| pieces[last].symbol.is_none()));
    while let Some(index) = wanted.pop() {
        if !std::mem::replace(&mut pieces[index].is_selected, true) {
            let (content, end) = (pieces[index].content(), pieces[index].end());
            // LLVM branches to the very end of a function for code that it knows to be unreachable.
            let is_own =
                |target| target == end && content.words.iter().any(|w| w.target == Some(end));
            let others = content.targets().filter(|&target| !is_own(target));
            wanted.extend(others.filter_map(|target| piece_at(pieces, target)));
        }
    }
}
