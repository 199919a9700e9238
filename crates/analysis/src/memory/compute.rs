//! Applies the operations of the ALUs to the registers.

use gfxlens_isa::{Half, Register};
use gfxlens_machine::operation::{
    Calculation, Crossing, Dependence, Destination, Inputs, Missing, Pattern, Place, ones,
};
use smallvec::SmallVec;

use super::program::At;
use super::registers::Registers;
use super::value::{Origin, Scalar, Taint, Vector, each_lane};

/// What a calculation gives, before anything is written.
struct Outcome {
    /// `None` if no active lane is known.
    values: Option<[u64; 64]>,
    /// The lanes whose low dword is not known, and those in which anything is not.
    unknown: [u64; 2],
    /// The lanes whose condition holds.
    holds: u64,
    writing: u64,
    origin: Origin,
}

impl Registers {
    pub fn apply_scalar(&mut self, calculation: &Calculation) {
        let mut inputs = [Scalar::default(); 4];
        for (input, source) in inputs.iter_mut().zip(&calculation.sources) {
            *input = self.uniform(source);
        }
        let mut origin = Origin::default();
        inputs.iter().for_each(|input| origin.add(input.origin));
        let mut bits = Inputs::default();
        for ((bits, input), source) in bits.iter_mut().zip(&mut inputs).zip(&calculation.sources) {
            // In a listing, the distance from the code to its constants is left to the linker.
            if source.place == Place::Symbol && origin.taint.has(Taint::CODE) {
                *input = Scalar::default();
            }
            *bits = source.select(input.bits);
        }
        let unknown = if inputs.iter().all(|input| input.unknown == 0) { 0 } else { u64::MAX };
        let mut result = Scalar::default();
        if let Some((destination, compute)) = calculation.result {
            let [first, second, choice, _] = inputs;
            result = match (calculation.dependence, choice.value()) {
                (Dependence::Select, Some(choice)) => {
                    let chosen = if choice == 1 { second } else { first };
                    let origin = Origin { taint: origin.taint, ..chosen.origin };
                    Scalar::partly(chosen.bits, chosen.unknown, origin)
                }
                (Dependence::Select, None) => {
                    let differs = first.unknown | second.unknown | (first.bits ^ second.bits);
                    Scalar::partly(first.bits, differs, origin)
                }
                _ => Scalar::partly(compute(bits), unknown, origin),
            };
            self.set_scalar(destination.register, result);
            if destination.register.overlaps(Register::EXEC) {
                self.settle(None, origin);
            }
        }
        if let Some(condition) = &calculation.condition {
            let holds = match condition.compute {
                Some(test) => Scalar::partly(test(bits), unknown & 1, origin),
                None => result.is_nonzero(),
            };
            condition.registers.iter().for_each(|&register| self.set_scalar(register, holds));
        }
    }

    pub fn apply_vector(&mut self, computations: &[Calculation], at: At) {
        if let [only] = computations {
            return self.commit(only, &self.evaluate(only, only.crossing.as_deref()), at);
        }
        let evaluate = |each: &Calculation| self.evaluate(each, each.crossing.as_deref());
        let outcomes: SmallVec<[Outcome; 2]> = computations.iter().map(evaluate).collect();
        computations
            .iter()
            .zip(&outcomes)
            .for_each(|(each, outcome)| self.commit(each, outcome, at));
    }

    pub fn apply_permute(&mut self, copy: &Calculation, pattern: Pattern, at: At) {
        let (crossing, unknown, origin) = match pattern {
            Pattern::Addresses { register, offset_bytes, group_lanes } => {
                let addresses = self.vector(register);
                let crossing = Crossing::of_addresses(&addresses.lanes, offset_bytes, group_lanes);
                (crossing, addresses.unknown_in(0xff), addresses.origin)
            }
            Pattern::Selectors { sources, crosses_rows } => {
                let [low, mut high] = sources.map(|source| self.uniform(&source));
                high.origin.add(low.origin);
                let unknown = if low.unknown | high.unknown == 0 { 0 } else { u64::MAX };
                (
                    Crossing::of_selectors(high.bits << 32 | low.bits, crosses_rows),
                    unknown,
                    high.origin,
                )
            }
        };
        let mut outcome = self.evaluate(copy, Some(&crossing));
        outcome.unknown = outcome.unknown.map(|lanes| lanes | unknown);
        outcome.origin.add(origin);
        self.commit(copy, &outcome, at);
    }

    fn evaluate(&self, calculation: &Calculation, crossing: Option<&Crossing>) -> Outcome {
        let (mut origin, mut unknown) = (Origin::default(), [0; 4]);
        let mut writing = self.active();
        for (unknown, source) in unknown.iter_mut().zip(&calculation.sources) {
            let (lanes, own) = self.unknown_lanes(source, u64::MAX);
            *unknown = lanes;
            origin.add(own);
        }
        let all = |unknown: [u64; 4]| unknown.iter().fold(0, |all, lanes| all | lanes);
        let low_unknown = match calculation.dependence {
            Dependence::Whole => all(unknown),
            Dependence::Select => unknown[0] & unknown[1] | unknown[2],
            Dependence::LowOnLow => (calculation.sources.iter())
                .fold(0, |all, source| all | self.unknown_lanes(source, ones(32)).0),
        };
        // Most instructions of a hot loop work on loaded data, and end here.
        let is_hopeless = match crossing {
            Some(_) => unknown[0] & self.launched == self.launched,
            None => low_unknown & writing == writing,
        };
        if is_hopeless || calculation.sources.is_empty() {
            return Outcome { values: None, unknown: [u64::MAX; 2], holds: 0, writing, origin };
        }
        let mut inputs = [[0; 64]; 4];
        for (values, source) in inputs.iter_mut().zip(&calculation.sources) {
            *values = self.values(source);
        }
        if let Some(crossing) = crossing {
            (unknown[0], writing) = self.cross(crossing, &mut inputs[0], unknown[0]);
        }
        let (mut values, mut holds) = ([0; 64], 0);
        let test = calculation.condition.as_ref().and_then(|condition| condition.compute);
        for lane in each_lane(writing) {
            let inputs = [inputs[0][lane], inputs[1][lane], inputs[2][lane], inputs[3][lane]];
            values[lane] = calculation.result.map_or(0, |(_, compute)| compute(inputs));
            holds |= test.map_or(0, |test| (test(inputs) & 1) << lane);
        }
        let unknown = match calculation.dependence {
            Dependence::Select => {
                let second: u64 = (0..64).map(|lane| (inputs[2][lane] & 1) << lane).sum();
                [unknown[2] | unknown[0] & !second | unknown[1] & second; 2]
            }
            Dependence::LowOnLow if crossing.is_none() => [low_unknown, all(unknown)],
            _ => [all(unknown); 2],
        };
        Outcome { values: Some(values), unknown, holds, writing, origin }
    }

    /// Moves `values` between lanes. Returns the lanes that are then unknown, and those that write.
    fn cross(&self, crossing: &Crossing, values: &mut [u64; 64], unknown: u64) -> (u64, u64) {
        let (before, mut writing) = (*values, self.active() & crossing.enabled);
        let readable = if crossing.reads_inactive { u64::MAX } else { self.active() };
        let mut moved_unknown = 0;
        for lane in each_lane(writing) {
            let exists =
                |&from: &u8| u32::from(from) < self.lane_count && readable >> from & 1 == 1;
            match (crossing.source_lanes[lane].filter(exists), crossing.missing) {
                (Some(from), _) => {
                    values[lane] = before[usize::from(from)];
                    moved_unknown |= ((unknown | self.exec.unknown) >> from & 1) << lane;
                }
                (None, Missing::Skips) => writing &= !(1 << lane),
                (None, Missing::ReadsZero) => values[lane] = 0,
                (None, Missing::Unknown) => moved_unknown |= 1 << lane,
            }
        }
        (moved_unknown, writing)
    }

    fn commit(&mut self, calculation: &Calculation, outcome: &Outcome, at: At) {
        let (active, origin) = (self.active(), outcome.origin);
        if let Some((destination, _)) = calculation.result {
            self.write_result(destination, outcome);
        }
        if let Some(register) = calculation.clobbered {
            self.forget(register, active, Origin::caused_by(at));
        }
        if let Some(condition) = &calculation.condition {
            let unknown = (outcome.unknown[1] | self.exec.unknown & outcome.holds) & active;
            let mut origin = origin;
            origin.add(self.exec.origin);
            let mask = Scalar::partly(outcome.holds & active, unknown, origin);
            condition.registers.iter().for_each(|&register| self.set_scalar(register, mask));
        }
    }

    fn write_result(&mut self, destination: Destination, outcome: &Outcome) {
        let Destination { register, field, keeps_rest } = destination;
        let mask = if keeps_rest { field.mask() as u32 } else { u32::MAX };
        if !register.is_vector() {
            // gfx12's `v_s_rcp_f32` and its kin.
            let lane = each_lane(outcome.writing & !outcome.unknown[1]).next();
            let bits = outcome.values.zip(lane).map(|(values, lane)| values[lane]);
            let known = bits.map(|bits| Scalar::known(bits, outcome.origin.taint));
            return self.set_scalar(register, known.unwrap_or(Scalar::unknown(outcome.origin)));
        }
        let Some(values) = &outcome.values else {
            let half = match mask {
                ..=0xffff => Half::Low,
                _ if mask as u16 == 0 => Half::High,
                _ => Half::Both,
            };
            return self.forget(Register { half, ..register }, outcome.writing, outcome.origin);
        };
        for index in 0..register.count.min(2) {
            let placed =
                |value: u64| ((value << field.shift & field.mask()) >> (32 * index)) as u32;
            let unknown = outcome.unknown[usize::from(index)];
            let cause = outcome.origin.cause.filter(|_| unknown & outcome.writing != 0);
            let origin = Origin { cause, ..outcome.origin };
            let new = Vector { lanes: values.map(placed), unknown: [unknown; 2], origin };
            self.set_vector(register.dword(index.into()), &new, outcome.writing, mask);
        }
    }
}
