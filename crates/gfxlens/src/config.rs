//! `gfxlens.toml`: what a project has decided to accept.
//!
//! It is a stored format. Later releases may add keys, but read every file that this one reads.

use std::path::{Path, PathBuf};

use gfxlens_target::{Gpu, TargetId};
use serde::{Deserialize, Deserializer, de};

use crate::advise::Kind;
use crate::check::Rule;
use crate::diff::Cause;

/// Far beyond any list of waivers.
const MAX_CONFIG_BYTES: u64 = 16 << 20;

/// The content of a `gfxlens.toml`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Config {
    /// The findings of `check` that are accepted.
    pub waivers: Vec<Waiver>,
    /// The limits that `diff` holds the new kernels to.
    pub budgets: Vec<Budget>,
    /// The regressions of `diff` that are accepted.
    pub diff_waivers: Vec<DiffWaiver>,
    /// The advice that is silenced.
    pub advice_waivers: Vec<AdviceWaiver>,
}

/// Silences the advice that matches all that it states.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct AdviceWaiver {
    /// The kind of advice.
    #[serde(deserialize_with = "kind")]
    pub kind: Kind,
    /// Why it is not followed.
    #[serde(deserialize_with = "reason")]
    pub reason: String,
    /// A pattern for the kernels, as in [`ScanOptions::kernels`](crate::ScanOptions::kernels).
    pub kernel: Option<String>,
    /// The GPU that the code was built for.
    #[serde(default, deserialize_with = "gpu")]
    pub gpu: Option<&'static Gpu>,
    /// The end of the path of its source file.
    pub source_file: Option<String>,
    /// Its line there.
    pub source_line: Option<u32>,
}

impl AdviceWaiver {
    /// For all advice of `kind`.
    pub fn new(kind: Kind, reason: impl Into<String>) -> Self {
        Self {
            kind,
            reason: reason.into(),
            kernel: None,
            gpu: None,
            source_file: None,
            source_line: None,
        }
    }

    pub(crate) fn covers_place(&self, location: &crate::Location) -> bool {
        is_at(location, self.source_file.as_deref(), self.source_line)
    }
}

/// Limits on some kernels. Within a limit a change is accepted, and beyond it the kernel fails.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Budget {
    /// Why the limits are what they are.
    #[serde(deserialize_with = "reason")]
    pub reason: String,
    /// A pattern for the kernels, as in [`ScanOptions::kernels`](crate::ScanOptions::kernels).
    pub kernel: Option<String>,
    /// The GPU that the code was built for.
    #[serde(default, deserialize_with = "gpu")]
    pub gpu: Option<&'static Gpu>,
    /// The least occupancy.
    pub min_waves_per_simd: Option<u32>,
    /// AGPRs included.
    pub max_vgprs: Option<u32>,
    /// Static and dynamic.
    pub max_lds_bytes: Option<u32>,
    /// Spilled VGPRs.
    pub max_vgpr_spills: Option<u32>,
    /// Spilled SGPRs.
    pub max_sgpr_spills: Option<u32>,
    /// For each work-item.
    pub max_scratch_bytes: Option<u32>,
    /// How many more modelled cycles the hot loop may take than before, for the same work.
    pub max_loop_slowdown_percent: Option<u32>,
    /// The causes of [`Cause::OF_CODE`] that fail these kernels.
    #[serde(default, deserialize_with = "deniable")]
    pub deny: Vec<Cause>,
}

/// Accepts one cause of regression in some kernels, whatever its size.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct DiffWaiver {
    /// The cause.
    pub cause: Cause,
    /// Why it is acceptable.
    #[serde(deserialize_with = "reason")]
    pub reason: String,
    /// A pattern for the kernels, as in [`ScanOptions::kernels`](crate::ScanOptions::kernels).
    pub kernel: Option<String>,
    /// The GPU that the code was built for.
    #[serde(default, deserialize_with = "gpu")]
    pub gpu: Option<&'static Gpu>,
}

impl DiffWaiver {
    /// For every kernel.
    pub fn new(cause: Cause, reason: impl Into<String>) -> Self {
        Self { cause, reason: reason.into(), kernel: None, gpu: None }
    }
}

/// Accepts the findings that match all that it states.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Waiver {
    /// The rule.
    #[serde(deserialize_with = "rule")]
    pub rule: Rule,
    /// Why they are acceptable.
    #[serde(deserialize_with = "reason")]
    pub reason: String,
    /// A pattern for the kernel or function, as in [`ScanOptions::kernels`](crate::ScanOptions::kernels).
    pub kernel: Option<String>,
    /// The GPU that the code was built for.
    #[serde(default, deserialize_with = "gpu")]
    pub gpu: Option<&'static Gpu>,
    /// The end of the path of the consumer's source file.
    pub source_file: Option<String>,
    /// The consumer's line in it.
    pub source_line: Option<u32>,
}

/// A `gfxlens.toml` that could not be read. It prints as its file, line and cause.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}: {}{cause}", file.display(), line.map(|line| format!("line {line}: ")).unwrap_or_default())]
pub struct ConfigError {
    file: PathBuf,
    line: Option<usize>,
    cause: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Document {
    #[serde(default)]
    check: CheckTable,
    #[serde(default)]
    diff: DiffTable,
    #[serde(default)]
    advise: AdviseTable,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct AdviseTable {
    waiver: Vec<AdviceWaiver>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct DiffTable {
    budget: Vec<Budget>,
    waiver: Vec<DiffWaiver>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct CheckTable {
    #[serde(default)]
    waiver: Vec<Waiver>,
}

impl Config {
    /// The name that the command line looks for, in the current folder and those above it.
    pub const FILE_NAME: &str = "gfxlens.toml";

    /// Reads the file at `path`.
    ///
    /// # Errors
    /// If it cannot be read, is no TOML, or has an unknown key, rule or GPU, or a waiver without a reason.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, ConfigError> {
        use std::io::Read;
        let error = |line, cause: String| ConfigError { file: path.as_ref().into(), line, cause };
        let mut bytes = Vec::new();
        let file = std::fs::File::open(&path)
            .and_then(|file| file.take(MAX_CONFIG_BYTES + 1).read_to_end(&mut bytes));
        if file.map_err(|cause| error(None, cause.to_string()))? as u64 > MAX_CONFIG_BYTES {
            return Err(error(
                None,
                format!("it is over the limit of {} MiB", MAX_CONFIG_BYTES >> 20),
            ));
        }
        let text = gfxlens_object::text(&bytes);
        let document: Document = toml::from_str(&text).map_err(|cause| {
            let before = cause.span().and_then(|span| text.get(..span.start));
            error(before.map(|before| 1 + before.matches('\n').count()), cause.message().into())
        })?;
        let Document { check, diff, advise } = document;
        Ok(Self {
            waivers: check.waiver,
            budgets: diff.budget,
            diff_waivers: diff.waiver,
            advice_waivers: advise.waiver,
        })
    }
}

impl Waiver {
    /// For every finding of `rule`.
    pub fn new(rule: Rule, reason: impl Into<String>) -> Self {
        Self {
            rule,
            reason: reason.into(),
            kernel: None,
            gpu: None,
            source_file: None,
            source_line: None,
        }
    }

    pub(crate) fn covers_place(&self, location: &crate::Location) -> bool {
        is_at(location, self.source_file.as_deref(), self.source_line)
    }
}

/// Whether `location` has what is given of the end of a path and a line.
fn is_at(location: &crate::Location, file: Option<&str>, line: Option<u32>) -> bool {
    // A binary may have been built on either kind of system.
    let path = |text: &str| PathBuf::from(text.replace('\\', "/").trim_start_matches("./"));
    let is_file =
        |wanted| location.source_file.as_ref().is_some_and(|own| path(own).ends_with(path(wanted)));
    file.is_none_or(is_file) && line.is_none_or(|line| location.source_line == Some(line))
}

fn kind<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Kind, D::Error> {
    let name = String::deserialize(deserializer)?;
    Kind::find(&name).ok_or_else(|| {
        de::Error::custom(format!(
            "there is no kind '{name}'; `gfxlens advise --explain all` lists them"
        ))
    })
}

fn rule<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Rule, D::Error> {
    let name = String::deserialize(deserializer)?;
    Rule::find(&name).ok_or_else(|| {
        de::Error::custom(format!(
            "there is no rule '{name}'; `gfxlens check --explain all` lists them"
        ))
    })
}

fn deniable<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Cause>, D::Error> {
    let names = Vec::<String>::deserialize(deserializer)?;
    names.iter().map(|name| Cause::deniable(name).map_err(de::Error::custom)).collect()
}

fn reason<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    let reason = String::deserialize(deserializer)?;
    if reason.trim().is_empty() {
        Err(de::Error::custom("a waiver needs a reason, and so does a budget"))
    } else {
        Ok(reason)
    }
}

fn gpu<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<&'static Gpu>, D::Error> {
    let target = TargetId::from_user_input(&String::deserialize(deserializer)?)
        .map_err(de::Error::custom)?;
    Ok(Some(target.gpu()))
}
