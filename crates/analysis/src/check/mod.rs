//! Is a nop or a wait missing, and does a kernel keep to what its descriptor says?
//!
//! Every distance is what LLVM enforces, or what the rule's source asks for. None was tried on a GPU.
//! Whether data in LDS or memory is awaited cannot be told from registers, and is not checked.

mod finding;
mod forwarding;
mod kinds;
mod neighbours;
mod outstanding;
mod pending;
pub mod registers;
mod rules;
mod sgprs;
mod soft_clause;
mod solve;
mod spacing;
mod waits;

use gfxlens_isa::{Flags, Function, InstId, Instruction};
use gfxlens_target::{Feature, Gpu, TargetId, WaveSize};

use crate::counters::{Counter, Scheme};
use crate::hwreg::{self, Write};
use crate::matrix::{Form, Forms};
pub use finding::{Distance, Finding, Fix, Unit};
use kinds::Kinds;
pub(crate) use neighbours::MAX_PROLOGUE_INSTRUCTIONS;
pub use outstanding::{Outstanding, outstanding_on_entry};
pub use pending::{Order, pipe};
pub use rules::{About, Rule, RuleSet, Severity};
use solve::solve;
use spacing::Family;

/// How a function is entered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Entrance {
    /// As a kernel.
    Launch,
    /// By a call.
    Call,
    /// It is not known, as with a bare run of instructions. Nothing is taken to be outstanding.
    Unknown,
}

/// A family of rules that was not applied.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Uncovered {
    /// The nops between instructions.
    Spacing,
    /// The wait counters.
    Counters,
    /// What concerns images, exports and interpolation.
    Graphics,
}

/// The modes that leave more waits to the program.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Modes {
    /// It must wait for `va_vdst` and `vm_vsrc`.
    pub is_expert: bool,
    /// It must wait for `xcnt`.
    pub replays: bool,
}

/// The GPU, and how closely to look.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    gpu: &'static Gpu,
    family: Family,
    may_replay: bool,
    starts_in: Modes,
    /// Relies on no order and no filler that only LLVM 24 relies on.
    pub is_strict: bool,
    /// Whether to look for what is only a note.
    pub with_notes: bool,
    /// The distances of gfx1250's A0 silicon.
    pub is_a0: bool,
    /// Rules whose findings may be left as they are, so that their fixes cannot be counted on.
    pub tolerated: RuleSet,
}

impl Options {
    /// For code that was built for `target`. `device` says which GPU runs a generic target's code.
    pub fn new(target: TargetId, device: Option<&'static Gpu>) -> Self {
        let built_for = target.gpu();
        // Of gfx12-5-generic's members, gfx1251 needs the longer distances.
        let slowest =
            built_for.members().last().filter(|_| Family::of(built_for) == Family::GFX125X);
        let gpu = device.filter(|device| !device.is_generic()).or(slowest).unwrap_or(built_for);
        Self {
            gpu,
            family: Family::of(gpu),
            may_replay: target.setting(Feature::Xnack) != Some(false),
            starts_in: Modes::default(),
            is_strict: false,
            with_notes: false,
            is_a0: false,
            tolerated: RuleSet::default(),
        }
    }

    /// For comparing with `function`. If that has the waits of a mode which it does not turn on, it was
    /// cut from code that does, or is called by such.
    pub fn with_modes_shown_by(self, function: &Function, entrance: Entrance) -> Self {
        let waits_for = |counters: &[Counter]| {
            let specific =
                function.instructions.iter().filter(|each| each.mnemonic() != "s_wait_idle");
            let mut waits = specific.flat_map(|each| Scheme::Gfx12.waits(each));
            waits.any(|(counter, _)| counters.contains(&counter))
        };
        let set = self.modes_set_by(function);
        let is_gfx12 = Scheme::of(self.gpu) == Some(Scheme::Gfx12);
        let starts_in = Modes {
            is_expert: is_gfx12 && !set.is_expert && waits_for(&[Counter::VaVdst, Counter::VmVsrc]),
            // Every compiled kernel turns replay on, so code that is cut from one runs with it.
            replays: self.has_xcnt()
                && !set.replays
                && (entrance == Entrance::Unknown || waits_for(&[Counter::X])),
        };
        Self { starts_in, ..self }
    }

    /// The modes that may be on anywhere in `function`.
    pub fn modes(&self, function: &Function, entrance: Entrance) -> Modes {
        let (start, set) = (self.modes_at_start(entrance), self.modes_set_by(function));
        Modes { is_expert: start.is_expert | set.is_expert, replays: start.replays | set.replays }
    }

    fn modes_at_start(&self, entrance: Entrance) -> Modes {
        // A function inherits the mode that every compiled kernel sets.
        let inherits = entrance == Entrance::Call && self.has_xcnt();
        Modes { replays: self.starts_in.replays | inherits, ..self.starts_in }
    }

    fn modes_set_by(&self, function: &Function) -> Modes {
        let sets = |id, bits| {
            function.instructions.iter().filter_map(Write::of).any(|write| write.may_set(id, bits))
        };
        Modes {
            is_expert: sets(hwreg::SCHED_MODE, hwreg::EXPERT_MODE_BITS),
            replays: self.has_xcnt() && sets(hwreg::MODE, hwreg::REPLAY_MODE_BIT),
        }
    }

    /// The GPU whose rules apply.
    pub fn gpu(&self) -> &'static Gpu {
        self.gpu
    }

    /// The families of rules that are not known for the GPU.
    pub fn uncovered(&self) -> Vec<Uncovered> {
        let families = [
            (Uncovered::Spacing, self.family.is_empty()),
            (Uncovered::Counters, Scheme::of(self.gpu).is_none()),
        ];
        families
            .into_iter()
            .filter_map(|(family, is_missing)| is_missing.then_some(family))
            .collect()
    }

    fn family(&self) -> Family {
        self.family
    }

    fn has_xcnt(&self) -> bool {
        self.family == Family::GFX125X && self.may_replay
    }

    fn form(&self, instruction: &Instruction) -> Option<Form> {
        Forms::of(self.gpu)?.form(instruction)
    }
}

/// What a check of one function gives.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// In the order of their consumers, with one for each rule and severity there.
    pub findings: Vec<Finding>,
    /// What was not applied, to the GPU or to some instruction of the function.
    pub uncovered: Vec<Uncovered>,
}

/// Checks the spacing and the waits. If the function has gaps, only what lies before the first is
/// reported, and the rest is not clean.
pub fn check(
    function: &Function,
    entrance: Entrance,
    wave_size: WaveSize,
    options: &Options,
) -> Outcome {
    let mut uncovered = options.uncovered();
    let Some(scheme) = Scheme::of(options.gpu) else {
        return Outcome { findings: Vec::new(), uncovered };
    };
    let instructions = &function.instructions;
    let kinds = Kinds::of_all(function, scheme);
    let (kinds, family) = (&kinds, options.family);

    let mut findings = Vec::new();
    if !family.is_empty() {
        solve(function, &spacing::Spacing::new(function, kinds, family, options), &mut findings);
    }
    solve(function, &waits::Waits { function, kinds, scheme, options, entrance }, &mut findings);
    neighbours::Neighbours { function, kinds, scheme, options }.check(entrance, &mut findings);
    let sgprs =
        |rule| sgprs::Sgprs { function, kinds, options, rule, entrance, lanes: wave_size.lanes() };
    if family == Family::GFX120X {
        solve(function, &sgprs(Rule::R5), &mut findings);
    }
    if family.intersects(Family::GFX11) && wave_size == WaveSize::Wave64 {
        solve(function, &sgprs(Rule::R3), &mut findings);
        solve(function, &forwarding::Forwarding { function, kinds }, &mut findings);
    }

    let is_graphics = Flags::MIMG
        | Flags::VIMAGE
        | Flags::VSAMPLE
        | Flags::EXP
        | Flags::LDSDIR
        | Flags::VINTRP
        | Flags::VINTERP;
    if instructions.iter().any(|each| each.is(is_graphics)) {
        // Their counters and orders are not modelled, so a finding about them would be a guess.
        findings.retain(|finding| {
            finding.producer.is_none_or(|producer| !instructions[producer].is(is_graphics))
        });
        uncovered.push(Uncovered::Graphics);
    }
    let has_distances =
        |at: InstId| !kinds[at].contains(Kinds::XDL) || options.form(&instructions[at]).is_some();
    if family == Family::GFX125X && !kinds.ids().all(has_distances) {
        uncovered.push(Uncovered::Spacing);
    }

    let first_gap = function.gaps.iter().map(|gap| gap.position).min();
    let is_certain = |at: InstId| first_gap.is_none_or(|gap| function.positions[at] < gap);
    findings.retain(|finding| {
        (options.with_notes || finding.severity > Severity::Note)
            && is_certain(finding.consumer)
            && finding.producer.is_none_or(is_certain)
    });
    let shortfall =
        |finding: &Finding| finding.distance.map(|distance| distance.needed - distance.found);
    findings.sort_by_key(|finding| {
        (
            finding.consumer,
            std::cmp::Reverse(finding.severity),
            finding.rule,
            std::cmp::Reverse(shortfall(finding)),
        )
    });
    findings.dedup_by(|later, first| {
        let is_same = (later.consumer, later.severity, later.rule)
            == (first.consumer, first.severity, first.rule);
        // The nops of the longest shortfall serve the others, but each kind of wait is needed.
        if is_same && first.distance.is_none() {
            let missing: Vec<Fix> =
                later.fixes.iter().copied().filter(|fix| !first.fixes.contains(fix)).collect();
            first.fixes.extend(missing);
        }
        is_same
    });
    Outcome { findings, uncovered }
}
