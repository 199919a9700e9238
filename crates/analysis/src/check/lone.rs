//! Rules that one instruction breaks by itself.

use std::cell::LazyCell;

use foldhash::HashSet;
use gfxlens_isa::{File, InstId};
use gfxlens_machine::Kinds;
use gfxlens_machine::hazards::{LoneRule, Surroundings};

use super::finding::Finding;
use super::{Options, Severity};
use crate::Code;

pub(super) fn check(code: &Code<'_>, options: &Options, findings: &mut Vec<Finding>) {
    let is_wanted =
        |row: &&LoneRule| options.with_notes || row.rule.about().severity > Severity::Note;
    let rows = || code.machine.lone_rules.iter().filter(is_wanted);
    let kinds = rows().fold(Kinds::empty(), |all, row| all | row.kinds);
    if kinds.is_empty() {
        return;
    }
    let named_vgprs = LazyCell::new(|| -> HashSet<u16> {
        let named = code.function.instructions.iter().flat_map(|each| each.named_accesses());
        let vgprs = named.filter(|(register, _)| register.file == File::Vgpr);
        vgprs.flat_map(|(register, _)| register.numbers()).collect()
    });
    for at in code.ids().filter(|&at| code.kinds(at).intersects(kinds)) {
        let around = Surroundings {
            previous: &|| previous_in_block(code, at).map(|previous| code.at(previous)),
            following: &|count| (at + count < code.ids().end).then(|| code.at(at + count)),
            allocation: options.allocation,
            names_vgpr: &|number| named_vgprs.contains(&number),
        };
        for row in rows().filter(|row| code.kinds(at).intersects(row.kinds)) {
            findings.extend((row.judge)(code.at(at), &around).map(|breach| {
                let finding = Finding::new(row.rule, at, breach.cure);
                let severity = breach.severity.unwrap_or(finding.severity);
                Finding { register: breach.register, severity, ..finding }
            }));
        }
    }
}

fn previous_in_block(code: &Code<'_>, at: InstId) -> Option<InstId> {
    code.ids_in(code.function.block_of(at)).start.until(at).next_back()
}
