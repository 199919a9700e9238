//! Is a nop or a wait missing, and does a kernel keep to what its descriptor says?
//!
//! Every distance is what LLVM enforces, or what the rule's source asks for. None was tried on a GPU.
//! Whether data in LDS or memory is awaited cannot be told from registers, and is checked only in part.

mod amend;
mod aperture;
mod conditions;
mod ends;
mod finding;
mod footprint;
mod forwarding;
mod lanes;
mod lds;
mod lone;
mod neighbours;
mod outstanding;
mod paths;
mod pending;
pub mod registers;
mod replay;
mod sgprs;
mod soft_clause;
mod solve;
mod spacing;
mod waits;

use gfxlens_isa::{Flags, Function, InstId};
use gfxlens_machine::counters::{Counter, Scheme};
pub use gfxlens_machine::hazards::{About, Allocation, Cure, Modes, Rule, RuleSet, Severity};
use gfxlens_machine::hwreg::{self, Write};
use gfxlens_machine::{Kinds, Machine, Op, Silicon, Wait};
use gfxlens_target::{Gpu, TargetId, WaveSize};

use crate::Code;
pub use ends::{Overrun, overrun};
pub use finding::{Distance, Finding};
pub use outstanding::Outstanding;
pub(crate) use outstanding::{Fillers, Shortfall, findings_without_padding, shortfalls_at_exits};
use paths::Paths;
pub use replay::Translated;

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

/// The GPU, and how closely to look.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    gpu: &'static Gpu,

    may_replay: bool,
    starts_in: Modes,
    /// Whether to ask for all that LLVM pads or awaits, even where AMD's own kernels do without or a counter is
    /// full, and to give a finding for each producer.
    is_for_rewriting: bool,
    /// Whether to give every finding of a rule that is otherwise shown once for each function.
    pub lists_repeats: bool,
    /// That of the kernel, if it is known.
    pub allocation: Option<Allocation>,
    /// Relies on no order and no filler that only LLVM 24 relies on.
    pub is_strict: bool,
    /// Whether to look for what is only a note.
    pub with_notes: bool,
    /// Some distances of gfx1250 depend on it.
    pub silicon: Silicon,
    /// Rules whose findings may be left as they are, so that their fixes cannot be counted on.
    pub tolerated: RuleSet,
    /// Whether to leave out the paths that the branches' conditions rule out, and to give each finding its
    /// branches.
    pub follows_paths: bool,
}

impl Options {
    /// For code that was built for `target`. `device` says which GPU runs a generic target's code.
    pub fn new(target: TargetId, device: Option<&'static Gpu>) -> Self {
        Self {
            gpu: Machine::strictest_gpu(target.gpu(), device),
            may_replay: Machine::may_replay(target),
            is_for_rewriting: false,
            lists_repeats: false,
            allocation: None,
            starts_in: Modes::default(),
            is_strict: false,
            with_notes: false,
            silicon: Silicon::B0,
            tolerated: RuleSet::default(),
            follows_paths: false,
        }
    }

    /// For comparing with `function`. If that has the waits of a mode which it does not turn on, it was
    /// cut from code that does, or is called by such.
    pub fn with_modes_shown_by(self, function: &Function, entrance: Entrance) -> Self {
        let code = Code::new(function, self.machine());
        let waits_for = |counters: &[Counter]| {
            let specific = code.ids().filter(|&at| code.op(at) != Op::Wait(Wait::Idle));
            specific
                .flat_map(|at| code.machine.waits(code.at(at)))
                .any(|(counter, _)| counters.contains(&counter))
        };
        let set = self.modes_set_by(function);
        let is_gfx12 = code.machine.counters == Scheme::Gfx12;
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
            (Uncovered::Spacing, !self.machine().covers_spacing()),
            (Uncovered::Counters, !self.machine().covers_counters),
        ];
        families
            .into_iter()
            .filter_map(|(family, is_missing)| is_missing.then_some(family))
            .collect()
    }

    /// What is known of that GPU.
    pub fn machine(&self) -> &'static Machine {
        Machine::of(self.gpu, self.silicon)
    }

    /// The same for those who reorder code. They count on no fix being inserted, and keep every distance
    /// of LLVM.
    pub(crate) fn tolerating_all(self) -> Self {
        let tolerated = Rule::ALL.iter().copied().collect();
        Self { tolerated, is_for_rewriting: true, lists_repeats: true, ..self }
    }

    fn has_xcnt(&self) -> bool {
        self.machine().has_xcnt && self.may_replay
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
    check_code(&Code::new(function, options.machine()), entrance, wave_size, options)
}

pub(crate) fn check_code(
    code: &Code<'_>,
    entrance: Entrance,
    wave_size: WaveSize,
    options: &Options,
) -> Outcome {
    let (function, machine) = (code.function, code.machine);
    let mut uncovered = options.uncovered();
    if !machine.covers_counters {
        return Outcome { findings: Vec::new(), uncovered };
    }
    let (mut findings, paths) = (Vec::new(), Paths::new(code, options.follows_paths));
    let spacing = spacing::Spacing::within(code, options);
    if !spacing.is_idle() {
        paths.run(&spacing, &mut findings);
    }
    paths.run(&waits::Waits { code, options, entrance }, &mut findings);
    neighbours::Neighbours { code, options }.check(entrance, &mut findings);
    let sgprs = |rule| sgprs::Sgprs { code, options, rule, entrance, lanes: wave_size.lanes() };
    if machine.has_rule(Rule::SgprRewritten) {
        paths.run(&sgprs(Rule::SgprRewritten), &mut findings);
    }
    if machine.has_rule(Rule::MaskRewritten) && wave_size == WaveSize::Wave64 {
        paths.run(&sgprs(Rule::MaskRewritten), &mut findings);
    }
    if machine.has_rule(Rule::PartialForwarding) && wave_size == WaveSize::Wave64 {
        paths.run(&forwarding::Forwarding { code }, &mut findings);
    }

    // A rewrite keeps these as they are, and `verify` compares them in its own way.
    if options.follows_paths {
        lds::Stores::new(code).inspect(|stores| paths.run(stores, &mut findings));
        lds::Copies::new(code).inspect(|copies| paths.run(copies, &mut findings));
        lanes::check(code, &mut findings);
    }
    paths.drop_unreachable(&mut findings);

    let instructions = &function.instructions;
    aperture::check(code, &mut findings);
    if instructions.iter().any(|each| each.is(Flags::GRAPHICS)) {
        // Their counters and orders are not modelled, so a finding about them would be a guess.
        findings.retain(|finding| {
            finding.rule == Rule::BufferAfterNsa
                || finding
                    .producer
                    .is_none_or(|producer| !instructions[producer].is(Flags::GRAPHICS))
        });
        uncovered.push(Uncovered::Graphics);
    }
    let lacks_distances = |at: InstId| {
        code.kinds(at).contains(Kinds::XDL) && machine.form(&instructions[at]).is_none()
    };
    let needs_forms = machine.spacing_rules().any(|rule| rule.producer == Kinds::XDL);
    if needs_forms && code.ids().any(lacks_distances) {
        uncovered.push(Uncovered::Spacing);
    }

    let first_gap = function
        .gaps
        .iter()
        .min_by_key(|gap| (gap.statement.is_none(), gap.statement, gap.position));
    let is_certain = |at: InstId| first_gap.is_none_or(|gap| function.precedes(at, gap));
    findings.retain(|finding| {
        (options.with_notes || finding.severity > Severity::Note)
            && is_certain(finding.consumer)
            && finding.producer.is_none_or(is_certain)
    });

    findings.sort_by_key(|finding| {
        (
            finding.consumer,
            std::cmp::Reverse(finding.severity),
            finding.rule,
            std::cmp::Reverse(finding.shortfall()),
        )
    });
    findings.dedup_by(|later, first| {
        let is_same = (later.consumer, later.severity, later.rule)
            == (first.consumer, first.severity, first.rule)
            && (!options.is_for_rewriting || later.producer == first.producer);
        // The nops of the longest shortfall serve the others, but each kind of wait is needed.
        if is_same && first.distance.is_none() {
            first.add_fixes(later);
        }
        is_same
    });
    amend::amend(code, options, &mut findings);
    if function.has_subroutines {
        // Each call has its own copy of a subroutine, but a reader sees one.
        let mut seen = foldhash::HashSet::default();
        findings.retain(|each| {
            let (at, opcode) = (each.consumer, instructions[each.consumer].opcode.number);
            seen.insert((
                function.positions[at],
                function.statements.get(at),
                opcode,
                each.severity,
                each.rule,
            ))
        });
    }
    Outcome { findings, uncovered }
}
