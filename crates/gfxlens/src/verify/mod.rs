//! `verify`: is one listing or code object a sound reordering of another?

mod allocation;
mod describe;

use std::sync::Arc;

use foldhash::HashMap;
use gfxlens_analysis::check::{self as rules, Entrance};
use gfxlens_analysis::verify::{self as analysis, Side};
use gfxlens_isa::{GapKind, Reached, Reader};
use gfxlens_object::Kernel;
use serde::Serialize;

use crate::KernelRecord;
use crate::check::{Code, Profile, Rule, RuleFamily, Silicon, Site};
use crate::functions::{Decoded, Entry};
use crate::notice::{Completeness, Omission};
use crate::one_module::{OneModule, RewriteError};
use crate::read::{Input, ReadOptions};
use crate::sources::{Frames, Sources};

pub(crate) const UNFOLLOWED_ADDRESS: &str =
    "it computes an address from its own, which may be wrong once any code has moved";

const BARE_RUN: &str = "it has no descriptor. Of the code around it, only what its own nops and waits show was considered";

fn label(name: &str) -> String {
    crate::words::label::label_of(name, None, 64, false)
}

/// How to read the two inputs, and what may be assumed of them.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct VerifyOptions {
    /// How to read the inputs.
    pub read: ReadOptions,
    /// The profile of the check for new findings.
    pub profile: Profile,
    /// The stepping of gfx1250.
    pub silicon: Silicon,
    /// The caller's word that the code has no atomic load or fence of workgroup scope. Those look like a
    /// plain load and a wait.
    pub no_acquires: bool,
    /// As in [`ScanOptions`](crate::ScanOptions). It decides whether more VGPRs cost occupancy.
    pub workgroup_size: Option<u32>,
    /// The same for the dynamic LDS of a workgroup.
    pub dynamic_lds_bytes: Option<u32>,
}

/// The answer of `verify`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Soundness {
    /// The two compute the same.
    Sound,
    /// There is a difference.
    Unsound,
    /// There is none in what was compared, but that was not everything.
    #[default]
    CannotTell,
}

/// What kind of thing differs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum DifferenceKind {
    /// The GPU, a descriptor, the metadata or data, or the set of functions.
    Surroundings,
    /// The blocks, or where they lead.
    ControlFlow,
    /// An instruction is missing, new or changed.
    Instruction,
    /// A register holds another value.
    Value,
    /// Memory accesses, barriers or what nothing may cross are in another order.
    Order,
    /// An access is no longer awaited where it was.
    Wait,
    /// `check` has a new finding.
    Hazard,
}

/// The first difference in a function, or around the functions.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Difference {
    /// The mangled name of the function, if it is in one.
    pub name: Option<Arc<str>>,
    /// What kind of thing differs.
    pub kind: DifferenceKind,
    /// The difference in words.
    pub message: String,
    /// The rule of a new finding.
    pub rule: Option<Rule>,
    /// The instructions concerned in the first input, the one at fault last.
    pub before: Vec<Site>,
    /// The instructions concerned in the second input, the one at fault last.
    pub after: Vec<Site>,
}

/// What `verify` found.
#[derive(Clone, Debug, Default, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct VerifyReport {
    /// The answer.
    pub verdict: Soundness,
    /// At most one for each function.
    pub differences: Vec<Difference>,
    /// What could not be compared, each with its place and cause.
    pub unverified: Vec<String>,
    /// The kernels and functions that were compared.
    pub functions_compared: usize,
    /// Their blocks that are not the same.
    pub changed_blocks: usize,
    /// The findings of `check` that a changed function has in both inputs.
    pub old_findings: usize,
    /// The functions in which an instruction has other registers, or a VOPD pair was split or formed.
    pub renamed_functions: usize,
    /// What was accepted although it differs, and what the verdict rests on.
    pub remarks: Vec<String>,
}

impl Completeness for VerifyReport {
    fn omissions(&self) -> Vec<Omission> {
        self.unverified.iter().cloned().map(Omission::Undecided).collect()
    }
}

/// Compares two listings, or two code objects.
pub fn verify(before: &Input, after: &Input, options: &VerifyOptions) -> VerifyReport {
    match OneModule::read(before, &options.read) {
        Ok(before) => verify_module(&before, after, options),
        Err(error) => {
            VerifyReport { unverified: vec![error.to_string()], ..VerifyReport::default() }
        }
    }
}

pub(crate) fn verify_module(
    before: &OneModule,
    after: &Input,
    options: &VerifyOptions,
) -> VerifyReport {
    let mut report = VerifyReport::default();
    let failure = compare_inputs(before, after, options, &mut report).err();
    report.unverified.extend(failure);
    report.verdict = match (report.differences.is_empty(), report.unverified.is_empty()) {
        (false, _) => Soundness::Unsound,
        (true, true) => Soundness::Sound,
        (true, false) => Soundness::CannotTell,
    };
    report
}

fn compare_inputs(
    before: &OneModule,
    after: &Input,
    options: &VerifyOptions,
    report: &mut VerifyReport,
) -> Result<(), String> {
    let in_words = |error: RewriteError| error.to_string();
    let after = OneModule::read(after, &options.read).map_err(in_words)?;
    let outcome = before.with_reader(|old| {
        after.with_reader(|new| {
            let comparison = Comparison {
                inputs: [before, &after],
                readers: [old, new],
                options,
                report,
                records: before.records(options.workgroup_size, options.dynamic_lds_bytes),
                reached: Default::default(),
                unfollowed_address: None,
            };
            comparison.run()
        })
    });
    outcome.flatten().map_err(in_words)?
}

struct Comparison<'a> {
    inputs: [&'a OneModule; 2],
    readers: [&'a Reader<'a>; 2],
    options: &'a VerifyOptions,
    report: &'a mut VerifyReport,
    /// Of the first input.
    records: HashMap<Arc<str>, KernelRecord>,
    reached: [Reached; 2],
    /// The first instruction that may aim elsewhere if any code has moved, in words.
    unfollowed_address: Option<String>,
}

impl Comparison<'_> {
    fn run(mut self) -> Result<(), String> {
        let ([before, after], [old, new]) = (self.inputs, self.readers);
        if old.program().is_some() != new.program().is_some() {
            return Err(
                "one input is a listing and the other a code object; assemble the listing first"
                    .into(),
            );
        }
        let gpus = [before.target.gpu(), after.target.gpu()];
        if gpus[0] != gpus[1] {
            self.differ(
                None,
                DifferenceKind::Surroundings,
                format!("the code was for {}, and is for {}", gpus[0], gpus[1]),
            );
            return Ok(());
        }
        let non_code = |side: usize| {
            self.readers[side]
                .non_code()
                .map_err(|fault| format!("{}: {}", self.inputs[side].code.place, fault.reason))
        };
        if let Some(message) = describe::non_code(&non_code(0)?, &non_code(1)?) {
            self.differ(None, DifferenceKind::Surroundings, message);
        }

        let (olds, news) = (before.functions(old), after.functions(new));
        if olds.is_empty() && news.is_empty() {
            return Err(format!("{}: it holds no kernel or function", before.code.place));
        }
        let mut by_name: HashMap<&str, &Kernel> =
            news.iter().map(|entry| (entry.symbol.function(), &entry.symbol)).collect();
        for entry in &olds {
            if self.options.read.is_stopped() {
                return Err(format!("{}: {}", before.code.place, crate::read::STOPPED));
            }
            match by_name.remove(entry.symbol.function()) {
                Some(other) => {
                    let failure = self.compare(entry, other).err();
                    self.report.unverified.extend(failure);
                }
                None => self.differ(
                    Some(&entry.symbol),
                    DifferenceKind::Surroundings,
                    "it is missing".into(),
                ),
            }
        }
        for entry in news.iter().filter(|entry| by_name.contains_key(entry.symbol.function())) {
            self.differ(Some(&entry.symbol), DifferenceKind::Surroundings, "it is new".into());
        }
        if self.report.changed_blocks > 0 {
            self.report.unverified.extend(self.unfollowed_address.take());
        }
        let [old_rest, new_rest] = [0, 1].map(|side| {
            let rest = self.readers[side].unreached(std::mem::take(&mut self.reached[side]));
            rest.map_err(|fault| format!("{}: {}", self.inputs[side].code.place, fault.reason))
        });
        match describe::unreached(&old_rest?, &new_rest?) {
            Some(cause)
                if self.report.differences.is_empty() && self.report.unverified.is_empty() =>
            {
                Err(format!("{}: {cause}", after.code.place))
            }
            _ => Ok(()),
        }
    }

    fn differ(&mut self, kernel: Option<&Kernel>, kind: DifferenceKind, message: String) {
        let name = kernel.map(|kernel| kernel.name.as_str().into());
        self.report.differences.push(Difference {
            name,
            kind,
            message,
            rule: None,
            before: Vec::new(),
            after: Vec::new(),
        });
    }

    fn compare(&mut self, entry: &Entry, other: &Kernel) -> Result<(), String> {
        let (kernels, entrance) = ([&entry.symbol, other], entry.entrance);
        let (inputs, readers, target) = (self.inputs, self.readers, self.inputs[0].target);
        let fail = |side: usize, cause: String| {
            format!("{}: {}: {cause}", inputs[side].code.place, kernels[side].name)
        };
        let gpu = target.gpu();
        let Decoded { function: old, wave_size } =
            entry.decode(readers[0], gpu).map_err(|fault| fail(0, fault.reason))?;
        let new =
            readers[1].function_in(other, wave_size).map_err(|fault| fail(1, fault.reason))?;
        let functions = [old, new];
        for (side, function) in functions.iter().enumerate() {
            self.reached[side].add(function);
            let found = readers[side].unfollowed_address(kernels[side], function);
            if let Some(at) = found.map_err(|fault| fail(side, fault.reason))? {
                let cause = format!("{}: {UNFOLLOWED_ADDRESS}", function.positions[at]);
                self.unfollowed_address.get_or_insert_with(|| fail(side, cause));
            }
        }
        let name = &kernels[0].name;
        match allocation::compare(kernels, &functions[0], self.records.get(name.as_str())) {
            Ok(remark) => self
                .report
                .remarks
                .extend(remark.map(|remark| format!("{}: {remark}", label(name)))),
            Err(message) => {
                self.differ(Some(kernels[0]), DifferenceKind::Surroundings, message);
                return Ok(());
            }
        }
        let identify = |side: usize| {
            let identities = readers[side].identities(kernels[side], &functions[side]);
            Ok::<_, String>((
                &functions[side],
                identities.map_err(|fault| fail(side, fault.reason))?,
            ))
        };
        let sides = [identify(0)?, identify(1)?];
        match [0, 1].map(|side| sides[side].0.gaps.first()) {
            [None, None] => {}
            [None, Some(gap)] if gap.kind == GapKind::UnknownMsb => {
                self.differ(Some(kernels[0]), DifferenceKind::Value, gap.to_string());
                return Ok(());
            }
            [Some(gap), _] => return Err(fail(0, gap.to_string())),
            [_, Some(gap)] => return Err(fail(1, gap.to_string())),
        }

        let mut rules =
            rules::Options::new(target, self.options.read.gpu.map(|device| device.gpu()));
        rules.is_strict = self.options.profile == Profile::Strict;
        (rules.with_notes, rules.silicon) = (rules.is_strict, self.options.silicon.of_machine());
        let in_asm = [0, 1].map(|side| {
            let (reader, function) = (readers[side], sides[side].0);
            move |at| reader.is_inline_asm(function, at)
        });
        let [before, after] = [0, 1].map(|side| Side {
            function: sides[side].0,
            identities: &sides[side].1,
            is_inline_asm: &in_asm[side],
        });
        let outcome = analysis::verify(before, after, entrance, wave_size, &rules);
        self.report.functions_compared += 1;
        self.report.changed_blocks += outcome.changed_blocks;
        self.report.old_findings += outcome.old_findings;
        self.report.renamed_functions += usize::from(outcome.is_renamed);
        if entrance == Entrance::Unknown && outcome.changed_blocks > 0 {
            self.report.remarks.push(format!("{}: {BARE_RUN}", label(name)));
        }
        let trespass = outcome
            .is_renamed
            .then(|| {
                allocation::trespass(kernels[1], functions.each_ref(), entrance == Entrance::Call)
            })
            .flatten();
        if let Some(message) = trespass {
            self.differ(Some(kernels[0]), DifferenceKind::Surroundings, message);
            return Ok(());
        }
        let is_acquire = matches!(outcome.difference, Some(analysis::Difference::Acquire { .. }));
        if let Some(difference) =
            outcome.difference.filter(|_| !(is_acquire && self.options.no_acquires))
        {
            let [before, after] = [0, 1].map(|side| {
                let (reader, function) = (readers[side], sides[side].0);
                Code { reader, function, sources: Sources::new(reader, function, Frames::Own) }
            });
            let described = describe::difference(&difference, &before, &after, rules.gpu());
            if is_acquire {
                return Err(fail(1, described.message));
            }
            self.report
                .differences
                .push(Difference { name: Some(kernels[0].name.as_str().into()), ..described });
        } else if let Some(at) = outcome.indexed {
            let place = functions[1].positions[at];
            return Err(fail(
                1,
                format!("{place}: it indexes its registers, so what it depends on is not known"),
            ));
        } else if let Some(&family) = outcome.uncovered.first() {
            let what = RuleFamily::of(family).description();
            return Err(fail(
                1,
                format!("its values are the same, but on {gpu} `check` does not cover {what}"),
            ));
        }
        Ok(())
    }
}
