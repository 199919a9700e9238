//! The statement nops that `cc` or `instrument` has left for tools.

use std::sync::Arc;

use serde::Serialize;

use super::{ModuleScan, ScanOptions, ScanSummary, push_to, scan_modules};
use crate::notice::Notice;
use crate::read::Input;
use crate::sources::Location;

/// A nop that a tool may patch.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct SiteRecord {
    /// The file, starting with the path that was given.
    pub file: Arc<str>,
    /// The name inside an archive.
    pub member: Option<Arc<str>>,
    /// Which bundle of the file or member, counted from 0.
    pub bundle: u32,
    /// What the code was built for.
    pub target: Arc<str>,
    /// The mangled name of its kernel or function.
    pub name: Arc<str>,
    /// Where it stands, and the line of its statement.
    #[serde(flatten)]
    pub location: Location,
    /// `before` or `after` that statement.
    pub kind: &'static str,
}

/// The sites of the inputs.
#[derive(Clone, Debug, Default, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct SitesReport {
    /// In the order of [`scan`](crate::scan()).
    pub sites: Vec<SiteRecord>,
    /// What was read, and what was not analysed.
    #[serde(flatten)]
    pub summary: ScanSummary,
}

/// All the records of [`sites()`] at once.
pub fn collect_sites(inputs: &[Input], options: &ScanOptions) -> SitesReport {
    let mut found = Vec::new();
    let Ok(summary) = sites(inputs, options, push_to(&mut found));
    SitesReport { sites: found, summary }
}

/// Hands `sink` each site in `inputs`, in the order of [`scan`](crate::scan()).
///
/// # Errors
/// The first error of `sink`, which ends the run.
pub fn sites<E>(
    inputs: &[Input],
    options: &ScanOptions,
    sink: impl FnMut(SiteRecord) -> Result<(), E>,
) -> Result<ScanSummary, E> {
    let mut summary = ScanSummary::default();
    sites_into(inputs, options, &mut summary, sink)?;
    Ok(summary)
}

pub(crate) fn sites_into<E>(
    inputs: &[Input],
    options: &ScanOptions,
    summary: &mut ScanSummary,
    mut sink: impl FnMut(SiteRecord) -> Result<(), E>,
) -> Result<(), E> {
    let read = |module: &mut ModuleScan<'_>, kernels| {
        module.records(kernels).for_each(drop);
        let place = &module.code.place;
        let sites = module.code.sites(module.built_for).unwrap_or_else(|fault| {
            module.notices.push(Notice::of(fault.at(place)));
            Vec::new()
        });
        let selected = sites
            .into_iter()
            .filter(|site| module.is_named_by(&options.kernels, &site.function, None));
        let records = selected.map(|site| SiteRecord {
            file: place.file.clone(),
            member: place.member.clone(),
            bundle: place.bundle,
            target: module.target.clone(),
            name: site.function.into(),
            location: Location {
                listing_line: site.listing_line,
                address: site.address,
                source_file: site.file.map(Arc::from),
                source_line: Some(site.line),
                source_md5: None,
            },
            kind: if site.is_after { "after" } else { "before" },
        });
        records.collect::<Vec<_>>()
    };
    scan_modules(inputs, options, summary, read, |records| {
        records.into_iter().try_for_each(&mut sink)
    })
}
