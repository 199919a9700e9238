//! What is changed in the findings once all rules have run.

use gfxlens_machine::counters::Counter;

use super::finding::Finding;
use super::{Cure, Options, Rule};
use crate::Code;

/// `findings` are in the order of their consumers.
pub(super) fn amend(code: &Code<'_>, options: &Options, findings: &mut Vec<Finding>) {
    // Compilers put such pairs all over a kernel.
    let mut has_pair = false;
    findings.retain(|finding| {
        finding.rule != Rule::VopdInterlock
            || options.lists_repeats
            || !std::mem::replace(&mut has_pair, true)
    });
    // A wait that is enough for a global address would leave the race if the address is in LDS.
    for finding in findings {
        let access = finding.producer.and_then(|producer| code.op(producer).memory());
        if matches!(finding.fixes[..], [Cure::Wait(..), ..])
            && access.is_some_and(|access| code.machine.takes_as_global(access))
        {
            finding.fixes = [Counter::Load, Counter::Ds].map(|each| Cure::Wait(each, 0)).into();
        }
    }
}
