//! What `check` reports.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;

use super::{Baseline, Pattern, Rule, RuleFamily, Severity};
use crate::notice::{Completeness, Omission};
use crate::scan::ScanSummary;
use crate::sources::Location;

/// An instruction that a finding is about.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Site {
    /// Where it stands.
    #[serde(flatten)]
    pub location: Location,
    /// As the listing has it, or as it was decoded. `None` if the finding is about no instruction.
    pub instruction: Option<String>,
    /// Whether a listing marks it as inline assembly.
    pub inline_asm: bool,
    /// If it comes from a macro, a repeat or an included file: the line on which it was written, then each
    /// line that led there.
    pub expansion: Vec<ExpansionLine>,
}

/// A line of assembly that an instruction was expanded from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ExpansionLine {
    /// The listing, a file that it includes, or one that a line marker names.
    pub file: String,
    /// Counted from 1.
    pub line: usize,
    /// The line as it was written, without comments.
    pub text: String,
    /// If the line opens a repeat, the round that the instruction is in, counted from 1.
    pub round: Option<u32>,
}

/// What [`Finding::found`] and [`Finding::needed`] count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DistanceUnit {
    /// Wait states between the two instructions.
    WaitStates,
    /// Vector ALU instructions between them.
    ValuSlots,
    /// Writes of SGPRs between them.
    SgprWrites,
    /// The operand of a wait.
    WaitValue,
}

impl DistanceUnit {
    /// The name in machine-readable output, as in [`Finding::unit`].
    pub fn name(self) -> &'static str {
        match self {
            Self::WaitStates => "wait_states",
            Self::ValuSlots => "valu_slots",
            Self::SgprWrites => "sgpr_writes",
            Self::WaitValue => "wait_value",
        }
    }
}

/// A broken rule.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Finding {
    /// The file, starting with the path that was given.
    pub file: Arc<str>,
    /// The name inside an archive.
    pub member: Option<Arc<str>>,
    /// Which bundle of the file or member, counted from 0.
    pub bundle: u32,
    /// What the code was built for.
    pub target: Arc<str>,
    /// The mangled name of the kernel or function. `None` if it is about the whole code object.
    pub name: Option<Arc<str>>,
    /// The C++ name, if that was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub demangled: Option<Arc<str>>,
    /// From Triton's JSON.
    pub triton_hash: Option<Arc<str>>,
    /// Whether `name` is that of a callable function.
    pub is_function: bool,

    /// The rule.
    pub rule: Rule,
    /// Its ID.
    pub rule_id: &'static str,
    /// How bad it is, once `deny` is applied.
    pub severity: Severity,
    /// What is wrong, in words.
    pub message: String,
    /// The opcodes of the producer and the consumer, as in `ds_read_b32 -> v_add_f32`. Empty if it is about
    /// no instruction.
    pub pattern: String,
    /// A hash of the target, name, rule and pattern, which a rebuild keeps. It is the same for every
    /// instance of a pattern in a kernel.
    pub fingerprint: String,
    /// The instruction that comes too early, or that is at fault.
    #[serde(flatten)]
    pub consumer: Site,
    /// What it comes too early for.
    pub producer: Option<Site>,
    /// The branches that are taken on the way from the producer to the consumer. `None` if the search for
    /// them gave up.
    pub branches: Option<Vec<Site>>,
    /// The first register at issue.
    pub register: Option<String>,
    /// How the listing writes that register, if it does so with a symbol: `v[acc+3]`.
    pub register_name: Option<String>,
    /// What `found` and `needed` count: `wait_states`, `valu_slots`, `sgpr_writes`, or `wait_value`.
    pub unit: Option<&'static str>,
    /// `unit` as an enum.
    #[serde(skip)]
    pub distance_unit: Option<DistanceUnit>,
    /// The distance on the shortest path.
    pub found: Option<u8>,
    /// The least distance, or the highest count for which a wait is enough.
    pub needed: Option<u8>,
    /// The instructions to insert before the consumer. Empty if that is no cure.
    pub fix: Vec<String>,
    /// For a race, its two accesses.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub race: Option<Box<crate::memory::RaceWitness>>,
    /// The reason of the waiver that accepts it. It then counts for nothing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub waiver: Option<String>,
}

impl Finding {
    /// One that is about nothing yet.
    pub(crate) fn blank(rule: Rule, severity: Severity) -> Self {
        Self {
            file: Arc::default(),
            member: None,
            bundle: 0,
            target: Arc::default(),
            name: None,
            demangled: None,
            triton_hash: None,
            is_function: false,
            rule,
            rule_id: rule.id(),
            severity,
            message: String::new(),
            pattern: String::new(),
            fingerprint: String::new(),
            consumer: Site::default(),
            producer: None,
            branches: Some(Vec::new()),
            register: None,
            register_name: None,
            unit: None,
            distance_unit: None,
            found: None,
            needed: None,
            fix: Vec::new(),
            race: None,
            waiver: None,
        }
    }
}

/// A family of rules that was not applied to some code.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct NotCovered {
    /// The rules that were left out.
    pub family: RuleFamily,
    /// What the code was built for.
    pub gpu: &'static str,
    /// The kernels and functions.
    pub functions: usize,
}

/// The answer of a check.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// Everything was checked, and there is no error.
    Clean,
    /// There is an error.
    Errors,
    /// There is no error in what was checked, but that was not everything, or there was no kernel.
    #[default]
    CannotTell,
}

/// The totals of a check.
#[derive(Clone, Debug, Default, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct CheckSummary {
    /// The answer.
    pub verdict: Verdict,
    /// The findings that are errors.
    pub error_count: usize,
    /// The findings that are warnings.
    pub warning_count: usize,
    /// The findings that are notes.
    pub note_count: usize,
    /// The errors, warnings and notes of each rule.
    pub by_rule: BTreeMap<Rule, usize>,
    /// The findings by rule and opcodes: the errors first, and the commonest first.
    pub patterns: Vec<Pattern>,
    /// The notes that the profile leaves out.
    pub hidden_note_count: usize,
    /// The errors that the baseline accepts. They are in no list, and in no other count.
    pub known_count: usize,
    /// The entries of the baseline that have more errors than were found.
    pub stale_baseline_entries: usize,
    /// What [`CheckOptions::records_baseline`](super::CheckOptions::records_baseline) asks for. `None` if
    /// there was no kernel, or an input was missing or damaged.
    #[serde(skip)]
    pub recorded_baseline: Option<Baseline>,
    /// The findings that a waiver accepts.
    pub waived_count: usize,
    /// The findings that were dropped because their rule is allowed.
    pub allowed_count: usize,
    /// The waivers that accepted nothing, by their place in the list, from 0.
    pub unused_waivers: Vec<usize>,
    /// The kernels whose code was wholly read.
    pub kernels_checked: usize,
    /// The callable functions whose code was wholly read.
    pub functions_checked: usize,
    /// The instructions of those kernels and functions that were wholly read.
    pub instructions_checked: usize,
    /// The rules that could not be applied.
    pub not_covered: Vec<NotCovered>,
    /// What was read, and what was not analysed.
    #[serde(flatten)]
    pub scan: ScanSummary,
    #[serde(skip)]
    pub(crate) allows_not_covered: bool,
}

impl Completeness for CheckSummary {
    fn omissions(&self) -> Vec<Omission> {
        let mut omissions = self.scan.omissions();
        if !self.allows_not_covered {
            omissions.extend(self.not_covered.iter().cloned().map(Omission::NotCovered));
        }
        omissions
    }
}

/// The findings in the inputs.
#[derive(Clone, Debug, Default, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct CheckReport {
    /// The findings that count, in the order of [`check`](crate::check()).
    pub findings: Vec<Finding>,
    /// The findings that a waiver accepts.
    pub waived: Vec<Finding>,
    /// The verdict and the totals.
    #[serde(flatten)]
    pub summary: CheckSummary,
}
