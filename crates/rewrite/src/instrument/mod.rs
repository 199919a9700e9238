//! Room for tools in a listing: reserved registers, and a nop on either side of each statement.
//!
//! It works on statements and not on decoded instructions, so it serves every GPU that has a listing.

mod counts;
mod nops;
mod outline;
mod raise;
mod reserve;
mod runs;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use gfxlens_asm::Error;
use gfxlens_object::{Listing, Module};

use crate::{Edit, apply};
use outline::Outline;
pub use raise::VgprCounts;

/// What one kernel asks for. A count of 0 is no request.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Request {
    /// `amdgpu_tools_insert_nops`.
    pub nops: bool,
    /// `amdgpu_tools_num_reserved_vgpr`.
    pub vgprs: u32,
    /// `amdgpu_tools_num_reserved_sgpr`.
    pub sgprs: u32,
    /// The least of its `amdgpu_waves_per_eu`, which a reservation must respect.
    pub min_waves_per_simd: u32,
}

impl Request {
    /// Whether it asks for nothing.
    pub fn is_empty(self) -> bool {
        !self.nops && self.vgprs == 0 && self.sgprs == 0
    }

    /// Each of the three `options` that is given takes precedence.
    pub fn under(self, options: Self) -> Self {
        let choose = |option, own| if option > 0 { option } else { own };
        Self {
            nops: self.nops | options.nops,
            vgprs: choose(options.vgprs, self.vgprs),
            sgprs: choose(options.sgprs, self.sgprs),
            ..self
        }
    }
}

/// What to do to a listing.
#[derive(Clone, Debug, Default)]
pub struct Requests {
    /// For every kernel. Its nops are for every function.
    pub options: Request,
    /// The attributes, by the kernel's symbol.
    pub by_kernel: BTreeMap<String, Request>,
    /// Whether a reservation may not cost a wave.
    pub keeps_occupancy: bool,
    /// The LDS that the launch adds, if that is known.
    pub dynamic_lds_bytes: u32,
    /// Whether the line directives were only compiled in to find the statements, and are to go.
    pub strips_lines: bool,
    /// The symbols that are known to be no functions. A listing does not tell of an undefined one.
    pub variables: BTreeSet<String>,
    /// The VGPRs and SGPRs of each kernel's descriptor before any cap. They give the waves that it had.
    pub uncapped: BTreeMap<String, [Option<u32>; 2]>,
}

impl Requests {
    /// Those of the kernel `name`.
    pub fn of(&self, name: &str) -> Request {
        self.by_kernel.get(name).copied().unwrap_or_default().under(self.options)
    }

    /// Whether any asks for nops.
    pub fn has_nops(&self) -> bool {
        self.options.nops || self.by_kernel.values().any(|request| request.nops)
    }

    /// Whether none asks for anything.
    pub fn is_empty(&self) -> bool {
        self.options.is_empty() && self.by_kernel.values().all(|request| request.is_empty())
    }
}

/// What a kernel was given.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Granted {
    /// Its symbol.
    pub name: String,
    /// The reserved VGPRs.
    pub vgprs: Range<u32>,
    /// The reserved SGPRs.
    pub sgprs: Range<u32>,
    /// The nops in its own code.
    pub sites: usize,
    /// Its waves per SIMD before and after, at the workgroup size that follows.
    pub waves_per_simd: [f64; 2],
    /// The size that it requires, or else one wave for each SIMD.
    pub workgroup_size: u32,
}

/// A listing with its reservations and nops.
#[derive(Clone, Debug)]
pub struct Instrumented {
    /// The new text.
    pub text: Vec<u8>,
    /// In the order of their descriptors.
    pub kernels: Vec<Granted>,
    /// The nops in all functions.
    pub sites: usize,
    /// Those that were to get nops but have no source lines, except the compiler's own.
    pub functions_without_lines: Vec<String>,
}

/// A kernel that uses too many registers to leave room for its reservation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Shortage {
    /// Its symbol.
    pub kernel: String,
    /// It and every function that it reaches.
    pub functions: Vec<String>,
    /// The attributes with which LLVM's allocator would leave room.
    pub caps: Vec<(&'static str, u32)>,
    /// In words.
    pub cause: String,
}

/// Why a listing was not instrumented.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// With the cause, and the kernel or line.
    Impossible(String),
    /// A kernel may call a symbol that is neither defined nor one of [`Requests::variables`].
    Undefined(String),
    /// Only compiling again could make room.
    NoRoom(Vec<Shortage>),
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self::Impossible(error.to_string())
    }
}

/// `module` is what was read from `bytes`.
///
/// # Errors
/// If a request cannot be met. Nothing is done then.
pub fn instrument(
    listing: &Listing,
    module: &Module,
    requests: &Requests,
) -> Result<Instrumented, Refusal> {
    let gpu = module
        .target
        .gpu()
        .ok_or_else(|| Refusal::Impossible(format!("{} is not a known GPU", module.target)))?;
    let program = listing.program(Some(gpu))?;
    let outline = Outline::new(&program)?;

    let (mut edits, mut kernels, mut shortages): (Vec<Edit>, _, _) =
        (Vec::new(), Vec::new(), Vec::new());
    let mut has_nops = vec![requests.options.nops; outline.functions.len()];
    for kernel in &module.kernels {
        let request = requests.of(kernel.function());
        if request.nops && !requests.options.nops {
            outline
                .reached_by(kernel.function())
                .into_iter()
                .for_each(|index| has_nops[index] = true);
        }
        match reserve::reserve(&outline, module, kernel, request, requests) {
            Ok((granted, own)) => {
                kernels.push(granted);
                edits.extend(own);
            }
            Err(Refusal::NoRoom(own)) => shortages.extend(own),
            Err(refusal) => return Err(refusal),
        }
    }
    if !shortages.is_empty() {
        return Err(Refusal::NoRoom(shortages));
    }
    let counts = nops::insert(&outline, &has_nops, requests.strips_lines, &mut edits)?;
    for granted in &mut kernels {
        granted.sites = outline.index_of(&granted.name).map_or(0, |index| counts[index]);
    }
    let functions_without_lines = (outline.functions.iter().zip(has_nops))
        .filter(|(function, has_nops)| *has_nops && nops::lacks_lines(&outline, function))
        .map(|(function, _)| function.name.into())
        .collect();
    Ok(Instrumented {
        text: apply(listing.bytes(), &edits),
        kernels,
        sites: counts.iter().sum(),
        functions_without_lines,
    })
}
