//! `instrument`: reserved registers and statement nops for a listing that is there already.

use std::sync::Arc;

use gfxlens_rewrite::instrument::{self as rewrite, Refusal, Request, Requests};
use serde::Serialize;

use crate::one_module::OneModule;
pub use crate::one_module::{RewriteError, RewriteErrorKind};
use crate::read::{Input, ReadOptions};

/// What every kernel is to get.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct InstrumentOptions {
    /// How to read the listing.
    pub read: ReadOptions,
    /// Whether each statement gets a nop before it and one after it.
    pub insert_nops: bool,
    /// The VGPRs to reserve.
    pub reserved_vgprs: u32,
    /// The SGPRs to reserve.
    pub reserved_sgprs: u32,
    /// Whether to refuse a reservation that costs a wave.
    pub keep_occupancy: bool,
}

/// What a kernel was given.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct InstrumentedKernel {
    /// Its mangled name.
    pub name: Arc<str>,
    /// The number of the first reserved VGPR, if there are any.
    pub reserved_vgpr_first: Option<u32>,
    /// The number of the first reserved SGPR, if there are any.
    pub reserved_sgpr_first: Option<u32>,
    /// The nops in its own code.
    pub sites: usize,
    /// The size that it requires, or else at most 256.
    pub workgroup_size: u32,
    /// At that size, without the reservation.
    pub waves_per_simd_before: f64,
    /// At that size, with it.
    pub waves_per_simd: f64,
}

/// The result of `instrument`.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Instrumented {
    /// The new listing.
    #[serde(skip)]
    pub listing: Vec<u8>,
    /// In the order of their descriptors.
    pub kernels: Vec<InstrumentedKernel>,
    /// The nops in all kernels and functions.
    pub sites: usize,
    /// Those that got no nops, since they have no `.loc` directives.
    #[serde(skip)]
    pub functions_without_lines: Vec<String>,
}

/// Does to a listing what `gfxlens cc` does while it compiles.
///
/// # Errors
/// If the input is not one listing, or only compiling again could give a kernel what is asked.
pub fn instrument(
    input: &Input,
    options: &InstrumentOptions,
) -> Result<Instrumented, RewriteError> {
    let one = OneModule::read(input, &options.read)?;
    let fail = |cause: &str| one.error(RewriteErrorKind::Refused, cause);
    let source = one.listing()?;
    if one.module.kernels.is_empty() {
        return Err(one.error(RewriteErrorKind::NoKernel, "it has no kernel descriptor"));
    }
    let requests = Requests {
        options: Request {
            nops: options.insert_nops,
            vgprs: options.reserved_vgprs,
            sgprs: options.reserved_sgprs,
            ..Request::default()
        },
        keeps_occupancy: options.keep_occupancy,
        dynamic_lds_bytes: one.code.triton.as_ref().map_or(0, |launch| launch.dynamic_lds_bytes),
        ..Requests::default()
    };
    let done =
        rewrite::instrument(&source, &one.module, &requests).map_err(|refusal| match refusal {
            Refusal::Impossible(cause) | Refusal::Undefined(cause) => fail(&cause),
            Refusal::NoRoom(shortages) => {
                let each = shortages.iter().map(|each| {
                    format!("cannot reserve registers in kernel '{}': {}", each.kernel, each.cause)
                });
                fail(&format!(
                    "{}. Only compiling again can make room",
                    each.collect::<Vec<_>>().join("; ")
                ))
            }
        })?;
    if options.insert_nops && done.sites == 0 {
        return Err(fail(
            "it has no .loc directives, so its statements are not known. Compile with -gline-tables-only",
        ));
    }
    let record = |granted: rewrite::Granted| InstrumentedKernel {
        name: granted.name.into(),
        reserved_vgpr_first: granted.vgprs.min(),
        reserved_sgpr_first: granted.sgprs.min(),
        sites: granted.sites,
        workgroup_size: granted.workgroup_size,
        waves_per_simd_before: granted.waves_per_simd[0],
        waves_per_simd: granted.waves_per_simd[1],
    };
    Ok(Instrumented {
        listing: done.text,
        kernels: done.kernels.into_iter().map(record).collect(),
        sites: done.sites,
        functions_without_lines: done.functions_without_lines,
    })
}
