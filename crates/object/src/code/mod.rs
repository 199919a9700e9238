//! From one code object or listing to its kernels.

mod arguments;
mod checksums;
mod descriptor;
pub mod directives;
pub(crate) mod elf;
mod image;
mod kernel;
mod lds;
mod listing;
mod machine_code;
mod metadata;
mod needs;
mod note;
mod object;
mod setup;
pub mod sites;
mod source;
mod surroundings;
pub(crate) mod triton;
mod ttgir;
pub(crate) mod twin;

use std::fmt;

use bytes::Bytes;
use gfxlens_target::{Gpu, TargetId};

use crate::problem::{Fault, Place, Problem, ProblemKind};
pub use arguments::{Argument, ArgumentLists, arguments_of_listing};
pub use checksums::Md5;
pub use descriptor::Descriptor;
pub use image::{CodeSection, FunctionSymbol, Image};
pub use kernel::{Kernel, MAX_TRAP_INSTRUCTIONS, Mismatch};
pub use lds::LdsBuffer;
pub use machine_code::{Frame, FunctionBytes, MachineCode};
pub use metadata::{Metadata, Reservation};
pub use needs::{StackFrame, Undefined};
pub use note::Note;
pub use setup::Setup;
pub use source::{AssemblerOptions, Listing};
pub use surroundings::{ENTRY_ALIGNMENT_BYTES, entry_alignment};
pub use triton::TritonLaunch;
pub use twin::Doubt;

/// What is said of a listing of bare instructions.
pub const NO_DESCRIPTOR: &str =
    "it has instructions, but no kernel descriptor with their registers and LDS";

/// A code object or listing that a walk has found.
#[derive(Clone, Debug)]
pub struct Code {
    /// Where it lies.
    pub place: Place,
    /// Its bytes.
    pub body: Body,
    /// What the JSON beside it says, if Triton compiled it.
    pub triton: Option<Box<TritonLaunch>>,
    /// Why it may not be wanted, if it was found in a folder or archive.
    pub doubt: Option<Doubt>,
}

/// The bytes of a [`Code`].
#[derive(Clone, Debug)]
pub enum Body {
    /// An AMDGPU ELF file.
    Elf(Bytes),
    /// Assembly text.
    Listing(Listing),
}

impl Body {
    /// As the file has them.
    pub fn bytes(&self) -> &Bytes {
        match self {
            Self::Elf(bytes) => bytes,
            Self::Listing(listing) => listing.bytes(),
        }
    }
}

/// What some code was built for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CodeTarget {
    /// A GPU of the table.
    Known(TargetId),
    /// A newer or retired one, under the best name that the file gives.
    Unknown(String),
}

impl CodeTarget {
    /// The GPU, if it is known.
    pub fn gpu(&self) -> Option<&'static Gpu> {
        match self {
            Self::Known(id) => Some(id.gpu()),
            Self::Unknown(_) => None,
        }
    }

    /// Whether the code may load on `device`. With no device, all code does.
    pub fn is_selected_by(&self, device: Option<&TargetId>) -> bool {
        device.is_none_or(
            |device| matches!(self, Self::Known(id) if id.compatibility(device).may_load()),
        )
    }
}

impl fmt::Display for CodeTarget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Known(id) => id.fmt(f),
            Self::Unknown(name) => f.write_str(name),
        }
    }
}

/// The content of a code object or listing.
#[derive(Clone, Debug)]
pub struct Module {
    /// What it was built for.
    pub target: CodeTarget,
    /// The code object version, 2 to 6. A listing need not state it.
    pub version: Option<u32>,
    /// In the order of their descriptors.
    pub kernels: Vec<Kernel>,
    /// The largest of its callable functions, if it is a listing with a dynamic stack that states them.
    pub stack_frame: Option<StackFrame>,
    /// What is amiss without keeping the kernels from being listed.
    pub warnings: Vec<Fault>,
}

impl Module {
    /// Reads a compiler's listing. One that names no target is taken to be for `device`.
    ///
    /// # Errors
    /// If it cannot be followed.
    pub fn of_listing(listing: &Listing, device: Option<&TargetId>) -> Result<Self, Fault> {
        listing::read(listing, device)
    }

    fn new(target: CodeTarget, version: Option<u32>) -> Self {
        Self { target, version, kernels: Vec::new(), stack_frame: None, warnings: Vec::new() }
    }
}

impl Code {
    /// The statement nops that its table lists.
    ///
    /// # Errors
    /// If that is damaged.
    pub fn sites(&self, gpu: Option<&'static Gpu>) -> Result<Vec<sites::Site>, Fault> {
        match &self.body {
            Body::Elf(bytes) => sites::of_elf(bytes),
            Body::Listing(listing) => sites::of_listing(&*listing.program(gpu)?),
        }
    }

    /// Reads the kernels. Those of code that would not load on `device` are left out, and a
    /// listing that names no target is taken to be for `device`.
    ///
    /// # Errors
    /// If the code is damaged, or is a listing that cannot be followed.
    pub fn read(&self, device: Option<&TargetId>) -> Result<Module, Problem> {
        let mut module = match &self.body {
            Body::Elf(bytes) => object::read(bytes, device),
            Body::Listing(listing) => listing::read(listing, device),
        }
        .map_err(|fault| fault.at(&self.place))?;
        if !module.target.is_selected_by(device) {
            return Ok(Module::new(module.target, module.version));
        }
        if let CodeTarget::Unknown(name) = &module.target {
            let reason =
                format!("{name} is not a known GPU, so its kernels are listed without occupancy");
            module.warnings.push(Fault::new(ProblemKind::UnknownGpu, reason));
        }
        if module.kernels.is_empty() && module.warnings.is_empty() {
            let has_code = match &self.body {
                Body::Listing(listing) => listing::has_undescribed_code(listing, &module),
                Body::Elf(_) => false,
            };
            let reason = if has_code { NO_DESCRIPTOR } else { "it holds no kernel" };
            module.warnings.push(Fault::new(ProblemKind::NoKernels, reason));
        }
        Ok(module)
    }
}
