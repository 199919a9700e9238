//! Rule R4: two sources that were written on either side of a change of EXEC.

use gfxlens_isa::{InstId, Register};
use gfxlens_machine::counters::Counter;
use gfxlens_machine::{Kinds, Span};

use super::finding::Finding;
use super::solve::{Tracker, join_lists};
use super::{Cure, Rule};
use crate::Code;

// From LLVM's `fixVALUPartialForwardingHazard`.
const MAX_VALUS_BETWEEN_WRITES: u8 = 2;
const MAX_VALUS_BEFORE_READ: u8 = 4;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    Written,
    ExecChanged,
    /// With the second register.
    BothWritten(Span),
}

/// The start of the pattern.
#[derive(Clone, Copy)]
pub(super) struct Prefix {
    first: Span,
    producer: InstId,
    stage: Stage,
    /// The vector instructions since the latest of its writes.
    valus: u8,
}

pub(super) struct Forwarding<'a> {
    pub code: &'a Code<'a>,
}

impl Tracker for Forwarding<'_> {
    type State = Vec<Prefix>;

    fn join(&self, prefixes: &mut Vec<Prefix>, others: &Vec<Prefix>) -> bool {
        join_lists(
            prefixes,
            others,
            |prefix| (prefix.first, prefix.stage, prefix.valus),
            |_, _| false,
        )
    }

    fn narrow(&self, prefixes: &mut Vec<Prefix>, producer: InstId) -> bool {
        prefixes.retain(|prefix| prefix.producer == producer);
        !prefixes.is_empty()
    }

    fn step(&self, prefixes: &mut Vec<Prefix>, at: InstId, findings: &mut Vec<Finding>) {
        let (instruction, kinds) = (self.code.at(at).instruction, self.code.kinds(at));
        if kinds.intersects(Kinds::MEMORY | Kinds::DRAINS_VA_VDST | Kinds::OPAQUE) {
            return prefixes.clear();
        }
        if kinds.contains(Kinds::SALU | Kinds::WRITES_SGPR) && instruction.writes(Register::EXEC) {
            prefixes
                .iter_mut()
                .for_each(|prefix| prefix.stage = prefix.stage.max(Stage::ExecChanged));
        }
        if !kinds.intersects(Kinds::VECTOR) {
            return;
        }
        let vgprs = || {
            instruction
                .accesses()
                .filter(|(register, _)| register.is_vector())
                .map(|(register, access)| (Span::of(register), access))
        };
        let source = |span: Span| {
            vgprs()
                .find(|(other, access)| access.reads() && other.overlaps(span))
                .map(|(other, _)| other)
        };
        let is_complete = |prefix: &&Prefix| match prefix.stage {
            Stage::BothWritten(second) => {
                source(prefix.first).zip(source(second)).is_some_and(|(a, b)| a != b)
            }
            _ => false,
        };
        if let Some(prefix) = prefixes.iter().find(is_complete) {
            let finding =
                Finding::new(Rule::PartialForwarding, at, Some(Cure::Wait(Counter::VaVdst, 0)));
            findings.push(finding.after(prefix.producer, prefix.first.first_shared(prefix.first)));
            prefixes.clear();
        }

        let written = vgprs().find(|(_, access)| access.writes()).map(|(span, _)| span);
        let is_overwritten = |span: Span| written.is_some_and(|written| written.overlaps(span));
        let mut new: Vec<Prefix> = Vec::new();
        prefixes.retain_mut(|prefix| {
            let limit = match prefix.stage {
                _ if is_overwritten(prefix.first) => return false,
                Stage::BothWritten(second) if is_overwritten(second) => return false,
                Stage::BothWritten(_) => MAX_VALUS_BEFORE_READ,
                Stage::ExecChanged => {
                    new.extend(written.map(|second| Prefix {
                        stage: Stage::BothWritten(second),
                        valus: 0,
                        ..*prefix
                    }));
                    MAX_VALUS_BETWEEN_WRITES
                }
                Stage::Written => MAX_VALUS_BETWEEN_WRITES,
            };
            prefix.valus += 1;
            prefix.valus <= limit
        });
        prefixes.extend(new);
        prefixes.extend(written.map(|first| Prefix {
            first,
            producer: at,
            stage: Stage::Written,
            valus: 0,
        }));
    }
}
