//! Flat loads that are counted as global ones, but whose address seems to lie in LDS.
//!
//! Such an address has the base of an aperture as its high half. That is loaded alone, where a global
//! pointer is loaded whole. It is only a sign, so a missing wait for LDS is a warning.

use foldhash::HashSet;
use gfxlens_isa::{BlockId, File, IdVec, InstId, Name, Register};
use gfxlens_machine::counters::Counter;
use gfxlens_machine::{Described, Kinds, aperture};

use super::finding::Finding;
use super::solve::join_lists;
use super::{Cure, Rule, Severity};
use crate::Code;

/// A bit for each of 256 VGPRs, and then for each SGPR.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Bases([u128; 3]);

impl Bases {
    fn place(file: File, number: u16) -> Option<(usize, u128)> {
        let word = match file {
            File::Vgpr if number < 256 => number / 128,
            File::Sgpr if number < 128 => 2,
            _ => return None,
        };
        Some((word.into(), 1 << (number % 128)))
    }

    fn has(&self, tuple: Register, dword: u16) -> bool {
        let place = Self::place(tuple.file, tuple.first + dword);
        dword < tuple.count.into() && place.is_some_and(|(word, bit)| self.0[word] & bit != 0)
    }

    fn set(&mut self, tuple: Register, dword: u16, is_base: bool) {
        if let Some((word, bit)) = Self::place(tuple.file, tuple.first + dword) {
            self.0[word] = self.0[word] & !bit | if is_base { bit } else { 0 };
        }
    }

    fn pass(&mut self, described: Described<'_>) {
        let (instruction, old) = (described.instruction, *self);
        let (loads, passes_on) = (aperture::may_load(described), aperture::passes_on(described));
        for operand in instruction.operands.iter().filter(|operand| operand.access.writes()) {
            let Some(result) = operand.register() else { continue };
            for dword in 0..result.count.into() {
                let is_base =
                    |name| instruction.register(name).is_some_and(|it| old.has(it, dword));
                let inherits = passes_on && (is_base(Name::Src0) || is_base(Name::Src1));
                self.set(result, dword, operand.name == Name::Dst && (loads || inherits));
            }
        }
    }
}

#[derive(Clone, Default)]
struct State {
    bases: Bases,
    /// The loads that no wait for LDS has followed, each with its result.
    loads: Vec<(InstId, Register)>,
}

impl State {
    fn join(&mut self, other: &Self) -> bool {
        let old = self.bases;
        self.bases = Bases(std::array::from_fn(|word| old.0[word] | other.bases.0[word]));
        let key = |&(_, result): &(InstId, Register)| (result.first, result.count);
        join_lists(&mut self.loads, &other.loads, key, |_, _| false) | (old != self.bases)
    }

    fn step(&mut self, code: &Code<'_>, at: InstId, findings: &mut Vec<Finding>) {
        let described = code.at(at);
        if described.kinds.contains(Kinds::OPAQUE) {
            return *self = Self::default();
        }
        if !self.loads.is_empty() {
            let finding = self.clash(described, at);
            if finding.is_some() || code.machine.drains(described, Counter::Ds) {
                self.loads.clear();
            }
            findings.extend(finding);
        }
        if is_flat(code, at)
            && let Some(address) = described.instruction.register(Name::Address)
            && self.bases.has(address, 1)
        {
            self.loads.extend(described.late_results().map(|result| (at, result)));
        }
        self.bases.pass(described);
    }

    fn clash(&self, described: Described<'_>, at: InstId) -> Option<Finding> {
        described.instruction.named_accesses().find_map(|(touched, access)| {
            let &(load, result) = self.loads.iter().find(|load| load.1.overlaps(touched))?;
            let rule =
                if access.reads() { Rule::LoadResultRead } else { Rule::LoadResultOverwritten };
            let finding = Finding::new(rule, at, Some(Cure::Wait(Counter::Ds, 0)));
            Some(Finding { severity: Severity::Warning, ..finding.after(load, result) })
        })
    }
}

fn is_flat(code: &Code<'_>, at: InstId) -> bool {
    code.op(at).memory().is_some_and(|access| code.machine.takes_as_global(access))
}

/// `findings` has those about the wait counters.
pub(super) fn check(code: &Code<'_>, findings: &mut Vec<Finding>) {
    if !code.machine.has_only_flat() || !code.ids().any(|at| aperture::may_load(code.at(at))) {
        return;
    }
    let mut found = IdVec::filled(Vec::new(), code.function.blocks.len());
    let pass = |block: BlockId, state: &mut State| {
        found[block].clear();
        code.ids_in(block).for_each(|at| state.step(code, at, &mut found[block]));
    };
    code.function.solve_forward(State::default(), pass, State::join);
    let place = |finding: &Finding| (finding.consumer, finding.producer);
    let known: HashSet<_> = findings.iter().map(place).collect();
    findings.extend(found.into_iter().flatten().filter(|finding| !known.contains(&place(finding))));
}
