//! The findings about instructions, in words.

use gfxlens_analysis::check::{self as analysis, Distance, Fix, Unit};
use gfxlens_analysis::counters::Scheme;
use gfxlens_isa::{Function, InstId, Reader};
use gfxlens_target::Gpu;

use super::{DistanceUnit, Finding, Site};
use crate::sources::Sources;

/// A function with what it takes to show its instructions.
pub(crate) struct Code<'a> {
    pub reader: &'a Reader<'a>,
    pub function: &'a Function,
    pub sources: Sources<'a>,
}

impl Code<'_> {
    pub fn site(&self, at: InstId) -> Site {
        let text = self.reader.spelling(self.function, at);
        Site {
            location: self.sources.location(at, self.sources.frame(at)),
            instruction: Some(text.split_whitespace().collect::<Vec<_>>().join(" ")),
            inline_asm: self.reader.is_inline_asm(self.function, at),
        }
    }

    /// What is wrong, in words.
    pub fn message(found: &analysis::Finding, gpu: &Gpu) -> String {
        let register = found.register.map_or("a register".into(), |register| register.to_string());
        let message = found.rule.about().finding.replace("{r}", &register);
        match found.distance.zip(message.split_once("{d}")) {
            Some((Distance { found, needed, unit }, (before, after))) => {
                let ending = if found == 1 { "" } else { "s" };
                format!("{before}{found} {}{ending}{after}; {gpu} needs {needed}", names(unit).1)
            }
            None => message,
        }
    }

    /// Fills in all of `blank` but its rule and severity.
    pub fn describe(&self, found: &analysis::Finding, gpu: &Gpu, blank: Finding) -> Finding {
        let (mut unit, mut needed) = (None, None);
        if let Some(distance) = found.distance {
            (unit, needed) = (Some(names(distance.unit).0), Some(distance.needed));
        } else if let Some(fix) = found.fixes.first() {
            needed = match *fix {
                Fix::Wait(_, count) => Some(count),
                Fix::SgprWait(_) | Fix::AluIdle => Some(0),
                _ => None,
            };
            unit = needed.map(|_| DistanceUnit::WaitValue);
        }
        let spell = |scheme| found.fixes.iter().flat_map(|fix| fix.spell(scheme)).collect();
        Finding {
            message: Self::message(found, gpu),
            consumer: self.site(found.consumer),
            producer: found.producer.map(|at| self.site(at)),
            register: found.register.map(|register| register.to_string()),
            unit: unit.map(DistanceUnit::name),
            distance_unit: unit,
            found: found.distance.map(|distance| distance.found),
            needed,
            fix: Scheme::of(gpu).map(spell).unwrap_or_default(),
            ..blank
        }
    }
}

/// The public unit, and its name in a sentence.
fn names(unit: Unit) -> (DistanceUnit, &'static str) {
    match unit {
        Unit::WaitStates => (DistanceUnit::WaitStates, "wait state"),
        Unit::ValuSlots | Unit::ValuSlotsWithoutNops => (DistanceUnit::ValuSlots, "VALU slot"),
        Unit::SgprWrites => (DistanceUnit::SgprWrites, "SGPR write"),
    }
}
