//! Wave sizes, and which of them a GPU accepts. The wording of the errors is clang's.

use std::fmt;

use crate::gpu::Gpu;

/// The number of work-items in a wave.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum WaveSize {
    /// 32 work-items.
    Wave32,
    /// 64 work-items.
    Wave64,
}

/// A wave size that cannot be had.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum WaveSizeError {
    /// The GPU lacks this size.
    Unsupported(WaveSize),
    /// Both sizes were asked for.
    Both,
}

impl WaveSize {
    /// 32 or 64.
    pub fn lanes(self) -> u32 {
        match self {
            Self::Wave32 => 32,
            Self::Wave64 => 64,
        }
    }

    /// The size with this many lanes, if there is one.
    pub fn from_lanes(lanes: u32) -> Option<Self> {
        [Self::Wave32, Self::Wave64].into_iter().find(|size| size.lanes() == lanes)
    }

    /// The size that results from asking for `requested`: the GPU's default if that is empty.
    /// With no GPU, no size is assumed.
    ///
    /// # Errors
    /// If both sizes are asked for, or else one that the GPU lacks.
    pub fn select(gpu: Option<&Gpu>, requested: &[Self]) -> Result<Option<Self>, WaveSizeError> {
        let Some(&size) = requested.first() else {
            return Ok(gpu.map(Gpu::default_wave_size));
        };
        if requested.iter().any(|&other| other != size) {
            return Err(WaveSizeError::Both);
        }
        gpu.map(|gpu| gpu.vgprs(size)).transpose()?;
        Ok(Some(size))
    }
}

impl fmt::Display for WaveSize {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "wave{}", self.lanes())
    }
}

impl fmt::Display for WaveSizeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unsupported(size) => {
                let lanes = size.lanes();
                write!(f, "option 'wavefrontsize{lanes}' cannot be specified on this target")
            }
            Self::Both => f.write_str(
                "invalid feature combination: 'wavefrontsize32' and 'wavefrontsize64' are \
                 mutually exclusive",
            ),
        }
    }
}

impl std::error::Error for WaveSizeError {}
