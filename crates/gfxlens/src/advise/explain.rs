//! What a kind of advice means, with a before and an after for each cure.

use gfxlens_idioms::{Cure, Form, Language};
use gfxlens_machine::Abilities;
use gfxlens_target::Gpu;
use serde::Serialize;

use super::kind::Topic;
use super::{Kind, accesses, hostcall, occupancy, spills, timing};

/// One GPU of each generation in common use.
const GPUS: [&str; 7] = ["gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1201", "gfx1250"];

/// What `advise --explain` prints.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Explanation {
    /// The kind.
    pub kind: Kind,
    /// What it is, in one line.
    pub summary: &'static str,
    /// Why it costs, and how it is recognised.
    pub explanation: &'static str,
    /// Its cures.
    pub cures: Vec<Example>,
}

/// One cure.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Example {
    /// `HIP` or `Triton`.
    pub language: &'static str,
    /// If it does not serve every GPU, one of each generation that it serves.
    pub gpus: Option<Vec<&'static str>>,
    /// What to do.
    pub action: &'static str,
    /// How the results change, if they do.
    pub change: Option<&'static str>,
    /// Code that gets the advice.
    pub before: &'static str,
    /// The same after the cure.
    pub after: &'static str,
    /// The option of the compiler that `after` needs.
    pub option: Option<&'static str>,
}

impl Example {
    fn new(cure: &Cure) -> Self {
        let is_served = |name: &&str| {
            let gpu = Gpu::from_name(name).map(Abilities::of);
            gpu.is_some_and(|gpu| Form::ALL.iter().any(|&form| (cure.serves)(form, gpu)))
        };
        let gpus: Vec<_> = GPUS.into_iter().filter(is_served).collect();
        Self {
            language: if cure.language == Language::Hip { "HIP" } else { "Triton" },
            gpus: (gpus.len() < GPUS.len()).then_some(gpus),
            action: cure.action,
            change: cure.change,
            before: cure.before,
            after: if cure.after.is_empty() { cure.before } else { cure.after },
            option: cure.option,
        }
    }
}

impl Kind {
    /// What it means, and its cures.
    pub fn explain(self) -> Explanation {
        let (summary, explanation, cures) = match self.0 {
            Topic::Idiom(idiom) => {
                (idiom.describe(Form::Plain), idiom.explanation(), idiom.all_cures())
            }
            Topic::CappedSpill => (
                "VGPRs are spilled under a needless cap",
                spills::CAPPED_EXPLANATION,
                spills::CAPPED_CURES,
            ),
            Topic::Hostcall => (hostcall::MESSAGE, hostcall::EXPLANATION, hostcall::CURES),
            Topic::Spill => {
                ("VGPRs are spilled in the hot code", spills::EXPLANATION, spills::CURES)
            }
            Topic::Occupancy => (
                "a few registers or bytes of LDS cost waves",
                occupancy::EXPLANATION,
                occupancy::CURES,
            ),
            Topic::BankConflict => (
                "lanes take turns at a bank of LDS",
                accesses::CONFLICT_EXPLANATION,
                accesses::CONFLICT_CURES,
            ),
            Topic::ScatteredAccess => (
                "a wave uses little of the cache lines that it touches",
                accesses::SCATTER_EXPLANATION,
                accesses::SCATTER_CURES,
            ),
            Topic::Stall(row) => (timing::STALLS[row].summary, timing::EXPLANATION, &[][..]),
        };
        Explanation {
            kind: self,
            summary,
            explanation,
            cures: cures.iter().map(Example::new).collect(),
        }
    }
}
