//! Runs of adjacent accesses, which a page fault replays together: LLVM's `checkSoftClauseHazards`.

use gfxlens_isa::{Access, Flags, InstId, Instruction, Register};

use gfxlens_machine::{Kinds, Span};

use super::finding::Finding;
use super::{Cure, Rule};
use crate::Code;

/// Registers, each with the last instruction that names them.
type Named = Vec<(Span, InstId)>;

/// An instruction, and the register over which it clashes.
type Clash = (InstId, Register);

#[derive(Default)]
struct Run {
    results: Named,
    sources: Named,
    /// A result that its own instruction reads, which matters once a second instruction follows.
    lone_clash: Option<Clash>,
}

fn spans(instruction: &Instruction, is_meant: fn(Access) -> bool) -> impl Iterator<Item = Span> {
    let meant = instruction.operands.iter().filter(move |operand| is_meant(operand.access));
    meant.filter_map(|operand| operand.register()).map(Span::of)
}

fn find(named: &Named, mut spans: impl Iterator<Item = Span>) -> Option<Clash> {
    spans.find_map(|span| {
        let &(other, at) = named.iter().find(|(other, _)| other.overlaps(span))?;
        Some((at, span.first_shared(other)))
    })
}

impl Run {
    /// Adds an instruction, and says with what it clashes.
    fn push(&mut self, instruction: &Instruction, at: InstId) -> Option<Clash> {
        let (results, sources) =
            (|| spans(instruction, Access::writes), || spans(instruction, Access::reads));
        let note = |named: &mut Named, span| {
            named.retain(|&(older, _)| older != span);
            named.push((span, at));
        };
        let first_result = self.results.first().map(|&(span, at)| (at, span.first_shared(span)));
        let earlier = self.lone_clash.or_else(|| find(&self.results, sources()));
        sources().for_each(|span| note(&mut self.sources, span));
        self.lone_clash = find(&self.sources, results());
        results().for_each(|span| note(&mut self.results, span));
        let first_result = first_result?;
        earlier.or(self.lone_clash).or(instruction.is(Flags::STORE).then_some(first_result))
    }
}

/// For the runs of `kind`.
pub(super) fn check(code: &Code<'_>, rule: Rule, kind: Kinds, findings: &mut Vec<Finding>) {
    let mut run = Run::default();
    let restart = |run: &mut Run| {
        run.results.clear();
        run.sources.clear();
        run.lone_clash = None;
    };
    for (at, instruction) in code.function.instructions.entries() {
        if !code.kinds(at).contains(kind) {
            restart(&mut run);
        } else if let Some((other, register)) = run.push(instruction, at) {
            let finding = Finding::new(rule, at, Some(Cure::SNop(1))).after(other, register);
            let producer = finding.producer.filter(|&producer| producer != at);
            findings.push(Finding { producer, ..finding });
            restart(&mut run);
            run.push(instruction, at);
        }
    }
}
