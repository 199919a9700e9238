//! `check --fix`: writes the missing nops and waits into a listing, and checks again.

use std::collections::{BTreeMap, BTreeSet};
use std::convert::Infallible;
use std::sync::Arc;

use gfxlens_analysis::check as analysis;
use gfxlens_isa::{Padding, Reader};
use gfxlens_machine::Op;
use gfxlens_rewrite::fix::{self as rewrite, Edits, Encoding, Round};
use serde::Serialize;

use super::{CheckOptions, CheckSummary, Checked, Finding, Rule, function, join};
use crate::functions::{Visit, Walk, analyse_padded};
use crate::notice::{Completeness, Omission};
use crate::one_module::{OneModule, RewriteError, RewriteErrorKind};
use crate::read::Input;
use crate::scan::{ModuleScan, ScanSummary, scan_modules};

/// A finding can come back, for another producer or path. One that does so this often is given up.
const MAX_TRIES: usize = 8;
const MAX_ROUNDS: usize = 500;

const IS_HOPELESS: &str = "its cure does not end it";

/// Instructions that [`fix`] has put in.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Insertion {
    /// The mangled name of the kernel or function.
    pub name: Arc<str>,
    /// The line of the input that they stand before.
    pub listing_line: usize,
    /// The rules that ask for them.
    pub rules: Vec<Rule>,
    /// As they are written.
    pub instructions: Vec<String>,
}

/// A finding that the result of [`fix`] still has.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Unmended {
    /// Its lines are those of the result.
    #[serde(flatten)]
    pub finding: Finding,
    /// Why it was not mended.
    pub reason: String,
}

/// The result of [`fix`].
#[derive(Clone, Debug, Default, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Fixed {
    /// The new listing, in the encoding of the input.
    #[serde(skip)]
    pub listing: Vec<u8>,
    /// In the order of their lines.
    pub insertions: Vec<Insertion>,
    /// What is left.
    pub findings: Vec<Unmended>,
    /// The verdict and the totals of the result.
    #[serde(flatten)]
    pub summary: CheckSummary,
}

impl Completeness for Fixed {
    fn omissions(&self) -> Vec<Omission> {
        self.summary.omissions()
    }
}

/// Mends every finding that [`check`](crate::check()) shows with `options`, warnings included, unless a
/// waiver accepts it. A baseline has no effect. It writes no file.
///
/// # Errors
/// If the input is not one listing, cannot be read, or has no kernel that is asked for.
pub fn fix(input: &Input, options: &CheckOptions) -> Result<Fixed, RewriteError> {
    let one = OneModule::read(input, &options.scan.read)?;
    let refuse = |cause| one.error(RewriteErrorKind::Refused, cause);
    let include_dirs = one.listing()?.options().include_dirs.clone();
    if one.code.place.member.is_some() {
        return Err(refuse("it lies in an archive; unpack it first"));
    }
    if one.with_reader(|reader| reader.program().is_some_and(|program| program.is_pasted()))? {
        return Err(refuse(
            "it is a disassembly, which no assembler reads; `show --format asm` makes a listing of its code object",
        ));
    }
    let (encoding, text) =
        Encoding::decode(one.code.body.bytes()).ok_or_else(|| refuse("it is no valid UTF-16"))?;

    // Bytes have no folder to include from, and no JSON beside them.
    let mut options = CheckOptions { baseline: None, records_baseline: false, ..options.clone() };
    options.scan.read.include_dirs = include_dirs;
    let launch = one.code.triton.as_ref().map(|launch| launch.dynamic_lds_bytes);
    options.scan.dynamic_lds_bytes = launch.or(options.scan.dynamic_lds_bytes);
    let mut mender = Mender {
        one: &one,
        options: &options,
        tie: one.with_reader(|reader| tie(&one, reader))?,
        faulty: None,
        hopeless: BTreeSet::new(),
    };
    let fixed = mender.run(&text)?;
    Ok(Fixed { listing: encoding.encode(fixed.listing), ..fixed })
}

/// Any function can forbid all insertions, whether it is selected or not.
fn tie(one: &OneModule, reader: &Reader<'_>) -> Option<String> {
    let program = reader.program()?;
    let may_tie = |name| matches!(Op::named(name), Some(Op::GetPc | Op::Call));
    program.statements().find(|(_, each)| may_tie(each.name))?;
    let entries = one.functions(reader);
    let mut decoded =
        entries.iter().filter_map(|entry| entry.decode(reader, one.target.gpu()).ok());
    decoded.find_map(|decoded| rewrite::tie_of_listing(program, &decoded.function))
}

struct Mender<'a> {
    one: &'a OneModule,
    options: &'a CheckOptions,
    /// Why nothing may be inserted at all.
    tie: Option<String>,
    /// The functions in which `check` finds something, once that is known. The others stay as they are.
    faulty: Option<BTreeSet<Arc<str>>>,
    /// By the line of the input.
    hopeless: BTreeSet<(usize, analysis::Rule)>,
}

/// A text on its way, and for each of its lines that of the input.
struct Draft {
    text: Vec<u8>,
    origins: Option<Vec<usize>>,
}

impl Draft {
    fn origin(&self, line: usize) -> usize {
        let known = self.origins.as_ref().and_then(|origins| origins.get(line.wrapping_sub(1)));
        known.copied().unwrap_or(line)
    }

    fn edited(&self, edits: &Edits) -> Self {
        let (text, origins) = edits.apply(&self.text);
        Self { text, origins: Some(origins.into_iter().map(|line| self.origin(line)).collect()) }
    }
}

/// A check of a draft, and what to do about it.
#[derive(Default)]
struct Pass {
    summary: CheckSummary,
    findings: Vec<Finding>,
    plans: Vec<Plan>,
}

struct Plan {
    name: Arc<str>,
    round: Round,
    /// Whether the function has padding, which an insertion changes.
    is_aligned: bool,
}

impl Mender<'_> {
    fn run(&mut self, input: &[u8]) -> Result<Fixed, RewriteError> {
        let start = || Draft { text: input.into(), origins: None };
        let mut draft = start();
        let mut pass = self.pass(&draft, Padding::Read)?;
        let before = pass.summary.clone();
        self.faulty = Some(pass.plans.iter().map(|plan| plan.name.clone()).collect());
        let is_aligned = pass.plans.iter().any(|plan| plan.is_aligned);
        let padding = if is_aligned { Padding::Skipped } else { Padding::Read };
        if is_aligned {
            pass = self.pass(&draft, padding)?;
        }

        let (mut insertions, mut tries) = (Vec::new(), BTreeMap::<_, usize>::new());
        for round in 0.. {
            let mut edits = Edits::default();
            for plan in &mut pass.plans {
                edits.append(std::mem::take(&mut plan.round.edits));
                for rewrite::Insertion { line, findings, instructions } in
                    plan.round.insertions.drain(..)
                {
                    for &(line, rule) in &findings {
                        *tries.entry((draft.origin(line), rule)).or_default() += 1;
                    }
                    let rules: BTreeSet<_> = findings.iter().map(|&(_, rule)| Rule(rule)).collect();
                    let (name, listing_line) = (plan.name.clone(), draft.origin(line));
                    insertions.push(Insertion {
                        name,
                        listing_line,
                        rules: Vec::from_iter(rules),
                        instructions,
                    });
                }
            }
            if edits.is_empty() {
                break;
            } else if round == MAX_ROUNDS {
                return Err(self.fault("the findings do not come to an end"));
            }
            draft = draft.edited(&edits);
            if tries.values().any(|&count| count > MAX_TRIES) {
                // Starting again leaves none of the cures that did not work.
                let failed = std::mem::take(&mut tries).into_iter().filter(|it| it.1 > MAX_TRIES);
                self.hopeless.extend(failed.map(|(finding, _)| finding));
                (draft, insertions) = (start(), Vec::new());
            }
            pass = self.pass(&draft, padding)?;
        }
        insertions.sort_by_key(|insertion| insertion.listing_line);

        let reasons: BTreeMap<_, _> =
            pass.plans.drain(..).flat_map(|plan| plan.round.refusals).collect();
        let Pass { mut summary, findings, .. } =
            if is_aligned { self.pass(&draft, Padding::Read)? } else { pass };
        let read = |summary: &CheckSummary| (summary.kernels_checked, summary.functions_checked);
        if read(&summary) != read(&before) {
            return Err(self.fault("the result cannot be read as the input was"));
        }
        // The messages name the input, and so must give its lines.
        summary.scan = before.scan;
        let unmended = |finding: Finding| {
            let line = finding.consumer.location.listing_line.unwrap_or(0);
            let reason =
                reasons.get(&(line, finding.rule.0)).map_or(rewrite::NO_CURE, String::as_str);
            Unmended { reason: reason.into(), finding }
        };
        let findings =
            findings.into_iter().filter(|it| it.waiver.is_none()).map(unmended).collect();
        Ok(Fixed { listing: draft.text, insertions, findings, summary })
    }

    fn fault(&self, cause: &str) -> RewriteError {
        self.one
            .error(RewriteErrorKind::Unverified, format!("{cause}, which is a fault of gfxlens"))
    }

    fn pass(&self, draft: &Draft, padding: Padding) -> Result<Pass, RewriteError> {
        let options = self.options;
        let input = Input::bytes(self.one.code.place.to_string(), &draft.text[..]);
        let mut pass = Pass { summary: CheckSummary::start(options), ..Pass::default() };
        let read = |module: &mut ModuleScan<'_>, kernels| {
            let visit = |visit: &mut Visit<'_>| self.plan(visit, draft);
            let mut plans = Vec::new();
            let parts = analyse_padded(module, kernels, Walk::ForCheck, padding, visit);
            let parts = parts.map(|(checked, plan)| {
                plans.extend(plan);
                checked
            });
            (join(module, parts, options), plans)
        };
        let mut scan = ScanSummary::default();
        let Ok(()) = scan_modules(&[input], &options.scan, &mut scan, read, |(checked, plans)| {
            pass.summary.add(&checked);
            (pass.findings, pass.plans) = (checked.findings, plans);
            Ok::<_, Infallible>(())
        });
        if options.scan.read.is_stopped() {
            return Err(self.one.error(RewriteErrorKind::Refused, crate::read::STOPPED));
        }
        if scan.kernels_selected == 0 && pass.summary.functions_checked == 0 {
            let cause = match (scan.notices.skipped.first(), options.scan.kernels.as_slice()) {
                (Some(notice), _) if notice.kind.is_failure() => notice.reason.clone(),
                (_, []) => "it holds no kernel".into(),
                (_, patterns) => format!("no name matches '{}'", patterns.join("' or '")),
            };
            return Err(self.one.error(RewriteErrorKind::NoKernel, cause));
        }
        pass.summary.conclude(scan, true);
        Ok(pass)
    }

    fn plan(&self, visit: &mut Visit<'_>, draft: &Draft) -> (Checked, Option<Plan>) {
        let (checked, decoded) = function(visit, self.options);
        let name = visit.entry.symbol.name.as_str();
        let is_faulty = self.faulty.as_ref().is_none_or(|faulty| faulty.contains(name));
        let code = visit.reader.and_then(Reader::program).zip(decoded);
        let Some((program, decoded)) = code.filter(|_| is_faulty && !checked.counted.is_empty())
        else {
            return (checked, None);
        };
        let function = &decoded.function;
        let (mut open, mut refusals) = (Vec::new(), Vec::new());
        for found in &checked.counted {
            let line = program.statement(function.statements[found.consumer]).origin.line;
            let is_hopeless = self.hopeless.contains(&(draft.origin(line), found.rule));
            let tie = self.tie.as_deref().filter(|_| !found.fixes.is_empty());
            match tie.or(is_hopeless.then_some(IS_HOPELESS)) {
                Some(reason) => refusals.push(((line, found.rule), reason.into())),
                None => open.push(found),
            }
        }
        let device = self.options.scan.read.gpu.map(|device| device.gpu());
        let machine = analysis::Options::new(self.one.target, device).machine();
        let mut round =
            rewrite::mend(program, &gfxlens_analysis::Code::new(function, machine), name, &open);
        round.refusals.extend(refusals);

        let extent = function.statements.iter().min().zip(function.statements.iter().max());
        let mut statements =
            extent.into_iter().flat_map(|(&first, &last)| program.between(first..last));
        let is_aligned = statements.any(|(_, each)| {
            each.name.starts_with('.') && each.name.to_lowercase().contains("align")
        });
        (checked, Some(Plan { name: name.into(), round, is_aligned }))
    }
}
