//! One description of each GPU.

use std::ops::Deref;
use std::sync::OnceLock;

use gfxlens_target::{Feature, Gpu, TargetId};

use crate::counters::Scheme;
use crate::demand::VectorFacts;
use crate::gpus::{FAMILIES, UNKNOWN};
use crate::hazards::{LoneRule, Rule, SpacingRule};
use crate::kinds::Kinds;
use crate::matrix::{self, Formats};
use crate::opcodes::ByOpcode;
use crate::timing::{Cost, Pipeline};

/// The stepping of gfx1250, on which some distances depend.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Silicon {
    /// For which LLVM 22 and 23 pad.
    A0,
    /// For which LLVM 24 pads.
    #[default]
    B0,
}

/// What is known of the GPUs of one family. Each is in a file of `gpus`.
pub struct Family {
    /// What a message calls it.
    pub name: &'static str,
    /// By the major, minor and stepping of the ISA version.
    pub(crate) has_member: fn((u8, u8, u8)) -> bool,
    /// Its wait counters.
    pub counters: Scheme,
    /// Whether the rules about them are known to be all.
    pub covers_counters: bool,
    /// Whether it can replay an access after a page fault, and has `xcnt` for that.
    pub has_xcnt: bool,
    /// The rules that are rows of a table. `None` if they are not known.
    pub(crate) spacing: Option<&'static [&'static [SpacingRule]]>,
    /// The rules that one instruction breaks by itself.
    pub lone_rules: &'static [LoneRule],
    /// The kinds of access whose runs a page fault replays together, each with its rule.
    pub soft_clauses: &'static [(Rule, Kinds)],
    /// The rules that are code in the checker.
    pub(crate) other_rules: &'static [Rule],
    /// Its matrix instructions. The first row that matches holds.
    pub(crate) matrix: &'static [&'static [matrix::Row]],

    /// How a wave issues. `None` if that is not modelled.
    pub timing: Option<&'static Pipeline>,
}

/// A family on one silicon. It dereferences to the family.
pub struct Machine {
    family: &'static Family,
    pub(crate) silicon: Silicon,
    pub(crate) costs: ByOpcode<Cost>,
    pub(crate) vector_facts: ByOpcode<VectorFacts>,
    pub(crate) forms: ByOpcode<[Option<&'static matrix::Row>; Formats::COUNT]>,
}

impl Machine {
    /// Of a GPU whose family is not described, no rule and no timing is known.
    pub fn of(gpu: &Gpu, silicon: Silicon) -> &'static Self {
        static MACHINES: [[OnceLock<Box<Machine>>; 2]; FAMILIES.len() + 1] =
            [const { [const { OnceLock::new() }; 2] }; _];
        // That target is LLVM's name for the A0 stepping (ROCm/llvm-project#4095).
        let silicon = if gpu.name().ends_with("-strict") { Silicon::A0 } else { silicon };
        let index = FAMILIES.iter().position(|family| (family.has_member)(gpu.isa_version()));
        MACHINES[index.unwrap_or(FAMILIES.len())][silicon as usize].get_or_init(|| {
            let family = index.map_or(&UNKNOWN, |index| FAMILIES[index]);
            Box::new(Self {
                family,
                silicon,
                costs: ByOpcode::new(),
                vector_facts: ByOpcode::new(),
                forms: ByOpcode::new(),
            })
        })
    }

    /// Whether a page fault can replay the accesses of code that was built for `target`. Where there is
    /// `xcnt`, no target ID turns that off.
    pub fn may_replay(target: TargetId) -> bool {
        let (gpu, is_off) = (target.gpu(), target.setting(Feature::Xnack) == Some(false));
        Self::of(gpu, Silicon::B0).has_xcnt || (gpu.can_select(Feature::Xnack) && !is_off)
    }

    /// The GPU whose rules apply to code that was built for `built_for` and runs on `device`.
    pub fn strictest_gpu(built_for: &'static Gpu, device: Option<&'static Gpu>) -> &'static Gpu {
        // Of gfx12-5-generic's members, gfx1251 needs the longer distances.
        let slowest =
            built_for.members().last().filter(|_| Self::of(built_for, Silicon::B0).has_xcnt);
        device.filter(|device| !device.is_generic()).or(slowest).unwrap_or(built_for)
    }
}

impl Deref for Machine {
    type Target = Family;

    #[inline]
    fn deref(&self) -> &Family {
        self.family
    }
}

impl std::fmt::Debug for Machine {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Machine")
            .field("counters", &self.counters)
            .field("silicon", &self.silicon)
            .finish_non_exhaustive()
    }
}

impl Family {
    /// All that are described.
    pub fn all() -> impl Iterator<Item = &'static Self> {
        FAMILIES.into_iter()
    }

    /// Whether its spacing rules are known.
    pub fn covers_spacing(&self) -> bool {
        self.spacing.is_some()
    }

    /// Those that are rows of a table.
    pub fn spacing_rules(&self) -> impl Iterator<Item = &'static SpacingRule> + use<> {
        self.spacing.unwrap_or_default().iter().copied().flatten()
    }

    /// Whether a rule that is code in the checker applies.
    pub fn has_rule(&self, rule: Rule) -> bool {
        self.other_rules.contains(&rule)
    }

    /// Whether its loops get at least bounds on their time.
    pub fn has_bounds(&self) -> bool {
        self.timing.is_some() || !self.matrix.is_empty()
    }

    /// Whether its loops get a timeline.
    pub fn has_timeline(&self) -> bool {
        self.timing.is_some_and(|timing| timing.sharing.is_none_or(|sharing| sharing.has_timeline))
    }
}
