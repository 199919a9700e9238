//! One kernel: what its descriptor requests and what its metadata states.

use std::fmt;

use super::metadata::Described;
use super::{Descriptor, Metadata};
use crate::field;

/// A kernel. The hardware obeys the descriptor; the metadata says what the compiler used.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Kernel {
    /// The mangled name.
    pub name: String,
    /// The symbol of its code, if that is not its name.
    function: Option<String>,
    /// Empty if the kernel has none.
    pub metadata: Metadata,
    /// `None` if the GPU is unknown or the descriptor is missing.
    pub descriptor: Option<Descriptor>,
    /// The size of the function symbol. Hand-written kernels often leave it at 0.
    pub symbol_bytes: Option<u64>,
    /// That size or, where it is 0, the distance to the next function or the end of the section.
    pub code_bytes: Option<u64>,
    /// Whether it does nothing, like the template instances that libraries keep for other GPUs.
    pub is_stub: bool,
    /// Whether it is short, and has a trap or no end. Only its decoded code tells whether it only traps.
    pub may_only_trap: bool,
    /// Where its code starts in the code object.
    pub code_offset: Option<usize>,
}

/// A kernel that only traps has at most this many instructions, with the arguments of its message.
pub const MAX_TRAP_INSTRUCTIONS: usize = 64;

/// A point on which the metadata contradicts the descriptor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mismatch {
    /// Such as `VGPRs`.
    pub what: &'static str,
    /// The metadata's value.
    pub stated: u32,
    /// The descriptor's value.
    pub requested: u32,
}

impl Kernel {
    /// With its name and metadata only.
    pub(super) fn new(function: &[u8], described: Option<&Described<'_>>) -> Self {
        let name = described.map(|described| described.name).filter(|name| !name.is_empty());
        Self {
            name: field::text(name.unwrap_or(function)).into_owned(),
            function: name
                .filter(|&name| name != function)
                .map(|_| field::text(function).into_owned()),
            metadata: described.map(|described| described.metadata.clone()).unwrap_or_default(),
            descriptor: None,
            symbol_bytes: None,
            code_bytes: None,
            is_stub: false,
            may_only_trap: false,
            code_offset: None,
        }
    }

    /// A kernel of which only the name is known, for a listing without a descriptor.
    pub fn undescribed(name: &str) -> Self {
        Self::new(name.as_bytes(), None)
    }

    /// Its machine code, given the code object that it was read from.
    pub fn code<'a>(&self, code_object: &'a [u8]) -> Option<&'a [u8]> {
        field::slice(code_object, self.code_offset? as u64, self.code_bytes?, "its code").ok()
    }

    /// The symbol of its code.
    pub fn function(&self) -> &str {
        self.function.as_ref().unwrap_or(&self.name)
    }

    /// Where the metadata contradicts the descriptor. More registers than are used is padding,
    /// not a contradiction.
    pub fn mismatches(&self) -> impl Iterator<Item = Mismatch> {
        let (metadata, descriptor) = (&self.metadata, self.descriptor.as_ref());
        let compare =
            |what, stated: Option<u32>, requested: Option<u32>, clash: fn(&u32, &u32) -> bool| {
                let (stated, requested) = stated.zip(requested)?;
                clash(&stated, &requested).then_some(Mismatch { what, stated, requested })
            };
        [
            compare(LANES, metadata.wave_size, descriptor.map(|d| d.wave_size.lanes()), u32::ne),
            compare("VGPRs", metadata.vgprs, descriptor.and_then(|d| d.vgprs), u32::gt),
            compare("SGPRs", metadata.sgprs, descriptor.and_then(|d| d.sgprs), u32::gt),
            compare("bytes of LDS", metadata.lds_bytes, descriptor.map(|d| d.lds_bytes), u32::ne),
            compare(
                "bytes of scratch",
                metadata.scratch_bytes,
                descriptor.map(|d| d.scratch_bytes),
                u32::ne,
            ),
        ]
        .into_iter()
        .flatten()
    }
}

const LANES: &str = "lanes per wave";

impl Mismatch {
    /// Whether it is about the wave size.
    pub fn is_of_wave_size(&self) -> bool {
        self.what == LANES
    }
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { what, stated, requested } = self;
        write!(f, "the metadata states {stated} {what}, but the descriptor has {requested}")
    }
}
