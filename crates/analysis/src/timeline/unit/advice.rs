//! The advice that follows from how a GPU's waves share its ports and pipes.

use gfxlens_machine::sharing::{LoadPlacement, Port, Sharing};

use super::{Busy, PortOp, Program, Residents, Unit};
use crate::timeline::advice::{Advice, MIN_PERCENT, Topic};
use crate::timeline::{Cause, Class, Profile};

/// A unit that is busier than this sets a loop's pace.
const LIMITING_PERCENT: u64 = 80;

/// The rule for register banks is too rough to warn of less.
const MIN_BANK_PERCENT: u64 = 5;

impl Program {
    /// `profile` and `busy` are those of this program on `residents`.
    pub fn advice(
        &self,
        sharing: &Sharing,
        residents: Residents,
        profile: &Profile,
        busy: &Busy,
    ) -> Vec<Advice> {
        let spare = profile.clocks.saturating_sub(busy.most());
        let stalls = |topic, cause: Cause, is_meant: &dyn Fn(usize, &PortOp) -> bool| {
            let clocks = |turn: usize, op: &PortOp| {
                let timing = &profile.timings[self.script.turns[turn].at as usize];
                if is_meant(turn, op) { timing.stall_clocks[cause as usize] } else { 0 }
            };
            self.gather(topic, clocks, |sum| sum.min(spare))
        };
        let placement = match sharing.load_placement {
            LoadPlacement::Spread => stalls(Topic::BehindMatrix, Cause::Slot, &|_, op| {
                op.class != Class::Matrix && op.demand.behind_matrix_clocks.is_some()
            }),
            LoadPlacement::Grouped => {
                let changes = self.changes();
                // Any loop with both kinds has two.
                stalls(Topic::Changes, Cause::Gap, &|turn, _| {
                    changes.len() > 2 && changes.binary_search(&turn).is_ok()
                })
            }
        };
        let banks = self.gather(
            Topic::RegisterBanks,
            |_, op| if op.class == Class::Matrix { 0 } else { op.operand_clocks.into() },
            |sum| sum * u64::from(residents.waves()) / u64::from(residents.simds()),
        );
        let is_over = |advice: &Advice, percent: u64| {
            advice.clocks >= Some((profile.clocks * percent).div_ceil(100))
        };
        let others = [placement, self.limit(residents, profile, busy)];
        let others = others.into_iter().flatten().filter(|advice| is_over(advice, MIN_PERCENT));
        others.chain(banks.filter(|advice| is_over(advice, MIN_BANK_PERCENT))).collect()
    }

    /// The turns with which a wave goes from vector to memory instructions, or back.
    fn changes(&self) -> Vec<usize> {
        let is_vector = |turn: usize| self.ops[turn].port == Port::Vector;
        let is_work =
            |&turn: &usize| matches!(self.ops[turn].port, Port::Vector | Port::Lds | Port::Global);
        let work: Vec<usize> = (0..self.ops.len()).filter(is_work).collect();
        let pairs = work.last().into_iter().chain(&work).zip(&work);
        pairs
            .filter(|&(&last, &turn)| is_vector(last) != is_vector(turn))
            .map(|(_, &turn)| turn)
            .collect()
    }

    /// At stake is what the busiest unit needs beyond the next.
    fn limit(&self, residents: Residents, profile: &Profile, busy: &Busy) -> Option<Advice> {
        let unit =
            busy.busiest().filter(|_| busy.most() * 100 >= profile.clocks * LIMITING_PERCENT)?;
        let (port, rivals): (_, &[Unit]) = match unit {
            Unit::Lds => (Port::Lds, &[Unit::Matrix, Unit::Vector, Unit::Scalar, Unit::Global]),
            Unit::Global => (Port::Global, &[Unit::Matrix, Unit::Vector, Unit::Scalar, Unit::Lds]),
            Unit::Scalar => (Port::Scalar, &[Unit::Matrix, Unit::Vector, Unit::Lds, Unit::Global]),
            // These do what the loop is for.
            Unit::Matrix | Unit::Trans | Unit::Vector => return None,
        };
        let next = rivals.iter().map(|&rival| busy.of(rival)).max()?;
        let clocks =
            |_, op: &PortOp| if op.port == port { 1 + u64::from(op.demand.bytes) } else { 0 };
        // With the same waves in CU mode, only the pairs' parts of the pipe would be left.
        let in_cu_mode =
            self.is_wgp_mode.then(|| next.max(super::busy::pair_clocks(self, residents, port)));
        match in_cu_mode.filter(|&clocks| unit == Unit::Lds && clocks < busy.most()) {
            Some(in_cu_mode) => self.gather(Topic::WgpMode, clocks, |_| busy.most() - in_cu_mode),
            None => self.gather(Topic::Limit(unit), clocks, |_| busy.most() - next),
        }
    }

    /// About the turns to which `weight` gives any. `at_stake` makes clocks of their sum.
    fn gather(
        &self,
        topic: Topic,
        weight: impl Fn(usize, &PortOp) -> u64,
        at_stake: impl FnOnce(u64) -> u64,
    ) -> Option<Advice> {
        let weights = self.ops.iter().enumerate().map(|(turn, op)| (turn, weight(turn, op)));
        let weights: Vec<_> = weights.filter(|&(_, weight)| weight > 0).collect();
        let &(heaviest, _) = weights.iter().rev().max_by_key(|&&(_, weight)| weight)?;
        Some(Advice {
            topic,
            at: self.script.turns[heaviest].at as usize,
            instructions: weights.len(),
            clocks: Some(at_stake(weights.iter().map(|&(_, weight)| weight).sum())),
        })
    }
}
