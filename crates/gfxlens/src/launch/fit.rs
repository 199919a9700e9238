//! Whether a launch of some shape can have been one of a kernel.

use gfxlens_target::WaveSize;

use super::trace::{Lds, Shape};
use crate::scan::{KernelRecord, SizeSource};

/// What rocprofv3 rounds `LDS_Block_Size` up to, on every GPU.
const LDS_BLOCK_BYTES: u32 = 512;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fit {
    Impossible,
    /// It could be launched so, but the trace shows other registers or static LDS.
    OtherBuild,
    Agrees,
}

fn rounded(lds_bytes: u32) -> u32 {
    lds_bytes.div_ceil(LDS_BLOCK_BYTES).saturating_mul(LDS_BLOCK_BYTES)
}

fn static_lds_bytes(kernel: &KernelRecord) -> u32 {
    kernel.lds_bytes_requested.or(kernel.lds_bytes).unwrap_or(0)
}

impl Shape {
    /// `kernel` is as its files describe it, without any launch from the options.
    pub fn fit(&self, kernel: &KernelRecord) -> Fit {
        let allows_size = match kernel.workgroup_size_source {
            SizeSource::Required | SizeSource::Triton => {
                self.workgroup_size == kernel.workgroup_size
            }
            _ => kernel.allows_size(self.workgroup_size),
        };
        let lds = self.lds_fit(kernel);
        match allows_size {
            false => Fit::Impossible,
            true if self.has_registers_of(kernel) => lds,
            true => lds.min(Fit::OtherBuild),
        }
    }

    pub fn dynamic_lds_bytes(&self, kernel: &KernelRecord) -> Option<u32> {
        match self.lds? {
            Lds::Total(bytes) => bytes.checked_sub(static_lds_bytes(kernel)),
            Lds::RoundedStatic(_) => None,
        }
    }

    fn lds_fit(&self, kernel: &KernelRecord) -> Fit {
        let own = static_lds_bytes(kernel);
        let tritons = kernel.dynamic_lds_bytes.map(|bytes| bytes.saturating_add(own));
        match self.lds {
            Some(Lds::Total(bytes)) if bytes < own || tritons.is_some_and(|all| all != bytes) => {
                Fit::Impossible
            }
            Some(Lds::RoundedStatic(bytes)) if rounded(bytes) != rounded(own) => match tritons {
                // An export of rocpd from which `Guid` was dropped.
                Some(all) if all == bytes => Fit::Agrees,
                Some(_) => Fit::Impossible,
                None => Fit::OtherBuild,
            },
            _ => Fit::Agrees,
        }
    }

    /// rocprofv3 reads the descriptor. Where it knows that AGPRs share the file, it gives the two
    /// parts; elsewhere it takes a granule for 4 VGPRs in wave64 and 8 in wave32, whatever the GPU.
    fn has_registers_of(&self, kernel: &KernelRecord) -> bool {
        let (Some(traced @ 1..), Some(requested)) = (self.vgprs, kernel.vgprs_requested) else {
            return true;
        };
        let wave_size = kernel.wave_size_requested.and_then(WaveSize::from_lanes);
        let by_granules = kernel.modelled_gpu.zip(wave_size).and_then(|(gpu, wave_size)| {
            Some(requested / gpu.vgpr_encoding_granule(wave_size)? * (256 / wave_size.lanes()))
        });
        let agprs = self.agprs.unwrap_or(0);
        let is_whole = traced == requested || Some(traced) == by_granules;
        match kernel.accum_offset {
            Some(offset) if agprs > 0 => {
                traced == offset && agprs == requested.saturating_sub(offset)
            }
            Some(offset) => traced == offset || is_whole,
            None => is_whole,
        }
    }
}
