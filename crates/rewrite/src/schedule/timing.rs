//! The modelled time of a loop as it is written.

use gfxlens_analysis::timeline::unit::{self, Residents};
use gfxlens_analysis::timeline::{self, Body, Bounds, Counting, Path};
use gfxlens_isa::{Function, Instruction};
use gfxlens_machine::Machine;

/// The ways to time a loop: how to count, and whether memory is fast.
pub(super) const MODES: [(Counting, bool); 4] = [
    (Counting::Simulator, false),
    (Counting::Isa, false),
    (Counting::Isa, true),
    (Counting::Simulator, true),
];

/// What the first of those count for in the search.
pub(super) const WEIGHTS: [f64; 3] = [1.0, 0.7, 0.3];

/// The modelled cycles of an iteration, in each mode.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cycles(pub(super) [u64; MODES.len()]);

impl Cycles {
    /// In one mode.
    pub fn under(self, counting: Counting, is_fast: bool) -> u64 {
        MODES
            .iter()
            .zip(self.0)
            .find(|(mode, _)| **mode == (counting, is_fast))
            .map_or(0, |(_, cycles)| cycles)
    }

    /// Whether it is faster by the defaults, and no slower in any mode.
    pub(super) fn beats(self, old: Self) -> bool {
        self.under(Counting::Isa, false) < old.under(Counting::Isa, false)
            && self.0.iter().zip(old.0).all(|(&new, old)| new <= old)
    }

    /// Whether the text of an order may beat `old`, although the search's figure for it is a little off.
    pub(super) fn may_beat(self, old: Self) -> bool {
        self.0.iter().zip(old.0).any(|(&new, old)| new < old)
    }

    /// Lower is better. An order that would not be accepted comes after all that would.
    pub(super) fn score(self, old: Self) -> f64 {
        let ratio = |(mode, weight): (usize, &f64)| {
            weight * self.0[mode] as f64 / old.0[mode].max(1) as f64
        };
        WEIGHTS.iter().enumerate().map(ratio).sum::<f64>()
            + if self.beats(old) { 0.0 } else { 10.0 }
    }
}

pub(super) fn on_path<'a>(function: &'a Function, path: &Path) -> Vec<&'a Instruction> {
    path.instructions(function).into_iter().map(|at| &function.instructions[at]).collect()
}

pub(super) fn lead_in<'a>(function: &'a Function, path: &Path) -> Vec<&'a Instruction> {
    function.instructions[path.lead_in(function)].iter().collect()
}

fn body(machine: &Machine, instructions: &[&Instruction], counting: Counting) -> Option<Body> {
    Body::new(machine, instructions, counting).ok().flatten()
}

/// Of one wave. `None` if the time of an instruction is not known.
pub(super) fn cycles(
    machine: &Machine,
    instructions: &[&Instruction],
    lead_in: &[&Instruction],
) -> Option<Cycles> {
    let (memory, mut cycles) = (machine.timing?.memory, Cycles::default());
    for counting in [Counting::Isa, Counting::Simulator] {
        let (own, before) =
            (body(machine, instructions, counting)?, body(machine, lead_in, counting));
        for (slot, (_, is_fast)) in
            cycles.0.iter_mut().zip(MODES).filter(|(_, mode)| mode.0 == counting)
        {
            *slot = timeline::clocks(
                &own,
                before.as_ref(),
                if is_fast { memory.fast() } else { memory },
            );
        }
    }
    Some(cycles)
}

/// Of one wave among `residents`, by the defaults.
pub(super) fn cycles_among(
    machine: &Machine,
    instructions: &[&Instruction],
    residents: Residents,
) -> Option<u64> {
    let body = body(machine, instructions, Counting::Isa)?;
    Some(unit::Model::Simulator(&body).clocks(residents, machine.timing?.memory))
}

/// What no order can beat, by the defaults.
pub(super) fn lower_bound_cycles(machine: &Machine, instructions: &[&Instruction]) -> Option<u64> {
    let bounds = Bounds::new(&body(machine, instructions, Counting::Isa)?, machine.timing?.memory);
    let forms = timeline::forms(machine, instructions).ok()?.into_iter().flatten();
    let matrix = forms.map(|form| u64::from(form.clocks)).sum();
    Some(bounds.issue_clocks.max(bounds.queue_clocks).max(bounds.dependence_clocks).max(matrix))
}
