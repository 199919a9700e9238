//! The result of a sweep.

use std::collections::BTreeMap;
use std::path::Path;

use serde::ser::{Serialize, SerializeMap, Serializer};

use super::{SweepError, Values};
use crate::notice::{Completeness, Notices, Omission};
use crate::scan::KernelRecord;

/// The version of a shortlist's file.
const SHORTLIST_SCHEMA: u32 = 1;

/// The configurations of a kernel, compared.
#[derive(Clone, Debug, Default, serde::Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct SweepReport {
    /// In the order of the configurations. One that has several kernels has a variant for each.
    pub variants: Vec<Variant>,
    /// The places in `variants` of those that are worth measuring, the lowest score first.
    pub shortlist: Vec<usize>,
    /// What kind of figure the score is, and what it leaves out.
    pub model: &'static str,
    /// Those that the code names. A result holds for these alone.
    pub compilers: Vec<String>,
    /// Those of the device.
    pub compute_units: Option<u32>,
    /// The product that they are of, if that was not given.
    pub assumed_product: Option<&'static str>,
    /// Why results were not put into the cache.
    pub not_cached: Vec<String>,
    /// What was not analysed, and warnings.
    #[serde(flatten)]
    pub notices: Notices,
}

/// One configuration. If it has an `error`, the fields of its kernel are all unknown.
#[derive(Clone, Debug, Default, serde::Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Variant {
    /// What sets it apart.
    #[cfg_attr(test, schemars(with = "BTreeMap<String, ValueSchema>"))]
    pub values: Values,
    /// Why it has no kernel.
    pub error: Option<String>,
    /// Modelled, and relative to the lowest. It orders what to measure, and is no ratio of times.
    pub score: Option<f64>,
    /// Whether it is in the lowest quarter of the scores, or among the lowest five.
    pub shortlisted: bool,
    /// Why a kernel has no score.
    pub not_scored: Option<String>,
    /// The place of the first variant that has the same instructions and resources.
    pub same_code_as: Option<usize>,
    /// Whether its code came from a cache.
    pub cached: bool,
    /// Those of its launch.
    pub workgroups: Option<u64>,
    /// The share of the device's places for workgroups that the last round takes, from 0 to 1.
    pub last_round_fill: Option<f64>,
    /// The loop with the most matrix instructions, or else the longest innermost one.
    pub main_loop: Option<MainLoop>,
    /// Its record of `scan`.
    #[serde(flatten, serialize_with = "fields_or_nulls")]
    #[cfg_attr(test, schemars(with = "KernelRecord"))]
    pub kernel: Option<KernelRecord>,
}

/// One way round a kernel's main loop, for one wave.
#[derive(Clone, Debug, Default, serde::Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct MainLoop {
    /// That of its header, as in `timeline`.
    pub label: String,
    /// All on that way.
    pub instructions: usize,
    /// Those by class, as in `show --mix`.
    pub classes: BTreeMap<&'static str, usize>,
    /// Its stores and reloads of spilled VGPRs.
    pub spill_accesses: usize,
    /// How many iterations of the source it does at once.
    pub unroll_factor: Option<u64>,
}

#[cfg(test)]
#[derive(schemars::JsonSchema)]
#[schemars(inline, untagged)]
#[expect(dead_code, reason = "it describes a type of another crate")]
enum ValueSchema {
    Flag(bool),
    Integer(i64),
    Real(f64),
    Text(String),
}

fn fields_or_nulls<S: Serializer>(
    kernel: &Option<KernelRecord>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    if let Some(kernel) = kernel {
        return kernel.serialize(serializer);
    }
    let mut map = serializer.serialize_map(None)?;
    KernelRecord::default().try_for_each_cell(|name, _| map.serialize_entry(name, &()))?;
    map.end()
}

impl Variant {
    /// Whether it has a kernel, and nothing shows that this cannot be launched.
    pub fn may_launch(&self) -> bool {
        self.kernel.as_ref().is_some_and(|kernel| kernel.workgroups_per_unit != Some(0))
    }
}

impl SweepReport {
    /// The shortlist, and after it the variants that may launch but have no score, which nothing rules out.
    pub fn worth_measuring(&self) -> Vec<usize> {
        let is_open =
            |&at: &usize| self.variants[at].score.is_none() && self.variants[at].may_launch();
        self.shortlist.iter().copied().chain((0..self.variants.len()).filter(is_open)).collect()
    }

    /// Writes the values of [`Self::worth_measuring`] as JSON, whole or not at all.
    ///
    /// # Errors
    /// If no variant has a score, or the file cannot be written.
    pub fn save_shortlist(&self, path: &Path) -> Result<(), SweepError> {
        let failed = |cause: &dyn std::fmt::Display| {
            SweepError(format!("{} is not written: {cause}", path.display()))
        };
        if self.shortlist.is_empty() {
            return Err(failed(&"no variant has a score"));
        }
        let line = |at: usize| serde_json::to_string(&self.variants[at].values);
        let lines: Result<Vec<_>, _> = self.worth_measuring().into_iter().map(line).collect();
        let lines = lines.map_err(|error| failed(&error))?.join(",\n");
        let text = format!("{{\"schema\":{SHORTLIST_SCHEMA},\"shortlist\":[\n{lines}\n]}}\n");
        gfxlens_rewrite::save(path, text.as_bytes()).map_err(|error| failed(&error))
    }
}

impl Completeness for SweepReport {
    fn omissions(&self) -> Vec<Omission> {
        let mut omissions = self.notices.omissions();
        if self.variants.iter().all(|variant| variant.kernel.is_none()) {
            let first = self.variants.iter().find_map(|variant| variant.error.as_deref());
            let cause = first.map(|error| format!("; the first: {error}")).unwrap_or_default();
            omissions.push(Omission::Undecided(format!("no configuration gave a kernel{cause}")));
        }
        omissions
    }
}
