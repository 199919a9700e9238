//! `targets`: which GPUs do the inputs hold code for, and does it load on a given one?

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::Arc;

use gfxlens_object::{Code, CodeTarget, Place, Wrapper};
use gfxlens_target::{Compatibility, TargetId};
use serde::Serialize;

use crate::notice::{Completeness, Notice, NoticeKind, Notices, Omission};
use crate::read::{Input, ReadOptions};
use crate::words::needs;

/// The code that one file, or one member of an archive, holds for one target.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct TargetRecord {
    /// The file, starting with the path that was given.
    pub file: Arc<str>,
    /// The name inside an archive.
    pub member: Option<Arc<str>>,
    /// The target ID.
    pub target: String,
    /// Its code objects or listings.
    pub code_objects: usize,
    /// Their kernels.
    pub kernels: usize,
    /// Whether it may load on the GPU that was asked about.
    pub loads: Option<bool>,
    /// The functions that the linker has left undefined. A code object with one does not load.
    pub undefined_symbols: Vec<String>,
    /// Whether a kernel asks for a hostcall buffer.
    pub needs_hostcall: bool,
    /// The highest version of its code objects.
    pub code_object_version: Option<u32>,
}

/// Whether an input has code for a GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Loads {
    /// It has.
    Yes,
    /// Only some bundles of a library have, so the kernels of the others would fail to launch.
    Partly,
    /// It has none.
    No,
    /// That rests on something that was not analysed.
    Unknown,
}

/// The verdict on one input.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Answer {
    /// The input, as it was given.
    pub input: String,
    /// The verdict.
    pub loads: Loads,
    /// Its grounds, in sentences.
    pub reasons: Vec<String>,
}

/// What [`targets`] found.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct TargetsReport {
    /// In the order of the files.
    pub targets: Vec<TargetRecord>,
    /// One for each input, if a GPU was asked about.
    pub answers: Vec<Answer>,
    /// What was not analysed, and warnings.
    #[serde(flatten)]
    pub notices: Notices,
}

impl Completeness for TargetsReport {
    fn omissions(&self) -> Vec<Omission> {
        let mut omissions = match self.targets.iter().any(|record| record.kernels > 0) {
            true => self.notices.omissions(),
            false => self.notices.omissions_without_kernels(),
        };
        let open = self.answers.iter().filter(|answer| answer.loads == Loads::Unknown);
        omissions.extend(open.map(|Answer { input, reasons, .. }| {
            Omission::Undecided(format!(
                "{input}: cannot tell whether it loads. {}",
                reasons.join(" ")
            ))
        }));
        omissions
    }
}

struct Found {
    place: Place,
    target: CodeTarget,
    kernels: usize,
    undefined_symbols: Vec<String>,
    needs_hostcall: bool,
    version: Option<u32>,
}

impl Found {
    fn is_in_same_file(&self, other: &Self) -> bool {
        let key = |found: &Self| {
            (found.place.input, found.place.file.clone(), found.place.member.clone())
        };
        key(self) == key(other)
    }

    /// The file, or the static archive that it is a member of.
    fn program(&self) -> (&str, Option<&str>) {
        let member = self.place.member.as_deref();
        let archive = || member?.rsplit_once('!').map(|(archive, _)| archive);
        (&self.place.file, if self.place.is_in_static_archive { archive() } else { member })
    }
}

/// Lists the targets in `inputs`. With `options.gpu`, also says whether each input loads there.
pub fn targets(inputs: &[Input], options: &ReadOptions) -> TargetsReport {
    let device = options.gpu.as_ref();
    let visit = |code: Code| {
        // The device must not hide the other targets.
        let module = code.read(None).map_err(|mut problem| {
            if device.is_some() && code.read(device).is_ok() {
                problem.reason = "the listing names no GPU, so only an assembler can tell".into();
            }
            problem
        })?;
        let undefined = code.undefined_symbols().into_iter().filter(|symbol| !symbol.is_variable);
        Ok((
            Found {
                kernels: module.kernels.len(),
                target: module.target,
                undefined_symbols: undefined.map(|symbol| symbol.name).collect(),
                needs_hostcall: code.needs_hostcall(),
                version: module.version,
                place: code.place,
            },
            module.warnings,
        ))
    };
    let mut report = TargetsReport::default();
    let mut all = Vec::new();
    // A listing of bare instructions is for no GPU in particular.
    let options = ReadOptions { gpu: None, ..options.clone() };
    let Ok(()) = options.walk(inputs, visit, |result| {
        match result {
            Ok((found, faults)) => {
                faults
                    .into_iter()
                    .for_each(|fault| report.notices.push(Notice::of(fault.at(&found.place))));
                all.push(found);
            }
            Err(problem) => report.notices.push(Notice::of(problem)),
        }
        Ok::<(), Infallible>(())
    });

    for file in all.chunk_by(Found::is_in_same_file) {
        let mut by_target = BTreeMap::new();
        for found @ Found { place, target, kernels, .. } in file {
            let record = by_target.entry(target.to_string()).or_insert_with(|| TargetRecord {
                file: place.file.clone(),
                member: place.member.clone(),
                target: target.to_string(),
                code_objects: 0,
                kernels: 0,
                loads: device.map(|_| false),
                undefined_symbols: Vec::new(),
                needs_hostcall: false,
                code_object_version: None,
            });
            record.loads = record.loads.map(|loads| {
                loads || (target.is_selected_by(device) && found.undefined_symbols.is_empty())
            });
            record.undefined_symbols.extend_from_slice(&found.undefined_symbols);
            record.needs_hostcall |= found.needs_hostcall;
            record.code_object_version = record.code_object_version.max(found.version);
            record.code_objects += 1;
            record.kernels += kernels;
        }
        for mut record in by_target.into_values() {
            record.undefined_symbols.sort_unstable();
            record.undefined_symbols.dedup();
            report.targets.push(record);
        }
    }
    if let Some(device) = device {
        for (index, input) in inputs.iter().enumerate() {
            let start = all.partition_point(|found| found.place.input < index);
            let end = all.partition_point(|found| found.place.input <= index);
            let skipped =
                report.notices.skipped.iter().filter(|notice| notice.place.input == index);
            let (loads, reasons) = judge(&all[start..end], &skipped.collect::<Vec<_>>(), device);
            report.answers.push(Answer { input: input.name(), loads, reasons });
        }
    }
    report
}

fn judge(all: &[Found], skipped: &[&Notice], device: &TargetId) -> (Loads, Vec<String>) {
    let fits = |found: &Found| found.target.is_selected_by(Some(device));
    let is_open = |notice: &&&Notice| may_hold_code_for(notice, device);
    let open = skipped.iter().find(is_open).map(|notice| format!("Not analysed: {notice}."));

    if !all.iter().any(|found| fits(found) && found.kernels > 0) {
        if open.is_some() || all.iter().all(|found| found.kernels == 0) {
            return (
                Loads::Unknown,
                vec![open.unwrap_or("It holds no machine code for any GPU.".into())],
            );
        }
        return (Loads::No, reasons_for_no(all, device));
    }

    let mut reasons = reasons_for_yes(all, device);
    let mut loads = Loads::Yes;
    let mut fitting = all.iter().filter(|found| fits(found) && found.kernels > 0);
    let unlinked: Vec<_> =
        fitting.clone().filter(|found| !found.undefined_symbols.is_empty()).collect();
    if let Some(first) = unlinked.first() {
        loads = if fitting.all(|found| !found.undefined_symbols.is_empty()) {
            Loads::No
        } else {
            Loads::Partly
        };
        let others = (unlinked.len() > 1).then(|| format!(", nor do {} more", unlinked.len() - 1));
        let cause = needs::undefined(&first.undefined_symbols);
        reasons.push(format!(
            "{cause}, so {} does not load{}.",
            first.place,
            others.unwrap_or_default()
        ));
    }
    let mut files_without = Vec::new();
    // Loose code objects are alternatives to each other, but each bundle is a part of its program.
    for file in all
        .chunk_by(|a, b| a.program() == b.program())
        .filter(|file| file[0].place.wrapper == Wrapper::Bundle)
    {
        let bundles =
            file.chunk_by(|a, b| a.is_in_same_file(b) && a.place.bundle == b.place.bundle);
        let lacks = |bundle: &&[Found]| {
            !bundle.iter().any(fits) && bundle.iter().any(|found| found.kernels > 0)
        };
        let (total, lacking, name) = (
            bundles.clone().count(),
            bundles.filter(lacks).count(),
            file[0].program().1.unwrap_or(&file[0].place.file),
        );
        if lacking > 0 && file.iter().any(fits) {
            loads = if loads == Loads::No { loads } else { Loads::Partly };
            reasons.push(format!("{name} has no code for it in {lacking} of {total} bundles; their kernels would fail to launch."));
        } else if lacking > 0 {
            files_without.push(name);
        }
    }
    if let [first, rest @ ..] = files_without.as_slice() {
        let others =
            if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
        reasons.push(format!("Files with code for other GPUs only: {first}{others}."));
    }
    let failure = skipped.iter().find(|notice| notice.kind.is_failure());
    if let Some(failure) = failure.filter(|_| loads == Loads::Yes || open.is_some()) {
        reasons.push(format!("Not analysed: {failure}."));
        loads = Loads::Unknown;
    } else if let Some(open) = open.filter(|_| loads == Loads::Partly) {
        reasons.push(open);
        loads = Loads::Unknown;
    }
    (loads, reasons)
}

fn may_hold_code_for(notice: &Notice, device: &TargetId) -> bool {
    let target = notice.target.as_deref().and_then(|target| target.parse::<TargetId>().ok());
    let is_elsewhere = target.is_some_and(|target| !target.compatibility(device).may_load());
    !is_elsewhere && !matches!(notice.kind, NoticeKind::UnknownGpu | NoticeKind::Graphics)
}

/// The distinct known targets, each with its compatibility.
fn verdicts(all: &[Found], device: &TargetId) -> BTreeMap<String, (TargetId, Compatibility)> {
    let known =
        all.iter().filter(|found| found.kernels > 0).filter_map(|found| match found.target {
            CodeTarget::Known(id) => Some((id.to_string(), (id, id.compatibility(device)))),
            CodeTarget::Unknown(_) => None,
        });
    known.collect()
}

fn reasons_for_yes(all: &[Found], device: &TargetId) -> Vec<String> {
    let mut fitting = verdicts(all, device);
    fitting.retain(|_, (_, verdict)| verdict.may_load());
    let names: Vec<_> = fitting.keys().map(String::as_str).collect();
    let mut reasons = vec![format!("It has code for {}.", names.join(", "))];
    if fitting.values().all(|(id, _)| id.gpu().is_generic()) {
        reasons.push("That needs a runtime which supports generic targets.".into());
    }
    if fitting.values().all(|(_, verdict)| *verdict == Compatibility::DependsOnDevice) {
        reasons.push(format!(
            "The device's settings must match; name them to be sure, as in --gpu {}.",
            names[0]
        ));
    }
    let loading = || all.iter().filter(|found| found.target.is_selected_by(Some(device)));
    let version = loading().filter_map(|found| found.version).max();
    reasons.extend(version.and_then(needs::rocm_release).map(String::from));
    reasons.extend(loading().any(|found| found.needs_hostcall).then(|| needs::HOSTCALL.into()));
    reasons
}

fn reasons_for_no(all: &[Found], device: &TargetId) -> Vec<String> {
    let with_kernels = all.iter().filter(|found| found.kernels > 0);
    let names: std::collections::BTreeSet<_> =
        with_kernels.map(|found| found.target.to_string()).collect();
    let mut reasons = vec![format!("It has code for {}.", Vec::from_iter(names).join(", "))];
    for (name, (_, verdict)) in verdicts(all, device) {
        if let Compatibility::WrongSetting(feature) = verdict {
            reasons.push(format!("{name} is built for the opposite {} setting.", feature.name()));
        }
    }
    let generic = device.gpu().generic().map(|generic| {
        let members: Vec<_> = generic.members().map(|member| member.name()).collect();
        format!(", or {generic} for {}", members.join(", "))
    });
    reasons.push(format!("Rebuild with --offload-arch={device}{}.", generic.unwrap_or_default()));
    reasons
}
