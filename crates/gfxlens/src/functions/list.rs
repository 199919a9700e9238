//! Which functions a code object or listing has, how each is entered, and in which wave size it runs.

use gfxlens_analysis::check::{Entrance, registers};
use gfxlens_isa::{Function, InstId, Reader};
use gfxlens_object::{ArgumentLists, Body, Fault, Image, Kernel, arguments_of_listing};
use gfxlens_target::{Gpu, WaveSize};

/// A kernel or a callee.
#[derive(Clone)]
pub(crate) struct Entry {
    /// Its name and, for a kernel, its descriptor and metadata.
    pub symbol: Kernel,
    /// Its place in the list.
    pub position: usize,
    pub entrance: Entrance,
    /// What the files say. [`Self::decode`] lets the instructions overrule it.
    pub wave_size: WaveSize,
}

/// A function, read in the wave size that it was written for.
pub(crate) struct Decoded {
    pub function: Function,
    pub wave_size: WaveSize,
}

/// The `kernels` in their order, then the other functions. A listing of bare instructions, in which
/// no compiler has declared any kernel, has only runs whose entrance is unknown.
pub(crate) fn list(reader: &Reader<'_>, gpu: &Gpu, kernels: &[Kernel]) -> Vec<Entry> {
    let kernel = |(symbol, position)| Entry::of_kernel(symbol, position, Some(gpu));
    if kernels.is_empty() && reader.is_bare_listing() {
        return reader.undescribed().into_iter().zip(0..).map(kernel).collect();
    }
    // Which kernel calls which function is not followed.
    let wave_size = kernels.iter().find_map(|kernel| stated_wave_size(kernel, gpu));
    let wave_size = wave_size.unwrap_or(gpu.default_wave_size());
    let callee =
        |(symbol, position)| Entry { symbol, position, entrance: Entrance::Call, wave_size };
    let callees = reader.callables(kernels).into_iter().zip(kernels.len()..).map(callee);
    kernels.iter().cloned().zip(0..).map(kernel).chain(callees).collect()
}

/// If the metadata and the descriptor disagree, the metadata is likelier to be the author's.
fn stated_wave_size(kernel: &Kernel, gpu: &Gpu) -> Option<WaveSize> {
    let sizes = [
        kernel.metadata.wave_size.and_then(WaveSize::from_lanes),
        kernel.descriptor.map(|descriptor| descriptor.wave_size),
    ];
    sizes.into_iter().flatten().find(|&size| gpu.supports(size))
}

/// The wave size that the instructions are written for, with one that shows it.
pub(crate) fn shown_wave_size(function: &Function) -> Option<(WaveSize, InstId)> {
    registers::wave_size(function).filter(|_| function.gaps.is_empty())
}

impl Entry {
    /// Without a known `gpu` nothing is decoded, so the wave size has no effect.
    pub(super) fn of_kernel(symbol: Kernel, position: usize, gpu: Option<&Gpu>) -> Self {
        let of_gpu = |gpu: &Gpu| stated_wave_size(&symbol, gpu).unwrap_or(gpu.default_wave_size());
        Self {
            wave_size: gpu.map_or(WaveSize::Wave64, of_gpu),
            entrance: if symbol.descriptor.is_some() {
                Entrance::Launch
            } else {
                Entrance::Unknown
            },
            symbol,
            position,
        }
    }

    pub fn is_callee(&self) -> bool {
        self.entrance == Entrance::Call
    }

    /// # Errors
    /// If the GPU's instructions are not in the tables, or the code cannot be found.
    pub fn decode(&self, reader: &Reader<'_>, gpu: &Gpu) -> Result<Decoded, Fault> {
        let function = reader.function_in(&self.symbol, self.wave_size)?;
        let has_choice = gpu.supports(WaveSize::Wave32) && gpu.supports(WaveSize::Wave64);
        match has_choice.then(|| shown_wave_size(&function)).flatten() {
            Some((wave_size, _)) if wave_size != self.wave_size => {
                log::debug!(
                    "{}: its code is for {wave_size}, so it is read again",
                    self.symbol.name
                );
                Ok(Decoded { function: reader.function_in(&self.symbol, wave_size)?, wave_size })
            }
            _ => Ok(Decoded { function, wave_size: self.wave_size }),
        }
    }
}

/// The arguments of a module's kernels. Those of a listing need its `reader`.
pub(crate) fn argument_lists(
    body: &Body,
    reader: Option<&Reader<'_>>,
) -> Result<ArgumentLists, Fault> {
    match (body, reader.and_then(Reader::program)) {
        (Body::Elf(bytes), _) => Image::parse(bytes)?.arguments(),
        (Body::Listing(_), Some(program)) => arguments_of_listing(program),
        (Body::Listing(_), None) => Ok(ArgumentLists::default()),
    }
}
