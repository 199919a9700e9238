//! `scan --format baseline`: what `diff` needs of a build, and no more.
//!
//! It is a stored format: JSON with one kernel on a line, sorted by file, target and name. A line is a list
//! of values whose names stand once, in `columns`, and it stops after its last value that is not `null`.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::Arc;

use gfxlens_object::Kernel;
use serde::Deserialize;
use serde::de::value::MapDeserializer;
use serde_json::{Value, json};

use super::facts::{self, Facts};
use super::side::Kind;
use crate::functions::{Walk, analyse_each};
use crate::notice::NoticeKind;
use crate::read::Input;
use crate::scan::saved::{self, Counts, Saved, SavedKernel};
use crate::scan::{KernelRecord, ModuleScan, ScanOptions, ScanSummary, scan_modules};
use crate::words::text::is_unprintable;

/// It changes only when a reader of the old format could misread the new.
const VERSION: u32 = 1;
const MARK: &str = "kernels";
const GFXLENS_VERSION: &str = env!("CARGO_PKG_VERSION");

/// Fields of [`KernelRecord`] and of [`Facts`]. Those that most kernels lack come last.
const COLUMNS: &str = "name vgprs agprs sgprs vgpr_spills sgpr_spills lds_bytes scratch_bytes dynamic_stack \
    wave_size max_workgroup_size vgprs_requested sgprs_requested lds_bytes_requested scratch_bytes_requested \
    wave_size_requested accum_offset cu_mode workgroup_size workgroup_size_source code_object_version \
    symbol_bytes stub code_crc peak_live_vgprs loop_instructions loop_place loop_work loop_cycles \
    loop_cycles_resident idioms lds_read_conflicts lds_write_conflicts has_unknown_lds_accesses \
    spill_code_in_loops modelled_on triton_hash dynamic_lds_bytes num_warps num_stages \
    num_ctas waves_per_eu triton_tiles measured_workgroup_size measured_dynamic_lds_bytes";

/// The file, member and target of a group.
type Place = (Arc<str>, Option<Arc<str>>, Arc<str>);

/// What [`diff`](crate::diff()) needs of a build.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Baseline {
    /// The file's content.
    pub text: String,
    /// What was read, and what was not.
    pub summary: ScanSummary,
}

/// The baseline of `inputs`: the resources of each kernel, and the facts of its code.
pub fn baseline(inputs: &[Input], options: &ScanOptions) -> Baseline {
    let mut summary = ScanSummary::default();
    Baseline { text: baseline_into(inputs, options, &mut summary, |_| {}), summary }
}

/// Calls `count` with each kernel.
pub(crate) fn baseline_into(
    inputs: &[Input],
    options: &ScanOptions,
    summary: &mut ScanSummary,
    count: impl Fn(&KernelRecord) + Sync,
) -> String {
    let read = |module: &mut ModuleScan<'_>, kernels: Vec<Kernel>| {
        if kernels.is_empty() {
            return Vec::new();
        }
        let crc = facts::crcs(module);
        let lines = analyse_each(module, kernels, Walk::Kernels, |visit| {
            count(visit.record);
            let facts = Facts { code_crc: crc(&visit.entry.symbol), ..Facts::of(visit) };
            let KernelRecord { file, member, target, .. } = &**visit.record;
            ((file.clone(), member.clone(), target.clone()), line(visit.record, &facts))
        });
        // Such a kernel has its counts, and `diff` says that its code was not compared.
        let is_stopped = module.is_stopped();
        module.notices.retain(|notice| notice.kind != NoticeKind::Undecoded || is_stopped);
        lines.kernels
    };
    let mut groups: BTreeMap<_, Vec<String>> = BTreeMap::new();
    let Ok(()) = scan_modules(inputs, options, summary, read, |lines| {
        lines.into_iter().for_each(|(group, line)| groups.entry(group).or_default().push(line));
        Ok::<(), Infallible>(())
    });
    let group = |((file, member, target), mut lines): (Place, Vec<String>)| {
        lines.sort_unstable();
        let [file, member, target] = [json!(file), json!(member), json!(target)];
        format!(
            "{{\"file\":{file},\"member\":{member},\"target\":{target},\"kernels\":[\n{}\n]}}",
            lines.join(",\n")
        )
    };
    let failures: Vec<_> =
        summary.notices.skipped.iter().filter(|each| each.kind.is_failure()).collect();
    let counts = json!({
        "code_objects": summary.code_objects,
        "kernels_read": summary.kernels_read,
        "other_targets": summary.other_targets,
        "skipped": failures,
    });
    let text = format!(
        "{{\"gfxlens_baseline\":\"{MARK}\",\"version\":{VERSION},\"gfxlens_version\":\"{GFXLENS_VERSION}\",\n\
         \"scan\":{counts},\n\"columns\":{},\n\"groups\":[\n{}\n]}}\n",
        json!(Vec::from_iter(COLUMNS.split(' '))),
        groups.into_iter().map(group).collect::<Vec<_>>().join(",\n")
    );
    // JSON escapes the controls below the space only; a terminal acts on more.
    text.chars().fold(String::with_capacity(text.len()), |mut safe, c| {
        match c > ' ' && is_unprintable(c) {
            true => safe.push_str(&format!("\\u{:04x}", u32::from(c))),
            false => safe.push(c),
        }
        safe
    })
}

fn line(kernel: &KernelRecord, facts: &Facts) -> String {
    let (mut record, mut facts) = (json!(kernel), json!(facts));
    let take = |column| {
        facts.get_mut(column).or(record.get_mut(column)).map(Value::take).unwrap_or_default()
    };
    let mut values: Vec<Value> = COLUMNS.split(' ').map(take).collect();
    values.truncate(values.iter().rposition(|value| !value.is_null()).map_or(0, |last| last + 1));
    Value::from(values).to_string()
}

#[derive(Deserialize)]
struct Header {
    gfxlens_baseline: String,
    version: Value,
}

#[derive(Deserialize)]
struct Document {
    gfxlens_version: String,
    scan: Counts,
    columns: Vec<String>,
    groups: Vec<Group>,
}

#[derive(Deserialize)]
struct Group {
    file: Value,
    member: Value,
    target: Value,
    kernels: Vec<Vec<Value>>,
}

/// `None` if `text` does not claim to be a baseline.
pub(super) fn open(
    text: &str,
    options: &ScanOptions,
) -> Option<Result<(Kind, Saved<Facts>), String>> {
    // In a saved scan, such a text could only stand inside a string, with its quotes escaped.
    text.contains("\"gfxlens_baseline\":").then(|| parse(text, options))
}

fn parse(text: &str, options: &ScanOptions) -> Result<(Kind, Saved<Facts>), String> {
    let damaged = |error: serde_json::Error| format!("the baseline is damaged: {error}");
    let Header { gfxlens_baseline, version } = serde_json::from_str(text).map_err(damaged)?;
    if gfxlens_baseline != MARK {
        return Err(
            "it is a baseline of `check`; `scan --format baseline` writes one for `diff`".into()
        );
    }
    if version != VERSION {
        return Err(format!("its version is {version}, and this release reads {VERSION}"));
    }
    let Document { gfxlens_version, scan, columns, groups } =
        serde_json::from_str(text).map_err(damaged)?;
    let is_foreign = gfxlens_version != GFXLENS_VERSION;
    let mut kernels = Vec::new();
    for Group { file, member, target, kernels: lines } in &groups {
        for (number, values) in (1..).zip(lines) {
            let fields = || {
                let place = [("file", file), ("member", member), ("target", target)];
                MapDeserializer::new(columns.iter().map(String::as_str).zip(values).chain(place))
            };
            let both = SavedKernel::deserialize(fields())
                .and_then(|kernel| Ok((kernel, Facts::deserialize(fields())?)));
            let (kernel, mut facts) = both.map_err(|error| {
                format!("{}, in kernel {number} of {file} for {target}", damaged(error))
            })?;
            if is_foreign {
                facts.forget_models();
            }
            kernels.push((kernel, facts));
        }
    }
    let kind = if is_foreign { Kind::ForeignBaseline } else { Kind::Baseline };
    Ok((kind, saved::restore(kernels, scan, options)))
}
