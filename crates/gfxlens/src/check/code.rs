//! The findings about instructions, in words.

use gfxlens_analysis::check::{self as analysis, Cure, Distance};
use gfxlens_isa::{Function, InstId, Reader};
use gfxlens_machine::{Machine, Queue, Silicon};
use gfxlens_target::Gpu;

use super::{DistanceUnit, ExpansionLine, Finding, Site};
use crate::sources::Sources;

/// A function with what it takes to show its instructions.
pub(crate) struct Code<'a> {
    pub reader: &'a Reader<'a>,
    pub function: &'a Function,
    pub sources: Sources<'a>,
}

impl Code<'_> {
    pub fn site(&self, at: InstId) -> Site {
        let squeeze = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
        let expansion = self.reader.expansion(self.function, at).map(|place| ExpansionLine {
            file: place.file.into(),
            line: place.line,
            text: squeeze(&place.code()),
            round: place.round,
        });
        Site {
            expansion: expansion.collect(),
            location: self.sources.location(at, self.sources.frame(at)),
            instruction: Some(squeeze(&self.reader.spelling(self.function, at))),
            inline_asm: self.reader.is_inline_asm(self.function, at),
        }
    }

    /// What is wrong, in words.
    pub fn message(found: &analysis::Finding, gpu: &Gpu, register_name: Option<&str>) -> String {
        let mut register =
            found.register.map_or("a register".into(), |register| register.to_string());
        register.extend(register_name.map(|name| format!(" ({name})")));
        let message = found.rule.about().finding.replace("{r}", &register);
        match found.distance.zip(message.split_once("{d}")) {
            Some((Distance { found, needed, queue }, (before, after))) => {
                let ending = if found == 1 { "" } else { "s" };
                format!("{before}{found} {}{ending}{after}; {gpu} needs {needed}", names(queue).1)
            }
            None => message,
        }
    }

    /// Fills in all of `blank` but its rule and severity.
    pub fn describe(&self, found: &analysis::Finding, gpu: &Gpu, blank: Finding) -> Finding {
        let (mut unit, mut needed) = (None, None);
        if let Some(distance) = found.distance {
            (unit, needed) = (Some(names(distance.queue).0), Some(distance.needed));
        } else if let Some(fix) = found.fixes.first() {
            needed = match *fix {
                Cure::Wait(_, count) => Some(count),
                Cure::SgprWait(_) | Cure::AluIdle => Some(0),
                _ => None,
            };
            unit = needed.map(|_| DistanceUnit::WaitValue);
        }
        let scheme = Machine::of(gpu, Silicon::B0).counters;
        let name_at = |at| self.reader.register_name(self.function, at, found.register?);
        let register_name = name_at(found.consumer).or_else(|| name_at(found.producer?));
        Finding {
            message: Self::message(found, gpu, register_name.as_deref()),
            register_name,
            consumer: self.site(found.consumer),
            producer: found.producer.map(|at| self.site(at)),
            branches: found
                .branches
                .as_ref()
                .map(|taken| taken.iter().map(|&at| self.site(at)).collect()),
            register: found.register.map(|register| register.to_string()),
            unit: unit.map(DistanceUnit::name),
            distance_unit: unit,
            found: found.distance.map(|distance| distance.found),
            needed,
            fix: found.fixes.iter().flat_map(|fix| fix.spell(scheme)).collect(),
            ..blank
        }
    }
}

/// The public unit, and its name in a sentence.
fn names(queue: Queue) -> (DistanceUnit, &'static str) {
    match queue {
        Queue::WaitStates => (DistanceUnit::WaitStates, "wait state"),
        Queue::SgprWrites => (DistanceUnit::SgprWrites, "SGPR write"),
        _ => (DistanceUnit::ValuSlots, "VALU slot"),
    }
}
